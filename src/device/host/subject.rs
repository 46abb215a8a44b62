//! A subject on the host: its source fills buffers on all cores, and the screen judges each while it is in the cache.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use super::block::{self, BlockScreen};
use super::survey::BlockSurvey;
use super::worker::Workers;
use crate::device::{BLOCK, Binding, Block, Dependence, Probe, Probed, Screen, Screened};
use crate::device::{Question, Surveyed};
use crate::enclosure::Enclosure;
use crate::error::Result;
use crate::float::{Dtypes, Input, Rules, Span};
use crate::subject::Source;

/// The outputs that a source computes at a time: enough to hide the change of environment, and still in the cache.
pub const BUFFER: u32 = 8192;
/// The blocks that each thread gets in one batch.
const BATCH: usize = 128;
/// Once a batch has this many flagged outputs, it starts no further block.
const MAX_FLAGGED: usize = 1 << 20;

impl Binding {
    /// Passes each part of `span` to `run`, with a buffer for each argument.
    pub fn each_part(self, span: Span, mut run: impl FnMut(Span, &[&[f32]]) -> Result<()>) -> Result<()> {
        let (slice, length) = (self.slice.unwrap_or_default(), span.count().min(BUFFER.into()) as usize);
        let mut buffers: Vec<Vec<f32>> = slice.constants[..self.parameters].iter().map(|&c| vec![c; length]).collect();
        span.cut(BUFFER).try_for_each(|part| {
            for (place, buffer) in buffers.iter_mut().enumerate() {
                if slice.has_x(place) {
                    block::count_up(part.first, buffer);
                }
            }
            run(part, &buffers.iter().map(|buffer| &buffer[..part.count() as usize]).collect::<Vec<_>>())
        })
    }
}

/// Where a source runs.
pub enum Process<'a> {
    This(Arc<dyn Source + 'a>),
    /// In this one too, on the whole arrays of a block at once.
    Arrays(Arc<dyn Source>),
    /// In processes that may crash.
    Workers(Workers),
}

pub struct HostSubject<'a> {
    process: Process<'a>,
    pub(in crate::device) binding: Binding,
    pub(in crate::device) dependence: Vec<Dependence>,
    pub(in crate::device) fingerprint: Option<String>,
    pub max_flagged: usize,
}

impl<'a> HostSubject<'a> {
    pub fn new(source: impl Source + 'a, arity: usize, dtypes: Dtypes) -> Self {
        Self::running(
            Process::This(Arc::new(source)),
            Binding { parameters: arity, slice: None, array: 1, dtypes },
            None,
        )
    }

    pub(super) fn running(process: Process<'a>, binding: Binding, fingerprint: Option<String>) -> Self {
        Self { process, binding, dependence: Vec::new(), fingerprint, max_flagged: MAX_FLAGGED }
    }

    /// Passes the outputs of a span within a block to `visit`, part by part, each with its first input.
    pub fn each_buffer(&self, span: Span, mut visit: impl FnMut(u32, &[f32])) -> Result<()> {
        let arrays = self.binding.widened(span);
        let wanted = (span.first - arrays.first) as usize..=(span.last - arrays.first) as usize;
        match &self.process {
            Process::Workers(workers) => workers.run_span(arrays, |outputs| visit(span.first, &outputs[wanted])),
            Process::Arrays(source) => {
                let (slice, count) = (self.binding.slice.unwrap_or_default(), arrays.count() as usize);
                let argument = |place: usize| {
                    let mut values = vec![slice.constants[place]; count];
                    if slice.has_x(place) {
                        block::count_up(arrays.first, &mut values);
                    }
                    values
                };
                let (arguments, mut outputs): (Vec<_>, _) =
                    ((0..self.binding.parameters).map(argument).collect(), vec![0.0; count]);
                source
                    .run(&arguments.iter().map(Vec::as_slice).collect::<Vec<_>>(), &mut outputs)
                    .map(|()| visit(span.first, &outputs[wanted]))
            }
            Process::This(source) => {
                let mut buffer = [0.0; BUFFER as usize];
                self.binding.each_part(span, |part, arguments| {
                    let outputs = &mut buffer[..part.count() as usize];
                    source.run(arguments, outputs).map(|()| visit(part.first, outputs))
                })
            }
        }
    }

    /// Runs the code on at most a block of arguments.
    pub fn run(&self, arguments: &[&[f32]], outputs: &mut [f32]) -> Result<()> {
        match &self.process {
            Process::This(source) => source.run(arguments, outputs),
            Process::Arrays(source) => source.run(arguments, outputs),
            Process::Workers(workers) => workers.run(arguments, outputs),
        }
    }

    pub(in crate::device) fn outputs(&self, spans: &[Span]) -> Result<Vec<f32>> {
        let outputs = |&span: &Span| {
            let mut outputs = Vec::with_capacity(span.count() as usize);
            self.each_buffer(span, |_, part| outputs.extend(part)).map(|()| outputs)
        };
        Ok(spans.par_iter().map(outputs).collect::<Result<Vec<_>>>()?.concat())
    }

