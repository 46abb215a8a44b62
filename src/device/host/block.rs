//! The screen of one block on the host, vectorised for whichever instruction set the CPU has.
//!
//! A tile of outputs that cannot be skimmed goes through a loop without branches: the quick look, or `Piece::estimate`
//! where that does not apply. If it holds an output to flag or a first mismatch, the loop's result is dropped and the tile is
//! screened one output at a time.

use multiversion::multiversion;

use super::{quick, quick_narrow};
use crate::device::{Block, Counts, First, Flagged, Summary};
use crate::enclosure::{Disc, Enclosure, Estimate, Form, Machine, Piece, Program, Skim, TILE};
use crate::exact::Bracket;
use crate::float::{Dtype, Dtypes, Metric, Mismatch, Rounding, Rules, Span, canonical, for_each_dtype, mix, square};

/// The values that are computed together: enough to fill the FMA pipelines, and few enough to stay in registers.
const LANES: usize = 32;

/// A block that has this many tiles that the skim gives up on is likely to have no others.
const PATIENCE: u32 = 4;

/// Compiles a function for each instruction set, and picks one at run time.
macro_rules! vectorised {
    ($function:item) => {
        #[multiversion(targets("x86_64+avx512f+avx512vl+avx512dq+avx512bw+avx2+fma", "x86_64+avx2+fma"))]
        $function
    };
}
pub(super) use vectorised;

vectorised! {
    pub fn digest(first: u32, outputs: &[f32]) -> u64 {
        // The 32-bit steps and the 64-bit ones have a loop each, so that both fill the vectors.
        let (mut sum, mut input, mut pairs) = (0u64, first, [0u64; TILE / 2]);
        for outputs in outputs.chunks(TILE) {
            let mixed: &mut [u32; TILE] = bytemuck::cast_mut(&mut pairs);
            if outputs.len() < TILE {
                mixed.fill(0);
            }
            for (&output, mixed) in outputs.iter().zip(mixed) {
                (*mixed, input) = (mix(input, canonical(output)), input.wrapping_add(1));
            }
            let terms = pairs.iter().map(|&pair| square(pair as u32).wrapping_add(square((pair >> 32) as u32)));
            sum = terms.fold(sum, u64::wrapping_add);
        }
        sum
    }
}

vectorised! {
    /// Writes the inputs from `first` on.
    pub fn count_up(mut first: u32, inputs: &mut [f32]) {
        for input in inputs {
            (*input, first) = (f32::from_bits(first), first.wrapping_add(1));
        }
    }
}

vectorised! {
    /// Whether the outputs follow the pattern that starts at `expected`.
    pub fn follow(outputs: &[f32], mut expected: u32, stride: u32) -> bool {
        let mut differs = 0;
        for &output in outputs {
            (differs, expected) = (differs | (canonical(output) ^ expected), expected.wrapping_add(stride));
        }
        differs == 0
    }
}

vectorised! {
    pub fn contains(outputs: &[f32], bits: u32) -> bool {
        outputs.iter().fold(false, |found, output| found | (output.to_bits() == bits))
    }
}

vectorised! {
    /// v for the aligned tile from `first`.
    pub fn values(piece: &Piece, tables: &[f64], first: u32, values: &mut [f64; TILE], scratch: &mut [f64; TILE]) {
        piece.values::<TILE, LANES>(first, tables, values, scratch);
    }
}

vectorised! {
    fn skim(piece: &Piece, first: u32, outputs: &[f32; TILE]) -> Option<Skim> {
        piece.parabola(first)?.skim(outputs)
    }
}

/// Room for a tile, aligned for any vector.
#[repr(C, align(64))]
struct Tile {
    values: [f64; TILE],
    scratch: [f64; TILE],
    steps: [u32; TILE],
    parts: quick::Parts,
}

impl Default for Tile {
    fn default() -> Self {
        Self { values: [0.0; TILE], scratch: [0.0; TILE], steps: [0; TILE], parts: ([0.0; TILE], [0; TILE]) }
    }
}

