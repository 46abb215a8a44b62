//! A subject on the GPU: it fills buffers of outputs, chunk by chunk.

use std::marker::PhantomData;
use std::ops::Range;

use super::buffered::Buffered;
use super::layout::Layout;
use super::module::{LazyModule, Module};
use super::reach::Reach;
use super::workspace::Workspace;
use super::{Gpu, Sizes};
use crate::abi::Pointer;
use crate::device::Binding;
use crate::device::launches::{Arguments, RunLaunch};
use crate::error::{Error, ErrorKind, Result};
use crate::float::{Input, Span};
use crate::subject::Subject;

/// What fills the buffers.
pub enum Producer {
    /// Code that is compiled into `ptx/source/loop.cu` or `draw.cu`. It needs no buffer of inputs.
    Inlined(Module),
    /// Any source.
    Buffered(Box<Buffered>),
}

pub struct GpuSubject<'a> {
    pub(super) gpu: &'a Gpu,
    pub(super) subject: Subject,
    pub(super) producer: Producer,
    pub(super) arguments: Arguments,
    pub(in crate::device) binding: Binding,
    /// A function of the catalogue in one kernel with the skim, or with the short cuts of a box.
    pub(super) skim: LazyModule,
    pub(super) sizes: Sizes,
    pub(in crate::device) fingerprint: Option<String>,
    /// The screen and the survey flag different outputs, so each has its own.
    pub(super) reach: Reach,
    pub(super) survey_reach: Reach,
}

impl Drop for GpuSubject<'_> {
    fn drop(&mut self) {
        _ = self.gpu.enter();
    }
}

impl<'a> GpuSubject<'a> {
    pub(super) fn new(gpu: &'a Gpu, subject: &Subject, producer: Producer, fingerprint: Option<String>) -> Self {
        let slice = subject.slice.unwrap_or_default();
        let masks = std::array::from_fn(|place| if slice.has_x(place) { u32::MAX } else { 0 });
        let (chunk, binding) = match &producer {
            Producer::Inlined(_) => (gpu.sizes.chunk, Binding::singly(subject)),
            Producer::Buffered(buffered) => (buffered.chunk(), Binding::in_arrays(subject)),
        };
        Self {
            gpu,
            subject: subject.clone(),
            producer,
            arguments: Arguments { masks, constants: slice.constants.map(f32::to_bits) },
            binding,
            skim: LazyModule::default(),
            sizes: Sizes { chunk, ..gpu.sizes },
            fingerprint,
            reach: Reach::default(),
            survey_reach: Reach::default(),
        }
    }

    /// Does `work` with the GPU to itself. A fault in the user's code is the subject's.
    pub(super) fn hold<T>(&self, work: impl FnOnce(&mut Workspace) -> Result<T>) -> Result<T> {
        self.gpu.hold(work).map_err(|fault| if self.subject.entry().is_some() { fault } else { faulted(fault) })?
    }

    /// Uploads the stretches, clears their outlines, and makes room for their outputs. Then starts the subject on
    /// each chunk, and does `then` with the chunk and the lane that it runs in.
    pub(super) fn run(
        &self,
        workspace: &mut Workspace,
        layout: &Layout,
        mut then: impl FnMut(&Workspace, &Range<usize>, usize) -> Result<()>,
    ) -> Result<()> {
        let (buffers, lanes) = (&mut workspace.buffers, layout.chunks.len());
        if let Producer::Buffered(buffered) = &self.producer {
            buffered.prepare(layout)?;
        }
        buffers.outputs.iter_mut().take(lanes).try_for_each(|outputs| outputs.reserve(layout.room))?;
        buffers.stretches.write(&layout.stretches)?;
        buffers.outlines.clear(layout.stretches.len())?;
        for (chunk, lane) in layout.chunks.iter().zip([0, 1].into_iter().cycle()) {
            let (buffers, stream) = (&workspace.buffers, &workspace.streams[lane]);
            let launch = RunLaunch {
                stretches: buffers.stretches.at(chunk.start),
                outlines: buffers.outlines.at(chunk.start),
                outputs: if layout.room > 0 { buffers.outputs[lane].at(0) } else { Pointer(0, PhantomData) },
                with: self.arguments,
            };
            match &self.producer {
                // SAFETY: there is room for each stretch's outline and outputs, which outlive the hold.
                Producer::Inlined(module) => unsafe { module.kernel()?.launch(stream, chunk.len(), launch) }?,
                Producer::Buffered(buffered) => buffered.run(stream, lane, launch, chunk)?,
            }
            then(workspace, chunk, lane)?;
        }
        match &self.producer {
            Producer::Inlined(_) => Ok(()),
            Producer::Buffered(buffered) => buffered.confirm(),
        }
    }

    pub(in crate::device) fn outputs(&self, spans: &[Span]) -> Result<Vec<f32>> {
        let (layout, mut outputs) = (Layout::stored(spans.iter().copied(), self.sizes), Vec::new());
        self.hold(|workspace| {
            self.run(workspace, &layout, |workspace, chunk, lane| {
                let stored = workspace.buffers.outputs[lane].read(layout.end(chunk))?;
                for stretch in &layout.stretches[chunk.clone()] {
                    outputs.extend(bytemuck::cast_slice::<_, f32>(
                        &stored[stretch.offset as usize..][..stretch.count as usize],
                    ));
                }
                Ok(())
            })
        })?;
        Ok(outputs)
    }

    pub(in crate::device) fn side_by_side(&self, inputs: &[Input]) -> Result<Vec<f32>> {
        match (&self.producer, self.subject.arity()) {
            _ if inputs.is_empty() => Ok(Vec::new()),
            (Producer::Buffered(buffered), _) => {
                self.hold(|workspace| buffered.side_by_side(&workspace.streams[0], inputs))
            }
            (Producer::Inlined(_), 1) => {
                self.outputs(&inputs.iter().map(|input| Span::single(input.x().float)).collect::<Vec<_>>())
            }
            (Producer::Inlined(_), _) => self.outputs_at_points(inputs),
        }
    }
}

/// A fault of the GPU, as that of the user's code.
pub(super) fn faulted(fault: Error) -> Error {
    Error::new(ErrorKind::Subject, format!("the subject faulted: {fault}; compute-sanitizer shows where"))
}
