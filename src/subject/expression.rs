//! A C expression of the user's, and its compilation for either device.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use super::{Mode, Nvcc, run};
use crate::error::{Error, Result};
use crate::float::Rounding;

/// An expression in x, and perhaps y, z and w. It is compiled as `float subject(float x, float y, float z, float w)`.
#[derive(Debug)]
pub struct Expression {
    text: String,
    /// Absolute paths, fit to stand in an `#include`.
    pub(super) includes: Vec<String>,
    pub flags: Vec<String>,
    nvcc_path: Option<PathBuf>,
    nvcc: OnceLock<Result<Nvcc>>,
}

impl Expression {
    /// `flags` is split into words as a shell would, but no shell sees it.
    pub fn new(text: &str, includes: &[PathBuf], flags: &str, nvcc: Option<&Path>) -> Result<Self> {
        let include = |path: &PathBuf| {
            let refuse = |cause: &dyn std::fmt::Display| Error::input(format!("--include {}: {cause}", path.display()));
            let whole = path.canonicalize().map_err(|cause| refuse(&cause))?;
            let text = whole.to_str().filter(|text| !text.contains(['"', '\n']) && whole.is_file());
            text.map(String::from)
                .ok_or_else(|| refuse(&"it must be a file whose path has no quotation mark or line break"))
        };
        Ok(Self {
            text: text.trim().into(),
            includes: includes.iter().map(include).collect::<Result<_>>()?,
            flags: shlex::split(flags)
                .ok_or_else(|| Error::input("--flags has a quotation mark that is not closed"))?,
            nvcc_path: nvcc.map(Path::to_owned),
            nvcc: OnceLock::new(),
        })
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn nvcc(&self) -> Result<&Nvcc> {
        self.nvcc.get_or_init(|| Nvcc::find(self.nvcc_path.as_deref())).as_ref().map_err(Error::clone)
    }

    /// The flags of `mode`, and then the user's.
    pub fn cuda_flags(&self, mode: Mode) -> Vec<String> {
        mode.flag().map(String::from).into_iter().chain(self.flags.iter().cloned()).collect()
    }

    /// Whether nvcc builds it to flush subnormals: as the last `-ftz` says, or else if the math is fast.
    pub fn flushes(&self, mode: Mode) -> bool {
        let flags = self.cuda_flags(mode);
        let words: Vec<&str> =
            flags.iter().flat_map(|flag| flag.split('=')).map(|word| word.trim_start_matches('-')).collect();
        let last = words.windows(2).rfind(|pair| pair[0] == "ftz");
        last.map_or(words.contains(&"use_fast_math"), |pair| pair[1] == "true")
    }

    /// The includes and the definition of `subject`. The compiler's messages name the option as the place.
    fn source(&self, qualifiers: &str) -> String {
        let includes: String = self.includes.iter().map(|path| format!("#include \"{path}\"\n")).collect();
        let head = format!("{qualifiers} float subject(float x, float y, float z, float w)");
        format!(
            "#include <math.h>\n{includes}{head} {{ return (\n#line 1 \"--expr\"\n{}\n); }}\n#line 1 \"ulpmap\"\n",
            self.text
        )
    }

    /// Machine code for the card, which any driver loads, of the kernels in the project's file `kernels`.
    pub fn cubin(&self, kernels: &str, arch: u32, mode: Mode) -> Result<Vec<u8>> {
        let source =
            format!("{}#define SUBJECT\n#include \"{kernels}\"\n", self.source("static __device__ __forceinline__"));
        // Internal names hold a hash of the source's path. With a fixed one, the same code has the same fingerprint.
        let flags = ["-cubin", "-std=c++17", "-Xcicc", "--orig_src_path_name=subject.cu"];
        self.nvcc()?.compile(&source, arch, flags.map(String::from).into_iter().chain(self.cuda_flags(mode)))
    }

    /// `$CC`, or `cc`.
    pub fn host_compiler() -> Command {
        Command::new(std::env::var_os("CC").unwrap_or("cc".into()))
    }

    /// The flags for the host's compiler, and then the user's.
    pub fn host_flags(&self, rounding: Rounding) -> Vec<String> {
        let own = ["-O2"].into_iter().chain((rounding != Rounding::Nearest).then_some("-frounding-math"));
        own.map(String::from).chain(self.flags.iter().cloned()).collect()
    }

    /// Builds a shared library in `folder`: as C, unless an include is C++ or CUDA, whose qualifiers are then dropped.
    pub fn library(&self, folder: &Path, rounding: Rounding) -> Result<PathBuf> {
        let is_c = self.includes.iter().all(|path| path.ends_with(".c") || path.ends_with(".h"));
        let [source, library] =
            [if is_c { "subject.c" } else { "subject.cpp" }, "subject.so"].map(|name| folder.join(name));
        let text = self.source(if is_c { "" } else { "extern \"C\"" });
        std::fs::write(&source, text).map_err(|cause| Error::file("write", &source, cause))?;
        let mut compiler = Self::host_compiler();
        compiler.args([
            "-shared",
            "-fPIC",
            "-D_GNU_SOURCE",
            "-D__device__=",
            "-D__host__=",
            "-D__forceinline__=static inline",
        ]);
        compiler
            .args(is_c.then_some("-Werror=implicit-function-declaration"))
            .arg(&source)
            .args(self.host_flags(rounding));
        run(compiler.args(["-Wl,-z,defs", "-lm", "-o"]).arg(&library))?;
        Ok(library)
    }
}
