//! A copy of a dense matrix in `f32`, laid out so that AᵀAx, or Px for a symmetric P, reads it once.
//! Such a product moves a quarter of the bytes of one on the original, and keeps about six digits.

use std::ops::Range;

use fearless_simd::{f32x16, prelude::*};

use crate::vector::split;
use crate::{Matrix, Order, Real, Values, array, memory, threads, vectorized};

/// Rows are taken this many at a time, and padded to a multiple of [`LANES`].
const BLOCK: usize = 4;
const LANES: usize = 16;
const MOST_BANDS: usize = 16;
/// Entries that are read to find the matrix's scale.
const SAMPLE: usize = 1021;

/// The rows of a matrix or, for P = S + Sᵀ, of the lower triangle S.
pub struct Shadow {
    layout: Layout,
    entries: Vec<f32>,
    /// The factor that turns a product with the copy into one with the original.
    unit: f64,
    /// Each task's blocks of rows, and where their entries start.
    bands: Vec<(Range<usize>, usize)>,
    x: Vec<f32>,
    /// Each task's share of the product.
    shares: Vec<f32>,
}

#[derive(Clone, Copy)]
struct Layout {
    rows: usize,
    columns: usize,
    is_symmetric: bool,
}

impl Layout {
    /// The stored length of each row of a block.
    fn width(self, block: usize) -> usize {
        (if self.is_symmetric { BLOCK * (block + 1) } else { self.columns }).next_multiple_of(LANES)
    }

    /// Bands with about as many entries each.
    fn bands(self) -> (Vec<(Range<usize>, usize)>, usize) {
        let blocks = self.rows.div_ceil(BLOCK);
        let count = (blocks / 16).clamp(1, MOST_BANDS);
        let edge = |band: usize| {
            let share = band as f64 / count as f64;
            (blocks as f64 * if self.is_symmetric { share.sqrt() } else { share }) as usize
        };
        let mut total = 0;
        let band = |band| {
            let (blocks, start) = (edge(band)..edge(band + 1), total);
            total += blocks.clone().map(|block| BLOCK * self.width(block)).sum::<usize>();
            (blocks, start)
        };
        ((0..count).map(band).collect(), total)
    }
}

impl Shadow {
    /// For products with Aᵀ diag(`weights`) A, or `None` if A is sparse.
    pub fn of_gram(matrix: &Matrix, weights: &Values) -> Option<Self> {
        Self::new(matrix, weights, false)
    }

    /// For products with the symmetric `matrix`, or `None` if that is sparse.
    pub fn of_symmetric(matrix: &Matrix) -> Option<Self> {
        Self::new(matrix, &Values::Uniform(1.0), true)
    }

    fn new(matrix: &Matrix, weights: &Values, is_symmetric: bool) -> Option<Self> {
        let source = matrix.storage.as_dense()?;
        let layout = Layout { rows: matrix.rows(), columns: matrix.columns(), is_symmetric };
        let sample = (0..SAMPLE).map(|k| source.at(k * (matrix.stored() - 1) / (SAMPLE - 1)).abs());
        let size = Some(sample.fold(0.0, f64::max)).filter(|size| size.is_normal())?;
        let heaviest = weights.stored().fold(f64::MIN_POSITIVE, f64::max);
        let factor = |row: usize| (weights.at(row) / heaviest).sqrt() / size;
        let by_rows = is_symmetric || matrix.order() == Order::RowMajor;

        let (bands, total) = layout.bands();
        let mut entries = memory::zeros(total);
        let ends = bands.iter().skip(1).map(|band| band.1).chain([total]);
        let pieces = split(&mut entries, ends.zip(&bands).map(|(end, band)| end - band.1));
        threads::map(bands.iter().zip(pieces), total, |((blocks, _), out)| match &source {
            Values::Double(source) => fill(layout, source, by_rows, &factor, blocks.clone(), out),
            Values::Single(source) => fill(layout, source, by_rows, &factor, blocks.clone(), out),
            Values::Uniform(_) => {}
        });
        let width = layout.columns.next_multiple_of(LANES);
        let unit = if is_symmetric { size } else { heaviest * size * size };
        let (x, shares) = (vec![0.0; width], vec![0.0; width * bands.len()]);
        Some(Self { layout, entries, unit, bands, x, shares })
    }

