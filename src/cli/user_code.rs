//! The options that make the user's code the subject.

use std::collections::BTreeSet;
use std::path::PathBuf;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::{Session, Wanted, meant};
use crate::error::{Error, Result};
use crate::float::Dtypes;
use crate::subject::{EACH, Elementwise, Exports, Expression, Library, Subject, catalogue};

#[derive(Args, Clone)]
#[command(next_help_heading = "Your own code (it is run)")]
pub struct UserCode {
    /// A C or C++ expression in x, or a call on arrays such as 'f(in, out, n)'
    #[arg(long, allow_hyphen_values = true, group = "code")]
    expr: Option<String>,
    /// A file that --expr needs; may be repeated
    #[arg(long, value_name = "FILE")]
    include: Vec<PathBuf>,
    /// Flags for the compiler of --expr
    #[arg(long, allow_hyphen_values = true)]
    flags: Option<String>,
    /// The nvcc for --expr [default: the first that suits the card and the driver]
    #[arg(long, value_name = "PATH")]
    nvcc: Option<PathBuf>,
    /// PTX or a cubin with an elementwise kernel
    #[arg(long, value_name = "FILE", group = "code")]
    ptx: Option<PathBuf>,
    /// A shared library. Without --entry and --ref: its versions of each SUBJECT, or all that it has
    #[arg(long, value_name = "FILE", group = "code")]
    lib: Option<PathBuf>,
    /// A callable of Python on arrays, where MODULE may be a file. It needs the command that pip installs
    #[arg(long, value_name = "MODULE:NAME", group = "code")]
    python: Option<String>,
    /// The library whose arrays it takes [default: the one that it comes from, or else numpy]
    #[arg(long, value_name = "LIBRARY", value_parser = ["numpy", "torch", "jax", "cupy"])]
    arrays: Option<String>,
    /// That library's name for an accelerator that is no NVIDIA GPU, such as xpu or tpu. The host screens its results
    #[arg(long, value_name = "NAME")]
    device: Option<String>,
    /// The function or the kernel: a name, a call such as 'f(out, in, n, 0.5f)', or for a whole library a pattern such as
    /// 'Sleef_{}8_u10avx2', where {} is a name such as expf
    #[arg(long, value_name = "NAME")]
    entry: Option<String>,
    /// On the host: x is a vector of so many values
    #[arg(long, value_name = "N", value_parser = PossibleValuesParser::new(["1", "4", "8", "16", "32", "64"]).try_map(|text| text.parse::<u32>()))]
    lanes: Option<u32>,
    /// The exact function, such as 'exp(x)' [default: the formula of --expr, or the function that --entry names]
    #[arg(long = "ref", value_name = "FORMULA", allow_hyphen_values = true)]
    pub reference: Option<String>,
    /// The name under which the subject is recorded and compared
    #[arg(long, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    label: Option<String>,
    /// Judge the subject as one that is built to flush subnormals
    #[arg(long)]
    ftz: bool,
    /// The format: f32, f16, bf16, e4m3 or e5m2; or IN:OUT, where OUT may be tf32. Several may have commas between
    /// them, and `all` is each of the catalogue's [default: f32, or the subject's own]
    #[arg(long, value_name = "FORMAT", value_delimiter = ',', help_heading = None)]
    dtype: Vec<String>,
    /// Judge the subject as one that gives its format's largest value for an overflow
    #[arg(long)]
    saturate: bool,
}

impl UserCode {
    fn has_code(&self) -> bool {
        self.expr.is_some() || self.ptx.is_some() || self.lib.is_some() || self.python.is_some()
    }

    /// Refuses an option that nothing would use.
    fn check(&self) -> Result<()> {
        let (has_expr, has_lib) = (self.expr.is_some(), self.lib.is_some());
        let needs = [
            ("--include", !self.include.is_empty(), "--expr", has_expr),
            ("--flags", self.flags.is_some(), "--expr", has_expr),
            ("--nvcc", self.nvcc.is_some(), "--expr", has_expr),
            ("--entry", self.entry.is_some(), "--lib or --ptx", has_lib || self.ptx.is_some()),
            ("--lanes", self.lanes.is_some(), "--lib or --expr", has_lib || has_expr),
            ("--ref", self.reference.is_some(), "--expr, --ptx, --lib or --python", self.has_code()),
            ("--arrays", self.arrays.is_some(), "--python", self.python.is_some()),
            ("--device", self.device.is_some(), "--python", self.python.is_some()),
        ];
        match needs.into_iter().find(|&(_, is_given, _, is_met)| is_given && !is_met) {
            Some((option, _, needed, _)) => Err(Error::input(format!("{option} needs {needed}"))),
            None if self.reference.is_some() && self.is_pattern() => {
                Err(Error::input("an --entry with {} names functions that have their own references; leave out --ref"))
            }
            None => Ok(()),
        }
    }

    /// The formats that were asked for, each once.
    pub fn dtypes(&self) -> Result<Vec<Dtypes>> {
        let mut all = Vec::new();
        for text in &self.dtype {
            match text.eq_ignore_ascii_case("all") && !self.has_code() {
                true => all.extend(catalogue().iter().map(|entry| entry.dtypes)),
                false => all.push(text.parse().map_err(Error::input)?),
            }
        }
        let mut seen = BTreeSet::new();
        all.retain(|&dtypes| seen.insert(dtypes));
        Ok(all)
    }

