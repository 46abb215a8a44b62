//! The loop that runs the user's expression, array routine or vector function: its C, and the source that calls it.

use std::cell::RefCell;

use super::environment::Environment;
use super::libm::Address;
use crate::device::UNWRITTEN;
use crate::error::{Error, Result};
use crate::exact::{VARIABLES, words};
use crate::float::hex_float;
use crate::subject::{ARRAYS, Argument, Declaration, Expression, Shape, Source, StatedCall};

pub const SYMBOL: &str = "ulpmap_loop";

/// It takes a library's function, an array for each of x, y, z and w, one for the outputs, and their length.
pub type Entry = unsafe extern "C" fn(Option<Address>, *mut f32, *mut f32, *mut f32, *mut f32, *mut f32, usize);

/// The parts of a loop's C.
struct Text {
    /// What defines `ulpmap_value`, the type of x.
    types: String,
    includes: String,
    call: String,
    shape: Shape,
    /// Whether a call on arrays is told their length. Otherwise it takes one vector's worth.
    has_count: bool,
    parameters: usize,
    lanes: u32,
    /// The type that `&out` points to.
    stored: &'static str,
}

impl Text {
    /// Our own names have a prefix, and those that the call may use are freed of the user's macros.
    fn source(self) -> Result<String> {
        let Self { types, includes, call, shape, has_count, parameters, lanes, stored } = self;
        let each = |line: &dyn Fn(&str, &str) -> String| {
            (0..parameters).map(|place| line(VARIABLES[place], ARRAYS[place])).collect()
        };
        let values: String = each(&|x, _| format!("ulpmap_value {x} = *(ulpmap_value *)(ulpmap_{x} + ulpmap_i);\n"));
        let step = if has_count { "ulpmap_n".into() } else { lanes.to_string() };
        let output = "*(ulpmap_value *)(ulpmap_out + ulpmap_i)";
        let (names, body): (String, _) = match shape {
            Shape::Returned => (String::new(), format!("{values}{output} = {call};")),
            Shape::Stored => {
                ("out unused".into(), format!("{values}{stored} out = {{0}}, unused;\n{call};\n{output} = out;"))
            }
            Shape::Arrays if !has_count && lanes == 1 => {
                return Err(Error::input(
                    "a call on arrays needs their length n, or else the lanes that it takes at a time",
                ));
            }
            Shape::Arrays => {
                let arrays: String = each(&|x, array| format!("*{x} = ulpmap_{x} + ulpmap_i, *{array} = {x}, "));
                let is_in_place = words(&call).any(|word| word == "inout");
                let start = if is_in_place { "__builtin_memcpy(out, x, n * sizeof *x);" } else { "" };
                let names = each(&|_, array| format!("{array} ")) + "in1 out inout n";
                (
                    names,
                    format!(
                        "float {arrays}*in1 = x, *out = ulpmap_out + ulpmap_i, *inout = out;\nulpmap_size n = {step};\n{start}\n{call};"
                    ),
                )
            }
        };
        let names = VARIABLES[..parameters].iter().copied().chain(names.split_whitespace());
        let freed: String = names.map(|name| format!("#undef {name}\n")).collect();
        let arrays = VARIABLES.map(|name| format!("float *__restrict ulpmap_{name}, ")).concat();
        Ok(format!(
            "typedef __SIZE_TYPE__ ulpmap_size;\n{types}{includes}{freed}#ifdef __cplusplus\nextern \"C\"\n#endif\n\
             __attribute__((__visibility__(\"default\"))) void {SYMBOL}(void (*ulpmap_entry)(void), {arrays}\
             float *__restrict ulpmap_out, ulpmap_size ulpmap_n) {{\n\
             for (ulpmap_size ulpmap_i = 0; ulpmap_i < ulpmap_n; ulpmap_i += {step}) {{\n{body}\n}}\n}}\n"
        ))
    }
}

pub fn of_expression(expression: &Expression, parameters: usize) -> Result<String> {
    let (header, value) = match expression.lanes {
        1 => ("math.h", "float".into()),
        _ if cfg!(target_arch = "aarch64") => ("arm_neon.h", "float32x4_t".into()),
        lanes => ("immintrin.h", format!("__m{}", 32 * lanes)),
    };
    let text = Text {
        types: format!("#include <math.h>\n#include <{header}>\ntypedef {value} ulpmap_value;\n"),
        includes: expression.included(),
        call: expression.placed(),
        shape: expression.shape(),
        has_count: expression.stated_call().is_some_and(|call| call.has_count()),
        parameters,
        lanes: expression.lanes,
        stored: "ulpmap_value",
    };
    text.source()
}

