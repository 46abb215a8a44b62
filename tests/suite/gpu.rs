//! What needs an NVIDIA GPU. The tests of the user's own code need nvcc too.

use std::collections::HashMap;

use ulpmap::device::cuda::{Gpu, Limits};
use ulpmap::device::host::HostRunner;
use ulpmap::device::{BLOCK, Block, Device, Runner, Screened};
use ulpmap::enclosure::Enclosure;
use ulpmap::exact::parse_range;
use ulpmap::float::{Inputs, Metric, Rounding, Rules, Span};
use ulpmap::record::Bench;
use ulpmap::subject::{Code, Expression, Mode, Subject, implied_reference};
use ulpmap::sweep::{Goal, Sweep};

use crate::common::{Scratch, awkward, both_ways, enclosures, reference, table};
use crate::skim::skimmed_ends;

/// Small buffers make every sweep take many chunks, and overflow the room for calls.
const SMALL: Limits = Limits { chunk: 2 * BLOCK as usize, calls: BLOCK as usize };

fn gpu(mode: Mode, limits: Limits) -> Gpu {
    Gpu::new(0, mode, limits).unwrap()
}

fn expression(text: &str, reference_text: &str) -> Subject {
    Subject::own(
        text,
        Code::Expression(Expression::new(text, &[], "", None).unwrap().into()),
        reference(reference_text),
    )
}

fn whole(subject: &Subject) -> &'static Enclosure {
    &enclosures().iter().find(|(reference, _)| reference.text() == subject.reference.text()).unwrap().1
}

#[test]
fn cuda_has_the_figures_that_arb_judged() {
    let gpu = gpu(Mode::Default, Limits::default());
    if gpu.platform().capability.as_deref() != Some("9.0") {
        return eprintln!("skipped: the figures are for sm_90");
    }
    let rows = table(include_str!("../data/cuda_sm90.csv"));
    for row in rows.iter().filter(|row| row["toolkit"] == gpu.platform().toolkit) {
        let name = &row["function"];
        let subject = Subject::named(name)
            .map_or_else(|_| expression(name, &implied_reference(name).unwrap()), |mut named| named.remove(0));
        crate::expected::reproduce(&gpu, &subject, row);
    }
}

#[test]
fn the_screen_agrees_with_mpfr_around_the_awkward_points_of_every_subject_in_every_mode() {
    for mode in Mode::ALL {
        let gpu = gpu(mode, SMALL);
        for (seed, subject) in (0..).zip(Subject::all()).filter(|(_, subject)| gpu.has(subject)) {
            let (identity, runner) = (Bench::new(&gpu).identify(&subject, &Inputs::all()), gpu.load(&subject).unwrap());
            let metric = [Metric::Ulp, [Metric::Ulp, Metric::Abs, Metric::Rel][seed % 3], Metric::Ulp][mode as usize];
            let goal = Rules { rounding: identity.rounding, flush: identity.flushes, metric }.into();
            let inputs = awkward(whole(&subject), 2100, (3 * seed + mode as usize) as u64);
            both_ways(&*runner, &subject.reference, &goal, &inputs, Some(whole(&subject)));
        }
    }
}

#[test]
#[ignore = "takes over a minute on 16 cores"]
fn the_screen_agrees_with_mpfr_on_all_inputs_of_expf() {
    let (gpu, subject) = (gpu(Mode::Default, Limits::default()), Subject::named("expf").unwrap().remove(0));
    both_ways(&*gpu.load(&subject).unwrap(), &subject.reference, &Goal::default(), &Inputs::all(), None);
}

fn screen_all(runner: &dyn Runner, enclosure: &Enclosure, rules: Rules, blocks: &[Block]) -> Screened {
    let mut all = Screened::default();
    while all.summaries.len() < blocks.len() {
        let part = runner.screen(enclosure, rules, &blocks[all.summaries.len()..]).unwrap();
        all.summaries.extend(part.summaries);
        all.counts.merge(&part.counts);
        all.calls.extend(part.calls);
    }
    all.calls.sort_by_key(|call| call.input);
    all
}

