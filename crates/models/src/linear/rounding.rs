//! A solver's point as the caller will hold it: for uncentred columns, in the data's precision.

use fenchel_core::{Certificate, Pace, Proof, Result, Solver, Status, Step, Watch};
use fenchel_kernels::Real;
use fenchel_solvers::{Family, LinearSolver};

use super::setting::Setting;
use super::{Coefficients, Loss, Objective, Penalty};

/// A solver whose gap, once it is small enough to matter, covers the rounding of the coefficients.
pub(super) struct Rounding<'s, 'a> {
    solver: &'s mut dyn LinearSolver<'a>,
    setting: &'s Setting<'s>,
    family: Family<'s>,
    /// Whether the objective is smooth along a rounding, with curvature at most one in the predictions.
    is_tame: bool,
    /// Whether a rounded point is sure to meet the penalty's constraints.
    is_unconstrained: bool,
    tol: f64,
    result: Option<(Vec<Coefficients>, Certificate)>,
}

impl<'s, 'a> Rounding<'s, 'a> {
    pub fn new(
        solver: &'s mut dyn LinearSolver<'a>,
        (setting, family): (&'s Setting<'s>, Family<'s>),
        objective: &Objective,
        tol: f64,
    ) -> Result<Self> {
        let is_tame = matches!(
            (objective.loss, objective.penalty),
            (Loss::Squared | Loss::Logistic, Penalty::ElasticNet { .. })
        );
        let is_unconstrained = !matches!(objective.penalty, Penalty::Catalogue(function) if function.0.as_domain().is_some());
        let mut rounding =
            Self { solver, setting, family, is_tame, is_unconstrained, tol, result: None };
        rounding.refresh().map(|()| rounding)
    }

    /// The coefficients of each output, and their certificate.
    pub fn into_result(mut self) -> Result<(Vec<Coefficients>, Certificate)> {
        self.result.take().map_or_else(|| self.rounded(), Ok)
    }

    fn refresh(&mut self) -> Result<()> {
        self.result =
            self.solver.certificate().meets(self.tol).then(|| self.rounded()).transpose()?;
        Ok(())
    }

    fn rounded(&self) -> Result<(Vec<Coefficients>, Certificate)> {
        let (exact, x) = (self.solver.certificate(), self.solver.point());
        let with_gap = |gap: f64| match exact.proof {
            Proof::Gap => Certificate::from_gap(exact.objective, gap, exact.floor),
            Proof::Residual => exact,
        };
        if self.setting.peers.extent(self.setting.design.matrix()).is_single
            && exact.proof == Proof::Gap
            && self.is_unconstrained
        {
            let (outputs, gap) = self.round::<f32>(&x, exact)?;
            if (gap.sqrt() - exact.gap.sqrt()).powi(2)
                <= 0.25 * exact.target(self.tol).max(exact.gap)
                && (self.is_tame || gap <= exact.target(self.tol).max(2.0 * exact.gap))
            {
                return Ok((outputs, with_gap(gap)));
            }
        }
        self.round::<f64>(&x, exact).map(|(outputs, gap)| (outputs, with_gap(gap)))
    }

    /// The coefficients of the point `x` as values of `T`, and their gap.
    fn round<T: Real>(&self, x: &[f64], exact: Certificate) -> Result<(Vec<Coefficients>, f64)> {
        let (design, count) = (&self.setting.design, self.setting.outputs());
        let (centres, norms, round) =
            (design.centres(), design.norms(), |value: f64| T::from_f64(value).to_f64());
        let (w, centred) = x.split_at(centres.len() * count);
        let mut outputs =
            vec![Coefficients { features: centres.len(), ..Coefficients::default() }; count];
        let mut intercepts = vec![ExactSum::default(); count];
        // How far the predictions move, their size, and the largest relative change.
        let (mut moved, mut size, mut relative) = (0.0, 0.0, 0.0_f64);
        for (at, &exact) in w.iter().enumerate().filter(|(_, exact)| **exact != 0.0) {
            let (j, k, value) = (at / count, at % count, round(exact));
            outputs[k].indices.push(j);
            outputs[k].values.push(value);
            (moved, size) =
                (moved + (value - exact).abs() * norms[j], size + exact.abs() * norms[j]);
            relative = relative.max((value / exact - 1.0).abs());
            intercepts[k].add_product(-centres[j], value);
        }
        for ((sum, &centred), &shift) in
            intercepts.iter_mut().zip(centred).zip(&self.setting.target_shifts)
        {
            sum.add_product(1.0, centred);
            sum.add_product(1.0, shift);
        }
        // Where only differences count, the intercepts are made to sum to zero.
        let common = if self.setting.loss.compares_outputs() {
            intercepts.iter().map(|sum| sum.high).sum::<f64>() / count as f64
        } else {
            0.0
        };
        let mut held = Vec::with_capacity(count);
        for ((output, mut sum), centred) in outputs.iter_mut().zip(intercepts).zip(centred) {
            sum.add_product(-1.0, common);
            output.intercept = round(sum.high + sum.low);
            let error = (output.intercept - sum.high) - sum.low;
            (moved, size) = (moved + error.abs(), size + centred.abs());
            held.push(centred + error);
        }

        let gap = if self.is_tame {
            // Moving the predictions by e turns a gap g into at most (√g + e/√2)². The last term
            // stands for the penalty's own curvature.
            (exact.gap.sqrt()
                + moved / std::f64::consts::SQRT_2
                + relative * exact.objective.sqrt())
            .powi(2)
        } else if moved <= f64::EPSILON * size || exact.proof == Proof::Residual {
            exact.gap
        } else {
            let held: Vec<f64> = w.iter().map(|&exact| round(exact)).chain(held).collect();
            exact.gap + (self.family.objective(&held)? - exact.objective).max(0.0)
        };
        Ok((outputs, gap))
    }
}

impl Solver<f64> for Rounding<'_, '_> {
    fn name(&self) -> &'static str {
        self.solver.name()
    }

    fn step(&mut self, watch: &Watch) -> Result<Step> {
        let step = self.solver.step(watch)?;
        self.refresh().map(|()| step)
    }

    fn certificate(&self) -> Certificate {
        self.result.as_ref().map_or_else(|| self.solver.certificate(), |result| result.1)
    }

    fn conclude(&mut self, status: Status, watch: &Watch) -> Result<Status> {
        let status = self.solver.conclude(status, watch)?;
        self.refresh().map(|()| status)
    }

    fn pace(&self) -> Pace {
        self.solver.pace()
    }

    fn has_diverged(&self) -> bool {
        self.solver.has_diverged()
    }

    fn point(&self) -> Vec<f64> {
        self.solver.point()
    }

    /// The result is the coefficients.
    fn final_point(&mut self) -> Vec<f64> {
        Vec::new()
    }
}

/// A sum with twice the digits. Columns far from zero make the intercept a small difference of
/// large terms.
#[derive(Clone, Default)]
struct ExactSum {
    high: f64,
    low: f64,
}

impl ExactSum {
    fn add_product(&mut self, a: f64, b: f64) {
        let product = a * b;
        let sum = self.high + product;
        let absorbed = sum - self.high;
        self.low += a.mul_add(b, -product) + (self.high - (sum - absorbed)) + (product - absorbed);
        self.high = sum;
    }
}
