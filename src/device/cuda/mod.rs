//! An NVIDIA GPU, through the driver alone.

mod buffer;
mod buffered;
mod callable;
mod diff;
mod driver;
mod elementwise;
mod layout;
mod module;
mod pairs;
mod pointwise;
mod ranking;
mod reach;
mod screen;
mod search;
mod subject;
mod survey;
mod workspace;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use cust::context::{Context, CurrentContext};
use cust::device::DeviceAttribute::{ComputeCapabilityMajor, ComputeCapabilityMinor};

use self::buffer::Buffer;
use self::buffered::Buffered;
use self::callable::CallableSource;
use self::elementwise::ElementwiseSource;
use self::module::{LazyModule, Module};
pub use self::subject::GpuSubject;
use self::subject::Producer;
use self::workspace::Workspace;
use super::launches::DoubleLaunch;
use super::toolkit::{Build, Choice, Kernels, Nvcc, Release, Target, doubles, generated};
use super::{BLOCK, Backend, Binding, Device, Loaded, Platform};
use crate::error::{Error, Remedy, Result};
use crate::float::fingerprint;
use crate::subject::{Code, Elementwise, Entry, Expression, Mode, Shape, Subject};

/// The sizes of a GPU's buffers. Tests shrink them.
#[derive(Clone, Copy, Debug)]
pub struct Sizes {
    /// The outputs in each of the two chunks that are in flight: a power of two, and at least a block.
    pub chunk: usize,
    /// The flagged outputs that one batch can return: at least a block.
    pub flagged: usize,
}

impl Default for Sizes {
    fn default() -> Self {
        Self { chunk: 1 << 27, flagged: 1 << 20 }
    }
}

/// One GPU, with one build of the catalogue.
pub struct Gpu {
    workspace: Mutex<Workspace>,
    ordinal: u32,
    card: Target,
    /// The newest CUDA that the driver supports.
    supported: Release,
    sizes: Sizes,
    screen: LazyModule,
    screen_any: LazyModule,
    screen_narrow: LazyModule,
    /// For the usual rules, and for any.
    surveys: [LazyModule; 2],
    evaluate: LazyModule,
    stored_pairs: LazyModule,
    kernels: Kernels,
    build: Build,
    platform: Platform,
    /// The compilers that were found, by the path that the user gave.
    compilers: Mutex<HashMap<Option<PathBuf>, Result<Nvcc>>>,
    /// The last field, since the others are freed in it.
    context: Context,
}

impl Gpu {
    pub fn open(ordinal: u32, choice: &Choice, mut sizes: Sizes) -> Result<Self> {
        let (kernels, mode) = (Kernels::open(choice.kernels.as_deref())?, choice.mode);
        driver::start()?;
        let count = cust::device::Device::num_devices()?;
        if ordinal >= count {
            return Err(Error::input(format!("there is no cuda:{ordinal}; this machine has {count}, numbered from 0")));
        }
        let (device, version) = (cust::device::Device::get_device(ordinal)?, cust::CudaApiVersion::get()?);
        let supported = Release(version.major() as u32, version.minor() as u32);
        let card = 10 * device.get_attribute(ComputeCapabilityMajor)? + device.get_attribute(ComputeCapabilityMinor)?;
        let card = Target(card as u32);
        let build = kernels.choose(choice, supported, card)?;
        let driver =
            driver_version().map_or(format!("CUDA {supported}"), |version| format!("{version} (CUDA {supported})"));
        let platform = Platform {
            device: device.name()?,
            backend: Backend::Cuda { card, driver: Some(driver) },
            toolkit: build.toolkit.to_string(),
            library_hash: None,
            compiler: Some(format!("nvcc {}", build.compiler)),
            arch: build.arch.to_string(),
            mode,
            flags: mode.flag().into_iter().chain(build.cubins.as_ref().map(|_| "-cubin")).map(String::from).collect(),
        };
        let context = Context::new(device)?;
        // The two chunks take no more than half of the free memory.
        let (free, _) = cust::memory::mem_get_info()?;
        while sizes.chunk > BLOCK as usize && 2 * sizes.chunk * size_of::<f32>() > free / 2 {
            sizes.chunk /= 2;
        }
        sizes.flagged = sizes.flagged.max(BLOCK as usize);
        let (workspace, (screen, screen_any, screen_narrow, evaluate, compilers)) =
            (Workspace::new()?.into(), Default::default());
        Ok(Self {
            workspace,
            ordinal,
            card,
            supported,
            sizes,
            screen,
            screen_any,
            screen_narrow,
            surveys: Default::default(),
            evaluate,
            stored_pairs: LazyModule::default(),
            kernels,
            build,
            platform,
            compilers,
            context,
        })
    }

    /// Makes the GPU's context this thread's.
    fn enter(&self) -> Result<()> {
        Ok(CurrentContext::set_current(&self.context)?)
    }

