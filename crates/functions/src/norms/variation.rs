use fenchel_core::{Form, Result};
use fenchel_kernels::{Real, array};

use super::taut_string::TautString;
use super::{Norm, norm_function, sign};
use crate::accuracy::{absolute_sum, settle, slack};

/// Σ|xᵢ₊₁ − xᵢ|. Its prox is exact, and takes linear time on any signal.
#[derive(Clone, Debug, Default)]
pub struct TotalVariation {
    string: TautString,
}

norm_function!(TotalVariation);

impl TotalVariation {
    /// For signals of any length.
    pub fn new() -> Self {
        Self::default()
    }
}

impl<T: Real> Norm<T> for TotalVariation {
    fn formula(&self) -> Option<Form<'_, T>> {
        Some(Form::Variation { weight: 1.0 })
    }

    fn is_definite(&self) -> bool {
        false
    }

    fn norm(&self, x: &[T]) -> f64 {
        let jumps = x.len().saturating_sub(1);
        array::sum([&x[..jumps], &x[x.len() - jumps..]], |[left, right]| (right - left).abs())
    }

    /// The dual ball holds the u whose running sums stay within ±1 and end at zero.
    fn dual_norm(&self, u: &[T]) -> f64 {
        let (total, most) = u.iter().fold((0.0, 0.0), |(total, most): (f64, f64), u| {
            (total + u.to_f64(), if total.abs() > most { total.abs() } else { most })
        });
        if total.abs() <= slack::<T>() * absolute_sum(u) { most } else { f64::INFINITY }
    }

    fn dual_rounding(&self, u: &[T]) -> f64 {
        slack::<T>() * (u.len() as f64).sqrt()
    }

    fn align(&self, x: &[T], u: &mut [T]) -> f64 {
        let mut before = 0.0;
        for (i, u) in u.iter_mut().enumerate() {
            let after = x.get(i + 1).map_or(0.0, |next| sign(next.to_f64() - x[i].to_f64()));
            *u = T::from_f64(before - after);
            before = after;
        }
        self.norm(x)
    }

    fn shrink(&self, v: &mut [T], step: f64) {
        self.string.pull(v, step, |_, level| level);
    }

    fn clip(&self, u: &mut [T]) -> Result<()> {
        settle(u, |u| {
            self.string.pull(u, 1.0, |u, level| u - level);
            Ok(())
        })
    }
}
