//! A piece of an enclosure, and its evaluation. `ptx/screen.cu` has the same layout and the same operations.

use std::array;

use crate::float::{MIN_NORMAL, Span, pow2};

/// The most coefficients of a polynomial.
pub const MAX_TERMS: usize = 12;
/// The entries of a rotation table: one for each value of a byte of the significand.
pub(super) const TURNS: usize = 256;

/// How v follows from the piece's polynomials P0, P1 and P2. C and S are the cosine and sine of a multiple of |x|.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Form {
    /// There is no v: every input is a close call.
    Uncovered = 0,
    /// P0.
    Polynomial = 1,
    /// P0 / P1.
    Quotient = 2,
    /// P0 + P1 T, where the low bits of x select T from a table.
    Table = 3,
    /// P0 + P1 C + P2 S.
    Wave = 4,
    /// P0 S / C.
    Tangent = 5,
}

/// An approximation v(x) of the reference f on the inputs from `first` to `last`, all of one sign and binade.
///
/// **Inclusion:** with v as [`Piece::values`] computes it, at every input of the piece
/// - if v is not finite, f is exactly v;
/// - otherwise f is finite, and within [`Piece::radius_at`] of v unless both are at least 2^128 in magnitude;
/// - if the piece is `decisive`, f and v have the same sign, round to the same float in every direction, and lie in
///   the same binade, or both below 2^-126, or both from 2^128 on.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Piece {
    pub first: u32,
    pub last: u32,
    /// The polynomials are in the integer t = bits of x - `centre`.
    pub(super) centre: u32,
    pub form: Form,
    pub(super) terms: [u32; 3],
    /// For a table: its offset, a mask for the bits of x, and a shift. For C and S: three rotation tables' offsets.
    pub(super) table: [u32; 3],
    pub decisive: bool,
    /// Whether a NaN output is right whatever f is.
    pub(super) accepts_nan: bool,
    /// Whether f is +-2^k x, or that times a number within `excess` of 1 and always on one side of it.
    pub(super) proportional: bool,
    pub(super) excess: f64,
    /// The radius is a polynomial in |v| with these coefficients.
    pub radius: [f64; 3],
    pub(super) coefficients: [[f64; 12]; 3],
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

    pub fn value(&self, input: u32, tables: &[f64]) -> f64 {
        self.values::<1>(input, tables)[0]
    }

    /// v at `N` inputs from `first`, which is a multiple of `N`. `N` divides 256.
    #[inline(always)]
    pub fn values<const N: usize>(&self, first: u32, tables: &[f64]) -> [f64; N] {
        let start = f64::from(first.wrapping_sub(self.centre) as i32);
        let t: [f64; N] = array::from_fn(|lane| start + lane as f64);
        let mut v = self.horner(0, &t);
        match self.form {
            Form::Uncovered | Form::Polynomial => {}
            Form::Quotient => {
                let divisor = self.horner(1, &t);
                (0..N).for_each(|lane| v[lane] /= divisor[lane]);
            }
            Form::Table => {
                let (factor, [offset, mask, shift]) = (self.horner(1, &t), self.table);
                let entry = |lane: usize| tables[(offset + (((first + lane as u32) & mask) << shift)) as usize];
                (0..N).for_each(|lane| v[lane] = factor[lane].mul_add(entry(lane), v[lane]));
            }
            Form::Wave => {
                let (a, b, (c, s)) = (self.horner(1, &t), self.horner(2, &t), self.rotations::<N>(first, tables));
                (0..N).for_each(|lane| v[lane] = b[lane].mul_add(s[lane], a[lane].mul_add(c[lane], v[lane])));
            }
            Form::Tangent => {
                // The added term keeps v finite, and changes no cosine above 2^-140.
                let (c, s) = self.rotations::<N>(first, tables);
                (0..N).for_each(|lane| v[lane] *= s[lane] / (c[lane] + pow2(-200)));
            }
        }
        v
    }

    #[inline(always)]
    fn horner<const N: usize>(&self, index: usize, t: &[f64; N]) -> [f64; N] {
        let (&leading, rest) = self.polynomial(index).split_last().expect("a polynomial has a term");
        let mut sum = [leading; N];
        for &coefficient in rest.iter().rev() {
            for lane in 0..N {
                sum[lane] = sum[lane].mul_add(t[lane], coefficient);
            }
        }
        sum
    }

    /// C and S: the product of the rotations for the high, the low and the middle byte of the significand.
    #[inline(always)]
    fn rotations<const N: usize>(&self, first: u32, tables: &[f64]) -> ([f64; N], [f64; N]) {
        let bytes = (first | MIN_NORMAL).to_le_bytes();
        let at = |byte: usize| self.table[byte] as usize + usize::from(bytes[byte]);
        let [middle, high] = [1, 2].map(|byte| (tables[at(byte)], tables[at(byte) + TURNS]));
        let (cosines, sines) = (&tables[at(0)..][..N], &tables[at(0) + TURNS..][..N]);
        let (mut c, mut s) = ([0.0; N], [0.0; N]);
        for lane in 0..N {
            (c[lane], s[lane]) = rotate(rotate(high, (cosines[lane], sines[lane])), middle);
        }
        (c, s)
    }
}

#[inline(always)]
fn rotate((a, b): (f64, f64), (c, d): (f64, f64)) -> (f64, f64) {
    (a.mul_add(c, -(b * d)), a.mul_add(d, b * c))
}
