//! The catalogue of subjects. The kernels, `list` and the tests all derive from it.

mod narrow;

use std::sync::LazyLock;

use crate::exact;
use crate::float::{Dtypes, Rounding};

/// How a function of the host's libm is called. x, y and z are floats, n an integer.
#[derive(Clone, Copy, Debug)]
pub enum Signature {
    /// `float f(x)`, `float f(x, y)` and so on, by the arity.
    Floats,
    /// `float f(int n, x)`.
    Order,
    /// `float f(x, int n)`.
    Exponent,
    /// `float f(x, long n)`.
    LongExponent,
    /// `float f(x, void *unused)`, or `float f(x, y, void *unused)`, with a word that the function may write.
    Returned,
    /// `f(x, float *first, float *second)`: the result that is stored at this index. `f` may ignore the second.
    Stored(usize),
    /// `Floats` on vectors of four equal lanes, of which the last is the result. Only a trial calls so.
    Vectors,
    /// `Floats` on the bits of a narrow format, which are passed as integers too. The result may be an integer.
    Bits { gives_integer: bool },
}

/// The host's version of a function.
#[derive(Clone, Copy, Debug)]
pub enum Native {
    Absent,
    Symbol(&'static str, Signature),
    /// The processor's `+`, `-`, `*` or `/`. With one argument, it is the second operand, and the first is 1.
    Operator(char),
}

/// What computes a function in double.
#[derive(Clone, Copy, Debug)]
pub enum Double<'a> {
    /// A function of C or CUDA, with the subject's arguments in order.
    Function(&'a str),
    /// As [`Native::Operator`].
    Operator(char),
}

/// When a function is built to flush subnormals.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flush {
    /// In the modes `ftz` and `fast`.
    ByMode,
    Always,
    Never,
}

/// One function. Its arguments are x, y, z and w, in this order.
#[derive(Clone, Debug)]
pub struct Entry {
    pub name: String,
    /// A CUDA C++ expression, which may use `PTX1`, `PTX2` and the variables of `ptx/source/subjects.cuh`.
    pub cuda: String,
    /// A preprocessor condition for the builds that have the function.
    pub requires: String,
    pub reference: String,
    pub arity: usize,
    pub host: Native,
    /// The argument that must be an integer.
    pub integer: Option<usize>,
    /// The direction in which the function itself rounds, if it has one.
    pub rounding: Option<Rounding>,
    pub flush: Flush,
    pub dtypes: Dtypes,
    pub saturates: bool,
}

/// The slices that a sweep of the whole catalogue includes.
pub const STANDARD_SLICES: [&str; 2] = ["powf(x,2.2)", "powf(10,x)"];

/// With the lanes, these end the names of entries that share a function.
const PARTS: [&str; 6] = ["sin", "cos", "fraction", "integer", "nosat", "satfinite"];

/// What a function requires that only a host can have.
const NO_BUILD: &str = "0";

pub const OPERATORS: [char; 4] = ['+', '-', '*', '/'];

pub fn catalogue() -> &'static [Entry] {
    static CATALOGUE: LazyLock<Vec<Entry>> =
        LazyLock::new(|| [library(), operators(), intrinsics(), instructions(), narrow::entries()].concat());
    &CATALOGUE
}

/// The order in which tables list functions: that of the catalogue, and then the other subjects.
pub fn place_in_catalogue(function: &str) -> usize {
    catalogue().iter().position(|entry| entry.name == function).unwrap_or(usize::MAX)
}

fn entry(name: &str, cuda: &str, reference: &str) -> Entry {
    Entry {
        name: name.into(),
        cuda: cuda.into(),
        requires: "1".into(),
        dtypes: Dtypes::F32,
        saturates: false,
        reference: reference.into(),
        arity: super::arity_of(reference),
        host: Native::Absent,
        integer: None,
        rounding: None,
        flush: Flush::ByMode,
    }
}

/// A function that CUDA calls by its name.
fn called(name: &str, reference: &str) -> Entry {
    let entry = entry(name, "", reference);
    Entry { cuda: format!("{name}({})", exact::VARIABLES[..entry.arity].join(", ")), ..entry }
}

/// A function that a libm may have too.
fn standard(name: &'static str, reference: &str) -> Entry {
    called(name, reference).on_host(name, Signature::Floats)
}

fn operator(name: &str, cuda: &str, symbol: char) -> Entry {
    Entry { host: Native::Operator(symbol), ..entry(name, cuda, name) }
}

