//! Which subjects a check measures against which bounds.

use super::{Bound, Bounds};
use crate::device::Device;
use crate::error::{Error, Result};
use crate::subject::{Entry, Subject};

/// The orders at which a bound for every order is checked, unless the user names one.
const ORDERS: [u32; 2] = [2, 10];

/// One bound, and the subject to measure or the reason why there is none.
#[derive(Clone, Debug)]
pub struct Case {
    pub function: String,
    pub bound: Bound,
    pub subject: std::result::Result<Subject, String>,
}

impl Case {
    fn new(subject: &Subject, bound: &Bound) -> Self {
        let order =
            subject.entry().and_then(|entry| entry.integer).map(|place| subject.arguments.constants[place] as u32);
        let bound = order.map_or(bound.clone(), |order| bound.for_order(order));
        Self { function: subject.name.clone(), bound, subject: Ok(subject.clone()) }
    }
}

/// The cases for the `named` subjects, or for every bound if there is none. Rows without a bound count only if
/// `unbounded`. A function that the user named, there or in a file, must be measurable.
pub fn plan(bounds: &Bounds, named: &[Subject], device: &dyn Device, unbounded: bool) -> Result<Vec<Case>> {
    let platform = device.platform();
    let rows =
        bounds.rows.iter().filter(|bound| bound.modes.contains(&platform.mode) && (unbounded || bound.text != "none"));
    let mut cases = Vec::new();
    for bound in rows {
        let in_file = |error: Error| {
            error.at(format_args!("{}: line {}", bounds.file.as_deref().unwrap_or("bounds"), bound.line))
        };
        let own: Vec<Case> = match subjects(bound) {
            Err(error)
                if bounds.file.is_some()
                    && Entry::named(&bound.function).is_err()
                    && !named.iter().any(|subject| applies(bound, subject)) =>
            {
                return Err(in_file(error));
            }
            _ if !named.is_empty() => named
                .iter()
                .filter(|subject| applies(bound, subject))
                .map(|subject| Case::new(subject, bound))
                .collect(),
            Ok(subjects) => subjects.iter().map(|subject| Case::new(subject, bound)).collect(),
            Err(error) if bounds.file.is_some() => return Err(in_file(error)),
            Err(_) => {
                let reason = if Entry::named(&bound.function).is_ok() {
                    "name a slice to check it"
                } else {
                    "not in the catalogue"
                };
                vec![Case { function: bound.function.clone(), bound: bound.clone(), subject: Err(reason.into()) }]
            }
        };
        for mut case in own {
            if case.subject.is_ok() && case.bound.uses_order() {
                return Err(in_file(Error::input(format!(
                    "n is the order of jnf or ynf, and {} has none",
                    case.function
                ))));
            }
            if case.subject.as_ref().is_ok_and(|subject| !device.has(subject)) {
                let error = Error::input(format!("{} has no {}", platform.library(), case.function));
                if !named.is_empty() {
                    return Err(error);
                } else if bounds.file.is_some() {
                    return Err(in_file(error));
                }
                case.subject = Err("absent".into());
            }
            cases.push(case);
        }
    }
    match named.iter().find(|subject| cases.iter().all(|case| case.function != subject.name)) {
        Some(subject) => Err(Error::input(format!(
            "{} no bound for {} in the {} mode; give one in a file with --bounds, or use `ulpmap sweep`",
            bounds.file.as_ref().map_or("the built-in table has".into(), |file| format!("{file} has")),
            subject.name,
            platform.mode
        ))),
        None if cases.is_empty() => {
            Err(Error::input(format!("no row has a bound that applies in the {} mode", platform.mode)))
        }
        None => Ok(cases),
    }
}

/// The subjects that a bound is about, unless the user names some.
fn subjects(bound: &Bound) -> Result<Vec<Subject>> {
    match Entry::named(&bound.function).as_deref() {
        Ok([entry]) if entry.integer == Some(0) => Ok(ORDERS
            .iter()
            .map(|order| Subject::named(&format!("{}({order},x)", entry.name)))
            .collect::<Result<Vec<_>>>()?
            .concat()),
        _ => Subject::named(&bound.function),
    }
}

/// Whether a bound is about `subject`, or about the function that it is a slice of.
fn applies(bound: &Bound, subject: &Subject) -> bool {
    let is_slice =
        |entries: Vec<&Entry>| subject.entry().is_some_and(|own| entries.iter().any(|entry| entry.name == own.name));
    bound.function == subject.name
        || Entry::named(&bound.function).is_ok_and(is_slice)
        || Subject::named(&bound.function).is_ok_and(|subjects| subjects.iter().any(|own| own.name == subject.name))
}
