//! Loading code and launching its kernels.
//!
//! Code is loaded as one of the driver's libraries, which cust lacks. The driver compiles those side by side, whereas
//! compiling a plain module holds up every other call.

use std::ffi::{CStr, CString, c_int};
use std::marker::PhantomData;
use std::ptr::null_mut;
use std::sync::{Arc, OnceLock};

use cust::stream::Stream;
use cust::sys::CUjit_option::{CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};

use super::driver::{
    Handle, check, cuLaunchKernel, cuLibraryGetModule, cuLibraryLoadData, cuLibraryUnload, cuModuleGetFunction,
};
use crate::device::launches::{Launch, THREADS};
use crate::error::{Error, Result};

/// The room for the compiler's messages.
const LOG: usize = 4096;

/// Loaded code. The context must be current whenever a module or one of its kernels is used.
pub struct Module {
    library: Handle,
    module: Handle,
    /// The driver may write here for as long as it has the library.
    log: Vec<u8>,
}

// SAFETY: the driver lets any thread use these handles.
unsafe impl Send for Module {}
// SAFETY: as above, and at the same time.
unsafe impl Sync for Module {}

impl Module {
    /// Loads PTX or machine code.
    pub fn load(image: impl AsRef<[u8]>) -> Result<Self> {
        let mut code = Self { library: null_mut(), module: null_mut(), log: vec![0; LOG] };
        let mut options = [CU_JIT_ERROR_LOG_BUFFER as c_int, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES as c_int];
        let mut values = [code.log.as_mut_ptr().cast(), (LOG - 1) as Handle];
        let (image, none) = ([image.as_ref(), &[0]].concat(), null_mut());
        // SAFETY: the image ends with a zero and is copied, and the log has the stated room and outlives the library.
        let loaded = unsafe {
            let (options, values) = (options.as_mut_ptr(), values.as_mut_ptr());
            check(cuLibraryLoadData(&mut code.library, image.as_ptr(), options, values, 2, none, none, 0))
                .and_then(|()| check(cuLibraryGetModule(&mut code.module, code.library)))
        };
        let log = CStr::from_bytes_until_nul(&code.log).unwrap_or_default().to_string_lossy();
        loaded.map_err(|error| Error::system(format!("the driver cannot load the code: {error}\n{log}").trim_end()))?;
        Ok(code)
    }

    /// The kernel that takes the parameters `L`.
    pub fn kernel<L: Launch>(&self) -> Result<Kernel<'_, L>> {
        self.kernel_named(L::KERNEL)
    }

    pub fn kernel_named<L>(&self, name: &str) -> Result<Kernel<'_, L>> {
        let (name, mut function) = (CString::new(name).unwrap_or_default(), null_mut());
        // SAFETY: the module is loaded, and the name ends with a zero.
        check(unsafe { cuModuleGetFunction(&mut function, self.module, name.as_ptr()) })?;
        Ok(Kernel(function, PhantomData))
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        if !self.library.is_null() {
            // SAFETY: the handles are not used again, and every launch is waited for before its caller returns.
            unsafe { cuLibraryUnload(self.library) };
        }
    }
}

/// Code that is loaded when it is first needed, since the driver may have to compile it.
#[derive(Default)]
pub struct LazyModule(OnceLock<Result<Module>>);

impl LazyModule {
    pub fn kernel<L: Launch, I: AsRef<[u8]>>(&self, image: impl FnOnce() -> Result<I>) -> Result<Kernel<'_, L>> {
        self.0.get_or_init(|| Module::load(image()?)).as_ref().map_err(Error::clone)?.kernel()
    }
}

/// A kernel whose parameters are an `L`.
pub struct Kernel<'a, L>(Handle, PhantomData<(&'a Module, L)>);

impl<L: Launch> Kernel<'_, L> {
    /// Starts `blocks` blocks of the usual size.
    ///
    /// # Safety
    /// The memory that the kernel uses has room for all that it does, and stays allocated until it has finished.
    pub unsafe fn launch(&self, stream: &Stream, blocks: usize, parameters: L) -> Result<()> {
        // SAFETY: the kernel was compiled against the declaration of `L`, and the caller vouches for the rest.
        unsafe { self.launch_untyped(stream, blocks, THREADS, &mut parameters.parameters()) }
    }
}

impl<L> Kernel<'_, L> {
    /// Starts `blocks` blocks of `threads`.
    ///
    /// # Safety
    /// As for [`Kernel::launch`], and `parameters` has the address of each of the kernel's.
    pub unsafe fn launch_untyped(
        &self,
        stream: &Stream,
        blocks: usize,
        threads: u32,
        parameters: &mut [Handle],
    ) -> Result<()> {
        let (blocks, stream, parameters) = (blocks as u32, stream.as_inner().cast(), parameters.as_mut_ptr());
        // SAFETY: the caller vouches for the parameters.
        check(unsafe { cuLaunchKernel(self.0, blocks, 1, 1, threads, 1, 1, 0, stream, parameters, null_mut()) })
    }
}

/// A kernel, and the module with its twin for the blocks of pointwise pieces. Each leaves the other's blocks alone.
pub struct Kernels<'a, L> {
    pub ordinary: Kernel<'a, L>,
    pub pointwise: Option<Arc<Module>>,
}

impl<L: Launch> Kernels<'_, L> {
    /// # Safety
    /// As for [`Kernel::launch`].
    pub unsafe fn launch(&self, stream: &Stream, blocks: usize, parameters: impl Fn() -> L) -> Result<()> {
        let pointwise = self.pointwise.as_ref().map(|module| module.kernel()).transpose()?;
        // SAFETY: the caller vouches for both.
        [&self.ordinary]
            .into_iter()
            .chain(&pointwise)
            .try_for_each(|kernel| unsafe { kernel.launch(stream, blocks, parameters()) })
    }
}
