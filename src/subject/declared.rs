//! What the name of a symbol says about how it is called: by C, or by the ABI for vector functions.

use super::{Entry, Native, Signature, catalogue};

/// Functions of the catalogue whose names without the `f` are free in C17, so that a user's may take floats.
const ONLY_FOR_FLOATS: &str = "exp10 sinpi cospi rsqrt rcbrt erfcx erfinv erfcinv normcdf normcdfinv cyl_bessel_i0 \
    cyl_bessel_i1 rhypot tanpi asinpi acospi atanpi exp2m1 exp10m1 log2p1 log10p1";

/// A function of C.
#[derive(Clone, Copy, Debug)]
pub struct Declaration {
    /// Its version for floats; for a function with two results, the first.
    pub entry: &'static Entry,
    /// The type of its real parameters and results.
    pub real: &'static str,
}

impl Entry {
    /// The name and the signature that a libm gives the function.
    pub fn in_c(&self) -> Option<(&str, Signature)> {
        match self.host {
            Native::Symbol("lgammaf_r", _) => Some(("lgammaf", Signature::Floats)),
            Native::Symbol(name, signature) => Some((name, signature)),
            Native::Absent | Native::Operator(_) => None,
        }
    }
}

impl Declaration {
    pub fn of(symbol: &str) -> Option<Self> {
        let find = |name: &str| catalogue().iter().find(|entry| entry.in_c().is_some_and(|(known, _)| known == name));
        let wider = |stem: &str, real| {
            let is_free = ONLY_FOR_FLOATS.split_whitespace().any(|name| name == stem);
            find(&format!("{stem}f")).filter(|_| !is_free).map(|entry| Self { entry, real })
        };
        (find(symbol).map(|entry| Self { entry, real: "float" }))
            .or_else(|| wider(symbol, "double"))
            .or_else(|| wider(symbol.strip_suffix('l')?, "long double"))
    }

    pub fn signature(self) -> Signature {
        self.entry.in_c().expect("C declares it").1
    }

    /// How many pointers follow the numbers.
    pub fn pointers(self) -> usize {
        match self.signature() {
            Signature::Returned => 1,
            Signature::Stored(_) => 2,
            _ => 0,
        }
    }
}

/// A name such as `_ZGVdN8v_expf`, as glibc's libmvec has them.
#[derive(Clone, Copy, Debug)]
pub struct VectorName<'a> {
    /// The letter of the instruction set.
    pub isa: char,
    pub lanes: u32,
    /// A letter for each parameter, which is `v` for a vector.
    pub parameters: &'a str,
    /// The function for single numbers.
    pub scalar: &'a str,
}

impl<'a> VectorName<'a> {
    pub fn parse(symbol: &'a str) -> Option<Self> {
        let (head, scalar) = symbol.strip_prefix("_ZGV")?.split_once('_')?;
        let (isa, rest) = (head.chars().next()?, head.get(1..)?.strip_prefix('N')?);
        let parameters = rest.trim_start_matches(|letter: char| letter.is_ascii_digit());
        Some(Self { isa, lanes: rest.strip_suffix(parameters)?.parse().ok()?, parameters, scalar })
    }

    /// Whether it takes nothing but vectors of floats. Those fill their register, and doubles would have half the lanes.
    pub fn takes_floats(self) -> bool {
        let lanes = match self.isa {
            'b' | 'n' => 4,
            'c' | 'd' => 8,
            'e' => 16,
            _ => return false,
        };
        self.lanes == lanes
            && (1..=4).contains(&self.parameters.len())
            && self.parameters.bytes().all(|kind| kind == b'v')
    }
}
