//! Sums of functions of disjoint slices.

use std::ops::Range;

use fenchel_core::{
    Conjugate, Curvature, Domain, Error, Form, Function, HalfQuadratic, Hessian, Properties, Prox,
    Result, RowLoss, SeparableProx, Smooth, Subgradient,
};
use fenchel_kernels::{Real, Scratch, array};

use super::{Calculus, SharedFunction, form, offered, project};
use crate::Linear;
use crate::accuracy::slack;

/// Σⱼ fⱼ(x\[sliceⱼ\]) over slices that do not overlap. Entries outside them are free.
pub struct SeparableSum<'a, T: Real> {
    /// They follow each other without gaps.
    parts: Vec<(SharedFunction<'a, T>, Range<usize>)>,
    scratch: Scratch<Vec<T>>,
}

impl<'a, T: Real> SeparableSum<'a, T> {
    /// A function of `length` entries. The slices may come in any order.
    pub fn new(
        length: usize,
        parts: impl IntoIterator<Item = (SharedFunction<'a, T>, Range<usize>)>,
    ) -> Result<Self> {
        let mut given: Vec<_> = parts.into_iter().collect();
        given.sort_by_key(|(_, slice)| slice.start);
        let (mut parts, mut end) = (Vec::new(), 0);
        let free = |slice: Range<usize>| Linear::new(0.0).map(|zero| (zero.shared(), slice));
        for (function, slice) in given {
            let fault = match function.dimension() {
                _ if slice.is_empty() => "is empty".into(),
                _ if slice.start < end => "overlaps another".into(),
                _ if slice.end > length => format!("passes the end of {length} entries"),
                Some(needs) if needs != slice.len() => format!("does not have {needs} entries"),
                _ => String::new(),
            };
            if !fault.is_empty() {
                let reason = format!("the slice {slice:?} of {} {fault}", function.name());
                return Err(Error::invalid("parts", reason));
            }
            function.check_length(slice.len())?;
            parts.push(free(end..slice.start)?);
            end = slice.end;
            parts.push((function, slice));
        }
        parts.push(free(end..length)?);
        parts.retain(|(_, slice)| !slice.is_empty());
        Ok(Self { parts, scratch: Scratch::new() })
    }

    fn parts(&self) -> impl Iterator<Item = (&dyn Function<T>, Range<usize>)> {
        self.parts.iter().map(|(function, slice)| (&**function as &dyn Function<T>, slice.clone()))
    }

    /// The loss that entry `i` belongs to, and its place there.
    fn owner(&self, i: usize) -> Option<(&dyn RowLoss, usize)> {
        let (function, slice) =
            self.parts.get(self.parts.partition_point(|part| part.1.end <= i))?;
        Some((function.as_row_loss()?, i - slice.start))
    }

    /// Itself, if every part passes `test`.
    fn if_all(&self, test: impl Fn(&dyn Function<T>) -> bool) -> Option<&Self> {
        self.parts().all(|(function, _)| test(function)).then_some(self)
    }
}

impl<T: Real> Function<T> for SeparableSum<'_, T> {
    fn name(&self) -> String {
        "SeparableSum".into()
    }

    fn dimension(&self) -> Option<usize> {
        Some(self.parts.last().map_or(0, |(_, slice)| slice.end))
    }

    fn value(&self, x: &[T]) -> Result<f64> {
        self.parts().map(|(f, slice)| f.value(&x[slice])).sum()
    }

    fn properties(&self) -> Properties {
        let common = |a: Properties, b: Properties| Properties {
            convex: a.convex && b.convex,
            strong_convexity: a.strong_convexity.min(b.strong_convexity),
            indicator: a.indicator && b.indicator,
            bounded_below: a.bounded_below && b.bounded_below,
            coercive: a.coercive && b.coercive,
            opaque: a.opaque || b.opaque,
        };
        self.parts().map(|(f, _)| f.properties()).reduce(common).unwrap_or_default()
    }

    fn form(&self, _: usize) -> Option<Form<'_, T>> {
        let ramps = self.parts().map(|(f, slice)| match f.form(slice.len())? {
            Form::Ramps(ramps) => Some((ramps, slice.len())),
            _ => None,
        });
        Some(Form::Ramps(form::of_slices(&ramps.collect::<Option<Vec<_>>>()?)))
    }

    fn as_smooth(&self) -> Option<&dyn Smooth<T>> {
        Some(self.if_all(|f| f.as_smooth().is_some())?)
    }

    fn as_subgradient(&self) -> Option<&dyn Subgradient<T>> {
        let is_sloped =
            |f: &dyn Function<T>| f.as_smooth().is_some() || f.as_subgradient().is_some();
        let is_kinked = self.properties().convex && self.as_smooth().is_none();
        Some(self.if_all(is_sloped).filter(|_| is_kinked && self.as_domain().is_none())?)
    }

    fn as_row_loss(&self) -> Option<&dyn RowLoss> {
        Some(self.if_all(|f| f.as_row_loss().is_some_and(|loss| loss.outputs() == 1))?)
    }

    fn as_prox(&self) -> Option<&dyn Prox<T>> {
        Some(self.if_all(|f| f.as_prox().is_some())?)
    }

    fn as_conjugate(&self) -> Option<&dyn Conjugate<T>> {
        Some(self.if_all(|f| f.as_conjugate().is_some())?)
    }

    fn as_domain(&self) -> Option<&dyn Domain<T>> {
        self.parts().any(|(f, _)| f.as_domain().is_some()).then_some(self)
    }
}

impl<T: Real> RowLoss for SeparableSum<'_, T> {
    fn slopes_at(&self, row: usize, z: &[f64], slopes: &mut [f64]) {
        if let Some((loss, row)) = self.owner(row) {
            loss.slopes_at(row, z, slopes);
        }
    }

    fn curvature_bound_at(&self, row: usize) -> Option<f64> {
        self.owner(row).and_then(|(loss, row)| loss.curvature_bound_at(row))
    }
}

