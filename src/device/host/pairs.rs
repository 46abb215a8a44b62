//! The screen of a box on the host. `ptx/source/sift.cuh` and `pairs.cu` are its twins.
//!
//! It works on the calling thread. Outputs that no short cut takes are judged as those of a pointwise piece are.

use multiversion::multiversion;

use super::HostSubject;
use super::block::{self, BlockScreen, vectorised};
use crate::device::{BLOCK, Block, Flagged, PairScreen, PairsScreened, PatchOrder, PatchSummary};
use crate::enclosure::quintic::{self, Quintic, SHORTEST, TERMS};
use crate::enclosure::{Disc, Machine, PairEnclosure, Patch, ShortCut, Sketch, Skim, WIDTH};
use crate::error::Result;
use crate::exact::Bracket;
use crate::float::{Area, Dtype, Input, Rules, Span, canonical, for_each_dtype, mix, row_key, square};

/// The pairs of a batch, which take a core well under a second.
const BATCH: u64 = 1 << 22;

impl PairScreen for HostSubject<'_> {
    fn room(&self, _: &Patch) -> u64 {
        BATCH
    }

    fn screen(
        &self,
        enclosure: &PairEnclosure,
        rules: Rules,
        batch: &[PatchOrder],
        floor: f64,
    ) -> Result<PairsScreened> {
        let (mut found, mut buffers) = (PairsScreened::default(), Default::default());
        for (index, &PatchOrder { patch, steps }) in batch.iter().enumerate() {
            let (machine, sketch, summary) = (None, None, PatchSummary::default());
            let mut screen = PatchScreen {
                enclosure,
                rules,
                floor,
                patch,
                index,
                steps,
                machine,
                sketch,
                summary,
                found: &mut found,
            };
            self.each_rows(patch.area, &mut buffers, |rows| screen.add(rows))?;
            let summary = screen.summary;
            found.summaries.push(summary);
        }
        Ok(PairsScreened { load: (found.flagged.len() as f64 / self.max_flagged as f64).min(1.0), ..found })
    }
}

/// Some rows of a patch, with the floats of each row's x.
struct Rows<'a> {
    area: Area,
    xs: &'a [u32],
    /// Those of a row start `stride` after those of the one before.
    outputs: &'a [f32],
    stride: usize,
}

impl HostSubject<'_> {
    /// Runs the subject on an area, a block's worth of rows at a time. Each row lies among the rest of its arrays.
    fn each_rows(&self, area: Area, [xs, ys, outputs]: &mut [Vec<f32>; 3], mut visit: impl FnMut(Rows)) -> Result<()> {
        let (dtype, arrays) = (self.binding.dtypes.input, self.binding.widened(area.x));
        let (stride, skipped) = (arrays.count() as usize, (area.x.first - arrays.first) as usize);
        let rows = (u64::from(BLOCK) / arrays.count()).min(area.y.count());
        [&mut *xs, ys, outputs].into_iter().for_each(|buffer| buffer.resize(stride * rows as usize, 0.0));
        decode(dtype, arrays.first, &mut xs[..stride]);
        (1..rows as usize).for_each(|row| xs.copy_within(..stride, row * stride));
        let mut rest = Some(area);
        while let Some((area, later)) = rest.map(|area| area.split_rows(rows)) {
            let count = stride * area.y.count() as usize;
            ys.chunks_mut(stride).zip(area.y.first..=area.y.last).for_each(|(row, y)| row.fill(dtype.decode(y)));
            self.run(&[&xs[..count], &ys[..count]], &mut outputs[..count])?;
            let xs = bytemuck::cast_slice(&xs[skipped..][..area.x.count() as usize]);
            visit(Rows { area, xs, outputs: &outputs[skipped..], stride });
            rest = later;
        }
        Ok(())
    }
}

vectorised! {
    /// Writes the values of a format whose bits run from `first` on.
    fn decode(dtype: Dtype, first: u32, values: &mut [f32]) {
        for_each_dtype!(dtype, |dtype| for (place, value) in values.iter_mut().enumerate() {
            *value = dtype.decode(first.wrapping_add(place as u32));
        })
    }
}

