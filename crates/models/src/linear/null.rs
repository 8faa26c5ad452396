//! The best model that has no features, and the checks of the targets that come with it.

use fenchel_core::{Error, Result};
use fenchel_kernels::vector::{dot, sum};

use super::{Dataset, Loss};

/// One entry of each vector for each output.
pub(super) struct NullModel {
    /// Taken off the targets, so that residuals keep their digits.
    pub shifts: Vec<f64>,
    /// The intercepts, on the shifted targets.
    pub intercepts: Vec<f64>,
    /// Whether those are the best, rather than a fair start.
    pub is_exact: bool,
}

impl NullModel {
    /// For finite targets, and rows whose `shares` sum to one.
    pub fn new(loss: Loss, data: &Dataset, shares: &[f64], fit_intercept: bool) -> Result<Self> {
        let (y, columns) = (data.y, data.columns_of_y());
        let (mut shifts, mut intercepts) =
            (vec![0.0; loss.classes().unwrap_or(columns)], Vec::new());
        match loss {
            Loss::Multinomial { classes } | Loss::CrammerSinger { classes } => {
                let rule = format!("labels must be whole numbers below {classes}");
                require(y, &rule, |y| y >= 0.0 && y.fract() == 0.0 && y < classes as f64)?;
                let logarithms = class_shares(y.iter().map(|&y| y as usize), classes, shares)?
                    .into_iter()
                    .map(f64::ln);
                intercepts.extend(logarithms.filter(|_| matches!(loss, Loss::Multinomial { .. })));
            }
            Loss::Logistic | Loss::Hinge | Loss::SquaredHinge => {
                require(y, "labels must be -1 or 1", |y| y.abs() == 1.0)?;
                // A hinge loss has a minimizer even for one class.
                if loss == Loss::Logistic {
                    let shares = class_shares(y.iter().map(|&y| usize::from(y > 0.0)), 2, shares)?;
                    intercepts.push(shares[1].ln() - shares[0].ln());
                }
            }
            Loss::Poisson => {
                require(y, "counts must be from 0 to 1e100", |y| (0.0..=1e100).contains(&y))?;
                let logarithm = dot(y, shares).ln()
                    - data.offsets.map_or(0.0, |offsets| log_mean_exp(offsets, shares));
                if fit_intercept && !logarithm.is_finite() {
                    return Err(Error::invalid(
                        "y",
                        "is zero in every row with weight, so no intercept is the best",
                    ));
                }
                intercepts.push(logarithm);
            }
            _ => {
                for (k, shift) in shifts.iter_mut().enumerate() {
                    let less_offset =
                        |(i, y): (usize, &f64)| y - data.offsets.map_or(0.0, |offsets| offsets[i]);
                    let y: Vec<f64> =
                        y.iter().skip(k).step_by(columns).enumerate().map(less_offset).collect();
                    *shift = centre(loss, &y, shares, fit_intercept)?;
                }
            }
        }
        intercepts.truncate(if fit_intercept { shifts.len() } else { 0 });
        intercepts.resize(shifts.len(), 0.0);
        let is_exact = matches!(loss, Loss::Squared | Loss::Poisson)
            || (loss == Loss::Logistic && data.offsets.is_none());
        Ok(Self { shifts, intercepts, is_exact })
    }
}

fn require(y: &[f64], rule: &str, is_allowed: impl Fn(f64) -> bool) -> Result<()> {
    match y.iter().position(|&y| !is_allowed(y)) {
        Some(row) => Err(Error::invalid(
            "y",
            format!("{rule}, but row {row} (counted from 0) has {}", y[row]),
        )),
        None => Ok(()),
    }
}

/// Each class's share of the weight. At least two must have some.
fn class_shares(
    labels: impl Iterator<Item = usize>,
    classes: usize,
    shares: &[f64],
) -> Result<Vec<f64>> {
    let mut own = vec![Vec::new(); classes];
    labels.zip(shares).for_each(|(label, &share)| own[label].push(share));
    let totals: Vec<f64> = own.iter().map(|own| sum(own)).collect();
    if totals.iter().filter(|&&total| total > 0.0).count() < 2 {
        return Err(Error::invalid(
            "y",
            "has only one class among the rows with weight, but needs samples of 2 classes",
        ));
    }
    Ok(totals)
}

fn log_mean_exp(values: &[f64], shares: &[f64]) -> f64 {
    let counted = || values.iter().zip(shares).filter(|(_, share)| **share > 0.0);
    let top = counted().fold(f64::NEG_INFINITY, |top, (&value, _)| top.max(value));
    top + sum(&counted().map(|(value, share)| share * (value - top).exp()).collect::<Vec<_>>()).ln()
}

/// Where a loss of the residuals is about least: the mean, or a quantile, which outliers leave alone.
fn centre(loss: Loss, y: &[f64], shares: &[f64], fit_intercept: bool) -> Result<f64> {
    let counted =
        || y.iter().copied().zip(shares.iter().copied()).filter(|&(_, share)| share > 0.0);
    let shift = match loss {
        _ if !fit_intercept => 0.0,
        Loss::Squared => {
            // Taken about one of the targets, the mean of equal targets is exact.
            let first = counted().next().map_or(0.0, |(y, _)| y);
            first
                + sum(&y
                    .iter()
                    .zip(shares)
                    .map(|(y, share)| share * (y - first))
                    .collect::<Vec<_>>())
        }
        Loss::Quantile { quantile } => {
            weighted_quantile(&mut counted().collect::<Vec<_>>(), quantile)
        }
        _ => weighted_quantile(&mut counted().collect::<Vec<_>>(), 0.5),
    };
    let spread = counted().fold(0.0, |spread: f64, (y, _)| spread.max((y - shift).abs()));
    if !shift.is_finite() || (spread != 0.0 && !(1e-100..=1e100).contains(&spread)) {
        return Err(Error::invalid("y", "varies on a scale outside 1e-100 to 1e100; rescale it"));
    }
    Ok(shift)
}

/// The least of the (value, share) `pairs` up to which the shares add up to `level`.
fn weighted_quantile(pairs: &mut [(f64, f64)], level: f64) -> f64 {
    let (below, &mut (value, share), above) =
        pairs.select_nth_unstable_by(pairs.len() / 2, |a, b| a.0.total_cmp(&b.0));
    // The margin settles an exact tie alike whether rows are weighted or repeated.
    let passed: f64 = below.iter().map(|pair| pair.1).sum::<f64>() + 1e-12;
    match passed {
        _ if passed >= level && !below.is_empty() => weighted_quantile(below, level),
        _ if passed + share >= level || above.is_empty() => value,
        _ => weighted_quantile(above, level - (passed - 1e-12) - share),
    }
}
