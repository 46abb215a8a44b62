//! Finding the entry that the user means among the symbols of a file.

use std::path::Path;

use crate::error::{Error, Remedy, Result};
use crate::exact::words;

pub fn read(path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).map_err(|cause| Error::input(format!("cannot read {}: {cause}", path.display())))
}

/// A name of C++ as its author wrote it. A compiler adds a scope to a static function, and to a function that is a
/// template's argument its address and its parameters.
fn as_written(name: &str) -> String {
    let name = name.replace("(anonymous namespace)::", "");
    let (mut kept, mut depths, mut skipped) = (Vec::<&str>::new(), Vec::new(), 0);
    for word in words(&name) {
        let is_in_parameters = depths.contains(&true);
        match word {
            _ if skipped > 0 => skipped -= 1,
            _ if word.starts_with("_INTERNAL_") || word.starts_with("_GLOBAL__N") => skipped = "::".len(),
            "(" => depths.push(kept.last().is_some_and(|last| last.ends_with(|end: char| !"<, ".contains(end)))),
            ")" => _ = depths.pop(),
            "&" => {}
            _ if is_in_parameters => {}
            _ => kept.push(word),
        }
    }
    kept.concat()
}

/// The name of a symbol of C++.
fn plain(symbol: &str) -> Option<String> {
    let options = cpp_demangle::DemangleOptions::new().no_params().no_return_type();
    let mangled = cpp_demangle::Symbol::new(symbol).ok().filter(|_| symbol.starts_with("_Z"))?;
    mangled.demangle_with_options(&options).ok().map(|name| as_written(&name))
}

/// The index of the symbol that is called `wanted`, as it stands or as C++ wrote it; or of the only one.
pub fn choose(symbols: &[&str], wanted: Option<&str>, path: &Path) -> Result<usize> {
    if let Some(exact) = symbols.iter().position(|symbol| Some(*symbol) == wanted) {
        return Ok(exact);
    }
    let is_called = |symbol: &str, wanted: &str| {
        plain(symbol).is_some_and(|name| name.replace(' ', "") == as_written(wanted).replace(' ', ""))
    };
    let matches: Vec<usize> =
        (0..symbols.len()).filter(|&index| wanted.is_none_or(|wanted| is_called(symbols[index], wanted))).collect();
    let (problem, mut listed) = match (&matches[..], wanted) {
        ([only], _) => return Ok(*only),
        _ if symbols.is_empty() => return Err(Error::input(format!("{} has no entry", path.display()))),
        ([], Some(wanted)) => (format!("no entry '{wanted}'"), symbols.to_vec()),
        _ => ("several entries that fit".into(), matches.iter().map(|&index| symbols[index]).collect()),
    };
    listed.sort_by_cached_key(|symbol| wanted.map(|wanted| strsim::levenshtein(wanted, symbol)));
    let shown = |symbol: &str| plain(symbol).map_or(symbol.to_string(), |plain| format!("{plain} ({symbol})"));
    Err(Error::input(format!("{} has {problem}", path.display()))
        .with(Remedy::NameEntry(listed.into_iter().map(shown).collect())))
}