vectorised! {
    fn digest(xs: &[u32], key: u32, outputs: &[f32]) -> u64 {
        let terms = xs.iter().zip(outputs).map(|(x, &output)| square(mix(x.wrapping_add(key), canonical(output))));
        terms.fold(0, u64::wrapping_add)
    }
}

vectorised! {
    fn fit(values: &[f64], radii: &[f64], remainder: f64, quintics: &mut Vec<Quintic>) {
        for (values, radii) in values.as_chunks::<TERMS>().0.iter().zip(radii.as_chunks::<TERMS>().0) {
            quintics.push(Quintic::through(std::array::from_fn(|i| Disc { v: values[i], radius: radii[i] }), remainder));
        }
    }
}

vectorised! {
    fn skim(quintic: &Quintic, first: u32, length: u32, outputs: &[f32]) -> Option<Skim> {
        quintic.skim(first, length, outputs)
    }
}

vectorised! {
    fn sketch_columns(sketch: Sketch, xs: &[u32]) -> Vec<f64> {
        sketch.columns(xs)
    }
}

vectorised! {
    fn run_sketch(sketch: Sketch, columns: &[f64], y: f32, results: [&mut [f64]; 2]) {
        sketch.run(columns, y, results);
    }
}

/// The screening of one patch.
struct PatchScreen<'a> {
    enclosure: &'a PairEnclosure,
    rules: Rules,
    floor: f64,
    patch: Patch,
    index: usize,
    /// The least steps that are wanted for their witness.
    steps: u32,
    /// That of the piece's program, once it is needed.
    machine: Option<Machine<'a>>,
    /// What stands for the program, with its columns for the patch, once they are needed.
    sketch: Option<(Sketch, Vec<f64>)>,
    summary: PatchSummary,
    found: &'a mut PairsScreened,
}

