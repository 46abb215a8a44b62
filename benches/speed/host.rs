//! On the host: a sweep against the bare calls and against `--mpfr-only`.

use rayon::prelude::*;
use ulpmap::device::host::Host;
use ulpmap::device::{BLOCK, Device};
use ulpmap::enclosure::Enclosure;
use ulpmap::error::Result;
use ulpmap::float::{Inputs, Rules, Span};
use ulpmap::subject::Subject;
use ulpmap::sweep::{Goal, Sweep, Tally};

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

/// Times are nanoseconds per input and core, the least of three for the calls and the sweep.
/// The enclosure and the audit are for all inputs, and count in full.
pub fn sweeps(options: &Options) -> Result<()> {
    let host = Host::new(options.round)?;
    let named: Vec<Vec<Subject>> = options.subjects.iter().map(|name| Subject::named(name)).collect::<Result<_>>()?;
    let subjects = if named.is_empty() { Subject::all() } else { named.concat() };
    let (inputs, few) = (sample(BLOCK, options.every.next_power_of_two()), sample(4096, 512));
    let each =
        |seconds: f64, inputs: &Inputs| seconds * 1e9 * rayon::current_num_threads() as f64 / inputs.count() as f64;
    let goal = Goal::from(Rules { rounding: options.round, ..Rules::default() });
    let mut rows = Vec::new();
    for subject in subjects.iter().filter(|subject| host.has(subject)) {
        let (runner, reference) = (host.runner(subject)?, subject.reference_under(options.round));
        let sweep = Sweep::new(&runner, &reference, &goal);
        let (building, enclosure) = timed(|| Enclosure::new(&reference, &Inputs::all(), options.round));
        let (auditing, audit) = timed(|| sweep.audit(&enclosure));
        let (mut bare, mut whole) = (f64::INFINITY, f64::INFINITY);
        for _ in 0..3 {
            let (calling, ()) = timed(|| inputs.spans().par_iter().for_each(|&span| runner.call_only(span)));
            let mut tally = Tally::default();
            let (screening, added) = timed(|| sweep.add(&mut tally, &inputs, Some(&enclosure)));
            let (finishing, figures) = timed(|| sweep.figures(tally));
            added.and(figures)?;
            bare = bare.min(each(calling, &inputs));
            whole = whole.min(each(screening, &inputs) + each(building + auditing + finishing, &Inputs::all()));
        }
        let (plain, plainly) = timed(|| sweep.add(&mut Tally::default(), &few, None));
        audit.and(plainly)?;
        rows.push((subject.name.clone(), vec![bare, whole, whole / bare, whole - bare, each(plain, &few)]));
    }
    println!("{}\n", ulpmap::report::describe(host.platform(), options.round));
    table("ns per input and core", &["bare calls", "sweep", "ratio", "difference", "mpfr-only"], &rows);
    Ok(())
}
