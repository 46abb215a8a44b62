//! A function of an array library, as a source on the host.

use std::sync::{Arc, Mutex, PoisonError};

use crate::device::{BLOCK, Binding};
use crate::error::Result;
use crate::float::{Dtype, Dtypes};
use crate::subject::{Array, Callable, Source};

/// The length of every call for several arguments. The regions of a search are no longer.
const SEARCH_LENGTH: usize = 1 << 13;

/// Memory that is aligned for any library's vectors.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Line([u8; 64]);

/// It always gets arrays of one length, since JAX compiles anew for each.
pub struct CallableSource {
    callable: Arc<dyn Callable>,
    dtypes: Dtypes,
    length: usize,
    /// Held from a call until its result is read, since the next call may give the same memory.
    turn: Mutex<()>,
}

impl CallableSource {
    pub fn new(callable: Arc<dyn Callable>, binding: Binding) -> Self {
        let length = if binding.arity() == 1 { BLOCK as usize } else { SEARCH_LENGTH };
        Self { callable, dtypes: binding.dtypes, length, turn: Mutex::new(()) }
    }

    /// A new array, which the callable may change or keep. It is filled up with `values` again and again.
    fn array(&self, values: &[f32], dtype: Dtype) -> Array {
        let size = self.length * dtype.bytes();
        let mut lines = vec![Line([0; 64]); size / size_of::<Line>()];
        // SAFETY: the lines have this many bytes, and nothing else refers to them.
        let bytes = unsafe { std::slice::from_raw_parts_mut(lines.as_mut_ptr().cast::<u8>(), size) };
        bytes.chunks_mut(values.len() * dtype.bytes()).for_each(|bytes| dtype.pack(values, bytes));
        Array { address: bytes.as_mut_ptr() as u64, length: self.length, dtype, gpu: None, owner: Box::new(lines) }
    }
}

impl Source for CallableSource {
    fn run(&self, arguments: &[&[f32]], outputs: &mut [f32]) -> Result<()> {
        let Dtypes { input, output } = self.dtypes;
        for (outputs, start) in outputs.chunks_mut(self.length).zip((0..).step_by(self.length)) {
            let arrays = arguments.iter().map(|values| self.array(&values[start..][..outputs.len()], input)).collect();
            let _turn =
                (!self.callable.is_reentrant()).then(|| self.turn.lock().unwrap_or_else(PoisonError::into_inner));
            let result = self.callable.call(arrays, output, None)?;
            // SAFETY: a result has the arguments' length and place, and its owner keeps the memory.
            let bytes =
                unsafe { std::slice::from_raw_parts(result.address as *const u8, result.length * output.bytes()) };
            output.unpack(bytes, outputs);
        }
        Ok(())
    }
}
