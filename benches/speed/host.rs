//! On the host: a sweep against the bare calls and against `--mpfr-only`.

use std::hint::black_box;

use rayon::prelude::*;
use ulpmap::Dtypes;
use ulpmap::internals::device::{BLOCK, Loaded};
use ulpmap::internals::enclosure::Enclosure;
use ulpmap::internals::engine::Measurement;
use ulpmap::internals::float::{Inputs, Span};
use ulpmap::internals::report::describe;
use ulpmap::internals::sweep::{Goal, Sweep, Tally, audit};
use ulpmap::{Engine, Job, Metric, Place, Result, Setup, Subject};

use crate::{Options, table, timed};

/// A seeded run of `length` inputs from each stretch of `every` times as many.
fn sample(length: u32, every: u32) -> Inputs {
    let mut random = fastrand::Rng::with_seed(8);
    let pick = |stretch: Span| {
        let first = stretch.first + length * random.u32(..every);
        Span::new(first, first + (length - 1))
    };
    Span::new(0, u32::MAX).cut(length * every).map(pick).collect()
}

pub fn sweeps(options: &Options) -> Result<()> {
    let named: Vec<Vec<Subject>> = options.subjects.iter().map(|name| Subject::named(name)).collect::<Result<_>>()?;
    let subjects = if named.is_empty() { Subject::of_one_argument(Dtypes::F32) } else { named.concat() };
    compare(
        options,
        &subjects.into_iter().map(|subject| (subject.name().to_owned(), subject)).collect::<Vec<_>>(),
        true,
    )
}

/// Times are nanoseconds per input and core, the least of three for the calls and the sweep.
/// The enclosure and the audit are for all inputs, and count in full.
pub fn compare(options: &Options, subjects: &[(String, Subject)], with_mpfr: bool) -> Result<()> {
    let engine = Engine::new(Setup { on: Some(Place::Host), rounding: options.round, ..Setup::default() });
    let host = engine.device()?;
    let (inputs, few) = (sample(BLOCK, options.every.next_power_of_two()), sample(4096, 512));
    let each =
        |seconds: f64, inputs: &Inputs| seconds * 1e9 * rayon::current_num_threads() as f64 / inputs.count() as f64;
    let (blocks, mut rows): (Vec<Span>, _) = (inputs.cut(BLOCK).collect(), Vec::new());
    for (name, subject) in subjects.iter().filter(|(_, subject)| !host.lacks(subject)) {
        let measurement = Measurement::new(&engine, Job::new(subject.clone()))?;
        let (reference, goal) = (&measurement.reference, Goal::from(measurement.rules(Metric::Ulp)));
        let Loaded::Host(loaded) = &measurement.subject else { unreachable!("the engine is on the host") };
        let call = |&block: &Span| loaded.each_buffer(block, |_, outputs| _ = black_box(outputs));
        let sweep = Sweep::new(&measurement.subject, reference, &goal);
        let (building, enclosure) = timed(|| Enclosure::new(reference, &Inputs::all(), options.round));
        let (auditing, audit) = timed(|| audit(loaded, reference, &enclosure, goal.rules));
        let (mut bare, mut whole) = (f64::INFINITY, f64::INFINITY);
        for _ in 0..3 {
            let (calling, called) = timed(|| blocks.par_iter().try_for_each(call));
            let mut tally = Tally::default();
            let (screening, added) = timed(|| sweep.add(&mut tally, &inputs, Some(&enclosure)));
            let (finishing, figures) = timed(|| sweep.finish(&mut tally));
            called.and(added).and(figures)?;
            bare = bare.min(each(calling, &inputs));
            whole = whole.min(each(screening, &inputs) + each(building + auditing + finishing, &Inputs::all()));
        }
        let mut row = vec![bare, whole, whole / bare, whole - bare];
        if with_mpfr {
            let (plain, plainly) = timed(|| sweep.add(&mut Tally::default(), &few, None));
            row.push(plainly.map(|()| each(plain, &few))?);
        }
        rows.push(audit.map(|()| (name.clone(), row))?);
    }
    println!("{}\n", describe(host.platform(), options.round));
    table("ns per input and core", &["bare calls", "sweep", "ratio", "difference", "mpfr-only"], &rows);
    Ok(())
}
