//! The driver's functions, for cust and for ulpmap. Each forwards to `libcuda.so.1`, so the program does not link to it.
//!
//! cust's enum of statuses stops at CUDA 11, and a later one in it would be undefined behaviour. So cust sees only
//! success, a lack of memory, and `UNKNOWN`. The true status is kept aside for the message.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::sync::LazyLock;

use cust::error::CudaError;

use crate::device::setup::DRIVER;
use crate::error::{Error, Remedy, Result};

pub type Handle = *mut c_void;

const SUCCESS: c_int = 0;
const OUT_OF_MEMORY: c_int = 2;
const NO_DEVICE: c_int = 100;
const UNKNOWN: c_int = 999;
/// No driver gives this. It stands for a function that the driver lacks.
const MISSING: c_int = -1;

/// The free memory that is enough for the context and the smallest buffers. An H200 runs with 620, and not with 560.
const LEAST_MEMORY_MIB: usize = 700;

thread_local!(static LAST_FAILURE: Cell<c_int> = const { Cell::new(UNKNOWN) });

/// The status as cust may see it.
fn screened(status: c_int) -> c_int {
    if status == SUCCESS {
        return SUCCESS;
    }
    LAST_FAILURE.set(status);
    if status == OUT_OF_MEMORY { status } else { UNKNOWN }
}

macro_rules! forwarded {
    ($($name:ident($($parameter:ident: $type:ty),*);)*) => {$(
        /// # Safety
        /// As for the driver's function of this name.
        #[unsafe(no_mangle)]
        #[allow(clippy::too_many_arguments)]
        pub unsafe extern "C" fn $name($($parameter: $type),*) -> c_int {
            static FUNCTION: LazyLock<Option<unsafe extern "C" fn($($type),*) -> c_int>> =
                // SAFETY: this is the function's type in cuda.h, and the library is never unloaded.
                LazyLock::new(|| unsafe { DRIVER.as_ref()?.get(stringify!($name)) }.ok().map(|function| *function));
            // SAFETY: the caller vouches for the arguments.
            screened(FUNCTION.map_or(MISSING, |function| unsafe { function($($parameter),*) }))
        }
    )*};
}

forwarded! {
    cuInit(flags: c_uint);
    cuGetErrorString(status: c_int, text: *mut *const c_char);
    cuDriverGetVersion(version: *mut c_int);
    cuDeviceGetCount(count: *mut c_int);
    cuDeviceGet(device: *mut c_int, ordinal: c_int);
    cuDeviceGetName(name: *mut c_char, length: c_int, device: c_int);
    cuDeviceGetAttribute(value: *mut c_int, attribute: c_int, device: c_int);
    cuDevicePrimaryCtxRetain(context: *mut Handle, device: c_int);
    cuDevicePrimaryCtxRelease_v2(device: c_int);
    cuCtxSetCurrent(context: Handle);
    cuCtxSynchronize();
    cuMemGetInfo_v2(free: *mut usize, total: *mut usize);
    cuMemAlloc_v2(address: *mut u64, bytes: usize);
    cuMemFree_v2(address: u64);
    cuMemcpyHtoD_v2(to: u64, from: *const c_void, bytes: usize);
    cuMemcpyDtoDAsync_v2(to: u64, from: u64, bytes: usize, stream: Handle);
    cuMemcpyDtoH_v2(to: *mut c_void, from: u64, bytes: usize);
    cuMemsetD8_v2(to: u64, value: u8, bytes: usize);
    cuMemsetD8Async(to: u64, value: u8, bytes: usize, stream: Handle);
    cuStreamCreateWithPriority(stream: *mut Handle, flags: c_uint, priority: c_int);
    cuStreamSynchronize(stream: Handle);
    cuStreamDestroy_v2(stream: Handle);
    cuLibraryLoadData(
        library: *mut Handle, image: *const u8, options: *mut c_int, values: *mut Handle, count: c_uint,
        library_options: Handle, library_values: Handle, library_count: c_uint
    );
    cuLibraryGetModule(module: *mut Handle, library: Handle);
    cuLibraryUnload(library: Handle);
    cuModuleGetFunction(function: *mut Handle, module: Handle, name: *const c_char);
    cuLaunchKernel(
        function: Handle, blocks_x: c_uint, blocks_y: c_uint, blocks_z: c_uint, threads_x: c_uint, threads_y: c_uint,
        threads_z: c_uint, shared_bytes: c_uint, stream: Handle, parameters: *mut Handle, extra: *mut Handle
    );
}

/// The error for this thread's last call that failed.
fn last_failure() -> Error {
    let status = LAST_FAILURE.get();
    let (message, remedy) = match status {
        OUT_OF_MEMORY => (format!("the GPU needs about {LEAST_MEMORY_MIB} MiB of free memory"), Remedy::UseOtherGpu),
        NO_DEVICE => ("the NVIDIA driver sees no GPU; check CUDA_VISIBLE_DEVICES".into(), Remedy::UseHost),
        MISSING => ("the NVIDIA driver is missing, or older than CUDA 12; update it".into(), Remedy::UseHost),
        _ => {
            let mut text = std::ptr::null();
            // SAFETY: the driver stores the address of a static string, or leaves it null.
            let text = unsafe {
                cuGetErrorString(status, &mut text);
                text.as_ref().map_or("unknown error".into(), |text| CStr::from_ptr(text).to_string_lossy())
            };
            return Error::system(format!("the GPU failed: {text} (error {status})"));
        }
    };
    Error::system(message).with(remedy)
}

impl From<CudaError> for Error {
    fn from(_: CudaError) -> Self {
        last_failure()
    }
}

/// The result of calling one of the functions above.
pub fn check(status: c_int) -> Result<()> {
    if status == SUCCESS { Ok(()) } else { Err(last_failure()) }
}

pub fn start() -> Result<()> {
    cust::init(cust::CudaFlags::empty()).map_err(Error::from).map_err(|error| match error.remedy() {
        Some(_) => error,
        None => Error::system(format!("cannot start the NVIDIA driver: {error}; check that nvidia-smi works"))
            .with(Remedy::UseHost),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_status_that_cust_lacks_never_reaches_it_but_is_reported() {
        const DEVICE_UNAVAILABLE: c_int = 46;
        assert_eq!([SUCCESS, OUT_OF_MEMORY, MISSING, DEVICE_UNAVAILABLE].map(screened), [0, 2, 999, 999]);
        assert!(Error::from(CudaError::UnknownError).to_string().contains("(error 46)"));
    }
}
