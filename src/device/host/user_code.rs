//! The user's code on the host: a shared library, or an expression that is compiled into one.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};

use super::environment::Environment;
use super::libm::{Address, Function, LIBM, hash_file};
use super::subject::Process;
use super::worker::{Loader, Workers};
use crate::device::toolkit::run;
use crate::error::{Error, Result};
use crate::float::{Rounding, fingerprint};
use crate::subject::{Expression, LibraryFunction, Signature, Source, Subject};

/// glibc's `RTLD_DEEPBIND`: a library that defines and calls an `expf` gets that one, not the system's.
const DEEP_BINDING: i32 = if cfg!(target_env = "gnu") { 8 } else { 0 };

/// Workers that run the code, and a hash of it.
type Started = Result<(Process<'static>, Option<String>)>;

pub fn library(function: &LibraryFunction, rounding: Rounding, subject: &Subject) -> Started {
    let (path, symbol) = (function.path.clone(), function.symbol.clone());
    start(Box::new(move || load(&path, &symbol, rounding)), subject)
}

pub fn expression(expression: &Expression, rounding: Rounding, subject: &Subject) -> Started {
    let folder = tempfile::tempdir().map_err(|cause| Error::file("compile in", &std::env::temp_dir(), cause))?;
    let library = compile(expression, subject.parameters, folder.path(), rounding)?;
    start(Box::new(move || load(&folder.path().join(&library), "ulpmap_subject", rounding)), subject)
}

/// The hash covers the libm and each library that loading the code brought in.
fn start(loader: Loader, subject: &Subject) -> Started {
    let workers = Workers::start(loader, subject.into())?;
    let paths = workers.loaded.split('\0').filter_map(|file| file.split_once(' '));
    let hashes: BTreeSet<String> = paths.map(|(_, path)| hash_file(path)).chain([LIBM.clone()]).collect();
    Ok((Process::Workers(workers), Some(fingerprint(String::from_iter(hashes).as_bytes()))))
}

/// The inode and the path of each file whose code this process has mapped.
fn mapped_files() -> BTreeSet<String> {
    let file = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [_, access, _, _, inode, ..] if access.contains('x') => Some(format!("{inode} {}", &line[line.find('/')?..])),
        _ => None,
    };
    String::from_utf8_lossy(&std::fs::read("/proc/self/maps").unwrap_or_default()).lines().filter_map(file).collect()
}

/// Loads a function for the rest of a worker's life, and lists the files that came with it.
fn load(path: &Path, symbol: &str, rounding: Rounding) -> Result<(Box<dyn Source>, String)> {
    let refuse = |cause: libloading::Error| {
        let detail = std::error::Error::source(&cause).map_or(cause.to_string(), ToString::to_string);
        Error::input(format!("cannot load {}: {detail}", path.display()))
    };
    let before = mapped_files();
    // The code runs in the environment that its initialisers leave. One that was linked with -ffast-math flushes.
    let (library, environment) = Environment::current().run(|| {
        // SAFETY: the user asked to run this library. What it does to the environment is undone.
        (unsafe { Library::open(Some(path), RTLD_NOW | RTLD_LOCAL | DEEP_BINDING) }, Environment::current())
    });
    let library = Box::leak(Box::new(library.map_err(refuse)?));
    // SAFETY: the user or the compiler gave the function this signature, and it is never unloaded.
    let function = unsafe {
        let address = *library.get::<Address>(symbol).map_err(refuse)?;
        Function::new(address, Signature::Floats, environment.rounding(rounding)?)
    };
    Ok((Box::new(function), mapped_files().difference(&before).cloned().collect::<Vec<_>>().join("\0")))
}

/// `$CC`, which may have arguments, or `cc`.
fn compiler() -> Command {
    let words = std::env::var("CC").ok().and_then(|line| shlex::split(&line)).unwrap_or_default();
    let mut command = Command::new(words.first().map_or("cc", String::as_str));
    command.args(words.iter().skip(1));
    command
}

pub fn compiler_version() -> Option<String> {
    run(compiler().arg("--version")).ok()?.lines().next().map(String::from)
}

/// ulpmap's flags for the compiler, and then the user's.
pub fn flags(expression: &Expression, rounding: Rounding) -> Vec<String> {
    let usual = ["-O2"].into_iter().chain((rounding != Rounding::Nearest).then_some("-frounding-math"));
    usual.map(String::from).chain(expression.flags.iter().cloned()).collect()
}

/// Builds a shared library in `folder`, and gives its name. It is C, unless an include is C++ or CUDA, whose qualifiers
/// are then dropped.
fn compile(expression: &Expression, parameters: usize, folder: &Path, rounding: Rounding) -> Result<PathBuf> {
    let is_c = expression.includes.iter().all(|path| path.ends_with(".c") || path.ends_with(".h"));
    let (source, library) = (folder.join(if is_c { "subject.c" } else { "subject.cpp" }), "subject.so");
    let text = expression.source(if is_c { "" } else { "extern \"C\"" }, parameters);
    std::fs::write(&source, text).map_err(|cause| Error::file("write", &source, cause))?;
    let mut compiler = compiler();
    compiler.args([
        "-shared",
        "-fPIC",
        "-D_GNU_SOURCE",
        "-D__device__=",
        "-D__host__=",
        "-D__forceinline__=static inline",
    ]);
    compiler
        .args(is_c.then_some("-Werror=implicit-function-declaration"))
        .arg(&source)
        .args(flags(expression, rounding));
    run(compiler.args(["-Wl,-z,defs", "-lm", "-o"]).arg(folder.join(library)))?;
    Ok(library.into())
}
