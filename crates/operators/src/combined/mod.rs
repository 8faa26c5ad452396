//! Operators made of others. Each keeps what is still known about the whole, and gives a bound on
//! its norm only where that is exact: a loose one would shorten every step of a solver.

mod adjoint;
mod per_channel;
mod product;
mod scaled;
mod stack;
mod sum;

use std::sync::Arc;

pub use adjoint::Adjoint;
use fenchel_core::{Error, Magnitudes, Operator, Result};
use fenchel_kernels::Real;
pub use per_channel::PerChannel;
pub use product::Product;
pub use scaled::Scaled;
pub use stack::Stack;
pub use sum::Sum;

/// An operator that several others may be made of.
pub type SharedOperator<'a, T> = Arc<dyn Operator<T> + 'a>;

/// `whole`, if all its `parts` have magnitudes.
fn magnitudes_of<'w, T: Real>(
    whole: &'w dyn Magnitudes<T>,
    parts: &[SharedOperator<T>],
) -> Option<&'w dyn Magnitudes<T>> {
    parts.iter().all(|part| part.as_magnitudes().is_some()).then_some(whole)
}

fn names<T: Real>(parts: &[SharedOperator<T>], separator: &str) -> String {
    parts.iter().map(|part| part.name()).collect::<Vec<_>>().join(separator)
}

/// Refuses an empty list, and parts for which `agree` of their shape and the first's is false.
fn check_shapes<T: Real>(
    parts: &[SharedOperator<T>],
    agree: impl Fn((usize, usize), (usize, usize)) -> bool,
) -> Result<()> {
    let first = parts.first().ok_or_else(|| Error::invalid("operators", "there are none"))?;
    match parts.iter().find(|part| !agree(part.shape(), first.shape())) {
        Some(other) => Err(mismatch(first, other)),
        None => Ok(()),
    }
}

fn mismatch<T: Real>(one: &SharedOperator<T>, other: &SharedOperator<T>) -> Error {
    let [one, other] = [one, other].map(|part| {
        let (outputs, inputs) = part.shape();
        format!("{} maps {inputs} entries to {outputs}", part.name())
    });
    Error::invalid("operators", format!("the shapes do not fit: {one}, and {other}"))
}
