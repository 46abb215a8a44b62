//! A diff: two subjects on the same inputs. Where their outputs differ, it counts exactly which is closer.

pub mod closer;
mod host;

use std::collections::HashMap;

use rayon::prelude::*;

use crate::device::host::digest;
use crate::device::{BLOCK, Block, Closer, Differences, First, Loaded, Pair, Probe};
use crate::enclosure::Enclosure;
use crate::error::{Error, ErrorKind, Remedy, Result};
use crate::exact::Reference;
use crate::float::{Bits, Dtype, Dtypes, Input, Inputs, ROWS, Rounding, Rules, Span, canonical};
use crate::sweep::{Progress, audit};

/// The blocks that each core compares before their close calls are settled.
const BATCH: usize = 32;
/// The blocks that are fetched at once: enough to hide a GPU's latency, and still in the cache.
const FETCH: usize = 4;

/// Two subjects, and the reference that both are held to.
#[derive(Clone, Copy)]
pub struct Diff<'a> {
    pub subjects: [&'a Loaded<'a>; 2],
    pub reference: &'a Reference,
    /// They give the formats and r.
    pub rules: Rules,
    pub progress: Progress<'a>,
}

/// An input at which the outputs differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Disagreement {
    pub input: Bits,
    pub outputs: [Bits; 2],
    /// The correctly rounded value, unless it is undecided.
    pub rounded: Option<Bits>,
}

/// How many inputs have some property, or the most steps, and the smallest input that shows it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Figure {
    pub value: u64,
    pub witness: Option<Disagreement>,
}

/// What a diff found.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DiffFigures {
    pub inputs: u64,
    pub differing: Figure,
    pub max_steps: Figure,
    /// By [`Closer`]. With `undecided`, they add up to `differing`.
    pub closer: [Figure; 3],
    pub undecided: Figure,
    pub nan_mismatches: Figure,
    pub zero_sign_mismatches: Figure,
    /// The rows of the error map in which outputs differ, and how many do.
    pub rows: Vec<(usize, u64)>,
}

struct Tally {
    all: Differences,
    undecided: First,
    rows: [u64; ROWS],
}

impl Tally {
    fn new() -> Self {
        Self { all: Differences::default(), undecided: First::default(), rows: [0; ROWS] }
    }

    fn add(&mut self, span: Span, differences: &Differences) {
        self.all.merge(differences);
        self.rows[span.row()] += differences.differing.count;
    }

    fn settle(&mut self, diff: &Diff, calls: &[Pair]) {
        let settle = |&(input, outputs): &Pair| (input, diff.closer(f32::from_bits(input), outputs));
        for (input, closer) in calls.par_iter().map(settle).collect::<Vec<_>>() {
            closer.map_or(&mut self.undecided, |closer| &mut self.all.closer[closer as usize]).add(input);
        }
    }
}

/// The digests of blocks that a subject has run on before, by its side and their first input.
type Digests = HashMap<(usize, u32), u64>;

