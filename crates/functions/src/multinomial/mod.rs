mod prox;

use std::ops::Range;

use fenchel_core::{Conjugate, Error, Function, Properties, Prox, Result, RowLoss, Smooth};
use fenchel_kernels::math::{exp, ln, ln_1p};
use fenchel_kernels::{Real, Scratch, vectorized};

use self::prox::prox_of_rows;
use crate::accuracy::slack;
use crate::pieces::sum_over_rows;
use crate::sets::water_level::Survey;

/// The work on an entry, in entries read from memory.
const COST: usize = 8;

/// Σᵢ ln Σⱼ exp(xᵢⱼ) − (the score xᵢⱼ of row i's label), for a row-major matrix of scores with a
/// row for each sample and a column for each class.
#[derive(Clone, Debug)]
pub struct Multinomial {
    labels: Vec<usize>,
    classes: usize,
    space: Scratch<Vec<f64>>,
}

impl Multinomial {
    /// Each label is a column, from zero up to but not including `classes`.
    pub fn new(labels: impl Into<Vec<usize>>, classes: usize) -> Result<Self> {
        let labels = labels.into();
        if classes == 0 || labels.len().checked_mul(classes).is_none() {
            return Err(Error::invalid("classes", format!("cannot be {classes}")));
        }
        if let Some(i) = labels.iter().position(|&label| label >= classes) {
            let reason = format!("entry {i} is {}, but there are {classes} classes", labels[i]);
            return Err(Error::invalid("labels", reason));
        }
        Ok(Self { labels, classes, space: Scratch::new() })
    }

    /// Adds up `task`(rows, their part of `out`, work space for a column more) over pieces.
    fn over_rows<T: Real>(
        &self,
        out: &mut [T],
        task: impl Fn(Range<usize>, &mut [T], &mut [f64]) -> f64 + Sync,
    ) -> f64 {
        sum_over_rows(out, 0..self.labels.len(), COST * self.classes, &|rows, out| {
            self.space.with_slice(rows.len() * (self.classes + 1), |space| task(rows, out, space))
        })
    }

    /// Each of the `rows` of `x`, with its label.
    fn rows<'x, T>(
        &self,
        x: &'x [T],
        rows: Range<usize>,
    ) -> impl Iterator<Item = (&'x [T], usize)> {
        x[rows.start * self.classes..].chunks(self.classes).zip(self.labels[rows].iter().copied())
    }

    /// The loss of `rows`. Their slopes, the probabilities less the labels, go in `slopes`.
    fn losses<T: Real>(&self, x: &[T], rows: Range<usize>, slopes: &mut [f64]) -> f64 {
        let entries = rows.start * self.classes..rows.end * self.classes;
        cross_entropy(
            &x[entries.clone()],
            &self.labels[rows],
            |_| 1.0,
            &mut slopes[..entries.len()],
        )
    }
}

/// The sum over the rows i of `scores` of `weight`(i) times their loss. Writes its gradient.
#[inline(always)]
pub(crate) fn cross_entropy<T: Real>(
    scores: &[T],
    labels: &[usize],
    weight: impl Fn(usize) -> f64,
    slopes: &mut [f64],
) -> f64 {
    let (classes, mut total) = ((scores.len() / labels.len().max(1)).max(1), 0.0);
    for (i, (scores, out)) in scores.chunks(classes).zip(slopes.chunks_mut(classes)).enumerate() {
        let top = greatest(scores);
        out.iter_mut().zip(scores).for_each(|(out, score)| *out = score.to_f64() - top);
        total -= weight(i) * out[labels[i]];
    }
    exponentiate(slopes);
    for (i, (out, &label)) in slopes.chunks_mut(classes).zip(labels).enumerate() {
        // Leaving the label's term out keeps the digits of a small loss.
        let own = std::mem::take(&mut out[label]);
        let others: f64 = out.iter().sum();
        total += weight(i) * ln_1p(others + (own - 1.0));
        out[label] = -others;
        let share = weight(i) / (others + own);
        out.iter_mut().for_each(|out| *out *= share);
    }
    total
}

fn greatest<T: Real>(scores: &[T]) -> f64 {
    scores.iter().fold(f64::NEG_INFINITY, |top, s| if s.to_f64() > top { s.to_f64() } else { top })
}

fn exponentiate(values: &mut [f64]) {
    vectorized!(_ => values.iter_mut().for_each(|value| *value = exp(*value)));
}

/// The probability that the slope `u` stands for in column j.
fn probability<T: Real>(u: &[T], label: usize, j: usize) -> f64 {
    u[j].to_f64() + f64::from(j == label)
}

