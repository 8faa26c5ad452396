//! Pieces that several scalar functions share.

use fenchel_core::Interval;
use fenchel_kernels::math::ln;

/// The numbers from zero up.
pub(super) const HALF_LINE: Interval = Interval { low: 0.0, high: f64::INFINITY };

/// The larger of two numbers, in one instruction.
#[inline(always)]
pub(super) fn larger(a: f64, b: f64) -> f64 {
    if a < b { b } else { a }
}

/// The smaller of two numbers, in one instruction.
#[inline(always)]
pub(super) fn smaller(a: f64, b: f64) -> f64 {
    if a > b { b } else { a }
}

/// p·ln(p/q) − p + q for p, q ≥ 0, accurate where they are close.
#[inline(always)]
pub(crate) fn divergence(p: f64, q: f64) -> f64 {
    let ratio = q / p;
    let logarithm = if ratio < f64::MIN_POSITIVE { f64::NEG_INFINITY } else { ln(ratio) };
    if ratio.abs() < f64::MAX { p * larger((ratio - 1.0) - logarithm, 0.0) } else { q }
}

/// The solution of w + ln w = level, to within 0.07, for a level of at most one.
#[inline(always)]
pub(super) fn rough_omega(level: f64) -> f64 {
    let root = larger(0.25 * (level + 3.0), 0.0);
    root * root
}

/// What Halley's method takes off a point where a function has this value and these derivatives.
#[inline(always)]
pub(super) fn halley_step(value: f64, slope: f64, curvature: f64) -> f64 {
    let inverse = 1.0 / slope;
    let newton = value * inverse;
    newton / larger(1.0 - 0.5 * newton * (curvature * inverse), 0.5)
}