pub fn evaluate(enclosure: &Enclosure, piece: &Piece, input: u32) -> (f64, f64) {
    if piece.form == Form::Pointwise {
        let Disc { v, radius } = enclosure.discs(piece, &[input])[0];
        return (v, radius);
    }
    let (mut tile, place) = (Tile::default(), input as usize % TILE);
    values(piece, &enclosure.tables, input - place as u32, &mut tile.values, &mut tile.scratch);
    (tile.values[place], piece.radius_at(tile.values[place].abs()))
}

/// The figures of a tile that has no close call.
pub struct Peaks {
    /// Bounds on the largest error, if the metric is defined anywhere.
    pub error: Option<Bracket>,
    /// The most steps, which are zero beside a NaN.
    pub steps: u32,
    /// How many outputs are a step or more off.
    pub off: u32,
    /// How many outputs have no steps, since they or their r are NaN.
    pub nans: u32,
    /// By `Mismatch`.
    pub mismatches: [u32; 3],
}

#[inline(always)]
fn peaks_under(rules: Rules, piece: &Piece, values: &[f64], outputs: &[f32], steps: &mut [u32]) -> Option<Peaks> {
    peaks_of::<false>(rules, piece, [values; 2], outputs, steps)
}

/// Only a `POINTWISE` piece has `radii`, and its `values` are those of its program.
#[inline(always)]
fn peaks_of<const POINTWISE: bool>(
    rules: Rules,
    piece: &Piece,
    [values, radii]: [&[f64]; 2],
    outputs: &[f32],
    steps: &mut [u32],
) -> Option<Peaks> {
    // Bounds that are not negative are in the order of their bits, and the others are below all of those.
    let (mut lo, mut hi, mut most, mut close) = (0i64, -1i64, 0, 0u32);
    let [mut off, mut nans, mut one_nan, mut infinite, mut zero_sign] = [0u32; 5];
    let count = |sum: &mut u32, holds: bool| *sum = sum.wrapping_add(holds.into());
    for (((&v, &radius), &y), steps) in values.iter().zip(radii).zip(outputs).zip(steps) {
        let disc = if POINTWISE { piece.signed(v, radius) } else { piece.disc(v) };
        let Estimate { close: is_close, comparison, scored, error } = piece.estimate_in::<POINTWISE>(disc, y, rules);
        let key = |bound: f64| bound.to_bits() as i64 | -i64::from(!scored);
        *steps = comparison.steps();
        (lo, hi, most) = (lo.max(key(error.lo)), hi.max(key(error.hi)), most.max(*steps));
        count(&mut close, is_close);
        count(&mut off, *steps != 0);
        count(&mut nans, comparison.has_nan());
        count(&mut one_nan, comparison.is(Mismatch::Nan));
        count(&mut infinite, comparison.is(Mismatch::Infinity));
        count(&mut zero_sign, comparison.is(Mismatch::ZeroSign));
    }
    let error = (hi >= 0).then(|| Bracket { lo: f64::from_bits(lo as u64), hi: f64::from_bits(hi as u64) });
    (close == 0).then_some(Peaks { error, steps: most, off, nans, mismatches: [one_nan, infinite, zero_sign] })
}

