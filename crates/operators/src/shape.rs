//! The shapes of row-major arrays.

use std::ops::Add;

use fenchel_core::{Error, Result};

/// A vector this long takes 32 GiB, and a solver holds several.
const MOST_ENTRIES: u64 = 1 << 32;
const MOST_AXES: usize = 32;
/// The entries of one task in a sweep over an array.
pub const PIECE: usize = 8192;

/// The number of entries in an array of this shape, if it is one that an operator can take.
pub fn size(argument: &str, shape: &[usize]) -> Result<usize> {
    let refuse = |reason: &str| Err(Error::invalid(argument, format!("{shape:?} {reason}")));
    if shape.is_empty() || shape.len() > MOST_AXES {
        return refuse(&format!("must have between 1 and {MOST_AXES} axes"));
    }
    match shape.iter().try_fold(1usize, |size, &length| size.checked_mul(length)) {
        Some(0) => refuse("has no entries"),
        Some(size) if size as u64 <= MOST_ENTRIES => Ok(size),
        _ => refuse(&format!("has more than {MOST_ENTRIES} entries")),
    }
}

/// The distance in memory between neighbours along each axis.
pub fn strides(shape: &[usize]) -> Vec<usize> {
    (0..shape.len()).map(|axis| shape[axis + 1..].iter().product()).collect()
}

/// Σ `term`(axis, index) for each entry of an array, in order.
pub fn sums_over_axes<S: Copy + Default + Add<Output = S>>(
    shape: &[usize],
    term: impl Fn(usize, usize) -> S,
) -> Vec<S> {
    shape.iter().enumerate().fold(vec![S::default()], |outer, (axis, &length)| {
        let terms: Vec<S> = (0..length).map(|index| term(axis, index)).collect();
        let mut sums = Vec::with_capacity(outer.len() * length);
        outer.iter().for_each(|&sum| sums.extend(terms.iter().map(|&term| sum + term)));
        sums
    })
}
