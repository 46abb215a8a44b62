//! A C expression of the user's.

use std::path::PathBuf;

use super::call::{Shape, StatedCall};
use super::typed::TypedCall;
use super::{Mode, Subject, arity_of};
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
    /// The floats in each variable.
    pub lanes: u32,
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
            lanes: 1,
        })
    }

    /// The call, if the expression is one that writes its outputs to `out`, `inout` or `&out`.
    pub fn stated_call(&self) -> Option<StatedCall> {
        StatedCall::parse(&self.text).ok().flatten().filter(|call| call.shape() != Shape::Returned)
    }

    pub fn shape(&self) -> Shape {
        self.stated_call().map_or(Shape::Returned, |call| call.shape())
    }

    pub(super) fn arity(&self) -> usize {
        self.stated_call().map_or(arity_of(&self.text), |call| call.arity())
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

    /// The lines that include the user's files.
    pub fn included(&self) -> String {
        self.includes.iter().map(|path| format!("#include \"{path}\"\n")).collect()
    }

    /// The expression in parentheses. The compiler's messages name the `--expr` as its place.
    pub fn placed(&self) -> String {
        format!("(\n#line 1 \"--expr\"\n{}\n)", self.text)
    }

    /// CUDA C++ with the includes and, unless the expression calls a kernel, the definition of `ulpmap_subject`.
    pub fn cuda_source(&self, &Subject { dtypes, saturates, .. }: &Subject) -> String {
        // The headers take longer to compile than all else, so these lines come only where they may be needed.
        let files = self.includes.iter().filter_map(|path| std::fs::read(path).ok());
        let all = files.fold(self.text.clone(), |all, file| all + &String::from_utf8_lossy(&file));
        let headers = [
            ("half", "#include <cuda_fp16.h>\n"),
            ("bfloat16", "#include <cuda_bf16.h>\n"),
            ("fp8", "#include <cuda_fp8.h>\n"),
            ("powif", "extern \"C\" __device__ float powif(float, int);\n"),
        ];
        let mut headers: String =
            headers.into_iter().filter(|(word, _)| all.contains(word)).map(|(_, line)| line).collect();
        let [(_, input_header), (result, output_header)] = [dtypes.input, dtypes.output].map(|dtype| dtype.in_cuda());
        if !dtypes.is_f32() {
            headers += &format!("#include <{input_header}>\n#include <{output_header}>\n#include \"typed.cuh\"\n");
        }
        let body = match self.shape() {
            Shape::Returned => self.placed(),
            Shape::Stored => format!("({{ {result} out = {{}}, unused; {}; out; }})", self.placed()),
            Shape::Arrays => return format!("#include <math.h>\n{headers}{}", self.included()),
        };
        let body = if dtypes.is_f32() { body } else { TypedCall { body, saturates, ..TypedCall::new(dtypes) }.text() };
        let unbound = VARIABLES.map(|name| format!("#undef {name}\n")).concat();
        let head = "static __device__ __forceinline__ float ulpmap_subject(float x, float y, float z, float w)";
        format!("#include <math.h>\n{headers}{}{unbound}{head} {{ return {body}; }}\n", self.included())
    }
}
