//! Plain vector arithmetic, which shares no code with what it checks.

use std::ops::{Add, Mul, Sub};

use fenchel_kernels::Real;

/// A vector in `f64`.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Point(pub Vec<f64>);

impl Point {
    pub fn of<T: Real>(entries: &[T]) -> Self {
        Self(entries.iter().map(|entry| entry.to_f64()).collect())
    }

    pub fn entries<T: Real>(&self) -> Vec<T> {
        self.0.iter().map(|&entry| T::from_f64(entry)).collect()
    }

    pub fn rounded<T: Real>(&self) -> Self {
        Self::of(&self.entries::<T>())
    }

    pub fn map(&self, map: impl Fn(usize, f64) -> f64) -> Self {
        Self(self.0.iter().enumerate().map(|(i, &entry)| map(i, entry)).collect())
    }

    /// Σ `term`(i, entry i)
    pub fn sum(&self, term: impl Fn(usize, f64) -> f64) -> f64 {
        self.map(term).0.iter().sum()
    }

    pub fn dot(&self, other: &Self) -> f64 {
        self.sum(|i, entry| entry * other.0[i])
    }

    pub fn norm(&self) -> f64 {
        self.0.iter().copied().fold(0.0, f64::hypot)
    }

    pub fn distance(&self, other: &Self) -> f64 {
        (self - other).norm()
    }

    pub fn is_finite(&self) -> bool {
        self.0.iter().all(|entry| entry.is_finite())
    }

    /// This share of the way to `other`.
    pub fn towards(&self, other: &Self, share: f64) -> Self {
        self + &(&(other - self) * share)
    }
}

impl Add for &Point {
    type Output = Point;

    fn add(self, other: Self) -> Point {
        self.map(|i, entry| entry + other.0[i])
    }
}

impl Sub for &Point {
    type Output = Point;

    fn sub(self, other: Self) -> Point {
        self.map(|i, entry| entry - other.0[i])
    }
}

impl Mul<f64> for &Point {
    type Output = Point;

    fn mul(self, factor: f64) -> Point {
        self.map(|_, entry| factor * entry)
    }
}
