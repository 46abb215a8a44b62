//! Pointwise programs on the GPU.

use ulpmap::internals::device::Device;
use ulpmap::internals::enclosure::{Enclosure, Form};
use ulpmap::internals::exact::parse_range;
use ulpmap::internals::float::{Inputs, Rules};
use ulpmap::{Dtype, Dtypes, Metric, Mode, Rounding};

use super::{SMALL, expression, gpu};
use crate::common::{Scratch, awkward, both_ways, host, named, reference};
use crate::pointwise::OSCILLATING;

#[test]
#[ignore = "needs a GPU"]
fn a_program_gives_the_bits_that_it_gives_on_the_host_and_the_figures_of_mpfr() {
    let (gpu, mut random) = (gpu(Mode::Default, SMALL), fastrand::Rng::with_seed(1));
    let (runner, other) = (gpu.load(&named("sinf")).unwrap(), gpu.load(&named("__cosf")).unwrap());
    for text in OSCILLATING.split_whitespace().chain(["atan2(rint(9*sin(x)),erf(cos(x)))"]) {
        let reference = reference(text);
        let enclosure = Enclosure::new(&reference, &Inputs::all(), Rounding::Nearest);
        let pieces = enclosure.pieces.iter().zip(0..).filter(|(piece, _)| piece.form == Form::Pointwise);
        let points: Vec<(u32, u32)> = pieces
            .flat_map(|(piece, index)| [(); 20].map(|()| (random.u32(piece.first..=piece.last), index)))
            .collect();
        let [ours, theirs] =
            [&runner, &host(|x| x)].map(|runner| runner.screen().evaluate(&enclosure, &points).unwrap());
        assert!(!points.is_empty() && format!("{ours:?}") == format!("{theirs:?}"), "{text}");
        let inputs = awkward(&enclosure, 40, random.u64(..));
        for metric in [Metric::Ulp, random.choice([Metric::Abs, Metric::Rel, Metric::InfSteps]).unwrap()] {
            both_ways(&runner, &reference, &Rules { metric, ..Rules::default() }.into(), &inputs, Some(&enclosure));
        }
        crate::diff::both_ways([&runner, &other], &reference, &parse_range("1e6:1.0005e6", Dtype::F32).unwrap());
    }
}

/// Near its peaks the square is 1, where the ulp is in doubt.
#[test]
#[ignore = "needs a GPU"]
fn right_outputs_are_screened_under_any_rules() {
    let (gpu, inputs) = (gpu(Mode::Default, SMALL), parse_range("1e7:1.03e7,-3.01e30:-3e30", Dtype::F32).unwrap());
    for (code, text) in
        [("sinf(x) * sinf(x)", "sin(x)^2"), ("0.5f + sinf(x) * cosf(x) / x / x / x", "0.5 + sin(x) * cos(x) / x^3")]
    {
        let runner = gpu.load(&expression(code, Some(text))).unwrap();
        for rules in [Rules::default(), Rules { smaller_gap: true, flush: true, ..Rules::default() }] {
            both_ways(&runner, &reference(text), &rules.into(), &inputs, None);
        }
    }
    let runner =
        gpu.load(&expression("__half2float(__float2half(sinf(x) * cosf(x)))", Some("sin(x) * cos(x)"))).unwrap();
    let rules = Rules { dtypes: Dtypes { input: Dtype::F32, output: Dtype::F16 }, ..Rules::default() };
    let figures = both_ways(&runner, &reference("sin(x) * cos(x)"), &rules.into(), &inputs, None);
    assert!(figures.census().mpfr_calls < inputs.count() / 100);
}

#[test]
#[ignore = "needs a GPU"]
fn a_search_ranks_by_conditions_and_the_newer_functions() {
    let scratch = Scratch::new();
    let sum = "gelu(x) + tanpi(x) + asinpi(x) + acospi(x) + atanpi(x) + exp2m1(x) + exp10m1(x) + log2p1(x) + log10p1(x) + digamma(x)";
    let line = format!(
        "search --expr 'x <= y ? 1 : x' --ref 'x <= y ? 1 : x == y ? 9 : {sum}' --range x=0.1:0.4 --range y=0.1:0.4"
    );
    let [on_gpu, on_host] = ["cuda", "host"].map(|place| {
        scratch.rows(&format!("{line} --on {place} --samples 100000"), 0)[0]["max_ulp"].parse::<f64>().unwrap()
    });
    assert!(on_gpu > 1e7 && on_host > 1e7, "{on_gpu} {on_host}");
    let exact = "search --expr 'x < y ? x : 2 * y' --range x=1:2 --range y=1:2 --samples 1000000";
    assert_eq!(scratch.rows(exact, 0)[0]["max_ulp"], "0");
}
