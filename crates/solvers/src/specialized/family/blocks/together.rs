//! The steps of [`BlockDescent`] among peers. Each costs one round if the Hessian is a guess, and the
//! sweeps, which never touch the data, are the same on every agent.

use fenchel_core::{Result, Watch};
use fenchel_kernels::array;

use super::secant::{MEMORY, Pair};
use super::subproblem::Subproblem;
use super::sweeps::Goal;
use super::{BlockDescent, MOST_NEWTON_STEPS};
use crate::specialized::family::Family;
use crate::specialized::family::judge::Verdict;

/// The last steps, with a row for the intercepts and then one for each of the `positions`.
#[derive(Default)]
pub struct History {
    positions: Vec<usize>,
    pairs: Vec<Pair>,
}

impl History {
    /// Nothing is known of the gradient's change at a new position, and it is taken as none.
    fn move_to(&mut self, family: &Family, positions: &[usize]) {
        let outputs = family.outputs();
        let mut all = vec![0.0; family.design.features().len() * outputs];
        for vector in self.pairs.iter_mut().flatten() {
            family.scatter(&vector.split_off(outputs), &self.positions, &mut all);
            vector.extend(family.gather(&all, positions));
        }
        positions.clone_into(&mut self.positions);
    }

    fn push(&mut self, [mut step, mut change]: Pair, before: &Pair) {
        array::add(&mut step, -1.0, &before[0]);
        array::add(&mut change, -1.0, &before[1]);
        self.pairs.drain(..self.pairs.len().saturating_sub(MEMORY - 1));
        self.pairs.push([step, change]);
    }

    /// The pairs by variables that are `factors` times as large.
    fn scaled(&self, factors: &[f64]) -> Vec<Pair> {
        let scale = |[step, change]: &Pair| {
            let mut pair = [step.clone(), change.clone()];
            array::update(&mut pair[0], [factors], |step, [factor]| step * factor);
            array::update(&mut pair[1], [factors], |change, [factor]| change / factor);
            pair
        };
        self.pairs.iter().map(scale).collect()
    }
}

impl BlockDescent<'_> {
    /// The intercepts and the members' rows of the point, and of the `gradient` there.
    fn standing(&self, positions: &[usize], gradient: &[f64]) -> Pair {
        let (family, point) = (self.family, &self.point);
        [
            [&point.intercepts[..], &family.gather(&point.v, positions)].concat(),
            [&family.intercept_gradient(point)[..], gradient].concat(),
        ]
    }

    /// Steps on the members, until the movement has shrunk by `reduction`.
    pub(super) fn descend_together(
        &mut self,
        verdict: &Verdict,
        reduction: f64,
        watch: &Watch,
    ) -> Result<()> {
        let (family, positions, mut goal) =
            (self.family, self.members.positions(&self.family), Goal::new(reduction));
        let mut gradient = self.first_gradient(verdict, &positions);
        self.history.move_to(&family, &positions);
        for step in 0..MOST_NEWTON_STEPS {
            let kept = self
                .coupling
                .take_if(|coupling| step > 0 && coupling.form.is_guess() && self.stiffness == 1.0);
            let mut coupling = kept.map_or_else(|| self.couple(watch), Ok)?;
            let is_guess = coupling.form.is_guess();
            if is_guess {
                coupling.form.correct(&self.history.scaled(&coupling.variable_factors()));
                self.members.forget_metrics();
                self.sweeps += 1;
            }
            goal.noise = coupling.noise(verdict.rounding);
            goal.objective = if is_guess {
                Some(0.0)
            } else {
                (!family.loss.is_quadratic()).then(|| self.point.objective().abs())
            };
            let mut subproblem =
                Subproblem::new(family, &mut coupling, &mut self.members, &self.point, &gradient);
            let (state, effort) = subproblem.solve(&mut goal, &mut self.order, watch)?;
            let (v, intercepts) = subproblem.point(&state, &self.point);
            self.coupling = Some(coupling);
            watch.check()?;

            let (before, mut w) =
                (self.standing(&positions, &gradient), family.gather(&v, &positions));
            family.divide_by_units(positions.iter().copied(), &mut w);
            let (trial, mut products) =
                family.trial(&self.point, (v, &w, intercepts), &positions)?;
            family.divide_by_units(positions.iter().copied(), &mut products);
            let length = family.advance(&mut self.point, trial)?;
            self.follow(length);
            if length == 0.0 {
                self.history.pairs.clear();
            } else {
                gradient = if length == 1.0 {
                    products
                } else {
                    family.gradient(&self.point.slopes, &positions)
                };
                self.history.push(self.standing(&positions, &gradient), &before);
            }
            if effort.started_within || (family.loss.is_quadratic() && !is_guess) {
                break;
            }
        }
        Ok(())
    }
}
