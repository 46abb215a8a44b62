//! Records on disk. A file is replaced whole or not at all.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde::Deserialize;

use super::{FORMAT, Identity, Record};
use crate::device::Platform;
use crate::error::{Error, Result};
use crate::float::{Inputs, Rounding};
use crate::subject::fingerprint;

/// Replaces the file at `path` in one step, once `contents` are on the disk.
pub fn write_atomically(path: &Path, contents: &[u8]) -> Result<()> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let write = || -> std::io::Result<()> {
        let mut file = tempfile::Builder::new().permissions(PermissionsExt::from_mode(0o666)).tempfile_in(folder)?;
        file.write_all(contents)?;
        file.as_file().sync_data()?;
        Ok(file.persist(path).map(drop)?)
    };
    write().map_err(|cause| Error::file("write", path, cause))
}

/// Reads one record. A damaged one, or one in a newer format, is bad input.
pub fn read(path: &Path) -> Result<Record> {
    #[derive(Deserialize)]
    struct Version {
        format: u32,
    }
    let refuse =
        |cause: &dyn std::fmt::Display| Error::input(format!("{} is not a readable record: {cause}", path.display()));
    let text = fs::read_to_string(path).map_err(|cause| refuse(&cause))?;
    let record = serde_json::from_str::<Record>(&text);
    let format = record
        .as_ref()
        .map(|record| record.format)
        .or_else(|_| serde_json::from_str(&text).map(|Version { format }| format));
    if let Some(format) = format.ok().filter(|&format| format > FORMAT) {
        return Err(refuse(&format_args!(
            "it has format {format}, and this ulpmap reads up to {FORMAT}; upgrade ulpmap"
        )));
    }
    let record = record.map_err(|cause| refuse(&cause))?;
    let lengths = [record.map_max_ulp.len(), record.map_misrounded.len(), record.map_digest.len()];
    let misrounded = record.map_misrounded.iter().try_fold(0u64, |sum, &count| sum.checked_add(count));
    let spans = &record.identity.spans;
    let whole =
        lengths == [spans.rows().count(); 3] && record.inputs == spans.count() && misrounded == Some(record.misrounded);
    if whole { Ok(record) } else { Err(refuse(&"its error map does not match its totals")) }
}

/// The result of reading each `.json` file of a folder, in the order of their names.
pub fn read_folder(folder: &Path) -> Result<Vec<Result<Record>>> {
    Ok(files(folder, "json")?.par_iter().map(|path| read(path)).collect())
}

/// The files of a folder with this extension, in the order of their names.
pub(super) fn files(folder: &Path, extension: &str) -> Result<Vec<PathBuf>> {
    let list = || fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<PathBuf>>>();
    let mut paths =
        list().map_err(|cause| Error::input(format!("cannot read the folder {}: {cause}", folder.display())))?;
    paths.retain(|path| path.extension().is_some_and(|own| own == extension));
    paths.sort();
    Ok(paths)
}

/// The folder of one run, which was found to be writable.
pub struct Folder(PathBuf);

impl Folder {
    /// Creates the folder if need be.
    pub fn open(path: &Path) -> Result<Self> {
        fs::create_dir_all(path).and_then(|()| tempfile::tempfile_in(path)).map_err(|cause| {
            Error::input(format!(
                "cannot write records to {}: {cause}; choose another folder with --out",
                path.display()
            ))
        })?;
        Ok(Self(path.into()))
    }

    /// The usual name of a run on this platform, such as `h100-80gb-hbm3-cuda-13.0-sm_90-default`.
    pub fn name(platform: &Platform) -> String {
        let Platform { device, toolkit, arch, mode, .. } = platform;
        slug(&match platform.capability {
            Some(_) => format!("{} cuda {toolkit} {arch} {mode}", device.trim_start_matches("NVIDIA ")),
            None => format!("{device} {toolkit} {arch}"),
        })
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Does `work` while no other process changes the folder. Where the file system has no locks, it goes ahead.
    pub fn locked<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let folder = File::open(&self.0).map_err(|cause| Error::file("open", &self.0, cause))?;
        _ = folder.lock();
        work()
    }

    /// Stores a record, in place of any of the same identity and of no other file.
    ///
    /// The usual record of a function has the function's name, if that is free. Any other has a hash added.
    pub fn save(&self, record: &Record) -> Result<PathBuf> {
        let identity = &record.identity;
        let (stem, unique) = (stem(identity), hashed_stem(identity));
        let [plain, hashed] = [&stem, &unique].map(|name| self.0.join(format!("{name}.json")));
        let is_usual = identity.spans == Inputs::all()
            && (identity.rounding == Rounding::Nearest || identity.platform.capability.is_some());
        let is_free = |path: &Path| {
            !path.exists() || read(path).is_ok_and(|stored| lasting(&stored.identity) == lasting(identity))
        };
        let is_plain = || is_usual && !stem.is_empty() && !hashed.exists() && is_free(&plain);
        // A record of a newer format, or a damaged one, keeps its name too.
        let numbered = (2..).map(|number| self.0.join(format!("{unique}-{number}.json")));
        let mut others = std::iter::once(hashed.clone()).chain(numbered);
        let path = self.locked(|| {
            let path = if is_plain() {
                plain.clone()
            } else {
                others.find(|path| is_free(path)).expect("names do not run out")
            };
            write_atomically(&path, to_json(record).as_bytes()).map(|()| path)
        })?;
        Ok(path)
    }
}

/// The function, as the start of a file name.
pub(super) fn stem(identity: &Identity) -> String {
    let words = identity.function.replace('/', " over ").replace('*', " times ").replace('+', " plus ");
    slug(&words).chars().take(60).collect()
}

/// The same, with a hash that tells identities apart.
pub(super) fn hashed_stem(identity: &Identity) -> String {
    let hash = fingerprint(&serde_json::to_vec(&lasting(identity)).expect("an identity is plain data"));
    format!("{}-{hash}", stem(identity))
}

/// An identity without the driver's version, so that a run after an update of the driver replaces the old one.
pub(super) fn lasting(identity: &Identity) -> Identity {
    Identity { platform: Platform { driver: None, ..identity.platform.clone() }, ..identity.clone() }
}

/// JSON with one field on each line, so that a change shows well in a diff.
fn to_json(record: &Record) -> String {
    let fields = serde_json::to_value(record).expect("a record is plain data");
    let lines: Vec<String> =
        fields.as_object().into_iter().flatten().map(|(name, value)| format!("\"{name}\": {value}")).collect();
    format!("{{\n{}\n}}\n", lines.join(",\n"))
}

/// `text` as part of a file name: lower-case letters, digits, `_` and inner `.`, with `-` for anything else.
fn slug(text: &str) -> String {
    let text = text.to_lowercase().replace("(r)", "").replace("(tm)", "");
    let words = text.split(|letter: char| !(letter.is_ascii_alphanumeric() || letter == '_' || letter == '.'));
    words.map(|word| word.trim_matches('.')).filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-")
}
