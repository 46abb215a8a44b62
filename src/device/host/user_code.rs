//! The user's code on the host: a function of a shared library, or an expression that is compiled into one.

use std::path::Path;
use std::sync::Arc;

use object::Object;

use super::compiler::{Built, Language};
use super::libm::hash_file;
use super::program::{Program, paths};
use super::worker::{ILLEGAL, Workers};
use super::{Host, HostSubject, cpu, likeness, looped};
use crate::device::{Binding, Platform};
use crate::error::{Error, Remedy, Result};
use crate::exact::VARIABLES;
use crate::float::{Rounding, fingerprint};
use crate::subject::{ARRAYS, Calling, Expression, LibraryFunction, Shape, Signature, Subject};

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
