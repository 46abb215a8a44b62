//! The enclosure of a function of two arguments on a box. `docs/method.md` has the argument.
//!
//! The values of each argument fall into a few classes, and each pair of classes has a pointwise program. The box is
//! cut into patches as it is swept, and a patch may have a short cut.

mod patch;
pub mod quintic;
mod sketch;

use std::sync::Arc;

use rayon::prelude::*;

pub use patch::{Patch, ShortCut};
pub use sketch::Sketch;

use super::pointwise::compile_pair;
use super::{Disc, Draft, Enclosure, Machine, PRECISION, Piece, place_in, range_of};
use crate::exact::{Expr, Reference, Value};
use crate::float::{
    Area, Dtype, INFINITY, Input, Inputs, Metric, QUIET_NAN, Rounding, Rules, SIGN, Span, is_signalling,
};

/// A class of at most this many spans, such as the orders of a Bessel function, has a program for each.
const FEW_SPANS: usize = 16;

/// Values of one argument that one program serves. They have one sign, and are all zeros, other numbers, infinities,
/// signalling NaNs or quiet ones.
#[derive(Clone, Copy, Debug)]
struct Class {
    /// Its ends, as bits of the format.
    span: Span,
    /// Its first values, up to any gap.
    first: Span,
    /// Whether they are subnormals that the subject reads as zero.
    is_flushed: bool,
}

/// A reference, enclosed on a box.
pub struct PairEnclosure {
    /// A pointwise piece for each pair of classes, by that of x and then that of y. Their spans mean nothing.
    pub enclosure: Enclosure,
    expr: Expr,
    /// Those of the error in ulps.
    rules: Rules,
    classes: [Vec<Class>; 2],
}

impl PairEnclosure {
    /// `sides` are the values of x and of y, as floats.
    pub fn new(reference: &Reference, sides: [&Inputs; 2], rules: Rules) -> Self {
        let (expr, classes) = (reference.expr(rules.rounding).clone(), sides.map(|inputs| classes(inputs, rules)));
        let [xs, ys] = classes.each_ref().map(|classes| classes.iter().map(|class| class.span).collect::<Vec<_>>());
        let areas: Vec<Area> = Area::product(&xs, &ys).collect();
        let program = |&area: &Area| {
            let arguments = values(area, rules.dtypes.input);
            compile_pair(&expr.specialise_exactly(&variables(&arguments), PRECISION).0, &arguments, rules.dtypes.output)
        };
        let (mut programs, mut pieces) = (Vec::new(), Vec::new());
        for (area, program) in areas.iter().zip(areas.par_iter().map(program).collect::<Vec<_>>()) {
            let accepts_nan = [area.x, area.y].iter().any(|side| is_signalling(rules.dtypes.input.decode(side.first)));
            let table = [place_in(&mut programs, &program) as u32, 0, 0];
            pieces.push(Piece { table, accepts_nan, ..Draft::pointwise(area.x, Arc::new(program)).piece });
        }
        Self { enclosure: Enclosure { pieces, tables: Vec::new(), programs: programs.into() }, expr, rules, classes }
    }

    /// For each pair of classes, pairs of the box that lie in it.
    pub fn corners(&self) -> Vec<Area> {
        let [xs, ys] =
            self.classes.each_ref().map(|classes| classes.iter().map(|class| class.first).collect::<Vec<_>>());
        Area::product(&xs, &ys).collect()
    }

    /// A machine for the program of a piece.
    pub fn machine(&self, piece: usize) -> Machine<'_> {
        Machine::new(self.enclosure.program(&self.enclosure.pieces[piece]).expect("every piece is pointwise"))
    }

    /// What the host may run in place of the program of a patch, if its outputs are judged by these `rules`.
    pub fn sketch(&self, patch: &Patch, rules: Rules) -> Option<Sketch> {
        let [x, y] = [patch.area.x, patch.area.y].map(|side| f64::from(rules.dtypes.input.decode(side.first)));
        let is_coarse = !rules.gives_floats() && rules.rounding == Rounding::Nearest && rules.metric == Metric::Ulp;
        Sketch::of(&self.expr, x < 0.0).filter(|_| is_coarse && x.is_normal() && y.is_normal())
    }

    /// Whether even the right output would be a close call at a pair of the box.
    pub fn is_close(&self, pair: Input) -> bool {
        let bits = |side: usize| self.rules.dtypes.input.encode(f32::from_bits(pair.point[side]));
        let [x, y] = [0, 1].map(|side| self.classes[side].partition_point(|class| class.span.last < bits(side)));
        let piece = x * self.classes[1].len() + y;
        self.enclosure.pieces[piece].is_close(self.disc(piece, pair), self.rules)
    }

    /// What a piece says at one of its pairs, on the host.
    pub fn disc(&self, piece: usize, pair: Input) -> Disc {
        let [mut v, mut radius] = [[0.0]; 2];
        self.machine(piece).run_pairs(&[pair.point[0]], &[pair.point[1]], [&mut v, &mut radius]);
        Disc { v: v[0], radius: radius[0] }
    }
}

fn classes(inputs: &Inputs, rules: Rules) -> Vec<Class> {
    let flushed = if rules.flush { Inputs::subnormals(rules.dtypes).spans()[0].last } else { 0 };
    let mut starts = vec![0, 1, flushed + 1, INFINITY, INFINITY + 1, QUIET_NAN, SIGN];
    starts.dedup();
    let positive: Vec<Span> = starts.windows(2).map(|ends| Span::new(ends[0], ends[1] - 1)).collect();
    let mut classes = Vec::new();
    for floats in positive.iter().copied().chain(positive.iter().map(|span| span.mirrored())) {
        let members = inputs.intersect(&floats.into()).encoded(rules.dtypes.input);
        let is_flushed = (1..=flushed).contains(&(floats.first & !SIGN));
        match members.hull().filter(|_| members.spans().len() > FEW_SPANS) {
            Some(span) => classes.push(Class { span, first: members.spans()[0], is_flushed }),
            None => classes.extend(members.spans().iter().map(|&span| Class { span, first: span, is_flushed })),
        }
    }
    classes
}

/// The values of x and y in an area that lies within a pair of classes. No reference depends on a NaN's payload.
fn values(area: Area, dtype: Dtype) -> [Value; 2] {
    [area.x, area.y].map(|side| {
        let [first, last] = [side.first, side.last].map(|bits| dtype.decode(bits));
        if side.count() == 1 || first.is_nan() {
            Value::float(PRECISION, first)
        } else {
            Value::Within(range_of(Span::new(first.to_bits(), last.to_bits()), PRECISION))
        }
    })
}

fn variables([x, y]: &[Value; 2]) -> [(Expr, Value); 2] {
    [(Expr::X, x.clone()), (Expr::Y, y.clone())]
}
