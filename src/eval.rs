//! One call, judged on each device: which result is closer, and where a gap comes from.

use rug::Float;

use crate::device::{Closer, Device};
use crate::diff::closer;
use crate::error::{Error, Result};
use crate::exact::{self, Accuracy, Expr, Interval, Judgement, Number, Reference, VARIABLES, Value, precisions};
use crate::float::{Bits, Dtype, Inputs, Rounding, Span, canonical};
use crate::subject::{Code, Entry, Mode, Slice, Subject};

/// A subject at arguments as the user typed them.
pub struct Call {
    pub subject: Subject,
    /// The slice through the call, which is what runs.
    pub slice: Subject,
    /// The place of its x among the typed arguments.
    swept: usize,
    typed: Vec<Number>,
    /// The arguments, rounded to their format.
    pub floats: Vec<f32>,
    /// The host's rounding mode, which an observed result is taken to have too.
    rounding: Rounding,
    pub reference_text: String,
    reference: Reference,
}

/// One float result.
pub struct Reading {
    pub output: f32,
    /// The comparison with r, and the error in ulps; none if MPFR cannot decide.
    pub judgement: Option<Judgement>,
    /// Whether the input is a subnormal that the subject is built to flush.
    pub flushed: bool,
}

/// One double result, against the exact value at the arguments rounded to double.
pub struct DoubleReading {
    pub output: f64,
    /// The error in ulps of a double, and in ulps of a float.
    pub ulps: Option<(f64, f64)>,
    /// The significant decimal digits that are right, up to 17.
    pub digits: Option<u32>,
}

/// A device's results, or those that the user observed.
pub struct Side {
    pub name: String,
    pub float: Reading,
    pub double: Option<DoubleReading>,
}

impl Call {
    pub fn new(subject: Subject, typed: Vec<Number>, rounding: Rounding) -> Result<Self> {
        let arity = subject.arity();
        if typed.len() != arity {
            let plural = if arity == 1 { "" } else { "s" };
            return Err(Error::input(format!("{} takes {arity} number{plural}, not {}", subject.name, typed.len())));
        }
        let floats: Vec<f32> =
            typed.iter().map(|number| number.nearest(subject.dtypes.input)).collect::<Result<_>>()?;
        let swept = usize::from(arity > 1 && subject.standard.is_some_and(Entry::has_order));
        let point = std::array::from_fn(|place| floats.get(place).map_or(0, |float| float.to_bits()));
        let slice = if arity == 1 { subject.clone() } else { subject.sliced(Slice::through(point, swept))? };
        let (reference_text, reference) = (subject.reference_text(rounding)?, slice.reference(rounding)?);
        Ok(Self { subject, slice, swept, typed, floats, rounding, reference_text, reference })
    }

    /// An argument, to be written in its format.
    pub fn input(&self, place: usize) -> Option<Bits> {
        self.floats.get(place).map(|&float| Bits::from(float).written_as(self.subject.dtypes.input))
    }

    /// The same for a result.
    pub fn output(&self, value: f32) -> Bits {
        Bits::from(value).written_as(self.subject.dtypes.output)
    }

    fn x(&self) -> f32 {
        self.floats[self.swept]
    }

    /// The reference at these arguments, narrow enough for 30 digits if MPFR can make it so.
    fn exact(&self, arguments: Vec<Expr>) -> Value {
        // The order of jnf or ynf is no variable, but part of the slice's reference.
        let formula = match exact::parse(&self.reference_text, VARIABLES.len()) {
            Ok(formula) => formula.substitute(&arguments),
            Err(_) => self.reference.expr(Rounding::Nearest).substitute(&arguments[self.swept..]),
        };
        let constant = Reference::of(formula);
        let mut values = precisions().skip(1).map(|precision| constant.value(0.0, self.rounding, precision));
        values.find(|value| digits(value, 30).is_some()).unwrap_or_else(|| constant.value(0.0, self.rounding, 127))
    }

    pub fn exact_at_floats(&self) -> Value {
        self.exact(self.floats.iter().map(|&float| f64::from(float).into()).collect())
    }

    pub fn exact_as_typed(&self) -> Value {
        self.exact(self.typed.iter().map(|number| number.exact().clone()).collect())
    }

    /// Whether every argument is a float as typed.
    pub fn is_exact(&self) -> bool {
        self.typed.iter().zip(&self.floats).all(|(typed, &float)| typed.is(float.into()))
    }

    /// How far rounding the arguments to float moves the exact value, in ulps of a float.
    pub fn input_error(&self) -> Option<f64> {
        if self.is_exact() {
            return Some(0.0);
        }
        let (typed, floats) = (self.exact_as_typed().into_interval()?, self.exact_at_floats().into_interval()?);
        Some((&typed - &floats).abs().middle() * self.subject.dtypes.output.ulps_per_unit(typed.abs().lower()))
    }

    fn doubles(&self) -> Result<Vec<f64>> {
        self.typed
            .iter()
            .map(|number| number.double().ok_or_else(|| Error::input("cannot decide which double an argument is")))
            .collect()
    }

