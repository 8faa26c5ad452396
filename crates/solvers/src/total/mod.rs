//! A whole sum of terms as one function, with the prox and the conjugate that its terms allow.

mod merge;
mod nested;

use fenchel_core::{
    Conjugate, Domain, Function, Problem, Properties, Prox, Result, Smooth, Status, Term,
};
use fenchel_functions::{Calculus, Linear, SharedFunction, SquaredL2};
use fenchel_kernels::{Scratch, Stop, array};

use crate::Precision;

/// The objective of `problem` as one function.
///
/// Its prox is exact if the rules of calculus give it. That of any other convex sum is a solve of
/// its own, which polls `stop`.
pub fn sum_of<'a, T: Precision>(
    problem: Problem<'a, T>,
    stop: Stop<'a>,
) -> Result<SharedFunction<'a, T>> {
    let merged =
        merge::merged(&problem)?.filter(|f| f.as_prox().is_some() || !f.properties().convex);
    Ok(merged.unwrap_or_else(|| Total::new(problem, stop, false).shared()))
}

/// The conjugate of the objective of `problem`. Unless the rules of calculus give its values, each
/// is a solve of its own, which polls `stop`.
pub fn conjugate_of<'a, T: Precision>(
    problem: Problem<'a, T>,
    stop: Stop<'a>,
) -> Result<SharedFunction<'a, T>> {
    match merge::merged(&problem)?.filter(|f| f.as_conjugate().is_some()) {
        Some(merged) => merged.conjugated(),
        None => Total::new(problem, stop, true).conjugated(),
    }
}

struct Total<'a, T: Precision> {
    problem: Problem<'a, T>,
    stop: Stop<'a>,
    /// A solve is too dear for the conjugate to be offered to every duality gap.
    offers_conjugate: bool,
    scratch: Scratch<Vec<T>>,
}

impl<'a, T: Precision> Total<'a, T> {
    fn new(problem: Problem<'a, T>, stop: Stop<'a>, offers_conjugate: bool) -> Self {
        Self { problem, stop, offers_conjugate, scratch: Scratch::new() }
    }

    fn functions(&self) -> impl Iterator<Item = &SharedFunction<'a, T>> {
        self.problem.terms().iter().map(|term| &term.function)
    }

    fn if_convex(&self) -> Option<&Self> {
        self.properties().convex.then_some(self)
    }

    /// v ← argminₓ Σ `terms` + ‖x − v‖²/(2·step)
    fn pull(&self, terms: &[Term<'a, T>], v: &mut [T], step: f64) -> Result<()> {
        let distance = SquaredL2::weighted(v.to_vec(), 1.0 / step)?;
        let solution = nested::solve(terms, distance.term(), v, self.stop)?;
        nested::check_solved("prox", &solution).map(|()| v.copy_from_slice(&solution.x))
    }
}

impl<T: Precision> Function<T> for Total<'_, T> {
    fn name(&self) -> String {
        match self.problem.terms() {
            [Term { function, operator: None }] => function.name(),
            [Term { function, operator: Some(operator) }] => {
                format!("{} @ {}", function.name(), operator.name())
            }
            terms => format!("a sum of {} terms", terms.len()),
        }
    }

    fn dimension(&self) -> Option<usize> {
        Some(self.problem.dimension())
    }

    fn value(&self, x: &[T]) -> Result<f64> {
        let values = self.problem.terms().iter().map(|term| match &term.operator {
            None => term.function.value(x),
            Some(operator) => self.scratch.with_slice(operator.shape().0, |image| {
                operator.apply(x, image)?;
                term.function.value(image)
            }),
        });
        values.sum()
    }

    fn properties(&self) -> Properties {
        let all = |has: fn(Properties) -> bool| self.functions().all(|f| has(f.properties()));
        Properties {
            convex: all(|f| f.convex),
            indicator: all(|f| f.indicator),
            bounded_below: all(|f| f.bounded_below),
            opaque: !all(|f| !f.opaque),
            ..Properties::default()
        }
    }

    fn as_smooth(&self) -> Option<&dyn Smooth<T>> {
        self.functions().all(|f| f.as_smooth().is_some()).then_some(self)
    }

    fn as_prox(&self) -> Option<&dyn Prox<T>> {
        Some(self.if_convex()?)
    }

    fn as_conjugate(&self) -> Option<&dyn Conjugate<T>> {
        Some(self.if_convex().filter(|_| self.offers_conjugate)?)
    }

    fn as_domain(&self) -> Option<&dyn Domain<T>> {
        self.functions().any(|f| f.as_domain().is_some()).then_some(self)
    }
}

impl<T: Precision> Smooth<T> for Total<'_, T> {
    fn gradient(&self, x: &[T], gradient: &mut [T]) -> Result<f64> {
        gradient.fill(T::default());
        let values = self.problem.terms().iter().map(|Term { function, operator }| {
            let smooth = function.as_smooth().expect("every term is smooth");
            let rows = operator.as_ref().map_or(0, |operator| operator.shape().0);
            self.scratch.with_slice(x.len() + 2 * rows, |space| {
                let (part, space) = space.split_at_mut(x.len());
                let (image, slopes) = space.split_at_mut(rows);
                let value = match operator {
                    None => smooth.gradient(x, part)?,
                    Some(operator) => {
                        operator.apply(x, image)?;
                        let value = smooth.gradient(image, slopes)?;
                        operator.apply_adjoint(slopes, part).map(|()| value)?
                    }
                };
                array::add(gradient, 1.0, part);
                Ok(value)
            })
        });
        values.sum()
    }

    fn lipschitz(&self) -> Option<f64> {
        let constants = self.problem.terms().iter().map(|Term { function, operator }| {
            let norm = operator.as_ref().map_or(Some(1.0), |operator| operator.norm_bound())?;
            Some(function.as_smooth()?.lipschitz()? * norm * norm)
        });
        constants.sum()
    }
}

impl<T: Precision> Prox<T> for Total<'_, T> {
    fn prox(&self, v: &mut [T], step: f64) -> Result<()> {
        // A diverging method may pass these on, and finds out from what it gets back.
        if !array::max_norm(v).is_finite() {
            return Ok(());
        }
        self.pull(self.problem.terms(), v, step)
    }
}

impl<T: Precision> Domain<T> for Total<'_, T> {
    fn project(&self, x: &mut [T]) -> Result<()> {
        let restricted =
            self.problem.terms().iter().filter(|term| term.function.as_domain().is_some());
        let sets = restricted.map(|term| {
            Ok(Term {
                function: term.function.clone().scaled(0.0)?,
                operator: term.operator.clone(),
            })
        });
        self.pull(&sets.collect::<Result<Vec<_>>>()?, x, 1.0)
    }
}

impl<T: Precision> Conjugate<T> for Total<'_, T> {
    fn conjugate(&self, u: &[T]) -> Result<f64> {
        let tilt = Linear::new(u.iter().map(|&u| -u).collect::<Vec<_>>())?;
        let start = vec![T::default(); u.len()];
        let solution = nested::solve(self.problem.terms(), tilt.term(), &start, self.stop)?;
        if solution.status == Status::Unbounded {
            return Ok(f64::INFINITY);
        }
        // From above, as a duality gap needs it.
        let value = solution.gap.unwrap_or(0.0) - solution.objective;
        nested::check_solved("conjugate", &solution).map(|()| value)
    }
}
