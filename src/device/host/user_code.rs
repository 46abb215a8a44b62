//! The user's code on the host: a function of a shared library, or an expression that is compiled into one.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};
use object::Object;

use super::compiler::{Built, Language};
use super::environment::Environment;
use super::libm::{Address, Function, LIBM, hash_file};
use super::looped::{self, Looped};
use super::subject::Process;
use super::worker::{ILLEGAL, Loader, Workers, try_out};
use super::{Host, HostSubject, cpu, likeness};
use crate::device::{Binding, Dependence, Platform, dependence, first_difference};
use crate::domain::Domain;
use crate::error::{Error, Remedy, Result};
use crate::exact::VARIABLES;
use crate::float::{Rounding, fingerprint};
use crate::subject::{ARRAYS, Calling, Expression, LibraryFunction, Shape, Signature, Source, Subject};

/// glibc's `RTLD_DEEPBIND`: a library that defines and calls an `expf` gets that one, not the system's.
const DEEP_BINDING: i32 = if cfg!(target_env = "gnu") { 8 } else { 0 };

/// The other lengths that a routine is tried with: less than any vector, with a tail, and long.
const OTHER_LENGTHS: [usize; 3] = [3, 77, looped::MAX_LENGTH];
const PATIENCE: Duration = Duration::from_secs(1);

/// All that a worker loads: a library's function, a loop, or a loop that calls such a function.
#[derive(Clone)]
struct Program {
    function: Option<Arc<LibraryFunction>>,
    looped: Option<Arc<Built>>,
    shape: Shape,
    /// Whether the user's code sees the length of an array, as a routine does, or a loop that the compiler vectorises.
    takes_length: bool,
    rounding: Rounding,
}

