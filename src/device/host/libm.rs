//! The host's libm, loaded at run time, and C functions as sources.

use std::ffi::{CStr, c_char, c_int, c_long};
use std::fs;
use std::mem::transmute;
use std::sync::{Arc, LazyLock};

use libloading::Library;

use super::environment::{Environment, Operand};
use crate::error::{Error, Result};
use crate::float::fingerprint;
use crate::subject::{Double, Entry, Native, Signature, Source};

/// A hash of the libm that this process has loaded.
pub static LIBM: LazyLock<String> = LazyLock::new(|| {
    let maps = fs::read_to_string("/proc/self/maps").unwrap_or_default();
    let mut paths = maps.lines().filter_map(|line| Some(&line[line.find('/')?..]));
    hash_file(paths.find(|path| path.contains("/libm.so") || path.contains("/libm-")).unwrap_or_default())
});

/// A file that was replaced after it was loaded cannot be read, and is then unlike any other.
pub fn hash_file(path: &str) -> String {
    fs::read(path).map_or_else(|_| format!("unknown-{:016x}", fastrand::u64(..)), |bytes| fingerprint(&bytes))
}

pub type Address = unsafe extern "C" fn();

/// Four floats in a register.
#[cfg(target_arch = "x86_64")]
type Vector = std::arch::x86_64::__m128;
#[cfg(target_arch = "aarch64")]
type Vector = std::arch::aarch64::float32x4_t;
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
type Vector = [f32; 4];

/// The system's libm, whose functions run in one environment.
pub struct Libm {
    library: Library,
    environment: Environment,
}

impl Libm {
    pub fn open(environment: Environment) -> Result<Self> {
        // SAFETY: the system's libm has no initialiser with conditions.
        let library = unsafe { Library::new("libm.so.6") }
            .map_err(|cause| Error::system(format!("cannot load the host's libm.so.6: {cause}")))?;
        Ok(Self { library, environment })
    }

    /// Such as `glibc 2.36`.
    pub fn name(&self) -> String {
        // SAFETY: where glibc's function exists, it has this type and returns a static string.
        let version = unsafe {
            let function = self.library.get::<unsafe extern "C" fn() -> *const c_char>("gnu_get_libc_version");
            function.map(|version| CStr::from_ptr(version()))
        };
        version.map_or("libm".into(), |version| format!("glibc {}", version.to_string_lossy()))
    }

    fn symbol(&self, name: &str) -> Option<Address> {
        // SAFETY: the address is called only as the type that the catalogue gives, and while `self` lives.
        unsafe { self.library.get::<Address>(name) }.ok().map(|symbol| *symbol)
    }

    /// A function of the catalogue, if the host has it.
    pub fn source(&self, entry: &Entry) -> Option<Arc<dyn Source + '_>> {
        let environment = self.environment;
        Some(match entry.host {
            Native::Absent => return None,
            Native::Operator(operator) => Arc::new(Operator { operator, environment }),
            // SAFETY: the catalogue states the C standard's signature, and the source borrows the library.
            Native::Symbol(name, signature) => {
                Arc::new(unsafe { Function::new(self.symbol(name)?, signature, environment) })
            }
        })
    }

    /// The double-precision counterpart of a function at these arguments, if there is one.
    pub fn double(&self, entry: &Entry, [x, y, ..]: [f64; 4]) -> Option<f64> {
        let address = match entry.double().filter(|_| entry.arity <= 2)? {
            Double::Function(name) => self.symbol(name)?,
            Double::Operator(operator) => {
                let (a, b) = if entry.arity == 1 { (1.0, x) } else { (x, y) };
                return Some(self.environment.run(|| a.operate(operator, b)));
            }
        };
        let order = x as c_int;
        // SAFETY: C gives the double function the float one's signature, with double for float.
        Some(self.environment.run(|| unsafe {
            match entry.arity {
                _ if entry.has_order() => transmute::<Address, extern "C" fn(c_int, f64) -> f64>(address)(order, y),
                1 => transmute::<Address, extern "C" fn(f64) -> f64>(address)(x),
                _ => transmute::<Address, extern "C" fn(f64, f64) -> f64>(address)(x, y),
            }
        }))
    }
}

/// Sets each output from the first argument and the second, as `call` does.
#[inline(always)]
fn each<A: Copy, B: Copy>(first: &[A], second: &[B], outputs: &mut [f32], call: impl Fn(A, B) -> f32) {
    for ((output, &a), &b) in outputs.iter_mut().zip(first).zip(second) {
        *output = call(a, b);
    }
}

struct Operator {
    operator: char,
    environment: Environment,
}

impl Source for Operator {
    fn run(&self, arguments: &[&[f32]], outputs: &mut [f32]) -> Result<()> {
        self.environment.run(|| match (self.operator, arguments) {
            (_, [x]) => each(x, x, outputs, |x, _| 1.0.operate('/', x)),
            ('+', _) => each(arguments[0], arguments[1], outputs, |x, y| x.operate('+', y)),
            ('-', _) => each(arguments[0], arguments[1], outputs, |x, y| x.operate('-', y)),
            ('*', _) => each(arguments[0], arguments[1], outputs, |x, y| x.operate('*', y)),
            _ => each(arguments[0], arguments[1], outputs, |x, y| x.operate('/', y)),
        });
        Ok(())
    }
}

