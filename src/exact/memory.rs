//! A quicker allocator for MPFR, which allocates every number. An enclosure is then proved about a fifth sooner.

use std::ffi::c_void;

use libmimalloc_sys::{mi_free, mi_malloc, mi_realloc};

/// Has GMP and MPFR allocate with mimalloc. Rust's large buffers stay with the system, which returns them sooner.
///
/// # Safety
/// No number of GMP or MPFR exists yet, and no other thread runs.
pub unsafe fn allocate_with_mimalloc() {
    extern "C" fn allocate(size: usize) -> *mut c_void {
        // SAFETY: any size may be asked for.
        granted(unsafe { mi_malloc(size) })
    }
    unsafe extern "C" fn reallocate(memory: *mut c_void, _: usize, size: usize) -> *mut c_void {
        // SAFETY: GMP passes only memory that these functions gave it.
        granted(unsafe { mi_realloc(memory, size) })
    }
    unsafe extern "C" fn free(memory: *mut c_void, _: usize) {
        // SAFETY: as above.
        unsafe { mi_free(memory) }
    }
    // SAFETY: the caller vouches that nothing of the old allocator's is left to free.
    unsafe { gmp_mpfr_sys::gmp::set_memory_functions(Some(allocate), Some(reallocate), Some(free)) }
}

/// GMP has no way to go on without the memory. A panic cannot leave the functions above, and so ends the process.
fn granted(memory: *mut c_void) -> *mut c_void {
    assert!(!memory.is_null(), "out of memory");
    memory
}
