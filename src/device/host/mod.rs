//! The host: functions of its libm, or any closure, on all cores.

mod double;
mod environment;
mod library;
mod own;
mod quick;
mod screen;
mod search;

use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

pub use double::estimate;
pub use library::Host;
pub(crate) use library::{LIBM, hash_file};
pub use own::Loaded;
pub use search::HostSampler;

use super::{BLOCK, Block, Probe, Runner, Screened};
use crate::enclosure::Enclosure;
use crate::error::Result;
use crate::float::{Rules, Span};

/// The outputs that a thread computes at a time: enough to hide the change of environment, and still in the cache.
const BUFFER: u32 = 8192;
/// The blocks that each thread gets in one batch.
const BATCH: usize = 128;
/// Once a batch has this many calls, it starts no further round of blocks.
const MAX_CALLS: usize = 1 << 20;

/// Writes the outputs for consecutive inputs, from the given bit pattern on.
type Fill<'a> = Box<dyn Fn(u32, &mut [f32]) + Send + Sync + 'a>;

/// A function that runs on the host's cores.
pub struct HostRunner<'a> {
    fill: Fill<'a>,
    fingerprint: Option<String>,
    max_calls: usize,
}

impl<'a> HostRunner<'a> {
    pub fn new(function: impl Fn(f32) -> f32 + Send + Sync + 'a) -> Self {
        Self::filling(Box::new(move |first, outputs| fill_with(first, outputs, &function)))
    }

    fn filling(fill: Fill<'a>) -> Self {
        Self { fill, fingerprint: None, max_calls: MAX_CALLS }
    }

    /// The same runner with another limit on the calls of one batch.
    pub fn with_max_calls(self, max_calls: usize) -> Self {
        Self { max_calls, ..self }
    }

    /// Passes the outputs of `span` to `visit`, part by part, while it returns true.
    fn each_part(&self, span: Span, mut visit: impl FnMut(u32, &[f32]) -> bool) -> bool {
        let mut buffer = [0.0; BUFFER as usize];
        span.cut(BUFFER).all(|part| {
            let outputs = &mut buffer[..part.count() as usize];
            (self.fill)(part.first, outputs);
            visit(part.first, outputs)
        })
    }

    /// Calls the function on `span` and does nothing else: the baseline of a sweep's speed.
    pub fn call_only(&self, span: Span) {
        let blocks: Vec<Span> = span.cut(BLOCK).collect();
        blocks
            .par_iter()
            .for_each(|&block| _ = self.each_part(block, |_, outputs| !std::hint::black_box(outputs).is_empty()));
    }
}

#[inline(always)]
fn fill_with(first: u32, outputs: &mut [f32], function: impl Fn(f32) -> f32) {
    for (index, output) in outputs.iter_mut().enumerate() {
        *output = function(f32::from_bits(first.wrapping_add(index as u32)));
    }
}

fn batch<T>(work: &[T]) -> &[T] {
    &work[..work.len().min(BATCH * rayon::current_num_threads())]
}

impl Runner for HostRunner<'_> {
    fn fingerprint(&self) -> Option<String> {
        self.fingerprint.clone()
    }

    fn outputs(&self, spans: &[Span]) -> Result<Vec<f32>> {
        let outputs = |span: &Span| {
            let mut outputs = vec![0.0; span.count() as usize];
            (self.fill)(span.first, &mut outputs);
            outputs
        };
        Ok(spans.par_iter().map(outputs).collect::<Vec<_>>().concat())
    }

    fn probe(&self, probes: &[Probe]) -> Result<Vec<Option<u64>>> {
        let probe = |&Probe { span, expected }: &Probe| {
            let mut digest = 0u64;
            let matches = self.each_part(span, |first, outputs| {
                digest = digest.wrapping_add(screen::digest(first, outputs));
                expected.is_none_or(|(start, stride)| {
                    screen::follow(outputs, start + (first - span.first) * stride, stride)
                })
            });
            matches.then_some(digest)
        };
        Ok(batch(probes).par_iter().with_max_len(1).map(probe).collect())
    }

    fn screen(&self, enclosure: &Enclosure, rules: Rules, blocks: &[Block]) -> Result<Screened> {
        // Threads take the blocks in order, and finish each that they take, so the finished ones are a prefix.
        let (blocks, next, calls) = (batch(blocks), AtomicUsize::new(0), AtomicUsize::new(0));
        let work = |_| {
            let mut done = Vec::new();
            while calls.load(Ordering::Relaxed) <= self.max_calls {
                let index = next.fetch_add(1, Ordering::Relaxed);
                let Some(block) = blocks.get(index) else { break };
                let mut screen = screen::Screen::new(enclosure, rules, block, index);
                self.each_part(block.span, |first, outputs| {
                    screen.add(first, outputs);
                    true
                });
                calls.fetch_add(screen.calls.len(), Ordering::Relaxed);
                done.push((index, screen));
            }
            done
        };
        let threads = rayon::current_num_threads().min(blocks.len());
        let mut done: Vec<_> = (0..threads).into_par_iter().with_max_len(1).flat_map_iter(work).collect();
        done.sort_unstable_by_key(|(index, _)| *index);
        let mut screened = Screened::default();
        for (_, screen) in done {
            screened.summaries.push(screen.summary);
            screened.counts.merge(&screen.counts);
            screened.calls.extend(screen.calls);
        }
        Ok(screened)
    }

    fn evaluate(&self, enclosure: &Enclosure, points: &[(u32, u32)]) -> Result<Vec<(f64, f64)>> {
        Ok(points
            .iter()
            .map(|&(input, piece)| screen::evaluate(&enclosure.pieces[piece as usize], &enclosure.tables, input))
            .collect())
    }
}
