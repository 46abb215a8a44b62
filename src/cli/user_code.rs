//! The options that make the user's code the subject.

use std::path::PathBuf;

use clap::{ArgGroup, Args};

use crate::error::Result;
use crate::subject::{Code, Elementwise, Expression, LibraryFunction, Subject};

#[derive(Args, Clone)]
#[command(next_help_heading = "Your own code, in place of SUBJECT (it is run)")]
#[command(group = ArgGroup::new("code").args(["expr", "ptx", "lib"]), group = ArgGroup::new("file").args(["ptx", "lib"]))]
pub struct UserCode {
    /// A C expression in the float x, for nvcc or the host's C compiler
    #[arg(long, allow_hyphen_values = true)]
    expr: Option<String>,
    /// A file that --expr needs; may be repeated
    #[arg(long, value_name = "FILE", requires = "expr")]
    include: Vec<PathBuf>,
    /// Flags for the compiler of --expr
    #[arg(long, allow_hyphen_values = true, requires = "expr")]
    flags: Option<String>,
    /// The nvcc for --expr [default: the first that suits the card and the driver]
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

impl UserCode {
    /// The subject that the options describe, if they do.
    pub fn subject(&self) -> Result<Option<Subject>> {
        let entry = self.entry.as_deref();
        let (name, code) = if let Some(text) = &self.expr {
            let expression =
                Expression::new(text, &self.include, self.flags.as_deref().unwrap_or_default(), self.nvcc.clone())?;
            (expression.text.clone(), Code::Expression(expression.into()))
        } else if let Some(path) = &self.ptx {
            let kernel = Elementwise::open(path, entry)?;
            (entry.unwrap_or(&kernel.symbol).to_owned(), Code::Kernel(kernel.into()))
        } else if let Some(path) = &self.lib {
            let function = LibraryFunction::open(path, entry)?;
            (entry.unwrap_or(&function.symbol).to_owned(), Code::Library(function.into()))
        } else {
            return Ok(None);
        };
        Ok(Some(Subject::of_user(&name, code, self.reference.as_deref())?.with_ftz(self.ftz)))
    }
}