impl<'a> PatchScreen<'a> {
    fn machine(&mut self) -> &mut Machine<'a> {
        self.machine.get_or_insert_with(|| self.enclosure.machine(self.patch.piece))
    }

    fn add(&mut self, rows: Rows) {
        let (dtype, width) = (self.rules.dtypes.input, rows.xs.len());
        if self.sketch.is_none() && matches!(self.patch.short_cut, ShortCut::None) {
            let sketch = self.enclosure.sketch(&self.patch, self.rules);
            self.sketch = sketch.map(|sketch| (sketch, sketch_columns(sketch, rows.xs)));
        }
        let quintics = self.quintics(rows.area);
        let mut quintics = quintics.iter();
        for (y, outputs) in (rows.area.y.first..=rows.area.y.last).zip(rows.outputs.chunks(rows.stride)) {
            let (outputs, key) = (&outputs[..width], row_key(dtype.decode(y).to_bits()));
            self.found.digest = self.found.digest.wrapping_add(digest(rows.xs, key, outputs));
            match self.patch.short_cut {
                ShortCut::Flushed => {}
                ShortCut::Pattern(pattern) if block::follow(outputs, pattern.output, 0) => self.note(pattern.error),
                ShortCut::None | ShortCut::Pattern(_) => self.judge(0, y, rows.xs, outputs),
                ShortCut::Tiles { length, .. } => {
                    for (start, quintic) in (0..width).step_by(length as usize).zip(&mut quintics) {
                        let tile = start..start + length as usize;
                        self.add_tile(quintic, (start as u32, y), &rows.xs[tile.clone()], &outputs[tile]);
                    }
                }
            }
        }
    }

    /// That of each tile of some rows, if the patch has tiles.
    fn quintics(&mut self, area: Area) -> Vec<Quintic> {
        let ShortCut::Tiles { length, sixth } = self.patch.short_cut else { return Vec::new() };
        let (nodes, mut xs, mut ys, mut quintics) = (quintic::nodes(length), Vec::new(), Vec::new(), Vec::new());
        for y in area.y.first..=area.y.last {
            for first in (area.x.first..=area.x.last).step_by(length as usize) {
                xs.extend(nodes.map(|node| first + node));
                ys.extend([y; TERMS]);
            }
        }
        let ([mut values, mut radii], together) = ([[0.0; WIDTH]; 2], WIDTH - WIDTH % TERMS);
        for (xs, ys) in xs.chunks(together).zip(ys.chunks(together)) {
            self.machine().run_pairs(xs, ys, [&mut values, &mut radii]);
            fit(&values[..xs.len()], &radii, quintic::remainder(length, sixth), &mut quintics);
        }
        quintics
    }

    /// Skims a tile, or else as many of its groups as can be. It starts in this `column` of the row `y`.
    fn add_tile(&mut self, quintic: &Quintic, (column, y): (u32, u32), xs: &[u32], outputs: &[f32]) {
        let length = outputs.len() as u32;
        if self.skim(quintic, (xs[0], y), 0, length, outputs) {
            return;
        }
        for first in (0..length).step_by(SHORTEST as usize) {
            let group = first as usize..(first + SHORTEST) as usize;
            if !self.skim(quintic, (xs[0], y), first, length, &outputs[group.clone()]) {
                self.judge(column + first, y, &xs[group.clone()], &outputs[group]);
            }
        }
    }

    /// Adds outputs of the tile that starts at `x` if the skim tells all about them: none is to be flagged, or may be the
    /// witness of the most steps.
    fn skim(&mut self, quintic: &Quintic, (x, y): (u32, u32), first: u32, length: u32, outputs: &[f32]) -> bool {
        let is_wanted = |steps: u32| {
            steps >= self.steps && self.found.counts.is_worse(steps, Input::pair(x + first, y, Dtype::F32))
        };
        let suffices = |skim: &Skim| skim.error.hi < self.floor && !is_wanted(skim.steps());
        let Some(skim) = skim(quintic, first, length, outputs).filter(suffices) else { return false };
        self.note(Some(skim.error));
        self.summary.misrounded += u64::from(skim.misrounded());
        self.found.counts.add_skim(&skim);
        true
    }

    /// Runs the sketch or the program at each of some pairs, from this `column` of the row `y` on.
    fn judge(&mut self, column: u32, y: u32, xs: &[u32], outputs: &[f32]) {
        let (Patch { area, piece, .. }, dtype) = (self.patch, self.rules.dtypes.input);
        let block = Block { span: Span::single(0), piece, floor: self.floor };
        let mut screen = BlockScreen::new(&self.enclosure.enclosure, self.rules, &block, self.index);
        let ([mut values, mut radii], mut steps) = ([[0.0; WIDTH]; 2], [0; WIDTH]);
        let ys = [dtype.decode(y).to_bits(); WIDTH];
        for ((xs, outputs), first) in xs.chunks(WIDTH).zip(outputs.chunks(WIDTH)).zip((column..).step_by(WIDTH)) {
            let results = [&mut values[..], &mut radii[..]];
            match &self.sketch {
                Some((sketch, columns)) => {
                    run_sketch(*sketch, &columns[first as usize..][..xs.len()], dtype.decode(y), results)
                }
                None => self.machine().run_pairs(xs, &ys, results),
            }
            screen.add_pointwise(first, [&values, &radii], outputs, &mut steps[..outputs.len()]);
        }
        self.note(screen.summary.error);
        self.summary.misrounded += u64::from(screen.summary.misrounded);
        self.found.counts.merge_as(&screen.counts, |column| Input::pair(area.x.first + column, y, dtype));
        let located = |flagged: Flagged| Flagged { input: area.index(area.x.first + flagged.input, y), ..flagged };
        self.found.flagged.extend(screen.flagged.into_iter().map(located));
    }

    fn note(&mut self, error: Option<Bracket>) {
        self.summary.error = self.summary.error.into_iter().chain(error).reduce(Bracket::max);
    }
}
