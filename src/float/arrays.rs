//! Arrays of a format's values, as code that is measured takes them, to and from floats.

use multiversion::multiversion;

use super::Dtype;

/// Evaluates `$body` with a constant for each format, so that its loop is compiled for that format alone.
macro_rules! for_each_dtype {
    ($dtype:expr, |$constant:ident| $body:expr) => {
        for_each_dtype!($dtype, |$constant| $body, F32 F16 Bf16 E4m3 E5m2 Tf32)
    };
    ($dtype:expr, |$constant:ident| $body:expr, $($name:ident)*) => {
        match $dtype {
            $(Dtype::$name => {
                let $constant = Dtype::$name;
                $body
            })*
        }
    };
}
pub(crate) use for_each_dtype;

impl Dtype {
    /// Writes `values` to the start of `bytes`, which need not be aligned.
    pub(crate) fn pack(self, values: &[f32], bytes: &mut [u8]) {
        pack(self, values, bytes);
    }

    /// Reads `values` from the start of `bytes`.
    pub(crate) fn unpack(self, bytes: &[u8], values: &mut [f32]) {
        unpack(self, bytes, values);
    }
}

#[multiversion(targets("x86_64+avx2+fma"))]
fn pack(dtype: Dtype, values: &[f32], bytes: &mut [u8]) {
    for_each_dtype!(dtype, |dtype| {
        for (bytes, &value) in bytes.chunks_exact_mut(dtype.bytes()).zip(values) {
            bytes.copy_from_slice(&dtype.encode(value).to_le_bytes()[..dtype.bytes()]);
        }
    })
}

#[multiversion(targets("x86_64+avx2+fma"))]
fn unpack(dtype: Dtype, bytes: &[u8], values: &mut [f32]) {
    for_each_dtype!(dtype, |dtype| {
        for (bytes, value) in bytes.chunks_exact(dtype.bytes()).zip(values) {
            let mut word = [0; 4];
            word[..dtype.bytes()].copy_from_slice(bytes);
            *value = dtype.decode(u32::from_le_bytes(word));
        }
    })
}
