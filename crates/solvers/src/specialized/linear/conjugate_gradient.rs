//! Newton's method on a face of the penalty without forming the Hessian: preconditioned
//! conjugate gradients, then a search in which each coordinate halts at its kink.

use fenchel_core::{Interval, Piece, Watch};
use fenchel_kernels::Columns;
use fenchel_kernels::vector::{dot, gather};

use super::data_model::DataModel;
use super::gram_model::gram_bytes;
use super::subproblem::Subproblem;
use super::woodbury::{RowGram, Woodbury};
use crate::specialized::conjugate_steps::ConjugateSteps;

/// Iterations in one call; the caller then refreshes the gradient from the data.
const MOST_ITERATIONS: usize = 1000;
/// The pace is judged this often in the iterations that a factor would cost.
const STRETCHES: usize = 6;
/// Iterations end once halting at the kinks would undo this share of their gain.
const OVERSHOOT_SHARE: f64 = 0.3;

impl DataModel<'_> {
    /// Solves a subproblem without kinks. On wide data, iterations that grow dearer than an
    /// inverse through the rows give way to it.
    pub(super) fn solve_smooth(
        &mut self,
        subproblem: &mut Subproblem,
        goal: f64,
        limit: usize,
        watch: &Watch,
    ) -> bool {
        let (model, rows) = (self.iterate.model, self.slopes.len());
        if rows >= subproblem.len() || gram_bytes(rows, rows) > model.spare_bytes {
            return self.conjugate_gradients(subproblem, goal, limit, None, watch);
        }
        let inverse = |(k, &j): (usize, &usize)| {
            let curvature = subproblem.piece(k).map_or(0.0, |piece| piece.curvature);
            RowGram::inverse_curvature(curvature, model.design.norms()[j])
        };
        let inverse: Vec<f64> = subproblem.features.iter().enumerate().map(inverse).collect();
        let price = self.row_gram.work(self.columns, &inverse);
        if price > 16 * self.columns.work()
            && self.conjugate_gradients(subproblem, goal, price.min(limit), None, watch)
        {
            return true;
        }
        let woodbury = self.row_gram.invert(
            self.columns,
            inverse,
            self.curvatures,
            model.design.has_intercept(),
            watch,
        );
        self.conjugate_gradients(subproblem, goal, limit, woodbury.as_ref(), watch)
    }

    /// Descends on the current face until the movement left is below `goal`, which it reports, or
    /// the model's work reaches `limit`.
    pub(super) fn conjugate_gradients(
        &mut self,
        subproblem: &mut Subproblem,
        goal: f64,
        limit: usize,
        woodbury: Option<&Woodbury>,
        watch: &Watch,
    ) -> bool {
        let (positions, pieces): (Vec<usize>, Vec<Piece>) =
            subproblem.face(|_| 1.0).into_iter().unzip();
        self.columns.with_subset(&positions, |columns| {
            let [point, means, diagonal] = [&subproblem.point, self.means, self.diagonal]
                .map(|values| gather(values, &positions));
            let face = Face {
                columns,
                point,
                means,
                diagonal,
                pieces,
                curvatures: self.curvatures,
                woodbury,
            };
            let mut residual = vec![0.0; positions.len()];
            columns.correlate(&self.slopes, &mut residual);
            for (i, residual) in residual.iter_mut().enumerate() {
                *residual = -(*residual + self.offset_slope(positions[i]) + face.pieces[i].slope);
            }
            let iteration_work = 2 * columns.work() + 8 * self.slopes.len() + 16 * positions.len();
            let iterations =
                (limit.saturating_sub(self.work) / iteration_work + 1).min(MOST_ITERATIONS);
            let (direction, done, reached) =
                face.newton_direction(&residual, goal, iterations, watch);
            self.work += (done + 1) * iteration_work;
            !watch.is_cancelled()
                && self.search(subproblem, &positions, &face, &direction, &residual)
                && reached
        })
    }

    /// Takes the longest of a few steps along `direction` that lowers the model, and says
    /// whether that was the whole step, clear of all kinks.
    fn search(
        &mut self,
        subproblem: &mut Subproblem,
        positions: &[usize],
        face: &Face,
        direction: &[f64],
        residual: &[f64],
    ) -> bool {
        let point = &face.point;
        let target =
            |i: usize, length: f64| face.pieces[i].span.clamp(point[i] + length * direction[i]);
        let to_kink = |i: usize| {
            (face.pieces[i].span.excess(point[i] + direction[i]) > 0.0)
                .then(|| (target(i, 1.0) - point[i]) / direction[i])
        };
        let first_kink = (0..point.len()).filter_map(to_kink).fold(1.0, f64::min);
        let (mut z, mut length) = (vec![0.0; self.slopes.len()], 1.0_f64);
        loop {
            let step: Vec<f64> = (0..point.len()).map(|i| target(i, length) - point[i]).collect();
            let shift = dot(&face.means, &step);
            face.columns.multiply(&step, &mut z);
            let loss_curvature: f64 =
                z.iter().zip(self.curvatures).map(|(z, d)| d * (z - shift) * (z - shift)).sum();
            let penalty_curvature: f64 = step
                .iter()
                .zip(&face.pieces)
                .map(|(step, piece)| piece.curvature * step * step)
                .sum();
            if 0.5 * (loss_curvature + penalty_curvature) <= dot(residual, &step) {
                for (i, &k) in positions.iter().enumerate() {
                    subproblem.move_to(k, target(i, length));
                }
                self.slopes
                    .iter_mut()
                    .zip(z)
                    .zip(self.curvatures)
                    .for_each(|((slope, z), d)| *slope += d * z);
                self.offset -= shift;
                return first_kink == 1.0;
            }
            if length <= first_kink {
                return false;
            }
            length = (0.25 * length).max(first_kink);
        }
    }
}

