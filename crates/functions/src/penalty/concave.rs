use crate::scalar::{Scalar, SlopedScalar, clipped_deviation, minimax_concave};

/// A penalty of one coefficient that has the slope `alpha` at zero, and levels off from there.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ConcavePenalty {
    /// Whether it is a term of [`Scad`](crate::Scad), rather than of [`Mcp`](crate::Mcp).
    pub is_scad: bool,
    /// α
    pub alpha: f64,
    /// γ
    pub gamma: f64,
}

macro_rules! either {
    ($this:ident.$($call:tt)*) => {
        match $this.is_scad {
            true => clipped_deviation($this.alpha, $this.gamma).$($call)*,
            false => minimax_concave($this.alpha, $this.gamma).$($call)*,
        }
    };
}

impl ConcavePenalty {
    /// g(t)
    #[inline]
    pub fn value(self, t: f64) -> f64 {
        either!(self.value(t))
    }

    /// g′(t), away from zero.
    #[inline]
    pub fn slope(self, t: f64) -> f64 {
        either!(self.slope(t))
    }

    /// A global minimizer of g(t) + (t − v)²/(2·step).
    #[inline]
    pub fn prox(self, v: f64, step: f64) -> f64 {
        either!(self.prox(v, step))
    }
}
