use std::sync::Arc;

use fenchel_kernels::Real;

use crate::Function;

/// The body of an `impl Function<T>` that hands every call to another function.
#[doc(hidden)]
#[macro_export]
macro_rules! forward_function {
    ($T:ty, $this:ident => $inner:expr) => {
        $crate::forward_function! { $T, $this => $inner;
            name() -> String;
            dimension() -> Option<usize>;
            check_length(length: usize) -> $crate::Result<()>;
            value(x: &[$T]) -> $crate::Result<f64>;
            properties() -> $crate::Properties;
            form(length: usize) -> Option<$crate::Form<'_, $T>>;
            as_smooth() -> Option<&dyn $crate::Smooth<$T>>;
            as_subgradient() -> Option<&dyn $crate::Subgradient<$T>>;
            as_prox() -> Option<&dyn $crate::Prox<$T>>;
            as_conjugate() -> Option<&dyn $crate::Conjugate<$T>>;
            as_domain() -> Option<&dyn $crate::Domain<$T>>;
            as_sample_loss() -> Option<&dyn $crate::SampleLoss>;
            as_row_loss() -> Option<&dyn $crate::RowLoss>;
            as_finite_sum() -> Option<&dyn $crate::FiniteSum>;
            as_coordinate_penalty() -> Option<&dyn $crate::CoordinatePenalty>;
        }

        fn absorb<'s>(
            &self,
            factor: f64,
            shift: &std::sync::Arc<fenchel_kernels::Values<'s>>,
        ) -> Option<std::sync::Arc<dyn $crate::Function<$T> + 's>>
        where
            Self: 's,
        {
            let $this = self;
            $crate::Function::<$T>::absorb($inner, factor, shift)
        }
    };
    ($T:ty, $this:ident => $inner:expr; $($method:ident($($name:ident: $kind:ty),*) -> $output:ty;)+) => {$(
        fn $method(&self $(, $name: $kind)*) -> $output {
            let $this = self;
            $crate::Function::<$T>::$method($inner $(, $name)*)
        }
    )+};
}

impl<T: Real> Function<T> for Arc<dyn Function<T> + '_> {
    forward_function!(T, this => &**this);
}
