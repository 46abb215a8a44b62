//! The user's own code on the host: a shared library, or an expression that is compiled into one.

use std::collections::HashMap;
use std::mem::transmute;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};

use super::environment::Environment;
use super::library::{Address, Calls};
use crate::device::Platform;
use crate::error::{Error, Result};
use crate::float::Rounding;
use crate::subject::{self, Code, Expression, LibraryFunction, Subject};

/// glibc's `RTLD_DEEPBIND`: a library that calls its own `expf` gets its own, not the system's.
const OWN_SYMBOLS_FIRST: i32 = if cfg!(target_env = "gnu") { 8 } else { 0 };

/// A function of the user's, in a library that stays loaded while this lives.
pub struct Loaded {
    _library: Library,
    pub(super) address: Address,
    /// As the library's initialisers left it. One that was linked with -ffast-math flushes subnormals.
    pub(super) environment: Environment,
    pub fingerprint: String,
}

impl Loaded {
    fn open(function: &LibraryFunction, rounding: Rounding) -> Result<Self> {
        let refuse = |cause: libloading::Error| {
            let detail = std::error::Error::source(&cause).map_or(cause.to_string(), ToString::to_string);
            Error::input(format!("cannot load {}: {detail}", function.path.display()))
        };
        let (library, environment) = Environment::current().run(|| {
            // SAFETY: the user asked to run this library. What it does to the environment is undone.
            (
                unsafe { Library::open(Some(&function.path), RTLD_NOW | RTLD_LOCAL | OWN_SYMBOLS_FIRST) },
                Environment::current(),
            )
        });
        let library = library.map_err(refuse)?;
        // SAFETY: the address is called only as the type that the user or the compiler gave it.
        let address = *unsafe { library.get::<Address>(function.symbol.as_str()) }.map_err(refuse)?;
        Ok(Self {
            _library: library,
            address,
            environment: environment.rounding(rounding)?,
            fingerprint: function.fingerprint.clone(),
        })
    }

    /// Compiles and loads `float subject(float x, float y, float z, float w)`.
    pub fn compile(expression: &Expression, rounding: Rounding) -> Result<Self> {
        let folder = tempfile::tempdir().map_err(|cause| Error::file("compile in", &std::env::temp_dir(), cause))?;
        Self::open(&LibraryFunction::open(&expression.library(folder.path(), rounding)?, Some("subject"))?, rounding)
    }
}

/// The code that a host has loaded. Each is loaded once, since a library's initialisers run only the first time.
#[derive(Default)]
pub struct OwnCode(Mutex<HashMap<String, Arc<Loaded>>>);

impl OwnCode {
    /// The loop that calls the subject with such `arguments`, and the hash of its code.
    pub(super) fn looped<'a, C: Calls<'a>>(
        &'a self,
        subject: &Subject,
        rounding: Rounding,
        arguments: C,
    ) -> Result<(C::Loop, Option<String>)> {
        let load = |key: String, load: &dyn Fn() -> Result<Loaded>| -> Result<Arc<Loaded>> {
            let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
            let loaded = known.get(&key).cloned().map_or_else(|| load().map(Arc::new), Ok)?;
            Ok(known.entry(key).or_insert(loaded).clone())
        };
        let (calls, loaded) = match &subject.code {
            Code::Library(function) => {
                let loaded = load(format!("{function:?}"), &|| Loaded::open(function, rounding))?;
                // SAFETY: the user says that this is the function's type, and `self` keeps it loaded.
                let f = unsafe { transmute::<Address, extern "C" fn(f32) -> f32>(loaded.address) };
                (arguments.calls(loaded.environment, move |[x, ..]| f(x)), loaded)
            }
            Code::Expression(expression) => {
                let loaded = load(format!("{expression:?}"), &|| Loaded::compile(expression, rounding))?;
                // SAFETY: it was compiled with this type, and `self` keeps it loaded.
                let f = unsafe { transmute::<Address, extern "C" fn(f32, f32, f32, f32) -> f32>(loaded.address) };
                (arguments.calls(loaded.environment, move |[x, y, z, w]| f(x, y, z, w)), loaded)
            }
            _ => return Err(Error::input("--ptx is code for a GPU, and this run is on the host; use --on cuda")),
        };
        Ok((calls, Some(loaded.fingerprint.clone())))
    }

    /// The host's `platform`, with the library or the compiler that the subject brings.
    pub fn platform(platform: Platform, subject: &Subject, rounding: Rounding) -> Platform {
        match &subject.code {
            Code::Library(function) => Platform {
                toolkit: Path::new(function.path.file_name().unwrap_or_default()).display().to_string(),
                ..platform
            },
            Code::Expression(expression) => {
                let banner = subject::run(Expression::host_compiler().arg("--version")).unwrap_or_default();
                Platform {
                    compiler: banner.lines().next().map(String::from),
                    flags: expression.host_flags(rounding),
                    ..platform
                }
            }
            _ => platform,
        }
    }
}