    fn judge(&self, output: f32, rounding: Rounding, mode: Mode) -> Result<Reading> {
        let reference = self.slice.reference(rounding)?;
        let rules = reference.complete(self.slice.rules(rounding, mode));
        let settle = |accuracy| reference.settle(self.x(), output, rules, accuracy);
        let judgement = settle(Accuracy::Exact).or_else(|| settle(Accuracy::Rough));
        let subnormals = Inputs::subnormals(rules.dtypes);
        let flushed = rules.flush && self.floats.iter().any(|float| subnormals.contains(float.to_bits()));
        Ok(Reading { output, judgement, flushed })
    }

    fn judge_double(&self, output: f64) -> Result<DoubleReading> {
        let exact = self
            .exact(self.doubles()?.into_iter().map(Expr::from).collect())
            .into_interval()
            .filter(|_| output.is_finite());
        let measure = |exact: &Interval| {
            let (distance, size) = (exact.plus(-output).abs(), exact.abs());
            let exponent = size.lo.value.get_exp().map_or(-1022, |exponent| (exponent - 1).max(-1022));
            let ulps = (distance.hi.value.clone() << (52 - exponent)).to_f64();
            let relative =
                distance.over(&size).map_or(if distance.is_zero() { 0.0 } else { 1.0 }, |relative| relative.middle());
            (
                (ulps, distance.middle() * Dtype::F32.ulps_per_unit(size.lower())),
                (-relative.log10()).clamp(0.0, 17.0) as u32,
            )
        };
        let (ulps, digits) = exact.as_ref().map(measure).unzip();
        Ok(DoubleReading { output, ulps, digits })
    }

    /// Runs the call on a device that has this rounding mode, in double too if asked.
    pub fn on(&self, name: &str, device: &dyn Device, rounding: Rounding, double: bool) -> Result<Side> {
        let loaded = device.load(&self.slice)?;
        if matches!(self.slice.code, Code::Callable(_)) {
            loaded.confirm_elementwise(&Inputs::from(Span::single(self.x().to_bits())).into())?;
        }
        let output = loaded.replay(&[self.x().to_bits().into()])?[0];
        let float = self.judge(output, rounding, device.platform().mode)?;
        let mut side = Side { name: name.into(), float, double: None };
        if let Some(entry) = self.subject.entry().filter(|_| double) {
            let slice = self.subject.slice.unwrap_or_default();
            let mut arguments = slice.constants.map(f64::from);
            arguments[slice.swept..].iter_mut().zip(self.doubles()?).for_each(|(argument, double)| *argument = double);
            let x = arguments[slice.swept];
            (0..4).filter(|&place| slice.repeats[place]).for_each(|place| arguments[place] = x);
            side.double = device.double(entry, arguments)?.map(|output| self.judge_double(output)).transpose()?;
        }
        Ok(side)
    }

    /// Judges a result that was seen elsewhere: as a float, and as a double too if asked.
    pub fn observed(&self, value: &Number, mode: Mode, double: bool) -> Result<Side> {
        Ok(Side {
            name: "observed".into(),
            float: self.judge(value.nearest(self.subject.dtypes.output)?, self.rounding, mode)?,
            double: value.double().filter(|_| double).map(|output| self.judge_double(output)).transpose()?,
        })
    }

    /// The sides than which no other is closer to the exact value, by the rule of a diff. None if that is undecided.
    pub fn closest<'a>(&self, sides: &'a [Side]) -> Option<Vec<&'a Side>> {
        let mut closest = Vec::new();
        for side in sides {
            let others = sides.iter().filter(|other| canonical(other.float.output) != canonical(side.float.output));
            let against = |other: &Side| {
                closer::settle(
                    &self.reference,
                    self.x(),
                    [side.float.output, other.float.output],
                    self.subject.dtypes.output,
                )
            };
            if !others.map(against).collect::<Option<Vec<_>>>()?.contains(&Closer::Second) {
                closest.push(side);
            }
        }
        Some(closest)
    }
}

/// `value` to so many significant digits, if all its members share them.
pub fn digits(value: &Value, count: usize) -> Option<String> {
    let text = |number: &Float| {
        let (negative, digits, exponent) = number.to_sign_string_exp(10, Some(count));
        let Some(exponent) = exponent else { return format!("{:?}", number.to_f64()).trim_end_matches(".0").into() };
        let (padded, point, suffix) = match exponent {
            1..=15 => (digits, exponent as usize, String::new()),
            -4..=0 => ("0".repeat(1 + exponent.unsigned_abs() as usize) + &digits, 1, String::new()),
            _ => (digits, 1, format!("e{}", exponent - 1)),
        };
        let (whole, fraction) = padded.split_at(point);
        let fraction = if value.exact().is_some() { fraction.trim_end_matches('0') } else { fraction };
        format!("{}{}{suffix}", if negative { "-" } else { "" }, format!("{whole}.{fraction}").trim_end_matches('.'))
    };
    match value {
        Value::Exact(number) => Some(text(number)),
        Value::Within(Interval { lo, hi }) => Some(text(&lo.value)).filter(|low| *low == text(&hi.value)),
        Value::Unknown => None,
    }
}
