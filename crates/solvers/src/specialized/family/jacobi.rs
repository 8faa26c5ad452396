//! The inverse of Newton's matrix, were the columns uncorrelated and all rows of one curvature.
//!
//! With the columns' means μ and the total curvature t, that matrix is D + t·μμᵀ for a diagonal D,
//! bordered by t·μ and t if there is an intercept. Sparse columns are not centred, and the means are
//! then by far the stiffest direction: on text, the diagonal alone needs twice the iterations.

use fenchel_kernels::vector::{column_sums, sum};
use fenchel_kernels::vectorized;

use super::system::System;

/// The rows that are worked on at once, so that the loops are long whatever the number of outputs.
const ROWS: usize = 64;

/// Its vectors have a row for each column, with an entry for each output.
pub struct Jacobi {
    /// D⁻¹, and D⁻¹μ.
    inverses: Vec<f64>,
    levers: Vec<f64>,
    /// 1/t + μᵀD⁻¹μ, for each output.
    corners: Vec<f64>,
    has_intercept: bool,
}

impl Jacobi {
    pub fn new(system: &System) -> Self {
        let System { curvature, means, norms, ridge, .. } = system;
        let mut totals =
            Vec::from_iter((0..curvature.distinct()).map(|k| sum(&curvature.diagonal(k))));
        system.peers.sum(&mut [&mut totals]);
        let totals = totals.repeat(curvature.outputs / curvature.distinct());
        let inverse = |entry: f64| if entry.is_normal() { entry.recip() } else { 0.0 };
        let mut corners = Vec::from_iter(totals.iter().map(|&total| inverse(total)));
        let [mut inverses, mut levers] =
            [(); 2].map(|()| Vec::with_capacity(means.len() * totals.len()));
        for ((mean, norm), ridge) in means.iter().zip(*norms).zip(*ridge) {
            // The floor keeps a constant column from cancelling all digits.
            let variance = (norm * norm - mean * mean).max(1e-6 * norm * norm);
            for (total, corner) in totals.iter().zip(&mut corners) {
                let inverse = inverse(total * variance + ridge);
                inverses.push(inverse);
                levers.push(inverse * mean);
                *corner += inverse * mean * mean;
            }
        }
        Self { inverses, levers, corners, has_intercept: system.has_intercept() }
    }

    /// Multiplies the rows `w` of the columns, and that of the `intercepts`, by the inverse.
    pub fn apply(&self, w: &mut [f64], intercepts: &mut [f64]) {
        let block = ROWS * intercepts.len();
        let mut pulls = vec![0.0; block];
        vectorized!(_ => for (w, levers) in w.chunks(block).zip(self.levers.chunks(block)) {
            pulls.iter_mut().zip(w).zip(levers).for_each(|((pull, w), lever)| *pull += w * lever);
        });
        let mut shifts = column_sums(&pulls, intercepts.len());
        for ((shift, intercept), &corner) in shifts.iter_mut().zip(intercepts).zip(&self.corners) {
            (*shift, *intercept) = match self.has_intercept {
                true => (*intercept, corner * *intercept - *shift),
                false => (if corner > 0.0 { *shift / corner } else { 0.0 }, 0.0),
            };
        }
        let (shifts, own) =
            (shifts.repeat(ROWS), self.inverses.chunks(block).zip(self.levers.chunks(block)));
        vectorized!(_ => for (w, (inverses, levers)) in w.chunks_mut(block).zip(own) {
            let entries = w.iter_mut().zip(inverses).zip(levers).zip(&shifts);
            entries.for_each(|(((w, inverse), lever), shift)| *w = inverse * *w - lever * shift);
        });
    }
}
