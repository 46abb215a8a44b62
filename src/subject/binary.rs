//! The user's compiled code: an elementwise kernel in PTX or a cubin, or a function in a shared library.

use std::path::{Path, PathBuf};

use object::{Object, ObjectSection, ObjectSymbol, SymbolFlags, SymbolKind};

use crate::error::{Error, Remedy, Result};

fn read(path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).map_err(|cause| Error::input(format!("cannot read {}: {cause}", path.display())))
}

fn absolute(path: &Path) -> Result<PathBuf> {
    std::path::absolute(path).map_err(|cause| Error::file("find", path, cause))
}

/// The index of the symbol that is called `wanted`, as it stands or as C++ wrote it; or of the only one.
fn choose(symbols: &[&str], wanted: Option<&str>, path: &Path) -> Result<usize> {
    let plain = |symbol: &str| {
        let options = cpp_demangle::DemangleOptions::new().no_params().no_return_type();
        cpp_demangle::Symbol::new(symbol)
            .ok()
            .filter(|_| symbol.starts_with("_Z"))?
            .demangle_with_options(&options)
            .ok()
    };
    let named = |index: &usize| wanted.is_none_or(|wanted| plain(symbols[*index]).as_deref() == Some(wanted));
    let matches: Vec<usize> = (0..symbols.len()).filter(named).collect();
    let exact = symbols.iter().position(|symbol| Some(*symbol) == wanted);
    exact.or((matches.len() == 1).then(|| matches[0])).ok_or_else(|| {
        let shown = |symbol: &&str| plain(symbol).map_or(symbol.to_string(), |plain| format!("{plain} ({symbol})"));
        let problem = match wanted {
            _ if symbols.is_empty() => return Error::input(format!("{} has no entry", path.display())),
            Some(wanted) if matches.is_empty() => format!("no entry '{wanted}'"),
            _ => "several entries that fit".into(),
        };
        Error::input(format!("{} has {problem}", path.display()))
            .with(Remedy::NameEntry(symbols.iter().map(shown).collect()))
    })
}

/// A `float f(float)` that a shared library itself defines.
#[derive(Debug)]
pub struct LibraryFunction {
    pub path: PathBuf,
    pub symbol: String,
}

impl LibraryFunction {
    pub fn open(path: &Path, entry: Option<&str>) -> Result<Self> {
        let bytes = read(path)?;
        let file = object::File::parse(&*bytes)
            .map_err(|cause| Error::input(format!("{} is not a shared library: {cause}", path.display())))?;
        let defined =
            file.dynamic_symbols().filter(|symbol| symbol.kind() == SymbolKind::Text && !symbol.is_undefined());
        let mut symbols: Vec<&str> = defined.filter_map(|symbol| symbol.name().ok()).collect();
        symbols.sort_unstable();
        symbols.dedup();
        let symbol = symbols[choose(&symbols, entry, path)?].into();
        Ok(Self { path: absolute(path)?, symbol })
    }
}

/// A kernel that takes an input pointer, an output pointer and a count, and perhaps pointers that it does not use.
#[derive(Debug, Default)]
pub struct Elementwise {
    pub path: PathBuf,
    pub image: Vec<u8>,
    pub symbol: String,
    /// The size of each parameter in bytes.
    pub parameters: Vec<usize>,
    /// The threads per block that it requires, or the most that it allows.
    pub threads: Option<u32>,
    /// The target that PTX names.
    pub target: Option<String>,
}

