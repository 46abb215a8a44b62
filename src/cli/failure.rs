//! Errors as the command line words them: with its options, and an exit status.

use super::{Session, say};
use crate::engine::Failure;
use crate::error::{Error, ErrorKind, Remedy};

/// The most entries that a message lists.
const LISTED: usize = 40;

fn hint(remedy: &Remedy) -> String {
    match remedy {
        Remedy::ListFunctions => "`ulpmap list` shows the functions, and where each is available".into(),
        Remedy::GiveReference => "give the exact function with --ref, such as --ref 'exp(x)'".into(),
        Remedy::GiveBounds => {
            "--bounds takes cuda, opencl or a CSV file; `ulpmap sweep` and `search` need no bound".into()
        }
        Remedy::NameEntry(entries) => {
            let shown =
                entries.iter().map(String::as_str).take(LISTED).chain((entries.len() > LISTED).then_some("..."));
            shown.fold("give --entry one of these:".into(), |list, entry| format!("{list}\n  {entry}"))
        }
        Remedy::StateCall(examples) => {
            let quoted: Vec<_> = examples.iter().map(|call| shlex::try_quote(call).unwrap_or_default()).collect();
            format!("say how it is called, with its arguments in their order, as in --entry {}", quoted.join(" or "))
        }
        Remedy::GiveLanes => {
            "--lanes gives the floats in a vector: 4 for SSE and NEON, 8 for AVX, 16 for AVX-512".into()
        }
        Remedy::ChooseDtype => {
            "`ulpmap list` shows each function's formats; --expr with --dtype rounds any result to another".into()
        }
        Remedy::ChooseArrays => "--arrays names the library whose arrays the subject takes, and --on its device".into(),
        Remedy::Retype(typed, words) => format!("run {}", super::meant::command(typed, words)),
        Remedy::Sweep(subject) => format!("use `ulpmap sweep {}`", shlex::try_quote(subject).unwrap_or_default()),
        Remedy::Search => "`ulpmap search` varies all the arguments".into(),
        Remedy::GiveBox(slice) => {
            let slice = slice.as_ref().map_or(String::new(), |slice| format!(", as in '{slice}'"));
            format!(
                "add --range x=LO:HI --range y=LO:HI, where a range may be all; or give a number for one \
                 argument{slice}; or use `ulpmap search`"
            )
        }
        Remedy::UseHost => "--on host measures on the host".into(),
        Remedy::UseGpu => "use --on cuda".into(),
        Remedy::UseOtherGpu => "stop another program on it, or choose another with --on cuda:N".into(),
        Remedy::ListFewer => {
            "--worst N lists the N worst inputs, and --above T all that are more than T ulps off".into()
        }
        Remedy::UseOtherCpu => "if it is built for a newer CPU, measure it on one".into(),
        Remedy::UseOtherFolder => "choose another place with --out".into(),
        Remedy::UseOtherBuild => {
            "choose another --toolkit or --arch, or build kernels with `scripts/build-ptx --nvcc PATH \
                                  --cubin --out DIR` and add --kernels DIR"
                .into()
        }
        Remedy::UseMachineCode => "or build the kernels with `scripts/build-ptx --cubin`".into(),
        Remedy::UseExpression => "use --expr with --nvcc".into(),
        Remedy::UseNvcc(release) => {
            format!(
                "CUDA {release} suits: put its nvcc on the PATH, name it with --nvcc, or run scripts/get-cuda {release}"
            )
        }
        Remedy::UseMpfrOnly => "--mpfr-only uses neither the enclosure nor the screen".into(),
    }
}

/// An error for a caller in Python, whose keywords are the options.
pub fn for_python(error: &Error) -> String {
    let hint = error.remedy().map(|remedy| match remedy {
        Remedy::GiveReference => "give the exact function as ref, such as ref='exp(x)'".into(),
        Remedy::GiveBounds => "give a bound such as ulp=2, or as bounds 'cuda', 'opencl' or a CSV file".into(),
        Remedy::Search => "ulpmap.search varies all the arguments".into(),
        Remedy::GiveBox(_) => "give range={'x': (low, high), 'y': (low, high)}, or use ulpmap.search".into(),
        Remedy::Sweep(_) => "use ulpmap.sweep".into(),
        Remedy::UseHost => "on='host' measures on the host".into(),
        Remedy::UseGpu => "use on='cuda'".into(),
        Remedy::ChooseArrays => "arrays names the library whose arrays the subject takes, and on its device".into(),
        Remedy::UseMpfrOnly => "mpfr_only=True uses neither the enclosure nor the screen".into(),
        Remedy::Retype(_, words) => format!("write {}", words.join(" ").trim_start_matches("--")),
        other => hint(other),
    });
    error.to_string().trim_end().to_owned() + &hint.map_or(String::new(), |hint| format!("\nhint: {hint}"))
}

/// Reports an error, and gives its exit status.
pub fn complain(error: &Error) -> u8 {
    if !Session::keep(|results| _ = results.failure.get_or_insert(error.clone())) {
        say(format_args!("error: {}", error.to_string().trim_end()));
        error.remedy().inspect(|remedy| say(format_args!("hint: {}", hint(remedy))));
    }
    if error.kind() == ErrorKind::Input { 2 } else { 3 }
}

/// The line that names the subjects that failed, if any did.
pub fn note(failures: &[Failure]) -> Option<String> {
    let names: Vec<&str> = failures.iter().map(|failure| failure.name.as_str()).collect();
    (!names.is_empty()).then(|| format!("Failed: {}", names.join(", ")))
}

/// Reports each failure, and gives the exit status.
pub fn status(failures: &[Failure]) -> u8 {
    failures.iter().map(|Failure { name, error }| complain(&error.clone().at(name))).max().unwrap_or(0)
}
