//! Judging a method's point from the problem's own data: its objective, how far it breaks the
//! constraints, and a duality gap or else an optimality residual.

mod correction;
mod dual;
mod hopeless;
mod primal;
mod residual;
mod schedule;
mod solver;

use fenchel_core::{Certificate, Proof, Result, Watch};
use fenchel_kernels::{Real, array};

pub use self::solver::{Certified, Stage};
use self::{dual::DualBound, primal::Primal, residual::Residual};
use crate::iteration::Candidate;
use crate::parts::Structure;

/// An optimum counts as zero below this share of the objective at zero: squared rounding errors.
const NEGLIGIBLE: f64 = 1e-18;
/// The same share, once the method has stalled.
const NEGLIGIBLE_AT_STALL: f64 = 1e-12;

/// How hard to look for a proof.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Effort {
    Routine,
    /// The run ends at a limit.
    Last,
    /// The run ends because nothing improves.
    Stalled,
}

/// Certifies candidates, and remembers the best lower bound that they gave.
struct Certifier<'p, T: Real> {
    structure: &'p Structure<'p, T>,
    primal: Primal<'p, T>,
    dual: DualBound<'p, T>,
    residual: Residual<'p, T>,
    /// The greatest proven lower bound on the optimum.
    lower: f64,
}

impl<'p, T: Real> Certifier<'p, T> {
    fn new(structure: &'p Structure<'p, T>) -> Result<Self> {
        let dual = DualBound::new(structure)?;
        let (primal, residual) = (Primal::new(structure)?, Residual::new(structure));
        Ok(Self { structure, lower: dual.at_zero, primal, dual, residual })
    }

    /// The residual is NaN if a dual variable is not finite.
    fn certify(
        &mut self,
        candidate: &mut Candidate<T>,
        effort: Effort,
        watch: &Watch,
    ) -> Result<Certificate> {
        let value = self.primal.evaluate(candidate)?;
        let mut certificate = Certificate::from_residual(value.objective, 1.0);
        certificate.infeasibility = value.infeasibility;
        if value.objective.is_infinite() {
            return Ok(certificate);
        }
        let conditions = self.residual.measure(&mut self.primal, candidate, effort)?;
        certificate.residual = conditions.relative_to(&value);

        // Only at the edge of a domain may a slope be infinite.
        let has_edge =
            self.structure.parts.iter().any(|part| part.is_smooth() && part.has_domain());
        if !(has_edge || array::max_norm(&self.residual.errors.slack).is_finite()) {
            return Ok(Certificate { residual: f64::NAN, ..certificate });
        }

        let is_near = certificate.residual <= watch.control.tol.sqrt() || effort != Effort::Routine;
        let errors = &mut self.residual.errors;
        let excess = self.dual.excess(&mut self.primal, candidate, errors, is_near, watch)?;
        if let Some(excess) = excess {
            let rounding = 2.0 * T::EPSILON * value.magnitude;
            self.lower = self.lower.max(value.objective - excess - rounding);
        }
        self.add_gap(
            &mut certificate,
            value.shortfall,
            conditions.pairing + value.magnitude,
            effort,
        )?;
        let is_proof = Certificate { proof: Proof::Gap, ..certificate }.meets(watch.control.tol);
        let has_gap = excess.is_some() || self.dual.is_assured() || is_proof;
        if has_gap && certificate.gap.is_finite() {
            certificate.proof = Proof::Gap;
        } else if self.dual.is_assured() {
            // The gap is yet to come, and the residual must not stand in for it.
            certificate.residual = certificate.residual.max(1.0);
        }
        Ok(certificate)
    }

    /// An infeasible point may lie below the optimum, by about `shortfall`, which the gap covers
    /// too. `size` is the sum of the sizes of what the objective adds up.
    fn add_gap(
        &mut self,
        certificate: &mut Certificate,
        shortfall: f64,
        size: f64,
        effort: Effort,
    ) -> Result<()> {
        let objective = certificate.objective;
        let only_constraints = self.structure.parts.iter().all(|part| part.properties.indicator);
        certificate.gap =
            (objective - self.lower).max(if only_constraints { 0.0 } else { shortfall });
        if objective.is_nan() || self.lower == f64::NEG_INFINITY {
            certificate.gap = f64::INFINITY;
        } else if objective.abs() <= f64::EPSILON.sqrt() * size && size.is_finite() {
            certificate.floor = 64.0 * f64::EPSILON * size;
        }
        if certificate.gap.is_finite() && objective.abs() <= certificate.gap {
            let share = if effort == Effort::Stalled { NEGLIGIBLE_AT_STALL } else { NEGLIGIBLE };
            certificate.floor = certificate.floor.max(share * self.primal.size_at_zero()?);
        }
        Ok(())
    }
}