/// The loop for any function of a library that is called so.
pub fn of_call(call: &StatedCall, declared: Option<Declaration>, lanes: u32) -> Result<String> {
    let (shape, real) = (call.shape(), declared.map_or("ulpmap_value", |declared| declared.real));
    let typed = |(place, &argument): (usize, &Argument)| {
        let (kind, text) = match argument {
            Argument::Input(place) => (if shape == Shape::Arrays { "float *" } else { real }, VARIABLES[place].into()),
            Argument::Out => ("float *", "out".into()),
            Argument::InOut => ("float *", "inout".into()),
            Argument::Count(scale) => ("ulpmap_size", format!("{scale} * n")),
            Argument::Stored => ("void *", "&out".into()),
            Argument::Unused => ("void *", format!("&({real}){{0}}")),
            Argument::Integer(value) => ("long", format!("{value}L")),
            Argument::Float(value) if shape == Shape::Arrays || lanes == 1 => ("float", hex_float(value.into())),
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
    let result = if shape == Shape::Returned { real } else { "void" };
    let vector = if lanes > 1 { format!(" __attribute__((vector_size({})))", 4 * lanes) } else { String::new() };
    let text = Text {
        types: format!("typedef float ulpmap_value{vector};\n"),
        includes: String::new(),
        call: format!("(({result} (*)({}))ulpmap_entry)({})", kinds.join(", "), texts.join(", ")),
        shape,
        has_count: call.has_count(),
        parameters: call.arity(),
        lanes,
        stored: real,
    };
    text.source()
}

/// The longest array that a loop is given.
pub const MAX_LENGTH: usize = 1 << 13;

/// The outputs and the arguments, aligned for any vector. The gaps keep the same place of each out of the same set of the
/// cache, and take what a routine writes past the end.
#[repr(C, align(64))]
struct Arrays([[f32; MAX_LENGTH + 272]; 5]);

thread_local!(static SCRATCH: RefCell<Box<Arrays>> = RefCell::new(Box::new(Arrays([[0.0; MAX_LENGTH + 272]; 5]))));

/// A loop that is loaded.
pub struct Looped {
    pub entry: Entry,
    pub function: Option<Address>,
    pub environment: Environment,
    /// The length of each array: a multiple of the lanes. The last is filled up with its last input.
    pub length: usize,
    /// Whether the user's code writes the outputs, and so may leave some out.
    pub is_routine: bool,
}

impl Looped {
    /// Runs one array. The outputs start with the bits `before`.
    fn call<'a>(
        &self,
        Arrays([outputs, arrays @ ..]): &'a mut Arrays,
        arguments: &[&[f32]],
        part: (usize, usize),
        before: u32,
    ) -> &'a [f32] {
        let (start, count) = part;
        for (array, values) in arrays.iter_mut().zip(arguments) {
            array[..count].copy_from_slice(&values[start..][..count]);
            array[count..self.length].fill(values[start + count - 1]);
        }
        if self.is_routine {
            outputs[..count].fill(f32::from_bits(before));
        }
        let [x, y, z, w] = arrays.each_mut().map(|array| array.as_mut_ptr());
        // SAFETY: the loop was compiled with this type, and each array has the length. The rest is the user's code,
        // in a process of its own.
        unsafe { (self.entry)(self.function, x, y, z, w, outputs.as_mut_ptr(), self.length) };
        &outputs[..count]
    }
}

impl Source for Looped {
    fn run(&self, arguments: &[&[f32]], outputs: &mut [f32]) -> Result<()> {
        let mut run = |scratch: &mut Arrays| {
            for (outputs, start) in outputs.chunks_mut(self.length).zip((0..).step_by(self.length)) {
                let part = (start, outputs.len());
                outputs.copy_from_slice(self.call(scratch, arguments, part, UNWRITTEN));
                if self.is_routine && super::block::contains(outputs, UNWRITTEN) {
                    let again = self.call(scratch, arguments, part, 0);
                    if outputs
                        .iter()
                        .zip(again)
                        .any(|(first, second)| (first.to_bits(), second.to_bits()) == (UNWRITTEN, 0))
                    {
                        return Err(Error::input(
                            "the call must set out[i] for every i below n, and left an output unwritten",
                        ));
                    }
                }
            }
            Ok(())
        };
        SCRATCH.with_borrow_mut(|scratch| self.environment.run(|| run(scratch)))
    }
}
