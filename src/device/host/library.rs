//! The host's libm, loaded at run time.

use std::ffi::{CStr, c_char, c_int, c_long};
use std::fs;
use std::mem::transmute;
use std::sync::LazyLock;

use libloading::Library;

use super::environment::Environment;
use super::own::OwnCode;
use super::search::{HostSampler, Points};
use super::{Fill, HostRunner, fill_with};
use crate::device::sample::Sampler;
use crate::device::{Device, Platform, Runner};
use crate::error::{Error, Result};
use crate::float::{Rounding, Rules};
use crate::subject::{Arguments, Double, Entry, Native, Signature, Subject, fingerprint};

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

/// The host, with its libm and one rounding mode.
pub struct Host {
    libm: Library,
    own: OwnCode,
    rounding: Rounding,
    environment: Environment,
    platform: Platform,
}

pub(super) type Address = unsafe extern "C" fn();

impl Host {
    pub fn new(rounding: Rounding) -> Result<Self> {
        // SAFETY: the system's libm has no initialiser with conditions of its own.
        let libm = unsafe { Library::new("libm.so.6") }
            .map_err(|cause| Error::system(format!("cannot load the host's libm.so.6: {cause}")))?;
        // SAFETY: where glibc's function exists, it has this type and returns a static string.
        let glibc = unsafe {
            libm.get::<unsafe extern "C" fn() -> *const c_char>("gnu_get_libc_version").map(|get| CStr::from_ptr(get()))
        };
        let platform = Platform {
            device: cpu_model().unwrap_or("unknown CPU".into()),
            toolkit: glibc.map_or("libm".into(), |version| format!("glibc {}", version.to_string_lossy())),
            arch: std::env::consts::ARCH.into(),
            ..Platform::default()
        };
        Ok(Self {
            libm,
            own: OwnCode::default(),
            rounding,
            environment: Environment::current().rounding(rounding)?,
            platform,
        })
    }

    fn symbol(&self, name: &str) -> Option<Address> {
        // SAFETY: the address is called only as the type that the catalogue gives, and while `self` lives.
        unsafe { self.libm.get::<Address>(name) }.ok().map(|symbol| *symbol)
    }

    pub fn has_entry(&self, entry: &Entry) -> bool {
        match entry.host {
            Native::Absent => false,
            Native::Symbol(name, _) => self.symbol(name).is_some(),
            Native::Operator(_) => true,
        }
    }

    /// The subject, as a runner of the concrete type.
    pub fn runner(&self, subject: &Subject) -> Result<HostRunner<'_>> {
        let (fill, fingerprint) = self.looped(subject, subject.arguments)?;
        Ok(HostRunner { fingerprint, ..HostRunner::filling(fill) })
    }

    /// The loop that calls the subject with such `arguments`, and the hash of its code if that is known.
    fn looped<'a, C: Calls<'a>>(&'a self, subject: &Subject, arguments: C) -> Result<(C::Loop, Option<String>)> {
        let Some(entry) = subject.entry() else { return self.own.looped(subject, self.rounding, arguments) };
        let absent = || Error::input(format!("{} has no {}", self.platform.library(), entry.name));
        let environment = self.environment;
        let calls = match entry.host {
            Native::Absent => return Err(absent()),
            Native::Operator(operator) => arguments.calls(environment, move |[x, y, ..]| operator(x, y)),
            Native::Symbol(name, signature) => {
                // SAFETY: the catalogue states the C standard's signature, and the runner borrows the library.
                unsafe { bind(self.symbol(name).ok_or_else(absent)?, signature, entry.arity, environment, arguments) }
            }
        };
        Ok((calls, Some(LIBM.clone())))
    }
}

