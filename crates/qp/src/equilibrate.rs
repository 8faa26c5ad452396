//! Ruiz's equilibration (2001) of [P Aᵀ; A 0], by powers of two.
//!
//! These round nothing, so a residual of the scaled problem is the caller's residual to the bit.

use fenchel_kernels::vector::scattered;

use crate::array::larger;
use crate::sparse::Sparse;

const MOST_PASSES: usize = 8;
/// Lines whose largest entry is within this factor of one are balanced.
const BALANCED: f64 = 2.0;
/// No scale leaves this range, which keeps the products of two within that of `f64`.
const EXTREME: f64 = 1e100;
/// The share of the largest entry below which one is taken for a rounded zero.
const NOISE: f64 = 1e-11;
/// The entries that tell the size of a matrix.
const SAMPLE: usize = 1024;

/// The scales of the variables and of the rows of `a`.
pub fn equilibrate(p: &Sparse, a: &Sparse) -> (Vec<f64>, Vec<f64>) {
    // P and A start at the same size, whatever the units of the objective and of the rows.
    let typical = |values: &[f64]| {
        typical(scattered(values.len(), SAMPLE).map(|k| values[k]).collect::<Vec<_>>().into_iter())
    };
    let column = typical(&p.values).map_or(1.0, |size| power_of_two(size.sqrt().recip()));
    let mut columns = vec![column; p.rows()];
    let row = typical(&a.values).map_or(1.0, |size| power_of_two((size * column).recip()));
    let mut rows = vec![row; a.rows()];
    let mut norms = vec![0.0; p.rows()];
    for _ in 0..MOST_PASSES {
        norms.iter_mut().enumerate().for_each(|(j, norm)| *norm = p.largest_in_row(j, &columns));
        let mut is_balanced = true;
        let mut rescale = |scale: &mut f64, norm: f64| {
            if norm > 0.0 {
                is_balanced &= (1.0 / BALANCED..=BALANCED).contains(&norm);
                *scale = (*scale / norm.sqrt()).clamp(1.0 / EXTREME, EXTREME);
            }
        };
        for (i, scale) in rows.iter_mut().enumerate() {
            a.raise_to_row(i, *scale, &mut norms);
            rescale(scale, a.largest_in_row(i, &columns) * *scale);
        }
        columns.iter_mut().zip(&norms).for_each(|(scale, norm)| rescale(scale, norm * *scale));
        if is_balanced {
            break;
        }
    }
    columns.iter_mut().chain(&mut rows).for_each(|scale| *scale = power_of_two(*scale));
    (columns, rows)
}

/// The power of two nearest to a positive `value`.
pub fn power_of_two(value: f64) -> f64 {
    let value = value.clamp(1.0 / EXTREME, EXTREME) * std::f64::consts::SQRT_2;
    f64::from_bits(value.to_bits() & f64::INFINITY.to_bits())
}

/// About the geometric mean of the sizes of the finite `values`, less those that are rounded zeros.
pub fn typical(values: impl Iterator<Item = f64> + Clone) -> Option<f64> {
    let sizes = || values.clone().map(f64::abs).filter(|size| size.is_finite());
    let noise = NOISE * sizes().fold(0.0, larger);
    // The bits of a float grow about as its logarithm does.
    let (mut sum, mut count) = (0, 0);
    for size in sizes().filter(|&size| size > noise) {
        (sum, count) = (sum + (size.to_bits() >> 32), count + 1);
    }
    (count > 0).then(|| f64::from_bits((sum / count) << 32))
}