    /// The same for what takes only one.
    pub fn one_dtype(&self, taker: &str) -> Result<Option<Dtypes>> {
        match self.dtypes()?[..] {
            [] => Ok(None),
            [only] => Ok(Some(only)),
            _ => Err(Error::input(format!("{taker} takes one --dtype"))),
        }
    }

    fn is_pattern(&self) -> bool {
        self.entry.as_ref().is_some_and(|entry| entry.contains(EACH))
    }

    /// The library, unless the options name one entry of it.
    pub fn exports(&self) -> Result<Option<Exports>> {
        self.check()?;
        let Some(path) = self.lib.as_ref().filter(|_| self.entry.is_none() || self.is_pattern()) else {
            return Ok(None);
        };
        Ok(Some(Exports {
            library: Library::open(path)?,
            template: self.entry.clone().unwrap_or(EACH.into()),
            lanes: self.lanes,
            dtypes: self.one_dtype("a whole library")?.unwrap_or_default(),
        }))
    }

    /// The subject that the options describe, in each format that was asked for.
    pub fn subjects(&self) -> Result<Vec<Subject>> {
        match (self.subject()?, self.dtypes()?) {
            (Some(subject), all) if !all.is_empty() => {
                all.into_iter().map(|dtypes| subject.clone().with_dtypes(dtypes)).collect()
            }
            (subject, _) => Ok(subject.into_iter().collect()),
        }
    }

    /// The one subject that the options describe, if they describe code. A file must then have only one entry, or
    /// --entry must name it.
    fn subject(&self) -> Result<Option<Subject>> {
        self.check()?;
        let (entry, reference) = (self.entry.as_deref(), self.reference.as_deref());
        Ok(Some(if let Some(text) = &self.expr {
            meant::check_expression(text)?;
            let expression =
                Expression::new(text, &self.include, self.flags.as_deref().unwrap_or_default(), self.nvcc.clone())?;
            Subject::of_expression(Expression { lanes: self.lanes.unwrap_or(1), ..expression }, reference)?
        } else if let Some(path) = &self.ptx {
            Elementwise::subject(path, entry, reference)?
        } else if let Some(path) = &self.lib {
            Library::open(path)?.subject(entry, self.lanes, reference)?
        } else if let Some(python) = self.python.clone() {
            let (arrays, device, reference) = (self.arrays.clone(), self.device.clone(), self.reference.clone());
            Session::find(&Wanted { python, arrays, device, reference })?
        } else {
            return Ok(None);
        }))
    }

    /// The subjects with the options that apply to any code.
    pub fn apply(&self, subjects: Vec<Subject>) -> Result<Vec<Subject>> {
        if self.label.is_some() && subjects.iter().map(Subject::name).collect::<BTreeSet<_>>().len() != 1 {
            return Err(Error::input("--label names one subject; give exactly one"));
        } else if self.ftz && subjects.is_empty() {
            return Err(Error::input(
                "--ftz needs a subject; for the catalogue as nvcc builds it to flush, use --mode ftz",
            ));
        }
        if self.saturate && subjects.is_empty() {
            return Err(Error::input("--saturate needs a subject; the catalogue's conversions say it in their names"));
        }
        let saturate = |subject: Subject| if self.saturate { subject.saturating() } else { Ok(subject) };
        let label = |subject: Subject| self.label.iter().fold(subject, |subject, label| subject.labelled(label));
        subjects.into_iter().map(|subject| saturate(label(subject.with_ftz(self.ftz)))).collect()
    }

    /// Takes from `first` each option that was left out here and suits this side's code. A side that `names_subjects`
    /// of the catalogue has the first side's code only if it says more about that.
    pub fn following(mut self, first: &Self, names_subjects: bool) -> Self {
        let says_more = self.entry.is_some()
            || self.flags.is_some()
            || self.nvcc.is_some()
            || !self.include.is_empty()
            || self.arrays.is_some();
        let is_same_code = !self.has_code() && (says_more || self.lanes.is_some() || !names_subjects);
        if self.dtype.is_empty() {
            self.dtype = first.dtype.clone();
        }
        if is_same_code {
            self.saturate |= first.saturate;
            (self.expr, self.ptx, self.lib) = (first.expr.clone(), first.ptx.clone(), first.lib.clone());
            self.python = first.python.clone();
            self.ftz |= first.ftz && first.has_code();
        }
        if self.python.is_some() {
            (self.arrays, self.device) = (self.arrays.or(first.arrays.clone()), self.device.or(first.device.clone()));
        }
        if self.expr.is_some() && first.expr.is_some() {
            self.include = if self.include.is_empty() { first.include.clone() } else { self.include };
            (self.flags, self.nvcc) = (self.flags.or(first.flags.clone()), self.nvcc.or(first.nvcc.clone()));
        }
        // Another library has a pattern of its own.
        let is_same_kind = (self.lib.is_some(), self.ptx.is_some()) == (first.lib.is_some(), first.ptx.is_some());
        if self.entry.is_none() && is_same_kind && if first.is_pattern() { is_same_code } else { !names_subjects } {
            self.entry = first.entry.clone();
        }
        let is_vector_name = self.entry.as_ref().is_some_and(|entry| entry.starts_with("_ZGV"));
        let is_same_call = is_same_kind && self.entry == first.entry;
        if self.has_code() && (is_same_code || is_same_call) && !is_vector_name {
            self.lanes = self.lanes.or(first.lanes);
        }
        if self.has_code() && !self.is_pattern() && !names_subjects {
            self.reference = self.reference.or(first.reference.clone());
        }
        self
    }
}
