//! A copy of a dense matrix at one byte an entry, for products with a proven error bound.

use crate::math::ROUNDER;
use crate::memory::zeros;
use crate::vector::{pieces, sum};
use crate::{ColumnCopy, Columns, Interrupted, Matrix, Stop, threads, vectorized};

/// The largest level of an entry, and of the vector that it multiplies.
const ENTRY_LEVELS: f64 = 127.0;
const VECTOR_LEVELS: f64 = 2047.0;
/// Products of two levels whose sum cannot overflow 32 bits.
const SAFE_TERMS: usize = 8192;
/// Entries in one thread's task.
const TASK_ENTRIES: usize = 1 << 16;

/// Entry (i, j) is within half a step of `middles[j]` + `steps[j]`·`levels[j][i]`.
pub struct Sketch {
    rows: usize,
    levels: Vec<i8>,
    middles: Vec<f64>,
    steps: Vec<f64>,
}

impl Sketch {
    pub(crate) fn new(matrix: &Matrix, stop: Stop) -> Result<Self, Interrupted> {
        let (rows, count) = (matrix.rows(), matrix.columns());
        let (mut levels, mut middles, mut steps) =
            (zeros(rows * count), vec![0.0; count], vec![0.0; count]);
        let (group, tasks) = ((TASK_ENTRIES / rows).max(8), 8 * threads::available());
        let share = count.div_ceil(tasks).next_multiple_of(group);
        let (all, centres): (Vec<usize>, _) = ((0..count).collect(), vec![0.0; count]);
        let shares = levels
            .chunks_mut(share * rows)
            .zip(middles.chunks_mut(share))
            .zip(steps.chunks_mut(share));
        let outcomes = threads::map(
            shares.enumerate(),
            4 * rows * count,
            |(task, ((levels, middles), steps))| {
                let mut copy = ColumnCopy::default();
                for group in pieces(0..steps.len(), group) {
                    if stop() {
                        return Err(Interrupted);
                    }
                    copy.retain(&[]);
                    copy.append(
                        Columns::new(matrix, &all[task * share..], &centres[task * share..])
                            .slice(group.clone()),
                    );
                    for (j, column) in group.zip(copy.values().chunks(rows)) {
                        (middles[j], steps[j]) = quantize(column, &mut levels[j * rows..][..rows]);
                    }
                }
                Ok(())
            },
        );
        outcomes.into_iter().collect::<Result<(), _>>()?;
        Ok(Self { rows, levels, middles, steps })
    }

    /// Each column's distance between two levels.
    pub fn steps(&self) -> &[f64] {
        &self.steps
    }

    /// Adds to `out` the products of u with the columns less their `centres`. Product j is off by
    /// at most `steps[j]` times the value returned.
    pub fn correlate(&self, u: &[f64], centres: &[f64], out: &mut [f64]) -> f64 {
        let unit =
            u.iter().fold(f64::MIN_POSITIVE, |largest, u| u.abs().max(largest)) / VECTOR_LEVELS;
        let coarse: Vec<i16> = u.iter().map(|u| (u / unit + ROUNDER).to_bits() as i16).collect();
        let error = u.iter().zip(&coarse).map(|(u, &coarse)| {
            0.5 * u.abs() + ENTRY_LEVELS * (u - unit * f64::from(coarse)).abs()
        });
        let (total, group) = (sum(u), (16 * TASK_ENTRIES / self.rows).max(1));
        threads::map(out.chunks_mut(group).enumerate(), self.levels.len() / 8, |(task, out)| {
            vectorized!(_ => for (j, out) in (task * group..).zip(out) {
                let mut product = 0.0;
                for (levels, coarse) in self.levels[j * self.rows..][..self.rows].chunks(SAFE_TERMS).zip(coarse.chunks(SAFE_TERMS)) {
                    let mut part = 0;
                    for (&level, &coarse) in levels.iter().zip(coarse) {
                        part += i32::from(level) * i32::from(coarse);
                    }
                    product += f64::from(part);
                }
                *out += self.steps[j] * unit * product + (self.middles[j] - centres[j]) * total;
            });
        });
        // The margin covers rounding in the levels and in these sums.
        1.001 * error.sum::<f64>()
    }
}

/// Writes the levels of a column, and returns its middle and its step.
fn quantize(column: &[f64], levels: &mut [i8]) -> (f64, f64) {
    vectorized!(_ => {
        let (mut lows, mut highs) = ([column[0]; 16], [column[0]; 16]);
        for chunk in column.chunks(16) {
            for ((low, high), &x) in lows.iter_mut().zip(&mut highs).zip(chunk) {
                (*low, *high) = (if x < *low { x } else { *low }, if x > *high { x } else { *high });
            }
        }
        let (low, high) = (lows.into_iter().fold(f64::INFINITY, f64::min), highs.into_iter().fold(f64::NEG_INFINITY, f64::max));
        let middle = low.midpoint(high);
        let step = (high - middle).max(middle - low) / ENTRY_LEVELS;
        let inverse = if step > 0.0 { step.recip() } else { 0.0 };
        for (level, x) in levels.iter_mut().zip(column) {
            *level = ((x - middle) * inverse + ROUNDER).to_bits() as i8;
        }
        (middle, step)
    })
}
