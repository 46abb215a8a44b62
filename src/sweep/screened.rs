//! The first pass of the screen, over every input.

use rayon::prelude::*;

use super::revisit::Seen;
use super::{Sweep, Tally};
use crate::device::{BLOCK, Block, Probe, Summary};
use crate::enclosure::{Enclosure, Run};
use crate::error::{Error, Result};
use crate::float::Inputs;

impl Sweep<'_> {
    pub(super) fn add_screened(&self, tally: &mut Tally, inputs: &Inputs, enclosure: &Enclosure) -> Result<()> {
        let (mut runs, mut blocks): (Vec<(Block, Run)>, Vec<Block>) = Default::default();
        for (piece, part) in enclosure.parts(inputs) {
            let run = enclosure.pieces[piece].run(part, self.goal.rules);
            for span in part.cut(BLOCK) {
                let block = Block { span, piece, floor: f64::INFINITY };
                match run {
                    Some(run) => {
                        runs.push((block, Run { output: run.output + run.stride * (span.first - part.first), ..run }))
                    }
                    None => blocks.push(block),
                }
            }
        }
        if runs.iter().map(|(block, _)| block).chain(&blocks).map(|block| block.span.count()).sum::<u64>()
            != inputs.count()
        {
            return Err(Error::input("the enclosure was built for other inputs"));
        }

        // Where the right outputs follow a pattern, a block that shows it needs no more. The others are screened.
        let mut seen = Vec::with_capacity(runs.len() + blocks.len());
        let probes: Vec<Probe> = runs
            .iter()
            .map(|(block, run)| Probe { span: block.span, expected: Some((run.output, run.stride)) })
            .collect();
        self.probe_all(&probes, |index, digest| match (runs[index], digest) {
            ((block, run), Some(digest)) => {
                if !f32::from_bits(run.output).is_nan() {
                    tally.counts.note_steps(0, block.span.first);
                }
                note(tally, &mut seen, block, Summary { digest, error: run.error, misrounded: 0 });
            }
            ((block, _), None) => blocks.push(block),
        })?;

        let sample =
            self.skim(tally, enclosure, &mut blocks, |tally, block, summary| note(tally, &mut seen, block, summary))?;

        let mut rest = &blocks[..];
        while !rest.is_empty() {
            let screened = self.runner.screen(enclosure, self.goal.rules, rest)?;
            let done = rest.split_off(..screened.summaries.len()).expect("a device finishes a prefix");
            sample.audit(done, &screened)?;
            for (&block, summary) in done.iter().zip(screened.summaries) {
                let error =
                    summary.error.map(|error| enclosure.pieces[block.piece].widen(error, self.goal.rules.metric));
                note(tally, &mut seen, block, Summary { error, ..summary });
            }
            tally.counts.merge(&screened.counts);
            let mut close: Vec<(u32, f32)> = screened
                .calls
                .iter()
                .filter(|call| call.error.is_none())
                .map(|call| (call.input, call.output))
                .collect();
            close.par_sort_unstable_by_key(|(input, _)| *input);
            self.settle_all(tally, &close);
            (self.progress)(done.iter().map(|block| block.span.count()).sum());
        }
        self.revisit(tally, enclosure, seen)
    }
}

/// Adds a block's summary, whose bounds are true ones.
fn note(tally: &mut Tally, seen: &mut Vec<Seen>, block: Block, summary: Summary) {
    tally.add_digest(block.span, summary.digest);
    let row = &mut tally.rows[block.span.row()];
    row.misrounded += u64::from(summary.misrounded);
    row.raise(summary.error.map(|error| error.lo));
    seen.extend(summary.error.map(|error| Seen { block, digest: summary.digest, error }));
}
