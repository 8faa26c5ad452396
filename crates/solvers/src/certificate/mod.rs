//! Judging a method's point from the problem's own data: its objective, how far it breaks the
//! constraints, and a duality gap or else an optimality residual.

mod correction;
mod dual;
mod hidden;
mod hopeless;
mod inquiry;
mod lever;
mod passage;
mod primal;
mod residual;
mod schedule;
mod solver;

use fenchel_core::{Certificate, Proof, Result, Watch};
use fenchel_kernels::{Real, array};

use self::dual::DualBound;
pub use self::dual::{has_minorant, is_coercive, term_excess};
pub use self::hidden::HiddenDescent;
pub use self::primal::{Primal, Value};
pub use self::residual::{Conditions, Residual, Tally, ratio};
pub use self::schedule::Schedule;
pub use self::solver::{Certified, is_better};
use crate::iteration::Candidate;
use crate::parts::Structure;

/// An optimum counts as zero below this share of the objective at zero: squared rounding errors.
const NEGLIGIBLE: f64 = 1e-18;
/// The same share, once the method has stalled.
const NEGLIGIBLE_AT_STALL: f64 = 1e-12;

/// Terms that cancel count as at most this many times the objective's own scale.
pub const MOST_CANCELLED: f64 = 100.0;

/// At this many times the size that the data suggest, every slope looks small.
const HORIZON: f64 = 1e20;

/// How hard to look for a proof.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effort {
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
    hidden: Option<HiddenDescent<'p, T>>,
    /// The greatest proven lower bound on the optimum, and the size of what it was summed from.
    lower: f64,
    lower_size: f64,
    /// Whether points are rounded to `f32` first.
    rounds: bool,
}

impl<'p, T: Real> Certifier<'p, T> {
    fn new(structure: &'p Structure<'p, T>, rounds: bool) -> Result<Self> {
        let (primal, dual) = (Primal::new(structure)?, DualBound::new(structure)?);
        let residual = Residual::new(structure, dual.is_assured())?;
        let hidden = if dual.is_assured() { None } else { HiddenDescent::new(structure) };
        Ok(Self {
            structure,
            lower: dual.at_zero,
            lower_size: 0.0,
            primal,
            dual,
            residual,
            hidden,
            rounds,
        })
    }

    /// `None` if the point, the objective or a dual variable is not a number.
    fn certify(
        &mut self,
        candidate: &mut Candidate<T>,
        effort: Effort,
        watch: &Watch,
    ) -> Result<Option<Certificate>> {
        let (parts, tol) = (&self.structure.parts, watch.control.tol);
        if self.rounds {
            array::update(&mut candidate.x, [], |x, []| f64::from(x as f32));
        }
        if !array::norm(&candidate.x).is_finite() {
            return Ok(None);
        }
        let value = self.primal.evaluate(candidate)?;
        let mut certificate = Certificate::from_residual(value.objective, 1.0);
        certificate.infeasibility = value.infeasibility;
        if value.objective == f64::INFINITY {
            return Ok(Some(certificate));
        }
        let mut conditions = self.residual.measure(&mut self.primal, candidate, effort)?;
        if f64::EPSILON.sqrt() * conditions.pairing > value.objective.abs() {
            conditions.pairing = conditions.pairing.min(self.most_cancelled()?);
        }
        certificate.residual = conditions.residual(&value);
        // Only at the edge of a domain may a slope be infinite.
        let has_slopes = array::max_norm(&self.residual.errors.slack).is_finite()
            || parts.iter().any(|part| part.is_smooth() && part.has_domain());
        if !(has_slopes
            && (value.objective.is_finite() || parts.iter().any(|part| part.properties.opaque)))
        {
            return Ok(None);
        }

        let is_near = certificate.residual <= tol.sqrt() || effort != Effort::Routine;
        let errors = &mut self.residual.errors;
        let excess = self.dual.excess(&mut self.primal, candidate, errors, is_near, watch)?;
        let noise = self.primal.noise(candidate, 1e-2 * tol * value.objective.abs())?;
        self.update_lower(&value, excess, noise);
        if self.lower > f64::NEG_INFINITY && !value.objective.is_nan() {
            // An infeasible point may lie below the optimum, by about its shortfall.
            let only_constraints = parts.iter().all(|part| part.properties.indicator);
            let gap = (value.objective - self.lower).max(value.shortfall) + noise;
            certificate.gap = if only_constraints { 0.0 } else { gap };
            let epsilon = if self.rounds { f64::from(f32::EPSILON) } else { T::EPSILON };
            let size = (conditions.pairing + value.magnitude, epsilon);
            certificate.floor =
                floor(certificate, size, effort, &mut || self.primal.size_at_zero())?;
        }
        let is_proof = Certificate { proof: Proof::Gap, ..certificate }.meets(tol);
        if certificate.gap.is_finite() && (excess.is_some() || self.dual.is_owed() || is_proof) {
            certificate.proof = Proof::Gap;
        } else if self.dual.is_owed() {
            // The gap is yet to come, and the residual must not stand in for it.
            certificate.residual = 1.0;
        } else if certificate.residual <= tol
            && array::norm(&candidate.x) > HORIZON * self.structure.scales()?.point
        {
            certificate.residual = 1.0;
        } else if let Some(hidden) = self.hidden.as_mut().filter(|_| certificate.residual <= tol) {
            let unseen = ratio(hidden.gain(&candidate.x)?, conditions.size(&value));
            certificate.residual = certificate.residual.max(unseen);
        }
        Ok(Some(certificate))
    }

