//! Proximal Newton on a working set of blocks, with block coordinate descent inside
//! (Tseng, Yun 2009; Bertrand et al. 2022).
//!
//! Each step admits the blocks that violate optimality most, solves on those, and then checks all
//! columns in one pass over the data.

mod coupling;
mod data;

mod extrapolation;
mod face;
mod gram;
mod members;
mod metric;
mod secant;
mod steps;
mod subproblem;
mod sweeps;
mod together;
mod uncorrelated;

use coupling::Coupling;
use fenchel_core::{Bend, Certificate, Pace, Proof, Result, Solver, Status, Step, Watch};
use fenchel_kernels::array;
use members::Members;
use rand::SeedableRng;
use subproblem::Subproblem;
use sweeps::{Goal, Order};
use together::History;

use super::Family;
use super::curvature::Curvature;
use super::judge::Verdict;
use super::point::{Point, Trial};
use crate::specialized::linear::{LinearSolver, Rng};
use crate::specialized::penalty::Regularizer;
use crate::specialized::step_length::Damping;

/// How far to shrink the movement on a working set that is still far from complete.
const LOOSE_REDUCTION: f64 = 0.01;
/// Newton steps between two passes over all columns.
const MOST_NEWTON_STEPS: usize = 20;

pub struct BlockDescent<'a> {
    family: Family<'a>,
    point: Point,
    /// Of the point, though perhaps under the last penalty.
    verdict: Option<Verdict>,
    certificate: Certificate,
    members: Members,
    coupling: Option<Coupling<'a>>,
    /// The sweeps that one quadratic model is expected to serve or, among peers, the steps that it saves.
    sweeps: usize,
    history: History,
    damping: Damping,
    /// A factor on the curvature, which shortens steps where no line search can.
    stiffness: f64,
    scale: f64,
    order: Order,
}

impl<'a> BlockDescent<'a> {
    /// A solver for `fits` penalties in turn.
    pub fn new(family: Family<'a>, x: &[f64], fits: usize, seed: u64) -> Result<Self> {
        let point = family.point_at(x)?;
        Ok(Self {
            family,
            verdict: None,
            certificate: family.unproven(&point),
            members: Members::new(&family),
            coupling: None,
            sweeps: match family.loss.bend() {
                Bend::Constant => 30 * fits.div_ceil(2),
                Bend::Patchy if family.peers.exist() => 60,
                _ => 10,
            },
            history: History::default(),
            damping: Damping::new(array::max_norm(&point.v) > 0.0),
            stiffness: 1.0,
            scale: family.scale(),
            // Sparse columns, being mostly positive, share a strong component.
            order: Order { is_shuffled: family.extent().is_sparse, rng: Rng::seed_from_u64(seed) },
            point,
        })
    }

    fn judge(&self, known: Option<Verdict>, watch: &Watch) -> Result<Verdict> {
        let mut gradient = known.filter(|verdict| verdict.is_of_slopes).map(|verdict| verdict.pull);
        gradient.iter_mut().for_each(|pull| array::scale(pull, -1.0));
        self.family.judge_smooth(&self.point, (self.scale, gradient.as_deref()), watch)
    }

    /// The factor by which a step on the last working set should shrink the movement, which goes
    /// with the square of the error.
    fn needed_reduction(&self, tol: f64) -> f64 {
        let shortfall = match self.certificate.proof {
            Proof::Gap => self.certificate.target(tol) / self.certificate.gap,
            Proof::Residual => tol / self.certificate.residual,
        };
        (shortfall * shortfall).clamp(1e-12, 0.1)
    }

    /// Whether to fit what is unpenalized first. A coefficient that enters under a concave penalty,
    /// if only to make up for a poor intercept, may never leave.
    fn must_settle(&self) -> bool {
        let Family { design, loss, penalty, .. } = self.family;
        self.coupling.is_none()
            && !penalty.is_convex()
            && penalty.coupled() == 0
            && (!self.members.blocks.is_empty() || design.has_intercept() && !loss.is_quadratic())
            && array::max_norm(&self.point.v) == 0.0
    }

