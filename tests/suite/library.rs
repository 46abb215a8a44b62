//! The library, through its facade alone.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use ulpmap::{Budget, Engine, Error, ErrorKind, Event, Job, Place, Record, Result, Setup, Source, Subject};

fn engine() -> Engine {
    Engine::new(Setup { on: Some(Place::Host), ..Setup::default() })
}

/// A source of two arguments, which fails for a negative one.
struct Product;

impl Source for Product {
    fn run(&self, arguments: &[&[f32]], outputs: &mut [f32]) -> Result<()> {
        if arguments[0].iter().any(|x| *x < 0.0) {
            return Err(Error::new(ErrorKind::Subject, "negative"));
        }
        (0..outputs.len()).for_each(|i| outputs[i] = arguments[0][i] * arguments[1][i]);
        Ok(())
    }
}

#[test]
fn a_source_of_two_arguments_is_searched_and_its_error_reaches_the_caller() {
    let mut job = Job::new(Subject::new("product", Product, "x * y").unwrap()).on("1:2").unwrap();
    job.budget = Some(Budget::Samples(100_000));
    let record = engine().run(&job).unwrap();
    assert!(
        !record.is_exhaustive()
            && record.misrounded().is_none()
            && (0.49..=0.5).contains(&record.max_ulp().unwrap().value)
    );
    assert_eq!(Record::from_json(&record.to_json()).unwrap(), record);
    assert_eq!(engine().run(&job.on("-2:-1").unwrap()).unwrap_err().to_string(), "negative");
}

#[test]
fn an_engine_reports_all_its_work_and_stores_only_where_it_is_told() {
    let (done, out) = (Arc::new(AtomicU64::new(0)), tempfile::tempdir().unwrap());
    let counter = done.clone();
    let mut engine = engine().with_listener(move |event| {
        if let Event::Advanced(work) = event {
            counter.fetch_add(work, Ordering::Relaxed);
        }
    });
    engine.store_in(out.path(), Duration::from_secs(5)).unwrap();
    let record = engine.run(&Job::new(Subject::new("root", f32::sqrt, "sqrt(x)").unwrap()).on("1:2").unwrap()).unwrap();
    assert_eq!((done.load(Ordering::Relaxed), record.misrounded()), ((1 << 23) + 1, Some(0)));
    assert_eq!(std::fs::read_dir(out.path()).unwrap().count(), 2);
}

#[test]
fn cancelling_ends_a_sweep_and_a_search_that_would_take_hours() {
    let mut sweep = Job::new(Subject::named("lgammaf").unwrap().remove(0));
    let mut search = Job::new(Subject::named("powf").unwrap().remove(0));
    (sweep.mpfr_only, search.budget) = (true, Some(Budget::Time(Duration::from_secs(9999))));
    for job in [sweep, search] {
        let (sender, progress) = mpsc::channel();
        let engine = engine().with_listener(move |event| {
            if matches!(event, Event::Advanced(1..)) {
                _ = sender.send(());
            }
        });
        let error = std::thread::scope(|scope| {
            let running = scope.spawn(|| engine.run(&job));
            progress.recv().unwrap();
            engine.cancel();
            running.join().unwrap().unwrap_err()
        });
        assert_eq!(error.kind(), ErrorKind::Cancelled);
    }
}

#[test]
fn no_message_of_the_library_names_an_option_of_the_command_line() {
    let errors = [
        Subject::named("epxf").err(),
        Subject::named("powf(1,2)").err(),
        ulpmap::sweep(|x| x, "x * y", "1:2").err(),
        engine().run(&Job::new(Subject::named("__expf").unwrap().remove(0))).err(),
        engine().run(&Job::new(Subject::named("jnf").unwrap().remove(0))).err(),
    ];
    for error in errors.map(Option::unwrap) {
        assert!(
            error.kind() == ErrorKind::Input
                && !error.to_string().contains("--")
                && !error.to_string().contains("`ulpmap"),
            "{error}"
        );
    }
}
