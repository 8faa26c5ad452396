//! What can be learned about a symmetric operator for the price of a few hundred products.

use fenchel_core::{Eigenvalue, Error, Operator, Result, largest_eigenvalue_within, operator_norm};
use fenchel_kernels::{Real, array, memory};
use fenchel_systems::Usage;

use super::minimizer::Minimizer;
use super::noise;
use crate::accuracy::{euclidean, slack};

/// A factorization may cost this many products, or this much work in any case.
const PRODUCTS: usize = 1000;
const SMALL_WORK: usize = 1 << 28;

/// Refuses a P that is not symmetric, and estimates its Frobenius norm.
pub(super) fn symmetric_size<T: Real>(operator: &dyn Operator<T>) -> Result<f64> {
    let (rows, columns) = operator.shape();
    if rows != columns || rows == 0 {
        return Err(Error::invalid("P", format!("must be square, not {rows} × {columns}")));
    }
    let probes = [0, 1, 2].map(|seed| noise::<T>(rows, seed));
    let mut images = [(); 3].map(|()| memory::zeros(rows));
    probes.iter().zip(&mut images).try_for_each(|(x, image)| operator.apply(x, image))?;
    let size = images.iter().map(|image| euclidean(image)).sum::<f64>() / 3.0;
    if !size.is_finite() {
        return Err(Error::invalid("P", "has an entry that is not finite"));
    }
    // A matrix that was computed in single precision is symmetric only to that.
    let rounding = (f64::from(f32::EPSILON) + 64.0 * slack::<T>()) * size;
    let form = |i: usize, j: usize| array::dot(&probes[i], &images[j]);
    match [(0, 1), (0, 2), (1, 2)].iter().all(|&(i, j)| (form(i, j) - form(j, i)).abs() <= rounding)
    {
        true => Ok(size),
        false => Err(Error::invalid("P", "is not symmetric; (P + Pᵀ)/2 has the same values")),
    }
}

/// A bound from below on the least eigenvalue of P, or `None` if that is negative beyond rounding.
///
/// Factors decide where they are affordable. Elsewhere the Lanczos iteration looks for negative
/// curvature, and may miss what is under about a hundredth of the norm.
pub(super) fn least_eigenvalue<T: Real>(
    operator: &dyn Operator<T>,
    inverse: &Minimizer<T>,
    size: f64,
) -> Result<Option<f64>> {
    if size == 0.0 {
        return Ok(Some(0.0));
    }
    let rounding = 4.0 * slack::<T>() * size;
    let budget = operator.work().saturating_mul(PRODUCTS).max(SMALL_WORK);
    let least = if !inverse.plan_directly(Usage { factorizations: 1, solves: 32 }, budget)? {
        let top = operator_norm(operator)?;
        let flipped = extreme(operator, |x, out| {
            operator.apply(x, out).map(|()| array::update(out, [x], move |px, [x]| top * x - px))
        })?;
        (top - flipped.lower >= -16.0 * rounding).then_some(top - flipped.upper)
    } else if is_definite(operator, inverse, 0.0, rounding)? {
        let apply = |x: &[T], out: &mut [T]| {
            out.fill(T::default());
            inverse.solve(0.0, Some(x), out)
        };
        let is_large = operator.work() >= SMALL_WORK / 256;
        Some(
            1.0 / if is_large {
                rough_extreme(operator.shape().0, apply)?
            } else {
                extreme(operator, apply)?.upper
            },
        )
    } else {
        is_definite(operator, inverse, 16.0 * rounding, rounding)?.then_some(0.0)
    };
    Ok(least.map(|least| if least > rounding { least - 0.25 * rounding } else { 0.0 }))
}

/// The largest eigenvalue of a semidefinite map that costs as much as P: to half a percent if that
/// is cheap, and else to a tenth.
pub(super) fn extreme<T: Real>(
    operator: &dyn Operator<T>,
    apply: impl FnMut(&[T], &mut [T]) -> Result<()>,
) -> Result<Eigenvalue> {
    let steps = (SMALL_WORK / 8 / operator.work().max(1)).clamp(32, 100);
    largest_eigenvalue_within(operator.shape().0, steps, apply)
}

/// A bound on the same that may be a hundred times too high, from four products: a random vector
/// has at least a millionth of its expected share in the top eigenvector.
fn rough_extreme<T: Real>(
    length: usize,
    apply: impl Fn(&[T], &mut [T]) -> Result<()>,
) -> Result<f64> {
    let (mut x, mut image) = (noise::<T>(length, 3), memory::zeros(length));
    let mut bound = (1e6 * (length as f64).sqrt()).powf(0.25);
    for _ in 0..4 {
        apply(&x, &mut image)?;
        let growth = euclidean(&image) / euclidean(&x);
        array::assign(&mut x, [&image], move |[entry]| entry / growth);
        bound *= growth.powf(0.25);
    }
    Ok(bound)
}

/// Whether P + shift·I is. A solve is tried too, because a transform sees eigenvalues only in size.
fn is_definite<T: Real>(
    operator: &dyn Operator<T>,
    inverse: &Minimizer<T>,
    shift: f64,
    rounding: f64,
) -> Result<bool> {
    if !inverse.is_regular(shift)? {
        return Ok(false);
    }
    let n = operator.shape().0;
    let (given, [mut x, mut image]) = (noise::<T>(n, 0), [n, n].map(memory::zeros::<T>));
    inverse.solve(shift, Some(&given), &mut x)?;
    operator.apply(&x, &mut image)?;
    array::add(&mut image, shift, &x);
    Ok(array::distance(&image, &given)
        <= rounding * euclidean(&x) + slack::<T>() * euclidean(&given))
}