vectorised! {
    /// The loop is compiled apart for each common case.
    fn peaks(rules: Rules, piece: &Piece, values: &[f64], outputs: &[f32], steps: &mut [u32], parts: &mut quick::Parts) -> Option<Peaks> {
        macro_rules! under {
            ($rounding:expr, $metric:expr) => {
                peaks_under(Rules { rounding: $rounding, metric: $metric, ..rules.plain() }, piece, values, outputs, steps)
            };
        }
        let quick = match (rules.metric, rules.rounding) {
            // Only a decisive piece has powers of two that are not close calls.
            _ if rules.smaller_gap && piece.decisive => None,
            _ if !rules.gives_floats() => return narrow_peaks::<false>(rules, piece, [values; 2], outputs, steps),
            (Metric::Ulp | Metric::Steps, Rounding::Nearest) => quick::peaks(Rounding::Nearest, rules, piece, values, outputs, steps, parts),
            (Metric::Ulp, Rounding::Up) => quick::peaks(Rounding::Up, rules, piece, values, outputs, steps, parts),
            (Metric::Ulp, Rounding::Down) => quick::peaks(Rounding::Down, rules, piece, values, outputs, steps, parts),
            (Metric::Ulp, Rounding::Zero) => quick::peaks(Rounding::Zero, rules, piece, values, outputs, steps, parts),
            _ => None,
        };
        if let Some(peaks) = quick {
            let error = if rules.metric == Metric::Steps { Some(Bracket::exactly(peaks.steps.into())) } else { peaks.error };
            return Some(Peaks { error, ..peaks });
        }
        match (rules.rounding, rules.metric) {
            _ if rules != rules.plain() => peaks_under(rules, piece, values, outputs, steps),
            (Rounding::Nearest, Metric::Ulp) => under!(Rounding::Nearest, Metric::Ulp),
            (Rounding::Nearest, Metric::Abs) => under!(Rounding::Nearest, Metric::Abs),
            (Rounding::Nearest, Metric::Rel) => under!(Rounding::Nearest, Metric::Rel),
            (rounding, metric) => under!(rounding, metric),
        }
    }
}

vectorised! {
    /// The same for the outputs of a narrow format, and for any rules.
    fn narrow_peaks<const POINTWISE: bool>(rules: Rules, piece: &Piece, results: [&[f64]; 2], outputs: &[f32], steps: &mut [u32]) -> Option<Peaks> {
        let Rules { rounding, saturates, flush, .. } = rules;
        let usual = |output, rounding| Rules { rounding, saturates, flush, dtypes: Dtypes { input: Dtype::F32, output }, ..Rules::default() };
        if rules != usual(rules.dtypes.output, rounding) {
            return peaks_of::<POINTWISE>(rules, piece, results, outputs, steps);
        }
        for_each_dtype!(rules.dtypes.output, |dtype| match rounding {
            Rounding::Nearest => peaks_of::<POINTWISE>(usual(dtype, Rounding::Nearest), piece, results, outputs, steps),
            _ => peaks_of::<POINTWISE>(usual(dtype, rounding), piece, results, outputs, steps),
        })
    }
}

vectorised! {
    /// The same for the results of a program.
    fn pointwise_peaks(rules: Rules, piece: &Piece, results: [&[f64]; 2], outputs: &[f32], steps: &mut [u32]) -> Option<Peaks> {
        // The format of the inputs changes nothing here.
        let rules = Rules { dtypes: Dtypes { input: Dtype::F32, ..rules.dtypes }, ..rules };
        let usual = Rules { flush: rules.flush, ..Rules::default() };
        let quick = match rules.dtypes.output {
            _ if (Rules { dtypes: Dtypes::F32, ..rules }) != usual => None,
            Dtype::F32 => return peaks_of::<true>(usual, piece, results, outputs, steps),
            Dtype::F16 => quick_narrow::peaks(Dtype::F16, piece, results, outputs, steps),
            Dtype::Bf16 => quick_narrow::peaks(Dtype::Bf16, piece, results, outputs, steps),
            _ => None,
        };
        quick.or_else(|| narrow_peaks::<true>(rules, piece, results, outputs, steps))
    }
}

vectorised! {
    /// Adds `misrounded` outputs with these steps to the histogram, from the `top` bucket down.
    fn count_buckets(steps: &[u32], top: usize, misrounded: u32, histogram: &mut [u64]) {
        let mut counted = 0;
        for bucket in (2..=top).rev() {
            let limit = 1 << (bucket - 2);
            let above = steps.iter().fold(0u32, |count, &steps| count.wrapping_add(u32::from(steps > limit)));
            histogram[bucket] += u64::from(above - counted);
            counted = above;
            if counted == misrounded {
                return;
            }
        }
        histogram[1] += u64::from(misrounded - counted);
    }
}

