//! Running the program on the host, and reading what it stored.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use ulpmap::internals::store::read_folder;
use ulpmap::{Metric, Record};

use crate::common::{is_same_maximum, is_same_row_error, program};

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
        let [mut ours, mut theirs] =
            [found, expected].map(|record| serde_json::from_str::<Value>(&record.to_json()).unwrap());
        let rows = |json: &Value| serde_json::from_value::<Vec<Option<f64>>>(json["map_max_ulp"].clone()).unwrap();
        assert!(
            rows(&ours).into_iter().zip(rows(&theirs)).all(|(a, b)| is_same_row_error(a, b)),
            "{}",
            found.function()
        );
        type Of = fn(&Record) -> Option<ulpmap::Maximum>;
        for (of, metric) in
            [(Record::max_ulp as Of, Metric::Ulp), (Record::max_abs, Metric::Abs), (Record::max_rel, Metric::Rel)]
        {
            assert!(is_same_maximum(of(found), of(expected), metric.unit()), "{}: {metric}", found.function());
        }
        for field in ["method", "seconds", "mpfr_calls", "map_max_ulp", "max_ulp", "max_abs", "max_rel"] {
            (ours[field], theirs[field]) = (Value::Null, Value::Null);
        }
        assert_eq!(ours, theirs);
    }
}
