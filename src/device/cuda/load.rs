//! Loading each kind of subject on the GPU.

use cust::stream::{Stream, StreamFlags};

use super::Gpu;
use super::driver::Buffer;
use super::elementwise::Launcher;
use super::module::{LazyModule, Module, parameter};
use super::runner::{CudaRunner, Source};
use crate::device::Platform;
use crate::error::{Error, Result};
use crate::subject::{Code, Entry, Subject, fingerprint};

impl Gpu {
    /// The card's own architecture, such as 90.
    pub(super) fn card(&self) -> u32 {
        self.platform
            .capability
            .as_ref()
            .and_then(|capability| capability.replace('.', "").parse().ok())
            .expect("a GPU has a capability")
    }

    pub(super) fn runner(&self, subject: &Subject) -> Result<CudaRunner<'_>> {
        self.enter()?;
        let looped = |image: &[u8]| Ok::<_, Error>(Source::Loop(Module::load(image)?, subject.arguments.into()));
        let (source, hash) = match &subject.code {
            Code::Catalogue(entry) => {
                let (image, hash) = self.catalogue_module(&entry.name)?;
                (looped(&image)?, hash)
            }
            Code::Expression(expression) => {
                let image = expression.cubin("loop.cu", self.card(), self.platform.mode)?;
                (looped(&image)?, fingerprint(&image))
            }
            Code::Kernel(kernel) => (Source::Elementwise(Launcher::new(kernel.clone())?), fingerprint(&kernel.image)),
            Code::Library(_) => {
                return Err(Error::input("--lib is code for the host, and this run is on a GPU; use --on host"));
            }
        };
        // The user's own code stays alone in its kernel, and machine code cannot be joined to anything.
        let joins = subject.entry().filter(|_| self.build.cubins.is_none());
        let skim =
            joins.map(|entry| self.kernels.joined(&self.build, &entry.name, include_str!("../../../ptx/skim.ptx")));
        Ok(CudaRunner::new(self, source, skim.transpose()?.flatten().map(|(image, _)| LazyModule::new(image)), hash))
    }

    /// The platform, with the compiler and the target that the subject brings.
    pub(super) fn own_platform(&self, subject: &Subject) -> Platform {
        let platform = self.platform.clone();
        let arch = format!("sm_{}", self.card());
        match &subject.code {
            Code::Expression(expression) => Platform {
                toolkit: expression.nvcc().map_or("unknown".into(), |nvcc| nvcc.release.to_string()),
                compiler: expression.nvcc().ok().map(|nvcc| format!("nvcc {}", nvcc.version)),
                flags: expression.cuda_flags(platform.mode),
                arch,
                ..platform
            },
            Code::Kernel(kernel) => Platform {
                toolkit: "unknown".into(),
                compiler: None,
                arch: kernel.target.clone().unwrap_or(arch),
                mode: Default::default(),
                flags: vec![],
                ..platform
            },
            _ => platform,
        }
    }

    pub(super) fn run_double(&self, entry: &Entry, arguments: [f64; 4]) -> Result<Option<f64>> {
        let Some(ptx) = entry.double_module(self.build.toolkit) else { return Ok(None) };
        self.enter()?;
        let (module, stream, mut result) =
            (Module::load(ptx.as_bytes())?, Stream::new(StreamFlags::DEFAULT, None)?, Buffer::<f64>::default());
        result.clear(1)?;
        let (address, [x, y, z, w]) = (result.address(0), arguments.each_ref().map(parameter));
        // SAFETY: these are the parameters in src/subject/doubles.rs, and the read waits for the kernel.
        unsafe { module.kernel("subject")?.launch_with(&stream, 1, 1, &mut [parameter(&address), x, y, z, w]) }?;
        Ok(Some(result.read(1)?[0]))
    }
}
