//! Proximal Newton on a working set of columns, with coordinate descent inside.
//!
//! Each step admits the columns that violate optimality most, solves on those, and then checks all
//! columns in one pass over the data. Massias, Gramfort, Salmon 2018; Yuan, Ho, Lin 2012.

use fenchel_core::{Certificate, CoordinatePenalty, Result, Solver, Step, Watch};
use fenchel_kernels::vector::sum;
use fenchel_kernels::{Columns, WeightedRows};
use rand::SeedableRng;

use super::data_model::{ColumnSums, DataModel};
use super::face_newton::factor_work;
use super::gram_model::{GramModel, gram_bytes};
use super::iterate::Iterate;
use super::members::{Members, Revision};
use super::screening::Screening;
use super::subproblem::{Goal, Subproblem};
use super::woodbury::RowGram;
use super::{LinearSolver, Rng};

/// All that is asked of a step whose working set is still far from complete.
const LOOSE_REDUCTION: f64 = 0.05;
/// Newton steps between two passes over all columns.
const MOST_NEWTON_STEPS: usize = 20;
/// The sweeps that even an easy subproblem takes.
const FEWEST_SWEEPS: usize = 4;

pub struct WorkingSet<'a> {
    iterate: Iterate<'a>,
    members: Members,
    models: Models,
    screening: Screening,
    certificate: Certificate,
}

/// The two forms of the quadratic model, and the accounts that choose between them.
struct Models {
    curvatures: Vec<f64>,
    rows: Option<WeightedRows>,
    gram: GramModel,
    sums: ColumnSums,
    row_gram: RowGram,
    /// A bound on the rank of the design.
    rank: usize,
    /// Work spent on the data that a Hessian, had it been there, would have saved.
    rent: usize,
    /// The sweeps that a subproblem is expected to take.
    sweeps: usize,
    /// Whether a Hessian would serve further penalties too.
    is_reused: bool,
    /// Whether the last solve used a Hessian or asked for one. It then has first call on memory.
    wants_hessian: bool,
    rng: Rng,
}

impl<'a> WorkingSet<'a> {
    /// A solver for `fits` penalties in turn.
    pub fn new(iterate: Iterate<'a>, fits: usize, seed: u64) -> Self {
        let reuses = if iterate.model.loss.is_quadratic() { fits.div_ceil(2) } else { 1 };
        let mut models = Models {
            curvatures: Vec::new(),
            rows: None,
            gram: GramModel::default(),
            sums: ColumnSums::default(),
            row_gram: RowGram::default(),
            rank: 0,
            wants_hessian: false,

            is_reused: fits > 1,
            rent: 0,
            sweeps: FEWEST_SWEEPS * reuses,
            rng: Rng::seed_from_u64(seed),
        };
        models.reweigh(&iterate);
        models.rank = models.curvatures.iter().filter(|&&curvature| curvature > 0.0).count();
        Self {
            members: Members::new(iterate.w.len()),
            models,
            screening: Screening::new(&iterate),
            certificate: iterate.certificate(),
            iterate,
        }
    }

    /// Whether no member's penalty has a kink.
    fn is_smooth(&self) -> bool {
        self.members.features.iter().all(|&j| self.iterate.model.penalty.piece_at(j, 0.0).is_some())
    }

    /// The factor by which this step should shrink the movement.
    fn reduction(&self, revision: &Revision, tol: f64) -> f64 {
        if !revision.has_all_violations
            || 16 * revision.violations > self.iterate.support.len().max(64)
        {
            return if revision.inflation > 1.0 { 1e-3 } else { LOOSE_REDUCTION };
        }
        // The gap goes with the movement if the penalty is smooth, and with its root at kinks.
        let shortfall = self.certificate.target(tol) / self.certificate.gap;

        if self.is_smooth() { 0.1 * shortfall } else { 0.5 * shortfall * shortfall }
            .clamp(1e-14, 1e-1)
    }

