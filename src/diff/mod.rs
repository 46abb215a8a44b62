//! A diff: two subjects on the same inputs. Where their outputs differ, it counts exactly which is closer.

mod closer;
mod host;

use rayon::prelude::*;

use crate::device::{BLOCK, Block, Closer, Differences, First, Pair, Probe, Runner};
use crate::enclosure::Enclosure;
use crate::error::{Error, Result};
use crate::exact::Reference;
use crate::float::{Bits, Inputs, ROWS, Rounding, Rules, Span, canonical, steps};
use crate::sweep::{Goal, Sweep};

/// The blocks that each core compares before their close calls are settled.
const BATCH: usize = 32;
/// The blocks that are fetched at once: enough to hide a GPU's latency, and still in the cache.
const FETCH: usize = 4;

/// Two subjects, and the reference that both are held to.
#[derive(Clone, Copy)]
pub struct Diff<'a> {
    pub runners: [&'a dyn Runner; 2],
    pub reference: &'a Reference,
    /// Is told of each number of inputs that are done.
    pub progress: &'a (dyn Fn(u64) + Sync),
}

/// An input at which the outputs differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Witness {
    pub input: Bits,
    pub outputs: [Bits; 2],
    /// The correctly rounded value, unless it is undecided.
    pub rounded: Option<Bits>,
}

/// How many inputs have some property, or the most steps, and the smallest input that shows it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Figure {
    pub value: u64,
    pub witness: Option<Witness>,
}

/// What a diff found.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outcome {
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
    fn add(&mut self, span: Span, differences: &Differences) {
        self.all.merge(differences);
        self.rows[span.row()] += differences.differing.count;
    }

    fn settle(&mut self, reference: &Reference, calls: &[Pair]) {
        let settle = |&(input, outputs): &Pair| (input, closer::settle(reference, f32::from_bits(input), outputs));
        for (input, closer) in calls.par_iter().map(settle).collect::<Vec<_>>() {
            closer.map_or(&mut self.undecided, |closer| &mut self.all.closer[closer as usize]).add(input);
        }
    }
}

