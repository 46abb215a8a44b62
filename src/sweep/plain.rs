//! MPFR alone: no enclosure and no screen. It is the yardstick for both.

use rayon::prelude::*;

use super::tally::share;
use super::{Sweep, Tally};
use crate::device::BLOCK;
use crate::error::{Error, Result};
use crate::float::{Inputs, Span, canonical, digest};

/// The outputs that are fetched at a time, for each core.
const BATCH: u64 = 4 * BLOCK as u64;

impl Sweep<'_> {
    pub(super) fn add_plainly(&self, tally: &mut Tally, inputs: &Inputs) -> Result<()> {
        // In a shuffled order the pace is even, so the time left is known early, and so is a large error.
        let mut spans: Vec<Span> = inputs.cut(BLOCK).collect();
        fastrand::Rng::with_seed(0).shuffle(&mut spans);
        let mut batches = batches(&spans);
        let mut fetch =
            || batches.next().map(|spans| Ok::<_, Error>((spans, self.subject.outputs(spans)?))).transpose();
        let mut next = fetch()?;
        while let Some((spans, outputs)) = next {
            next = rayon::join(&mut fetch, || self.settle_batch(tally, spans, &outputs)).0?;
            tally.survey.tidy(self.judge);
            tally.survey.check(self.judge.goal)?;
            (self.progress)(outputs.len() as u64)?;
        }
        Ok(())
    }

    fn settle_batch(&self, tally: &mut Tally, spans: &[Span], mut outputs: &[f32]) {
        let length = share(outputs.len()) as u32;
        let with_outputs =
            |span: Span| (span, outputs.split_off(..span.count() as usize).expect("each input has an output"));
        let parts: Vec<(Span, &[f32])> = spans.iter().flat_map(|span| span.cut(length)).map(with_outputs).collect();
        let floor = tally.survey.floor(self.judge.goal);
        self.judge.add_parts(tally, parts.into_par_iter(), |part, (span, outputs)| {
            let pairs = || (span.first..=span.last).zip(outputs.iter().copied());
            part.add_digest(span, pairs().fold(0, |sum, (x, y)| digest(x, canonical(y)).wrapping_add(sum)));
            pairs().for_each(|(input, output)| self.judge.settle(part, input, output));
            self.judge.survey_plainly(&mut part.survey, floor, span.first, outputs);
        });
    }
}

/// The first batches are small, since every output may be the worst until a large error is known.
fn batches(mut spans: &[Span]) -> impl Iterator<Item = &[Span]> {
    let most = BATCH * rayon::current_num_threads().min(32) as u64;
    std::iter::successors(Some(u64::from(BLOCK)), move |room| Some(most.min(2 * room))).map_while(move |room| {
        let mut count = 0;
        let fitting = spans.iter().take_while(|span| {
            count += span.count();
            count <= room
        });
        spans.split_off(..fitting.count()).filter(|batch| !batch.is_empty())
    })
}
