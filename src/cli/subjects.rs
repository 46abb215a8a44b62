//! The options that choose subjects.

use clap::Args;

use crate::error::Result;
use crate::subject::Subject;

#[derive(Args)]
pub struct Subjects {
    /// Functions, such as expf, __expf, ex2.approx.f32 or 1/x, or slices, such as 'powf(x,2.2)' [default: all]
    #[arg(value_name = "SUBJECT")]
    names: Vec<String>,
}

impl Subjects {
    /// The subjects that the user named, each once.
    pub fn named(&self) -> Result<Vec<Subject>> {
        let mut subjects: Vec<Subject> = Vec::new();
        for subject in self.names.iter().map(|name| Subject::named(name)).collect::<Result<Vec<_>>>()?.concat() {
            if subjects.iter().all(|known| known.name != subject.name) {
                subjects.push(subject);
            }
        }
        Ok(subjects)
    }
}
