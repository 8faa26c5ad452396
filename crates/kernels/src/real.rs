use std::borrow::Cow;

use crate::Values;

/// A floating-point type that data can be stored in: `f32` or `f64`.
pub trait Real:
    Copy
    + Default
    + PartialOrd
    + Send
    + Sync
    + std::fmt::Debug
    + std::ops::Add<Output = Self>
    + std::ops::Sub<Output = Self>
    + std::ops::Mul<Output = Self>
    + std::ops::Div<Output = Self>
    + std::ops::Neg<Output = Self>
    + 'static
{
    /// The distance from one to the next larger number.
    const EPSILON: f64;

    /// Widens exactly.
    fn to_f64(self) -> f64;
    /// Rounds to the nearest value.
    fn from_f64(value: f64) -> Self;
    /// The square root, in its own precision.
    fn root(self) -> Self;
    /// Whether it is not NaN.
    #[inline(always)]
    fn is_number(self) -> bool {
        self.partial_cmp(&self).is_some()
    }
    /// The nearest number from `low` to `high`, by two comparisons that vectorize.
    #[inline(always)]
    fn within(self, low: Self, high: Self) -> Self {
        let raised = if self > low { self } else { low };
        if raised < high { raised } else { high }
    }
    /// The same entries, with their precision hidden.
    fn values(entries: Cow<'_, [Self]>) -> Values<'_>;
    /// The entries themselves, for code that is compiled once rather than in each caller's crate.
    #[doc(hidden)]
    fn as_floats(entries: &[Self]) -> Floats<'_>;
    /// The entries themselves, if they are `f64`.
    fn as_doubles(_entries: &[Self]) -> Option<&[f64]> {
        None
    }
    /// The entries themselves, if they are `f64`.
    fn as_doubles_mut(_entries: &mut [Self]) -> Option<&mut [f64]> {
        None
    }
}

/// A slice of either precision.
pub enum Floats<'a> {
    Single(&'a [f32]),
    Double(&'a [f64]),
}

impl Real for f32 {
    const EPSILON: f64 = f32::EPSILON as f64;

    #[inline(always)]
    fn to_f64(self) -> f64 {
        f64::from(self)
    }

    #[inline(always)]
    fn from_f64(value: f64) -> Self {
        value as f32
    }

    #[inline(always)]
    fn root(self) -> Self {
        self.sqrt()
    }

    fn values(entries: Cow<'_, [Self]>) -> Values<'_> {
        Values::Single(entries)
    }

    fn as_floats(entries: &[Self]) -> Floats<'_> {
        Floats::Single(entries)
    }
}

impl Real for f64 {
    const EPSILON: f64 = f64::EPSILON;

    #[inline(always)]
    fn to_f64(self) -> f64 {
        self
    }

    #[inline(always)]
    fn from_f64(value: f64) -> Self {
        value
    }

    #[inline(always)]
    fn root(self) -> Self {
        self.sqrt()
    }

    fn values(entries: Cow<'_, [Self]>) -> Values<'_> {
        Values::Double(entries)
    }

    fn as_floats(entries: &[Self]) -> Floats<'_> {
        Floats::Double(entries)
    }

    fn as_doubles(entries: &[Self]) -> Option<&[f64]> {
        Some(entries)
    }

    fn as_doubles_mut(entries: &mut [Self]) -> Option<&mut [f64]> {
        Some(entries)
    }
}
