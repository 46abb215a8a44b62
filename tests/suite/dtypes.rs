//! The formats themselves: their values, bits, rounding and steps, against tables built from their specifications.

use ulpmap::internals::exact::{Number, parse_range};
use ulpmap::internals::float::{Inputs, Span, canonical};
use ulpmap::{Dtype, Dtypes, Rounding};

/// The bits of the exponent and of the fraction, and how many of the last patterns are not finite.
const LAYOUTS: [(Dtype, u32, u32, u32); 5] = [
    (Dtype::F16, 5, 10, 1 << 10),
    (Dtype::Bf16, 8, 7, 1 << 7),
    (Dtype::E4m3, 4, 3, 1),
    (Dtype::E5m2, 5, 2, 1 << 2),
    (Dtype::Tf32, 8, 10, 1 << 10),
];
const DIRECTIONS: [Rounding; 5] = [Rounding::Nearest, Rounding::Away, Rounding::Up, Rounding::Down, Rounding::Zero];

/// The values from zero on by their bits, and then the one that an unbounded exponent would give.
fn ladder((_, exponent, fraction, special): (Dtype, u32, u32, u32)) -> Vec<f64> {
    let bias = (1 << (exponent - 1)) - 1;
    let value = |bits: u32| {
        let (field, part) = ((bits >> fraction) as i32, f64::from(bits % (1 << fraction)) / f64::from(1 << fraction));
        if field == 0 { part * 2f64.powi(1 - bias) } else { (1.0 + part) * 2f64.powi(field - bias) }
    };
    (0..=(1 << (exponent + fraction)) - special).map(value).collect()
}

/// Rounding as IEEE 754 and OCP word it: by choosing between the two neighbours.
fn by_ladder(dtype: Dtype, ladder: &[f64], value: f64, rounding: Rounding, saturates: bool) -> f32 {
    let (size, top) = (value.abs(), ladder.len() - 1);
    let below = ladder.partition_point(|&rung| rung <= size) - 1;
    let outward = if value < 0.0 { Rounding::Down } else { Rounding::Up };
    let is_nearest = [Rounding::Nearest, Rounding::Away].contains(&rounding);
    let goes_up = below < top
        && size != ladder[below]
        && match size.total_cmp(&ladder[below].midpoint(ladder[below + 1])) {
            _ if !is_nearest => rounding == outward,
            std::cmp::Ordering::Equal => rounding == Rounding::Away || below % 2 == 1,
            side => side.is_gt(),
        };
    let rounded = match below + usize::from(goes_up) {
        rung if rung < top => ladder[rung],
        _ if saturates || (!is_nearest && rounding != outward && value.is_finite()) => ladder[top - 1],
        _ if dtype == Dtype::E4m3 => f64::NAN,
        _ => f64::INFINITY,
    };
    rounded.copysign(value) as f32
}

#[test]
fn every_value_and_every_midpoint_and_the_doubles_beside_them_round_as_specified() {
    for layout @ (dtype, ..) in LAYOUTS {
        let ladder = ladder(layout);
        let marks = ladder.iter().copied().chain(ladder.windows(2).map(|pair| pair[0].midpoint(pair[1])));
        let sizes = marks.flat_map(|mark| [mark.next_down().abs(), mark, mark.next_up()]);
        for value in sizes.chain([1e39, 1e300, f64::INFINITY]).flat_map(|size| [size, -size]) {
            for (rounding, saturates) in
                DIRECTIONS.into_iter().flat_map(|rounding| [(rounding, false), (rounding, true)])
            {
                let [ours, theirs] =
                    [dtype.round(value, rounding, saturates), by_ladder(dtype, &ladder, value, rounding, saturates)];
                assert_eq!(canonical(ours), canonical(theirs), "{dtype} {value:e} {rounding} {saturates}");
            }
        }
        assert!(dtype.round(f64::NAN, Rounding::Zero, true).is_nan());
    }
}

#[test]
fn the_processor_rounds_floats_as_the_one_definition_does() {
    let mut random = fastrand::Rng::with_seed(1);
    let edges = [0, 1, 0x007f_ffff, 0x0080_0000, 0x7f7f_ffff, 0x7f80_0000];
    for float in edges.into_iter().chain((0..100_000).map(|_| random.u32(..))).map(f32::from_bits) {
        let middle = f64::from(float) + 0.5 / Dtype::F32.ulps_per_unit(float.abs().into());
        for value in [f64::from(float), middle].into_iter().flat_map(|mark| [mark.next_down(), mark, mark.next_up()]) {
            for rounding in Rounding::ALL {
                assert_eq!(canonical(rounding.narrow(value)), canonical(Dtype::F32.round(value, rounding, false)));
            }
        }
    }
}

