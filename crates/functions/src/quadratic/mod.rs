//! Quadratic functions of an operator, whose proxes are linear systems.

mod convexity;
mod general;
mod least_squares;
mod minimizer;
mod normal;
mod row_space;

use std::sync::OnceLock;

use fenchel_core::Result;
use fenchel_kernels::{Real, Values};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::parameter::{checked, common_length};

pub use general::Quadratic;
pub use least_squares::LeastSquares;
pub(crate) use row_space::RowSpace;

/// Random entries of mean zero and variance one.
pub(crate) fn noise<T: Real>(length: usize, seed: usize) -> Vec<T> {
    let (mut rng, reach) = (Xoshiro256PlusPlus::seed_from_u64(seed as u64 + 1), 3f64.sqrt());
    (0..length).map(|_| T::from_f64(rng.random_range(-reach..reach))).collect()
}

/// The argument `name` as `length` finite entries.
pub(crate) fn target_for<T: Real>(name: &str, values: Values, length: usize) -> Result<Vec<T>> {
    common_length(name, &values, Some(length))?;
    let is_finite = |value| T::from_f64(value).to_f64().is_finite();
    Ok(checked(name, values, "finite", is_finite)?.to_vec(length))
}

/// Not `get_or_init`: a thread that waits for others inside it could start a task that needs it.
fn remembered<V: Copy>(cell: &OnceLock<V>, compute: impl FnOnce() -> V) -> V {
    let value = cell.get().copied().unwrap_or_else(compute);
    *cell.get_or_init(|| value)
}
