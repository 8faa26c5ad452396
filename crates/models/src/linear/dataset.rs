use fenchel_core::{Error, Result, Watch};
use fenchel_kernels::Matrix;
use fenchel_kernels::vector::sum;

use fenchel_solvers::{Extent, Family};

use super::{Loss, Objective, Options, Penalty};

/// A fit holds several numbers for each row and class.
const MOST_CLASSES: usize = 100_000;

/// The data of a fit, borrowed from the caller.
#[derive(Clone, Debug)]
pub struct Dataset<'a> {
    /// One row for each sample.
    pub x: Matrix<'a>,
    /// A target for each row, as the [loss](super::Loss) describes. For a multi-task model, and
    /// for one class against the rest under a hinge loss, a row of several targets for each.
    pub y: &'a [f64],
    /// How many times each row counts; by default once. For one class against the rest, there may
    /// be a weight for each target.
    pub weights: Option<&'a [f64]>,
    /// What is added to each row's prediction.
    pub offsets: Option<&'a [f64]>,
}

impl<'a> Dataset<'a> {
    /// Rows of equal weight.
    pub fn new(x: Matrix<'a>, y: &'a [f64]) -> Self {
        Self { x, y, weights: None, offsets: None }
    }

    /// The number of targets in a row.
    pub(super) fn columns_of_y(&self) -> usize {
        self.y.len() / self.x.rows()
    }

    /// Whether these fits read a matrix of this extent, and so many columns, as sparse rows.
    pub(super) fn is_better_by_rows(
        objectives: &[Objective],
        options: &Options,
        (extent, columns): (Extent, usize),
    ) -> bool {
        let is_ridge = |objective: &Objective| {
            objective.loss != Loss::Squared && objective.penalty == 0.0.into() && !options.positive
        };
        extent.is_sparse
            && Family::prefers_rows(
                (extent.rows, columns),
                options.method,
                objectives.iter().all(is_ridge),
            )
    }

    /// The data, checked but for the entries of X, and with X in the form that suits these fits.
    pub(super) fn prepared(
        &self,
        objectives: &[Objective],
        by_rows: bool,
        may_sketch: bool,
        watch: &Watch,
    ) -> Result<Prepared<'a>> {
        let (rows, columns) = (self.x.rows(), self.x.columns());
        if rows == 0 || columns == 0 {
            return Err(Error::invalid(
                "X",
                format!("has {rows} samples and {columns} features, but needs at least 1 of each"),
            ));
        }
        if let Some(classes) =
            objectives[0].loss.classes().filter(|&classes| classes > MOST_CLASSES)
        {
            return Err(Error::invalid(
                "y",
                format!("has {classes} classes, but the most is {MOST_CLASSES}"),
            ));
        }
        let splits = objectives.iter().all(Objective::splits_targets);
        let width = if splits || objectives.iter().all(Objective::joins_targets) {
            self.columns_of_y().max(1)
        } else {
            1
        };
        let vectors = [
            ("y", Some(self.y), width),
            ("sample_weight", self.weights, if splits { width } else { 1 }),
            ("offset", self.offsets, 1),
        ];
        for (name, values, width) in vectors {
            let Some(values) = values else { continue };
            if values.len() != rows && values.len() != rows * width {
                return Err(Error::invalid(
                    name,
                    format!("has {} entries, but X has {rows} rows", values.len()),
                ));
            }
            if let Some(at) = values.iter().position(|value| !value.is_finite()) {
                let (value, row) = (
                    if values[at].is_nan() { "NaN" } else { "infinity" },
                    at / (values.len() / rows),
                );
                return Err(Error::invalid(
                    name,
                    format!("contains {value} at row {row} (counted from 0)"),
                ));
            }
        }
        if let Some((at, weight)) =
            self.weights.into_iter().flatten().enumerate().find(|(_, weight)| **weight < 0.0)
        {
            let row = at / self.weights.map_or(1, |weights| weights.len() / rows);
            return Err(Error::invalid(
                "sample_weight",
                format!("must not be negative, but is {weight} at row {row} (counted from 0)"),
            ));
        }
        let stop = || watch.is_cancelled();
        if self.x.is_sparse() && by_rows {
            let x = self.x.by_rows(&stop)?;
            return Ok(Prepared { data: Self { x: x.clone(), ..*self }, original: x });
        }
        let mut x = self.x.by_columns(&stop)?;
        // A path of sparse fits checks all columns again and again, and finds few to move.
        let sparse_fits = objectives.iter().filter(|objective| objective.loss.classes().is_none() && matches!(objective.penalty, Penalty::ElasticNet { l1_ratio } if l1_ratio > 0.0)).count();
        if may_sketch
            && !x.is_sparse()
            && sparse_fits >= 8
            && rows >= 32
            && columns >= 512.max(rows / 4)
        {
            x = x.sketched(&stop)?;
        }
        Ok(Prepared { data: Self { x, ..*self }, original: self.x.clone() })
    }

    /// The weights of a row: one, or one for each target.
    pub(super) fn weights_of(&self, row: usize) -> &[f64] {
        self.weights.map_or(&[1.0], |weights| {
            let width = weights.len() / self.x.rows();
            &weights[row * width..][..width]
        })
    }

    /// Each row's share of the total weight, and that total.
    pub(super) fn shares(&self) -> Result<(Vec<f64>, f64)> {
        match self.total_weight() {
            0.0 => Err(Error::invalid(
                "sample_weight",
                "all weights are zero; at least one must be positive",
            )),
            f64::INFINITY => {
                Err(Error::invalid("sample_weight", "the sum overflows; rescale the weights"))
            }
            total => Ok((self.shares_of(total), total)),
        }
    }

    pub(super) fn total_weight(&self) -> f64 {
        self.weights.map_or(self.x.rows() as f64, sum)
    }

    /// Each row's share of this `total` weight.
    pub(super) fn shares_of(&self, total: f64) -> Vec<f64> {
        match self.weights {
            Some(weights) => weights.iter().map(|weight| weight / total).collect(),
            None => vec![total.recip(); self.x.rows()],
        }
    }
}

/// A [`Dataset`] that solvers take.
pub(super) struct Prepared<'a> {
    pub data: Dataset<'a>,
    /// X as the caller has it.
    pub original: Matrix<'a>,
}

impl Prepared<'_> {
    /// The same matrix, with other targets and weights.
    pub fn with<'s>(&'s self, y: &'s [f64], weights: Option<&'s [f64]>) -> Prepared<'s> {
        Prepared {
            data: Dataset { y, weights, ..self.data.clone() },
            original: self.original.clone(),
        }
    }

    /// The number of targets that `objective` fits apart from each other.
    pub fn apart(&self, objective: &Objective) -> usize {
        if objective.splits_targets() { self.data.columns_of_y() } else { 1 }
    }

    /// Calls `action` with the data of target `k`, of so many that are fitted `apart`.
    pub fn with_target<R>(
        &self,
        (k, apart): (usize, usize),
        action: impl FnOnce(&Prepared) -> R,
    ) -> R {
        if apart == 1 {
            return action(self);
        }
        let column = |values: &[f64]| -> Vec<f64> {
            let width = values.len() / self.data.x.rows();
            values.iter().skip(k % width).step_by(width).copied().collect()
        };
        action(&self.with(&column(self.data.y), self.data.weights.map(column).as_deref()))
    }
}
