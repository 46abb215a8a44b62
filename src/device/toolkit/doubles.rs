//! The double-precision counterparts of the catalogue's functions. `eval` shows them; nothing trusts them.

use std::collections::BTreeSet;

use super::ptx::{extract, items};
use super::{Nvcc, Release, Target, generated};
use crate::error::Result;
use crate::subject::catalogue;

/// What precedes each module in `ptx/generated/doubles.ptx`, with its toolkit and its expression.
const MARK: &str = "//# ";

/// PTX with the kernel `ulpmap_double` for a reference of the catalogue, from the newest toolkit up to `release`.
pub fn module(reference: &str, release: Release) -> Option<&'static str> {
    let module = |text: &'static str| {
        let (heading, code) = text.split_once('\n')?;
        let (toolkit, formula) = heading.split_once(' ')?;
        Some((toolkit.parse::<Release>().ok()?, code))
            .filter(|(toolkit, _)| formula == reference && *toolkit <= release)
    };
    let modules = generated!("doubles.ptx").split(MARK).filter_map(module);
    modules.max_by_key(|(toolkit, _)| *toolkit).map(|(_, code)| code)
}

/// One toolkit's part of `ptx/generated/doubles.ptx`.
pub(super) fn generate(nvcc: &Nvcc, arch: Target) -> Result<String> {
    let references: BTreeSet<&str> = catalogue()
        .iter()
        .filter(|entry| entry.is_in_cuda() && entry.double().is_some())
        .map(|entry| entry.reference.as_str())
        .collect();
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
        let kernel = extract(&items, &format!("subject_{index}"))?.replace(".entry subject(", ".entry ulpmap_double(");
        Some(format!("{MARK}{} {reference}\n{header}{kernel}", nvcc.release))
    };
    Ok(references.iter().enumerate().filter_map(module).collect())
}
