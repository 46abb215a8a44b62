//! The words of a report that a reader may not know.

/// Each with what follows it in a sentence. One uses only those before it.
pub const TERMS: [(&str, &str); 10] = [
    ("run", "one device, toolkit, target and mode, with all that was measured there."),
    (
        "ulp",
        "the gap between neighbouring values of the format, at the exact value. An error in ulps is the distance from \
         the exact value, so even the best result may be 0.5 off, or 1 when rounding in one direction. Errors are rounded up.",
    ),
    (
        "step",
        "one value of the format away from the correctly rounded result, which is the best there is. NVIDIA's tables \
         count steps, and call them ulps.",
    ),
    ("misrounded", "a step or more off, or NaN on one side only."),
    ("mismatch", "a wrong NaN, infinity or sign of zero. The largest error in ulps leaves these out."),
    (
        "binade",
        "the inputs from one power of two to the next, such as 4 to 8. The first holds zero and the subnormals, and \
         the last infinity and the NaNs.",
    ),
    ("search", "a trial of chosen inputs, where there are too many for all. Its figures are lower bounds, marked ≥."),
    ("box", "every combination of some ranges of the arguments. Its figures are exact within those ranges."),
    (
        "verdict",
        "ok if a documented bound holds for every input of its domain, broken if one exceeds it, and not refuted if \
         none was found but not all were tried.",
    ),
    ("bit-identical", "giving the same bits for every input."),
];