/// A function of C, and the environment that it runs in.
pub struct Function {
    address: Address,
    signature: Signature,
    environment: Environment,
}

impl Function {
    /// # Safety
    /// The function has this signature for the arguments that it is run on, and stays loaded while the result lives.
    pub unsafe fn new(address: Address, signature: Signature, environment: Environment) -> Self {
        Self { address, signature, environment }
    }
}

impl Source for Function {
    fn run(&self, arguments: &[&[f32]], outputs: &mut [f32]) -> Result<()> {
        /// The function as one of this type.
        macro_rules! typed {
            ($($type:ty),* => $result:ty) => {
                // SAFETY: the maker of `self` vouched for the signature. A function ignores further arguments in registers.
                unsafe { transmute::<Address, extern "C" fn($($type),*) -> $result>(self.address) }
            };
        }
        /// Calls it on floats. A function that also wants pointers then finds null in their registers, and crashes in its
        /// trial. It could otherwise write through whatever was left there, and pass.
        macro_rules! on_floats {
            ($($argument:expr => $type:ty),*) => {
                typed!($($type,)* usize, usize, usize, usize => f32)($($argument,)* 0, 0, 0, 0)
            };
        }
        let (x, last) = (arguments[0], arguments[arguments.len() - 1]);
        // Truncating is arithmetic, so it is done outside the environment.
        let truncated = |values: &[f32]| values.iter().map(|&value| value as c_int).collect();
        let n: Vec<c_int> = match self.signature {
            Signature::Order => truncated(x),
            Signature::Exponent | Signature::LongExponent => truncated(last),
            Signature::Floats
            | Signature::Returned
            | Signature::Stored(_)
            | Signature::Vectors
            | Signature::Bits { .. } => Vec::new(),
        };
        self.environment.run(|| match (self.signature, arguments) {
            (Signature::Floats, [_]) => each(x, x, outputs, |x, _| on_floats!(x => f32)),
            (Signature::Floats, [_, y]) => each(x, y, outputs, |x, y| on_floats!(x => f32, y => f32)),
            (Signature::Floats, [_, y, z, rest @ ..]) => {
                for (i, output) in outputs.iter_mut().enumerate() {
                    *output = match rest {
                        [] => on_floats!(x[i] => f32, y[i] => f32, z[i] => f32),
                        _ => on_floats!(x[i] => f32, y[i] => f32, z[i] => f32, last[i] => f32),
                    };
                }
            }
            (Signature::Floats, []) => unreachable!("a subject has an argument"),
            (Signature::Vectors, _) => {
                for (i, output) in outputs.iter_mut().enumerate() {
                    let [x, y, z, w] =
                        std::array::from_fn(|place| bytemuck::cast([arguments[place % arguments.len()][i]; 4]));
                    #[allow(improper_ctypes_definitions)]
                    let lanes = typed!(Vector, Vector, Vector, Vector => Vector)(x, y, z, w);
                    *output = bytemuck::cast::<_, [f32; 4]>(lanes)[3];
                }
            }
            (Signature::Bits { gives_integer }, _) => {
                // Integers and floats go in separate registers, so the function finds its arguments as either.
                for (i, output) in outputs.iter_mut().enumerate() {
                    let [x, y, z, w] = std::array::from_fn(|place| arguments[place % arguments.len()][i]);
                    let [a, b, c, d] = [x, y, z, w].map(f32::to_bits);
                    *output = match gives_integer {
                        true => f32::from_bits(typed!(u32, u32, u32, u32, f32, f32, f32, f32 => u32)(
                            a, b, c, d, x, y, z, w,
                        )),
                        false => typed!(u32, u32, u32, u32 => f32)(a, b, c, d),
                    };
                }
            }
            (Signature::Order, _) => each(&n, last, outputs, |n, x| typed!(c_int, f32 => f32)(n, x)),
            (Signature::Exponent, _) => each(x, &n, outputs, |x, n| typed!(f32, c_int => f32)(x, n)),
            (Signature::LongExponent, _) => each(x, &n, outputs, |x, n| typed!(f32, c_long => f32)(x, n.into())),
            (Signature::Returned, [_]) => each(x, x, outputs, |x, _| typed!(f32, *mut u32 => f32)(x, &mut 0)),
            (Signature::Returned, _) => each(x, last, outputs, |x, y| typed!(f32, f32, *mut u32 => f32)(x, y, &mut 0)),
            (Signature::Stored(index), _) => each(x, x, outputs, |x, _| {
                let [mut first, mut second] = [0.0; 2];
                typed!(f32, *mut f32, *mut f32 => ())(x, &mut first, &mut second);
                if index == 0 { first } else { second }
            }),
        });
        Ok(())
    }
}
