//! Pointwise programs and rescaled formulas contain MPFR's value, are narrow, and give its figures.

use fastrand::Rng;
use rayon::prelude::*;
use ulpmap::internals::device::host::HostSubject;
use ulpmap::internals::device::{Block, Loaded};
use ulpmap::internals::enclosure::{Disc, Enclosure, Form, Piece};
use ulpmap::internals::exact::primitive::{DERIVED, binaries, unaries};
use ulpmap::internals::exact::{Interval, Reference, Value, parse, parse_range, precisions, rescale};
use ulpmap::internals::float::{Against, Inputs, SIGN, Span, digest, pow2};
use ulpmap::internals::float::{Metric, Rounding, Rules};
use ulpmap::{Dtype, Dtypes};

use crate::common::{Scratch, around, awkward, both_ways, host, reference};

/// References that need a program somewhere, each for a reason of its own.
pub const OSCILLATING: &str = "sin(x)*cos(x) sin(x)^2 exp(sin(x)) sin(x^2) j0(sin(x))-1-x sin(x)*exp(-x) sqrt(cos(0.1*x+1)) \
    relu(sin(x))*x cos(x^3) x+floor(2*sin(x)) sinpi(x)*cospi(x) fmin(log(sin(x)),cos(x)) j1(x)*y0(x) x*tgamma(x) tanh(tan(x)) \
    sin(0.3/x) cos(sqrt(x))";

/// References that overflow or cancel as they are written.
const RESCALED: &str = "log(x+sqrt(x*x+1)) exp(x)/(exp(x)+2) log(sinh(x)) cosh(x)-sinh(x) softplus(x)-x log(x+1)-log(x) \
    deriv(gelu(x)) deriv(gelu_tanh(x)) deriv(mish(x)) deriv(silu(x)) log(1-cos(x)) log(erfc(x)) x>20?x:log1p(exp(x)) digamma(x) tanpi(x)";

/// A program for all the finite inputs of one sign and binade, or a constant if the reference is one there.
fn program(reference: &Reference, input: u32, rounding: Rounding) -> Enclosure {
    Enclosure::sparse(reference, &Span::of_row(Span::single(input).row()).into(), rounding)
}

fn piece_at(enclosure: &Enclosure, input: u32) -> &Piece {
    &enclosure.pieces[enclosure.pieces.partition_point(|piece| piece.last < input)]
}

/// Demands the guarantee at each input, and gives the discs.
fn checked(reference: &Reference, enclosure: &Enclosure, inputs: &[u32], rounding: Rounding) -> Vec<Disc> {
    let check = |&input: &u32| {
        let piece = piece_at(enclosure, input);
        let disc = enclosure.discs(piece, &[input])[0];
        let value = |precision| reference.value(f32::from_bits(input), rounding, precision);
        let holds = || precisions().skip(1).find_map(|precision| piece.holds(&value(precision), disc.v, disc.radius));
        assert!(disc.is_unknown() || holds() != Some(false), "{} at {input:#010x}: {disc:?}", reference.text());
        disc
    };
    inputs.iter().map(check).collect()
}

/// Some inputs of a binade: its first, short ones, which give exact values and ties, and any.
fn inputs_of(random: &mut Rng, exponents: std::ops::Range<i32>) -> Vec<u32> {
    let first = ((127 + random.i32(exponents)) as u32) << 23 | random.choice([0, SIGN]).unwrap();
    (0..12).map(|index| first + (random.u32(..1 << 23) & !0 << [23, 21, 19, 0][index.min(3)])).collect()
}

fn function_names() -> (Vec<&'static str>, Vec<&'static str>) {
    let all = unaries().map(|function| function.name).chain(binaries().map(|function| function.name));
    let all: Vec<&str> = all.chain(DERIVED.iter().map(|(name, _)| *name)).collect();
    let taking = |arguments: &str| {
        all.iter().copied().filter(|name| parse(&format!("{name}({arguments})"), 1).is_ok()).collect()
    };
    (taking("x"), taking("x, x"))
}

#[test]
fn every_primitive_contains_its_value_and_is_narrow() {
    let lacking = "erfinv erfcinv normcdfinv logb frexp nextafter cyl_bessel_i0 cyl_bessel_i1";
    let (unary, binary) = function_names();
    let calls = |argument: &str| {
        let pairs = binary.iter().map(|name| (*name, format!("{name}({argument}, 1.7 - x)")));
        unary.iter().map(|name| (*name, format!("{name}({argument})"))).chain(pairs).collect::<Vec<_>>()
    };
    [calls("x"), calls("x / 3")].concat().par_iter().for_each(|(name, text)| {
        let (reference, mut random, mut narrow) = (reference(text), Rng::with_seed(1), 0);
        for round in 0..40 {
            let inputs = inputs_of(&mut random, if round < 30 { -3..6 } else { -126..128 });
            let discs =
                checked(&reference, &program(&reference, inputs[0], Rounding::Nearest), &inputs, Rounding::Nearest);
            let is_narrow = |disc: &&Disc| {
                disc.v.is_nan() || disc.radius <= pow2(-38) * disc.v.abs() + pow2(-170) || disc.v.abs() >= pow2(128)
            };
            narrow += if round < 30 { discs.iter().filter(is_narrow).count() } else { 0 };
        }
        let least = if ["y0", "y1"].contains(name) { 200 } else { 300 };
        assert!(narrow >= least || lacking.split(' ').any(|known| known == *name), "{text}: {narrow} of 360");
    });
}

