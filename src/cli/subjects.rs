//! The options that choose subjects.

use clap::Args;

use super::own::Own;
use crate::check::Work;
use crate::error::{Error, Result};
use crate::search::Target;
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
        self.each_once(self.own.subject()?, |subject| &subject.name, |name| self.subjects(name))
    }

    /// The same, where a function of several arguments may be named too.
    pub fn with_targets(&self) -> Result<Vec<Work>> {
        let own = match self.own.target()? {
            Some(target) => Some(Work::Search(target)),
            None => self.own.subject()?.map(Work::Sweep),
        };
        self.each_once(own, Work::name, |name| match Target::named(name) {
            Ok(target) => Ok(vec![Work::Search(target.with_ftz(self.own.ftz))]),
            Err(_) => Ok(self.subjects(name)?.into_iter().map(Work::Sweep).collect()),
        })
    }

    fn subjects(&self, name: &str) -> Result<Vec<Subject>> {
        Ok(Subject::named(name)?.into_iter().map(|subject| Subject { ftz: self.own.ftz, ..subject }).collect())
    }

    fn each_once<T>(
        &self,
        own: Option<T>,
        name: fn(&T) -> &str,
        read: impl Fn(&str) -> Result<Vec<T>>,
    ) -> Result<Vec<T>> {
        let mut subjects = Vec::from_iter(own);
        if let Some(name) = self.names.first().filter(|_| !subjects.is_empty()) {
            return Err(Error::input(format!(
                "--expr, --ptx and --lib take the place of a SUBJECT; leave out '{name}'"
            )));
        } else if self.own.ftz && subjects.is_empty() && self.names.is_empty() {
            return Err(Error::input(
                "--ftz needs a subject; for the catalogue as nvcc builds it to flush, use --mode ftz",
            ));
        }
        for subject in self.names.iter().map(|name| read(name)).collect::<Result<Vec<_>>>()?.into_iter().flatten() {
            if subjects.iter().all(|known| name(known) != name(&subject)) {
                subjects.push(subject);
            }
        }
        Ok(subjects)
    }
}
