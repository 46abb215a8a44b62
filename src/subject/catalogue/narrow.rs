//! The catalogue's functions, instructions and conversions for the formats that are narrower than float.

use super::{Entry, Flush, entry};
use crate::exact::VARIABLES;
use crate::float::{Dtype, Dtypes, Rounding};
use crate::subject::typed::TypedCall;

/// The two results of a paired form, as NVIDIA calls them.
pub const LANES: [&str; 2] = ["low", "high"];

/// The name of each function, that of its paired form, and its reference.
const FUNCTIONS: [(&str, &str, &str); 25] = [
    ("hexp", "h2exp", "exp(x)"),
    ("hexp2", "h2exp2", "exp2(x)"),
    ("hexp10", "h2exp10", "exp10(x)"),
    ("hlog", "h2log", "log(x)"),
    ("hlog2", "h2log2", "log2(x)"),
    ("hlog10", "h2log10", "log10(x)"),
    ("hsin", "h2sin", "sin(x)"),
    ("hcos", "h2cos", "cos(x)"),
    ("htanh", "h2tanh", "tanh(x)"),
    ("htanh_approx", "h2tanh_approx", "tanh(x)"),
    ("hsqrt", "h2sqrt", "sqrt(x)"),
    ("hrsqrt", "h2rsqrt", "rsqrt(x)"),
    ("hrcp", "h2rcp", "1/x"),
    ("hceil", "h2ceil", "ceil(x)"),
    ("hfloor", "h2floor", "floor(x)"),
    ("htrunc", "h2trunc", "trunc(x)"),
    ("hrint", "h2rint", "rint(x)"),
    ("__habs", "__habs2", "fabs(x)"),
    ("__hadd", "__hadd2", "x + y"),
    ("__hsub", "__hsub2", "x - y"),
    ("__hmul", "__hmul2", "x * y"),
    ("__hdiv", "__h2div", "x / y"),
    ("__hmax", "__hmax2", "fmax(x, y)"),
    ("__hmin", "__hmin2", "fmin(x, y)"),
    ("__hfma", "__hfma2", "fma(x, y, z)"),
];

pub fn entries() -> Vec<Entry> {
    [functions(Dtype::F16), functions(Dtype::Bf16), instructions(), conversions()].concat()
}

impl Entry {
    /// The entry for `call`. The functions of these formats do not flush in any mode.
    fn typed(name: &str, reference: &str, call: TypedCall, requires: &str) -> Self {
        let (dtypes, saturates, requires) = (call.dtypes, call.saturates, requires.into());
        Self { dtypes, saturates, requires, flush: Flush::Never, ..entry(name, &call.text(), reference) }
    }
}

fn functions(dtype: Dtype) -> Vec<Entry> {
    let (oldest, single) = (if dtype == Dtype::F16 { 530 } else { 800 }, TypedCall::new(dtype.into()));
    let forms = |&(name, paired, reference): &(&str, &str, &str)| {
        let release = if name.starts_with("htanh") { 1208 } else { 0 };
        let requires = format!("__CUDA_ARCH__ >= {oldest} && CUDA_RELEASE >= {release}");
        let arguments = VARIABLES[..crate::subject::arity_of(reference)].join(", ");
        let of_lane = |lane: usize| {
            let (argument, body) =
                (format!("{}2", single.argument), format!("{paired}({arguments}).{}", VARIABLES[lane]));
            let call = TypedCall { argument, body, lane, ..single.clone() };
            Entry::typed(&format!("{paired}.{}", LANES[lane]), reference, call, &requires)
        };
        let call = TypedCall { body: format!("{name}({arguments})"), ..single.clone() };
        [Entry::typed(name, reference, call, &requires), of_lane(0), of_lane(1)]
    };
    FUNCTIONS.iter().flat_map(forms).collect()
}

