//! A documented bound: as its table has it, and as it applies to one subject.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::Figure;
use crate::device::Platform;
use crate::device::toolkit::{Release, Target};
use crate::domain::Domain;
use crate::error::{Error, Result};
use crate::exact::{self, words};
use crate::float::{Dtype, Dtypes, Inputs, Metric};
use crate::subject::{Entry, Mode, Subject};
use crate::sweep::Limit;

/// Whose definitions a table follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Convention {
    /// ulpmap's.
    Plain,
    /// An absolute or a relative bound may be a distance to f or to r.
    Nvidia,
    /// The ulp of a power of two is the smaller gap, and every sign of zero counts.
    OpenCl,
}

/// A condition on a build, such as `cuda>=12.8` or `sm<75`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Condition {
    Toolkit { from: Release, holds: bool },
    Arch { from: Target, holds: bool },
}

impl FromStr for Condition {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Self, String> {
        match text.split_once(">=").or(text.split_once('<')) {
            Some(("cuda", release)) => Ok(Self::Toolkit { from: release.parse()?, holds: text.contains('>') }),
            Some(("sm", target)) => Ok(Self::Arch { from: target.parse()?, holds: text.contains('>') }),
            _ => Err(format!("'{text}' is not a condition on builds, such as cuda>=12.8 or sm<75")),
        }
    }
}

impl Condition {
    /// A toolkit or a target that is not known counts as the newest.
    fn is_met_by(self, platform: &Platform) -> bool {
        match self {
            Self::Toolkit { from, holds } => {
                platform.toolkit.parse().ok().is_none_or(|toolkit: Release| toolkit >= from) == holds
            }
            Self::Arch { from, holds } => platform.arch.parse().ok().is_none_or(|arch: Target| arch >= from) == holds,
        }
    }
}

/// One row of a table of bounds.
#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    pub function: String,
    pub metric: Metric,
    /// What it limits, if that is no error.
    pub figure: Option<Figure>,
    /// A number, a formula in x, or `none`. In it and in `domain`, `n` is the order of jnf or ynf.
    pub text: String,
    /// As [`Domain::parse`] reads it.
    pub domain: String,
    /// The formats that it is about. If there is none, it is about any.
    pub dtypes: Vec<Dtypes>,
    pub modes: Vec<Mode>,
    pub builds: Vec<Condition>,
    pub document: String,
    /// The exact function of a library's entry, or empty.
    pub reference: String,
    /// The line of the file.
    pub line: u64,
    pub convention: Convention,
}

/// A row as it applies to one subject.
#[derive(Clone, Debug)]
pub struct Bound {
    /// With the subject's order in the place of `n`.
    pub row: Row,
    /// None if the row says that there is none.
    pub limit: Option<Limit>,
    /// The subject's inputs that it is about.
    pub domain: Domain,
}

impl Row {
    /// Whether it is about whichever subject is checked.
    pub fn is_for_any(&self) -> bool {
        self.function.is_empty()
    }

    /// The name of what it limits.
    pub fn measure(&self) -> String {
        self.figure.map_or(self.metric.to_string(), |figure| figure.to_string())
    }

    /// Whether both make the same claim in the same document, whatever functions and builds they name.
    pub fn says_the_same_as(&self, other: &Self) -> bool {
        (self.metric, self.figure, self.convention) == (other.metric, other.figure, other.convention)
            && [&self.text, &self.domain, &self.document] == [&other.text, &other.domain, &other.document]
    }

    pub fn has_limit(&self) -> bool {
        self.text != "none"
    }

    pub fn applies_to_build(&self, platform: &Platform) -> bool {
        self.modes.contains(&platform.mode) && self.builds.iter().all(|condition| condition.is_met_by(platform))
    }

    /// A bound for floats holds for a function of floats whatever values it is given.
    pub fn applies_to(&self, dtypes: Dtypes) -> bool {
        self.dtypes.is_empty() || self.dtypes.iter().any(|own| own.serve(dtypes))
    }

