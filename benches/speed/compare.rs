//! `compare` and `report` on many runs, and `diff` on a GPU, each as a whole process.

use std::path::{Path, PathBuf};

use ulpmap::internals::store::read_folder;

use crate::{Options, table};

/// The runs are the named folders in turn, or else those of `results/` that have the whole catalogue for a GPU.
pub fn records(options: &Options) {
    let size = |folder: &PathBuf| read_folder(folder).map_or(0, |records| records.len());
    let mut folders: Vec<PathBuf> =
        options.subjects.iter().filter_map(|name| Path::new(name).canonicalize().ok()).collect();
    if options.subjects.is_empty() {
        let results = Path::new(env!("CARGO_MANIFEST_DIR")).join("results");
        let entries = std::fs::read_dir(&results).expect("the project has results");
        folders = entries.flatten().map(|entry| entry.path()).collect();
        let most = folders.iter().map(size).max().unwrap_or(0);
        folders.retain(|folder| 10 * size(folder) > 9 * most);
    }
    let row = |count: usize| {
        let runs: Vec<PathBuf> = folders.iter().cycle().take(count).cloned().collect();
        let seconds = |command: &[&str]| {
            options.run(3, &command.iter().map(PathBuf::from).chain(runs.clone()).collect::<Vec<_>>(), &[])
        };
        let commands: [&[&str]; 3] = [&["compare"], &["report", "--out", "a.html"], &["report", "--out", "a.md"]];
        let records = runs.iter().map(size).sum::<usize>() as f64;
        (count.to_string(), std::iter::once(records).chain(commands.map(seconds)).collect())
    };
    table("runs", &["records", "compare, s", "HTML, s", "Markdown, s"], &[2, 20, 200].map(row));
}

pub fn diffs(options: &Options) {
    let lines = [
        "expf --range 1:2 --against --mode fast",
        "expf --toolkit 12.2 --against --toolkit 13.0",
        "asinhf --toolkit 12.2 --against --toolkit 13.0",
        "expf --against --mode fast",
        "sinf --against --mode fast",
        "tgammaf --against --mode fast",
        "expf --against --on host",
        "sinf --against --on host",
    ];
    let row = |line: &str| {
        let arguments: Vec<&str> = ["diff", "--on", "cuda"].into_iter().chain(line.split(' ')).collect();
        (line.to_owned(), vec![options.run(3, &arguments, &[])])
    };
    table("ulpmap diff", &["seconds"], &lines.map(row));
}
