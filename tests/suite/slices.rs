//! Slices of the functions of several arguments.

use ulpmap::internals::device::Device;
use ulpmap::internals::device::host::Host;
use ulpmap::internals::enclosure::{Enclosure, Form};
use ulpmap::internals::float::Rules;
use ulpmap::internals::float::{Inputs, MIN_NORMAL, Rounding, SIGN, Span};
use ulpmap::internals::record::Figures;
use ulpmap::internals::subject::{Entry, Slice, Subject, catalogue};
use ulpmap::{Engine, Job, Place, Setup};

use crate::common::{Scratch, around, both_ways, named, nearest};

const SIGNALLING: f32 = f32::from_bits(0x7fa0_0000);
const CONSTANTS: [f32; 12] =
    [0.0, -0.0, 1.0, -3.0, 0.1, 1e-41, -1.5e-38, 7e20, f32::MAX, f32::NEG_INFINITY, -f32::NAN, SIGNALLING];

/// Inputs around the special values, around the constants and their multiples, and at seeded places.
fn awkward(constants: &[f32], random: &mut fastrand::Rng) -> Inputs {
    let related =
        constants.iter().flat_map(|c| [*c, 1.5 * c, 2.0 * c, c * 16_777_216.0, c / 16_777_216.0, f32::MAX / c]);
    let places = [0.0, f32::MIN_POSITIVE, 1.0, f32::INFINITY, f32::NAN].into_iter().chain(related).map(f32::to_bits);
    let places = places.chain([random.u32(..), random.u32(..)]);
    places.flat_map(|bits| [bits, bits ^ SIGN]).map(|bits| around(bits, 80)).collect()
}

/// Sweeps slices of `entry` in each argument both ways, with each constant, and passes on the figures.
pub fn each_slice(
    device: &dyn Device,
    rounding: Rounding,
    entry: &'static Entry,
    seed: u64,
    visit: impl Fn(&Subject, Figures),
) {
    let mut random = fastrand::Rng::with_seed(seed);
    for (index, constant) in CONSTANTS.into_iter().enumerate() {
        let swept = (index + seed as usize) % entry.arity;
        let mut constants = [(); 4].map(|()| CONSTANTS[random.usize(..8)]);
        (constants[swept], constants[(swept + 1) % entry.arity]) = (0.0, constant);
        constants[entry.arity..].fill(0.0);
        let subject = named(&entry.name).sliced(Slice { swept, constants, ..Slice::default() }).unwrap();
        let flush = subject.flushes(device.platform().mode);
        if !(flush && constants.iter().any(|constant| constant.is_subnormal())) {
            let rules = nearest(&subject).complete(Rules { flush, ..entry.rounding.unwrap_or(rounding).into() });
            let (runner, inputs) = (device.load(&subject).unwrap(), awkward(&constants[..entry.arity], &mut random));
            visit(&subject, both_ways(&runner, &nearest(&subject), &rules.into(), &inputs, None));
        }
    }
}

pub fn of_floats() -> impl Iterator<Item = &'static Entry> {
    catalogue().iter().filter(|entry| entry.arity > 1 && entry.integer.is_none())
}

#[test]
fn the_screen_agrees_with_mpfr_and_both_with_the_exact_functions_of_the_libm() {
    for (seed, rounding) in (0..).zip(Rounding::ALL) {
        let host = Host::new(rounding).unwrap();
        for entry in of_floats().filter(|entry| host.has(entry)) {
            each_slice(&host, rounding, entry, seed, |subject, figures| {
                let name = entry.name.as_str();
                if !["powf", "atan2f", "hypotf"].contains(&name) {
                    // When rounding down, some versions of glibc give a zero remainder the wrong sign.
                    let lenient = name.starts_with("rem") && rounding == Rounding::Down;
                    let zeros = if lenient { 0 } else { figures.mismatches[2].count };
                    let counts = [figures.census().misrounded, zeros, figures.undecided];
                    assert_eq!(counts, [0; 3], "{} rounding {rounding}: {:?}", subject.name(), figures.mismatches);
                }
            });
        }
    }
}

#[test]
fn an_enclosure_covers_nearly_all_of_the_common_slices() {
    for name in [
        "x+3",
        "0.1-x",
        "x*0.1",
        "x/3",
        "3/x",
        "atan2f(x,-2)",
        "hypotf(3,x)",
        "nextafterf(x,1)",
        "fdimf(x,1)",
        "fmodf(x,3)",
        "remainderf(1e30,x)",
    ] {
        let reference = nearest(&named(name));
        let uncovered = Enclosure::new(&reference, &Inputs::all(), Rounding::Nearest).uncovered();
        assert!(uncovered.count() < u64::from(MIN_NORMAL / 16), "{name}: {}", uncovered.count());
    }
}

#[test]
fn fmod_and_remainder_are_exact_in_the_screen_for_any_quotient() {
    let (mut random, mut seen) = (fastrand::Rng::with_seed(12), 0);
    let mut float = || {
        let bits = random.u32(1..0x7f80_0000) | random.u32(..2) << 31;
        // Short significands make ties and zeros common.
        f32::from_bits(bits & u32::MAX << random.u32(..24))
    };
    for name in ["fmodf", "remainderf"] {
        for swept in (0..2).cycle().take(1500) {
            let (constants, x) = ([float(), float(), 0.0, 0.0], float());
            let reference = nearest(&named(name).sliced(Slice::through(constants.map(f32::to_bits), swept)).unwrap());
            let first = x.to_bits() & !63;
            let enclosure = Enclosure::new(&reference, &Span::new(first, first + 63).into(), Rounding::Nearest);
            for piece in enclosure.pieces.iter().filter(|piece| piece.form == Form::Rest) {
                for input in piece.first..=piece.last {
                    let f = reference.value(f32::from_bits(input), Rounding::Nearest, 53).exact().unwrap().to_f64();
                    assert_eq!(piece.value(input, &[]).to_bits(), f.to_bits(), "{} at {input:#x}", reference.text());
                    seen += 1;
                }
            }
        }
    }
    assert!(seen > 50_000, "{seen}");
}

#[test]
fn a_subnormal_constant_is_refused_where_it_would_be_flushed() {
    let engine = Engine::new(Setup { on: Some(Place::Host), ..Setup::default() });
    assert!(engine.run(&Job::new(named("x*1e-40")).on("1:1.001").unwrap()).is_ok());
    Scratch::new().refuses("sweep 'x*1e-40' --on host --ftz", 2, &["1e-40 is subnormal"]);
}
