//! Shards merge into the record of an unsharded run, or are refused by name.

use std::fs;
use std::path::Path;
use std::process::Command;

use tempfile::tempdir;
use ulpmap::internals::exact::{Reference, parse_range};
use ulpmap::internals::float::{Inputs, Rounding, Span};
use ulpmap::internals::subject::Subject;
use ulpmap::internals::sweep::{Goal, Judge, Shard, Sweep, Tally};
use ulpmap::{Dtype, Dtypes};

use crate::common::{Whole, difference, host, program};
use crate::runs::{assert_same_records, expect, files, rebuilt, sweep};

const SMALL: &str = "expf --range 1:1.001";

fn shards(count: u32) -> impl Iterator<Item = Shard> {
    (1..=count).map(move |index| format!("{index}/{count}").parse().unwrap())
}

fn run_shard(words: &str, shard: impl std::fmt::Display, out: &Path) -> String {
    expect(0, &mut sweep(&format!("{words} --shard {shard}"), out))
}

fn merge(folders: &[&Path], out: &Path) -> Command {
    let mut command = Command::new(program());
    command.arg("merge").args(folders).arg("--out").arg(out);
    command
}

/// The message with which these folders are refused. No record is written.
fn refusal(folders: &[&Path]) -> String {
    let out = tempdir().unwrap();
    let text = expect(2, &mut merge(folders, out.path()));
    assert_eq!(fs::read_dir(out.path()).unwrap().count(), 0);
    text
}

#[test]
fn shards_tile_the_inputs_and_have_equal_shares_of_every_binade() {
    for inputs in
        [Inputs::all(), parse_range("-1e-40:3,7:7", Dtype::F32).unwrap(), parse_range("1:1", Dtype::F32).unwrap()]
    {
        for count in [1, 2, 7, 100] {
            let shares: Vec<Inputs> = shards(count).map(|shard| shard.of(&inputs)).collect();
            assert_eq!(shares.iter().map(Inputs::count).sum::<u64>(), inputs.count());
            assert_eq!(shares.iter().flat_map(Inputs::spans).copied().collect::<Inputs>(), inputs);
            for row in inputs.rows(Dtype::F32).map(Span::of_row) {
                let size = |inputs: &Inputs| inputs.within(row).map(Span::count).sum::<u64>();
                assert!(shares.iter().all(|share| size(share).abs_diff(size(&inputs) / u64::from(count)) <= 4));
            }
        }
    }
}

#[test]
fn merged_shards_give_the_unsharded_records() {
    let cases = [
        ("expf sqrtf floorf lgammaf powf(x,2.2) --metric abs,rel --range -1e-40:1e-40,0.99:1.01,88:89", 3),
        ("logf --mpfr-only --round down --range 0.999:1.001", 2),
        ("sinf --range 1:1.0000002", 5),
    ];
    for (words, count) in cases {
        let [odd, even, whole] = [(); 3].map(|()| tempdir().unwrap());
        for shard in shards(count) {
            run_shard(words, shard, [&even, &odd][shard.index() as usize % 2].path());
        }
        assert!(files(odd.path(), "json").is_empty() && files(odd.path(), "csv").is_empty());
        expect(0, &mut merge(&[even.path(), odd.path()], odd.path()));
        expect(0, &mut sweep(words, whole.path()));
        assert_same_records(odd.path(), whole.path());
        assert!(odd.path().join("summary.csv").exists());
    }
}

#[test]
fn joined_tallies_find_mismatches_and_plateaus_without_the_subject() {
    let (reference, goal, inputs) =
        (Reference::parse("x").unwrap(), Goal::default(), parse_range("1:1.03", Dtype::F32).unwrap());
    let off = |x: f32, steps: u32| f32::from_bits(x.to_bits() + steps);
    let subjects: [(&(dyn Fn(f32) -> f32 + Sync), bool); 4] = [
        // No shard has a plateau of its own, but together they do.
        (&|x| off(x, x.to_bits() % 2), true),
        // One shard has a plateau, and another a single larger error.
        (&|x| if x < 1.01 { off(x, 1) } else { off(x, 2 * u32::from(x == 1.025)) }, false),
        // Equal errors in several shards, of which the smallest input wins.
        (&|x| off(x, u32::from(x.to_bits() % 1000 == 7)), false),
        (&|x| [f32::NAN, f32::INFINITY].get(x.to_bits() as usize % 9973).copied().unwrap_or(x), true),
    ];
    for (subject, is_plateau) in subjects {
        let runner = host(subject);
        let (sweep, mut joined) = (Sweep::new(&runner, &reference, &goal), Tally::default());
        let judge = Judge { reference: &reference, goal: &goal };
        for shard in shards(3) {
            let mut tally = Tally::default();
            sweep.add(&mut tally, &shard.of(&inputs), None).unwrap();
            sweep.finish(&mut tally).unwrap();
            judge.join(&mut joined, tally);
        }
        let figures = judge.figures(&mut joined).unwrap();
        assert_eq!(difference(&figures, &sweep.mpfr_only(&inputs).unwrap(), 1.0), None);
        assert_eq!(figures.maximum.unwrap().plateau, is_plateau);
    }
}

