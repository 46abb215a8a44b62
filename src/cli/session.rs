//! A command that runs within another program, such as Python. Each thread has its own session.

use std::cell::RefCell;
use std::ffi::OsString;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use crate::error::{Error, Result};
use crate::record::Record;
use crate::report::Sheet;
use crate::subject::Subject;

/// The options that say which callable of Python is meant, and how it is run.
#[derive(Clone, Debug)]
pub struct Wanted {
    pub python: String,
    pub arrays: Option<String>,
    pub device: Option<String>,
    pub reference: Option<String>,
}

pub type Finder = Box<dyn Fn(&Wanted) -> Result<Subject>>;

/// What a command would have printed, and its records.
#[derive(Default)]
pub struct Results {
    pub text: String,
    /// With every column.
    pub sheet: Sheet,
    /// The inputs that a sweep was asked to list.
    pub listed: Sheet,
    pub records: Vec<Record>,
    /// The first subject's that had one.
    pub failure: Option<Error>,
}

#[derive(Default)]
pub struct Session {
    /// The command, from the program's name on.
    pub arguments: Vec<OsString>,
    pub cancelled: Arc<AtomicBool>,
    pub finder: Option<Finder>,
    /// If there are any, the command fills them in place of printing. It then stores nothing unless it is told where,
    /// and keeps its GPU for the next command.
    pub results: Option<RefCell<Results>>,
}

thread_local!(static CURRENT: RefCell<Rc<Session>> = RefCell::default());

impl Session {
    pub(super) fn current() -> Rc<Self> {
        CURRENT.with_borrow(Rc::clone)
    }

    /// Does `work` as this thread's session.
    pub(super) fn enter<T>(self, work: impl FnOnce() -> T) -> (T, Option<Results>) {
        CURRENT.set(self.into());
        let outcome = work();
        (outcome, CURRENT.take().results.as_ref().map(RefCell::take))
    }

    pub(super) fn keeps_results() -> bool {
        Self::current().results.is_some()
    }

    /// Adds to the results, and tells whether there are any.
    pub(super) fn keep(add: impl FnOnce(&mut Results)) -> bool {
        Self::current().results.as_ref().map(|results| add(&mut results.borrow_mut())).is_some()
    }

    pub(super) fn find(wanted: &Wanted) -> Result<Subject> {
        let lacking = || Err(Error::input("--python needs the ulpmap command that pip installs"));
        Self::current().finder.as_ref().map_or_else(lacking, |find| find(wanted))
    }
}
