//! Work that nothing was tuned to: seeded ranges, slices and expressions in each mode, and subjects with huge errors.
//! Each goes through the library and the command line, beside the subject alone and `--mpfr-only`.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use fastrand::Rng;
use ulpmap::Dtype;
use ulpmap::Dtypes;
use ulpmap::internals::device::{BLOCK, Device, Loaded, Probe};
use ulpmap::internals::engine::Measurement;
use ulpmap::internals::exact::parse_range;
use ulpmap::internals::float::{INFINITY, Inputs, Span};
use ulpmap::internals::subject::{Expression, catalogue, implied_reference};
use ulpmap::internals::sweep::{Goal, Sweep, Tally};
use ulpmap::{Engine, Event, Job, Metric, Mode, Result, Rounding, Subject};

use crate::{Options, engine, on_gpu, table, timed};

/// The cases of each kind, for each mode and size.
const CASES: usize = 2;
/// A case for which MPFR would need longer is not run, and shows the program's estimate.
const PATIENCE: Duration = Duration::from_secs(3);

/// A subject, and the words that name it on the command line.
type Case = (Subject, Vec<String>);

fn named(name: &str) -> Result<Case> {
    Ok((Subject::named(name)?.remove(0), vec![name.into()]))
}

fn expression(text: &str, reference: &str) -> Result<Case> {
    let expression = Expression::new(text, &[], "", None)?;
    Ok((
        Subject::of_expression(expression, Some(reference))?,
        ["--expr", text, "--ref", reference].map(Into::into).into(),
    ))
}

fn constant(random: &mut Rng) -> String {
    format!("{:.3}", (random.f64() * 6.0 - 3.0).exp2())
}

fn formula(random: &mut Rng) -> String {
    let mut call = |argument: &str| {
        let functions = ["expf", "logf", "sinf", "tanhf", "sqrtf", "atanf", "erff", "log1pf"];
        format!("{}({argument} * {}f)", functions[random.usize(..functions.len())], constant(random))
    };
    let (inner, other) = (call("x"), call("x"));
    let shapes = [call(&inner), format!("x * {inner}"), format!("{inner} + {other}"), format!("{inner} / (1 + x * x)")];
    shapes[random.usize(..shapes.len())].clone()
}

fn cases(device: &dyn Device, random: &mut Rng) -> Result<Vec<Case>> {
    let functions = Subject::of_one_argument(Dtypes::F32).into_iter().filter(|subject| !device.lacks(subject));
    let mut names: Vec<String> =
        random.choose_multiple(functions, CASES).into_iter().map(|subject| subject.name().into()).collect();
    let pairs = catalogue().iter().filter(|entry| entry.arity == 2 && entry.integer.is_none());
    let callable =
        pairs.filter(|entry| named(&format!("{}(x,1)", entry.name)).is_ok_and(|case| !device.lacks(&case.0)));
    for entry in random.choose_multiple(callable, CASES) {
        let (name, c) = (&entry.name, constant(random));
        names.push(if random.bool() { format!("{name}(x,{c})") } else { format!("{name}({c},x)") });
    }
    let mut cases = names.iter().map(|name| named(name)).collect::<Result<Vec<_>>>()?;
    for text in std::iter::repeat_with(|| formula(random)).take(CASES) {
        cases.push(expression(&text, &implied_reference(&text, Rounding::Nearest)?.text)?);
    }
    let huge = [("x - x * x * x / 6", "sin(x)"), ("expf(x) - 1", "expm1(x)"), ("logf(1 + x)", "log1p(x)")];
    let (text, reference) = huge[random.usize(..huge.len())];
    cases.push(expression(text, reference)?);
    Ok(cases)
}

/// `count` consecutive finite inputs of one sign, as `--range` takes them.
fn range(random: &mut Rng, count: u32) -> String {
    let first = random.u32(..INFINITY - count);
    let [low, high] = [first, first + count - 1];
    if random.bool() {
        format!("{low:#010x}:{high:#010x}")
    } else {
        format!("{:#x}:{:#x}", high | 1 << 31, low | 1 << 31)
    }
}

/// The milliseconds that the latest sweep says MPFR will need.
static FORECAST: AtomicU64 = AtomicU64::new(0);

fn keep_forecast(event: Event) {
    if let Event::Forecast(_, _, time) = event {
        FORECAST.store(time.as_millis() as u64, Ordering::Relaxed);
    }
}

