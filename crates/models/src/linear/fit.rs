use fenchel_core::{Error, Progress, Result, Status, Traffic};
use fenchel_kernels::vector::shift_rows;
use fenchel_kernels::{Matrix, threads};

/// XW + 1bᵀ in one pass over X. The `coefficients` W and the result have a row for each feature or
/// sample, with an entry for each of the `intercepts` b.
pub fn predict(x: &Matrix, coefficients: &[f64], intercepts: &[f64]) -> Result<Vec<f64>> {
    let outputs = intercepts.len();
    if outputs == 0 || coefficients.len() != x.columns() * outputs {
        let features = coefficients.len() / outputs.max(1);
        return Err(other_width("X", x.columns(), features));
    }
    let mut scores =
        threads::install(None, x.stored() * outputs, || x.multiply(coefficients, outputs))?;
    shift_rows(&mut scores, intercepts);
    Ok(scores)
}

fn other_width(argument: &str, columns: usize, features: usize) -> Error {
    Error::invalid(
        argument,
        format!("the data has {columns} features, but the model has {features}"),
    )
}

/// The nonzero coefficients of a linear model and its intercept, in the data's own units.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Coefficients {
    /// The number of features, zero or not.
    pub features: usize,
    /// The features with a nonzero coefficient, in increasing order.
    pub indices: Vec<usize>,
    /// Their coefficients.
    pub values: Vec<f64>,
    /// The intercept.
    pub intercept: f64,
}

impl Coefficients {
    /// The nonzero entries of `w`.
    pub fn from_dense(w: &[f64], intercept: f64) -> Self {
        let (indices, values) =
            w.iter().copied().enumerate().filter(|&(_, value)| value != 0.0).unzip();
        Self { features: w.len(), indices, values, intercept }
    }

    /// One coefficient for each feature.
    pub fn to_dense(&self) -> Vec<f64> {
        let mut w = vec![0.0; self.features];
        self.nonzeros().for_each(|(j, value)| w[j] = value);
        w
    }

    /// Each nonzero coefficient, after its feature.
    pub fn nonzeros(&self) -> impl Iterator<Item = (usize, f64)> {
        self.indices.iter().copied().zip(self.values.iter().copied())
    }

    /// Xw + b
    pub fn predict(&self, x: &Matrix) -> Result<Vec<f64>> {
        self.check_width("X", x.columns())?;
        predict(x, &self.to_dense(), &[self.intercept])
    }

    pub(super) fn check_count(start: &[Self], outputs: usize) -> Result<()> {
        if start.len() != outputs {
            return Err(Error::invalid(
                "start",
                format!("has {} outputs, but the model has {outputs}", start.len()),
            ));
        }
        Ok(())
    }

    pub(super) fn check_width(&self, argument: &str, columns: usize) -> Result<()> {
        if self.features != columns || self.indices.iter().any(|&j| j >= columns) {
            return Err(other_width(argument, columns, self.features));
        }
        Ok(())
    }
}

/// A fitted linear model, with its certificate.
#[derive(Clone, Debug, PartialEq)]
pub struct Fit {
    /// The coefficients of the first output. For `f32` data they are `f32` values, unless the
    /// certificate needs more digits than those have.
    pub coefficients: Coefficients,
    /// Those of any further [outputs](Self::outputs).
    pub further: Vec<Coefficients>,
    /// The strength of the penalty beside the mean loss.
    pub alpha: f64,
    /// The objective: per sample, unless its [`Strength`](super::Strength) says otherwise.
    pub objective: f64,
    /// A proven bound on the excess of the coefficients' objective over the optimum. It is
    /// infinite if there is none, as for a nonconvex model.
    pub gap: f64,
    /// The scale-free error in the optimality conditions.
    pub residual: f64,
    /// Why the solver ended.
    pub status: Status,
    /// The iterations it took. Each checks all the data once.
    pub iterations: usize,
    /// The method that ran.
    pub method: &'static str,
    /// A sentence on how it ended.
    pub message: String,
    /// The per-sample objective and gap of each iteration, if the trace was asked for.
    pub trace: Vec<Progress>,
    /// What the whole call cost the network, with any other fits of its path or its folds.
    pub traffic: Traffic,
}

impl Fit {
    /// From the coefficients of its `outputs`, and the figures of its certificate.
    pub(super) fn new(
        mut outputs: Vec<Coefficients>,
        alpha: f64,
        (objective, gap, residual): (f64, f64, f64),
        (status, iterations, method): (Status, usize, &'static str),
    ) -> Self {
        let (coefficients, (message, trace, traffic)) = (outputs.remove(0), Default::default());
        let fit = Self {
            coefficients,
            further: outputs,
            alpha,
            objective,
            gap,
            residual,
            status,
            iterations,
            method,
            message,
            trace,
            traffic,
        };
        Self { message: fit.describe(), ..fit }
    }

    /// The coefficients of each class or task.
    pub fn outputs(&self) -> impl Iterator<Item = &Coefficients> {
        std::iter::once(&self.coefficients).chain(&self.further)
    }

    /// The gap, if there is one.
    pub fn proven_gap(&self) -> Option<f64> {
        self.gap.is_finite().then_some(self.gap)
    }

    /// The sentence for its status.
    pub(super) fn describe(&self) -> String {
        let sentence = self.status.describe(self.objective, self.proven_gap());
        match (self.status, self.proven_gap()) {
            (Status::Diverged | Status::Unbounded, _) | (_, Some(_)) => sentence,
            _ => format!("{sentence}; the point is stationary to within {:.1e}", self.residual),
        }
    }

    /// Takes in the fit of a further target, whose objective adds to its own.
    pub(super) fn join(&mut self, other: Self) {
        self.further.push(other.coefficients);
        (self.objective, self.gap) = (self.objective + other.objective, self.gap + other.gap);
        (self.residual, self.iterations) =
            (self.residual.max(other.residual), self.iterations.max(other.iterations));
        if self.status == Status::Converged {
            self.status = other.status;
        }
        self.message = self.describe();
    }
}
