mod logistic;
mod margin;
mod offset;
mod poisson;
mod ramp;
mod residual;
mod softmax;
mod squared;
mod sum;

use fenchel_core::{Bend, RowRamp, SampleLoss};
pub use logistic::LogisticLoss;
pub use margin::MarginLoss;
pub use offset::OffsetLoss;
pub use poisson::PoissonLoss;
pub use ramp::{KinkedLoss, RampLoss};
pub use residual::ResidualLoss;
pub use softmax::SoftmaxLoss;
pub use squared::SquaredLoss;
pub use sum::SumOfLosses;

/// A sample without weight counts for nothing, even where its loss is infinite.
#[inline(always)]
fn weighted(weight: f64, value: f64) -> f64 {
    if weight > 0.0 { weight * value } else { 0.0 }
}

/// The share of its curvature that a loss is given at a `distance` from where it curves. It fades
/// over `reach`, so that Newton's steps heed the rows that they are about to bend, as those of an
/// interior-point method do.
#[inline(always)]
fn nearness(distance: f64, reach: f64) -> f64 {
    let share = reach / (reach + distance);
    if reach > 0.0 { share * share.sqrt() } else { 0.0 }
}

/// How far rounding may leave a slope of unit size outside its range.
const SLOPE_ROUNDING: f64 = 32.0 * f64::EPSILON;

/// A convex loss ℓ(z, y) of a prediction z, with infimum zero.
///
/// The methods are inlined into SIMD loops: keep them free of calls and early returns, and take
/// `exp` and `ln` from [`fenchel_kernels::math`].
pub trait ScalarLoss: Copy + Send + Sync {
    /// Whether ℓ″ is constant.
    const QUADRATIC: bool;
    /// Whether ℓ reaches zero at a finite z.
    const ATTAINS_ZERO: bool;
    /// An upper bound on ℓ″.
    const CURVATURE_BOUND: Option<f64>;
    /// How ℓ curves.
    const BEND: Bend = if Self::QUADRATIC { Bend::Constant } else { Bend::Smooth };

    /// ℓ(z, y)
    fn value(self, z: f64, y: f64) -> f64;

    /// ℓ′(z, y)
    fn slope(self, z: f64, y: f64) -> f64;

    /// ℓ″(z, y)
    fn curvature(self, z: f64, y: f64) -> f64;

    /// ℓ*(u, y)
    fn conjugate(self, u: f64, y: f64) -> f64;

    /// ℓ(z) + ℓ*(u) − uz. Worth overriding where a form without cancellation exists.
    #[inline(always)]
    fn young_gap(self, z: f64, u: f64, y: f64) -> f64 {
        self.value(z, y) + self.conjugate(u, y) - u * z
    }

    /// [`Self::CURVATURE_BOUND`], where that depends on the parameters.
    fn curvature_bound(self) -> Option<f64> {
        Self::CURVATURE_BOUND
    }

    /// [`Self::ATTAINS_ZERO`], where that depends on the target.
    fn attains_zero(self, _y: f64) -> bool {
        Self::ATTAINS_ZERO
    }

    /// See [`SampleLoss::curvatures`].
    #[inline(always)]
    fn damped_curvature(self, z: f64, y: f64, _damping: f64) -> f64 {
        self.curvature(z, y)
    }

    /// ℓ(·, y), if it is a ramp.
    #[inline(always)]
    fn ramp(self, _y: f64) -> Option<RowRamp> {
        None
    }

    /// See [`SampleLoss::smoothed`].
    fn smoothed(
        self,
        _targets: &[f64],
        _weights: &[f64],
        _dual: &[f64],
        _compliance: f64,
    ) -> Option<Box<dyn SampleLoss>> {
        None
    }
}
