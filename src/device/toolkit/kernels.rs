//! The catalogue's compiled code, for each toolkit, target and mode.
//!
//! A set of kernels is an index and a store of device functions, each distinct one stored once. One is joined to
//! the loop of `ptx/source/loop.cu` when it is loaded.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::ptx::join;
use super::{Release, Target, generated};
use crate::error::{Error, Remedy, Result};
use crate::float::fingerprint;
use crate::subject::Mode;

/// One compilation of the catalogue.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Build {
    pub toolkit: Release,
    /// nvcc's full version.
    pub compiler: String,
    pub arch: Target,
    /// The newer targets for which the toolkit generates the same PTX.
    pub also: Vec<Target>,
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
    /// The hash of that loop. The program passes the parameters of its loop, so no other will do.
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
    /// A folder of kernels, in place of the embedded builds.
    pub kernels: Option<PathBuf>,
}

/// What precedes each key in the store.
pub(super) const KEY_MARK: &str = "//# ";
pub(super) const LOOP: &str = generated!("loop.ptx");

/// A set of builds.
pub struct Kernels {
    builds: Cow<'static, [Build]>,
    store: Cow<'static, str>,
    /// Where they were read from, unless they are embedded.
    folder: Option<PathBuf>,
}

impl Kernels {
    /// The builds in `ptx/generated/`, which are part of the program.
    pub fn embedded() -> Self {
        static BUILDS: LazyLock<Vec<Build>> =
            LazyLock::new(|| serde_json::from_str(generated!("index.json")).expect("the embedded index is valid"));
        Self { builds: Cow::Borrowed(&BUILDS), store: generated!("subjects.ptx").into(), folder: None }
    }

    /// The builds in a folder of kernels, or else the embedded ones.
    pub fn open(folder: Option<&Path>) -> Result<Self> {
        let Some(folder) = folder else { return Ok(Self::embedded()) };
        let read = |name| std::fs::read_to_string(folder.join(name)).map_err(|cause| unusable(folder, name, cause));
        let builds: Vec<Build> =
            serde_json::from_str(&read("index.json")?).map_err(|cause| unusable(folder, "index.json", cause))?;
        let this_loop = fingerprint(LOOP.as_bytes());
        if builds.iter().filter_map(|build| build.cubins.as_ref()).any(|cubins| cubins.of_loop != this_loop) {
            return Err(unusable(folder, "index.json", "the machine code is for another version of ulpmap"));
        }
        Ok(Self { builds: builds.into(), store: read("subjects.ptx")?.into(), folder: Some(folder.into()) })
    }

    pub fn builds(&self) -> &[Build] {
        &self.builds
    }

    /// Each build and target that `choice` allows, on any card. There is at least one.
    pub fn matching(&self, choice: &Choice) -> Result<Vec<(&Build, Target)>> {
        let mut found: Vec<(&Build, Target)> = (self.builds.iter().filter(|build| build.mode == choice.mode))
            .flat_map(|build| build.also.iter().chain([&build.arch]).map(move |&arch| (build, arch)))
            .collect();
        found.sort_by_key(|&(build, arch)| (build.toolkit, arch));
        let groups = found.chunk_by(|a, b| a.0.toolkit == b.0.toolkit).map(|group| {
            let targets: Vec<String> = group.iter().map(|&(_, arch)| arch.to_string()).collect();
            format!("\n  CUDA {}: {}", group[0].0.toolkit, targets.join(" "))
        });
        let available: String = groups.collect();
        found.retain(|&(build, arch)| {
            choice.toolkit.is_none_or(|toolkit| toolkit == build.toolkit)
                && choice.arch.is_none_or(|wanted| wanted == arch)
        });
        if found.is_empty() {
            let toolkit = choice.toolkit.map_or(String::new(), |toolkit| format!(" of CUDA {toolkit}"));
            let arch = choice.arch.map_or(String::new(), |arch| format!(" for {arch}"));
            let owner = self.folder.as_ref().map_or("ulpmap".into(), |folder| folder.display().to_string());
            let message = format!("{owner} has no kernels{toolkit}{arch}, but only these:{available}\n");
            return Err(Error::input(message).with(Remedy::UseOtherBuild));
        }
        Ok(found)
    }

    /// Of the builds that `choice` allows, the newest that a driver for CUDA `driver` loads, at the newest target that
    /// the `card` runs.
    pub fn choose(&self, choice: &Choice, driver: Release, card: Target) -> Result<Build> {
        let is_chosen = choice.toolkit.is_some() || choice.arch.is_some() || self.folder.is_some();
        let refuse = |message: String| if is_chosen { Error::input(message) } else { Error::system(message) };
        let mut found = self.matching(choice)?;
        let (_, oldest) = found[0];
        found.retain(|&(build, arch)| if build.cubins.is_some() { card.runs_cubin_of(arch) } else { arch <= card });
        let needed = found.first().map(|(build, _)| build.toolkit).ok_or_else(|| {
            refuse(format!("this card is {card}, and cannot run these kernels, such as those for {oldest}"))
                .with(if is_chosen { Remedy::UseOtherBuild } else { Remedy::UseHost })
        })?;
        // A driver loads the machine code of any toolkit of its major release, but no newer PTX.
        let loads = |build: &Build| build.toolkit <= driver || (build.cubins.is_some() && build.toolkit.0 == driver.0);
        let &(build, arch) = found.iter().rfind(|(build, _)| loads(build)).ok_or_else(|| {
            refuse(format!(
                "the NVIDIA driver supports CUDA {driver}, and the kernels need {needed}; update the driver"
            ))
            .with(if is_chosen && needed.0 == driver.0 {
                Remedy::UseMachineCode
            } else {
                Remedy::UseHost
            })
        })?;
        Ok(Build { arch, also: vec![], ..build.clone() })
    }

    /// The module that runs `function` of `build` on consecutive inputs, and a hash of the function's code.
    pub fn module(&self, build: &Build, function: &str) -> Result<(Vec<u8>, String)> {
        let Some(hash) = build.cubins.as_ref().and_then(|cubins| cubins.files.get(function)) else {
            return self.joined(build, function, LOOP);
        };
        let (folder, name) = (self.folder(), format!("{hash}.cubin"));
        let image = std::fs::read(folder.join(&name)).map_err(|cause| unusable(folder, &name, cause))?;
        if fingerprint(&image) != *hash {
            return Err(unusable(folder, &name, "it is damaged"));
        }
        Ok((image, hash.clone()))
    }

    fn folder(&self) -> &Path {
        self.folder.as_deref().unwrap_or(Path::new("ptx/generated"))
    }

    /// The same, with the function's PTX in the gaps of any `kernels`. The build must have the function.
    pub fn joined(&self, build: &Build, function: &str, kernels: &str) -> Result<(Vec<u8>, String)> {
        let key = &build.functions[function];
        let code =
            self.store.split_once(&format!("{KEY_MARK}{key}\n")).and_then(|(_, from)| from.split(KEY_MARK).next());
        (code.filter(|code| fingerprint(code.as_bytes()) == *key).and_then(|code| join(build, code, kernels)))
            .map(|module| (module.into_bytes(), key.clone()))
            .ok_or_else(|| unusable(self.folder(), "subjects.ptx", format_args!("the code of {function} is damaged")))
    }
}

fn unusable(folder: &Path, file: &str, cause: impl Display) -> Error {
    Error::input(format!("cannot use {}: {cause}", folder.join(file).display())).with(Remedy::UseOtherBuild)
}
