//! The host: its libm, the user's code or any source, on all cores.

mod block;
mod cpu;
mod double;
mod environment;
mod libm;
pub mod quick;
mod search;
mod subject;
mod user_code;
mod worker;

pub use block::digest;
pub use double::in_double;
pub use libm::{LIBM, hash_file};
pub use subject::HostSubject;

use self::environment::Environment;
use self::libm::Libm;
use self::subject::Process;
use super::{Device, Loaded, Platform};
use crate::error::{Error, Remedy, Result};
use crate::float::Rounding;
use crate::subject::{Code, Entry, Subject};

/// The host, with its libm and one rounding mode.
pub struct Host {
    libm: Libm,
    rounding: Rounding,
    platform: Platform,
}

impl Host {
    pub fn new(rounding: Rounding) -> Result<Self> {
        let libm = Libm::open(Environment::current().rounding(rounding)?)?;
        let (device, arch) = (cpu::name(), std::env::consts::ARCH.into());
        Ok(Self { platform: Platform { device, toolkit: libm.name(), arch, ..Platform::default() }, libm, rounding })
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
                platform.toolkit = function.path.file_name().unwrap_or_default().to_string_lossy().into();
            }
            Code::Expression(expression) => {
                (platform.compiler, platform.flags) =
                    (user_code::compiler_version(), user_code::flags(expression, self.rounding));
            }
            Code::Catalogue(_) | Code::Kernel(_) | Code::Source(_) => {}
        }
        Ok(platform)
    }

    fn lacks(&self, subject: &Subject) -> bool {
        subject.entry().is_some_and(|entry| !self.has(entry))
    }

    fn obstacle(&self, subject: &Subject) -> Option<Error> {
        match subject.code {
            Code::Kernel(_) => {
                Some(Error::input("a kernel is code for a GPU, and this run is on the host").with(Remedy::UseGpu))
            }
            Code::Source(_) if self.rounding != Rounding::Nearest => {
                Some(Error::input("Rust code always rounds to nearest, and cannot run in another mode"))
            }
            _ => self.lacks(subject).then(|| self.platform.lacks(&subject.name)),
        }
    }

    fn load(&self, subject: &Subject) -> Result<Loaded<'_>> {
        if let Some(error) = self.obstacle(subject) {
            return Err(error);
        }
        let (process, fingerprint) = match &subject.code {
            Code::Catalogue(entry) => {
                (Process::This(self.libm.source(entry).expect("it is not lacking")), Some(LIBM.clone()))
            }
            Code::Source(source) => (Process::This(source.clone()), None),
            Code::Library(function) => user_code::library(function, self.rounding, subject)?,
            Code::Expression(expression) => user_code::expression(expression, self.rounding, subject)?,
            Code::Kernel(_) => unreachable!("that is an obstacle"),
        };
        Ok(Loaded::Host(HostSubject::running(process, subject.into(), fingerprint)))
    }

    fn double(&self, entry: &Entry, arguments: [f64; 4]) -> Result<Option<f64>> {
        Ok(self.libm.double(entry, arguments))
    }
}
