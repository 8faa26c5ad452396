//! The one routine that makes a dual point feasible, and so proves a lower bound.
//!
//! Any uⱼ with ΣLⱼᵀuⱼ = 0 give F* ≥ −Σfⱼ*(uⱼ). A method's uⱼ miss that equation by a slack. One
//! term on x itself, the anchor, takes the slack on; or a least-squares correction spreads it over
//! the terms that grow in every direction. Then all uⱼ shrink until each is in its conjugate's domain.

use fenchel_core::{Result, Watch};
use fenchel_kernels::{Real, array, memory};

use super::correction::Correction;
use super::lever::Lever;
use super::passage::Passage;
use super::primal::Primal;
use super::residual::Errors;
use crate::iteration::Candidate;
use crate::parts::{Part, Structure};

/// Anchors tried at each certificate.
const MOST_ANCHORS: usize = 3;

/// Whether a term bounds itself from below: by its conjugate, or else by its tangent alone.
pub fn has_minorant<T: Real>(part: Part<T>) -> bool {
    let is_convex = part.properties.convex && !part.properties.opaque;
    part.function.as_conjugate().is_some() || (is_convex && part.is_smooth())
}

/// Whether a term's dual variable can move in any direction from zero.
pub fn is_coercive<T: Real>(part: Part<T>) -> bool {
    part.properties.coercive && part.function.as_conjugate().is_some()
}

/// Whether the conjugate of a coercive term is finite everywhere, so that nothing has to shrink.
fn takes_any<T: Real>(part: Part<T>) -> bool {
    part.properties.indicator || part.properties.strong_convexity > 0.0
}

/// The test of whether a term can make every dual point feasible.
fn assures<T: Real>(structure: &Structure<T>) -> impl Fn(Part<T>) -> bool {
    let scales =
        |part: &Part<T>| part.properties.bounded_below && part.function.as_conjugate().is_some();
    let all_scale = structure.parts.iter().all(scales);
    move |part| is_coercive(part) && (all_scale || takes_any(part))
}

pub struct DualBound<'p, T: Real> {
    structure: &'p Structure<'p, T>,
    /// The bound at u = 0: the sum of the terms' infima.
    pub at_zero: f64,
    is_assured: bool,
    anchors: Vec<Part<'p, T>>,
    passages: Vec<Passage<'p, T>>,
    lever: Option<Lever<'p, T>>,
    correction: Option<Correction<'p, T>>,
    /// The changed uⱼ, where `is_changed`.
    trial: Vec<Vec<T>>,
    is_changed: Vec<bool>,
}

impl<'p, T: Real> DualBound<'p, T> {
    pub fn new(structure: &'p Structure<'p, T>) -> Result<Self> {
        let parts = &structure.parts;
        let mut bound = Self {
            structure,
            at_zero: f64::NEG_INFINITY,
            is_assured: false,
            anchors: Vec::new(),
            passages: Vec::new(),
            lever: None,
            correction: None,
            trial: parts.iter().map(|part| memory::zeros(part.length)).collect(),
            is_changed: vec![false; parts.len()],
        };
        if !parts.iter().copied().all(has_minorant) {
            return Ok(bound);
        }
        let assures = assures(structure);
        bound.passages = Passage::find(structure, &assures);
        bound.is_assured = !bound.passages.is_empty()
            || parts.iter().any(|&part| !part.is_composed() && assures(part));
        let infimum = |(part, zero): (&Part<T>, &Vec<T>)| match part.function.as_conjugate() {
            Some(conjugate) => Ok(-conjugate.conjugate(zero)?),
            None => Ok(f64::NEG_INFINITY),
        };
        if parts.iter().all(|part| part.properties.bounded_below) {
            bound.at_zero = parts.iter().zip(&bound.trial).map(infimum).sum::<Result<f64>>()?;
        }
        // A conjugate whose domain has no interior, as that of a flat set, can take no slack.
        let can_anchor = |part: &Part<T>| {
            let has_room = part.is_smooth() || part.is_separable();
            let is_free =
                part.properties.coercive || (has_room && !part.is_linear() && !part.is_vast);
            !part.is_composed() && is_free && part.function.as_conjugate().is_some()
        };
        bound.anchors = parts.iter().copied().filter(can_anchor).collect();
        bound.anchors.sort_by_key(|part| {
            (part.properties.strong_convexity == 0.0, !part.properties.coercive)
        });
        // The gap of a strongly convex anchor is of second order in the slack, and beats the rest.
        let is_curved =
            bound.anchors.first().is_some_and(|part| part.properties.strong_convexity > 0.0);
        bound.anchors.retain(|part| !bound.is_assured || part.properties.coercive);
        bound.anchors.truncate(if is_curved { 2 } else { MOST_ANCHORS });
        if !bound.is_assured {
            bound.correction = Correction::new(structure, structure.split(assures).0);
            if bound.anchors.iter().any(|part| part.has_domain()) {
                bound.lever = Lever::find(structure)?;
            }
        }
        Ok(bound)
    }

