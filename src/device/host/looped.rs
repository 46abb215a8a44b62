//! A compiled loop around the user's code, as a source.

use std::cell::RefCell;

use super::environment::Environment;
use super::libm::Address;
use crate::device::UNWRITTEN;
use crate::error::{Error, Result};
use crate::subject::Source;

/// It takes a library's function, an array for each of x, y, z and w, one for the outputs, and their length.
pub type Entry = unsafe extern "C" fn(Option<Address>, *mut f32, *mut f32, *mut f32, *mut f32, *mut f32, usize);

/// The longest array that a loop is given.
pub const MAX_LENGTH: usize = 1 << 13;

/// The outputs and the arguments, aligned for any vector. The gaps keep the same place of each out of the same set of the
/// cache, and take what a routine writes past the end.
#[repr(C, align(64))]
struct Arrays([[f32; MAX_LENGTH + 272]; 5]);

thread_local!(static SCRATCH: RefCell<Box<Arrays>> = RefCell::new(Box::new(Arrays([[0.0; MAX_LENGTH + 272]; 5]))));

/// A loop that is loaded.
pub struct Looped {
    pub entry: Entry,
    pub function: Option<Address>,
    pub environment: Environment,
    /// The length of each array: a multiple of the lanes. The last is filled up with its last input.
    pub length: usize,
    /// Whether the user's code writes the outputs, and so may leave some out.
    pub is_routine: bool,
    /// The bytes of an argument in the loop's arrays, and those of an output. They are the low end of its word.
    pub bytes: [usize; 2],
}

/// Writes the low `bytes` of each word to the start of `array`, side by side.
#[inline(always)]
fn pack(words: impl Iterator<Item = f32>, bytes: usize, array: &mut [f32]) {
    match bytes {
        1 => bytemuck::cast_slice_mut(array).iter_mut().zip(words).for_each(|(to, word)| *to = word.to_bits() as u8),
        2 => bytemuck::cast_slice_mut(array).iter_mut().zip(words).for_each(|(to, word)| *to = word.to_bits() as u16),
        _ => array.iter_mut().zip(words).for_each(|(to, word)| *to = word),
    }
}

/// The reverse.
#[inline(always)]
fn unpack(array: &[f32], bytes: usize, words: &mut [f32]) {
    match bytes {
        1 => words
            .iter_mut()
            .zip(bytemuck::cast_slice::<_, u8>(array))
            .for_each(|(to, &bits)| *to = f32::from_bits(bits.into())),
        2 => words
            .iter_mut()
            .zip(bytemuck::cast_slice::<_, u16>(array))
            .for_each(|(to, &bits)| *to = f32::from_bits(bits.into())),
        _ => words.copy_from_slice(&array[..words.len()]),
    }
}

impl Looped {
    /// Runs one array, whose arguments begin at `start`. The outputs start with the bits `before`.
    fn call(
        &self,
        scratch: &mut Arrays,
        arguments: &[&[f32]],
        start: usize,
        before: u32,
        words: &mut [f32],
    ) -> Result<()> {
        let (Arrays([outputs, arrays @ ..]), count, [input_bytes, output_bytes]) = (scratch, words.len(), self.bytes);
        for (array, values) in arrays.iter_mut().zip(arguments) {
            let values = &values[start..][..count];
            match (input_bytes, count == self.length) {
                (4, true) => array[..count].copy_from_slice(values),
                _ => pack((0..self.length).map(|index| values[index.min(count - 1)]), input_bytes, array),
            }
        }
        if self.is_routine {
            pack(std::iter::repeat_n(f32::from_bits(before), count), output_bytes, outputs);
        }
        // A routine for a wider format reaches this word, and one that ends with a whole vector does not.
        let beyond = (self.length * output_bytes / 2).saturating_sub(1).max(self.length * output_bytes / 4 + 16);
        let is_watched = output_bytes < size_of::<f32>() && self.is_routine;
        if is_watched {
            outputs[beyond] = f32::from_bits(UNWRITTEN);
        }
        let [x, y, z, w] = arrays.each_mut().map(|array| array.as_mut_ptr());
        // SAFETY: the loop was compiled with this type, and each array has the length. The rest is the user's code,
        // in a process of its own.
        unsafe { (self.entry)(self.function, x, y, z, w, outputs.as_mut_ptr(), self.length) };
        if is_watched && outputs[beyond].to_bits() != UNWRITTEN {
            return Err(Error::input(format!("the call writes more than n values of {} bits", 8 * output_bytes)));
        }
        unpack(outputs, output_bytes, words);
        Ok(())
    }
}

impl Source for Looped {
    fn run(&self, arguments: &[&[f32]], outputs: &mut [f32]) -> Result<()> {
        let unwritten = UNWRITTEN & u32::MAX >> (32 - 8 * self.bytes[1]);
        let mut run = |scratch: &mut Arrays| {
            for (outputs, start) in outputs.chunks_mut(self.length).zip((0..).step_by(self.length)) {
                self.call(scratch, arguments, start, UNWRITTEN, outputs)?;
                if self.is_routine && super::block::contains(outputs, unwritten) {
                    let mut again = outputs.to_vec();
                    self.call(scratch, arguments, start, 0, &mut again)?;
                    if outputs
                        .iter()
                        .zip(again)
                        .any(|(first, second)| (first.to_bits(), second.to_bits()) == (unwritten, 0))
                    {
                        return Err(Error::input(
                            "the call must set out[i] for every i below n, and left an output unwritten",
                        ));
                    }
                }
            }
            Ok(())
        };
        SCRATCH.with_borrow_mut(|scratch| self.environment.run(|| run(scratch)))
    }
}
