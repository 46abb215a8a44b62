//! The functions of a shared library, and how each is called.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use object::{Object, ObjectSymbol, SymbolKind};

use super::call::{Argument, Shape, StatedCall};
use super::declared::{Declaration, VectorName};
use super::symbols::{choose, read};
use super::{Code, Entry, Formula, Signature, Subject, arity_of, implied_reference};
use crate::error::{Error, Remedy, Result};
use crate::float::{Dtype, Dtypes, Rounding, fingerprint};

/// What C adds to the name of a function for floats, for its version for `_Float16`.
pub const HALF: &str = "16";

#[derive(Debug)]
pub struct Library {
    pub path: PathBuf,
    /// As records name it: its path, or its mere name if the system has it.
    pub file: String,
    pub hash: String,
    /// The functions that it defines itself, in order.
    pub(super) symbols: Vec<String>,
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
        let known = named(text).or(Declaration::of(scalar).map(|declared| declared.entry)).or(for_halves(symbol));
        let (function, parameters) =
            self.function(text, lanes, for_halves(symbol).map_or(reference.map_or(1, arity_of), |entry| entry.arity))?;
        if known.is_some_and(Entry::has_order) && parameters > 1 {
            let error = Error::input(format!("{symbol} is measured for one order at a time"));
            return Err(error.with(Remedy::StateCall(vec![format!("{symbol}(2, x)")])));
        }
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
        let dtypes = function.dtypes().or(known.map(|entry| entry.dtypes)).unwrap_or_default();
        Subject::with_formula(text, Code::Library(function.into()), parameters, formula)?
            .labelled(&name)
            .with_dtypes(dtypes)
    }

    /// The function for an entry, and how many arguments it takes. A bare name that says nothing is taken to have
    /// `assumed` of them.
    pub(super) fn function(
        self: &Arc<Self>,
        text: &str,
        lanes: Option<u32>,
        assumed: usize,
    ) -> Result<(LibraryFunction, usize)> {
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
        let mut call = stated.clone().unwrap_or(StatedCall::plain(symbol, arity.unwrap_or(assumed)));
        if vector.is_some() {
            call.arguments = call.arguments.into_iter().map(Argument::as_float).collect();
        }
        if let Some(count) =
            arity.map(|arity| arity + pointers).filter(|&count| stated.is_some() && count != call.arguments.len())
        {
            return refuse(&format!("{symbol} takes {count} argument{}", if count == 1 { "" } else { "s" }));
        } else if arity.is_some() && call.shape() == Shape::Arrays {
            return refuse(&format!("{symbol} takes no arrays"));
        }
        let calling = match (part(text).and_then(Entry::in_c), declared) {
            (Some((_, signature)), _) => Calling::Direct(signature),
            (None, Some(declared)) if stated.is_none() => as_declared(symbol, declared)?,
            (None, None) if lanes == 1 && call == StatedCall::plain(&call.name, call.arity()) => {
                Calling::Direct(Signature::Floats)
            }
            (None, _) => Calling::Looped(call.clone(), declared),
        };
        Ok((LibraryFunction { library: self.clone(), symbol: symbol.into(), calling, lanes, is_assumed }, call.arity()))
    }
}

/// How a bare name of C is called.
fn as_declared(symbol: &str, declared: Declaration) -> Result<Calling> {
    if declared.entry.name.contains('.') {
        let pointers = if declared.pointers() == 2 { "&out, &unused" } else { "&unused" };
        let example = format!("{symbol}(x, {pointers})");
        return Err(Error::input(format!("{symbol} has two results")).with(Remedy::StateCall(vec![example])));
    } else if declared.real == "float" {
        return Ok(Calling::Direct(declared.signature()));
    }
    let mut call = StatedCall::plain(symbol, declared.entry.arity);
    call.arguments.extend(vec![Argument::Unused; declared.pointers()]);
    Ok(Calling::Looped(call, Some(declared)))
}

/// The function for floats whose version for `_Float16` has this name in C, such as `expf16`.
fn for_halves(symbol: &str) -> Option<&'static Entry> {
    let declared = Declaration::of(symbol.strip_suffix(HALF)?)?;
    (declared.real == "float" && matches!(declared.signature(), Signature::Floats)).then_some(declared.entry)
}

/// The function of one argument that has just this name.
fn named(name: &str) -> Option<&'static Entry> {
    super::catalogue().iter().find(|entry| entry.name == name && entry.arity == 1)
}

/// The entry for a name such as `sincosf.sin`.
fn part(name: &str) -> Option<&'static Entry> {
    named(name).filter(|entry| name.contains('.') && entry.in_c().is_some())
}

impl LibraryFunction {
    /// The same symbol, taken to have another signature.
    pub fn called_as(&self, signature: Signature) -> Self {
        let (library, symbol) = (self.library.clone(), self.symbol.clone());
        Self { library, symbol, calling: Calling::Direct(signature), lanes: 1, is_assumed: true }
    }

    /// Its formats, if its name says them.
    pub fn dtypes(&self) -> Option<Dtypes> {
        let takes_floats = Declaration::of(&self.symbol).is_some() || VectorName::parse(&self.symbol).is_some();
        takes_floats.then_some(Dtypes::F32).or(for_halves(&self.symbol).map(|_| Dtype::F16.into()))
    }

    /// The subject's argument that C declares as an integer.
    pub(super) fn integer(&self) -> Option<usize> {
        let place = Declaration::of(&self.symbol)?.entry.integer?;
        match &self.calling {
            Calling::Direct(_) => Some(place),
            Calling::Looped(call, _) => match call.arguments[place] {
                Argument::Input(place) => Some(place),
                _ => None,
            },
        }
    }

    /// Whether it takes several inputs at once.
    pub fn takes_arrays(&self) -> bool {
        self.lanes > 1 || matches!(&self.calling, Calling::Looped(call, _) if call.shape() == Shape::Arrays)
    }
}