impl<'a> Diff<'a> {
    pub fn new(runners: [&'a dyn Runner; 2], reference: &'a Reference) -> Self {
        Self { runners, reference, progress: &|_| {} }
    }

    /// The outcome on `inputs`, by an enclosure that is audited first.
    pub fn screened(&self, inputs: &Inputs) -> Result<Outcome> {
        let enclosure = Enclosure::new(self.reference, inputs, Rounding::Nearest);
        Sweep::new(self.runners[0], self.reference, &Goal::default()).audit(&enclosure)?;
        let blocks: Vec<Block> = (enclosure.parts(inputs))
            .flat_map(|(piece, part)| part.cut(BLOCK).map(move |span| Block { span, piece, floor: f64::INFINITY }))
            .collect();
        let mut tally = Self::tally();
        #[cfg(feature = "cuda")]
        let blocks = self.add_on_gpu(&mut tally, &enclosure, blocks)?;
        self.add_on_host(&mut tally, Some(&enclosure), &self.without_runs(&enclosure, blocks)?)?;
        self.outcome(&tally, inputs)
    }

    /// The same outcome, with every two different outputs sent to MPFR.
    pub fn mpfr_only(&self, inputs: &Inputs) -> Result<Outcome> {
        let spans = inputs.cut(BLOCK);
        let blocks: Vec<Block> = spans.map(|span| Block { span, piece: 0, floor: f64::INFINITY }).collect();
        let mut tally = Self::tally();
        self.add_on_host(&mut tally, None, &blocks)?;
        self.outcome(&tally, inputs)
    }

    fn tally() -> Tally {
        Tally { all: Differences::default(), undecided: First::default(), rows: [0; ROWS] }
    }

    /// Adds what a GPU that has both subjects can do, and gives the blocks that remain.
    #[cfg(feature = "cuda")]
    fn add_on_gpu(&self, tally: &mut Tally, enclosure: &Enclosure, blocks: Vec<Block>) -> Result<Vec<Block>> {
        let both = self.runners[0].on_gpu().zip(self.runners[1].on_gpu());
        let Some((ours, theirs)) = both.filter(|(ours, theirs)| ours.is_beside(theirs)) else { return Ok(blocks) };
        let ((found, calls), mut rest) = (ours.contrast(theirs, enclosure, &blocks)?, Vec::new());
        for (block, differences) in blocks.iter().zip(found) {
            differences.map_or_else(|| rest.push(*block), |differences| tally.add(block.span, &differences));
        }
        tally.settle(self.reference, &calls);
        (self.progress)(count(&blocks) - count(&rest));
        Ok(rest)
    }

    /// The blocks but those where both subjects show the pattern of a run, which each device checks by itself.
    fn without_runs(&self, enclosure: &Enclosure, blocks: Vec<Block>) -> Result<Vec<Block>> {
        let probe = |block: &Block| {
            let run = enclosure.pieces[block.piece].run(block.span, Rules::default())?;
            Some(Probe { span: block.span, expected: Some((run.output, run.stride)) })
        };
        let (mut equal, goal): (Vec<Probe>, _) = (blocks.iter().filter_map(probe).collect(), Goal::default());
        for runner in self.runners {
            let probes = std::mem::take(&mut equal);
            let keep = |index: usize, digest: Option<u64>| equal.extend(digest.map(|_| probes[index]));
            Sweep::new(runner, self.reference, &goal).probe_all(&probes, keep)?;
        }
        (self.progress)(equal.iter().map(|probe| probe.span.count()).sum());
        let differs = |block: &Block| equal.binary_search_by_key(&block.span, |probe| probe.span).is_err();
        Ok(blocks.into_iter().filter(differs).collect())
    }

    /// Fetches both subjects' outputs, and compares them on the host's cores.
    fn add_on_host(&self, tally: &mut Tally, enclosure: Option<&Enclosure>, blocks: &[Block]) -> Result<()> {
        let contrast = |blocks: &[Block]| {
            let spans: Vec<Span> = blocks.iter().map(|block| block.span).collect();
            let fetched = [self.runners[0].outputs(&spans)?, self.runners[1].outputs(&spans)?];
            let mut start = 0;
            let each = |block: &Block| {
                let own = start..start + block.span.count() as usize;
                start = own.end;
                let piece = enclosure.map(|enclosure| (&enclosure.pieces[block.piece], &enclosure.tables[..]));
                host::contrast(block.span, fetched.each_ref().map(|outputs| &outputs[own.clone()]), piece)
            };
            Ok(blocks.iter().map(each).collect::<Vec<_>>())
        };
        for blocks in blocks.chunks(BATCH * rayon::current_num_threads().min(32)) {
            let groups: Vec<_> = blocks.par_chunks(FETCH).map(contrast).collect::<Result<_>>()?;
            let (found, calls): (Vec<_>, Vec<_>) = groups.into_iter().flatten().unzip();
            blocks.iter().zip(&found).for_each(|(block, differences)| tally.add(block.span, differences));
            tally.settle(self.reference, &calls.concat());
            (self.progress)(count(blocks));
        }
        Ok(())
    }

    /// Finishes a tally. Both subjects run again on each witness, and MPFR confirms what it shows.
    fn outcome(&self, Tally { all, undecided, rows }: &Tally, inputs: &Inputs) -> Result<Outcome> {
        let figure = |First { count, input }: First, shows: &dyn Fn(f32, [f32; 2]) -> bool| -> Result<Figure> {
            Ok(Figure { value: count, witness: input.map(|input| self.witness(input, shows)).transpose()? })
        };
        let settles_as =
            |first, closer| figure(first, &|x, outputs| closer::settle(self.reference, x, outputs) == closer);
        let closer = |closer: Closer| settles_as(all.closer[closer as usize], Some(closer));
        let widest = all.widest.map(|(steps, input)| First { count: steps.into(), input: Some(input.0) });
        let widest = widest.unwrap_or_default();
        let judged = all.closer.iter().chain([undecided]).map(|first| first.count).sum::<u64>();
        assert_eq!(judged, all.differing.count, "each difference is judged once");
        Ok(Outcome {
            inputs: inputs.count(),
            differing: figure(all.differing, &|_, _| true)?,
            max_steps: figure(widest, &|_, [a, b]| u64::from(steps(a, b)) == widest.count)?,
            closer: [closer(Closer::First)?, closer(Closer::Second)?, closer(Closer::Neither)?],
            undecided: settles_as(*undecided, None)?,
            nan_mismatches: figure(all.nan, &|_, [a, b]| a.is_nan() || b.is_nan())?,
            zero_sign_mismatches: figure(all.zero_sign, &|_, [a, b]| a == b)?,
            rows: rows.iter().copied().enumerate().filter(|&(_, count)| count > 0).collect(),
        })
    }

    fn witness(&self, input: u32, shows: &dyn Fn(f32, [f32; 2]) -> bool) -> Result<Witness> {
        let (x, spans) = (f32::from_bits(input), [Span::single(input)]);
        let outputs = [self.runners[0].outputs(&spans)?[0], self.runners[1].outputs(&spans)?[0]];
        if canonical(outputs[0]) == canonical(outputs[1]) || !shows(x, outputs) {
            return Err(Error::system(format!(
                "the difference at {} is not confirmed. Either a subject does not repeat itself, or this is a fault of \
                 ulpmap; --mpfr-only tells which",
                Bits(input)
            )));
        }
        let rounded = self.reference.rounded(x, Rounding::Nearest).map(|rounded| Bits(canonical(rounded)));
        Ok(Witness { input: Bits(input), outputs: outputs.map(Bits::from), rounded })
    }
}

fn count(blocks: &[Block]) -> u64 {
    blocks.iter().map(|block| block.span.count()).sum()
}
