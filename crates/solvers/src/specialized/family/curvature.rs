//! The Hessian of the loss in the predictions.

use fenchel_core::SampleLoss;
use fenchel_kernels::memory::zeros;
use fenchel_kernels::vector::{axpy, sum};
use fenchel_kernels::vectorized;

/// That of row i is `rows`ᵢ times the identity or, if there are `shares` pᵢ, times diag(pᵢ) − pᵢpᵢᵀ.
pub struct Curvature {
    pub rows: Vec<f64>,
    pub shares: Option<Vec<f64>>,
    pub outputs: usize,
}

impl Curvature {
    /// For a Newton model at `z`. Where the loss is straight to working precision but has `slopes`, a
    /// floor keeps steps finite.
    pub fn of_model(loss: &dyn SampleLoss, (z, slopes): (&[f64], &[f64]), damping: f64) -> Self {
        let mut diagonal = zeros(z.len());
        loss.curvatures(z, damping, &mut diagonal);
        if !loss.is_quadratic() {
            diagonal.iter_mut().zip(slopes).for_each(|(d, slope)| *d = d.max(1e-17 * slope.abs()));
        }
        Self::of_diagonal(loss, diagonal)
    }

    /// The exact one at `z`.
    pub fn exact(loss: &dyn SampleLoss, z: &[f64]) -> Self {
        Self::of_model(loss, (z, &[]), 0.0)
    }

    /// From what [`SampleLoss::curvatures`] writes.
    pub fn of_diagonal(loss: &dyn SampleLoss, mut diagonal: Vec<f64>) -> Self {
        let outputs = loss.outputs();
        if !loss.compares_outputs() {
            return Self {
                rows: diagonal.into_iter().step_by(outputs).collect(),
                shares: None,
                outputs,
            };
        }
        let rows = diagonal.chunks_mut(outputs).map(|row| {
            let total: f64 = row.iter().sum();
            let inverse = if total.is_normal() { total.recip() } else { 0.0 };
            row.iter_mut().for_each(|d| *d *= inverse);
            total
        });
        Self { rows: rows.collect(), shares: Some(diagonal), outputs }
    }

    pub fn total(&self) -> f64 {
        sum(&self.rows)
    }

    /// The number of outputs whose diagonals differ.
    pub fn distinct(&self) -> usize {
        if self.shares.is_some() { self.outputs } else { 1 }
    }

    /// Each row's diagonal entry for one output.
    pub fn diagonal(&self, output: usize) -> Vec<f64> {
        let Some(shares) = &self.shares else {
            return self.rows.clone();
        };
        let shares = shares.iter().skip(output).step_by(self.outputs);
        self.rows.iter().zip(shares).map(|(row, p)| row * p * (1.0 - p).max(f64::EPSILON)).collect()
    }

    /// For each row, the mean of its Hessian's eigenvalues that are not zero.
    pub fn typical(&self) -> Vec<f64> {
        let mut mean = self.diagonal(0);
        let share = ((self.distinct() - 1).max(1) as f64).recip();
        (1..self.distinct()).for_each(|output| axpy(1.0, &self.diagonal(output), &mut mean));
        mean.iter().map(|total| share * total).collect()
    }

    /// u ← Hz, on the rows from `first` on
    pub fn apply(&self, first: usize, z: &[f64], u: &mut [f64]) {
        let (outputs, scales) = (self.outputs, &self.rows[first..]);
        if outputs == 1 {
            return vectorized!(_ => u.iter_mut().zip(z).zip(scales).for_each(|((u, z), scale)| *u = scale * z));
        }
        let rows = z.chunks_exact(outputs).zip(u.chunks_exact_mut(outputs)).zip(scales);
        vectorized!(_ => match &self.shares {
            None => rows.for_each(|((z, u), scale)| u.iter_mut().zip(z).for_each(|(u, z)| *u = scale * z)),
            Some(shares) => {
                for (((z, u), scale), p) in rows.zip(shares[first * outputs..].chunks_exact(outputs)) {
                    let mean: f64 = z.iter().zip(p).map(|(z, p)| z * p).sum();
                    u.iter_mut().zip(z).zip(p).for_each(|((u, z), p)| *u = scale * p * (z - mean));
                }
            }
        });
    }
}