#[test]
fn bits_values_steps_and_ulps_follow_the_ladder() {
    for layout @ (dtype, exponent, fraction, _) in LAYOUTS {
        let ladder = ladder(layout);
        let shift = if dtype == Dtype::Tf32 { 13 } else { 0 };
        for (pair, rung) in ladder.windows(2).zip(0u32..) {
            let (value, negative) = (pair[0] as f32, (rung | 1 << (exponent + fraction)) << shift);
            assert_eq!((dtype.decode(rung << shift), dtype.encode(-value)), (value, negative), "{dtype}");
            assert_eq!(
                (dtype.steps(-value, value), dtype.ulps_per_unit(pair[0])),
                (2 * rung, 1.0 / (pair[1] - pair[0]))
            );
            assert!(
                dtype.holds(value) && !dtype.holds(value.next_up()) && !dtype.holds(pair[0].midpoint(pair[1]) as f32)
            );
        }
        assert_eq!(dtype.holds(f32::INFINITY), dtype != Dtype::E4m3);
        assert_eq!(dtype.steps(dtype.largest(), f32::INFINITY), 1);
    }
}

#[test]
fn all_inputs_are_every_pattern_once_with_each_nan_as_it_is() {
    for (dtype, ..) in &LAYOUTS[..4] {
        let patterns: Vec<u32> = Inputs::all().values(*dtype).map(|bits| dtype.encode(f32::from_bits(bits))).collect();
        assert!(patterns.into_iter().eq(0..1 << (8 * dtype.bytes())), "{dtype}");
    }
    assert_eq!([Dtype::F16, Dtype::Bf16, Dtype::E4m3].map(|dtype| Inputs::nans().count_in(dtype)), [2046, 254, 2]);
}

#[test]
fn any_set_of_floats_stands_for_the_values_in_it() {
    let mut random = fastrand::Rng::with_seed(2);
    for (dtype, ..) in LAYOUTS[..4].iter().cycle().take(40) {
        let mut span = || {
            let first = random.u32(..);
            Span::new(first, first.saturating_add(random.u32(..) >> random.u32(2..24)))
        };
        let inputs: Inputs = (0..9).map(|_| span()).collect();
        let inside: Vec<u32> = Inputs::all().values(*dtype).filter(|&bits| inputs.contains(bits)).collect();
        assert!(inputs.values(*dtype).eq(inside.clone()) && inputs.fitted(*dtype).values(*dtype).eq(inside.clone()));
        let mut rows: Vec<usize> = inside.iter().map(|&bits| Span::single(bits).row()).collect();
        rows.dedup();
        assert!(inputs.rows(*dtype).eq(rows));
    }
}

#[test]
fn typed_numbers_are_rounded_once_and_ranges_are_written_at_their_width() {
    let nearest =
        |text: &str, dtype| Number::parse_as(text, dtype).unwrap().nearest(dtype).map(|value| dtype.encode(value));
    // Through the nearest float, this would be a tie.
    assert_eq!(nearest("1+2^-11+2^-40", Dtype::F16).unwrap(), 0x3c01);
    assert_eq!(
        ["1+2^-11", "65519.99", "-0", "0x7c01", "inf"].map(|text| nearest(text, Dtype::F16).unwrap()),
        [0x3c00, 0x7bff, 0x8000, 0x7c01, 0x7c00]
    );
    for (text, dtype) in [
        ("65520", Dtype::F16),
        ("1e-9", Dtype::F16),
        ("1e39", Dtype::Bf16),
        ("inf", Dtype::E4m3),
        ("0x3f800001", Dtype::Bf16),
    ] {
        assert!(nearest(text, dtype).unwrap_err().to_string().contains("cannot hold"), "{text}");
    }
    let range = |text: &str, dtype| parse_range(text, dtype).unwrap().text(dtype);
    assert_eq!(
        [range("0.1:1e9", Dtype::F16), range("-1:0x3f80", Dtype::Bf16), range("-inf:inf", Dtype::E4m3)],
        ["0x2e67:0x7bff", "0xbf80:0x3f80", "0xfe:0x7e"]
    );
    assert_eq!(["half", "F32:bfloat16"].map(|text| text.parse::<Dtypes>().unwrap().to_string()), ["f16", "f32:bf16"]);
}
