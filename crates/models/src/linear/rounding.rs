//! A solver's point as the caller will hold it: for uncentred columns, in the data's precision.

use fenchel_core::{Certificate, Result, Solver, Status, Step, Watch};
use fenchel_kernels::Real;
use fenchel_kernels::vector::gather;
use fenchel_solvers::LinearSolver;

use super::Coefficients;
use super::setting::Setting;

/// A solver whose gap, once it is small enough to matter, covers the rounding of the coefficients.
pub(super) struct Rounding<'s, 'a> {
    pub solver: &'s mut dyn LinearSolver<'a>,
    pub setting: &'s Setting<'s>,
    pub tol: f64,
}

impl Rounding<'_, '_> {
    /// The coefficients, and their certificate.
    pub fn result(&self) -> (Coefficients, Certificate) {
        let exact = self.solver.certificate();
        let affordable = 0.25 * exact.target(self.tol).max(exact.gap);
        let single =
            self.setting.design.matrix().is_single_precision().then(|| self.round::<f32>(exact));
        let (coefficients, cost) = single
            .filter(|(_, cost)| cost * cost <= affordable)
            .unwrap_or_else(|| self.round::<f64>(exact));
        (coefficients, Certificate { gap: (exact.gap.sqrt() + cost).powi(2), ..exact })
    }

    /// The coefficients as values of `T`, and what that adds to the root of the gap.
    ///
    /// Rounding keeps every sign, so the objective is smooth along it, with curvature at most one
    /// in the predictions. Moving those by e then turns a gap g into at most (√g + e/√2)².
    fn round<T: Real>(&self, certificate: Certificate) -> (Coefficients, f64) {
        let (centres, norms) = (self.setting.design.centres(), self.setting.design.norms());
        let round = |value: f64| T::from_f64(value).to_f64();
        let (support, w, centred_intercept) = self.solver.coefficients();
        let mut indices = support.to_vec();
        indices.sort();
        let mut coefficients = Coefficients {
            features: w.len(),
            values: gather(w, &indices),
            indices,
            intercept: 0.0,
        };
        let (mut intercept, mut moved, mut relative) = (ExactSum::default(), 0.0, 0.0_f64);
        for (value, &j) in coefficients.values.iter_mut().zip(&coefficients.indices) {
            *value = round(*value);
            moved += (*value - w[j]).abs() * norms[j];
            relative = relative.max((*value / w[j] - 1.0).abs());
            intercept.add_product(-centres[j], *value);
        }
        if self.setting.design.has_intercept() {
            intercept.add_product(1.0, centred_intercept);
            intercept.add_product(1.0, self.setting.target_shift);
            coefficients.intercept = round(intercept.high + intercept.low);
            moved += ((coefficients.intercept - intercept.high) - intercept.low).abs();
        }
        // The second term stands for the penalty's own curvature.
        (coefficients, moved / std::f64::consts::SQRT_2 + relative * certificate.objective.sqrt())
    }
}

impl Solver<f64> for Rounding<'_, '_> {
    fn name(&self) -> &'static str {
        self.solver.name()
    }

    fn step(&mut self, watch: &Watch) -> Result<Step> {
        self.solver.step(watch)
    }

    fn certificate(&self) -> Certificate {
        let exact = self.solver.certificate();
        if exact.meets(self.tol) { self.result().1 } else { exact }
    }

    fn conclude(&mut self, status: Status, watch: &Watch) -> Result<Status> {
        self.solver.conclude(status, watch)
    }

    fn point(&self) -> Vec<f64> {
        self.solver.point()
    }
}

/// A sum with twice the digits. Columns far from zero make the intercept a small difference of
/// large terms.
#[derive(Default)]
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