impl Entry {
    fn on_host(self, symbol: &'static str, signature: Signature) -> Self {
        Self { host: Native::Symbol(symbol, signature), ..self }
    }

    /// What tells it from the other entries. Functions of several formats share a name.
    pub fn key(&self) -> String {
        super::title(&self.name, self.dtypes)
    }

    /// The name of the function whose result or variant it is, such as `sincosf`, or else its own.
    pub fn whole(&self) -> &str {
        let is_part = |part: &str| narrow::LANES.iter().chain(&PARTS).any(|known| *known == part);
        self.name.rsplit_once('.').filter(|(_, part)| is_part(part)).map_or(&self.name, |(whole, _)| whole)
    }

    /// The double-precision counterpart, if the reference is one call or one operation. `eval` shows it.
    pub fn double(&self) -> Option<Double<'_>> {
        match exact::words(&self.reference).filter(|word| *word != " ").collect::<Vec<_>>().as_slice() {
            ["1", "/", "x"] => Some(Double::Operator('/')),
            ["x", operator @ ("+" | "-" | "*" | "/"), "y"] => operator.chars().next().map(Double::Operator),
            ["modf" | "frexp" | "nextafter", ..] | [] | [_] => None,
            [name, rest @ ..] => {
                let arguments = format!("({})", exact::VARIABLES[..self.arity].join(","));
                (rest.concat() == arguments).then_some(Double::Function(name))
            }
        }
    }

    /// Whether any toolkit has the function.
    pub fn is_in_cuda(&self) -> bool {
        self.requires != NO_BUILD
    }

    /// Whether the first argument is an order, as for jnf. It must be fixed before there is a reference.
    pub fn has_order(&self) -> bool {
        self.integer == Some(0)
    }

    fn with_integer(self, index: usize) -> Self {
        Self { integer: Some(index), ..self }
    }
}

fn library() -> Vec<Entry> {
    use Signature::{Exponent, LongExponent, Order, Returned, Stored};
    let named = |names: &'static str, arguments: &'static str| {
        names.split_whitespace().map(move |name| standard(name, &format!("{}({arguments})", &name[..name.len() - 1])))
    };
    let mut entries: Vec<Entry> = named(
        "expf exp2f exp10f expm1f logf log2f log10f log1pf sinf cosf tanf sinpif cospif asinf acosf atanf
         sinhf coshf tanhf asinhf acoshf atanhf sqrtf rsqrtf cbrtf rcbrtf
         erff erfcf erfcxf erfinvf erfcinvf normcdff normcdfinvf tgammaf j0f j1f y0f y1f cyl_bessel_i0f cyl_bessel_i1f",
        "x",
    )
    .collect();
    entries.extend([
        // lgammaf writes the global signgam, which threads must not share.
        called("lgammaf", "lgamma(x)").on_host("lgammaf_r", Returned),
        operator("1/x", "1.0f / x", '/'),
        entry("sincosf.sin", "(sincosf(x, &first, &second), first)", "sin(x)").on_host("sincosf", Stored(0)),
        entry("sincosf.cos", "(sincosf(x, &first, &second), second)", "cos(x)").on_host("sincosf", Stored(1)),
        entry("sincospif.sin", "(sincospif(x, &first, &second), first)", "sinpi(x)"),
        entry("sincospif.cos", "(sincospif(x, &first, &second), second)", "cospi(x)"),
    ]);
    // C23 has these, and CUDA does not.
    let newer = named("tanpif asinpif acospif atanpif exp2m1f exp10m1f log2p1f log10p1f", "x");
    entries.extend(newer.map(|entry| Entry { requires: NO_BUILD.into(), ..entry }));
    entries.extend(named("fabsf floorf ceilf truncf roundf rintf nearbyintf logbf", "x"));
    entries.extend([
        entry("frexpf", "frexpf(x, &integer)", "frexp(x)").on_host("frexpf", Returned),
        entry("modff.fraction", "modff(x, &first)", "modf(x)").on_host("modff", Returned),
        entry("modff.integer", "(modff(x, &first), first)", "trunc(x)").on_host("modff", Stored(0)),
        standard("powf", "pow(x, y)"),
        entry("jnf", "jnf((int)x, y)", "jn(x, y)").on_host("jnf", Order).with_integer(0),
        entry("ynf", "ynf((int)x, y)", "yn(x, y)").on_host("ynf", Order).with_integer(0),
        entry("ldexpf", "ldexpf(x, (int)y)", "x * 2^y").on_host("ldexpf", Exponent).with_integer(1),
        entry("scalbnf", "scalbnf(x, (int)y)", "x * 2^y").on_host("scalbnf", Exponent).with_integer(1),
        entry("scalblnf", "scalblnf(x, (long)y)", "x * 2^y").on_host("scalblnf", LongExponent).with_integer(1),
        entry("powif", "powif(x, (int)y)", "pow(x, y)").with_integer(1),
        entry("1/sqrtf", "1.0f / sqrtf(x)", "rsqrt(x)"),
    ]);
    entries.extend(named("atan2f hypotf rhypotf fmodf remainderf fdimf fminf fmaxf copysignf nextafterf", "x, y"));
    entries.extend([
        entry("remquof", "remquof(x, y, &integer)", "remainder(x, y)").on_host("remquof", Returned),
        called("fdividef", "x / y"),
        standard("fmaf", "fma(x, y, z)"),
        // Unlike the root of a sum of squares, hypot is infinite if one argument is, even beside a NaN.
        called("norm3df", "hypot(hypot(x, y), z)"),
        called("rnorm3df", "1 / hypot(hypot(x, y), z)"),
        called("norm4df", "hypot(hypot(x, y), hypot(z, w))"),
        called("rnorm4df", "1 / hypot(hypot(x, y), hypot(z, w))"),
    ]);
    entries
}

