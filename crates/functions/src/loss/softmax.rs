use std::ops::Range;

use fenchel_core::{Bend, RowLoss, SampleLoss};
use fenchel_kernels::memory::prefetch;
use fenchel_kernels::vector::{pieces, sum};
use fenchel_kernels::{threads, vectorized};

use super::{SLOPE_ROUNDING, weighted};
use crate::multinomial::cross_entropy;
use crate::scalar::special::divergence;

/// Rows in one task, and the work on an entry.
const BAND: usize = 256;
const COST: usize = 24;

/// [`Multinomial`](crate::Multinomial), with a weight for each row.
#[derive(Clone, Debug)]
pub struct SoftmaxLoss {
    /// Each row's class, which is less than `classes`.
    pub labels: Vec<usize>,
    /// Each row's weight.
    pub weights: Vec<f64>,
    /// The length of a row.
    pub classes: usize,
}

impl SoftmaxLoss {
    /// Replaces a row of scores by the probabilities of the classes.
    pub fn probabilities(scores: &mut [f64]) {
        let likeliest =
            (0..scores.len()).max_by(|&a, &b| scores[a].total_cmp(&scores[b])).unwrap_or(0);
        let given = scores.to_vec();
        cross_entropy(&given, &[likeliest], |_| 1.0, scores);
        scores[likeliest] += 1.0;
    }

    fn entries(&self, rows: &Range<usize>) -> Range<usize> {
        rows.start * self.classes..rows.end * self.classes
    }

    /// The weighted sum of `term`(row, its entries, its slopes without the weight).
    fn total(
        &self,
        z: &[f64],
        term: impl Fn(usize, Range<usize>, &mut [f64]) -> f64 + Sync,
    ) -> f64 {
        let bands = threads::map(pieces(0..self.labels.len(), BAND), COST * z.len(), |rows| {
            let mut slopes = vec![0.0; rows.len() * self.classes];
            cross_entropy(
                &z[self.entries(&rows)],
                &self.labels[rows.clone()],
                |_| 1.0,
                &mut slopes,
            );
            let terms = rows.zip(slopes.chunks_mut(self.classes));
            terms
                .map(|(i, slopes)| {
                    weighted(self.weights[i], term(i, self.entries(&(i..i + 1)), slopes))
                })
                .sum()
        });
        sum(&bands)
    }
}

impl RowLoss for SoftmaxLoss {
    fn outputs(&self) -> usize {
        self.classes
    }

    fn slopes_at(&self, row: usize, z: &[f64], slopes: &mut [f64]) {
        cross_entropy(z, &self.labels[row..=row], |_| self.weights[row], slopes);
    }

    fn announce(&self, row: usize) {
        prefetch(&self.labels, row);
        prefetch(&self.weights, row);
    }

    fn curvature_bound_at(&self, row: usize) -> Option<f64> {
        Some(0.5 * self.weights[row])
    }
}

impl SampleLoss for SoftmaxLoss {
    fn bend(&self) -> Bend {
        Bend::Smooth
    }

    fn slopes(&self, first: usize, z: &[f64], slopes: &mut [f64]) -> f64 {
        let length = BAND * self.classes;
        let bands = (first..).step_by(BAND).zip(z.chunks(length)).zip(slopes.chunks_mut(length));
        sum(&threads::map(bands, COST * z.len(), |((first, z), slopes)| {
            cross_entropy(
                z,
                &self.labels[first..][..z.len() / self.classes],
                |i| self.weights[first + i],
                slopes,
            )
        }))
    }

    fn curvatures(&self, z: &[f64], _: f64, curvatures: &mut [f64]) {
        self.slopes(0, z, curvatures);
        for ((row, &label), weight) in
            curvatures.chunks_mut(self.classes).zip(&self.labels).zip(&self.weights)
        {
            row[label] = (row[label] + weight).max(f64::EPSILON * weight);
        }
    }

    fn compares_outputs(&self) -> bool {
        true
    }

    /// The divergence of the probabilities that the dual variables stand for from the model's.
    fn young_gap(&self, z: &[f64], dual: &[f64], scale: f64) -> f64 {
        self.total(z, |i, entries, slopes| {
            let (label, scale) = (self.labels[i], scale / self.weights[i]);
            vectorized!(_ => for (k, (slope, u)) in slopes.iter_mut().zip(&dual[entries]).enumerate() {
                let own = if k == label { 1.0 } else { 0.0 };
                let (claimed, modelled) = (scale * u + own, *slope + own);
                let gap = divergence(claimed.max(0.0), modelled.max(own * f64::EPSILON));
                *slope = if claimed >= -SLOPE_ROUNDING { gap } else { f64::INFINITY };
            });
            slopes.iter().sum()
        })
    }

    fn sensitivity(&self, z: &[f64]) -> f64 {
        let squares = self.total(z, |i, entries, slopes| {
            let largest = z[entries].iter().fold(0.0, |largest: f64, z| largest.max(z.abs()));
            let missed = -slopes[self.labels[i]];
            (missed * (1.0 + largest)).powi(2)
        });
        squares.sqrt()
    }

    fn attains_zero(&self) -> bool {
        false
    }
}
