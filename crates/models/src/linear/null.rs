//! The best model that has no features, and the checks of the targets that come with it.

use std::iter::zip;

use fenchel_core::{Error, Result};
use fenchel_kernels::vector::{dot, pieces, sum};
use fenchel_kernels::{ColumnCopy, Columns, Matrix, Order};
use fenchel_solvers::Peers;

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

/// The weights of the rows, beside those of all agents.
pub(super) struct Weighing {
    pub shares: Vec<f64>,
    pub total: f64,
    /// Whether this agent's rows have the most.
    pub is_heaviest: bool,
}

impl NullModel {
    /// For finite targets. Among peers it is the model of a few rows that stand for each one's.
    pub fn new(
        loss: Loss,
        data: &Dataset,
        fit_intercept: bool,
        peers: Peers,
    ) -> Result<(Self, Weighing)> {
        let Peers(Some(shards)) = peers else {
            let (shares, total) = data.shares()?;
            check_targets(loss, data.y)?;
            return Ok((
                Self::fit(loss, data, &shares, fit_intercept)?,
                Weighing { shares, total, is_heaviest: true },
            ));
        };
        check_targets(loss, data.y)?;
        let (summaries, width) =
            (shards.gather(&summary(loss, data, fit_intercept)?)?, 2 + data.columns_of_y());
        let rows = || summaries.iter().flat_map(|summary| summary.chunks(width));
        let [weights, offsets] = [0, 1].map(|k| rows().map(|row| row[k]).collect::<Vec<_>>());
        let y: Vec<f64> = rows().flat_map(|row| &row[2..]).copied().collect();
        let all = Dataset {
            weights: Some(&weights),
            offsets: offsets.iter().any(|&offset| offset != 0.0).then_some(&offsets),
            ..Dataset::new(Matrix::dense::<f64>(&[], weights.len(), 0, Order::RowMajor)?, &y)
        };
        let (shares, total) = all.shares()?;
        let weight_of = |rank: usize| summaries[rank].iter().step_by(width).sum::<f64>();
        let heaviest = (0..summaries.len()).max_by(|&a, &b| weight_of(a).total_cmp(&weight_of(b)));
        let weighing = Weighing {
            shares: data.shares_of(total),
            total,
            is_heaviest: heaviest == Some(shards.rank()),
        };
        Ok((Self::fit(loss, &all, &shares, fit_intercept)?, weighing))
    }

    /// For rows whose `shares` sum to one.
    fn fit(loss: Loss, data: &Dataset, shares: &[f64], fit_intercept: bool) -> Result<Self> {
        let (y, columns) = (data.y, data.columns_of_y());
        let (mut shifts, mut intercepts) =
            (vec![0.0; loss.classes().unwrap_or(columns)], Vec::new());
        match loss {
            Loss::Multinomial { classes } | Loss::CrammerSinger { classes } => {
                let logarithms = class_shares(y.iter().map(|&y| y as usize), classes, shares)?
                    .into_iter()
                    .map(f64::ln);
                intercepts.extend(logarithms.filter(|_| matches!(loss, Loss::Multinomial { .. })));
            }
            Loss::Logistic | Loss::Hinge | Loss::SquaredHinge => {
                // A hinge loss has a minimizer even for one class.
                if loss == Loss::Logistic {
                    let shares = class_shares(y.iter().map(|&y| usize::from(y > 0.0)), 2, shares)?;
                    intercepts.push(shares[1].ln() - shares[0].ln());
                }
            }
            Loss::Poisson => {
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
                shifts = centres(loss, data, shares, fit_intercept)?;
            }
        }
        intercepts.truncate(if fit_intercept { shifts.len() } else { 0 });
        intercepts.resize(shifts.len(), 0.0);
        let is_exact = matches!(loss, Loss::Squared | Loss::Poisson)
            || (loss == Loss::Logistic && data.offsets.is_none());
        Ok(Self { shifts, intercepts, is_exact })
    }
}

/// Rows of a weight, an offset and the targets, whose null model is about that of `data`: one for each
/// label, or else one in all.
fn summary(loss: Loss, data: &Dataset, fit_intercept: bool) -> Result<Vec<f64>> {
    let total = data.total_weight();
    if !(total > 0.0 && total.is_finite()) {
        return Ok([total, 0.0]
            .into_iter()
            .chain(std::iter::repeat_n(1.0, data.columns_of_y()))
            .collect());
    }
    if loss.is_classifier() {
        // Only whether there are offsets matters to a classifier.
        let (mut weights, offset) =
            (vec![0.0; loss.classes().unwrap_or(2)], f64::from(data.offsets.is_some()));
        (0..).zip(data.y).for_each(|(row, &y)| weights[y as usize] += data.weights_of(row)[0]);
        let label = |k: usize| if k == 0 && loss.classes().is_none() { -1.0 } else { k as f64 };
        return Ok((0..weights.len())
            .filter(|&k| weights[k] > 0.0)
            .flat_map(|k| [weights[k], offset, label(k)])
            .collect());
    }
    let shares = data.shares_of(total);
    Ok(match loss {
        Loss::Poisson => vec![
            total,
            data.offsets.map_or(0.0, |offsets| log_mean_exp(offsets, &shares)),
            dot(data.y, &shares),
        ],
        _ => [total, 0.0].into_iter().chain(centres(loss, data, &shares, fit_intercept)?).collect(),
    })
}

fn check_targets(loss: Loss, y: &[f64]) -> Result<()> {
    match (loss, loss.classes()) {
        (_, Some(classes)) => {
            let rule = format!("labels must be whole numbers below {classes}");
            require(y, &rule, |y| y >= 0.0 && y.fract() == 0.0 && y < classes as f64)
        }
        (Loss::Poisson, _) => {
            require(y, "counts must be from 0 to 1e100", |y| (0.0..=1e100).contains(&y))
        }
        _ if loss.is_classifier() => require(y, "labels must be -1 or 1", |y| y.abs() == 1.0),
        _ => Ok(()),
    }
}

/// The [`centre`] of each target, less the offsets.
fn centres(loss: Loss, data: &Dataset, shares: &[f64], fit_intercept: bool) -> Result<Vec<f64>> {
    let (rows, width) = (shares.len(), data.columns_of_y());
    let (y, mut copy) =
        (Matrix::dense(data.y, rows, width, Order::RowMajor)?, ColumnCopy::default());
    let mut centres = Vec::new();
    // A cache line of each row is read once, for all the targets in it.
    for some in pieces(0..width, 8) {
        copy.retain(&[]);
        copy.append(Columns::new(&y, &Vec::from_iter(some.clone()), &[0.0; 8][..some.len()]));
        for y in copy.values().chunks(rows.max(1)) {
            let less = |offsets: &[f64]| Vec::from_iter(zip(y, offsets).map(|(y, own)| y - own));
            let less = data.offsets.map(less);
            centres.push(centre(loss, less.as_deref().unwrap_or(y), shares, fit_intercept)?);
        }
    }
    Ok(centres)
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
