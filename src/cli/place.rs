//! The options that choose a device and a build.

use std::str::FromStr;

use clap::Args;
use clap::builder::ArgPredicate::IsPresent;

use crate::device::Device;
use crate::device::host::Host;
use crate::error::{Error, Result};
use crate::float::Rounding;
use crate::subject::Mode;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Where {
    Host,
    Cuda(u32),
}

impl FromStr for Where {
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

#[derive(Args, Clone)]
#[command(next_help_heading = "Device and build")]
pub struct Place {
    /// host, cuda or cuda:N [default: the GPU if the machine has one, else the host]
    #[arg(long, value_name = "DEVICE", default_value_ifs([("lib", IsPresent, "host"), ("ptx", IsPresent, "cuda")]))]
    pub on: Option<Where>,
    /// On a GPU: the flags that the subject was compiled with
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    pub mode: Mode,
    /// On the host: the rounding mode that the subject runs in
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    pub round: Rounding,
}

/// Whether the machine shows an NVIDIA GPU to this process: natively, or under WSL.
fn has_gpu() -> bool {
    let hidden =
        std::env::var("CUDA_VISIBLE_DEVICES").is_ok_and(|devices| ["", "-1", "NoDevFiles"].contains(&devices.as_str()));
    let cards = std::fs::read_dir("/proc/driver/nvidia/gpus").is_ok_and(|mut cards| cards.next().is_some());
    !hidden
        && (cards
            || ["/dev/nvidiactl", "/usr/lib/wsl/lib/libcuda.so.1"]
                .iter()
                .any(|path| std::path::Path::new(path).exists()))
}

impl Place {
    pub fn device(&self) -> Where {
        self.on.unwrap_or(if has_gpu() { Where::Cuda(0) } else { Where::Host })
    }

    pub fn open(&self) -> Result<Box<dyn Device>> {
        match self.device() {
            Where::Host if self.mode != Mode::Default => Err(Error::input(format!(
                "--mode {} is a build of CUDA, and this run is on the host; leave it out",
                self.mode
            ))),
            Where::Host => Ok(Box::new(Host::new(self.round)?)),
            Where::Cuda(_) if self.round != Rounding::Nearest => {
                Err(Error::input("a GPU has no rounding mode; add --on host, or name an intrinsic such as __fsqrt_rz"))
            }
            Where::Cuda(ordinal) => self.open_gpu(ordinal),
        }
    }

    #[cfg(feature = "cuda")]
    fn open_gpu(&self, ordinal: u32) -> Result<Box<dyn Device>> {
        Ok(Box::new(crate::device::cuda::Gpu::new(ordinal, self.mode, Default::default())?))
    }

    #[cfg(not(feature = "cuda"))]
    fn open_gpu(&self, _: u32) -> Result<Box<dyn Device>> {
        Err(Error::system(match has_gpu() {
            true => {
                "this machine has an NVIDIA GPU, but this ulpmap was built without the cuda feature; run it through scripts/run or build it with --features cuda, or use --on host"
            }
            false => {
                "no NVIDIA driver with a GPU was found; install the driver and build with --features cuda (scripts/run does), or use --on host"
            }
        }))
    }
}
