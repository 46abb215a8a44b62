//! The folder of one run, and the names of its records.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use super::{is_free, write_atomically};
use crate::device::{Backend, Platform};
use crate::error::{Error, Remedy, Result};
use crate::float::{Inputs, Rounding, fingerprint};
use crate::record::{Identity, Record, Sampling};

/// A folder that was found to be writable.
pub struct Folder(PathBuf);

impl Folder {
    /// Creates the folder if need be.
    pub fn open(path: &Path) -> Result<Self> {
        match fs::create_dir_all(path).and_then(|()| tempfile::tempfile_in(path)) {
            Ok(_) => Ok(Self(path.into())),
            Err(cause) => {
                Err(Error::input(format!("cannot write to {}: {cause}", path.display())).with(Remedy::UseOtherFolder))
            }
        }
    }

    /// The usual folder of a run on this platform, such as `results/h100-80gb-hbm3-cuda-13.0-sm_90-default`.
    pub fn usual(platform: &Platform) -> PathBuf {
        let (Platform { device, backend, arch, mode, .. }, toolkit) = (platform, platform.toolkit_and_hash());
        let card = device.trim_start_matches("NVIDIA ");
        Path::new("results").join(slug(&match backend {
            Backend::Cuda { .. } if platform.compiler.is_none() => format!("{card} {toolkit} {arch}"),
            Backend::Cuda { .. } => format!("{card} cuda {toolkit} {arch} {mode}"),
            Backend::Host => format!("{device} {toolkit} {arch}"),
        }))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Does `work` while no other process changes the folder. Where the file system has no locks, it goes ahead.
    pub(super) fn locked<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let folder = File::open(&self.0).map_err(|cause| Error::file("open", &self.0, cause))?;
        _ = folder.lock();
        work()
    }

    /// The first of `STEM.EXTENSION`, `STEM-2.EXTENSION` and so on that is free or `is_ours`.
    pub(super) fn first_free(&self, stem: &str, extension: &str, is_ours: impl Fn(&str) -> bool) -> PathBuf {
        let stems = [stem.to_owned()].into_iter().chain((2..).map(|number| format!("{stem}-{number}")));
        let mut paths = stems.map(|stem| self.0.join(format!("{stem}.{extension}")));
        paths.find(|path| is_free(path, &is_ours)).expect("names do not run out")
    }

    /// Stores a record, in place of any of the same measurement and of no other file.
    ///
    /// The usual record of a function has the function's name, if that is free. Any other has a hash added.
    pub fn save(&self, record: &Record) -> Result<PathBuf> {
        let (identity, key) = (&record.identity, record.key());
        let is_same = |text: &str| Record::from_json(text).is_ok_and(|stored| stored.key() == key);
        let hashed = match record.figures.sampling() {
            None => hashed_stem(identity),
            Some(Sampling { seed, samples, .. }) => format!("{}-search-{seed}-{samples}", hashed_stem(identity)),
        };
        let is_usual = record.is_exhaustive()
            && identity.domain().0.iter().all(|inputs| *inputs == Inputs::all())
            && (identity.rounding == Rounding::Nearest || identity.platform.backend != Backend::Host)
            && !stem(identity).is_empty();
        self.locked(|| {
            let [plain, with_hash] = [&stem(identity), &hashed].map(|name| self.0.join(format!("{name}.json")));
            let is_plain = is_usual && !with_hash.exists() && is_free(&plain, is_same);
            let path = if is_plain { plain } else { self.first_free(&hashed, "json", is_same) };
            write_atomically(&path, record.to_json().as_bytes()).map(|()| path)
        })
    }
}

/// The function, as the start of a file name.
pub(super) fn stem(identity: &Identity) -> String {
    let words = identity.function.replace('/', " over ").replace('*', " times ").replace('+', " plus ");
    let name: String = slug(&words).chars().take(60).collect();
    if identity.dtypes.is_f32() { name } else { slug(&format!("{name} {}", identity.dtypes)) }
}

/// The same, with a hash that tells identities apart.
pub(super) fn hashed_stem(identity: &Identity) -> String {
    let hash = fingerprint(&serde_json::to_vec(&identity.lasting()).expect("an identity is plain data"));
    format!("{}-{hash}", stem(identity))
}

/// `text` as part of a file name: lower-case letters, digits, `_` and inner `.`, with `-` for anything else.
fn slug(text: &str) -> String {
    let text = text.to_lowercase().replace("(r)", "").replace("(tm)", "");
    let words = text.split(|letter: char| !(letter.is_ascii_alphanumeric() || letter == '_' || letter == '.'));
    words.map(|word| word.trim_matches('.')).filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-")
}
