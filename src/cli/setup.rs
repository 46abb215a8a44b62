//! The options that choose a device and a build.

use std::path::PathBuf;

use clap::Args;
use clap::builder::ArgPredicate::IsPresent;

use super::{Session, progress};
use crate::device::toolkit::{Release, Target};
use crate::device::{Place, Setup};
use crate::engine::Engine;
use crate::float::Rounding;
use crate::subject::{Code, Mode, Subject};

#[derive(Args, Clone)]
#[command(next_help_heading = "Device and build")]
pub struct SetupOptions {
    /// host, cuda or cuda:N [default: the GPU if the machine has one, else the host]
    #[arg(long, value_name = "DEVICE", default_value_ifs([("lib", IsPresent, "host"), ("lanes", IsPresent, "host"), ("ptx", IsPresent, "cuda")]))]
    on: Option<Place>,
    /// On a GPU: the flags that the subject was compiled with
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    mode: Mode,
    /// On a GPU: the CUDA release that compiled the subject, such as 12.2 [default: the newest that the driver loads]
    #[arg(long, value_name = "RELEASE")]
    toolkit: Option<Release>,
    /// On a GPU: the target that the subject was compiled for, such as sm_75 [default: the card's]
    #[arg(long, value_name = "TARGET")]
    arch: Option<Target>,
    /// On a GPU: a catalogue that scripts/build-ptx built, in place of the embedded one
    #[arg(long, value_name = "DIR")]
    kernels: Option<PathBuf>,
    /// On the host: the rounding mode that the subject runs in
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    round: Rounding,
}

/// The user's cache, unless the session is one that writes nothing unasked.
pub fn cache() -> Option<PathBuf> {
    let cache = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    let cache = cache.or_else(|| Some(std::env::home_dir()?.join(".cache")))?;
    (!Session::keeps_results()).then(|| cache.join("ulpmap"))
}

pub fn engine(setup: Setup) -> Engine {
    let cancelled = Session::current().cancelled.clone();
    let mut engine = Engine::new(setup).with_listener(progress::listener()).within(cancelled, Session::keeps_results());
    cache().inspect(|cache| engine.keep_proofs_in(&cache.join("enclosures")));
    engine
}

impl SetupOptions {
    pub fn setup(self) -> Setup {
        let Self { on, mode, toolkit, arch, kernels, round: rounding } = self;
        Setup { on, rounding, mode, toolkit, arch, kernels }
    }

    /// Unless a device is chosen, a callable has its library's: the GPU if it has arrays there.
    pub fn suiting(mut self, subjects: &[Subject]) -> Self {
        if let Some(Code::Callable(callable)) = subjects.first().map(|subject| &subject.code) {
            self.on = self.on.or(Some(if callable.runs_on(true) { Place::Cuda(0) } else { Place::Host }));
        }
        self
    }

    pub fn engine(self, subjects: &[Subject]) -> Engine {
        engine(self.suiting(subjects).setup())
    }

    /// Takes from `first` each option that was not `given` here, if it applies to this device. --toolkit and --kernels
    /// go together, since a folder has its own toolkits.
    pub fn following(mut self, first: &Self, given: impl Fn(&str) -> bool) -> Self {
        self.on = self.on.or(first.on);
        if self.clone().setup().place() == Place::Host {
            return Self { round: if given("round") { self.round } else { first.round }, ..self };
        }
        if self.toolkit.is_none() && self.kernels.is_none() {
            (self.toolkit, self.kernels) = (first.toolkit, first.kernels.clone());
        }
        Self { mode: if given("mode") { self.mode } else { first.mode }, arch: self.arch.or(first.arch), ..self }
    }
}
