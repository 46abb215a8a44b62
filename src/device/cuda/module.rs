//! Loading code and launching its kernels.
//!
//! Code is loaded as one of the driver's libraries. It compiles those side by side, whereas compiling a plain module
//! holds up every other call.

use std::borrow::Cow;
use std::ffi::{CStr, CString, c_int, c_uint, c_void};
use std::marker::PhantomData;
use std::ptr::null_mut;
use std::sync::{LazyLock, OnceLock};

use cust::memory::DeviceCopy;
use cust::stream::Stream;
use cust::sys::{self, CUjit_option};

use super::abi::THREADS;
use super::driver::{check, raw};
use crate::error::{Error, Result};

type Handle = *mut c_void;

/// The driver's functions for libraries. They are looked up, so that the program starts where a driver lacks them.
struct Libraries {
    load: unsafe extern "C" fn(
        &mut Handle,
        *const u8,
        *mut CUjit_option,
        *mut Handle,
        c_uint,
        Handle,
        Handle,
        c_uint,
    ) -> c_int,
    module: unsafe extern "C" fn(&mut sys::CUmodule, Handle) -> c_int,
    unload: unsafe extern "C" fn(Handle) -> c_int,
}

static LIBRARIES: LazyLock<Option<Libraries>> = LazyLock::new(|| {
    let program = libloading::os::unix::Library::this();
    // SAFETY: these are the types in cuda.h. The program is linked to the driver, so the functions stay loaded.
    unsafe {
        Some(Libraries {
            load: *program.get("cuLibraryLoadData").ok()?,
            module: *program.get("cuLibraryGetModule").ok()?,
            unload: *program.get("cuLibraryUnload").ok()?,
        })
    }
});

/// The room for the compiler's messages.
const LOG: usize = 4096;

/// Loaded code. The context must be current whenever a module or one of its kernels is used.
pub struct Module {
    driver: &'static Libraries,
    library: Handle,
    module: sys::CUmodule,
    /// The driver may write here for as long as it has the library.
    log: Vec<u8>,
}

// SAFETY: the driver lets any thread use these handles.
unsafe impl Send for Module {}
// SAFETY: as above, and at the same time.
unsafe impl Sync for Module {}

impl Module {
    /// Loads PTX or machine code.
    pub fn load(image: &[u8]) -> Result<Self> {
        use CUjit_option::{CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
        let driver = LIBRARIES
            .as_ref()
            .ok_or_else(|| Error::system("the NVIDIA driver is older than CUDA 12; update it, or use --on host"))?;
        let mut own = Self { driver, library: null_mut(), module: null_mut(), log: vec![0; LOG] };
        let mut options = [CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
        let mut values = [own.log.as_mut_ptr().cast(), (LOG - 1) as Handle];
        let (image, none) = ([image, &[0]].concat(), null_mut());
        // SAFETY: the image ends with a zero and is copied, and the log has the stated room and outlives the library.
        let loaded = unsafe {
            check((driver.load)(
                &mut own.library,
                image.as_ptr(),
                options.as_mut_ptr(),
                values.as_mut_ptr(),
                2,
                none,
                none,
                0,
            ))
            .and_then(|()| check((driver.module)(&mut own.module, own.library)))
        };
        let log = CStr::from_bytes_until_nul(&own.log).unwrap_or_default().to_string_lossy();
        loaded.map_err(|error| Error::system(format!("the driver cannot load the code: {error}\n{log}").trim_end()))?;
        Ok(own)
    }

    pub fn kernel(&self, name: &str) -> Result<Kernel<'_>> {
        let (name, mut function) = (CString::new(name).unwrap_or_default(), null_mut());
        // SAFETY: the module is loaded, and the name ends with a zero.
        check(unsafe { raw::cuModuleGetFunction(&mut function, self.module, name.as_ptr()) })?;
        Ok(Kernel(function, PhantomData))
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        if !self.library.is_null() {
            // SAFETY: the handles are not used again, and every launch is waited for before its caller returns.
            unsafe { (self.driver.unload)(self.library) };
        }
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
        let (blocks, none) = (blocks as u32, null_mut());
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
