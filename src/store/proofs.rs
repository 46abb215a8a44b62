//! Enclosures that earlier runs have proved. An entry is used only by the binary that wrote it, for the same reference
//! and inputs, and only if it is undamaged. So it is the enclosure that would be proved again, and is audited as one.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Once;

use serde::{Deserialize, Serialize};

use super::files;
use super::unfinished::{self, PROGRAM};
use crate::enclosure::Enclosure;
use crate::exact::Reference;
use crate::float::{Inputs, Rounding, fingerprint};

/// A run that adds an entry first removes the oldest ones beyond this size.
const MAX_BYTES: u64 = 256 << 20;
/// An enclosure of fewer inputs is proved about as fast as it is found.
const MIN_INPUTS: u64 = 1 << 28;
const EXTENSION: &str = "enclosure";

/// What an entry is of. The text of a reference lacks only whether a constant is a signalling NaN.
#[derive(PartialEq, Serialize, Deserialize)]
struct Head {
    ulpmap_build: String,
    reference: String,
    accepts_nan: bool,
    spans: Inputs,
    rounding: Rounding,
}

/// A folder of them. No run fails for want of it.
pub struct Proofs {
    folder: PathBuf,
    pruning: Once,
}

impl Proofs {
    pub fn new(folder: &Path) -> Self {
        Self { folder: folder.into(), pruning: Once::new() }
    }

    /// What [`Enclosure::until`] gives, from the folder if it is there.
    pub fn enclosure(
        &self,
        (reference, inputs, rounding): (&Reference, &Inputs, Rounding),
        is_cancelled: &(dyn Fn() -> bool + Sync),
    ) -> Enclosure {
        let prove = || Enclosure::until(reference, inputs, rounding, is_cancelled);
        if inputs.count() < MIN_INPUTS {
            return prove();
        }
        let (text, accepts_nan) = (reference.text().into(), reference.accepts_nan(0.0));
        let head =
            Head { ulpmap_build: PROGRAM.clone(), reference: text, accepts_nan, spans: inputs.clone(), rounding };
        let name = fingerprint(&serde_json::to_vec(&head).expect("a head is plain data"));
        let path = self.folder.join(format!("{name}.{EXTENSION}"));
        unfinished::read_body(&path, &head).unwrap_or_else(|_| {
            let enclosure = prove();
            if !is_cancelled() && fs::create_dir_all(&self.folder).is_ok() {
                self.pruning.call_once(|| self.prune());
                _ = unfinished::write(&path, &head, &enclosure);
            }
            enclosure
        })
    }

    fn prune(&self) {
        let entry = |path: PathBuf| {
            let found = fs::symlink_metadata(&path).ok()?;
            Some((found.modified().ok()?, found.len(), path))
        };
        let mut entries: Vec<_> = files(&self.folder, EXTENSION).into_iter().flatten().filter_map(entry).collect();
        entries.sort_unstable();
        let mut kept = 0;
        for (_, size, path) in entries.into_iter().rev() {
            kept += size;
            if kept > MAX_BYTES {
                _ = fs::remove_file(path);
            }
        }
    }
}
