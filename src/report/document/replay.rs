//! Commands that replay the witnesses of a record.

use crate::device::Backend;
use crate::device::toolkit::Kernels;
use crate::float::{Mismatch, Rounding, Rules};
use crate::record::{Identity, Kind, Record};
use crate::subject::{EACH, Mode, Subject};

fn quoted<'a>(words: impl IntoIterator<Item = &'a String>) -> String {
    let words: Vec<String> = words.into_iter().map(|word| word.replace(char::is_control, " ")).collect();
    shlex::try_join(words.iter().map(String::as_str)).expect("no word has a control character")
}

/// A comment that names the `runs`, and a line for each witness. No text of the record can end a word or a line.
pub fn commands(record: &Record, runs: &str) -> String {
    let Some((subject, options, hint)) = invocation(record) else {
        return format!("# {runs}: the subject was code of the calling program, which no command can run\n");
    };
    let maxima =
        [("ulp", record.max_ulp()), ("steps", record.max_steps()), ("abs", record.max_abs), ("rel", record.max_rel)];
    let maxima = maxima.map(|(name, maximum)| (format!("max {name}"), maximum.map(|maximum| maximum.witness)));
    let mismatches = Mismatch::ALL.map(|kind| (format!("{kind} mismatch"), record.figures.mismatch(kind).first));
    let lines = maxima.into_iter().chain(mismatches).filter_map(|(name, witness)| {
        let witness = witness?;
        let (subject, options) = (quoted(&subject), quoted(&options));
        Some(format!(
            "ulpmap eval {subject} {} {options}  # {name}: {} for {}\n",
            witness.input, witness.output, witness.rounded
        ))
    });
    format!("# {runs}{hint}\n{}", lines.collect::<String>())
}

/// The words before the input, those after it, and what the reader must still supply.
fn invocation(record: &Record) -> Option<(Vec<String>, Vec<String>, &'static str)> {
    let Identity { function, entry, lanes, reference, rounding, platform, files, flushes, dtypes, saturates, .. } =
        &record.identity;
    let (written, kind) = (entry.as_ref().unwrap_or(function), record.recipe.kind);
    let is_of_catalogue = kind == Kind::Catalogue || (kind == Kind::Library && written.contains(EACH));
    let (is_host, mut options, mut hint) = (platform.backend == Backend::Host, Vec::new(), "");
    let mut add = |option: &str, value: &dyn ToString| options.extend([option.to_owned(), value.to_string()]);
    add("--on", &if is_host { "host" } else { "cuda" });
    if platform.mode != Mode::Default {
        add("--mode", &platform.mode);
    }
    if is_host && *rounding != Rounding::Nearest {
        add("--round", rounding);
    }
    if !dtypes.is_f32() {
        add("--dtype", dtypes);
    }
    if let Some(lanes) = lanes {
        add("--lanes", lanes);
    }
    let subject = match kind {
        Kind::Source => return None,
        Kind::Python => {
            add("--arrays", &platform.toolkit.split(' ').next()?);
            vec!["--python", entry.as_ref()?]
        }
        Kind::Kernel => vec!["--ptx", files.first()?, "--entry", written],
        Kind::Library if is_of_catalogue => vec!["--lib", files.first()?, "--entry", written, function],
        Kind::Library => vec!["--lib", files.first()?, "--entry", written],
        Kind::Expression => {
            if !platform.flags.is_empty() {
                add("--flags", &quoted(&platform.flags));
            }
            files.iter().for_each(|file| add("--include", file));
            vec!["--expr", written]
        }
        Kind::Catalogue if is_host => vec![written.as_str()],
        Kind::Catalogue => {
            let kernels = &record.recipe.kernels;
            add("--toolkit", &platform.toolkit);
            add("--arch", &platform.arch);
            let is_embedded = Kernels::embedded()
                .builds()
                .iter()
                .any(|build| platform.compiler == Some(format!("nvcc {}", build.compiler)));
            if kernels.is_some() || !is_embedded {
                add("--kernels", &kernels.as_deref().unwrap_or("kernels"));
                hint =
                    ": --kernels names what scripts/build-ptx --nvcc PATH --cubin --out DIR wrote, with this toolkit";
            }
            vec![written.as_str()]
        }
    };
    if !is_of_catalogue {
        add("--ref", reference);
    }
    let listed = Subject::named_in(written, Some(*dtypes)).ok().filter(|_| kind == Kind::Catalogue);
    let usual = listed.map_or(Rules::default(), |subjects| subjects[0].rules(Rounding::Nearest, platform.mode));
    options.extend((*flushes && !usual.flush).then(|| "--ftz".into()));
    options.extend((*saturates && !usual.saturates).then(|| "--saturate".into()));
    Some((subject.into_iter().map(String::from).collect(), options, hint))
}