/// The least t with u/t a row of probabilities less its label.
fn gauge_of_row<T: Real>(u: &[T], label: usize) -> f64 {
    let total: f64 = u.iter().map(|u| u.to_f64()).sum();
    let is_signed = u.iter().enumerate().all(|(j, u)| j == label || u.to_f64() >= -slack::<T>());
    let gauge = -u[label].to_f64();
    if is_signed && total.abs() <= slack::<T>() * gauge.max(1.0) { gauge } else { f64::INFINITY }
}

impl<T: Real> Function<T> for Multinomial {
    fn name(&self) -> String {
        "Multinomial".into()
    }

    fn dimension(&self) -> Option<usize> {
        Some(self.labels.len() * self.classes)
    }

    fn value(&self, x: &[T]) -> Result<f64> {
        Ok(self.over_rows::<T>(&mut [], |rows, _, slopes| self.losses(x, rows, slopes)))
    }

    fn properties(&self) -> Properties {
        Properties { convex: true, bounded_below: true, ..Properties::default() }
    }

    fn as_smooth(&self) -> Option<&dyn Smooth<T>> {
        Some(self)
    }

    fn as_row_loss(&self) -> Option<&dyn RowLoss> {
        Some(self)
    }

    fn as_prox(&self) -> Option<&dyn Prox<T>> {
        Some(self)
    }

    fn as_conjugate(&self) -> Option<&dyn Conjugate<T>> {
        Some(self)
    }
}

impl<T: Real> Smooth<T> for Multinomial {
    fn gradient(&self, x: &[T], gradient: &mut [T]) -> Result<f64> {
        Ok(self.over_rows(gradient, |rows, gradient, slopes| {
            let loss = self.losses(x, rows, slopes);
            gradient.iter_mut().zip(slopes).for_each(|(out, slope)| *out = T::from_f64(*slope));
            loss
        }))
    }

    fn lipschitz(&self) -> Option<f64> {
        Some(0.5)
    }
}

impl RowLoss for Multinomial {
    fn outputs(&self) -> usize {
        self.classes
    }

    fn slopes_at(&self, row: usize, z: &[f64], slopes: &mut [f64]) {
        self.slopes_from(row, z, slopes);
    }

    fn slopes_from(&self, first: usize, z: &[f64], slopes: &mut [f64]) {
        cross_entropy(z, &self.labels[first..][..z.len() / self.classes], |_| 1.0, slopes);
    }

    fn curvature_bound_at(&self, _: usize) -> Option<f64> {
        Some(0.5)
    }
}

impl<T: Real> Prox<T> for Multinomial {
    fn prox(&self, v: &mut [T], step: f64) -> Result<()> {
        if step > 0.0 && !v.is_empty() {
            self.over_rows(v, |rows, v, space| {
                prox_of_rows(v, &self.labels[rows], step, space);
                0.0
            });
        }
        Ok(())
    }
}

/// f*(u) = Σ p ln p, where each row of u is a row p of probabilities less its label.
impl<T: Real> Conjugate<T> for Multinomial {
    fn conjugate(&self, u: &[T]) -> Result<f64> {
        let entropy = |(u, label): (&[T], usize)| {
            if gauge_of_row(u, label) > 1.0 + slack::<T>() {
                return f64::INFINITY;
            }
            let chances = (0..u.len()).map(|j| probability(u, label, j).max(0.0));
            chances.map(|p| p * ln(p)).sum()
        };
        Ok(self.over_rows::<T>(&mut [], |rows, _, _| self.rows(u, rows).map(entropy).sum()))
    }

    fn project_dual(&self, u: &mut [T]) -> Result<()> {
        self.over_rows(u, |rows, u, space| {
            for (u, &label) in u.chunks_mut(self.classes).zip(&self.labels[rows]) {
                if gauge_of_row(u, label) > 1.0 {
                    let p = &mut space[..self.classes];
                    (0..p.len()).for_each(|j| p[j] = probability(u, label, j));
                    Survey::of_values(p).keep_peaks(p, 1.0);
                    p[label] -= 1.0;
                    u.iter_mut().zip(p).for_each(|(u, p)| *u = T::from_f64(*p));
                }
            }
            0.0
        });
        Ok(())
    }

    fn gauge(&self, u: &[T]) -> Result<f64> {
        let gauges = self.rows(u, 0..self.labels.len()).map(|(u, label)| gauge_of_row(u, label));
        Ok(gauges.fold(0.0, f64::max))
    }
}
