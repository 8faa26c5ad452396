//! The lower bound on the convex problem that residuals R give. Any Z on the known entries with
//! ‖Z‖₂ ≤ α proves ⟨Z, y⟩ − ½‖Z‖², and Z is the best multiple of R. For equations, ‖Z‖₂ ≤ 1
//! proves ⟨Z, y⟩. With biases, Z must sum to zero, and pays for its sums over lines.

use std::borrow::Cow;

use fenchel_core::{Result, Watch};
use fenchel_kernels::{array, vector};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::entries::Entries;
use super::factors::Penalty;
use super::spectral_norm;

pub struct Dual<'a> {
    entries: &'a Entries,
    targets: &'a Entries,
    direction: Cow<'a, [Vec<f64>; 2]>,
    alpha: f64,
    /// The multiple s proves s·`slope` − ½s²·`curvature`.
    slope: f64,
    curvature: f64,
    /// The size of the terms of `slope`.
    terms: f64,
}

impl<'a> Dual<'a> {
    /// The `residuals` are those of the `targets`.
    pub fn new(
        entries: &'a Entries,
        targets: &'a Entries,
        residuals: &'a [Vec<f64>; 2],
        penalty: Penalty,
    ) -> Self {
        let (mut direction, mut on_sums) = (Cow::Borrowed(residuals), 0.0);
        if let Some(weights) = penalty.biases {
            let mean = vector::sum(&residuals[0]) / residuals[0].len() as f64;
            for (side, z) in direction.to_mut().iter_mut().enumerate() {
                vector::shift_rows(z, &[-mean]);
                let square = |line| vector::sum(&z[entries[side].span(line)]).powi(2);
                on_sums += (0..entries[side].count()).map(square).sum::<f64>() / weights[side];
            }
        }
        let (z, y) = (&direction[0], &entries[0].values);
        let (slope, terms) = (array::dot(z, y), array::norm(z) * array::norm(y));
        let curvature = array::dot(z, z) + on_sums;
        Self { entries, targets, direction, alpha: penalty.alpha, slope, curvature, terms }
    }

    /// What is proven if the direction's spectral norm is at most `norm`.
    pub fn value(&self, norm: f64) -> f64 {
        if self.slope <= 0.0 {
            return 0.0;
        }
        if self.alpha == 0.0 {
            return self.slope / norm;
        }
        let multiple = (self.alpha / norm).min(self.slope / self.curvature);
        multiple * (self.slope - 0.5 * multiple * self.curvature)
    }

    /// The largest norm with which `value` is proven, or zero if there is none.
    pub fn norm_that_proves(&self, value: f64) -> f64 {
        let norm = match self.alpha {
            _ if value <= 0.0 => f64::INFINITY,
            0.0 => self.slope / value,
            alpha => {
                let root = (self.slope.powi(2) - 2.0 * self.curvature * value).sqrt();
                alpha * (self.slope + root) / (2.0 * value)
            }
        };
        norm.max(0.0)
    }

    /// An upper bound on that norm, which is at most `goal` if that can be shown.
    pub fn bound_norm(
        &self,
        goal: f64,
        rng: &mut Xoshiro256PlusPlus,
        watch: &Watch,
    ) -> Result<f64> {
        spectral_norm::upper_bound(self.entries, &self.direction, goal, rng, watch)
    }

    /// A gap that rounding hides.
    pub fn floor(&self) -> f64 {
        let size = array::norm(&self.entries[0].values);
        16.0 * f64::EPSILON * if self.alpha == 0.0 { size } else { self.terms }
    }

    /// The largest miss of an entry, relative to the largest entry.
    pub fn infeasibility(&self) -> f64 {
        let (given, targets) = (&self.entries[0].values, &self.targets[0].values);
        let miss =
            array::largest([given, targets, &self.direction[0]], |[y, t, r]| (r + y - t).abs());
        miss / array::max_norm(given).max(f64::MIN_POSITIVE)
    }
}
