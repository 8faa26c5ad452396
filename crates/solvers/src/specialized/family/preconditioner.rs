//! Approximate inverses of a [`System`], which take each output by itself.

use fenchel_core::Watch;
use fenchel_kernels::vector::{axpy, map_columns, sum};
use fenchel_kernels::{Cholesky, Columns, FactorError, Order, Square, WeightedRows, threads};

use super::jacobi::Jacobi;
use super::system::System;
use crate::specialized::linear::{RowGram, Woodbury, gram_bytes};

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
    Jacobi(Jacobi),
    /// One factor for each output, or one for all.
    Factors(Vec<Cholesky>),
    /// For the columns less these means under the curvature, which has this total.
    Rows(Woodbury, Vec<f64>, f64),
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

    /// From the columns' means and sizes alone.
    pub fn jacobi(&self) -> Preconditioner {
        self.preconditioner(Inverse::Jacobi(Jacobi::new(self)))
    }

    fn inverse_ridge(&self) -> Vec<f64> {
        let own = self.ridge.iter().zip(self.norms).take(self.columns.count());
        own.map(|(&ridge, &norm)| RowGram::inverse_curvature(ridge, norm)).collect()
    }

    /// The work of [`Self::through_rows`], if there are fewer rows than columns and it fits in `spare_bytes`.
    pub fn price_through_rows(&self, gram: &RowGram, spare_bytes: usize) -> Option<usize> {
        let rows = self.curvature.rows.len();
        let is_apt = self.curvature.distinct() == 1
            && !self.peers.exist()
            && !self.columns.matrix().is_csr();
        (is_apt && rows < self.columns.count() && gram_bytes(rows, rows) <= spare_bytes)
            .then(|| gram.work(self.columns, &self.inverse_ridge()))
    }

    /// From the products of the rows with each other. `None` if the watch or rounding ends the work.
    pub fn through_rows(&self, gram: &mut RowGram, watch: &Watch) -> Option<Preconditioner> {
        let (rows, total) = (&self.curvature.rows, self.curvature.total());
        let woodbury =
            gram.invert(self.columns, self.inverse_ridge(), rows, self.has_intercept(), watch)?;
        let mut means = vec![0.0; self.columns.count()];
        if self.has_intercept() {
            self.columns.correlate(&Vec::from_iter(rows.iter().map(|row| row / total)), &mut means);
        }
        Some(self.preconditioner(Inverse::Rows(woodbury, means, total)))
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
    /// v ← M⁻¹v, for the system on these `columns`.
    pub fn apply(&self, columns: Columns, v: &mut [f64]) {
        let outputs = self.outputs;
        let (w, intercepts) = v.split_at_mut(columns.count() * outputs);
        match &self.inverse {
            Inverse::Jacobi(jacobi) => jacobi.apply(w, intercepts),
            Inverse::Factors(factors) => {
                let size = columns.count() + usize::from(self.has_intercept);
                map_columns(&mut v[..size * outputs], outputs, size * size, |k, own| {
                    factors[k % factors.len()].solve(own)
                });
            }
            Inverse::Rows(woodbury, means, total) => {
                w.chunks_mut(outputs)
                    .zip(means)
                    .for_each(|(row, mean)| axpy(-mean, intercepts, row));
                woodbury.apply(columns, w, outputs);
                intercepts.iter_mut().for_each(|intercept| *intercept /= total);
                w.chunks(outputs).zip(means).for_each(|(row, mean)| axpy(-mean, row, intercepts));
            }
        }
        for row in v.chunks_mut(outputs).filter(|_| self.is_centred) {
            let mean = row.iter().sum::<f64>() / row.len() as f64;
            row.iter_mut().for_each(|entry| *entry -= mean);
        }
    }
}
