//! The largest eigenvalue of a symmetric map, by the Lanczos iteration.

use fenchel_kernels::{Real, array, memory};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::{Operator, Result};

/// From a random start, k steps miss the eigenvalue by a share e with probability at most
/// 1.648·√n·exp(−(2k − 1)√e) (Kuczyński and Woźniakowski, 1992). This is the chance that we take.
const RISK: f64 = 1e-6;
const MOST_STEPS: usize = 100;

/// Bounds on an eigenvalue.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Eigenvalue {
    /// Always holds, up to rounding.
    pub lower: f64,
    /// Holds but for an unlucky start.
    pub upper: f64,
}

/// Brackets the largest eigenvalue of the positive semidefinite map `apply` on `length` entries.
pub fn largest_eigenvalue<T: Real>(
    length: usize,
    apply: impl FnMut(&[T], &mut [T]) -> Result<()>,
) -> Result<Eigenvalue> {
    largest_eigenvalue_within(length, MOST_STEPS, apply)
}

/// The same in at most `steps` products, of which 32 bracket it to a tenth, and 16 to a half.
pub fn largest_eigenvalue_within<T: Real>(
    length: usize,
    steps: usize,
    mut apply: impl FnMut(&[T], &mut [T]) -> Result<()>,
) -> Result<Eigenvalue> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
    let mut v: Vec<T> = (0..length).map(|_| T::from_f64(rng.random_range(-1.0..1.0))).collect();
    let (mut previous, mut next) = (memory::zeros::<T>(length), memory::zeros::<T>(length));
    let (mut diagonal, mut couplings) = (Vec::new(), vec![0.0]);
    let mut beta = array::norm(&v);
    loop {
        array::scale(&mut v, 1.0 / beta);
        apply(&v, &mut next)?;
        let (alpha, coupling) = (array::dot(&v, &next), couplings[diagonal.len()]);
        array::update(&mut next, [&v, &previous], |w, [v, p]| w - alpha * v - coupling * p);
        diagonal.push(alpha);
        let size = array::max_norm(&next);
        beta = size * array::sum([&next], |[w]| (w / size) * (w / size)).sqrt();
        let lower = largest_of_tridiagonal(&diagonal, &couplings);

        // A Ritz vector's residual is at most beta, and vanishes once the Krylov space is complete.
        let is_complete = beta.is_nan() || beta <= 8.0 * T::EPSILON * lower;
        if is_complete || diagonal.len() == steps {
            let odds = (1.648 * (length as f64).sqrt() / RISK).ln();
            let miss = match is_complete || 2 * length <= steps {
                true => 64.0 * T::EPSILON,
                false => (odds / (2 * steps - 1) as f64).powi(2),
            };
            return Ok(Eigenvalue { lower, upper: lower / (1.0 - miss).max(0.0) });
        }
        couplings.push(beta);
        std::mem::swap(&mut previous, &mut v);
        std::mem::swap(&mut v, &mut next);
    }
}

/// Bisection on the signs of the pivots. `couplings[i]` joins rows i − 1 and i.
fn largest_of_tridiagonal(diagonal: &[f64], couplings: &[f64]) -> f64 {
    let largest = |values: &[f64]| array::max_norm(values);
    let is_above = |shift: f64| {
        let mut pivot = 1.0;
        diagonal.iter().zip(couplings).all(|(alpha, beta)| {
            pivot = shift - alpha - beta * (beta / pivot);
            pivot > 0.0
        })
    };
    let (mut low, mut high) = (largest(diagonal), largest(diagonal) + 2.0 * largest(couplings));
    for _ in 0..56 {
        let middle = 0.5 * (low + high);
        *(if is_above(middle) { &mut high } else { &mut low }) = middle;
    }
    low
}

/// ‖L‖₂ from above: the operator's own bound, or an estimate that is within about half a percent.
pub fn operator_norm<T: Real>(operator: &dyn Operator<T>) -> Result<f64> {
    if let Some(bound) = operator.norm_bound() {
        return Ok(bound);
    }
    let (outputs, inputs) = operator.shape();
    let mut image = memory::zeros(outputs);
    let square = largest_eigenvalue(inputs, |x: &[T], out| {
        operator.apply(x, &mut image)?;
        operator.apply_adjoint(&image, out)
    })?;
    Ok(square.upper.sqrt())
}