impl Host {
    pub(super) fn load_library(
        &self,
        function: &Arc<LibraryFunction>,
        subject: &Subject,
    ) -> Result<HostSubject<'static>> {
        let program = self.library(function.clone())?;
        let binding = if function.takes_arrays() { Binding::in_arrays(subject) } else { Binding::singly(subject) };
        let loaded = program.start(binding)?;
        if function.is_assumed {
            self.confirm_call(function, &program, subject)?;
        }
        Ok(loaded)
    }

    pub(super) fn load_expression(&self, expression: &Expression, subject: &Subject) -> Result<HostSubject<'static>> {
        self.expression(expression, subject)?.start(Binding::in_arrays(subject))
    }

    /// Puts the compiler and the libraries that the expression takes code from in `platform`.
    pub(super) fn describe_expression(
        &self,
        expression: &Expression,
        subject: &Subject,
        platform: &mut Platform,
    ) -> Result<()> {
        (platform.compiler, platform.flags) = (self.compiler.version(), self.flags(expression));
        let program = self.expression(expression, subject)?;
        let (built, workers) = (
            program.looped.as_ref().expect("it is compiled"),
            Workers::start(program.loader(1), Binding::singly(subject))?,
        );
        let is_users = |path: &&str| {
            Path::new(path) != built.path().canonicalize().unwrap_or_default() && !path.contains("/libstdc++")
        };
        let libraries: Vec<&str> =
            paths(&workers).filter(is_users).chain(built.archives.iter().map(String::as_str)).collect();
        if !libraries.is_empty() {
            let names = libraries.iter().map(|path| file_name(Path::new(path)));
            platform.toolkit =
                names.chain(calls_libm(built).then(|| platform.toolkit.clone())).collect::<Vec<_>>().join(" + ");
            platform.library_hash =
                Some(fingerprint(String::from_iter(libraries.into_iter().map(hash_file)).as_bytes()));
        }
        Ok(())
    }

    /// ulpmap's flags for the compiler, and then the user's.
    fn flags(&self, expression: &Expression) -> Vec<String> {
        let usual = ["-O2"].into_iter().chain((self.rounding != Rounding::Nearest).then_some("-frounding-math"));
        usual.chain(cpu::flag_for(expression.lanes)).map(String::from).chain(expression.flags.iter().cloned()).collect()
    }

    /// It is C if it can be, since C++ gives `exp(x)` another meaning, and else C++.
    fn expression(&self, expression: &Expression, subject: &Subject) -> Result<Program> {
        let (source, flags) = (looped::of_expression(expression, subject.parameters)?, self.flags(expression));
        let all_end_in = |suffixes: &[&str]| {
            expression.includes.iter().all(|path| suffixes.iter().any(|suffix| path.ends_with(suffix)))
        };
        let as_cpp = || self.compiler.build(&source, &flags, Language::Cpp);
        let built = match all_end_in(&[".c", ".h"]).then(|| self.compiler.build(&source, &flags, Language::C)) {
            None => as_cpp(),
            Some(Ok(built)) => Ok(built),
            Some(Err(in_c)) if all_end_in(&[".c"]) => as_cpp().map_err(|_| in_c),
            Some(Err(in_c)) => as_cpp().map_err(|in_cpp| Error::input(format!("as C: {in_c}\nas C++: {in_cpp}"))),
        };
        let has_vectors = |error: &Error| {
            ["__m128", "__m256", "__m512", "_mm", "float32x"].iter().any(|word| error.to_string().contains(word))
        };
        let built = built.map_err(|error| {
            if expression.lanes == 1 && has_vectors(&error) { error.with(Remedy::GiveLanes) } else { error }
        });
        let takes_length = expression.stated_call().is_some_and(|call| call.has_count()) || expression.lanes == 1;
        Ok(Program {
            function: None,
            looped: Some(built?),
            shape: expression.shape(),
            takes_length,
            rounding: self.rounding,
        })
    }

    fn library(&self, function: Arc<LibraryFunction>) -> Result<Program> {
        let mut program = Program {
            function: Some(function.clone()),
            looped: None,
            shape: Shape::Returned,
            takes_length: false,
            rounding: self.rounding,
        };
        if let Calling::Looped(call, declared) = &function.calling {
            let flags: Vec<String> =
                ["-O2", "-frounding-math"].into_iter().chain(cpu::flag_for(function.lanes)).map(String::from).collect();
            let built = self.compiler.build(&looped::of_call(call, *declared, function.lanes)?, &flags, Language::C);
            program.looped =
                Some(built.map_err(|error| error.at("this call needs a loop, which the C compiler builds"))?);
            (program.shape, program.takes_length) = (call.shape(), call.has_count());
        }
        Ok(program)
    }

    /// Refuses a function that does not behave as if it took the subject's arguments, and no others.
    fn confirm_call(&self, function: &LibraryFunction, program: &Program, subject: &Subject) -> Result<()> {
        let (name, parameters, lanes) = (&function.symbol, subject.parameters, function.lanes);
        let mut whole = subject.clone();
        whole.slice = None;
        let load = program.loader(Binding::in_arrays(subject).array as usize);
        let trial = likeness::Trial::run(&load, Binding::singly(&whole));
        let on_vectors = self.library(function.called_as(Signature::Vectors).into())?.loader(1);
        let call = format!("{name}({})", VARIABLES[..parameters].join(", "));
        let state =
            Remedy::StateCall(vec![format!("{name}({}, out, n)", ARRAYS[..parameters].join(", ")), call.clone()]);
        let (fault, remedy) = match trial.unlikeness(&whole.reference(self.rounding)?, lanes) {
            Some(fault) if fault.starts_with(ILLEGAL) => return Err(Error::input(fault)),
            Some(fault) => (fault, state),
            None if lanes > 1 => return Ok(()),
            None if parameters < VARIABLES.len() && trial.takes_more(&load) => {
                let further = format!("{}, 2.0f)", call.trim_end_matches(')'));
                ("it takes more arguments".into(), Remedy::StateCall(vec![further]))
            }
            None if trial.takes_vectors(&on_vectors) => {
                (format!("it takes vectors, unless you state {call}"), Remedy::GiveLanes)
            }
            None => return Ok(()),
        };
        let kind = if lanes == 1 { "floats".into() } else { format!("vectors of {lanes}") };
        Err(Error::input(format!("as {call} on {kind}, it does not behave like its reference: {fault}")).with(remedy))
    }
}

pub fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into()
}

fn calls_libm(built: &Built) -> bool {
    let bytes = std::fs::read(built.path()).unwrap_or_default();
    let Ok(file) = object::File::parse(&*bytes) else { return false };
    file.imports().into_iter().flatten().flatten().any(|import| import.library().starts_with(b"libm.so"))
}

/// The files that loading the code brought in.
fn paths(workers: &Workers) -> impl Iterator<Item = &str> {
    workers.loaded.split('\0').filter_map(|file| Some(file.split_once(' ')?.1))
}

impl Program {
    /// The hash of the code covers the libm and each library that loading it brought in.
    fn start(&self, binding: Binding) -> Result<HostSubject<'static>> {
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

    fn loader(&self, length: usize) -> Loader {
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
        let looped =
            self.looped.as_ref().map(|built| open(&built.path(), looped::SYMBOL, &mut environment)).transpose()?;
        let environment = environment.rounding(self.rounding)?;
        let source: Box<dyn Source> = match (looped, function, self.function.as_ref().map(|function| &function.calling))
        {
            (Some(address), ..) => {
                // SAFETY: the loop's C gives it this type.
                let entry = unsafe { std::mem::transmute::<Address, looped::Entry>(address) };
                Box::new(Looped { entry, function, environment, length, is_routine: self.shape == Shape::Arrays })
            }
            // SAFETY: it is never unloaded. If the signature is wrong, only this worker suffers, and a trial shows it.
            (None, Some(address), Some(&Calling::Direct(signature))) => {
                Box::new(unsafe { Function::new(address, signature, environment) })
            }
            _ => unreachable!("any other call has a loop"),
        };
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
