//! What a proximal Newton step solves: min over δ of cᵀδ + ½δᵀHδ + g(w + δ), on some columns.
//!
//! The intercept is minimized out, which centres the columns under the model's weights.

use fenchel_core::{CoordinatePenalty, Piece};
use fenchel_kernels::vector::{axpy, dot, gather};

use super::iterate::Iterate;

/// The columns' numbers are *features*; their places in a subproblem are *positions*.
pub struct Subproblem<'s> {
    penalty: &'s dyn CoordinatePenalty,
    /// A factor on the penalty, for the stages that lead up to the real problem.
    pub inflation: f64,
    pub features: &'s [usize],
    /// w + δ, with exact zeros.
    pub point: Vec<f64>,
    /// δ, with the digits that `point` rounds away.
    pub step: Vec<f64>,
    /// c + Hδ. Only a Gram model keeps it current.
    pub gradient: Vec<f64>,
    pub intercept_step: f64,
    intercept_slope: f64,
}

/// How far to solve a subproblem. *Movement* is Σ Hₖₖδₖ² over the coordinate steps of one sweep.
#[derive(Clone, Copy, Debug)]
pub struct Goal {
    /// The movement to get below.
    pub movement: f64,
    /// Movement that is only rounding.
    pub noise: f64,
    /// Work that may be spent freely on going further.
    pub spare_work: usize,
}

impl Goal {
    /// As far as rounding allows, given the sum of the model's weights.
    pub fn exact(iterate: &Iterate, total_curvature: f64) -> Self {
        let noise = (0.25 * iterate.gradient_rounding()).powi(2) / total_curvature;
        Self { movement: noise, noise, spare_work: usize::MAX / 4 }
    }
}

impl<'s> Subproblem<'s> {
    /// δ = 0, on `features`, where the iterate's gradient must be current.
    pub fn new<'a: 's>(iterate: &Iterate<'a>, features: &'s [usize]) -> Self {
        Self {
            penalty: iterate.model.penalty,
            inflation: 1.0,
            features,
            point: gather(&iterate.w, features),
            step: vec![0.0; features.len()],
            gradient: gather(&iterate.gradient, features),
            intercept_step: 0.0,
            intercept_slope: iterate.intercept_slope(),
        }
    }

    pub fn len(&self) -> usize {
        self.features.len()
    }

    /// Turns the gradient into that of the columns less their `means`.
    pub fn centre_gradient(&mut self, means: &[f64]) {
        axpy(-self.intercept_slope, means, &mut self.gradient);
    }

    /// Gives the intercept its best step for the current δ.
    pub fn solve_intercept(&mut self, means: &[f64], total_curvature: f64) {
        self.intercept_step = -self.intercept_slope / total_curvature - dot(means, &self.step);
    }

    /// The best value of position `k` alone, for the model's slope and curvature there.
    #[inline]
    pub fn coordinate_optimum(&self, k: usize, slope: f64, curvature: f64) -> f64 {
        if curvature <= 0.0 {
            // The loss does not see this column, and every penalty is least at zero.
            return 0.0;
        }
        let step = curvature.max(1e-280).recip();
        self.penalty.prox_at(self.features[k], self.point[k] - step * slope, self.inflation * step)
    }

    /// The movement of a first sweep if the columns, of these `norms`, did not interact.
    pub fn movement(&self, norms: &[f64], total_curvature: f64) -> f64 {
        let of_position = |(k, &j): (usize, &usize)| {
            let curvature = total_curvature * norms[j] * norms[j];
            let change = self.coordinate_optimum(k, self.gradient[k], curvature) - self.point[k];
            curvature * change * change
        };
        self.features.iter().enumerate().map(of_position).sum()
    }

    /// The error that rounding in a Gram matrix leaves in the gradient, for a column of unit size.
    pub fn gram_rounding(&self, norms: &[f64]) -> f64 {
        let squares =
            self.features.iter().zip(&self.step).map(|(&j, step)| (norms[j] * step).powi(2));
        4.0 * f64::EPSILON * squares.sum::<f64>().sqrt()
    }

    /// Sets position `k` to `value`, and returns the change.
    #[inline]
    pub fn move_to(&mut self, k: usize, value: f64) -> f64 {
        let change = value - self.point[k];
        self.point[k] = value;
        self.step[k] += change;
        change
    }

    /// Adds `change` to position `k`.
    #[inline]
    pub fn move_by(&mut self, k: usize, change: f64) {
        self.point[k] += change;
        self.step[k] += change;
    }

    /// The penalty's piece at position `k`; `None` at a kink.
    #[inline]
    pub fn piece(&self, k: usize) -> Option<Piece> {
        let piece = self.penalty.piece_at(self.features[k], self.point[k])?;
        Some(Piece {
            slope: self.inflation * piece.slope,
            curvature: self.inflation * piece.curvature,
            ..piece
        })
    }

    /// The positions that are off their kinks and have curvature, with their pieces. On this
    /// *face* the subproblem is a plain quadratic.
    pub fn face(&self, diagonal: impl Fn(usize) -> f64) -> Vec<(usize, Piece)> {
        let mut face = Vec::with_capacity(self.len());
        face.extend(
            (0..self.len())
                .filter(|&k| diagonal(k) > 0.0)
                .filter_map(|k| Some((k, self.piece(k)?))),
        );
        face
    }
}
