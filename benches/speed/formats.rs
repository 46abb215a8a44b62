//! The narrow formats: 16-bit functions on two cores, NVIDIA's table of them, and conversions of all floats.

use ulpmap::{Dtype, Dtypes, Engine, Job, Place, Result, Rounding, Setup, Subject};

use crate::{Options, on_gpu, table, timed};

const SIXTEEN_BITS: [Dtype; 2] = [Dtype::F16, Dtype::Bf16];

type Function = fn(f32) -> f32;
const CLOSURES: [(&str, Function); 5] = [
    ("exp(x)", f32::exp),
    ("log(x)", f32::ln),
    ("sin(x)", f32::sin),
    ("tanh(x)", f32::tanh),
    ("x/(1+exp(-x))", |x| x / (1.0 + (-x).exp())),
];

/// A function of floats whose result is rounded to a format.
fn rounded((reference, function): (&str, Function), dtypes: Dtypes) -> Result<Job> {
    let source = move |x| dtypes.output.round(function(x).into(), Rounding::Nearest, false);
    Ok(Job::new(Subject::new(reference, source, reference)?.with_dtypes(dtypes)?))
}

/// The least milliseconds of three.
fn best(mut once: impl FnMut() -> Result<f64>) -> Result<f64> {
    (0..3).try_fold(f64::INFINITY, |least, _| Ok(least.min(1e3 * once()?)))
}

pub fn run(options: &Options) -> Result<()> {
    let (host, engine) =
        (Engine::new(Setup { on: Some(Place::Host), ..Setup::default() }), Engine::new(Setup::default()));
    let two_cores = rayon::ThreadPoolBuilder::new().num_threads(2).build().expect("there are threads");
    let on_two_cores = |engine: &Engine, job: Job| {
        best(|| {
            let (seconds, record) = timed(|| two_cores.install(|| engine.run(&job)));
            record.map(|_| seconds)
        })
    };
    let mut rows = Vec::new();
    for closure in CLOSURES {
        let times = SIXTEEN_BITS.iter().map(|&dtype| on_two_cores(&host, rounded(closure, dtype.into())?));
        rows.push((format!("{}, on the host", closure.0), times.collect::<Result<_>>()?));
    }
    let names = Subject::of_one_argument(Dtype::F16.into()).into_iter().map(|subject| subject.name().to_owned());
    for name in names.filter(|name| on_gpu() && !name.contains('.')) {
        let job =
            |dtype: Dtype| Ok::<_, ulpmap::Error>(Job::new(Subject::named_in(&name, Some(dtype.into()))?.remove(0)));
        let times = SIXTEEN_BITS.iter().map(|&dtype| on_two_cores(&engine, job(dtype)?));
        rows.push((format!("{name}, on the GPU"), times.collect::<Result<_>>()?));
    }
    table("ms on two cores", &["f16", "bf16"], &rows);

    let outputs = [Dtype::F16, Dtype::Bf16, Dtype::E4m3, Dtype::E5m2, Dtype::Tf32];
    let from_floats = outputs.map(|output| Dtypes { input: Dtype::F32, output });
    if !on_gpu() {
        let seconds = |job: Job| host.run(&job).map(|record| record.seconds());
        let row = |dtypes: Dtypes| {
            Ok((
                dtypes.to_string(),
                vec![seconds(rounded(("x", |x| x), dtypes)?)?, seconds(rounded(CLOSURES[0], dtypes)?)?],
            ))
        };
        table(
            "seconds for all floats",
            &["x", "exp(x)"],
            &from_floats[..2].iter().copied().map(row).collect::<Result<Vec<_>>>()?,
        );
        return Ok(());
    }
    let (gpu, mut rows) = (engine.device()?, Vec::new());
    for subject in
        from_floats.into_iter().flat_map(Subject::of_one_argument).filter(|subject| !subject.name().ends_with("high"))
    {
        let (job, mut whole) = (Job::new(subject.clone()), 0.0);
        let busy = best(|| {
            let before = gpu.busy();
            whole = engine.run(&job)?.seconds();
            Ok((gpu.busy() - before).as_secs_f64())
        })?;
        rows.push((format!("{} ({})", subject.name(), subject.dtypes()), vec![busy, 1e3 * whole]));
    }
    table("all floats", &["GPU ms", "with CPU work ms"], &rows);
    drop(engine);
    let both = |name: &str, line: &str| {
        let arguments: Vec<&str> = line.split(' ').collect();
        (
            name.to_owned(),
            vec![options.run(3, &arguments, &[]), options.run(1, &arguments, &[("CUDA_CACHE_DISABLE", "1")])],
        )
    };
    let processes = [
        both("hexp", "sweep hexp"),
        both("every 16-bit function of one argument, with both lanes", "sweep --dtype f16,bf16"),
        both("the bounds of f16 and bf16, searches included", "check --dtype f16,bf16"),
        both("__expf rounded to bf16, as an expression", "sweep --expr __expf(x) --dtype f32:bf16"),
    ];
    table("whole process", &["seconds", "without the driver's cache"], &processes);
    Ok(())
}
