//! The table of one call: a row for each device for programs, and a column for each for people.

use super::{Cell, Format, Sheet, rounded_up};
use crate::eval::{Call, DoubleReading, Side, digits};
use crate::exact::{VARIABLES, Value};
use crate::float::{Bits, Dtype, Mismatch, canonical, hex_float};

/// The significant digits of an exact value.
const DIGITS: usize = 25;
/// A double result has float accuracy if it is off by more ulps of a double than the first, and by fewer ulps of a
/// float than the second. The first is 2^-13 ulp of a float; rounding a few arguments to float stays below the second.
const FLOAT_ACCURACY: (f64, f64) = (65536.0, 1024.0);

fn exact_text(value: &Value) -> String {
    digits(value, DIGITS).unwrap_or_else(|| match value.interval() {
        Some(interval) if !interval.is_bounded() && interval.sign().is_some() => "too large for MPFR".into(),
        Some(interval) if interval.sign().is_some() && interval.magnitude_up() <= f64::MIN_POSITIVE => {
            "too small for MPFR".into()
        }
        Some(interval) => format!("between {:e} and {:e}", interval.lower(), interval.upper()),
        None => "undecided".into(),
    })
}

fn ulp(side: &Side) -> Option<f64> {
    Some(side.float.judgement?.error?.hi)
}

fn rounded(side: &Side) -> Option<f32> {
    side.float.judgement.map(|judgement| f32::from_bits(canonical(judgement.comparison.rounded)))
}

fn steps(side: &Side) -> Option<u32> {
    let comparison = side.float.judgement?.comparison;
    (!comparison.is(Mismatch::Nan)).then(|| comparison.steps())
}

fn double<T>(side: &Side, figure: impl Fn(&DoubleReading) -> Option<T>) -> Option<T> {
    side.double.as_ref().and_then(figure)
}

pub fn evaluation(call: &Call, sides: &[Side], format: Format) -> Sheet {
    if !format.is_brief() {
        let (exact, input) = (exact_text(&call.exact_at_floats()), |place: usize| call.input(place));
        return (Sheet::default().column("device", sides, |side| Cell::text(&side.name)))
            .column("input", sides, |_| input(0))
            .column("output", sides, |side| call.output(side.float.output))
            .column("correctly_rounded", sides, |side| rounded(side).map(|r| call.output(r)))
            .column("ulp", sides, |side| ulp(side).map(Cell::Error))
            .column("steps", sides, |side| steps(side).map(|steps| Cell::Count(steps.into())))
            .column("function", sides, |_| Cell::text(&call.subject.name))
            .column("input_2", sides, |_| input(1))
            .column("input_3", sides, |_| input(2))
            .column("input_4", sides, |_| input(3))
            .column("value", sides, |side| Cell::Number(side.float.output.into()))
            .column("exact", sides, |_| Cell::Digits(exact.clone()))
            .column("input_rounding_ulp", sides, |_| call.input_error().map(Cell::Error))
            .column("double_value", sides, |side| double(side, |reading| Some(Cell::Number(reading.output))))
            .column("double_ulp", sides, |side| double(side, |reading| Some(Cell::Error(reading.ulps?.0))))
            .column("double_digits", sides, |side| double(side, |reading| Some(Cell::Count(reading.digits?.into()))))
            .column("dtype", sides, |_| Cell::text(call.subject.dtypes));
    }
    type Line<'a> = (&'static str, &'a dyn Fn(&Side) -> Option<String>);
    let lines: [Line; 10] = [
        ("result", &|side| Some(format!("{:?}", f64::from(side.float.output)))),
        ("hex", &|side| Some(hex_float(side.float.output.into()))),
        ("bits", &|side| Some(call.output(side.float.output).to_string())),
        ("correctly rounded", &|side| rounded(side).map(|r| format!("{:?} ({})", f64::from(r), call.output(r)))),
        ("ulp", &|side| ulp(side).map(rounded_up)),
        ("steps", &|side| steps(side).map(|steps| steps.to_string())),
        ("double result", &|side| double(side, |reading| Some(format!("{:?}", reading.output)))),
        ("double hex", &|side| double(side, |reading| Some(hex_float(reading.output)))),
        ("double ulp", &|side| double(side, |reading| Some(rounded_up(reading.ulps?.0)))),
        ("digits that agree", &|side| double(side, |reading| Some(reading.digits?.to_string()))),
    ];
    let lines: Vec<Line> =
        lines.into_iter().filter(|(_, line)| sides.iter().any(|side| line(side).is_some())).collect();
    let sheet = Sheet::default().column("", &lines, |(name, _)| Cell::text(name));
    sides.iter().fold(sheet, |sheet, side| sheet.column(&side.name, &lines, |(_, line)| line(side).map(Cell::Text)))
}