/// The loop that calls the function at `address`.
///
/// # Safety
/// The function has this signature, and stays loaded while the result lives.
unsafe fn bind<'a, C: Calls<'a>>(
    address: Address,
    signature: Signature,
    arity: usize,
    environment: Environment,
    arguments: C,
) -> C::Loop {
    macro_rules! call {
        (fn($($type:ty),*) -> $result:ty, |$function:ident, $arguments:pat_param| $body:expr) => {{
            // SAFETY: the caller vouches for the signature.
            let $function = unsafe { transmute::<Address, extern "C" fn($($type),*) -> $result>(address) };
            arguments.calls(environment, move |$arguments| $body)
        }};
    }
    // An integer argument is truncated, whatever the environment.
    match (signature, arity) {
        (Signature::Floats, 1) => call!(fn(f32) -> f32, |f, [x, ..]| f(x)),
        (Signature::Floats, 2) => call!(fn(f32, f32) -> f32, |f, [x, y, ..]| f(x, y)),
        (Signature::Floats, _) => call!(fn(f32, f32, f32) -> f32, |f, [x, y, z, _]| f(x, y, z)),
        (Signature::Order, _) => call!(fn(c_int, f32) -> f32, |f, [x, y, ..]| f(x as c_int, y)),
        (Signature::Exponent, _) => call!(fn(f32, c_int) -> f32, |f, [x, y, ..]| f(x, y as c_int)),
        (Signature::LongExponent, _) => call!(fn(f32, c_long) -> f32, |f, [x, y, ..]| f(x, y as c_long)),
        (Signature::Returned, 1) => call!(fn(f32, *mut u32) -> f32, |f, [x, ..]| f(x, &mut 0)),
        (Signature::Returned, _) => call!(fn(f32, f32, *mut u32) -> f32, |f, [x, y, ..]| f(x, y, &mut 0)),
        (Signature::Stored(index), _) => call!(fn(f32, *mut f32, *mut f32) -> (), |f, [x, ..]| {
            let [mut first, mut second] = [0.0; 2];
            f(x, &mut first, &mut second);
            if index == 0 { first } else { second }
        }),
    }
}

/// Where the arguments of calls come from.
pub(super) trait Calls<'a> {
    type Loop;

    /// The loop that calls `function` in `environment`.
    fn calls(
        self,
        environment: Environment,
        function: impl Fn([f32; 4]) -> f32 + Copy + Send + Sync + 'a,
    ) -> Self::Loop;
}

/// Consecutive inputs, with x in its place among the arguments.
impl<'a> Calls<'a> for Arguments {
    type Loop = Fill<'a>;

    fn calls(self, environment: Environment, function: impl Fn([f32; 4]) -> f32 + Copy + Send + Sync + 'a) -> Fill<'a> {
        let Arguments { swept, constants: [a, b, c, d] } = self;
        Box::new(move |first, outputs| {
            environment.run(|| match swept {
                0 => fill_with(first, outputs, move |x| function([x, b, c, d])),
                1 => fill_with(first, outputs, move |x| function([a, x, c, d])),
                _ => fill_with(first, outputs, move |x| function(if swept == 2 { [a, b, x, d] } else { [a, b, c, x] })),
            });
        })
    }
}

fn cpu_model() -> Option<String> {
    let info = std::fs::read_to_string("/proc/cpuinfo").ok()?;
    Some(info.lines().find(|line| line.starts_with("model name"))?.split_once(':')?.1.trim().into())
}

impl Device for Host {
    fn platform(&self) -> &Platform {
        &self.platform
    }

    fn platform_of(&self, subject: &Subject) -> Platform {
        OwnCode::platform(self.platform.clone(), subject, self.rounding)
    }

    fn double(&self, entry: &Entry, [x, y, ..]: [f64; 4]) -> Result<Option<f64>> {
        let call = |address: Address| {
            // SAFETY: C gives the double function the float one's signature, with double for float.
            self.environment.run(|| unsafe {
                match (entry.integer, entry.arity) {
                    (Some(0), _) => transmute::<Address, extern "C" fn(c_int, f64) -> f64>(address)(x as c_int, y),
                    (_, 1) => transmute::<Address, extern "C" fn(f64) -> f64>(address)(x),
                    _ => transmute::<Address, extern "C" fn(f64, f64) -> f64>(address)(x, y),
                }
            })
        };
        Ok(entry.double().filter(|_| entry.arity <= 2).and_then(|double| match double {
            Double::Function(name) => self.symbol(name).map(call),
            Double::Operator(operator) => "+-*/".find(operator).map(|index| [x + y, x - y, x * y, x / y][index]),
            Double::Reciprocal => Some(1.0 / x),
        }))
    }

    fn has(&self, subject: &Subject) -> bool {
        subject.entry().is_none_or(|entry| self.has_entry(entry))
    }

    fn load(&self, subject: &Subject) -> Result<Box<dyn Runner + '_>> {
        Ok(Box::new(self.runner(subject)?))
    }

    fn sampler(&self, subject: &Subject, rules: Rules) -> Result<Box<dyn Sampler + '_>> {
        Ok(Box::new(HostSampler::applying(
            self.looped(subject, Points)?.0,
            subject.reference.expr(rules.rounding),
            rules,
        )))
    }

    fn overlap(&self) -> usize {
        1
    }
}
