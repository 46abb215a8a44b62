//! The options that choose subjects.

use clap::Args;

use super::user_code::UserCode;
use crate::engine::Job;
use crate::error::{Error, Remedy, Result};
use crate::subject::Subject;

#[derive(Args)]
pub struct Subjects {
    /// Functions, such as expf, __expf, ex2.approx.f32 or 1/x, or slices, such as 'powf(x,2.2)' [default: all]
    #[arg(value_name = "SUBJECT")]
    names: Vec<String>,
    #[command(flatten)]
    user_code: UserCode,
}

impl Subjects {
    /// The subjects that the user named, each once.
    pub fn named(&self) -> Result<Vec<Subject>> {
        let (mut subjects, ftz) = (Vec::from_iter(self.user_code.subject()?), self.user_code.ftz);
        if let Some(name) = self.names.first().filter(|_| !subjects.is_empty()) {
            return Err(Error::input(format!(
                "--expr, --ptx and --lib take the place of a SUBJECT; leave out '{name}'"
            )));
        } else if ftz && subjects.is_empty() && self.names.is_empty() {
            return Err(Error::input(
                "--ftz needs a subject; for the catalogue as nvcc builds it to flush, use --mode ftz",
            ));
        }
        for name in &self.names {
            for subject in Subject::named(name)? {
                if subjects.iter().all(|known| known.name != subject.name) {
                    subjects.push(subject.with_ftz(ftz));
                }
            }
        }
        Ok(subjects)
    }

    /// The same, for a command that takes only subjects of one argument.
    pub fn of_one_argument(&self) -> Result<Vec<Subject>> {
        let subjects = self.named()?;
        let Some(subject) = subjects.iter().find(|subject| subject.arity() > 1) else { return Ok(subjects) };
        Err(match subject.entry() {
            Some(entry) => entry.wants_slice().at(&entry.name),
            None => Error::input("--expr and --ref may use only x here").with(Remedy::Search),
        })
    }
}

/// A job for each subject on the `ranges` of the command line. `template` gives the rest.
pub fn jobs(subjects: Vec<Subject>, ranges: &[String], template: impl Fn(Job) -> Job) -> Result<Vec<Job>> {
    let ranges = if ranges.is_empty() { "all".into() } else { ranges.join(";") };
    let is_several = subjects.len() > 1;
    let job = |subject: Subject| {
        let (name, is_searched) = (subject.name.clone(), subject.arity() > 1);
        template(Job::new(subject))
            .on(&ranges)
            .map_err(|error| if is_several && is_searched { error.at(name) } else { error })
    };
    subjects.into_iter().map(job).collect()
}
