//! An interrupted run goes on where it stopped, and gives the record of an unbroken one.

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::Duration;

use tempfile::tempdir;
use ulpmap::Dtype;
use ulpmap::internals::enclosure::Enclosure;
use ulpmap::internals::exact::{Reference, parse_range};
use ulpmap::internals::float::Rounding;
use ulpmap::internals::sweep::{Goal, Pace, Sweep, Tally};

use crate::common::{Whole, difference, host, program, table};
use crate::runs::{assert_same_records, expect, files, rebuilt, sweep};

const SIGKILL: i32 = 9;
const SIGTERM: i32 = 15;
const OFTEN: &str = "--checkpoint-every 0.002";
const AUDIT: &str = "expf --mpfr-only --range 1:1.04";

fn often(words: &str, out: &Path) -> Command {
    sweep(&format!("{words} {OFTEN}"), out)
}

/// Starts a command, and sends it a signal at `delay` after it has written a checkpoint.
fn interrupt(mut command: Command, out: &Path, signal: i32, delay: Duration) {
    let state = || files(out, "checkpoint").into_iter().map(|path| fs::read(path).ok()).collect::<Vec<_>>();
    let before = state();
    let mut child = command.env("RAYON_NUM_THREADS", "2").stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    while state() == before {
        assert_eq!(child.try_wait().unwrap(), None, "the run ended before a checkpoint");
        sleep(Duration::from_micros(200));
    }
    sleep(delay);
    match signal {
        SIGKILL => child.kill().unwrap(),
        _ => _ = expect(0, Command::new("sh").args(["-c", &format!("kill -{signal} {}", child.id())])),
    }
    assert_eq!(child.wait().unwrap().signal(), Some(signal), "the run ended before the signal");
}

/// The checkpoint that [`AUDIT`] leaves when it is killed.
fn interrupted_audit(out: &Path) -> PathBuf {
    interrupt(often(AUDIT, out), out, SIGKILL, Duration::ZERO);
    files(out, "checkpoint").remove(0)
}

fn assert_is_the_audit(out: &Path) {
    let unbroken = tempdir().unwrap();
    expect(0, &mut sweep(&AUDIT.replace(" --mpfr-only", ""), unbroken.path()));
    assert_same_records(out, unbroken.path());
}

#[test]
fn a_run_that_is_killed_twenty_times_ends_with_the_unbroken_record() {
    let mut random = fastrand::Rng::with_seed(7);
    for words in ["logf --mpfr-only --range 0.95:1.1", "sinf sqrtf --metric abs --range 1e-3:1e3"] {
        let (broken, unbroken) = (tempdir().unwrap(), tempdir().unwrap());
        for _ in 0..20 {
            let delay = Duration::from_micros(random.u64(..8000));
            interrupt(
                often(words, broken.path()),
                broken.path(),
                [SIGKILL, SIGKILL, SIGTERM][random.usize(..3)],
                delay,
            );
        }
        let text = expect(0, &mut sweep(words, broken.path()));
        assert!(text.contains("going on from a checkpoint"), "{text}");
        expect(0, &mut sweep(&words.replace(" --mpfr-only", ""), unbroken.path()));
        assert_same_records(broken.path(), unbroken.path());
        assert_eq!(files(broken.path(), "checkpoint"), [] as [PathBuf; 0]);
    }
}

#[test]
fn a_search_that_is_killed_ends_with_the_unbroken_figures() {
    let search = |out: &Path, words: &str| {
        let mut command = Command::new(program());
        command.args(format!("search powf --on host --samples 3e7 --seed 5 {words} --out").split_whitespace()).arg(out);
        command
    };
    let (broken, unbroken, mut random) = (tempdir().unwrap(), tempdir().unwrap(), fastrand::Rng::with_seed(8));
    for _ in 0..8 {
        interrupt(search(broken.path(), OFTEN), broken.path(), SIGKILL, Duration::from_micros(random.u64(..8000)));
    }
    assert!(expect(0, &mut search(broken.path(), "")).contains("going on from a checkpoint"));
    expect(0, &mut search(unbroken.path(), ""));
    let [resumed, whole] = [&broken, &unbroken].map(|out| {
        let mut rows = table(&fs::read_to_string(out.path().join("search.csv")).unwrap());
        rows[0].remove("seconds").map(|_| rows).unwrap()
    });
    assert_eq!((resumed, files(broken.path(), "checkpoint")), (whole, vec![]));
}

