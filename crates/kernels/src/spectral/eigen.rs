use faer::linalg::evd::{self, ComputeEigenvectors, tridiag};
use faer::linalg::householder::{
    apply_block_householder_sequence_on_the_left_in_place_scratch as reflect_scratch,
    apply_block_householder_sequence_on_the_left_in_place_with_conj as reflect,
};
use faer::linalg::qr::no_pivoting::factor::recommended_block_size;
use faer::prelude::*;
use faer::{Conj, Par};

use super::Stack;
use crate::threads;

/// A symmetric eigendecomposition that forms only the eigenvectors that are asked for.
#[derive(Debug)]
pub(super) struct Eigen {
    /// The lower triangle of the input. Solving leaves reflections in it.
    pub matrix: Mat<f64>,
    /// In increasing order.
    pub values: Vec<f64>,
    factors: Mat<f64>,
    vectors: Mat<f64>,
    stacks: [Stack; 2],
}

impl Eigen {
    pub fn new(order: usize) -> Self {
        Self {
            matrix: Mat::zeros(order, order),
            values: vec![0.0; order],
            factors: Mat::zeros(recommended_block_size::<f64>(order, order), order - 1),
            vectors: Mat::new(),
            stacks: Default::default(),
        }
    }

    /// Finds the values, and prepares [`Self::leading_vectors`] if told to. `None` if it fails.
    pub fn solve(&mut self, vectors: ComputeEigenvectors) -> Option<()> {
        let n = self.values.len();
        let need = evd::self_adjoint_evd_scratch::<f64>(n, vectors, Par::Seq, default());
        let stack = self.stacks[0].holding(need);
        let (matrix, factors) = (self.matrix.as_mut(), self.factors.as_mut());
        tridiag::tridiag_in_place(matrix, factors, Par::Seq, stack, default());
        let vectors = (vectors == ComputeEigenvectors::Yes).then(|| {
            self.vectors.resize_with(n, n, |_, _| 0.0);
            self.vectors.as_mut()
        });
        evd::tridiagonal_self_adjoint_evd(
            self.matrix.diagonal(),
            self.matrix.submatrix(1, 0, n - 1, n - 1).diagonal(),
            ColMut::from_slice_mut(&mut self.values).as_diagonal_mut(),
            vectors,
            Par::Seq,
            stack,
            default(),
        )
        .ok()
    }

    /// Multiplies each eigenvector from `first` on by the root of its value.
    pub fn weigh_vectors(&mut self, first: usize) {
        for (j, value) in self.values.iter().enumerate().skip(first) {
            let root = value.sqrt();
            self.vectors.col_as_slice_mut(j).iter_mut().for_each(|entry| *entry *= root);
        }
    }

    /// The eigenvectors of the last `count` values, and the input's place, which is now free.
    /// Call it once for each solve.
    pub fn leading_vectors(&mut self, count: usize) -> (MatMut<'_, f64>, MatMut<'_, f64>) {
        let n = self.values.len();
        let mut vectors = self.vectors.subcols_mut(n - count, count);
        let (basis, factors) = (self.matrix.submatrix(1, 0, n - 1, n - 1), self.factors.as_ref());
        let transform = |vectors: MatMut<f64>, stack: &mut Stack| {
            let stack = stack.holding(reflect_scratch::<f64>(n, factors.nrows(), n));
            reflect(basis, factors, Conj::No, vectors, Par::Seq, stack);
        };
        let (left, right) = vectors.rb_mut().subrows_mut(1, n - 1).split_at_col_mut(count / 2);
        let [first, second] = &mut self.stacks;
        threads::join(n * n * count / 16, || transform(left, first), || transform(right, second));
        (vectors, self.matrix.as_mut())
    }
}
