//! The catalogue's compiled code, for each toolkit, target and mode.
//!
//! A set of kernels is an index and a store of device functions, each distinct one stored once. One is joined to
//! the loop of `ptx/loop.cu` when it is loaded.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::fingerprint;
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

/// A target of the compiler, such as sm_90.
#[derive(Clone, Copy, Debug, PartialEq, Eq, derive_more::Display)]
#[display("sm_{_0}")]
pub struct Target(pub u32);

impl FromStr for Target {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Self, String> {
        (text.to_lowercase().trim_start_matches("sm_").parse().map(Self))
            .map_err(|_| format!("'{text}' is not a target, such as sm_90"))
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
    /// The newer targets for which the toolkit generates the same PTX.
    pub also: Vec<u32>,
    pub mode: Mode,
    /// The version of the PTX ISA.
    pub isa: String,
    /// The key in the store of each function that the build has.
    pub functions: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cubins: Option<Cubins>,
}

/// A build's functions as machine code, each already joined to the loop.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Cubins {
    /// The hash of that loop. The program passes the parameters of its own loop, so no other will do.
    pub of_loop: String,
    /// The hash of each function's file, which is also the file's name.
    pub files: BTreeMap<String, String>,
}

/// Which build a user asks for. What is left open is the newest that runs.
#[derive(Clone, Debug, Default)]
pub struct Choice {
    pub mode: Mode,
    pub toolkit: Option<Release>,
    pub arch: Option<Target>,
    /// A folder that `scripts/build-ptx` wrote, in place of the embedded builds.
    pub kernels: Option<PathBuf>,
}

/// What precedes each key in the store.
pub(super) const KEY_MARK: &str = "//# ";
pub(super) const LOOP: &str = include_str!("../../ptx/loop.ptx");

/// A set of builds.
pub struct Kernels {
    builds: Vec<Build>,
    store: Cow<'static, str>,
    /// Where they were read from, unless they are embedded.
    folder: Option<PathBuf>,
}

impl Kernels {
    /// The builds in `ptx/`, which are part of the program.
    pub fn embedded() -> Self {
        let builds = serde_json::from_str(include_str!("../../ptx/index.json")).expect("ptx/index.json is valid");
        Self { builds, store: include_str!("../../ptx/subjects.ptx").into(), folder: None }
    }

    /// The builds in a folder that `scripts/build-ptx` wrote, or else the embedded ones.
    pub fn open(folder: Option<&Path>) -> Result<Self> {
        let Some(folder) = folder else { return Ok(Self::embedded()) };
        let read = |name| std::fs::read_to_string(folder.join(name)).map_err(|cause| unusable(folder, name, cause));
        let builds: Vec<Build> =
            serde_json::from_str(&read("index.json")?).map_err(|cause| unusable(folder, "index.json", cause))?;
        let own_loop = fingerprint(LOOP.as_bytes());
        if builds.iter().filter_map(|build| build.cubins.as_ref()).any(|cubins| cubins.of_loop != own_loop) {
            return Err(unusable(folder, "index.json", "the machine code is for another version of ulpmap"));
        }
        Ok(Self { builds, store: read("subjects.ptx")?.into(), folder: Some(folder.into()) })
    }

    pub fn builds(&self) -> &[Build] {
        &self.builds
    }

    /// Each build and target that `choice` allows, on any card. There is at least one.
    pub fn matching(&self, choice: &Choice) -> Result<Vec<(&Build, u32)>> {
        let mut found: Vec<(&Build, u32)> = (self.builds.iter().filter(|build| build.mode == choice.mode))
            .flat_map(|build| build.also.iter().chain([&build.arch]).map(move |&arch| (build, arch)))
            .collect();
        found.sort_by_key(|&(build, arch)| (build.toolkit, arch));
        let groups = found.chunk_by(|a, b| a.0.toolkit == b.0.toolkit).map(|group| {
            let targets: Vec<String> = group.iter().map(|&(_, arch)| Target(arch).to_string()).collect();
            format!("\n  CUDA {}: {}", group[0].0.toolkit, targets.join(" "))
        });
        let available: String = groups.collect();
        found.retain(|&(build, arch)| {
            choice.toolkit.is_none_or(|toolkit| toolkit == build.toolkit) && choice.arch.is_none_or(|own| own.0 == arch)
        });
        if found.is_empty() {
            let toolkit = choice.toolkit.map_or(String::new(), |toolkit| format!(" of CUDA {toolkit}"));
            let arch = choice.arch.map_or(String::new(), |arch| format!(" for {arch}"));
            let owner = self.folder.as_ref().map_or("ulpmap".into(), |folder| folder.display().to_string());
            return Err(Error::input(format!(
                "{owner} has no kernels{toolkit}{arch}. Build them with `scripts/build-ptx --nvcc PATH --cubin --out DIR` \
                 and add --kernels DIR, or choose among these:{available}"
            )));
        }
        Ok(found)
    }

