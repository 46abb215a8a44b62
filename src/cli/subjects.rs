//! The options that choose subjects.

use clap::Args;

use super::meant;
use super::user_code::UserCode;
use crate::check::Table;
use crate::engine::Job;
use crate::error::{Error, Remedy, Result};
use crate::float::Dtypes;
use crate::subject::{Exports, Subject};

#[derive(Args, Clone)]
pub struct Subjects {
    /// Functions, such as expf, __expf, ex2.approx.f32 or 1/x, or slices, such as 'powf(x,2.2)' [default: all]
    #[arg(value_name = "SUBJECT")]
    names: Vec<String>,
    #[command(flatten)]
    user_code: UserCode,
}

impl Subjects {
    /// The subjects that the user named, each once. For a whole library, they are those that `whole` picks.
    fn named_or(&self, whole: impl FnOnce(&Exports) -> Result<Vec<Subject>>) -> Result<Vec<Subject>> {
        let (exports, dtypes, mut subjects) =
            (self.user_code.exports()?, self.user_code.dtypes()?, Vec::<Subject>::new());
        match exports.as_ref().filter(|_| self.user_code.reference.is_none()) {
            Some(exports) if self.names.is_empty() => subjects = whole(exports)?,
            Some(_) => {}
            None => subjects = self.user_code.subjects()?,
        }
        if let Some(name) = self.names.first().filter(|_| !subjects.is_empty()) {
            return Err(Error::input(format!("the options already say which code to measure; leave out '{name}'")));
        }
        for name in &self.names {
            for subject in named(name, &dtypes, exports.as_ref())? {
                if subjects.iter().all(|known| known.title() != subject.title()) {
                    subjects.push(subject);
                }
            }
        }
        self.user_code.apply(subjects)
    }

    /// The formats that were asked for.
    pub fn dtypes(&self) -> Result<Vec<Dtypes>> {
        self.user_code.dtypes()
    }

    /// The catalogue's functions that `part` gives for each of those, or for floats.
    pub fn catalogue(&self, part: fn(Dtypes) -> Vec<Subject>) -> Result<Vec<Subject>> {
        let dtypes = Some(self.dtypes()?).filter(|dtypes| !dtypes.is_empty()).unwrap_or(vec![Dtypes::F32]);
        let subjects: Vec<Subject> = dtypes.iter().flat_map(|&dtypes| part(dtypes)).collect();
        if subjects.is_empty() {
            let message = format!("the catalogue has no function of {} that this command measures", dtypes[0]);
            return Err(Error::input(message).with(Remedy::ChooseDtype));
        }
        Ok(subjects)
    }

    /// The subjects of any arity.
    pub fn named(&self) -> Result<Vec<Subject>> {
        let all = [Subject::of_one_argument, Subject::of_several_arguments].map(|part| part(Dtypes::F32));
        self.named_or(|exports| exports.among(&all.concat()))
    }

    /// The subjects of a search, or none for the whole catalogue.
    pub fn to_search(&self) -> Result<Vec<Subject>> {
        self.named_or(|exports| exports.among(&Subject::of_several_arguments(Dtypes::F32)))
    }

    /// The same for a command that takes only subjects of one argument.
    pub fn of_one_argument(&self) -> Result<Vec<Subject>> {
        self.of_at_most(1)
    }

    /// The same for a sweep. Those of two arguments are swept only if they are named.
    pub fn to_sweep(&self) -> Result<Vec<Subject>> {
        self.of_at_most(2)
    }

    fn of_at_most(&self, arity: usize) -> Result<Vec<Subject>> {
        let subjects = self.named_or(|exports| exports.among(&Subject::of_one_argument(Dtypes::F32)))?;
        let Some(subject) = subjects.iter().find(|subject| subject.arity() > arity) else { return Ok(subjects) };
        Err(match subject.standard {
            Some(entry) => entry.wants_slice().at(&entry.name),
            None => Error::input(format!("{} has several arguments; give numbers for all but x", subject.name))
                .with(Remedy::Search),
        })
    }

    /// The same for a check, whose table may say which entries of a library are meant.
    pub fn to_check(&self, table: &Table, unbounded: bool) -> Result<Vec<Subject>> {
        let reference = self.user_code.reference.as_deref();
        match self.user_code.exports()? {
            Some(exports) if table.file.is_some() && self.names.is_empty() && exports.library.symbol(None).is_err() => {
                self.user_code.apply(table.subjects_in(&exports, reference, unbounded)?)
            }
            _ => self.named_or(|exports| table.subjects_in(exports, None, unbounded)),
        }
    }

    /// Whether they are all that a library has.
    pub fn is_whole_library(&self) -> Result<bool> {
        Ok(self.names.is_empty() && self.user_code.reference.is_none() && self.user_code.exports()?.is_some())
    }

    /// The second side of a diff. A library there gives its versions of the first side's functions.
    pub fn following(self, first: &Self) -> Result<Self> {
        let mut second = Self { user_code: self.user_code.following(&first.user_code, !self.names.is_empty()), ..self };
        if second.is_whole_library()? {
            second.names = first.names.clone();
        }
        Ok(second)
    }
}

/// The subjects for a name, in each of `dtypes` that it has, or else in its own; or a library's versions of them.
pub fn named(name: &str, dtypes: &[Dtypes], exports: Option<&Exports>) -> Result<Vec<Subject>> {
    let named = |dtypes| Subject::named_in(name, dtypes).map_err(|error| meant::explain(name, exports, error));
    if let Some(exports) = exports {
        return named(None)?.iter().map(|subject| exports.demand(subject)).collect();
    }
    let Some((&first, others)) = dtypes.split_first() else { return named(None) };
    let (first, others): (_, Vec<Subject>) =
        (named(Some(first)), others.iter().flat_map(|&dtypes| named(Some(dtypes))).flatten().collect());
    if others.is_empty() { first } else { Ok([first.unwrap_or_default(), others].concat()) }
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