/// The subject is unrelated to most references, so every kind of error occurs.
#[test]
fn the_two_screens_give_identical_tallies() {
    let (gpu, mut random) = (gpu(Mode::Default, Limits::default()), fastrand::Rng::with_seed(10));
    for (reference, enclosure) in enclosures() {
        let own = Subject::all().into_iter().find(|subject| subject.reference.text() == reference.text());
        let subject = own
            .filter(|_| random.u32(..4) > 0)
            .unwrap_or_else(|| Subject::named(random.choice(["__tanf", "logf", "__expf"]).unwrap()).unwrap().remove(0));
        let (runner, inputs) = (gpu.load(&subject).unwrap(), awkward(enclosure, 2500, random.u64(..)));
        let cut =
            |(piece, part): (usize, Span)| part.cut(BLOCK).map(move |span| Block { span, piece, floor: f64::INFINITY });
        let blocks: Vec<Block> = enclosure.parts(&inputs).flat_map(cut).collect();
        let spans: Vec<Span> = blocks.iter().map(|block| block.span).collect();
        let outputs: HashMap<u32, f32> =
            spans.iter().flat_map(|span| span.first..=span.last).zip(runner.outputs(&spans).unwrap()).collect();
        let twin = HostRunner::new(|x| outputs[&x.to_bits()]);
        for metric in [Metric::Ulp, Metric::Ulp, Metric::Abs, Metric::Rel, Metric::Steps, Metric::InfSteps] {
            let rules =
                Rules { rounding: Rounding::ALL[random.usize(..7).saturating_sub(3)], flush: random.bool(), metric };
            let [device, host] = [&*runner, &twin].map(|runner| screen_all(runner, enclosure, rules, &blocks));
            let place = format!("{} against {} under {rules:?}", subject.name, reference.text());
            assert_eq!(device.counts, host.counts, "{place}");
            assert!(device.calls.iter().map(|call| call.input).eq(host.calls.iter().map(|call| call.input)), "{place}");
            for (a, b) in device.summaries.iter().zip(&host.summaries) {
                // The quick look takes other groups on each side, so the bounds differ within their widths.
                let overlap =
                    a.error == b.error || a.error.zip(b.error).is_some_and(|(a, b)| a.lo <= b.hi && b.lo <= a.hi);
                assert!(overlap && (a.digest, a.misrounded) == (b.digest, b.misrounded), "{place}: {a:?} {b:?}");
            }
        }
    }
}

/// The kernel may give up on more tiles than its twin, since a warp stops as one.
#[test]
fn the_two_skims_give_identical_tallies() {
    let (mut random, mut compared) = (fastrand::Rng::with_seed(11), [0; 2]);
    for mode in [Mode::Default, Mode::Fast] {
        let gpu = gpu(mode, Limits::default());
        for subject in Subject::all().iter().filter(|subject| gpu.has(subject)) {
            let (runner, enclosure, inputs) = (gpu.load(subject).unwrap(), whole(subject), Inputs::all());
            let cut = |(piece, part): (usize, Span)| {
                part.cut(BLOCK).map(move |span| Block { span, piece, floor: f64::INFINITY })
            };
            let suits = |block: &Block| {
                block.span.count() == u64::from(BLOCK) && enclosure.pieces[block.piece].skims(Rules::default())
            };
            let blocks = random.choose_multiple(enclosure.parts(&inputs).flat_map(cut).filter(suits), 48);
            for (block, ends) in blocks.iter().zip(runner.skim(enclosure, &blocks).unwrap()) {
                for (end, found) in ends.into_iter().enumerate().filter_map(|(end, found)| Some((end, found?))) {
                    let [twin, _] = skimmed_ends(&*runner, enclosure, &Block { span: found.span, ..*block });
                    let (twin, place) = (twin.unwrap(), format!("{} in {mode} mode: {found:?}", subject.name));
                    assert_eq!(
                        (twin.span, twin.digest, twin.skim.off),
                        (found.span, found.digest, found.skim.off),
                        "{place}"
                    );
                    let (a, b) = (twin.skim.error, found.skim.error);
                    assert!((a.lo - b.lo).abs().max((a.hi - b.hi).abs()) < 1e-15, "{place}: {a:?}");
                    compared[end] += 1;
                }
            }
        }
    }
    assert!(compared[0] > 3000 && compared[1] > 50, "{compared:?}");
}

