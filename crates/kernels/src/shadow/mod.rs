//! A copy of a dense matrix at two bytes an entry, laid out so that AᵀAx, or Px for a symmetric P,
//! reads it once. Such a product moves an eighth of the bytes of one on the original, and keeps about
//! four digits however the rows and columns are scaled.

mod build;

use std::ops::Range;

use fearless_simd::{f32x16, prelude::*};

use crate::{Real, array, threads, vectorized};

/// Rows are taken this many at a time, and padded to a multiple of [`LANES`].
const BLOCK: usize = 4;
const LANES: usize = 16;

/// The rows of a matrix or, for P = S + Sᵀ, of the lower triangle S. Entry (i, j) is
/// `row_units[i]`·`levels[i][j]`·`column_units[j]`.
pub struct Shadow {
    layout: Layout,
    levels: Vec<i16>,
    row_units: Vec<f32>,
    column_units: Vec<f64>,
    /// Each task's blocks of rows, and where their levels start.
    bands: Vec<(Range<usize>, usize)>,
    x: Vec<f32>,
    /// Each task's share of the product.
    shares: Vec<f32>,
}

#[derive(Clone, Copy)]
struct Layout {
    rows: usize,
    columns: usize,
    /// Then the rows are divided by the column units too, so that the copy is symmetric.
    is_symmetric: bool,
}

impl Layout {
    /// The stored length of each row of a block.
    fn width(self, block: usize) -> usize {
        (if self.is_symmetric { BLOCK * (block + 1) } else { self.columns }).next_multiple_of(LANES)
    }
}

impl Shadow {
    /// out ← out + factor·Hx
    pub fn add_product<T: Real>(&mut self, factor: f64, x: &[T], out: &mut [T]) {
        let scaled = || x.iter().zip(&self.column_units).map(|(x, unit)| x.to_f64() * unit);
        let size =
            scaled().fold(
                f64::MIN_POSITIVE,
                |size, entry| if entry.abs() > size { entry.abs() } else { size },
            );
        for (single, entry) in self.x.iter_mut().zip(scaled()) {
            // Subnormal numbers would be slow, and count for nothing.
            *single = if entry.abs() < 1e-12 * size { 0.0 } else { (entry / size) as f32 };
        }
        self.multiply();
        for ((out, &sum), unit) in out.iter_mut().zip(&self.shares).zip(&self.column_units) {
            *out = *out + T::from_f64(factor * size * (unit * f64::from(sum)));
        }
    }

    /// Leaves the product in the first share.
    fn multiply(&mut self) {
        let Self { layout, levels, row_units, bands, x, shares, .. } = self;
        let cost = levels.len() / shares.len();
        threads::for_rows(shares, (x.len(), 1), cost, &|band, share| {
            let (blocks, mut start) = bands[band].clone();
            share.fill(0.0);
            for block in blocks {
                let (width, first) = (layout.width(block), BLOCK * block);
                let (rows, units) = (&levels[start..start + BLOCK * width], &row_units[first..]);
                let dots = dots(rows, &x[..width]);
                let image: [f32; BLOCK] = std::array::from_fn(|k| units[k] * dots[k]);
                let weights = if layout.is_symmetric { &x[first..] } else { &image[..] };
                combine(rows, std::array::from_fn(|k| units[k] * weights[k]), &mut share[..width]);
                if layout.is_symmetric {
                    share[first..].iter_mut().zip(image).for_each(|(sum, own)| *sum += own);
                }
                start += BLOCK * width;
            }
        });
        let (total, others) = shares.split_at_mut(x.len());
        others.chunks(x.len()).for_each(|share| array::add(total, 1.0, share));
    }
}

/// The rows of a block, in whole vectors.
#[inline(always)]
fn in_lanes(rows: &[i16], count: usize) -> [&[[i16; LANES]]; BLOCK] {
    std::array::from_fn(|k| &rows.as_chunks().0[k * count..][..count])
}

#[inline(always)]
fn widen<S: Simd>(simd: S, levels: &[i16; LANES]) -> f32x16<S> {
    let mut wide = [0.0; LANES];
    for (wide, &level) in wide.iter_mut().zip(levels) {
        *wide = f32::from(level);
    }
    f32x16::load_array(simd, wide)
}

fn dots(rows: &[i16], x: &[f32]) -> [f32; BLOCK] {
    vectorized!(simd => {
        let x = x.as_chunks::<LANES>().0;
        let (rows, mut sums) = (in_lanes(rows, x.len()), [f32x16::splat(simd, 0.0); BLOCK]);
        for (j, &x) in x.iter().enumerate() {
            for k in 0..BLOCK {
                sums[k] = widen(simd, &rows[k][j]).mul_add(f32x16::load_array(simd, x), sums[k]);
            }
        }
        [sums[0].reduce_sum(), sums[1].reduce_sum(), sums[2].reduce_sum(), sums[3].reduce_sum()]
    })
}

/// out ← out + Σ factorsₖ·rowₖ
fn combine(rows: &[i16], factors: [f32; BLOCK], out: &mut [f32]) {
    vectorized!(simd => {
        let out = out.as_chunks_mut::<LANES>().0;
        let rows = in_lanes(rows, out.len());
        for (j, out) in out.iter_mut().enumerate() {
            let mut sum = f32x16::load_array(simd, *out);
            for k in 0..BLOCK {
                sum = widen(simd, &rows[k][j]).mul_add(f32x16::splat(simd, factors[k]), sum);
            }
            sum.store_slice(out);
        }
    });
}
