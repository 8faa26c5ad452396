//! What the models share in their files and their pickles, which hold the same bytes.

use std::path::Path;

use fenchel::io;
use fenchel::io::versioned::{self, Versioned};
use pyo3::exceptions::{PyOSError, PyValueError};
use pyo3::prelude::*;

/// The arguments that make the model anew.
pub fn pickled<T: Versioned>(contents: &T) -> PyResult<(Vec<u8>,)> {
    let mut bytes = Vec::new();
    versioned::write(contents, &mut bytes)?;
    Ok((bytes,))
}

pub fn unpickled<T: Versioned>(bytes: &[u8]) -> PyResult<T> {
    versioned::parse(bytes, Path::new("the pickle")).map_err(refusal)
}

pub fn unwritten(error: io::Error) -> PyErr {
    PyOSError::new_err(error.to_string())
}

pub fn refusal(error: impl ToString) -> PyErr {
    PyValueError::new_err(error.to_string())
}
