//! The floating-point environment: a subject may run in one that is not Rust's, and nothing else ever does.

use std::ffi::c_int;

use crate::error::{Error, Result};
use crate::float::Rounding;

/// Room for C's `fenv_t`, which is at most 32 bytes on Linux.
#[derive(Clone, Copy)]
#[repr(C, align(16))]
pub struct Environment([u8; 64]);

unsafe extern "C" {
    fn fegetenv(environment: *mut Environment) -> c_int;
    fn fesetenv(environment: *const Environment) -> c_int;
    fn fesetround(mode: c_int) -> c_int;
}

/// C's `FE_TONEAREST`, `FE_UPWARD`, `FE_DOWNWARD` and `FE_TOWARDZERO`.
const MODES: Option<[c_int; 4]> = if cfg!(target_arch = "x86_64") {
    Some([0, 0x800, 0x400, 0xc00])
} else if cfg!(target_arch = "aarch64") {
    Some([0, 0x40_0000, 0x80_0000, 0xc0_0000])
} else {
    None
};

impl Environment {
    pub fn current() -> Self {
        let mut environment = Self([0; 64]);
        // SAFETY: the buffer is large and aligned enough for an fenv_t.
        unsafe { fegetenv(&mut environment) };
        environment
    }

    /// Gives this thread the default environment, which Rust assumes. A new thread has that of the one that started it.
    pub fn reset() {
        // SAFETY: this address is C's `FE_DFL_ENV`.
        unsafe { fesetenv(std::ptr::without_provenance(usize::MAX)) };
    }

    /// Runs `foreign` in this environment and restores the thread's.
    ///
    /// `foreign` must do no floating-point arithmetic in Rust, which assumes the default environment. It may move
    /// floats, call C functions, and use [`Operand`].
    pub fn run<T>(&self, foreign: impl FnOnce() -> T) -> T {
        let before = Self::current();
        // SAFETY: both values came from fegetenv, and no Rust arithmetic runs between the two calls.
        unsafe {
            fesetenv(self);
            let result = foreign();
            fesetenv(&before);
            result
        }
    }

    /// The same environment, but for the direction of rounding.
    pub fn rounding(&self, rounding: Rounding) -> Result<Self> {
        if rounding == Rounding::Nearest {
            return Ok(*self);
        } else if rounding == Rounding::Away {
            return Err(Error::input("no host has a mode that rounds ties away from zero"));
        }
        // SAFETY: the mode is one of this architecture's, and `run` undoes it.
        let set =
            |modes: [c_int; 4]| self.run(|| (unsafe { fesetround(modes[rounding as usize]) } == 0).then(Self::current));
        MODES.and_then(set).ok_or_else(|| Error::system("cannot set the rounding mode on this CPU"))
    }
}

/// A float whose arithmetic may run in any environment, since the compiler does not see it.
pub trait Operand: Sized {
    /// `self` and `other`, with `+`, `-`, `*` or `/` between them.
    fn operate(self, operator: char, other: Self) -> Self;
}

macro_rules! operands {
    ($($type:ty: $x86:literal, $arm:literal;)*) => {$(
        impl Operand for $type {
            #[inline(always)]
            fn operate(mut self, operator: char, other: Self) -> Self {
                match operator {
                    '+' => instruction!("add", $x86, $arm, self, +, other),
                    '-' => instruction!("sub", $x86, $arm, self, -, other),
                    '*' => instruction!("mul", $x86, $arm, self, *, other),
                    _ => instruction!("div", $x86, $arm, self, /, other),
                }
                self
            }
        }
    )*};
}

macro_rules! instruction {
    ($name:literal, $x86:literal, $arm:literal, $a:ident, $operator:tt, $b:ident) => {{
        #[cfg(target_arch = "x86_64")]
        // SAFETY: the instruction changes only its register and the floating-point flags.
        unsafe { std::arch::asm!(concat!($name, $x86), inout(xmm_reg) $a, in(xmm_reg) $b, options(nomem, nostack)) };
        #[cfg(target_arch = "aarch64")]
        // SAFETY: as above.
        unsafe { std::arch::asm!(concat!("f", $name, $arm), inout(vreg) $a, in(vreg) $b, options(nomem, nostack)) };
        // There are no `MODES` for any other processor, so its operators run in the default environment.
        #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
        { $a = $a $operator $b };
    }};
}

operands! {
    f32: "ss {0}, {1}", " {0:s}, {0:s}, {1:s}";
    f64: "sd {0}, {1}", " {0:d}, {0:d}, {1:d}";
}
