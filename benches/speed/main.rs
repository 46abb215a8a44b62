//! The benchmark: ulpmap beside its baselines, in one run. `docs/performance.md` has the current figures.

mod boxes;
mod commands;
mod compare;
mod formats;
mod gpu;
mod grammar;
mod host;
mod library;
mod long;
mod questions;
mod references;
mod search;
mod seeded;

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Instant;

use clap::{Parser, ValueEnum};
use ulpmap::internals::report::{Cell, Format, Sheet};
use ulpmap::{Engine, Mode, Place, Result, Rounding, Setup};

/// Where there is a GPU, it is measured, in all but the parts that are about the host.
fn on_gpu() -> bool {
    Setup::default().place() != Place::Host
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Part {
    Gpu,
    OwnCode,
    Diff,
    Formats,
    Questions,
    Boxes,
    Seeded,
    References,
    Grammar,
    Search,
    Commands,
    Long,
    Compare,
    Host,
    Library,
}

#[derive(Parser)]
struct Options {
    /// [default: all that this machine can run]
    part: Option<Part>,
    /// The subjects [default: the part's usual set]
    subjects: Vec<String>,
    /// On the host, time one block of inputs in this many
    #[arg(long, default_value_t = 16)]
    every: u32,
    #[arg(long, value_enum, default_value_t)]
    round: Rounding,
    /// Chooses the work of the parts `boxes`, `seeded` and `grammar`
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// The program to time
    #[arg(long, default_value = env!("CARGO_BIN_EXE_ulpmap"))]
    program: PathBuf,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

fn engine(mode: Mode) -> Engine {
    Engine::new(Setup { mode, ..Setup::default() })
}

/// The seconds that `work` takes, and its result.
fn timed<T>(work: impl FnOnce() -> T) -> (f64, T) {
    let start = Instant::now();
    let result = work();
    (start.elapsed().as_secs_f64(), result)
}

/// The seconds that a process takes. It may find a broken bound, but must not fail.
fn process(command: &mut Command) -> f64 {
    let (seconds, output) = timed(|| command.stdout(Stdio::null()).output().expect("the program starts"));
    assert!(matches!(output.status.code(), Some(0 | 1)), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    seconds
}

impl Options {
    /// The median seconds of `runs` runs of the program, each in a fresh folder.
    fn run<S: AsRef<std::ffi::OsStr>>(&self, runs: usize, arguments: &[S], environment: &[(&str, &str)]) -> f64 {
        let program = self.program.canonicalize().expect("the program exists");
        let once = |_| {
            let folder = tempfile::tempdir().expect("there is a temporary folder");
            process(Command::new(&program).args(arguments).envs(environment.iter().copied()).current_dir(folder.path()))
        };
        let mut times: Vec<f64> = (0..runs).map(once).collect();
        times.sort_by(f64::total_cmp);
        times[(runs - 1) / 2]
    }
}

/// Prints rows of a name and some figures.
fn table(title: &str, columns: &[&str], rows: &[(String, Vec<f64>)]) {
    let sheet = Sheet::default().column(title, rows, |row| Cell::text(&row.0));
    let figure = |figure: f64| match figure {
        ..0.0 => Cell::Number((figure * 100.0).round() / 100.0),
        _ if figure.fract() == 0.0 || figure >= 1000.0 => Cell::Count(figure.ceil() as u64),
        _ => Cell::Error(figure),
    };
    let sheet = columns
        .iter()
        .enumerate()
        .fold(sheet, |sheet, (index, name)| sheet.column(name, rows, |row| row.1.get(index).copied().map(figure)));
    println!("{}", sheet.render(Format::Markdown));
}

fn main() -> Result<()> {
    // SAFETY: nothing has run yet.
    unsafe { ulpmap::set_up_allocators() };
    let options = Options::parse();
    let can_run = |part: &Part| on_gpu() || ![Part::Gpu, Part::OwnCode, Part::Diff].contains(part);
    let all = || Part::value_variants().iter().copied().filter(can_run).collect();
    for part in options.part.map_or_else(all, |part| vec![part]) {
        assert!(can_run(&part), "this part needs a GPU");
        match part {
            Part::Gpu => gpu::run(&options)?,
            Part::OwnCode => gpu::own_code(&options),
            Part::Diff => compare::diffs(&options),
            Part::Formats => formats::run(&options)?,
            Part::Questions => questions::run(&options)?,
            Part::Boxes => boxes::run(&options)?,
            Part::Seeded => seeded::run(&options)?,
            Part::References => references::named(&options)?,
            Part::Grammar => references::seeded(&options),
            Part::Search => search::run(&options)?,
            Part::Commands => commands::run(&options),
            Part::Long => long::run(&options),
            Part::Compare => compare::records(&options),
            Part::Host => host::sweeps(&options)?,
            Part::Library => library::run(&options),
        }
    }
    Ok(())
}
