//! DLPack, by which the array libraries share memory. The structs are those of `dlpack.h`, version 1.

use std::ffi::{CStr, c_void};
use std::ptr::null_mut;
use std::sync::{Mutex, PoisonError};

use pyo3::exceptions::PyBufferError;
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::error::{Error, Result};
use crate::float::Dtype;
use crate::subject::Array;

const CPU: i32 = 1;
const CUDA: i32 = 2;
/// The host's memory too, but locked for a GPU.
const CUDA_HOST: i32 = 3;

/// The kinds of number, by their codes.
const KINDS: [&str; 7] = ["int", "uint", "float", "handle", "bfloat", "complex", "bool"];
const UINT: u8 = 1;

#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
struct DataType {
    code: u8,
    bits: u8,
    lanes: u16,
}

impl DataType {
    fn of(dtype: Dtype) -> Self {
        let code = match dtype {
            Dtype::F32 | Dtype::F16 | Dtype::Tf32 => 2,
            Dtype::Bf16 => 4,
            Dtype::E4m3 => 10,
            Dtype::E5m2 => 12,
        };
        Self { code, bits: 8 * dtype.bytes() as u8, lanes: 1 }
    }

    fn name(self) -> String {
        let known = Dtype::ALL.into_iter().find(|&dtype| Self::of(dtype) == self).map(|dtype| dtype.to_string());
        known.unwrap_or_else(|| {
            format!("{}{}", KINDS.get(usize::from(self.code)).unwrap_or(&"another float"), self.bits)
        })
    }
}

#[repr(C)]
struct Tensor {
    data: *mut c_void,
    device: [i32; 2],
    ndim: i32,
    dtype: DataType,
    shape: *mut i64,
    strides: *mut i64,
    byte_offset: u64,
}

#[repr(C)]
struct Unversioned {
    tensor: Tensor,
    context: *mut c_void,
    deleter: Option<unsafe extern "C" fn(*mut Self)>,
}

#[repr(C)]
struct Versioned {
    version: [u32; 2],
    context: *mut c_void,
    deleter: Option<unsafe extern "C" fn(*mut Self)>,
    flags: u64,
    tensor: Tensor,
}

/// A tensor with what frees it. Libraries take either kind, and NumPy may write only to the newer.
trait Managed: Sized + 'static {
    /// The name of its capsule, and the name that the one who takes it gives that.
    const NAMES: [&CStr; 2];

    fn new(tensor: Tensor, deleter: unsafe extern "C" fn(*mut Self)) -> Self;
    fn parts(&self) -> (&Tensor, Option<unsafe extern "C" fn(*mut Self)>);
}

impl Managed for Unversioned {
    const NAMES: [&CStr; 2] = [c"dltensor", c"used_dltensor"];

    fn new(tensor: Tensor, deleter: unsafe extern "C" fn(*mut Self)) -> Self {
        Self { tensor, context: null_mut(), deleter: Some(deleter) }
    }

    fn parts(&self) -> (&Tensor, Option<unsafe extern "C" fn(*mut Self)>) {
        (&self.tensor, self.deleter)
    }
}

impl Managed for Versioned {
    const NAMES: [&CStr; 2] = [c"dltensor_versioned", c"used_dltensor_versioned"];

    fn new(tensor: Tensor, deleter: unsafe extern "C" fn(*mut Self)) -> Self {
        Self { version: [1, 1], context: null_mut(), deleter: Some(deleter), flags: 0, tensor }
    }

    fn parts(&self) -> (&Tensor, Option<unsafe extern "C" fn(*mut Self)>) {
        (&self.tensor, self.deleter)
    }
}

/// A tensor that this side owns, and frees when it is dropped.
struct Owned<M: Managed>(*mut M);

// SAFETY: DLPack lets any thread call a deleter.
unsafe impl<M: Managed> Send for Owned<M> {}

impl<M: Managed> Drop for Owned<M> {
    fn drop(&mut self) {
        // SAFETY: the tensor lives until its deleter is called, which is here alone.
        unsafe { (*self.0).parts().1.into_iter().for_each(|delete| delete(self.0)) }
    }
}

/// One of ulpmap's arrays, with all that its tensor points to.
#[repr(C)]
struct Lent<M> {
    managed: M,
    shape_and_stride: [i64; 2],
    array: Array,
}

