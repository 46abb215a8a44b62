//! One call, judged on each device: which result is closer, and where a gap comes from.

use rug::Float;

use crate::error::{Error, Result};
use crate::exact::{self, Accuracy, Expr, Interval, Number, Reference, VARIABLES, Value, Verdict, precisions};
use crate::float::{Metric, Rounding, Rules, Span};
use crate::record::Bench;
use crate::subject::{Arguments, Entry, Subject};

/// A subject at arguments as the user typed them.
pub struct Call {
    pub subject: Subject,
    pub typed: Vec<Number>,
    /// The arguments, rounded to float.
    pub floats: Vec<f32>,
    /// Whether the user typed every argument of a function of the catalogue.
    whole: Option<&'static Entry>,
}

/// One float result.
pub struct Reading {
    pub output: f32,
    /// The comparison with r, and the error in ulps; none if MPFR cannot decide.
    pub verdict: Option<Verdict>,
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
    /// A function of the catalogue at all its arguments.
    pub fn of(entry: &'static Entry, typed: Vec<Number>) -> Result<Self> {
        if typed.len() != entry.arity {
            return Err(Error::input(
                format!("{} takes {} numbers, not {}", entry.name, entry.arity, typed.len())
                    .replace("1 numbers", "1 number"),
            ));
        }
        let floats: Vec<f32> = typed.iter().map(|number| number.round(Rounding::Nearest)).collect::<Result<_>>()?;
        let swept = usize::from(entry.integer == Some(0));
        let constants =
            std::array::from_fn(|place| floats.get(place).copied().filter(|_| place != swept).unwrap_or(0.0));
        Ok(Self { subject: Subject::slice(entry, Arguments { swept, constants })?, typed, floats, whole: Some(entry) })
    }

    /// A slice, or the user's own code, at x.
    pub fn at(subject: Subject, typed: Vec<Number>) -> Result<Self> {
        let [x] = &typed[..] else {
            return Err(Error::input(format!("{} takes 1 number, not {}", subject.name, typed.len())));
        };
        Ok(Self { floats: vec![x.round(Rounding::Nearest)?], subject, typed, whole: None })
    }

    pub fn name(&self) -> &str {
        self.whole.map_or(&self.subject.name, |entry| &entry.name)
    }

    pub fn reference_text(&self) -> &str {
        self.whole.map_or(self.subject.reference.text(), |entry| &entry.reference)
    }

    /// The argument that the subject sweeps.
    fn x(&self) -> f32 {
        self.floats[self.whole.map_or(0, |_| self.subject.arguments.swept)]
    }

    /// The reference at these arguments, narrow enough for 30 digits if MPFR can make it so.
    fn exact(&self, arguments: Vec<Expr>) -> Value {
        // The order of jnf or ynf is part of the subject's reference, which is in the last argument alone.
        let formula = match self.whole.filter(|entry| entry.integer != Some(0)) {
            Some(entry) => exact::parse(&entry.reference, VARIABLES.len())
                .expect("the catalogue's references are valid")
                .substitute(&arguments),
            None => self.subject.reference.expr(Rounding::Nearest).substitute(&arguments[arguments.len() - 1..]),
        };
        let constant = Reference::of(formula);
        let mut values = precisions().skip(1).map(|precision| constant.value(0.0, Rounding::Nearest, precision));
        values.find(|value| digits(value, 30).is_some()).unwrap_or_else(|| constant.value(0.0, Rounding::Nearest, 127))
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
        Some((&typed - &floats).abs().middle() * Metric::Ulp.scale(typed.abs().lower()))
    }

    fn doubles(&self) -> Result<Vec<f64>> {
        self.typed
            .iter()
            .map(|number| number.double().ok_or_else(|| Error::input("cannot decide which double an argument is")))
            .collect()
    }

    fn judge(&self, output: f32, reference: &Reference, rules: Rules) -> Reading {
        let verdict = [Accuracy::Exact, Accuracy::Rough]
            .into_iter()
            .find_map(|accuracy| reference.settle(self.x(), output, rules, accuracy));
        Reading { output, verdict, flushed: rules.flush && self.floats.iter().any(|float| float.is_subnormal()) }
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
            ((ulps, distance.middle() * Metric::Ulp.scale(size.lower())), (-relative.log10()).clamp(0.0, 17.0) as u32)
        };
        let (ulps, digits) = exact.as_ref().map(measure).unzip();
        Ok(DoubleReading { output, ulps, digits })
    }

    /// Runs the call on a device, in double too if asked.
    pub fn on(&self, name: &str, bench: &Bench, double: bool) -> Result<Side> {
        let span = Span::single(self.x().to_bits());
        let identity = bench.identify(&self.subject, &span.into());
        let output = bench.device.load(&self.subject)?.outputs(&[span])?[0];
        let rules = Rules { rounding: identity.rounding, flush: identity.flushes, metric: Metric::Ulp };
        let in_double = |entry: &Entry| {
            let mut arguments = self.subject.arguments.constants.map(f64::from);
            let start = self.whole.map_or(self.subject.arguments.swept, |_| 0);
            arguments[start..].iter_mut().zip(self.doubles()?).for_each(|(argument, double)| *argument = double);
            bench.device.double(entry, arguments)?.map(|output| self.judge_double(output)).transpose()
        };
        let double = self.subject.entry().filter(|_| double).map_or(Ok(None), in_double)?;
        Ok(Side {
            name: name.into(),
            float: self.judge(output, &self.subject.reference_under(bench.rounding), rules),
            double,
        })
    }

    /// Judges a result that was seen elsewhere: as a float, and as a double too if asked.
    pub fn observed(&self, value: &Number, double: bool) -> Result<Side> {
        let rules = Rules {
            rounding: self.subject.entry().and_then(|entry| entry.rounding).unwrap_or_default(),
            flush: self.subject.ftz,
            metric: Metric::Ulp,
        };
        let float = self.judge(value.round(Rounding::Nearest)?, &self.subject.reference, rules);
        Ok(Side {
            name: "observed".into(),
            float,
            double: value.double().filter(|_| double).map(|output| self.judge_double(output)).transpose()?,
        })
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
