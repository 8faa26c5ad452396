//! The data term of one pixel.

use fenchel_kernels::Real;
use fenchel_kernels::math::ln;

/// How a predicted pixel t is held to its observed value y. Each is zero at t = y.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fidelity {
    /// (t − y)²/2
    Gaussian,
    /// t − y + y·ln(y/t)
    Poisson,
    /// |t − y|
    Impulse,
    /// The constraint t = y.
    Exact,
}

impl Fidelity {
    /// Compiles `body` once for each kind, so that its loops hold no branch.
    #[inline(always)]
    pub(super) fn specialize(self, body: impl FnOnce(Self)) {
        match self {
            Self::Gaussian => body(Self::Gaussian),
            Self::Poisson => body(Self::Poisson),
            Self::Impulse => body(Self::Impulse),
            Self::Exact => body(Self::Exact),
        }
    }

    /// Makes a better start of a line of data: steps would take long to bring down a tall impulse.
    pub(super) fn despike(self, line: &mut [f64]) {
        if self != Self::Impulse || line.len() < 3 {
            return;
        }
        let (mut before, last) = (line[2], line[line.len() - 3]);
        for i in 0..line.len() {
            let (here, after) = (line[i], line.get(i + 1).copied().unwrap_or(last));
            let (low, high) = (before.min(after), before.max(after));
            line[i] = if here < low {
                low
            } else if here > high {
                high
            } else {
                here
            };
            before = here;
        }
    }

    /// For t in the domain.
    #[inline(always)]
    pub(super) fn value(self, t: f64, y: f64) -> f64 {
        match self {
            Self::Gaussian => 0.5 * (t - y) * (t - y),
            Self::Poisson => {
                let logarithm = if t > 0.0 { ln(y / t) } else { f64::INFINITY };
                t - y + if y > 0.0 { y * logarithm } else { 0.0 }
            }
            Self::Impulse => (t - y).abs(),
            Self::Exact => 0.0,
        }
    }

    /// The minimizer of the term plus (t − v)²/(2·step).
    #[inline(always)]
    pub(super) fn prox<W: Real>(self, v: W, y: W, step: W) -> W {
        match self {
            Self::Gaussian => v + step / (W::from_f64(1.0) + step) * (y - v),
            Self::Poisson => {
                let half = W::from_f64(0.5) * (v - step);
                let root = (half * half + step * y).root();
                if half < W::default() { step * y / (root - half) } else { root + half }
            }
            Self::Impulse => y.within(v - step, v + step),
            Self::Exact => y,
        }
    }

    /// The minimizer of the term plus slope·t, which may be infinite.
    #[inline(always)]
    pub(super) fn tilted_minimizer(self, slope: f64, y: f64) -> f64 {
        match self {
            Self::Gaussian => y - slope,
            Self::Poisson if slope > -1.0 => y / (1.0 + slope),
            Self::Poisson => f64::INFINITY,
            Self::Impulse if slope.abs() > 1.0 => f64::INFINITY.copysign(-slope),
            Self::Impulse | Self::Exact => y,
        }
    }
}
