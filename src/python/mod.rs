//! The module `ulpmap._native`. A call from Python is a command, whose results are kept in place of being printed.

mod callable;
mod caller;
mod dlpack;
mod outcome;

use std::cell::RefCell;
use std::ffi::OsString;

use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;

use self::caller::Caller;
use self::outcome::Outcome;
use crate::cli::{self, Session};
use crate::error::{Error, ErrorKind};

/// A session in which `find` gives the object for `--python`, `--arrays` and `--device`.
fn session(caller: &Caller, arguments: Vec<OsString>, find: Py<PyAny>) -> Session {
    let (finder, cancelled) = (callable::finder(caller.clone(), find), caller.cancelled());
    Session { arguments, cancelled, finder: Some(finder), results: None }
}

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        let message = cli::for_python(&error);
        if error.kind() == ErrorKind::Input { PyValueError::new_err(message) } else { PyRuntimeError::new_err(message) }
    }
}

/// Runs a command, and gives its results.
#[pyfunction]
fn run(py: Python<'_>, arguments: Vec<OsString>, find: Py<PyAny>) -> PyResult<Outcome> {
    let work =
        |caller: Caller| cli::run(Session { results: Some(RefCell::default()), ..session(&caller, arguments, find) });
    let (results, exception) = Caller::serve(py, work)?;
    exception.map_or_else(|| Ok(Outcome(results?)), Err)
}

/// Runs a command as the program does, and gives its exit status.
#[pyfunction]
fn main(py: Python<'_>, arguments: Vec<OsString>, find: Py<PyAny>) -> PyResult<u8> {
    let (status, _) = Caller::serve(py, |caller| cli::main_in(session(&caller, arguments, find)))?;
    Ok(status)
}

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    static FIRST: std::sync::Once = std::sync::Once::new();
    // SAFETY: this copy of GMP is the module's own, and has not been used yet.
    FIRST.call_once(|| unsafe { crate::memory::set_up_gmp() });
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<Outcome>()?;
    module.add_function(wrap_pyfunction!(run, module)?)?;
    module.add_function(wrap_pyfunction!(main, module)?)
}
