//! A point, with everything that the data says about it.

use fenchel_core::{Bend, CoordinatePenalty, Interval, Status, Step};
use fenchel_kernels::Columns;
use fenchel_kernels::memory::zeros;
use fenchel_kernels::vector::{absolute_sum, sum};

use super::LinearModel;
use crate::specialized::peers::Totals;
use crate::specialized::step_length::{Damping, Drift};

/// The point (w, b), the predictions z = Xw + b, the loss's slopes u there, and the gradient Xᵀu.
pub struct Iterate<'a> {
    pub(super) model: LinearModel<'a>,
    pub(super) w: Vec<f64>,
    pub(super) intercept: f64,
    /// Where w is not zero.
    pub(super) support: Vec<usize>,
    pub(super) z: Vec<f64>,
    pub(super) slopes: Vec<f64>,
    pub(super) gradient: Vec<f64>,
    /// The columns where zero is not strictly optimal, given the gradient.
    pub(super) violations: Vec<usize>,
    pub(super) loss: f64,
    pub(super) penalty: f64,
    /// The loss at z = 0, which is the scale of the objective.
    pub(super) scale: f64,
    pub(super) sensitivity: f64,
    /// If there are peers, what the slopes of all rows add up to.
    pub(super) totals: Option<Totals>,
    pub(super) damping: Damping,
    pub(super) drift: Drift,
    /// Room for the predictions and slopes of another point.
    pub(super) trial_z: Vec<f64>,
    pub(super) trial_slopes: Vec<f64>,
}

impl<'a> Iterate<'a> {
    /// The iterate at `x`. A `gradient` that is given saves a pass over the data.
    pub fn new(model: LinearModel<'a>, x: &[f64], gradient: Option<&[f64]>) -> Self {
        let columns = model.design.columns();
        let (w, intercept) = x.split_at(columns.count());
        let per_row = || zeros(columns.matrix().rows());
        let mut iterate = Self {
            model,
            w: w.to_vec(),
            intercept: intercept.first().copied().unwrap_or(0.0),
            support: (0..w.len()).filter(|&j| w[j] != 0.0).collect(),
            z: per_row(),
            slopes: per_row(),
            gradient: gradient.map_or_else(|| vec![0.0; w.len()], <[f64]>::to_vec),
            violations: Vec::new(),
            loss: 0.0,
            penalty: 0.0,
            scale: 0.0,
            sensitivity: 0.0,
            totals: None,
            drift: Drift::FRESH,
            damping: Damping::new(w.iter().any(|&t| t != 0.0)),
            trial_z: per_row(),
            trial_slopes: per_row(),
        };
        iterate.scale = model.loss.slopes(0, &iterate.z, &mut iterate.slopes);
        iterate.loss = iterate.scale;
        if iterate.intercept != 0.0 || !iterate.support.is_empty() {
            columns.multiply(w, &mut iterate.z);
            iterate.shift_predictions(iterate.intercept);
        }
        if !model.peers.exist() {
            iterate.sensitivity = model.loss.sensitivity(&iterate.z);
            if gradient.is_none() {
                iterate.settle_intercept();
            }
        }
        let (mut scale, mut loss) = ([iterate.scale], iterate.loss);
        let fresh = if gradient.is_none() { &mut iterate.gradient[..] } else { &mut [] };
        if gradient.is_none() {
            columns.correlate(&iterate.slopes, fresh);
        }
        let totals = model.peers.totals(
            model.loss,
            (&iterate.z, &iterate.slopes),
            &mut loss,
            [&mut scale, fresh],
        );
        ([iterate.scale], iterate.loss) = (scale, loss);
        iterate.adopt(totals);
        iterate.retarget(model.penalty);
        iterate
    }

    /// Takes in the totals at the point, if there are peers.
    pub(super) fn adopt(&mut self, totals: Option<Totals>) {
        self.sensitivity = totals.as_ref().map_or(self.sensitivity, |totals| totals.sensitivity);
        self.totals = totals;
    }

    /// Whether the loss of every row reaches zero.
    pub(super) fn attains_zero(&self) -> bool {
        self.totals
            .as_ref()
            .map_or_else(|| self.model.loss.attains_zero(), |totals| totals.attains_zero)
    }

    /// A copy without the vectors over rows.
    pub(super) fn without_rows(&self) -> Self {
        Self {
            w: self.w.clone(),
            support: self.support.clone(),
            gradient: self.gradient.clone(),
            violations: self.violations.clone(),
            totals: self.totals.clone(),
            z: Vec::new(),
            slopes: Vec::new(),
            trial_z: Vec::new(),
            trial_slopes: Vec::new(),
            ..*self
        }
    }

    pub(super) fn objective(&self) -> f64 {
        self.loss + self.penalty
    }

    pub(super) fn point(&self) -> Vec<f64> {
        let intercept = self.model.design.has_intercept().then_some(self.intercept);
        [&self.w[..], intercept.as_slice()].concat()
    }

    pub(super) fn retarget(&mut self, penalty: &'a dyn CoordinatePenalty) {
        self.model.penalty = penalty;
        self.penalty = self.support.iter().map(|&j| penalty.value_at(j, self.w[j])).sum();
        self.find_violations();
    }

