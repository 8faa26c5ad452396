//! The iteration.

use fenchel_core::{Result, Status, Step};
use fenchel_kernels::{Stop, array};
use fenchel_systems::System;

use super::damping::Damping;
use super::model::Model;
use super::newton::{Newton, Regularization};
use super::pairs::{Pairs, Variables};
use super::rays::Rays;
use super::scales::Scales;

/// The first step is damped, so that it runs along any line on which the objective only falls.
const FIRST_REGULARIZATION: (f64, f64) = (1e-9, 1e-3);
const DUAL_REGULARIZATION: f64 = 1e-9;
const LEAST_CEILING: f64 = 1e6;
/// The share of the way to the boundary that a step goes.
const FRACTION: f64 = 0.995;
/// A predictor that gets less far says little about the second order, and a longer step needs no
/// correction.
const SHORT_STEP: f64 = 0.02;
const LONG_STEP: f64 = 0.9;
const MOST_CORRECTIONS: usize = 2;
const MOST_REFINEMENTS: usize = 3;

/// The run ends after this many iterations in which neither a residual nor μ halves.
const PATIENCE: usize = 20;

pub struct Path<'p> {
    pub model: Model<'p>,
    pub point: Variables,
    pub iterations: usize,
    scales: Scales,
    pairs: Pairs,
    newton: Newton<'p>,
    /// A direction with the products that it aims for, and a candidate to replace it.
    direction: Variables,
    goals: Vec<f64>,
    trial: Variables,
    trial_goals: Vec<f64>,
    /// The relative error of the data.
    epsilon: f64,
    damping: Damping,
    dual_regularization: f64,
    ceiling: f64,
    /// The primal residual, the dual residual and μ: now, and when each last halved.
    errors: [f64; 3],
    milestones: [f64; 3],
    halved: usize,
    end: Option<Status>,
}

impl<'p> Path<'p> {
    pub fn new(mut model: Model<'p>, system: System<'p, f64>, epsilon: f64) -> Result<Self> {
        let scales = Scales::new(&mut model)?;
        let (pairs, damping) = (Pairs::new(&model), Damping::new(scales.barrier));
        let (point, newton) = (pairs.start(&model, &scales), Newton::new(&model, system, &scales));
        let [direction, trial] = [(); 2].map(|()| pairs.zeros(&model));
        let [goals, trial_goals] = [(); 2].map(|()| vec![0.0; pairs.present.len()]);
        let (errors, milestones) = ([f64::INFINITY; 3], [f64::INFINITY; 3]);
        let mut path = Self {
            model,
            point,
            iterations: 0,
            scales,
            pairs,
            newton,
            direction,
            goals,
            trial,
            trial_goals,
            epsilon,
            damping,
            dual_regularization: DUAL_REGULARIZATION,
            ceiling: f64::INFINITY,
            errors,
            milestones,
            halved: 0,
            end: None,
        };
        path.linearize();
        Ok(path)
    }

    pub fn step(&mut self, stop: Stop) -> Result<Step> {
        if self.end.is_none() {
            self.end = self.advance(stop)?;
        }
        Ok(self.end.map_or(Step::Continue, Step::Finish))
    }

