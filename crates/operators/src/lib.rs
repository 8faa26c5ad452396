//! The linear operators of Fenchel. Arrays of several axes are row-major and flat.

pub mod conformance;
mod matrix;
mod shape;
mod triplets;

pub use matrix::MatrixOperator;

/// Implements [`Magnitudes`](fenchel_core::Magnitudes) and both products from one method
/// `product(&self, adjoint, reading, x, out)`.
macro_rules! products {
    () => {
        fn apply(&self, x: &[T], out: &mut [T]) -> Result<()> {
            self.product(false, fenchel_kernels::Reading::Signed, x, out)
        }

        fn apply_adjoint(&self, u: &[T], out: &mut [T]) -> Result<()> {
            self.product(true, fenchel_kernels::Reading::Signed, u, out)
        }
    };
    (magnitudes of $operator:ty) => {
        impl<T: Real> fenchel_core::Magnitudes<T> for $operator {
            fn apply_magnitudes(
                &self,
                power: fenchel_core::Power,
                x: &[T],
                out: &mut [T],
            ) -> Result<()> {
                self.product(false, $crate::reading(power), x, out)
            }

            fn apply_magnitudes_adjoint(
                &self,
                power: fenchel_core::Power,
                u: &[T],
                out: &mut [T],
            ) -> Result<()> {
                self.product(true, $crate::reading(power), u, out)
            }
        }
    };
}
use products;

fn reading(power: fenchel_core::Power) -> fenchel_kernels::Reading {
    match power {
        fenchel_core::Power::First => fenchel_kernels::Reading::Absolute,
        fenchel_core::Power::Second => fenchel_kernels::Reading::Squared,
    }
}