    pub fn is_assured(&self) -> bool {
        self.is_assured
    }

    /// Whether a gap exists and can be had, so that a residual will not do.
    pub fn is_owed(&self) -> bool {
        self.is_assured || self.correction.as_ref().is_some_and(Correction::is_complete)
    }

    /// The objective's excess over the dual objective at a feasible point near the candidate's,
    /// whose duals have these errors. Costly ways are tried only if the optimum `is_near`.
    pub fn excess(
        &mut self,
        primal: &mut Primal<T>,
        candidate: &Candidate<T>,
        errors: &mut Errors<T>,
        is_near: bool,
        watch: &Watch,
    ) -> Result<Option<f64>> {
        let mut least = f64::INFINITY;
        for k in 0..self.anchors.len() {
            let anchor = self.anchors[k].index;
            self.is_changed.fill(false);
            self.is_changed[anchor] = true;
            array::assign(
                &mut self.trial[anchor],
                [&candidate.duals[anchor], &errors.slack],
                |[u, r]| u - r,
            );
            if let Some(lever) = self.lever.as_mut().filter(|_| self.anchors[k].has_domain())
                && let Ok([dual, levered]) = self.trial.get_disjoint_mut([anchor, lever.part.index])
            {
                lever.apply(self.anchors[k], dual, &candidate.duals[lever.part.index], levered)?;
                self.is_changed[lever.part.index] = true;
            }
            least = least.min(self.shrunk_excess(primal, candidate, &errors.youngs)?);
        }
        for k in 0..self.passages.len() {
            self.is_changed.fill(false);
            self.passages[k].parts.iter().for_each(|part| self.is_changed[part.index] = true);
            self.passages[k].apply(&candidate.duals, &errors.slack, &mut self.trial)?;
            least = least.min(self.shrunk_excess(primal, candidate, &errors.youngs)?);
        }
        if let Some(correction) = &mut self.correction
            && correction.spread(&candidate.duals, errors, &mut self.trial, is_near, watch)?
        {
            self.is_changed.fill(false);
            correction.parts.iter().for_each(|part| self.is_changed[part.index] = true);
            least = least.min(self.shrunk_excess(primal, candidate, &errors.youngs)?);
        }
        Ok(least.is_finite().then_some(least))
    }

    /// Σ fⱼ(pⱼ) + fⱼ*(s·uⱼ) − s·uⱼᵀLⱼx for the largest s ≤ 1 at which it is finite.
    fn shrunk_excess(
        &self,
        primal: &mut Primal<T>,
        candidate: &Candidate<T>,
        youngs: &[f64],
    ) -> Result<f64> {
        let dual_of = |part: Part<T>| {
            let duals = if self.is_changed[part.index] { &self.trial } else { &candidate.duals };
            duals[part.index].as_slice()
        };
        let mut gauge: f64 = 1.0;
        for &part in self.structure.parts.iter().filter(|part| self.is_changed[part.index]) {
            let own =
                part.function.as_conjugate().map_or(Ok(f64::NAN), |f| f.gauge(dual_of(part)))?;
            gauge = if own.is_nan() { f64::INFINITY } else { gauge.max(own) };
        }
        let mut excess = 0.0;
        for &part in &self.structure.parts {
            let known = (!self.is_changed[part.index]).then_some(youngs[part.index]);
            excess += term_excess(primal, part, &candidate.x, (dual_of(part), known), gauge)?;
            if excess == f64::INFINITY {
                break;
            }
        }
        Ok(excess)
    }
}

/// f(p) + f*(u/gauge) − uᵀLx/gauge for one term, which may be infinite. Its Young gap may be
/// `known` for a gauge of one.
pub fn term_excess<T: Real>(
    primal: &mut Primal<T>,
    part: Part<T>,
    x: &[T],
    (dual, known): (&[T], Option<f64>),
    gauge: f64,
) -> Result<f64> {
    let (image, shrunk) = primal.image(part, x);
    let young = match (known, part.function.as_conjugate()) {
        (Some(young), _) if gauge == 1.0 => young,
        (_, Some(conjugate)) if gauge == 1.0 => conjugate.young_gap(image, dual)?,
        (_, Some(conjugate)) if gauge.is_finite() => {
            array::assign(shrunk, [dual], move |[u]| u / gauge);
            // Shrinking stays in a domain that holds zero. Any other has to be asked.
            let is_inside = part.properties.bounded_below || conjugate.gauge(shrunk)? <= 1.0;
            if is_inside { conjugate.young_gap(image, shrunk)? } else { f64::INFINITY }
        }
        _ => f64::INFINITY,
    };
    Ok(match young.is_finite() {
        true => young.abs() + primal.displacement(part, dual) / gauge,
        false => f64::INFINITY,
    })
}
