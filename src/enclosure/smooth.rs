//! One piece for an expression over a span, by the first method that applies.

use super::origin::Origin;
use super::taylor::{Frame, Model};
use super::{Fit, Form, PRECISION, Piece, flat, range_of, rest, wave};
use crate::exact::{Expr, Value};
use crate::float::{Rounding, Rules, Span, pow2};

/// The tails to aim at, relative to f. The second serves where f stays close to a boundary.
const GOALS: [f64; 2] = [pow2(-46), pow2(-53)];
/// The relative radius to accept. It makes one input in about 2^19 a close call.
const ACCEPTED: f64 = pow2(-44);
/// A further radius, over the number of inputs, that costs some eight close calls: less than two more pieces do.
const ALLOWANCE: f64 = pow2(-22);
/// A precision that shows a tiny correction to f's exact part, and bounds it well even as an absolute error.
const FINE_PRECISION: u32 = 255;

/// The most parts of an expression that is expanded. Branches repeat their arguments, so nested ones grow fast.
pub const MAX_NODES: usize = 1500;

/// `span` holds finite inputs other than zero, and `origin` is that of `expr` on their side.
pub fn fit(expr: &Expr, span: Span, origin: Option<&Origin>, rounding: Rounding) -> Fit {
    let (x, frame) = (range_of(span, PRECISION), Frame::new(span));
    let origin = origin.filter(|origin| origin.covers(span));
    let near_zero = origin.and_then(|origin| {
        flat::constant(span, &origin.range(span).into()).or_else(|| flat::multiple(span, &origin.slope(span)?))
    });
    if let Some(piece) = near_zero {
        return piece.into();
    }
    let (expr, value) = expr.specialise(&[(Expr::X, Value::Within(x.clone()))], PRECISION);
    if !expr.fits_in(MAX_NODES) {
        return Fit::Rough;
    }
    let leading = |precision| flat::leading(span, &expr, precision);
    let decisive = flat::constant(span, &value)
        .or_else(|| leading(PRECISION).and_then(|coarse| leading(FINE_PRECISION).or(Some(coarse))))
        .or_else(|| flat::quotient(span, &expr))
        .or_else(|| rest::piece(span, &expr));
    if let Some(piece) = decisive {
        return piece.into();
    }
    if let Some(fit) = wave::fit(&expr, frame, &x) {
        return fit;
    }
    let model = origin
        .and_then(|origin| origin.model(frame))
        .or_else(|| value.interval().and_then(|_| Model::of(&expr, frame)));
    match model.map_or(Fit::Rough, |model| polynomial(&model, value.sign_bit().is_some(), rounding)) {
        // f may be all but constant, on a side of a boundary that only more precision shows.
        Fit::Halve(halvings)
            if value.interval().is_some_and(|f| f.distance_up(f.middle()) < f.middle().abs() * GOALS[0]) =>
        {
            let fine = expr.eval(&[Value::Within(range_of(span, FINE_PRECISION))], FINE_PRECISION);
            flat::constant(span, &fine).map_or(Fit::Halve(halvings), Fit::from)
        }
        fit => fit,
    }
}

/// The fit where f is one `value` throughout, as it is for the NaNs.
pub fn constant(span: Span, value: &Value, rounding: Rounding) -> Fit {
    match (flat::constant(span, value), value.interval()) {
        (Some(piece), _) => piece.into(),
        (None, Some(f)) => {
            polynomial(&Model::new(Frame::new(span), vec![f.into_owned()], 0.0), value.sign_bit().is_some(), rounding)
        }
        (None, None) => Fit::Rough,
    }
}

/// An exact polynomial is decisive only if f is `nonzero`, since a series does not know the sign of a zero.
fn polynomial(model: &Model, nonzero: bool, rounding: Rounding) -> Fit {
    let (frame, typical) = (model.frame, model.typical());
    let accepted = typical * (ACCEPTED + ALLOWANCE / frame.span.count() as f64);
    for goal in GOALS {
        let polynomial = model.polynomial(typical * goal);
        let piece = Piece { centre: frame.centre, ..Piece::new(frame.span, Form::Polynomial) }
            .with_polynomial(0, &polynomial.coefficients)
            .with_radius([polynomial.error, 0.0, 0.0]);
        if polynomial.error == 0.0 {
            return if nonzero { piece.deciding().into() } else { Fit::Rough };
        }
        if !(polynomial.error <= accepted && polynomial.magnitude < pow2(500)) {
            break;
        }
        // A sample is close by chance once in 2^19 times. Otherwise f stays by a boundary, and many inputs are.
        let rules = Rules::from(rounding);
        if !frame.samples().any(|input| piece.estimate(piece.value(input, &[]), 0.0, rules).close) {
            return piece.into();
        }
    }
    Fit::Halve(model.halvings(typical * GOALS[0]))
}
