//! An agent's terms, of which there may be none.

use fenchel_core::{Error, Problem, Result, Term};
use fenchel_functions::{Calculus, Linear};
use fenchel_solvers::checks;
use fenchel_solvers::parts::Structure;

pub struct Terms<'a> {
    /// With a term that is zero, if there is no other.
    pub problem: Problem<'a, f64>,
    count: usize,
    argument: &'static str,
}

/// The length of x, if one of the `terms` fixes it.
pub fn length_of(terms: &[Term<f64>]) -> Option<usize> {
    terms.iter().find_map(|term| match &term.operator {
        Some(operator) => Some(operator.shape().1),
        None => term.function.dimension(),
    })
}

/// Makes a refusal name the caller's `argument`.
fn blame(argument: &str, error: Error) -> Error {
    match error {
        Error::Invalid { reason, .. } => Error::invalid(argument, reason),
        other => other,
    }
}

impl<'a> Terms<'a> {
    /// The caller's `argument`, for an x of this `length`.
    pub fn new(argument: &'static str, terms: &[Term<'a, f64>], length: usize) -> Result<Self> {
        let all = if terms.is_empty() { vec![Linear::new(0.0)?.term()] } else { terms.to_vec() };
        let problem = Problem::with_dimension(all, length).map_err(|e| blame(argument, e))?;
        Ok(Self { problem, count: terms.len(), argument })
    }

    pub fn structure<'p>(&'p self, start: Option<&'p [f64]>) -> Structure<'p, f64> {
        let mut structure = Structure::new(&self.problem, start);
        structure.parts.truncate(self.count);
        structure
    }

    /// Refuses entries that are not finite, a wrong adjoint, and bounds that contradict each other.
    pub fn check(&self, seed: u64) -> Result<()> {
        let structure = self.structure(None);
        checks::check_operators(&structure, seed)
            .and_then(|()| checks::check_bounds(&structure))
            .map_err(|error| blame(self.argument, error))
    }
}

/// The caller's start, or zero.
pub fn starting_point(start: Option<&[f64]>, length: usize) -> Result<Vec<f64>> {
    let start = start.map_or_else(|| vec![0.0; length], <[f64]>::to_vec);
    let fault = match start.iter().position(|entry| !entry.is_finite()) {
        _ if start.len() != length => format!("has {} entries, but x has {length}", start.len()),
        Some(i) => format!("entry {i} is {:?}", start[i]),
        None => return Ok(start),
    };
    Err(Error::invalid("x0", fault))
}
