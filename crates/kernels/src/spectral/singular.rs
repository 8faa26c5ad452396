use faer::Par;
use faer::linalg::evd::ComputeEigenvectors;
use faer::linalg::svd::{self, ComputeSvdVectors};
use faer::prelude::*;

use super::eigen::Eigen;
use super::{Stack, product, unit_of};
use crate::{Real, array, memory};

/// Through the Gram matrix, a change to singular values as small as σ has a relative error of
/// ε‖X‖/σ. This is the most that ‖X‖/σ may be, for a result in `f64` and in `f32`.
const GRAM_REACH: [f64; 2] = [4096.0, 1e6];

/// Holds one row-major matrix, and changes its singular values.
#[derive(Debug)]
pub struct Singular {
    shape: (usize, usize),
    entries: Vec<f64>,
    /// What the held entries have been multiplied by.
    unit: f64,
    gram_reach: f64,
    state: State,
    values: Vec<f64>,
    gram: Option<Eigen>,
    left: Mat<f64>,
    right: Mat<f64>,
    stack: Stack,
}

/// What is known of the held matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum State {
    Entries,
    Values,
    GramVectors,
    Vectors,
}

/// The matrix, or its transpose if that is taller.
fn tall((rows, columns): (usize, usize), entries: &mut [f64]) -> MatMut<'_, f64> {
    let matrix = MatMut::from_row_major_slice_mut(entries, rows, columns);
    if rows > columns { matrix } else { matrix.transpose_mut() }
}

impl Singular {
    /// Both sides are at least one.
    pub fn new(rows: usize, columns: usize) -> Self {
        Self {
            shape: (rows, columns),
            entries: memory::zeros(rows * columns),
            unit: 1.0,
            gram_reach: 0.0,
            state: State::Entries,
            values: vec![0.0; rows.min(columns)],
            gram: None,
            left: Mat::new(),
            right: Mat::new(),
            stack: Stack::default(),
        }
    }

    /// Takes a matrix. `None` if an entry is not finite.
    pub fn load<T: Real>(&mut self, x: &[T]) -> Option<&mut Self> {
        let unit = unit_of(x)?;
        let is_held = |(held, x): (&f64, &T)| *held == unit * x.to_f64();
        let is_known = self.state == State::Values && unit == self.unit;
        if !(is_known && self.entries.iter().zip(x).all(is_held)) {
            self.entries.iter_mut().zip(x).for_each(|(held, x)| *held = unit * x.to_f64());
            (self.unit, self.state) = (unit, State::Entries);
        }
        self.gram_reach = GRAM_REACH[usize::from(T::EPSILON > f64::EPSILON)];
        Some(self)
    }

    /// The singular values, largest first. For the same matrix again they cost nothing.
    pub fn values(&mut self) -> Option<&[f64]> {
        if self.state != State::Values {
            self.factor(ComputeSvdVectors::No)?;
            self.state = State::Values;
        }
        Some(&self.values)
    }

    /// The largest singular value.
    pub fn largest(&mut self) -> Option<f64> {
        self.factor_gram(ComputeEigenvectors::No)?;
        self.state = State::Entries;
        Some(self.values[0])
    }

    /// The least singular value that [`Self::decompose_quickly`] resolves.
    pub fn resolution(&self) -> f64 {
        array::norm(&self.entries) / self.gram_reach / self.unit
    }

    /// The singular values, largest first, to change before [`Self::recompose`].
    pub fn decompose(&mut self) -> Option<&mut [f64]> {
        self.factor(ComputeSvdVectors::Thin)?;
        self.state = State::Vectors;
        Some(&mut self.values)
    }

    /// The same from the smaller Gram matrix. Those under the [resolution](Self::resolution) are
    /// rough, and must all be set to zero.
    pub fn decompose_quickly(&mut self) -> Option<&mut [f64]> {
        self.factor_gram(ComputeEigenvectors::Yes)?;
        self.state = State::GramVectors;
        Some(&mut self.values)
    }

    /// The matrix with the singular values as they were left, up to the first that is not positive.
    pub fn recompose(&mut self) -> &[f64] {
        let rank = self.values.iter().take_while(|&&value| value > 0.0).count();
        let matrix = tall(self.shape, &mut self.entries);
        let scale = |column: &mut [f64], factor: f64| column.iter_mut().for_each(|u| *u *= factor);
        let right = match (self.state, &mut self.gram) {
            (State::GramVectors, Some(gram)) => {
                let (order, new) = (self.values.len(), &mut self.values[..rank]);
                new.iter_mut().zip(gram.values.iter().rev()).for_each(|(s, old)| *s /= old.sqrt());
                new.reverse();
                self.left.resize_with(matrix.nrows(), order, |_, _| 0.0);
                let right = gram.leading_vectors(rank).0.into_const();
                product::multiply(self.left.subcols_mut(0, rank), matrix.rb(), right);
                right
            }
            _ => self.right.subcols(0, rank),
        };
        (0..rank).for_each(|j| scale(self.left.col_as_slice_mut(j), self.values[j]));
        product::multiply(matrix, self.left.subcols(0, rank), right.transpose());
        self.state = State::Entries;
        &self.entries
    }

    fn factor(&mut self, vectors: ComputeSvdVectors) -> Option<()> {
        self.state = State::Entries;
        let matrix = tall(self.shape, &mut self.entries).into_const();
        let (m, n) = matrix.shape();
        let (left, right) = (vectors == ComputeSvdVectors::Thin)
            .then(|| {
                self.left.resize_with(m, n, |_, _| 0.0);
                self.right.resize_with(n, n, |_, _| 0.0);
                (self.left.as_mut(), self.right.as_mut())
            })
            .unzip();
        let need = svd::svd_scratch::<f64>(m, n, vectors, vectors, Par::Seq, default());
        let values = ColMut::from_slice_mut(&mut self.values).as_diagonal_mut();
        svd::svd(matrix, values, left, right, Par::Seq, self.stack.holding(need), default())
            .ok()?;
        self.values.iter_mut().for_each(|value| *value /= self.unit);
        Some(())
    }

    fn factor_gram(&mut self, vectors: ComputeEigenvectors) -> Option<()> {
        let gram = self.gram.get_or_insert_with(|| Eigen::new(self.values.len()));
        let matrix = tall(self.shape, &mut self.entries).into_const();
        product::square(gram.matrix.as_mut(), matrix.transpose());
        gram.solve(vectors)?;
        for (value, square) in self.values.iter_mut().zip(gram.values.iter().rev()) {
            *value = square.max(0.0).sqrt() / self.unit;
        }
        Some(())
    }
}
