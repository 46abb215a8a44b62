//! Which subjects a check measures against which bounds.

use super::{Bound, Row, Table};
use crate::device::{Device, Platform};
use crate::domain::Domain;
use crate::error::{Error, Remedy, Result};
use crate::float::Dtypes;
use crate::subject::{Code, EACH, Entry, Exports, StatedCall, Subject, title};

/// The orders at which a bound for every order is checked, unless the user names one.
const ORDERS: [u32; 2] = [2, 10];

/// One row of the result.
pub enum Case {
    Measured(Subject, Bound),
    /// A function of a built-in table, and why it cannot be measured.
    Skipped((String, Dtypes), Row, String),
}

impl Case {
    pub fn function(&self) -> (&str, Dtypes) {
        match self {
            Self::Measured(subject, _) => (&subject.name, subject.dtypes),
            Self::Skipped((function, dtypes), ..) => (function, *dtypes),
        }
    }

    pub fn title(&self) -> String {
        let (name, dtypes) = self.function();
        title(name, dtypes)
    }
}

/// The cases for the `named` subjects, or for every bound if there is none, in any of `dtypes` that are given. Rows
/// without a bound count only if `unbounded`. A function that the user named, there or in a file, must be measurable.
pub fn plan(
    table: &Table,
    named: &[Subject],
    dtypes: &[Dtypes],
    device: &dyn Device,
    unbounded: bool,
) -> Result<Vec<Case>> {
    let (usual, mut cases) = (device.platform(), Vec::new());
    // Flags may put an expression in another mode than the device's. A kernel's mode is only what the user says.
    let platform =
        |subject| device.platform_of(subject).map(|built| Platform { mode: built.mode.max(usual.mode), ..built });
    let named: Vec<(&Subject, Platform)> =
        named.iter().map(|subject| Ok((subject, platform(subject)?))).collect::<Result<_>>()?;
    let has_user_code = named.iter().any(|(subject, _)| subject.entry().is_none());
    for row in table.rows.iter().filter(|row| unbounded || row.has_limit()) {
        let in_file = |error: Error| table.locate(row, error);
        let about = named.iter().filter(|(subject, _)| row.applies_to(subject.dtypes) && is_about(table, row, subject));
        let is_wanted = dtypes.is_empty() || row.dtypes.is_empty() || row.dtypes.iter().any(|own| dtypes.contains(own));
        let subjects = match usual_subjects(row, dtypes) {
            // A file may have rows for other code of the user's.
            Err(error) if table.file.is_some() && !has_user_code && about.clone().next().is_none() => {
                return Err(in_file(error));
            }
            _ if !named.is_empty() => about
                .filter(|(_, platform)| row.applies_to_build(platform))
                .map(|&(subject, _)| subject.clone())
                .collect(),
            _ if !row.applies_to_build(usual) || !is_wanted => continue,
            Ok(subjects) => subjects,
            Err(_) => {
                cases.push(Case::Skipped(
                    (row.function.clone(), Dtypes::F32),
                    row.clone(),
                    why_not(&row.function).into(),
                ));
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
                Some(_) if device.lacks(&subject) => {
                    Case::Skipped((subject.name, subject.dtypes), bound.row, "absent".into())
                }
                Some(error) => Case::Skipped((subject.name, subject.dtypes), bound.row, error.to_string()),
            });
        }
    }
    if let Some((subject, platform)) =
        named.iter().find(|(subject, _)| cases.iter().all(|case| case.function() != (&subject.name, subject.dtypes)))
    {
        let owner = table.file.as_deref().unwrap_or("the built-in table");
        let message = format!("{owner} has no bound for {} in the {} mode", subject.title(), platform.mode);
        return Err(Error::input(message).with(Remedy::GiveBounds));
    } else if cases.is_empty() {
        return Err(Error::input(format!("no row has a bound that applies in the {} mode", usual.mode)));
    }
    Ok(cases)
}

/// The cases on those parts of their domains that lie in `ranges`. A case that has none is left out.
pub fn within(cases: Vec<Case>, ranges: &str) -> Result<Vec<Case>> {
    let mut kept = Vec::new();
    for mut case in cases {
        if let Case::Measured(subject, Bound { domain, row, .. }) = &mut case {
            let dtype = subject.dtypes.input;
            *domain = domain.intersect(&Domain::parse(ranges, subject.arity(), dtype)?).fitted(dtype);
            row.domain = if row.domain == "all" { ranges.into() } else { format!("{} within {ranges}", row.domain) };
            if domain.is_empty() {
                continue;
            }
        }
        kept.push(case);
    }
    if kept.is_empty() { Err(Error::input(format!("no bound is about any input in {ranges}"))) } else { Ok(kept) }
}

