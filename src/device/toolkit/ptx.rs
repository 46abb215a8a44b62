//! PTX as text: taking a function out of a module, and putting it in the gaps of a kernel.

use std::collections::BTreeSet;

use super::Build;
use crate::exact::words;

/// The declarations and definitions of a PTX module, without comments and blank lines.
pub fn items(ptx: &str) -> Vec<String> {
    let (mut items, mut item, mut depth) = (Vec::new(), String::new(), 0);
    let lines = ptx.lines().skip_while(|line| !line.starts_with(".address_size")).skip(1);
    for line in lines.map(|line| line.split("//").next().unwrap_or_default().trim()).filter(|line| !line.is_empty()) {
        item += &line.split_whitespace().collect::<Vec<_>>().join(" ");
        item.push('\n');
        depth += line.matches('{').count();
        depth -= line.matches('}').count();
        if depth == 0 && line.ends_with([';', '}']) {
            items.push(std::mem::take(&mut item));
        }
    }
    items
}

/// The name that an item declares: its first word that is not a directive, a number or a return value.
fn declared(item: &str) -> &str {
    let is_name = |word: &&str| word.starts_with(|first: char| first == '_' || first.is_alphabetic());
    item.split([' ', '\n', '(', ')', '[', ';'])
        .filter(is_name)
        .find(|word| !word.starts_with("func_retval"))
        .unwrap_or_default()
}

/// The item that declares `name` and all that it uses, in their order.
pub fn needed<'a>(items: &'a [String], name: &str) -> impl Iterator<Item = &'a String> + use<'a> {
    let mut names = BTreeSet::from([name]);
    let mut waiting: Vec<&String> = items.iter().collect();
    while let Some(place) = waiting.iter().position(|item| names.contains(declared(item))) {
        names.extend(words(waiting.remove(place)));
    }
    items.iter().filter(move |item| !waiting.contains(item))
}

/// The function `name`, renamed to `subject`, after all that it uses. The numbers that nvcc derives from a
/// function's place in the file are removed, so that equal code has equal text.
pub(super) fn extract(items: &[String], name: &str) -> Option<String> {
    let rename = |word: &str| match word {
        _ if word.starts_with("__local_depot") => "__local_depot".to_owned(),
        _ if word.starts_with("L__BB") => format!("L_{}", word.rsplit('_').next().unwrap_or_default()),
        _ => word.replacen(name, "subject", 1),
    };
    let code: String = needed(items, name).flat_map(|item| words(item)).map(rename).collect();
    (!code.is_empty()).then(|| code.replace(".visible .func", ".func"))
}

/// A module of `kernels`, with the body of the device function `subject` in each of their gaps. The driver's
/// compiler does not inline a call, which would cost as much as a cheap subject.
pub(super) fn join(build: &Build, code: &str, kernels: &str) -> Option<String> {
    let (before, function) = code.split_once(".func (.param .b32 func_retval0) subject(")?;
    let kernels = kernels.replace("SUBJECT_BODY", &inlined(function, 32)?);
    Some(format!(".version {}\n.target {}\n.address_size 64\n{before}{kernels}", build.isa, build.arch))
}

/// The body of the device function `subject`, with registers of this many `bits` for its parameters and its result.
pub fn inlined(function: &str, bits: u32) -> Option<String> {
    let line = |line: &str| {
        let operands = line.split_once(' ').and_then(|(_, operands)| operands.trim_end_matches(';').split_once(", "));
        match operands {
            Some((register, parameter)) if parameter.starts_with("[subject_param_") => {
                format!("mov.b{bits} {register}, {};\n", parameter.trim_matches(['[', ']']))
            }
            Some((place, value)) if place.starts_with("[func_retval0") => {
                format!("mov.b{bits} subject_result, {value};\n")
            }
            _ if line == "ret;" => "bra subject_end;\n".into(),
            _ => format!("{line}\n"),
        }
    };
    let body: String = function.split_once("\n)\n")?.1.lines().map(line).collect();
    Some(body + "subject_end:")
}
