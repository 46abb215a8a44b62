//! What ulpmap needs of the driver beyond cust: its own error codes and log, and reusable buffers.

use std::borrow::Cow;
use std::ffi::{CStr, CString, c_int, c_void};
use std::marker::PhantomData;
use std::sync::OnceLock;

use cust::context::Context;
use cust::device::Device;
use cust::error::CudaError;
use cust::memory::{DeviceBuffer, DeviceCopy};
use cust::stream::Stream;
use cust::sys;

use super::abi::THREADS;
use crate::error::{Error, Result};

/// The driver's functions with an integer status. cust's enum stops at CUDA 11, and a later code in it, such as that
/// of a GPU in exclusive use, would be undefined behaviour.
mod raw {
    use std::ffi::{c_char, c_int, c_uint, c_void};

    use cust::sys::{CUcontext, CUfunction, CUjit_option, CUmodule, CUstream};

    pub const SUCCESS: c_int = 0;
    pub const OUT_OF_MEMORY: c_int = 2;
    pub const NO_DEVICE: c_int = 100;

    unsafe extern "C" {
        pub safe fn cuInit(flags: c_uint) -> c_int;
        pub fn cuGetErrorString(status: c_int, text: &mut *const c_char) -> c_int;
        pub fn cuDevicePrimaryCtxRetain(context: &mut CUcontext, device: c_int) -> c_int;
        pub fn cuDevicePrimaryCtxRelease_v2(device: c_int) -> c_int;
        pub fn cuModuleLoadDataEx(
            module: &mut CUmodule,
            image: *const c_void,
            count: c_uint,
            options: *mut CUjit_option,
            values: *mut *mut c_void,
        ) -> c_int;
        pub fn cuModuleGetFunction(function: &mut CUfunction, module: CUmodule, name: *const c_char) -> c_int;
        pub fn cuModuleUnload(module: CUmodule) -> c_int;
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

fn check(status: c_int) -> Result<()> {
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
            raw::cuModuleLoadDataEx(&mut module, image.as_ptr().cast(), 2, options.as_mut_ptr(), values.as_mut_ptr())
        };
        let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy();
        check(status)
            .map_err(|error| Error::system(format!("the driver cannot load the code: {error}\n{log}").trim_end()))?;
        Ok(Self(module))
    }

    pub fn kernel(&self, name: &str) -> Result<Kernel<'_>> {
        let (name, mut function) = (CString::new(name).unwrap_or_default(), std::ptr::null_mut());
        // SAFETY: the module is loaded, and the name ends with a zero.
        check(unsafe { raw::cuModuleGetFunction(&mut function, self.0, name.as_ptr()) })?;
        Ok(Kernel(function, PhantomData))
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        // SAFETY: the handle is not used again, and every launch is waited for before its caller returns.
        unsafe { raw::cuModuleUnload(self.0) };
    }
}

/// Code that is loaded when it is first needed, since the driver may have to compile it.
pub struct LazyModule {
    image: Cow<'static, [u8]>,
    module: OnceLock<Result<Module>>,
}

impl LazyModule {
    pub fn new(image: impl Into<Cow<'static, [u8]>>) -> Self {
        Self { image: image.into(), module: OnceLock::new() }
    }

    pub fn kernel(&self, name: &str) -> Result<Kernel<'_>> {
        self.module.get_or_init(|| Module::load(&self.image)).as_ref().map_err(Error::clone)?.kernel(name)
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
            raw::cuLaunchKernel(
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
        assert!(count <= self.0.as_ref().map_or(0, |buffer| buffer.len()), "a read lies within its buffer");
        let mut values = Vec::<T>::with_capacity(count);
        // SAFETY: both sides hold this many values, and the types that are read are valid for any bits.
        unsafe {
            check(raw::cuMemcpyDtoH_v2(values.as_mut_ptr().cast(), self.address(0), count * size_of::<T>()))?;
            values.set_len(count);
        }
        Ok(values)
    }
}
