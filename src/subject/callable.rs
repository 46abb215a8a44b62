//! A function of an array library, such as NumPy or PyTorch. It takes whole arrays, and gives one of its own.

use std::sync::Arc;

use super::{Code, Formula, Subject, arity_of};
use crate::error::Result;
use crate::exact::{self, VARIABLES};
use crate::float::Dtype;

/// Values side by side, in the host's memory or a GPU's.
pub struct Array {
    pub address: u64,
    pub length: usize,
    pub dtype: Dtype,
    /// The number of the GPU that has it.
    pub gpu: Option<u32>,
    /// The memory stays for as long as this does.
    pub owner: Box<dyn Send>,
}

/// What a record says of the library.
#[derive(Clone, Debug, Default)]
pub struct Framework {
    /// Its name and version, and those of any other that the function uses.
    pub name: String,
    /// What else chooses its code, such as the instruction sets that it uses.
    pub features: Vec<String>,
    /// The accelerator that it runs on, if ulpmap does not drive that.
    pub device: Option<String>,
}

pub trait Callable: Send + Sync {
    fn framework(&self) -> &Framework;

    /// Whether it takes arrays on an NVIDIA GPU, or else on the host.
    fn runs_on(&self, gpu: bool) -> bool;

    /// Whether several threads may call it at once, and each gets an array of its own.
    fn is_reentrant(&self) -> bool;

    /// The result for `arguments`, which it may change. It has their length and place, and the format `output`. On a
    /// GPU, work in `stream` that starts later sees it whole.
    fn call(&self, arguments: Vec<Array>, output: Dtype, stream: Option<u64>) -> Result<Array>;
}

/// What the libraries call a function that references call otherwise.
const SYNONYMS: [(&str, &str); 22] = [
    ("arcsin", "asin(x)"),
    ("arccos", "acos(x)"),
    ("arctan", "atan(x)"),
    ("arcsinh", "asinh(x)"),
    ("arccosh", "acosh(x)"),
    ("arctanh", "atanh(x)"),
    ("arctan2", "atan2(x, y)"),
    ("power", "pow(x, y)"),
    ("abs absolute", "fabs(x)"),
    ("round", "rint(x)"),
    ("reciprocal", "1/x"),
    ("square", "x^2"),
    ("neg negative", "-x"),
    ("add", "x + y"),
    ("sub subtract", "x - y"),
    ("mul multiply", "x * y"),
    ("div divide true_divide", "x / y"),
    ("expit logistic", "sigmoid(x)"),
    ("logsigmoid log_expit", "log_sigmoid(x)"),
    ("swish", "silu(x)"),
    ("gammaln", "lgamma(x)"),
    ("erf_inv", "erfinv(x)"),
];

/// Names that mean another function there than in C, or one for each library.
const DOUBTFUL: [&str; 6] = ["remainder", "sinc", "frexp", "modf", "jn", "yn"];

/// The reference for a function's name, if that leaves no doubt.
fn reference_of(name: &str, framework: &Framework) -> Option<String> {
    let name = name.strip_prefix("special_").unwrap_or(name);
    // JAX's gelu is the approximation, unless it is told otherwise.
    if DOUBTFUL.contains(&name) || (name == "gelu" && !framework.name.starts_with("torch")) {
        return None;
    }
    let synonym = SYNONYMS.iter().find(|(names, _)| names.split(' ').any(|known| known == name));
    let mut calls = (1..=VARIABLES.len()).map(|arity| format!("{name}({})", VARIABLES[..arity].join(", ")));
    let is_valid = |call: &String| exact::is_function(name) && exact::parse(call, VARIABLES.len()).is_ok();
    synonym.map(|(_, reference)| (*reference).into()).or_else(|| calls.find(is_valid))
}

impl Subject {
    /// A callable with this name. `import` says where a command finds it, if one can. Without a `reference`, the name
    /// must imply one.
    pub(crate) fn of_callable(
        callable: Arc<dyn Callable>,
        name: &str,
        import: Option<String>,
        reference: Option<&str>,
    ) -> Result<Self> {
        let reference = reference.map(String::from).or_else(|| reference_of(name, callable.framework()));
        let reference = reference.ok_or_else(|| super::wants_reference(name))?;
        let subject =
            Self::with_formula(name, Code::Callable(callable), arity_of(&reference), Formula::Given(reference))?;
        Ok(Self { written: import, ..subject })
    }
}
