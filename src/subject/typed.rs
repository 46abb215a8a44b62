//! CUDA C++ that gives an expression its arguments in their own format, and takes its result as a float.

use crate::exact::VARIABLES;
use crate::float::{Dtype, Dtypes};

impl Dtype {
    /// CUDA's type, and the header that defines it.
    pub(super) fn in_cuda(self) -> (&'static str, &'static str) {
        match self {
            Self::F32 | Self::Tf32 => ("float", "math.h"),
            Self::F16 => ("__half", "cuda_fp16.h"),
            Self::Bf16 => ("__nv_bfloat16", "cuda_bf16.h"),
            Self::E4m3 => ("__nv_fp8_e4m3", "cuda_fp8.h"),
            Self::E5m2 => ("__nv_fp8_e5m2", "cuda_fp8.h"),
        }
    }

    fn in_abi(self) -> String {
        format!("ulpmap::DTYPE_{}", self.to_string().to_uppercase())
    }
}

/// An expression in typed arguments. `ptx/source/typed.cuh` has the conversions.
#[derive(Clone)]
pub struct TypedCall {
    pub dtypes: Dtypes,
    pub saturates: bool,
    /// The type of x, y, z and w. If it holds two values, the argument is in this `lane`.
    pub argument: String,
    pub lane: usize,
    pub body: String,
}

impl TypedCall {
    pub fn new(dtypes: Dtypes) -> Self {
        Self { dtypes, saturates: false, argument: dtypes.input.in_cuda().0.into(), lane: 0, body: String::new() }
    }

    /// The same as an expression in the floats x, y, z and w.
    pub fn text(&self) -> String {
        let Self { dtypes: Dtypes { input, output }, saturates, argument, lane, body } = self;
        let parameters = VARIABLES.map(|name| format!("[[maybe_unused]] {argument} {name}")).join(", ");
        let arguments = VARIABLES.map(|name| format!("ulpmap_typed<{argument}, {}>({name}, {lane})", input.in_abi()));
        let call = format!("[]({parameters}) {{ return {body}; }}({})", arguments.join(", "));
        format!("ulpmap_float<{}, {}>({call}, {saturates})", output.in_cuda().0, output.in_abi())
    }
}
