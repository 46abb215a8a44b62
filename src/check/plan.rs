//! Which subjects a check measures against which bounds.

use super::{Bound, Bounds};
use crate::device::Device;
use crate::error::{Error, Result};
use crate::search::{Ranges, Target};
use crate::subject::{Arguments, Entry, Subject};

/// The orders at which a bound for every order is checked, unless the user names one.
const ORDERS: [u32; 2] = [2, 10];

/// How a bound is measured.
#[derive(Clone, Debug)]
pub enum Work {
    Sweep(Subject),
    Search(Target),
}

impl Work {
    pub fn name(&self) -> &str {
        match self {
            Self::Sweep(subject) => &subject.name,
            Self::Search(target) => target.name(),
        }
    }

    fn is_on(&self, device: &dyn Device) -> bool {
        match self {
            Self::Sweep(subject) => device.has(subject),
            Self::Search(target) => target.is_on(device),
        }
    }
}

/// One bound, and the work to measure it or the reason why there is none.
#[derive(Clone, Debug)]
pub struct Case {
    pub function: String,
    pub bound: Bound,
    pub work: std::result::Result<Work, String>,
}

impl Case {
    /// The case, unless the constants of a slice are outside the bound's domain.
    fn new(work: &Work, bound: &Bound, device: &dyn Device) -> Result<Option<Self>> {
        let integer = |subject: &Subject| Some(subject.arguments.constants[subject.entry()?.integer?] as u32);
        let order = if let Work::Sweep(subject) = work { integer(subject) } else { None };
        let mut bound = order.map_or(bound.clone(), |order| bound.for_order(order));
        if bound.uses_order() {
            return Err(Error::input(format!("n is the order of jnf or ynf, and {} has none", work.name())));
        }
        match work {
            Work::Search(target) if bound.formula()?.is_some_and(|formula| formula.arity() > 0) => {
                return Err(Error::input(format!(
                    "a search of {} needs a number as its bound; name a slice to check a formula",
                    target.name()
                )));
            }
            Work::Search(target) => drop(target.ranges(&bound.domain, device)?),
            Work::Sweep(subject) => {
                // In a row about a whole function, the names are those of its arguments.
                let whole = subject.entry().filter(|_| Entry::named(&bound.function).is_ok());
                let (Arguments { swept, constants }, arity) =
                    whole.map_or((Arguments::default(), 1), |entry| (subject.arguments, entry.arity));
                let named: Vec<&str> =
                    bound.domain.split(';').filter(|part| part.contains('=')).chain(["all"]).collect();
                let ranges = Ranges::parse(&named.join(";"), arity)?;
                if !(0..arity).all(|place| place == swept || ranges.allows(place, constants[place].to_bits())) {
                    return Ok(None);
                }
                bound.domain = Ranges::text_for(&bound.domain, swept, arity)?;
            }
        }
        Ok(Some(Self { function: work.name().into(), bound, work: Ok(work.clone()) }))
    }
}

/// The cases for the `named` subjects, or for every bound if there is none. Rows without a bound count only if
/// `unbounded`. A function that the user named, there or in a file, must be measurable.
pub fn plan(bounds: &Bounds, named: &[Work], device: &dyn Device, unbounded: bool) -> Result<Vec<Case>> {
    let platform = device.platform();
    let rows =
        bounds.rows.iter().filter(|bound| bound.modes.contains(&platform.mode) && (unbounded || bound.text != "none"));
    let mut cases = Vec::new();
    for bound in rows {
        let in_file = |error: Error| {
            error.at(format_args!("{}: line {}", bounds.file.as_deref().unwrap_or("bounds"), bound.line))
        };
        let own: Vec<Work> = match usual_work(bound) {
            Err(error)
                if bounds.file.is_some()
                    && Entry::named(&bound.function).is_err()
                    && !named.iter().any(|work| applies(bound, work)) =>
            {
                return Err(in_file(error));
            }
            _ if !named.is_empty() => named.iter().filter(|work| applies(bound, work)).cloned().collect(),
            Ok(work) => work,
            Err(error) if bounds.file.is_some() => return Err(in_file(error)),
            Err(_) => {
                let work = Err(why_not(&bound.function).into());
                cases.push(Case { function: bound.function.clone(), bound: bound.clone(), work });
                continue;
            }
        };
        for work in own {
            let Some(mut case) = Case::new(&work, bound, device).map_err(in_file)? else { continue };
            if !work.is_on(device) {
                let error = Error::input(format!("{} has no {}", platform.library(), case.function));
                if !named.is_empty() {
                    return Err(error);
                } else if bounds.file.is_some() {
                    return Err(in_file(error));
                }
                case.work = Err("absent".into());
            } else if let Work::Search(target) = &work
                && let Err(error) = target.check_device(device)
            {
                if !named.is_empty() || bounds.file.is_some() {
                    return Err(error);
                }
                case.work = Err(error.to_string());
            }
            cases.push(case);
        }
    }
    match named.iter().find(|work| cases.iter().all(|case| case.function != work.name())) {
        Some(work) => Err(Error::input(format!(
            "{} no bound for {} in the {} mode; give one in a file with --bounds, or use `ulpmap {}`",
            bounds.file.as_ref().map_or("the built-in table has".into(), |file| format!("{file} has")),
            work.name(),
            platform.mode,
            if matches!(work, Work::Sweep(_)) { "sweep" } else { "search" }
        ))),
        None if cases.is_empty() => {
            Err(Error::input(format!("no row has a bound that applies in the {} mode", platform.mode)))
        }
        None => Ok(cases),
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

/// The work for a bound, unless the user names some subjects.
fn usual_work(bound: &Bound) -> Result<Vec<Work>> {
    if let Ok(target) = Target::named(&bound.function) {
        return Ok(vec![Work::Search(target)]);
    }
    let subjects = match Entry::named(&bound.function).as_deref() {
        Ok([entry]) if entry.integer == Some(0) => ORDERS
            .iter()
            .map(|order| Subject::named(&format!("{}({order},x)", entry.name)))
            .collect::<Result<Vec<_>>>()?
            .concat(),
        _ => Subject::named(&bound.function)?,
    };
    Ok(subjects.into_iter().map(Work::Sweep).collect())
}

/// Whether a bound is about the subject of `work`, or about the function that it is a slice of or stands for.
fn applies(bound: &Bound, work: &Work) -> bool {
    let whole = match work {
        Work::Sweep(subject) => subject.stands_for(),
        Work::Search(target) => target.stands_for(),
    };
    let is_slice = |entries: Vec<&Entry>| whole.is_some_and(|own| entries.iter().any(|entry| entry.name == own.name));
    bound.function == work.name()
        || Entry::named(&bound.function).is_ok_and(is_slice)
        || usual_work(bound).is_ok_and(|usual| usual.iter().any(|own| own.name() == work.name()))
}
