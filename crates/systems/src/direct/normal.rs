//! The factor of a sum of terms, in the cheapest of four shapes.

use fenchel_core::Result;
use fenchel_kernels::factor::Triangular;
use fenchel_kernels::{Stop, array};

use super::Term;
use super::band::BandNormal;
use super::dense::DenseNormal;
use super::sparse::SparseNormal;
use crate::{Cost, Route, Usage};

pub(crate) struct Normal<'p> {
    size: usize,
    /// The diagonal terms come last.
    pub terms: Vec<Term<'p>>,
    coupled: usize,
    /// The sum of the diagonal terms, or its inverse if there are no others.
    diagonal: Vec<f64>,
    shape: Shape,
}

enum Shape {
    Diagonal {
        is_singular: bool,
    },
    /// Packed by the first factorization.
    Band(Option<BandNormal>),
    Sparse(Box<SparseNormal>),
    Dense(DenseNormal),
}

impl<'p> Normal<'p> {
    pub fn plan(
        size: usize,
        mut terms: Vec<Term<'p>>,
        usage: Usage,
        budget: usize,
    ) -> Option<(Self, Cost)> {
        terms.sort_by_key(|term| term.is_diagonal);
        let coupled = &terms[..terms.partition_point(|term| !term.is_diagonal)];
        let (shape, cost) = if coupled.is_empty() {
            (Shape::Diagonal { is_singular: false }, Cost::solving(2 * size))
        } else if let Some(cost) = BandNormal::cost(size, coupled) {
            (Shape::Band(None), cost)
        } else {
            let dense = DenseNormal::cost(size, coupled);
            let limit = dense.map_or(budget, |cost| cost.total(usage).min(budget));
            match SparseNormal::plan(size, coupled, usage, limit)
                .filter(|(_, cost)| cost.total(usage) <= limit)
            {
                Some((sparse, cost)) => (Shape::Sparse(Box::new(sparse)), cost),
                None => (Shape::Dense(DenseNormal::default()), dense?),
            }
        };
        let cost = cost + Cost::assembly(3 * size * (1 + terms.len()), true);
        let normal = Self { size, coupled: coupled.len(), terms, diagonal: Vec::new(), shape };
        (cost.total(usage) <= budget).then_some((normal, cost))
    }

    pub fn route(&self) -> Route {
        match self.shape {
            Shape::Diagonal { .. } => Route::Diagonal,
            Shape::Band(_) | Shape::Sparse(_) => Route::Sparse,
            Shape::Dense(_) => Route::Dense,
        }
    }

    pub fn size(&self) -> usize {
        self.size
    }

    /// Factors the sum of the terms and of a diagonal `shift`, which may be empty.
    pub fn factor(&mut self, shift: &[f64], tolerance: f64, stop: Stop) -> Result<()> {
        self.diagonal.clear();
        self.diagonal.extend(shift);
        self.diagonal.resize(self.size, 0.0);
        let (coupled, diagonal) = (&self.terms[..self.coupled], &mut self.diagonal);
        self.terms[self.coupled..].iter().try_for_each(|term| term.add_diagonal(diagonal, stop))?;
        match &mut self.shape {
            Shape::Diagonal { is_singular } => *is_singular = invert(diagonal, 0.0),
            Shape::Band(band) => band
                .get_or_insert_with(|| BandNormal::new(self.size, coupled))
                .factor(diagonal, coupled, stop)?,
            Shape::Sparse(sparse) => sparse.factor(diagonal, coupled, tolerance, stop)?,
            Shape::Dense(dense) => dense.factor(diagonal, coupled, tolerance, stop)?,
        }
        self.terms.iter_mut().for_each(|term| term.is_stale = false);
        Ok(())
    }

    /// The entries of the inverse, if the matrix is diagonal.
    pub fn inverse_diagonal(&self) -> &[f64] {
        &self.diagonal
    }

    pub fn is_singular(&self) -> bool {
        match &self.shape {
            Shape::Diagonal { is_singular } => *is_singular,
            Shape::Band(band) => band.as_ref().is_some_and(|band| band.factor.is_singular()),
            Shape::Sparse(sparse) => sparse.factor.is_singular(),
            Shape::Dense(dense) => dense.factor.is_singular(),
        }
    }

    fn triangular(&mut self) -> Option<&mut dyn Triangular> {
        match &mut self.shape {
            Shape::Diagonal { .. } | Shape::Band(None) => None,
            Shape::Band(Some(band)) => Some(&mut band.factor),
            Shape::Sparse(sparse) => Some(&mut sparse.factor),
            Shape::Dense(dense) => Some(&mut dense.factor),
        }
    }

    /// b ← M⁻¹b
    pub fn solve(&mut self, b: &mut [f64]) {
        match self.triangular() {
            Some(factor) => {
                factor.forward(b);
                factor.backward(b);
            }
            None => array::update(b, [&self.diagonal], |b, [inverse]| b * inverse),
        }
    }

    /// b ← L⁻¹b, where M = LLᵀ
    pub fn whiten(&mut self, b: &mut [f64]) {
        match self.triangular() {
            Some(factor) => factor.forward(b),
            None => array::update(b, [&self.diagonal], |b, [inverse]| b * inverse.sqrt()),
        }
    }
}

/// Inverts the `values` above `floor` and zeroes the others. Says whether there were others.
pub(crate) fn invert<T: fenchel_kernels::Real>(values: &mut [T], floor: f64) -> bool {
    let [dropped] = array::sweep([], [values], move |[], [value]| {
        let is_kept = *value > floor;
        *value = if is_kept { 1.0 / *value } else { 0.0 };
        [if is_kept { 0.0 } else { 1.0 }]
    });
    dropped > 0.0
}
