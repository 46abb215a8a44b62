//! The functions of a shared library, and how each is called.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use object::{Object, ObjectSymbol, SymbolKind};

use super::call::{Shape, StatedCall};
use super::declared::{Declaration, VectorName};
use super::symbols::{choose, read};
use super::{Code, Entry, Formula, Signature, Subject, arity_of, implied_reference};
use crate::error::{Error, Remedy, Result};
use crate::float::{Rounding, fingerprint};

/// In an entry, this stands for C's name of each function of the catalogue.
pub const EACH: &str = "{}";

#[derive(Debug)]
pub struct Library {
    pub path: PathBuf,
    /// As records name it: its path, or its mere name if the system has it.
    pub file: String,
    pub hash: String,
    /// The functions that it defines itself, in order.
    symbols: Vec<String>,
}

#[derive(Clone, Debug)]
pub enum Calling {
    /// ulpmap calls it on single floats.
    Direct(Signature),
    /// A loop is compiled for it. If C declares the function, that gives the types.
    Looped(StatedCall, Option<Declaration>),
}

#[derive(Debug)]
pub struct LibraryFunction {
    pub library: Arc<Library>,
    pub symbol: String,
    pub calling: Calling,
    /// The floats in each argument.
    pub lanes: u32,
    /// Whether neither the user nor the name says how it is called, so that a trial must bear that out.
    pub is_assumed: bool,
}

/// A library's versions of the catalogue's functions.
pub struct Exports {
    pub library: Arc<Library>,
    /// An entry with [`EACH`] in it.
    pub template: String,
    pub lanes: Option<u32>,
}

/// The system's file for a mere name, such as `libm.so.6`, that is not here.
fn in_system(path: &Path) -> Option<PathBuf> {
    let listed = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let by_cpu = format!("/usr/lib/{}-linux-gnu", std::env::consts::ARCH);
    let usual = ["/usr/local/lib", &by_cpu, "/usr/lib64", "/usr/lib"].map(PathBuf::from);
    let is_name = !path.exists() && path.components().count() == 1;
    let mut places = std::env::split_paths(&listed).chain(usual).map(|folder| folder.join(path));
    places.find(|place| is_name && place.is_file())
}

impl Library {
    pub fn open(given: &Path) -> Result<Arc<Self>> {
        let found = in_system(given);
        let path = found.clone().unwrap_or(given.into());
        let bytes = read(&path)?;
        let file = object::File::parse(&*bytes)
            .map_err(|cause| Error::input(format!("{} is not a shared library: {cause}", path.display())))?;
        let defined =
            file.dynamic_symbols().filter(|symbol| symbol.kind() == SymbolKind::Text && !symbol.is_undefined());
        let mut symbols: Vec<String> = defined.filter_map(|symbol| symbol.name().ok().map(String::from)).collect();
        symbols.sort_unstable();
        symbols.dedup();
        let path = std::path::absolute(&path).map_err(|cause| Error::file("find", &path, cause))?;
        let file = if found.is_some() { given } else { &path }.display().to_string();
        Ok(Arc::new(Self { path, file, hash: fingerprint(&bytes), symbols }))
    }

    /// The symbol that an entry names, or the only one.
    pub fn symbol(&self, entry: Option<&str>) -> Result<&str> {
        let name = entry.map(|entry| StatedCall::split(entry).0);
        let name = name.map(|name| part(name).and_then(Entry::in_c).map_or(name, |(whole, _)| whole));
        let symbols: Vec<&str> = self.symbols.iter().map(String::as_str).collect();
        Ok(symbols[choose(&symbols, name, &self.path)?])
    }

    /// The subject for an entry: a name, or a stated call. Without a `reference`, the name must imply one.
    pub fn subject(
        self: &Arc<Self>,
        entry: Option<&str>,
        lanes: Option<u32>,
        reference: Option<&str>,
    ) -> Result<Subject> {
        let symbol = self.symbol(entry)?;
        let text = entry.unwrap_or(symbol).trim();
        let (stated, scalar) = (StatedCall::parse(text)?, VectorName::parse(symbol).map_or(symbol, |name| name.scalar));
        let known = part(text).or(Declaration::of(scalar).map(|declared| declared.entry));
        let (function, parameters) = self.function(text, lanes, reference.map_or(1, arity_of))?;
        let formula = match (reference, known, &stated) {
            (Some(given), ..) => Formula::Given(given.into()),
            (None, Some(entry), _)
                if stated.as_ref().is_none_or(|call| *call == StatedCall::plain(&call.name, entry.arity)) =>
            {
                Formula::Standard(entry.reference.clone())
            }
            (None, Some(_), Some(call)) if call.shape() == Shape::Returned => {
                let in_c = text.replacen(symbol, scalar, 1);
                implied_reference(&in_c, Rounding::Nearest).map(|_| Formula::Implied(in_c))?
            }
            (None, ..) => return Err(super::wants_reference(text)),
        };
        if reference.is_some_and(|given| arity_of(given) > parameters) {
            return Err(Error::input(format!("the reference has more arguments than {text} takes")));
        }
        let name = stated.as_ref().map_or(text, |call| call.recorded_name(text)).replacen(symbol, scalar, 1);
        Ok(Subject::with_formula(text, Code::Library(function.into()), parameters, formula)?.labelled(&name))
    }

