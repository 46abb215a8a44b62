//! Proving the enclosures of a batch ahead of its sweeps, while a GPU starts and works.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::enclosure::Enclosure;
use crate::exact::Reference;
use crate::float::{Inputs, Rounding};
use crate::store::Proofs;

/// How many enclosures are under way at once, so that one's serial stretches leave no core idle.
const AT_ONCE: usize = 6;
/// Once the enclosures take this much memory, each later one is proved by its sweep, and dropped.
const MAX_BYTES: usize = 128 << 20;

/// What an enclosure is of, and the direction that it is tuned to.
pub type Key = (Reference, Inputs, Rounding);

/// Proves an enclosure, unless `proofs` has it.
pub fn prove(
    proofs: Option<&Proofs>,
    (reference, inputs, rounding): &Key,
    is_cancelled: &(dyn Fn() -> bool + Sync),
) -> Enclosure {
    match proofs {
        Some(proofs) => proofs.enclosure((reference, inputs, *rounding), is_cancelled),
        None => Enclosure::until(reference, inputs, *rounding, is_cancelled),
    }
}

/// The enclosures of a batch. Equal references on equal inputs share one.
pub struct Ahead {
    jobs: Vec<(Key, OnceLock<Arc<Enclosure>>)>,
    proofs: Option<Arc<Proofs>>,
    next: AtomicUsize,
    bytes: AtomicUsize,
    /// Threads apart from rayon's usual ones, where the brief work that a GPU waits for would queue behind these.
    pool: ThreadPool,
}

impl Ahead {
    /// Starts on the references in order, if the system grants the threads. It stops once the result is dropped.
    pub fn start(keys: Vec<Key>, proofs: Option<Arc<Proofs>>) -> Option<Arc<Self>> {
        let mut jobs = Vec::new();
        for key in keys {
            if !jobs.iter().any(|(known, _)| *known == key) {
                jobs.push((key, OnceLock::new()));
            }
        }
        let pool = ThreadPoolBuilder::new().build().ok()?;
        let ahead = Arc::new(Self { jobs, proofs, next: 0.into(), bytes: 0.into(), pool });
        for _ in 0..AT_ONCE.min(ahead.jobs.len()) {
            let weak = Arc::downgrade(&ahead);
            let step =
                move || weak.upgrade().and_then(|ahead| ahead.finish(ahead.next.fetch_add(1, Ordering::Relaxed)));
            std::thread::Builder::new().spawn(move || while step().is_some() {}).ok()?;
        }
        Some(ahead)
    }

    /// The enclosure, if it is one of these. Waits until it is proved. A thread of rayon gets none, since it
    /// might take up work that waits for the same.
    pub fn get(&self, key: &Key) -> Option<Arc<Enclosure>> {
        if rayon::current_thread_index().is_some() {
            return None;
        }
        self.finish(self.jobs.iter().position(|(known, _)| known == key)?)
    }

    fn finish(&self, index: usize) -> Option<Arc<Enclosure>> {
        let (key, enclosure) = self.jobs.get(index)?;
        let proved = || {
            let proved = self.pool.install(|| prove(self.proofs.as_deref(), key, &|| false));
            self.bytes.fetch_add(size_of_val(&proved.pieces[..]) + size_of_val(&proved.tables[..]), Ordering::Relaxed);
            proved.into()
        };
        let has_room = self.bytes.load(Ordering::Relaxed) < MAX_BYTES;
        if has_room { Some(enclosure.get_or_init(proved)) } else { enclosure.get() }.cloned()
    }
}
