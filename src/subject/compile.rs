//! Compiling the catalogue and the screen with nvcc, for `scripts/build-ptx`.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

use rayon::prelude::*;

use super::kernels::{Cubins, KEY_MARK, LOOP, join};
use super::{Build, Mode, Nvcc, Target, catalogue, fingerprint, run};
use crate::error::{Error, Result};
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
        let (toolkit, compiler) = (self.release, self.version.clone());
        Ok((Build { toolkit, compiler, arch, also: vec![], mode, isa, functions, cubins: None }, store))
    }

    /// The targets that the compiler knows, from sm_50 on, in order.
    pub fn targets(&self) -> Result<Vec<u32>> {
        let listed = run(Command::new(&self.path).arg("--list-gpu-code"))?;
        let targets = listed.split_whitespace().filter_map(|word| word.parse().ok()).map(|Target(arch)| arch);
        Ok(targets.filter(|&arch| arch >= 50).collect::<BTreeSet<_>>().into_iter().collect())
    }

    /// The machine code for a PTX module.
    fn assemble(&self, ptx: &str, arch: u32) -> Result<Vec<u8>> {
        let failed = |cause| Error::file("assemble in", &std::env::temp_dir(), cause);
        let folder = tempfile::tempdir().map_err(failed)?;
        let [input, output] = ["subject.ptx", "subject.cubin"].map(|name| folder.path().join(name));
        std::fs::write(&input, ptx).map_err(failed)?;
        run(Command::new(&self.path).args(["-cubin", &format!("-arch=sm_{arch}"), "-o"]).args([&output, &input]))?;
        std::fs::read(output).map_err(failed)
    }
}

/// Generated files, by name.
pub type Files = BTreeMap<String, Vec<u8>>;

/// A compiler and its targets, in groups that are known to have the same PTX. The first of each group is compiled.
pub struct Toolkit {
    pub nvcc: Nvcc,
    pub groups: Vec<Vec<u32>>,
}

/// The files of a catalogue, which `--kernels` reads. Neighbouring targets with the same PTX share a build, unless
/// `cubin` asks for machine code too.
pub fn catalogue_files(toolkits: &[Toolkit], modes: &[Mode], cubin: bool) -> Result<Files> {
    let jobs: Vec<(&Nvcc, Mode, &[u32])> = (toolkits.iter())
        .flat_map(|own| {
            modes.iter().flat_map(move |&mode| own.groups.iter().map(move |group| (&own.nvcc, mode, &group[..])))
        })
        .collect();
    let compile = |&(nvcc, mode, group): &(&Nvcc, Mode, &[u32])| {
        let (build, store) = nvcc.catalogue(group[0], mode)?;
        Ok((Build { also: group[1..].into(), ..build }, store))
    };
    let (mut builds, stores): (Vec<Build>, Vec<_>) = jobs.par_iter().map(compile).collect::<Result<_>>()?;
    let (store, mut files): (BTreeMap<_, _>, _) = (stores.into_iter().flatten().collect(), Files::new());
    if cubin {
        for (build, (nvcc, ..)) in builds.iter_mut().zip(jobs) {
            build.cubins = Some(machine_code(nvcc, build, &store, &mut files)?);
        }
    }
    builds.dedup_by(|next, kept| {
        let joins =
            !cubin && (&next.compiler, next.mode, &next.functions) == (&kept.compiler, kept.mode, &kept.functions);
        if joins {
            kept.also.extend([next.arch].iter().chain(&next.also));
        }
        joins
    });
    let lines: Vec<_> =
        builds.iter().map(|build| serde_json::to_string(build).expect("a build is plain data")).collect();
    let store: String = store.iter().map(|(key, code)| format!("{KEY_MARK}{key}\n{code}")).collect();
    files.insert("index.json".into(), format!("[\n{}\n]\n", lines.join(",\n")).into());
    files.insert("subjects.ptx".into(), store.into());
    Ok(files)
}

/// Does what the driver does with a build's PTX, with the toolkit's own assembler, and adds the results to `files`.
fn machine_code(nvcc: &Nvcc, build: &Build, store: &BTreeMap<String, String>, files: &mut Files) -> Result<Cubins> {
    let assemble = |(function, key): (&String, &String)| {
        let module = join(build, &store[key], LOOP)
            .ok_or_else(|| Error::input(format!("the PTX of {function} has a form that ulpmap does not know")))?;
        Ok((function.clone(), nvcc.assemble(&module, build.arch)?))
    };
    let images: Vec<(String, Vec<u8>)> = build.functions.par_iter().map(assemble).collect::<Result<_>>()?;
    let hashes = images.iter().map(|(function, image)| (function.clone(), fingerprint(image))).collect();
    files.extend(images.into_iter().map(|(_, image)| (format!("{}.cubin", fingerprint(&image)), image)));
    Ok(Cubins { of_loop: fingerprint(LOOP.as_bytes()), files: hashes })
}

/// The program's own kernels. They are for the first toolkit and its first target, so those should be the oldest.
pub fn program_files(toolkits: &[Toolkit]) -> Result<Files> {
    let (nvcc, arch) = (&toolkits[0].nvcc, toolkits[0].groups[0][0]);
    let doubles = toolkits.par_iter().map(|own| super::doubles::generate(&own.nvcc, own.groups[0][0]));
    let with_gaps =
        |source, kernel| Ok::<_, Error>(needed(&items(&nvcc.ptx(source, arch, &[])?), kernel).cloned().collect());
    let screen = |flag| nvcc.ptx(include_str!("../../ptx/screen.cu"), arch, &[flag]);
    let files = [
        ("doubles.ptx", doubles.collect::<Result<_>>()?),
        ("loop.ptx", with_gaps("#include \"loop.cu\"", "ulpmap_run")?),
        ("draw.ptx", with_gaps("#include \"draw.cu\"", "ulpmap_draw")?),
        ("skim.ptx", with_gaps(include_str!("../../ptx/skim.cu"), "ulpmap_skim")?),
        ("search.ptx", nvcc.ptx(include_str!("../../ptx/search.cu"), arch, &["-rdc=true"])?),
        ("diff.ptx", nvcc.ptx(include_str!("../../ptx/diff.cu"), arch, &[])?),
        ("elementwise.ptx", nvcc.ptx(include_str!("../../ptx/elementwise.cu"), arch, &[])?),
        ("evaluate.ptx", nvcc.ptx(include_str!("../../ptx/evaluate.cu"), arch, &[])?),
        ("screen.ptx", screen("-DUSUAL=true")?),
        ("screen_any.ptx", screen("-DUSUAL=false")?),
    ];
    Ok(files.into_iter().map(|(name, text)| (name.into(), text.into())).collect())
}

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
