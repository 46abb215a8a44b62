//! Compiling the catalogue and the screen with nvcc, for `scripts/build-ptx`.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::kernels::{Cubins, KEY_MARK, LOOP};
use super::ptx::{extract, items, join, needed};
use super::{Build, Nvcc, Target, run};
use crate::device::launches;
use crate::error::{Error, Result};
use crate::float::fingerprint;
use crate::subject::{Entry, Mode, catalogue};

impl Nvcc {
    fn ptx(&self, source: &str, arch: Target, flags: &[&str]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.compile(source, arch, ["-ptx"].iter().chain(flags))?).into_owned())
    }

    /// The catalogue in one mode for one target, and each function's code by its key.
    fn catalogue(&self, arch: Target, mode: Mode) -> Result<(Build, BTreeMap<String, String>)> {
        let definition = |(index, entry): (usize, &Entry)| {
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
                functions.insert(entry.key(), fingerprint(code.as_bytes()));
                store.insert(fingerprint(code.as_bytes()), code);
            }
        }
        let isa = ptx.lines().find_map(|line| line.strip_prefix(".version ")).unwrap_or_default().to_owned();
        let (toolkit, compiler) = (self.release, self.version.clone());
        Ok((Build { toolkit, compiler, arch, also: vec![], mode, isa, functions, cubins: None }, store))
    }

    /// The machine code for a PTX module.
    fn assemble(&self, ptx: &str, arch: Target) -> Result<Vec<u8>> {
        let failed = |cause| Error::file("assemble in", &std::env::temp_dir(), cause);
        let folder = tempfile::tempdir().map_err(failed)?;
        let [input, output] = ["subject.ptx", "subject.cubin"].map(|name| folder.path().join(name));
        std::fs::write(&input, ptx).map_err(failed)?;
        run(self.command().args(["-cubin", &format!("-arch={arch}"), "-o"]).args([&output, &input]))?;
        std::fs::read(output).map_err(failed)
    }
}

/// Generated files, by name.
pub type Files = BTreeMap<String, Vec<u8>>;

/// A compiler and its targets, in groups that are known to have the same PTX. The first of each group is compiled.
pub struct Toolkit {
    pub nvcc: Nvcc,
    pub groups: Vec<Vec<Target>>,
}

/// The files of a catalogue, which `--kernels` reads. Neighbouring targets with the same PTX share a build, unless
/// `cubin` asks for machine code too.
pub fn catalogue_files(toolkits: &[Toolkit], modes: &[Mode], cubin: bool) -> Result<Files> {
    let jobs: Vec<(&Nvcc, Mode, &[Target])> = (toolkits.iter())
        .flat_map(|toolkit| {
            modes
                .iter()
                .flat_map(move |&mode| toolkit.groups.iter().map(move |group| (&toolkit.nvcc, mode, &group[..])))
        })
        .collect();
    let compile = |&(nvcc, mode, group): &(&Nvcc, Mode, &[Target])| {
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

/// Does what the driver does with a build's PTX, with the toolkit's assembler, and adds the results to `files`.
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

/// ulpmap's kernels. They are for the first toolkit and its first target, so those should be the oldest.
pub fn program_files(toolkits: &[Toolkit]) -> Result<Files> {
    let (nvcc, arch) = (&toolkits[0].nvcc, toolkits[0].groups[0][0]);
    let doubles = toolkits.par_iter().map(|toolkit| super::doubles::generate(&toolkit.nvcc, toolkit.groups[0][0]));
    let ptx = |file: &str, flags: &[&str]| nvcc.ptx(&format!("#include \"{file}\""), arch, flags);
    let with_gaps = |file, kernel| Ok::<_, Error>(needed(&items(&ptx(file, &[])?), kernel).cloned().collect());
    let files = [
        ("abi.cuh", launches::header()),
        ("doubles.ptx", doubles.collect::<Result<_>>()?),
        ("loop.ptx", with_gaps("loop.cu", "ulpmap_run")?),
        ("draw.ptx", with_gaps("draw.cu", "ulpmap_draw")?),
        ("skim.ptx", with_gaps("skim.cu", "ulpmap_skim")?),
        ("sift.ptx", with_gaps("sift.cu", "ulpmap_sift")?),
        ("stored_pairs.ptx", ptx("stored_pairs.cu", &[])?),
        ("pairs.ptx", ptx("pairs.cu", &["-rdc=true"])?),
        ("search.ptx", ptx("search.cu", &["-rdc=true"])?),
        ("diff.ptx", ptx("diff.cu", &[])?),
        ("diff_pointwise.ptx", ptx("diff.cu", &["-DPOINTWISE=true", "-rdc=true"])?),
        ("pointwise.ptx", ptx("pointwise.cu", &["-rdc=true"])?),
        ("buffered.ptx", ptx("buffered.cu", &[])?),
        ("evaluate.ptx", ptx("evaluate.cu", &[])?),
        ("survey.ptx", ptx("survey.cu", &["-DUSUAL=true"])?),
        ("survey_any.ptx", ptx("survey.cu", &["-DUSUAL=false"])?),
        ("survey_pointwise.ptx", ptx("survey.cu", &["-DUSUAL=false", "-DPOINTWISE=true", "-rdc=true"])?),
        ("screen.ptx", ptx("screen.cu", &["-DUSUAL=true", "-DNARROW=false"])?),
        ("screen_any.ptx", ptx("screen.cu", &["-DUSUAL=false", "-DNARROW=false"])?),
        ("screen_narrow.ptx", ptx("screen.cu", &["-DUSUAL=false", "-DNARROW=true"])?),
    ];
    Ok(files.into_iter().map(|(name, text)| (name.into(), text.into())).collect())
}
