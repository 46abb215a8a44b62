//! The user's code on the host: a function of a shared library, or an expression that is compiled into one.

use std::path::Path;
use std::sync::{Arc, PoisonError};

use object::Object;

use super::coded::{Coding, Passing};
use super::compiler::{Built, Language};
use super::libm::hash_file;
use super::likeness::Trial;
use super::program::{Program, paths};
use super::worker::Workers;
use super::{Host, HostSubject, cpu, loop_text};
use crate::device::{Binding, Platform};
use crate::error::{Error, Remedy, Result};
use crate::exact::VARIABLES;
use crate::float::{Dtype, Dtypes, Rounding, Rules, fingerprint};
use crate::subject::{
    ARRAYS, Argument, Calling, Expression, LibraryFunction, Mode, Shape, Signature, Subject, implied_reference,
};

/// A way to call the code whose steps have no more bits than this, on average, is the right one.
const NEAR: f64 = 1.0;

/// An expression that is compiled for some formats.
pub struct Compiled {
    expression: Arc<Expression>,
    key: (Dtypes, bool, usize),
    program: Program,
    /// It names the compiler, and the libraries that the expression takes code from.
    pub platform: Platform,
}

impl Host {
    pub(super) fn load_library(
        &self,
        function: &Arc<LibraryFunction>,
        subject: &Subject,
    ) -> Result<HostSubject<'static>> {
        let binding = if function.takes_arrays() { Binding::in_arrays(subject) } else { Binding::singly(subject) };
        binding.check_in_place(
            matches!(&function.calling, Calling::Looped(call, _) if call.arguments.contains(&Argument::InOut)),
        )?;
        let Dtypes { input, output } = subject.dtypes;
        let ways: &[Passing] = match (input, output) {
            _ if subject.dtypes.is_f32() || function.dtypes() == Some(Dtypes::F32) => &[Passing::Float],
            _ if function.takes_arrays() => &[Passing::Bits],
            (_, Dtype::F32) => &[Passing::Native, Passing::Bits, Passing::Float],
            _ => &[Passing::Native, Passing::Bits],
        };
        let program = self.likeliest(subject, ways, |coding| self.library(function.clone(), coding))?;
        let loaded = program.start(binding)?;
        if function.is_assumed {
            self.confirm_call(function, &program, subject)?;
        }
        Ok(loaded)
    }

    pub(super) fn load_expression(
        &self,
        expression: &Arc<Expression>,
        subject: &Subject,
    ) -> Result<HostSubject<'static>> {
        self.compiled(expression, subject)?.program.start(Binding::in_arrays(subject))
    }

    fn rules(&self, subject: &Subject) -> Rules {
        subject.rules(self.rounding, Mode::Default)
    }

    /// Of the `ways` to pass narrow values, the one in which the code is most like its reference.
    fn likeliest(
        &self,
        subject: &Subject,
        ways: &[Passing],
        build: impl Fn(Coding) -> Result<Program>,
    ) -> Result<Program> {
        let Rules { dtypes, saturates, .. } = self.rules(subject);
        let build = |passing| build(Coding { dtypes, passing, may_round: false, rounding: self.rounding, saturates });
        if let [only] = ways {
            return build(*only);
        }
        let (mut best, mut failure, whole) = (None::<(f64, Program)>, None, subject.unsliced());
        for &passing in ways {
            let Ok(program) = build(passing).map_err(|error| _ = failure.get_or_insert(error)) else { continue };
            let distance =
                Self::trial(&program, subject).distance(&whole.reference(self.rounding)?, self.rules(subject));
            if distance <= NEAR {
                return Ok(program);
            } else if best.as_ref().is_none_or(|(least, _)| distance < *least) {
                best = Some((distance, program));
            }
        }
        best.map(|(_, program)| program).ok_or_else(|| failure.expect("there is a way"))
    }

    fn trial(program: &Program, subject: &Subject) -> Trial {
        Trial::run(&program.loader(Binding::in_arrays(subject).array as usize), Binding::singly(&subject.unsliced()))
    }

    /// The expression's loop, which is built when it is first wanted.
    pub(super) fn compiled(&self, expression: &Arc<Expression>, subject: &Subject) -> Result<Arc<Compiled>> {
        let mut known = self.compiled.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (subject.dtypes, self.rules(subject).saturates, subject.parameters);
        if let Some(found) = known.iter().find(|found| Arc::ptr_eq(&found.expression, expression) && found.key == key) {
            return Ok(found.clone());
        }
        let is_in_place = expression.stated_call().is_some_and(|call| call.arguments.contains(&Argument::InOut));
        Binding::singly(subject).check_in_place(is_in_place)?;
        let as_number = if subject.dtypes.input == Dtype::F16 { Passing::Native } else { Passing::Float };
        let ways: &[Passing] = match expression.shape() {
            _ if subject.dtypes.is_f32() => &[Passing::Float],
            Shape::Returned if expression.lanes > 1 => &[Passing::Bits, Passing::Native],
            Shape::Returned if implied_reference(&expression.text, self.rounding).is_ok() => &[as_number],
            Shape::Returned => &[as_number, Passing::Bits],
            Shape::Stored | Shape::Arrays => &[Passing::Bits, Passing::Native],
        };
        let program = self.likeliest(subject, ways, |coding| self.expression(expression, subject, coding))?;
        let platform = self.describe(expression, subject, &program)?;
        known.push(Arc::new(Compiled { expression: expression.clone(), key, program, platform }));
        Ok(known[known.len() - 1].clone())
    }

    fn describe(&self, expression: &Expression, subject: &Subject, program: &Program) -> Result<Platform> {
        let (compiler, flags) = (self.compiler.version(), self.flags(expression, subject.dtypes));
        let mut platform = Platform { compiler, flags, ..self.platform.clone() };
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
        Ok(platform)
    }

    /// ulpmap's flags for the compiler, and then the user's.
    fn flags(&self, expression: &Expression, dtypes: Dtypes) -> Vec<String> {
        let usual = ["-O2"].into_iter().chain((self.rounding != Rounding::Nearest).then_some("-frounding-math"));
        let for_vectors = cpu::flag_for(cpu::floats_in(expression.lanes, dtypes));
        usual.chain(for_vectors).map(String::from).chain(expression.flags.iter().cloned()).collect()
    }

    /// It is C if it can be, since C++ gives `exp(x)` another meaning, and else C++.
    fn expression(&self, expression: &Expression, subject: &Subject, coding: Coding) -> Result<Program> {
        let (shape, lanes) = (expression.shape(), expression.lanes);
        let coding = Coding { may_round: !loop_text::is_packed(shape, lanes), ..coding };
        let source = loop_text::of_expression(expression, subject.parameters, coding)?;
        let flags = self.flags(expression, subject.dtypes);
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
        let built = built
            .map_err(|error| if lanes == 1 && has_vectors(&error) { error.with(Remedy::GiveLanes) } else { error });
        let takes_length = expression.stated_call().is_some_and(|call| call.has_count()) || lanes == 1;
        Ok(Program {
            function: None,
            looped: Some(built?),
            shape,
            takes_length,
            rounding: self.rounding,
            lanes,
            coding,
        })
    }

    fn library(&self, function: Arc<LibraryFunction>, coding: Coding) -> Result<Program> {
        let mut program = Program {
            function: Some(function.clone()),
            looped: None,
            shape: Shape::Returned,
            takes_length: false,
            rounding: self.rounding,
            lanes: function.lanes,
            coding,
        };
        if let Calling::Looped(call, declared) = &function.calling {
            let for_vectors = cpu::flag_for(cpu::floats_in(function.lanes, coding.dtypes));
            let flags: Vec<String> =
                ["-O2", "-frounding-math"].into_iter().chain(for_vectors).map(String::from).collect();
            let built =
                self.compiler.build(&loop_text::of_call(call, *declared, function.lanes, coding)?, &flags, Language::C);
            program.looped =
                Some(built.map_err(|error| error.at("this call needs a loop, which the C compiler builds"))?);
            (program.shape, program.takes_length) = (call.shape(), call.has_count());
        }
        Ok(program)
    }

    /// Refuses a function that does not behave as if it took the subject's arguments, and no others.
    fn confirm_call(&self, function: &LibraryFunction, program: &Program, subject: &Subject) -> Result<()> {
        let (name, parameters, lanes, dtypes) = (&function.symbol, subject.parameters, function.lanes, subject.dtypes);
        let (load, trial) = (program.loader(Binding::in_arrays(subject).array as usize), Self::trial(program, subject));
        let on_vectors = self.library(function.called_as(Signature::Vectors).into(), Coding::default())?.loader(1);
        let call = format!("{name}({})", VARIABLES[..parameters].join(", "));
        let state =
            Remedy::StateCall(vec![format!("{name}({}, out, n)", ARRAYS[..parameters].join(", ")), call.clone()]);
        let reference = subject.unsliced().reference(self.rounding)?;
        let (fault, remedy) = match trial.unlikeness(&reference, self.rules(subject), lanes) {
            Some(fault) if trial.failure().is_some_and(|failure| failure.remedy() == Some(&Remedy::UseOtherCpu)) => {
                return Err(Error::input(fault).with(Remedy::UseOtherCpu));
            }
            Some(fault) => (fault, state),
            None if lanes > 1 => return Ok(()),
            None if parameters < VARIABLES.len() && trial.takes_more(&load) => {
                let further = format!("{}, 2.0f)", call.trim_end_matches(')'));
                ("it takes more arguments".into(), Remedy::StateCall(vec![further]))
            }
            None if dtypes.is_f32() && trial.takes_vectors(&on_vectors) => {
                (format!("it takes vectors, unless you state {call}"), Remedy::GiveLanes)
            }
            None => return Ok(()),
        };
        let values = if dtypes.is_f32() { "floats".into() } else { dtypes.to_string() };
        let kind = if lanes == 1 { values } else { format!("vectors of {lanes}") };
        let message = format!("as {call} on {kind}, it does not behave like its reference: {fault}");
        Err(Error::input(message + "; it may take another format or other arguments").with(remedy))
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
