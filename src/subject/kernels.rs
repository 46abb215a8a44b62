//! The catalogue's compiled code, for each toolkit, target and mode.
//!
//! A set of kernels is an index and a store of device functions, each distinct one stored once. One is joined to
//! the loop of `ptx/loop.cu` when it is loaded.

use std::collections::BTreeMap;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

/// The compiler's floating-point flags.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    clap::ValueEnum,
    derive_more::Display,
)]
#[serde(rename_all = "lowercase")]
#[display(rename_all = "lowercase")]
pub enum Mode {
    /// No flag.
    #[default]
    Default,
    /// -ftz=true.
    Ftz,
    /// --use_fast_math.
    Fast,
}

impl Mode {
    pub const ALL: [Self; 3] = [Self::Default, Self::Ftz, Self::Fast];

    pub fn flag(self) -> Option<&'static str> {
        [None, Some("-ftz=true"), Some("--use_fast_math")][self as usize]
    }
}

/// A release of CUDA, such as 13.0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, derive_more::Display)]
#[display("{_0}.{_1}")]
#[serde(into = "String", try_from = "String")]
pub struct Release(pub u32, pub u32);

impl FromStr for Release {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Self, String> {
        (text.split_once('.').and_then(|(major, minor)| Some(Self(major.parse().ok()?, minor.parse().ok()?))))
            .ok_or_else(|| format!("'{text}' is not a CUDA release, such as 13.0"))
    }
}

impl From<Release> for String {
    fn from(release: Release) -> Self {
        release.to_string()
    }
}

impl TryFrom<String> for Release {
    type Error = String;

    fn try_from(text: String) -> std::result::Result<Self, String> {
        text.parse()
    }
}

/// One compilation of the catalogue.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Build {
    pub toolkit: Release,
    /// nvcc's full version.
    pub compiler: String,
    /// The target, such as 90 for sm_90.
    pub arch: u32,
    pub mode: Mode,
    /// The version of the PTX ISA.
    pub isa: String,
    /// The key in the store of each function that the build has.
    pub functions: BTreeMap<String, String>,
}

/// What precedes each key in the store.
pub(super) const KEY_MARK: &str = "//# ";

/// A set of builds.
pub struct Kernels {
    builds: Vec<Build>,
}

impl Kernels {
    /// The builds in `ptx/`, which are part of the program.
    pub fn embedded() -> Self {
        Self { builds: serde_json::from_str(include_str!("../../ptx/index.json")).expect("ptx/index.json is valid") }
    }

    pub fn builds(&self) -> &[Build] {
        &self.builds
    }

    /// The newest build that a driver for CUDA `driver` loads, for the newest target that the `card` runs.
    pub fn choose(&self, driver: Release, card: u32, mode: Mode) -> Result<&Build> {
        let oldest = self.builds.iter().map(|build| build.toolkit).min().expect("there is a build");
        if driver < oldest {
            return Err(Error::system(format!(
                "the NVIDIA driver supports CUDA {driver}, and the kernels need {oldest}; update the driver, or use --on host"
            )));
        }
        (self.builds.iter().filter(|build| build.toolkit <= driver && build.arch <= card && build.mode == mode))
            .max_by_key(|build| (build.toolkit, build.arch))
            .ok_or_else(|| Error::system(format!("no kernels run on this card (sm_{card}); use --on host")))
    }

    /// The module that runs `function` of `build`, if it has one.
    pub fn module(&self, build: &Build, function: &str) -> Option<Vec<u8>> {
        let heading = format!("{KEY_MARK}{}\n", build.functions.get(function)?);
        let (_, from) = include_str!("../../ptx/subjects.ptx").split_once(&heading)?;
        join(build, from.split(KEY_MARK).next()?, include_str!("../../ptx/loop.ptx")).map(String::into_bytes)
    }
}

/// A module of `kernels`, with the body of the device function `subject` in each of their gaps. The driver's
/// compiler does not inline a call, which would cost as much as a cheap subject.
fn join(build: &Build, code: &str, kernels: &str) -> Option<String> {
    let (before, function) = code.split_once(".func (.param .b32 func_retval0) subject(")?;
    let inlined = |line: &str| {
        let operands = line.split_once(' ').and_then(|(_, operands)| operands.trim_end_matches(';').split_once(", "));
        match operands {
            Some((register, parameter)) if parameter.starts_with("[subject_param_") => {
                format!("mov.b32 {register}, {};\n", parameter.trim_matches(['[', ']']))
            }
            Some((place, value)) if place.starts_with("[func_retval0") => format!("mov.b32 subject_result, {value};\n"),
            _ if line == "ret;" => "bra subject_end;\n".into(),
            _ => format!("{line}\n"),
        }
    };
    let body: String = function.split_once("\n)\n")?.1.lines().map(inlined).collect();
    let kernels = kernels.replace("SUBJECT_BODY", &(body + "subject_end:"));
    Some(format!(".version {}\n.target sm_{}\n.address_size 64\n{before}{kernels}", build.isa, build.arch))
}
