//! The losses whose slopes fill an interval: the hinge and the pinball loss, and their rounded
//! forms, among them the squared hinge and Huber's.

use fenchel_core::{Bend, Interval, RowRamp, SampleLoss};

use super::{SLOPE_ROUNDING, ScalarLoss, SumOfLosses, nearness};
use crate::scalar::ramp::ScalarRamp;
use crate::scalar::{ConvexScalar, Scalar, SlopedScalar};

/// The ramp about zero with these slopes, of compliance one if it is `ROUNDED`.
#[derive(Clone, Copy)]
struct Unit<const ROUNDED: bool>(Interval);

impl<const ROUNDED: bool> From<[f64; 2]> for Unit<ROUNDED> {
    fn from([low, high]: [f64; 2]) -> Self {
        Self(Interval { low, high })
    }
}

impl<const ROUNDED: bool> ScalarRamp for Unit<ROUNDED> {
    const COMPLIANCE: f64 = if ROUNDED { 1.0 } else { 0.0 };

    #[inline(always)]
    fn slopes(self) -> Interval {
        self.0
    }
}

/// The largest u·(z − y) over an interval of slopes u, which holds zero.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct KinkedLoss {
    slopes: Interval,
    /// Whether the slopes are negated where y is negative.
    is_signed: bool,
}

impl KinkedLoss {
    /// max(0, 1 − yz), for y = ±1.
    pub const HINGE: Self = Self { slopes: Interval { low: -1.0, high: 0.0 }, is_signed: true };

    /// The loss of z − y with these slopes, which must be finite unless it is to be rounded.
    pub fn new(slopes: Interval) -> Self {
        Self { slopes, is_signed: false }
    }

    /// Its Moreau envelope, whose curvature is the inverse of the positive `compliance`.
    pub fn rounded(self, compliance: f64) -> RampLoss {
        RampLoss { kinked: self, compliance, curvature: compliance.recip() }
    }

    #[inline(always)]
    fn at<const ROUNDED: bool>(self, y: f64) -> Unit<ROUNDED> {
        let Interval { low, high } = self.slopes;
        let flips = self.is_signed & (y < 0.0);
        Unit(Interval {
            low: if flips { -high } else { low },
            high: if flips { -low } else { high },
        })
    }

    /// The distance between its extreme slopes, or one if they are not finite.
    #[inline(always)]
    fn range(self) -> f64 {
        let range = self.slopes.high - self.slopes.low;
        if range < f64::INFINITY { range } else { 1.0 }
    }

    /// `value` of the slope `u` if that is within rounding of the slopes, and otherwise infinity.
    #[inline(always)]
    fn within(self, u: f64, y: f64, value: impl Fn(f64) -> f64) -> f64 {
        let slopes = self.at::<false>(y).0;
        let value = value(slopes.clamp(u));
        if slopes.excess(u) <= SLOPE_ROUNDING * self.range() { value } else { f64::INFINITY }
    }
}

impl ScalarLoss for KinkedLoss {
    const QUADRATIC: bool = false;
    const ATTAINS_ZERO: bool = true;
    const CURVATURE_BOUND: Option<f64> = None;
    const BEND: Bend = Bend::Kinked;

    #[inline(always)]
    fn value(self, z: f64, y: f64) -> f64 {
        self.at::<false>(y).value(z - y)
    }

    #[inline(always)]
    fn slope(self, z: f64, y: f64) -> f64 {
        self.at::<false>(y).slope(z - y)
    }

    #[inline(always)]
    fn curvature(self, _: f64, _: f64) -> f64 {
        0.0
    }

    #[inline(always)]
    fn conjugate(self, u: f64, y: f64) -> f64 {
        self.within(u, y, |u| u * y)
    }

    #[inline(always)]
    fn young_gap(self, z: f64, u: f64, y: f64) -> f64 {
        self.within(u, y, |u| self.at::<false>(y).young_gap(z - y, u))
    }

    #[inline(always)]
    fn ramp(self, y: f64) -> Option<RowRamp> {
        Some(RowRamp { slopes: self.at::<false>(y).0, centre: y, compliance: 0.0 })
    }

    /// The dual variable only moves the centre, and a hinge's away from zero.
    fn smoothed(
        self,
        targets: &[f64],
        weights: &[f64],
        dual: &[f64],
        compliance: f64,
    ) -> Option<Box<dyn SampleLoss>> {
        let centre = |((&y, &s), &u): ((&f64, &f64), &f64)| {
            y - compliance * self.at::<false>(y).0.clamp(if s > 0.0 { u / s } else { 0.0 })
        };
        let centres = targets.iter().zip(weights).zip(dual).map(centre).collect();
        Some(Box::new(SumOfLosses::new(self.rounded(compliance), centres, weights.to_vec()).ok()?))
    }
}

/// A [`KinkedLoss`] with its kink [rounded](KinkedLoss::rounded).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RampLoss {
    kinked: KinkedLoss,
    compliance: f64,
    curvature: f64,
}

impl RampLoss {
    /// max(0, 1 − yz)², for y = ±1.
    pub fn squared_hinge() -> Self {
        KinkedLoss { slopes: Interval { low: f64::NEG_INFINITY, high: 0.0 }, is_signed: true }
            .rounded(0.5)
    }
}

impl ScalarLoss for RampLoss {
    const QUADRATIC: bool = false;
    const ATTAINS_ZERO: bool = true;
    const CURVATURE_BOUND: Option<f64> = None;
    const BEND: Bend = Bend::Patchy;

    #[inline(always)]
    fn value(self, z: f64, y: f64) -> f64 {
        self.compliance * self.kinked.at::<true>(y).value((z - y) * self.curvature)
    }

    #[inline(always)]
    fn slope(self, z: f64, y: f64) -> f64 {
        self.kinked.at::<true>(y).slope((z - y) * self.curvature)
    }

    #[inline(always)]
    fn curvature(self, z: f64, y: f64) -> f64 {
        self.damped_curvature(z, y, 0.0)
    }

    #[inline(always)]
    fn conjugate(self, u: f64, y: f64) -> f64 {
        self.kinked.within(u, y, |u| u * (y + 0.5 * self.compliance * u))
    }

    #[inline(always)]
    fn young_gap(self, z: f64, u: f64, y: f64) -> f64 {
        let ramp = self.kinked.at::<true>(y);
        self.kinked.within(u, y, |u| self.compliance * ramp.young_gap((z - y) * self.curvature, u))
    }

    fn curvature_bound(self) -> Option<f64> {
        Some(self.curvature)
    }

    #[inline(always)]
    fn damped_curvature(self, z: f64, y: f64, damping: f64) -> f64 {
        let (beyond, half) = (
            self.kinked.at::<true>(y).0.excess((z - y) * self.curvature),
            0.5 * self.kinked.range(),
        );
        self.curvature * if beyond < 0.0 { 1.0 } else { nearness(beyond, damping * half) }
    }

    #[inline(always)]
    fn ramp(self, y: f64) -> Option<RowRamp> {
        Some(RowRamp { compliance: self.compliance, ..self.kinked.ramp(y)? })
    }
}
