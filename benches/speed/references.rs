//! References as people write them, each with a plausible subject, on all inputs.

use std::collections::HashMap;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use rayon::prelude::*;
use ulpmap::internals::enclosure::Enclosure;
use ulpmap::internals::exact::Reference;
use ulpmap::internals::float::{Inputs, Rules};
use ulpmap::internals::subject::Expression;
use ulpmap::{Result, Rounding, Subject};

use crate::grammar::{self, NAMED, Pair};
use crate::{Options, host, on_gpu, table};

/// The most calls of MPFR that a sweep should take.
const MAX_CALLS: f64 = 1e6;
/// A sweep that takes longer is ended.
const PATIENCE: Duration = Duration::from_secs(12);
const SEEDED: usize = 200;
/// The seeded sweeps that run at once.
const AT_ONCE: usize = 8;
/// The inputs from which the close calls of a seeded reference are estimated.
const DRAWS: usize = 1 << 18;

const WRITTEN: [(&str, &str); 25] = [
    ("digamma(x)", "logf(x) - 0.5f / x - 1 / (12 * x * x)"),
    ("tanh(x)", "tanhf(x)"),
    ("deriv(sigmoid(x))", "expf(-fabsf(x)) / (1 + expf(-fabsf(x))) / (1 + expf(-fabsf(x)))"),
    ("deriv(log_sigmoid(x))", "1 / (1 + expf(x))"),
    ("deriv(logit(x))", "1 / (x * (1 - x))"),
    ("deriv(silu(x))", "(1 + x * (1 - 1 / (1 + expf(-x)))) / (1 + expf(-x))"),
    ("deriv(gelu(x))", "0.5f * (1 + erff(x * 0.70710678f)) + x * expf(-0.5f * x * x) * 0.39894228f"),
    (
        "deriv(gelu_tanh(x))",
        "({ float t = tanhf(0.79788456f * (x + 0.044715f * x * x * x)); \
         0.5f * (1 + t) + 0.5f * x * (1 - t * t) * 0.79788456f * (1 + 0.134145f * x * x); })",
    ),
    ("deriv(mish(x))", "({ float t = tanhf(log1pf(expf(x))); t + x * (1 - t * t) / (1 + expf(-x)); })"),
    ("deriv(relu(x))", "x > 0 ? 1.0f : 0.0f"),
    ("deriv(elu(x))", "x > 0 ? 1.0f : expf(x)"),
    ("deriv(softplus(x))", "1 / (1 + expf(-x))"),
    ("deriv(tanh(x))", "1 - tanhf(x) * tanhf(x)"),
    ("sin(x)*cos(x)", "sinf(x) * cosf(x)"),
    ("sin(x)^2", "sinf(x) * sinf(x)"),
    ("exp(sin(x))", "expf(sinf(x))"),
    ("sin(x^2)", "sinf(x * x)"),
    ("j0(sin(x))-1-x", "j0f(sinf(x)) - 1 - x"),
    ("log(x+sqrt(x*x+1))", "logf(x + sqrtf(x * x + 1))"),
    ("exp(x)/(exp(x)+2)", "expf(x) / (expf(x) + 2)"),
    ("log(sinh(x))", "logf(sinhf(x))"),
    ("exp(log(x))", "expf(logf(x))"),
    ("x > 20 ? x : log1p(exp(x))", "x > 20 ? x : log1pf(expf(x))"),
    ("x*min(max(x+3,0),6)/6", "x * fminf(fmaxf(x + 3, 0), 6) / 6"),
    ("exp(-x)*sin(x)", "expf(-x) * sinf(x)"),
];

/// The seconds of the whole process, its calls of MPFR and its undecided inputs, unless it runs out of patience.
fn swept(options: &Options, (reference, code): &Pair) -> Option<Vec<f64>> {
    let (folder, start) = (tempfile::tempdir().expect("there is a temporary folder"), Instant::now());
    let mut command = Command::new(options.program.canonicalize().expect("the program exists"));
    command.args(["sweep", "--format", "csv", &format!("--expr={code}"), &format!("--ref={reference}")]);
    let mut child =
        command.current_dir(&folder).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().expect("the program starts");
    while child.try_wait().expect("it is a child").is_none() {
        if start.elapsed() > PATIENCE {
            child.kill().and_then(|()| child.wait()).expect("it is a child");
            return None;
        }
        std::thread::sleep(Duration::from_millis(2));
    }
    let (seconds, output) = (start.elapsed().as_secs_f64(), child.wait_with_output().expect("it has ended"));
    let rows = csv::Reader::from_reader(&output.stdout[..]).deserialize().next();
    let Some(Ok::<HashMap<String, String>, _>(row)) = rows else {
        eprintln!("{reference}: {}", String::from_utf8_lossy(&output.stderr));
        return None;
    };
    let count = |column: &str| row[column].parse::<f64>().expect("it is a count");
    Some(vec![seconds, count("mpfr_calls"), count("undecided")])
}

pub fn named(options: &Options) -> Result<()> {
    let named = NAMED.map(|(name, code)| (format!("{name}(x)"), code.to_owned()));
    let mut pairs: Vec<Pair> =
        named.into_iter().chain(WRITTEN.map(|(text, code)| (text.into(), code.into()))).collect();
    pairs.retain(|(reference, _)| options.subjects.is_empty() || options.subjects.contains(reference));
    if !on_gpu() {
        let subject = |(reference, code): &Pair| {
            Ok((reference.clone(), Subject::of_expression(Expression::new(code, &[], "", None)?, Some(reference))?))
        };
        return host::compare(options, &pairs.iter().map(subject).collect::<Result<Vec<_>>>()?, false);
    }
    let rows: Vec<_> = pairs.iter().map(|pair| (pair.0.clone(), swept(options, pair).unwrap_or_default())).collect();
    table("reference", &["seconds", "MPFR calls", "undecided"], &rows);
    Ok(())
}

/// Lists the seeded references that miss the limit. Without a GPU, only the estimate from the enclosure counts.
pub fn seeded(options: &Options) {
    let measure = |pair: &Pair| {
        let reference = Reference::parse(&pair.0).expect("the grammar gives references");
        let close =
            Enclosure::new(&reference, &Inputs::all(), Rounding::Nearest).close_calls_among(DRAWS, Rules::default());
        let estimate = (close.len() as u64 * Inputs::all().count() / DRAWS as u64) as f64;
        let figures = (on_gpu() && estimate <= 2.0 * MAX_CALLS).then(|| swept(options, pair)).flatten();
        let meets =
            figures.as_ref().map_or(!on_gpu() && estimate <= MAX_CALLS, |row| row[1] <= MAX_CALLS && row[2] == 0.0);
        (!meets).then(|| (pair.0.clone(), [vec![estimate], figures.unwrap_or_default()].concat()))
    };
    let pairs = grammar::draw(options.seed, SEEDED);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(AT_ONCE).build().expect("the system grants threads");
    let misses: Vec<_> = pool.install(|| pairs.par_iter().with_max_len(1).filter_map(measure).collect());
    table("misses the limit", &["close calls, from a sample", "seconds", "MPFR calls", "undecided"], &misses);
    println!("{} of {SEEDED} meet it\n", SEEDED - misses.len());
}
