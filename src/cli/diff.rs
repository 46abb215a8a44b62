//! `ulpmap diff`

use std::ffi::OsString;

use clap::parser::ValueSource;
use clap::{Args, CommandFactory, FromArgMatches, Parser};

use super::batch::{Failures, Progress};
use super::place::Place;
use super::subjects::Subjects;
use super::{Output, say};
use crate::device::Device;
use crate::error::{Error, Result};
use crate::exact::parse_range;
use crate::float::Inputs;
use crate::record::Observer;
use crate::report::{self, DiffRow};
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
    #[command(flatten)]
    subjects: Subjects,
    /// Only the floats from LO to HI, inclusive, on both sides; repeat it for several ranges [default: all 2^32 inputs]
    #[arg(long, value_name = "LO:HI", allow_hyphen_values = true)]
    range: Vec<String>,
    /// Send every two different outputs to MPFR: the same figures, far more slowly
    #[arg(long)]
    mpfr_only: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    place: Place,
}

impl Diff {
    pub fn run(self) -> Result<u8> {
        let matches = Side::command().get_matches_from(self.against);
        let given = |option: &str| matches.value_source(option) == Some(ValueSource::CommandLine);
        let (first, second) = (self.first, Side::from_arg_matches(&matches).unwrap_or_else(|error| error.exit()));
        let output = if given("format") { second.output } else { first.output };
        let (ranges, mpfr_only) = ([first.range, second.range].concat().join(","), first.mpfr_only || second.mpfr_only);
        let inputs = if ranges.is_empty() { Inputs::all() } else { parse_range(&ranges)? };
        let named = [first.subjects.named()?, second.subjects.named()?];
        let is_catalogue = named.iter().all(Vec::is_empty);
        let mut pairs = pairs(named)?;
        let places = [first.place.clone(), second.place.following(&first.place, given)];
        let opened = [places[0].open()?, places[1].open()?];
        let devices: [&dyn Device; 2] = [&*opened[0], &*opened[1]];

        let lacking = |pair: &[Subject; 2]| (0..2).find(|&side| !devices[side].has(&pair[side]));
        let absent: Vec<_> = pairs.extract_if(.., |pair| lacking(pair).is_some()).collect();
        if let Some((pair, side)) =
            absent.iter().find_map(|pair| Some((pair, lacking(pair)?))).filter(|_| !is_catalogue)
        {
            return Err(devices[side].platform().lacks(&pair[side].name));
        }
        for (side, name) in ["First: ", "Second:"].into_iter().enumerate() {
            let platform =
                pairs.first().map_or(devices[side].platform().clone(), |pair| devices[side].platform_of(&pair[side]));
            output.remark(&format!("{name} {}", report::describe(&platform, places[side].round)))?;
        }

        let progress = Progress::new(inputs.count() * pairs.len() as u64);
        let measure = |pair: &[Subject; 2]| {
            let runners = [devices[0].load(&pair[0])?, devices[1].load(&pair[1])?];
            let reference = pair[0].reference_under(places[0].round);
            let diff = crate::diff::Diff {
                runners: [&*runners[0], &*runners[1]],
                reference: &reference,
                progress: &|inputs| progress.advance(inputs),
            };
            let outcome = if mpfr_only { diff.mpfr_only(&inputs) } else { diff.screened(&inputs) }?;
            if pair[1].reference_under(places[1].round).text() != reference.text() {
                progress.say(format_args!(
                    "note: {} is held to the first side's reference, {}",
                    pair[1].name,
                    reference.text()
                ));
            }
            Ok(DiffRow {
                names: pair.each_ref().map(|subject| subject.name.clone()),
                platforms: [0, 1].map(|side| devices[side].platform_of(&pair[side])),
                reference: reference.text().into(),
                inputs: inputs.clone(),
                outcome,
            })
        };
        let overlap = devices[0].overlap().min(devices[1].overlap());
        let results = progress.each(&pairs, overlap, |pair| &pair[0].name, measure);
        let mut failures = Failures::default();
        let rows: Vec<DiffRow> =
            pairs.iter().zip(results).filter_map(|(pair, result)| failures.sift(&pair[0].name, result)).collect();
        let notes: Vec<String> = report::diff_notes(&rows).into_iter().chain(failures.note()).collect();
        output.table(&report::diff_table(&rows, output.format), &notes)?;
        if !absent.is_empty() {
            let names: Vec<&str> = absent.iter().map(|pair| pair[0].name.as_str()).collect();
            say(format_args!("Absent on a side: {}", names.join(", ")));
        }
        let differ = rows.iter().any(|row| row.outcome.differing.value > 0);
        Ok(failures.complain().max(differ.into()))
    }
}

/// Each subject of the first side with its counterpart. A side that names none has those of the other.
fn pairs([first, second]: [Vec<Subject>; 2]) -> Result<Vec<[Subject; 2]>> {
    let twice = |subjects: Vec<Subject>| Ok(subjects.into_iter().map(|own| [own.clone(), own]).collect());
    match (first.len(), second.len()) {
        (0, 0) => twice(Subject::all()),
        (_, 0) => twice(first),
        (0, _) => twice(second),
        (ours, theirs) if ours == theirs || ours.min(theirs) == 1 => Ok((0..ours.max(theirs))
            .map(|index| [first[index % ours].clone(), second[index % theirs].clone()])
            .collect()),
        (ours, theirs) => Err(Error::input(format!(
            "there are {ours} subjects before --against and {theirs} after it; name as many on each side, or just one"
        ))),
    }
}
