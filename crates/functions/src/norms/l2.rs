use fenchel_core::{Form, Result};
use fenchel_kernels::{Real, array};

use super::{Norm, norm_function, share_in_ball};
use crate::accuracy::euclidean;

/// ‖x‖₂
#[derive(Clone, Copy, Debug, Default)]
pub struct L2;

norm_function!(L2);

impl<T: Real> Norm<T> for L2 {
    fn formula(&self) -> Option<Form<'_, T>> {
        Some(Form::Radial)
    }

    fn norm(&self, x: &[T]) -> f64 {
        euclidean(x)
    }

    fn dual_norm(&self, u: &[T]) -> f64 {
        euclidean(u)
    }

    fn align(&self, x: &[T], u: &mut [T]) -> f64 {
        let norm = euclidean(x);
        u.copy_from_slice(x);
        array::scale(u, if norm == 0.0 { 0.0 } else { 1.0 / norm });
        norm
    }

    fn shrink(&self, v: &mut [T], step: f64) {
        array::scale(v, 1.0 - share_in_ball(euclidean(v), step));
    }

    fn clip(&self, u: &mut [T]) -> Result<()> {
        array::scale(u, share_in_ball(euclidean(u), 1.0));
        Ok(())
    }
}
