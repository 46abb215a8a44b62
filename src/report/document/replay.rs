//! Commands that replay the witnesses of a record.

use std::sync::LazyLock;

use crate::compare::catalogued;
use crate::float::Rounding;
use crate::record::{Identity, Record};
use crate::subject::{Kernels, Mode};

/// A comment that names the `runs`, and a line for each witness. No text of the record can end a word or a line.
pub fn commands(record: &Record, runs: &str) -> String {
    let maxima = [
        ("max ulp", record.max_ulp),
        ("max steps", record.max_steps),
        ("max abs", record.max_abs),
        ("max rel", record.max_rel),
    ];
    let mismatches = [
        ("NaN mismatch", record.nan_mismatches),
        ("infinity mismatch", record.inf_mismatches),
        ("zero sign mismatch", record.zero_sign_mismatches),
    ];
    let witnesses = (maxima.into_iter().map(|(name, maximum)| (name, maximum.map(|maximum| maximum.witness))))
        .chain(mismatches.into_iter().map(|(name, occurrences)| (name, occurrences.first)));
    let (subject, options, hint) = invocation(&record.identity);
    let line = |(name, witness): (&str, Option<crate::sweep::Witness>)| {
        let witness = witness?;
        let words: Vec<String> = [&subject[..], &[witness.input.to_string()], &options[..]].concat();
        let words: Vec<String> = words.iter().map(|word| word.replace(char::is_control, " ")).collect();
        let quoted = shlex::try_join(words.iter().map(String::as_str)).expect("no word has a control character");
        Some(format!("ulpmap eval {quoted}  # {name}: {} for {}\n", witness.output, witness.rounded))
    };
    format!("# {runs}{hint}\n{}", witnesses.filter_map(line).collect::<String>())
}

/// The words before the input, those after it, and what the reader must still supply.
fn invocation(identity: &Identity) -> (Vec<String>, Vec<String>, &'static str) {
    static EMBEDDED: LazyLock<Kernels> = LazyLock::new(Kernels::embedded);
    let Identity { function, reference, rounding, platform, files, .. } = identity;
    let (on_gpu, mut options, mut hint) = (platform.capability.is_some(), Vec::new(), "");
    let mut add = |option: &str, value: &dyn ToString| options.extend([option.to_owned(), value.to_string()]);
    add("--on", &if on_gpu { "cuda" } else { "host" });
    if platform.mode != Mode::Default {
        add("--mode", &platform.mode);
    }
    if !on_gpu && *rounding != Rounding::Nearest {
        add("--round", rounding);
    }
    let known = catalogued(identity);
    let subject = match (on_gpu, &platform.compiler) {
        (_, None) if !files.is_empty() => vec![if on_gpu { "--ptx" } else { "--lib" }, &files[0], "--entry", function],
        (false, None) if known.is_some() => vec![function.as_str()],
        (true, Some(compiler)) if known.is_some() && files.is_empty() => {
            add("--toolkit", &platform.toolkit);
            add("--arch", &platform.arch);
            if EMBEDDED.builds().iter().all(|build| *compiler != format!("nvcc {}", build.compiler)) {
                add("--kernels", &"kernels");
                hint = ": first, with its toolkit, run scripts/build-ptx --nvcc PATH --cubin --out kernels";
            }
            vec![function.as_str()]
        }
        _ => {
            if !platform.flags.is_empty() {
                add("--flags", &platform.flags.join(" "));
            }
            files.iter().for_each(|file| add("--include", file));
            vec!["--expr", function]
        }
    };
    if subject.len() > 1 {
        add("--ref", reference);
    }
    if identity.flushes && !known.filter(|_| subject.len() == 1).is_some_and(|own| own.flushes(platform.mode)) {
        options.push("--ftz".into());
    }
    (subject.into_iter().map(String::from).collect(), options, hint)
}