#[test]
fn an_unfinished_run_leaves_no_record_and_no_summary() {
    let out = tempdir().unwrap();
    interrupted_audit(out.path());
    assert!(files(out.path(), "json").is_empty() && files(out.path(), "csv").is_empty());
}

#[test]
fn a_checkpoint_of_other_work_is_neither_used_nor_removed() {
    let out = tempdir().unwrap();
    let checkpoint = interrupted_audit(out.path());
    let others = [("expf", "fabsf"), ("1.04", "1.001"), (" --mpfr-only", ""), ("expf", "expf --round up")];
    for words in others.map(|(own, other)| AUDIT.replace(own, other)) {
        assert!(!expect(0, &mut sweep(&words, out.path())).contains("checkpoint"), "{words}");
        assert!(checkpoint.exists(), "{words}");
    }
}

#[test]
fn a_checkpoint_is_not_used_by_another_build_or_with_another_libm() {
    let (out, binaries) = (tempdir().unwrap(), tempdir().unwrap());
    let maps = fs::read_to_string("/proc/self/maps").unwrap();
    let libc = maps.split_whitespace().find(|word| word.contains("/libc.so") || word.contains("/libc-")).unwrap();
    rebuilt(&Path::new(libc).with_file_name("libm.so.6"), &binaries.path().join("libm.so.6"));
    rebuilt(&program(), &binaries.path().join("ulpmap"));
    interrupted_audit(out.path());

    let mut audit = sweep(AUDIT, out.path());
    let text = expect(0, Command::new(binaries.path().join("ulpmap")).args(audit.get_args()));
    assert!(text.contains("starting afresh") && text.contains("ulpmap build"), "{text}");
    files(out.path(), "checkpoint").iter().for_each(|path| fs::remove_file(path).unwrap());
    interrupted_audit(out.path());
    let text = expect(0, audit.env("LD_LIBRARY_PATH", binaries.path()));
    assert!(text.contains("starting afresh") && text.contains("libm build"), "{text}");
}

#[test]
fn a_damaged_checkpoint_is_not_used() {
    let out = tempdir().unwrap();
    let checkpoint = interrupted_audit(out.path());
    let mut bytes = fs::read(&checkpoint).unwrap();
    *bytes.iter_mut().nth_back(20).unwrap() ^= 1;
    fs::write(&checkpoint, bytes).unwrap();
    assert!(expect(0, &mut sweep(AUDIT, out.path())).contains("it is damaged"));
    assert_is_the_audit(out.path());
}