    /// Up to a block of inputs run in one process, one after another.
    pub(in crate::device) fn side_by_side(&self, inputs: &[Input]) -> Result<Vec<f32>> {
        let mut outputs = vec![0.0; inputs.len()];
        for (inputs, outputs) in inputs.chunks(BLOCK as usize).zip(outputs.chunks_mut(BLOCK as usize)) {
            self.run(&self.binding.buffers(inputs).iter().map(Vec::as_slice).collect::<Vec<_>>(), outputs)?;
        }
        Ok(outputs)
    }
}

fn batch<T>(work: &[T]) -> &[T] {
    &work[..work.len().min(BATCH * rayon::current_num_threads())]
}

impl HostSubject<'_> {
    /// Screens a prefix of `blocks`, and has the same outputs surveyed if they have `questions`.
    fn screen_prefix<'a>(
        &self,
        enclosure: &'a Enclosure,
        rules: Rules,
        blocks: &[Block],
        questions: &[Question],
    ) -> Result<(Screened, Vec<BlockSurvey<'a>>)> {
        // Threads take the blocks in order, and finish each that they take, so the finished ones are a prefix.
        let (blocks, next, flagged) = (batch(blocks), AtomicUsize::new(0), AtomicUsize::new(0));
        let work = |_| {
            let mut done = Vec::new();
            while flagged.load(Ordering::Relaxed) <= self.max_flagged {
                let index = next.fetch_add(1, Ordering::Relaxed);
                let Some(block) = blocks.get(index) else { break };
                let mut screen = BlockScreen::new(enclosure, rules, block, index);
                let mut survey = questions
                    .get(index)
                    .map(|&question| Box::new(BlockSurvey::new(enclosure, rules, block, question, index)));
                let result = self.each_buffer(block.span, |first, outputs| {
                    screen.add(first, outputs);
                    survey.iter_mut().for_each(|survey| survey.add(first, outputs));
                });
                if let Err(error) = result {
                    next.store(blocks.len(), Ordering::Relaxed);
                    done.push((index, Err(error)));
                    break;
                }
                flagged.fetch_add(
                    screen.flagged.len() + survey.as_ref().map_or(0, |survey| survey.flagged.len()),
                    Ordering::Relaxed,
                );
                done.push((index, Ok((screen, survey))));
            }
            done
        };
        let threads = rayon::current_num_threads().min(blocks.len());
        let mut done: Vec<_> = (0..threads).into_par_iter().with_max_len(1).flat_map_iter(work).collect();
        done.sort_unstable_by_key(|(index, _)| *index);
        let (mut screened, mut surveys) = (Screened::default(), Vec::new());
        for (_, result) in done {
            let (screen, survey) = result?;
            screened.summaries.push(screen.summary);
            screened.counts.merge(&screen.counts);
            screened.flagged.extend(screen.flagged);
            surveys.extend(survey.map(|survey| *survey));
        }
        Ok((screened, surveys))
    }
}

impl Screen for HostSubject<'_> {
    fn judge(&self, enclosure: &Enclosure, rules: Rules, blocks: &[Block]) -> Result<Screened> {
        Ok(self.screen_prefix(enclosure, rules, blocks, &[])?.0)
    }

    fn survey(&self, enclosure: &Enclosure, rules: Rules, blocks: &[(Block, Question)]) -> Result<Surveyed> {
        let (blocks, questions): (Vec<_>, Vec<_>) = batch(blocks).iter().copied().unzip();
        let (screened, surveys) = self.screen_prefix(enclosure, rules, &blocks, &questions)?;
        let figures = surveys
            .iter()
            .zip(&screened.summaries)
            .map(|(survey, summary)| (survey.relief, survey.course, summary.digest));
        Ok(Surveyed {
            blocks: figures.collect(),
            sums: std::array::from_fn(|sum| surveys.iter().map(|survey| survey.sums[sum]).sum()),
            flagged: surveys.into_iter().flat_map(|survey| survey.flagged).collect(),
            screened: Some(screened),
        })
    }

    fn probe(&self, probes: &[Probe]) -> Result<Vec<Probed>> {
        let probe = |&Probe { span, pattern }: &Probe| {
            let mut probed = Probed { digest: 0, follows: true };
            self.each_buffer(span, |first, outputs| {
                probed.digest = probed.digest.wrapping_add(block::digest(first, outputs));
                probed.follows &= pattern
                    .is_some_and(|pattern| block::follow(outputs, pattern.at(first - span.first), pattern.stride));
            })?;
            Ok(probed)
        };
        batch(probes).par_iter().with_max_len(1).map(probe).collect()
    }

    fn evaluate(&self, enclosure: &Enclosure, points: &[(u32, u32)]) -> Result<Vec<(f64, f64)>> {
        let evaluate =
            |&(input, piece): &(u32, u32)| block::evaluate(enclosure, &enclosure.pieces[piece as usize], input);
        Ok(points.iter().map(evaluate).collect())
    }
}
