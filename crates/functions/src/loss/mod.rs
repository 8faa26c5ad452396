mod logistic;
mod squared;
mod sum;

pub use logistic::LogisticLoss;
pub use squared::SquaredLoss;
pub use sum::SumOfLosses;

/// A convex, twice differentiable loss ℓ(z, y) of a prediction z, with infimum zero.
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
}
