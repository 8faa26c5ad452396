use std::borrow::Cow;

use crate::Real;

/// A parameter with a value for each entry of a vector: one number for all, or an array of either
/// precision, borrowed or owned.
#[derive(Clone, Debug, PartialEq)]
pub enum Values<'a> {
    /// The same for every entry.
    Uniform(f64),
    /// One `f64` an entry.
    Double(Cow<'a, [f64]>),
    /// One `f32` an entry.
    Single(Cow<'a, [f32]>),
}

impl Values<'_> {
    /// The number of entries, unless any number will do.
    pub fn length(&self) -> Option<usize> {
        match self {
            Self::Uniform(_) => None,
            Self::Double(values) => Some(values.len()),
            Self::Single(values) => Some(values.len()),
        }
    }

    /// The value of entry `i`.
    #[inline(always)]
    pub fn at(&self, i: usize) -> f64 {
        match self {
            Self::Uniform(value) => *value,
            Self::Double(values) => values[i],
            Self::Single(values) => f64::from(values[i]),
        }
    }

    /// Sends the value of entry `i` on its way to the cache.
    #[inline(always)]
    pub fn prefetch(&self, i: usize) {
        match self {
            Self::Uniform(_) => {}
            Self::Double(values) => crate::memory::prefetch(values, i),
            Self::Single(values) => crate::memory::prefetch(values, i),
        }
    }

    /// The values that are held: just one if they are [`Self::Uniform`].
    pub fn stored(&self) -> impl Iterator<Item = f64> {
        (0..self.length().unwrap_or(1)).map(|i| self.at(i))
    }

    /// The value that all entries share, if they do.
    pub fn common(&self) -> Option<f64> {
        let first = self.stored().next()?;
        self.stored().all(|value| value == first).then_some(first)
    }

    /// The first `length` values.
    pub fn to_vec<T: Real>(&self, length: usize) -> Vec<T> {
        (0..length).map(|i| T::from_f64(self.at(i))).collect()
    }

    /// Writes the values from entry `first` on.
    #[inline(always)]
    pub fn read(&self, first: usize, out: &mut [f64]) {
        #[inline(always)]
        fn widen<T: Real>(values: &[T], out: &mut [f64]) {
            out.iter_mut().zip(values).for_each(|(out, value)| *out = value.to_f64());
        }
        match self {
            Self::Uniform(value) => out.fill(*value),
            Self::Double(values) => widen(&values[first..], out),
            Self::Single(values) => widen(&values[first..], out),
        }
    }

    /// The same values, without a copy.
    pub fn borrowed(&self) -> Values<'_> {
        match self {
            Self::Uniform(value) => Values::Uniform(*value),
            Self::Double(values) => Values::Double(Cow::Borrowed(values)),
            Self::Single(values) => Values::Single(Cow::Borrowed(values)),
        }
    }

    /// Those of these `entries`, without a copy.
    pub fn part(&self, entries: std::ops::Range<usize>) -> Values<'_> {
        match self {
            Self::Uniform(value) => Values::Uniform(*value),
            Self::Double(values) => Values::Double(Cow::Borrowed(&values[entries])),
            Self::Single(values) => Values::Single(Cow::Borrowed(&values[entries])),
        }
    }

    /// `map` of each value.
    pub fn map(&self, map: impl Fn(f64) -> f64) -> Values<'static> {
        self.combine(&Values::Uniform(0.0), |value, _| map(value))
    }

    /// `combine` of each value and its partner in `other`.
    pub fn combine(&self, other: &Values, combine: impl Fn(f64, f64) -> f64) -> Values<'static> {
        let entry = |i| combine(self.at(i), other.at(i));
        match self.length().or(other.length()) {
            Some(length) => Values::Double((0..length).map(entry).collect()),
            None => Values::Uniform(entry(0)),
        }
    }
}

impl From<f64> for Values<'_> {
    fn from(value: f64) -> Self {
        Self::Uniform(value)
    }
}

impl<T: Real> From<Vec<T>> for Values<'_> {
    fn from(values: Vec<T>) -> Self {
        T::values(Cow::Owned(values))
    }
}

impl<'a, T: Real> From<&'a [T]> for Values<'a> {
    fn from(values: &'a [T]) -> Self {
        T::values(Cow::Borrowed(values))
    }
}

impl<'a, T: Real> From<&'a Vec<T>> for Values<'a> {
    fn from(values: &'a Vec<T>) -> Self {
        values.as_slice().into()
    }
}
