//! Straight-line programs of f64 operations, and how they are written. `machine.rs` runs one on the host, and
//! `src/device/cuda/pointwise.rs` translates each operation for a GPU, which then computes the same bits.

use std::array::from_fn;
use std::cell::RefCell;
use std::collections::HashMap;
use std::ops;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::float::pow2;

/// A sum with this has an integer from 0 to 2^52 as its low bits.
pub const SHIFTER: f64 = pow2(52);

/// An operation on a, b and c. Arithmetic is that of IEEE 754, to nearest. A comparison gives 1 or 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Code {
    /// |x|.
    Input,
    /// |y|, in a program of two arguments.
    Second,
    /// The number with these bits.
    Number(u64),
    Add,
    Sub,
    Mul,
    Div,
    Fma,
    Sqrt,
    Abs,
    Neg,
    Floor,
    Rint,
    CopySign,
    Less,
    AtMost,
    Equal,
    /// b if a > 0, and else c.
    Choose,
    /// The field of a's exponent, from 0 to 2047.
    Field,
    /// The power of two with the field a, for an integer a from 1 to 2046.
    Power,
    /// The polynomial in row a of the table with this index, at b, by Horner's rule with FMAs. Any a gives some row.
    Polynomial(usize),
}

/// Operands are the indices of earlier steps. Those that a code does not use are 0, which is the input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Step {
    pub code: Code,
    pub operands: [usize; 3],
}

/// Polynomials with `terms` coefficients each, from the constant one on.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Rows {
    pub terms: usize,
    pub values: Vec<f64>,
}

impl Rows {
    pub fn last(&self) -> usize {
        self.values.len() / self.terms - 1
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Program {
    pub steps: Vec<Step>,
    pub tables: Vec<Arc<Rows>>,
    /// The steps that give v and the radius.
    pub results: [usize; 2],
}

/// A program that is being written. It has each step once.
pub struct Tape {
    steps: RefCell<(Vec<Step>, HashMap<Step, usize>)>,
    tables: RefCell<Vec<Arc<Rows>>>,
}

/// The result of a step.
#[derive(Clone, Copy)]
pub struct Real<'a> {
    pub tape: &'a Tape,
    index: usize,
}

impl Tape {
    pub fn new() -> Self {
        let input = Step { code: Code::Input, operands: [0; 3] };
        Self { steps: (vec![input], HashMap::new()).into(), tables: RefCell::default() }
    }

    pub fn input(&self) -> Real<'_> {
        Real { tape: self, index: 0 }
    }

    pub fn second(&self) -> Real<'_> {
        self.push(Code::Second, &[])
    }

    pub fn number(&self, value: f64) -> Real<'_> {
        self.push(Code::Number(value.to_bits()), &[])
    }

    fn push(&self, code: Code, operands: &[Real]) -> Real<'_> {
        let step = Step { code, operands: from_fn(|place| operands.get(place).map_or(0, |operand| operand.index)) };
        let (steps, known) = &mut *self.steps.borrow_mut();
        let index = *known.entry(step).or_insert_with(|| {
            steps.push(step);
            steps.len() - 1
        });
        Real { tape: self, index }
    }

    /// The steps that `results` depend on.
    pub fn finish(&self, results: [Real; 2]) -> Program {
        let (all, tables) = (&self.steps.borrow().0, self.tables.borrow());
        let mut is_needed = vec![false; all.len()];
        results.iter().for_each(|result| is_needed[result.index] = true);
        for index in (0..all.len()).rev() {
            if is_needed[index] {
                all[index].operands.iter().for_each(|&operand| is_needed[operand] = true);
            }
        }
        let (mut program, mut places) =
            (Program { steps: vec![], tables: vec![], results: [0; 2] }, vec![0; all.len()]);
        for (index, step) in all.iter().enumerate().filter(|(index, _)| is_needed[*index]) {
            let code = match step.code {
                Code::Polynomial(table) => Code::Polynomial(place_in(&mut program.tables, &tables[table])),
                other => other,
            };
            places[index] = program.steps.len();
            program.steps.push(Step { code, operands: step.operands.map(|operand| places[operand]) });
        }
        Program { results: results.map(|result| places[result.index]), ..program }
    }
}

