//! What ulpmap needs of the driver beyond cust: its own error codes, and reusable buffers.

use std::ffi::{CStr, c_int};

use cust::context::Context;
use cust::device::Device;
use cust::error::CudaError;
use cust::memory::{DeviceBuffer, DeviceCopy};
use cust::stream::Stream;

use crate::error::{Error, Result};

/// The driver's functions with an integer status. cust's enum stops at CUDA 11, and a later code in it, such as that
/// of a GPU in exclusive use, would be undefined behaviour.
pub(super) mod raw {
    use std::ffi::{c_char, c_int, c_uint, c_void};

    use cust::sys::{CUcontext, CUfunction, CUmodule, CUstream};

    pub const SUCCESS: c_int = 0;
    pub const OUT_OF_MEMORY: c_int = 2;
    pub const NO_DEVICE: c_int = 100;

    unsafe extern "C" {
        pub safe fn cuInit(flags: c_uint) -> c_int;
        pub fn cuGetErrorString(status: c_int, text: &mut *const c_char) -> c_int;
        pub fn cuDevicePrimaryCtxRetain(context: &mut CUcontext, device: c_int) -> c_int;
        pub fn cuDevicePrimaryCtxRelease_v2(device: c_int) -> c_int;
        pub fn cuModuleGetFunction(function: &mut CUfunction, module: CUmodule, name: *const c_char) -> c_int;
        pub fn cuLaunchKernel(
            function: CUfunction,
            blocks_x: c_uint,
            blocks_y: c_uint,
            blocks_z: c_uint,
            threads_x: c_uint,
            threads_y: c_uint,
            threads_z: c_uint,
            shared_bytes: c_uint,
            stream: CUstream,
            parameters: *mut *mut c_void,
            extra: *mut *mut c_void,
        ) -> c_int;
        pub fn cuStreamSynchronize(stream: CUstream) -> c_int;
        pub fn cuMemcpyHtoD_v2(to: u64, from: *const c_void, bytes: usize) -> c_int;
        pub fn cuMemcpyDtoH_v2(to: *mut c_void, from: u64, bytes: usize) -> c_int;
        pub fn cuMemsetD8_v2(to: u64, value: u8, bytes: usize) -> c_int;
    }
}

/// The free memory that is enough for the context and the smallest buffers. An H200 runs with 620, and not with 560.
const LEAST_MEMORY_MIB: usize = 700;
const FREE_SOME: &str = "stop another program on it, or choose another with --on cuda:N";

impl From<CudaError> for Error {
    fn from(error: CudaError) -> Self {
        failure(error as c_int)
    }
}

/// The driver's own words for a status.
fn describe(status: c_int) -> String {
    let mut text = std::ptr::null();
    // SAFETY: the driver stores the address of a static string, or leaves it null.
    let text = unsafe {
        raw::cuGetErrorString(status, &mut text);
        text.as_ref().map(|text| CStr::from_ptr(text).to_string_lossy())
    };
    format!("{} (error {status})", text.unwrap_or("unknown error".into()))
}

fn failure(status: c_int) -> Error {
    Error::system(match status {
        raw::OUT_OF_MEMORY => format!("the GPU needs about {LEAST_MEMORY_MIB} MiB of free memory; {FREE_SOME}"),
        _ => format!("the GPU failed: {}", describe(status)),
    })
}

pub(super) fn check(status: c_int) -> Result<()> {
    if status == raw::SUCCESS { Ok(()) } else { Err(failure(status)) }
}

/// Starts the driver.
pub fn start() -> Result<()> {
    match raw::cuInit(0) {
        raw::SUCCESS => Ok(()),
        raw::NO_DEVICE => {
            Err(Error::system("the NVIDIA driver sees no GPU; check CUDA_VISIBLE_DEVICES, or use --on host"))
        }
        status => Err(Error::system(format!(
            "cannot start the NVIDIA driver: {}; check that nvidia-smi works, or use --on host",
            describe(status)
        ))),
    }
}

