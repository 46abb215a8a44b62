//! A C expression of the user's.

use std::path::PathBuf;

use super::Mode;
use crate::error::{Error, Result};
use crate::exact::VARIABLES;

/// An expression in x, and perhaps y, z and w.
#[derive(Debug)]
pub struct Expression {
    pub text: String,
    /// Absolute paths, fit to stand in an `#include`.
    pub includes: Vec<String>,
    pub flags: Vec<String>,
    /// The compiler for a GPU, if the user chose one.
    pub nvcc: Option<PathBuf>,
}

impl Expression {
    /// `flags` is split into words as a shell would, but no shell sees it.
    pub fn new(text: &str, includes: &[PathBuf], flags: &str, nvcc: Option<PathBuf>) -> Result<Self> {
        let include = |path: &PathBuf| {
            let refuse =
                |cause: &dyn std::fmt::Display| Error::input(format!("cannot include {}: {cause}", path.display()));
            let whole = path.canonicalize().map_err(|cause| refuse(&cause))?;
            let text = whole.to_str().filter(|text| !text.contains(['"', '\n']) && whole.is_file());
            text.map(String::from)
                .ok_or_else(|| refuse(&"it must be a file whose path has no quotation mark or line break"))
        };
        Ok(Self {
            text: text.trim().into(),
            includes: includes.iter().map(include).collect::<Result<_>>()?,
            flags: shlex::split(flags)
                .ok_or_else(|| Error::input("the compiler's flags have a quotation mark that is not closed"))?,
            nvcc,
        })
    }

    /// The flags of `mode`, and then the user's.
    pub fn cuda_flags(&self, mode: Mode) -> Vec<String> {
        mode.flag().map(String::from).into_iter().chain(self.flags.iter().cloned()).collect()
    }

    /// Whether those flags ask for fast math, and what the last `-ftz` among them says.
    fn math_flags(&self, mode: Mode) -> (bool, Option<bool>) {
        let flags = self.cuda_flags(mode);
        let words: Vec<&str> =
            flags.iter().flat_map(|flag| flag.split('=')).map(|word| word.trim_start_matches('-')).collect();
        (
            words.contains(&"use_fast_math"),
            words.windows(2).rfind(|pair| pair[0] == "ftz").map(|pair| pair[1] == "true"),
        )
    }

    /// Whether nvcc builds it to flush subnormals.
    pub fn flushes(&self, mode: Mode) -> bool {
        let (is_fast, ftz) = self.math_flags(mode);
        ftz.unwrap_or(is_fast)
    }

    /// The mode that it is really built in, when `mode` is asked for.
    pub fn mode(&self, mode: Mode) -> Mode {
        match self.math_flags(mode) {
            (true, _) => Mode::Fast,
            (false, Some(true)) => Mode::Ftz,
            (false, _) => Mode::Default,
        }
    }

    /// The includes and the definition of `ulpmap_subject`. The compiler's messages name the `--expr` as their place.
    pub fn source(&self, qualifiers: &str, parameters: usize) -> String {
        let includes: String = self.includes.iter().map(|path| format!("#include \"{path}\"\n")).collect();
        let head = format!("{qualifiers} float ulpmap_subject(float {})", VARIABLES[..parameters].join(", float "));
        format!("#include <math.h>\n{includes}{head} {{ return (\n#line 1 \"--expr\"\n{}\n); }}\n", self.text)
    }
}
