use super::ScalarLoss;

/// ½(z − y)²
#[derive(Clone, Copy, Debug, Default)]
pub struct SquaredLoss;

impl ScalarLoss for SquaredLoss {
    const QUADRATIC: bool = true;
    const ATTAINS_ZERO: bool = true;
    const CURVATURE_BOUND: Option<f64> = Some(1.0);

    #[inline(always)]
    fn value(self, z: f64, y: f64) -> f64 {
        0.5 * (z - y) * (z - y)
    }

    #[inline(always)]
    fn slope(self, z: f64, y: f64) -> f64 {
        z - y
    }

    #[inline(always)]
    fn curvature(self, _: f64, _: f64) -> f64 {
        1.0
    }

    #[inline(always)]
    fn conjugate(self, u: f64, y: f64) -> f64 {
        u * (0.5 * u + y)
    }

    #[inline(always)]
    fn young_gap(self, z: f64, u: f64, y: f64) -> f64 {
        self.value(z - y, u)
    }
}
