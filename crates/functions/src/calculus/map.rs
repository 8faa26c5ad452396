//! A change of variable that acts on each entry.

use fenchel_core::Result;
use fenchel_kernels::{Real, Scratch, Values};

use crate::tiles::{self, kept, view};

/// x ↦ stretch·x − shift
#[derive(Clone, Copy)]
pub(super) struct Map<'m> {
    pub stretch: f64,
    pub shift: &'m Values<'m>,
}

/// A difference that is only rounding becomes zero, so that what was sparse before a shift is sparse
/// again after it is undone.
#[inline(always)]
fn image<T: Real>(stretched: f64, shift: f64) -> f64 {
    let image = stretched - shift;
    if image.abs() <= 2.0 * T::EPSILON * shift.abs() { 0.0 } else { T::from_f64(image).to_f64() }
}

impl Map<'_> {
    pub fn is_identity(self) -> bool {
        self.stretch == 1.0 && matches!(self.shift, Values::Uniform(0.0))
    }

    /// Calls `action` on the image of x.
    pub fn read<T: Real, R>(
        self,
        x: &[T],
        scratch: &Scratch<Vec<T>>,
        action: impl FnOnce(&[T]) -> R,
    ) -> R {
        if self.is_identity() {
            return action(x);
        }
        scratch.with_slice(x.len(), |y| {
            self.apply(x, y);
            action(y)
        })
    }

    /// Lets `action` change the image of x. What it leaves in place keeps all its digits.
    pub fn edit<T: Real>(
        self,
        x: &mut [T],
        scratch: &Scratch<Vec<T>>,
        action: impl FnOnce(&mut [T]) -> Result<()>,
    ) -> Result<()> {
        if self.is_identity() {
            return action(x);
        }
        scratch.with_slice(x.len(), |y| {
            self.apply(x, y);
            action(y)?;
            self.restore(y, x);
            Ok(())
        })
    }

    fn apply<T: Real>(self, x: &[T], y: &mut [T]) {
        let stretch = self.stretch;
        tiles::update(y, [&view(x), self.shift], move |_, [x, shift]| {
            image::<T>(stretch * x, shift)
        });
    }

    fn restore<T: Real>(self, y: &[T], x: &mut [T]) {
        let (stretch, inverse) = (self.stretch, 1.0 / self.stretch);
        tiles::update(x, [&view(y), self.shift], move |x, [y, shift]| {
            if y == image::<T>(stretch * x, shift) { kept(x) } else { (y + shift) * inverse }
        });
    }
}