/// Any operations, on constants that make exact values, zeros and special values common.
fn formula(random: &mut Rng, depth: u32, names: &(Vec<&str>, Vec<&str>)) -> String {
    let leaves =
        ["x", "x", "x", "x", "x", "-x", "1", "2", "0.5", "-3", "0.1", "pi", "0", "-0", "1e30", "1e-300", "inf", "nan"];
    if depth == 0 {
        return leaves[random.usize(..leaves.len())].into();
    }
    let depths = [depth - 1, random.u32(..depth), random.u32(..depth)];
    let [a, b, c] = depths.map(|depth| formula(random, depth, names));
    let common = ["exp", "log", "sqrt", "sin", "tanh", "cosh", "floor", "erfc", "log1p", "deriv"];
    let (a, b) = if random.u32(..3) == 0 { (b, a) } else { (a, b) };
    match random.u32(..12) {
        0..5 => format!("({a} {} {b})", random.choice(["+", "-", "*", "/"]).unwrap()),
        5 => format!("({a} {} {b} ? {c} : x)", random.choice(["<", "<=", "==", "!=", "&&"]).unwrap()),
        6 => format!("{}({a}, {b})", names.1[random.usize(..names.1.len())]),
        7 => format!("({a})^{}", random.choice(["2", "3", "-1", "0.5", "-2"]).unwrap()),
        8 | 9 => format!("{}({a})", common[random.usize(..common.len())]),
        _ => format!("{}({a})", names.0[random.usize(..names.0.len())]),
    }
}

/// Seeded formulas, each with its text, the generator and some inputs. `ULPMAP_FORMULAS` asks for more of them.
fn each_formula(check: impl Fn(&str, &Reference, Rounding, Vec<u32>) -> usize + Sync) -> usize {
    let (names, count) =
        (function_names(), std::env::var("ULPMAP_FORMULAS").map_or(1500, |count| count.parse().unwrap()));
    let one = |seed: u64| {
        let mut random = Rng::with_seed(seed);
        let text = formula(&mut random, 2 + (seed % 3) as u32, &names);
        let Ok(reference) = Reference::parse(&text) else { return 0 };
        let rounding = random.choice([Rounding::Nearest, Rounding::Down]).unwrap();
        let mut inputs = |exponents| inputs_of(&mut random, exponents)[..5].to_vec();
        [-3..4, 3..12, -126..128].map(|exponents| check(&text, &reference, rounding, inputs(exponents))).iter().sum()
    };
    (0..count).into_par_iter().map(one).sum()
}

#[test]
fn the_programs_of_seeded_formulas_contain_their_values() {
    let known = each_formula(|_, reference, rounding, inputs| {
        let discs = checked(reference, &program(reference, inputs[0], rounding), &inputs, rounding);
        discs.iter().filter(|disc| !disc.is_unknown()).count()
    });
    assert!(known > 15_000, "{known}");
}

#[test]
fn a_rescaled_formula_has_the_values_of_the_written_one() {
    let compared = each_formula(|text, reference, rounding, inputs| {
        let ends = [inputs[0], inputs[0] | 0x7f_ffff].map(|bits| f64::from(f32::from_bits(bits)));
        let Some(rescaled) = rescale(reference.expr(rounding), &Interval::between(383, ends[0], ends[1])) else {
            return 0;
        };
        for x in inputs.into_iter().map(f32::from_bits) {
            let [written, rescaled] =
                [reference.expr(rounding), &rescaled].map(|expr| expr.eval(&[Value::float(1280, x)], 1280));
            let agree = match (&written, &rescaled, written.interval().zip(rescaled.interval())) {
                (Value::Unknown, ..) | (_, Value::Unknown, _) => true,
                (Value::Exact(a), Value::Exact(b), _) => a.total_cmp(b).is_eq() || (a.is_nan() && b.is_nan()),
                (.., Some((a, b))) => (&*a - &*b).sign().is_none(),
                _ => false,
            };
            assert!(agree, "{text} at {x:e}: {:?} and {:?}", written.extremes(), rescaled.extremes());
        }
        1
    });
    assert!(compared > 300, "{compared}");
}

