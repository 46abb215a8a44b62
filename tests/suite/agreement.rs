//! The screen and `--mpfr-only` give the same figures, around the awkward points of every function.

use ulpmap::Dtypes;
use ulpmap::internals::device::host::Host;
use ulpmap::internals::device::{Device, Loaded};
use ulpmap::internals::enclosure::Enclosure;
use ulpmap::internals::float::{Against, Inputs, Metric, Rounding, Rules, SIGN, digest};
use ulpmap::internals::subject::Subject;

use crate::common::{awkward, both_ways, enclosures, host, nearest};

/// A subject for any reference: the enclosure's own value, often a step or two off, and now and then wild.
fn noisy(enclosure: &Enclosure, rounding: Rounding) -> Loaded<'_> {
    host(move |x| {
        let piece = &enclosure.pieces[enclosure.pieces.partition_point(|piece| piece.last < x.to_bits())];
        let right = rounding.narrow(piece.value(x.to_bits(), &enclosure.tables)).to_bits();
        let (place, chance) = (digest(x.to_bits() >> 8, 0) >> 24, digest(x.to_bits(), 0) >> 24);
        f32::from_bits(match (place % 4, chance % 64) {
            (1.., 0..8) => right.wrapping_add(1),
            (1.., 8..16) => right.wrapping_sub(1),
            (2.., 16) => right.wrapping_add(chance as u32 >> 20),
            (2.., 17) => right ^ SIGN,
            (3, 18..22) => [0.0, -0.0, f32::INFINITY, f32::NAN][chance as usize % 4].to_bits(),
            _ => right,
        })
    })
}

#[test]
fn on_every_reference_with_a_noisy_subject() {
    for (seed, (reference, enclosure)) in (0..).zip(enclosures()) {
        let figures = both_ways(
            &noisy(enclosure, Rounding::Nearest),
            reference,
            &Default::default(),
            &awkward(enclosure, 160, seed),
            Some(enclosure),
        );
        assert!(figures.census().misrounded > 0 && figures.undecided == 0, "{}", reference.text());
        assert!(
            u128::from(figures.census().mpfr_calls) < figures.census().inputs / 4,
            "{}: the screen did little",
            reference.text()
        );
    }
}

#[test]
fn on_every_reference_under_other_rules() {
    let mut random = fastrand::Rng::with_seed(3);
    for (reference, _) in enclosures() {
        let metric = random
            .choice([Metric::Ulp, Metric::Ulp, Metric::Abs, Metric::Rel, Metric::Steps, Metric::InfSteps])
            .unwrap();
        let rules =
            Rules { rounding: Rounding::ALL[random.usize(1..4)], flush: random.bool(), metric, ..Rules::default() };
        let enclosure = Enclosure::new(reference, &Inputs::all(), rules.rounding);
        both_ways(
            &noisy(&enclosure, rules.rounding),
            reference,
            &rules.into(),
            &awkward(&enclosure, 100, random.u64(..)),
            Some(&enclosure),
        );
    }
}

#[test]
fn on_every_reference_under_the_rules_of_the_built_in_tables() {
    let mut random = fastrand::Rng::with_seed(4);
    for (reference, enclosure) in enclosures() {
        let (metric, against) = (
            random.choice([Metric::Abs, Metric::Rel]).unwrap(),
            random.choice([Against::Rounded, Against::Nearer]).unwrap(),
        );
        let usual = Rules { flush: random.bool(), ..Rules::default() };
        for rules in [Rules { metric, against, ..usual }, Rules { smaller_gap: true, ..usual }] {
            let inputs = awkward(enclosure, 60, random.u64(..));
            both_ways(&noisy(enclosure, Rounding::Nearest), reference, &rules.into(), &inputs, Some(enclosure));
        }
    }
}

/// Here the enclosure is built for the ranges alone, as with `--range`.
#[test]
fn on_every_function_of_the_libm_in_two_rounding_modes() {
    let hosts = Rounding::ALL.map(|rounding| Host::new(rounding).unwrap());
    for (index, subject) in
        Subject::of_one_argument(Dtypes::F32).iter().filter(|subject| !hosts[0].lacks(subject)).enumerate()
    {
        let whole = enclosures().iter().find(|(reference, _)| reference.text() == nearest(subject).text()).unwrap();
        for rounding in [Rounding::Nearest, Rounding::ALL[1 + index % 3]] {
            let (runner, goal) =
                (hosts[rounding as usize].load(subject).unwrap(), Rules { rounding, ..Rules::default() }.into());
            both_ways(
                &runner,
                &subject.reference(rounding).unwrap(),
                &goal,
                &awkward(&whole.1, 80, index as u64),
                None,
            );
        }
    }
}
