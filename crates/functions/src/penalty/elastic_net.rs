use fenchel_core::{Interval, Piece};

use super::ScalarPenalty;

/// l1·|t| + l2·t²/2, on t ≥ 0 if `positive`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ElasticNetPenalty {
    /// The weight of |t|.
    pub l1: f64,
    /// The weight of t²/2.
    pub l2: f64,
    /// Whether negative values are forbidden.
    pub positive: bool,
}

impl ElasticNetPenalty {
    /// ∂g(0)
    #[inline(always)]
    fn kink(self) -> Interval {
        Interval { low: if self.positive { f64::NEG_INFINITY } else { -self.l1 }, high: self.l1 }
    }
}

impl ScalarPenalty for ElasticNetPenalty {
    #[inline(always)]
    fn rescaled(self, weight: f64, unit: f64) -> Self {
        if weight == f64::INFINITY {
            return Self { l1: weight, l2: 0.0, ..self };
        }
        Self { l1: weight * self.l1 * unit, l2: weight * self.l2 * unit * unit, ..self }
    }

    #[inline(always)]
    fn value(self, t: f64) -> f64 {
        match t {
            0.0 => 0.0,
            ..0.0 if self.positive => f64::INFINITY,
            _ => t.abs() * (self.l1 + 0.5 * self.l2 * t.abs()),
        }
    }

    #[inline(always)]
    fn prox(self, v: f64, step: f64) -> f64 {
        let dead_zone = Self { l1: step * self.l1, ..self }.kink();
        (v - dead_zone.clamp(v)) / (1.0 + step * self.l2)
    }

    #[inline(always)]
    fn conjugate(self, u: f64) -> f64 {
        let excess = self.kink().excess(u);
        if excess > 0.0 { 0.5 * excess * (excess / self.l2) } else { 0.0 }
    }

    #[inline(always)]
    fn conjugate_domain(self) -> Interval {
        if self.l2 > 0.0 { Interval::ALL } else { self.kink() }
    }

    #[inline(always)]
    fn subgradients(self, t: f64) -> Interval {
        let slope = self.l1.copysign(t) + self.l2 * t;
        if t == 0.0 { self.kink() } else { Interval { low: slope, high: slope } }
    }

    #[inline(always)]
    fn piece(self, t: f64) -> Option<Piece> {
        let span = match t {
            _ if self.l1 == 0.0 && !self.positive => Interval::ALL,
            0.0 => return None,
            ..0.0 => Interval { high: 0.0, ..Interval::ALL },
            _ => Interval { low: 0.0, ..Interval::ALL },
        };
        Some(Piece { slope: self.subgradients(t).high, curvature: self.l2, span })
    }
}
