//! A kinked loss, by the method of multipliers (Rockafellar 1976).
//!
//! Each step solves the model with the kinks rounded about the dual variables, and takes its slopes
//! as the next ones. That is a proximal step on the dual problem, so the rounding need not vanish.

use fenchel_core::{Certificate, Control, Pace, Result, Solver, Step, Watch, drive};
use fenchel_kernels::memory;

use super::Family;
use super::best::Best;
use super::curvature::Curvature;
use crate::Method;
use crate::specialized::linear::{LinearSolver, Start};
use crate::specialized::penalty::{Layout, Regularizer, Shape};

/// The iterations of one inner solve that count as few, and the most.
const FEW_ITERATIONS: usize = 8;
const MOST_ITERATIONS: usize = 40;

pub struct Multipliers<'a> {
    family: Family<'a>,
    /// The method of the inner solves.
    method: Method,
    x: Vec<f64>,
    dual: Vec<f64>,
    /// How much the kinks are rounded now, and at the start.
    compliance: f64,
    widest: f64,
    /// The typical size of a slope.
    steepness: f64,
    /// How far the slopes' rounding is kept below the error. A weak penalty magnifies it.
    margin: f64,
    /// By how much the dual variables miss being subgradients, beside the objective.
    slack: f64,
    /// The convex penalty that stands in for a concave one until its model is about solved (Zou, Li 2008).
    tangent: Option<(Layout, Shape<'static>)>,
    scale: f64,
    best: Best,
}

impl<'a> Multipliers<'a> {
    /// From `x` and, if there is a guess at them, the `dual` variables.
    pub fn new(
        family: Family<'a>,
        method: Method,
        x: &[f64],
        dual: Option<Vec<f64>>,
    ) -> Result<Self> {
        let zeros = memory::zeros(family.rows() * family.outputs());
        let (scale, steepness, best) = (
            family.scale(),
            family.peers.total(family.loss.sensitivity(&zeros).powi(2)).sqrt(),
            family.best_at(x)?,
        );
        let widest = Some(0.5 * scale / (steepness * steepness))
            .filter(|width| width.is_normal())
            .unwrap_or(1.0);
        let compliance = if dual.is_some() { 0.1 * widest } else { widest };
        Ok(Self {
            family,
            method,
            x: best.x.clone(),
            dual: dual.unwrap_or(zeros),
            compliance,
            widest,
            steepness,
            margin: 100.0,
            slack: 1.0,
            tangent: family.penalty.linearized(&family.point_at(x)?.v),
            scale,
            best,
        })
    }

    /// The iterations of the inner method that count as one of Newton's.
    fn passes_per_step(&self) -> usize {
        if self.method.works_in_passes() { 20 } else { 1 }
    }

    /// Sets the next rounding, after an inner solve of so many `iterations`. Sharper kinks make longer
    /// dual steps, but harder inner problems, and slopes with fewer digits.
    fn sharpen(&mut self, iterations: usize, magnitude: f64, tol: f64, is_stuck: bool) {
        let sharpening = match iterations {
            ..=FEW_ITERATIONS => 5.0,
            MOST_ITERATIONS.. => 0.7,
            _ => 2.0,
        };
        // Under a ridge, an error in the slopes enters the gap only squared.
        let (error, is_ridge) =
            (self.best.certificate.residual.max(tol), self.family.penalty.ridge().is_some());
        let noise = f64::EPSILON * magnitude
            / self.steepness
            / if is_ridge { error.powf(0.75) } else { error };
        if is_stuck && self.slack < 0.1 * error && self.compliance <= 2.0 * self.margin * noise {
            self.margin *= 10.0;
        }
        let least = self.margin * noise;
        self.compliance =
            (self.compliance / sharpening).max(least).clamp(1e-9 * self.widest, self.widest);
    }

    /// The dual variables.
    pub fn into_slopes(self) -> Vec<f64> {
        self.dual
    }
}

impl Solver<f64> for Multipliers<'_> {
    fn name(&self) -> &'static str {
        if self.method.works_in_passes() { self.method.name() } else { "multipliers" }
    }

    fn step(&mut self, watch: &Watch) -> Result<Step> {
        let rounded = self
            .family
            .loss
            .smoothed(&self.dual, self.compliance)
            .expect("a kinked loss can be smoothed");
        let tangent = self
            .tangent
            .as_ref()
            .map(|(layout, shape)| Regularizer::new(layout, *shape, 1))
            .transpose()?;
        let (model, mut inner) = (Family { loss: &*rounded, ..self.family }, *watch);
        let tol = (0.02 * self.slack).clamp((0.1 * watch.control.tol).clamp(1e-15, 1e-3), 1e-3);
        inner.control = Control {
            tol,
            max_iter: Some(MOST_ITERATIONS * self.passes_per_step()),
            callback: None,
            trace: false,
            ..watch.control
        };
        let convex = Family { penalty: tangent.as_ref().unwrap_or(model.penalty), ..model };
        let mut solver = convex.primal_solver(
            self.method,
            Start { x: &self.x, gradient: None },
            1,
            watch.control.seed,
        )?;
        let mut solution = drive(&mut *solver, &inner)?;
        // The slopes may be off by the root of the gap, and the kinked loss feels that in full.
        if solution.iterations == 0 || self.slack < 1e-5 {
            inner.control.tol = 1e-6 * tol;
            solver.step(&inner)?;
            solution.x = solver.point();
        }
        drop(solver);

        let mut point = model.point_at(&solution.x)?;
        point.loss = self.family.loss.slopes(0, &point.z, &mut self.dual);
        self.family.add_up(&mut point, [&mut [], &mut []]);
        self.dual.copy_from_slice(&point.slopes);
        let verdict = self.family.judge_dual(
            &point,
            self.scale,
            &|| Curvature::exact(&*rounded, &point.z),
            watch,
        )?;
        let is_stuck = verdict.certificate.residual > 0.5 * self.best.certificate.residual;
        self.best.offer(verdict.certificate, || solution.x.clone());
        let slack = self.family.peers.total(self.family.loss.young_gap(&point.z, &self.dual, 1.0));
        self.slack = (slack / point.objective()).min(1.0);
        self.x = solution.x;
        if self.slack < (0.1 * self.best.certificate.residual).clamp(1e-8, 1e-3) {
            self.tangent = self.family.penalty.linearized(&point.v);
        }

        self.sharpen(
            solution.iterations / self.passes_per_step(),
            self.family.magnitude(&point),
            watch.control.tol,
            is_stuck,
        );
        Ok(Step::Continue)
    }

    fn certificate(&self) -> Certificate {
        self.best.certificate
    }

    fn pace(&self) -> Pace {
        Pace::Path
    }

    fn point(&self) -> Vec<f64> {
        self.best.x.clone()
    }
}

impl<'a> LinearSolver<'a> for Multipliers<'a> {
    fn retarget(&mut self, penalty: &'a Regularizer<'a>) -> bool {
        self.family.penalty = penalty;
        (self.compliance, self.slack) = (0.05 * self.widest, 1e-2);
        let Ok(point) = self.family.point_at(&self.x) else {
            return false;
        };
        (self.tangent, self.best) =
            (penalty.linearized(&point.v), Best::new(self.x.clone(), self.family.unproven(&point)));
        true
    }
}
