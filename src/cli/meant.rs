//! What a user meant by a subject that is none, and the command that measures that.

use std::path::Path;

use crate::error::{Error, Remedy, Result};
use crate::exact::{self, Number, starts_number, words};
use crate::subject::{Entry, Exports, StatedCall, Subject, catalogue};

/// The activation functions, as they are usually written in C.
const ACTIVATIONS: [(&str, &str); 12] = [
    ("sigmoid logistic", "1.0f / (1.0f + expf(-x))"),
    ("silu swish", "x / (1.0f + expf(-x))"),
    ("gelu", "0.5f * x * (1.0f + erff(x * 0.70710678f))"),
    ("gelutanh", "0.5f * x * (1.0f + tanhf(0.7978845608f * (x + 0.044715f * x * x * x)))"),
    ("softplus", "log1pf(expf(x))"),
    ("softsign", "x / (1.0f + fabsf(x))"),
    ("logsigmoid", "-log1pf(expf(-x))"),
    ("mish", "x * tanhf(log1pf(expf(x)))"),
    ("relu", "fmaxf(x, 0.0f)"),
    ("elu", "x > 0 ? x : expm1f(x)"),
    ("logit", "logf(x / (1.0f - x))"),
    ("sinc", "sinf(x) / x"),
];

/// The options that a subject may follow directly.
const SWITCHES: [&str; 6] = ["--against", "--double", "--ftz", "--mpfr-only", "--saturate", "--unbounded"];

fn retype(error: Error, typed: &str, words: &[&str]) -> Error {
    error.with(Remedy::Retype(typed.into(), words.iter().map(|&word| word.into()).collect()))
}

/// The error for a subject that is not in the catalogue, with what to type instead if that is clear.
pub fn explain(typed: &str, exports: Option<&Exports>, error: Error) -> Error {
    let (name, arguments) = StatedCall::split(typed);
    let plain = name.to_lowercase().replace(['_', '-', ' '], "");
    let is_called =
        |names: &str| names.split(' ').any(|known| [Some(&*plain), plain.strip_suffix('f')].contains(&Some(known)));
    let activation =
        ACTIVATIONS.iter().find(|(names, _)| is_called(names) && arguments.is_none_or(|text| text.trim() == "x"));
    let is_formula = exact::parse(typed, exact::VARIABLES.len()).is_ok_and(|formula| formula.arity() > 0);
    let is_operand = |text: &str| exact::variable(text.trim()).is_some() || Number::parse(text).is_ok();
    let is_slice = Entry::named(name).is_ok() && arguments.is_some_and(|text| text.split(',').all(is_operand));
    let not_here = |what: &str| Error::input(format!("'{typed}' is {what}, which is measured as an expression in C"));
    if exports.is_some_and(|exports| exports.library.symbol(Some(typed)).is_ok()) {
        retype(error, typed, &["--entry", typed])
    } else if let (Some((_, code)), None) = (activation, exports) {
        retype(not_here("an activation function"), typed, &["--expr", code])
    } else if let Some(code) = in_c(typed).filter(|_| is_formula && exports.is_none() && !is_slice) {
        retype(not_here("a formula"), typed, &["--expr", &code])
    } else if let Some(entry) = Entry::nearest(name).filter(|_| Entry::named(name).is_err()) {
        retype(error, typed, &[&typed.replacen(name, &entry.name, 1)])
    } else {
        error
    }
}

/// The function and the numbers of a call such as `exp(1)`.
pub fn call_of_numbers(typed: &str) -> Option<(&str, Vec<&str>)> {
    let (name, arguments) = typed.trim().strip_suffix(')')?.split_once('(')?;
    let numbers: Vec<&str> = arguments.split(',').collect();
    (Subject::named(name).is_ok() && numbers.iter().all(|number| Number::parse(number).is_ok()))
        .then_some((name, numbers))
}

/// Refuses an expression that writes a power as a formula would.
pub fn check_expression(text: &str) -> Result<()> {
    let has_power = text.contains('^') || text.contains("**");
    match in_c(text).filter(|_| has_power && exact::parse(text, exact::VARIABLES.len()).is_ok()) {
        Some(code) => Err(retype(Error::input("C has no operator for powers"), text, &[&code])),
        None => Ok(()),
    }
}

/// A formula as C in single precision.
fn in_c(formula: &str) -> Option<String> {
    let formula = formula.replace("**", "^");
    let word = |word: &str| match word {
        "pi" => "(float)M_PI".into(),
        "e" => "(float)M_E".into(),
        "inf" => "INFINITY".into(),
        _ if word.bytes().all(|byte| byte.is_ascii_digit()) => format!("{word}.0f"),
        _ if starts_number(word) && !word.ends_with('f') => format!("{word}f"),
        _ if catalogue().iter().any(|entry| entry.name.strip_suffix('f') == Some(word)) => format!("{word}f"),
        _ => word.into(),
    };
    let mut words: Vec<String> = words(&formula).filter(|word| !word.trim().is_empty()).map(word).collect();
    // Powers group to the right.
    while let Some(place) = words.iter().rposition(|word| word == "^") {
        let start = place - operand(words[..place].iter().rev(), ")")?;
        let signs = words[place + 1..].iter().take_while(|word| ["-", "+"].contains(&word.as_str())).count();
        let end = place + 1 + signs + operand(words[place + 1 + signs..].iter(), "(")?;
        let power = format!("powf({}, {})", words[start..place].concat(), words[place + 1..end].concat());
        words.splice(start..end, [power]);
    }
    Some(words.concat())
}

/// How many of `words` make the first operand: a word, a group or a call. `opening` is the parenthesis that starts a
/// group in their direction.
fn operand<'a>(words: impl Iterator<Item = &'a String>, opening: &str) -> Option<usize> {
    let mut depth = 0;
    let belongs = |word: &&String| {
        match word.as_str() {
            word if word == opening => depth += 1,
            "(" | ")" => depth -= 1,
            "+" | "-" | "*" | "/" | "^" | "," | "?" | ":" | "<" | ">" | "=" | "!" | "&" | "|" => return depth > 0,
            _ => {}
        }
        depth >= 0
    };
    Some(words.take_while(belongs).count()).filter(|&count| count > 0)
}

/// This session's command, with `words` in the place of `typed`.
pub fn command(typed: &str, words: &[String]) -> String {
    let given: Vec<String> =
        super::Session::current().arguments.iter().map(|word| word.to_string_lossy().into()).collect();
    let mut arguments =
        vec![Path::new(&given[0]).file_name().unwrap_or_default().to_string_lossy().into(), given[1].clone()];
    // The user's code is the only subject of its command, or of its side of a diff.
    let is_alone = words[0].starts_with("--") && !["eval", "diff"].contains(&given[1].as_str());
    for (before, word) in given[1..].iter().zip(&given[2..]) {
        let is_value = before.starts_with("--") && !before.contains('=') && !SWITCHES.contains(&before.as_str());
        match word.strip_suffix(typed) {
            Some("") if !is_value || before == "--expr" => arguments.extend_from_slice(words),
            Some("--expr=") => arguments.extend([&["--expr".to_owned()], words].concat()),
            _ if is_alone && !is_value && !word.starts_with("--") => {}
            _ => arguments.push(word.clone()),
        }
    }
    shlex::try_join(arguments.iter().map(String::as_str)).expect("an argument has no zero byte")
}