fn instructions() -> Vec<Entry> {
    let forms = |(stem, dtype, reference, oldest): (&str, Dtype, &str, u32)| {
        let form = |name: String, argument: &str, body: String, lane: usize| {
            let call = TypedCall { argument: argument.into(), body, lane, ..TypedCall::new(dtype.into()) };
            let flush = if stem.ends_with(".ftz") { Flush::Always } else { Flush::Never };
            Entry { flush, ..Entry::typed(&name, reference, call, &format!("__CUDA_ARCH__ >= {oldest}")) }
        };
        let of_lane = |lane: usize| {
            let body = format!("PTX_BITS(unsigned, \"r\", \"{stem}.{dtype}x2 %0, %1;\", \"r\"(x)) >> {}", 16 * lane);
            form(format!("{stem}.{dtype}x2.{}", LANES[lane]), "unsigned", body, lane)
        };
        let body = format!("PTX_BITS(unsigned short, \"h\", \"{stem}.{dtype} %0, %1;\", \"h\"(x))");
        [form(format!("{stem}.{dtype}"), "unsigned short", body, 0), of_lane(0), of_lane(1)]
    };
    let approximations = [
        ("ex2.approx", Dtype::F16, "exp2(x)", 750),
        ("ex2.approx.ftz", Dtype::Bf16, "exp2(x)", 900),
        ("tanh.approx", Dtype::F16, "tanh(x)", 750),
        ("tanh.approx", Dtype::Bf16, "tanh(x)", 900),
    ];
    approximations.into_iter().flat_map(forms).collect()
}

fn conversion(name: &str, output: Dtype, body: String, oldest: u32) -> Entry {
    let (dtypes, saturates) = (Dtypes { input: Dtype::F32, output }, name.contains(".satfinite"));
    let directions = [("cvt.rz.", Rounding::Zero), ("cvt.rna.", Rounding::Away)];
    let rounding = directions.into_iter().find(|(start, _)| name.starts_with(start)).map(|(_, rounding)| rounding);
    let call = TypedCall { body, saturates, ..TypedCall::new(dtypes) };
    Entry { rounding, ..Entry::typed(name, "x", call, &format!("__CUDA_ARCH__ >= {oldest}")) }
}

/// The type of a register of so many bytes, and its letter in inline PTX.
fn register(bytes: usize) -> &'static str {
    if bytes == 2 { "unsigned short, \"h\"" } else { "unsigned, \"r\"" }
}

fn single_conversion(stem: &str, dtype: Dtype, oldest: u32) -> Entry {
    let name = format!("{stem}.{dtype}.f32");
    conversion(&name, dtype, format!("PTX_BITS({}, \"{name} %0, %1;\", \"f\"(x))", register(dtype.bytes())), oldest)
}

/// The first operand gives the high lane. The lane that is not measured converts another number.
fn paired_conversions(stem: &str, dtype: Dtype, oldest: u32) -> [Entry; 2] {
    let (name, pair) = (format!("{stem}.{dtype}x2.f32"), register(2 * dtype.bytes()));
    [(0, "\"f\"(OTHER(x)), \"f\"(x)"), (1, "\"f\"(x), \"f\"(OTHER(x))")].map(|(lane, operands)| {
        let bits = format!("PTX_BITS({pair}, \"{name} %0, %1, %2;\", {operands})");
        let body = format!("(unsigned){bits} >> {}", 8 * dtype.bytes() * lane);
        conversion(&format!("{name}.{}", LANES[lane]), dtype, body, oldest)
    })
}

fn conversions() -> Vec<Entry> {
    let mut entries = Vec::new();
    for dtype in [Dtype::F16, Dtype::Bf16] {
        for stem in ["cvt.rn", "cvt.rz", "cvt.rn.satfinite", "cvt.rz.satfinite"] {
            let is_old = dtype == Dtype::F16 && !stem.ends_with("satfinite");
            entries.push(single_conversion(stem, dtype, if is_old { 0 } else { 800 }));
            entries.extend(paired_conversions(stem, dtype, 800));
        }
    }
    let to_tf32 = [("cvt.rna", 800), ("cvt.rna.satfinite", 800), ("cvt.rn", 900), ("cvt.rz", 900)];
    entries.extend(to_tf32.map(|(stem, oldest)| single_conversion(stem, Dtype::Tf32, oldest)));
    for dtype in [Dtype::E4m3, Dtype::E5m2] {
        entries.extend(paired_conversions("cvt.rn.satfinite", dtype, 890));
        for saturation in ["nosat", "satfinite"] {
            let body =
                format!("__nv_cvt_float_to_fp8(x, {})", format!("__NV_{saturation}, __NV_{dtype}").to_uppercase());
            entries.push(conversion(&format!("__nv_cvt_float_to_fp8.{saturation}"), dtype, body, 0));
        }
    }
    entries
}
