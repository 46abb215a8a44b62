//! Running a program on the host, one step at a time for many inputs.

use multiversion::multiversion;

use super::program::{Code, Program, Rows, SHIFTER};

/// The most inputs of one run.
pub const WIDTH: usize = 256;
/// The values that are computed together.
const LANES: usize = 32;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Lanes([f64; LANES]);

/// Where the values of a step are in a machine's memory. Those of a number are stored once, and have no stride.
#[derive(Clone, Copy, Default)]
struct Place {
    start: usize,
    stride: usize,
}

/// A program with room to run on the host. A step takes the room of one that is no longer needed.
pub struct Machine<'a> {
    program: &'a Program,
    places: Vec<Place>,
    memory: Vec<Lanes>,
}

impl<'a> Machine<'a> {
    pub fn new(program: &'a Program) -> Self {
        let mut last_use = vec![0; program.steps.len()];
        for (index, step) in program.steps.iter().enumerate() {
            step.operands.iter().for_each(|&operand| last_use[operand] = index);
        }
        program.results.iter().for_each(|&result| last_use[result] = usize::MAX);
        let (mut places, mut memory, mut free) = (Vec::<Place>::new(), Vec::new(), Vec::new());
        for (index, step) in program.steps.iter().enumerate() {
            for &operand in step.operands.iter().filter(|_| index > 0) {
                if last_use[operand] == index && places[operand].stride > 0 && !free.contains(&places[operand].start) {
                    free.push(places[operand].start);
                }
            }
            let start = memory.len();
            places.push(if let Code::Number(bits) = step.code {
                memory.push(Lanes([f64::from_bits(bits); LANES]));
                Place { start, stride: 0 }
            } else {
                let start = free.pop().unwrap_or(start);
                memory.resize(memory.len().max(start + WIDTH / LANES), Lanes([0.0; LANES]));
                Place { start, stride: 1 }
            });
        }
        Self { program, places, memory }
    }

    /// Writes the two results for each of at most [`WIDTH`] inputs, which are given by their bits.
    pub fn run(&mut self, inputs: &[u32], results: [&mut [f64]; 2]) {
        self.run_pairs(inputs, inputs, results);
    }

    /// The same for a program of two arguments, with a value of y for each input.
    pub fn run_pairs(&mut self, inputs: &[u32], seconds: &[u32], results: [&mut [f64]; 2]) {
        run(self, inputs, &seconds[..inputs.len()]);
        for (results, step) in results.into_iter().zip(self.program.results) {
            let Place { start, stride } = self.places[step];
            for (index, results) in results[..inputs.len()].chunks_mut(LANES).enumerate() {
                results.copy_from_slice(&self.memory[start + stride * index].0[..results.len()]);
            }
        }
    }
}

/// Stores the magnitudes of floats.
#[inline(always)]
fn load(memory: &mut [Lanes], floats: &[u32]) {
    for (lanes, floats) in memory.iter_mut().zip(floats.chunks(LANES)) {
        lanes.0.iter_mut().zip(floats).for_each(|(value, &bits)| *value = f32::from_bits(bits).abs().into());
    }
}

/// `a` if the condition `holds`, and else `b`. An `if` would become a choice of addresses, and a load for each lane.
#[inline(always)]
fn blend(holds: bool, a: f64, b: f64) -> f64 {
    f64::from_bits(b.to_bits() ^ ((a.to_bits() ^ b.to_bits()) & u64::from(holds).wrapping_neg()))
}

#[multiversion(targets("x86_64+avx512f+avx512vl+avx512dq+avx512bw+avx2+fma", "x86_64+avx2+fma"))]
fn run(Machine { program, places, memory }: &mut Machine<'_>, inputs: &[u32], seconds: &[u32]) {
    let (memory, groups) = (&mut memory[..], inputs.len().div_ceil(LANES));
    for (step, place) in program.steps.iter().zip(&*places) {
        let (p, q, r) = (places[step.operands[0]], places[step.operands[1]], places[step.operands[2]]);
        macro_rules! each {
            (|$a:pat, $b:pat, $c:pat_param| $value:expr) => {
                for group in 0..groups {
                    let of = |operand: Place| &memory[operand.start + operand.stride * group].0;
                    let (a, b, c, mut values) = (of(p), of(q), of(r), [0.0; LANES]);
                    for lane in 0..LANES {
                        let ($a, $b, $c) = (a[lane], b[lane], c[lane]);
                        values[lane] = $value;
                    }
                    memory[place.start + group].0 = values;
                }
            };
        }
        let truth = |holds: bool| if holds { 1.0 } else { 0.0 };
        match step.code {
            Code::Input => load(&mut memory[place.start..], inputs),
            Code::Second => load(&mut memory[place.start..], seconds),
            Code::Number(_) => {}
            Code::Add => each!(|a, b, _| a + b),
            Code::Sub => each!(|a, b, _| a - b),
            Code::Mul => each!(|a, b, _| a * b),
            Code::Div => each!(|a, b, _| a / b),
            Code::Fma => each!(|a, b, c| a.mul_add(b, c)),
            Code::Sqrt => each!(|a, _, _| a.sqrt()),
            Code::Abs => each!(|a, _, _| a.abs()),
            Code::Neg => each!(|a, _, _| -a),
            Code::Floor => each!(|a, _, _| a.floor()),
            Code::Rint => each!(|a, _, _| a.round_ties_even()),
            Code::CopySign => each!(|a, b, _| a.copysign(b)),
            Code::Less => each!(|a, b, _| truth(a < b)),
            Code::AtMost => each!(|a, b, _| truth(a <= b)),
            Code::Equal => each!(|a, b, _| truth(a == b)),
            Code::Choose => each!(|a, b, c| blend(a > 0.0, b, c)),
            Code::Field => each!(|a, _, _| f64::from_bits(a.abs().to_bits() >> 52 | SHIFTER.to_bits()) - SHIFTER),
            Code::Power => each!(|a, _, _| f64::from_bits((a + SHIFTER).to_bits() << 52)),
            Code::Polynomial(table) => {
                let (Rows { terms, values }, last) = (&*program.tables[table], program.tables[table].last());
                for group in 0..groups {
                    let of = |operand: Place| &memory[operand.start + operand.stride * group].0;
                    let (t, mut starts, mut sums) = (*of(q), [0; LANES], [0f64; LANES]);
                    for (start, row) in starts.iter_mut().zip(of(p)) {
                        *start = ((row + SHIFTER).to_bits() as u32).min(last as u32) as usize * terms;
                    }
                    for k in (0..*terms).rev() {
                        for lane in 0..LANES {
                            // SAFETY: the row is at most the last, and has `terms` values.
                            let coefficient = unsafe { *values.get_unchecked(starts[lane] + k) };
                            sums[lane] = sums[lane].mul_add(t[lane], coefficient);
                        }
                    }
                    memory[place.start + group].0 = sums;
                }
            }
        }
    }
}