/// The enclosure's own value, often a step off, and now and then wild.
fn noisy(enclosure: &Enclosure, rules: Rules) -> impl Fn(f32) -> f32 + Send + Sync {
    move |x| {
        let right = rules.round(enclosure.discs(piece_at(enclosure, x.to_bits()), &[x.to_bits()])[0].v);
        match (digest(x.to_bits(), 0) >> 24) % 64 {
            0..8 => right.next_up(),
            8..16 => right.next_down(),
            16 => -right,
            17 => f32::NAN,
            _ => right,
        }
    }
}

#[test]
fn the_screen_agrees_with_mpfr_and_leaves_it_little() {
    for (seed, text) in (0..).zip(OSCILLATING.split_whitespace().chain(RESCALED.split_whitespace())) {
        let (reference, mut random) = (reference(text), Rng::with_seed(seed));
        let metric = random.choice([Metric::Ulp, Metric::Abs, Metric::Rel, Metric::Steps]).unwrap();
        let against =
            random.choice([Against::Exact, Against::Nearer]).filter(|_| [Metric::Abs, Metric::Rel].contains(&metric));
        let rounding = random.choice(Rounding::ALL).unwrap();
        let other =
            Rules { rounding, metric, flush: random.bool(), against: against.unwrap_or_default(), ..Rules::default() };
        let enclosure = Enclosure::new(&reference, &Inputs::all(), Rounding::Nearest);
        assert!(OSCILLATING.split_whitespace().all(|known| known != text) || !enclosure.programs.is_empty(), "{text}");
        assert!(enclosure.close_calls_among(1 << 16, Rules::default()).len() <= 15, "{text}");
        let inputs = awkward(&enclosure, 12, seed);
        let figures = both_ways(
            &host(noisy(&enclosure, Rules::default())),
            &reference,
            &Default::default(),
            &inputs,
            Some(&enclosure),
        );
        assert!(figures.census().misrounded > 0, "{text}");
        let inputs: Inputs = (0..4).map(|_| around(inputs_of(&mut random, -8..60)[11], 300)).collect();
        both_ways(&host(noisy(&enclosure, other)), &reference, &other.into(), &inputs, None);
    }
}

#[test]
fn a_program_with_a_wrong_sign_trips_the_audit() {
    use ulpmap::internals::enclosure::Code;
    let (reference, inputs) = (reference("exp(sin(x))"), parse_range("1e10:2e10", Dtype::F32).unwrap());
    let mut enclosure = Enclosure::new(&reference, &inputs, Rounding::Nearest);
    assert!(enclosure.pieces.iter().all(|piece| piece.form == Form::Pointwise));
    let audit = |enclosure: &Enclosure| {
        ulpmap::internals::sweep::audit(host(|x| x).screen(), &reference, enclosure, Rules::default())
    };
    assert!(audit(&enclosure).is_ok());
    let mut programs = enclosure.programs.to_vec();
    programs[0].steps.iter_mut().filter(|step| step.code == Code::Add).for_each(|step| step.code = Code::Sub);
    enclosure.programs = programs.into();
    assert!(audit(&enclosure).is_err());
}

#[test]
fn programs_serve_narrow_inputs_and_narrow_outputs() {
    let scratch = Scratch::new();
    let cases = [
        ("--expr 'x / (1 + expf(-x))' --ref 'silu(x)'", "bf16"),
        ("--expr '0.5f * x * (1 + erff(x * 0.70710678f))' --ref 'gelu(x)'", "f16"),
        ("--expr 'exp10f(x)'", "bf16"),
        ("--expr 'sinf(x) * cosf(x)' --range 1e6:1.01e6", "f32:f16"),
        ("--expr '448 * sinf(x) / cosf(x * x)' --range 1e6:1.01e6", "f32:e4m3"),
    ];
    for (subject, dtype) in cases {
        let [mut screened, mut plain] = ["", "--mpfr-only"]
            .map(|method| scratch.rows(&format!("sweep --on host {subject} --dtype {dtype} {method}"), 0).remove(0));
        let [few, all] = [&mut screened, &mut plain].map(|row| {
            row.remove("seconds");
            row.remove("mpfr_calls").unwrap().parse::<u64>().unwrap()
        });
        assert!(screened == plain && few < all / 8, "{subject}: {few} calls, {screened:?} {plain:?}");
    }
}

