//! Approximate inverses of a [`System`], which take each output by itself.

use fenchel_core::Watch;
use fenchel_kernels::vector::sum;
use fenchel_kernels::{Cholesky, FactorError, Order, Square, WeightedRows, threads};

use super::system::System;
use crate::specialized::linear::gram_bytes;

/// The rows for each column that stand for all of them where there are several outputs.
const SAMPLED_ROWS: usize = 24;

pub struct Preconditioner {
    inverse: Inverse,
    outputs: usize,
    has_intercept: bool,
    /// Whether a shift of all outputs alike changes no loss. The solution then has none.
    is_centred: bool,
}

enum Inverse {
    Diagonal(Vec<f64>),
    /// One factor for each output, or one for all.
    Factors(Vec<Cholesky>),
}

impl System<'_> {
    /// The number of rows that a factor is made from.
    fn sampled_rows(&self) -> usize {
        let (rows, sample) = (self.curvature.rows.len(), SAMPLED_ROWS * (self.columns.count() + 8));
        let is_exact = self.columns.matrix().is_sparse()
            || self.curvature.distinct() == 1
            || self.peers.exist();
        if is_exact || rows <= 2 * sample { rows } else { sample }
    }

    /// The work of making factors, and that of an iteration, if factors can be had in `spare_bytes`.
    pub fn costs(&self, spare_bytes: usize) -> Option<(usize, usize)> {
        let (count, distinct) = (self.columns.count(), self.curvature.distinct());
        let fit = !self.peers.extent(self.columns.matrix()).is_csr
            && gram_bytes(count, count).saturating_mul(distinct) <= spare_bytes;
        let [price, work] = fit.then(|| self.peers.mean([self.factor_price(), self.work()]))?;
        Some((price, work + self.peers.round_work()))
    }

    fn factor_price(&self) -> usize {
        let (count, distinct) = (self.columns.count(), self.curvature.distinct());
        let (matrix, sampled) = (self.columns.matrix(), self.sampled_rows());
        // Each drawn entry of a column costs a line of the cache.
        let is_strided = sampled < matrix.rows() && matrix.order() == Order::ColumnMajor;
        let drawing = if is_strided { 8 * sampled * count } else { 0 };
        distinct
            * (drawing
                + self.columns.gram_work(sampled, 0)
                + count.pow(3) / 24
                + 8 * self.curvature.rows.len())
    }

    /// The rows whose weight is large, and a share of the others that follows theirs.
    fn sample(&self, mut weights: Vec<f64>) -> WeightedRows {
        if self.sampled_rows() == weights.len() {
            return WeightedRows::new(&weights);
        }
        let quantum = sum(&weights) / self.sampled_rows() as f64;
        let (mut owed, mut drawn) = (0.5 * quantum, Vec::new());
        for (i, weight) in weights.iter_mut().enumerate().filter(|(_, weight)| **weight > 0.0) {
            owed += weight.min(quantum);
            if owed >= quantum {
                (owed, *weight) = (owed - quantum, weight.max(quantum));
                drawn.push(i..i + 1);
            }
        }
        WeightedRows::in_runs(drawn.into_iter(), &weights, 1.0)
    }

    fn factor(&self, output: usize, watch: &Watch) -> Option<Cholesky> {
        let (rows, count, stop) =
            (self.sample(self.curvature.diagonal(output)), self.columns.count(), || {
                watch.should_stop()
            });
        let (mut gram, mut sums, mut factor) = (Square::default(), Vec::new(), Cholesky::default());
        let (total, _) =
            self.peers.extend_gram((self.columns, &rows), &mut gram, &mut sums, &stop).ok()?;
        sums.push(total);
        // A sample may miss the few rows where a column lives.
        let missed = if self.sampled_rows() < self.curvature.rows.len() { 1e-4 } else { 1e-14 };
        for damping in [1e-13, 1e-10, 1e-7, 1e-4, 1.0] {
            let row = |i: usize, out: &mut [f64]| {
                out.copy_from_slice(if i < count { &gram.column(i)[..=i] } else { &sums });
                let unseen = missed * total * self.norms[i].powi(2);
                out[i] = (out[i] * (1.0 + damping) + unseen + self.ridge[i]).max(f64::MIN_POSITIVE);
            };
            factor.truncate(0);
            match factor.extend(count + usize::from(self.has_intercept()), row, &stop) {
                Err(FactorError::Indefinite) => {}
                outcome => return outcome.ok().map(|()| factor),
            }
        }
        None
    }

    fn preconditioner(&self, inverse: Inverse) -> Preconditioner {
        let (outputs, is_centred) = (self.curvature.outputs, self.curvature.shares.is_some());
        Preconditioner { inverse, outputs, has_intercept: self.has_intercept(), is_centred }
    }

    /// From the columns' sizes alone.
    pub fn diagonal(&self) -> Preconditioner {
        let mut totals: Vec<f64> = (0..self.curvature.distinct())
            .map(|output| sum(&self.curvature.diagonal(output)))
            .collect();
        self.peers.sum(&mut [&mut totals]);
        let mut inverses = Vec::with_capacity(self.norms.len() * self.curvature.outputs);
        for (norm, ridge) in self.norms.iter().zip(self.ridge) {
            let square = norm * norm;
            let entries = totals
                .iter()
                .cycle()
                .take(self.curvature.outputs)
                .map(|total| total * square + ridge);
            inverses
                .extend(entries.map(|entry| if entry.is_normal() { entry.recip() } else { 0.0 }));
        }
        self.preconditioner(Inverse::Diagonal(inverses))
    }

    /// From the Hessian of each output. `None` if the watch ends the work.
    pub fn factored(&self, watch: &Watch) -> Option<Preconditioner> {
        // Messages go out in one order.
        let work = if self.peers.exist() { 0 } else { self.factor_price() };
        let factors =
            threads::map(0..self.curvature.distinct(), work, |output| self.factor(output, watch));
        Some(self.preconditioner(Inverse::Factors(factors.into_iter().collect::<Option<_>>()?)))
    }
}

impl Preconditioner {
    /// out ← M⁻¹·residual
    pub fn apply(&self, residual: &[f64], out: &mut [f64]) {
        let outputs = self.outputs;
        out.copy_from_slice(residual);
        match &self.inverse {
            Inverse::Diagonal(inverses) => {
                out.iter_mut().zip(inverses).for_each(|(out, inverse)| *out *= inverse)
            }
            Inverse::Factors(factors) => {
                let size = residual.len() / outputs - usize::from(!self.has_intercept);
                let solved = threads::map(0..outputs, outputs * size * size, |k| {
                    let mut own: Vec<f64> =
                        out.iter().skip(k).step_by(outputs).take(size).copied().collect();
                    factors[k % factors.len()].solve(&mut own);
                    own
                });
                for (k, own) in solved.into_iter().enumerate() {
                    out.iter_mut()
                        .skip(k)
                        .step_by(outputs)
                        .zip(own)
                        .for_each(|(out, own)| *out = own);
                }
            }
        }
        for row in out.chunks_mut(self.outputs).filter(|_| self.is_centred) {
            let mean = row.iter().sum::<f64>() / row.len() as f64;
            row.iter_mut().for_each(|entry| *entry -= mean);
        }
    }
}