    /// The quadratic model at the point, on the members.
    fn couple(&mut self, watch: &Watch) -> Result<Coupling<'a>> {
        let (family, point) = (self.family, &self.point);
        let mut coupling =
            self.coupling.take().filter(|_| family.loss.is_quadratic()).unwrap_or_else(|| {
                let mut curvature =
                    Curvature::of_model(family.loss, (&point.z, &point.slopes), self.damping.0);
                array::scale(&mut curvature.rows, self.stiffness);
                self.members.forget_metrics();
                Coupling::new(family, curvature)
            });
        coupling.cover(&self.members.positions(&family), self.sweeps, watch)?;
        Ok(coupling)
    }

    /// The loss's gradient on `positions`, at the point of the `verdict`.
    fn first_gradient(&self, verdict: &Verdict, positions: &[usize]) -> Vec<f64> {
        match verdict.is_of_slopes {
            true => self.family.gather(&verdict.pull, positions).iter().map(|pull| -pull).collect(),
            false => self.family.gradient(&self.point.slopes, positions),
        }
    }

    /// Takes in the length of a step.
    fn follow(&mut self, length: f64) {
        self.damping.follow(length);
        self.stiffness =
            if length == 0.0 { 4.0 * self.stiffness } else { (0.5 * self.stiffness).max(1.0) };
    }

    /// Proximal Newton steps on the members, until the movement has shrunk by `reduction`.
    fn descend(&mut self, verdict: &Verdict, reduction: f64, watch: &Watch) -> Result<()> {
        if self.family.peers.exist() {
            return self.descend_together(verdict, reduction, watch);
        }
        let (family, positions) = (self.family, self.members.positions(&self.family));
        let (mut goal, mut work) = (Goal::new(reduction), 0);
        for step in 0..MOST_NEWTON_STEPS {
            let gradient = match step {
                0 => self.first_gradient(verdict, &positions),
                _ => family.gradient(&self.point.slopes, &positions),
            };
            let mut coupling = match self.couple(watch) {
                Err(_) if watch.is_out_of_time() => return Ok(()),
                coupling => coupling?,
            };
            goal.noise = coupling.noise(verdict.rounding);
            goal.objective = (!family.loss.is_quadratic()).then(|| self.point.objective().abs());
            let mut subproblem =
                Subproblem::new(family, &mut coupling, &mut self.members, &self.point, &gradient);
            let (state, effort) = subproblem.solve(&mut goal, &mut self.order, watch)?;
            let (v, intercepts) = subproblem.point(&state, &self.point);
            work += effort.sweeps * coupling.sweep_work();
            (self.sweeps, self.coupling) = (self.sweeps.max(2 * effort.sweeps), Some(coupling));
            watch.check()?;

            let trial = Trial::new(&self.point, family.point_of(v, intercepts)?);
            let length = family.advance(&mut self.point, trial)?;
            self.follow(length);
            let is_dear =
                work > 8 * family.design.columns().wide_work(family.outputs()) + (1 << 20);
            if family.loss.is_quadratic()
                || effort.started_within
                || (is_dear && length > 0.0)
                || watch.should_stop()
            {
                break;
            }
        }
        Ok(())
    }
}

impl Solver<f64> for BlockDescent<'_> {
    fn name(&self) -> &'static str {
        "cd"
    }

    fn step(&mut self, watch: &Watch) -> Result<Step> {
        let mut verdict = self.verdict.take();
        // A new penalty, or the start, is judged within a step, where the watch is at hand.
        if verdict.as_ref().is_none_or(|verdict| verdict.certificate != self.certificate) {
            verdict = Some(self.judge(verdict, watch)?);
        }
        let mut verdict = verdict.expect("the point has been judged");
        if self.must_settle() {
            self.descend(&verdict, 0.0, watch)?;
            verdict = self.judge(None, watch)?;
        }
        self.certificate = verdict.certificate;
        // Every point is stationary under some nonconvex penalties, for steps that are short enough.
        let is_doubtful = self.family.penalty.coupled() > 0 && !self.family.penalty.is_convex();
        if is_doubtful || !self.certificate.meets(watch.control.tol) {
            let revision = self.members.revise(&self.family, &self.point, &verdict)?;
            self.coupling.iter_mut().for_each(|coupling| coupling.retain(&revision.kept));
            let reduction = self.needed_reduction(watch.control.tol);
            self.descend(
                &verdict,
                if revision.may_be_last { reduction } else { reduction.max(LOOSE_REDUCTION) },
                watch,
            )?;
            verdict = self.judge(None, watch)?;
        }
        (self.certificate, self.verdict) = (verdict.certificate, Some(verdict));
        Ok(self.family.outlook(&self.point, self.scale))
    }

    fn certificate(&self) -> Certificate {
        self.certificate
    }

    fn conclude(&mut self, status: Status, watch: &Watch) -> Result<Status> {
        let known = self.verdict.take();
        self.certificate = self.judge(known, watch)?.certificate;
        Ok(status)
    }

    fn pace(&self) -> Pace {
        self.family.loss.bend().pace()
    }

    fn point(&self) -> Vec<f64> {
        self.family.x_of(&self.point)
    }
}

impl<'a> LinearSolver<'a> for BlockDescent<'a> {
    fn retarget(&mut self, penalty: &'a Regularizer<'a>) -> bool {
        let Ok(value) = penalty.value(&self.point.v) else {
            return false;
        };
        let is_alike = penalty.is_alike(self.family.penalty);
        (self.family.penalty, self.point.penalty) = (penalty, value);
        self.certificate = self.family.unproven(&self.point);
        is_alike
    }
}
