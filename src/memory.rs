//! The process's allocators. A program may set them up as it starts; no result depends on that.

use std::ffi::c_void;

use libmimalloc_sys::{mi_free, mi_malloc, mi_realloc};

/// Memory of this size goes back to the system when it is freed. glibc would else keep up to 64 MiB for each thread.
const LARGE: i32 = 4 << 20;

/// Has MPFR use the quicker mimalloc, and glibc keep no large buffer for later.
///
/// # Safety
/// No number of GMP or MPFR exists yet, and no other thread runs.
pub unsafe fn set_up_allocators() {
    // SAFETY: the caller vouches that no thread allocates, and for GMP.
    unsafe {
        set_up_gmp();
        libc::mallopt(libc::M_MMAP_THRESHOLD, LARGE);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 2 * LARGE);
    }
}

/// The part that concerns only ulpmap's own copy of GMP and MPFR, which allocate every number.
///
/// # Safety
/// No number of theirs exists yet, and no other thread uses them.
pub unsafe fn set_up_gmp() {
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
    // SAFETY: the caller vouches that GMP has nothing of the old allocator's to free.
    unsafe { gmp_mpfr_sys::gmp::set_memory_functions(Some(allocate), Some(reallocate), Some(free)) };
}

/// GMP has no way to go on without the memory. A panic cannot leave the functions above, and so ends the process.
fn granted(memory: *mut c_void) -> *mut c_void {
    assert!(!memory.is_null(), "out of memory");
    memory
}
