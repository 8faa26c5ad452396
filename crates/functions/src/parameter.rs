//! Checks on the numbers that functions are built from.

use fenchel_core::{Error, Result};
use fenchel_kernels::Values;

/// `values`, unless one fails `test`. `wanted` completes "must be".
pub(crate) fn checked<'a>(
    name: &str,
    values: impl Into<Values<'a>>,
    wanted: &str,
    test: impl Fn(f64) -> bool,
) -> Result<Values<'a>> {
    let values = values.into();
    let Some(i) = values.stored().position(|value| !test(value)) else {
        return Ok(values);
    };
    let found = match values.length() {
        Some(_) => format!("but entry {i} is"),
        None => "not".into(),
    };
    Err(Error::invalid(name, format!("must be {wanted}, {found} {}", values.at(i))))
}

pub(crate) fn finite<'a>(name: &str, values: impl Into<Values<'a>>) -> Result<Values<'a>> {
    checked(name, values, "finite", f64::is_finite)
}

pub(crate) fn positive<'a>(name: &str, values: impl Into<Values<'a>>) -> Result<Values<'a>> {
    checked(name, values, "finite and above 0", |value| value > 0.0 && value.is_normal())
}

pub(crate) fn nonnegative<'a>(name: &str, values: impl Into<Values<'a>>) -> Result<Values<'a>> {
    checked(name, values, "finite and at least 0", |value| value >= 0.0 && value.is_finite())
}

pub(crate) fn signs<'a>(name: &str, values: impl Into<Values<'a>>) -> Result<Values<'a>> {
    checked(name, values, "-1 or 1", |value| value.abs() == 1.0)
}

/// The length that `values` and something of length `other` have in common, if either has one.
pub(crate) fn common_length(
    name: &str,
    values: &Values,
    other: Option<usize>,
) -> Result<Option<usize>> {
    match (values.length(), other) {
        (Some(has), Some(needs)) if has != needs => {
            Err(Error::invalid(name, format!("has {has} entries, not {needs}")))
        }
        (has, needs) => Ok(has.or(needs)),
    }
}
