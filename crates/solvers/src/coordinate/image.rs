//! The image Z = AW and the loss's slopes there, kept up to date as columns move.

use fenchel_core::{Result, Watch};
use fenchel_kernels::{memory, threads};

use crate::passes::RowSum;

pub struct Image {
    z: Vec<f64>,
    pub slopes: Vec<f64>,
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
        Self { z, slopes }
    }

    /// Computes both afresh, without the rounding errors of past updates.
    pub fn reset(&mut self, sum: &RowSum, x: &[f64], watch: &Watch) -> Result<()> {
        sum.multiply(x, &mut self.z, watch)?;
        sum.loss.slopes_from(0, &self.z, &mut self.slopes);
        Ok(())
    }

    /// Each row adds up its changes in the order of the `columns`, whichever thread has it.
    pub fn update(&mut self, sum: &RowSum, columns: &[usize], changes: &[f64]) {
        if !columns.is_empty() {
            update_rows(sum, Moves { columns, changes }, 0, &mut self.z, &mut self.slopes);
        }
    }
}

fn update_rows(sum: &RowSum, moves: Moves, first: usize, z: &mut [f64], slopes: &mut [f64]) {
    let (width, count) = (sum.outputs, z.len() / sum.outputs);
    let entries = moves.changes.len() * (sum.line_length() * count).div_ceil(sum.rows());
    let work = sum.entry_cost() * entries + 8 * entries.min(z.len());
    if count > sum.band() && (!sum.is_sparse() || work >= threads::JOIN_FROM) {
        let half = count.div_ceil(sum.band()) / 2 * sum.band();
        let (z, slopes) = (z.split_at_mut(half * width), slopes.split_at_mut(half * width));
        threads::join(
            work,
            || update_rows(sum, moves, first, z.0, slopes.0),
            || update_rows(sum, moves, first + half, z.1, slopes.1),
        );
        return;
    }
    let mut are_all_stale = entries >= z.len();
    sum.with_line(|line| {
        for (&j, change) in moves.columns.iter().zip(moves.changes.chunks(width)) {
            sum.read_column(j, first..first + count, line);
            line.add_outer(change, z);
            are_all_stale |= !line.is_sparse;
            if !are_all_stale {
                line.places.iter().for_each(|&i| sum.loss.announce(first + i));
                for &i in &line.places {
                    let row = i * width..(i + 1) * width;
                    sum.loss.slopes_at(first + i, &z[row.clone()], &mut slopes[row]);
                }
            }
        }
    });
    if are_all_stale {
        sum.loss.slopes_from(first, z, slopes);
    }
}
