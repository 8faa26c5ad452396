//! The caller's Python code, as the library's functions and operators.

use std::sync::Arc;

use fenchel::{Error, FiniteSum, Function, Operator, Properties, Prox, Result, Smooth};
use numpy::{IntoPyArray, PyArrayDyn, PyArrayMethods};
use pyo3::prelude::*;

use super::Float;
use super::arguments::Arguments;
use crate::relay::on_caller;

/// A callable from a flat array to a flat array. Python's layer checks what the caller returns.
#[derive(Clone)]
pub struct Callable(pub Arc<Py<PyAny>>);

impl Callable {
    pub fn new(code: &Bound<'_, PyAny>) -> Self {
        Self(Arc::new(code.clone().unbind()))
    }

    /// out ← code(x)
    pub fn map<T: Float>(&self, x: &[T], out: &mut [T]) -> Result<()> {
        store(&self.call(x, None)?, out)
    }

    /// code(x), which is one number.
    pub fn number<T: Float>(&self, x: &[T]) -> Result<f64> {
        let mut out = [0.0];
        store(&self.call(x, None)?, &mut out).map(|()| out[0])
    }

    /// The code gets a copy that it may keep, and its result is copied before other code runs.
    fn call<T: Float, U: Float>(&self, x: &[T], number: Option<f64>) -> Result<Vec<U>> {
        let (code, x) = (Arc::clone(&self.0), x.to_vec());
        on_caller(move |py| {
            let result = match number {
                None => code.bind(py).call1((x.into_pyarray(py),))?,
                Some(number) => code.bind(py).call1((x.into_pyarray(py), number))?,
            };
            Ok(result.cast::<PyArrayDyn<U>>()?.to_vec()?)
        })
    }
}

fn store<T: Copy>(result: &[T], out: &mut [T]) -> Result<()> {
    if result.len() != out.len() {
        let reason = format!("returned {} entries, not {}", result.len(), out.len());
        return Err(Error::invalid("callable", reason));
    }
    out.copy_from_slice(result);
    Ok(())
}

/// `fenchel.Function`
pub struct ForeignFunction {
    value: Option<Callable>,
    gradient: Option<Callable>,
    prox: Option<Callable>,
    lipschitz: Option<f64>,
    convex: bool,
    length: usize,
    terms: Option<ForeignTerms>,
}

/// The terms of a `fenchel.FiniteSum`.
struct ForeignTerms {
    gradient: Callable,
    count: usize,
}

impl FiniteSum for ForeignTerms {
    fn count(&self) -> usize {
        self.count
    }

    fn gradient_of(&self, i: usize, x: &[f64], gradient: &mut [f64]) -> Result<()> {
        store(&self.gradient.call(x, Some(i as f64))?, gradient)
    }
}

impl ForeignFunction {
    pub fn new(given: &mut Arguments) -> Result<Self> {
        Ok(Self {
            value: given.optional()?,
            gradient: given.optional()?,
            prox: given.optional()?,
            lipschitz: given.optional()?,
            convex: given.take()?,
            length: given.take()?,
            terms: match given.optional()? {
                Some(gradient) => Some(ForeignTerms { gradient, count: given.take()? }),
                None => None,
            },
        })
    }
}

impl<T: Float> Function<T> for ForeignFunction {
    fn dimension(&self) -> Option<usize> {
        Some(self.length)
    }

    fn value(&self, x: &[T]) -> Result<f64> {
        self.value.as_ref().map_or(Ok(f64::NAN), |value| value.number(x))
    }

    fn properties(&self) -> Properties {
        Properties { convex: self.convex, opaque: self.value.is_none(), ..Properties::default() }
    }

    fn as_smooth(&self) -> Option<&dyn Smooth<T>> {
        self.gradient.as_ref().map(|_| self as _)
    }

    fn as_finite_sum(&self) -> Option<&dyn FiniteSum> {
        self.terms.as_ref().map(|terms| terms as _)
    }

    fn as_prox(&self) -> Option<&dyn Prox<T>> {
        self.prox.as_ref().map(|_| self as _)
    }
}

impl<T: Float> Smooth<T> for ForeignFunction {
    fn gradient(&self, x: &[T], out: &mut [T]) -> Result<f64> {
        let value = self.value(x)?;
        // Outside the domain the caller's formula may well fail.
        if let Some(gradient) = self.gradient.as_ref().filter(|_| value != f64::INFINITY) {
            gradient.map(x, out)?;
        }
        Ok(value)
    }

    fn lipschitz(&self) -> Option<f64> {
        self.lipschitz
    }
}

impl<T: Float> Prox<T> for ForeignFunction {
    fn prox(&self, v: &mut [T], step: f64) -> Result<()> {
        self.prox.iter().try_for_each(|prox| store(&prox.call(v, Some(step))?, v))
    }
}

/// SciPy's `LinearOperator`
pub struct ForeignOperator {
    shape: (usize, usize),
    forward: Callable,
    adjoint: Callable,
}

impl ForeignOperator {
    pub fn new(given: &mut Arguments) -> Result<Self> {
        let shape = (given.take()?, given.take()?);
        Ok(Self { shape, forward: given.take()?, adjoint: given.take()? })
    }
}

impl<T: Float> Operator<T> for ForeignOperator {
    fn name(&self) -> String {
        "LinearOperator".into()
    }

    fn shape(&self) -> (usize, usize) {
        self.shape
    }

    fn apply(&self, x: &[T], out: &mut [T]) -> Result<()> {
        self.forward.map(x, out)
    }

    fn apply_adjoint(&self, u: &[T], out: &mut [T]) -> Result<()> {
        self.adjoint.map(u, out)
    }
}
