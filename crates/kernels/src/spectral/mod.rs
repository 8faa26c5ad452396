//! Functions of a dense matrix's eigenvalues and singular values, in work space that is reused.
//!
//! Matrices are scaled by a power of two on the way in, so their units do not matter.

mod eigen;
mod product;
mod singular;
mod symmetric;

use faer::dyn_stack::{MemBuffer, MemStack, StackReq};

pub use singular::Singular;
pub use symmetric::Symmetric;

use crate::{Real, array};

/// The eigenvalues of a symmetric matrix of an `order` above one, and its eigenvectors one after
/// another. `None` if an entry is not finite.
pub fn eigenpairs(order: usize, matrix: &[f64]) -> Option<(Vec<f64>, Vec<f64>)> {
    let (unit, mut eigen) = (unit_of(matrix)?, eigen::Eigen::new(order));
    for (j, column) in matrix.chunks(order).enumerate() {
        eigen
            .matrix
            .col_as_slice_mut(j)
            .iter_mut()
            .zip(column)
            .for_each(|(out, entry)| *out = unit * entry);
    }
    eigen.solve(faer::linalg::evd::ComputeEigenvectors::Yes)?;
    let values = eigen.values.iter().map(|value| value / unit).collect();
    let vectors = eigen.leading_vectors(order).0;
    Some((values, (0..order * order).map(|at| vectors[(at % order, at / order)]).collect()))
}

/// The power of two that brings the largest entry near one, unless an entry is not finite.
fn unit_of<T: Real>(x: &[T]) -> Option<f64> {
    let size = array::max_norm(x);
    let power = f64::from_bits(size.to_bits() & f64::INFINITY.to_bits());
    size.is_finite().then(|| if power == 0.0 { 1.0 } else { 1.0 / power })
}

/// faer's temporary memory, grown on demand.
#[derive(Default)]
struct Stack(Option<MemBuffer>);

impl Stack {
    fn holding(&mut self, need: StackReq) -> &mut MemStack {
        self.0.take_if(|buffer| !MemStack::new(buffer).can_hold(need));
        MemStack::new(self.0.get_or_insert_with(|| MemBuffer::new(need)))
    }
}

impl std::fmt::Debug for Stack {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("Stack")
    }
}
