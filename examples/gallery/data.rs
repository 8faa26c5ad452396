//! Seeded data, and shorthands that several examples use.

use std::f64::consts::TAU;
use std::sync::Arc;

use fenchel::operators::{MatrixOperator, SharedOperator};
use fenchel::{Control, Matrix, Method, MethodOptions, Order, Problem, Result, Settings, Solution};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

pub struct Random(Xoshiro256PlusPlus);

impl Random {
    pub fn seeded() -> Self {
        Self(Xoshiro256PlusPlus::seed_from_u64(0))
    }

    pub fn uniform(&mut self, low: f64, high: f64) -> f64 {
        self.0.random_range(low..high)
    }

    /// By the Box–Muller transform.
    pub fn normal(&mut self) -> f64 {
        (-2.0 * (1.0 - self.uniform(0.0, 1.0)).ln()).sqrt() * self.uniform(0.0, TAU).cos()
    }

    pub fn normals(&mut self, length: usize, deviation: f64) -> Vec<f64> {
        (0..length).map(|_| deviation * self.normal()).collect()
    }

    /// Zeros, but for about this share of the entries, which are `draw`n.
    pub fn sparse(&mut self, length: usize, share: f64, draw: fn(&mut Self) -> f64) -> Vec<f64> {
        (0..length).map(|_| if self.0.random_bool(share) { draw(self) } else { 0.0 }).collect()
    }

    /// Ax, plus noise.
    pub fn observe(&mut self, a: &SharedOperator<f64>, x: &[f64], noise: f64) -> Result<Vec<f64>> {
        let mut y = vec![0.0; a.shape().0];
        a.apply(x, &mut y)?;
        Ok(y.into_iter().map(|clean| clean + noise * self.normal()).collect())
    }
}

/// The matrix whose rows lie one after another in `entries`.
pub fn dense(entries: &[f64], rows: usize) -> Result<SharedOperator<'_, f64>> {
    let matrix = Matrix::dense(entries, rows, entries.len() / rows, Order::RowMajor)?;
    Ok(Arc::new(MatrixOperator::new(matrix)?))
}

/// Exactly this many iterations, traced.
pub fn iterate(
    problem: &Problem<f64>,
    method: Method,
    options: MethodOptions,
    iterations: usize,
) -> Result<Solution<f64>> {
    let control =
        Control { tol: 0.0, max_iter: Some(iterations), trace: true, ..Control::default() };
    fenchel::minimize_with(problem, &Settings { method, options, control, ..Settings::default() })
}
