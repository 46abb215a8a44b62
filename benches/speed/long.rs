//! What checkpoints and shards cost, on the default device.

use std::process::Command;

use crate::{Options, process, table};

const SHARDS: usize = 4;

/// The seconds of a whole sweep in one part, with its checkpoints, of each of its shards, and of their merging.
pub fn run(options: &Options) {
    let subjects = if options.subjects.is_empty() { &["expf".into(), "sqrtf".into()][..] } else { &options.subjects };
    let row = |subject: &String| {
        let folder = tempfile::tempdir().expect("there is a temporary folder");
        let time = |words: &[&str]| process(Command::new(&options.program).args(words).arg("--out").arg(folder.path()));
        let mut times = vec![time(&["sweep", subject, "--checkpoint-every", "86400"]), time(&["sweep", subject])];
        let shards: Vec<f64> =
            (1..=SHARDS).map(|index| time(&["sweep", subject, "--shard", &format!("{index}/{SHARDS}")])).collect();
        times.extend([f64::min, f64::max].map(|pick| shards.iter().copied().fold(shards[0], pick)));
        times.push(time(&["merge", &folder.path().to_string_lossy()]));
        (subject.clone(), times)
    };
    let columns = ["one part", "with checkpoints", "quickest shard", "slowest shard", "merge"];
    table("seconds", &columns, &subjects.iter().map(row).collect::<Vec<_>>());
}
