//! Compiling the catalogue and the screen with nvcc, for `scripts/build-ptx`.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::kernels::KEY_MARK;
use super::{Build, Mode, Nvcc, catalogue, fingerprint};
use crate::error::Result;
use crate::exact::words;

impl Nvcc {
    fn ptx(&self, source: &str, arch: u32, flags: &[&str]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.compile(source, arch, ["-ptx"].iter().chain(flags))?).into_owned())
    }

    /// The catalogue in one mode for one target, and each function's code by its key.
    fn catalogue(&self, arch: u32, mode: Mode) -> Result<(Build, BTreeMap<String, String>)> {
        let definition = |(index, entry): (usize, &super::Entry)| {
            format!("#if {}\nSUBJECT(subject_{index}, {})\n#endif\n", entry.requires, entry.cuda)
        };
        let source = format!(
            "#include \"subjects.cuh\"\n{}",
            catalogue().iter().enumerate().map(definition).collect::<String>()
        );
        let ptx = self.ptx(&source, arch, &Vec::from_iter(["-rdc=true"].into_iter().chain(mode.flag())))?;
        let (items, mut functions, mut store) = (items(&ptx), BTreeMap::new(), BTreeMap::new());
        for (index, entry) in catalogue().iter().enumerate() {
            if let Some(code) = extract(&items, &format!("subject_{index}")) {
                functions.insert(entry.name.clone(), fingerprint(code.as_bytes()));
                store.insert(fingerprint(code.as_bytes()), code);
            }
        }
        let isa = ptx.lines().find_map(|line| line.strip_prefix(".version ")).unwrap_or_default().to_owned();
        Ok((Build { toolkit: self.release, compiler: self.version.clone(), arch, mode, isa, functions }, store))
    }
}

/// The generated files of `ptx/`, by name, for these compilers and their targets. The first compiler and its first
/// target build the loop and the screen, so they should be the oldest.
pub fn generate(toolkits: &[(Nvcc, Vec<u32>)]) -> Result<Vec<(&'static str, String)>> {
    let jobs: Vec<(&Nvcc, u32, Mode)> = (toolkits.iter())
        .flat_map(|(nvcc, targets)| targets.iter().flat_map(move |&arch| Mode::ALL.map(|mode| (nvcc, arch, mode))))
        .collect();
    let built: Vec<_> = jobs.par_iter().map(|&(nvcc, arch, mode)| nvcc.catalogue(arch, mode)).collect::<Result<_>>()?;
    let line = |build| serde_json::to_string(build).expect("a build is plain data");
    let index = format!("[\n{}\n]\n", built.iter().map(|(build, _)| line(build)).collect::<Vec<_>>().join(",\n"));
    let store: BTreeMap<_, _> = built.iter().flat_map(|(_, store)| store).collect();
    let (oldest, arch, _) = jobs[0];
    let kernels = oldest.ptx("#include \"loop.cu\"", arch, &[])?;
    Ok(vec![
        ("index.json", index),
        ("subjects.ptx", store.iter().map(|(key, code)| format!("{KEY_MARK}{key}\n{code}")).collect()),
        ("loop.ptx", items(&kernels).concat()),
        (
            "doubles.ptx",
            toolkits
                .par_iter()
                .map(|(nvcc, targets)| super::doubles::generate(nvcc, targets[0]))
                .collect::<Result<_>>()?,
        ),
        ("screen.ptx", oldest.ptx("#include \"screen.cu\"", arch, &[])?),
    ])
}

/// The declarations and definitions of a PTX module, without comments and blank lines.
pub(super) fn items(ptx: &str) -> Vec<String> {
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

/// The function `name`, renamed to `subject`, after all that it uses. The numbers that nvcc derives from a
/// function's place in the file are removed, so that equal code has equal text.
pub(super) fn extract(items: &[String], name: &str) -> Option<String> {
    let own = items.iter().find(|item| declared(item) == name)?;
    let mut needed = vec![own];
    while let Some(item) = (items.iter()).find(|item| {
        !needed.contains(item)
            && needed.iter().any(|user| user.contains(declared(item)) && words(user).any(|word| word == declared(item)))
    }) {
        needed.push(item);
    }
    let rename = |word: &str| match word {
        _ if word.starts_with("__local_depot") => "__local_depot".to_owned(),
        _ if word.starts_with("L__BB") => format!("L_{}", word.rsplit('_').next().unwrap_or_default()),
        _ => word.replacen(name, "subject", 1),
    };
    let code: String =
        items.iter().filter(|item| needed.contains(item)).flat_map(|item| words(item)).map(rename).collect();
    Some(code.replace(".visible .func", ".func"))
}
