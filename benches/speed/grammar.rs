//! Seeded formulas from the grammar of references, each with a plausible subject in CUDA C++.

use fastrand::Rng;

/// A reference in x, and code for it.
pub type Pair = (String, String);

/// The functions of one argument that C or CUDA has with the suffix `f`.
const CALLS: &str = "sqrt rsqrt cbrt exp exp2 exp10 expm1 log log2 log10 log1p sin cos tan sinpi cospi asin acos atan sinh \
    cosh tanh asinh acosh atanh erf erfc erfcx erfinv normcdf tgamma lgamma j0 j1 fabs floor rint";

/// The other named functions, and how each is usually written. The host's libm has all that these call.
pub const NAMED: [(&str, &str); 19] = [
    ("sigmoid", "1 / (1 + expf(-x))"),
    ("log_sigmoid", "fminf(x, 0) - log1pf(expf(-fabsf(x)))"),
    ("silu", "x / (1 + expf(-x))"),
    ("gelu", "0.5f * x * (1 + erff(x * 0.70710678f))"),
    ("gelu_tanh", "0.5f * x * (1 + tanhf(0.7978845608f * (x + 0.044715f * x * x * x)))"),
    ("mish", "x * tanhf(log1pf(expf(x)))"),
    ("relu", "fmaxf(x, 0)"),
    ("elu", "x > 0 ? x : expm1f(x)"),
    ("softplus", "x > 20 ? x : log1pf(expf(x))"),
    ("logit", "logf(x / (1 - x))"),
    ("sinc", "x == 0 ? 1 : sinf(x) / x"),
    ("tanpi", "tanf(3.14159265f * (x - rintf(x)))"),
    ("asinpi", "asinf(x) * 0.318309886f"),
    ("acospi", "acosf(x) * 0.318309886f"),
    ("atanpi", "atanf(x) * 0.318309886f"),
    ("exp2m1", "expm1f(x * 0.693147181f)"),
    ("exp10m1", "expm1f(x * 2.30258509f)"),
    ("log2p1", "log1pf(x) * 1.44269504f"),
    ("log10p1", "log1pf(x) * 0.434294482f"),
];

/// Operations on x and y. Arithmetic comes twice, since people write more of it.
const BINARY: [(&str, &str); 14] = [
    ("x + y", "x + y"),
    ("x - y", "x - y"),
    ("x * y", "x * y"),
    ("x / y", "x / y"),
    ("y + x", "y + x"),
    ("y - x", "y - x"),
    ("y * x", "y * x"),
    ("y / x", "y / x"),
    ("x^2", "x * x"),
    ("pow(x, y)", "powf(x, y)"),
    ("fmax(x, y)", "fmaxf(x, y)"),
    ("hypot(x, y)", "hypotf(x, y)"),
    ("atan2(x, y)", "atan2f(x, y)"),
    ("x > 1 ? x : y", "x > 1 ? x : y"),
];

const CONSTANTS: [&str; 6] = ["1.0f", "2.0f", "3.0f", "0.5f", "0.1f", "2.5f"];

fn filled(template: &str, operands: [&str; 2]) -> String {
    let operand = |text: &str| if text.contains(' ') { format!("({text})") } else { text.into() };
    let word = |word: &str| {
        ["x", "y"].iter().position(|name| *name == word).map_or(word.into(), |place| operand(operands[place]))
    };
    ulpmap::internals::exact::words(template).map(word).collect()
}

/// A formula of exactly so many operations, of which about half are functions of one argument.
fn formula(random: &mut Rng, operations: u32) -> Pair {
    if operations == 0 {
        return ("x".into(), "x".into());
    }
    let (template, second): (Pair, u32) = if random.bool() {
        let calls = CALLS.split_whitespace().map(|name| (format!("{name}(x)"), format!("{name}f(x)")));
        let all: Vec<Pair> = calls.chain(NAMED.map(|(name, code)| (format!("{name}(x)"), code.into()))).collect();
        (all[random.usize(..all.len())].clone(), 0)
    } else {
        let (reference, code) = BINARY[random.usize(..BINARY.len())];
        ((reference.into(), code.into()), if reference.contains('y') { random.u32(..operations) } else { 0 })
    };
    let (x, constant) = (formula(random, operations - 1 - second), CONSTANTS[random.usize(..CONSTANTS.len())]);
    let is_constant = second == 0 && (operations == 1 || random.bool());
    let y = if is_constant { (constant.into(), constant.into()) } else { formula(random, second) };
    (filled(&template.0, [&x.0, &y.0]), filled(&template.1, [&x.1, &y.1]))
}

/// `count` different formulas of one to three operations.
pub fn draw(seed: u64, count: usize) -> Vec<Pair> {
    let (mut random, mut pairs) = (Rng::with_seed(seed), Vec::new());
    while pairs.len() < count {
        let operations = random.u32(1..=3);
        let pair = formula(&mut random, operations);
        if !pairs.contains(&pair) {
            pairs.push(pair);
        }
    }
    pairs
}
