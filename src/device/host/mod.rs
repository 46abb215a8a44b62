//! The host: its libm, the user's code or any source, on all cores.

mod block;
mod callable;
mod coded;
mod compiler;
mod cpu;
mod double;
mod environment;
mod libm;
mod likeness;
mod loop_text;
mod looped;
mod pairs;
mod patterned;
mod program;
pub mod quick;
mod quick_narrow;
mod search;
mod subject;
mod survey;
mod user_code;
mod worker;

use std::sync::{Arc, Mutex};

pub use block::{digest, evaluate};
pub use double::in_double;
pub use libm::{LIBM, hash_file};
pub use patterned::Patterned;
pub use subject::HostSubject;
pub use survey::{LAST_PLACE, course};

use self::callable::CallableSource;
use self::compiler::Compiler;
pub use self::environment::Environment;
use self::libm::Libm;
use self::subject::Process;
use super::{Binding, Device, Loaded, Platform};
use crate::error::{Error, Remedy, Result};
use crate::float::Rounding;
use crate::subject::{Code, EACH, Entry, Framework, Subject, VectorName};

/// The host, with its libm and one rounding mode.
pub struct Host {
    libm: Libm,
    rounding: Rounding,
    platform: Platform,
    compiler: Compiler,
    compiled: Mutex<Vec<Arc<user_code::Compiled>>>,
}

impl Host {
    pub fn new(rounding: Rounding) -> Result<Self> {
        let libm = Libm::open(Environment::current().rounding(rounding)?)?;
        let (device, arch) = (cpu::name(), std::env::consts::ARCH.into());
        Ok(Self {
            platform: Platform { device, toolkit: libm.name(), arch, ..Platform::default() },
            libm,
            rounding,
            compiler: Compiler::default(),
            compiled: Mutex::default(),
        })
    }

    pub fn has(&self, entry: &Entry) -> bool {
        self.libm.source(entry).is_some()
    }
}

impl Device for Host {
    fn platform(&self) -> &Platform {
        &self.platform
    }

    fn platform_of(&self, subject: &Subject) -> Result<Platform> {
        let mut platform = self.platform.clone();
        match &subject.code {
            Code::Library(function) => {
                let template = subject.written.iter().filter(|entry| entry.contains(EACH) && *entry != EACH);
                platform.toolkit = template
                    .fold(user_code::file_name(&function.library.path), |name, entry| format!("{name} {entry}"));
                platform.library_hash = Some(function.library.hash.clone());
            }
            Code::Expression(expression) => platform = self.compiled(expression, subject)?.platform.clone(),
            Code::Callable(callable) => {
                let Framework { name, features, device } = callable.framework().clone();
                (platform.toolkit, platform.flags) = (name, if device.is_none() { features } else { Vec::new() });
                platform.device = device.unwrap_or(platform.device);
            }
            Code::Catalogue(_) | Code::Kernel(_) | Code::Source(_) => {}
        }
        Ok(platform)
    }

    fn lacks(&self, subject: &Subject) -> bool {
        subject.entry().is_some_and(|entry| !self.has(entry))
    }

    fn obstacle(&self, subject: &Subject) -> Option<Error> {
        let floats = cpu::floats_in(subject.lanes(), subject.dtypes);
        match subject.code {
            Code::Kernel(_) => {
                Some(Error::input("a kernel is code for a GPU, and this run is on the host").with(Remedy::UseGpu))
            }
            Code::Source(_) if self.rounding != Rounding::Nearest => {
                Some(Error::input("Rust code always rounds to nearest, and cannot run in another mode"))
            }
            Code::Callable(ref callable) if !callable.runs_on(false) => {
                let message = format!("{} has no arrays on the host", callable.framework().name);
                Some(Error::input(message).with(Remedy::UseGpu))
            }
            Code::Callable(_) if self.rounding != Rounding::Nearest => {
                Some(Error::input("ulpmap cannot set the rounding mode of an array library's threads"))
            }
            Code::Source(_) | Code::Callable(_) => None,
            Code::Catalogue(_) => self.lacks(subject).then(|| self.platform.lacks(&subject.title())),
            Code::Expression(_) => cpu::obstacle(floats, None),
            Code::Library(ref function) => {
                cpu::obstacle(floats, VectorName::parse(&function.symbol).map(|name| name.isa))
            }
        }
    }

    fn load(&self, subject: &Subject) -> Result<Loaded<'_>> {
        if let Some(error) = self.obstacle(subject) {
            return Err(error);
        }
        let here = |source, hash| HostSubject::running(Process::This(source), Binding::singly(subject), hash);
        Ok(Loaded::Host(match &subject.code {
            Code::Catalogue(entry) => here(self.libm.source(entry).expect("it is not lacking"), Some(LIBM.clone())),
            Code::Source(source) => here(source.clone(), None),
            Code::Callable(callable) => {
                let binding = Binding::in_arrays(subject);
                let source = Arc::new(CallableSource::new(callable.clone(), binding));
                HostSubject::running(Process::Arrays(source), binding, None)
            }
            Code::Library(function) => self.load_library(function, subject)?,
            Code::Expression(expression) => self.load_expression(expression, subject)?,
            Code::Kernel(_) => unreachable!("that is an obstacle"),
        }))
    }

    fn double(&self, entry: &Entry, arguments: [f64; 4]) -> Result<Option<f64>> {
        Ok(self.libm.double(entry, arguments))
    }
}
