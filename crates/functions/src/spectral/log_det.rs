use fenchel_core::{Conjugate, Domain, Function, Properties, Prox, Result, Smooth};
use fenchel_kernels::Real;
use fenchel_kernels::spectral::Symmetric;

use super::{PsdCone, spoil};
use crate::accuracy::{euclidean, slack};

/// −ln det X for a symmetric positive definite matrix, and infinite for any other.
#[derive(Clone, Debug)]
pub struct LogDet {
    cone: PsdCone,
}

impl LogDet {
    /// For square matrices with `order` rows, of which both triangles are given.
    pub fn new(order: usize) -> Result<Self> {
        Ok(Self { cone: PsdCone::new(order)? })
    }
}

/// −ln det X, if X is in the domain. `matrix` then holds its factor.
fn factored<T: Real>(matrix: &mut Symmetric, x: &[T]) -> Option<f64> {
    matrix.load(x, 1.0).filter(|[norm, skew]| *skew <= slack::<T>() * norm)?;
    Some(-matrix.factor(0.0)?)
}

impl<T: Real> Function<T> for LogDet {
    fn name(&self) -> String {
        "LogDet".into()
    }

    fn dimension(&self) -> Option<usize> {
        Function::<T>::dimension(&self.cone)
    }

    fn value(&self, x: &[T]) -> Result<f64> {
        Ok(self.cone.with_space(|matrix| factored(matrix, x)).unwrap_or(f64::INFINITY))
    }

    fn properties(&self) -> Properties {
        Properties { convex: true, ..Properties::default() }
    }

    fn as_smooth(&self) -> Option<&dyn Smooth<T>> {
        Some(self)
    }

    fn as_prox(&self) -> Option<&dyn Prox<T>> {
        Some(self)
    }

    fn as_conjugate(&self) -> Option<&dyn Conjugate<T>> {
        Some(self)
    }

    fn as_domain(&self) -> Option<&dyn Domain<T>> {
        Some(&self.cone)
    }
}

impl<T: Real> Smooth<T> for LogDet {
    fn gradient(&self, x: &[T], gradient: &mut [T]) -> Result<f64> {
        let value = self.cone.with_space(|matrix| {
            factored(matrix, x).inspect(|_| {
                matrix.invert();
                matrix.store(gradient, |inverse, _| -inverse);
            })
        });
        Ok(value.unwrap_or(f64::INFINITY))
    }

    fn lipschitz(&self) -> Option<f64> {
        None
    }
}

impl<T: Real> Prox<T> for LogDet {
    fn prox(&self, v: &mut [T], step: f64) -> Result<()> {
        self.cone.with_space(|matrix| {
            let Some(values) = matrix.load(v, 1.0).and_then(|_| matrix.decompose()) else {
                return spoil(v);
            };
            for value in &mut *values {
                // The positive root of t² − value·t − step, without cancellation.
                let far = 0.5 * (value.abs() + value.hypot(2.0 * step.sqrt()));
                *value = if *value >= 0.0 { far } else { step / far };
            }
            // Rounding the entries would turn a smaller eigenvalue negative.
            let least = (T::EPSILON + 16.0 * f64::EPSILON) * euclidean(values);
            values.iter_mut().for_each(|value| *value = value.max(least));
            matrix.recompose();
            matrix.store(v, |entry, _| entry);
        });
        Ok(())
    }
}

/// f*(U) = −n − ln det(−(U + Uᵀ)/2)
impl<T: Real> Conjugate<T> for LogDet {
    fn conjugate(&self, u: &[T]) -> Result<f64> {
        let logarithm = self.cone.with_space(|m| m.load(u, -1.0).and_then(|_| m.factor(0.0)));
        Ok(logarithm.map_or(f64::INFINITY, |logarithm| -(self.cone.order as f64) - logarithm))
    }

    fn project_dual(&self, u: &mut [T]) -> Result<()> {
        self.cone.project_dual(u)
    }
}
