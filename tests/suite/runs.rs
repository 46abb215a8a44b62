//! Running the program on the host, and reading what it stored.

use std::path::{Path, PathBuf};
use std::process::Command;

use ulpmap::record::{Record, read_folder};

use crate::common::program;

/// `ulpmap sweep` on the host, with these words as its arguments.
pub fn sweep(words: &str, out: &Path) -> Command {
    let mut command = Command::new(program());
    command.args(["sweep", "--on", "host"]).args(words.split(' ')).arg("--out").arg(out);
    command
}

/// Runs a command, which must end with this status. Gives its standard output, and then its standard error.
#[track_caller]
pub fn expect(status: i32, command: &mut Command) -> String {
    let output = command.output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.code(), Some(status), "{command:?}\n{text}");
    text
}

pub fn files(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    let mut paths: Vec<PathBuf> = paths.filter(|path| path.extension().is_some_and(|own| own == extension)).collect();
    paths.sort();
    paths
}

/// A copy of a binary with one more byte: it does the same, and is another build.
pub fn rebuilt(original: &Path, copy: &Path) {
    // Another process writes it, since a file that this one has had open may be busy in a child of another test.
    expect(0, Command::new("sh").args(["-c", r#"cp "$0" "$1" && echo >> "$1""#]).args([original, copy]));
}

#[track_caller]
pub fn assert_same_records(folder: &Path, expected: &Path) {
    let [found, expected]: [Vec<Record>; 2] =
        [folder, expected].map(|folder| read_folder(folder).unwrap().into_iter().map(Result::unwrap).collect());
    assert!(!expected.is_empty() && found.len() == expected.len(), "{} of {}", found.len(), expected.len());
    for (found, expected) in found.iter().zip(&expected) {
        assert_eq!(found.difference(expected), None, "{}", found.identity.function);
        assert_eq!((found.looks_flushed, &found.code), (expected.looks_flushed, &expected.code));
    }
}
