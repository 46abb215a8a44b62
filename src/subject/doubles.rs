//! The double-precision counterparts of the catalogue's functions. `eval` shows them; nothing trusts them.

use std::collections::BTreeSet;

use super::compile::{extract, items};
use super::{Entry, Nvcc, Release, catalogue};
use crate::error::Result;
use crate::exact::{VARIABLES, words};

/// What precedes each module in `ptx/doubles.ptx`, with its toolkit and its expression.
const MARK: &str = "//# ";

/// What computes a function in double.
#[derive(Clone, Copy, Debug)]
pub enum Double<'a> {
    /// A function of C or CUDA, with the subject's arguments in order.
    Function(&'a str),
    /// x and y, with one of `+-*/` between them.
    Operator(char),
    Reciprocal,
}

impl Entry {
    /// The counterpart, if the reference is one call or one operation.
    pub fn double(&self) -> Option<Double<'_>> {
        match words(&self.reference).filter(|word| *word != " ").collect::<Vec<_>>().as_slice() {
            ["1", "/", "x"] => Some(Double::Reciprocal),
            ["x", operator @ ("+" | "-" | "*" | "/"), "y"] => operator.chars().next().map(Double::Operator),
            ["modf" | "frexp" | "nextafter", ..] => None,
            [name, rest @ ..] => {
                (rest.concat() == format!("({})", VARIABLES[..self.arity].join(","))).then_some(Double::Function(name))
            }
            [] => None,
        }
    }

    /// PTX with the kernel `subject(double *result, x, y, z, w)`, from the newest toolkit up to `release`.
    pub fn double_module(&self, release: Release) -> Option<&'static str> {
        let module = |text: &'static str| {
            let (heading, code) = text.split_once('\n')?;
            let (toolkit, reference) = heading.split_once(' ')?;
            Some((toolkit.parse().ok()?, code))
                .filter(|(toolkit, _)| reference == self.reference && *toolkit <= release)
        };
        include_str!("../../ptx/doubles.ptx")
            .split(MARK)
            .filter_map(module)
            .max_by_key(|(toolkit, _): &(Release, _)| *toolkit)
            .map(|(_, code)| code)
    }
}

/// One toolkit's part of `ptx/doubles.ptx`.
pub(super) fn generate(nvcc: &Nvcc, arch: u32) -> Result<String> {
    let references: BTreeSet<&str> =
        catalogue().iter().filter(|entry| entry.double().is_some()).map(|entry| entry.reference.as_str()).collect();
    let kernel = |(index, reference)| {
        format!(
            "extern \"C\" __global__ void subject_{index}(double* result, double x, double y, double z, double w) {{ *result = {reference}; }}\n"
        )
    };
    let ptx = nvcc.compile(&references.iter().enumerate().map(kernel).collect::<String>(), arch, ["-ptx"])?;
    let ptx = String::from_utf8_lossy(&ptx);
    let is_header =
        |line: &&str| [".version", ".target", ".address_size"].iter().any(|directive| line.starts_with(directive));
    let (header, items): (String, _) =
        (ptx.lines().filter(is_header).flat_map(|line| [line, "\n"]).collect(), items(&ptx));
    let module = |(index, reference)| {
        Some(format!("{MARK}{} {reference}\n{header}{}", nvcc.release, extract(&items, &format!("subject_{index}"))?))
    };
    Ok(references.iter().enumerate().filter_map(module).collect())
}