#[test]
fn every_reference_is_given_back_by_its_text() {
    for reference in
        Subject::of_one_argument(Dtypes::F32).iter().map(|subject| subject.reference(Rounding::Up).unwrap())
    {
        let expr = |reference: &Reference| format!("{:?}", reference.expr(Rounding::Down));
        assert_eq!(expr(&Reference::parse(reference.text()).unwrap()), expr(&reference));
    }
}

#[test]
fn a_gap_is_named_and_complete_subjects_are_still_merged() {
    let out = tempdir().unwrap();
    shards(4).for_each(|shard| _ = run_shard("logf --range 1:1.001", shard, out.path()));
    shards(4).step_by(2).for_each(|shard| _ = run_shard(SMALL, shard, out.path()));
    let text = expect(2, &mut merge(&[out.path()], out.path()));
    assert!(text.contains("expf: gap: missing shard 2/4, 4/4") && text.contains("Failed: expf\n"), "{text}");
    assert_eq!(files(out.path(), "json").len(), 1);
}

#[test]
fn overlaps_and_mixed_options_are_refused_by_name() {
    let first = tempdir().unwrap();
    run_shard(SMALL, "1/2", first.path());
    let cases = [
        ("", "1/2", "overlap: shard 1/2 is both"),
        ("", "2/3", "number of shards, 1/2 against 2/3"),
        (" --metric abs", "2/2", "their metrics"),
        (" --mpfr-only", "2/2", r#"method "screen" against "mpfr-only""#),
        (" --round up", "2/2", r#"rounding "nearest" against "up""#),
        (" --range 2:2", "2/2", "differ in spans"),
    ];
    for (option, shard, message) in cases {
        let second = tempdir().unwrap();
        run_shard(&format!("{SMALL}{option}"), shard, second.path());
        let text = refusal(&[first.path(), second.path()]);
        assert!(text.contains(message) && text.contains(files(second.path(), "shard")[0].to_str().unwrap()), "{text}");
    }
}

#[test]
fn shards_of_two_builds_are_refused() {
    let (out, binaries) = (tempdir().unwrap(), tempdir().unwrap());
    let other = binaries.path().join("ulpmap");
    rebuilt(&program(), &other);
    run_shard(SMALL, "1/2", out.path());
    expect(0, Command::new(&other).args(sweep(&format!("{SMALL} --shard 2/2"), out.path()).get_args()));
    let text = refusal(&[out.path()]);
    assert!(text.contains("mixed builds") && text.contains("ulpmap build"), "{text}");

    // The build that merges may be another, such as one without the cuda feature.
    run_shard(SMALL, "2/2", out.path());
    expect(0, Command::new(&other).args(merge(&[out.path()], out.path()).get_args()));
}

#[test]
fn a_damaged_shard_or_an_empty_folder_is_refused() {
    let out = tempdir().unwrap();
    assert!(refusal(&[out.path()]).contains("has no shard"));
    run_shard(SMALL, "1/1", out.path());
    let path = files(out.path(), "shard").remove(0);
    let bytes = fs::read(&path).unwrap();
    for length in [bytes.len() - 1, 100, 0] {
        fs::write(&path, &bytes[..length]).unwrap();
        assert!(refusal(&[out.path()]).contains("it is damaged; run that shard again"));
    }
}

#[test]
fn a_shard_that_does_not_exist_is_bad_usage() {
    let out = tempdir().unwrap();
    for shard in ["0/2", "3/2", "1/0", "2", "1/10001", "a/b"] {
        assert!(expect(2, &mut sweep(&format!("{SMALL} --shard {shard}"), out.path())).contains("K from 1 to N"));
    }
}
