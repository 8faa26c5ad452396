use fenchel_core::Result;
use fenchel_kernels::spectral::Symmetric;
use fenchel_kernels::{Real, Scratch};

use super::{check_shape, spoil};
use crate::accuracy::slack;
use crate::sets::{ConvexSet, Set, set_function};

/// The symmetric matrices with no negative eigenvalue.
#[derive(Clone, Debug)]
pub struct PsdCone {
    pub(super) order: usize,
    space: Scratch<Symmetric>,
}

set_function!(convex PsdCone);

impl PsdCone {
    /// For square matrices with `order` rows, of which both triangles are given.
    pub fn new(order: usize) -> Result<Self> {
        check_shape(order, order)?;
        Ok(Self { order, space: Scratch::new() })
    }

    pub(super) fn with_space<R>(&self, action: impl FnOnce(&mut Symmetric) -> R) -> R {
        self.space.with(|| Symmetric::new(self.order), action)
    }

    /// Whether sign·X is semidefinite, and X symmetric too if the sign is positive. The polar
    /// cone holds every matrix whose symmetric part is negative semidefinite.
    fn has<T: Real>(&self, x: &[T], sign: f64) -> bool {
        self.with_space(|matrix| {
            matrix.load(x, sign).is_some_and(|[norm, skew]| {
                let rounding = slack::<T>() * norm;
                norm == 0.0 || (sign < 0.0 || skew <= rounding) && matrix.factor(rounding).is_some()
            })
        })
    }

    /// Projects on the cone, or on its polar if the sign is negative.
    fn reach<T: Real>(&self, x: &mut [T], sign: f64) {
        if self.has(x, sign) {
            return;
        }
        self.with_space(|matrix| {
            if matrix.load(x, sign).is_none() || matrix.decompose().is_none() {
                return spoil(x);
            }
            matrix.recompose();
            matrix.store(x, |entry, skew| if sign > 0.0 { entry } else { skew - entry });
        });
    }
}

impl<T: Real> Set<T> for PsdCone {
    fn length(&self) -> Option<usize> {
        Some(self.order * self.order)
    }

    fn contains(&self, x: &[T]) -> Result<bool> {
        Ok(self.has(x, 1.0))
    }

    fn enter(&self, x: &mut [T]) -> Result<()> {
        self.reach(x, 1.0);
        Ok(())
    }
}

impl<T: Real> ConvexSet<T> for PsdCone {
    fn support(&self, _u: &[T]) -> f64 {
        0.0
    }

    fn barrier_contains(&self, u: &[T]) -> Result<bool> {
        Ok(self.has(u, -1.0))
    }

    fn enter_barrier(&self, u: &mut [T]) -> Result<()> {
        self.reach(u, -1.0);
        Ok(())
    }
}
