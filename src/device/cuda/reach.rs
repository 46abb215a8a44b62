//! The most blocks to launch at once. It shrinks where the flagged outputs are so many that they do not fit.

use std::sync::atomic::{AtomicUsize, Ordering};

pub struct Reach(AtomicUsize);

impl Default for Reach {
    fn default() -> Self {
        Self(usize::MAX.into())
    }
}

impl Reach {
    pub fn prefix<'a, T>(&self, blocks: &'a [T]) -> &'a [T] {
        &blocks[..blocks.len().min(self.0.load(Ordering::Relaxed))]
    }

    /// Takes as many blocks with these counts of flagged outputs as fit in `room`, but at least one.
    pub fn shrink(&self, counts: impl Iterator<Item = u32>, room: usize) {
        let mut sum = 0;
        let fitting = counts.take_while(|&count| {
            sum += count as usize;
            sum <= room
        });
        self.0.store(fitting.count().max(1), Ordering::Relaxed);
    }

    /// Doubles it if the `flagged` outputs of a launch left half the room.
    pub fn grow(&self, flagged: usize, room: usize) {
        if flagged <= room / 2 {
            self.0.store(self.0.load(Ordering::Relaxed).saturating_mul(2), Ordering::Relaxed);
        }
    }
}
