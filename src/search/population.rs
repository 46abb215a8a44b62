//! The points to search around: the best so far, kept apart so that one hill does not crowd out the others, and the
//! newcomers of the last round.
//!
//! The constants were chosen by trial on CUDA's powf, atan2f, hypotf and rhypotf. They affect only how soon a search
//! finds a large error.

use std::collections::{HashMap, HashSet};

use fastrand::Rng;

use super::tally::Judged;
use crate::float::{MIN_NORMAL, Point};

/// The most of the best points, and of the newcomers.
const SIZE: usize = 64;
const NEWCOMERS: usize = 256;
/// The most of the best points that share one significand.
const MAX_TWINS: usize = 4;
/// The error of interest, as a fraction of the least among the best points.
const INTEREST: f64 = 0.875;
/// The rounds of the shortest generation.
const LIFETIME: u32 = 12;

/// Points with their errors, the largest first.
type Ranked = Vec<(f64, Point)>;

#[derive(serde::Serialize, serde::Deserialize)]
pub struct Population {
    arity: usize,
    /// The number of this start from nothing, from 1, and the rounds since.
    generation: u32,
    age: u32,
    best: Ranked,
    /// Points none of whose significands was met before. One of those may have a large share of the error, which
    /// shows only when the other arguments are varied.
    newcomers: Ranked,
    met: HashSet<(usize, u32)>,
}

/// The term of 1, 1, 2, 1, 1, 2, 4, 1, ... at an index from 1. Runs of each length get the same share of the time.
fn luby(index: u32) -> u32 {
    if (index + 1).is_power_of_two() { index.div_ceil(2) } else { luby(index + 1 - (1 << index.ilog2())) }
}

fn sort(points: &mut Ranked) {
    points.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
    // Points with equal errors are nearly always one point, mirrored or scaled.
    points.dedup_by_key(|(error, _)| *error);
}

/// Keeps the first few points for each significand of one argument. Errors tend to repeat across signs and exponents.
fn thin(points: &mut Ranked, place: usize) {
    let mut counts = HashMap::new();
    points.retain(|(_, point)| {
        *counts.entry(point[place] % MIN_NORMAL).and_modify(|count| *count += 1).or_insert(1) <= MAX_TWINS
    });
}

/// One of the points, the better ones more often.
fn choose(points: &Ranked, random: &mut Rng) -> Option<Point> {
    let depth = random.f64();
    points.get((depth * depth * points.len() as f64) as usize).map(|(_, point)| *point)
}

impl Population {
    pub fn new(arity: usize) -> Self {
        Self { arity, generation: 1, age: 0, best: Vec::new(), newcomers: Vec::new(), met: HashSet::new() }
    }

    /// Takes in the points of one round.
    pub fn add(&mut self, judged: &[Judged]) {
        self.age += 1;
        if self.age > LIFETIME * luby(self.generation) {
            *self = Self { generation: self.generation + 1, ..Self::new(self.arity) };
        }
        // The first two rounds to be judged were planned around the generation before.
        if self.generation > 1 && self.age < 2 {
            return;
        }
        let mut points: Ranked =
            judged.iter().filter_map(|judged| Some((judged.judgement?.error?.hi, judged.input.point))).collect();
        self.best.extend(&points);
        sort(&mut self.best);
        (0..self.arity).for_each(|place| thin(&mut self.best, place));
        self.best.truncate(SIZE);

        sort(&mut points);
        let mut is_new = |point: &Point| {
            (0..self.arity).filter(|&place| self.met.insert((place, point[place] % MIN_NORMAL))).count() == self.arity
        };
        self.newcomers = points.into_iter().filter(|(_, point)| is_new(point)).take(NEWCOMERS).collect();
    }

    /// The error that a point must exceed to be of interest.
    pub fn floor(&self) -> f64 {
        self.best.get(SIZE - 1).map_or(0.0, |(error, _)| error * INTEREST)
    }

    pub fn parent(&self, random: &mut Rng) -> Option<Point> {
        choose(&self.best, random)
    }

    pub fn newcomer(&self, random: &mut Rng) -> Option<Point> {
        choose(&self.newcomers, random)
    }
}
