//! The files of unfinished work, checkpoints and shards, and the provenance that each carries.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::sync::LazyLock;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::write_atomically;
use crate::device::Backend;
use crate::device::host::{LIBM, hash_file};
use crate::error::{Error, Result};
use crate::float::fingerprint;
use crate::record::{Identity, Method, Recipe};

/// The version of this program. Checkpoints and shards have no format, and only this version reads them.
const VERSION: &str = env!("CARGO_PKG_VERSION");

pub static PROGRAM: LazyLock<String> = LazyLock::new(|| hash_file(&program()));

/// The file that this code is in: the executable, or a module that it has loaded.
fn program() -> String {
    // SAFETY: any bits are a `Dl_info`, and the name that it is given is a string that the loader keeps.
    let name = unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        libc::dladdr(program as *const libc::c_void, &mut info);
        info.dli_fname.as_ref().map(|name| std::ffi::CStr::from_ptr(name).to_string_lossy().into_owned())
    };
    name.filter(|_| cfg!(feature = "python")).unwrap_or("/proc/self/exe".into())
}

/// All that must be equal for unfinished work to be taken up or joined.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Provenance {
    #[serde(flatten)]
    pub identity: Identity,
    pub subject: Recipe,
    pub method: Method,
    /// A hash of the executable.
    ulpmap_build: String,
    /// A hash of the host's libm, if the subject runs there.
    libm_build: Option<String>,
    /// After the libm, which names the cause better where it is the subject's code.
    pub code: Option<String>,
    /// A hash of a seeded sample of outputs, for whatever else the subject depends on.
    pub sampled_outputs: String,
}

impl Provenance {
    pub fn new(
        identity: Identity,
        subject: Recipe,
        method: Method,
        code: Option<String>,
        sampled_outputs: String,
    ) -> Self {
        let libm_build = (identity.platform.backend == Backend::Host).then(|| LIBM.clone());
        Self { identity, subject, method, ulpmap_build: PROGRAM.clone(), libm_build, code, sampled_outputs }
    }

    /// The first field in which two differ, with both values.
    pub fn difference(&self, other: &Self) -> Option<String> {
        let [ours, theirs] =
            [self, other].map(|provenance| serde_json::to_value(provenance).expect("it is plain data"));
        difference("provenance", &ours, &theirs)
    }
}

fn difference(name: &str, ours: &Value, other: &Value) -> Option<String> {
    match (ours, other) {
        (Value::Object(fields), Value::Object(others)) => {
            fields.keys().chain(others.keys()).find_map(|name| difference(name, &ours[name], &other[name]))
        }
        _ => (ours != other).then(|| format!("{} {ours} against {other}", name.replace('_', " "))),
    }
}

/// The first line of such a file, in JSON. The body follows in binary, since it may hold 2^16 candidates.
#[derive(Serialize, Deserialize)]
struct Label<H> {
    ulpmap: String,
    /// A hash of the body.
    body: String,
    head: H,
}

pub fn write(path: &Path, head: &impl Serialize, body: &impl Serialize) -> Result<()> {
    let body = postcard::to_stdvec(body).expect("a tally is plain data");
    let label = Label { ulpmap: VERSION.into(), body: fingerprint(&body), head };
    write_atomically(path, &[serde_json::to_vec(&label).expect("a head is plain data"), vec![b'\n'], body].concat())
}

fn unreadable(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::input(format!("cannot read {}: {cause}", path.display()))
}

/// The head, the hash of the body, and the file from where the body starts.
fn open<H: DeserializeOwned>(path: &Path) -> Result<(H, String, impl Read)> {
    let (mut file, mut line) = (BufReader::new(File::open(path).map_err(|cause| unreadable(path, cause))?), Vec::new());
    file.read_until(b'\n', &mut line).map_err(|cause| unreadable(path, cause))?;
    let damaged = |_| unreadable(path, "it is damaged");
    let Label::<Value> { ulpmap, body, head } = serde_json::from_slice(&line).map_err(damaged)?;
    if ulpmap != VERSION {
        return Err(unreadable(path, format_args!("it is for ulpmap {ulpmap}, and this is {VERSION}")));
    }
    Ok((serde_json::from_value(head).map_err(damaged)?, body, file))
}

pub fn read_head<H: DeserializeOwned>(path: &Path) -> Result<H> {
    Ok(open(path)?.0)
}

/// The body, if the file still has this head.
pub fn read_body<H: DeserializeOwned + PartialEq, B: DeserializeOwned>(path: &Path, head: &H) -> Result<B> {
    let ((found, hash, mut file), mut body) = (open::<H>(path)?, Vec::new());
    file.read_to_end(&mut body).map_err(|cause| unreadable(path, cause))?;
    if found != *head {
        return Err(unreadable(path, "another run has just replaced it"));
    }
    (fingerprint(&body) == hash)
        .then(|| postcard::from_bytes(&body).ok())
        .flatten()
        .ok_or_else(|| unreadable(path, "it is damaged"))
}
