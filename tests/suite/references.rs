//! References against Arb's values, and against the special values of C's Annex F.

use rayon::prelude::*;
use ulpmap::internals::enclosure::{Disc, Enclosure};
use ulpmap::internals::exact::{Accuracy, Number};
use ulpmap::internals::float::{Bits, Rounding, Rules, Span, canonical};

use crate::common::{named, nearest, reference, table};

#[test]
fn references_that_mpfr_lacks_contain_the_values_of_arb_and_are_narrow() {
    let rows = table(include_str!("../data/values.csv"));
    assert!(rows.len() > 300);
    for row in rows {
        let (reference, x) = (reference(&row["reference"]), row["input"].parse::<Bits>().unwrap().value());
        let stored = Number::parse(&row["value"]).unwrap().exact().constant(256).unwrap();
        for (precision, width) in [(53, 1e-12), (127, 1e-34), (383, 1e-39)] {
            let excess =
                reference.value(x, Rounding::Nearest, precision).interval().unwrap().over(&stored).unwrap().plus(-1.0);
            assert!(
                excess.lower() < 1e-39 && excess.upper() > -1e-39 && excess.magnitude_up() < width,
                "{row:?}: {excess:?}"
            );
        }
    }
}

#[test]
fn written_references_and_their_enclosures_contain_the_values_of_arb() {
    let rows = table(include_str!("../data/written.csv"));
    assert!(rows.len() > 500);
    rows.par_iter().for_each(|row| {
        let (reference, input) =
            (reference(&row["reference"]), row["input"].parse::<Bits>().unwrap().value().to_bits());
        let stored = Number::parse(&row["value"]).unwrap().exact().constant(256).unwrap();
        let value = reference.value(f32::from_bits(input), Rounding::Nearest, 1280);
        assert!(value.interval().unwrap().over(&stored).unwrap().plus(-1.0).magnitude_up() < 1e-39, "{row:?}");
        let inputs = Span::new(input & !0xffff, input | 0xffff).into();
        for enclosure in [Enclosure::new, Enclosure::sparse].map(|prove| prove(&reference, &inputs, Rounding::Nearest))
        {
            let piece = enclosure.pieces.iter().find(|piece| piece.last >= input).unwrap();
            let Disc { v, radius } = enclosure.discs(piece, &[input])[0];
            assert!(stored.distance_up(v) <= radius.abs() + 1e-39 * v.abs(), "{row:?}: {v} {radius}");
        }
    });
}

#[test]
fn special_values_follow_annex_f() {
    let cases = "rsqrt(-0)=-inf sqrt(-0)=-0 sqrt(-1)=nan log(-0)=-inf log(1)=0 log1p(-1)=-inf log1p(-0)=-0 expm1(-inf)=-1 exp(-inf)=0 \
        rcbrt(-0)=-inf rcbrt(-inf)=-0 sinpi(-3)=-0 sinpi(3)=0 cospi(-1.5)=0 sin(inf)=nan acos(1)=0 acosh(1)=0 atanh(-1)=-inf tanh(-inf)=-1 \
        tgamma(-0)=-inf tgamma(-2)=nan tgamma(-inf)=nan lgamma(-2)=inf lgamma(-inf)=inf lgamma(2)=0 y0(0)=-inf y1(-0)=-inf y0(-1)=nan y1(inf)=0 \
        j0(-inf)=0 j1(-0)=-0 cyl_bessel_i1(-inf)=-inf cyl_bessel_i0(-0)=1 erfinv(-1)=-inf erfinv(-0)=-0 erfinv(1.5)=nan erfcinv(2)=-inf \
        erfcinv(1)=0 erfcinv(-0)=inf erfcx(-inf)=inf erfcx(inf)=0 normcdf(-inf)=0 normcdfinv(0.5)=0 normcdfinv(0)=-inf ceil(-0.5)=-0 \
        rint(-0.5)=-0 round(-0.5)=-1 logb(-0)=-inf logb(-inf)=inf modf(-3)=-0 modf(-inf)=-0 frexp(-12)=-0.75 pow(nan,0)=1 pow(1,nan)=1 \
        pow(-1,inf)=1 pow(-0,-3)=-inf pow(-inf,0.5)=inf pow(-8,1/3)=nan hypot(nan,-inf)=inf atan2(-0,0)=-0 fmax(nan,-2)=-2 1/(0*-1)=-inf \
        inf-inf=nan sin(3*pi)=0 cos(pi/2)=0 exp(inf)/(1+exp(inf))=nan exp(1e30)/(1+exp(1e30))=1 1+erf(-inf)=0 1+tanh(-inf)=0 log(1+exp(inf))=inf \
        gelu(-inf)=-0 gelu(inf)=inf gelu_tanh(-inf)=-0 silu(-inf)=-0 mish(-inf)=-0 mish(-0)=-0 sigmoid(-inf)=0 sigmoid(inf)=1 \
        exp(log(-0))=0 exp(log(-1))=nan log(exp(-0))=0 sqrt(-0)^2=0 log_sigmoid(inf)=-0 log_sigmoid(-inf)=-inf logit(0)=-inf logit(0.5)=0 logit(1)=inf logit(2)=nan logit(-1)=nan relu(nan)=nan \
        relu(-inf)=0 elu(-inf)=-1 elu(-0)=-0 sinc(-0)=1 sinc(inf)=0 tanpi(0.5)=inf tanpi(1)=-0 tanpi(-0.25)=-1 asinpi(-1)=-0.5 \
        acospi(1)=0 atanpi(inf)=0.5 exp2m1(3)=7 exp10m1(-inf)=-1 log2p1(-1)=-inf log10p1(99)=2 digamma(-0)=inf digamma(-3)=nan \
        nan?1:2=1 -0?nan:2=2 nan<1=0 !nan=0 1/3*3<1=0 2>1&&0||3=1 1+2<4?5:6=5 0?1:0?2:3=3 -2**2=-4 2**3**2=512 sin(M_PI)=0 \
        (float)0.1-0.1f=0 (double)0.1>0.1=1";
    let float = |text| canonical(Number::parse(text).unwrap().round(Rounding::Nearest).unwrap());
    for (call, value) in cases.split_whitespace().map(|case| case.split_once('=').unwrap()) {
        assert_eq!(float(call), float(value), "{call}");
    }
}

#[test]
fn either_result_is_right_where_c_leaves_it_open() {
    let signalling = f32::from_bits(0x7f80_0001);
    let wrong = |text: &str, x, y| {
        reference(text).settle(x, y, Rules::default(), Accuracy::Rough).unwrap().comparison.mismatch().is_some()
    };
    assert!(
        !wrong("pow(1,x)", signalling, f32::NAN)
            && !wrong("pow(1,x)", signalling, 1.0)
            && wrong("pow(1,x)", f32::NAN, f32::NAN)
    );
    assert!(!wrong("fmin(x,0)", -0.0, 0.0) && !wrong("fmin(x,0)", -0.0, -0.0) && wrong("fmin(x,0)", 0.0, -0.0));
}

#[test]
fn a_decimal_is_exact_and_its_float_is_not() {
    let sign = |text: &str| Number::parse(text).unwrap().exact().constant(200).unwrap().sign();
    assert_eq!((sign("0.1f - 0.1"), sign("0.1 * 10 - 1"), sign("0x1.4p+1 - 0x40200000")), (Some(1.0), None, None));
    assert_eq!(nearest(&named("pow(x, 2.20)")).text(), "pow(x, 2.2f)");
}
