//! A piece of an enclosure, and its evaluation. `ptx/source/piece.cuh` has the same operations.

use std::array;

use super::{Disc, Machine, Program, WIDTH};
use crate::abi::shared;
use crate::float::{MIN_NORMAL, Span, pow2};

/// The most coefficients of a polynomial.
pub const MAX_TERMS: usize = 12;
/// The entries of a rotation table: one for each value of a byte of the significand.
pub const TURNS: usize = 256;

shared! {
    /// How v follows from the piece's polynomials P0, P1 and P2. C and S are the cosine and sine of a multiple of |x|.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
    pub enum Form {
        /// There is no v: every input is a close call.
        Uncovered,
        /// P0, which is 1 or -1, times what a program gives. The program gives the radius too.
        Pointwise,
        /// P0.
        Polynomial,
        /// P0 / P1.
        Quotient,
        /// P0 + P1 T, where the low bits of x select T from a table.
        Table,
        /// P2 times what fmod or remainder leaves of P0, scaled up in steps, and P1.
        Rest,
        /// P0 + P1 C + P2 S.
        Wave,
        /// P0 S / C.
        Tangent,
    }
}

shared! {
    /// An approximation v(x) of the reference f on the inputs from `first` to `last`, all of one sign and binade.
    ///
    /// **Inclusion:** with v as [`Piece::values`] computes it, at every input of the piece
    /// - if v is not finite, f is exactly v;
    /// - otherwise f is finite, and within [`Piece::radius_at`] of v unless both are at least 2^128 in magnitude, or
    ///   the piece is a tangent whose radius is above 0.8 |v|, which makes the input a close call;
    /// - if the piece is `decisive`, f and v have the same sign, round to the same float in every direction, and lie in
    ///   the same binade, or both below 2^-126, or both from 2^128 on; and one is a midpoint between floats just if the
    ///   other is.
    #[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
    pub struct Piece {
        pub first: u32,
        pub last: u32,
        /// The polynomials are in the integer t = bits of x - `centre`.
        pub(super) centre: u32,
        pub form: Form,
        pub(super) terms: [u32; 3],
        /// For a table: its offset, a mask for the bits of x, and a shift. For C and S: three rotation tables' offsets.
        /// For a rest: its steps, and 1 if it is that of remainder. For a pointwise piece: the index of its program.
        pub(super) table: [u32; 3],
        pub decisive: bool,
        /// Whether a NaN output is right whatever f is.
        pub accepts_nan: bool,
        /// Whether f is +-2^k x, or that times a number within `excess` of 1 and always on one side of it.
        pub(super) proportional: bool,
        pub(super) excess: f64,
        /// How far v can be from the parabola of a tile. It is infinite for a piece that is not skimmed.
        pub parabola_error: f64,
        /// The radius is a polynomial in |v| with these coefficients.
        pub radius: [f64; 3],
        pub(super) coefficients: [[f64; 12]; 3],
    }
}

impl Piece {
    /// A piece of this form whose polynomials are all -0, which leaves any sum as it is.
    pub(super) fn new(span: Span, form: Form) -> Self {
        Self {
            first: span.first,
            last: span.last,
            centre: span.first,
            form,
            terms: [1; 3],
            table: [0; 3],
            decisive: false,
            accepts_nan: false,
            proportional: false,
            excess: 0.0,
            parabola_error: f64::INFINITY,
            radius: [0.0; 3],
            coefficients: [[-0.0; MAX_TERMS]; 3],
        }
    }

    pub(super) fn with_polynomial(mut self, index: usize, coefficients: &[f64]) -> Self {
        self.terms[index] = coefficients.len() as u32;
        self.coefficients[index][..coefficients.len()].copy_from_slice(coefficients);
        self
    }

    /// Sets the radius from a proved one, with room for the screen's own roundings.
    ///
    /// | Rounding                                                       | Room                   |
    /// |----------------------------------------------------------------|------------------------|
    /// | fewer than 2^10 f64 operations on positive terms, to prove it  | a factor 1 + 2^-40     |
    /// | two FMAs to evaluate it, and the difference y - v              | the same factor        |
    /// | \|v\| - radius and \|v\| + radius, each by at most 2^-53 of it | a further 2^-52 \|v\|  |
    pub(super) fn with_radius(mut self, proved: [f64; 3]) -> Self {
        self.radius = proved.map(|term| term * (1.0 + pow2(-40)));
        if !self.is_exact() {
            self.radius[1] += pow2(-52);
        }
        self
    }

    pub(super) fn deciding(self) -> Self {
        Self { decisive: true, ..self }
    }

    pub fn span(&self) -> Span {
        Span::new(self.first, self.last)
    }

    /// Whether f is exactly v.
    pub fn is_exact(&self) -> bool {
        self.radius == [0.0; 3]
    }

    pub(super) fn polynomial(&self, index: usize) -> &[f64] {
        &self.coefficients[index][..self.terms[index] as usize]
    }

    /// The piece for the inputs of the other sign, where v is the same, or `negated`. Not for tables.
    pub(super) fn mirrored(mut self, negated: bool) -> Self {
        Span { first: self.first, last: self.last } = self.span().mirrored();
        self.centre ^= crate::float::SIGN;
        let polynomials = if self.form == Form::Wave { 3 } else { 1 };
        if negated {
            self.coefficients[..polynomials].as_flattened_mut().iter_mut().for_each(|term| *term = -*term);
        }
        self
    }

    #[inline(always)]
    pub fn radius_at(&self, magnitude: f64) -> f64 {
        self.radius[2].mul_add(magnitude, self.radius[1]).mul_add(magnitude, self.radius[0])
    }