impl<T: Real> Smooth<T> for SeparableSum<'_, T> {
    fn gradient(&self, x: &[T], gradient: &mut [T]) -> Result<f64> {
        self.subgradient(x, gradient)
    }

    fn lipschitz(&self) -> Option<f64> {
        self.parts().try_fold(0.0, |most, (f, _)| Some(f.as_smooth()?.lipschitz()?.max(most)))
    }

    fn hessian(&self) -> Option<Hessian<'_, T>> {
        let diagonals = self.parts().map(|(f, slice)| match f.as_smooth()?.hessian()? {
            Hessian::Diagonal(entries) => Some((entries, slice.len())),
            Hessian::Operator(..) => None,
        });
        let diagonals = diagonals.collect::<Option<Vec<_>>>()?;
        Some(Hessian::Diagonal(form::joined(diagonals.iter().map(|(entries, n)| (entries, *n)))))
    }

    fn as_curvature(&self) -> Option<&dyn Curvature<T>> {
        Some(self.if_all(|f| f.as_smooth().and_then(Smooth::as_curvature).is_some())?)
    }

    fn as_half_quadratic(&self) -> Option<&dyn HalfQuadratic<T>> {
        let has_majorant =
            |f: &dyn Smooth<T>| f.as_half_quadratic().is_some() || f.lipschitz().is_some();
        Some(self.if_all(|f| f.as_smooth().is_some_and(has_majorant))?)
    }
}

impl<T: Real> Curvature<T> for SeparableSum<'_, T> {
    fn curvatures(&self, x: &[T], curvatures: &mut [T]) -> Result<()> {
        self.parts().try_for_each(|(f, slice)| {
            let part = offered(f.as_smooth().and_then(Smooth::as_curvature))?;
            part.curvatures(&x[slice.clone()], &mut curvatures[slice])
        })
    }
}

impl<T: Real> HalfQuadratic<T> for SeparableSum<'_, T> {
    fn weights(&self, x: &[T], weights: &mut [T]) -> Result<()> {
        self.parts().try_for_each(|(f, slice)| {
            let (part, weights) = (offered(f.as_smooth())?, &mut weights[slice.clone()]);
            match part.as_half_quadratic() {
                Some(part) => part.weights(&x[slice], weights),
                None => offered(part.lipschitz()).map(|bound| weights.fill(T::from_f64(bound))),
            }
        })
    }
}

impl<T: Real> Subgradient<T> for SeparableSum<'_, T> {
    fn subgradient(&self, x: &[T], subgradient: &mut [T]) -> Result<f64> {
        let values = self.parts().map(|(f, slice)| {
            let (x, out) = (&x[slice.clone()], &mut subgradient[slice]);
            match f.as_smooth() {
                Some(part) => part.gradient(x, out),
                None => offered(f.as_subgradient())?.subgradient(x, out),
            }
        });
        values.sum()
    }
}

impl<T: Real> Prox<T> for SeparableSum<'_, T> {
    fn prox(&self, v: &mut [T], step: f64) -> Result<()> {
        self.parts().try_for_each(|(f, slice)| offered(f.as_prox())?.prox(&mut v[slice], step))
    }

    fn as_separable(&self) -> Option<&dyn SeparableProx<T>> {
        Some(self.if_all(|f| f.as_prox().and_then(Prox::as_separable).is_some())?)
    }
}

impl<T: Real> SeparableProx<T> for SeparableSum<'_, T> {
    fn prox_each(&self, v: &mut [T], step: f64, factors: &[T]) -> Result<()> {
        self.parts().try_for_each(|(f, slice)| {
            let part = offered(f.as_prox().and_then(Prox::as_separable))?;
            part.prox_each(&mut v[slice.clone()], step, &factors[slice])
        })
    }
}

impl<T: Real> Domain<T> for SeparableSum<'_, T> {
    fn project(&self, x: &mut [T]) -> Result<()> {
        self.parts().try_for_each(|(f, slice)| project(f, &mut x[slice]))
    }
}

impl<T: Real> Conjugate<T> for SeparableSum<'_, T> {
    fn conjugate(&self, u: &[T]) -> Result<f64> {
        self.parts().map(|(f, slice)| offered(f.as_conjugate())?.conjugate(&u[slice])).sum()
    }

    fn young_gap(&self, x: &[T], u: &[T]) -> Result<f64> {
        self.parts().map(|(f, s)| offered(f.as_conjugate())?.young_gap(&x[s.clone()], &u[s])).sum()
    }

    fn project_dual(&self, u: &mut [T]) -> Result<()> {
        self.parts()
            .try_for_each(|(f, slice)| offered(f.as_conjugate())?.project_dual(&mut u[slice]))
    }

    fn gauge(&self, u: &[T]) -> Result<f64> {
        let mut most = 0.0;
        for (f, slice) in self.parts() {
            let gauge = offered(f.as_conjugate())?.gauge(&u[slice])?;
            most = if gauge > most || gauge.is_nan() { gauge } else { most };
        }
        // Shrinking can take a part out of a domain that does not hold zero.
        for (f, slice) in self.parts().filter(|(f, _)| most > 1.0 && !f.properties().bounded_below)
        {
            let gauge = self.scratch.with_slice(slice.len(), |shrunk| {
                array::assign(shrunk, [&u[slice]], move |[u]| u / most);
                offered(f.as_conjugate())?.gauge(shrunk)
            })?;
            if gauge > 1.0 + 2.0 * slack::<T>() {
                return Ok(f64::INFINITY);
            }
        }
        Ok(most)
    }
}
