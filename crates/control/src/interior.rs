//! Mehrotra's predictor-corrector method, with one Riccati recursion an iteration.
//!
//! Its iterations cost the same however many bounds hold. Every iterate follows the model, and each
//! side of a bound has a slack s and a multiplier λ, with side·(y − bound) − give·λ + s → 0.

use crate::chain::{Chain, Transition};
use crate::model::Layout;
use crate::problem::{Point, Problem};
use crate::refutation::{within_inputs, within_reason};
use crate::riccati::Riccati;
use crate::search::Outcome;

const MOST_ITERATIONS: usize = 100;
/// Once its own errors are this small, all that is left is rounding.
const SPENT: f64 = 1e-22;
/// The share of the way to the boundary that a step takes.
const CAUTION: f64 = 0.995;
/// Steps this short show that the multipliers are far below their optimum, as they are near
/// infeasibility. Left alone they would creep up for hundreds of iterations, so they are raised.
const SHORT: f64 = 0.1;
const RAISE: f64 = 30.0;
const JAMMED: f64 = 1e-10;

struct Side {
    row: usize,
    sign: f64,
    bound: f64,
    give: f64,
    slack: f64,
    multiplier: f64,
    slack_step: f64,
    multiplier_step: f64,
}

impl Side {
    fn residual(&self, y: &[f64]) -> f64 {
        self.sign * (y[self.row] - self.bound) - self.give * self.multiplier + self.slack
    }

    /// The growth of the multiplier with side·y, along Newton's step.
    fn stiffness(&self) -> f64 {
        self.multiplier / (self.slack + self.give * self.multiplier)
    }
}

pub struct InteriorPoint {
    sides: Vec<Side>,
    riccati: Riccati,
    factor: Chain,
    weights: Vec<f64>,
    descent: Vec<f64>,
    step: Vec<f64>,
    iterations: usize,
    /// The share of the start's residuals that is left.
    left: f64,
}

impl InteriorPoint {
    pub fn new(layout: Layout) -> Self {
        let zeros = vec![0.0; layout.rows()];
        Self {
            sides: Vec::with_capacity(2 * layout.rows()),
            riccati: Riccati::new(layout),
            factor: Chain { layout, from_last: vec![Transition::zeros(layout); layout.horizon] },
            weights: zeros.clone(),
            descent: zeros.clone(),
            step: zeros,
            iterations: 0,
            left: 1.0,
        }
    }

    /// Starts at the free plan, with slacks beyond its worst violation.
    pub fn start(&mut self, problem: &Problem, point: &mut Point) -> Outcome {
        let (layout, bounds, unit) = (problem.layout, &problem.bounds, &problem.system.units.unit);
        let violations = (0..layout.signals).map(|i| problem.extent.excess[i] / unit[i]);
        let reserve = if bounds.is_soft() { 100.0 } else { 3.0 };
        let distance = reserve * violations.fold(1e-8 * problem.extent.energy.sqrt(), f64::max);
        self.sides.clear();
        for k in 0..layout.horizon {
            for (i, row) in layout.stage(k).enumerate() {
                for sign in [-1.0, 1.0] {
                    let (bound, give) = (bounds.at(row, i, sign), bounds.give[i]);
                    if bound.is_finite() {
                        let slack = (sign * (bound - problem.free[row])).max(distance * unit[i]);
                        let multiplier = distance * distance / slack;
                        let (slack_step, multiplier_step) = (0.0, 0.0);
                        self.sides.push(Side {
                            row,
                            sign,
                            bound,
                            give,
                            slack,
                            multiplier,
                            slack_step,
                            multiplier_step,
                        });
                    }
                }
            }
        }
        (self.iterations, self.left) = (0, 1.0);
        point.free(problem);
        Outcome::Moved
    }

    pub fn step(&mut self, problem: &Problem, point: &mut Point) -> Outcome {
        self.iterations += 1;
        let (model, sweep) = (&problem.system.model, &mut point.sweep);
        let cost =
            model.evaluate(&point.y, &problem.reference, &mut sweep.errors, &mut self.descent);
        if !problem.bounds.is_soft() {
            let exactly = within_inputs(problem, &point.multipliers, sweep);
            if let Some(shortfall) =
                exactly.max(within_reason(problem, &point.multipliers, cost, sweep))
            {
                return Outcome::Refuted(shortfall);
            }
        }
        self.weights.fill(0.0);
        self.sides.iter().for_each(|side| self.weights[side.row] += side.stiffness());
        self.riccati.refactor(model, &self.weights, &mut self.factor);

        let mean = self.mean_product(0.0);
        let length = self.aim(point, |_| 0.0).min(1.0);
        let target = mean * (self.mean_product(length) / mean).powi(3);
        let length = self.aim(point, |side| target - side.slack_step * side.multiplier_step);
        let length = (CAUTION * length).min(1.0);
        let is_spent = length < JAMMED || (mean < SPENT * cost && self.left < SPENT);
        if is_spent || self.iterations > MOST_ITERATIONS || !self.mean_product(length).is_normal() {
            return Outcome::Stuck;
        }

        fenchel_kernels::vector::axpy(length, &self.step, &mut point.y);
        point.multipliers.fill(0.0);
        self.left *= 1.0 - length;
        let raise = if length < SHORT && self.left > 1e-6 { RAISE } else { 1.0 };
        for side in &mut self.sides {
            side.slack += length * side.slack_step;
            side.multiplier += length * side.multiplier_step;
            point.multipliers[side.row] += side.sign * side.multiplier;
            side.multiplier *= raise;
        }
        Outcome::Approached
    }

    /// Newton's step toward slack × multiplier = `target`. Returns the length that keeps both positive.
    fn aim(&mut self, point: &mut Point, target: impl Fn(&Side) -> f64) -> f64 {
        let Point { y, sweep, .. } = point;
        sweep.pull.copy_from_slice(&self.descent);
        for side in &mut self.sides {
            let error = side.residual(y) - side.slack + target(side) / side.multiplier;
            side.multiplier_step = side.stiffness() * error;
            sweep.pull[side.row] -= side.sign * (side.multiplier + side.multiplier_step);
        }
        sweep.gather(&self.factor, y.len());
        sweep.spread(&self.factor, &mut self.step);
        let mut fastest = 0.0_f64;
        for side in &mut self.sides {
            let rise = side.sign * self.step[side.row];
            side.multiplier_step += side.stiffness() * rise;
            side.slack_step = side.give * side.multiplier_step - side.residual(y) - rise;
            fastest = fastest
                .max(-side.slack_step / side.slack)
                .max(-side.multiplier_step / side.multiplier);
        }
        1.0 / fastest
    }

    /// The mean of slack × multiplier after a step of this `length`.
    fn mean_product(&self, length: f64) -> f64 {
        let product = |side: &Side| {
            (side.slack + length * side.slack_step)
                * (side.multiplier + length * side.multiplier_step)
        };
        self.sides.iter().map(product).sum::<f64>() / self.sides.len() as f64
    }

    /// Marks the side of each bound that seems to hold.
    pub fn guess(&self, problem: &Problem, sides: &mut [i8]) {
        sides.fill(0);
        for side in &self.sides {
            let unit = problem.system.units.unit[side.row % problem.layout.width];
            if side.multiplier * unit > side.slack / unit {
                sides[side.row] = side.sign as i8;
            }
        }
    }
}
