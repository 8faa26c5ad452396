//! The arguments of a function or an operator, read so that it can be built without the GIL.

use std::any::Any;
use std::str::FromStr;
use std::sync::Arc;

use fenchel::{Error, Function, Matrix, Operator, Problem, Real, Result, Term, Values};
use numpy::{Element, PyArray1, PyArrayMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyFloat, PyInt, PyList, PyString, PyTuple};

use super::{Load, callable::Callable};
use crate::arrays::AnyMatrix;

/// The arguments that have not been taken yet. Python's layer gives each kind its own in order.
pub struct Arguments(std::vec::IntoIter<Option<Box<dyn Any + Send>>>);

impl Arguments {
    /// Reads `sequence`, and adds what it holds to `load`.
    ///
    /// The result borrows arrays for as long as it likes: whatever is built from it must hold on to
    /// `sequence`.
    pub(super) fn read<T: Real>(sequence: &Bound<'_, PyAny>, load: &mut Load) -> PyResult<Self> {
        let items = sequence.try_iter()?.map(|item| match item? {
            item if item.is_none() => Ok(None),
            item => read::<T>(&item, load).map(Some),
        });
        Ok(Self(items.collect::<PyResult<Vec<_>>>()?.into_iter()))
    }

    /// The next argument, which may be `None`.
    pub fn optional<A: Any>(&mut self) -> Result<Option<A>> {
        let argument = self.0.next().ok_or_else(misfit)?;
        argument.map(|any| any.downcast().map(|boxed| *boxed).map_err(|_| misfit())).transpose()
    }

    /// The next argument: an `f64`, `usize`, `bool`, `String`, `Vec<usize>`, `Vec<bool>`, matrix,
    /// function, operator or callable.
    pub fn take<A: Any>(&mut self) -> Result<A> {
        self.optional()?.ok_or_else(misfit)
    }

    /// Whether the next argument is an `A`.
    pub fn next_is<A: Any>(&self) -> bool {
        matches!(self.0.as_slice().first(), Some(Some(argument)) if argument.is::<A>())
    }

    /// A number or an array.
    pub fn values(&mut self) -> Result<Values<'static>> {
        if self.next_is::<f64>() { self.take().map(Values::Uniform) } else { self.take() }
    }

    /// An array, as a copy.
    pub fn vector<T: Real>(&mut self) -> Result<Vec<T>> {
        let values = self.values()?;
        Ok(values.to_vec(values.length().unwrap_or(1)))
    }

    /// The choice that a string names.
    pub fn named<A: FromStr<Err = Error>>(&mut self) -> Result<A> {
        self.take::<String>()?.parse()
    }

    pub fn shape(&mut self) -> Result<Vec<usize>> {
        self.take()
    }

    pub fn function<T: Real>(&mut self) -> Result<Arc<dyn Function<T>>> {
        self.take()
    }

    pub fn operator<T: Real>(&mut self) -> Result<Arc<dyn Operator<T>>> {
        self.take()
    }

    /// A list, each of whose entries `take` takes.
    pub fn list<A>(&mut self, take: impl Fn(&mut Self) -> Result<A>) -> Result<Vec<A>> {
        let mut list: Self = self.take()?;
        (0..list.0.len()).map(|_| take(&mut list)).collect()
    }

    /// A list of lists of a function and an optional operator, and the length of x.
    pub fn problem<T: Real>(&mut self) -> Result<Problem<'static, T>> {
        let terms = self.list(|list| {
            let mut term: Self = list.take()?;
            Ok(Term { function: term.take()?, operator: term.optional()? })
        });
        Problem::with_dimension(terms?, self.take()?)
    }
}

fn misfit() -> Error {
    Error::invalid("arguments", "do not fit this kind and precision")
}

fn read<T: Real>(item: &Bound<'_, PyAny>, load: &mut Load) -> PyResult<Box<dyn Any + Send>> {
    Ok(if let Ok(number) = item.cast::<PyFloat>() {
        Box::new(number.value())
    } else if let Ok(function) = item.cast::<super::Function>() {
        *load += function.get().0.load;
        Box::new(function.get().typed::<T>()?)
    } else if let Ok(operator) = item.cast::<super::Operator>() {
        *load += operator.get().0.load;
        Box::new(operator.get().typed::<T>()?)
    } else if let Ok(flag) = item.cast::<PyBool>() {
        Box::new(flag.is_true())
    } else if item.is_instance_of::<PyInt>() {
        Box::new(item.extract::<usize>()?)
    } else if item.is_instance_of::<PyString>() {
        Box::new(item.extract::<String>()?)
    } else if item.is_exact_instance_of::<PyTuple>() {
        Box::new(item.extract::<Vec<usize>>()?)
    } else if item.is_instance_of::<PyList>() {
        Box::new(Arguments::read::<T>(item, load)?)
    } else if item.is_callable() {
        load.calls_python = true;
        Box::new(Callable::new(item))
    } else if let Some(vector) = item.cast::<PyUntypedArray>().ok().filter(|a| a.ndim() == 1) {
        load.entries += vector.len();
        read_vector(item)?
    } else {
        let matrix = item.extract::<AnyMatrix>()?;
        let matrix = matrix.view()?;
        #[expect(unsafe_code)]
        // SAFETY: the entries belong to NumPy's arrays, which outlive it: see `Arguments::read`.
        Box::new(unsafe { std::mem::transmute::<Matrix<'_>, Matrix<'static>>(matrix) })
    })
}

fn read_vector(vector: &Bound<'_, PyAny>) -> PyResult<Box<dyn Any + Send>> {
    Ok(if let Ok(doubles) = vector.cast::<PyArray1<f64>>() {
        Box::new(borrow(doubles)?)
    } else if let Ok(singles) = vector.cast::<PyArray1<f32>>() {
        Box::new(borrow(singles)?)
    } else if let Ok(indices) = vector.cast::<PyArray1<usize>>() {
        Box::new(indices.to_vec()?)
    } else {
        // As bytes, since NumPy's booleans need not be 0 or 1.
        let bytes = vector.call_method1("view", ("uint8",))?.cast_into::<PyArray1<u8>>()?;
        Box::new(bytes.try_readonly()?.as_slice()?.iter().map(|&b| b != 0).collect::<Vec<_>>())
    })
}

fn borrow<T: Real + Element>(array: &Bound<'_, PyArray1<T>>) -> PyResult<Values<'static>> {
    let array = array.try_readonly()?;
    let entries = std::ptr::from_ref(array.as_slice()?);
    #[expect(unsafe_code)]
    // SAFETY: the array outlives what is built from it: see `Arguments::read`.
    Ok(Values::from(unsafe { &*entries }))
}