    fn advance(&mut self, stop: Stop) -> Result<Option<Status>> {
        self.factor(stop)?;

        // The predictor aims at μ = 0. How far it gets says how much centring is needed.
        self.trial_goals.fill(0.0);
        let reach = self.try_direction()?;
        self.adopt();
        let barrier = self.errors[2];
        if self.pairs.count > 0.0 {
            let predicted = self.pairs.barrier_after(&self.point, &self.direction, reach.min(1.0));
            let goal = (barrier * (predicted / barrier).powi(3))
                .max(0.1 * self.damping.misfit / self.pairs.count)
                .min(barrier);
            let inputs = [&self.pairs.present[..], &self.direction.slack, &self.direction.excess];
            let second = if reach < SHORT_STEP { reach } else { 1.0 };
            array::assign(&mut self.trial_goals, inputs, move |[present, ds, dp]| {
                present * goal - second * ds * dp
            });
            let reach = self.try_direction()?;
            self.adopt();
            self.recentre(goal, reach)?;
        }
        let left = self.refine()?;
        if !(left
            + self.scales.of_point(&self.direction.x)
            + self.scales.of_dual(&self.direction.dual))
        .is_finite()
        {
            return Ok(Some(Status::Stalled));
        }
        if self.iterations == 0
            && let Some(status) = self.find_ray([false, true])
        {
            return Ok(Some(status));
        }
        let mut step = (FRACTION * self.point.reach(&self.direction)).min(1.0);
        if !self.model.curves.is_empty() {
            let (goals, gap) =
                (&mut self.trial.image, self.pairs.count * barrier.min(self.milestones[2]));
            array::assign(goals, [&self.point.image, &self.direction.image], |[z, dz]| z + dz);
            step = self.damping.advance(&mut self.model.curves, goals, step, gap, self.epsilon)?;
        }
        self.point.advance(step, &self.direction);
        self.pairs.reconcile(&self.model, &mut self.point);
        self.iterations += 1;

        let before = self.errors;
        self.linearize();
        // An equation that a long step leaves unmet is held back by its proximal term.
        let is_unmet = self.errors[0] > (2.0 - 2.0 * step).max(0.1) * before[0];
        if is_unmet && self.errors[0] > 1e-11 * self.scales.of_entries(&self.point.image) {
            self.dual_regularization = (0.01 * self.dual_regularization).max(f64::EPSILON);
            self.ceiling *= 10.0;
        }
        let status = self.find_ray([0, 1].map(|k| step < 0.5 || self.errors[k] > 0.5 * before[k]));
        Ok(status.or(self.has_stalled().then_some(Status::Stalled)))
    }

    /// A system that turns singular late has lost its light rows beside the heavy ones. From then on
    /// those are kept lighter, which is a proximal term on their multipliers.
    fn factor(&mut self, stop: Stop) -> Result<()> {
        let (primal, dual) = if self.iterations == 0 {
            FIRST_REGULARIZATION
        } else {
            (0.0, self.dual_regularization)
        };
        let regularization = Regularization {
            primal,
            dual,
            ceiling: self.ceiling,
            curves: self.damping.added_curvature,
        };
        let was_singular = self.iterations < 2 || self.newton.is_singular();
        self.newton.factor(
            &self.model,
            &self.pairs,
            &self.scales,
            &self.point,
            regularization,
            stop,
        )?;
        if self.newton.is_singular() && !was_singular && self.ceiling == f64::INFINITY {
            self.ceiling = (1e-3 * self.newton.stiffness(&self.scales)).max(LEAST_CEILING);
            return self.factor(stop);
        }
        Ok(())
    }

    /// Solves for the trial goals, and returns how far that direction can go.
    fn try_direction(&mut self) -> Result<f64> {
        self.newton.solve(
            &self.model,
            &self.pairs,
            &self.point,
            &self.trial_goals,
            &mut self.trial,
        )?;
        Ok(self.point.reach(&self.trial))
    }

    fn adopt(&mut self) {
        std::mem::swap(&mut self.direction, &mut self.trial);
        std::mem::swap(&mut self.goals, &mut self.trial_goals);
    }

    /// Gondzio's corrections: the products that a longer step would leave far from `goal` are
    /// pulled back, for as long as that lengthens the step.
    fn recentre(&mut self, goal: f64, mut reach: f64) -> Result<()> {
        for _ in 0..MOST_CORRECTIONS {
            if reach >= LONG_STEP {
                break;
            }
            let step = (1.5 * reach + 0.1).min(1.0);
            let (point, direction) = (&self.point, &self.direction);
            let inputs = [
                &self.goals[..],
                &self.pairs.present,
                &point.slack,
                &point.excess,
                &direction.slack,
                &direction.excess,
            ];
            array::assign(&mut self.trial_goals, inputs, move |[old, present, s, p, ds, dp]| {
                let product = (s + step * ds) * (p + step * dp);
                old + present
                    * (product.max(0.1 * goal).min(10.0 * goal) - product).max(-10.0 * goal)
            });
            let longer = self.try_direction()?;
            if longer.is_nan() || longer < 1.01 * reach {
                break;
            }
            self.adopt();
            reach = longer;
        }
        Ok(())
    }