    /// Proximal Newton steps on the members, until the movement has shrunk by `reduction`.
    fn descend(&mut self, reduction: f64, inflation: f64, watch: &Watch) {
        let Self { iterate, members, models, .. } = self;
        let (design, is_quadratic) = (iterate.model.design, iterate.model.loss.is_quadratic());
        let (pass_work, room) =
            (design.columns().work(), iterate.model.spare_bytes() - members.bytes());
        // An exact answer is worth some extra work, but only on a working set that may be the last.
        let spare_work = if reduction == LOOSE_REDUCTION { 0 } else { pass_work / 4 + (1 << 16) };
        members.with_columns(design, |columns| {
            let (mut work, mut target) = (0, None);
            for _ in 0..MOST_NEWTON_STEPS {
                models.reweigh(iterate);
                let mut subproblem = Subproblem::new(iterate, &members.features);
                subproblem.inflation = inflation;
                let total = sum(&models.curvatures);
                let movement = movement(&subproblem, design.norms(), total);
                let noise = Goal::exact(iterate, total).noise * (1 + columns.count() / 64) as f64;
                let target = *target.get_or_insert((reduction * movement).max(noise));

                if work > 0 && movement <= target {
                    break;
                }
                // A model is solved no better than it describes the loss.
                let trusted = if is_quadratic {
                    0.0
                } else {
                    movement * (movement / iterate.objective()).min(0.03)
                };
                let goal = Goal { movement: target.max(trusted), noise, spare_work };
                let (done, solved) =
                    models.solve(iterate, columns, &mut subproblem, goal, room, watch);
                let share = iterate.advance(&subproblem, columns);
                work += done / 4 + 2 * columns.work();
                // Before a Hessian is formed, the next step drops the members that it need not cover.
                if is_quadratic
                    || !solved
                    || work > 2 * pass_work + (1 << 20)
                    || share == 0.0
                    || watch.should_stop()
                {
                    break;
                }
                iterate.refresh_gradient(&members.features, columns);
            }
        });
    }

    /// Tries the dual point of a Newton step, which rounding in w does not spoil.
    fn certify_by_newton(&mut self, watch: &Watch) {
        let Self { iterate, members, models, .. } = self;
        let (Some(rows), true) = (&models.rows, models.gram.size() == members.features.len())
        else {
            return;
        };
        let mut subproblem = Subproblem::new(iterate, &members.features);
        models.gram.solve(
            &mut subproblem,
            Goal::exact(iterate, rows.total()),
            &mut models.rng,
            watch,
        );
        let certificate = members.with_columns(iterate.model.design, |columns| {
            iterate.newton_certificate(&subproblem, columns, rows)
        });
        self.certificate.gap = self.certificate.gap.min(certificate.gap);
    }
}

/// The movement of one sweep from δ = 0, if the columns did not interact.
fn movement(subproblem: &Subproblem, norms: &[f64], total_curvature: f64) -> f64 {
    let of_position = |(k, &j): (usize, &usize)| {
        let curvature = total_curvature * norms[j] * norms[j];
        let change = subproblem.coordinate_optimum(k, subproblem.gradient[k], curvature)
            - subproblem.point[k];
        curvature * change * change
    };
    subproblem.features.iter().enumerate().map(of_position).sum()
}

/// The memory for a Hessian on `count` members, and for its factor on the likely support.
fn hessian_bytes(iterate: &Iterate, count: usize) -> usize {
    gram_bytes(count, (iterate.support.len() * 9 / 8).clamp(count / 2, count))
}

impl Models {
    /// Starts afresh if the curvatures have changed.
    fn reweigh(&mut self, iterate: &Iterate) {
        if iterate.update_curvatures(&mut self.curvatures, 0.0) {
            (self.rows, self.rent) = (None, 0);
            self.retain(&[]);
        }
    }

    fn retain(&mut self, kept: &[usize]) {
        self.gram.retain(kept);
        self.sums.retain(kept);
    }

