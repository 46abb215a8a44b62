//! Files. One is replaced whole or not at all, and never if ulpmap did not write it.

mod checkpoint;
mod folder;
mod pages;
mod proofs;
mod shards;
mod tables;
mod unfinished;
mod verdicts;

use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

pub use checkpoint::{Checkpoints, INTERVAL};
pub use folder::Folder;
pub use pages::{Page, write_page};
pub use proofs::Proofs;
pub use shards::{ShardBody, ShardHead, Shards, Tallies};
pub use tables::Earlier;
pub use unfinished::Provenance;
pub use verdicts::read_verdicts;

use crate::compare::Contents;
use crate::error::{Error, Result};
use crate::record::Record;

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Replaces the file at `path` in one step, once `contents` are on the disk.
pub fn write_atomically(path: &Path, contents: &[u8]) -> Result<()> {
    let write = || -> std::io::Result<()> {
        let mut file =
            tempfile::Builder::new().permissions(PermissionsExt::from_mode(0o666)).tempfile_in(folder_of(path))?;
        file.write_all(contents)?;
        file.as_file().sync_data()?;
        Ok(file.persist(path).map(drop)?)
    };
    write().map_err(|cause| Error::file("write", path, cause))
}

/// Whether `path` may be written: nothing is there, or an empty file, or one whose text `is_ours`. A link is not ours.
pub fn is_free(path: &Path, is_ours: impl FnOnce(&str) -> bool) -> bool {
    match fs::symlink_metadata(path) {
        Ok(found) => found.is_file() && fs::read_to_string(path).is_ok_and(|text| text.is_empty() || is_ours(&text)),
        Err(_) => true,
    }
}

/// Reads one record. A damaged one, or one in a newer format, is bad input.
pub fn read(path: &Path) -> Result<Record> {
    let text = fs::read_to_string(path).map_err(|cause| Error::input(cause.to_string()));
    text.and_then(|text| Record::from_json(&text))
        .map_err(|error| error.at(format_args!("{} is not a readable record", path.display())))
}

/// The result of reading each `.json` file of a folder, in the order of their names.
pub fn read_folder(folder: &Path) -> Result<Vec<Result<Record>>> {
    Ok(files(folder, "json")?.par_iter().map(|path| read(path)).collect())
}

/// The records and the verdicts of some folders. Any record that cannot be read is named in the error.
pub fn read_runs(folders: &[PathBuf]) -> Result<Vec<Contents>> {
    let read: Vec<_> = folders.par_iter().map(|folder| read_folder(folder)).collect::<Result<_>>()?;
    let faults: Vec<String> =
        read.iter().flatten().filter_map(|record| record.as_ref().err()).map(Error::to_string).collect();
    if !faults.is_empty() {
        return Err(Error::input(faults.join("\n") + "\nMove each such file away, or sweep its subject again"));
    }
    let contents = |(folder, records): (&PathBuf, Vec<Result<Record>>)| {
        let verdicts = read_verdicts(folder)?;
        if records.is_empty() && verdicts.is_empty() {
            return Err(Error::input(format!(
                "{} has no records; name the folder of a run, such as each of results/*/",
                folder.display()
            )));
        }
        Ok(Contents { folder: folder.clone(), records: records.into_iter().flatten().collect(), verdicts })
    };
    folders.par_iter().zip(read).map(contents).collect::<Vec<_>>().into_iter().collect()
}

/// The files of a folder with this extension, in the order of their names.
fn files(folder: &Path, extension: &str) -> Result<Vec<PathBuf>> {
    let list = || fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<PathBuf>>>();
    let mut paths =
        list().map_err(|cause| Error::input(format!("cannot read the folder {}: {cause}", folder.display())))?;
    paths.retain(|path| path.extension().is_some_and(|found| found == extension));
    paths.sort();
    Ok(paths)
}