    /// Refines the direction until its error is small beside the dual residual, and returns that error.
    fn refine(&mut self) -> Result<f64> {
        let enough = (0.01 * self.errors[1])
            .max(64.0 * f64::EPSILON * self.scales.of_dual(&self.point.dual));
        let mut left = self.newton.measure(&mut self.model, &self.scales, &self.direction);
        for _ in 0..MOST_REFINEMENTS {
            if left <= enough {
                break;
            }
            self.newton.refine(&self.model, &self.direction, &mut self.trial)?;
            let refined = self.newton.measure(&mut self.model, &self.scales, &self.trial);
            if refined.is_nan() || refined > 0.5 * left {
                break;
            }
            self.pairs.complete(&self.point, &self.goals, &mut self.trial);
            std::mem::swap(&mut self.direction, &mut self.trial);
            left = refined;
        }
        Ok(left)
    }

    /// Lays each curve's ramp tangent to it, and measures the point's errors.
    fn linearize(&mut self) {
        for curve in &self.model.curves {
            self.model.centre[curve.span.clone()].copy_from_slice(&curve.argument);
            self.point.dual[curve.span.clone()].copy_from_slice(&curve.slopes);
        }
        self.newton.linearize(&mut self.model, &mut self.point);
        let residual = &mut self.trial.image;
        array::copy(residual, &self.newton.offsets);
        self.pairs.add_to(residual, [&self.point.excess], |sign, [p]| -sign * p);
        let barrier = array::dot(&self.point.slack, &self.point.excess) / self.pairs.count.max(1.0);
        self.errors =
            [self.scales.of_entries(residual), self.scales.of_force(&self.newton.descent), barrier];
    }

    /// Looks for a proof of infeasibility, and of unboundedness, where each is `suspected`.
    fn find_ray(&mut self, suspected: [bool; 2]) -> Option<Status> {
        let rounding = (16.0 * self.epsilon).max(1e-12);
        let mut rays = Rays {
            model: &mut self.model,
            scales: &self.scales,
            point: &self.point,
            spare: &mut self.trial,
            rounding,
        };
        let is_open = |k: usize, size: f64| suspected[k] && self.errors[k] > 1e-13 * size;
        if is_open(0, self.scales.of_entries(&self.point.image))
            && (rays.is_infeasible(&self.direction.dual) || rays.is_infeasible(&self.point.dual))
        {
            return Some(Status::Infeasible);
        }
        (is_open(1, self.scales.of_dual(&self.point.dual)) && rays.is_unbounded(&self.direction))
            .then_some(Status::Unbounded)
    }

    fn has_stalled(&mut self) -> bool {
        for (error, milestone) in self.errors.iter().zip(&mut self.milestones) {
            if *error < 0.5 * *milestone {
                (*milestone, self.halved) = (*error, self.iterations);
            }
        }
        // The gap cannot be told from the rounding of its terms.
        let terms =
            array::sum([&self.point.dual, &self.point.image, &self.model.centre], |[u, z, c]| {
                u.abs() * (z.abs() + c.abs())
            });
        let floor = (1e-3 * f64::EPSILON * terms).max(1e-60 * self.scales.barrier);
        let is_exhausted = self.pairs.count > 0.0 && self.pairs.count * self.errors[2] <= floor;
        let patience =
            if self.pairs.count == 0.0 && self.model.curves.is_empty() { 3 } else { PATIENCE };
        is_exhausted || self.iterations - self.halved >= patience
    }
}
