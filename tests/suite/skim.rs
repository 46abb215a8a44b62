//! The skim's parabolas contain MPFR's value and are narrow, and a sweep that skims whole blocks has MPFR's figures.

use rayon::prelude::*;
use ulpmap::Dtype;
use ulpmap::Result;
use ulpmap::internals::device::{Block, Loaded, Probe, Probed, Question, Screen, Screened, Skimmed, Surveyed};
use ulpmap::internals::enclosure::{Enclosure, Skim, TILE};
use ulpmap::internals::exact::{Reference, parse_range};
use ulpmap::internals::float::{Rounding, Rules, Span, canonical, digest};
use ulpmap::internals::sweep::{Goal, Sweep};

use crate::common::{Whole, agreed, enclosures, host, reference};

/// What a GPU's skim should find at the ends of a block, by its twin.
pub fn skimmed_ends(runner: &Loaded, enclosure: &Enclosure, block: &Block) -> [Option<Skimmed>; 2] {
    let outputs = runner.outputs(&[block.span]).unwrap();
    let tile = |(span, outputs): (Span, &[f32; TILE])| {
        let terms = (span.first..=span.last).zip(outputs).map(|(x, &y)| digest(x, canonical(y)));
        let skim = enclosure.pieces[block.piece].parabola(span.first)?.skim(outputs)?;
        Some(Skimmed { span, digest: terms.fold(0, u64::wrapping_add), skim })
    };
    let join = |a: Skimmed, b: Skimmed| Skimmed {
        span: Span::new(a.span.first.min(b.span.first), a.span.last.max(b.span.last)),
        digest: a.digest.wrapping_add(b.digest),
        skim: Skim { error: a.skim.error.max(b.skim.error), off: [0, 1].map(|k| a.skim.off[k] + b.skim.off[k]) },
    };
    let tiles: Vec<_> = block.span.cut(TILE as u32).zip(outputs.as_chunks().0).map(tile).collect();
    let tail = tiles.iter().rev().map_while(|&tile| tile).reduce(join).filter(|tail| tail.span != block.span);
    [tiles.iter().map_while(|&tile| tile).reduce(join), tail]
}

/// The host, skimming whole blocks as a GPU does. The second field may spoil each result.
pub struct Skimming<'a>(pub Loaded<'a>, pub fn(&mut Skimmed));

impl Skimming<'_> {
    pub fn sweep<'a>(&'a self, reference: &'a Reference, goal: &'a Goal) -> Sweep<'a> {
        let mut sweep = Sweep::new(&self.0, reference, goal);
        sweep.screen = self;
        sweep
    }
}

impl Screen for Skimming<'_> {
    fn probe(&self, probes: &[Probe]) -> Result<Vec<Probed>> {
        self.0.screen().probe(probes)
    }

    fn survey(&self, enclosure: &Enclosure, rules: Rules, blocks: &[(Block, Question)]) -> Result<Surveyed> {
        self.0.screen().survey(enclosure, rules, blocks)
    }

    fn has_fused_short_cuts(&self) -> bool {
        true
    }

    fn skim(&self, enclosure: &Enclosure, blocks: &[Block]) -> Result<Vec<[Option<Skimmed>; 2]>> {
        let mut ends: Vec<_> = blocks.iter().map(|block| skimmed_ends(&self.0, enclosure, block)).collect();
        ends.iter_mut().flatten().flatten().for_each(self.1);
        Ok(ends)
    }

    fn judge(&self, enclosure: &Enclosure, rules: Rules, blocks: &[Block]) -> Result<Screened> {
        self.0.screen().judge(enclosure, rules, blocks)
    }

    fn evaluate(&self, enclosure: &Enclosure, points: &[(u32, u32)]) -> Result<Vec<(f64, f64)>> {
        self.0.screen().evaluate(enclosure, points)
    }
}

#[test]
fn a_parabola_contains_the_exact_value_at_the_ends_of_a_seeded_tile_of_every_piece() {
    let mut widths = Vec::new();
    for (reference, enclosure) in enclosures() {
        widths.par_extend(enclosure.pieces.par_iter().filter_map(|piece| {
            let mut random = fastrand::Rng::with_seed(piece.first.into());
            let input = (random.u32(piece.first..=piece.last) & !255) + random.choice([0, 255])?;
            let (v, radius) =
                piece.skimmed(input, piece.value(input.clamp(piece.first, piece.last), &enclosure.tables))?;
            let f = reference.value(f32::from_bits(input), Rounding::Nearest, 383).into_interval().unwrap();
            assert!(f.distance_up(v) <= radius, "{} at {input:#010x}: {piece:?}", reference.text());
            Some(radius * Dtype::F32.ulps_per_unit(v.abs()))
        }));
    }
    let narrow = widths.iter().filter(|&&ulps| ulps < 5e-7).count();
    assert!(narrow > 40_000 && 10 * narrow > 8 * widths.len(), "{narrow} of {}", widths.len());
}

