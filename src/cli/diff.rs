//! `ulpmap diff`

use std::ffi::OsString;

use clap::parser::ValueSource;
use clap::{Args, CommandFactory, FromArgMatches, Parser};

use super::setup::SetupOptions;
use super::subjects::{Subjects, jobs};
use super::{Output, failure, place, refuse, say};
use crate::engine::{Batch, Job};
use crate::error::{Error, Result};
use crate::float::Dtypes;
use crate::report;
use crate::subject::Subject;

/// Run two subjects on every input, count where they differ and which is closer, and exit with 1 if they differ
#[derive(Args)]
#[command(
    override_usage = "ulpmap diff [SUBJECT]... [OPTIONS] --against [SUBJECT]... [OPTIONS]",
    after_help = "\
Examples:
  ulpmap diff asinhf --toolkit 12.2 --against --toolkit 13.0
  ulpmap diff expf logf --against --mode fast
  ulpmap diff expf --against --on host
  ulpmap diff expf --against __expf --range -10:10"
)]
pub struct Diff {
    /// All that follows is the second side: its subjects, device and build. What it leaves out is as on the first
    #[arg(long, required = true, num_args = 0.., allow_hyphen_values = true, value_name = "SECOND")]
    against: Vec<OsString>,
    #[command(flatten)]
    first: Side,
}

/// What may stand on either side of --against.
#[derive(Parser)]
#[command(name = "ulpmap diff ... --against", no_binary_name = true, about = None, long_about = None)]
struct Side {
    /// Only the inputs from LO to HI, inclusive, on both sides; repeat it for several ranges [default: all]
    #[arg(long, value_name = "LO:HI", allow_hyphen_values = true)]
    range: Vec<String>,
    /// Send every two different outputs to MPFR: the same figures, far more slowly
    #[arg(long)]
    mpfr_only: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    subjects: Subjects,
    #[command(flatten)]
    setup: SetupOptions,
}

impl Diff {
    pub fn run(self) -> Result<u8> {
        let matches = Side::command().try_get_matches_from(self.against).map_err(refuse)?;
        let given = |option: &str| matches.value_source(option) == Some(ValueSource::CommandLine);
        let (first, second) = (self.first, Side::from_arg_matches(&matches).map_err(refuse)?);
        let output = if given("format") { second.output } else { first.output };
        let (ranges, mpfr_only) = ([first.range, second.range].concat(), first.mpfr_only || second.mpfr_only);
        let sides = [first.subjects.clone(), second.subjects.following(&first.subjects)?];
        let mut named = [sides[0].of_one_argument()?, sides[1].of_one_argument()?];
        if (sides[0].is_whole_library()? || sides[1].is_whole_library()?) && named.each_ref().map(Vec::len) != [1, 1] {
            named = in_common(named)?;
        }
        let is_catalogue = named.iter().all(Vec::is_empty);
        if is_catalogue {
            named[0] = sides[0].catalogue(Subject::of_one_argument)?;
        }
        let subjects = paired(named)?;
        let engines = [
            first.setup.clone().engine(&subjects[0]),
            second.setup.following(&first.setup, given).engine(&subjects[1]),
        ];
        let [ours, theirs] = subjects.map(|subjects| jobs(subjects, &ranges, |job| Job { mpfr_only, ..job }));
        let mut pairs: Vec<[Job; 2]> = ours?.into_iter().zip(theirs?).map(Into::into).collect();

        let mut absent = Vec::new();
        for (side, engine) in engines.iter().enumerate() {
            absent.extend(engine.admit(&mut pairs.iter().map(|pair| pair[side].clone()).collect(), is_catalogue)?);
            pairs.retain(|pair| !absent.contains(&pair[side].subject.title()));
        }
        for (side, name) in ["First: ", "Second:"].into_iter().enumerate() {
            output
                .remark(&format!("{name} {}", place(&engines[side], pairs.first().map(|pair| &pair[side].subject))?))?;
        }

        let Batch { done: rows, failures } = engines[0].diff(&engines[1], &pairs);
        let notes: Vec<String> = report::diff_notes(&rows).into_iter().chain(failure::note(&failures)).collect();
        output.table(|format| report::diff_table(&rows, format), &notes)?;
        if !absent.is_empty() {
            say(format_args!("Absent on a side: {}", absent.join(", ")));
        }
        Ok(failure::status(&failures).max(rows.iter().any(|row| row.figures.differing.value > 0).into()))
    }
}

/// The functions that both sides have, where one is a whole library. A side that names none has the catalogue.
fn in_common(sides: [Vec<Subject>; 2]) -> Result<[Vec<Subject>; 2]> {
    let [first, second] =
        sides.map(|subjects| if subjects.is_empty() { Subject::of_one_argument(Dtypes::F32) } else { subjects });
    let pair = |ours: Subject| Some((second.iter().find(|theirs| theirs.name == ours.name)?.clone(), ours));
    let (theirs, ours): (Vec<_>, Vec<_>) = first.into_iter().filter_map(pair).unzip();
    if ours.is_empty() { Err(Error::input("the two sides have no function in common")) } else { Ok([ours, theirs]) }
}

/// The subjects of both sides, as many on each. A side that names none has those of the other.
fn paired([first, second]: [Vec<Subject>; 2]) -> Result<[Vec<Subject>; 2]> {
    match (first.len(), second.len()) {
        (_, 0) => Ok([first.clone(), first]),
        (0, _) => Ok([second.clone(), second]),
        (ours, theirs) if ours == theirs || ours.min(theirs) == 1 => {
            Ok([first, second].map(|subjects| subjects.into_iter().cycle().take(ours.max(theirs)).collect()))
        }
        (ours, theirs) => Err(Error::input(format!(
            "there are {ours} subjects before --against and {theirs} after it; name as many on each side, or just one"
        ))),
    }
}
