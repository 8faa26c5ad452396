//! The shapes of row-major arrays.

use fenchel_core::{Error, Result};

/// A vector this long takes 32 GiB, and a solver holds several.
const MOST_ENTRIES: u64 = 1 << 32;
const MOST_AXES: usize = 32;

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
