//! Choosing a device and a build, and opening it.

use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use libloading::Library;

use super::Device;
use super::host::Host;
use super::toolkit::{Choice, Kernels, Release, Target};
use crate::error::{Error, Remedy, Result};
use crate::float::Rounding;
use crate::subject::Mode;

/// The NVIDIA driver's library. It is loaded when a GPU is first wanted, and stays.
pub(super) static DRIVER: LazyLock<Option<Library>> = LazyLock::new(|| {
    // SAFETY: the driver's initialisers have no conditions.
    unsafe { Library::new("libcuda.so.1") }.ok()
});

/// A device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// The host's cores, and its libm.
    Host,
    /// The NVIDIA GPU with this number, from 0.
    Cuda(u32),
}

impl FromStr for Place {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        match text.to_lowercase().as_str() {
            "host" => Some(Self::Host),
            "cuda" => Some(Self::Cuda(0)),
            other => other.strip_prefix("cuda:").and_then(|ordinal| ordinal.parse().ok()).map(Self::Cuda),
        }
        .ok_or("write host, cuda or cuda:N")
    }
}

/// The device to measure on, and the build of the catalogue there.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Setup {
    /// The default is the first GPU if the machine has one and its driver, and else the host.
    pub on: Option<Place>,
    /// On the host: the rounding mode that subjects run in.
    pub rounding: Rounding,
    /// On a GPU: the flags that subjects are compiled with.
    pub mode: Mode,
    /// On a GPU: the release of CUDA. The default is the newest that the driver loads.
    pub toolkit: Option<Release>,
    /// On a GPU: the target. The default is the card's.
    pub arch: Option<Target>,
    /// On a GPU: a folder of kernels, in place of the embedded ones.
    pub kernels: Option<PathBuf>,
}

/// Whether the machine shows an NVIDIA GPU to this process: natively, or under WSL.
fn shows_gpu() -> bool {
    let hidden =
        std::env::var("CUDA_VISIBLE_DEVICES").is_ok_and(|devices| ["", "-1", "NoDevFiles"].contains(&devices.as_str()));
    let cards = std::fs::read_dir("/proc/driver/nvidia/gpus").is_ok_and(|mut cards| cards.next().is_some());
    let files = ["/dev/nvidiactl", "/usr/lib/wsl/lib/libcuda.so.1"];
    !hidden && (cards || files.iter().any(|path| Path::new(path).exists()))
}

impl Setup {
    /// The device that is chosen, or else the default one.
    pub fn place(&self) -> Place {
        self.on.unwrap_or_else(|| if shows_gpu() && DRIVER.is_some() { Place::Cuda(0) } else { Place::Host })
    }

    /// Whether the default is the host although the machine has a GPU, for want of the driver's library.
    pub(crate) fn lacks_driver(&self) -> bool {
        self.on.is_none() && shows_gpu() && DRIVER.is_none()
    }

    pub(crate) fn choice(&self) -> Choice {
        Choice { mode: self.mode, toolkit: self.toolkit, arch: self.arch, kernels: self.kernels.clone() }
    }

    /// The same as [`Setup::open`], but a GPU with the embedded kernels stays open for the rest of the process.
    pub(crate) fn open_for_good(&self) -> Result<Arc<dyn Device>> {
        static OPEN: Mutex<Vec<(Setup, Arc<dyn Device>)>> = Mutex::new(Vec::new());
        if self.place() == Place::Host || self.kernels.is_some() {
            return self.open();
        }
        let (mut open, setup) =
            (OPEN.lock().unwrap_or_else(PoisonError::into_inner), Self { on: Some(self.place()), ..self.clone() });
        if let Some((_, device)) = open.iter().find(|(known, _)| *known == setup) {
            return Ok(device.clone());
        }
        self.open().inspect(|device| open.push((setup, device.clone())))
    }

    pub(crate) fn open(&self) -> Result<Arc<dyn Device>> {
        let Place::Cuda(ordinal) = self.place() else {
            let build = ((self.mode != Mode::Default).then(|| format!("the {} mode", self.mode)))
                .or(self.toolkit.map(|toolkit| format!("the toolkit {toolkit}")))
                .or(self.arch.map(|arch| format!("the target {arch}")))
                .or(self.kernels.as_ref().map(|folder| format!("the folder of kernels {}", folder.display())));
            return match build {
                Some(build) => {
                    Err(Error::input(format!("{build} is a build of CUDA, and this run is on the host; leave it out")))
                }
                None => Ok(Arc::new(Host::new(self.rounding)?)),
            };
        };
        if self.rounding != Rounding::Nearest {
            let message = "a GPU has no rounding mode; name an intrinsic such as __fsqrt_rz";
            return Err(Error::input(message).with(Remedy::UseHost));
        }
        // A build that does not exist is refused before the driver starts.
        Kernels::open(self.kernels.as_deref())?.matching(&self.choice())?;
        if DRIVER.is_none() {
            let message = "cannot load libcuda.so.1, the NVIDIA driver's library; install the driver";
            return Err(Error::system(message).with(Remedy::UseHost));
        }
        #[cfg(feature = "cuda")]
        return Ok(Arc::new(super::cuda::Gpu::open(ordinal, &self.choice(), Default::default())?));
        #[cfg(not(feature = "cuda"))]
        Err(Error::system(format!("this ulpmap cannot use cuda:{ordinal}; build it with the feature cuda"))
            .with(Remedy::UseHost))
    }
}
