//! The command line. Each command checks its options before any long work.

mod check;
mod compare;
mod diff;
mod eval;
mod failure;
mod list;
mod meant;
mod merge;
mod progress;
mod report;
mod search;
mod setup;
mod storage;
mod subjects;
mod sweep;
mod user_code;

use std::io::Write;
use std::process::ExitCode;

use clap::{Args, Parser, Subcommand};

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
    let status = match Cli::parse().command {
        Command::List(list) => list.run(),
        Command::Sweep(sweep) => sweep.run(),
        Command::Eval(eval) => eval.run(),
        Command::Check(check) => check.run(),
        Command::Merge(merge) => merge.run(),
        Command::Diff(diff) => diff.run(),
        Command::Compare(compare) => compare.run(),
        Command::Report(report) => report.run(),
        Command::Search(search) => search.run(),
    };
    ExitCode::from(status.unwrap_or_else(|error| failure::complain(&error)))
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

    /// Prints a table, and the notes below it.
    fn table(&self, sheet: &Sheet, notes: &[String]) -> Result<()> {
        print(&sheet.render(self.format))?;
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
    let mut out = std::io::stdout().lock();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(cause) if cause.kind() != std::io::ErrorKind::BrokenPipe => {
            Err(Error::system(format!("cannot write the output: {cause}")))
        }
        _ => Ok(()),
    }
}
