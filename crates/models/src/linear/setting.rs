//! From the caller's data and units to a [`Problem`], and back.

use std::sync::Arc;

use fenchel_core::{Certificate, Function, Problem, Result, Solution, Status, Term};
use fenchel_functions::{ElasticNetPenalty, SumOfPenalties};
use fenchel_kernels::{Design, Real};

use super::{Coefficients, Dataset, Fit, Loss, Objective, Options};

/// What all fits on one dataset share: the centred design, the loss and the null model.
pub(super) struct Setting<'a> {
    pub design: Arc<Design<'a>>,
    loss: Arc<dyn Function<f64>>,
    target_shift: f64,
    total_weight: f64,
    positive: bool,
    /// The unit that each coefficient is penalized in, if they are standardized.
    pub units: Option<Vec<f64>>,
    pub null_point: Vec<f64>,
    pub null_gradient: Vec<f64>,
}

impl<'a> Setting<'a> {
    /// `data` must be [prepared](Dataset::prepared).
    pub fn new(loss: Loss, data: &Dataset<'a>, options: &Options) -> Result<Self> {
        let (shares, total_weight) = data.shares()?;
        let null = loss.null_model(data.y, &shares, options.fit_intercept)?;
        let loss = loss.summed(data.y.iter().map(|y| y - null.shift).collect(), shares.clone())?;
        let slopes = slopes_at(&*loss, &vec![null.intercept; shares.len()])?;
        let (design, null_gradient) =
            Design::new(data.x.clone(), options.fit_intercept, &shares, &slopes)?;

        let unit = |&deviation: &f64| if deviation > 0.0 { deviation } else { 1.0 };
        let units = options.standardize.then(|| design.deviations().iter().map(unit).collect());
        let mut null_point = vec![0.0; data.x.columns() + usize::from(options.fit_intercept)];
        null_point[data.x.columns()..].fill(null.intercept);
        let (design, positive) = (Arc::new(design), options.positive);
        Ok(Self {
            design,
            loss,
            target_shift: null.shift,
            total_weight,
            positive,
            units,
            null_point,
            null_gradient,
        })
    }

    /// The problem of each objective, under these penalty weights.
    pub fn problems<'s>(
        &'s self,
        objectives: &[Objective],
        weights: Option<&'s [f64]>,
    ) -> Result<Vec<Problem<'s, f64>>> {
        let features = self.design.matrix().columns();
        let penalties = SumOfPenalties::new(
            ElasticNetPenalty::default(),
            features,
            weights,
            self.units.as_deref(),
        )?;
        let problem = |objective: &Objective| {
            let (alpha, ratio) = (objective.alpha(self.total_weight)?, objective.l1_ratio);
            let penalty = penalties.with_penalty(ElasticNetPenalty {
                l1: alpha * ratio,
                l2: alpha * (1.0 - ratio),
                positive: self.positive,
            });
            Problem::new([
                Term::composed(self.loss.clone(), self.design.clone()),
                Term::new(Arc::new(penalty)),
            ])
        };
        objectives.iter().map(problem).collect()
    }

    /// The loss's slopes at the predictions `z`.
    pub fn slopes(&self, z: &[f64]) -> Result<Vec<f64>> {
        slopes_at(&*self.loss, z)
    }

    /// The caller's coefficients as a point of the problem.
    pub fn point(&self, coefficients: &Coefficients) -> Result<Vec<f64>> {
        let (centres, norms) = (self.design.centres(), self.design.norms());
        coefficients.check_width("start", centres.len())?;
        let (mut x, mut intercept) =
            (vec![0.0; self.null_point.len()], coefficients.intercept - self.target_shift);
        for (j, value) in coefficients.nonzeros() {
            x[j] = if norms[j] > 0.0 { value } else { 0.0 };
            intercept += centres[j] * value;
        }
        x[centres.len()..].fill(intercept);
        Ok(x)
    }

    /// A solution in the caller's terms. Its gap grows by what rounding the coefficients costs,
    /// and `certificate` says how large it may get.
    pub fn report(
        &self,
        objective: &Objective,
        solution: Solution<f64>,
        certificate: Certificate,
        tol: f64,
    ) -> Result<Fit> {
        let allowed =
            if solution.success() { certificate.target(tol) } else { 2.0 * certificate.gap };
        let single = self
            .design
            .matrix()
            .is_single_precision()
            .then(|| self.rounded::<f32>(&solution.x, certificate));
        let (coefficients, gap) = single
            .filter(|(_, gap)| *gap <= allowed)
            .unwrap_or_else(|| self.rounded::<f64>(&solution.x, certificate));
        let status =
            if solution.success() && gap > allowed { Status::Stalled } else { solution.status };
        let factor = objective.report_factor(self.total_weight);
        let (value, gap) = (factor * solution.objective, factor * gap);
        Ok(Fit {
            coefficients,
            alpha: objective.alpha(self.total_weight)?,
            objective: value,
            gap,
            status,
            iterations: solution.iterations,
            method: solution.method,
            message: status.describe(value, Some(gap)),
            trace: solution.trace,
        })
    }

    /// The coefficients for the uncentred data, as values of `T`, and their gap.
    ///
    /// Rounding keeps every sign, so the objective is smooth along it, with curvature at most one
    /// in the predictions. Moving those by e then turns a gap g into at most (√g + e/√2)².
    fn rounded<T: Real>(&self, x: &[f64], certificate: Certificate) -> (Coefficients, f64) {
        let (centres, norms) = (self.design.centres(), self.design.norms());
        let round = |value: f64| T::from_f64(value).to_f64();
        let (w, centred_intercept) = x.split_at(centres.len());
        let mut coefficients = Coefficients::from_dense(w, 0.0);
        let (mut intercept, mut moved, mut relative) = (ExactSum::default(), 0.0, 0.0_f64);
        for (value, &j) in coefficients.values.iter_mut().zip(&coefficients.indices) {
            *value = round(*value);
            moved += (*value - w[j]).abs() * norms[j];
            relative = relative.max((*value / w[j] - 1.0).abs());
            intercept.add_product(-centres[j], *value);
        }
        if let [centred] = centred_intercept {
            intercept.add_product(1.0, *centred);
            intercept.add_product(1.0, self.target_shift);
            coefficients.intercept = round(intercept.high + intercept.low);
            moved += ((coefficients.intercept - intercept.high) - intercept.low).abs();
        }
        // The last term stands for the penalty's own curvature.
        let root = certificate.gap.sqrt()
            + moved / std::f64::consts::SQRT_2
            + relative * certificate.objective.sqrt();
        (coefficients, if root.is_nan() { f64::INFINITY } else { root * root })
    }
}

fn slopes_at(loss: &dyn Function<f64>, z: &[f64]) -> Result<Vec<f64>> {
    let mut slopes = vec![0.0; z.len()];
    loss.as_smooth().expect("every Loss is smooth").gradient(z, &mut slopes)?;
    Ok(slopes)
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