    /// Solves on the data until that has cost, or looks set to cost, as much as the Hessian.
    /// Returns the work, and whether it went through with the solve.
    fn solve(
        &mut self,
        iterate: &Iterate,
        columns: Columns,
        subproblem: &mut Subproblem,
        goal: Goal,
        room: usize,
        watch: &Watch,
    ) -> (usize, bool) {
        let (intercept, count) = (iterate.model.design.has_intercept(), columns.count());
        let (sweep_work, bytes) = (DataModel::sweep_work(columns), hessian_bytes(iterate, count));
        let price = if bytes <= iterate.model.spare_bytes() {
            let known = self.gram.size();
            columns.gram_work(iterate.z.len(), known)
                + factor_work(known, count) / 2
                + 8 * count * (count - known)
        } else {
            usize::MAX
        };
        self.wants_hessian =
            price < self.sweeps.saturating_mul(sweep_work).saturating_add(self.rent + (1 << 18));
        if bytes > room {
            self.gram = GramModel::default();
        } else if self.wants_hessian {
            let rows = self.rows.get_or_insert_with(|| WeightedRows::new(&self.curvatures));
            if self.gram.extend(columns, rows, intercept, watch).is_err() {
                return (0, false);
            }
            self.rent = 0;
            return (price + self.gram.solve(subproblem, goal, &mut self.rng, watch), true);
        }
        self.sums.extend(columns, &self.curvatures, intercept);
        let mut model = DataModel::new(columns, &self.sums, iterate, &self.curvatures);
        let estimate =
            model.solve(subproblem, goal, price, &mut self.row_gram, &mut self.rng, watch);
        self.rent += if self.is_reused { model.work } else { model.work / 4 };
        self.sweeps = self.sweeps.max(estimate.map_or(0, |work| work / sweep_work + 1));
        self.wants_hessian |= estimate.is_some();
        (model.work, estimate.is_none())
    }
}

impl Solver<f64> for WorkingSet<'_> {
    fn name(&self) -> &'static str {
        "cd"
    }

    fn step(&mut self, watch: &Watch) -> Result<Step> {
        let before = self.iterate.objective();
        let revision =
            self.members.revise(&self.iterate, self.models.rank, self.models.gram.size() > 0);
        self.models.retain(&revision.kept);
        let (model, hessian) =
            (self.iterate.model, hessian_bytes(&self.iterate, self.members.features.len()));
        let room = model
            .spare_bytes()
            .checked_sub(hessian)
            .filter(|_| self.models.wants_hessian)
            .unwrap_or(model.spare_bytes());
        self.members.copy_columns(model.design, !self.is_smooth(), room);

        if !self.members.features.is_empty() {
            self.descend(self.reduction(&revision, watch.control.tol), revision.inflation, watch);
        }
        self.iterate.settle_intercept();
        let Self { iterate, members, screening, .. } = self;
        members.with_columns(iterate.model.design, |columns| {
            screening.refresh(iterate, &members.features, columns)
        });
        self.certificate = self.iterate.certificate();

        let only_the_proof_is_missing =
            before - self.iterate.objective() <= 16.0 * self.iterate.rounding();
        if only_the_proof_is_missing && !self.certificate.meets(watch.control.tol) {
            self.certify_by_newton(watch);

            self.models.sweeps = self.models.sweeps.saturating_mul(8);
        }
        Ok(self.iterate.outlook())
    }

    fn certificate(&self) -> Certificate {
        self.certificate
    }

    fn point(&self) -> Vec<f64> {
        self.iterate.point()
    }
}

impl<'a> LinearSolver<'a> for WorkingSet<'a> {
    fn coefficients(&self) -> (&[usize], &[f64], f64) {
        self.iterate.coefficients()
    }

    fn retarget(&mut self, penalty: &'a dyn CoordinatePenalty) {
        self.iterate.retarget(penalty);
        self.screening.resolve(&mut self.iterate);
        self.certificate = self.iterate.certificate();
    }
}