/// At 1e6, f is within its radius of the power of two. No revisit may meet a close call that the first pass let by.
#[test]
fn an_error_beside_any_power_of_two_is_kept_in_a_16_bit_format() {
    let inputs = parse_range("999990:1000010", Dtype::F32).unwrap();
    for (dtype, powers) in
        [(Dtype::F16, [-27, -26, -25, -20, -14, 0, 15]), (Dtype::Bf16, [-140, -135, -133, -126, -125, 0, 127])]
    {
        let rules = Rules { dtypes: Dtypes { input: Dtype::F32, output: dtype }, ..Rules::default() };
        for (power, steps) in powers.into_iter().flat_map(|power| [(power, 0), (power, 5)]) {
            let reference = reference(&format!("2^{power} * (1 + sin(x*x) * (x - 1000000 + 2^-40) * 2^-20)"));
            let enclosure = Enclosure::sparse(&reference, &inputs, Rounding::Nearest);
            let right = dtype.encode(rules.round(pow2(power)));
            let subject = move |x: f32| dtype.decode(right + if x == 1e6 { steps } else { 0 });
            let subject = Loaded::Host(HostSubject::new(subject, 1, rules.dtypes));
            let close_calls = |floor: f64| {
                let blocks: Vec<Block> =
                    Block::all(&enclosure, &inputs).iter().map(|&block| Block { floor, ..block }).collect();
                let flagged = subject.screen().judge(&enclosure, rules, &blocks).unwrap().flagged;
                flagged
                    .iter()
                    .filter(|flagged| flagged.error.is_none())
                    .map(|flagged| flagged.input)
                    .collect::<Vec<_>>()
            };
            assert!(!enclosure.programs.is_empty());
            assert_eq!(close_calls(f64::INFINITY), close_calls(0.0), "2^{power} in {dtype}");
            both_ways(&subject, &reference, &rules.into(), &inputs, Some(&enclosure));
        }
    }
}

#[test]
fn negligible_errors_take_few_calls_and_keep_their_maximum() {
    let scratch = Scratch::new();
    let row = |options: &str| scratch.rows(&format!("sweep --on host erff {options}"), 0).remove(0);
    let (first, all) = (row("--range 20:20 --metric abs --mpfr-only"), row("--range 20:20.1 --metric abs"));
    for column in ["max_ulp", "worst_input", "max_abs"] {
        assert_eq!(first[column], all[column]);
    }
    for row in [all, row("--range 20:22 --metric abs")] {
        assert!(row["mpfr_calls"].parse::<u64>().unwrap() < 1000, "{row:?}");
    }
}

#[test]
fn a_cancelled_proof_leaves_the_rest_uncovered() {
    let inputs = parse_range("1:1e30", Dtype::F32).unwrap();
    assert_eq!(Enclosure::until(&reference("j0(sin(x))"), &inputs, Rounding::Nearest, &|| true).uncovered(), inputs);
}

#[test]
fn deriv_is_the_limit_of_a_difference_quotient() {
    let (unary, binary) = function_names();
    let unary = unary.iter().filter(|name| **name != "digamma").map(|name| format!("{name}(x * x - x / 3)"));
    let binary = binary.iter().filter(|name| **name != "nextafter").map(|name| format!("{name}(x * x, 1.7 - x)"));
    for text in unary.chain(binary).chain(["jn(3, x)".into(), "deriv(gelu(x))".into()]) {
        let (f, slope, mut finite) = (parse(&text, 1).unwrap(), parse(&format!("deriv({text})"), 1).unwrap(), 0);
        for x in [-1.3, 0.21, 0.6, 0.93, 2.9] {
            let at = |expr: &ulpmap::internals::exact::Expr, step: f64| {
                expr.eval(&[Interval::of(255, x).plus(step).into()], 255).into_interval()
            };
            let Some((below, above)) = at(&f, -pow2(-60)).zip(at(&f, pow2(-60))) else { continue };
            let difference = &(&above - &below).times(pow2(59)) - &at(&slope, 0.0).unwrap();
            assert!(difference.magnitude_up() < pow2(-90) * (1.0 + above.magnitude_up()), "{text} at {x}");
            finite += 1;
        }
        assert!(finite > 0, "{text}");
    }
    let limit =
        |text: &str, x: f32| reference(&format!("deriv({text}(x))")).rounded(x, Rounding::Nearest).unwrap().to_bits();
    for name in ["gelu", "gelu_tanh", "silu", "mish"] {
        assert_eq!(
            [f32::NEG_INFINITY, -1e30, 1e30, f32::INFINITY].map(|x| limit(name, x)),
            [SIGN, SIGN, 1f32.to_bits(), 1f32.to_bits()]
        );
    }
    assert!(parse("deriv(digamma(x))", 1).unwrap_err().to_string().contains("no rule for digamma"));
}

#[test]
fn an_angle_with_two_unbounded_factors_ends() {
    let sweep = "sweep --on host --expr 0.0f --ref 'sin(x*exp(1e30)*exp(1e30))' --range 1:1.0001 --dtype bf16";
    assert_eq!(crate::common::Scratch::new().rows(sweep, 0)[0]["undecided"], "1");
}