#[test]
fn planted_faults_are_found_among_all_inputs() {
    let gpu = gpu(Mode::Default, Limits::default());
    let text =
        "x == 0x1.234568p+77f ? nextafterf(sqrtf(x), 0) : x == -5 ? 0 : x == 7 ? INFINITY : x == 0 ? 0 : sqrtf(x)";
    let record = Bench::new(&gpu).record(&expression(text, "sqrt(x)"), &Inputs::all(), &[]).unwrap();
    let found = [record.nan_mismatches, record.inf_mismatches, record.zero_sign_mismatches]
        .map(|kind| (kind.count, kind.first.unwrap().input.0));
    assert_eq!(found, [(1, 0xc0a0_0000), (1, 0x40e0_0000), (1, 0x8000_0000)]);
    assert_eq!((record.misrounded, record.max_ulp.unwrap().witness.input.0), (3, 0x6611_a2b4));
}

#[test]
fn close_calls_beyond_the_buffer_are_drained_and_a_narrow_enclosure_trips_the_audit() {
    let (gpu, goal, inputs) = (gpu(Mode::Default, SMALL), Goal::default(), parse_range("1e10:1.05e10").unwrap());
    let runner = gpu.load(&Subject::named("sinf").unwrap()[0]).unwrap();
    assert!(both_ways(&*runner, &reference("sin(x^2)"), &goal, &inputs, None).mpfr_calls > 4 * SMALL.calls as u64);
    let mut enclosure = Enclosure::new(&reference("sin(x)"), &parse_range("1e10:1e12").unwrap(), Rounding::Nearest);
    enclosure.pieces.iter_mut().for_each(|piece| piece.radius = piece.radius.map(|term| term / 64.0));
    assert!(Sweep::new(&*runner, &reference("sin(x)"), &goal).audit(&enclosure).is_err());
}

#[test]
fn a_kernel_gives_the_record_of_the_function_that_it_calls() {
    let scratch = Scratch::new();
    let source = r#"
        #define KERNEL(name) extern "C" __global__ void name(const float* in, float* out, unsigned n)
        #define I (blockIdx.x * blockDim.x + threadIdx.x)
        KERNEL(strided) { for (unsigned i = I; i < n; i += gridDim.x * blockDim.x) out[i] = expf(in[i]); }
        KERNEL(gap) { if (I < n && in[I] != 1.25f) out[I] = expf(in[I]); }
        KERNEL(fault) { if (I < n) out[in[I] == 1.25f ? 1ull << 40 : I] = expf(in[I]); }"#;
    scratch.write("own.cu", [include_str!("../../examples/kernels.cu"), source].concat());
    assert_eq!(scratch.shell("nvcc -arch=native -ptx own.cu && nvcc -arch=native -cubin own.cu").status, 0);
    let digest = |subject: &str| scratch.rows(&format!("sweep {subject} --out here"), 0)[0]["digest"].clone();
    let expected = digest("--expr 'expf(x)'");
    for kernel in ["own.ptx --entry strided", "own.ptx --entry tiled_exp", "own.cubin --entry tiled_exp"] {
        assert_eq!(digest(&format!("--ptx {kernel} --ref 'exp(x)'")), expected, "{kernel}");
    }
    let before = scratch.shell("cat here/*.json").out;
    scratch.refuses("sweep --ptx own.cubin --entry gap --ref 'exp(x)' --out here", 2, &["0x3fa00000 unwritten"]);
    scratch.refuses("sweep --ptx own.ptx --entry fault --ref 'exp(x)' --out here", 3, &["faulted"]);
    assert_eq!(scratch.shell("cat here/*.json").out, before);
}

#[test]
fn the_examples_for_the_gpu_give_what_the_manual_shows() {
    assert!(crate::manual::run_examples(true) >= 6);
}
