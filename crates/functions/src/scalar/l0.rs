use super::Scalar;
use crate::separable::{Recipe, separable};

separable! {
    /// The number of entries that are not zero, which is not convex.
    L0, sums Nonzero {}
}

impl L0<'_> {
    /// The count, in any number of entries.
    pub fn new() -> Self {
        Recipe::<Nonzero>::new(0.0.into()).into()
    }
}

impl Default for L0<'_> {
    fn default() -> Self {
        Self::new()
    }
}

impl Scalar for Nonzero {
    const JUMPS: bool = true;

    #[inline(always)]
    fn value(self, t: f64) -> f64 {
        if t == 0.0 { 0.0 } else { 1.0 }
    }

    #[inline(always)]
    fn prox(self, v: f64, step: f64) -> f64 {
        if v * v <= 2.0 * step { 0.0 } else { v }
    }
}
