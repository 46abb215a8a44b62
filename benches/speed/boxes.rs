//! Boxes: on a GPU beside the unproved double harness, and on the host beside the bare calls.

use std::hint::black_box;

use rayon::prelude::*;
use ulpmap::internals::device::{BLOCK, Loaded};
use ulpmap::internals::float::Span;
use ulpmap::internals::report::describe;
use ulpmap::internals::subject::Expression;
use ulpmap::{Dtype, Engine, Job, Mode, Place, Record, Result, Rounding, Setup, Subject};

use crate::gpu::run_harness;
use crate::{Options, engine, on_gpu, table, timed};

/// Each function with the bits of a corner: that of its largest errors, or of [1, 2).
const CORNERS: [(&str, [u32; 2]); 4] = [
    ("powf", [0x3fb0_0000, 0x436c_0000]),
    ("atan2f", [0x3fb0_0000, 0x4030_0000]),
    ("hypotf", [0x3fb0_0000, 0x3fb8_0000]),
    ("x/y", [0x3f80_0000, 0x3f80_0000]),
];

/// The first three have a sketch, and the last has a long program.
const NARROW_CODE: [&str; 5] = ["powf(x,y)", "atan2f(x,y)", "hypotf(x,y)", "x/y", "x*expf(y)"];

/// Of so many shards of all pairs, one takes a GPU some seconds.
const SHARDS: u32 = 50_000_000;

/// A subject, and the bits at which its box starts.
struct Case {
    subject: Subject,
    corner: [u32; 2],
}

impl Case {
    fn name(&self) -> String {
        format!("{} from {:?}", self.subject.name(), self.corner.map(f32::from_bits))
    }

    /// The seconds and the record of the box with so many values of x and of y.
    fn sweep(&self, engine: &Engine, sizes: [u32; 2]) -> Result<(f64, Record)> {
        let [x, y] = [0, 1].map(|side| Span::new(self.corner[side], self.corner[side] + (sizes[side] - 1)));
        let mut job = Job::new(self.subject.clone()).on(&format!("x={x};y={y}"))?;
        job.is_box = true;
        let (seconds, record) = timed(|| engine.run(&job));
        Ok((seconds, record?))
    }
}

/// Each function at its corner, and at a seeded one between 1/16 and 16.
fn cases(seed: u64) -> Result<Vec<Case>> {
    let (mut random, mut cases) = (fastrand::Rng::with_seed(seed), Vec::new());
    for (name, usual) in CORNERS {
        let (subject, seeded) =
            (Subject::named(name)?.remove(0), [(); 2].map(|()| random.u32(0x3d80_0000..0x4180_0000)));
        cases.extend([usual, seeded].map(|corner| Case { subject: subject.clone(), corner }));
    }
    Ok(cases)
}

pub fn run(options: &Options) -> Result<()> {
    let cases = cases(options.seed)?;
    if on_gpu() { on_the_gpu(options, &cases) } else { on_the_host(&cases).and_then(|()| narrow_on_the_host()) }
}

/// ulpmap's times are those of a whole job, after a small one has had the driver compile its kernels.
fn on_the_gpu(options: &Options, cases: &[Case]) -> Result<()> {
    let (engine, folder) = (engine(Mode::Default), tempfile::tempdir().expect("there is a temporary folder"));
    let bits = |case: &Case| format!("{}u + (input & 0xffff), {}u + (input >> 16)", case.corner[0], case.corner[1]);
    let (harness, mut rows) =
        (run_harness(cases.iter().map(|case| (&case.subject, bits(case))), folder.path()), Vec::new());
    for (case, harness) in cases.iter().zip(harness.chunks(2)) {
        case.sweep(&engine, [1 << 19, 1])?;
        let before = engine.device()?.busy();
        let (seconds, record) = case.sweep(&engine, [1 << 19, 1 << 19])?;
        let busy = (engine.device()?.busy() - before).as_secs_f64();
        let [ours, theirs] = [2f64.powi(38) / seconds, 2f64.powi(32) / harness[1] * 1e3].map(|rate| rate / 1e9);
        rows.push((case.name(), vec![theirs, ours, ours / theirs, seconds, busy, record.census().mpfr_calls as f64]));
    }
    println!("{}\n", describe(engine.device()?.platform(), Rounding::Nearest));
    table(
        "1e9 pairs a second, of 2^38",
        &["harness", "ulpmap", "ratio", "seconds", "GPU seconds", "MPFR calls"],
        &rows,
    );

    let lines = ["__hadd", "__hdiv", "__hmax", "--expr powf(x,y)", "--expr atan2f(x,y)", "--expr fmodf(x,y)"];
    let seconds = |line: &str, dtype: &str| {
        options.run(3, &["sweep", "--dtype", dtype].into_iter().chain(line.split(' ')).collect::<Vec<_>>(), &[])
    };
    let rows = lines.map(|line| (line.to_owned(), vec![seconds(line, "f16"), seconds(line, "bf16")]));
    table("all 2^32 pairs, whole process", &["f16", "bf16"], &rows);

    let mut random = fastrand::Rng::with_seed(options.seed);
    let row = |shard: u32| {
        let seconds =
            options.run(1, &["sweep", "powf", "--range", "all", "--shard", &format!("{shard}/{SHARDS}")], &[]);
        (shard.to_string(), vec![seconds, seconds * f64::from(SHARDS) / 3600.0])
    };
    let rows: Vec<_> = (0..5).map(|_| random.u32(1..=SHARDS)).map(row).collect();
    table(&format!("shard of {SHARDS} of all pairs of powf"), &["whole process", "hours for all"], &rows);
    Ok(())
}

