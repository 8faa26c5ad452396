//! Proximal Newton on all columns of tall data, with exact gradients and the Hessian of a sample
//! of the rows (Roosta-Khorasani, Mahoney 2019).
//!
//! A step is one pass over the data. The sample grows, up to all rows, whenever it misleads.

use fenchel_core::{Bend, Certificate, Pace, Result, Solver, Status, Step, Watch};
use fenchel_kernels::vector::sum;
use fenchel_kernels::{Interrupted, WeightedRows};
use rand::{RngExt, SeedableRng};

use super::gram_model::GramModel;
use super::iterate::Iterate;
use super::subproblem::{Goal, Subproblem};
use super::{LinearModel, LinearSolver, Regularizer, Rng};
use crate::specialized::peers::Extent;

/// Consecutive rows drawn together, so that a column-major matrix is read at streaming speed.
const RUN: usize = 128;
/// The relative change in the rows' curvatures that outdates the Hessian.
const STALE_ABOVE: f64 = 0.1;
/// The movement of the predictions that does about as much.
const STALE_TRAVEL: f64 = 0.3;
/// The most that a step may leave of the Newton decrement before the sample grows.
const SLOW_RATE: f64 = 0.2;

/// The rows to begin with: their Hessian costs little more than a pass, and gains a factor of 30.
pub fn sample_size(model: &LinearModel) -> usize {
    let Extent { rows, is_sparse, .. } = model.peers.extent(model.design.matrix());
    let (count, runs) = (model.design.features().len().max(1), 32.max(8 * model.peers.agents()));
    let size = (32 * count).max(16 * rows / count).min(256 * count).max(runs * RUN);
    if 2 * size > rows || is_sparse { rows } else { size }
}

pub struct SampledNewton<'a> {
    iterate: Iterate<'a>,
    /// The rows of all agents, and how many of them the Hessian is formed from.
    rows: usize,
    sample_size: usize,
    hessian: Option<Hessian>,
    /// Those of all rows, when the Hessian was formed.
    curvatures: Vec<f64>,
    /// How far the predictions have moved since, as a root mean square.
    travel: f64,
    /// The Newton step from the iterate, and its decrement.
    plan: Option<(Subproblem<'a>, f64)>,
    certificate: Certificate,
    rng: Rng,
}

struct Hessian {
    model: GramModel,
    rows: WeightedRows,
}

impl<'a> SampledNewton<'a> {
    pub fn new(iterate: Iterate<'a>, seed: u64) -> Self {
        Self {
            rows: iterate.model.peers.extent(iterate.model.design.matrix()).rows,
            sample_size: sample_size(&iterate.model),
            travel: 0.0,
            hessian: None,
            curvatures: Vec::new(),
            plan: None,
            certificate: iterate.certificate(),
            rng: Rng::seed_from_u64(seed),
            iterate,
        }
    }

    /// Whether the sample is so large that it may as well be all rows.
    fn takes_all_rows(&self) -> bool {
        2 * self.sample_size > self.rows
    }

    /// One run from each of equal stretches of rows, weighted to stand for all of them.
    fn draw(&mut self) -> WeightedRows {
        let curvatures = &self.curvatures;
        let (rows, stretch) = (curvatures.len(), self.rows / RUN * RUN / self.sample_size);
        let takes_all = self.takes_all_rows() || rows < stretch * RUN;
        // Agents draw different numbers of runs, and must keep the common generator in step.
        let mut own =
            self.iterate.model.peers.exist().then(|| Rng::seed_from_u64(self.rng.random()));
        let rng = own.as_mut().unwrap_or(&mut self.rng);
        if takes_all {
            return WeightedRows::new(curvatures);
        }
        let starts =
            (0..rows / RUN / stretch).map(|k| RUN * (k * stretch + rng.random_range(0..stretch)));
        let runs: Vec<_> = starts
            .map(|start| start..start + RUN)
            .filter(|run| sum(&curvatures[run.clone()]) > 0.0)
            .collect();
        let drawn: f64 = runs.iter().map(|run| sum(&curvatures[run.clone()])).sum();
        WeightedRows::in_runs(runs.into_iter(), curvatures, sum(curvatures) / drawn)
    }

    fn form_hessian(&mut self, watch: &Watch) -> Result<Hessian, Interrupted> {
        let design = self.iterate.model.design;
        loop {
            let (rows, mut model) = (self.draw(), GramModel::default());
            model.extend(design.columns(), &rows, &self.iterate.model, watch)?;
            let total = model.total_curvature();
            // A sample may miss the few rows where a column lives.
            let sees = |(k, norm): (usize, &f64)| model.diagonal(k) >= 1e-3 * total * norm * norm;
            if self.takes_all_rows() || (total > 0.0 && design.norms().iter().enumerate().all(sees))
            {
                return Ok(Hessian { model, rows });
            }
            self.sample_size *= 4;
        }
    }

