//! The user's elementwise kernel, in PTX or a cubin.

use std::path::{Path, PathBuf};

use object::{Object, ObjectSection, ObjectSymbol, SymbolFlags};

use super::call::{Argument, Shape, StatedCall};
use super::symbols::{choose, read};
use super::{Code, Formula, Subject, arity_of};
use crate::error::{Error, Remedy, Result};
use crate::float::Dtypes;

/// A parameter of a kernel.
#[derive(Clone, Copy, Debug)]
pub struct Parameter {
    /// In bytes, or zero for a structure.
    pub size: usize,
    /// Whether the file says that it is a float or a double. A cubin does not say.
    pub is_real: bool,
}

/// A kernel that sets each element of an array from the same element of others.
#[derive(Debug, Default)]
pub struct Elementwise {
    pub path: PathBuf,
    pub image: Vec<u8>,
    pub symbol: String,
    pub parameters: Vec<Parameter>,
    /// What the first parameters get. Any others are null pointers.
    pub arguments: Vec<Argument>,
    /// The threads per block that it requires, or the most that it allows.
    pub threads: Option<u32>,
    /// The target that PTX names.
    pub target: Option<String>,
}

impl Elementwise {
    /// The subject for an entry of a file: a name, or a stated call. Without a `reference`, the name must imply one.
    pub fn subject(path: &Path, entry: Option<&str>, reference: Option<&str>) -> Result<Subject> {
        let kernel = Self::find(read(path)?, path, entry)?;
        let text = entry.unwrap_or(&kernel.symbol).trim().to_owned();
        let call = StatedCall { name: StatedCall::split(&text).0.into(), arguments: kernel.arguments.clone() };
        let name = call.recorded_name(&text);
        let known = super::catalogue().iter().find(|entry| entry.name == name && entry.integer.is_none());
        let formula = match (reference, known.filter(|entry| entry.arity == call.arity())) {
            (Some(given), _) if arity_of(given) > call.arity() => {
                let error = Error::input(format!("the reference has more arguments than {text} takes"));
                return Err(error.with(Remedy::StateCall(vec![format!("{}(in, in2, out, n)", call.name)])));
            }
            (Some(given), _) => Formula::Given(given.into()),
            (None, Some(entry)) => Formula::Standard(entry.reference.clone()),
            (None, None) => return Err(super::wants_reference(&text)),
        };
        let dtypes = known.map_or(Dtypes::F32, |entry| entry.dtypes);
        Subject::with_formula(&text, Code::Kernel(kernel.into()), call.arity(), formula)?
            .labelled(name)
            .with_dtypes(dtypes)
    }

    /// The kernel of `image`, which is from the file `path`. A bare name takes `(in, out, n)`.
    pub fn find(image: Vec<u8>, path: &Path, entry: Option<&str>) -> Result<Self> {
        let kernels = match object::File::parse(&*image) {
            Ok(file) => cubin_kernels(&file),
            Err(_) => ptx_kernels(
                std::str::from_utf8(&image)
                    .map_err(|_| Error::input(format!("{} is neither a cubin nor PTX in UTF-8", path.display())))?,
            ),
        };
        let (name, stated) =
            (entry.map(|entry| StatedCall::split(entry).0), entry.map(StatedCall::parse).transpose()?.flatten());
        let index = choose(&kernels.iter().map(|kernel| kernel.symbol.as_str()).collect::<Vec<_>>(), name, path)?;
        let kernel = kernels.into_iter().nth(index).expect("the index is one of theirs");
        let usual = vec![Argument::Input(0), Argument::Out, Argument::Count(1)];
        let call = stated.unwrap_or(StatedCall { name: name.unwrap_or(&kernel.symbol).into(), arguments: usual });
        if call.shape() != Shape::Arrays || !fits(&call.arguments, &kernel.parameters) {
            let shown =
                |parameter: &Parameter| format!("{}{}", parameter.size, if parameter.is_real { " (real)" } else { "" });
            let sizes: Vec<String> = kernel.parameters.iter().map(shown).collect();
            let message = format!(
                "{} takes parameters of [{}] bytes, which do not fit the call; an array has 8, 0.5f has 4, 0.5 has 8, and any that \
                 are left out must be pointers",
                call.name,
                sizes.join(", ")
            );
            return Err(Error::input(message).with(Remedy::StateCall(vec![format!("{}(out, in, n, 0.5f)", call.name)])));
        }
        Ok(Self {
            path: std::path::absolute(path).map_err(|cause| Error::file("find", path, cause))?,
            // The driver does not take the byte-order mark that an editor may have added.
            image: image.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&image).into(),
            arguments: call.arguments,
            ..kernel
        })
    }
}

fn fits(arguments: &[Argument], parameters: &[Parameter]) -> bool {
    let takes = |(place, &Parameter { size, is_real }): (usize, &Parameter)| match arguments.get(place) {
        Some(Argument::Float(_)) => size == 4,
        Some(Argument::Double(_)) => size == 8,
        Some(Argument::Count(_)) => !is_real && size >= 4,
        Some(&Argument::Integer(value)) => {
            !is_real && (size == 8 || (size > 0 && value.unsigned_abs() >> (8 * size) == 0))
        }
        _ => !is_real && size == 8,
    };
    arguments.len() <= parameters.len()
        && parameters.iter().enumerate().all(|parameter| parameter.1.size <= 8 && takes(parameter))
}

fn ptx_kernels(ptx: &str) -> Vec<Elementwise> {
    let code: String =
        ptx.split(['\n', '\r']).flat_map(|line| [line.split("//").next().unwrap_or_default(), "\n"]).collect();
    let after = |text: &str, directive: &str| {
        Some(text.split_once(directive)?.1.split([',', ' ', '\t', '\n']).find(|word| !word.is_empty())?.to_owned())
    };
    let kernel = |text: &str| {
        let (name, rest) = text.split_once('(')?;
        let (parameters, directives) = rest.split('{').next()?.split_once(')')?;
        let parameter = |text: &str| {
            let typed = |word: &str| {
                let (kind, bits) = word.strip_prefix('.')?.split_at_checked(1)?;
                Some(Parameter { size: bits.parse::<usize>().ok()? / 8, is_real: kind == "f" })
            };
            text.split_whitespace()
                .find_map(typed)
                .filter(|_| !text.contains('['))
                .unwrap_or(Parameter { size: 0, is_real: false })
        };
        Some(Elementwise {
            symbol: name.trim().into(),
            parameters: parameters.split(',').map(parameter).collect(),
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
        Some(Elementwise {
            parameters: parameters.into_iter().map(|(_, size)| Parameter { size, is_real: false }).collect(),
            ..kernel
        })
    };
    file.symbols().filter_map(kernel).collect()
}