    /// The row with a number in the place of `n`.
    pub(super) fn for_order(&self, order: u32) -> Self {
        let fill =
            |text: &str| words(text).map(|word| if word == "n" { order.to_string() } else { word.into() }).collect();
        Self { text: fill(&self.text), domain: fill(&self.domain), ..self.clone() }
    }

    pub fn limit(&self) -> Result<Option<Limit>> {
        if !self.has_limit() {
            return Ok(None);
        }
        let formula = exact::parse(&self.text, 1)?;
        let bracketed = self.text.strip_prefix('(').and_then(|text| text.strip_suffix(')')?.parse::<f64>().ok());
        if let Some(number) = bracketed.filter(|_| self.figure.is_some_and(|figure| !figure.is_count())) {
            return Err(Error::input(format!(
                "a spreadsheet may mean -{number} by '{}'; write it without brackets",
                self.text
            )));
        } else if let Some(figure) = self.figure {
            let value = (formula.arity() == 0).then(|| formula.eval(&[], 256).nearest_double()).flatten();
            return match value.filter(|value| value.is_finite() && (*value >= 0.0 || !figure.is_count())) {
                Some(value) => Ok(Some(Limit::Number(value))),
                None if figure.is_count() => {
                    Err(Error::input(format!("the bound '{}' on {figure} is no count", self.text)))
                }
                None => Err(Error::input(format!("the bound '{}' on {figure} is no finite number", self.text))),
            };
        } else if formula.arity() == 0 && !formula.constant(64).is_some_and(|value| value.is_within(0.0, f64::INFINITY))
        {
            return Err(Error::input(format!("the bound '{}' is not a finite number of at least zero", self.text)));
        }
        Ok(Some(Limit::new(formula)))
    }

    /// The bound for code of this arity that is no slice of the row's function.
    pub fn bound(&self, arity: usize, dtype: Dtype) -> Result<Bound> {
        if *self != self.for_order(1) {
            return Err(Error::input("n is the order of jnf or ynf, and this subject has none"));
        }
        let limit = self.limit()?;
        if let Some(figure) = self.figure.filter(|_| arity > 1) {
            return Err(Error::input(format!("only a sweep has {figure}; name a slice, with one argument")));
        } else if arity > 1 && matches!(limit, Some(Limit::Formula(_))) {
            return Err(Error::input("a search needs a number as its bound; name a slice to check a formula"));
        }
        Ok(Bound { row: self.clone(), limit, domain: Domain::parse(&self.domain, arity, dtype)? })
    }

    /// The bound for `subject`, unless that is a slice whose constants are outside the domain.
    pub fn bound_for(&self, subject: &Subject) -> Result<Option<Bound>> {
        let dtype = subject.dtypes.input;
        let Some((entry, slice)) = subject.standard.zip(subject.slice) else {
            return self.bound(subject.arity(), dtype).map(Some);
        };
        let row = entry.integer.map_or(self.clone(), |place| self.for_order(slice.constants[place] as u32));
        if Entry::named(&row.function).is_err() {
            return row.bound(1, dtype).map(Some);
        }
        // The row is about the whole function, and names its arguments. A range without a name is about the swept one.
        let named: Vec<&str> = row.domain.split(';').filter(|part| part.contains('=')).chain(["all"]).collect();
        let allowed = Domain::parse(&named.join(";"), entry.arity, dtype)?;
        if !(0..entry.arity).all(|place| slice.has_x(place) || allowed.allows(place, slice.constants[place].to_bits()))
        {
            return Ok(None);
        }
        let bound = Row { domain: "all".into(), ..row.clone() }.bound(1, dtype)?;
        let places = Domain::parse(&row.domain, entry.arity, dtype)?.0.into_iter().enumerate();
        let domain = places
            .filter(|(place, _)| slice.has_x(*place))
            .fold(Inputs::all(), |all, (_, inputs)| all.intersect(&inputs))
            .into();
        Ok(Some(Bound { row, domain, ..bound }))
    }
}