    /// What a piece that is not pointwise says where its value is `v`.
    #[inline(always)]
    pub fn disc(&self, v: f64) -> Disc {
        Disc { v, radius: self.radius_at(v.abs()) }
    }

    /// What a pointwise piece says where its program gives these results.
    #[inline(always)]
    pub fn signed(&self, v: f64, radius: f64) -> Disc {
        Disc { v: self.coefficients[0][0] * v, radius }
    }

    pub(super) fn discs_by(&self, program: &Program, inputs: &[u32]) -> Vec<Disc> {
        let (mut machine, mut discs, [mut values, mut radii]) = (Machine::new(program), Vec::new(), [[0.0; WIDTH]; 2]);
        for inputs in inputs.chunks(WIDTH) {
            machine.run(inputs, [&mut values, &mut radii]);
            discs.extend((0..inputs.len()).map(|place| self.signed(values[place], radii[place])));
        }
        discs
    }

    pub fn value(&self, input: u32, tables: &[f64]) -> f64 {
        let mut v = [0.0];
        self.values::<1, 1>(input, tables, &mut v, &mut [0.0]);
        v[0]
    }

    /// Writes v for `N` inputs from `first`, which is a multiple of `N`. `N` divides 256, and `LANES` divides `N`.
    #[inline(always)]
    pub fn values<const N: usize, const LANES: usize>(
        &self,
        first: u32,
        tables: &[f64],
        v: &mut [f64; N],
        factor: &mut [f64; N],
    ) {
        let t = |i: usize| f64::from(first.wrapping_sub(self.centre).wrapping_add(i as u32) as i32);
        match self.form {
            Form::Quotient => return (0..N).for_each(|i| v[i] = self.line(0, t(i)) / self.line(1, t(i))),
            Form::Rest => return self.rests(t, v, factor),
            _ => {}
        }
        self.horner::<LANES>(0, first, v);
        match self.form {
            Form::Uncovered | Form::Pointwise | Form::Polynomial | Form::Quotient | Form::Rest => {}
            Form::Table => {
                self.horner::<LANES>(1, first, factor);
                let [offset, mask, shift] = self.table;
                let entry = |i: usize| tables[(offset + (((first + i as u32) & mask) << shift)) as usize];
                (0..N).for_each(|i| v[i] = factor[i].mul_add(entry(i), v[i]));
            }
            Form::Wave => {
                let rotation = self.rotations::<N>(first, tables);
                self.horner::<LANES>(1, first, factor);
                (0..N).for_each(|i| v[i] = factor[i].mul_add(rotation.at(i).0, v[i]));
                self.horner::<LANES>(2, first, factor);
                (0..N).for_each(|i| v[i] = factor[i].mul_add(rotation.at(i).1, v[i]));
            }
            Form::Tangent => {
                // The added term keeps v finite, and changes no cosine above 2^-140.
                let rotation = self.rotations::<N>(first, tables);
                (0..N).for_each(|i| v[i] *= rotation.at(i).1 / (rotation.at(i).0 + pow2(-200)));
            }
        }
    }

    /// An operand of a quotient or a rest. Both are linear at most, and the coefficients beyond their terms are zeros.
    #[inline(always)]
    pub(super) fn line(&self, side: usize, t: f64) -> f64 {
        self.coefficients[side][1].mul_add(t, self.coefficients[side][0])
    }

    /// One polynomial at consecutive inputs, `LANES` at a time.
    #[inline(always)]
    fn horner<const LANES: usize>(&self, index: usize, first: u32, sums: &mut [f64]) {
        let (&leading, rest) = self.polynomial(index).split_last().expect("a polynomial has a term");
        if rest.is_empty() {
            return sums.fill(leading);
        }
        let mut before = f64::from(first.wrapping_sub(self.centre) as i32) - 1.0;
        for sums in sums.as_chunks_mut::<LANES>().0 {
            let t: [f64; LANES] = array::from_fn(|lane| before + (lane + 1) as f64);
            let mut sum = [leading; LANES];
            for &coefficient in rest.iter().rev() {
                for lane in 0..LANES {
                    sum[lane] = sum[lane].mul_add(t[lane], coefficient);
                }
            }
            (*sums, before) = (sum, before + LANES as f64);
        }
    }

    #[inline(always)]
    fn rotations<'a, const N: usize>(&self, first: u32, tables: &'a [f64]) -> Rotations<'a, N> {
        let bytes = (first | MIN_NORMAL).to_le_bytes();
        let at = |byte: usize| self.table[byte] as usize + usize::from(bytes[byte]);
        let entry = |byte: usize| (tables[at(byte)], tables[at(byte) + TURNS]);
        let low = |offset: usize| tables[at(0) + offset..].first_chunk().expect("a table has every byte");
        Rotations { upper: rotate(entry(2), entry(1)), cosines: low(0), sines: low(TURNS) }
    }
}

/// C and S for inputs that differ in their low byte alone: the rotation for the upper two, times that for the low one.
struct Rotations<'a, const N: usize> {
    upper: (f64, f64),
    cosines: &'a [f64; N],
    sines: &'a [f64; N],
}

impl<const N: usize> Rotations<'_, N> {
    #[inline(always)]
    fn at(&self, i: usize) -> (f64, f64) {
        rotate(self.upper, (self.cosines[i], self.sines[i]))
    }
}

#[inline(always)]
fn rotate((a, b): (f64, f64), (c, d): (f64, f64)) -> (f64, f64) {
    (a.mul_add(c, -(b * d)), a.mul_add(d, b * c))
}
