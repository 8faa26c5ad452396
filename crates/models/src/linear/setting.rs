//! From the caller's data and units to a [`Problem`].

use std::sync::Arc;

use fenchel_core::{Function, Problem, Result, Term};
use fenchel_functions::{ElasticNetPenalty, SumOfPenalties};
use fenchel_kernels::{Design, MatrixError};

use super::{Coefficients, Dataset, Loss, Objective, Options};

/// What all fits on one dataset share: the centred design, the loss and the null model.
pub(super) struct Setting<'a> {
    pub design: Arc<Design<'a>>,
    loss: Arc<dyn Function<f64>>,
    pub target_shift: f64,
    pub total_weight: f64,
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
            let matters = |&&j: &&usize| {
                self.units.is_some() || alpha * weights.map_or(1.0, |weights| weights[j]) < 1e-50
            };
            if let Some(&j) = self.design.faint().iter().find(matters) {
                return Err(MatrixError::OutOfRange(j).into());
            }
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
}

fn slopes_at(loss: &dyn Function<f64>, z: &[f64]) -> Result<Vec<f64>> {
    let mut slopes = vec![0.0; z.len()];
    loss.as_smooth().expect("every Loss is smooth").gradient(z, &mut slopes)?;
    Ok(slopes)
}
