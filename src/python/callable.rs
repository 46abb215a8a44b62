//! A callable of Python as a subject. `python/ulpmap/_subject.py` has the object that stands for it here.

use std::sync::Arc;

use pyo3::prelude::*;

use super::caller::Caller;
use super::dlpack::{Argument, Expected};
use crate::cli::{Finder, Wanted};
use crate::error::{Error, Result};
use crate::float::Dtype;
use crate::subject::{Array, Callable, Framework, Subject};

/// The attributes of that object.
#[derive(FromPyObject)]
struct Description {
    name: String,
    location: Option<String>,
    framework: String,
    features: Vec<String>,
    device: Option<String>,
    on_host: bool,
    on_gpu: bool,
    reentrant: bool,
    as_bits: bool,
}

struct PythonCallable {
    object: Arc<Py<PyAny>>,
    description: Description,
    framework: Framework,
    caller: Caller,
}

/// The package raises a `Refusal` for what it cannot do, which is bad input. Any other exception is the user's.
fn as_input<T>(py: Python<'_>, result: PyResult<T>) -> PyResult<Result<T>> {
    match result {
        Err(exception) if exception.is_instance(py, &py.import("ulpmap._arrays")?.getattr("Refusal")?) => {
            Ok(Err(Error::input(exception.value(py).to_string())))
        }
        other => other.map(Ok),
    }
}

/// `find` takes the options `--python`, `--arrays` and `--device`, and gives the object.
pub fn finder(caller: Caller, find: Py<PyAny>) -> Finder {
    let find = Arc::new(find);
    Box::new(move |wanted: &Wanted| {
        let (find, Wanted { python, arrays, device, .. }) = (find.clone(), wanted.clone());
        let (object, description): (_, Description) = caller.run(move |py| {
            let object = as_input(py, find.call1(py, (python, arrays, device)))?;
            object.map_or_else(|error| Ok(Err(error)), |object| Ok(Ok((object.clone_ref(py), object.extract(py)?))))
        })?;
        let Description { name, location, framework, features, device, .. } = &description;
        let (name, location) = (name.clone(), location.clone());
        let framework = Framework { name: framework.clone(), features: features.clone(), device: device.clone() };
        let callable = PythonCallable { object: object.into(), description, framework, caller: caller.clone() };
        Subject::of_callable(Arc::new(callable), &name, location, wanted.reference.as_deref())
    })
}

impl Callable for PythonCallable {
    fn framework(&self) -> &Framework {
        &self.framework
    }

    fn runs_on(&self, gpu: bool) -> bool {
        if gpu { self.description.on_gpu } else { self.description.on_host }
    }

    fn is_reentrant(&self) -> bool {
        self.description.reentrant
    }

    fn call(&self, arguments: Vec<Array>, output: Dtype, stream: Option<u64>) -> Result<Array> {
        let (object, as_bits, Array { length, gpu, dtype: input, .. }) =
            (self.object.clone(), self.description.as_bits, &arguments[0]);
        let (expected, input) = (Expected { length: *length, dtype: output, gpu: *gpu, as_bits }, *input);
        let call = move |py: Python<'_>| {
            let arguments: Vec<Argument> = arguments.into_iter().map(|array| Argument::new(array, as_bits)).collect();
            match as_input(py, object.bind(py).call1((arguments, input.to_string(), output.to_string())))? {
                Ok(result) => expected.take(&result, stream),
                Err(refusal) => Ok(Err(refusal)),
            }
        };
        if self.is_reentrant() { self.caller.run_here(call) } else { self.caller.run(call) }
    }
}
