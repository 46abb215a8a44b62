//! Which subjects a check measures against which bounds.

use super::{Bound, Row, Table};
use crate::device::{Device, Platform};
use crate::error::{Error, Remedy, Result};
use crate::subject::{Entry, Subject};

/// The orders at which a bound for every order is checked, unless the user names one.
const ORDERS: [u32; 2] = [2, 10];

/// One row of the result.
pub enum Case {
    Measured(Subject, Bound),
    /// A function of a built-in table, and why it cannot be measured.
    Skipped(String, Row, String),
}

impl Case {
    pub fn function(&self) -> &str {
        match self {
            Self::Measured(subject, _) => &subject.name,
            Self::Skipped(function, ..) => function,
        }
    }
}

/// The cases for the `named` subjects, or for every bound if there is none. Rows without a bound count only if
/// `unbounded`. A function that the user named, there or in a file, must be measurable.
pub fn plan(table: &Table, named: &[Subject], device: &dyn Device, unbounded: bool) -> Result<Vec<Case>> {
    let (usual, mut cases) = (device.platform(), Vec::new());
    // Flags may put an expression in another mode than the device's. A kernel's mode is only what the user says.
    let platform =
        |subject| device.platform_of(subject).map(|built| Platform { mode: built.mode.max(usual.mode), ..built });
    let named: Vec<(&Subject, Platform)> =
        named.iter().map(|subject| Ok((subject, platform(subject)?))).collect::<Result<_>>()?;
    for row in table.rows.iter().filter(|row| unbounded || row.has_limit()) {
        let in_file =
            |error: Error| error.at(format_args!("{}: line {}", table.file.as_deref().unwrap_or("bounds"), row.line));
        let about = named.iter().filter(|(subject, _)| is_about(row, subject));
        let subjects = match usual_subjects(row) {
            Err(error) if table.file.is_some() && about.clone().next().is_none() => return Err(in_file(error)),
            _ if !named.is_empty() => about
                .filter(|(_, platform)| row.applies_to_build(platform))
                .map(|&(subject, _)| subject.clone())
                .collect(),
            _ if !row.applies_to_build(usual) => continue,
            Ok(subjects) => subjects,
            Err(_) => {
                cases.push(Case::Skipped(row.function.clone(), row.clone(), why_not(&row.function).into()));
                continue;
            }
        };
        for subject in subjects {
            let Some(bound) = row.bound_for(&subject).map_err(|error| in_file(error.at(&subject.name)))? else {
                continue;
            };
            cases.push(match device.obstacle(&subject) {
                None => Case::Measured(subject, bound),
                Some(error) if !named.is_empty() => return Err(error),
                Some(error) if table.file.is_some() => return Err(in_file(error)),
                Some(_) if device.lacks(&subject) => Case::Skipped(subject.name, bound.row, "absent".into()),
                Some(error) => Case::Skipped(subject.name, bound.row, error.to_string()),
            });
        }
    }
    if let Some((subject, platform)) =
        named.iter().find(|(subject, _)| cases.iter().all(|case| case.function() != subject.name))
    {
        let owner = table.file.as_deref().unwrap_or("the built-in table");
        let message = format!("{owner} has no bound for {} in the {} mode", subject.name, platform.mode);
        return Err(Error::input(message).with(Remedy::GiveBounds));
    } else if cases.is_empty() {
        return Err(Error::input(format!("no row has a bound that applies in the {} mode", usual.mode)));
    }
    Ok(cases)
}

/// Why a function of a built-in table is not measured.
fn why_not(function: &str) -> &'static str {
    match function {
        "lrintf" | "llrintf" | "lroundf" | "llroundf" | "ilogbf" | "ilogb" => "the result is an integer",
        "normf" | "rnormf" => "the argument is an array",
        "nanf" => "the argument is a string",
        _ => "not in the catalogue",
    }
}

/// The subjects for a row, unless the user names some.
fn usual_subjects(row: &Row) -> Result<Vec<Subject>> {
    match Entry::named(&row.function).as_deref() {
        Ok([entry]) if entry.has_order() => Ok(ORDERS
            .iter()
            .flat_map(|order| Subject::named(&format!("{}({order},x)", entry.name)))
            .flatten()
            .collect()),
        _ => Subject::named(&row.function),
    }
}

/// Whether a row is about `subject`, or about the function that it is a slice of or stands for.
fn is_about(row: &Row, subject: &Subject) -> bool {
    let is_its_function = |entries: Vec<&Entry>| {
        subject.stands_for().is_some_and(|whole| entries.iter().any(|entry| entry.name == whole.name))
    };
    row.function == subject.name
        || Entry::named(&row.function).is_ok_and(is_its_function)
        || usual_subjects(row).is_ok_and(|usual| usual.iter().any(|other| other.name == subject.name))
}
