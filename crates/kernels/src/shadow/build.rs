//! Scaling a matrix's columns and rows alike, and rounding it to levels.

use std::ops::Range;

use super::{BLOCK, LANES, Layout, Shadow};
use crate::math::ROUNDER;
use crate::vector::split;
use crate::{Matrix, Order, Products, Reading, Real, Values, array, memory, threads, vectorized};

const MOST_BANDS: usize = 16;
const TOP_LEVEL: f64 = i16::MAX as f64;
/// Rows of a column-major matrix that are gathered at a time: whole cache lines of each column.
const GATHERED: usize = 16;

/// Bands with about as many entries each, and the entries of all.
fn bands(layout: Layout) -> (Vec<(Range<usize>, usize)>, usize) {
    let blocks = layout.rows.div_ceil(BLOCK);
    let count = (blocks / 16).clamp(1, MOST_BANDS);
    let edge = |band: usize| {
        let share = band as f64 / count as f64;
        (blocks as f64 * if layout.is_symmetric { share.sqrt() } else { share }) as usize
    };
    let mut total = 0;
    let band = |band| {
        let (blocks, start) = (edge(band)..edge(band + 1), total);
        total += blocks.clone().map(|block| BLOCK * layout.width(block)).sum::<usize>();
        (blocks, start)
    };
    ((0..count).map(band).collect(), total)
}

/// The matrix to copy, with the factors that bring its entries to at most one.
struct Source<'s> {
    layout: Layout,
    by_rows: bool,
    row_factors: Vec<f64>,
    column_factors: &'s [f64],
}

impl Shadow {
    /// For products with Aᵀ diag(`weights`) A, or `None` if A is sparse or its squares overflow.
    pub fn of_gram(matrix: &Matrix, weights: &Values) -> Option<Self> {
        let (weights, mut squares) =
            (weights.to_vec::<f64>(matrix.rows()), vec![0.0; matrix.columns()]);
        Products::new(matrix.clone()).multiply_with(
            true,
            Reading::Squared,
            1,
            &weights,
            &mut squares,
        );
        Self::new(matrix, squares, Some(weights))
    }

    /// For products with the symmetric, semidefinite `matrix`, or `None` if that is sparse.
    pub fn of_symmetric(matrix: &Matrix) -> Option<Self> {
        let (entries, order) = (matrix.storage.as_dense()?, matrix.rows());
        Self::new(matrix, (0..order).map(|i| entries.at(i * order + i)).collect(), None)
    }

    /// `diagonal` is that of the product's matrix, which is symmetric unless there are `weights`.
    fn new(matrix: &Matrix, diagonal: Vec<f64>, weights: Option<Vec<f64>>) -> Option<Self> {
        let entries =
            matrix.storage.as_dense().filter(|_| array::max_norm(&diagonal).is_normal())?;
        let column_units: Vec<f64> = diagonal.iter().map(|square| square.max(0.0).sqrt()).collect();
        let inverse = |unit: &f64| if unit.is_normal() { 1.0 / unit } else { 0.0 };
        let column_factors: Vec<f64> = column_units.iter().map(inverse).collect();
        let layout = Layout {
            rows: matrix.rows(),
            columns: matrix.columns(),
            is_symmetric: weights.is_none(),
        };
        let source = Source {
            layout,
            by_rows: layout.is_symmetric || matrix.order() == Order::RowMajor,
            row_factors: weights
                .map_or_else(|| column_factors.clone(), |w| w.into_iter().map(f64::sqrt).collect()),
            column_factors: &column_factors,
        };

        let (bands, total) = bands(layout);
        let (mut levels, mut row_units) =
            (memory::zeros(total), vec![0.0; layout.rows.next_multiple_of(BLOCK)]);
        let ends = bands.iter().skip(1).map(|band| band.1).chain([total]);
        let pieces = split(&mut levels, ends.zip(&bands).map(|(end, band)| end - band.1));
        let units = split(&mut row_units, bands.iter().map(|band| BLOCK * band.0.len()));
        threads::map(
            bands.iter().zip(pieces).zip(units),
            total,
            |(((blocks, _), levels), units)| {
                let rows = BLOCK * blocks.start..layout.rows.min(BLOCK * blocks.end);
                match &entries {
                    Values::Double(entries) => source.fill(entries, rows, levels, units),
                    Values::Single(entries) => source.fill(entries, rows, levels, units),
                    Values::Uniform(_) => {}
                }
            },
        );
        let width = layout.columns.next_multiple_of(LANES);
        let (x, shares) = (vec![0.0; width], vec![0.0; width * bands.len()]);
        Some(Self { layout, levels, row_units, column_units, bands, x, shares })
    }
}

impl Source<'_> {
    fn fill<T: Real>(
        &self,
        entries: &[T],
        rows: Range<usize>,
        levels: &mut [i16],
        units: &mut [f32],
    ) {
        let (layout, columns) = (self.layout, self.layout.columns);
        let mut gathered = vec![T::default(); if self.by_rows { 0 } else { GATHERED * columns }];
        let mut scaled = vec![0.0; columns];
        let places = split(levels, rows.clone().map(|i| layout.width(i / BLOCK)));
        for (k, (levels, unit)) in places.zip(units).enumerate() {
            let i = rows.start + k;
            if !self.by_rows && k % GATHERED == 0 {
                for (j, column) in entries.chunks(layout.rows).enumerate() {
                    let own = column[i..rows.end].iter().take(GATHERED).enumerate();
                    own.for_each(|(k, &entry)| gathered[k * columns + j] = entry);
                }
            }
            let row = if self.by_rows {
                &entries[i * columns..]
            } else {
                &gathered[k % GATHERED * columns..]
            };
            let (scaled, factor) = (
                &mut scaled[..if layout.is_symmetric { i + 1 } else { columns }],
                self.row_factors[i],
            );
            vectorized!(_ => for ((out, entry), column) in scaled.iter_mut().zip(row).zip(self.column_factors) {
                *out = factor * (column * entry.to_f64());
            });
            if layout.is_symmetric {
                scaled[i] *= 0.5;
            }
            *unit = round_to_levels(scaled, levels) as f32;
        }
    }
}

/// Returns the value of one level.
fn round_to_levels(row: &[f64], levels: &mut [i16]) -> f64 {
    // The bits of sizes order as the sizes do, and integers need no care about NaN.
    let size = f64::from_bits(vectorized!(_ => row.iter().map(|entry| entry.abs().to_bits().cast_signed()).max().unwrap_or(0)).cast_unsigned());
    if size < 1e-12 {
        return 0.0;
    }
    let factor = TOP_LEVEL / size;
    vectorized!(_ => for (level, entry) in levels.iter_mut().zip(row) {
        *level = (factor * entry + ROUNDER).to_bits() as i16;
    });
    size / TOP_LEVEL
}
