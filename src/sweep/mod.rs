//! A sweep: every input of a set goes through a subject, and every output is judged.

mod audit;
mod contest;
mod figures;
mod goal;
mod parts;
mod plain;
mod revisit;
mod screened;
mod shard;
mod skim;
mod tally;

pub use contest::PLATEAU;
pub use figures::{Figures, MapRow, Maximum, Occurrences, Witness};
pub use goal::Goal;
pub use parts::Pace;
pub use shard::{Replay, Shard};
pub use tally::Tally;

use crate::device::{BLOCK, Probe, Runner};
use crate::enclosure::Enclosure;
use crate::error::Result;
use crate::exact::Reference;
use crate::float::Inputs;

/// One subject against one reference.
#[derive(Clone, Copy)]
pub struct Sweep<'a> {
    pub runner: &'a dyn Runner,
    pub reference: &'a Reference,
    pub goal: &'a Goal,
    /// Is told of each number of inputs that are done.
    pub progress: &'a (dyn Fn(u64) + Sync),
}

impl<'a> Sweep<'a> {
    pub fn new(runner: &'a dyn Runner, reference: &'a Reference, goal: &'a Goal) -> Self {
        Self { runner, reference, goal, progress: &|_| {} }
    }

    /// The figures for `inputs`, by the screen.
    pub fn screened(&self, inputs: &Inputs) -> Result<Figures> {
        self.run(inputs, Some(&Enclosure::new(self.reference, inputs, self.goal.rules.rounding)))
    }

    /// The same figures, with every output sent to MPFR.
    pub fn mpfr_only(&self, inputs: &Inputs) -> Result<Figures> {
        self.run(inputs, None)
    }

    /// The figures for `inputs`, by the screen if there is an `enclosure` of the reference on them.
    pub fn run(&self, inputs: &Inputs, enclosure: Option<&Enclosure>) -> Result<Figures> {
        let mut tally = Tally::default();
        if let Some(enclosure) = enclosure {
            self.audit(enclosure)?;
        }
        self.add(&mut tally, inputs, enclosure)?;
        self.figures(tally)
    }

    /// Adds `inputs`, none of which it has yet, to a tally.
    pub fn add(&self, tally: &mut Tally, inputs: &Inputs, enclosure: Option<&Enclosure>) -> Result<()> {
        let flushed = if self.goal.rules.flush { inputs.intersect(&Inputs::subnormals()) } else { Inputs::default() };
        self.add_flushed(tally, &flushed)?;
        match enclosure {
            Some(enclosure) => self.add_screened(tally, &inputs.without(&flushed), enclosure)?,
            None => self.add_plainly(tally, &inputs.without(&flushed))?,
        }
        tally.inputs = tally.inputs.union(inputs);
        Ok(())
    }

    /// Flushed inputs are only counted, and their outputs digested.
    fn add_flushed(&self, tally: &mut Tally, inputs: &Inputs) -> Result<()> {
        let probes: Vec<Probe> = inputs.cut(BLOCK).map(|span| Probe { span, expected: None }).collect();
        self.probe_all(&probes, |index, digest| tally.add_digest(probes[index].span, digest.unwrap_or_default()))?;
        tally.flushed += inputs.count();
        Ok(())
    }

    /// Passes the index and the result of each probe to `visit`.
    pub(crate) fn probe_all(&self, probes: &[Probe], mut visit: impl FnMut(usize, Option<u64>)) -> Result<()> {
        let mut done = 0;
        while done < probes.len() {
            let digests = self.runner.probe(&probes[done..])?;
            let matched = probes[done..].iter().zip(&digests).filter(|(_, digest)| digest.is_some());
            (self.progress)(matched.map(|(probe, _)| probe.span.count()).sum());
            digests.iter().zip(done..).for_each(|(&digest, index)| visit(index, digest));
            done += digests.len();
        }
        Ok(())
    }
}
