//! Dense normal matrices.

use fenchel_core::Result;
use fenchel_kernels::factor::DenseFactor;
use fenchel_kernels::vector::axpy;
use fenchel_kernels::{Columns, Matrix, Order, Square, Stop, WeightedRows};

use super::{Body, Term};
use crate::Cost;

/// The most entries in the factor and the Gram matrices together: 1 GiB.
pub(super) const MOST_ENTRIES: usize = 1 << 27;
/// Multiply-adds of a matrix product that take as long as reading one entry.
const PRODUCTS_PER_ENTRY: usize = 6;

/// The work of the Gram matrix of `rows` rows.
pub(super) fn gram_work(rows: usize, size: usize) -> usize {
    (rows * size).saturating_mul(2 + size / (2 * PRODUCTS_PER_ENTRY))
}

/// The cost of a factor of order `size`, apart from its entries.
pub(super) fn factor_cost(size: usize) -> Cost {
    let factor = (size * size).saturating_mul(8 + size / (5 * PRODUCTS_PER_ENTRY));
    Cost { setup: 0, factor, solve: size * (size + 40) }
}

/// AᵀWA, or AWAᵀ if it is `of_rows`.
pub(super) fn gram(
    matrix: &Matrix,
    weights: &[f64],
    of_rows: bool,
    out: &mut Square,
    stop: Stop,
) -> Result<()> {
    let (all, centres): (Vec<usize>, _) =
        ((0..matrix.columns()).collect(), vec![0.0; matrix.columns()]);
    let columns = Columns::new(matrix, &all, &centres);
    if of_rows {
        *out = columns.row_gram(weights, stop)?;
    } else {
        out.resize(0);
        columns.extend_gram(&WeightedRows::new(weights), out, &mut Vec::new(), stop)?;
    }
    Ok(())
}

#[derive(Default)]
pub(super) struct DenseNormal {
    /// For each term a factor, and a matrix whose lower triangle counts. A dense Hessian's is empty.
    grams: Vec<(f64, Square)>,
    pub factor: DenseFactor,
}

impl DenseNormal {
    pub fn cost(size: usize, terms: &[Term]) -> Option<Cost> {
        let assembly = |term: &Term| {
            let work = match &term.body {
                Body::Sparse(entries) if !term.is_hessian => 4 * entries.pairs() + size * size,
                Body::Dense(dense) if !term.is_hessian => gram_work(dense.rows, size),
                _ => 6 * size * size,
            };
            Cost::assembly(work, term.is_varying) + Cost::assembly(term.body.setup(), false)
        };
        let fits = size.checked_mul(size)?.checked_mul(1 + terms.len())? <= MOST_ENTRIES;
        fits.then(|| terms.iter().map(assembly).sum::<Cost>() + factor_cost(size))
    }

    pub fn factor(
        &mut self,
        diagonal: &[f64],
        terms: &[Term],
        tolerance: f64,
        stop: Stop,
    ) -> Result<()> {
        self.grams.resize_with(terms.len(), Default::default);
        let mut in_place = Vec::new();
        for (term, (factor, gram)) in terms.iter().zip(&mut self.grams) {
            match &term.body {
                Body::Dense(dense) if term.is_hessian => {
                    // It is symmetric, so its lines in memory serve as its columns.
                    let (factor, matrix) = dense.source.matrix(stop)?;
                    let by_rows = matrix.order() == Order::RowMajor;
                    let matrix = if by_rows { matrix.transpose() } else { matrix };
                    in_place.push((term.scale * factor, matrix));
                }
                _ if term.is_stale => *factor = assemble(term, diagonal.len(), gram, stop)?,
                _ => {}
            }
        }
        let column = |j: usize, entries: &mut [f64]| {
            entries.fill(0.0);
            entries[0] = diagonal[j];
            for (factor, matrix) in &in_place {
                Columns::new(matrix, &[j], &[0.0]).add_rows(j..diagonal.len(), &[*factor], entries);
            }
            for (term, (factor, gram)) in terms.iter().zip(&self.grams) {
                if gram.size() > 0 {
                    axpy(term.scale * factor, &gram.column(j)[j..], entries);
                }
            }
        };
        Ok(self.factor.factor(diagonal.len(), &column, tolerance, stop)?)
    }
}

/// Writes a term's normal matrix up to a factor, which it returns.
fn assemble(term: &Term, size: usize, out: &mut Square, stop: Stop) -> Result<f64> {
    if let Body::Dense(dense) = &term.body {
        let (factor, matrix) = dense.source.matrix(stop)?;
        let ones = if term.weights.is_empty() { vec![1.0; dense.rows] } else { Vec::new() };
        let weights = if ones.is_empty() { &term.weights } else { &ones };
        gram(&matrix, weights, dense.is_transposed, out, stop)?;
        return Ok(factor * factor);
    }
    out.resize(size);
    (0..size).for_each(|j| out.column_mut(j)[j..].fill(0.0));
    let Some(entries) = term.body.as_sparse().filter(|_| !term.is_hessian) else {
        term.body.visit(stop, |i, j, value| out.column_mut(i)[j] = value)?;
        return Ok(1.0);
    };
    for i in 0..entries.rows() {
        if i % 1024 == 0 && stop() {
            return Err(fenchel_core::Error::Cancelled);
        }
        let (indices, values) = entries.row(i);
        for (k, (&j, value)) in indices.iter().zip(values).enumerate() {
            let (column, weighted) = (out.column_mut(j as usize), term.weight(i) * value);
            indices[k..]
                .iter()
                .zip(&values[k..])
                .for_each(|(&l, other)| column[l as usize] += weighted * other);
        }
    }
    Ok(1.0)
}
