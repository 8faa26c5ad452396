//! Proximal Newton on a working set of columns, with coordinate descent inside.
//!
//! Each step admits the columns that violate optimality most, solves on those, and then checks all
//! columns in one pass over the data. Massias, Gramfort, Salmon 2018; Yuan, Ho, Lin 2012.

use fenchel_core::{Certificate, Pace, Result, Solver, Step, Watch};

use super::iterate::Iterate;
use super::members::{Members, Revision};
use super::quadratic_model::{QuadraticModel, certify_by_projection};
use super::screening::Screening;
use super::subproblem::{Goal, Subproblem};
use super::{LinearSolver, Regularizer};

/// How far to shrink the movement on a working set that is still far from complete; and on one
/// under an inflated penalty, whose support has to be right before the next stage builds on it.
const LOOSE_REDUCTION: f64 = 0.05;
const STAGE_REDUCTION: f64 = 1e-3;
/// Each stage's inflation is at most this share of the last, so that the stages come to an end.
const DEFLATION: f64 = 0.85;
/// Newton steps between two passes over all columns.
const MOST_NEWTON_STEPS: usize = 20;

pub struct WorkingSet<'a> {
    iterate: Iterate<'a>,
    members: Members,
    quadratic: QuadraticModel,
    screening: Screening,
    most_inflation: f64,
    certificate: Certificate,
}

impl<'a> WorkingSet<'a> {
    /// A solver for `fits` penalties in turn.
    pub fn new(iterate: Iterate<'a>, fits: usize, seed: u64) -> Self {
        let quadratic = QuadraticModel::new(&iterate, fits, seed);
        Self {
            members: Members::new(iterate.w.len(), quadratic.rows_with_weight()),
            quadratic,
            screening: Screening::new(&iterate),
            most_inflation: f64::INFINITY,
            certificate: iterate.certificate(),
            iterate,
        }
    }

    fn has_kinks(&self) -> bool {
        self.members.features.iter().any(|&j| self.iterate.model.has_kink(j))
    }

    /// Revises the members, and what is cached for them.
    fn revise(&mut self) -> Revision {
        let mut revision = self.members.revise(&self.iterate, self.quadratic.has_hessian());
        revision.inflation = revision.inflation.min(self.most_inflation);
        if revision.inflation > 1.0 {
            self.most_inflation = (DEFLATION * revision.inflation).max(1.0);
        }
        self.quadratic.retain(&revision.kept);
        let has_kinks = self.has_kinks();
        self.quadratic.share_memory(&self.iterate, self.members.features.len(), |room| {
            self.members.copy_columns(self.iterate.model.design, has_kinks, room);
            self.members.bytes()
        });
        revision
    }

    /// The factor by which this step should shrink the movement.
    fn reduction(&self, revision: &Revision, tol: f64) -> f64 {
        if !revision.may_be_last {
            return if revision.inflation > 1.0 { STAGE_REDUCTION } else { LOOSE_REDUCTION };
        }
        // The gap goes with the movement if the penalty is smooth, and with its root at kinks.
        let shortfall = self.certificate.target(tol) / self.certificate.gap;
        let needed = if self.has_kinks() { 0.5 * shortfall * shortfall } else { 0.1 * shortfall };
        if needed > 1e-14 { needed.min(0.1) } else { 1e-14 }
    }