/// The screening of one block.
pub struct BlockScreen<'a> {
    piece: &'a Piece,
    tables: &'a [f64],
    program: Option<&'a Program>,
    rules: Rules,
    floor: f64,
    index: usize,
    /// How many more tiles may fail to be skimmed before the block no longer tries.
    patience: u32,
    pub summary: Summary,
    pub counts: Counts,
    pub flagged: Vec<Flagged>,
}

impl<'a> BlockScreen<'a> {
    pub fn new(enclosure: &'a Enclosure, rules: Rules, block: &Block, index: usize) -> Self {
        let (piece, tables, floor) = (&enclosure.pieces[block.piece], &enclosure.tables, block.floor);
        Self {
            piece,
            tables,
            program: enclosure.program(piece),
            rules,
            floor,
            index,
            patience: if piece.skims(rules) { PATIENCE } else { 0 },
            summary: Summary::default(),
            counts: Counts::default(),
            flagged: vec![],
        }
    }

    /// Screens the outputs for consecutive inputs from `first`.
    pub fn add(&mut self, mut first: u32, mut outputs: &[f32]) {
        self.summary.digest = self.summary.digest.wrapping_add(digest(first, outputs));
        if self.add_pattern(first, outputs) {
            return;
        }
        let (mut tile, mut machine) = (None, self.program.map(Machine::new));
        while !outputs.is_empty() {
            let (skipped, part);
            skipped = first as usize % TILE;
            (part, outputs) = outputs.split_at(outputs.len().min(TILE - skipped));
            if !part.try_into().is_ok_and(|whole| self.skim(first, whole)) {
                let tile = tile.get_or_insert_with(Tile::default);
                let (kept, steps) = (skipped..skipped + part.len(), &mut tile.steps[..part.len()]);
                if let Some(machine) = &mut machine {
                    steps.iter_mut().zip(0..).for_each(|(input, place)| *input = first + place);
                    machine.run(steps, [&mut tile.values, &mut tile.scratch]);
                    self.add_pointwise(first, [&tile.values, &tile.scratch], part, steps);
                } else {
                    values(self.piece, self.tables, first - skipped as u32, &mut tile.values, &mut tile.scratch);
                    let values = &tile.values[kept];
                    match peaks(self.rules, self.piece, values, part, steps, &mut tile.parts) {
                        Some(peaks) if !self.needs_each(first, &peaks, part.len()) => {
                            self.add_peaks(first, &peaks, steps)
                        }
                        _ => one_by_one(self, first, [values; 2], part),
                    }
                }
            }
            first = first.wrapping_add(part.len() as u32);
        }
    }

    /// Adds at most a tile of outputs, with the `results` of the piece's program. `steps` is room for one each.
    pub fn add_pointwise(&mut self, first: u32, results: [&[f64]; 2], outputs: &[f32], steps: &mut [u32]) {
        let results = results.map(|results| &results[..outputs.len()]);
        match pointwise_peaks(self.rules, self.piece, results, outputs, steps) {
            Some(peaks) if !self.needs_each(first, &peaks, outputs.len()) => self.add_peaks(first, &peaks, steps),
            _ if outputs.len() <= LANES => one_by_one(self, first, results, outputs),
            // Narrow formats have many ties, but seldom more than one in a tile.
            _ => {
                for ((outputs, steps), start) in
                    outputs.chunks(LANES).zip(steps.chunks_mut(LANES)).zip((0..).step_by(LANES))
                {
                    self.add_pointwise(first + start as u32, results.map(|results| &results[start..]), outputs, steps);
                }
            }
        }
    }

