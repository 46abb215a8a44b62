//! The inputs of each argument of a subject.

use crate::error::{Error, Result};
use crate::exact::{VARIABLES, parse_range, variable};
use crate::float::{Bits, Dtype, INFINITY, Input, Inputs, Point, SIGN, Span};

/// The values that each argument of a subject takes.
#[derive(Clone, Debug, PartialEq)]
pub struct Domain(pub(crate) Vec<Inputs>);

impl Domain {
    /// Every bit pattern, for each of `arity` arguments.
    pub fn all(arity: usize) -> Self {
        Self(vec![Inputs::all(); arity])
    }

    /// Reads ranges with semicolons between them. `y=LO:HI` is about one argument, and a plain `LO:HI` is about every
    /// argument that is not named. Several for one argument add up. `all` is every bit pattern. `dtype` is
    /// the format of the arguments.
    pub fn parse(text: &str, arity: usize, dtype: Dtype) -> Result<Self> {
        let (mut named, mut shared) = (vec![None; arity], None);
        for part in text.split(';') {
            let (inputs, range) = match part.split_once('=') {
                None => (&mut shared, part),
                Some((name, range)) => {
                    let inputs = variable(name.trim()).and_then(|place| named.get_mut(place)).ok_or_else(|| {
                        Error::input(format!("bad range '{part}': the arguments are {}", VARIABLES[..arity].join(", ")))
                    })?;
                    (inputs, range)
                }
            };
            *inputs = Some(parse_range(range, dtype)?.union(&inputs.take().unwrap_or_default()));
        }
        Ok(Self(named.into_iter().map(|inputs| inputs.or(shared.clone()).unwrap_or_else(Inputs::all)).collect())
            .fitted(dtype))
    }

    /// The one domain that stands for the same values of a format.
    pub(crate) fn fitted(&self, dtype: Dtype) -> Self {
        Self(self.0.iter().map(|inputs| inputs.fitted(dtype)).collect())
    }

    pub(crate) fn intersect(&self, other: &Self) -> Self {
        Self(self.0.iter().zip(&other.0).map(|(ours, theirs)| ours.intersect(theirs)).collect())
    }

    /// How many inputs of a format it has, or the most that the type holds.
    pub(crate) fn size(&self, dtype: Dtype) -> u128 {
        self.0.iter().fold(1, |size, inputs| size.saturating_mul(inputs.count_in(dtype).into()))
    }

    /// The part in which each argument is among the `width` values of a format that are nearest to its value in `input`,
    /// and have its sign.
    pub(crate) fn around(&self, input: Input, width: u32, dtype: Dtype) -> Self {
        let near = |(inputs, bits): (&Inputs, Bits)| {
            let sign = bits.float & SIGN;
            let side = inputs.intersect(&Span::new(sign, sign | INFINITY).into()).encoded(dtype);
            let before = side.intersect(&Span::new(0, dtype.encode(bits.value())).into()).count();
            let skipped =
                before.saturating_sub(width.div_ceil(2).into()).min(side.count().saturating_sub(width.into()));
            let float = |bits: u32| dtype.decode(bits).to_bits();
            side.slice(skipped, width.into())
                .spans()
                .iter()
                .map(|span| Span::new(float(span.first), float(span.last)))
                .collect()
        };
        Self(self.0.iter().zip(input.arguments()).map(near).collect())
    }

    /// Whether some argument has no value.
    pub(crate) fn is_empty(&self) -> bool {
        self.0.iter().any(Inputs::is_empty)
    }

    /// The number of arguments.
    pub fn arity(&self) -> usize {
        self.0.len()
    }

    /// So many seeded inputs, from each span in turn.
    pub(crate) fn sample(&self, count: usize, dtype: Dtype) -> Vec<Input> {
        let (mut random, encoded): (_, Vec<Inputs>) =
            (fastrand::Rng::with_seed(0), self.0.iter().map(|inputs| inputs.encoded(dtype)).collect());
        let mut draw = |inputs: &Inputs, index: usize| {
            let span = inputs.spans()[index % inputs.spans().len()];
            dtype.decode(random.u32(span.first..=span.last)).to_bits()
        };
        let point = |index| std::array::from_fn(|place| encoded.get(place).map_or(0, |inputs| draw(inputs, index)));
        (0..count).map(point).map(|point| Input::new(point, self.arity())).collect()
    }

    /// So many seeded inputs, each as likely as any other.
    pub(crate) fn draws(&self, count: usize, dtype: Dtype) -> Vec<Input> {
        let (mut random, encoded): (_, Vec<Inputs>) =
            (fastrand::Rng::with_seed(0), self.0.iter().map(|inputs| inputs.encoded(dtype)).collect());
        let mut draw =
            |inputs: &Inputs| dtype.decode(inputs.slice(random.u64(..inputs.count()), 1).spans()[0].first).to_bits();
        let point = |_| std::array::from_fn(|place| encoded.get(place).map_or(0, &mut draw));
        (0..count).map(point).map(|point| Input::new(point, self.arity())).collect()
    }

    /// The values of the first argument.
    pub(crate) fn x(&self) -> &Inputs {
        &self.0[0]
    }

    pub(crate) fn allows(&self, place: usize, bits: u32) -> bool {
        self.0[place].contains(bits)
    }

    pub(crate) fn contains(&self, point: &Point) -> bool {
        (0..self.arity()).all(|place| self.allows(place, point[place]))
    }

    /// As [`Domain::parse`] reads it.
    pub fn text(&self, dtype: Dtype) -> String {
        if let [inputs] = &self.0[..] {
            return inputs.text(dtype);
        }
        let bounded = self.0.iter().zip(VARIABLES).filter(|(inputs, _)| **inputs != Inputs::all());
        let parts: Vec<String> = bounded.map(|(inputs, name)| format!("{name}={}", inputs.text(dtype))).collect();
        if parts.is_empty() { "all".into() } else { parts.join(";") }
    }
}

impl From<Inputs> for Domain {
    fn from(inputs: Inputs) -> Self {
        Self(vec![inputs])
    }
}