fn capsule<M: Managed>(py: Python<'_>, array: Array, dtype: DataType) -> PyResult<Bound<'_, PyAny>> {
    unsafe extern "C" fn delete<M>(managed: *mut M) {
        // SAFETY: it is the first field of a box that was leaked below.
        drop(unsafe { Box::from_raw(managed.cast::<Lent<M>>()) });
    }
    unsafe extern "C" fn drop_unless_taken<M: Managed>(capsule: *mut ffi::PyObject) {
        // SAFETY: a capsule that still has its first name still owns its tensor.
        unsafe {
            if ffi::PyCapsule_IsValid(capsule, M::NAMES[0].as_ptr()) == 1 {
                drop(Owned::<M>(ffi::PyCapsule_GetPointer(capsule, M::NAMES[0].as_ptr()).cast()));
            }
        }
    }
    let lent = Box::into_raw(Box::<Lent<M>>::new_uninit()).cast::<Lent<M>>();
    // SAFETY: the box has room for the value, and the tensor points into it.
    unsafe {
        let (shape, data) = ((&raw mut (*lent).shape_and_stride).cast::<i64>(), array.address as *mut c_void);
        let tensor =
            Tensor { data, device: device(array.gpu), ndim: 1, dtype, shape, strides: shape.add(1), byte_offset: 0 };
        lent.write(Lent { managed: M::new(tensor, delete::<M>), shape_and_stride: [array.length as i64, 1], array });
        Bound::from_owned_ptr_or_err(
            py,
            ffi::PyCapsule_New(lent.cast(), M::NAMES[0].as_ptr(), Some(drop_unless_taken::<M>)),
        )
    }
}

fn device(gpu: Option<u32>) -> [i32; 2] {
    gpu.map_or([CPU, 0], |ordinal| [CUDA, ordinal as i32])
}

/// An argument, which a library takes with its `from_dlpack`. It is written already, so no stream need wait for it.
#[pyclass(frozen, module = "ulpmap._native")]
pub struct Argument {
    array: Mutex<Option<Array>>,
    device: [i32; 2],
    dtype: DataType,
}

impl Argument {
    /// `as_bits` is for a library that cannot take the format by DLPack.
    pub fn new(array: Array, as_bits: bool) -> Self {
        Self { device: device(array.gpu), dtype: data_type(array.dtype, as_bits), array: Some(array).into() }
    }
}

fn data_type(dtype: Dtype, as_bits: bool) -> DataType {
    let own = DataType::of(dtype);
    if as_bits && ![Dtype::F32, Dtype::F16, Dtype::Tf32].contains(&dtype) {
        DataType { code: UINT, ..own }
    } else {
        own
    }
}

#[pymethods]
impl Argument {
    fn __dlpack_device__(&self) -> (i32, i32) {
        self.device.into()
    }

    #[pyo3(signature = (*, max_version = None, **_others))]
    fn __dlpack__<'py>(
        &self,
        py: Python<'py>,
        max_version: Option<(u32, u32)>,
        _others: Option<Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let array = self.array.lock().unwrap_or_else(PoisonError::into_inner).take();
        let array = array.ok_or_else(|| PyBufferError::new_err("the array has been taken"))?;
        match max_version {
            Some((1.., _)) => capsule::<Versioned>(py, array, self.dtype),
            _ => capsule::<Unversioned>(py, array, self.dtype),
        }
    }
}

/// What a result must be.
#[derive(Clone, Copy)]
pub struct Expected {
    pub length: usize,
    pub dtype: Dtype,
    pub gpu: Option<u32>,
    pub as_bits: bool,
}

impl Expected {
    /// Takes the array of a library. On a GPU, `stream` waits for it.
    pub fn take(self, result: &Bound<'_, PyAny>, stream: Option<u64>) -> PyResult<Result<Array>> {
        if !result.hasattr("__dlpack__")? {
            return Ok(Err(Error::input(format!(
                "the subject gives a {}, which is no array",
                result.get_type().name()?
            ))));
        }
        let found = match result.call_method0("__dlpack_device__")?.extract::<(i32, i32)>()? {
            (CUDA_HOST | CPU, _) => device(None),
            (kind, ordinal) => [kind, ordinal],
        };
        if found != device(self.gpu) {
            let name = |device: [i32; 2]| match device {
                [CPU, _] => "the host".into(),
                [CUDA, ordinal] => format!("cuda:{ordinal}"),
                _ => "another device".to_owned(),
            };
            let (found, wanted) = (name(found), name(device(self.gpu)));
            return Ok(Err(Error::input(format!("the subject takes an array on {wanted}, and gives one on {found}"))));
        }
        let options = PyDict::new(result.py());
        options.set_item("stream", stream)?;
        let capsule = result.call_method("__dlpack__", (), Some(&options))?;
        let [name, used] = Unversioned::NAMES.map(CStr::as_ptr);
        // SAFETY: a capsule of this name holds such a tensor, which is ours once the capsule is renamed.
        let owned = unsafe {
            let managed = ffi::PyCapsule_GetPointer(capsule.as_ptr(), name);
            if managed.is_null() || ffi::PyCapsule_SetName(capsule.as_ptr(), used) != 0 {
                return Err(PyErr::fetch(result.py()));
            }
            Owned::<Unversioned>(managed.cast())
        };
        Ok(self.accept(owned))
    }

    fn accept(self, owned: Owned<Unversioned>) -> Result<Array> {
        // SAFETY: the tensor lives, with a shape of `ndim` numbers, and as many strides unless those are null.
        let (tensor, shape, stride) = unsafe {
            let tensor = &(*owned.0).tensor;
            let shape =
                if tensor.ndim > 0 { std::slice::from_raw_parts(tensor.shape, tensor.ndim as usize) } else { &[] };
            (tensor, shape, if tensor.ndim == 1 && !tensor.strides.is_null() { *tensor.strides } else { 1 })
        };
        let Self { length, dtype, gpu, as_bits } = self;
        let fault = if shape != [length as i64] {
            format!("an array of the shape {shape:?} for one of [{length}]; only elementwise functions can be measured")
        } else if tensor.dtype != data_type(dtype, as_bits) && tensor.dtype != DataType::of(dtype) {
            format!("{}, not {dtype}; convert its result, or state both formats as IN:OUT", tensor.dtype.name())
        } else if stride != 1 {
            "an array whose values are not side by side".into()
        } else {
            return Ok(Array {
                address: tensor.data as u64 + tensor.byte_offset,
                length,
                dtype,
                gpu,
                owner: Box::new(owned),
            });
        };
        Err(Error::input(format!("the subject gives {fault}")))
    }
}