/// The Hessian on a face: X̄ᵀDX̄ plus the penalty's curvature, with X̄ the columns less their means.
struct Face<'f> {
    columns: Columns<'f>,
    point: Vec<f64>,
    means: Vec<f64>,
    diagonal: Vec<f64>,
    pieces: Vec<Piece>,
    curvatures: &'f [f64],
    /// The preconditioner, in place of the diagonal.
    woodbury: Option<&'f Woodbury>,
}

impl Face<'_> {
    /// out ← Hv
    fn apply(&self, v: &[f64], [z, u]: &mut [Vec<f64>; 2], out: &mut [f64]) {
        let shift = dot(&self.means, v);
        let weigh = |first: usize, z: &mut [f64], u: &mut [f64]| {
            u.iter_mut()
                .zip(z)
                .zip(&self.curvatures[first..])
                .for_each(|((u, z), d)| *u = d * (*z - shift));
            0.0
        };
        self.columns.round_trip(v, z, weigh, u, out);
        out.iter_mut()
            .zip(v)
            .zip(&self.pieces)
            .for_each(|((out, v), piece)| *out += piece.curvature * v);
    }

    /// About twice what halting `step` at the kinks would add to the model.
    fn overshoot(&self, step: &[f64]) -> f64 {
        (0..step.len())
            .map(|i| {
                self.diagonal[i]
                    * self.pieces[i].span.excess(self.point[i] + step[i]).max(0.0).powi(2)
            })
            .sum()
    }

    /// Approaches H⁻¹·`right` from zero. Also returns the iterations, and whether they reached `goal`.
    fn newton_direction(
        &self,
        right: &[f64],
        goal: f64,
        iterations: usize,
        watch: &Watch,
    ) -> (Vec<f64>, usize, bool) {
        let inverse = |(diagonal, piece): (&f64, &Piece)| {
            if *diagonal > 0.0 { 1.0 / (diagonal + piece.curvature) } else { 0.0 }
        };
        let inverse: Vec<f64> = self.diagonal.iter().zip(&self.pieces).map(inverse).collect();
        let mut scratch = [(); 2].map(|()| vec![0.0; self.curvatures.len()]);
        let (mut steps, mut gain) = (ConjugateSteps::new(right.to_vec()), 0.0);
        let (stretch, mut marked) = (iterations / STRETCHES, f64::INFINITY);
        let is_rented = (STRETCHES * 8..MOST_ITERATIONS).contains(&iterations)
            && self.woodbury.is_none()
            && self.pieces.iter().all(|piece| piece.span == Interval::ALL);
        for iteration in 0..iterations {
            (steps.eased.iter_mut().zip(&steps.residual).zip(&inverse))
                .for_each(|((eased, residual), inverse)| *eased = residual * inverse);
            let movement = steps.energy();
            if movement <= goal || watch.should_stop() {
                return (steps.solution, iteration, true);
            }
            // If this pace would use up all iterations, they count as spent, and a factor follows.
            if is_rented && iteration % stretch == 0 {
                let pace = movement / std::mem::replace(&mut marked, movement);
                if movement * pace.powf((iterations - iteration) as f64 / stretch as f64) > goal {
                    return (steps.solution, iterations, false);
                }
            }
            if let Some(woodbury) = self.woodbury {
                steps.eased.copy_from_slice(&steps.residual);
                woodbury.apply(self.columns, &mut steps.eased, 1);
            }
            let energy = steps.energy();
            let Some(length) = steps.step(energy, |v, out| self.apply(v, &mut scratch, out)) else {
                return (steps.solution, iteration, false);
            };
            gain += length * energy;
            if self.overshoot(&steps.solution) > OVERSHOOT_SHARE * gain {
                return (steps.solution, iteration + 1, false);
            }
        }
        (steps.solution, iterations, false)
    }
}
