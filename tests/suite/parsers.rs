//! Seeded properties of everything that reads users' text.

use ulpmap::Dtype;
use ulpmap::internals::check::{Convention, Table};
use ulpmap::internals::exact::{self, MAX_DEPTH, MAX_LENGTH, Number, Reference, parse_range};
use ulpmap::internals::float::{Bits, Inputs, Rounding, hex_float};
use ulpmap::internals::subject::{Subject, implied_reference};

#[test]
fn every_spelling_of_a_float_reads_back() {
    let mut random = fastrand::Rng::with_seed(6);
    for x in (0..2000).map(|_| f32::from_bits(random.u32(..))).filter(|x| x.is_finite()) {
        for text in
            [format!("{x:e}"), format!("{x:E}f"), format!("{x}"), hex_float(x.into()), Bits::from(x).to_string()]
        {
            assert_eq!(
                Number::parse(&text).unwrap().round(Rounding::Nearest).unwrap().to_bits(),
                x.to_bits(),
                "{text}"
            );
        }
    }
}

#[test]
fn a_range_holds_the_floats_between_its_real_ends() {
    let count = |text| parse_range(text, Dtype::F32).unwrap().count();
    assert_eq!((count("0:0"), count("0.1f:0.1f"), count("-1e-50:1e-50"), count("1e39:inf")), (2, 1, 2, 1));
    assert_eq!(parse_range("-pi:pi", Dtype::F32).unwrap().text(Dtype::F32), "0xc0490fda:0x40490fda");
    assert_eq!(
        parse_range("2:3, -inf:-1,1:2", Dtype::F32).unwrap().text(Dtype::F32),
        "0xff800000:0xbf800000,0x3f800000:0x40400000"
    );
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..500 {
        let [a, b] = [0; 2].map(|_| {
            f32::from_bits(random.u32(..0x7f80_0001) >> random.choice([0, 0, 31]).unwrap() | random.u32(..2) << 31)
        });
        let inputs = Inputs::between(a.min(b), a.max(b));
        assert_eq!(parse_range(&inputs.text(Dtype::F32), Dtype::F32).unwrap(), inputs);
    }
}

/// A formula with few parentheses, and its value at 3 in integers.
fn formula(random: &mut fastrand::Rng, depth: u32) -> (String, i64) {
    let factor = |random: &mut fastrand::Rng| match random.u32(..if depth == 0 { 3 } else { 4 }) {
        0 => ("x".into(), 3),
        1 => [("-x^2".into(), -9), ("2^-1^2*2".into(), 1), ("2^x^0".into(), 2), ("12/x/2".into(), 2)]
            [random.usize(..4)]
        .clone(),
        2 => Some(random.i64(..5).rem_euclid(5)).map(|n| (n.to_string(), n)).unwrap(),
        _ => Some(formula(random, depth - 1)).map(|(text, value)| (format!("( {text})"), value)).unwrap(),
    };
    let [(a, p), (b, q), (c, r)] = [0; 3].map(|_| factor(random));
    if random.bool() { (format!("{a} - {b}*{c}"), p - q * r) } else { (format!("{a} - {b} + {c}"), p - q + r) }
}

#[test]
fn formulas_have_the_usual_precedence() {
    let mut random = fastrand::Rng::with_seed(8);
    for (text, value) in (0..1000).map(|_| formula(&mut random, 2)) {
        assert_eq!(Reference::parse(&text).unwrap().rounded(3.0, Rounding::Nearest), Some(value as f32), "{text}");
    }
}

#[test]
fn no_text_makes_a_reader_panic() {
    let parts: Vec<&str> = "x y ( ) ( ) , , + - * / ^ : ; . 0 1 2.5f 1e 0x 0x1p 0x3f800000 e pi inf nan exp jn powf fmaf __expf é − \" n steps".split(' ').chain([" ", "\n", "\0"]).collect();
    let (mut random, mut accepted) = (fastrand::Rng::with_seed(9), 0);
    for _ in 0..30_000 {
        let text: String = (0..random.usize(..9)).map(|_| parts[random.usize(..parts.len())]).collect();
        accepted += usize::from(
            Reference::parse(&text).is_ok_and(|reference| reference.rounded(0.75, Rounding::Nearest).is_some()),
        );
        _ = (
            parse_range(&text, Dtype::F32),
            Subject::named(&text),
            implied_reference(&text, Rounding::Nearest),
            Table::parse(&format!("function,metric,bound\nexpf,ulp,{text}"), Convention::Plain),
        );
    }
    assert!(accepted > 500);
}

#[test]
fn an_error_points_at_its_column_and_limits_are_refused() {
    let message = |text: &str| exact::parse(text, 1).unwrap_err().to_string();
    assert_eq!(message("1 + epx(x)"), "unknown function 'epx' at column 5\n  1 + epx(x)\n      ^");
    assert!(
        message("2x").contains("column 1")
            && message("x y").contains("column 3")
            && message("pow(x)").contains("2 arguments")
    );
    assert!(
        message(&"(".repeat(MAX_DEPTH + 1)).contains("nested")
            && message(&"x+".repeat(MAX_LENGTH)).contains("1000 characters")
    );
    assert!(message("1e99999").contains("exponent") && message("jn(x, 1)").contains("order"));
    assert_eq!(Reference::parse(&("x+".repeat(499) + "x")).unwrap().rounded(1.0, Rounding::Nearest), Some(500.0));
}
