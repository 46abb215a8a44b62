//! The C of the loop that runs the user's expression, array routine or vector function.

use super::coded::{BITS_MARK, Coding, Passing};
use crate::error::{Error, Result};
use crate::exact::{VARIABLES, words};
use crate::float::{Dtype, hex_float};
use crate::subject::{ARRAYS, Argument, Declaration, Expression, Shape, StatedCall};

pub const SYMBOL: &str = "ulpmap_loop";

/// What a loop around narrow values needs. A pointer to another format is an error in C too. A double becomes the odd
/// one of the floats beside it, which rounds to every narrow format as it does.
const FOR_NARROW: &str = r#"#ifdef __cplusplus
#define ulpmap_auto auto
#else
#define ulpmap_auto __auto_type
#pragma GCC diagnostic error "-Wincompatible-pointer-types"
#endif
static inline unsigned ulpmap_odd(double ulpmap_wide) {
  float ulpmap_near = (float)ulpmap_wide;
  unsigned ulpmap_bits;
  __builtin_memcpy(&ulpmap_bits, &ulpmap_near, 4);
  if (ulpmap_bits << 1 > 0xff000000u) return 0x7fc00000u;
  if (ulpmap_near == ulpmap_wide || (ulpmap_bits & 1)) return ulpmap_bits;
  return __builtin_fabs(ulpmap_near) < __builtin_fabs(ulpmap_wide) ? ulpmap_bits + 1 : ulpmap_bits - 1;
}
"#;

/// The parts of a loop's C.
struct Text {
    /// What defines `ulpmap_value`, the type of x, and `ulpmap_result`, the type that `&out` points to.
    types: String,
    includes: String,
    call: String,
    shape: Shape,
    /// Whether a call on arrays is told their length. Otherwise it takes one vector's worth.
    has_count: bool,
    parameters: usize,
    lanes: u32,
    coding: Coding,
}

/// Whether a loop's values lie side by side at their own width. Otherwise each has a word.
pub fn is_packed(shape: Shape, lanes: u32) -> bool {
    shape == Shape::Arrays || lanes > 1
}

/// C's type for one value.
fn element(dtype: Dtype, passing: Passing) -> &'static str {
    match (dtype, passing) {
        (Dtype::F32, _) | (_, Passing::Float) | (Dtype::Tf32, Passing::Native) => "float",
        (Dtype::F16, Passing::Native) => "_Float16",
        (Dtype::Bf16, Passing::Native) => "__bf16",
        (Dtype::Tf32, _) => "unsigned",
        (Dtype::F16 | Dtype::Bf16, _) => "unsigned short",
        (Dtype::E4m3 | Dtype::E5m2, _) => "unsigned char",
    }
}

/// The bytes of the register that holds so many values.
pub fn vector_bytes(dtype: Dtype, lanes: u32) -> u32 {
    (lanes * dtype.bytes() as u32).max(16)
}

impl Text {
    /// The address of this step's values in one of the loop's arrays, and their bytes.
    fn place(&self, array: &str, dtype: Dtype) -> (String, usize) {
        let bytes = if is_packed(self.shape, self.lanes) { dtype.bytes() } else { size_of::<f32>() };
        (format!("((char *)ulpmap_{array} + {bytes} * ulpmap_i)"), bytes * self.lanes as usize)
    }

    /// The statement that defines the variable `x`.
    fn load(&self, x: &str) -> String {
        if self.coding.dtypes.is_f32() {
            return format!("ulpmap_value {x} = *(ulpmap_value *)(ulpmap_{x} + ulpmap_i);\n");
        }
        let (from, bytes) = self.place(x, self.coding.dtypes.input);
        format!(
            "ulpmap_value {x};\n__builtin_memset(&{x}, 0, sizeof {x});\n__builtin_memcpy(&{x}, {from}, sizeof {x} < {bytes} ? sizeof {x} : {bytes});\n"
        )
    }

