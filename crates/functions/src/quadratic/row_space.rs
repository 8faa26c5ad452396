use std::sync::Arc;

use fenchel_core::{Operator, Result};
use fenchel_kernels::{Real, Scratch, Values, array};
use fenchel_systems::Projector;

use crate::accuracy::{euclidean, settle, slack};

/// A span is known only to rounding times the condition number, which this allows to be 10⁶.
const UNCERTAINTY: f64 = 1e6 * f64::EPSILON;

/// The span of an operator's rows.
#[derive(Clone)]
pub(crate) struct RowSpace<'a, T: Real> {
    pub projector: Projector<'a, T>,
    space: Scratch<Vec<T>>,
}

impl<'a, T: Real> RowSpace<'a, T> {
    pub fn new(operator: Arc<dyn Operator<T> + 'a>) -> Self {
        Self { projector: Projector::new(operator), space: Scratch::new() }
    }

    pub fn contains(&self, u: &[T]) -> Result<bool> {
        let rounding = (UNCERTAINTY + 16.0 * slack::<T>()) * euclidean(u);
        self.space.with_slice(u.len(), |rest| {
            self.split(u, rest)?;
            Ok(euclidean(rest) <= rounding)
        })
    }

    pub fn enter(&self, u: &mut [T]) -> Result<()> {
        self.space.with_slice(u.len(), |rest| {
            settle(u, |u| self.split(u, rest).map(|()| array::add(u, -1.0, rest)))
        })
    }

    /// Writes the part of `u` that is orthogonal to the rows.
    fn split(&self, u: &[T], rest: &mut [T]) -> Result<()> {
        rest.copy_from_slice(u);
        self.projector.project(&Values::Uniform(0.0), rest)
    }
}
