//! The library's functions and operators, as Python objects that borrow NumPy's arrays.

mod arguments;
mod callable;
mod direct;
mod functions;
mod operators;

use std::any::Any;
use std::sync::Arc;

use fenchel::{Precision, Real};
use numpy::Element;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::call::{Place, interruptible, raised_as};
use arguments::Arguments;
pub use callable::Callable;
pub use direct::is_ready;

/// What a pass of a function over one entry costs, in entries of a matrix.
const ENTRY_COST: usize = 8;

pyo3::create_exception!(
    fenchel._native,
    Refusal,
    PyValueError,
    "A function or an operator cannot be built. Python's layer adds where it stands."
);

/// `f32` or `f64`
pub trait Float: Precision + Element {}
impl<T: Precision + Element> Float for T {}

/// Calls a generic function in the precision that `$single` asks for.
macro_rules! in_precision {
    ($single:expr, $function:ident($($argument:expr),*)) => {
        if $single { $function::<f32>($($argument),*) } else { $function::<f64>($($argument),*) }
    };
}
pub(crate) use in_precision;

/// What it takes to evaluate something, which decides where that runs.
#[derive(Clone, Copy, Default)]
pub struct Load {
    pub entries: usize,
    pub calls_python: bool,
    /// Whether a value may be finite although an entry of the argument is not.
    pub hides_faults: bool,
}

impl Load {
    /// That of Python code alone.
    pub const PYTHON: Self = Self { entries: 0, calls_python: true, hides_faults: true };

    /// The place for this and for passes over vectors of `length`.
    pub fn place(self, length: usize, threads: Option<usize>) -> Place {
        let entries = self.entries.saturating_add(length.saturating_mul(ENTRY_COST));
        Place::of(entries, self.calls_python, threads)
    }
}

impl std::ops::AddAssign for Load {
    fn add_assign(&mut self, other: Self) {
        self.entries = self.entries.saturating_add(other.entries);
        self.calls_python |= other.calls_python;
        self.hides_faults |= other.hides_faults;
    }
}

/// An object of the library in one precision.
pub struct Handle {
    object: Box<dyn Any + Send + Sync>,
    pub single: bool,
    pub load: Load,
    /// Owns the arrays that `object` borrows, and so is dropped after it.
    _arguments: Py<PyTuple>,
}

impl Handle {
    fn new<T: Float, Object: Any + Send + Sync>(
        arguments: Bound<'_, PyTuple>,
        build: impl FnOnce(&mut Arguments, &mut Load) -> fenchel::Result<Object> + Send,
    ) -> PyResult<Self> {
        let mut load = Load::default();
        let mut given = Arguments::read::<T>(&arguments, &mut load)?;
        let object = interruptible(arguments.py(), load.place(0, None), |_| {
            build(&mut given, &mut load).map_err(raised_as::<Refusal>)
        })?;
        let single = size_of::<T>() == size_of::<f32>();
        Ok(Self { object: Box::new(object), single, load, _arguments: arguments.unbind() })
    }

    fn typed<Object: Any + Clone>(&self) -> PyResult<Object> {
        let object = self.object.downcast_ref().cloned();
        object.ok_or_else(|| PyTypeError::new_err("it was built in the other precision"))
    }
}

/// A function of the catalogue, of its calculus, or of the caller.
#[pyclass(frozen, module = "fenchel._native")]
pub struct Function(pub Handle);

impl Function {
    /// The library's function, which must not outlive `self`.
    pub fn typed<T: Real>(&self) -> PyResult<Arc<dyn fenchel::Function<T>>> {
        self.0.typed()
    }
}

#[pymethods]
impl Function {
    #[new]
    fn new(kind: &str, single: bool, arguments: Bound<'_, PyTuple>) -> PyResult<Self> {
        fn build<T: Float>(kind: &str, arguments: Bound<'_, PyTuple>) -> PyResult<Handle> {
            Handle::new::<T, _>(arguments, |given, load| {
                load.hides_faults |= !functions::shows_faults(kind);
                functions::build::<T>(kind, given)
            })
        }
        in_precision!(single, build(kind, arguments)).map(Self)
    }

    #[getter]
    fn calls_python(&self) -> bool {
        self.0.load.calls_python
    }

    fn value(&self, x: &Bound<'_, PyAny>) -> PyResult<f64> {
        use direct::value;
        in_precision!(self.0.single, value(self, x))
    }

    fn gradient(&self, x: &Bound<'_, PyAny>, out: &Bound<'_, PyAny>) -> PyResult<()> {
        use direct::gradient;
        in_precision!(self.0.single, gradient(self, x, out))
    }

    fn prox(&self, v: &Bound<'_, PyAny>, step: f64, out: &Bound<'_, PyAny>) -> PyResult<()> {
        use direct::prox;
        in_precision!(self.0.single, prox(self, v, step, out))
    }
}

/// An operator of the catalogue, of its algebra, or of the caller.
#[pyclass(frozen, module = "fenchel._native")]
pub struct Operator(pub Handle);

impl Operator {
    /// The library's operator, which must not outlive `self`.
    pub fn typed<T: Real>(&self) -> PyResult<Arc<dyn fenchel::Operator<T>>> {
        self.0.typed()
    }
}

#[pymethods]
impl Operator {
    #[new]
    fn new(kind: &str, single: bool, arguments: Bound<'_, PyTuple>) -> PyResult<Self> {
        fn build<T: Float>(kind: &str, arguments: Bound<'_, PyTuple>) -> PyResult<Handle> {
            Handle::new::<T, _>(arguments, |given, load| {
                let operator = operators::build::<T>(kind, given)?;
                (load.entries, load.hides_faults) = (operator.work(), true);
                Ok(operator)
            })
        }
        in_precision!(single, build(kind, arguments)).map(Self)
    }

    #[getter]
    fn calls_python(&self) -> bool {
        self.0.load.calls_python
    }

    fn apply(&self, x: &Bound<'_, PyAny>, out: &Bound<'_, PyAny>, adjoint: bool) -> PyResult<()> {
        use direct::apply;
        in_precision!(self.0.single, apply(self, x, out, adjoint))
    }
}