    /// Adds the outputs if they are all right by a pattern, and none is to be flagged.
    fn add_pattern(&mut self, first: u32, outputs: &[f32]) -> bool {
        let span = Span::new(first, first + (outputs.len() as u32 - 1));
        let Some(pattern) = self.piece.pattern(span, self.rules) else { return false };
        if pattern.error.is_some_and(|error| error.hi >= self.floor) || !follow(outputs, pattern.output, pattern.stride)
        {
            return false;
        }
        pattern.error.into_iter().for_each(|error| self.note_error(error));
        self.counts.add_pattern(first, &pattern);
        true
    }

    /// Adds a whole tile if the skim tells all about it: it has nothing to flag, and no new witness of the most steps.
    fn skim(&mut self, first: u32, outputs: &[f32; TILE]) -> bool {
        let Some(skim) = (self.patience > 0).then(|| skim(self.piece, first, outputs)).flatten() else {
            self.patience = self.patience.saturating_sub(1);
            return false;
        };
        let suffices = skim.error.hi < self.floor && !self.counts.is_worse(skim.steps(), first);
        if suffices {
            self.note_error(skim.error);
            self.summary.misrounded += skim.misrounded();
            self.counts.add_skim(&skim);
        }
        suffices
    }

    /// Whether only a look at each output can tell which of the tile's is to be flagged, or a new witness.
    fn needs_each(&self, first: u32, peaks: &Peaks, count: usize) -> bool {
        let is_new = |(&count, known): (&u32, &First)| count > 0 && known.input.is_none_or(|input| input > first);
        self.piece.form == Form::Uncovered
            || peaks.error.is_some_and(|error| error.hi >= self.floor)
            || peaks.mismatches.iter().zip(&self.counts.mismatches).any(is_new)
            || (peaks.steps == 0 && (1..count as u32).contains(&peaks.nans) && self.counts.is_worse(0, first))
    }

    fn add_peaks(&mut self, first: u32, peaks: &Peaks, steps: &[u32]) {
        peaks.error.into_iter().for_each(|error| self.note_error(error));
        self.summary.misrounded += peaks.off + peaks.mismatches[Mismatch::Nan as usize];
        self.counts
            .mismatches
            .iter_mut()
            .zip(peaks.mismatches)
            .for_each(|(first, more)| first.count += u64::from(more));
        if (peaks.nans as usize) < steps.len() && self.counts.is_worse(peaks.steps, first) {
            let place = steps.iter().position(|&steps| steps == peaks.steps).expect("the maximum is attained");
            self.counts.note_steps(peaks.steps, first + place as u32);
        }
        if peaks.steps > 0 {
            count_buckets(steps, Counts::bucket(peaks.steps), peaks.off, &mut self.counts.histogram);
        }
    }

    fn note_error(&mut self, error: Bracket) {
        let error = Bracket { lo: error.lo.max(0.0), ..error };
        self.summary.error = Some(self.summary.error.map_or(error, |largest| largest.max(error)));
    }
}

vectorised! {
    fn one_by_one(screen: &mut BlockScreen<'_>, first: u32, [values, radii]: [&[f64]; 2], outputs: &[f32]) {
        for (place, (&v, &output)) in values.iter().zip(outputs).enumerate() {
            let (input, piece) = (first + place as u32, screen.piece);
            let estimate = match screen.program {
                Some(_) => piece.estimate_in::<true>(piece.signed(v, radii[place]), output, screen.rules),
                None => piece.estimate(v, output, screen.rules),
            };
            if estimate.close || screen.piece.form == Form::Uncovered {
                screen.flagged.push(Flagged { input, output, block: screen.index, error: None });
                continue;
            }
            screen.counts.add(input, &estimate.comparison);
            screen.summary.misrounded += u32::from(estimate.comparison.is_misrounded());
            if estimate.scored {
                screen.note_error(estimate.error);
                if estimate.error.hi >= screen.floor {
                    screen.flagged.push(Flagged { input, output, block: screen.index, error: Some(estimate.error) });
                }
            }
        }
    }
}
