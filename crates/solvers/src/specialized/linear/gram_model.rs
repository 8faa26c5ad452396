//! A quadratic model held as its Hessian, so that a coordinate step never touches the data.

use fenchel_core::Watch;
use fenchel_kernels::vector::{axpy, below, gather};
use fenchel_kernels::{Columns, Interrupted, Square, WeightedRows};
use rand::seq::SliceRandom;

use super::face_newton::{FaceNewton, flat_count};
use super::subproblem::{Goal, Subproblem};
use super::{LinearModel, Rng};

/// Sweeps in one call; the caller then refreshes the gradient from the data.
const MOST_SWEEPS: usize = 200;
/// A sweep that leaves more than this share of the movement has many more to come.
const SLOW_RATE: f64 = 0.6;

/// The memory for the Hessian of `columns` columns, and the factor on `support` of them.
pub fn gram_bytes(columns: usize, support: usize) -> usize {
    columns
        .saturating_pow(2)
        .saturating_add(support.saturating_pow(2))
        .saturating_mul(size_of::<f64>())
}

#[derive(Default)]
pub struct GramModel {
    hessian: Square,
    /// The columns' weighted means; zero without an intercept.
    means: Vec<f64>,
    total_curvature: f64,
    rank_bound: usize,
    newton: FaceNewton,
}

impl GramModel {
    /// The number of leading positions that it covers.
    pub fn size(&self) -> usize {
        self.hessian.size()
    }

    pub fn diagonal(&self, k: usize) -> f64 {
        self.hessian.column(k)[k]
    }

    pub fn total_curvature(&self) -> f64 {
        self.total_curvature
    }

    /// Keeps the increasing positions `kept`.
    pub fn retain(&mut self, kept: &[usize]) {
        let kept = below(kept, self.size());
        if kept.len() < self.size() {
            self.newton.retain(kept);
            self.hessian.retain(kept);
            self.means = gather(&self.means, kept);
        }
    }

    /// Covers all of `columns`. Unless it is empty, `rows` must be what they were before.
    pub fn extend(
        &mut self,
        columns: Columns,
        rows: &WeightedRows,
        model: &LinearModel,
        watch: &Watch,
    ) -> Result<(), Interrupted> {
        let (known, intercept) = (self.size(), model.design.has_intercept());
        let (total, with_weight) = model
            .peers
            .extend_gram((columns, rows), &mut self.hessian, &mut self.means, &|| {
                watch.should_stop()
            })
            .inspect_err(|_| *self = Self::default())?;
        (self.total_curvature, self.rank_bound) =
            (total, with_weight.saturating_sub(usize::from(intercept)));
        self.means[known..]
            .iter_mut()
            .for_each(|sum| *sum = if intercept { *sum / total } else { 0.0 });
        if intercept && known < self.size() {
            for (k, mean) in self.means.iter().enumerate() {
                let (first, column) =
                    (if k < known { known } else { 0 }, self.hessian.column_mut(k));
                if k >= known {
                    // Keeps the diagonal positive should the centring cancel all of it.
                    column[k] *= 1.0 + 8.0 * f64::EPSILON;
                }
                axpy(-total * mean, &self.means[first..], &mut column[first..]);
            }
        }
        Ok(())
    }

    /// Takes a subproblem at δ = 0 to the point `w`, and returns the change in the model of the loss.
    pub fn jump(&self, subproblem: &mut Subproblem, w: &[f64]) -> f64 {
        subproblem.centre_gradient(&self.means);
        subproblem.solve_intercept(&self.means, self.total_curvature);
        let mut change = -0.5 * self.total_curvature * subproblem.intercept_step.powi(2);
        let before = subproblem.gradient.clone();
        for (k, &value) in w.iter().enumerate() {
            subproblem.move_to(k, value);
        }
        self.hessian.add_product(&subproblem.step, &mut subproblem.gradient);
        change += (0..w.len())
            .map(|k| 0.5 * (before[k] + subproblem.gradient[k]) * subproblem.step[k])
            .sum::<f64>();
        subproblem.solve_intercept(&self.means, self.total_curvature);
        change
    }