    /// The function for an entry, and how many arguments it takes. A bare name that says nothing is taken to have
    /// `assumed` of them.
    fn function(self: &Arc<Self>, text: &str, lanes: Option<u32>, assumed: usize) -> Result<(LibraryFunction, usize)> {
        let symbol = self.symbol(Some(text))?;
        let (stated, declared, vector) = (StatedCall::parse(text)?, Declaration::of(symbol), VectorName::parse(symbol));
        let refuse = |why: &str| Err(Error::input(format!("{text}: {why}")));
        let is_assumed = stated.is_none() && declared.is_none() && vector.is_none();
        let said = vector.map(|name| name.lanes).or(declared.map(|_| 1));
        if said.zip(lanes).is_some_and(|(said, given)| said != given) {
            return refuse(&format!("its name says that it takes {} at a time", said.unwrap_or_default()));
        } else if vector.is_some_and(|name| !name.takes_floats()) {
            return refuse(
                "its name says that it takes other arguments than vectors of floats; call it in an expression",
            );
        }
        let arity = vector.map(|name| name.parameters.len()).or(declared.map(|declared| declared.entry.arity));
        let (lanes, pointers) = (said.or(lanes).unwrap_or(1), declared.map_or(0, Declaration::pointers));
        let call = stated.clone().unwrap_or(StatedCall::plain(symbol, arity.unwrap_or(assumed)));
        if let Some(count) =
            arity.map(|arity| arity + pointers).filter(|&count| stated.is_some() && count != call.arguments.len())
        {
            return refuse(&format!("{symbol} takes {count} argument{}", if count == 1 { "" } else { "s" }));
        } else if arity.is_some() && call.shape() == Shape::Arrays {
            return refuse(&format!("{symbol} takes no arrays"));
        }
        let calling = match (declared, part(text).and_then(Entry::in_c)) {
            (_, Some((_, signature))) => Calling::Direct(signature),
            (Some(declared), _) if stated.is_none() && declared.entry.name.contains('.') => {
                let example = if pointers == 2 { "&out, &unused" } else { "&unused" };
                return Err(Error::input(format!("{symbol} has two results"))
                    .with(Remedy::StateCall(vec![format!("{symbol}(x, {example})")])));
            }
            (Some(declared), _) if stated.is_none() && declared.real == "float" => {
                Calling::Direct(declared.signature())
            }
            (Some(_), _) if stated.is_none() && pointers > 0 => {
                let arguments = [call.arguments.clone(), vec![super::Argument::Unused]].concat();
                Calling::Looped(StatedCall { arguments, ..call.clone() }, declared)
            }
            (None, _) if lanes == 1 && call == StatedCall::plain(&call.name, call.arity()) => {
                Calling::Direct(Signature::Floats)
            }
            _ => Calling::Looped(call.clone(), declared),
        };
        Ok((LibraryFunction { library: self.clone(), symbol: symbol.into(), calling, lanes, is_assumed }, call.arity()))
    }
}

/// The entry for a name such as `sincosf.sin`.
fn part(name: &str) -> Option<&'static Entry> {
    super::catalogue().iter().find(|entry| entry.name == name && name.contains('.') && entry.in_c().is_some())
}

impl LibraryFunction {
    /// The same symbol, taken to have another signature.
    pub fn called_as(&self, signature: Signature) -> Self {
        let (library, symbol) = (self.library.clone(), self.symbol.clone());
        Self { library, symbol, calling: Calling::Direct(signature), lanes: 1, is_assumed: true }
    }

    /// Whether it takes several inputs at once.
    pub fn takes_arrays(&self) -> bool {
        self.lanes > 1 || matches!(&self.calling, Calling::Looped(call, _) if call.shape() == Shape::Arrays)
    }
}

impl Exports {
    /// The library's version of a function of the catalogue, or of a slice, if it has one.
    pub fn version_of(&self, subject: &Subject) -> Result<Option<Subject>> {
        let Some((entry, (name, signature))) = subject.entry().and_then(|entry| Some((entry, entry.in_c()?))) else {
            return Ok(None);
        };
        // Only C's own names say where the integers and the pointers go.
        let text = match (self.template == EACH, signature) {
            (true, _) => entry.name.clone(),
            (false, Signature::Floats) if self.template.starts_with("_ZGV") => {
                let (head, tail) = self.template.split_once("v_").unwrap_or((&self.template, ""));
                format!("{}{}_{tail}", head.trim_end_matches('v'), "v".repeat(entry.arity)).replace(EACH, name)
            }
            (false, Signature::Floats) => self.template.replace(EACH, name),
            (false, _) => return Ok(None),
        };
        let symbol = if self.template == EACH { name } else { StatedCall::split(&text).0 };
        if self.library.symbols.binary_search_by(|known| known.as_str().cmp(symbol)).is_err() {
            return Ok(None);
        }
        let (function, parameters) = self.library.function(&text, self.lanes, entry.arity)?;
        let version =
            Subject { code: Code::Library(function.into()), written: Some(self.template.clone()), ..subject.clone() };
        Ok((parameters == entry.arity).then_some(version))
    }

    /// The same, for a function that the user named.
    pub fn demand(&self, subject: &Subject) -> Result<Subject> {
        self.version_of(subject)?.ok_or_else(|| self.lacks(&subject.name))
    }

    /// The versions that it has of `subjects`, of which there must be one.
    pub fn among(&self, subjects: &[Subject]) -> Result<Vec<Subject>> {
        let versions = subjects.iter().filter_map(|subject| self.version_of(subject).transpose());
        let versions: Vec<Subject> = versions.collect::<Result<_>>()?;
        if versions.is_empty() {
            return Err(self
                .lacks("function of the catalogue that this command measures")
                .with(Remedy::NameEntry(self.library.symbols.clone())));
        }
        Ok(versions)
    }

    fn lacks(&self, what: &str) -> Error {
        let under = if self.template == EACH { String::new() } else { format!(" as {}", self.template) };
        Error::input(format!("{} has no {what}{under}", self.library.path.display()))
    }
}