    /// Of the builds that `choice` allows, the newest that a driver for CUDA `driver` loads, at the newest target that
    /// the `card` runs.
    pub fn choose(&self, choice: &Choice, driver: Release, card: u32) -> Result<Build> {
        let is_chosen = choice.toolkit.is_some() || choice.arch.is_some() || self.folder.is_some();
        let refuse = |message: String| if is_chosen { Error::input(message) } else { Error::system(message) };
        let mut found = self.matching(choice)?;
        let (_, oldest) = found[0];
        // PTX runs on any newer card, and machine code only within its generation.
        found.retain(|&(build, arch)| arch <= card && (build.cubins.is_none() || arch / 10 == card / 10));
        let needed = found.first().map(|(build, _)| build.toolkit).ok_or_else(|| {
            refuse(format!(
                "this card is sm_{card}, and cannot run these kernels, such as those for sm_{oldest}; choose another --toolkit \
                 or --arch, build kernels with `scripts/build-ptx --arch sm_{card}`, or use --on host"
            ))
        })?;
        // A driver loads the machine code of any toolkit of its own major release, but no newer PTX.
        let loads = |build: &Build| build.toolkit <= driver || (build.cubins.is_some() && build.toolkit.0 == driver.0);
        let &(build, arch) = found.iter().rfind(|(build, _)| loads(build)).ok_or_else(|| {
            let other =
                if is_chosen && needed.0 == driver.0 { "build the kernels with --cubin" } else { "use --on host" };
            refuse(format!(
                "the NVIDIA driver supports CUDA {driver}, and the kernels need {needed}; update the driver, or {other}"
            ))
        })?;
        Ok(Build { arch, also: vec![], ..build.clone() })
    }

    /// The module that runs `function` of `build`, and a hash of the function's code, if the build has it.
    pub fn module(&self, build: &Build, function: &str) -> Result<Option<(Vec<u8>, String)>> {
        let folder = self.folder();
        if let Some(hash) = build.cubins.as_ref().and_then(|cubins| cubins.files.get(function)) {
            let name = format!("{hash}.cubin");
            let image = std::fs::read(folder.join(&name)).map_err(|cause| unusable(folder, &name, cause))?;
            let is_whole = fingerprint(&image) == *hash;
            return is_whole
                .then(|| Some((image, hash.clone())))
                .ok_or_else(|| unusable(folder, &name, "it is damaged"));
        }
        self.joined(build, function, LOOP)
    }

    fn folder(&self) -> &Path {
        self.folder.as_deref().unwrap_or(Path::new("ptx"))
    }

    /// The same, with the function's PTX in the gaps of any `kernels`.
    pub fn joined(&self, build: &Build, function: &str, kernels: &str) -> Result<Option<(Vec<u8>, String)>> {
        let Some(key) = build.functions.get(function) else { return Ok(None) };
        let code =
            self.store.split_once(&format!("{KEY_MARK}{key}\n")).and_then(|(_, from)| from.split(KEY_MARK).next());
        (code.filter(|code| fingerprint(code.as_bytes()) == *key).and_then(|code| join(build, code, kernels)))
            .map(|module| Some((module.into_bytes(), key.clone())))
            .ok_or_else(|| unusable(self.folder(), "subjects.ptx", format_args!("the code of {function} is damaged")))
    }
}

fn unusable(folder: &Path, file: &str, cause: impl Display) -> Error {
    Error::input(format!(
        "cannot use {}: {cause}; build the folder with `scripts/build-ptx --nvcc PATH --out DIR`",
        folder.join(file).display()
    ))
}

/// A module of `kernels`, with the body of the device function `subject` in each of their gaps. The driver's
/// compiler does not inline a call, which would cost as much as a cheap subject.
pub(super) fn join(build: &Build, code: &str, kernels: &str) -> Option<String> {
    let (before, function) = code.split_once(".func (.param .b32 func_retval0) subject(")?;
    let kernels = kernels.replace("SUBJECT_BODY", &inlined(function, 32)?);
    Some(format!(".version {}\n.target sm_{}\n.address_size 64\n{before}{kernels}", build.isa, build.arch))
}

/// The body of the device function `subject`, with registers of this many `bits` for its parameters and its result.
pub fn inlined(function: &str, bits: u32) -> Option<String> {
    let line = |line: &str| {
        let operands = line.split_once(' ').and_then(|(_, operands)| operands.trim_end_matches(';').split_once(", "));
        match operands {
            Some((register, parameter)) if parameter.starts_with("[subject_param_") => {
                format!("mov.b{bits} {register}, {};\n", parameter.trim_matches(['[', ']']))
            }
            Some((place, value)) if place.starts_with("[func_retval0") => {
                format!("mov.b{bits} subject_result, {value};\n")
            }
            _ if line == "ret;" => "bra subject_end;\n".into(),
            _ => format!("{line}\n"),
        }
    };
    let body: String = function.split_once("\n)\n")?.1.lines().map(line).collect();
    Some(body + "subject_end:")
}
