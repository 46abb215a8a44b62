//! A function of an array library, as a source on the GPU. The library and ulpmap share the card's primary context.

use std::sync::{Arc, Mutex, PoisonError};

use cust::stream::Stream;

use super::buffer::Buffer;
use super::buffered::GpuSource;
use super::driver::{check, cuCtxSynchronize};
use super::subject::faulted;
use crate::abi::Pointer;
use crate::device::BLOCK;
use crate::error::{Error, Result};
use crate::float::{Dtypes, Input};
use crate::subject::{Array, Callable};

/// A chunk of floats takes at most this share of the free memory. ulpmap has four, and the function may need many.
const SHARE: usize = 32;
/// The length of a call for little work. JAX compiles anew for each length, so there is only one other: a chunk's.
const SHORT: usize = 4 * BLOCK as usize;

pub struct CallableSource {
    callable: Arc<dyn Callable>,
    dtypes: Dtypes,
    ordinal: u32,
    chunk: usize,
    /// The last result, which kernels may still be reading.
    result: Mutex<Option<Array>>,
}

impl CallableSource {
    /// Its chunk is at most `largest`.
    pub fn new(callable: Arc<dyn Callable>, dtypes: Dtypes, ordinal: u32, largest: usize) -> Result<Self> {
        let (free, _) = cust::memory::mem_get_info()?;
        let chunk = largest.min(1 << (free / SHARE / size_of::<f32>()).max(BLOCK as usize).ilog2());
        Ok(Self { callable, dtypes, ordinal, chunk, result: Mutex::default() })
    }
}

/// Waits for every stream, the library's too.
fn synchronise() -> Result<()> {
    // SAFETY: the context is current.
    check(unsafe { cuCtxSynchronize() })
}

impl GpuSource for CallableSource {
    fn chunk(&self) -> usize {
        self.chunk
    }

    fn room(&self, count: usize) -> usize {
        if count <= SHORT { SHORT } else { count.next_multiple_of(self.chunk) }
    }

    fn brings_outputs(&self) -> bool {
        true
    }

    /// The function starts when its arguments are written and its last result is read, which may be in the same memory.
    fn run(&self, stream: &Stream, arguments: &[Buffer<u32>], _: Pointer<u32>, count: usize) -> Result<Pointer<u32>> {
        let mut last = self.result.lock().unwrap_or_else(PoisonError::into_inner);
        synchronise()?;
        *last = None;
        let (length, dtype, gpu) = (self.room(count), self.dtypes.input, Some(self.ordinal));
        let lend = |buffer: &Buffer<u32>| Array {
            address: buffer.at(0).0,
            length,
            dtype,
            gpu,
            owner: Box::new(buffer.lend()),
        };
        let arrays = arguments.iter().map(lend).collect();
        let result = last.insert(self.callable.call(arrays, self.dtypes.output, Some(stream.as_inner() as u64))?);
        synchronise().map_err(faulted)?;
        Ok(Pointer(result.address, std::marker::PhantomData))
    }

    fn unwritten(&self, input: Input) -> Error {
        Error::not_repeatable(input)
    }
}
