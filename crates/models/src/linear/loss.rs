use std::sync::Arc;

use fenchel_core::{Error, Function, Result};
use fenchel_functions::{LogisticLoss, ScalarLoss, SquaredLoss, SumOfLosses};
use fenchel_kernels::vector::{dot, sum};
use serde::{Deserialize, Serialize};

/// The loss of a linear model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Loss {
    /// ½(z − y)²
    Squared,
    /// ln(1 + exp(−yz)), for y = ±1.
    Logistic,
}

/// The best model that has no features.
pub(super) struct NullModel {
    /// Taken off the targets, so that residuals keep their digits.
    pub shift: f64,
    /// The intercept, on the shifted targets.
    pub intercept: f64,
}

impl Loss {
    /// The expected target at the prediction z = xᵀw + b; for a classifier, the probability of +1.
    pub fn mean(self, z: f64) -> f64 {
        match self {
            Self::Squared => z,
            Self::Logistic => LogisticLoss.slope(z, -1.0),
        }
    }

    /// The weighted sum of this loss over `targets`.
    pub(super) fn summed(
        self,
        targets: Vec<f64>,
        weights: Vec<f64>,
    ) -> Result<Arc<dyn Function<f64>>> {
        Ok(match self {
            Self::Squared => Arc::new(SumOfLosses::new(SquaredLoss, targets, weights)?),
            Self::Logistic => Arc::new(SumOfLosses::new(LogisticLoss, targets, weights)?),
        })
    }

    /// Checks finite targets `y`, whose `shares` sum to one.
    pub(super) fn null_model(
        self,
        y: &[f64],
        shares: &[f64],
        fit_intercept: bool,
    ) -> Result<NullModel> {
        let counted = || y.iter().zip(shares).filter(|(_, share)| **share > 0.0).map(|(y, _)| *y);
        match self {
            Self::Squared => {
                // Taken about one of the targets, the mean of equal targets is exact.
                let first = counted().next().unwrap_or(0.0);
                let terms: Vec<f64> =
                    y.iter().zip(shares).map(|(y, share)| share * (y - first)).collect();
                let shift = if fit_intercept { first + sum(&terms) } else { 0.0 };
                let spread = counted().fold(0.0, |spread: f64, y| spread.max((y - shift).abs()));
                if !shift.is_finite() || (spread != 0.0 && !(1e-100..=1e100).contains(&spread)) {
                    return Err(Error::invalid(
                        "y",
                        "varies on a scale outside 1e-100 to 1e100; rescale it",
                    ));
                }
                Ok(NullModel { shift, intercept: 0.0 })
            }
            Self::Logistic => {
                if let Some(row) = y.iter().position(|y| y.abs() != 1.0) {
                    return Err(Error::invalid(
                        "y",
                        format!(
                            "labels must be -1 or 1, but row {row} (counted from 0) has {}",
                            y[row]
                        ),
                    ));
                }
                let share_of = |label: f64| {
                    dot(&y.iter().map(|&y| f64::from(y == label)).collect::<Vec<_>>(), shares)
                };
                let log_odds = share_of(1.0).ln() - share_of(-1.0).ln();
                if !log_odds.is_finite() {
                    return Err(Error::invalid(
                        "y",
                        "has only one class among the rows with weight, but needs samples of 2 classes",
                    ));
                }
                Ok(NullModel { shift: 0.0, intercept: if fit_intercept { log_odds } else { 0.0 } })
            }
        }
    }
}