    /// out ← out + factor·Hx
    pub fn add_product<T: Real>(&mut self, factor: f64, x: &[T], out: &mut [T]) {
        let size = array::max_norm(x).max(f64::MIN_POSITIVE);
        for (single, entry) in self.x.iter_mut().zip(x) {
            // Subnormal numbers would be slow, and count for nothing.
            let scaled = entry.to_f64() / size;
            *single = if scaled.abs() < 1e-20 { 0.0 } else { scaled as f32 };
        }
        self.multiply();
        let factor = factor * size * self.unit;
        out.iter_mut()
            .zip(&self.shares)
            .for_each(|(out, &sum)| *out = *out + T::from_f64(factor * f64::from(sum)));
    }

    /// Leaves the product in the first share.
    fn multiply(&mut self) {
        let Self { layout, entries, bands, x, shares, .. } = self;
        let cost = entries.len() / shares.len();
        threads::for_rows(shares, (x.len(), 1), cost, &|band, share| {
            let (blocks, mut start) = bands[band].clone();
            share.fill(0.0);
            for block in blocks {
                let (width, own) = (layout.width(block), BLOCK * block..BLOCK * (block + 1));
                let rows = &entries[start..start + BLOCK * width];
                let dots = dots(rows, &x[..width]);
                if layout.is_symmetric {
                    combine(rows, std::array::from_fn(|k| x[own.start + k]), &mut share[..width]);
                    share[own].iter_mut().zip(dots).for_each(|(sum, dot)| *sum += dot);
                } else {
                    combine(rows, dots, share);
                }
                start += BLOCK * width;
            }
        });
        let (total, others) = shares.split_at_mut(x.len());
        others.chunks(x.len()).for_each(|share| array::add(total, 1.0, share));
    }
}

fn fill<T: Real>(
    layout: Layout,
    source: &[T],
    by_rows: bool,
    factor: &(dyn Fn(usize) -> f64 + Sync),
    blocks: Range<usize>,
    out: &mut [f32],
) {
    let Layout { rows, columns, is_symmetric } = layout;
    let own = BLOCK * blocks.start..rows.min(BLOCK * blocks.end);
    if by_rows {
        for (i, row) in own.clone().zip(split(out, own.map(|i| layout.width(i / BLOCK)))) {
            let (factor, given) =
                (factor(i), &source[i * columns..][..if is_symmetric { i + 1 } else { columns }]);
            vectorized!(_ => for (out, entry) in row.iter_mut().zip(given) {
                *out = (factor * entry.to_f64()) as f32;
            });
            if is_symmetric {
                row[i] *= 0.5;
            }
        }
        return;
    }
    // A few columns at a time, so that both their lines and the rows' stay in cache.
    let (factors, width): (Vec<f64>, _) = (own.clone().map(factor).collect(), layout.width(0));
    for first in (0..columns).step_by(LANES) {
        for ((i, row), factor) in own.clone().zip(out.chunks_mut(width)).zip(&factors) {
            for j in first..columns.min(first + LANES) {
                row[j] = (factor * source[j * rows + i].to_f64()) as f32;
            }
        }
    }
}

/// The rows of a block, in whole vectors.
#[inline(always)]
fn in_lanes(rows: &[f32], count: usize) -> [&[[f32; LANES]]; BLOCK] {
    std::array::from_fn(|k| &rows.as_chunks().0[k * count..][..count])
}

fn dots(rows: &[f32], x: &[f32]) -> [f32; BLOCK] {
    vectorized!(simd => {
        let x = x.as_chunks::<LANES>().0;
        let (rows, mut sums) = (in_lanes(rows, x.len()), [f32x16::splat(simd, 0.0); BLOCK]);
        for (j, &x) in x.iter().enumerate() {
            for k in 0..BLOCK {
                sums[k] = f32x16::load_array(simd, rows[k][j]).mul_add(f32x16::load_array(simd, x), sums[k]);
            }
        }
        [sums[0].reduce_sum(), sums[1].reduce_sum(), sums[2].reduce_sum(), sums[3].reduce_sum()]
    })
}

/// out ← out + Σ factorsₖ·rowₖ
fn combine(rows: &[f32], factors: [f32; BLOCK], out: &mut [f32]) {
    vectorized!(simd => {
        let out = out.as_chunks_mut::<LANES>().0;
        let rows = in_lanes(rows, out.len());
        for (j, out) in out.iter_mut().enumerate() {
            let mut sum = f32x16::load_array(simd, *out);
            for k in 0..BLOCK {
                sum = f32x16::load_array(simd, rows[k][j]).mul_add(f32x16::splat(simd, factors[k]), sum);
            }
            sum.store_slice(out);
        }
    });
}