fn operators() -> Vec<Entry> {
    OPERATORS.map(|symbol| operator(&format!("x{symbol}y"), &format!("x{symbol}y"), symbol)).into()
}

fn intrinsics() -> Vec<Entry> {
    let mut entries: Vec<Entry> = ["exp", "exp10", "log", "log2", "log10", "sin", "cos", "tan"]
        .iter()
        .map(|name| called(&format!("__{name}f"), &format!("{name}(x)")))
        .collect();
    entries.extend([
        Entry {
            requires: "__CUDA_ARCH__ >= 750 && CUDA_RELEASE >= 1208".into(),
            flush: Flush::Never,
            ..called("__tanhf", "tanh(x)")
        },
        entry("__sincosf.sin", "(__sincosf(x, &first, &second), first)", "sin(x)"),
        entry("__sincosf.cos", "(__sincosf(x, &first, &second), second)", "cos(x)"),
        called("__frsqrt_rn", "rsqrt(x)"),
        called("__powf", "pow(x, y)"),
        called("__fdividef", "x / y"),
    ]);
    let operations = [
        ("__fsqrt", "sqrt(x)"),
        ("__frcp", "1/x"),
        ("__fadd", "x + y"),
        ("__fsub", "x - y"),
        ("__fmul", "x * y"),
        ("__fdiv", "x / y"),
        ("__fmaf", "fma(x, y, z)"),
    ];
    for (name, reference) in operations {
        let directed =
            |(suffix, rounding)| Entry { rounding: Some(rounding), ..called(&format!("{name}_{suffix}"), reference) };
        entries.extend(["rn", "ru", "rd", "rz"].into_iter().zip(Rounding::ALL).map(directed));
    }
    entries
}

fn instructions() -> Vec<Entry> {
    let instruction = |name: String, reference: &str, flush| {
        let entry = Entry { flush, ..entry(&name, "", reference) };
        Entry { cuda: format!("PTX{}(\"{name}\")", entry.arity), ..entry }
    };
    let both = |(stem, reference)| {
        [
            instruction(format!("{stem}.f32"), reference, Flush::Never),
            instruction(format!("{stem}.ftz.f32"), reference, Flush::Always),
        ]
    };
    let approximations = [
        ("rcp.approx", "1/x"),
        ("sqrt.approx", "sqrt(x)"),
        ("rsqrt.approx", "rsqrt(x)"),
        ("sin.approx", "sin(x)"),
        ("cos.approx", "cos(x)"),
        ("lg2.approx", "log2(x)"),
        ("ex2.approx", "exp2(x)"),
        ("div.approx", "x / y"),
        ("div.full", "x / y"),
    ];
    let tanh = Entry {
        requires: "__CUDA_ARCH__ >= 750".into(),
        ..instruction("tanh.approx.f32".into(), "tanh(x)", Flush::Never)
    };
    approximations.into_iter().flat_map(both).chain([tanh]).collect()
}
