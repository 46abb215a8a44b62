//! A stored record of each version of the format opens. The files in `tests/data/` are never rewritten.

use std::fs;
use std::path::{Path, PathBuf};

use ulpmap::exact::{Accuracy, Reference};
use ulpmap::float::Metric;
use ulpmap::record::{self, FORMAT, Folder};

fn stored(format: u32) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/data/record-format-{format}.json"))
}

#[test]
fn a_record_of_each_format_opens_and_its_witnesses_hold() {
    for format in 1..=FORMAT {
        let record = record::read(&stored(format)).unwrap();
        assert_eq!(record.format, format);
        let reference = Reference::parse(&record.identity.reference).unwrap();
        let maxima = [(Metric::Ulp, record.max_ulp), (Metric::Abs, record.max_abs), (Metric::Rel, record.max_rel)];
        for (metric, maximum) in maxima.map(|(metric, maximum)| (metric, maximum.unwrap())) {
            let (x, y) = (maximum.witness.input.value(), maximum.witness.output.value());
            let verdict = reference.settle(x, y, record.identity.rules(metric), Accuracy::Exact).unwrap();
            assert_eq!(verdict.error.unwrap().hi, maximum.value);
        }
    }
}

#[test]
fn a_record_is_written_as_the_stored_one_of_its_format_was() {
    let out = tempfile::tempdir().unwrap();
    let path = Folder::open(out.path()).unwrap().save(&record::read(&stored(FORMAT)).unwrap()).unwrap();
    assert_eq!(fs::read_to_string(path).unwrap(), fs::read_to_string(stored(FORMAT)).unwrap());
}

#[test]
fn the_page_on_records_names_every_field() {
    let fields: serde_json::Map<_, _> = serde_json::from_slice(&fs::read(stored(FORMAT)).unwrap()).unwrap();
    for name in fields.keys().chain(fields["platform"].as_object().unwrap().keys()) {
        assert!(include_str!("../../docs/records.md").contains(&format!("`{name}`")), "{name}");
    }
}

#[test]
fn a_newer_or_damaged_record_is_refused_and_never_replaced() {
    let (text, record) = (fs::read_to_string(stored(FORMAT)).unwrap(), record::read(&stored(FORMAT)).unwrap());
    let cases = [
        (text.replace(&format!("\"format\": {FORMAT}"), "\"format\": 99"), "upgrade ulpmap"),
        (text.replace("\"misrounded\": ", "\"misrounded\": 1"), "does not match its totals"),
        (text[..text.len() / 2].into(), "not a readable record"),
    ];
    for (changed, message) in cases {
        let out = tempfile::tempdir().unwrap();
        let folder = Folder::open(out.path()).unwrap();
        let path = folder.save(&record).unwrap();
        fs::write(&path, &changed).unwrap();
        assert!(record::read(&path).unwrap_err().to_string().contains(message));
        assert_ne!(folder.save(&record).unwrap(), path);
        assert_eq!(fs::read_to_string(&path).unwrap(), changed);
    }
}
