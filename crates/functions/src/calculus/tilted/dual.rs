//! The conjugate: a shift of f* under a slope, and its Moreau envelope under a weight.

use fenchel_core::{Conjugate, Function, Result};
use fenchel_kernels::{Real, array};

use super::Tilted;
use crate::accuracy::slack;
use crate::calculus::map::Map;
use crate::calculus::{offered, shrinking};
use crate::rounding::forgiving;
use crate::tiles::{self, view};

impl<T: Real> Tilted<'_, T> {
    fn dual_map(&self) -> Map<'_> {
        Map { stretch: 1.0, shift: &self.slope }
    }

    /// `evaluate`(f, u − slope), which rounding may have left just outside the domain of f*.
    fn evaluate(
        &self,
        u: &[T],
        evaluate: impl Fn(&dyn Conjugate<T>, &[T]) -> Result<f64>,
    ) -> Result<f64> {
        let inner = offered(self.inner.as_conjugate())?;
        self.dual_map().read(u, &self.scratch, |w| {
            let size = || array::norm(u) + array::norm(w);
            forgiving(w, &self.scratch, size, |w| inner.project_dual(w), |w| evaluate(inner, w))
        })
    }

    /// Calls `action` on the point where the supremum that defines the conjugate is reached.
    fn at_supremum(&self, u: &[T], action: impl FnOnce(&mut [T]) -> Result<f64>) -> Result<f64> {
        self.scratch.with_slice(u.len(), |best| {
            let step = 1.0 / self.weight;
            tiles::update(best, [&view(u), &self.centre], move |_, [u, centre]| centre + step * u);
            offered(self.inner.as_prox())?.prox(best, step)?;
            action(best)
        })
    }

    /// u is split into a subgradient of f at `best` and the rest, and each part has its own gap.
    fn split_gap(&self, inner: &dyn Conjugate<T>, x: &[T], u: &[T], best: &mut [T]) -> Result<f64> {
        let (weight, share, u) = (self.weight, best, view(u));
        tiles::update(share, [&u, &self.centre], move |best, [u, centre]| {
            u - weight * (best - centre)
        });
        inner.project_dual(share)?;
        let rest = tiles::sum(x, [&u, &view(share), &self.centre], move |x, [u, share, centre]| {
            (u - share - weight * (x - centre)).powi(2)
        });
        Ok(inner.young_gap(x, share)? + 0.5 * rest / weight)
    }
}

impl<T: Real> Conjugate<T> for Tilted<'_, T> {
    fn conjugate(&self, u: &[T]) -> Result<f64> {
        match self.weight {
            0.0 => self.evaluate(u, |inner, w| inner.conjugate(w)),
            _ => self.at_supremum(u, |best| Ok(array::dot(u, best) - self.value(best)?)),
        }
    }

    fn young_gap(&self, x: &[T], u: &[T]) -> Result<f64> {
        let gap = match self.inner.as_conjugate() {
            _ if self.weight == 0.0 => return self.evaluate(u, |inner, w| inner.young_gap(x, w)),
            Some(inner) => self.at_supremum(u, |best| self.split_gap(inner, x, u, best))?,
            None => f64::INFINITY,
        };
        match gap.is_finite() {
            true => Ok(gap),
            false => Ok(self.value(x)? + self.conjugate(u)? - array::dot(u, x)),
        }
    }

    fn project_dual(&self, u: &mut [T]) -> Result<()> {
        if self.weight > 0.0 {
            return Ok(());
        }
        let inner = offered(self.inner.as_conjugate())?;
        self.dual_map().edit(u, &self.scratch, |w| inner.project_dual(w))
    }

    fn gauge(&self, u: &[T]) -> Result<f64> {
        if self.weight > 0.0 {
            return Ok(0.0);
        }
        shrinking::gauge(u, &self.scratch, |u| {
            self.evaluate(u, |inner, w| {
                Ok(if inner.gauge(w)? <= 1.0 + 2.0 * slack::<T>() { 0.0 } else { f64::INFINITY })
            })
        })
    }
}
