//! The host's C compiler, which builds the loops around the user's code into shared libraries.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use tempfile::TempDir;

use crate::device::toolkit::run;
use crate::error::{Error, Result};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Language {
    C,
    Cpp,
}

/// A shared library, which is removed when this is dropped.
pub struct Built {
    folder: TempDir,
    /// The static libraries that gave it code, but for those of the compiler.
    pub archives: BTreeSet<String>,
}

/// The source, the flags and the language.
type Order = (String, Vec<String>, Language);

/// It builds the same order once.
#[derive(Default)]
pub struct Compiler {
    built: Mutex<HashMap<Order, Result<Arc<Built>>>>,
    version: OnceLock<Option<String>>,
}

/// Only the loop is exported, so the user's functions can be inlined as in a program, and a `main` is dropped. The
/// linker keeps only the libraries that it takes code from, and lists what it takes from static ones.
const FLAGS: &str = "-shared -fPIC -fvisibility=hidden -ffunction-sections -fdata-sections -D_GNU_SOURCE -D__device__= \
    -D__host__= -Wl,--gc-sections,--as-needed,-z,defs,--trace,--trace";

impl Built {
    pub fn path(&self) -> PathBuf {
        self.folder.path().join("ulpmap-loop.so")
    }
}

/// `$CC`, which may have arguments, or `cc`.
fn command() -> Command {
    let words = std::env::var("CC").ok().and_then(|line| shlex::split(&line)).unwrap_or_default();
    let mut command = Command::new(words.first().map_or("cc", String::as_str));
    command.args(words.iter().skip(1));
    command
}

impl Compiler {
    pub fn version(&self) -> Option<String> {
        self.version.get_or_init(|| run(command().arg("--version")).ok()?.lines().next().map(String::from)).clone()
    }

    pub fn build(&self, source: &str, flags: &[String], language: Language) -> Result<Arc<Built>> {
        let mut built = self.built.lock().unwrap_or_else(PoisonError::into_inner);
        built.entry((source.into(), flags.into(), language)).or_insert_with(|| build(source, flags, language)).clone()
    }
}

fn build(source: &str, flags: &[String], language: Language) -> Result<Arc<Built>> {
    let folder = tempfile::tempdir().map_err(|cause| Error::file("compile in", &std::env::temp_dir(), cause))?;
    let (file, for_language) = match language {
        Language::C => ("subject.c", "-Werror=implicit-function-declaration"),
        Language::Cpp => ("subject.cpp", "-lstdc++"),
    };
    let (file, mut built) = (folder.path().join(file), Built { folder, archives: BTreeSet::new() });
    std::fs::write(&file, source).map_err(|cause| Error::file("write", &file, cause))?;
    let mut compiler = command();
    compiler.args(FLAGS.split_whitespace()).arg("-D__forceinline__=static inline").arg(&file).args(flags);
    for folder in library_folders(flags) {
        compiler.args(["-Xlinker", "-rpath", "-Xlinker"]).arg(folder);
    }
    let trace = run(compiler.args([for_language, "-lm", "-o"]).arg(built.path()))?;
    built.archives = trace.lines().filter_map(archive).map(String::from).collect();
    Ok(Arc::new(built))
}

/// The folders in which the flags have the linker find shared libraries. The loader must find the same ones.
fn library_folders(flags: &[String]) -> impl Iterator<Item = PathBuf> {
    let folder = |(place, flag): (usize, &String)| match flag.strip_prefix("-L") {
        Some("") => std::path::absolute(flags.get(place + 1)?).ok(),
        Some(folder) => std::path::absolute(folder).ok(),
        None if !flag.starts_with('-') && flag.contains(".so") => {
            Some(std::path::absolute(flag).ok()?.parent()?.into())
        }
        None => None,
    };
    flags.iter().enumerate().filter_map(folder)
}

/// The static library in a line such as `(libx.a)x.o` or `libx.a(x.o)`, as linkers trace a member that they take.
fn archive(line: &str) -> Option<&str> {
    let end = line.find(".a)").or(line.find(".a("))? + ".a".len();
    let is_compilers = ["/libgcc", "_nonshared.a", "/libstdc++", "/libclang_rt"].iter().any(|name| line.contains(name));
    (!is_compilers).then(|| line[..end].trim_start_matches('('))
}
