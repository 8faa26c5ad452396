//! The entries of combined operators.

/// Entries are few while there are at most this many for each row and column.
const FEW_PER_LINE: usize = 16;
/// So many entries are few in any operator.
const ALWAYS_FEW: usize = 1 << 16;

/// The most entries that are worth listing, beyond those that are stored anyway.
pub fn allowance((rows, columns): (usize, usize)) -> usize {
    ALWAYS_FEW.max(FEW_PER_LINE * (rows + columns))
}
