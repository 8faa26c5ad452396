//! The convex penalty of one block.

use fenchel_functions::{ElasticNetPenalty, ScalarPenalty};

/// l1·‖v‖₁ + group·‖v‖₂ + l2·‖v‖²/2, on v ≥ 0 if `positive`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Norms {
    /// The weight of ‖v‖₁.
    pub l1: f64,
    /// The weight of ‖v‖₂.
    pub group: f64,
    /// The weight of ‖v‖²/2.
    pub l2: f64,
    /// Whether negative entries are forbidden.
    pub positive: bool,
}

fn length(entries: impl Iterator<Item = f64>) -> f64 {
    entries.map(|entry| entry * entry).sum::<f64>().sqrt()
}

impl Norms {
    #[inline]
    pub(super) fn times(self, weight: f64) -> Self {
        Self { l1: weight * self.l1, group: weight * self.group, l2: weight * self.l2, ..self }
    }

    /// All but the group's norm.
    #[inline]
    pub(super) fn entrywise(self) -> ElasticNetPenalty {
        ElasticNetPenalty { l1: self.l1, l2: self.l2, positive: self.positive }
    }

    /// What is left of `u` beyond the slopes of the entrywise part at zero.
    #[inline]
    fn soft(self, u: f64) -> f64 {
        u - self.entrywise().subgradients(0.0).clamp(u)
    }

    /// Whether it is zero wherever it is finite.
    pub(super) fn vanishes(self) -> bool {
        self.l1 == 0.0 && self.group == 0.0 && self.l2 == 0.0
    }

    #[inline]
    pub(crate) fn value(self, v: &[f64]) -> f64 {
        let norm = if self.group > 0.0 { self.group * length(v.iter().copied()) } else { 0.0 };
        let has_entrywise = self.l1 > 0.0 || self.l2 > 0.0 || self.positive;
        norm + if has_entrywise { v.iter().map(|&t| self.entrywise().value(t)).sum() } else { 0.0 }
    }

    /// c ← argminᵥ ½Σ Lₖvₖ² − cᵀv + g(v), for the `curvatures` L
    #[inline]
    pub(crate) fn minimize(self, curvatures: &[f64], c: &mut [f64]) {
        if self.l1 > 0.0 || self.positive {
            c.iter_mut().for_each(|c| *c = self.soft(*c));
        }
        let damping = if self.group > 0.0 { self.group / self.radius(curvatures, c) } else { 0.0 };
        for (c, curvature) in c.iter_mut().zip(curvatures) {
            let total = curvature + self.l2 + damping;
            *c = if total > 0.0 { *c / total } else { 0.0 };
        }
    }

    /// The norm r of that minimizer, which solves ‖c/(Lr + group)‖ = 1. The inverse of the left
    /// side is concave, so Newton's method rises to the root (Moré, Sorensen 1983).
    fn radius(self, curvatures: &[f64], c: &[f64]) -> f64 {
        let (flattest, steepest) =
            curvatures.iter().fold((f64::INFINITY, 0.0), |(low, high), &own| {
                (if own < low { own } else { low }, if own > high { own } else { high })
            });
        let mut radius = (length(c.iter().copied()) - self.group) / (steepest + self.l2);
        if !(radius > 0.0 && radius.is_finite()) {
            return 0.0;
        }
        for _ in 0..if flattest < steepest { 60 } else { 0 } {
            let (mut square, mut slope) = (0.0, 0.0);
            for (c, curvature) in c.iter().zip(curvatures) {
                let inverse = ((curvature + self.l2) * radius + self.group).recip();
                let term = (c * inverse).powi(2);
                (square, slope) = (square + term, slope + term * inverse * (curvature + self.l2));
            }
            let rise = square * (square.sqrt() - 1.0) / slope;
            radius += if rise.is_finite() { rise } else { 0.0 };
            if rise.is_nan() || rise <= 1e-8 * radius {
                break;
            }
        }
        radius
    }

    /// How far `u` lies outside the slopes at zero; negative inside.
    #[inline]
    pub(super) fn excess(self, u: &[f64]) -> f64 {
        let kink = self.entrywise().subgradients(0.0);
        match u.iter().map(|&u| kink.excess(u)).fold(f64::NEG_INFINITY, f64::max) {
            inside if inside <= 0.0 => inside - self.group,
            _ => length(u.iter().map(|&u| self.soft(u))) - self.group,
        }
    }

    /// The least factor on the penalty that puts `u` among its slopes at zero.
    pub(super) fn gauge(self, u: &[f64]) -> f64 {
        let sizes = || u.iter().map(|&u| if self.positive { u.max(0.0) } else { u.abs() });
        let largest = sizes().fold(0.0, f64::max);
        if largest == 0.0 || self.group == 0.0 {
            return if largest == 0.0 { 0.0 } else { largest / self.l1 };
        }
        // The excess is convex and falls with the factor, so Newton's method rises to its root.
        let mut factor = 0.0;
        for _ in 0..100 {
            let beyond = || sizes().map(|size| (size - factor * self.l1).max(0.0));
            let norm = length(beyond());
            let rise = (norm - factor * self.group)
                / (self.group + self.l1 * beyond().sum::<f64>() / norm);
            if rise.is_nan() || rise <= f64::EPSILON * factor {
                break;
            }
            factor += rise;
        }
        factor
    }

    /// g*(u). Without curvature, u must be among the slopes at zero.
    pub(super) fn conjugate(self, u: &[f64]) -> f64 {
        match u {
            _ if self.l2 == 0.0 => 0.0,
            _ if self.group == 0.0 => u.iter().map(|&u| self.entrywise().conjugate(u)).sum(),
            _ => 0.5 * self.excess(u).max(0.0).powi(2) / self.l2,
        }
    }
}