/// The exact value, and what the table means, in sentences.
pub fn evaluation_notes(call: &Call, sides: &[Side]) -> Vec<String> {
    let argument = |(name, bits): (&str, Bits)| format!("{name} = {:?} ({bits})", f64::from(bits.value()));
    let arguments: Vec<String> =
        VARIABLES.into_iter().zip((0..).map_while(|place| call.input(place))).map(argument).collect();
    let mut notes = vec![format!(
        "The exact {} is {} at {}.",
        call.reference_text,
        exact_text(&call.exact_at_floats()),
        arguments.join(", ")
    )];
    notes.extend(sides.iter().map(|side| assessment(side, noun(call.subject.dtypes.output))));
    notes.extend(closer(call, sides));
    if !call.is_exact() {
        let shift = call.input_error().map_or(String::new(), |shift| format!(", {} ulp away", rounded_up(shift)));
        let gap = if sides.iter().any(|side| side.double.is_some()) {
            " A double function does not have that error, which is the gap between it and a good float result."
        } else {
            ""
        };
        let exact = exact_text(&call.exact_as_typed());
        let kind = if call.subject.dtypes.input == Dtype::F32 {
            "a float".into()
        } else {
            format!("a value of {}", call.subject.dtypes.input)
        };
        notes.push(format!("An argument is not {kind}. As typed, the exact value is {exact}{shift}: that comes from rounding the inputs, not from the function.{gap}"));
    }
    for side in sides {
        if double(side, |reading| reading.ulps)
            .is_some_and(|(double, float)| double > FLOAT_ACCURACY.0 && float < FLOAT_ACCURACY.1)
        {
            let is_float = side.double.as_ref().is_some_and(|reading| reading.output == f64::from(side.float.output));
            let cause = if is_float {
                "It is exactly a float, so it was computed or stored as one."
            } else {
                "Some step was done in float."
            };
            notes.push(format!("{}: as a double, this result has only float accuracy. {cause}", side.name));
        }
    }
    notes
}

/// What a value of the format is called.
fn noun(dtype: Dtype) -> String {
    if dtype == Dtype::F32 { "float".into() } else { dtype.to_string() }
}

fn assessment(side: &Side, noun: String) -> String {
    let text = match (side.float.judgement, steps(side)) {
        (None, _) => "cannot be judged, since MPFR does not decide the reference here".into(),
        (_, None) => "is wrong: there is a NaN on one side only".into(),
        (Some(judgement), Some(0)) if judgement.comparison.mismatch().is_some() => "is a zero of the wrong sign".into(),
        (Some(judgement), Some(0))
            if judgement.comparison.output != side.float.output && !side.float.output.is_nan() =>
        {
            if side.float.output == 0.0 { "is flushed to zero" } else { "steps over the subnormals" }.into()
        }
        (_, Some(0)) => "is correctly rounded".into(),
        (_, Some(steps)) => {
            format!("is {steps} step{} from the correctly rounded {noun}", if steps == 1 { "" } else { "s" })
        }
    };
    let flushed = if side.float.flushed { " The subject is built to read a subnormal input as zero." } else { "" };
    format!("{}: the {noun} result {text}.{flushed}", side.name)
}

/// Which results are closest.
fn closer(call: &Call, sides: &[Side]) -> Option<String> {
    sides.get(1)?;
    let noun = noun(call.subject.dtypes.output);
    if sides.iter().all(|side| canonical(side.float.output) == canonical(sides[0].float.output)) {
        return Some(format!("The {noun} results are identical."));
    }
    let names: Vec<&str> = call.closest(sides)?.iter().map(|side| side.name.as_str()).collect();
    Some(match names.len() == sides.len() {
        true => format!("The {noun} results are equally close."),
        false => format!("Closer to the exact value: {}.", names.join(" and ")),
    })
}
