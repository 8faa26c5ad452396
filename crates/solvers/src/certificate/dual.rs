//! The one routine that makes a dual point feasible, and so proves a lower bound.
//!
//! Any uⱼ with ΣLⱼᵀuⱼ = 0 give F* ≥ −Σfⱼ*(uⱼ). A method's uⱼ miss that equation by a slack. One
//! term on x itself, the anchor, takes the slack on; or a least-squares correction spreads it over
//! the terms that grow in every direction. Then all uⱼ shrink until each is in its conjugate's domain.

use fenchel_core::{Result, Watch};
use fenchel_kernels::{Real, array, memory};

use super::correction::Correction;
use super::primal::Primal;
use crate::iteration::Candidate;
use crate::parts::{Part, Structure};

/// Anchors tried at each certificate.
const MOST_ANCHORS: usize = 3;

/// Whether every dual point can be made feasible by an anchor.
pub fn is_assured<T: Real>(structure: &Structure<T>) -> bool {
    let parts = &structure.parts;
    let scales = |part: &Part<T>| part.properties.bounded_below;
    let takes_any =
        |part: &Part<T>| part.properties.indicator || part.properties.strong_convexity > 0.0;
    let all_scale = parts.iter().all(scales);
    parts.iter().all(|part| part.function.as_conjugate().is_some())
        && parts
            .iter()
            .any(|p| !p.is_composed() && p.properties.coercive && (all_scale || takes_any(p)))
}

pub struct DualBound<'p, T: Real> {
    structure: &'p Structure<'p, T>,
    /// The bound at u = 0: the sum of the terms' infima.
    pub at_zero: f64,
    is_assured: bool,
    anchors: Vec<Part<'p, T>>,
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
            is_assured: is_assured(structure),
            anchors: Vec::new(),
            correction: None,
            trial: parts.iter().map(|part| memory::zeros(part.length)).collect(),
            is_changed: vec![false; parts.len()],
        };
        let Some(conjugates) =
            parts.iter().map(|p| p.function.as_conjugate()).collect::<Option<Vec<_>>>()
        else {
            return Ok(bound);
        };
        if parts.iter().all(|part| part.properties.bounded_below) {
            let infima =
                conjugates.iter().zip(&bound.trial).map(|(f, zero)| Ok(-f.conjugate(zero)?));
            bound.at_zero = infima.sum::<Result<f64>>()?;
        }
        // A conjugate whose domain has no interior, as that of a flat set, can take no slack.
        let can_anchor = |part: &Part<T>| {
            let has_room = part.is_smooth() || part.is_separable();
            !part.is_composed() && (part.properties.coercive || (has_room && !part.is_linear()))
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
            bound.correction = Correction::new(structure);
        }
        Ok(bound)
    }

    pub fn is_assured(&self) -> bool {
        self.is_assured
    }

    /// The objective's excess over the dual objective at a feasible point near the candidate's,
    /// whose duals miss by `slack`. Costly ways are tried only if the optimum `is_near`.
    pub fn excess(
        &mut self,
        primal: &mut Primal<T>,
        candidate: &Candidate<T>,
        slack: &mut [T],
        is_near: bool,
        watch: &Watch,
    ) -> Result<Option<f64>> {
        let mut least = f64::INFINITY;
        for k in 0..self.anchors.len() {
            let anchor = self.anchors[k].index;
            self.is_changed.fill(false);
            self.is_changed[anchor] = true;
            array::assign(&mut self.trial[anchor], [&candidate.duals[anchor], slack], |[u, r]| {
                u - r
            });
            least = least.min(self.shrunk_excess(primal, candidate)?);
        }
        if let Some(correction) = &mut self.correction
            && correction.spread(&candidate.duals, slack, &mut self.trial, is_near, watch)?
        {
            let parts = self.structure.parts.iter();
            parts.zip(&mut self.is_changed).for_each(|(part, is)| *is = part.properties.coercive);
            least = least.min(self.shrunk_excess(primal, candidate)?);
        }
        Ok(least.is_finite().then_some(least))
    }

    /// Σ fⱼ(pⱼ) + fⱼ*(s·uⱼ) − s·uⱼᵀLⱼx for the largest s ≤ 1 at which it is finite.
    fn shrunk_excess(&self, primal: &mut Primal<T>, candidate: &Candidate<T>) -> Result<f64> {
        let terms = || {
            self.structure.parts.iter().filter_map(|&part| {
                let duals =
                    if self.is_changed[part.index] { &self.trial } else { &candidate.duals };
                Some((part, part.function.as_conjugate()?, duals[part.index].as_slice()))
            })
        };
        let mut gauge: f64 = 1.0;
        for (_, conjugate, dual) in terms().filter(|(part, ..)| self.is_changed[part.index]) {
            let own = conjugate.gauge(dual)?;
            gauge = if own.is_nan() { f64::INFINITY } else { gauge.max(own) };
        }
        let mut excess = 0.0;
        for (part, conjugate, dual) in terms() {
            let (image, shrunk) = primal.image(part, &candidate.x);
            let young = if gauge == 1.0 {
                conjugate.young_gap(image, dual)?
            } else if gauge.is_finite() {
                array::assign(shrunk, [dual], move |[u]| u / gauge);
                // Shrinking stays in a domain that holds zero. Any other has to be asked.
                let is_inside = part.properties.bounded_below || conjugate.gauge(shrunk)? <= 1.0;
                if is_inside { conjugate.young_gap(image, shrunk)? } else { f64::INFINITY }
            } else {
                f64::INFINITY
            };
            if !young.is_finite() {
                return Ok(f64::INFINITY);
            }
            excess += young.abs() + primal.displacement(part, dual) / gauge;
        }
        Ok(excess)
    }
}
