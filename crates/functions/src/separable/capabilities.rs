use std::sync::Arc;

use fenchel_core::{
    Conjugate, Curvature, Domain, Form, Function, HalfQuadratic, Hessian, Properties, Prox, Result,
    RowLoss, SeparableProx, Smooth, Subgradient,
};
use fenchel_kernels::{Real, Values};

use super::Separable;
use crate::calculus::form::Motion;
use crate::calculus::offered;
use crate::tiles::Reduction;

impl<T: Real> Function<T> for Separable<'_> {
    fn name(&self) -> String {
        self.name.into()
    }

    fn dimension(&self) -> Option<usize> {
        self.length()
    }

    fn value(&self, x: &[T]) -> Result<f64> {
        Ok(self.run(self.sum.value, [Some(x), None], &mut [], Reduction::Sum))
    }

    fn properties(&self) -> Properties {
        let properties = self.sum.properties;
        Properties { strong_convexity: self.factor * properties.strong_convexity, ..properties }
    }

    fn form(&self, length: usize) -> Option<Form<'_, T>> {
        let form = match self.sum.form?(&self.sum.parameters) {
            Form::Ramps(ramps) => Form::Ramps(ramps),
            Form::Logistic { labels, weights } => Form::Logistic { labels, weights },
            Form::LogLinear { counts, slopes } => Form::LogLinear { counts, slopes },
            Form::Hyperbolic { weight, delta } => Form::Hyperbolic { weight, delta },
            Form::Cauchy { weight, delta } => Form::Cauchy { weight, delta },
            _ => return None,
        };
        Motion { factor: self.factor, stretch: 1.0, shift: &self.shift }.of(form, length)
    }

    fn as_smooth(&self) -> Option<&dyn Smooth<T>> {
        self.sum.curvatures.and(Some(self))
    }

    fn as_subgradient(&self) -> Option<&dyn Subgradient<T>> {
        self.sum.gradient.filter(|_| self.sum.curvatures.is_none()).and(Some(self))
    }

    fn as_prox(&self) -> Option<&dyn Prox<T>> {
        Some(self)
    }

    fn as_conjugate(&self) -> Option<&dyn Conjugate<T>> {
        self.sum.dual.and(Some(self))
    }

    fn as_domain(&self) -> Option<&dyn Domain<T>> {
        self.sum.project.and(Some(self))
    }

    fn as_row_loss(&self) -> Option<&dyn RowLoss> {
        self.sum.slopes.and(Some(self))
    }

    fn absorb<'s>(&self, factor: f64, shift: &Arc<Values<'s>>) -> Option<Arc<dyn Function<T> + 's>>
    where
        Self: 's,
    {
        let factor = Some(self.factor * factor).filter(|factor| factor.is_normal())?;
        let shift = match (&*self.shift, &**shift) {
            (_, Values::Uniform(0.0)) => self.shift.clone(),
            (Values::Uniform(0.0), _) => shift.clone(),
            (own, other) => Arc::new(own.combine(other, |own, other| own + other)),
        };
        Some(Arc::new(Separable { name: self.name, sum: self.sum.clone(), factor, shift }))
    }
}

impl<T: Real> Smooth<T> for Separable<'_> {
    fn gradient(&self, x: &[T], gradient: &mut [T]) -> Result<f64> {
        Ok(self.run(offered(self.sum.gradient)?, [Some(x), None], gradient, Reduction::Sum))
    }

    fn gradient_alone(&self, x: &[T], gradient: &mut [T]) -> Result<f64> {
        let run = |alone| self.run(alone, [Some(x), None], gradient, Reduction::Sum);
        if self.sum.gradient_alone.map(run) == Some(0.0) {
            Ok(0.0)
        } else {
            self.gradient(x, gradient)
        }
    }

    fn lipschitz(&self) -> Option<f64> {
        Some(self.factor * self.sum.lipschitz?)
    }

    fn hessian(&self) -> Option<Hessian<'_, T>> {
        Some(Hessian::Diagonal(self.sum.hessian.as_ref()?.map(|entry| self.factor * entry)))
    }

    fn as_curvature(&self) -> Option<&dyn Curvature<T>> {
        Some(self)
    }

    fn as_half_quadratic(&self) -> Option<&dyn HalfQuadratic<T>> {
        self.sum.weights.and(Some(self))
    }
}

impl<T: Real> Curvature<T> for Separable<'_> {
    fn curvatures(&self, x: &[T], curvatures: &mut [T]) -> Result<()> {
        self.run(offered(self.sum.curvatures)?, [Some(x), None], curvatures, Reduction::None);
        Ok(())
    }
}

impl<T: Real> HalfQuadratic<T> for Separable<'_> {
    fn weights(&self, x: &[T], weights: &mut [T]) -> Result<()> {
        self.run(offered(self.sum.weights)?, [Some(x), None], weights, Reduction::None);
        Ok(())
    }
}

impl<T: Real> Subgradient<T> for Separable<'_> {
    fn subgradient(&self, x: &[T], subgradient: &mut [T]) -> Result<f64> {
        self.gradient(x, subgradient)
    }
}

impl<T: Real> Prox<T> for Separable<'_> {
    fn prox(&self, v: &mut [T], step: f64) -> Result<()> {
        let varies = self.sum.parameters.length().is_some();
        let run = if varies { self.sum.prox_each } else { self.sum.uniform_prox };
        self.run_with_step(run, step, [None; 2], v, Reduction::None);
        Ok(())
    }

    fn as_separable(&self) -> Option<&dyn SeparableProx<T>> {
        Some(self)
    }
}

impl<T: Real> SeparableProx<T> for Separable<'_> {
    fn prox_each(&self, v: &mut [T], step: f64, factors: &[T]) -> Result<()> {
        self.run_with_step(self.sum.prox_each, step, [None, Some(factors)], v, Reduction::None);
        Ok(())
    }
}

impl<T: Real> Domain<T> for Separable<'_> {
    fn project(&self, x: &mut [T]) -> Result<()> {
        self.run(offered(self.sum.project)?, [None; 2], x, Reduction::None);
        Ok(())
    }
}

impl<T: Real> Conjugate<T> for Separable<'_> {
    fn conjugate(&self, u: &[T]) -> Result<f64> {
        Ok(self.run(offered(self.sum.dual)?.conjugate, [None, Some(u)], &mut [], Reduction::Sum))
    }

    fn young_gap(&self, x: &[T], u: &[T]) -> Result<f64> {
        Ok(self.run(offered(self.sum.dual)?.young_gap, [Some(x), Some(u)], &mut [], Reduction::Sum))
    }

    fn project_dual(&self, u: &mut [T]) -> Result<()> {
        self.run(offered(self.sum.dual)?.project, [None; 2], u, Reduction::None);
        Ok(())
    }

    fn is_homogeneous(&self) -> bool {
        self.sum.is_homogeneous && !self.is_shifted()
    }

    fn gauge(&self, u: &[T]) -> Result<f64> {
        Ok(self.run(offered(self.sum.dual)?.gauge, [None, Some(u)], &mut [], Reduction::Largest))
    }
}
