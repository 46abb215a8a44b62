//! The command line. Each command checks its options before any long work.

mod batch;
mod check;
mod compare;
mod diff;
mod eval;
mod list;
mod merge;
mod own;
mod place;
mod report;
mod search;
mod storage;
mod subjects;
mod sweep;

use std::io::Write;
use std::process::ExitCode;

use clap::{Args, Parser, Subcommand};

use crate::check::Work;
use crate::device::Device;
use crate::error::{Error, Result};
use crate::float::Rounding;
use crate::report::{Format, Sheet, describe, escape_markdown};

/// Exact error figures for single-precision math functions, over all 2^32 inputs.
#[derive(Parser)]
#[command(
    version,
    after_help = "Exit status: 0 done; 1 a bound is broken, or outputs differ; 2 bad usage or input; 3 a device or system failure."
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

/// Runs the program.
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
    ExitCode::from(status.unwrap_or_else(|error| complain(&error)))
}

/// Writes a line to standard error, which may be closed.
fn say(message: impl std::fmt::Display) {
    _ = writeln!(std::io::stderr(), "{message}");
}

/// Reports an error, and gives its exit status.
fn complain(error: &Error) -> u8 {
    say(format_args!("error: {error}"));
    error.exit_status()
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

    /// Says where the run is, and then `rest`. The user's own code shows its own build, and its reference.
    fn heading(&self, device: &dyn Device, first: Option<&Work>, rounding: Rounding, rest: &str) -> Result<()> {
        let (platform, reference) = match first {
            Some(Work::Sweep(subject)) if subject.entry().is_none() => {
                (device.platform_of(subject), Some(subject.reference.text()))
            }
            Some(Work::Search(target)) => (target.platform(device), target.own_reference()),
            _ => (device.platform().clone(), None),
        };
        self.remark(&(describe(&platform, rounding) + rest))?;
        reference.map_or(Ok(()), |reference| self.remark(&format!("Reference: {reference}")))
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