#[test]
fn a_parabola_that_ignores_its_error_trips_the_audit() {
    let (runner, reference, goal) = (host(f32::exp), reference("exp(x)"), Goal::default());
    let mut enclosure = Enclosure::new(&reference, &parse_range("2:8", Dtype::F32).unwrap(), Rounding::Nearest);
    let audit = |enclosure: &Enclosure| Sweep::new(&runner, &reference, &goal).audit(enclosure);
    assert!(audit(&enclosure).is_ok());
    enclosure.pieces.iter_mut().for_each(|piece| piece.parabola_error = 0.0);
    assert!(audit(&enclosure).is_err());
}

/// The ranges hold a change of f's binade, near-ties, and outputs on the other side of a power of two.
#[test]
fn skimmed_blocks_have_the_figures_of_mpfr() {
    fn nudged(y: f32, x: f32, most: i32) -> f32 {
        let steps = fastrand::Rng::with_seed(x.to_bits().into()).i32(-most..=most);
        f32::from_bits(y.to_bits().wrapping_add_signed(steps))
    }
    type Function = fn(f32) -> f32;
    let cases: [(&str, &str, Function); 6] = [
        ("1/x", "1.97:2.03", |x| 1.0 / x),
        ("x/3", "-3.04:-2.96", |x| nudged(x / 3.0, x, 2)),
        ("log(x)", "2.68:2.76", |x| nudged(x.ln(), x, 1)),
        ("exp(x)", "1e-7:1.04e-7,-1.04e-7:-1e-7", |x| nudged(x.exp(), x, i32::from(x.to_bits() % 9973 == 0) * 2)),
        ("sqrt(x)", "5:5.2", |x| nudged(x.sqrt(), x, i32::from(x.to_bits() % 50_021 == 0) * 5)),
        ("cbrt(x)", "1e30:1.05e30", |x| if x.to_bits() % 200_003 == 0 { f32::NAN } else { x.cbrt() }),
    ];
    for (text, range, function) in cases {
        let runner = Skimming(host(function), |_| {});
        agreed(runner.sweep(&reference(text), &Goal::default()), &parse_range(range, Dtype::F32).unwrap(), None);
    }
}

#[test]
fn a_skim_that_disagrees_with_the_screen_stops_the_sweep() {
    let faults: [fn(&mut Skimmed); 4] = [
        |skimmed| skimmed.skim.off.swap(0, 1),
        |skimmed| skimmed.digest ^= 1,
        |skimmed| skimmed.skim.off[0] += 1,
        |skimmed| skimmed.skim.error.hi = skimmed.skim.error.lo - 1e-6,
    ];
    let sweep = |fault| {
        let (runner, inputs) =
            (Skimming(host(|x| x.sqrt().next_up()), fault), parse_range("5:5.2", Dtype::F32).unwrap());
        runner.sweep(&reference("sqrt(x)"), &Goal::default()).screened(&inputs)
    };
    assert!(faults.into_iter().all(|fault| sweep(fault).is_err()) && sweep(|_| {}).is_ok());
}

#[test]
fn probed_blocks_have_the_figures_of_mpfr_and_an_output_that_is_wrong_once_stops_the_sweep() {
    let (reference, goal, inputs) =
        (reference("sin(x)"), Goal::default(), parse_range("1e-30:1.02e-30", Dtype::F32).unwrap());
    let always = Skimming(host(|x| if x == 1.01e-30 { x.next_up() } else { x }), |_| {});
    assert_eq!(agreed(always.sweep(&reference, &goal), &inputs, None).census().misrounded, 1);
    let is_first = std::sync::atomic::AtomicBool::new(true);
    let once =
        |x: f32| if x == 1.01e-30 && is_first.swap(false, std::sync::atomic::Ordering::Relaxed) { 0.0 } else { x };
    let error = Skimming(host(once), |_| {}).sweep(&reference, &goal).screened(&inputs).unwrap_err();
    assert_eq!(error.kind(), ulpmap::ErrorKind::Subject);
}