    /// The statements that make `result` the output.
    fn store(&self, result: &str) -> String {
        let Coding { dtypes, passing, may_round, .. } = self.coding;
        let (to, bytes) = self.place("out", dtypes.output);
        let stored = match dtypes.output {
            _ if dtypes.is_f32() => return format!("*(ulpmap_value *)(ulpmap_out + ulpmap_i) = {result};"),
            Dtype::F32 if self.lanes == 1 => return format!("ulpmap_out[ulpmap_i] = {result};"),
            _ if may_round => {
                // An unsigned result is bits, and so is any integer that was computed from bits.
                let kind = "__typeof__(ulpmap_r)";
                let is_bits = format!("({kind})0.5 == 0 && ({} || ({kind})-1 > 0)", u8::from(passing == Passing::Bits));
                let mark = if dtypes.output == Dtype::Tf32 { 0 } else { BITS_MARK };
                format!("*(unsigned *){to} = {is_bits} ? {mark}u | (unsigned)ulpmap_r : ulpmap_odd(ulpmap_r);")
            }
            _ => format!(
                "(void)sizeof(char[sizeof ulpmap_r >= {bytes} ? 1 : -1]);\n__builtin_memcpy({to}, &ulpmap_r, {bytes});"
            ),
        };
        format!("ulpmap_auto ulpmap_r = {result};\n{stored}")
    }

    /// Our own names have a prefix, and those that the call may use are freed of the user's macros.
    fn source(&self) -> Result<String> {
        let &Self { ref types, ref includes, ref call, shape, has_count, parameters, lanes, coding } = self;
        let each = |line: &dyn Fn(&str, &str) -> String| {
            (0..parameters).map(|place| line(VARIABLES[place], ARRAYS[place])).collect()
        };
        let values: String = each(&|x, _| self.load(x));
        let step = if has_count { "ulpmap_n".into() } else { lanes.to_string() };
        let (names, body): (String, _) = match shape {
            Shape::Returned => (String::new(), values + &self.store(call)),
            Shape::Stored => (
                "out unused".into(),
                format!("{values}ulpmap_result out = {{0}}, unused;\n{call};\n{}", self.store("out")),
            ),
            Shape::Arrays if !has_count && lanes == 1 => {
                return Err(Error::input(
                    "a call on arrays needs their length n, or else the lanes that it takes at a time",
                ));
            }
            Shape::Arrays => {
                let define = |name: &str, alias: &str, dtype| {
                    let kind = element(dtype, coding.passing);
                    format!("{kind} *{name} = ({kind} *){}, *{alias} = {name};\n", self.place(name, dtype).0)
                };
                let arrays = each(&|x, array| define(x, array, coding.dtypes.input));
                let arrays: String =
                    arrays + "__typeof__(x) in1 = x;\n" + &define("out", "inout", coding.dtypes.output);
                let is_in_place = words(call).any(|word| word == "inout");
                let start = if is_in_place { "__builtin_memcpy(out, x, n * sizeof *x);" } else { "" };
                let names = each(&|_, array| format!("{array} ")) + "in1 out inout n";
                (names, format!("{arrays}ulpmap_size n = {step};\n{start}\n{call};"))
            }
        };
        let names = VARIABLES[..parameters].iter().copied().chain(names.split_whitespace());
        let freed: String = names.map(|name| format!("#undef {name}\n")).collect();
        let arrays = VARIABLES.map(|name| format!("float *__restrict ulpmap_{name}, ")).concat();
        let helpers = if coding.dtypes.is_f32() { "" } else { FOR_NARROW };
        Ok(format!(
            "typedef __SIZE_TYPE__ ulpmap_size;\n{types}{includes}{freed}{helpers}#ifdef __cplusplus\nextern \"C\"\n#endif\n\
             __attribute__((__visibility__(\"default\"))) void {SYMBOL}(void (*ulpmap_entry)(void), {arrays}\
             float *__restrict ulpmap_out, ulpmap_size ulpmap_n) {{\n\
             for (ulpmap_size ulpmap_i = 0; ulpmap_i < ulpmap_n; ulpmap_i += {step}) {{\n{body}\n}}\n}}\n"
        ))
    }
}

fn typedefs(value: String, result: String) -> String {
    format!("typedef {value} ulpmap_value;\ntypedef {result} ulpmap_result;\n")
}

