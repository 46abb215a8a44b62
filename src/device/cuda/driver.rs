//! What ulpmap needs of the driver beyond cust: modules that report the driver's own log, and reusable buffers.

use std::ffi::{CStr, CString, c_void};
use std::marker::PhantomData;

use cust::error::CudaError;
use cust::memory::{DeviceBuffer, DeviceCopy};
use cust::stream::Stream;
use cust::sys;

use super::abi::THREADS;
use crate::error::{Error, Result};

impl From<CudaError> for Error {
    fn from(error: CudaError) -> Self {
        Self::system(format!("the GPU failed: {error} ({error:?})"))
    }
}

fn check(status: sys::CUresult) -> Result<()> {
    if status == sys::CUresult::CUDA_SUCCESS {
        return Ok(());
    }
    let mut text = std::ptr::null();
    // SAFETY: the driver stores the address of a static string, or leaves it null.
    let text = unsafe {
        sys::cuGetErrorString(status, &mut text);
        text.as_ref().map(|text| CStr::from_ptr(text).to_string_lossy())
    };
    Err(Error::system(format!("the GPU failed: {}", text.unwrap_or("unknown error".into()))))
}

/// Loaded code. The context must be current whenever a module or one of its kernels is used.
pub struct Module(sys::CUmodule);

// SAFETY: the driver lets any thread use a module's handle.
unsafe impl Send for Module {}
// SAFETY: as above, and at the same time.
unsafe impl Sync for Module {}

impl Module {
    /// Loads PTX or machine code.
    pub fn load(image: &[u8]) -> Result<Self> {
        use sys::CUjit_option::{CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
        let (image, mut log, mut module) = ([image, &[0]].concat(), [0u8; 4096], std::ptr::null_mut());
        let mut options = [CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
        let mut values = [log.as_mut_ptr().cast(), (log.len() - 1) as *mut c_void];
        // SAFETY: the image ends with a zero, and the log has the stated room. Both outlive the call.
        let status = unsafe {
            sys::cuModuleLoadDataEx(&mut module, image.as_ptr().cast(), 2, options.as_mut_ptr(), values.as_mut_ptr())
        };
        let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy();
        check(status)
            .map_err(|error| Error::system(format!("the driver cannot load the code: {error}\n{log}").trim_end()))?;
        Ok(Self(module))
    }

    pub fn kernel(&self, name: &str) -> Result<Kernel<'_>> {
        let (name, mut function) = (CString::new(name).unwrap_or_default(), std::ptr::null_mut());
        // SAFETY: the module is loaded, and the name ends with a zero.
        check(unsafe { sys::cuModuleGetFunction(&mut function, self.0, name.as_ptr()) })?;
        Ok(Kernel(function, PhantomData))
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        // SAFETY: the handle is not used again, and every launch is waited for before its caller returns.
        unsafe { sys::cuModuleUnload(self.0) };
    }
}

pub struct Kernel<'a>(sys::CUfunction, PhantomData<&'a Module>);

/// The address of a kernel's parameter.
pub fn parameter<T: DeviceCopy>(value: &T) -> *mut c_void {
    std::ptr::from_ref(value).cast_mut().cast()
}

impl Kernel<'_> {
    /// Starts `blocks` blocks of the usual size.
    ///
    /// # Safety
    /// The parameters have the kernel's types, and the memory that it uses stays allocated until it has finished.
    pub unsafe fn launch(&self, stream: &Stream, blocks: usize, parameters: &mut [*mut c_void]) -> Result<()> {
        // SAFETY: the caller vouches for the same.
        unsafe { self.launch_with(stream, blocks, THREADS, parameters) }
    }

    /// Starts `blocks` blocks of `threads`.
    ///
    /// # Safety
    /// As for [`Kernel::launch`].
    pub unsafe fn launch_with(
        &self,
        stream: &Stream,
        blocks: usize,
        threads: u32,
        parameters: &mut [*mut c_void],
    ) -> Result<()> {
        let (blocks, none) = (blocks as u32, std::ptr::null_mut());
        // SAFETY: the caller vouches for the parameters.
        check(unsafe {
            sys::cuLaunchKernel(
                self.0,
                blocks,
                1,
                1,
                threads,
                1,
                1,
                0,
                stream.as_inner(),
                parameters.as_mut_ptr(),
                none,
            )
        })
    }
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
                    "the GPU lacks a further {} MiB of free memory; stop another program on it, or choose another with --on cuda:N",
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
        self.reserve(values.len())?;
        // SAFETY: both sides hold at least this many bytes.
        check(unsafe { sys::cuMemcpyHtoD_v2(self.address(0), values.as_ptr().cast(), size_of_val(values)) })
    }

    /// Makes the first `count` values all zero bits.
    pub fn clear(&mut self, count: usize) -> Result<()> {
        self.reserve(count)?;
        // SAFETY: the buffer holds at least this many bytes.
        check(unsafe { sys::cuMemsetD8_v2(self.address(0), 0, count * size_of::<T>()) })
    }

    /// The first `count` values, once every kernel has finished. They must have been written.
    pub fn read(&self, count: usize) -> Result<Vec<T>> {
        assert!(count <= self.0.as_ref().map_or(0, |buffer| buffer.len()), "a read lies within its buffer");
        let mut values = Vec::<T>::with_capacity(count);
        // SAFETY: both sides hold this many values, and the types that are read are valid for any bits.
        unsafe {
            check(sys::cuMemcpyDtoH_v2(values.as_mut_ptr().cast(), self.address(0), count * size_of::<T>()))?;
            values.set_len(count);
        }
        Ok(values)
    }
}
