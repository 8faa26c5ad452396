//! Single calls of a function or an operator, from one of NumPy's arrays into another.

use fenchel::{Error, Real, Result, array};
use numpy::{PyReadonlyArrayDyn, PyReadwriteArrayDyn};
use pyo3::prelude::*;

use super::{Float, Function, Operator};
use crate::call::{Place, interruptible};

type Array<'py> = Bound<'py, PyAny>;

pub fn value<T: Float>(handle: &Function, x: &Array) -> PyResult<f64> {
    let (function, entries) = (handle.typed::<T>()?, x.extract::<PyReadonlyArrayDyn<T>>()?);
    let entries = entries.as_slice()?;
    interruptible(x.py(), handle.0.load.place(entries.len(), None), |_| {
        if function.properties().opaque {
            return Err(lacks(&*function, "value"));
        }
        check_finite("x", entries, array::max_norm(entries))?;
        function.value(entries)
    })
}

pub fn gradient<T: Float>(handle: &Function, x: &Array, out: &Array) -> PyResult<()> {
    let function = handle.typed::<T>()?;
    write(&|length| handle.0.load.place(length, None), x, out, &|x: &[T], out| {
        let smooth = function.as_smooth().ok_or_else(|| lacks(&*function, "gradient"))?;
        check_finite("x", x, array::max_norm(x))?;
        match smooth.gradient(x, out)? {
            f64::INFINITY => Err(Error::invalid("x", "the function is infinite there")),
            _ => Ok(()),
        }
    })
}

pub fn prox<T: Float>(handle: &Function, v: &Array, step: f64, out: &Array) -> PyResult<()> {
    let function = handle.typed::<T>()?;
    write(&|length| handle.0.load.place(length, None), v, out, &|v: &[T], out| {
        if !(step > 0.0 && step.is_finite()) {
            return Err(Error::invalid("step", format!("must be finite and above 0, not {step}")));
        }
        let prox = function.as_prox().ok_or_else(|| lacks(&*function, "prox"))?;
        // One pass both copies and checks.
        let [zero] = array::sweep([v], [out], |[v], [out]| {
            *out = v;
            [0.0 * v]
        });
        check_finite("v", v, zero)?;
        prox.prox(out, step)
    })
}

pub fn apply<T: Float>(handle: &Operator, x: &Array, out: &Array, adjoint: bool) -> PyResult<()> {
    let operator = handle.typed::<T>()?;
    // An operator's load counts its passes over the vectors already.
    write(&|_| handle.0.load.place(0, None), x, out, &|x: &[T], out| match adjoint {
        true => operator.apply_adjoint(x, out),
        false => operator.apply(x, out),
    })
}

type Map<'a, T> = &'a (dyn Fn(&[T], &mut [T]) -> Result<()> + Sync);

type Placing<'a> = &'a dyn Fn(usize) -> Place;

fn write<T: Float>(place: Placing, x: &Array, out: &Array, map: Map<T>) -> PyResult<()> {
    let entries = x.extract::<PyReadonlyArrayDyn<T>>()?;
    let mut out = out.extract::<PyReadwriteArrayDyn<T>>()?;
    let (entries, out) = (entries.as_slice()?, out.as_slice_mut()?);
    interruptible(x.py(), place(entries.len()), |_| map(entries, out))
}

/// `witness` is finite if all of `x` is.
fn check_finite<T: Real>(name: &str, x: &[T], witness: f64) -> Result<()> {
    let search = || x.iter().map(|entry| entry.to_f64()).enumerate().find(|(_, t)| !t.is_finite());
    match (!witness.is_finite()).then(search).flatten() {
        Some((i, entry)) => {
            Err(Error::invalid(name, format!("must be finite, but entry {i} is {entry}")))
        }
        None => Ok(()),
    }
}

fn lacks<T: Real>(function: &dyn fenchel::Function<T>, capability: &str) -> Error {
    Error::invalid(capability, format!("{} has none", function.name()))
}
