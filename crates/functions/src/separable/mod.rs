//! Sums of a scalar function over the entries, with every capability that it allows.

mod capabilities;
mod loops;
mod recipe;
mod rows;

use std::sync::Arc;

use fenchel_kernels::{Real, Values};
use loops::{Constants, Loop};
use recipe::Sum;
pub(crate) use recipe::{Parameters, Recipe};

use crate::rounding::rounding;
use crate::tiles::{Pass, Reduction, view};

/// factor·Σ φᵢ(xᵢ − shiftᵢ)
#[derive(Clone, Debug)]
pub(crate) struct Separable<'a> {
    name: &'static str,
    sum: Arc<Sum<'a>>,
    factor: f64,
    shift: Arc<Values<'a>>,
}

impl Separable<'_> {
    fn length(&self) -> Option<usize> {
        self.sum.parameters.length().or(self.shift.length())
    }

    fn is_shifted(&self) -> bool {
        !matches!(*self.shift, Values::Uniform(0.0))
    }

    /// Runs a loop on the operands x and u that it takes, and returns its reduced terms.
    fn run<T: Real>(
        &self,
        run: Loop,
        operands: [Option<&[T]>; 2],
        out: &mut [T],
        reduction: Reduction,
    ) -> f64 {
        self.run_with_step(run, 1.0, operands, out, reduction)
    }

    /// The same for a prox, where u holds the factors on the step: ones unless they are given.
    fn run_with_step<T: Real>(
        &self,
        run: Loop,
        step: f64,
        [x, u]: [Option<&[T]>; 2],
        out: &mut [T],
        reduction: Reduction,
    ) -> f64 {
        let length = x.or(u).map_or(out.len(), <[T]>::len);
        let (x, u) = (x.map(view), u.map_or(Values::Uniform(1.0), view));
        let [first, second] = &self.sum.parameters.0;
        let columns = [x.as_ref(), Some(&u), Some(&*self.shift), Some(first), Some(second)];
        let is_shifted = self.is_shifted();
        let constants =
            Constants { factor: self.factor, step, is_shifted, rounding: rounding::<T>() };
        Pass { run: &|tile| run(tile, constants), columns, reduction }.over(0..length, out)
    }
}

/// Declares a public function that is a [`Separable`], and the scalar that it sums.
macro_rules! separable {
    ($(#[$doc:meta])* $name:ident $(, $($rest:tt)+)?) => {
        separable!($(#[$doc])* $name as stringify!($name) $(, $($rest)+)?);
    };
    ($(#[$doc:meta])* $name:ident as $label:expr, sums $scalar:ident { $($field:ident),* }) => {
        separable!($(#[$doc])* $name as $label);

        #[derive(Clone, Copy)]
        struct $scalar { $($field: f64),* }

        impl From<[f64; 2]> for $scalar {
            #[inline(always)]
            fn from([$($field,)* ..]: [f64; 2]) -> Self {
                Self { $($field),* }
            }
        }
    };
    ($(#[$doc:meta])* $name:ident as $label:expr) => {
        $(#[$doc])*
        #[derive(Clone, Debug)]
        pub struct $name<'a>($crate::separable::Separable<'a>);

        impl<'a, S: $crate::scalar::Scalar> From<Recipe<'a, S>> for $name<'a> {
            fn from(recipe: Recipe<'a, S>) -> Self {
                Self(recipe.named($label))
            }
        }

        impl<T: fenchel_kernels::Real> fenchel_core::Function<T> for $name<'_> {
            fenchel_core::forward_function!(T, this => &this.0);
        }
    };
}
pub(crate) use separable;
