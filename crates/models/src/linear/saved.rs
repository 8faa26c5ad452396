//! A fitted model as a file holds it, which the command line, Python and Rust all share.

use std::path::Path;

use fenchel_core::{Error, Result};
use fenchel_io::{LinearModel, Nonzeros, Place, Predictor, Schema, versioned};
use fenchel_kernels::Matrix;

use super::scoring::best_class;
use super::{Coefficients, Estimator, Fit, Loss, Objective, Penalty, Strength};

/// A fitted linear model with the names of its columns and classes, to save, load and predict with.
#[derive(Clone, Debug, PartialEq)]
pub struct SavedModel {
    contents: LinearModel,
    loss: Loss<'static>,
}

/// What a [`Fit`] does not know of its data.
#[derive(Clone, Debug, Default)]
pub struct Particulars {
    /// The features. By default they are called 1, 2, 3..., like the columns of an array.
    pub features: Option<Schema>,
    /// The targets' names. By default, several are called 1, 2, 3...
    pub targets: Vec<String>,
    /// A classifier's labels, the negative first. By default they are its targets: ±1, or 0, 1, 2...
    pub classes: Vec<String>,
    /// The column of offsets, if the fit had any.
    pub offset: Option<String>,
    /// Whether the fit's options had `standardize`.
    pub standardize: bool,
}

impl SavedModel {
    /// The model that `estimator` gave as `fit`.
    pub fn new(estimator: &dyn Estimator, fit: &Fit, particulars: Particulars) -> Result<Self> {
        let contents = Self::describe(estimator, fit, particulars);
        fit.coefficients.check_width("features", contents.features.count())?;
        contents.try_into()
    }

    /// The contents of that model's file, to change before [`try_from`](Self::try_from) checks them.
    pub fn describe(estimator: &dyn Estimator, fit: &Fit, particulars: Particulars) -> LinearModel {
        let Particulars { features, mut targets, mut classes, offset, standardize } = particulars;
        let (objective, outputs) = (estimator.objective(), fit.outputs().count());
        let numbered = |first: usize, count| (first..first + count).map(|k| k.to_string());
        match (objective.loss.is_classifier(), outputs) {
            (true, 1) if classes.is_empty() => classes = vec!["-1".into(), "1".into()],
            (true, _) if classes.is_empty() => classes.extend(numbered(0, outputs)),
            (false, 2..) if targets.is_empty() => targets.extend(numbered(1, outputs)),
            _ => {}
        }
        let columns = fit.coefficients.features;
        let features =
            features.unwrap_or_else(|| Schema::Named { names: numbered(1, columns).collect() });

        let finite = |value: f64| value.is_finite().then_some(value);
        let factor = report_factor(objective.strength, fit.alpha);
        let (penalty, parameters) = names(&objective);
        LinearModel {
            loss: objective.loss.name().into(),
            penalty: penalty.into(),
            parameters: parameters.map(|(name, value)| (name.into(), value)).collect(),
            targets,
            offset,
            classes,
            features,
            categories: Vec::new(),
            means: None,
            predictors: fit.outputs().map(Predictor::from).collect(),
            alpha: fit.alpha,
            standardize,
            objective: finite(fit.objective / factor),
            gap: finite(fit.gap / factor),
            residual: finite(fit.residual).filter(|_| fit.proven_gap().is_none()),
            status: fit.status.to_string(),
        }
    }

    /// Reads and checks a model file.
    pub fn load(path: impl AsRef<Path>) -> fenchel_io::Result<Self> {
        let contents = LinearModel::read(path.as_ref())?;
        let loss = loss_of(&contents).map_err(|reason| Place::file(path.as_ref()).error(reason))?;
        Ok(Self { contents, loss })
    }

    /// Writes a model file, which replaces any old one in a single step.
    pub fn save(&self, path: impl AsRef<Path>) -> fenchel_io::Result<()> {
        versioned::save(&self.contents, path.as_ref())
    }

    /// All that the file holds.
    pub fn contents(&self) -> &LinearModel {
        &self.contents
    }

    /// For each row of `x`, its offset plus each predictor's xᵀw + b.
    ///
    /// The columns of `x` are the features, in order. If those go by index, `x` may have fewer,
    /// which count as zero, or more, which have no weight. A category has a column for each of its
    /// levels; [`LinearModel::with_levels`] gives the model for other levels.
    pub fn scores(&self, x: &Matrix, offsets: Option<&[f64]>) -> Result<Vec<f64>> {
        self.check_width(x.columns())?;
        self.scores_by(x, offsets, &|feature| feature)
    }

    pub(super) fn check_width(&self, columns: usize) -> Result<()> {
        let Schema::Named { names } = &self.contents.features else { return Ok(()) };
        Coefficients { features: names.len(), ..Coefficients::default() }.check_width("X", columns)
    }

