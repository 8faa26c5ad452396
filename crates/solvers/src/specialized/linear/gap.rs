//! Duality gaps.
//!
//! For any θ that sums to zero (if there is an intercept), the objective exceeds the optimum by at
//! most
//!
//! [f(z) + f*(θ) − θᵀz] + Σⱼ [gⱼ(wⱼ) + gⱼ*(−xⱼᵀθ) + wⱼ·xⱼᵀθ].
//!
//! Every bracket is nonnegative, so nothing cancels. θ is scaled until the conjugates are finite.
//! No scaling makes xⱼᵀθ exactly zero, as an unpenalized column requires, so products are trusted
//! only up to their rounding error: the bound is exact for data within a few dozen units in the
//! last place of the caller's.

use fenchel_core::{Certificate, Interval};
use fenchel_kernels::vector::sum;
use fenchel_kernels::{Columns, WeightedRows};

use super::iterate::Iterate;
use super::subproblem::Subproblem;

/// A gap this small beside the loss at zero is rounding, if the optimum may be zero.
const FLOOR: f64 = 1e-22;

impl Iterate<'_> {
    /// The certificate from the slopes as dual point.
    pub(super) fn certificate(&self) -> Certificate {
        self.certify(None, &self.gradient, &self.violations)
    }

    /// The certificate from the slopes that the model with `rows` predicts after the Newton step
    /// of `subproblem`. Its gap is of second order in the distance to the optimum, not of first.
    pub(super) fn newton_certificate(
        &self,
        subproblem: &Subproblem,
        columns: Columns,
        rows: &WeightedRows,
    ) -> Certificate {
        let mut dual = self.slopes.clone();
        columns.add_curvature_product(rows, &subproblem.step, subproblem.intercept_step, &mut dual);
        let design = self.model.design;
        let mut products = vec![0.0; self.w.len()];
        // The model's own products will do, unless a long step has magnified the Hessian's rounding.
        if columns.count() == products.len()
            && subproblem.gram_rounding(design.norms()) <= self.gradient_rounding()
        {
            subproblem
                .features
                .iter()
                .zip(&subproblem.gradient)
                .for_each(|(&j, &product)| products[j] = product);
        } else {
            design.columns().correlate(&dual, &mut products);
            self.model.peers.sum(&mut [&mut products]);
        }
        let mut violations = Vec::new();
        self.model.penalty.violations(&products, design.norms(), 0.0, &mut violations);
        self.certify(Some(&dual), &products, &violations)
    }

    /// For the dual point `other`, or else the slopes.
    fn certify(
        &self,
        other: Option<&[f64]>,
        products: &[f64],
        violations: &[usize],
    ) -> Certificate {
        let (dual, peers) = (other.unwrap_or(&self.slopes), self.model.peers);
        let imbalance = match other {
            Some(dual) if self.model.design.has_intercept() => peers.total(sum(dual)),
            _ => self.intercept_slope(),
        };
        let balanced = imbalance.abs() <= self.gradient_rounding();
        let loss_gap = |scale: f64| match (scale, other) {
            (0.0, _) => self.loss,
            (1.0, None) => 0.0,
            // The bracket is convex in the scale, and this bound on it saves a round.
            (_, None) if peers.exist() => (1.0 - scale) * self.loss,
            _ => peers.total(self.model.loss.young_gap(&self.z, dual, scale)),
        };
        let gap =
            if balanced { self.gap(products, violations, 0.0, loss_gap) } else { f64::INFINITY };
        self.certificate_with(gap, self.rounding())
    }

    /// A certificate for `gap`, or for the dual point zero if that is better.
    pub(super) fn certificate_with(&self, gap: f64, rounding: f64) -> Certificate {
        let floor = if self.attains_zero() { FLOOR * self.scale } else { 0.0 };
        Certificate::from_gap(self.objective(), gap.min(self.objective()) + rounding, floor)
    }

    /// The gap at the best multiple of θ, given Xᵀθ, where it violates, and the loss's bracket for
    /// each multiple. Products may be off by `doubt` for a column of unit size.
    pub(super) fn gap(
        &self,
        products: &[f64],
        violations: &[usize],
        doubt: f64,
        loss_gap: impl Fn(f64) -> f64,
    ) -> f64 {
        let (penalty, norms) = (self.model.penalty, self.model.design.norms());
        // All other columns have a bracket of zero.
        let columns = self
            .support
            .iter()
            .chain(violations.iter().filter(|&&j| self.w[j] == 0.0 && products[j] != 0.0));
        let mut duals = Vec::with_capacity(self.support.len() + violations.len());
        duals.extend(columns.map(|&j| {
            let (dual, error) = (-products[j], self.gradient_rounding() * norms[j]);
            let optimal = penalty.subgradients_at(j, self.w[j]).clamp(dual);
            let dual = Interval { low: dual - error, high: dual + error }.clamp(optimal);
            (j, dual + (doubt * norms[j] - error).max(0.0).copysign(dual))
        }));

        let scale_into = |set: &dyn Fn(usize) -> Interval| {
            duals
                .iter()
                .filter(|(_, dual)| *dual != 0.0)
                .fold(1.0, |scale: f64, &(j, dual)| scale.min(set(j).clamp(dual) / dual))
        };
        let penalty_gap = |scale: f64| -> f64 {
            let bracket = |&(j, dual): &(usize, f64)| {
                // The clamp undoes the rounding of the product, no more.
                let dual = penalty.conjugate_domain_at(j).clamp(scale * dual);
                (penalty.value_at(j, self.w[j]) + penalty.conjugate_at(j, dual) - self.w[j] * dual)
                    .abs()
            };
            duals.iter().map(bracket).sum()
        };
        let finite = scale_into(&|j| penalty.conjugate_domain_at(j));
        let gap = penalty_gap(finite) + loss_gap(finite);
        if finite < 1.0 {
            return gap;
        }
        // A faint quadratic term has a steep conjugate, which is better avoided altogether.
        let flat = scale_into(&|j| penalty.subgradients_at(j, 0.0));
        if 0.0 < flat && flat < 1.0 && penalty_gap(flat) < gap {
            gap.min(penalty_gap(flat) + loss_gap(flat))
        } else {
            gap
        }
    }
}
