//! What the piecewise quadratic functions with one centre share.

use fenchel_core::{Form, Interval, Ramp};

use super::special::{larger, smaller};
use super::{ConvexScalar, Scalar, SlopedScalar, SmoothScalar};
use crate::separable::Parameters;

/// A scalar function that is one [`Ramp`]. Whatever is constant in it folds away in the loops.
pub(crate) trait ScalarRamp: Copy + From<[f64; 2]> {
    /// The inverse of the curvature between the extreme slopes: zero at a kink, whose slopes must be
    /// finite.
    const COMPLIANCE: f64 = 0.0;

    /// The least and the greatest slope.
    fn slopes(self) -> Interval;

    /// Where the slope would be zero.
    #[inline(always)]
    fn centre(self) -> f64 {
        0.0
    }
}

pub(super) fn form<'f, R: ScalarRamp>(parameters: &'f Parameters) -> Form<'f, f64> {
    Form::Ramps(vec![Ramp {
        low: parameters.map(|ramp: R| ramp.slopes().low),
        high: parameters.map(|ramp: R| ramp.slopes().high),
        centre: parameters.map(R::centre),
        compliance: R::COMPLIANCE.into(),
    }])
}

impl<R: ScalarRamp> Scalar for R {
    const CHEAP: bool = true;

    #[inline(always)]
    fn value(self, t: f64) -> f64 {
        let (offset, Interval { low, high }) = (t - self.centre(), self.slopes());
        match R::COMPLIANCE {
            0.0 => larger(low * offset, high * offset),
            compliance => self.slope(t) * (offset - 0.5 * compliance * self.slope(t)),
        }
    }

    #[inline(always)]
    fn prox(self, v: f64, step: f64) -> f64 {
        let Interval { low, high } = self.slopes();
        let unbounded = match R::COMPLIANCE {
            0.0 => self.centre(),
            compliance => (compliance * v + step * self.centre()) * (1.0 / (compliance + step)),
        };
        larger(v - step * high, smaller(v - step * low, unbounded))
    }
}

impl<R: ScalarRamp> SlopedScalar for R {
    #[inline(always)]
    fn slope(self, t: f64) -> f64 {
        let (offset, Interval { low, high }) = (t - self.centre(), self.slopes());
        let unbounded = match R::COMPLIANCE {
            0.0 if offset == 0.0 => 0.0,
            0.0 => f64::INFINITY.copysign(offset),
            compliance => offset / compliance,
        };
        smaller(larger(unbounded, low), high)
    }
}

impl<R: ScalarRamp> ConvexScalar for R {
    #[inline(always)]
    fn dual_domain(self) -> Interval {
        self.slopes()
    }

    #[inline(always)]
    fn conjugate(self, u: f64) -> f64 {
        u * (self.centre() + 0.5 * R::COMPLIANCE * u)
    }

    #[inline(always)]
    fn young_gap(self, t: f64, u: f64) -> f64 {
        let (offset, Interval { low, high }) = (t - self.centre(), self.slopes());
        if R::COMPLIANCE == 0.0 {
            return larger((low - u) * offset, (high - u) * offset);
        }
        let slope = self.slope(t);
        let beyond = offset - R::COMPLIANCE * slope;
        (slope - u) * (beyond + 0.5 * R::COMPLIANCE * (slope - u))
    }
}

/// A ramp without a kink: it is compliant, or has a single slope.
pub(crate) trait SmoothRamp: ScalarRamp {}

impl<R: SmoothRamp> SmoothScalar for R {
    #[inline(always)]
    fn curvature(self, t: f64) -> f64 {
        let bends = self.slopes().excess(self.slope(t)) < 0.0;
        if bends { self.curvature_range().high } else { 0.0 }
    }

    #[inline(always)]
    fn curvature_range(self) -> Interval {
        Interval { low: 0.0, high: if R::COMPLIANCE == 0.0 { 0.0 } else { 1.0 / R::COMPLIANCE } }
    }
}