    /// Forms the Hessian if there is none or it is out of date, and says whether it did.
    fn refresh_hessian(&mut self, watch: &Watch) -> Result<bool, Interrupted> {
        // Such a loss's curvature follows the predictions, whose travel is known without a round.
        let is_inferred =
            self.iterate.model.peers.exist() && self.iterate.model.loss.bend() == Bend::Smooth;
        if is_inferred && self.hessian.is_some() && self.travel < STALE_TRAVEL {
            return Ok(false);
        }
        let share = if self.hessian.is_some() && !is_inferred { STALE_ABOVE } else { 0.0 };
        if !self.iterate.update_curvatures(&mut self.curvatures, share) && self.hessian.is_some() {
            return Ok(false);
        }
        (self.hessian, self.travel) = (None, 0.0);
        self.hessian = Some(self.form_hessian(watch)?);
        Ok(true)
    }

    /// Plans the Newton step. If its decrement exceeds `expected`, tries a better Hessian.
    fn make_plan(&mut self, expected: f64, watch: &Watch) -> Result<(), Interrupted> {
        let is_fresh = self.refresh_hessian(watch)?;
        let Some(Hessian { model, .. }) = &mut self.hessian else {
            return Ok(());
        };
        let iterate = &self.iterate;
        let mut subproblem = Subproblem::new(iterate, iterate.model.design.features());
        let goal = Goal::exact(iterate, model.total_curvature());
        model.solve(&mut subproblem, goal, &mut self.rng, watch);
        let curved = subproblem
            .gradient
            .iter()
            .zip(&iterate.gradient)
            .zip(&subproblem.step)
            .map(|((after, before), step)| (after - before) * step);
        let decrement =
            (curved.sum::<f64>() - iterate.intercept_slope() * subproblem.intercept_step).abs();
        self.plan = Some((subproblem, decrement));

        let is_exact = self.takes_all_rows() && iterate.model.loss.is_quadratic();
        if decrement > expected && !is_fresh && !is_exact {
            self.sample_size = self.rows.min(4 * self.sample_size);
            self.hessian = None;
            return self.make_plan(f64::INFINITY, watch);
        }
        Ok(())
    }

    fn newton_step(&mut self, watch: &Watch) -> Result<(), Interrupted> {
        if self.plan.is_none() {
            self.make_plan(f64::INFINITY, watch)?;
        }
        let (subproblem, decrement) = self.plan.take().ok_or(Interrupted)?;
        let share = self.iterate.advance_with_gradient(&subproblem);
        let total = self.hessian.as_ref().map_or(1.0, |hessian| hessian.model.total_curvature());
        self.travel += share * (decrement / total).sqrt();
        self.certificate = self.iterate.certificate();
        if !self.certificate.meets(watch.control.tol) && !watch.is_cancelled() {
            self.make_plan(if share < 1.0 { 0.0 } else { SLOW_RATE * decrement }, watch)?;
            // The dual point moves only the sampled rows, each as much further as they are fewer.
            let inflation = (self.rows as f64 / self.sample_size as f64).max(1.0);
            let target = self.certificate.target(watch.control.tol);
            let expected = self
                .plan
                .as_ref()
                .map_or(f64::INFINITY, |(_, decrement)| 0.5 * inflation * decrement);
            if expected <= target {
                self.tighten();
                // Outdated curvatures can push the dual point of a nearly certain row out of its domain.
                if self.certificate.gap > target.max(10.0 * expected)
                    && !self.iterate.model.loss.is_quadratic()
                {
                    self.hessian = None;
                    self.make_plan(f64::INFINITY, watch)?;
                    self.tighten();
                }
            }
        }
        Ok(())
    }

    /// Looks for a tighter certificate at the same point.
    fn tighten(&mut self) {
        if let (Some((subproblem, _)), Some(hessian)) = (&self.plan, &self.hessian) {
            let certificate = self.iterate.newton_certificate(
                subproblem,
                self.iterate.model.design.columns(),
                &hessian.rows,
            );
            self.certificate.gap = self.certificate.gap.min(certificate.gap);
        }
    }
}

impl Solver<f64> for SampledNewton<'_> {
    fn name(&self) -> &'static str {
        "newton"
    }

    fn step(&mut self, watch: &Watch) -> Result<Step> {
        // The driver sees for itself why a step was interrupted.
        Ok(self.newton_step(watch).map_or(Step::Continue, |()| self.iterate.outlook()))
    }

    fn certificate(&self) -> Certificate {
        self.certificate
    }

    fn conclude(&mut self, status: Status, _: &Watch) -> Result<Status> {
        self.tighten();
        Ok(status)
    }

    fn pace(&self) -> Pace {
        self.iterate.model.loss.bend().pace()
    }

    fn point(&self) -> Vec<f64> {
        self.iterate.point()
    }
}

impl<'a> LinearSolver<'a> for SampledNewton<'a> {
    fn retarget(&mut self, penalty: &'a Regularizer<'a>) -> bool {
        let Some(penalty) = penalty.entrywise() else {
            return false;
        };
        self.iterate.retarget(penalty);
        (self.plan, self.certificate) = (None, self.iterate.certificate());
        true
    }
}