fn vector_of(element: &str, bytes: u32) -> String {
    format!("{element} __attribute__((vector_size({bytes})))")
}

pub fn of_expression(expression: &Expression, parameters: usize, coding: Coding) -> Result<String> {
    let (lanes, is_arm) = (expression.lanes, cfg!(target_arch = "aarch64"));
    let header = match lanes {
        1 => "math.h",
        _ if is_arm => "arm_neon.h",
        _ => "immintrin.h",
    };
    let kind = |dtype: Dtype| match (element(dtype, coding.passing), vector_bytes(dtype, lanes)) {
        (element, _) if lanes == 1 => element.into(),
        ("float", _) if is_arm => "float32x4_t".into(),
        ("float", bytes) => format!("__m{}", 8 * bytes),
        (element, bytes) if element.starts_with("unsigned") && !is_arm => format!("__m{}i", 8 * bytes),
        (element, bytes) => vector_of(element, bytes),
    };
    // The compiler need not have the type of a result that is returned.
    let result = kind(if expression.shape() == Shape::Stored { coding.dtypes.output } else { Dtype::F32 });
    let text = Text {
        types: format!("#include <math.h>\n#include <{header}>\n{}", typedefs(kind(coding.dtypes.input), result)),
        includes: expression.included(),
        call: expression.placed(),
        shape: expression.shape(),
        has_count: expression.stated_call().is_some_and(|call| call.has_count()),
        parameters,
        lanes,
        coding,
    };
    text.source()
}

/// The loop for any function of a library that is called so. A narrow value in a floating-point register is in the low
/// end of a float, so the compiler need not have its type.
pub fn of_call(call: &StatedCall, declared: Option<Declaration>, lanes: u32, coding: Coding) -> Result<String> {
    let shape = call.shape();
    let [real, result] =
        ["ulpmap_value", "ulpmap_result"].map(|usual| declared.map_or(usual, |declared| declared.real));
    let typed = |(place, &argument): (usize, &Argument)| {
        let (kind, text) = match argument {
            Argument::Input(place) => (if shape == Shape::Arrays { "void *" } else { real }, VARIABLES[place].into()),
            Argument::Out => ("void *", "out".into()),
            Argument::InOut => ("void *", "inout".into()),
            Argument::Count(scale) => ("ulpmap_size", format!("{scale} * n")),
            Argument::Stored => ("void *", "&out".into()),
            Argument::Unused => ("void *", format!("&({result}){{0}}")),
            Argument::Integer(value) => ("long", format!("{value}L")),
            Argument::Float(value) if shape == Shape::Arrays || lanes == 1 || !coding.dtypes.is_f32() => {
                ("float", hex_float(value.into()))
            }
            // A function that wants a single float finds it in the first lane.
            Argument::Float(value) => {
                (real, format!("({real}){{{}}}", vec![hex_float(value.into()); lanes as usize].join(", ")))
            }
            Argument::Double(value) => ("double", hex_float(value)),
        };
        match declared {
            Some(Declaration { entry, .. }) if entry.integer == Some(place) => ("long", text),
            Some(Declaration { entry, .. }) if place < entry.arity => (real, text),
            _ => (kind, text),
        }
    };
    let (kinds, texts): (Vec<&str>, Vec<String>) = call.arguments.iter().enumerate().map(typed).unzip();
    let kind = |dtype: Dtype| match lanes {
        1 if dtype != Dtype::F32 && coding.passing == Passing::Bits => "unsigned".into(),
        1 => "float".into(),
        _ => vector_of("float", vector_bytes(dtype, lanes)),
    };
    let types = typedefs(kind(coding.dtypes.input), declared.map_or(kind(coding.dtypes.output), |_| result.into()));
    let returned = if shape == Shape::Returned { result } else { "void" };
    let text = Text {
        types,
        includes: String::new(),
        call: format!("(({returned} (*)({}))ulpmap_entry)({})", kinds.join(", "), texts.join(", ")),
        shape,
        has_count: call.has_count(),
        parameters: call.arity(),
        lanes,
        coding,
    };
    text.source()
}
