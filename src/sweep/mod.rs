//! A sweep: every input of a set goes through a subject, and every output is judged.

pub mod audit;
pub mod boxes;
mod candidates;
mod figures;
mod goal;
mod narrow;
mod parts;
mod plain;
mod revisit;
mod screened;
mod shard;
mod skim;
mod survey;
mod tally;

use std::borrow::Cow;
use std::time::Instant;

pub use audit::audit;
pub use candidates::PLATEAU;
pub use goal::{Goal, Limit};
pub use parts::Pace;
pub use shard::Shard;
pub use survey::{Plan, Survey};
pub use tally::Tally;

use crate::device::{BLOCK, Loaded, Probe, Screen};
use crate::enclosure::Enclosure;
use crate::error::Result;
use crate::exact::Reference;
use crate::float::{Dtype, Input, Inputs};

/// Is told of each amount of work that is done. Its error, such as a cancellation, ends the work.
pub type Progress<'a> = &'a (dyn Fn(u64) -> Result<()> + Sync);

/// All that MPFR needs to judge outputs and to finish a tally. It has no subject.
#[derive(Clone, Copy)]
pub struct Judge<'a> {
    pub reference: &'a Reference,
    pub goal: &'a Goal,
}

impl<'a> Judge<'a> {
    /// The reference as a function of x alone, with the further arguments of `input`.
    fn slice(self, input: Input) -> Cow<'a, Reference> {
        match input.arity {
            1 => Cow::Borrowed(self.reference),
            _ => Cow::Owned(self.reference.at(input.point.map(f32::from_bits))),
        }
    }
}

/// One subject against one reference.
#[derive(Clone, Copy)]
pub struct Sweep<'a> {
    pub subject: &'a Loaded<'a>,
    pub screen: &'a dyn Screen,
    pub judge: Judge<'a>,
    pub progress: Progress<'a>,
    /// After this, [`Sweep::add`] leaves out the blocks that the screen has not begun.
    deadline: Option<Instant>,
}

impl<'a> Sweep<'a> {
    pub fn new(subject: &'a Loaded, reference: &'a Reference, goal: &'a Goal) -> Self {
        Self {
            subject,
            screen: subject.screen(),
            judge: Judge { reference, goal },
            progress: &|_| Ok(()),
            deadline: None,
        }
    }

    pub fn reporting(self, progress: Progress<'a>) -> Self {
        Self { progress, ..self }
    }

    /// Adds `inputs`, none of which it has yet, to a tally: by the screen if there is an `enclosure` of the reference
    /// on them, and else by MPFR alone.
    pub fn add(&self, tally: &mut Tally, inputs: &Inputs, enclosure: Option<&Enclosure>) -> Result<()> {
        let rules = self.judge.goal.rules;
        let flushed = if rules.flush { inputs.intersect(&Inputs::subnormals(rules.dtypes)) } else { Inputs::default() };
        let mut left_out = Inputs::default();
        if rules.dtypes.input == Dtype::F32 {
            self.add_flushed(tally, &flushed)?;
            match enclosure {
                Some(enclosure) => left_out = self.add_screened(tally, &inputs.without(&flushed), enclosure)?,
                None => self.add_plainly(tally, &inputs.without(&flushed))?,
            }
        } else {
            self.add_narrow(tally, inputs, &flushed, enclosure)?;
        }
        tally.inputs = tally.inputs.union(&inputs.without(&left_out));
        tally.survey.tidy(self.judge);
        Ok(())
    }

    /// Flushed inputs are only counted, and their outputs digested.
    fn add_flushed(&self, tally: &mut Tally, inputs: &Inputs) -> Result<()> {
        let probes: Vec<Probe> = inputs.cut(BLOCK).map(|span| Probe { span, pattern: None }).collect();
        self.screen.probe_all(&probes, |index, probed| {
            tally.add_digest(probes[index].span, probed.digest);
            Ok(())
        })?;
        tally.flushed += inputs.count();
        (self.progress)(inputs.count())
    }
}