    /// Keeps the best bound that can be trusted here. Rounding errors go with the sizes of what a bound
    /// was summed from, so one found far from the optimum is dropped on the way there.
    fn update_lower(&mut self, value: &Value, excess: Option<f64>, noise: f64) {
        let size = value.magnitude + value.shortfall;
        let rounding = 2.0 * T::EPSILON * size + noise;
        let is_refuted = self.lower > value.objective + 10.0 * (value.shortfall + rounding);
        if is_refuted || self.lower_size > 10.0 * size {
            (self.lower, self.lower_size) = (self.dual.at_zero, 0.0);
        }
        if let Some(excess) = excess {
            let lower = value.objective - excess - rounding - 64.0 * T::EPSILON * excess.abs();
            if lower > self.lower {
                (self.lower, self.lower_size) = (lower, size + excess.abs());
            }
        }
    }

    /// The objective's own scale, times what terms that cancel may exceed it by. A point that has run
    /// far off must not raise its own floor.
    fn most_cancelled(&mut self) -> Result<f64> {
        Ok(MOST_CANCELLED * self.primal.size_at_zero()?)
    }
}

/// The gap that will do if the optimum cannot be told from zero. `size` is the sum of the sizes of
/// what the objective adds up, in numbers of precision `epsilon`; `at_zero` is its own scale.
pub fn floor(
    certificate: Certificate,
    (size, epsilon): (f64, f64),
    effort: Effort,
    at_zero: &mut dyn FnMut() -> Result<f64>,
) -> Result<f64> {
    let objective = certificate.objective.abs();
    let rounding = (2.0 * epsilon).max(64.0 * f64::EPSILON);
    let (terms_cancel, may_be_zero) =
        (objective <= rounding.max(1e-8) * size, objective <= certificate.gap);
    if !(terms_cancel || may_be_zero) {
        return Ok(0.0);
    }
    let at_zero = at_zero()?;
    let is_settled = effort == Effort::Stalled || objective <= NEGLIGIBLE * at_zero;
    let share = if is_settled { NEGLIGIBLE_AT_STALL } else { NEGLIGIBLE };
    let floor = if may_be_zero { share * at_zero } else { 0.0 };
    if !terms_cancel {
        return Ok(floor);
    }
    Ok(floor.max(rounding * size.min(MOST_CANCELLED * at_zero)))
}
