//! Checks on the arguments of constructors.

use fenchel_core::{Error, Result};
use fenchel_kernels::Real;

/// Refuses an entry that is NaN or infinite.
pub fn check_finite<T: Real>(argument: &str, values: &[T]) -> Result<()> {
    match values.iter().position(|value| !value.to_f64().is_finite()) {
        None => Ok(()),
        Some(i) => {
            let kind = if values[i].to_f64().is_nan() { "NaN" } else { "infinity" };
            Err(Error::invalid(argument, format!("contains {kind} at entry {i} (counted from 0)")))
        }
    }
}

/// The meaning of `name` in a table.
pub fn named<V: Copy>(argument: &str, name: &str, table: &[(&str, V)]) -> Result<V> {
    table.iter().find(|(known, _)| *known == name).map(|&(_, value)| value).ok_or_else(|| {
        let known: Vec<&str> = table.iter().map(|&(known, _)| known).collect();
        Error::invalid(argument, format!("must be one of {}, not {name:?}", known.join(", ")))
    })
}
