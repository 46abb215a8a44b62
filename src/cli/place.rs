//! The options that choose a device and a build.

use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;

use clap::Args;
use clap::builder::ArgPredicate::IsPresent;

use crate::device::Device;
use crate::device::host::Host;
use crate::error::{Error, Result};
use crate::float::{Inputs, Rounding};
use crate::record::Ahead;
use crate::subject::{Choice, Kernels, Mode, Release, Subject, Target};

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

    /// Starts to prove the enclosures for a GPU, so that the cores need not wait for it. The host has none to spare.
    pub fn prove_ahead(&self, subjects: &[Subject], inputs: &Inputs) -> Option<Arc<Ahead>> {
        let key = |subject: &Subject| (subject.reference_under(self.round), subject.rounding_under(self.round));
        (self.device() != Where::Host).then(|| Ahead::start(subjects.iter().map(key), inputs))?
    }

    fn choice(&self) -> Choice {
        Choice { mode: self.mode, toolkit: self.toolkit, arch: self.arch, kernels: self.kernels.clone() }
    }

    /// Takes from `first` each option that was not `given` here, if it applies to this device. --toolkit and --kernels
    /// go together, since a folder has toolkits of its own.
    pub fn following(mut self, first: &Self, given: impl Fn(&str) -> bool) -> Self {
        self.on = self.on.or(first.on);
        if self.device() == Where::Host {
            return Self { round: if given("round") { self.round } else { first.round }, ..self };
        }
        if self.toolkit.is_none() && self.kernels.is_none() {
            (self.toolkit, self.kernels) = (first.toolkit, first.kernels.clone());
        }
        Self { mode: if given("mode") { self.mode } else { first.mode }, arch: self.arch.or(first.arch), ..self }
    }

    /// The first option that only a GPU takes, as it was written.
    fn gpu_option(&self) -> Option<String> {
        ((self.mode != Mode::Default).then(|| format!("--mode {}", self.mode)))
            .or(self.toolkit.map(|toolkit| format!("--toolkit {toolkit}")))
            .or(self.arch.map(|arch| format!("--arch {arch}")))
            .or(self.kernels.as_ref().map(|folder| format!("--kernels {}", folder.display())))
    }

    pub fn open(&self) -> Result<Box<dyn Device>> {
        match self.device() {
            Where::Host => match self.gpu_option() {
                Some(option) => {
                    Err(Error::input(format!("{option} is a build of CUDA, and this run is on the host; leave it out")))
                }
                None => Ok(Box::new(Host::new(self.round)?)),
            },
            Where::Cuda(_) if self.round != Rounding::Nearest => {
                Err(Error::input("a GPU has no rounding mode; add --on host, or name an intrinsic such as __fsqrt_rz"))
            }
            Where::Cuda(ordinal) => {
                // A build that does not exist is refused before the driver starts.
                Kernels::open(self.kernels.as_deref())?.matching(&self.choice())?;
                self.open_gpu(ordinal)
            }
        }
    }

    #[cfg(feature = "cuda")]
    fn open_gpu(&self, ordinal: u32) -> Result<Box<dyn Device>> {
        Ok(Box::new(crate::device::cuda::Gpu::with_build(ordinal, &self.choice(), Default::default())?))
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
