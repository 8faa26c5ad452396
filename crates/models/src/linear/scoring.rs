//! How fits do on held-out rows.

use fenchel_core::{Result, Watch};
use fenchel_kernels::vector::sum;

use super::job::Job;
use super::{Dataset, Fit, Fold, Loss};

/// Held-out predictions in memory at once, for each fold at work.
const PREDICTIONS_AT_ONCE: usize = 1 << 20;

/// How a fit is judged on held-out rows. Lower is better.
#[derive(Clone, Copy)]
pub enum Scoring<'a> {
    /// The weighted mean of twice the loss, over the rows and their targets: for [`Loss::Squared`],
    /// the mean squared error.
    Deviance,
    /// The weighted share of labels predicted wrongly.
    Misclassification,
    /// The caller's own error, given the fold's number and a fit on its training rows. Among
    /// agents it must return the same on all, and may use their communicator.
    Custom(&'a (dyn Fn(usize, &Fit) -> Result<f64> + Sync)),
}

impl Scoring<'_> {
    /// The error of each of `fits` on the held-out `rows` of the fold with this `number`.
    pub(super) fn errors(
        self,
        fits: &[Fit],
        loss: Loss,
        data: &Dataset,
        (number, rows): (usize, &[usize]),
        job: &Job,
    ) -> Result<Vec<f64>> {
        let width = data.columns_of_y();
        let y: Vec<f64> =
            rows.iter().flat_map(|row| &data.y[row * width..][..width]).copied().collect();
        let weights: Vec<f64> = rows
            .iter()
            .flat_map(|&row| data.weights_of(row).iter().cycle().take(width))
            .copied()
            .collect();
        let total = job.peers.total(sum(&weights));
        job.watch.check()?;
        if total == 0.0 {
            return Ok(vec![f64::NAN; fits.len()]);
        }
        if let Self::Custom(custom) = self {
            return fits.iter().map(|fit| custom(number, fit)).collect();
        }
        let mut errors = if rows.is_empty() {
            vec![0.0; fits.len()]
        } else {
            self.sums(fits, loss, (data, rows), (y, weights), &job.watch)?
        };
        job.peers.sum(&mut [&mut errors]);
        Ok(errors.iter().map(|error| error / total).collect())
    }

    /// The errors, summed over `rows` that have these targets and weights.
    fn sums(
        self,
        fits: &[Fit],
        loss: Loss,
        (data, rows): (&Dataset, &[usize]),
        (y, weights): (Vec<f64>, Vec<f64>),
        watch: &Watch,
    ) -> Result<Vec<f64>> {
        let width = data.columns_of_y();
        let summed = loss.summed((y.clone(), weights.clone()), rows.len(), None)?;
        let (outputs, mut slopes) = (summed.outputs(), vec![0.0; rows.len() * summed.outputs()]);
        let is_wrong = |z: &[f64], y: &[f64]| match (z, y) {
            ([z], [y]) => (*z > 0.0) != (*y > 0.0),
            (_, [class]) => best_class(z) as f64 != *class,
            _ => y[best_class(z)] < 0.0,
        };
        let mut errors = Vec::with_capacity(fits.len());
        for batch in fits.chunks((PREDICTIONS_AT_ONCE / slopes.len()).max(1)) {
            watch.check()?;
            errors.extend(predict(batch, data, rows).chunks(slopes.len()).map(|z| match self {
                Self::Misclassification => {
                    let rows = z.chunks(outputs).zip(y.chunks(width)).zip(weights.chunks(width));
                    rows.filter(|((z, y), _)| is_wrong(z, y))
                        .flat_map(|(_, weights)| weights)
                        .sum::<f64>()
                }
                _ => 2.0 * summed.slopes(0, z, &mut slopes),
            }));
        }
        Ok(errors)
    }
}

/// Each fit's predictions on `rows`, offsets included: one fit after another, and row by row.
fn predict(fits: &[Fit], data: &Dataset, rows: &[usize]) -> Vec<f64> {
    let all: Vec<_> = fits.iter().flat_map(Fit::outputs).collect();
    let models: Vec<_> =
        all.iter().map(|output| (&output.indices[..], &output.values[..])).collect();
    let (products, outputs) = (data.x.multiply_rows(rows, &models), all.len() / fits.len());
    let mut predictions = vec![0.0; products.len()];
    for (model, (output, products)) in
        all.iter().zip(products.chunks(rows.len().max(1))).enumerate()
    {
        let own = predictions[model / outputs * outputs * rows.len() + model % outputs..]
            .iter_mut()
            .step_by(outputs);
        for ((z, product), &row) in own.zip(products).zip(rows) {
            *z = product + output.intercept + data.offsets.map_or(0.0, |offsets| offsets[row]);
        }
    }
    predictions
}

/// Each row's mean predictions from the `fits` of the `folds` that held it out.
pub(super) fn out_of_fold(
    data: &Dataset,
    folds: &[Fold],
    fits: &[&Fit],
    watch: &Watch,
) -> Result<Vec<f64>> {
    let outputs = fits[0].outputs().count();
    let (mut totals, mut counts) = (vec![0.0; data.x.rows() * outputs], vec![0.0; data.x.rows()]);
    for (fold, fit) in folds.iter().zip(fits).filter(|(fold, _)| !fold.test.is_empty()) {
        watch.check()?;
        for (&row, z) in fold
            .test
            .iter()
            .zip(predict(std::slice::from_ref(fit), data, &fold.test).chunks(outputs))
        {
            totals[row * outputs..].iter_mut().zip(z).for_each(|(total, z)| *total += z);
            counts[row] += 1.0;
        }
    }
    Ok(totals.iter().enumerate().map(|(at, total)| total / counts[at / outputs]).collect())
}

/// A lone score is that of the second of two classes.
pub(super) fn best_class(scores: &[f64]) -> usize {
    match scores {
        [score] => usize::from(*score > 0.0),
        _ => (1..scores.len()).fold(0, |best, k| if scores[k] > scores[best] { k } else { best }),
    }
}
