//! The results of a command, as Python sees them.

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use crate::cli::Results;
use crate::record::Record;
use crate::report::{self, Cell, Sheet};

#[pyclass(frozen, module = "ulpmap._native")]
pub struct Outcome(pub Results);

/// Bits become the float that they stand for, unless they are wanted `as_text`.
fn value<'py>(py: Python<'py>, cell: &Cell, as_text: bool) -> PyResult<Bound<'py, PyAny>> {
    match cell {
        Cell::Empty => Ok(py.None().into_bound(py)),
        Cell::Text(text) | Cell::Digits(text) => text.into_bound_py_any(py),
        Cell::Count(count) => count.into_bound_py_any(py),
        Cell::Error(number) | Cell::Number(number) => number.into_bound_py_any(py),
        Cell::Flag(flag) => flag.into_bound_py_any(py),
        Cell::AtLeast(cell) => value(py, cell, as_text),
        Cell::Values(values) if as_text => values.to_string().into_bound_py_any(py),
        Cell::Values(values) => match &values.arguments().map(|bits| bits.double()).collect::<Vec<_>>()[..] {
            [only] => only.into_bound_py_any(py),
            several => PyTuple::new(py, several)?.into_bound_py_any(py),
        },
    }
}

fn rows<'py>(py: Python<'py>, sheet: &Sheet, bits_as_text: bool) -> PyResult<Vec<Bound<'py, PyDict>>> {
    let row = |cells| {
        let row = PyDict::new(py);
        for (name, cell) in sheet.names().zip(cells) {
            row.set_item(name, value(py, cell, bits_as_text)?)?;
        }
        Ok(row)
    };
    sheet.rows().map(row).collect()
}

#[pymethods]
impl Outcome {
    /// What the command prints.
    #[getter]
    fn text(&self) -> &str {
        &self.0.text
    }

    /// Each record's JSON.
    #[getter]
    fn records(&self) -> Vec<String> {
        self.0.records.iter().map(Record::to_json).collect()
    }

    /// The rows of the CSV.
    fn rows<'py>(&self, py: Python<'py>, bits_as_text: bool) -> PyResult<Vec<Bound<'py, PyDict>>> {
        rows(py, &self.0.sheet, bits_as_text)
    }

    /// The rows of a sweep's list.
    fn listed<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyDict>>> {
        rows(py, &self.0.listed, false)
    }

    /// The text and the error maps, as a part of a page.
    fn html(&self) -> String {
        report::excerpt(&self.0.text, &self.0.records)
    }
}
