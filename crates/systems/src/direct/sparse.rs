//! Sparse normal matrices.

use fenchel_core::{Error, Result};
use fenchel_kernels::Stop;
use fenchel_kernels::factor::SparseFactor;
use fenchel_kernels::vector::axpy;

use super::{Csr, Term};
use crate::{Cost, Usage};

/// The most entries in a factor, and the most multiplications: it cannot be interrupted.
const MOST_FILL: usize = 1 << 26;
const MOST_PRODUCTS: usize = 20_000_000_000;
/// The work of ordering, for each entry of the normal matrix.
const ORDERING_WORK: usize = 300;

pub(super) struct SparseNormal {
    /// The columns of each term.
    transposes: Vec<Csr>,
    /// Each term's entries on the pattern, and their sum.
    grams: Vec<Vec<f64>>,
    values: Vec<f64>,
    spread: Vec<f64>,
    pub factor: SparseFactor,
}

/// Calls `visit(i, value)` on the contributions of a term to column `j`, down to the diagonal.
#[inline]
fn visit_column(term: &Term, transpose: &Csr, j: usize, mut visit: impl FnMut(usize, f64)) {
    let mut visit_row = |(indices, values): (&[u32], &[f64]), factor: f64| {
        let entries = indices.iter().zip(values).take_while(|(i, _)| **i as usize <= j);
        entries.for_each(|(&i, value)| visit(i as usize, factor * value));
    };
    let column @ (rows, values) = transpose.row(j);
    match term.body.as_sparse().filter(|_| !term.is_hessian) {
        Some(entries) => rows.iter().zip(values).for_each(|(&r, value)| {
            visit_row(entries.row(r as usize), term.weight(r as usize) * value)
        }),
        None => visit_row(column, 1.0),
    }
}

impl SparseNormal {
    /// Gives up as soon as the ordering alone would take a good part of the `budget`.
    pub fn plan(size: usize, terms: &[Term], usage: Usage, budget: usize) -> Option<(Self, Cost)> {
        let bodies = terms.iter().map(|term| term.body.as_sparse()).collect::<Option<Vec<_>>>()?;
        let assembly = terms.iter().zip(&bodies).map(|(term, body)| {
            let pairs = if term.is_hessian { body.stored() } else { body.pairs() };
            Cost::assembly(5 * pairs + 10 * body.stored(), term.is_varying)
        });
        let assembly: Cost = assembly.sum();
        let most_entries = (budget / (4 * ORDERING_WORK)).clamp(1 << 12, MOST_FILL / 8 + 4 * size);
        if assembly.total(usage) > budget || size > most_entries {
            return None;
        }
        let transposes: Vec<Csr> = bodies.iter().map(|body| body.transposed()).collect();
        let (mut offsets, mut indices, mut seen) = (vec![0], Vec::new(), vec![usize::MAX; size]);
        for j in 0..size {
            let start = indices.len();
            let mut note = |i: usize, _| {
                if std::mem::replace(&mut seen[i], j) != j {
                    indices.push(i as u32);
                }
            };
            note(j, 0.0);
            terms
                .iter()
                .zip(&transposes)
                .for_each(|(term, transpose)| visit_column(term, transpose, j, &mut note));
            indices[start..].sort_unstable();
            offsets.push(indices.len() as u32);
            if indices.len() > most_entries {
                return None;
            }
        }
        let entries = indices.len();
        let factor = SparseFactor::analyze(offsets, indices)?;
        let (fill, products) = (factor.fill(), factor.products());
        // Short columns go through scalar loops, and long ones through matrix products.
        let arithmetic = (3 * products).min(products / 3 + 40 * fill);
        let own = Cost {
            setup: 60 * entries,
            factor: arithmetic + 30 * entries + 100 * size,
            solve: 5 * fill + 40 * size,
        };
        let (grams, values, spread) = (vec![Vec::new(); terms.len()], Vec::new(), Vec::new());
        (fill <= MOST_FILL && products <= MOST_PRODUCTS)
            .then_some((Self { transposes, grams, values, spread, factor }, own + assembly))
    }

    pub fn factor(
        &mut self,
        diagonal: &[f64],
        terms: &[Term],
        tolerance: f64,
        stop: Stop,
    ) -> Result<()> {
        let (offsets, indices) = self.factor.pattern();
        self.spread.resize(diagonal.len(), 0.0);
        self.values.clear();
        self.values.resize(indices.len(), 0.0);
        for ((term, transpose), gram) in terms.iter().zip(&self.transposes).zip(&mut self.grams) {
            if term.is_stale {
                gram.clear();
                for (j, span) in offsets.windows(2).enumerate() {
                    if j % 1024 == 0 && stop() {
                        return Err(Error::Cancelled);
                    }
                    visit_column(term, transpose, j, |i, value| self.spread[i] += value);
                    let rows = &indices[span[0] as usize..span[1] as usize];
                    gram.extend(rows.iter().map(|&i| std::mem::take(&mut self.spread[i as usize])));
                }
            }
            axpy(term.scale, gram, &mut self.values);
        }
        offsets[1..]
            .iter()
            .zip(diagonal)
            .for_each(|(&end, entry)| self.values[end as usize - 1] += entry);
        self.factor.factor(&mut self.values, tolerance);
        Ok(())
    }
}
