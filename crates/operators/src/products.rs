//! An operator here writes one method, `product(adjoint, reading, x, out)`, and gets from it both
//! of its products and those with the sizes of its entries.

use fenchel_core::{Error, Operator, Power, Result};
use fenchel_kernels::{Reading, Real};

/// Inside an `impl Operator<T>`: the two products, and with `and magnitudes` that capability.
macro_rules! products {
    () => {
        fn apply(&self, x: &[T], out: &mut [T]) -> Result<()> {
            $crate::products::check_lengths(self, x, out)?;
            self.product(false, fenchel_kernels::Reading::Signed, x, out)
        }

        fn apply_adjoint(&self, u: &[T], out: &mut [T]) -> Result<()> {
            $crate::products::check_lengths(self, out, u)?;
            self.product(true, fenchel_kernels::Reading::Signed, u, out)
        }
    };
    (and magnitudes) => {
        products!();

        fn as_magnitudes(&self) -> Option<&dyn fenchel_core::Magnitudes<T>> {
            Some(self)
        }
    };
}

/// Implements [`Magnitudes`](fenchel_core::Magnitudes).
macro_rules! magnitudes {
    ($operator:ty) => {
        impl<T: Real> fenchel_core::Magnitudes<T> for $operator {
            fn apply_magnitudes(
                &self,
                power: fenchel_core::Power,
                x: &[T],
                out: &mut [T],
            ) -> Result<()> {
                $crate::products::check_lengths(self, x, out)?;
                self.product(false, $crate::products::reading(power), x, out)
            }

            fn apply_magnitudes_adjoint(
                &self,
                power: fenchel_core::Power,
                u: &[T],
                out: &mut [T],
            ) -> Result<()> {
                $crate::products::check_lengths(self, out, u)?;
                self.product(true, $crate::products::reading(power), u, out)
            }
        }
    };
}

pub(crate) use {magnitudes, products};

pub fn reading(power: Power) -> Reading {
    match power {
        Power::First => Reading::Absolute,
        Power::Second => Reading::Squared,
    }
}

pub fn check_lengths<T: Real>(operator: &dyn Operator<T>, input: &[T], output: &[T]) -> Result<()> {
    let ((outputs, inputs), given) = (operator.shape(), (output.len(), input.len()));
    if given == (outputs, inputs) {
        return Ok(());
    }
    let (name, (to, from)) = (operator.name(), given);
    Err(Error::invalid(
        "x",
        format!("{name} maps {inputs} entries to {outputs}, not {from} to {to}"),
    ))
}

/// The same method for any operator.
pub fn product<T: Real>(
    operator: &dyn Operator<T>,
    adjoint: bool,
    reading: Reading,
    x: &[T],
    out: &mut [T],
) -> Result<()> {
    let power = match (reading, adjoint) {
        (Reading::Signed, false) => return operator.apply(x, out),
        (Reading::Signed, true) => return operator.apply_adjoint(x, out),
        (Reading::Absolute, _) => Power::First,
        (Reading::Squared, _) => Power::Second,
    };
    let missing = || Error::invalid("operator", format!("{} has no magnitudes", operator.name()));
    let magnitudes = operator.as_magnitudes().ok_or_else(missing)?;
    if adjoint {
        magnitudes.apply_magnitudes_adjoint(power, x, out)
    } else {
        magnitudes.apply_magnitudes(power, x, out)
    }
}
