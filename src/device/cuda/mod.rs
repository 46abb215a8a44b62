//! An NVIDIA GPU, through the driver alone.

mod abi;
mod driver;
mod elementwise;
mod load;
mod module;
mod ranking;
mod runner;
mod search;

use std::sync::Mutex;
use std::time::Duration;

use cust::context::{Context, CurrentContext};
use cust::device::DeviceAttribute::{ComputeCapabilityMajor, ComputeCapabilityMinor};

use self::module::{Kernel, LazyModule};
pub use self::runner::CudaRunner;
use self::runner::Workspace;
use super::sample::Sampler;
use super::{BLOCK, Device, Platform, Runner};
use crate::error::{Error, Result};
use crate::float::Rules;
use crate::subject::{Build, Choice, Entry, Kernels, Mode, Release, Subject};

/// The sizes of a GPU's buffers. Tests shrink them.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The outputs in each of the two chunks that are in flight: a power of two, and at least a block.
    pub chunk: usize,
    /// The calls that one batch can return: at least a block.
    pub calls: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { chunk: 1 << 27, calls: 1 << 20 }
    }
}

/// One GPU, with one build of the catalogue.
pub struct Gpu {
    workspace: Mutex<Workspace>,
    ordinal: u32,
    sampling: Mutex<search::Buffers>,
    limits: Limits,
    screen: LazyModule,
    screen_any: LazyModule,
    evaluate: LazyModule,
    kernels: Kernels,
    build: Build,
    platform: Platform,
    /// The last field, since the others are freed in it.
    context: Context,
}

impl Gpu {
    /// A GPU with the newest embedded build that it runs.
    pub fn new(ordinal: u32, mode: Mode, limits: Limits) -> Result<Self> {
        Self::with_build(ordinal, &Choice { mode, ..Choice::default() }, limits)
    }

    pub fn with_build(ordinal: u32, choice: &Choice, mut limits: Limits) -> Result<Self> {
        let (kernels, mode) = (Kernels::open(choice.kernels.as_deref())?, choice.mode);
        driver::start()?;
        let count = cust::device::Device::num_devices()?;
        if ordinal >= count {
            return Err(Error::input(format!("there is no cuda:{ordinal}; this machine has {count}, numbered from 0")));
        }
        let (card, version) = (cust::device::Device::get_device(ordinal)?, cust::CudaApiVersion::get()?);
        let supported = Release(version.major() as u32, version.minor() as u32);
        let (major, minor) = (card.get_attribute(ComputeCapabilityMajor)?, card.get_attribute(ComputeCapabilityMinor)?);
        let build = kernels.choose(choice, supported, (10 * major + minor) as u32)?;
        let platform = Platform {
            device: card.name()?,
            capability: Some(format!("{major}.{minor}")),
            driver: Some(
                driver_version().map_or(format!("CUDA {supported}"), |version| format!("{version} (CUDA {supported})")),
            ),
            toolkit: build.toolkit.to_string(),
            compiler: Some(format!("nvcc {}", build.compiler)),
            arch: format!("sm_{}", build.arch),
            mode,
            flags: mode.flag().into_iter().chain(build.cubins.as_ref().map(|_| "-cubin")).map(String::from).collect(),
        };
        let context = driver::context(card)?;
        // The two chunks take no more than half of the free memory.
        let (free, _) = cust::memory::mem_get_info()?;
        while limits.chunk > BLOCK as usize && 2 * limits.chunk * size_of::<f32>() > free / 2 {
            limits.chunk /= 2;
        }
        limits.calls = limits.calls.max(BLOCK as usize);
        Ok(Self {
            workspace: Mutex::new(Workspace::new()?),
            ordinal,
            sampling: Mutex::new(search::Buffers::new()?),
            limits,
            screen: LazyModule::new(include_bytes!("../../../ptx/screen.ptx")),
            screen_any: LazyModule::new(include_bytes!("../../../ptx/screen_any.ptx")),
            evaluate: LazyModule::new(include_bytes!("../../../ptx/evaluate.ptx")),
            kernels,
            build,
            platform,
            context,
        })
    }

    /// The time for which the GPU has been held for kernels and transfers.
    pub fn busy(&self) -> Duration {
        self.workspace.lock().unwrap_or_else(std::sync::PoisonError::into_inner).busy
    }

    /// The module for a function of the catalogue, and the hash of the function's code.
    fn catalogue_module(&self, function: &str) -> Result<(Vec<u8>, String)> {
        (self.kernels.module(&self.build, function)?)
            .ok_or_else(|| Error::input(format!("{} has no {function}", self.platform.library())))
    }

    fn kernel<'a>(&self, module: &'a LazyModule, name: &str) -> Result<Kernel<'a>> {
        self.enter()?;
        module.kernel(name)
    }

    fn enter(&self) -> Result<()> {
        Ok(CurrentContext::set_current(&self.context)?)
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        _ = self.enter();
    }
}

fn driver_version() -> Option<String> {
    let banner = std::fs::read_to_string("/proc/driver/nvidia/version").ok()?;
    let is_version = |word: &&str| word.contains('.') && word.split('.').all(|part| part.parse::<u32>().is_ok());
    banner.split_whitespace().find(is_version).map(String::from)
}

impl Device for Gpu {
    fn platform(&self) -> &Platform {
        &self.platform
    }

    fn platform_of(&self, subject: &Subject) -> Platform {
        self.own_platform(subject)
    }

    fn double(&self, entry: &Entry, arguments: [f64; 4]) -> Result<Option<f64>> {
        // A catalogue from a folder has no double functions, and those of another toolkit must not pass for them.
        let is_embedded = Kernels::embedded().builds().iter().any(|build| build.compiler == self.build.compiler);
        if is_embedded { self.run_double(entry, arguments) } else { Ok(None) }
    }

    fn has(&self, subject: &Subject) -> bool {
        subject.entry().is_none_or(|entry| self.build.functions.contains_key(&entry.name))
    }

    fn load(&self, subject: &Subject) -> Result<Box<dyn Runner + '_>> {
        Ok(Box::new(self.runner(subject)?))
    }

    fn bars_search(&self, subject: &Subject) -> Option<&'static str> {
        let is_machine_code = subject.entry().is_some() && self.build.cubins.is_some();
        is_machine_code.then_some("kernels built with --cubin cannot be searched; use --expr with --nvcc")
    }

    fn sampler(&self, subject: &Subject, rules: Rules) -> Result<Box<dyn Sampler + '_>> {
        Ok(Box::new(search::CudaSampler::new(self, subject, rules)?))
    }

    fn overlap(&self) -> usize {
        6
    }
}
