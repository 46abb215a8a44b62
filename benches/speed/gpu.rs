//! On the GPU: ulpmap against the unproved double harness, the subject alone and `--mpfr-only`, and as a whole process.

use std::process::Command;

use ulpmap::internals::engine::Measurement;
use ulpmap::internals::float::Inputs;
use ulpmap::internals::report::describe;
use ulpmap::internals::subject::catalogue;
use ulpmap::{Job, Mode, Result, Rounding, Subject};

use crate::seeded::{mpfr_seconds, run_alone};
use crate::{Options, engine, process, table};

/// The timing set is the first so many functions of the catalogue: the elementary and special ones, and 1/x.
const TIMING_SET: usize = 42;

/// Builds the harness in `folder`, with the nvcc on the path. Each subject comes with the bits of its x and y, as
/// expressions in `input`. Gives the misrounded results and the milliseconds of each, one after the other.
pub fn run_harness<'a>(subjects: impl Iterator<Item = (&'a Subject, String)>, folder: &std::path::Path) -> Vec<f64> {
    let (mut source, mut calls) = (include_str!("../double_harness.cu").to_owned(), String::new());
    for (index, (subject, bits)) in subjects.enumerate() {
        let entry = subject.entry().expect("it is of the catalogue");
        source += &format!("PAIR(Pair{index}, {}, {}, {bits})\n", entry.cuda, entry.reference);
        calls += &format!("measure<Pair{index}>(atoi(arguments[1]));\n");
    }
    std::fs::write(folder.join("harness.cu"), format!("{source}int main(int, char** arguments) {{\n{calls}}}\n"))
        .expect("the folder is writable");
    let status =
        Command::new("nvcc").args(["-O3", "-arch=native", "harness.cu", "-o", "harness"]).current_dir(folder).status();
    assert!(status.is_ok_and(|status| status.success()), "nvcc builds the harness");
    // Its argument is the runs of each kernel.
    let printed = Command::new(folder.join("harness")).arg("3").output().expect("the harness runs").stdout;
    String::from_utf8_lossy(&printed).split_whitespace().filter_map(|word| word.parse().ok()).collect()
}

pub fn run(options: &Options) -> Result<()> {
    let usual = catalogue()[..TIMING_SET].iter().map(|entry| entry.name.clone()).collect();
    let names: Vec<String> = if options.subjects.is_empty() { usual } else { options.subjects.clone() };
    let subjects = names.iter().map(|name| Subject::named(name)).collect::<Result<Vec<_>>>()?.concat();
    let folder = tempfile::tempdir().expect("there is a temporary folder");
    let harness = run_harness(subjects.iter().map(|subject| (subject, "input, 0".into())), folder.path());

    let engine = engine(Mode::Default);
    let gpu = engine.device()?;
    // The least milliseconds of three for which `work` holds the GPU, its transfers included.
    let busy = |work: &mut dyn FnMut() -> Result<()>| {
        (0..3).try_fold(f64::INFINITY, |least, _| {
            let before = gpu.busy();
            work().map(|()| least.min((gpu.busy() - before).as_secs_f64() * 1e3))
        })
    };
    let mut rows = Vec::new();
    for (subject, harness) in subjects.iter().zip(harness.chunks(2)) {
        let (job, mut record) = (Job::new(subject.clone()), None);
        let measurement = Measurement::new(&engine, job.clone())?;
        let alone = busy(&mut || run_alone(&measurement.subject, &Inputs::all()))?;
        let plain = mpfr_seconds(&measurement, &Inputs::all(), 1 << 22)?;
        let ours = busy(&mut || engine.run(&job).map(|new| record = Some(new)))?;
        let record = record.expect("there was a run");
        let (census, [(nans, _), (infinities, _), _]) = (record.census(), record.mismatches());
        let miscount = (harness[0] - (census.misrounded - nans - infinities) as f64).abs();
        rows.push((
            subject.name().to_owned(),
            vec![
                harness[1],
                alone,
                ours,
                ours / harness[1],
                record.seconds() * 1e3,
                census.mpfr_calls as f64,
                miscount,
                plain,
            ],
        ));
    }
    let sum = |column: usize| rows.iter().map(|row| row.1[column]).sum::<f64>();
    rows.push(("all".into(), vec![sum(0), sum(1), sum(2), sum(2) / sum(0), sum(4), sum(5), sum(6), sum(7)]));
    println!("{}\n", describe(gpu.platform(), Rounding::Nearest));
    table(
        "function",
        &[
            "harness ms",
            "subject and digest ms",
            "ulpmap ms",
            "ratio",
            "with CPU work ms",
            "MPFR calls",
            "harness miscounts",
            "mpfr-only s, from a sample",
        ],
        &rows,
    );
    drop(engine);
    if !options.subjects.is_empty() {
        return Ok(());
    }

    let set: Vec<&str> = ["sweep"].into_iter().chain(names.iter().map(String::as_str)).collect();
    // A first run has neither the driver's cache nor ulpmap's.
    let both = |name: &str, arguments: &[&str]| {
        let empty = tempfile::tempdir().expect("there is a temporary folder");
        let cold = [("CUDA_CACHE_DISABLE", "1"), ("XDG_CACHE_HOME", empty.path().to_str().expect("its name is text"))];
        (name.to_owned(), vec![options.run(3, arguments, &[]), options.run(1, arguments, &cold)])
    };
    let on_four_cores = |_| {
        let (mut command, folder) =
            (Command::new("taskset"), tempfile::tempdir().expect("there is a temporary folder"));
        process(command.args(["-c", "0-3"]).arg(&options.program).args(&set).arg("--out").arg(folder.path()))
    };
    let slowest = rows[..subjects.len()].iter().max_by(|a, b| a.1[4].total_cmp(&b.1[4])).expect("there is a subject");
    let processes = [
        ("the harness, these functions".into(), vec![process(Command::new(folder.path().join("harness")).arg("1"))]),
        both("sweep, these functions", &set),
        ("the same on four cores".into(), vec![(0..2).map(on_four_cores).fold(f64::INFINITY, f64::min)]),
        both("sweep expf", &["sweep", "expf"]),
        both(&format!("sweep {}, the slowest", slowest.0), &["sweep", &slowest.0]),
        ("sweep, the whole catalogue".into(), vec![options.run(2, &["sweep"], &[])]),
        ("sweep --mode fast, the whole catalogue".into(), vec![options.run(2, &["sweep", "--mode", "fast"], &[])]),
        ("check --dtype f32".into(), vec![options.run(2, &["check", "--dtype", "f32"], &[])]),
    ];
    table("whole process", &["seconds", "as the first run"], &processes);
    Ok(())
}

/// The user's own code, from the command to the table, with nvcc's time included.
pub fn own_code(options: &Options) {
    let activations = [
        ("sigmoid", "1.0f / (1.0f + expf(-x))"),
        ("SiLU", "x / (1.0f + __expf(-x))"),
        ("softplus", "log1pf(expf(x))"),
        ("GELU, erf form", "0.5f * x * (1.0f + erff(x * 0.70710678f))"),
        ("GELU, tanh form", "0.5f * x * (1.0f + tanhf(0.7978845608f * (x + 0.044715f * x * x * x)))"),
        ("Mish", "x * tanhf(log1pf(expf(x)))"),
        ("sinc", "sinf(x) / x"),
    ];
    let time = |(name, expression): (&str, &str)| {
        (name.to_owned(), vec![options.run(3, &["sweep", "--expr", expression], &[])])
    };
    table("sweep --expr", &["seconds"], &activations.map(time));
}
