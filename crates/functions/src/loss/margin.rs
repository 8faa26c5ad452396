use std::borrow::Cow;

use fenchel_core::{Bend, RowLoss, SampleLoss};

use super::{SLOPE_ROUNDING, nearness, weighted};

/// The hinge loss of Crammer and Singer (2001): Σᵢ sᵢ maxₖ(zᵢₖ − zᵢᵧ + [k ≠ y]), where y is row i's
/// class.
///
/// With the margins m of a row, it is the largest qᵀm + μ(1 − ‖q‖²)/2 over probabilities q, at μ = 0.
#[derive(Clone, Debug)]
pub struct MarginLoss<'a> {
    labels: Cow<'a, [usize]>,
    weights: Cow<'a, [f64]>,
    classes: usize,
    /// μ, and the dual variables that a smoothed loss is centred on.
    compliance: f64,
    anchor: Vec<f64>,
}

impl MarginLoss<'_> {
    /// Each label is less than `classes`, and has a weight.
    pub fn new(labels: Vec<usize>, weights: Vec<f64>, classes: usize) -> Self {
        Self {
            labels: labels.into(),
            weights: weights.into(),
            classes,
            compliance: 0.0,
            anchor: Vec::new(),
        }
    }

    /// The margins of row `i`, which are zero for its own class.
    fn margins(&self, i: usize, z: &[f64]) -> impl Iterator<Item = f64> + Clone {
        let label = self.labels[i];
        let anchor = self
            .anchor
            .get(i * self.classes..)
            .filter(|_| self.compliance > 0.0 && self.weights[i] > 0.0);
        let pull = move |k: usize| {
            anchor.map_or(0.0, |anchor| self.compliance * anchor[k] / self.weights[i])
        };
        let own = z[label] + pull(label) + self.compliance;
        (0..self.classes).map(move |k| if k == label { 0.0 } else { z[k] + 1.0 + pull(k) - own })
    }

    /// The level that the margins of the classes with a share in q exceed (Michelot, 1986).
    fn level(&self, margins: impl Iterator<Item = f64> + Clone) -> f64 {
        let mut level = margins.clone().fold(0.0, f64::max) - self.compliance;
        for _ in 0..self.classes {
            let (count, excess) = margins
                .clone()
                .filter(|&m| m > level)
                .fold((0.0, 0.0), |(count, excess), m| (count + 1.0, excess + (m - level)));
            if excess <= self.compliance {
                break;
            }
            level += (excess - self.compliance) / count;
        }
        level
    }

    /// qᵀm + μ(1 − ‖q‖²)/2, for q = `slopes` + the label's unit vector.
    fn support(&self, i: usize, z: &[f64], slopes: impl Iterator<Item = f64>) -> f64 {
        let term = |(k, (m, u)): (usize, (f64, f64))| {
            u * (m - self.compliance * (0.5 * u + f64::from(k == self.labels[i])))
        };
        self.margins(i, z).zip(slopes).enumerate().map(term).sum()
    }

    /// The loss of row `i` and its slopes, without its weight.
    fn row(&self, i: usize, z: &[f64], slopes: &mut [f64]) -> f64 {
        let (margins, label) = (self.margins(i, z), self.labels[i]);
        let level = self.level(margins.clone());
        if self.compliance > 0.0 {
            slopes
                .iter_mut()
                .zip(margins)
                .for_each(|(q, m)| *q = (m - level).max(0.0) / self.compliance);
        } else {
            slopes.iter_mut().zip(margins).for_each(|(q, m)| *q = f64::from(m >= level));
        }
        let total: f64 = slopes.iter().sum();
        slopes.iter_mut().for_each(|q| *q /= total);
        slopes[label] = 0.0;
        slopes[label] = -slopes.iter().sum::<f64>();
        self.support(i, z, slopes.iter().copied())
    }

    /// The weighted sum of `term`(row, its scores, its loss, its slopes).
    fn total(&self, z: &[f64], term: impl Fn(usize, &[f64], f64, &[f64]) -> f64) -> f64 {
        let mut slopes = vec![0.0; self.classes];
        let terms = z.chunks(self.classes).enumerate().map(|(i, z)| {
            let loss = self.row(i, z, &mut slopes);
            weighted(self.weights[i], term(i, z, loss, &slopes))
        });
        terms.sum()
    }
}

impl RowLoss for MarginLoss<'_> {
    fn outputs(&self) -> usize {
        self.classes
    }

    fn slopes_at(&self, row: usize, z: &[f64], slopes: &mut [f64]) {
        self.slopes(row, z, slopes);
    }

    fn curvature_bound_at(&self, row: usize) -> Option<f64> {
        (self.compliance > 0.0).then(|| self.weights[row] / self.compliance)
    }
}

impl SampleLoss for MarginLoss<'_> {
    fn bend(&self) -> Bend {
        if self.compliance > 0.0 { Bend::Patchy } else { Bend::Kinked }
    }

    fn slopes(&self, first: usize, z: &[f64], slopes: &mut [f64]) -> f64 {
        let rows = (first..).zip(z.chunks(self.classes)).zip(slopes.chunks_mut(self.classes));
        let terms = rows.map(|((i, z), slopes)| {
            let loss = self.row(i, z, slopes);
            slopes.iter_mut().for_each(|slope| *slope = weighted(self.weights[i], *slope));
            weighted(self.weights[i], loss)
        });
        terms.sum()
    }

    fn curvatures(&self, z: &[f64], damping: f64, curvatures: &mut [f64]) {
        for (i, (z, out)) in
            z.chunks(self.classes).zip(curvatures.chunks_mut(self.classes)).enumerate()
        {
            let (level, bound) =
                (self.level(self.margins(i, z)), self.curvature_bound_at(i).unwrap_or(0.0));
            for (out, m) in out.iter_mut().zip(self.margins(i, z)) {
                let share =
                    if m >= level { 1.0 } else { nearness(level - m, damping * self.compliance) };
                *out = bound * share;
            }
        }
    }

    fn compares_outputs(&self) -> bool {
        true
    }

    fn young_gap(&self, z: &[f64], dual: &[f64], scale: f64) -> f64 {
        let gap = self.total(z, |i, z, loss, _| {
            let slopes = dual[i * self.classes..][..self.classes]
                .iter()
                .map(|u| scale * u / self.weights[i]);
            let is_allowed = slopes
                .clone()
                .enumerate()
                .all(|(k, u)| u + f64::from(k == self.labels[i]) >= -SLOPE_ROUNDING);
            if is_allowed { loss - self.support(i, z, slopes) } else { f64::INFINITY }
        });
        gap.abs()
    }

    fn sensitivity(&self, z: &[f64]) -> f64 {
        let squares = self.total(z, |i, z, _, slopes| {
            let is_split = self.compliance > 0.0 && slopes.iter().any(|u| u.fract() != 0.0);
            let bent =
                if is_split { (1.0 + z[self.labels[i]].abs()) / self.compliance } else { 0.0 };
            (bent - slopes[self.labels[i]]).powi(2)
        });
        squares.sqrt()
    }

    fn attains_zero(&self) -> bool {
        true
    }

    fn smoothed(&self, dual: &[f64], compliance: f64) -> Option<Box<dyn SampleLoss + '_>> {
        let (labels, weights) = (Cow::Borrowed(&*self.labels), Cow::Borrowed(&*self.weights));
        Some(Box::new(MarginLoss {
            labels,
            weights,
            classes: self.classes,
            compliance,
            anchor: dual.to_vec(),
        }))
    }
}
