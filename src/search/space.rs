//! The points that a search may try.

use crate::domain::Domain;
use crate::error::{Error, Result};
use crate::exact::primitive::piecewise::TRUNC;
use crate::exact::{Expr, VARIABLES};
use crate::float::{Dtype, Input, Inputs, Point, Rules, Span};

/// The largest integer argument: every integer up to it is a float.
const MAX_INTEGER: f32 = 16_777_215.0;

#[derive(Clone, Debug)]
pub struct Space {
    /// The domain as it is recorded: that of an integer argument starts and ends with integers.
    pub domain: Domain,
    /// The same without the subnormals, where the subject flushes them.
    pub(super) judged: Domain,
    /// The place of an argument that is truncated to an integer.
    integer: Option<usize>,
    /// The format of the arguments.
    pub(super) dtype: Dtype,
}

impl Space {
    /// Fails unless each argument has a value to judge.
    pub fn new(domain: &Domain, integer: Option<usize>, rules: Rules) -> Result<Self> {
        let (mut domain, dtype) = (domain.clone(), rules.dtypes.input);
        if let Some(place) = integer {
            let whole = |span: &Span| {
                let [near, far] = [span.first, span.last].map(f32::from_bits);
                Inputs::between(near.min(far).ceil(), near.max(far).floor())
            };
            let bounded = domain.0[place].intersect(&Inputs::between(-MAX_INTEGER, MAX_INTEGER));
            domain.0[place] = bounded.spans().iter().fold(Inputs::default(), |all, span| all.union(&whole(span)));
        }
        let left_out = if rules.flush { Inputs::subnormals(rules.dtypes) } else { Inputs::default() };
        let judged = Domain(domain.0.iter().map(|inputs| inputs.without(&left_out)).collect()).fitted(dtype);
        let Some(place) = judged.0.iter().position(Inputs::is_empty) else {
            return Ok(Self { domain: domain.fitted(dtype), judged, integer, dtype });
        };
        let content = match integer == Some(place) {
            true => "no integer below 2^24 in magnitude",
            false => "only subnormals, which this build flushes",
        };
        Err(Error::input(format!("the range of {} holds {content}; widen it", VARIABLES[place])))
    }

    /// The arguments that the function gets for `point`.
    pub(super) fn as_passed(&self, mut point: Point) -> Input {
        if let Some(place) = self.integer {
            point[place] = f32::from_bits(point[place]).trunc().to_bits();
        }
        Input::new(point, self.domain.arity())
    }

    /// Those of `points` that lie in the space.
    pub(super) fn select(&self, points: &[Point]) -> Vec<Input> {
        let is_held = |point: &Point| point.iter().all(|&bits| self.dtype.holds(f32::from_bits(bits)));
        let inside = points
            .iter()
            .filter(|point| self.judged.contains(point) && is_held(point) && self.as_passed(**point).point == **point);
        inside.map(|&point| self.as_passed(point)).collect()
    }

    /// `reference` as a function of any point, not only of those that are passed as they are.
    pub(super) fn truncating(&self, reference: &Expr) -> Expr {
        let argument =
            |place| if self.integer == Some(place) { Expr::Var(place).call(&TRUNC) } else { Expr::Var(place) };
        reference.substitute(&[0, 1, 2, 3].map(argument))
    }
}
