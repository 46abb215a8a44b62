//! A stored record of each version of the format opens. The files in `tests/data/` are never rewritten.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;
use ulpmap::internals::exact::{Accuracy, Reference};
use ulpmap::internals::float::Rules;
use ulpmap::internals::store::{self, Earlier, Folder};
use ulpmap::{Metric, Record};

use crate::common::Scratch;

fn stored(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data").join(name)
}

fn text(name: &str) -> String {
    fs::read_to_string(stored(name)).unwrap()
}

fn fields(text: &str) -> serde_json::Map<String, Value> {
    serde_json::from_str(text).unwrap()
}

const NEWEST: [&str; 4] = ["record-format-2.json", "search-format-2.json", "record-format-3.json", "box-format-4.json"];

#[test]
fn a_sweep_of_each_format_opens_whole_and_its_witnesses_hold() {
    for name in ["record-format-1.json", NEWEST[0], NEWEST[2]] {
        let (record, before) = (store::read(&stored(name)).unwrap(), fields(&text(name)));
        let after = fields(&record.to_json());
        assert!(before.iter().all(|(field, value)| field == "format" || after[field] == *value), "{name}");
        let reference = Reference::parse(before["reference"].as_str().unwrap()).unwrap();
        for (metric, maximum) in
            [(Metric::Ulp, record.max_ulp()), (Metric::Abs, record.max_abs()), (Metric::Rel, record.max_rel())]
        {
            let (maximum, rules) = (
                maximum.unwrap(),
                Rules {
                    metric,
                    dtypes: record.dtypes(),
                    saturates: before.contains_key("saturates"),
                    ..Rules::default()
                },
            );
            let (x, y) = (maximum.witness.input.x().value(), maximum.witness.output.value());
            assert_eq!(reference.settle(x, y, rules, Accuracy::Exact).unwrap().error.unwrap().hi, maximum.value);
        }
    }
}

#[test]
fn a_record_of_format_1_says_what_its_subject_was() {
    let kind = |changes: &[(&str, &str)]| {
        let changed = changes.iter().fold(text("record-format-1.json"), |text, (from, to)| text.replace(from, to));
        fields(&Record::from_json(&changed).unwrap().to_json())["subject"]["kind"].clone()
    };
    let file = (r#""reference""#, r#""files": ["/a"], "reference""#);
    let (compiler, gpu) =
        ((r#""compiler":null"#, r#""compiler":"cc""#), (r#""capability":null"#, r#""capability":"9.0""#));
    let kinds = [&[][..], &[file], &[compiler], &[gpu, compiler], &[gpu, file], &[gpu, compiler, file]].map(kind);
    assert_eq!(kinds, ["catalogue", "library", "expression", "catalogue", "kernel", "expression"]);
}

#[test]
fn a_sweep_replaces_the_record_of_format_1_of_the_same_measurement() {
    let (out, record) = (tempfile::tempdir().unwrap(), store::read(&stored("record-format-1.json")).unwrap());
    let old = out.path().join("lgammaf-f359b76e7e5c6a11.json");
    fs::copy(stored("record-format-1.json"), &old).unwrap();
    assert_eq!(Folder::open(out.path()).unwrap().save(&record).unwrap(), old);
}

#[test]
fn the_searches_of_format_1_give_every_point_and_stay_beside_new_ones() {
    let scratch = Scratch::new();
    scratch.write("search.csv", text("search-format-1.csv"));
    let points = Earlier::read(scratch.path()).unwrap().points("powf", Default::default());
    let expected = [
        [0x3f34_8c79, 0xc37e_1516],
        [0x3fb1_90a9, 0x4387_88dd],
        [0x3fb4_8c79, 0x437f_eacb],
        [0x3fb5_66f2, 0x436e_8bc8],
    ];
    assert_eq!(points, expected.map(|[x, y]| [x, y, 0, 0]));
    scratch.rows("search powf --on host --samples 1e4 --out .", 0);
    let now = scratch.shell("cat search.csv").out;
    assert!(
        text("search-format-1.csv").lines().all(|line| now.lines().any(|kept| kept == line))
            && now.lines().count() == 4
    );
}

#[test]
fn a_record_is_written_as_the_stored_one_of_its_format_was() {
    for name in NEWEST {
        let out = tempfile::tempdir().unwrap();
        let path = Folder::open(out.path()).unwrap().save(&store::read(&stored(name)).unwrap()).unwrap();
        assert_eq!(fs::read_to_string(path).unwrap(), text(name));
    }
}

#[test]
fn the_page_on_records_names_every_field() {
    for fields in NEWEST.map(|name| fields(&text(name))) {
        let inner = ["platform", "subject", "search"].into_iter().filter_map(|name| fields.get(name)?.as_object());
        for name in inner.chain([&fields]).flat_map(|object| object.keys()) {
            assert!(include_str!("../../docs/records.md").contains(&format!("`{name}`")), "{name}");
        }
    }
}

#[test]
fn a_newer_or_damaged_record_is_refused_and_never_replaced() {
    let (text, record) = (text(NEWEST[0]), store::read(&stored(NEWEST[0])).unwrap());
    let cases = [
        (text.replace("\"format\": 2", "\"format\": 99"), "upgrade ulpmap"),
        (text.replace("\"misrounded\": ", "\"misrounded\": 1"), "does not match its totals"),
        (text.replace("\"flushed_inputs\": 0", "\"flushed_inputs\": 99999999999"), "does not match its totals"),
        (text.replace("\"map_max_ulp\": [0.4741", "\"map_max_ulp\": [1e308"), "no floats can have"),
        (text[..text.len() / 2].into(), "not a readable record"),
    ];
    for (changed, message) in cases {
        let out = tempfile::tempdir().unwrap();
        let folder = Folder::open(out.path()).unwrap();
        let path = folder.save(&record).unwrap();
        fs::write(&path, &changed).unwrap();
        assert!(store::read(&path).unwrap_err().to_string().contains(message));
        assert_ne!(folder.save(&record).unwrap(), path);
        assert_eq!(fs::read_to_string(&path).unwrap(), changed);
    }
}
