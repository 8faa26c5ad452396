//! f + c, for a constant c.

use fenchel_core::{
    Conjugate, Curvature, Domain, Form, Function, HalfQuadratic, Hessian, Properties, Prox, Result,
    Smooth, Subgradient,
};
use fenchel_kernels::Real;

use super::{SharedFunction, inherit, offered};

pub(super) struct Raised<'a, T: Real> {
    pub inner: SharedFunction<'a, T>,
    pub constant: f64,
}

impl<T: Real> Function<T> for Raised<'_, T> {
    inherit!(as_smooth: Smooth, as_subgradient: Subgradient, as_conjugate: Conjugate);

    fenchel_core::forward_function! { T, this => &*this.inner;
        name() -> String;
        dimension() -> Option<usize>;
        check_length(length: usize) -> Result<()>;
        form(length: usize) -> Option<Form<'_, T>>;
        as_prox() -> Option<&dyn Prox<T>>;
        as_domain() -> Option<&dyn Domain<T>>;
        as_row_loss() -> Option<&dyn fenchel_core::RowLoss>;
        as_finite_sum() -> Option<&dyn fenchel_core::FiniteSum>;
    }

    fn value(&self, x: &[T]) -> Result<f64> {
        Ok(self.inner.value(x)? + self.constant)
    }

    fn properties(&self) -> Properties {
        Properties { indicator: false, ..self.inner.properties() }
    }
}

impl<T: Real> Smooth<T> for Raised<'_, T> {
    fn gradient(&self, x: &[T], gradient: &mut [T]) -> Result<f64> {
        Ok(offered(self.inner.as_smooth())?.gradient(x, gradient)? + self.constant)
    }

    fn lipschitz(&self) -> Option<f64> {
        self.inner.as_smooth()?.lipschitz()
    }

    fn hessian(&self) -> Option<Hessian<'_, T>> {
        self.inner.as_smooth()?.hessian()
    }

    fn as_curvature(&self) -> Option<&dyn Curvature<T>> {
        self.inner.as_smooth()?.as_curvature()
    }

    fn as_half_quadratic(&self) -> Option<&dyn HalfQuadratic<T>> {
        self.inner.as_smooth()?.as_half_quadratic()
    }
}

impl<T: Real> Subgradient<T> for Raised<'_, T> {
    fn subgradient(&self, x: &[T], subgradient: &mut [T]) -> Result<f64> {
        Ok(offered(self.inner.as_subgradient())?.subgradient(x, subgradient)? + self.constant)
    }
}

impl<T: Real> Conjugate<T> for Raised<'_, T> {
    fn conjugate(&self, u: &[T]) -> Result<f64> {
        Ok(offered(self.inner.as_conjugate())?.conjugate(u)? - self.constant)
    }

    fn young_gap(&self, x: &[T], u: &[T]) -> Result<f64> {
        offered(self.inner.as_conjugate())?.young_gap(x, u)
    }

    fn project_dual(&self, u: &mut [T]) -> Result<()> {
        offered(self.inner.as_conjugate())?.project_dual(u)
    }

    fn gauge(&self, u: &[T]) -> Result<f64> {
        offered(self.inner.as_conjugate())?.gauge(u)
    }
}
