//! NumPy's `.npy` files: a Python dictionary, then the entries.

mod array;
mod data;
mod header;

use std::path::Path;

pub use array::{Array, Entries};
pub(crate) use data::{attach, read_features};
pub(crate) use header::{Header, MAGIC};

/// Whether a name ends in `.npy`. Where a column is asked for, such a name stands for a file.
pub fn is_npy(name: impl AsRef<Path>) -> bool {
    name.as_ref().extension().is_some_and(|extension| extension.eq_ignore_ascii_case("npy"))
}
