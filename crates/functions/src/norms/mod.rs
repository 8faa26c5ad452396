//! Norms and seminorms that couple their entries.

mod funnel;
mod group;
mod groups;
mod l2;
mod linf;
mod sorted;
mod taut_string;
mod variation;

use fenchel_core::{Form, Result};
use fenchel_kernels::Real;

use crate::accuracy::slack;

pub use group::GroupL2;
pub use l2::L2;
pub use linf::LInf;
pub use sorted::SortedL1;
pub use variation::TotalVariation;

/// A seminorm. [`norm_function`] derives every capability from it.
pub(crate) trait Norm<T: Real> {
    /// The length of its argument, if that is fixed.
    fn length(&self) -> Option<usize> {
        None
    }

    /// Refuses a length that it cannot take although [`Self::length`] is free.
    fn accept(&self, _length: usize) -> Result<()> {
        Ok(())
    }

    /// Its formula, if specialized methods know the kind.
    fn formula(&self) -> Option<Form<'_, T>> {
        None
    }

    /// Whether it vanishes at zero alone.
    fn is_definite(&self) -> bool {
        true
    }

    /// ‖x‖
    fn norm(&self, x: &[T]) -> f64;

    /// The greatest uᵀx with ‖x‖ ≤ 1.
    fn dual_norm(&self, u: &[T]) -> f64;

    /// How far rounding the entries of `u` may carry it out of the dual unit ball.
    fn dual_rounding(&self, _u: &[T]) -> f64 {
        slack::<T>()
    }

    /// Writes a u of the dual unit ball with uᵀx = ‖x‖, and returns ‖x‖.
    fn align(&self, x: &[T], u: &mut [T]) -> f64;

    /// The prox, for a positive step.
    fn shrink(&self, v: &mut [T], step: f64);

    /// A label for each entry, if it is a sum over the groups that share one.
    fn labels(&self, _length: usize) -> Option<Vec<usize>> {
        None
    }

    /// u ← the nearest point of the dual unit ball
    fn clip(&self, u: &mut [T]) -> Result<()>;
}

/// Makes a function of a [`Norm`]. Its conjugate is the indicator of the dual unit ball.
macro_rules! norm_function {
    ($name:ident) => {
        const _: () = {
            use fenchel_core::{Conjugate, Form, Function, Properties, Prox, Result, Subgradient};
            use fenchel_kernels::{Real, array};

            impl<T: Real> Function<T> for $name {
                fn name(&self) -> String {
                    stringify!($name).into()
                }

                fn dimension(&self) -> Option<usize> {
                    Norm::<T>::length(self)
                }

                fn check_length(&self, length: usize) -> Result<()> {
                    Norm::<T>::accept(self, length)
                }

                fn value(&self, x: &[T]) -> Result<f64> {
                    Ok(self.norm(x))
                }

                fn properties(&self) -> Properties {
                    let coercive = Norm::<T>::is_definite(self);
                    Properties { convex: true, bounded_below: true, coercive, ..Default::default() }
                }

                fn form(&self, _length: usize) -> Option<Form<'_, T>> {
                    self.formula()
                }

                fn as_subgradient(&self) -> Option<&dyn Subgradient<T>> {
                    Some(self)
                }

                fn as_prox(&self) -> Option<&dyn Prox<T>> {
                    Some(self)
                }

                fn as_conjugate(&self) -> Option<&dyn Conjugate<T>> {
                    Some(self)
                }
            }

            impl<T: Real> Subgradient<T> for $name {
                fn subgradient(&self, x: &[T], subgradient: &mut [T]) -> Result<f64> {
                    Ok(self.align(x, subgradient))
                }
            }

            impl<T: Real> Prox<T> for $name {
                fn prox(&self, v: &mut [T], step: f64) -> Result<()> {
                    if step >= f64::MIN_POSITIVE {
                        self.shrink(v, step);
                    }
                    Ok(())
                }

                fn groups(&self, length: usize) -> Option<Vec<usize>> {
                    Norm::<T>::labels(self, length)
                }
            }

            impl<T: Real> Conjugate<T> for $name {
                fn conjugate(&self, u: &[T]) -> Result<f64> {
                    let is_inside = self.dual_norm(u) <= 1.0 + self.dual_rounding(u);
                    Ok(if is_inside { 0.0 } else { f64::INFINITY })
                }

                fn young_gap(&self, x: &[T], u: &[T]) -> Result<f64> {
                    Ok(self.norm(x) - array::dot(u, x))
                }

                fn project_dual(&self, u: &mut [T]) -> Result<()> {
                    self.clip(u)
                }

                fn is_homogeneous(&self) -> bool {
                    true
                }

                fn gauge(&self, u: &[T]) -> Result<f64> {
                    let gauge = self.dual_norm(u);
                    Ok(if gauge.is_nan() { f64::INFINITY } else { gauge })
                }
            }
        };
    };
}
pub(crate) use norm_function;

/// The share of a vector of length `norm` that its projection on the ball of `radius` keeps.
#[inline(always)]
pub(crate) fn share_in_ball(norm: f64, radius: f64) -> f64 {
    let inside = if radius > 0.0 { 1.0 } else { 0.0 };
    if norm > radius { radius / norm } else { inside }
}

/// −1, 0 or 1.
#[inline(always)]
fn sign(t: f64) -> f64 {
    f64::from(t > 0.0) - f64::from(t < 0.0)
}
