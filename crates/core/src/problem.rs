use std::sync::Arc;

use fenchel_kernels::Real;

use crate::{Error, Function, Operator, Result};

/// One term f(Lx).
#[derive(Clone)]
pub struct Term<'a, T: Real> {
    /// f
    pub function: Arc<dyn Function<T> + 'a>,
    /// L, or `None` for the identity.
    pub operator: Option<Arc<dyn Operator<T> + 'a>>,
}

impl<'a, T: Real> Term<'a, T> {
    /// f(x)
    pub fn new(function: Arc<dyn Function<T> + 'a>) -> Self {
        Self { function, operator: None }
    }

    /// f(Lx)
    pub fn composed(
        function: Arc<dyn Function<T> + 'a>,
        operator: Arc<dyn Operator<T> + 'a>,
    ) -> Self {
        Self { function, operator: Some(operator) }
    }
}

/// Minimize Σⱼ fⱼ(Lⱼx).
#[derive(Clone)]
pub struct Problem<'a, T: Real> {
    terms: Vec<Term<'a, T>>,
    dimension: usize,
}

impl<'a, T: Real> Problem<'a, T> {
    /// The sum of `terms`, whose shapes must agree and settle the length of x.
    pub fn new(terms: impl Into<Vec<Term<'a, T>>>) -> Result<Self> {
        let (terms, mut dimension) = (terms.into(), None);
        for (j, term) in terms.iter().enumerate() {
            let mismatch = |needs: usize, gets: usize| {
                Error::invalid(
                    "objective",
                    format!("term {j} takes {needs} entries but is given {gets}"),
                )
            };
            let mut takes = term.function.dimension();
            if let Some((outputs, inputs)) = term.operator.as_ref().map(|operator| operator.shape())
            {
                if let Some(needs) = takes.filter(|&needs| needs != outputs) {
                    return Err(mismatch(needs, outputs));
                }
                takes = Some(inputs);
            }
            match (takes, dimension) {
                (Some(needs), Some(gets)) if needs != gets => return Err(mismatch(needs, gets)),
                _ => dimension = dimension.or(takes),
            }
        }
        let dimension = dimension
            .ok_or_else(|| Error::invalid("objective", "no term fixes the length of x"))?;
        Ok(Self { terms, dimension })
    }

    /// The terms.
    pub fn terms(&self) -> &[Term<'a, T>] {
        &self.terms
    }

    /// The length of x.
    pub fn dimension(&self) -> usize {
        self.dimension
    }

    /// The objective at x.
    pub fn value(&self, x: &[T]) -> Result<f64> {
        if x.len() != self.dimension {
            return Err(Error::invalid(
                "x",
                format!("has {} entries, not {}", x.len(), self.dimension),
            ));
        }
        let values = self.terms.iter().map(|Term { function, operator }| {
            let Some(operator) = operator else {
                return function.value(x);
            };
            let mut image = vec![T::default(); operator.shape().0];
            operator.apply(x, &mut image)?;
            function.value(&image)
        });
        values.sum()
    }
}
