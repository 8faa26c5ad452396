use fenchel_core::{Error, Result, Watch};
use fenchel_kernels::Matrix;
use fenchel_kernels::vector::sum;

use super::Objective;

/// The data of a fit, borrowed from the caller.
#[derive(Clone, Debug)]
pub struct Dataset<'a> {
    /// One row for each sample.
    pub x: Matrix<'a>,
    /// The targets: ±1 for [`Loss::Logistic`](super::Loss::Logistic).
    pub y: &'a [f64],
    /// How many times each row counts; by default once.
    pub weights: Option<&'a [f64]>,
}

impl<'a> Dataset<'a> {
    /// Rows of equal weight.
    pub fn new(x: Matrix<'a>, y: &'a [f64]) -> Self {
        Self { x, y, weights: None }
    }

    /// The same data, checked but for the entries of X, and with X in the form that suits these fits.
    pub(super) fn prepared(&self, objectives: &[Objective], watch: &Watch) -> Result<Self> {
        let (rows, columns) = (self.x.rows(), self.x.columns());
        if rows == 0 || columns == 0 {
            return Err(Error::invalid(
                "X",
                format!("has {rows} samples and {columns} features, but needs at least 1 of each"),
            ));
        }
        for (name, values) in [("y", Some(self.y)), ("sample_weight", self.weights)] {
            let Some(values) = values else { continue };
            if values.len() != rows {
                return Err(Error::invalid(
                    name,
                    format!("has {} entries, but X has {rows} rows", values.len()),
                ));
            }
            if let Some(row) = values.iter().position(|value| !value.is_finite()) {
                let value = if values[row].is_nan() { "NaN" } else { "infinity" };
                return Err(Error::invalid(
                    name,
                    format!("contains {value} at row {row} (counted from 0)"),
                ));
            }
        }
        if let Some((row, weight)) =
            self.weights.into_iter().flatten().enumerate().find(|(_, weight)| **weight < 0.0)
        {
            return Err(Error::invalid(
                "sample_weight",
                format!("must not be negative, but is {weight} at row {row} (counted from 0)"),
            ));
        }
        let stop = || watch.is_cancelled();
        let mut x = self.x.by_columns(&stop)?;
        // A path of sparse fits checks all columns again and again, and finds few to move.
        let sparse_fits = objectives.iter().filter(|objective| objective.l1_ratio > 0.0).count();
        if !x.is_sparse() && sparse_fits >= 8 && rows >= 32 && columns >= 512.max(rows / 4) {
            x = x.sketched(&stop)?;
        }
        Ok(Self { x, ..*self })
    }

    /// The weight of a row.
    pub(super) fn weight(&self, row: usize) -> f64 {
        self.weights.map_or(1.0, |weights| weights[row])
    }

    /// Each row's share of the total weight, and that total.
    pub(super) fn shares(&self) -> Result<(Vec<f64>, f64)> {
        let Some(weights) = self.weights else {
            let total = self.y.len() as f64;
            return Ok((vec![total.recip(); self.y.len()], total));
        };
        match sum(weights) {
            0.0 => Err(Error::invalid(
                "sample_weight",
                "all weights are zero; at least one must be positive",
            )),
            f64::INFINITY => {
                Err(Error::invalid("sample_weight", "the sum overflows; rescale the weights"))
            }
            total => Ok((weights.iter().map(|weight| weight / total).collect(), total)),
        }
    }
}
