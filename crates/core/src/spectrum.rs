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
    let mut lanczos = Lanczos::new(length, &mut Xoshiro256PlusPlus::seed_from_u64(0));
    loop {
        let beta = lanczos.step(&mut apply)?;
        let (diagonal, couplings) =
            (&lanczos.diagonal, &lanczos.couplings[..lanczos.diagonal.len()]);

        // A Ritz vector's residual is at most beta, and vanishes once the Krylov space is complete.
        let vanishes_beside = |value: f64| beta <= 8.0 * T::EPSILON * value;
        let is_complete = beta.is_nan()
            || (vanishes_beside(ceiling(diagonal, couplings))
                && vanishes_beside(largest_of_tridiagonal(diagonal, couplings)));
        if is_complete || diagonal.len() == steps {
            let lower = largest_of_tridiagonal(diagonal, couplings);
            let odds = (1.648 * (length as f64).sqrt() / RISK).ln();
            let miss = match is_complete || 2 * length <= steps {
                true => 64.0 * T::EPSILON,
                false => (odds / (2 * steps - 1) as f64).powi(2),
            };
            return Ok(Eigenvalue { lower, upper: lower / (1.0 - miss).max(0.0) });
        }
    }
}

/// The three-term recurrence that makes a symmetric map tridiagonal, from a random start.
pub struct Lanczos<T> {
    /// An entry for each step.
    pub diagonal: Vec<f64>,
    /// `couplings[i]` joins rows i − 1 and i. The first is zero, and the last is the remainder.
    pub couplings: Vec<f64>,
    previous: Vec<T>,
    /// It has the length `size`.
    current: Vec<T>,
    next: Vec<T>,
    size: f64,
}

impl<T: Real> Lanczos<T> {
    /// For a map on `length` entries, from a start that is uniform in a cube.
    pub fn new(length: usize, rng: &mut Xoshiro256PlusPlus) -> Self {
        let current: Vec<T> =
            (0..length).map(|_| T::from_f64(rng.random_range(-1.0..1.0))).collect();
        let (previous, next, size) =
            (memory::zeros(length), memory::zeros(length), array::norm(&current));
        Self { diagonal: Vec::new(), couplings: vec![0.0], previous, current, next, size }
    }

    /// Takes one product, and returns the remainder. That is NaN if nothing at all remains.
    pub fn step(&mut self, apply: &mut impl FnMut(&[T], &mut [T]) -> Result<()>) -> Result<f64> {
        let Self { previous, current, next, .. } = self;
        array::scale(current, 1.0 / self.size);
        apply(current, next)?;
        let (alpha, coupling) = (array::dot(current, next), self.couplings[self.diagonal.len()]);
        array::update(next, [current, previous], |w, [v, p]| w - alpha * v - coupling * p);
        let largest = array::max_norm(next);
        self.size = largest * array::sum([next], |[w]| (w / largest) * (w / largest)).sqrt();
        self.diagonal.push(alpha);
        self.couplings.push(self.size);
        std::mem::swap(previous, current);
        std::mem::swap(current, next);
        Ok(self.size)
    }
}

/// Gershgorin's bound, which spares most steps the bisection.
fn ceiling(diagonal: &[f64], couplings: &[f64]) -> f64 {
    array::max_norm(diagonal) + 2.0 * array::max_norm(couplings)
}

/// Bisection on the signs of the pivots.
fn largest_of_tridiagonal(diagonal: &[f64], couplings: &[f64]) -> f64 {
    let is_above = |shift: f64| {
        let mut pivot = 1.0;
        diagonal.iter().zip(couplings).all(|(alpha, beta)| {
            pivot = shift - alpha - beta * (beta / pivot);
            pivot > 0.0
        })
    };
    let (mut low, mut high) = (array::max_norm(diagonal), ceiling(diagonal, couplings));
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