impl Diff<'_> {
    fn closer(&self, x: f32, outputs: [f32; 2]) -> Option<Closer> {
        closer::settle(self.reference, x, outputs, self.rules.dtypes.output)
    }

    /// The figures for `inputs`, by an enclosure that is audited first.
    pub fn screened(&self, inputs: &Inputs) -> Result<DiffFigures> {
        if self.rules.dtypes.input != Dtype::F32 {
            return self.mpfr_only(inputs);
        }
        let enclosure = Enclosure::until(self.reference, inputs, Rounding::Nearest, &|| (self.progress)(0).is_err());
        (self.progress)(0)?;
        audit(self.subjects[0].screen(), self.reference, &enclosure, self.rules)?;
        let (blocks, mut tally) = (Block::all(&enclosure, inputs), Tally::new());
        #[cfg(feature = "cuda")]
        let blocks = self.add_on_gpu(&mut tally, &enclosure, blocks)?;
        let (blocks, digests) = self.without_patterns(&enclosure, blocks)?;
        self.add_on_host(&mut tally, Some(&enclosure), &blocks, &digests)?;
        self.figures(&tally, inputs)
    }

    /// The same figures, with every two different outputs sent to MPFR.
    pub fn mpfr_only(&self, inputs: &Inputs) -> Result<DiffFigures> {
        let mut tally = Tally::new();
        if self.rules.dtypes.input == Dtype::F32 {
            let blocks: Vec<Block> = inputs.cut(BLOCK).flat_map(|span| Block::cut((0, span))).collect();
            self.add_on_host(&mut tally, None, &blocks, &Digests::new())?;
        } else {
            self.add_narrow(&mut tally, inputs)?;
        }
        self.figures(&tally, inputs)
    }

    /// The inputs of a narrow format are few enough to be listed.
    fn add_narrow(&self, tally: &mut Tally, inputs: &Inputs) -> Result<()> {
        let values: Vec<Input> = inputs.values(self.rules.dtypes.input).map(Input::from).collect();
        let outputs = self.subjects[0].replay(&values)?.into_iter().zip(self.subjects[1].replay(&values)?);
        let mut calls: Vec<Pair> = values.iter().map(|input| input.x().float).zip(outputs.map(Into::into)).collect();
        calls.retain(|&(_, [ours, theirs])| canonical(ours) != canonical(theirs));
        for &(input, outputs) in &calls {
            tally.all.add(input, outputs, self.rules.dtypes.output);
            tally.rows[Span::single(input).row()] += 1;
        }
        tally.settle(self, &calls);
        (self.progress)(values.len() as u64)
    }

    /// Adds what a GPU that has both subjects can do, and gives the blocks that remain.
    #[cfg(feature = "cuda")]
    fn add_on_gpu(&self, tally: &mut Tally, enclosure: &Enclosure, blocks: Vec<Block>) -> Result<Vec<Block>> {
        let (found, calls) = match self.subjects {
            [Loaded::Cuda(ours), Loaded::Cuda(theirs)] if ours.is_beside(theirs) => {
                ours.contrast(theirs, enclosure, &blocks)?
            }
            _ => return Ok(blocks),
        };
        let mut rest = Vec::new();
        for (block, differences) in blocks.iter().zip(found) {
            differences.map_or_else(|| rest.push(*block), |differences| tally.add(block.span, &differences));
        }
        tally.settle(self, &calls);
        (self.progress)(Block::count(&blocks) - Block::count(&rest))?;
        Ok(rest)
    }

    /// The blocks but those where both subjects follow the pattern of the right outputs, which each device checks by
    /// itself. Also gives the digests that the others had.
    fn without_patterns(&self, enclosure: &Enclosure, blocks: Vec<Block>) -> Result<(Vec<Block>, Digests)> {
        let probe = |block: &Block| {
            let pattern = enclosure.pieces[block.piece].pattern(block.span, self.rules)?;
            Some(Probe { span: block.span, pattern: Some(pattern) })
        };
        let (mut equal, mut digests): (Vec<Probe>, _) = (blocks.iter().filter_map(probe).collect(), Digests::new());
        for (side, subject) in self.subjects.iter().enumerate() {
            let probes = std::mem::take(&mut equal);
            subject.screen().probe_all(&probes, |index, probed| {
                match probed.follows {
                    true => equal.push(probes[index]),
                    false => _ = digests.insert((side, probes[index].span.first), probed.digest),
                }
                (self.progress)(if probed.follows && side == 1 { probes[index].span.count() } else { 0 })
            })?;
        }
        let differs = |block: &Block| equal.binary_search_by_key(&block.span, |probe| probe.span).is_err();
        Ok((blocks.into_iter().filter(differs).collect(), digests))
    }

    /// Fetches both subjects' outputs, and compares them on the host's cores.
    fn add_on_host(
        &self,
        tally: &mut Tally,
        enclosure: Option<&Enclosure>,
        blocks: &[Block],
        digests: &Digests,
    ) -> Result<()> {
        let contrast = |blocks: &[Block]| {
            let spans: Vec<Span> = blocks.iter().map(|block| block.span).collect();
            let fetched = [self.subjects[0].outputs(&spans)?, self.subjects[1].outputs(&spans)?];
            let mut start = 0;
            let each = |&Block { span, piece, .. }: &Block| {
                let outputs = fetched.each_ref().map(|outputs| &outputs[start..][..span.count() as usize]);
                start += span.count() as usize;
                let has_changed = |side: usize| {
                    digests.get(&(side, span.first)).is_some_and(|&before| before != digest(span.first, outputs[side]))
                };
                if has_changed(0) || has_changed(1) {
                    return Err(Error::not_repeatable(span));
                }
                Ok(host::contrast(
                    span,
                    outputs,
                    enclosure.map(|enclosure| (&enclosure.pieces[piece], enclosure)),
                    self.rules.dtypes.output,
                ))
            };
            blocks.iter().map(each).collect::<Result<Vec<_>>>()
        };
        for blocks in blocks.chunks(BATCH * rayon::current_num_threads().min(32)) {
            let groups: Vec<_> = blocks.par_chunks(FETCH).map(contrast).collect::<Result<_>>()?;
            let (found, calls): (Vec<_>, Vec<_>) = groups.into_iter().flatten().unzip();
            blocks.iter().zip(&found).for_each(|(block, differences)| tally.add(block.span, differences));
            tally.settle(self, &calls.concat());
            (self.progress)(Block::count(blocks))?;
        }
        Ok(())
    }

    /// Finishes a tally. Both subjects run again on each witness, and MPFR confirms what it shows.
    fn figures(&self, Tally { all, undecided, rows }: &Tally, inputs: &Inputs) -> Result<DiffFigures> {
        let figure = |First { count, input }: First, shows: &dyn Fn(f32, [f32; 2]) -> bool| -> Result<Figure> {
            Ok(Figure { value: count, witness: input.map(|input| self.witness(input, shows)).transpose()? })
        };
        let settles_as = |first, closer| figure(first, &|x, outputs| self.closer(x, outputs) == closer);
        let closer = |closer: Closer| settles_as(all.closer[closer as usize], Some(closer));
        let widest = all.widest.map(|(steps, input)| First { count: steps.into(), input: Some(input.0) });
        let widest = widest.unwrap_or_default();
        let judged = all.closer.iter().chain([undecided]).map(|first| first.count).sum::<u64>();
        assert_eq!(judged, all.differing.count, "each difference is judged once");
        Ok(DiffFigures {
            inputs: inputs.count_in(self.rules.dtypes.input),
            differing: figure(all.differing, &|_, _| true)?,
            max_steps: figure(widest, &|_, [a, b]| u64::from(self.rules.dtypes.output.steps(a, b)) == widest.count)?,
            closer: [closer(Closer::First)?, closer(Closer::Second)?, closer(Closer::Neither)?],
            undecided: settles_as(*undecided, None)?,
            nan_mismatches: figure(all.nan, &|_, [a, b]| a.is_nan() || b.is_nan())?,
            zero_sign_mismatches: figure(all.zero_sign, &|_, [a, b]| a == b)?,
            rows: rows.iter().copied().enumerate().filter(|&(_, count)| count > 0).collect(),
        })
    }

    fn witness(&self, input: u32, shows: &dyn Fn(f32, [f32; 2]) -> bool) -> Result<Disagreement> {
        let (x, inputs, Dtypes { input: from, output: to }) =
            (f32::from_bits(input), [input.into()], self.rules.dtypes);
        let outputs = [self.subjects[0].replay(&inputs)?[0], self.subjects[1].replay(&inputs)?[0]];
        if canonical(outputs[0]) == canonical(outputs[1]) || !shows(x, outputs) {
            let message = format!(
                "the difference at {} is not confirmed. Either a subject does not repeat itself, or this is a fault of ulpmap",
                Bits::of(input).written_as(from)
            );
            return Err(Error::new(ErrorKind::Subject, message).with(Remedy::UseMpfrOnly));
        }
        let rounded = self.reference.rounded(x, self.rules).map(|rounded| Bits::of(canonical(rounded)).written_as(to));
        let outputs = outputs.map(|output| Bits::from(output).written_as(to));
        Ok(Disagreement { input: Bits::of(input).written_as(from), outputs, rounded })
    }
}