    fn nvcc(&self, expression: &Expression) -> Result<Nvcc> {
        let find = || {
            let places = expression.nvcc.clone().map_or_else(Nvcc::usual_places, |path| vec![path]);
            Nvcc::find(&places, self.card, self.supported)
        };
        let mut compilers = self.compilers.lock().unwrap_or_else(PoisonError::into_inner);
        compilers.entry(expression.nvcc.clone()).or_insert_with(find).clone()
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
    #[cfg(feature = "internals")]
    fn busy(&self) -> std::time::Duration {
        self.workspace.lock().unwrap_or_else(PoisonError::into_inner).busy
    }

    fn platform(&self) -> &Platform {
        &self.platform
    }

    fn platform_of(&self, subject: &Subject) -> Result<Platform> {
        let (platform, arch) = (self.platform.clone(), self.card.to_string());
        Ok(match &subject.code {
            Code::Expression(expression) => {
                let nvcc = self.nvcc(expression)?;
                let (toolkit, compiler) = (nvcc.release.to_string(), Some(format!("nvcc {}", nvcc.version)));
                let (mode, flags) = (expression.mode(platform.mode), expression.cuda_flags(platform.mode));
                Platform { toolkit, compiler, arch, mode, flags, ..platform }
            }
            Code::Kernel(kernel) => {
                let arch = kernel.target.clone().unwrap_or(arch);
                Platform {
                    toolkit: "unknown".into(),
                    compiler: None,
                    arch,
                    mode: Mode::Default,
                    flags: vec![],
                    ..platform
                }
            }
            Code::Callable(callable) => {
                let toolkit = callable.framework().name.clone();
                Platform { toolkit, compiler: None, arch, mode: Mode::Default, flags: vec![], ..platform }
            }
            Code::Catalogue(_) | Code::Library(_) | Code::Source(_) => platform,
        })
    }

    fn lacks(&self, subject: &Subject) -> bool {
        subject.entry().is_some_and(|entry| !self.build.functions.contains_key(&entry.key()))
    }

    fn obstacle(&self, subject: &Subject) -> Option<Error> {
        match subject.code {
            Code::Library(_) | Code::Source(_) => {
                Some(Error::input("this is code for the host, and this run is on a GPU").with(Remedy::UseHost))
            }
            Code::Expression(_) if subject.lanes() > 1 => {
                Some(Error::input("vectors of floats are for the host, and this run is on a GPU").with(Remedy::UseHost))
            }
            Code::Catalogue(_) if self.lacks(subject) => Some(self.platform.lacks(&subject.title())),
            Code::Catalogue(_) if subject.arity() > 1 && self.build.cubins.is_some() => {
                Some(Error::input("kernels that are machine code take one argument").with(Remedy::UseExpression))
            }
            Code::Callable(ref callable) if !callable.runs_on(true) => {
                let message = format!("{} has no arrays on this GPU", callable.framework().name);
                Some(Error::input(message).with(Remedy::ChooseArrays))
            }
            Code::Catalogue(_) | Code::Expression(_) | Code::Kernel(_) | Code::Callable(_) => None,
        }
    }

    fn load(&self, subject: &Subject) -> Result<Loaded<'_>> {
        if let Some(error) = self.obstacle(subject) {
            return Err(error);
        }
        self.enter()?;
        let is_searched = subject.arity() > 1;
        let launched = |kernel: Arc<Elementwise>| -> Result<_> {
            let (binding, hash) = (Binding::in_arrays(subject), fingerprint(&kernel.image));
            Ok((
                Producer::Buffered(
                    Buffered::new(Box::new(ElementwiseSource::new(kernel, binding, self.sizes.chunk)?), binding)?
                        .into(),
                ),
                hash,
            ))
        };
        let (producer, hash) = match &subject.code {
            Code::Expression(expression) if expression.shape() == Shape::Arrays => {
                let image = self.nvcc(expression)?.cubin(expression, subject, None, self.card, self.platform.mode)?;
                let kernel = Elementwise::find(
                    image,
                    Path::new("the included code, compiled for the GPU,"),
                    Some(&expression.text),
                );
                launched(kernel.map_err(|error| error.with(Remedy::UseHost))?.into())?
            }
            Code::Catalogue(entry) => {
                let (image, hash) = match is_searched {
                    true => self.kernels.joined(&self.build, &entry.key(), generated!("draw.ptx"))?,
                    false => self.kernels.module(&self.build, &entry.key())?,
                };
                (Producer::Inlined(Module::load(image)?), hash)
            }
            Code::Expression(expression) => {
                let kernels = if is_searched { "draw.cu" } else { "loop.cu" };
                let image =
                    self.nvcc(expression)?.cubin(expression, subject, Some(kernels), self.card, self.platform.mode)?;
                (Producer::Inlined(Module::load(&image)?), fingerprint(&image))
            }
            Code::Kernel(kernel) => launched(kernel.clone())?,
            Code::Callable(callable) => {
                buffer::free_returned();
                let source = CallableSource::new(callable.clone(), subject.dtypes, self.ordinal, self.sizes.chunk)?;
                let buffered = Buffered::new(Box::new(source), Binding::in_arrays(subject))?;
                return Ok(Loaded::Cuda(
                    GpuSubject::new(self, subject, Producer::Buffered(buffered.into()), None).into(),
                ));
            }
            Code::Library(_) | Code::Source(_) => unreachable!("that is an obstacle"),
        };
        Ok(Loaded::Cuda(GpuSubject::new(self, subject, producer, Some(hash)).into()))
    }

    fn rest(&self) {
        _ = self.hold(|workspace| {
            let buffers = &mut workspace.buffers;
            (buffers.outputs, buffers.quintics, buffers.queue) = Default::default();
            Ok(())
        });
        buffer::free_returned();
    }

    fn double(&self, entry: &Entry, [x, y, z, w]: [f64; 4]) -> Result<Option<f64>> {
        // A catalogue from a folder has no double functions, and those of another toolkit must not pass for them.
        let is_embedded = Kernels::embedded().builds().iter().any(|build| build.compiler == self.build.compiler);
        let Some(ptx) = doubles::module(&entry.reference, self.build.toolkit).filter(|_| is_embedded) else {
            return Ok(None);
        };
        self.hold(|workspace| {
            let (module, mut result) = (Module::load(ptx)?, Buffer::default());
            result.clear(1)?;
            // SAFETY: every thread writes the same one result, and the read waits for the kernel.
            unsafe {
                module.kernel()?.launch(&workspace.streams[0], 1, DoubleLaunch { result: result.at(0), x, y, z, w })
            }?;
            Ok(Some(result.read(1)?[0]))
        })?
    }
}