    /// Brings the gradient up to date on `features`, which are `columns`.
    pub(super) fn refresh_gradient(&mut self, features: &[usize], columns: Columns) {
        let mut products = vec![0.0; features.len()];
        columns.correlate(&self.slopes, &mut products);
        features.iter().zip(products).for_each(|(&j, product)| self.gradient[j] = product);
    }

    pub(super) fn find_violations(&mut self) {
        self.model.penalty.violations(
            &self.gradient,
            self.model.design.norms(),
            0.0,
            &mut self.violations,
        );
    }

    /// The size of the terms that add up to z.
    pub(super) fn magnitude(&self) -> f64 {
        let norms = self.model.design.norms();
        self.intercept.abs() + self.support.iter().map(|&j| self.w[j].abs() * norms[j]).sum::<f64>()
    }

    /// The rounding error of the objective.
    pub(super) fn rounding(&self) -> f64 {
        let absolute = self
            .totals
            .as_ref()
            .map_or_else(|| absolute_sum(&self.slopes), |totals| totals.absolute);
        f64::EPSILON * (16.0 * self.objective() + 2.0 * absolute * self.magnitude())
    }

    /// The rounding error of the gradient, for a column of unit size.
    pub(super) fn gradient_rounding(&self) -> f64 {
        32.0 * f64::EPSILON * self.sensitivity
    }

    /// The derivative by the intercept, which is zero if there is none.
    pub(super) fn intercept_slope(&self) -> f64 {
        match &self.totals {
            _ if !self.model.design.has_intercept() => 0.0,
            Some(totals) => totals.slopes[0],
            None => sum(&self.slopes),
        }
    }

    /// The curvatures for a Newton model. Where the loss is straight to working precision, a floor
    /// keeps steps finite.
    pub(super) fn curvatures(&self, curvatures: &mut Vec<f64>) {
        if curvatures.is_empty() {
            *curvatures = zeros(self.z.len());
        }
        self.model.loss.curvatures(&self.z, self.damping.0, curvatures);
        if !self.model.loss.is_quadratic() {
            curvatures
                .iter_mut()
                .zip(&self.slopes)
                .for_each(|(curvature, slope)| *curvature = curvature.max(1e-17 * slope.abs()));
        }
    }

    /// Replaces `curvatures` by the current ones if they have changed by more than this share.
    pub(super) fn update_curvatures(&self, curvatures: &mut Vec<f64>, share: f64) -> bool {
        if self.model.loss.is_quadratic() && !curvatures.is_empty() {
            return false;
        }
        let mut current = Vec::new();
        self.curvatures(&mut current);
        let change: f64 =
            current.iter().zip(&*curvatures).map(|(new, old)| (new - old).abs()).sum();
        let is_stale = curvatures.is_empty()
            || share == 0.0
            || self.model.peers.total(change - share * sum(&current)) >= 0.0;
        if is_stale {
            *curvatures = current;
        }
        is_stale
    }

    fn shift_predictions(&mut self, shift: f64) {
        self.z.iter_mut().for_each(|z| *z += shift);
        self.loss = self.model.loss.slopes(0, &self.z, &mut self.slopes);
    }

    /// Minimizes over the intercept alone. The slopes then sum to zero, as a dual point must.
    pub(super) fn settle_intercept(&mut self) {
        let mut curvatures = std::mem::take(&mut self.trial_slopes);
        let mut bracket = Interval::ALL;
        for _ in 0..100 {
            let slope = self.intercept_slope();
            if slope.abs() <= 0.25 * self.gradient_rounding() {
                break;
            }
            *(if slope > 0.0 { &mut bracket.high } else { &mut bracket.low }) = self.intercept;
            self.model.loss.curvatures(&self.z, self.damping.0.min(1e-4), &mut curvatures);
            let mut shift = -slope / sum(&curvatures).max(1e-17 * slope.abs());
            if self.model.loss.bend() == Bend::Smooth {
                // The damped step of Bach (2010), which never overshoots such a loss.
                shift = shift.abs().ln_1p().copysign(shift);
            }
            // A patchy loss can send Newton's method anywhere.
            if bracket.excess(self.intercept + shift) >= 0.0
                && (bracket.high - bracket.low).is_finite()
            {
                shift = 0.5 * (bracket.low + bracket.high) - self.intercept;
            }
            self.intercept += shift;
            self.shift_predictions(shift);
        }
        self.trial_slopes = curvatures;
    }

    /// Sets w on `features`, which cover the support, and nothing that follows from it.
    pub(super) fn set_coefficients(&mut self, features: &[usize], values: &[f64]) {
        features.iter().zip(values).for_each(|(&j, &t)| self.w[j] = t);
        self.support.clear();
        self.support.extend(features.iter().filter(|&&j| self.w[j] != 0.0));
    }

    /// Ends a run in which a loss that never reaches zero vanishes at no cost in penalty, as for
    /// separable classes.
    pub(super) fn outlook(&self) -> Step {
        let runs_off =
            !self.attains_zero() && self.penalty == 0.0 && self.loss < 1e-12 * self.scale;
        if runs_off { Step::Finish(Status::Unbounded) } else { Step::Continue }
    }
}
