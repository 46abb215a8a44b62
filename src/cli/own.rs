//! The options that make the user's own code the subject.

use std::path::PathBuf;

use clap::{ArgGroup, Args};

use crate::error::{Error, Result};
use crate::exact::{self, Reference};
use crate::search::Target;
use crate::subject::{Code, Elementwise, Expression, LibraryFunction, Subject, implied_reference};

#[derive(Args, Clone)]
#[command(next_help_heading = "Your own code, in place of SUBJECT (it is run)")]
#[command(group = ArgGroup::new("code").args(["expr", "ptx", "lib"]), group = ArgGroup::new("file").args(["ptx", "lib"]))]
pub struct Own {
    /// A C expression in the float x, for nvcc or the host's C compiler
    #[arg(long, allow_hyphen_values = true)]
    expr: Option<String>,
    /// A file that --expr needs; may be repeated
    #[arg(long, value_name = "FILE", requires = "expr")]
    include: Vec<PathBuf>,
    /// Flags for the compiler of --expr
    #[arg(long, allow_hyphen_values = true, requires = "expr")]
    flags: Option<String>,
    /// The nvcc for --expr [default: the one on the PATH]
    #[arg(long, value_name = "PATH", requires = "expr")]
    nvcc: Option<PathBuf>,
    /// PTX or a cubin with a kernel (const float *input, float *output, integer count)
    #[arg(long, value_name = "FILE")]
    ptx: Option<PathBuf>,
    /// A shared library with a function float f(float)
    #[arg(long, value_name = "FILE")]
    lib: Option<PathBuf>,
    /// The kernel or the function, if the file has several
    #[arg(long, value_name = "NAME", requires = "file")]
    entry: Option<String>,
    /// The exact function, such as 'exp(x)' [default: the formula of --expr, or the function that --entry names]
    #[arg(long = "ref", value_name = "FORMULA", allow_hyphen_values = true, requires = "code")]
    reference: Option<String>,
    /// Judge the subject as one that is built to flush subnormals
    #[arg(long)]
    pub ftz: bool,
}

impl Own {
    /// The expression, if there is one, and the text of its reference.
    pub fn expression(&self) -> Result<Option<(Expression, String)>> {
        let Some(text) = &self.expr else { return Ok(None) };
        let expression =
            Expression::new(text, &self.include, self.flags.as_deref().unwrap_or_default(), self.nvcc.as_deref())?;
        Ok(Some((expression, self.reference.clone().map_or_else(|| implied_reference(text), Ok)?)))
    }

    /// The expression, if there is one with several arguments.
    pub fn target(&self) -> Result<Option<Target>> {
        let target = self.expression()?.map(|(expression, reference)| Target::expression(expression, &reference));
        Ok(target.transpose()?.flatten().map(|target| target.with_ftz(self.ftz)))
    }

    /// The subject that the options describe, if they do.
    pub fn subject(&self) -> Result<Option<Subject>> {
        let entry = self.entry.as_deref();
        let (name, code, reference) = if let Some((expression, reference)) = self.expression()? {
            if let Some(other) = exact::words(expression.text()).find(|word| exact::variable(word) > Some(0)) {
                return Err(Error::input(format!(
                    "--expr may use only x here, not {other}; `ulpmap search` takes several arguments"
                )));
            }
            (expression.text().into(), Code::Expression(expression.into()), Some(reference))
        } else if let Some(path) = &self.ptx {
            let kernel = Elementwise::open(path, entry)?;
            (entry.unwrap_or(&kernel.symbol).to_owned(), Code::Kernel(kernel.into()), self.reference.clone())
        } else if let Some(path) = &self.lib {
            let function = LibraryFunction::open(path, entry)?;
            (entry.unwrap_or(&function.symbol).to_owned(), Code::Library(function.into()), self.reference.clone())
        } else {
            return Ok(None);
        };
        // Only C's name for a float function says what a symbol computes: `exp` would take a double.
        let by_name =
            || Subject::named(&name).ok()?.pop().filter(|known| known.name == name).map(|known| known.reference);
        let reference = match reference {
            Some(text) => Reference::parse(&text).map_err(|error| error.at("the reference"))?,
            None => by_name().ok_or_else(|| {
                Error::input(format!("give the exact function of {name} with --ref, such as --ref 'exp(x)'"))
            })?,
        };
        Ok(Some(Subject { ftz: self.ftz, ..Subject::own(&name, code, reference) }))
    }
}