/// The card's primary context, made current. The call that creates it is the one that finds a card busy or full.
pub fn context(card: Device) -> Result<Context> {
    // SAFETY: the driver is started, and the card is one of its own.
    check(unsafe { raw::cuDevicePrimaryCtxRetain(&mut std::ptr::null_mut(), card.as_raw()) })?;
    let context = Context::new(card);
    // SAFETY: this undoes the call above. cust holds the context on its own account.
    unsafe { raw::cuDevicePrimaryCtxRelease_v2(card.as_raw()) };
    Ok(context?)
}

/// Waits for the stream's kernels, and gives their fault if they had one.
pub fn synchronize(stream: &Stream) -> Result<()> {
    // SAFETY: the stream lives.
    check(unsafe { raw::cuStreamSynchronize(stream.as_inner()) })
}

/// Room for `count` values whose pages are mapped already. Mapping them takes longer than a copy from the GPU, and
/// needs no hold on it.
pub fn landing<T>(count: usize) -> Vec<T> {
    let mut room = Vec::with_capacity(count);
    room.spare_capacity_mut().fill_with(std::mem::MaybeUninit::zeroed);
    std::hint::black_box(room)
}

/// Device memory for values of one type. It only grows, since freeing memory waits for the whole GPU.
///
/// Its operations use the default stream, so they are in order with the kernels of every blocking stream.
pub struct Buffer<T: DeviceCopy>(Option<DeviceBuffer<T>>);

impl<T: DeviceCopy> Default for Buffer<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T: DeviceCopy> Buffer<T> {
    /// Makes room for `count` values. The contents are then undefined.
    pub fn reserve(&mut self, count: usize) -> Result<()> {
        if self.0.as_ref().is_none_or(|buffer| buffer.len() < count) {
            self.0 = None;
            let count = count.next_power_of_two();
            // SAFETY: values are read only after they were written.
            self.0 = Some(unsafe { DeviceBuffer::uninitialized(count) }.map_err(|error| match error {
                CudaError::OutOfMemory => Error::system(format!(
                    "the GPU lacks a further {} MiB of free memory; {FREE_SOME}",
                    (count * size_of::<T>()).div_ceil(1 << 20)
                )),
                other => other.into(),
            })?);
        }
        Ok(())
    }

    /// The device address of the value at `index`.
    pub fn address(&self, index: usize) -> u64 {
        self.0.as_ref().map_or(0, |buffer| buffer.as_device_ptr().as_raw()) + (index * size_of::<T>()) as u64
    }

    pub fn write(&mut self, values: &[T]) -> Result<()> {
        if values.is_empty() {
            return Ok(());
        }
        self.reserve(values.len())?;
        // SAFETY: both sides hold at least this many bytes.
        check(unsafe { raw::cuMemcpyHtoD_v2(self.address(0), values.as_ptr().cast(), size_of_val(values)) })
    }

    /// Makes the first `count` values all zero bits.
    pub fn clear(&mut self, count: usize) -> Result<()> {
        self.reserve(count)?;
        // SAFETY: the buffer holds at least this many bytes.
        check(unsafe { raw::cuMemsetD8_v2(self.address(0), 0, count * size_of::<T>()) })
    }

    /// The first `count` values, once every kernel has finished. They must have been written.
    pub fn read(&self, count: usize) -> Result<Vec<T>> {
        self.read_into(Vec::new(), count)
    }

    /// The same, in a vector from [`landing`].
    pub fn read_into(&self, mut values: Vec<T>, count: usize) -> Result<Vec<T>> {
        assert!(count <= self.0.as_ref().map_or(0, |buffer| buffer.len()), "a read lies within its buffer");
        values.clear();
        values.reserve_exact(count);
        // SAFETY: both sides hold this many values, and the types that are read are valid for any bits.
        unsafe {
            check(raw::cuMemcpyDtoH_v2(values.as_mut_ptr().cast(), self.address(0), count * size_of::<T>()))?;
            values.set_len(count);
        }
        Ok(values)
    }
}
