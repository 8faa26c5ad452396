use fenchel_core::Result;
use fenchel_kernels::Real;
use fenchel_kernels::spectral::Singular;

use super::{Rectangles, round_into};
use crate::accuracy::{settle, slack};
use crate::norms::{Norm, norm_function};

/// The sum of a matrix's singular values.
#[derive(Clone, Debug)]
pub struct Nuclear {
    matrices: Rectangles,
    /// Kept apart, where the value and the gap at one point share a decomposition.
    valued: Rectangles,
}

norm_function!(Nuclear);

impl Nuclear {
    /// For row-major matrices of this shape.
    pub fn new(rows: usize, columns: usize) -> Result<Self> {
        let matrices = Rectangles::new(rows, columns)?;
        Ok(Self { valued: matrices.clone(), matrices })
    }
}

/// The matrix with `threshold` taken off each singular value.
fn shrunk(matrix: &mut Singular, threshold: f64) -> Option<&[f64]> {
    let values = match threshold >= matrix.resolution() {
        true => matrix.decompose_quickly()?,
        false => matrix.decompose()?,
    };
    values.iter_mut().for_each(|value| *value -= threshold);
    Some(matrix.recompose())
}

impl<T: Real> Norm<T> for Nuclear {
    fn length(&self) -> Option<usize> {
        Some(self.matrices.length())
    }

    fn norm(&self, x: &[T]) -> f64 {
        self.valued.with(x, |_, matrix| Some(matrix.values()?.iter().sum())).unwrap_or(f64::NAN)
    }

    fn dual_norm(&self, u: &[T]) -> f64 {
        self.matrices.with(u, |_, matrix| matrix.largest()).unwrap_or(f64::NAN)
    }

    fn dual_rounding(&self, _u: &[T]) -> f64 {
        slack::<T>() * (self.matrices.rows.min(self.matrices.columns) as f64).sqrt()
    }

    fn align(&self, x: &[T], u: &mut [T]) -> f64 {
        let mut norm = f64::NAN;
        u.copy_from_slice(x);
        self.matrices.change(u, |u, matrix| {
            let values = matrix.decompose()?;
            norm = values.iter().sum();
            let rounding = T::EPSILON * values[0];
            values.iter_mut().for_each(|value| *value = f64::from(*value > rounding));
            round_into(u, matrix.recompose());
            Some(())
        });
        norm
    }

    fn shrink(&self, v: &mut [T], step: f64) {
        self.matrices.change(v, |v, matrix| shrunk(matrix, step).map(|prox| round_into(v, prox)));
    }

    fn clip(&self, u: &mut [T]) -> Result<()> {
        settle(u, |u| {
            self.matrices.change(u, |u, matrix| {
                let entries = u.iter_mut().zip(shrunk(matrix, 1.0)?);
                entries.for_each(|(u, excess)| *u = T::from_f64(u.to_f64() - excess));
                Some(())
            });
            Ok(())
        })
    }
}
