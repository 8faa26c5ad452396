//! Least squares on few columns, solved and certified from the Gram matrix alone (the covariance
//! updates of Friedman, Hastie, Tibshirani 2010).
//!
//! The loss then comes from a difference of large terms. Where that leaves too few digits, a
//! solver that reads the data takes over.

use fenchel_core::{Certificate, Result, Solver, Step, Watch};
use fenchel_kernels::WeightedRows;
use rand::SeedableRng;

use super::gram_model::GramModel;
use super::iterate::Iterate;
use super::sampled_newton::SampledNewton;
use super::subproblem::{Goal, Subproblem};
use super::working_set::WorkingSet;
use super::{LinearSolver, Regularizer, Rng};

pub struct Covariance<'a> {
    /// The start, where the data was read.
    anchor: Iterate<'a>,
    /// The current point. Its predictions and slopes are not kept.
    iterate: Iterate<'a>,
    gram: GramModel,
    /// The error of the iterate's gradient, for a column of unit size.
    doubt: f64,
    certificate: Certificate,
    successor: Option<Box<dyn LinearSolver<'a> + 'a>>,
    seed: u64,
    rng: Rng,
}

impl<'a> Covariance<'a> {
    pub fn new(anchor: Iterate<'a>, seed: u64) -> Self {
        let (iterate, certificate) = (anchor.without_rows(), anchor.certificate());
        Self {
            anchor,
            iterate,
            gram: GramModel::default(),
            doubt: 0.0,
            certificate,
            successor: None,
            seed,
            rng: Rng::seed_from_u64(seed),
        }
    }

    /// The subproblem at `w`, and the loss there, both worked out afresh from the anchor.
    fn evaluate(&self, w: &[f64]) -> (Subproblem<'a>, f64) {
        let mut subproblem = Subproblem::new(&self.anchor, self.anchor.model.design.features());
        let loss = self.anchor.loss + self.gram.jump(&mut subproblem, w);
        (subproblem, loss.max(0.0))
    }

    /// The rounding error of a loss or gap that comes from the Gram matrix.
    fn rounding(&self) -> f64 {
        let size =
            (2.0 * self.anchor.loss).sqrt() + self.anchor.magnitude() + self.iterate.magnitude();
        self.anchor.rounding() + 8.0 * f64::EPSILON * size * size
    }

    fn certify(&mut self) {
        let iterate = &self.iterate;
        let gap = iterate.gap(&iterate.gradient, &iterate.violations, self.doubt, |scale| {
            (1.0 - scale).powi(2) * iterate.loss
        });
        self.certificate = iterate.certificate_with(gap, self.rounding());
    }
}

impl Solver<f64> for Covariance<'_> {
    fn name(&self) -> &'static str {
        "newton"
    }

    fn step(&mut self, watch: &Watch) -> Result<Step> {
        if let Some(successor) = &mut self.successor {
            return successor.step(watch);
        }
        let model = self.anchor.model;
        if self.gram.size() == 0 {
            let mut curvatures = Vec::new();
            self.anchor.curvatures(&mut curvatures);
            if self
                .gram
                .extend(model.design.columns(), &WeightedRows::new(&curvatures), &model, watch)
                .is_err()
            {
                return Ok(Step::Continue);
            }
        }
        let (mut subproblem, _) = self.evaluate(&self.iterate.w);
        let before = self.iterate.objective();
        self.gram.resume(
            &mut subproblem,
            Goal::exact(&self.anchor, self.gram.total_curvature()),
            &mut self.rng,
            watch,
        );

        let (subproblem, loss) = self.evaluate(&subproblem.point);
        self.doubt = subproblem.gram_rounding(model.design.norms());
        self.iterate.set_coefficients(subproblem.features, &subproblem.point);
        self.iterate.intercept = self.anchor.intercept + subproblem.intercept_step;
        (self.iterate.loss, self.iterate.gradient) = (loss, subproblem.gradient);
        self.iterate.sensitivity = (2.0 * self.iterate.scale).sqrt();
        self.iterate.retarget(model.penalty);
        self.certify();

        let out_of_digits = 4.0 * self.rounding() > self.certificate.target(watch.control.tol);
        let stuck = before - self.iterate.objective() <= self.rounding()
            && !self.certificate.meets(watch.control.tol);
        if out_of_digits || stuck {
            self.gram = GramModel::default();
            let iterate = Iterate::new(model, &self.iterate.point(), None);
            self.successor = Some(match model.peers.exist() {
                true => Box::new(SampledNewton::new(iterate, self.seed)),
                false => Box::new(WorkingSet::new(iterate, 1, self.seed)),
            });
        }
        Ok(Step::Continue)
    }

    fn certificate(&self) -> Certificate {
        self.successor.as_ref().map_or(self.certificate, |successor| successor.certificate())
    }

    fn point(&self) -> Vec<f64> {
        self.successor.as_ref().map_or_else(|| self.iterate.point(), |successor| successor.point())
    }
}

impl<'a> LinearSolver<'a> for Covariance<'a> {
    fn retarget(&mut self, penalty: &'a Regularizer<'a>) -> bool {
        if let Some(successor) = &mut self.successor {
            return successor.retarget(penalty);
        }
        let Some(penalty) = penalty.entrywise() else {
            return false;
        };
        self.anchor.model.penalty = penalty;
        self.iterate.retarget(penalty);
        self.certify();
        true
    }
}
