//! What a worker loads to run the user's code.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};

use super::HostSubject;
use super::coded::{Coded, Coding, Passing};
use super::compiler::Built;
use super::environment::Environment;
use super::libm::{Address, Function, LIBM, hash_file};
use super::loop_text::{SYMBOL, is_packed};
use super::looped::{self, Looped};
use super::subject::Process;
use super::worker::{Loader, Workers, try_out};
use crate::device::{Binding, Dependence, dependence, first_difference};
use crate::domain::Domain;
use crate::error::{Error, Result};
use crate::float::{Dtype, Rounding, fingerprint};
use crate::subject::{Calling, LibraryFunction, Shape, Signature, Source};

/// glibc's `RTLD_DEEPBIND`: a library that defines and calls an `expf` gets that one, not the system's.
const DEEP_BINDING: i32 = if cfg!(target_env = "gnu") { 8 } else { 0 };

/// The other lengths that a routine is tried with: less than any vector, with a tail, and long.
const OTHER_LENGTHS: [usize; 3] = [3, 77, looped::MAX_LENGTH];
const PATIENCE: Duration = Duration::from_secs(1);

/// All that a worker loads: a library's function, a loop, or a loop that calls such a function.
#[derive(Clone)]
pub struct Program {
    pub function: Option<Arc<LibraryFunction>>,
    pub looped: Option<Arc<Built>>,
    pub shape: Shape,
    /// Whether the user's code sees the length of an array, as a routine does, or a loop that the compiler vectorises.
    pub takes_length: bool,
    pub rounding: Rounding,
    pub lanes: u32,
    pub coding: Coding,
}

/// The files that loading the code brought in.
pub fn paths(workers: &Workers) -> impl Iterator<Item = &str> {
    workers.loaded.split('\0').filter_map(|file| Some(file.split_once(' ')?.1))
}

impl Program {
    /// The hash of the code covers the libm and each library that loading it brought in.
    pub fn start(&self, binding: Binding) -> Result<HostSubject<'static>> {
        // A loop around a function of single floats may have any length.
        let load = self.loader(if binding.array > 1 { binding.array as usize } else { 16 });
        let dependence = if binding.array > 1 { self.dependence(&load, binding) } else { Vec::new() };
        let workers = Workers::start(load, binding)?;
        let hashes: BTreeSet<String> = paths(&workers).map(hash_file).chain([LIBM.clone()]).collect();
        let mut subject = HostSubject::running(
            Process::Workers(workers),
            binding,
            Some(fingerprint(String::from_iter(hashes).as_bytes())),
        );
        subject.dependence = dependence;
        Ok(subject)
    }

    /// The inputs are from all the floats, since the neighbours that matter may lie outside the job's domain.
    fn dependence(&self, load: &Loader, binding: Binding) -> Vec<Dependence> {
        let trial = dependence::Trial::new(binding, &Domain::all(binding.arity()));
        let [Ok(usual), Ok(mixed)] = &try_out(load, binding, &[&trial.usual, &trial.mixed], PATIENCE)[..] else {
            return Vec::new();
        };
        let has_neighbours = trial.shows_neighbours(usual, mixed);
        // Other lengths keep an input among nearly the same numbers.
        let changes = |length: &usize| {
            let outputs = try_out(&self.loader(*length), binding, &[&trial.usual], PATIENCE).remove(0);
            outputs.is_ok_and(|outputs| first_difference(usual, &outputs).is_some())
        };
        let has_length = self.takes_length && OTHER_LENGTHS.iter().any(changes);
        [(has_neighbours, Dependence::Neighbours), (has_length, Dependence::Length)]
            .into_iter()
            .filter_map(|(has, cause)| has.then_some(cause))
            .collect()
    }

    pub fn loader(&self, length: usize) -> Loader {
        let program = self.clone();
        Box::new(move || program.load(length))
    }

    /// Loads the code for the rest of a worker's life, and lists the files that came with it.
    fn load(&self, length: usize) -> Result<(Box<dyn Source>, String)> {
        // The code runs in the environment that its initialisers leave. One that was linked with -ffast-math flushes.
        let (before, mut environment) = (mapped_files(), Environment::current());
        let function = self
            .function
            .as_ref()
            .map(|function| open(&function.library.path, &function.symbol, &mut environment))
            .transpose()?;
        let looped = self.looped.as_ref().map(|built| open(&built.path(), SYMBOL, &mut environment)).transpose()?;
        let (environment, Coding { dtypes, passing, .. }) = (environment.rounding(self.rounding)?, self.coding);
        let source: Box<dyn Source> = match (looped, function, self.function.as_ref().map(|function| &function.calling))
        {
            (Some(address), ..) => {
                // SAFETY: the loop's C gives it this type.
                let entry = unsafe { std::mem::transmute::<Address, looped::Entry>(address) };
                let bytes =
                    |dtype: Dtype| if is_packed(self.shape, self.lanes) { dtype.bytes() } else { size_of::<f32>() };
                let (is_routine, bytes) = (self.shape == Shape::Arrays, [dtypes.input, dtypes.output].map(bytes));
                Box::new(Looped { entry, function, environment, length, is_routine, bytes })
            }
            (None, Some(address), Some(&Calling::Direct(signature))) => {
                let with_integers = Signature::Bits { gives_integer: dtypes.output != Dtype::F32 };
                let signature = if passing == Passing::Bits { with_integers } else { signature };
                // SAFETY: it is never unloaded. If the signature is wrong, only this worker suffers, and a trial shows it.
                Box::new(unsafe { Function::new(address, signature, environment) })
            }
            _ => unreachable!("any other call has a loop"),
        };
        let source = if dtypes.is_f32() { source } else { Box::new(Coded { words: source, coding: self.coding }) };
        Ok((source, mapped_files().difference(&before).cloned().collect::<Vec<_>>().join("\0")))
    }
}

/// Loads a library for good, in `environment`, which becomes what the library's initialisers leave.
fn open(path: &Path, symbol: &str, environment: &mut Environment) -> Result<Address> {
    let refuse = |cause: libloading::Error| {
        let detail = std::error::Error::source(&cause).map_or(cause.to_string(), ToString::to_string);
        Error::input(format!("cannot load {}: {detail}", path.display()))
    };
    let library;
    (library, *environment) = environment.run(|| {
        // SAFETY: the user asked to run this library. What it does to the environment is undone.
        (unsafe { Library::open(Some(path), RTLD_NOW | RTLD_LOCAL | DEEP_BINDING) }, Environment::current())
    });
    // SAFETY: the address is not called as this type.
    Ok(*unsafe { Box::leak(Box::new(library.map_err(refuse)?)).get::<Address>(symbol) }.map_err(refuse)?)
}

/// The inode and the path of each file whose code this process has mapped.
fn mapped_files() -> BTreeSet<String> {
    let file = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [_, access, _, _, inode, ..] if access.contains('x') => Some(format!("{inode} {}", &line[line.find('/')?..])),
        _ => None,
    };
    String::from_utf8_lossy(&std::fs::read("/proc/self/maps").unwrap_or_default()).lines().filter_map(file).collect()
}
