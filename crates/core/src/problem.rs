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

    /// What messages call it, as term `index` of a sum.
    pub fn label(&self, index: usize) -> String {
        let operator = self.operator.as_ref().map(|operator| format!(" @ {}", operator.name()));
        format!("term {index} ({}{})", self.function.name(), operator.unwrap_or_default())
    }

    /// The length of x, if it fixes that.
    fn dimension(&self) -> Option<usize> {
        match &self.operator {
            Some(operator) => Some(operator.shape().1),
            None => self.function.dimension(),
        }
    }

    fn check_shapes(&self, index: usize, dimension: usize) -> Result<()> {
        let refuse =
            |why: String| Error::invalid("objective", format!("{} {why}", self.label(index)));
        let (outputs, inputs) =
            self.operator.as_ref().map_or((dimension, dimension), |operator| operator.shape());
        for (takes, gets) in [(Some(inputs), dimension), (self.function.dimension(), outputs)] {
            if let Some(takes) = takes.filter(|&takes| takes != gets) {
                return Err(refuse(format!("takes {takes} entries but is given {gets}")));
            }
        }
        (self.function.check_length(outputs))
            .map_err(|error| refuse(format!("cannot take {outputs} entries: {error}")))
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
        let terms = terms.into();
        let dimension = (terms.iter().find_map(Term::dimension))
            .ok_or_else(|| Error::invalid("objective", "no term fixes the length of x"))?;
        Self::with_dimension(terms, dimension)
    }

    /// The sum of `terms`, for an x of this length.
    pub fn with_dimension(terms: impl Into<Vec<Term<'a, T>>>, dimension: usize) -> Result<Self> {
        let terms = terms.into();
        if terms.is_empty() || dimension == 0 {
            let lack = if dimension == 0 { "x has no entries" } else { "has no terms" };
            return Err(Error::invalid("objective", lack));
        }
        terms.iter().enumerate().try_for_each(|(j, term)| term.check_shapes(j, dimension))?;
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