/// The index of `item`, which is added if it is new.
pub fn place_in<T: Clone + PartialEq>(items: &mut Vec<T>, item: &T) -> usize {
    items.iter().position(|known| known == item).unwrap_or_else(|| {
        items.push(item.clone());
        items.len() - 1
    })
}

/// A step's result or a number.
pub trait Operand<'a>: Copy {
    fn on(self, tape: &'a Tape) -> Real<'a>;
}

impl<'a> Operand<'a> for Real<'a> {
    fn on(self, _: &'a Tape) -> Self {
        self
    }
}

impl<'a> Operand<'a> for f64 {
    fn on(self, tape: &'a Tape) -> Real<'a> {
        tape.number(self)
    }
}

macro_rules! operations {
    ($($method:ident($($operand:ident),*) = $code:ident;)*) => {$(
        pub fn $method(self $(, $operand: impl Operand<'a>)*) -> Self {
            self.tape.push(Code::$code, &[self $(, $operand.on(self.tape))*])
        }
    )*};
}

impl<'a> Real<'a> {
    operations! {
        mul_add(b, c) = Fma; sqrt() = Sqrt; floor() = Floor; rint() = Rint; copysign(b) = CopySign;
        below(b) = Less; at_most(b) = AtMost; equals(b) = Equal; field() = Field; power() = Power;
    }

    /// The value, if the step is a number.
    pub fn known(self) -> Option<f64> {
        if let Code::Number(bits) = self.tape.steps.borrow().0[self.index].code {
            Some(f64::from_bits(bits))
        } else {
            None
        }
    }

    pub fn is_zero(self) -> bool {
        self.known() == Some(0.0)
    }

    pub fn abs(self) -> Self {
        self.known().map_or_else(|| self.tape.push(Code::Abs, &[self]), |value| self.tape.number(value.abs()))
    }

    pub fn above(self, other: impl Operand<'a>) -> Self {
        other.on(self.tape).below(self)
    }

    /// `a` where this is above zero, and else `b`.
    pub fn choose(self, a: impl Operand<'a>, b: impl Operand<'a>) -> Self {
        let (a, b) = (a.on(self.tape), b.on(self.tape));
        match self.known() {
            Some(value) if value > 0.0 => a,
            _ if a.index == b.index => a,
            Some(_) => b,
            None => self.tape.push(Code::Choose, &[self, a, b]),
        }
    }

    /// The sum of two radii or conditions, either of which may be the number zero.
    pub fn plus(self, other: Self) -> Self {
        match (self.is_zero(), other.is_zero()) {
            (true, _) => other,
            (_, true) => self,
            _ => self + other,
        }
    }

    /// A radius or a condition, which may be the number zero, times `factor`.
    pub fn times(self, factor: impl Operand<'a>) -> Self {
        if self.is_zero() { self } else { self * factor }
    }

    /// The polynomial in this row of `table`, at `t`.
    pub fn polynomial(self, table: &Arc<Rows>, t: Self) -> Self {
        let table = place_in(&mut self.tape.tables.borrow_mut(), table);
        self.tape.push(Code::Polynomial(table), &[self, t])
    }
}

macro_rules! operators {
    ($($code:ident $method:ident),*) => {$(
        impl<'a, T: Operand<'a>> ops::$code<T> for Real<'a> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.tape.push(Code::$code, &[self, other.on(self.tape)])
            }
        }
    )*};
}
operators!(Add add, Sub sub, Mul mul, Div div);

impl ops::Neg for Real<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.known().map_or_else(|| self.tape.push(Code::Neg, &[self]), |value| self.tape.number(-value))
    }
}