/// Runs the subject on `inputs`, and only digests its outputs.
pub fn run_alone(subject: &Loaded, inputs: &Inputs) -> Result<()> {
    let probes: Vec<Probe> = inputs.cut(BLOCK).map(|span| Probe { span, pattern: None }).collect();
    subject.screen().probe_all(&probes, |_, _| Ok(()))
}

/// The seconds that `--mpfr-only` would take on `inputs`, from an even sample of about `count` of them.
pub fn mpfr_seconds(measurement: &Measurement, inputs: &Inputs, count: u64) -> Result<f64> {
    const RUNS: u64 = 512;
    let goal = Goal::from(measurement.rules(Metric::Ulp));
    let sweep = Sweep::new(&measurement.subject, &measurement.reference, &goal);
    let (run, stride) = ((count / RUNS) as u32, (inputs.count() / RUNS).next_power_of_two() as u32);
    let head = |span: Span| Span::new(span.first, span.last.min(span.first.saturating_add(run - 1)));
    let sample: Inputs = if inputs.count() <= count { inputs.clone() } else { inputs.cut(stride).map(head).collect() };
    // A long run soon knows a large error, which spares it work. So does this, from the other ends of the strides.
    let ends = inputs.cut(stride).map(|span| Span::new(span.last.saturating_sub(15).max(span.first), span.last));
    let mut tally = Tally::default();
    sweep.add(&mut tally, &ends.collect::<Inputs>().without(&sample), None)?;
    let (seconds, added) = timed(|| sweep.add(&mut tally, &sample, None));
    added.map(|()| seconds * inputs.count() as f64 / sample.count() as f64)
}

/// The figures of one row, in milliseconds and ratios.
fn measure(options: &Options, engine: &Engine, (subject, words): &Case, range: Option<&str>) -> Result<Vec<f64>> {
    let inputs = range.map_or(Ok(Inputs::all()), |range| parse_range(range, Dtype::F32))?;
    let job = Job::new(subject.clone()).on(range.unwrap_or("all"))?;
    let (preparing, measurement) = timed(|| {
        let measurement = Measurement::new(engine, job)?;
        measurement.enclosure().map(drop).map(|()| measurement)
    });
    let measurement = measurement?;
    let plain = mpfr_seconds(&measurement, &inputs, if on_gpu() { 1 << 20 } else { 1 << 17 })?;
    let (alone, ran) = timed(|| run_alone(&measurement.subject, &inputs));
    let mut row = vec![inputs.count() as f64, 1e3 * alone, 1e3 * plain];
    let forecast = Duration::from_millis(FORECAST.swap(0, Ordering::Relaxed));
    row.push(forecast.as_millis() as f64);
    if forecast < PATIENCE {
        let (sweeping, figures) = timed(|| measurement.record());
        let mode = engine.device()?.platform().mode.to_string();
        let place = ["sweep", "--on", if on_gpu() { "cuda" } else { "host" }, "--mode", &mode];
        let range = range.into_iter().flat_map(|range| ["--range", range]);
        let arguments: Vec<&str> = place.into_iter().chain(words.iter().map(String::as_str)).chain(range).collect();
        let (library, command) = (figures.map(|_| preparing + sweeping)?, options.run(1, &arguments, &[]));
        row.extend([1e3 * library, 1e3 * command, library / alone, plain / library]);
    }
    ran.map(|()| row)
}

pub fn run(options: &Options) -> Result<()> {
    let (mut random, mut rows) = (Rng::with_seed(options.seed), Vec::new());
    for &mode in &Mode::ALL[..if on_gpu() { 3 } else { 1 }] {
        let engine = engine(mode).with_listener(keep_forecast);
        for is_large in [false, true] {
            for case in cases(engine.device()?, &mut random)? {
                let count = if is_large { 1 << 28 } else { 1 << random.u32(10..20) };
                let range = (!(is_large && on_gpu())).then(|| range(&mut random, count));
                let name = format!("{}, {mode}, {}", case.0.name(), range.as_deref().unwrap_or("all"));
                rows.push((name, measure(options, &engine, &case, range.as_deref())?));
            }
        }
    }
    let columns = [
        "inputs",
        "alone",
        "mpfr-only, from a sample",
        "forecast of MPFR",
        "library",
        "command",
        "library / alone",
        "mpfr-only / library",
    ];
    table("ms", &columns, &rows);
    Ok(())
}
