//! Reusable memory on the GPU.

use std::marker::PhantomData;
use std::sync::{Arc, Mutex, PoisonError};

use cust::error::CudaError;
use cust::memory::DeviceBuffer;

use super::driver::{check, cuMemcpyDtoH_v2, cuMemcpyHtoD_v2, cuMemsetD8_v2};
use crate::abi::{Pointer, Shared};
use crate::error::{Error, Remedy, Result};
use crate::float::Dtype;

/// Room for `count` values whose pages are mapped already. Mapping them takes longer than a copy from the GPU, and
/// needs no hold on it.
pub fn mapped<T>(count: usize) -> Vec<T> {
    let mut room = Vec::with_capacity(count);
    room.spare_capacity_mut().fill_with(std::mem::MaybeUninit::zeroed);
    std::hint::black_box(room)
}

/// Device memory for values of one type. It only grows, since freeing memory waits for the whole GPU.
///
/// Its operations use the default stream, so they are in order with the kernels of every blocking stream.
pub struct Buffer<T>(Option<Arc<DeviceBuffer<u8>>>, PhantomData<T>);

/// The memory that another library has been lent. Only [`free_returned`] frees it, since that library may let go of it
/// on a thread that cannot call the driver.
static LENT: Mutex<Vec<Arc<DeviceBuffer<u8>>>> = Mutex::new(Vec::new());

/// Frees the memory that was lent, and that nothing uses any more.
pub fn free_returned() {
    LENT.lock().unwrap_or_else(PoisonError::into_inner).retain(|memory| Arc::strong_count(memory) > 1);
}

impl<T> Default for Buffer<T> {
    fn default() -> Self {
        Self(None, PhantomData)
    }
}

impl Buffer<u32> {
    /// Writes values as an array of their format.
    pub fn write_as(&mut self, values: &[f32], dtype: Dtype) -> Result<()> {
        let mut words = vec![0; (values.len() * dtype.bytes()).div_ceil(size_of::<u32>())];
        dtype.pack(values, bytemuck::cast_slice_mut(&mut words));
        self.write(&words)
    }

    /// The first `count` values of such an array.
    pub fn read_as(&self, count: usize, dtype: Dtype) -> Result<Vec<f32>> {
        assert!(count * dtype.bytes() <= self.capacity() * size_of::<u32>(), "a read lies within its buffer");
        // SAFETY: that was just checked.
        unsafe { read_as(self.at(0), count, dtype) }
    }
}

/// The first `count` values of an array of a format.
///
/// # Safety
/// The array has as many.
pub unsafe fn read_as(array: Pointer<u32>, count: usize, dtype: Dtype) -> Result<Vec<f32>> {
    let (mut bytes, mut values) = (vec![0u8; count * dtype.bytes()], vec![0.0; count]);
    // SAFETY: both sides hold this many bytes.
    check(unsafe { cuMemcpyDtoH_v2(bytes.as_mut_ptr().cast(), array.0, bytes.len()) })?;
    dtype.unpack(&bytes, &mut values);
    Ok(values)
}

impl<T: Shared> Buffer<T> {
    fn capacity(&self) -> usize {
        self.0.as_ref().map_or(0, |bytes| bytes.len() / size_of::<T>())
    }

    /// Makes room for `count` values. The contents are then undefined.
    pub fn reserve(&mut self, count: usize) -> Result<()> {
        if self.capacity() < count {
            self.0 = None;
            let bytes = count.next_power_of_two() * size_of::<T>();
            // SAFETY: values are read only after they were written.
            self.0 = Some(unsafe { DeviceBuffer::uninitialized(bytes) }.map(Arc::new).map_err(|error| {
                match error {
                    CudaError::OutOfMemory => {
                        Error::system(format!("the GPU lacks a further {} MiB of free memory", bytes.div_ceil(1 << 20)))
                            .with(Remedy::UseOtherGpu)
                    }
                    other => other.into(),
                }
            })?);
        }
        Ok(())
    }

    /// What keeps its memory from being freed.
    pub fn lend(&self) -> impl Send + use<T> {
        let mut lent = LENT.lock().unwrap_or_else(PoisonError::into_inner);
        let new = self.0.clone().filter(|memory| !lent.iter().any(|known| Arc::ptr_eq(known, memory)));
        lent.extend(new);
        self.0.clone()
    }

    /// The address of the value at `index`.
    pub fn at(&self, index: usize) -> Pointer<T> {
        let start = self.0.as_ref().map_or(0, |bytes| bytes.as_device_ptr().as_raw());
        Pointer(start + (index * size_of::<T>()) as u64, PhantomData)
    }

    pub fn write(&mut self, values: &[T]) -> Result<()> {
        if values.is_empty() {
            return Ok(());
        }
        self.reserve(values.len())?;
        // SAFETY: both sides hold at least this many bytes.
        check(unsafe { cuMemcpyHtoD_v2(self.at(0).0, values.as_ptr().cast(), size_of_val(values)) })
    }

    /// Makes the first `count` values all zero bits.
    pub fn clear(&mut self, count: usize) -> Result<()> {
        self.fill(0, count)
    }

    /// Sets each byte of the first `count` values.
    pub fn fill(&mut self, byte: u8, count: usize) -> Result<()> {
        self.reserve(count.max(1))?;
        // SAFETY: the buffer holds at least this many bytes.
        check(unsafe { cuMemsetD8_v2(self.at(0).0, byte, count * size_of::<T>()) })
    }

    /// The first `count` values, once every kernel has finished. They must have been written.
    pub fn read(&self, count: usize) -> Result<Vec<T>> {
        self.read_into(Vec::new(), count)
    }

    /// The same, in a vector from [`mapped`].
    pub fn read_into(&self, mut values: Vec<T>, count: usize) -> Result<Vec<T>> {
        assert!(count <= self.capacity(), "a read lies within its buffer");
        values.clear();
        values.reserve_exact(count);
        // SAFETY: both sides hold this many values, and the types that are read are valid for any bits.
        unsafe {
            check(cuMemcpyDtoH_v2(values.as_mut_ptr().cast(), self.at(0).0, count * size_of::<T>()))?;
            values.set_len(count);
        }
        Ok(values)
    }
}
