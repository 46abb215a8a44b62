//! The options that choose subjects.

use clap::Args;

use super::own::Own;
use crate::error::{Error, Result};
use crate::subject::Subject;

#[derive(Args)]
pub struct Subjects {
    /// Functions, such as expf, __expf, ex2.approx.f32 or 1/x, or slices, such as 'powf(x,2.2)' [default: all]
    #[arg(value_name = "SUBJECT")]
    names: Vec<String>,
    #[command(flatten)]
    own: Own,
}

impl Subjects {
    /// The subjects that the user named, each once.
    pub fn named(&self) -> Result<Vec<Subject>> {
        let mut subjects = Vec::from_iter(self.own.subject()?);
        if let Some(name) = self.names.first().filter(|_| !subjects.is_empty()) {
            return Err(Error::input(format!(
                "--expr, --ptx and --lib take the place of a SUBJECT; leave out '{name}'"
            )));
        } else if self.own.ftz && subjects.is_empty() && self.names.is_empty() {
            return Err(Error::input(
                "--ftz needs a subject; for the catalogue as nvcc builds it to flush, use --mode ftz",
            ));
        }
        for subject in self.names.iter().map(|name| Subject::named(name)).collect::<Result<Vec<_>>>()?.concat() {
            if subjects.iter().all(|known| known.name != subject.name) {
                subjects.push(Subject { ftz: self.own.ftz, ..subject });
            }
        }
        Ok(subjects)
    }
}
