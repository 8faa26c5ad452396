//! From the solution of a subproblem to the next iterate.

use fenchel_core::Bend;
use fenchel_kernels::{Columns, array, memory};

use super::iterate::Iterate;
use super::subproblem::Subproblem;
use crate::specialized::step_length::{LONGER, Search};

impl Iterate<'_> {
    /// Moves towards the solution of `subproblem`, whose features are `columns` and cover the
    /// support. Returns the share of the way taken. The gradient is left as it was.
    pub(super) fn advance(&mut self, subproblem: &Subproblem, columns: Columns) -> f64 {
        columns.multiply(&subproblem.point, &mut self.trial_z);
        let intercept = self.intercept + subproblem.intercept_step;
        self.trial_z.iter_mut().for_each(|z| *z += intercept);
        let loss = self.model.loss.slopes(0, &self.trial_z, &mut self.trial_slopes);
        self.search(subproblem, loss, &mut [])
    }

    /// As [`Self::advance`] for a subproblem on all columns, but also brings the gradient up to
    /// date, in the same pass over the data if the whole step is taken.
    pub(super) fn advance_with_gradient(&mut self, subproblem: &Subproblem) -> f64 {
        let (columns, loss) = (self.model.design.columns(), self.model.loss);
        let intercept = self.intercept + subproblem.intercept_step;
        let slopes = |first: usize, z: &mut [f64], slopes: &mut [f64]| {
            z.iter_mut().for_each(|z| *z += intercept);
            loss.slopes(first, z, slopes)
        };
        let mut gradient = vec![0.0; columns.count()];
        let loss = columns.round_trip(
            &subproblem.point,
            &mut self.trial_z,
            slopes,
            &mut self.trial_slopes,
            &mut gradient,
        );
        let share = self.search(subproblem, loss, &mut gradient);
        if share == 1.0 {
            self.gradient = gradient;
        } else if share > 0.0 {
            columns.correlate(&self.slopes, &mut self.gradient);
            let totals = self.model.peers.totals(
                self.model.loss,
                (&self.z, &self.slopes),
                &mut 0.0,
                [&mut self.gradient, &mut []],
            );
            self.adopt(totals);
        }
        self.find_violations();
        share
    }

    /// The loss of the own rows after each of the longer steps.
    fn losses_ahead(&self) -> Vec<f64> {
        let [mut z, mut slopes] = [(); 2].map(|()| memory::zeros(self.z.len()));
        let loss_at = |&length: &f64| {
            array::assign(&mut z, [&self.z, &self.trial_z], move |[from, to]| {
                from + length * (to - from)
            });
            self.model.loss.slopes(0, &z, &mut slopes)
        };
        LONGER.iter().map(loss_at).collect()
    }

    /// Chooses the length of the step. The trial vectors hold the whole step, at which the own rows
    /// have this loss and this `gradient`.
    fn search(
        &mut self,
        subproblem: &Subproblem,
        mut whole_loss: f64,
        gradient: &mut [f64],
    ) -> f64 {
        let (features, inflation, model) = (subproblem.features, subproblem.inflation, self.model);
        let point_at = |length: f64| -> Vec<f64> {
            let ends = features.iter().map(|&j| self.w[j]).zip(&subproblem.point);
            ends.map(|(from, &to)| if length == 1.0 { to } else { from + length * (to - from) })
                .collect()
        };
        let penalty_at = |length: f64| -> f64 {
            features.iter().zip(point_at(length)).map(|(&j, t)| model.penalty.value_at(j, t)).sum()
        };
        let linear: f64 =
            features.iter().zip(&subproblem.step).map(|(&j, step)| self.gradient[j] * step).sum();
        let whole_penalty = penalty_at(1.0);
        let predicted = linear
            + self.intercept_slope() * subproblem.intercept_step
            + inflation * (whole_penalty - self.penalty);
        let rounding = 4.0 * inflation * self.rounding();
        let change_to =
            |(loss, penalty): (f64, f64)| (loss - self.loss) + inflation * (penalty - self.penalty);

        // Near its solution, only a loss with straight stretches gains from longer steps.
        let least = if model.loss.bend() == Bend::Smooth { 1e-3 } else { 1e-10 };
        let may_lengthen = !model.loss.is_quadratic()
            && -predicted > least * self.loss
            && self.drift.bears_long_step();
        // One round brings all that the search is likely to ask of the peers.
        let mut ahead =
            if may_lengthen && model.peers.exist() { self.losses_ahead() } else { Vec::new() };
        let totals = model.peers.totals(
            model.loss,
            (&self.trial_z, &self.trial_slopes),
            &mut whole_loss,
            [gradient, &mut ahead],
        );
        let mut known: Vec<(f64, f64)> = LONGER.into_iter().zip(ahead).collect();
        known.extend(totals.as_ref().map(|_| (1.0, whole_loss)));

        let mut direction = Vec::new();
        let mut evaluate = |length: f64| {
            if direction.is_empty() {
                direction.extend(self.trial_z.iter().zip(&self.z).map(|(to, from)| to - from));
            }
            self.trial_z
                .iter_mut()
                .zip(&self.z)
                .zip(&direction)
                .for_each(|((trial, z), change)| *trial = z + length * change);
            let own = model.loss.slopes(0, &self.trial_z, &mut self.trial_slopes);
            let loss = known
                .iter()
                .find(|known| known.0 == length)
                .map_or_else(|| model.peers.total(own), |known| known.1);
            (loss, penalty_at(length))
        };
        let mut values = (whole_loss, whole_penalty);
        let length = Search { whole: change_to(values), predicted, rounding, may_lengthen }.length(
            |length| {
                values = evaluate(length);
                change_to(values)
            },
        );
        self.damping.follow(length);
        self.drift = self.drift.after(length);
        if length == 0.0 {
            return 0.0;
        }

        let point = point_at(length);
        self.set_coefficients(features, &point);
        self.intercept += length * subproblem.intercept_step;
        (self.loss, self.penalty) = values;
        std::mem::swap(&mut self.z, &mut self.trial_z);
        std::mem::swap(&mut self.slopes, &mut self.trial_slopes);
        match totals {
            None => self.sensitivity = model.loss.sensitivity(&self.z),
            totals => self.adopt(totals),
        }
        length
    }
}