impl Elementwise {
    pub fn open(path: &Path, entry: Option<&str>) -> Result<Self> {
        let image = read(path)?;
        let kernels = match object::File::parse(&*image) {
            Ok(file) => cubin_kernels(&file),
            Err(_) => ptx_kernels(
                std::str::from_utf8(&image)
                    .map_err(|_| Error::input(format!("{} is neither a cubin nor PTX in UTF-8", path.display())))?,
            ),
        };
        let index = choose(&kernels.iter().map(|kernel| kernel.symbol.as_str()).collect::<Vec<_>>(), entry, path)?;
        let kernel = kernels.into_iter().nth(index).expect("the index is one of theirs");
        match &kernel.parameters[..] {
            [8, 8, 4 | 8, scratch @ ..] if scratch.iter().all(|&size| size == 8) => {
                // The driver does not take the byte-order mark that an editor may have added.
                Ok(Self {
                    path: absolute(path)?,
                    image: image.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&image).into(),
                    ..kernel
                })
            }
            sizes => Err(Error::input(format!(
                "{} takes parameters of {sizes:?} bytes; it must take (const float *input, float *output, integer count), and then only pointers",
                kernel.symbol
            ))),
        }
    }
}

fn ptx_kernels(ptx: &str) -> Vec<Elementwise> {
    let code: String = ptx.lines().flat_map(|line| [line.split("//").next().unwrap_or_default(), "\n"]).collect();
    let after = |text: &str, directive: &str| {
        Some(text.split_once(directive)?.1.split([',', ' ', '\t', '\n']).find(|word| !word.is_empty())?.to_owned())
    };
    let kernel = |text: &str| {
        let (name, rest) = text.split_once('(')?;
        let (parameters, directives) = rest.split('{').next()?.split_once(')')?;
        let size = |parameter: &str| {
            let is = |types: [&str; 3]| {
                !parameter.contains('[') && parameter.split_whitespace().any(|word| types.contains(&word))
            };
            if is([".u64", ".s64", ".b64"]) { 8 } else { 4 * usize::from(is([".u32", ".s32", ".b32"])) }
        };
        Some(Elementwise {
            symbol: name.trim().into(),
            parameters: parameters.split(',').map(size).collect(),
            threads: after(directives, ".reqntid")
                .or_else(|| after(directives, ".maxntid"))
                .and_then(|count| count.parse().ok()),
            target: after(&code, ".target"),
            ..Elementwise::default()
        })
    };
    code.split(".entry").skip(1).filter_map(kernel).collect()
}

/// In a cubin, a kernel's symbol has this flag, and the section `.nv.info.<symbol>` lists its attributes. Each starts
/// with a form, a kind and 16 bits, which in the last form are the length of what follows.
const ENTRY_FLAG: u8 = 0x10;
const SIZED_FORM: u8 = 4;
const MAX_THREADS: u8 = 0x05;
const REQUIRED_THREADS: u8 = 0x10;
const PARAMETER: u8 = 0x17;

fn cubin_kernels(file: &object::File) -> Vec<Elementwise> {
    let kernel = |symbol: object::Symbol| {
        if !matches!(symbol.flags(), SymbolFlags::Elf { st_other, .. } if st_other.0 & ENTRY_FLAG != 0) {
            return None;
        }
        let mut kernel = Elementwise { symbol: symbol.name().ok()?.into(), ..Elementwise::default() };
        let (mut rest, mut parameters) =
            (file.section_by_name(&format!(".nv.info.{}", kernel.symbol))?.data().ok()?, Vec::new());
        while let Some((&[form, kind, low, high], tail)) = rest.split_first_chunk() {
            let data;
            (data, rest) =
                tail.split_at_checked(if form == SIZED_FORM { u16::from_le_bytes([low, high]).into() } else { 0 })?;
            let word = |index: usize| data.as_chunks().0.get(index).copied().map(u32::from_le_bytes);
            match kind {
                // The ordinal is the low half of the second word, and the size is the top 14 bits of the third.
                PARAMETER => parameters.push((word(1)? & 0xffff, word(2)? as usize >> 18)),
                MAX_THREADS | REQUIRED_THREADS => kernel.threads = word(0),
                _ => {}
            }
        }
        parameters.sort_unstable();
        Some(Elementwise { parameters: parameters.into_iter().map(|(_, size)| size).collect(), ..kernel })
    };
    file.symbols().filter_map(kernel).collect()
}
