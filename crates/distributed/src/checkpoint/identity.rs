//! Telling a problem from others, however its data are spread over agents.

use fenchel_core::{Problem, Result, Term};
use fenchel_kernels::{Real, array};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

/// Further out only the bounds are probed, since values would overflow or drown them.
const FARTHEST_VALUE: f64 = 1e2;

/// What a checkpoint records of its problem.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Identity {
    /// What must match exactly.
    pub description: String,
    /// What must match up to rounding, since it depends on the order of sums.
    pub measures: Vec<f64>,
    /// The relative error that rounding may leave in the measures.
    pub precision: f64,
}

impl Identity {
    /// The objective at a few fixed points. The measures of a sum of problems are the sum of theirs.
    pub fn of<T: Real>(problem: &Problem<T>) -> Result<Self> {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
        let measure = |size: f64| {
            let draw = |_| T::from_f64(size * rng.random_range(-1.0..1.0));
            let x: Vec<T> = (0..problem.dimension()).map(draw).collect();
            problem
                .terms()
                .iter()
                .map(|term| response(term, &x, size <= FARTHEST_VALUE))
                .sum::<Result<f64>>()
        };
        Ok(Self {
            description: format!("a sum of terms in {} unknowns", problem.dimension()),
            measures: [0.0, 1e-4, 1e-2, 1.0, 1e2, 1e4, 1e8]
                .into_iter()
                .map(measure)
                .collect::<Result<_>>()?,
            precision: (16.0 * T::EPSILON).max(1e-10),
        })
    }

    pub(super) fn matches(&self, description: &str, measures: &[f64]) -> bool {
        let is_close =
            |(a, b): (&f64, &f64)| (a - b).abs() <= self.precision * a.abs().max(b.abs());
        self.description == description
            && self.measures.len() == measures.len()
            && self.measures.iter().zip(measures).all(is_close)
    }
}

/// A term's value, with the distance to its domain where it is infinite, and the size of its
/// gradient where it is unknown. Unless it `has_value`, only that distance.
fn response<T: Real>(
    Term { function, operator }: &Term<T>,
    x: &[T],
    has_value: bool,
) -> Result<f64> {
    if !has_value && function.as_domain().is_none() {
        return Ok(0.0);
    }
    let mut image = x.to_vec();
    if let Some(operator) = operator {
        image = vec![T::default(); operator.shape().0];
        operator.apply(x, &mut image)?;
    }
    let mut nearest = image.clone();
    function.as_domain().map(|domain| domain.project(&mut nearest)).transpose()?;
    let distance = array::distance(&image, &nearest);
    let mut value = if has_value { function.value(&nearest)? } else { 0.0 };
    if let Some(smooth) = function.as_smooth().filter(|_| value.is_nan()) {
        smooth.gradient(&nearest, &mut image)?;
        value = array::norm(&image);
    }
    Ok([distance, value].into_iter().filter(|part| part.is_finite()).sum())
}