/// The bare calls are those of slices, at one y in 64 of the box.
fn on_the_host(cases: &[Case]) -> Result<()> {
    const SIZES: [u32; 2] = [BLOCK, 1 << 12];
    let (engine, mut rows) = (Engine::new(Setup { on: Some(Place::Host), ..Setup::default() }), Vec::new());
    let each = |seconds: f64, rows: u32| seconds * 1e9 * rayon::current_num_threads() as f64 / f64::from(BLOCK * rows);
    for case in cases {
        let slice = |y: u32| {
            let call = format!("{}(x,{y:#010x})", case.subject.name());
            let call = if case.subject.name() == "x/y" { format!("x/{y:#010x}") } else { call };
            engine.device()?.load(&Subject::named(&call)?.remove(0))
        };
        let slices: Vec<Loaded> =
            (0..SIZES[1]).step_by(64).map(|row| slice(case.corner[1] + row)).collect::<Result<_>>()?;
        let call = |slice: &Loaded| {
            let Loaded::Host(slice) = slice else { unreachable!("the engine is on the host") };
            let mut blocks = Span::new(case.corner[0], case.corner[0] + (BLOCK - 1)).cut(BLOCK);
            blocks.try_for_each(|block| slice.each_buffer(block, |_, outputs| _ = black_box(outputs)))
        };
        let (mut bare, mut whole) = (f64::INFINITY, f64::INFINITY);
        for _ in 0..3 {
            let (calling, called) = timed(|| slices.par_iter().try_for_each(call));
            called?;
            bare = bare.min(each(calling, slices.len() as u32));
            whole = whole.min(each(case.sweep(&engine, SIZES)?.0, SIZES[1]));
        }
        rows.push((case.name(), vec![bare, whole, whole - bare]));
    }
    println!("{}\n", describe(engine.device()?.platform(), Rounding::Nearest));
    table("ns per pair and core, of 2^28", &["bare calls", "sweep", "difference"], &rows);
    Ok(())
}

/// Every x of a 16-bit format, with the 4,096 values of y around 1. The time of one row, which is the compiler's, is
/// taken off. The bare calls are those of one y in 16, with the conversions that the code needs.
fn narrow_on_the_host() -> Result<()> {
    let (engine, mut rows) = (Engine::new(Setup { on: Some(Place::Host), ..Setup::default() }), Vec::new());
    let each = |seconds: f64, rows: u32| seconds * 1e9 * rayon::current_num_threads() as f64 / f64::from(rows << 16);
    for (dtype, code) in [Dtype::F16, Dtype::Bf16].into_iter().flat_map(|dtype| NARROW_CODE.map(|code| (dtype, code))) {
        let subject = Subject::of_expression(Expression::new(code, &[], "", None)?, None)?.with_dtypes(dtype.into())?;
        let (first, xs) = (dtype.encode(1.0) - 2048, (0..1 << 16).map(|x| dtype.decode(x)).collect::<Vec<_>>());
        let sweep = |count: u32| {
            let ys = [first, first + (count - 1)].map(|y| f64::from(dtype.decode(y)));
            let mut job = Job::new(subject.clone()).on(&format!("x=all;y={:e}:{:e}", ys[0], ys[1]))?;
            job.is_box = true;
            let (seconds, record) = timed(|| engine.run(&job));
            record.map(|_| seconds)
        };
        let Loaded::Host(loaded) = engine.device()?.load(&subject)? else { unreachable!("the engine is on the host") };
        let call = |y: u32| loaded.run(&[&xs, &vec![dtype.decode(y); xs.len()]], black_box(&mut vec![0.0; xs.len()]));
        let [mut bare, mut whole, mut start] = [f64::INFINITY; 3];
        for _ in 0..3 {
            let (calling, called) = timed(|| (first..first + 4096).into_par_iter().step_by(16).try_for_each(call));
            called?;
            (bare, whole, start) = (bare.min(calling), whole.min(sweep(4096)?), start.min(sweep(1)?));
        }
        let (bare, whole) = (each(bare, 256), each(whole - start, 4095));
        rows.push((format!("{code} in {dtype}"), vec![bare, whole, whole - bare]));
    }
    table("ns per pair and core, of 2^28", &["bare calls", "sweep", "difference"], &rows);
    Ok(())
}
