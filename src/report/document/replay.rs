//! Commands that replay the witnesses of a record.

use crate::check::Verdict;
use crate::compare::Standing;
use crate::device::Backend;
use crate::device::toolkit::Kernels;
use crate::float::{Mismatch, Rounding, Rules};
use crate::record::{Identity, Kind, Maximum, Recipe, Record, Witness};
use crate::report::Cell;
use crate::report::summary::figure;
use crate::subject::{EACH, Mode, Subject};

fn quoted<'a>(words: impl IntoIterator<Item = &'a String>) -> String {
    let words: Vec<String> = words.into_iter().map(|word| word.replace(char::is_control, " ")).collect();
    shlex::try_join(words.iter().map(String::as_str)).expect("no word has a control character")
}

/// A line for each witness of a record, with its figure.
pub fn of_record(record: &Record) -> String {
    let steps = record.max_steps().map(|maximum| (Cell::Count(maximum.value as u64), maximum.witness));
    let error = |maximum: Option<Maximum>| maximum.map(|maximum| (Cell::Error(maximum.value), maximum.witness));
    let maxima = [
        ("ulp", error(record.max_ulp())),
        ("steps", steps),
        ("abs", error(record.max_abs)),
        ("rel", error(record.max_rel)),
    ];
    let maxima = maxima.into_iter().filter_map(|(name, maximum)| {
        maximum.map(|(cell, witness)| (format!("max {name} {}", figure(record, cell).brief()), witness))
    });
    let specials = record.figures.sampling().map(|sampling| sampling.special_mismatches).unwrap_or_default();
    let mismatches =
        [record.figures.mismatches, specials].into_iter().flat_map(|all| Mismatch::ALL.into_iter().zip(all));
    let mismatches = mismatches.filter_map(|(kind, found)| Some((format!("{kind} mismatch"), found.first?)));
    commands((&record.identity, &record.recipe), maxima.chain(mismatches))
}

/// The line for the input at which a run breaks a bound, if it does.
pub fn of_breach(standing: &Standing) -> Option<String> {
    let ruling = standing.ruling.as_ref().filter(|ruling| ruling.verdict == Verdict::Broken)?;
    Some(commands(standing.subject, [("breaks a bound".into(), ruling.witness?)].into_iter()))
}

/// A command for each witness, with what it shows as a comment. No text of a record can end a word or a line.
fn commands((identity, recipe): (&Identity, &Recipe), witnesses: impl Iterator<Item = (String, Witness)>) -> String {
    let Some((subject, options, hint)) = invocation(identity, recipe) else {
        return "# The subject was code of the calling program, which no command can run\n".into();
    };
    let (subject, options) = (quoted(&subject), quoted(&options));
    let line = |(name, Witness { input, output, rounded })| {
        format!("ulpmap eval {subject} {input} {options}  # {name}: {output} for {rounded}\n")
    };
    hint.to_owned() + &witnesses.map(line).collect::<String>()
}

/// The words before the input, those after it, and what the reader must still supply.
fn invocation(identity: &Identity, recipe: &Recipe) -> Option<(Vec<String>, Vec<String>, &'static str)> {
    let Identity { function, entry, lanes, reference, rounding, platform, files, flushes, dtypes, saturates, .. } =
        identity;
    let (written, kind) = (entry.as_ref().unwrap_or(function), recipe.kind);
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
            let kernels = &recipe.kernels;
            add("--toolkit", &platform.toolkit);
            add("--arch", &platform.arch);
            let is_embedded = Kernels::embedded()
                .builds()
                .iter()
                .any(|build| platform.compiler == Some(format!("nvcc {}", build.compiler)));
            if kernels.is_some() || !is_embedded {
                add("--kernels", &kernels.as_deref().unwrap_or("kernels"));
                hint =
                    "# --kernels names what scripts/build-ptx --nvcc PATH --cubin --out DIR wrote, with this toolkit\n";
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
