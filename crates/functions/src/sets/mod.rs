//! Indicators of sets that couple their entries: zero on the set, and infinite elsewhere.

mod affine;
mod half_space;
mod l1_ball;
mod l2_ball;
mod second_order_cone;
mod simplex;
mod sparsity;
pub(crate) mod water_level;

use fenchel_core::{Error, Form, Result};
use fenchel_kernels::Real;

use crate::parameter::nonnegative;

pub use affine::Affine;
pub use half_space::HalfSpace;
pub use l1_ball::L1Ball;
pub use l2_ball::L2Ball;
pub use second_order_cone::SecondOrderCone;
pub use simplex::Simplex;
pub use sparsity::SparsityAtMost;

/// A closed set that is not empty. [`set_function`] derives every capability from it.
pub(crate) trait Set<T: Real> {
    /// Whether it fits in a ball.
    const IS_BOUNDED: bool = false;

    /// The length of its points, if that is fixed.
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

    /// Whether `x` is within rounding of it.
    fn contains(&self, x: &[T]) -> Result<bool>;

    /// x ← its nearest point
    fn enter(&self, x: &mut [T]) -> Result<()>;
}

/// The conjugate of a convex set's indicator is its support function, which is finite on a cone:
/// the barrier cone. The defaults are those of a bounded set, for which that is everything.
pub(crate) trait ConvexSet<T: Real>: Set<T> {
    /// The greatest uᵀx on the set, for u in the barrier cone. It is zero if the set is a cone.
    fn support(&self, u: &[T]) -> f64;

    /// Whether `u` is within rounding of the barrier cone.
    fn barrier_contains(&self, _u: &[T]) -> Result<bool> {
        Ok(true)
    }

    /// u ← the nearest point of the barrier cone
    fn enter_barrier(&self, _u: &mut [T]) -> Result<()> {
        Ok(())
    }
}

/// Makes an indicator function of a [`Set`], with a conjugate if it is a [`ConvexSet`].
macro_rules! set_function {
    (convex $name:ident $(<$($life:lifetime,)? $real:ident>)?) => {
        set_function!($name $(<$($life,)? $real>)?, convex: true, conjugate: |set| Some(set));

        impl<$($($life,)?)? T: Real> fenchel_core::Conjugate<T> for $name $(<$($life,)? $real>)? {
            fn conjugate(&self, u: &[T]) -> Result<f64> {
                Ok(if self.barrier_contains(u)? { self.support(u) } else { f64::INFINITY })
            }

            fn young_gap(&self, x: &[T], u: &[T]) -> Result<f64> {
                Ok(self.support(u) - fenchel_kernels::array::dot(u, x))
            }

            fn project_dual(&self, u: &mut [T]) -> Result<()> {
                self.enter_barrier(u)
            }

            fn gauge(&self, u: &[T]) -> Result<f64> {
                Ok(if self.barrier_contains(u)? { 0.0 } else { f64::INFINITY })
            }
        }
    };
    (nonconvex $name:ident) => {
        set_function!($name, convex: false, conjugate: |_set| None);
    };
    (
        $name:ident $(<$($life:lifetime,)? $real:ident>)?,
        convex: $convex:literal,
        conjugate: |$set:ident| $conjugate:expr
    ) => {
        const _: () = {
            use fenchel_core::{Conjugate, Domain, Form, Function, Properties, Prox};

            impl<$($($life,)?)? T: Real> Function<T> for $name $(<$($life,)? $real>)? {
                fn name(&self) -> String {
                    stringify!($name).into()
                }

                fn dimension(&self) -> Option<usize> {
                    Set::<T>::length(self)
                }

                fn check_length(&self, length: usize) -> Result<()> {
                    Set::<T>::accept(self, length)
                }

                fn value(&self, x: &[T]) -> Result<f64> {
                    Ok(if self.contains(x)? { 0.0 } else { f64::INFINITY })
                }

                fn properties(&self) -> Properties {
                    Properties {
                        convex: $convex,
                        strong_convexity: 0.0,
                        indicator: true,
                        bounded_below: true,
                        coercive: <Self as Set<T>>::IS_BOUNDED,
                        opaque: false,
                    }
                }

                fn form(&self, _length: usize) -> Option<Form<'_, T>> {
                    self.formula()
                }

                fn as_prox(&self) -> Option<&dyn Prox<T>> {
                    Some(self)
                }

                fn as_conjugate(&self) -> Option<&dyn Conjugate<T>> {
                    let $set = self;
                    $conjugate
                }

                fn as_domain(&self) -> Option<&dyn Domain<T>> {
                    Some(self)
                }
            }

            impl<$($($life,)?)? T: Real> Prox<T> for $name $(<$($life,)? $real>)? {
                fn prox(&self, v: &mut [T], _step: f64) -> Result<()> {
                    self.enter(v)
                }
            }

            impl<$($($life,)?)? T: Real> Domain<T> for $name $(<$($life,)? $real>)? {
                fn project(&self, x: &mut [T]) -> Result<()> {
                    self.enter(x)
                }
            }
        };
    };
}
pub(crate) use set_function;

fn checked_radius(radius: f64) -> Result<f64> {
    nonnegative("radius", radius).map(|_| radius)
}

fn require_entries(length: usize) -> Result<()> {
    match length {
        0 => Err(Error::invalid("x", "has no entries, which leaves the set empty")),
        _ => Ok(()),
    }
}
