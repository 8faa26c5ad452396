//! The quadratic that a step on one block minimizes beside the penalty.

use std::ops::Range;

use fenchel_kernels::spectral::eigenpairs;
use fenchel_kernels::vector::dot;

use super::coupling::Coupling;

/// The most columns of a block whose Hessian is formed.
const MOST_EXACT: usize = 400;
/// The widest spread of a block's diagonal that leaves its small eigenvalues some digits.
const WIDEST_SPREAD: f64 = 1e10;
const POWER_ITERATIONS: usize = 12;

/// In the penalty's units.
pub enum Metric {
    /// The Hessian's diagonal, for a penalty that lets each entry step by itself.
    Entries(Vec<f64>),
    /// The block's Hessian, for a penalty that no rotation changes: the step is then exact.
    Eigen { values: Vec<f64>, vectors: Vec<f64> },
    /// A diagonal that lies above the Hessian.
    Majorant(Vec<f64>),
}

impl Coupling<'_> {
    /// The Hessian's diagonal on `columns`, with a row for each.
    pub fn diagonals(&self, columns: Range<usize>, outputs: usize) -> Vec<f64> {
        let mut entries = Vec::with_capacity(columns.len() * outputs);
        for column in columns {
            let (square, shared) = (
                self.factors[column].powi(2),
                (!self.has_shares()).then(|| self.form.diagonal(column, 0)),
            );
            entries.extend(
                (0..outputs)
                    .map(|k| square * shared.unwrap_or_else(|| self.form.diagonal(column, k))),
            );
        }
        entries
    }

    /// About the largest eigenvalue of diag(scales)·H·diag(scales) on `columns`, without shares.
    fn largest_eigenvalue(&mut self, columns: Range<usize>, scales: &[f64]) -> f64 {
        let (mut x, mut value): (Vec<f64>, _) =
            ((0..columns.len()).map(|k| 1.0 + (k as f64 * 2.4).sin()).collect(), 0.0);
        for _ in 0..POWER_ITERATIONS {
            let norm = dot(&x, &x).sqrt().max(f64::MIN_POSITIVE);
            x.iter_mut().zip(scales).for_each(|(x, scale)| *x *= scale / norm);
            x = self.form.product(columns.clone(), columns.start, &x);
            x.iter_mut().zip(scales).for_each(|(x, scale)| *x *= scale);
            value = dot(&x, &x).sqrt();
        }
        1.05 * value
    }

    /// For a block that steps as one, under a penalty that may be `round`: alike in all directions.
    pub fn block_metric(
        &mut self,
        columns: Range<usize>,
        outputs: usize,
        is_round: bool,
    ) -> Metric {
        let (size, mut diagonal) = (columns.len(), self.diagonals(columns.clone(), outputs));
        let largest = diagonal.iter().copied().fold(0.0, f64::max);
        let is_even =
            diagonal.iter().all(|&entry| entry == 0.0 || entry * WIDEST_SPREAD >= largest);
        if is_round && is_even && outputs == 1 && (2..=MOST_EXACT).contains(&size) {
            let (mut lower, factors) = (vec![0.0; size * size], &self.factors[columns.clone()]);
            for (k, j) in columns.clone().enumerate() {
                let products = if k + 1 < size {
                    self.form.product(j + 1..columns.end, j, &[factors[k]])
                } else {
                    Vec::new()
                };
                (k + 1..size)
                    .zip(products)
                    .for_each(|(i, product)| lower[k * size + i] = factors[i] * product);
                lower[k * size + k] = diagonal[k] * (1.0 + size as f64 * self.form.precision());
            }
            if let Some((mut values, vectors)) = eigenpairs(size, &lower) {
                values.iter_mut().for_each(|value| *value = value.max(1e-14 * largest));
                return Metric::Eigen { values, vectors };
            }
        }
        let mut factor = if self.has_shares() { 1.5 } else { 1.0 };
        if size > 1 {
            let inverse_size = |j: usize| {
                Some(self.form.product(j..j + 1, j, &[1.0])[0].sqrt().recip())
                    .filter(|x| x.is_finite())
            };
            let scales: Vec<f64> =
                columns.clone().map(inverse_size).map(Option::unwrap_or_default).collect();
            factor *= self.largest_eigenvalue(columns, &scales).max(1.0);
        }
        diagonal.iter_mut().for_each(|entry| *entry *= factor);
        Metric::Majorant(diagonal)
    }

    /// The inverse of a diagonal that lies above the Hessian on `columns`, with a row for each. Unless
    /// its entries `may_differ`, it is a multiple of the identity.
    pub fn whole_steps(
        &mut self,
        columns: Range<usize>,
        outputs: usize,
        may_differ: bool,
    ) -> Vec<f64> {
        let (share, factors) =
            (if self.has_shares() { 0.5 } else { 1.0 }, self.factors[columns.clone()].to_vec());
        let scales = if may_differ { vec![1.0; factors.len()] } else { factors.clone() };
        let bound = Some(share * self.largest_eigenvalue(columns, &scales))
            .filter(|bound| bound.is_normal())
            .unwrap_or(1.0);
        let steps =
            scales.iter().zip(factors).map(|(scale, factor)| (scale / factor).powi(2) / bound);
        steps.flat_map(|step| std::iter::repeat_n(step, outputs)).collect()
    }
}