    /// Solves a subproblem at δ = 0. Returns the work done.
    pub fn solve(
        &mut self,
        subproblem: &mut Subproblem,
        goal: Goal,
        rng: &mut Rng,
        watch: &Watch,
    ) -> usize {
        subproblem.centre_gradient(&self.means);
        self.resume(subproblem, goal, rng, watch)
    }

    /// Coordinate sweeps find the face, and Newton steps solve on it as soon as they cost no more
    /// than the sweeps have. After one, only the coordinates at kinks have anywhere to go.
    pub fn resume(
        &mut self,
        subproblem: &mut Subproblem,
        goal: Goal,
        rng: &mut Rng,
        watch: &Watch,
    ) -> usize {
        let size = self.size();
        let mut order: Vec<usize> = (0..size).collect();
        let (mut work, mut credit) = (0, goal.spare_work);
        let (mut movement, mut previous) = (f64::INFINITY, f64::INFINITY);
        let mut was_solved = false;
        for sweep in 0..MOST_SWEEPS {
            let mut left_on_face = None;
            if sweep > 0 || self.newton.is_warm() {
                let face = subproblem.face(|k| self.diagonal(k));
                let price = self.newton.work(&face, size, self.rank_bound);
                // Sweeps thin out a face beyond the rank so slowly that their movement says little.
                let needed = movement > goal.movement || flat_count(&face) > self.rank_bound;
                let sweeps_ahead = if !needed {
                    0
                } else if sweep > 3 && movement > SLOW_RATE * previous {
                    40
                } else {
                    3
                };
                previous = movement;
                if price <= credit + sweeps_ahead * size * face.len() {
                    (work, credit) = (work + price, credit.saturating_sub(price));
                    left_on_face =
                        self.newton.solve(&self.hessian, face, subproblem, goal.noise, watch);
                } else if !needed {
                    break;
                }
            }
            let steps;
            (movement, steps) = if let Some(left) = left_on_face {
                let (movement, steps) = self.sweep(subproblem, &self.entering(subproblem));
                (movement + left, steps)
            } else {
                order.shuffle(rng);
                self.sweep(subproblem, &order)
            };
            (work, credit) = (work + (steps + 32) * size, credit + (steps + 32) * size);
            // Damping lets Newton steps only crawl along directions that rounding hides.
            let is_crawling = steps == 0 && movement > SLOW_RATE * previous && was_solved;
            was_solved = left_on_face.is_some();
            if movement <= goal.noise || is_crawling || watch.should_stop() {
                break;
            }
        }
        subproblem.solve_intercept(&self.means, self.total_curvature);
        work
    }

    /// The coordinates that want to leave their kinks, the keenest first, and no more than will
    /// leave the face well inside the rank.
    fn entering(&self, subproblem: &Subproblem) -> Vec<usize> {
        let (mut wishes, mut flat) = (Vec::new(), 0);
        for k in 0..self.size() {
            match subproblem.piece(k) {
                Some(piece) => flat += usize::from(piece.curvature == 0.0),
                None => {
                    let change =
                        subproblem.coordinate_optimum(k, subproblem.gradient[k], self.diagonal(k))
                            - subproblem.point[k];
                    wishes.extend((change != 0.0).then(|| (self.diagonal(k) * change * change, k)));
                }
            }
        }
        wishes.sort_by(|a, b| b.0.total_cmp(&a.0));
        wishes
            .into_iter()
            .map(|(_, k)| k)
            .take(4.max(self.rank_bound.saturating_sub(flat) / 2))
            .collect()
    }

    /// Returns the movement and the number of coordinates that moved.
    fn sweep(&self, subproblem: &mut Subproblem, order: &[usize]) -> (f64, usize) {
        let (mut movement, mut steps) = (0.0, 0);
        for &k in order {
            let column = self.hessian.column(k);
            let change = subproblem
                .move_to(k, subproblem.coordinate_optimum(k, subproblem.gradient[k], column[k]));
            if change != 0.0 {
                axpy(change, column, &mut subproblem.gradient);
                (movement, steps) = (movement + column[k] * change * change, steps + 1);
            }
        }
        (movement, steps)
    }
}
