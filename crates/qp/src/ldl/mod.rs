//! K = LDLᵀ for a sparse quasi-definite K, which has such a factor in any order (Vanderbei, 1995).
//!
//! One left-looking algorithm serves sparse and dense matrices. Columns with much the same pattern
//! form a node, and large nodes work by matrix products. Unlike a library's factorization it can
//! be interrupted, and it makes a node of columns that are not coupled, as dense constraints are.
//! The kernels' Cholesky factors serve the dense systems, but cannot take negative pivots.

mod flat;
mod numeric;
mod order;
mod solve;
mod symbolic;

use std::sync::Arc;

use fenchel_kernels::Scratch;

pub use symbolic::Symbolic;

/// The places of a symmetric matrix's entries below the diagonal, by rows whose indices increase.
#[derive(Clone, PartialEq)]
pub struct Triangle {
    offsets: Vec<u32>,
    indices: Vec<u32>,
}

impl Triangle {
    /// Gathers rows of indices and values into a pattern, and the values in its order.
    pub fn gather<'a>(rows: impl Iterator<Item = (&'a [u32], &'a [f64])>) -> (Self, Vec<f64>) {
        let (mut offsets, mut indices, mut values) = (vec![0], Vec::new(), Vec::new());
        for (row_indices, row_values) in rows {
            indices.extend_from_slice(row_indices);
            values.extend_from_slice(row_values);
            offsets.push(indices.len() as u32);
        }
        (Self { offsets, indices }, values)
    }

    fn size(&self) -> usize {
        self.offsets.len() - 1
    }

    /// Calls `visit(row, column)` on each entry in turn.
    fn visit(&self, mut visit: impl FnMut(usize, usize)) {
        for (row, span) in self.offsets.windows(2).enumerate() {
            let columns = &self.indices[span[0] as usize..span[1] as usize];
            columns.iter().for_each(|&column| visit(row, column as usize));
        }
    }
}

/// A factor. It takes its memory when it is first computed.
pub struct Ldl {
    pub symbolic: Arc<Symbolic>,
    /// Each node's columns, with D in place of the unit diagonal.
    lower: Vec<f64>,
    inverse_pivots: Vec<f64>,
    permuted: Vec<f64>,
    gathered: Vec<f64>,
    spaces: Scratch<numeric::Space>,
}

impl Ldl {
    pub fn new(symbolic: Arc<Symbolic>) -> Self {
        let [inverse_pivots, permuted, gathered] = [(); 3].map(|()| vec![0.0; symbolic.size()]);
        let (lower, spaces) = (Vec::new(), Scratch::new());
        Self { symbolic, lower, inverse_pivots, permuted, gathered, spaces }
    }
}
