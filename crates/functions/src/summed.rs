use fenchel_core::{FiniteSum, Function, Properties, Result, Smooth};
use fenchel_kernels::{Real, Scratch, array, vector};

/// A [`FiniteSum`] of your own, as a function. Stochastic methods read one of its terms at a time,
/// and the others all.
///
/// ```
/// use fenchel_core::{FiniteSum, Function, Result};
/// use fenchel_functions::Summed;
///
/// /// Σ ½(x − yᵢ)²
/// struct Distances(Vec<f64>);
///
/// impl FiniteSum for Distances {
///     fn count(&self) -> usize {
///         self.0.len()
///     }
///
///     fn gradient_of(&self, i: usize, x: &[f64], gradient: &mut [f64]) -> Result<()> {
///         gradient[0] = x[0] - self.0[i];
///         Ok(())
///     }
/// }
///
/// let (sum, mut slope) = (Summed::new(Distances(vec![1.0, 5.0]), 1), [0.0]);
/// sum.as_smooth().unwrap().gradient(&[2.0], &mut slope)?;
/// assert_eq!(slope, [-2.0]);
/// # Ok::<(), fenchel_core::Error>(())
/// ```
pub struct Summed<S> {
    terms: S,
    dimension: usize,
    space: Scratch<Vec<f64>>,
}

impl<S: FiniteSum> Summed<S> {
    /// The sum of `terms`, for an x of this length.
    pub fn new(terms: S, dimension: usize) -> Self {
        Self { terms, dimension, space: Scratch::new() }
    }

    /// Calls `action` with x in `f64`, and with two vectors like it.
    fn widened<T: Real, R>(&self, x: &[T], action: impl FnOnce(&[f64], &mut [f64]) -> R) -> R {
        self.space.with_slice(3 * x.len(), |space| {
            let (wide, rest) = space.split_at_mut(x.len());
            array::convert(wide, x);
            action(wide, rest)
        })
    }
}

impl<T: Real, S: FiniteSum + Send> Function<T> for Summed<S> {
    fn name(&self) -> String {
        "FiniteSum".into()
    }

    fn dimension(&self) -> Option<usize> {
        Some(self.dimension)
    }

    fn value(&self, x: &[T]) -> Result<f64> {
        self.widened(x, |x, _| (0..self.terms.count()).map(|i| self.terms.value_of(i, x)).sum())
    }

    fn properties(&self) -> Properties {
        self.terms.properties()
    }

    fn as_smooth(&self) -> Option<&dyn Smooth<T>> {
        Some(self)
    }

    fn as_finite_sum(&self) -> Option<&dyn FiniteSum> {
        Some(&self.terms)
    }
}

impl<T: Real, S: FiniteSum + Send> Smooth<T> for Summed<S> {
    fn gradient(&self, x: &[T], gradient: &mut [T]) -> Result<f64> {
        self.widened(x, |x, space| -> Result<()> {
            let (total, own) = space.split_at_mut(x.len());
            total.fill(0.0);
            for i in 0..self.terms.count() {
                self.terms.gradient_of(i, x, own)?;
                vector::axpy(1.0, own, total);
            }
            array::convert(gradient, total);
            Ok(())
        })?;
        self.value(x)
    }

    fn lipschitz(&self) -> Option<f64> {
        None
    }
}
