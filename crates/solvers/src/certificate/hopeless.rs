//! Evidence that a problem has no solution. It is sought from the data alone, so it serves every
//! method.

use std::sync::Arc;

use fenchel_core::{Domain, Function, Problem, Properties, Result, Smooth, Step, Term, Watch};
use fenchel_kernels::{Real, array};

use super::primal::Primal;
use crate::gradient::Descent;
use crate::iteration::{Candidate, Iteration};
use crate::parts::{Part, Structure};

/// No feasible point within this many times the size of x counts as none at all.
const NOWHERE: f64 = 1e6;
/// A ray that still descends at this many times the size of x counts as endless.
const ENDLESS: f64 = 1e9;

/// weight·dist²(z, C)/2
struct Distance<'p, T: Real> {
    part: Part<'p, T>,
    weight: f64,
}

impl<T: Real> Function<T> for Distance<'_, T> {
    fn dimension(&self) -> Option<usize> {
        Some(self.part.length)
    }

    fn value(&self, z: &[T]) -> Result<f64> {
        self.gradient(z, &mut z.to_vec())
    }

    fn properties(&self) -> Properties {
        Properties { convex: true, ..Properties::default() }
    }

    fn as_smooth(&self) -> Option<&dyn Smooth<T>> {
        Some(self)
    }
}

impl<T: Real> Smooth<T> for Distance<'_, T> {
    fn gradient(&self, z: &[T], gradient: &mut [T]) -> Result<f64> {
        array::copy(gradient, z);
        self.part.function.as_domain().map(|set| Domain::project(set, gradient)).transpose()?;
        let weight = self.weight;
        let [square] = array::sweep([z], [gradient], move |[z], [nearest]| {
            let away = z - *nearest;
            *nearest = weight * away;
            [away * away]
        });
        Ok(0.5 * weight * square)
    }

    fn lipschitz(&self) -> Option<f64> {
        Some(self.weight)
    }
}

/// Whether the convex domains have no common point, judged by at most `budget` steps from `x` on
/// φ, half the sum of the squared distances to them. By convexity any common point lies at least
/// 2φ/‖∇φ‖ away.
pub fn is_infeasible<T: Real>(
    structure: &Structure<T>,
    primal: &mut Primal<T>,
    x: &[T],
    budget: usize,
    watch: &Watch,
) -> Result<bool> {
    let (sets, _) = structure.split(|part| part.has_domain() && part.properties.convex);
    let scales = structure.scales()?;
    let term = |&part: &Part<'_, T>| Term {
        function: Arc::new(Distance {
            part: structure.parts[part.index],
            weight: scales.gains[part.index].powi(-2),
        }),
        operator: structure.problem.terms()[part.index].operator.clone(),
    };
    let Ok(problem) = Problem::with_dimension(sets.iter().map(term).collect::<Vec<_>>(), x.len())
    else {
        return Ok(false);
    };
    let distances = Structure::new(&problem, Some(x));
    let Ok(mut descent) = Descent::lbfgs(&distances, &Default::default(), x) else {
        return Ok(false);
    };
    let mut candidate = Candidate::new(&distances, true);
    for _ in 0..budget {
        let is_over = descent.step(watch)? != Step::Continue || watch.should_stop();
        descent.offer(&mut candidate)?;
        let (value, slope) = descent.value_and_slope();
        let size = descent.metric().norm(&candidate.x).max(scales.point);
        if value == 0.0 || 2.0 * value > NOWHERE.min(0.35 / T::EPSILON.sqrt()) * size * slope {
            return Ok(primal.probe(&candidate.x)?.1 > watch.control.tol.max(64.0 * T::EPSILON));
        }
        if is_over {
            break;
        }
    }
    Ok(false)
}

/// Whether the objective falls without end, and in proportion, on the ray from `before` through
/// `x`, which stays feasible. `before` is used up.
pub fn is_unbounded<T: Real>(
    primal: &mut Primal<T>,
    x: &[T],
    before: &mut [T],
    tol: f64,
) -> Result<bool> {
    let ((earlier, _), (later, _)) = (primal.probe(before)?, primal.probe(x)?);
    let lengths = ENDLESS.min(1e-2 / T::EPSILON) * array::norm(x) / array::distance(x, before);
    if !(later < earlier && lengths.is_finite()) {
        return Ok(false);
    }
    array::update(before, [x], move |before, [x]| x + lengths * (x - before));
    let (far, infeasibility) = primal.probe(before)?;
    Ok(far <= later - 0.5 * lengths * (earlier - later)
        && infeasibility <= tol.max(T::EPSILON.sqrt()))
}

/// Whether the objective is still markedly lower at 2x and at 4x, without reaching its `infimum`
/// there, and the ray goes on: so x only looks optimal because the objective flattens out.
pub fn only_flattens<T: Real>(
    primal: &mut Primal<T>,
    x: &[T],
    buffer: &mut [T],
    infimum: f64,
    tol: f64,
) -> Result<bool> {
    let (mut last, _) = primal.probe(x)?;
    for multiple in [2.0, 4.0] {
        array::assign(buffer, [x], move |[x]| multiple * x);
        let (objective, infeasibility) = primal.probe(buffer)?;
        if !(objective > infimum && objective < last - 0.5 * last.abs() && infeasibility <= tol) {
            return Ok(false);
        }
        last = objective;
    }
    array::scale(buffer, ENDLESS);
    let (objective, infeasibility) = primal.probe(buffer)?;
    Ok(objective <= last && infeasibility <= tol)
}
