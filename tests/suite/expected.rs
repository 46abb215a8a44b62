//! Whole-range figures that others found.

use std::collections::HashMap;

use ulpmap::internals::device::Device;
use ulpmap::internals::device::host::Host;
use ulpmap::internals::engine::Measurement;
use ulpmap::{Bits, Engine, Job, Metric, Place, Setup, Subject};

use crate::common::{named, table};

/// Sweeps all inputs, and demands each figure that `row` has. Its input may be another of several that tie.
pub fn reproduce(engine: &Engine, subject: Subject, row: &HashMap<String, String>) {
    let (measurement, expected) =
        (Measurement::new(engine, Job::new(subject)).unwrap(), row["max_ulp"].parse::<f64>().unwrap());
    let record = measurement.record().unwrap();
    let (maximum, steps) = (record.max_ulp().unwrap(), record.max_steps().unwrap().value.to_string());
    assert!((maximum.value / expected - 1.0).abs() < 5e-9 && record.undecided() == 0, "{row:?}: {maximum:?}");
    for (column, found) in [("misrounded", record.misrounded().unwrap().to_string()), ("max_steps", steps)] {
        assert!(row.get(column).is_none_or(|cell| cell.is_empty() || *cell == found), "{row:?}: {column} {found}");
    }
    let input = row["an_input_at_max"].parse::<Bits>().unwrap();
    let output = measurement.subject.replay(&[input.pattern().into()]).unwrap()[0];
    let error =
        measurement.reference.judge(input.value(), output, measurement.rules(Metric::Ulp)).unwrap().error.unwrap();
    assert_eq!((Bits::from(output).to_string(), error.hi), (row["its_output"].clone(), maximum.value));
}

/// The figures are those of glibc's code for CPUs with FMA, which it replaced from 2.41 on.
fn reproduce_glibc(count: usize) {
    let host = Host::new(Default::default()).unwrap();
    let has_fma = std::fs::read_to_string("/proc/cpuinfo").is_ok_and(|info| info.contains(" fma "));
    if !has_fma || !(36..=39).any(|minor| host.platform().toolkit == format!("glibc 2.{minor}")) {
        return eprintln!("skipped: the figures are not for {:?}", host.platform());
    }
    for row in table(include_str!("../data/glibc_x86_64.csv")).iter().take(count) {
        reproduce(&Engine::new(Setup { on: Some(Place::Host), ..Setup::default() }), named(&row["function"]), row);
    }
}

#[test]
fn glibc_expf_has_its_published_figures() {
    reproduce_glibc(1);
}

#[test]
#[ignore = "takes minutes"]
fn glibc_has_all_its_published_figures() {
    reproduce_glibc(usize::MAX);
}