impl Table {
    fn locate(&self, row: &Row, error: Error) -> Error {
        match row.is_for_any() {
            true => error,
            false => error.at(format_args!("{}: line {}", self.file.as_deref().unwrap_or("bounds"), row.line)),
        }
    }

    /// The subjects of a library that the rows are about. A file may name any entry, whose exact function is that of
    /// its row, or else `reference`, or else what its name implies.
    pub fn subjects_in(&self, exports: &Exports, reference: Option<&str>, unbounded: bool) -> Result<Vec<Subject>> {
        let rows =
            self.rows.iter().filter(|row| (unbounded || row.has_limit()) && row.applies_to_build(&Platform::default()));
        let of_row = |row: &Row| -> Result<Vec<Subject>> {
            let reference = Some(row.reference.as_str()).filter(|text| !text.is_empty()).or(reference);
            let is_entry = exports.template == EACH && exports.library.symbol(Some(&row.function)).is_ok();
            match usual_subjects(row, &[Dtypes::F32]) {
                Ok(usual) if !usual.is_empty() && (reference.is_none() || !is_entry) => {
                    usual.iter().map(|subject| exports.demand(subject)).collect()
                }
                _ => {
                    let subject = exports.library.subject(Some(&row.function), exports.lanes, reference)?;
                    let given = Some(exports.dtypes).filter(|dtypes| !dtypes.is_f32());
                    let dtypes =
                        if row.dtypes.is_empty() { vec![given.unwrap_or(subject.dtypes)] } else { row.dtypes.clone() };
                    dtypes.into_iter().map(|dtypes| subject.clone().with_dtypes(dtypes)).collect()
                }
            }
        };
        let mut subjects = match self.file {
            None => exports
                .among(&rows.flat_map(|row| usual_subjects(row, &[Dtypes::F32])).flatten().collect::<Vec<_>>())?,
            Some(_) => rows
                .map(|row| of_row(row).map_err(|error| self.locate(row, error)))
                .collect::<Result<Vec<_>>>()?
                .concat(),
        };
        let mut seen = std::collections::HashSet::new();
        subjects.retain(|subject| seen.insert((subject.title(), subject.written.clone())));
        Ok(subjects)
    }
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

/// The subjects for a row, unless the user names some: in the row's formats that are `wanted`, or in all of them if
/// none is. A row without formats has those that are wanted, or else its function's own.
fn usual_subjects(row: &Row, wanted: &[Dtypes]) -> Result<Vec<Subject>> {
    let names: Vec<String> = match Entry::named(&row.function).as_deref() {
        Ok([entry]) if entry.has_order() => ORDERS.iter().map(|order| format!("{}({order},x)", entry.name)).collect(),
        _ => vec![row.function.clone()],
    };
    let dtypes: Vec<Option<Dtypes>> = match (&row.dtypes[..], wanted) {
        ([], []) => vec![None],
        ([], wanted) => wanted.iter().copied().map(Some).collect(),
        (own, _) => own.iter().filter(|own| wanted.is_empty() || wanted.contains(own)).copied().map(Some).collect(),
    };
    let subjects = dtypes.into_iter().flat_map(|dtypes| names.iter().map(move |name| Subject::named_in(name, dtypes)));
    let is_of_other_formats = |error: &Error| row.dtypes.is_empty() && error.remedy() == Some(&Remedy::ChooseDtype);
    let subjects = subjects.filter(|subjects| !subjects.as_ref().is_err_and(is_of_other_formats));
    Ok(subjects.collect::<Result<Vec<_>>>()?.concat())
}

/// Whether a row has the subject's name, or its expression or entry, with or without the call's arguments.
fn names(row: &Row, subject: &Subject) -> bool {
    let bare = |text: &str| text.split_whitespace().collect::<String>();
    let is_entry = matches!(subject.code, Code::Library(_) | Code::Kernel(_)) && subject.standard.is_none();
    let mut texts = [&subject.name].into_iter().chain(&subject.written);
    texts.any(|text| bare(text) == bare(&row.function) || (is_entry && StatedCall::split(text).0 == row.function))
}

/// Whether a row is about `subject`, or about the function that it is a slice of or stands for. An entry of a library
/// that has rows of its own is not held to those of the library's other functions.
fn is_about(table: &Table, row: &Row, subject: &Subject) -> bool {
    if row.is_for_any() {
        return true;
    } else if matches!(subject.code, Code::Library(_))
        && subject.standard.is_none()
        && table.rows.iter().any(|row| names(row, subject))
    {
        return names(row, subject);
    }
    let is_its_function = |entries: Vec<&Entry>| {
        subject.stands_for().is_some_and(|whole| entries.iter().any(|entry| entry.name == whole.name))
    };
    names(row, subject)
        || Entry::named(&row.function).is_ok_and(is_its_function)
        || usual_subjects(row, &[subject.dtypes])
            .is_ok_and(|usual| usual.iter().any(|other| other.name == subject.name))
}