#[test]
fn a_full_disk_fails_the_run_but_shows_its_figures_and_keeps_its_checkpoint() {
    let out = tempdir().unwrap();
    let before = fs::read(interrupted_audit(out.path())).unwrap();
    let mut full = Command::new("sh");
    full.args(["-c", r#"trap '' XFSZ; ulimit -f 0; exec "$0" "$@""#]).arg(program());
    let text = expect(3, full.args(sweep(&format!("{AUDIT} --checkpoint-every 0.05"), out.path()).get_args()));
    assert!(text.contains("max ulp") || text.contains("max_ulp"), "{text}");
    assert!(text.contains("Failed: expf") && text.matches("without a new checkpoint").count() == 1, "{text}");
    assert_eq!(fs::read(&files(out.path(), "checkpoint")[0]).unwrap(), before);
    assert_eq!(fs::read_dir(out.path()).unwrap().count(), 1);

    assert!(expect(0, &mut sweep(AUDIT, out.path())).contains("going on from a checkpoint"));
    assert_is_the_audit(out.path());
}

#[test]
fn a_failing_subject_is_named_and_the_others_finish_and_are_not_repeated() {
    let (out, words) = (tempdir().unwrap(), "expf logf sinf --range 1:1.1 --shard 1/1");
    expect(0, &mut sweep(words, out.path()));
    let shards = files(out.path(), "shard");
    shards.iter().for_each(|path| fs::remove_file(path).unwrap());
    fs::create_dir(&shards[1]).unwrap();
    let text = expect(3, &mut often(words, out.path()));
    assert!(text.contains("Failed: logf\n") && text.contains("error: logf: cannot write"), "{text}");
    assert!(shards[0].is_file() && shards[2].is_file());
    assert_eq!(files(out.path(), "checkpoint").len(), 3);

    fs::remove_dir(&shards[1]).unwrap();
    expect(0, &mut sweep(words, out.path()));
    assert!(shards[1].is_file() && files(out.path(), "checkpoint").is_empty());
}

#[test]
fn runs_that_write_one_folder_at_once_all_keep_their_results() {
    let (shared, apart) = (tempdir().unwrap(), tempdir().unwrap());
    let runs = ["expf logf", "sinf expf", "expf --round up", "expf logf"].map(|words| format!("{words} --range 1:1.1"));
    std::thread::scope(|scope| {
        runs.iter().for_each(|words| _ = scope.spawn(|| expect(0, &mut often(words, shared.path()))));
    });
    runs.iter().for_each(|words| _ = expect(0, &mut sweep(words, apart.path())));
    assert_same_records(shared.path(), apart.path());
    assert_eq!(fs::read_to_string(shared.path().join("summary.csv")).unwrap().lines().count(), 1 + 4);
}

#[test]
fn closed_pipes_do_not_stop_a_run() {
    let (out, (reader, writer)) = (tempdir().unwrap(), std::io::pipe().unwrap());
    drop(reader);
    expect(0, sweep(AUDIT, out.path()).stdout(writer.try_clone().unwrap()).stderr(writer));
    assert_is_the_audit(out.path());
}

#[test]
fn a_swift_device_takes_one_part_unless_that_proves_slow() {
    let (runner, reference) = (host(|x| 1.0 / x.sqrt()), Reference::parse("1 / sqrt(x)").unwrap());
    let (goal, inputs) = (Goal::default(), parse_range("1:1.001,2:2.003", Dtype::F32).unwrap());
    let (sweep, enclosure) =
        (Sweep::new(&runner, &reference, &goal), Enclosure::new(&reference, &inputs, Rounding::Nearest));
    for (part, is_whole) in [(Duration::from_secs(600), true), (Duration::from_nanos(1), false)] {
        let (mut tally, mut parts) = (Tally::default(), 1);
        sweep
            .add_in_parts(&mut tally, &inputs, Some(&enclosure), Pace { part, is_swift: true }, |_| parts += 1)
            .unwrap();
        assert_eq!(parts == 1, is_whole);
        assert_eq!(difference(&sweep.finish(&mut tally).unwrap(), &sweep.mpfr_only(&inputs).unwrap(), 1.0), None);
    }
}

#[test]
fn a_slow_subject_has_parts_from_the_start() {
    let runner = host(|x| {
        sleep(Duration::from_micros(50));
        x
    });
    let (reference, goal, inputs) =
        (Reference::parse("x").unwrap(), Goal::default(), parse_range("1:1.001", Dtype::F32).unwrap());
    let (enclosure, mut parts) = (Enclosure::new(&reference, &inputs, Rounding::Nearest), 1);
    let pace = Pace { part: Duration::from_millis(50), is_swift: false };
    let sweep = Sweep::new(&runner, &reference, &goal);
    sweep.add_in_parts(&mut Tally::default(), &inputs, Some(&enclosure), pace, |_| parts += 1).unwrap();
    assert!(parts > 4, "{parts}");
}
