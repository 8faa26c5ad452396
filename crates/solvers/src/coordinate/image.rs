//! The image Z = AW and the loss's slopes there, kept up to date as columns move.

use fenchel_core::{Result, Watch};
use fenchel_kernels::{array, memory, threads};

use crate::passes::{RowSum, poll};

/// The most parts that the columns of a step are added up in.
const MOST_PARTS: usize = 8;
/// The rows whose slopes are renewed in one task.
const RENEWED_ROWS: usize = 2048;

pub struct Image {
    /// Under a loss of one [curvature](RowSum::curvature) the slopes move directly, and Z is left behind.
    z: Vec<f64>,
    slopes: Vec<f64>,
    /// A column, and the multiple of it that such slopes are still to gain.
    put_off: Option<(usize, f64)>,
    /// Zeros like Z, one after another, for all parts but the first.
    spare: Vec<f64>,
}

/// Columns, and how far each one's row of W has moved.
#[derive(Clone, Copy)]
struct Moves<'m> {
    columns: &'m [usize],
    changes: &'m [f64],
}

impl Image {
    pub fn new(sum: &RowSum) -> Self {
        let [z, slopes] = [(); 2].map(|()| memory::zeros(sum.rows() * sum.outputs));
        Self { z, slopes, put_off: None, spare: Vec::new() }
    }

    /// Computes both afresh, without the rounding errors of past updates.
    pub fn reset(&mut self, sum: &RowSum, x: &[f64], watch: &Watch) -> Result<()> {
        self.put_off = None;
        sum.multiply(x, &mut self.z, watch)?;
        sum.loss.slopes_from(0, &self.z, &mut self.slopes);
        Ok(())
    }

    /// Writes the loss's gradient on each of the `columns`.
    pub fn gradient(
        &mut self,
        sum: &RowSum,
        columns: &[usize],
        out: &mut [f64],
        watch: &Watch,
    ) -> Result<()> {
        let slopes = &mut self.slopes;
        if let [j] = *columns
            && let Some(all) = sum.in_place(j)
        {
            out[0] = all.dot_after(self.put_off.take(), j, slopes);
            return Ok(());
        }
        if let Some((j, step)) = self.put_off.take() {
            sum.with_line(|line| sum.add_column(j, &[step], (0, slopes), line));
        }
        let (slopes, sizes) = (&*slopes, (sum.outputs, sum.lines_per_poll().div_ceil(2)));
        threads::for_rows(out, sizes, sum.entry_cost() * sum.line_length(), &|first, out| {
            if columns.len() == 1 || !watch.should_stop() {
                sum.with_line(|line| {
                    for (k, out) in (first..).zip(out.chunks_mut(sum.outputs)) {
                        sum.announce_columns(&columns[k..]);
                        sum.correlate(columns[k], slopes, out, line);
                    }
                });
            }
        });
        if columns.len() > 1 { poll(watch) } else { Ok(()) }
    }

    /// The order of additions follows from the `columns` alone, whichever threads make them.
    pub fn update(&mut self, sum: &RowSum, columns: &[usize], changes: &mut [f64]) {
        if let Some(curvature) = sum.curvature {
            changes.iter_mut().for_each(|change| *change *= curvature);
            if let [j] = *columns
                && sum.in_place(j).is_some()
            {
                self.put_off = Some((j, changes[0]));
                return;
            }
        }
        let (z, slopes): (&mut [f64], &mut [f64]) = match sum.curvature {
            Some(_) => (&mut self.slopes, &mut []),
            None => (&mut self.z, &mut self.slopes),
        };
        let (moves, length) = (Moves { columns, changes }, z.len());
        let entries = changes.len() * sum.line_length();
        if sum.is_sparse() && entries >= length.max(threads::JOIN_FROM) {
            // Were the threads to divide the rows, each would have to search every short column.
            let parts = 1 << (entries / length).clamp(2, MOST_PARTS).ilog2();
            self.spare.resize(self.spare.len().max((parts - 1) * length), 0.0);
            add_in_parts(sum, moves, z, &mut self.spare[..(parts - 1) * length]);
            let (z, sizes) = (&*z, (sum.outputs, RENEWED_ROWS));
            if !slopes.is_empty() {
                threads::for_rows(slopes, sizes, 16, &|first, slopes| {
                    sum.loss.slopes_from(first, &z[first * sum.outputs..][..slopes.len()], slopes);
                });
            }
        } else if !columns.is_empty() {
            update_rows(sum, moves, 0, z, slopes);
        }
    }
}

/// Adds the moves to `z`, halving them while `spare` has room for the second half's sum.
fn add_in_parts(sum: &RowSum, moves: Moves, z: &mut [f64], spare: &mut [f64]) {
    let Some((other, spare)) = spare.split_at_mut_checked(z.len()) else {
        return sum.with_line(|line| {
            for (k, change) in moves.changes.chunks(sum.outputs).enumerate() {
                sum.announce_columns(&moves.columns[k..]);
                sum.add_column(moves.columns[k], change, (0, z), line);
            }
        });
    };
    let (half, spare) = (moves.columns.len() / 2, spare.split_at_mut(spare.len() / 2));
    let (columns, changes) =
        (moves.columns.split_at(half), moves.changes.split_at(half * sum.outputs));
    threads::join(
        usize::MAX,
        || add_in_parts(sum, Moves { columns: columns.0, changes: changes.0 }, z, spare.0),
        || add_in_parts(sum, Moves { columns: columns.1, changes: changes.1 }, other, spare.1),
    );
    array::pass([], [z, other], |[], [z, other]| (*z, *other) = (*z + *other, 0.0));
}

/// Adds the moves to the rows from `first` on, which the threads divide, and renews their `slopes`
/// unless that is empty.
fn update_rows(sum: &RowSum, moves: Moves, first: usize, z: &mut [f64], slopes: &mut [f64]) {
    let (width, count) = (sum.outputs, z.len() / sum.outputs);
    let entries = moves.changes.len() * (sum.line_length() * count).div_ceil(sum.rows());
    let work = sum.entry_cost() * entries + 8 * entries.min(z.len());
    if count > sum.band() && (!sum.is_sparse() || work >= threads::JOIN_FROM) {
        let half = count.div_ceil(sum.band()) / 2 * sum.band();
        let z = z.split_at_mut(half * width);
        let slopes = slopes.split_at_mut(slopes.len().min(half * width));
        threads::join(
            work,
            || update_rows(sum, moves, first, z.0, slopes.0),
            || update_rows(sum, moves, first + half, z.1, slopes.1),
        );
        return;
    }
    let mut are_all_stale = entries >= z.len();
    sum.with_line(|line| {
        for (k, change) in moves.changes.chunks(width).enumerate() {
            sum.announce_columns(&moves.columns[k..]);
            sum.add_column(moves.columns[k], change, (first, z), line);
            are_all_stale |= !line.is_sparse;
            if !(are_all_stale || slopes.is_empty()) {
                line.places.iter().for_each(|&i| sum.loss.announce(first + i));
                for &i in &line.places {
                    let row = i * width..(i + 1) * width;
                    sum.loss.slopes_at(first + i, &z[row.clone()], &mut slopes[row]);
                }
            }
        }
    });
    if are_all_stale && !slopes.is_empty() {
        sum.loss.slopes_from(first, z, slopes);
    }
}
