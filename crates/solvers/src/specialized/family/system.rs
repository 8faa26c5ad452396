//! Newton's equations on some columns and the intercepts, solved by conjugate gradients.

use fenchel_core::Watch;
use fenchel_kernels::vector::{column_sums, shift_rows};
use fenchel_kernels::{Columns, memory};

use super::curvature::Curvature;
use super::preconditioner::Preconditioner;
use crate::specialized::conjugate_steps::ConjugateSteps;
use crate::specialized::peers::Peers;

/// (XᵀHX + diag(ridge))·d = r. Its vectors have a row for each column, and one for the intercepts,
/// which stays zero if there are none.
pub struct System<'s> {
    pub columns: Columns<'s>,
    /// For each row of a vector, its column's size, which is zero for absent intercepts, and its ridge.
    pub norms: &'s [f64],
    pub ridge: &'s [f64],
    /// For each column, its mean.
    pub means: &'s [f64],
    pub curvature: &'s Curvature,
    pub peers: Peers<'s>,
}

/// How far conjugate gradients have come.
pub struct Reached<'r> {
    pub iterations: usize,
    pub residual: &'r [f64],
    /// The residual's squared norm under the preconditioner, beside the first.
    pub reduction: f64,
}

impl System<'_> {
    pub fn has_intercept(&self) -> bool {
        self.norms[self.columns.count()] > 0.0
    }

    /// The work of one iteration on the own rows.
    pub(super) fn work(&self) -> usize {
        let outputs = self.curvature.outputs;
        2 * self.columns.wide_work(outputs)
            + 4 * outputs * (self.curvature.rows.len() + self.columns.count())
    }

    /// H(Xd + 1bᵀ): how the slopes change over the step `d`.
    pub fn slopes_change(&self, d: &[f64]) -> Vec<f64> {
        let outputs = self.curvature.outputs;
        let (w, intercepts) = d.split_at(d.len() - outputs);
        let [mut z, mut change] =
            [(); 2].map(|()| memory::zeros(outputs * self.curvature.rows.len()));
        self.columns.multiply_wide(w, outputs, &mut z);
        shift_rows(&mut z, intercepts);
        self.curvature.apply(0, &z, &mut change);
        change
    }

    fn product(&self, d: &[f64], [z, u]: &mut [Vec<f64>; 2], out: &mut [f64]) {
        let outputs = self.curvature.outputs;
        let (w, intercepts) = d.split_at(d.len() - outputs);
        let bend = |first: usize, z: &mut [f64], u: &mut [f64]| {
            shift_rows(z, intercepts);
            self.curvature.apply(first, z, u);
            0.0
        };
        self.columns.round_trip_wide((w, outputs), z, &bend, u, &mut out[..w.len()]);
        if self.has_intercept() {
            out[w.len()..].copy_from_slice(&column_sums(u, outputs));
        }
        let length = if self.has_intercept() { out.len() } else { w.len() };
        self.peers.sum(&mut [&mut out[..length]]);
        for ((out, d), ridge) in out.chunks_mut(outputs).zip(d.chunks(outputs)).zip(self.ridge) {
            out.iter_mut().zip(d).for_each(|(out, d)| *out += ridge * d);
        }
    }

    /// The solution for the right side `residual`, as far as it is when `is_done` says so.
    pub fn solve(
        &self,
        residual: Vec<f64>,
        preconditioner: &Preconditioner,
        watch: &Watch,
        mut is_done: impl FnMut(Reached) -> bool,
    ) -> Vec<f64> {
        let mut steps = ConjugateSteps::new(residual);
        let mut rows =
            [(); 2].map(|()| memory::zeros(self.curvature.outputs * self.curvature.rows.len()));
        let mut first = None;
        for iterations in 0.. {
            steps.eased.copy_from_slice(&steps.residual);
            preconditioner.apply(self.columns, &mut steps.eased);
            let energy = steps.energy();
            let reduction = energy / *first.get_or_insert(energy);
            if energy.is_nan()
                || energy <= 0.0
                || watch.should_stop()
                || is_done(Reached { iterations, residual: &steps.residual, reduction })
                || steps.step(energy, |d, out| self.product(d, &mut rows, out)).is_none()
            {
                break;
            }
        }
        steps.solution
    }
}
