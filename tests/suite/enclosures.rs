//! Every piece contains MPFR's value and is narrow.

use rayon::prelude::*;
use ulpmap::Dtype;
use ulpmap::internals::enclosure::{Enclosure, Form};
use ulpmap::internals::exact::{Interval, Value, precisions};
use ulpmap::internals::float::{Inputs, Rounding, Span};

use crate::common::{enclosures, reference};

#[test]
fn the_pieces_tile_the_inputs_and_every_kind_occurs() {
    let mut kinds = Vec::new();
    for (reference, enclosure) in enclosures() {
        let next = enclosure
            .pieces
            .iter()
            .try_fold(0, |next, piece| (u64::from(piece.first) == next).then_some(u64::from(piece.last) + 1));
        assert_eq!(next, Some(1 << 32), "{}", reference.text());
        assert!(enclosure.programs.is_empty(), "{}: polynomials are faster", reference.text());
        kinds.extend(enclosure.pieces.iter().map(|piece| (piece.form as u32, piece.decisive, piece.is_exact())));
    }
    use Form::{Polynomial, Quotient, Rest, Table, Tangent, Wave};
    let decisive =
        [(Polynomial, true), (Polynomial, false), (Quotient, false), (Rest, true), (Table, true), (Table, false)];
    assert!(decisive.iter().all(|&(form, exact)| kinds.contains(&(form as u32, true, exact))));
    assert!([Polynomial, Table, Wave, Tangent].iter().all(|&form| kinds.contains(&(form as u32, false, false))));
}

#[test]
fn every_piece_contains_the_exact_value_at_a_seeded_input() {
    for (reference, enclosure) in enclosures() {
        enclosure.pieces.par_iter().filter(|piece| piece.form != Form::Uncovered).for_each(|piece| {
            let input = fastrand::Rng::with_seed(piece.first.into()).u32(piece.first..=piece.last);
            let (v, value) = (piece.value(input, &enclosure.tables), |precision| {
                reference.value(f32::from_bits(input), Rounding::Nearest, precision)
            });
            let holds =
                precisions().skip(1).find_map(|precision| piece.holds(&value(precision), v, piece.radius_at(v.abs())));
            assert_eq!(holds, Some(true), "{} at {input:#010x}: {piece:?}", reference.text());
        });
    }
}

/// An input is close about as often as the radius is a share of half an ulp.
#[test]
fn the_radii_lead_to_fewer_than_a_hundred_thousand_close_calls() {
    for (reference, enclosure) in enclosures() {
        let expected =
            enclosure.pieces.iter().filter(|piece| !piece.decisive && piece.form != Form::Uncovered).map(|piece| {
                let mut random = fastrand::Rng::with_seed(piece.first.into());
                let sizes = (0..64).map(|_| piece.value(random.u32(piece.first..=piece.last), &enclosure.tables).abs());
                let share = |size: f64| (2.0 * piece.radius_at(size) * Dtype::F32.ulps_per_unit(size)).min(1.0);
                sizes.filter(|size| size.is_finite()).map(share).sum::<f64>() / 64.0 * piece.span().count() as f64
            });
        let calls = expected.sum::<f64>() + enclosure.uncovered().count() as f64;
        // Many more inputs lie near a double zero than near a simple one, and no function of the catalogue has any.
        let limit = if reference.text().starts_with("1-cos") { 1e6 } else { 1e5 };
        assert!(calls < limit, "{}: {calls}", reference.text());
    }
}

/// Over a range, an interval must hold the value at each point of it, whether or not a piece comes of it.
#[test]
fn the_values_over_a_range_hold_those_at_its_points() {
    let (mut random, mut bounded) = (fastrand::Rng::with_seed(4), 0);
    for (reference, _) in enclosures() {
        for _ in 0..60 {
            let first = random.u32(0x3c00_0000..0x4300_0000) | random.u32(..2) << 31;
            let last = first + (random.u32(1..1 << 24) >> random.u32(..20)) + 1;
            let range = Interval::between(64, f32::from_bits(first).into(), f32::from_bits(last).into());
            let over = reference.expr(Rounding::Nearest).eval(&[Value::Within(range)], 64);
            for input in [first, last, random.u32(first..=last)] {
                let at = reference.value(f32::from_bits(input), Rounding::Nearest, 127);
                let holds = match (&over, over.interval(), at.interval()) {
                    (Value::Unknown, ..) => continue,
                    (Value::Within(_), Some(over), Some(at)) => (&*over - &at).sign().is_none() || !at.is_bounded(),
                    _ => format!("{:?}", over.extremes()) == format!("{:?}", at.extremes()),
                };
                assert!(holds, "{} at {input:#010x}: {over:?}", reference.text());
                bounded += 1;
            }
        }
    }
    assert!(bounded > 150 * enclosures().len());
}

#[test]
fn a_function_that_no_piece_fits_is_given_up_and_not_guessed() {
    let binade = Span::of_row(200);
    let enclosure = Enclosure::new(&reference("sin(sqrt(x) * x)"), &binade.into(), Rounding::Nearest);
    assert_eq!(enclosure.uncovered(), Inputs::from(binade));
}