    /// Proximal Newton steps on the members, until the movement has shrunk enough or they have cost
    /// more than checking all columns would.
    fn descend(&mut self, revision: &Revision, watch: &Watch) {
        let reduction = self.reduction(revision, watch.control.tol);
        let Self { iterate, members, quadratic, .. } = self;
        let (design, is_exact) = (iterate.model.design, iterate.model.loss.is_quadratic());
        let pass_work = design.columns().work() + (1 << 18);
        // An exact answer is worth some extra work, but only on a working set that may be the last.
        let spare_work = if revision.may_be_last { pass_work / 4 } else { 0 };
        members.with_columns(design, |columns| {
            let (mut work, mut target) = (0, None);
            for step in 0..MOST_NEWTON_STEPS {
                quadratic.reweigh(iterate);
                let mut subproblem = Subproblem::new(iterate, &members.features);
                subproblem.inflation = revision.inflation;
                let total_curvature = quadratic.total_curvature();
                let movement = subproblem.movement(design.norms(), total_curvature);
                let noise =
                    Goal::exact(iterate, total_curvature).noise * (1 + columns.count() / 64) as f64;
                let target = *target.get_or_insert((reduction * movement).max(noise));
                if step > 0 && movement <= target {
                    break;
                }
                // A model is solved no better than it describes the loss.
                let trusted =
                    if is_exact { 0.0 } else { (movement / iterate.objective()).min(0.03) };
                let goal = Goal { movement: target.max(trusted * movement), noise, spare_work };
                let effort = quadratic.solve(iterate, columns, &mut subproblem, goal, watch);
                if watch.is_cancelled() {
                    break;
                }
                let length = iterate.advance(&subproblem, columns);
                work += effort.work / 4 + 2 * columns.work();
                // After giving up, a revision drops the members that the Hessian need not cover.
                if is_exact
                    || effort.gave_up
                    || length == 0.0
                    || work > 2 * pass_work
                    || watch.should_stop()
                {
                    break;
                }
                iterate.refresh_gradient(&members.features, columns);
            }
        });
    }

    /// Checks all columns at the current point.
    fn check_columns(&mut self) {
        let Self { iterate, members, screening, .. } = self;
        iterate.settle_intercept();
        members.with_columns(iterate.model.design, |columns| {
            screening.refresh(iterate, &members.features, columns)
        });
        self.certificate = self.iterate.certificate();
    }
}

impl Solver<f64> for WorkingSet<'_> {
    fn name(&self) -> &'static str {
        "cd"
    }

    fn step(&mut self, watch: &Watch) -> Result<Step> {
        let before = self.iterate.objective();
        loop {
            let revision = self.revise();
            if !self.members.features.is_empty() {
                self.descend(&revision, watch);
            }
            watch.check()?;
            self.check_columns();
            // A stage under an inflated penalty may raise the objective; a step must not.
            if revision.inflation == 1.0
                || self.iterate.objective() <= before
                || watch.should_stop()
            {
                break;
            }
        }

        if self.certificate.gap >= self.certificate.objective
            && let Some(other) = certify_by_projection(&self.iterate, &self.members.features, watch)
        {
            self.certificate.gap = self.certificate.gap.min(other.gap);
        }
        let only_the_proof_is_missing =
            before - self.iterate.objective() <= 16.0 * self.iterate.rounding();
        if only_the_proof_is_missing && !self.certificate.meets(watch.control.tol) {
            let Self { iterate, members, quadratic, certificate, .. } = self;
            match members.with_columns(iterate.model.design, |columns| {
                quadratic.certify(iterate, &members.features, columns, watch)
            }) {
                Some(other) => certificate.gap = certificate.gap.min(other.gap),
                None => quadratic.lean_to_hessian(),
            }
        }
        Ok(self.iterate.outlook())
    }

    fn certificate(&self) -> Certificate {
        self.certificate
    }

    fn pace(&self) -> Pace {
        self.iterate.model.loss.bend().pace()
    }

    fn point(&self) -> Vec<f64> {
        self.iterate.point()
    }
}

impl<'a> LinearSolver<'a> for WorkingSet<'a> {
    fn retarget(&mut self, penalty: &'a Regularizer<'a>) -> bool {
        let Some(penalty) = penalty.entrywise() else {
            return false;
        };
        self.iterate.retarget(penalty);
        self.screening.resolve(&mut self.iterate);
        (self.most_inflation, self.certificate) = (f64::INFINITY, self.iterate.certificate());
        true
    }
}
