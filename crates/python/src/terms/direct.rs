//! Single calls of a function or an operator, from one of NumPy's arrays into another.

use fenchel::{Error, Real, Result, array, threads};
use numpy::{
    PyArrayDyn, PyReadonlyArrayDyn, PyReadwriteArrayDyn, PyUntypedArray, PyUntypedArrayMethods,
};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use super::{Float, Function, Load, Operator};
use crate::call::{Place, interruptible, to_python};

/// A product of less work is over before other Python threads could use the GIL.
const BRIEF: usize = 1 << 14;

type Array<'py> = Bound<'py, PyAny>;

/// Whether `x` is a plain array of this shape and precision, which can be borrowed as it is.
#[pyfunction]
#[pyo3(signature = (x, layout, /))]
pub fn is_ready(x: &Array, layout: (Bound<'_, PyTuple>, bool)) -> bool {
    let ((shape, single), Ok(array)) = (layout, x.cast_exact::<PyUntypedArray>()) else {
        return false;
    };
    let lengths = shape.iter_borrowed().map(|length| length.extract::<usize>().ok());
    array.is_c_contiguous()
        && array.is_aligned()
        && lengths.eq(array.shape().iter().copied().map(Some))
        && if single {
            x.is_instance_of::<PyArrayDyn<f32>>()
        } else {
            x.is_instance_of::<PyArrayDyn<f64>>()
        }
}

pub fn value<T: Float>(handle: &Function, x: &Array) -> PyResult<f64> {
    let (function, entries) = (handle.typed::<T>()?, x.extract::<PyReadonlyArrayDyn<T>>()?);
    let (load, entries) = (handle.0.load, entries.as_slice()?);
    run(x.py(), place(load, entries.len()), &mut || match function.properties().opaque {
        true => Err(lacks(&*function, "value")),
        false => at_finite(load, entries, &mut || function.value(entries)),
    })
}

pub fn gradient<T: Float>(handle: &Function, x: &Array, out: &Array) -> PyResult<()> {
    let (function, load) = (handle.typed::<T>()?, handle.0.load);
    with_entries(x, out, &|entries: &[T], out| {
        run(x.py(), place(load, entries.len()), &mut || {
            let smooth = function.as_smooth().ok_or_else(|| lacks(&*function, "gradient"))?;
            match at_finite(load, entries, &mut || smooth.gradient_alone(entries, out))? {
                f64::INFINITY => Err(Error::invalid("x", "the function is infinite there")),
                _ => Ok(()),
            }
        })
    })
}

pub fn prox<T: Float>(handle: &Function, v: &Array, step: f64, out: &Array) -> PyResult<()> {
    let function = handle.typed::<T>()?;
    with_entries(v, out, &|entries: &[T], out| {
        run(v.py(), place(handle.0.load, entries.len()), &mut || {
            if !(step > 0.0 && step.is_finite()) {
                let reason = format!("must be finite and above 0, not {step}");
                return Err(Error::invalid("step", reason));
            }
            let prox = function.as_prox().ok_or_else(|| lacks(&*function, "prox"))?;
            // One pass both copies and checks.
            let [zero] = array::sweep([entries], [&mut *out], |[v], [out]| {
                *out = v;
                [0.0 * v]
            });
            check_finite("v", entries, zero)?;
            prox.prox(out, step)
        })
    })
}

pub fn apply<T: Float>(handle: &Operator, x: &Array, out: &Array, adjoint: bool) -> PyResult<()> {
    let operator = handle.typed::<T>()?;
    with_entries(x, out, &|entries: &[T], out| {
        let mut product = || match adjoint {
            true => operator.apply_adjoint(entries, out),
            false => operator.apply(entries, out),
        };
        // Helpers get only loops, so the parts that are Python code run on this thread.
        match handle.0.load.entries < BRIEF {
            true => product().map_err(to_python),
            false => run(x.py(), None, &mut product),
        }
    })
}

/// `None` for the calling thread with helpers. A function may solve a problem of its own, and so
/// call Python from any thread that it is given.
fn place(load: Load, length: usize) -> Option<Place> {
    load.calls_python.then(|| load.place(length, None))
}

fn run<R: Send>(
    py: Python<'_>,
    place: Option<Place>,
    work: &mut (dyn FnMut() -> Result<R> + Send),
) -> PyResult<R> {
    interruptible(py, place.unwrap_or(Place::Caller), |_| match place {
        Some(_) => work(),
        None => threads::assisted(work),
    })
}

type Map<'a, T> = &'a dyn Fn(&[T], &mut [T]) -> PyResult<()>;

fn with_entries<T: Float>(x: &Array, out: &Array, map: Map<T>) -> PyResult<()> {
    let entries = x.extract::<PyReadonlyArrayDyn<T>>()?;
    map(entries.as_slice()?, out.extract::<PyReadwriteArrayDyn<T>>()?.as_slice_mut()?)
}

/// The `value` of a function at `x`, unless an entry of that is not finite.
fn at_finite<T: Real>(load: Load, x: &[T], value: &mut dyn FnMut() -> Result<f64>) -> Result<f64> {
    let check = || check_finite("x", x, array::max_norm(x));
    if load.hides_faults {
        return check().and_then(|()| value());
    }
    match value() {
        Ok(value) if value.is_finite() => Ok(value),
        suspect => check().and(suspect),
    }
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
