//! Whether P is positive semidefinite, as far as data with six digits can tell.

use std::sync::Arc;

use fenchel_core::{Error, Result, Watch, largest_eigenvalue};
use fenchel_kernels::Stop;
use fenchel_kernels::factor::{DenseFactor, Triangular};
use fenchel_kernels::vector::absolute_sum;

use crate::array;
use crate::ldl::{Ldl, Symbolic, Triangle};
use crate::sparse::Sparse;

/// Each entry may be off by this share of itself, and by this share of the largest.
const RELATIVE: f64 = 2e-6;
const NOISE: f64 = 1e-15;
/// The multiplications that a sparse factorization may take.
const AFFORDABLE: usize = 1 << 33;

/// Refuses a symmetric `p` that no small change of its entries makes semidefinite.
///
/// A dominant diagonal or a factor decides. Where a factor is too costly or over so many `bytes`, the Lanczos
/// iteration looks for negative curvature, and may miss what is small against the norm.
pub fn check(p: &Sparse, bytes: usize, watch: &Watch) -> Result<()> {
    let refusal = |why: &str| Error::invalid("P", format!("is not positive semidefinite{why}"));
    let noise = (NOISE * array::max_norm(&p.values)).max(f64::MIN_POSITIVE);
    let diagonal: Vec<f64> = (0..p.rows()).map(|i| p.split_row(i).1).collect();
    if let Some(i) = diagonal.iter().position(|&entry| entry <= -noise) {
        return Err(refusal(&format!(": diagonal entry {i} is negative")));
    }

    if p.iter().zip(&diagonal).all(|((_, row), entry)| absolute_sum(row) <= 2.0 * entry + noise) {
        return Ok(());
    }
    // With a unit diagonal the test does not depend on the variables' units.
    let scales: Vec<f64> = diagonal.iter().map(|entry| (entry + noise).sqrt().recip()).collect();
    let shifted: Vec<f64> = (scales.iter().enumerate())
        .map(|(i, scale)| scale * p.entries(i).map(|(j, p)| p.abs() * scales[j]).sum::<f64>())
        .map(|sum| 1.0 + RELATIVE * sum.min(p.rows() as f64))
        .collect();
    let unit = || {
        let mut unit = p.clone();
        unit.scale(&scales, &scales);
        unit
    };
    let (size, stop) = (p.rows(), || watch.should_stop());
    let is_dense = size * size <= (8 * p.values.len()).min(bytes / size_of::<f64>());
    let is_definite = match is_dense {
        true => dense_is_definite(p, &scales, &shifted, &stop),
        false => sparse_is_definite(&unit(), &shifted, bytes, &stop),
    };
    let is_convex = match is_definite {
        Some(is_definite) => is_definite,
        None => least_eigenvalue(&unit(), watch)? >= 1.0 - array::max_norm(&shifted),
    };
    if is_convex { Ok(()) } else { Err(refusal(", so the problem is not convex")) }
}

fn dense_is_definite(p: &Sparse, scales: &[f64], diagonal: &[f64], stop: Stop) -> Option<bool> {
    let column = |j: usize, below: &mut [f64]| {
        p.spread_row(j, j, scales[j], below);
        below.iter_mut().zip(&scales[j..]).for_each(|(entry, scale)| *entry *= scale);
        below[0] = diagonal[j];
    };
    let mut factor = DenseFactor::default();
    factor.factor(p.rows(), &column, 0.0, stop).ok()?;
    Some(!factor.is_singular())
}

fn sparse_is_definite(p: &Sparse, diagonal: &[f64], bytes: usize, stop: Stop) -> Option<bool> {
    let (pattern, values) = Triangle::gather((0..p.rows()).map(|i| p.split_row(i).0));
    let symbolic = Symbolic::new(pattern, bytes, stop).filter(|s| s.products <= AFFORDABLE)?;
    let floors = vec![1e-12; p.rows()];
    Some(Ldl::new(Arc::new(symbolic)).factor(&values, diagonal, &floors, stop).ok()? == 0)
}

/// A bound from above, which is zero if time runs out.
fn least_eigenvalue(p: &Sparse, watch: &Watch) -> Result<f64> {
    let sums = p.iter().map(|(_, row)| absolute_sum(row));
    let top = sums.fold(0.0, f64::max);
    let flipped = largest_eigenvalue(p.rows(), |x: &[f64], out| {
        if watch.should_stop() {
            return Err(Error::Cancelled);
        }
        p.multiply(x, out);
        array::update(out, [x], move |px, [x]| top * x - px);
        Ok(())
    });
    watch.check()?;
    Ok(flipped.map_or(0.0, |eigenvalue| top - eigenvalue.lower))
}
