//! The plain method, `--mpfr-only`: no enclosure and no screen. It is the yardstick for both.

use super::{Sweep, Tally, blocks};
use crate::error::Result;
use crate::float::{Inputs, Span, canonical, digest};

/// The blocks that are fetched at a time, for each core.
const BATCH: usize = 4;

impl Sweep<'_> {
    pub(super) fn add_plainly(&self, tally: &mut Tally, inputs: &Inputs) -> Result<()> {
        // In a shuffled order the pace is even, so the time left is known early, and so is a large error.
        let mut spans: Vec<Span> = blocks(inputs).collect();
        fastrand::Rng::with_seed(0).shuffle(&mut spans);
        for spans in spans.chunks(BATCH * rayon::current_num_threads().min(32)) {
            let inputs = spans.iter().flat_map(|span| span.first..=span.last);
            let pairs: Vec<(u32, f32)> = inputs.zip(self.runner.outputs(spans)?).collect();
            let mut rest = &pairs[..];
            for &span in spans {
                let own = rest.split_off(..span.count() as usize).expect("there is an output for each input");
                tally.add_digest(span, own.iter().fold(0, |sum, &(x, y)| digest(x, canonical(y)).wrapping_add(sum)));
            }
            self.settle_all(tally, &pairs);
            (self.progress)(pairs.len() as u64);
        }
        Ok(())
    }
}
