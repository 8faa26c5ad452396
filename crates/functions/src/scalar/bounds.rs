use fenchel_core::{Error, Form, Interval, Ramp, Result};
use fenchel_kernels::Values;

use super::{ConvexScalar, Scalar};
use crate::parameter::{checked, common_length};
use crate::separable::{Parameters, Recipe, separable};

separable! {
    /// The box lower ≤ x ≤ upper.
    Bounds as "Box", sums Between { lower, upper }
}

separable! {
    /// The set x ≥ 0.
    NonNegative
}

impl<'a> Bounds<'a> {
    /// The ends may be infinite, and may meet.
    pub fn new(lower: impl Into<Values<'a>>, upper: impl Into<Values<'a>>) -> Result<Self> {
        let lower = checked("lower", lower, "finite or -inf", |end| end < f64::INFINITY)?;
        let upper = checked("upper", upper, "finite or inf", |end| end > f64::NEG_INFINITY)?;
        let length = common_length("upper", &upper, lower.length())?;
        if let Some(i) = (0..length.unwrap_or(1)).find(|&i| lower.at(i) > upper.at(i)) {
            let place = length.map_or(String::new(), |_| format!(" at entry {i}"));
            let (lower, upper) = (lower.at(i), upper.at(i));
            return Err(Error::invalid(
                "lower",
                format!("is above upper{place} ({lower} > {upper}), so the box is empty"),
            ));
        }
        Ok(recipe(lower, upper).into())
    }
}

impl NonNegative<'_> {
    /// The orthant, in any number of entries.
    pub fn new() -> Self {
        recipe(0.0.into(), f64::INFINITY.into()).into()
    }
}

impl Default for NonNegative<'_> {
    fn default() -> Self {
        Self::new()
    }
}

fn recipe<'a>(lower: Values<'a>, upper: Values<'a>) -> Recipe<'a, Between> {
    Recipe::with_pair(lower, upper).convex().indicator().form(form)
}

/// A wall for each end that is finite somewhere.
fn form<'f>(parameters: &'f Parameters) -> Form<'f, f64> {
    let wall = |ends: &Values| Ramp {
        low: 0.0.into(),
        high: 0.0.into(),
        centre: ends.map(|end| if end.is_finite() { end } else { 0.0 }),
        compliance: 0.0.into(),
    };
    let [lower, upper] = &parameters.0;
    let floor = Ramp { low: parameters.map(|b: Between| b.dual_domain().low), ..wall(lower) };
    let ceiling = Ramp { high: parameters.map(|b: Between| b.dual_domain().high), ..wall(upper) };
    Form::Ramps([floor, ceiling].into_iter().filter(|wall| wall.low != wall.high).collect())
}

impl Scalar for Between {
    const RESTRICTED: bool = true;
    const CHEAP: bool = true;

    #[inline(always)]
    fn domain(self) -> Interval {
        Interval { low: self.lower, high: self.upper }
    }

    #[inline(always)]
    fn value(self, _: f64) -> f64 {
        0.0
    }

    #[inline(always)]
    fn prox(self, v: f64, _: f64) -> f64 {
        self.domain().clamp(v)
    }
}

impl ConvexScalar for Between {
    #[inline(always)]
    fn dual_domain(self) -> Interval {
        Interval {
            low: if self.lower > f64::NEG_INFINITY { f64::NEG_INFINITY } else { 0.0 },
            high: if self.upper < f64::INFINITY { f64::INFINITY } else { 0.0 },
        }
    }

    #[inline(always)]
    fn conjugate(self, u: f64) -> f64 {
        self.young_gap(0.0, u)
    }

    #[inline(always)]
    fn young_gap(self, t: f64, u: f64) -> f64 {
        let end = if u > 0.0 { self.upper } else { self.lower };
        if u == 0.0 { 0.0 } else { u * (end - t) }
    }
}
