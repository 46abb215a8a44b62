//! The command line. Each command checks its options before any long work.

mod check;
mod compare;
mod diff;
mod documented;
mod eval;
mod failure;
mod list;
mod meant;
mod merge;
mod progress;
mod questions;
mod report;
mod search;
mod session;
mod setup;
mod storage;
mod subjects;
mod sweep;
mod user_code;

use std::io::Write;
use std::process::ExitCode;

use clap::{Args, Parser, Subcommand};

pub use self::failure::for_python;
pub use self::session::{Finder, Results, Session, Wanted};
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::report::{Format, Sheet, describe, escape_markdown};
use crate::subject::Subject;

/// Exact error figures for math functions in float and narrower formats, over all inputs.
#[derive(Parser)]
#[command(
    version,
    after_help = "Exit status: 0 done; 1 a bound is broken, or outputs differ; 2 bad usage or input; 3 a failure of the device, the system or the subject."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    List(list::List),
    Sweep(sweep::Sweep),
    Eval(eval::Eval),
    Check(check::Check),
    Merge(merge::Merge),
    Diff(diff::Diff),
    Compare(compare::Compare),
    Report(report::Report),
    Search(search::Search),
}

/// Runs the command line of this process.
pub fn main() -> ExitCode {
    ExitCode::from(main_in(Session { arguments: std::env::args_os().collect(), ..Session::default() }))
}

/// Runs a session's command, and gives the exit status.
pub fn main_in(session: Session) -> u8 {
    session.enter(|| dispatch().unwrap_or_else(|error| failure::complain(&error))).0
}

/// Runs the command of a session that keeps its results.
pub fn run(session: Session) -> Result<Results> {
    let (status, results) = session.enter(dispatch);
    let mut results = results.unwrap_or_default();
    status.and(results.failure.take().map_or(Ok(results), Err))
}

/// The program prints a mistake in its options, or its help, and ends. A session that keeps its results gets an error.
fn refuse(mistake: clap::Error) -> Error {
    if !Session::keeps_results() {
        mistake.exit();
    }
    let text = mistake.render().to_string();
    let lines = text.lines().take_while(|line| !line.starts_with("Usage:") && !line.starts_with("For more"));
    let lines: Vec<&str> = lines.map(str::trim).filter(|line| !line.is_empty() && !line.contains("'-- ")).collect();
    Error::input(lines.join("\n").trim_start_matches("error: "))
}

fn dispatch() -> Result<u8> {
    match Cli::try_parse_from(&Session::current().arguments).map_err(refuse)?.command {
        Command::List(list) => list.run(),
        Command::Sweep(sweep) => sweep.run(),
        Command::Eval(eval) => eval.run(),
        Command::Check(check) => check.run(),
        Command::Merge(merge) => merge.run(),
        Command::Diff(diff) => diff.run(),
        Command::Compare(compare) => compare.run(),
        Command::Report(report) => report.run(),
        Command::Search(search) => search.run(),
    }
}

/// Writes a line to standard error, which may be closed.
fn say(message: impl std::fmt::Display) {
    _ = writeln!(std::io::stderr(), "{message}");
}

/// The engine's device and build, as they apply to `subject`, in a line.
fn place(engine: &Engine, subject: Option<&Subject>) -> Result<String> {
    let device = engine.device()?;
    let platform = subject.map_or(Ok(device.platform().clone()), |subject| device.platform_of(subject))?;
    let why = if engine.setup().lacks_driver() { " (this machine has a GPU, but no libcuda.so.1)" } else { "" };
    Ok(describe(&platform, engine.setup().rounding) + why)
}

/// Where results go.
#[derive(Args)]
struct Output {
    /// The format of standard output. table and markdown round errors up to three digits
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
}

impl Output {
    /// Says a line for people: on standard output beside a brief table, and otherwise on standard error.
    fn remark(&self, line: &str) -> Result<()> {
        match self.format {
            Format::Table => print(&format!("{line}\n")),
            Format::Markdown => print(&format!("{}\n\n", escape_markdown(line))),
            Format::Csv | Format::Json => {
                say(line);
                Ok(())
            }
        }
    }

    /// Says where the run is, and then `rest`. The user's code shows its build, and its reference.
    fn heading(&self, engine: &Engine, subjects: &[&Subject], rest: &str) -> Result<()> {
        self.remark(&(place(engine, subjects.first().copied())? + rest))?;
        match subjects
            .first()
            .filter(|subject| subject.standard.is_none() && subjects.iter().all(|other| other.name == subject.name))
        {
            Some(subject) => {
                self.remark(&format!("Reference: {}", subject.reference_text(engine.setup().rounding)?.trim()))
            }
            None => Ok(()),
        }
    }

    /// Prints the table that `sheet` gives for a format, and the notes below it.
    fn table(&self, sheet: impl Fn(Format) -> Sheet, notes: &[String]) -> Result<()> {
        Session::keep(|results| results.sheet = sheet(Format::Json));
        print(&sheet(self.format).render(self.format))?;
        if self.format.is_brief() && !notes.is_empty() {
            print("\n")?;
        }
        notes.iter().try_for_each(|note| self.remark(note))
    }
}

/// The line that names the functions that the device lacks, if there are any.
fn absent_note(absent: &[String]) -> Option<String> {
    (!absent.is_empty()).then(|| format!("Absent here: {}", absent.join(", ")))
}

/// Writes to standard output. A reader that has gone is no failure.
fn print(text: &str) -> Result<()> {
    if Session::keep(|results| results.text += text) {
        return Ok(());
    }
    let mut out = std::io::stdout().lock();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(cause) if cause.kind() != std::io::ErrorKind::BrokenPipe => {
            Err(Error::system(format!("cannot write the output: {cause}")))
        }
        _ => Ok(()),
    }
}