    /// As [`scores`](Self::scores), where each feature that has a coefficient is in `column_of` it.
    pub(super) fn scores_by(
        &self,
        x: &Matrix,
        offsets: Option<&[f64]>,
        column_of: &dyn Fn(usize) -> usize,
    ) -> Result<Vec<f64>> {
        if offsets.is_some_and(|all| all.len() != x.rows() || !all.iter().all(|o| o.is_finite())) {
            return Err(Error::invalid("offset", "must be a finite number for each row"));
        }
        let width = self.contents.predictors.len();
        let mut scores = vec![0.0; x.rows() * width];
        for (k, predictor) in self.contents.predictors.iter().enumerate() {
            let Nonzeros { indices, values } = &predictor.coefficients;
            let placed = indices.iter().map(|&feature| column_of(feature)).zip(values.clone());
            let (indices, values) = placed.filter(|&(column, _)| column < x.columns()).unzip();
            let intercept = predictor.intercept;
            let placed = Coefficients { features: x.columns(), indices, values, intercept };
            for (row, score) in placed.predict(x)?.into_iter().enumerate() {
                scores[row * width + k] = offsets.map_or(score, |all| score + all[row]);
            }
        }
        Ok(scores)
    }

    /// A regression's expected targets at these [`scores`](Self::scores).
    pub fn expected(&self, scores: &[f64]) -> Vec<f64> {
        scores.iter().map(|&z| self.loss.mean(z)).collect()
    }

    /// For each row of [`scores`](Self::scores), the best class, if the model is a classifier.
    pub fn classes(&self, scores: &[f64]) -> Option<Vec<&str>> {
        let LinearModel { classes, predictors, .. } = &self.contents;
        let labels = scores.chunks(predictors.len()).map(|row| classes[best_class(row)].as_str());
        self.loss.is_classifier().then(|| labels.collect())
    }

    /// For each row of [`scores`](Self::scores), each class's probability, if the loss gives one.
    pub fn probabilities(&self, scores: &[f64]) -> Option<Vec<f64>> {
        let mut table = match self.loss {
            Loss::Logistic => scores.iter().flat_map(|&z| [-z, z]).collect(),
            Loss::Multinomial { .. } => scores.to_vec(),
            _ => return None,
        };
        let rows = table.chunks_mut(self.contents.classes.len());
        rows.filter(|row| !row[0].is_nan()).for_each(|row| self.loss.means(row));
        Some(table)
    }
}

impl TryFrom<LinearModel> for SavedModel {
    type Error = Error;

    fn try_from(contents: LinearModel) -> Result<Self> {
        let loss = contents.fault().map_or_else(|| loss_of(&contents), Err);
        Ok(Self { loss: loss.map_err(|reason| Error::invalid("model", reason))?, contents })
    }
}

impl From<&Coefficients> for Predictor {
    fn from(Coefficients { indices, values, intercept, .. }: &Coefficients) -> Self {
        let coefficients = Nonzeros { indices: indices.clone(), values: values.clone() };
        Self { coefficients, intercept: *intercept }
    }
}

/// A loss that predicts as the model's does. Its delta or quantile has no bearing on that.
fn loss_of(model: &LinearModel) -> Result<Loss<'static>, String> {
    let (classes, predictors) = (model.classes.len(), model.predictors.len());
    let of_residuals = (model.loss == "catalogue").then_some(Loss::Squared);
    let unknown = || format!("the model's loss, {:?}, is unknown", model.loss);
    let loss = Loss::named(&model.loss, classes as f64).or(of_residuals).ok_or_else(unknown)?;
    let agree = match loss {
        Loss::Logistic => (classes, predictors) == (2, 1),
        Loss::Multinomial { .. } | Loss::CrammerSinger { .. } => classes == predictors,
        _ => loss.is_classifier() == (classes > 0),
    };
    agree.then_some(loss).ok_or("the model is damaged: its classes do not go with its loss".into())
}

/// From the per-sample objective, which files hold, to that of a fit at this α. It is NaN if the
/// total weight cannot be told from α.
fn report_factor(strength: Strength, alpha: f64) -> f64 {
    match strength {
        Strength::Summed(summed) => 2.0 * summed / alpha,
        Strength::InverseSummed(_) => alpha.recip(),
        Strength::PerSample(_) | Strength::Inverse(_) => 1.0,
    }
}

/// What files call the penalty, and the numbers that shape it and the loss.
fn names(objective: &Objective) -> (&'static str, impl Iterator<Item = (&'static str, f64)>) {
    let of_loss = match objective.loss {
        Loss::Huber { delta } => Some(("delta", delta)),
        Loss::Quantile { quantile } => Some(("quantile", quantile)),
        _ => None,
    };
    let (penalty, of_penalty) = match objective.penalty {
        Penalty::ElasticNet { l1_ratio } => ("elastic-net", Some(("l1_ratio", l1_ratio))),
        Penalty::Groups { l1_ratio, .. } => ("group", Some(("l1_ratio", l1_ratio))),
        Penalty::MultiTask { l1_ratio } => ("multi-task", Some(("l1_ratio", l1_ratio))),
        Penalty::Mcp { gamma } => ("mcp", Some(("gamma", gamma))),
        Penalty::Scad { gamma } => ("scad", Some(("gamma", gamma))),
        Penalty::SortedL1 { .. } => ("sorted-l1", None),
        Penalty::Catalogue(_) => ("catalogue", None),
    };
    (penalty, of_loss.into_iter().chain(of_penalty))
}
