//! Threaded loops that allocate nothing, over pieces that depend on the sizes alone.

use std::ops::Range;

use fenchel_kernels::threads;

/// The entries that one task touches.
const PIECE: usize = 8192;

/// Cuts `out` between rows of `width` entries, each of which takes `cost` entries of work, and adds
/// up `task(rows, their entries)`.
pub(crate) fn sum_over_rows<U: Send>(
    out: &mut [U],
    rows: Range<usize>,
    cost: usize,
    task: &(impl Fn(Range<usize>, &mut [U]) -> f64 + Sync),
) -> f64 {
    let work = rows.len() * cost;
    if rows.len() <= 1 || work <= PIECE {
        return task(rows, out);
    }
    let (half, width) = (rows.len() / 2, out.len() / rows.len());
    let (head, tail) = out.split_at_mut(half * width);
    let (head, tail) = threads::join(
        work,
        || sum_over_rows(head, rows.start..rows.start + half, cost, task),
        || sum_over_rows(tail, rows.start + half..rows.end, cost, task),
    );
    head + tail
}

/// Calls `task(positions, their entries)` on pieces of `out`, whose entries take `cost` work each.
pub(crate) fn for_pieces<U: Send>(
    out: &mut [U],
    cost: usize,
    task: impl Fn(Range<usize>, &mut [U]) + Sync,
) {
    sum_over_rows(out, 0..out.len(), cost, &|positions, piece| {
        task(positions, piece);
        0.0
    });
}
