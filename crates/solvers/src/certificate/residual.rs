//! The optimality conditions ΣLⱼᵀuⱼ = 0 and uⱼ ∈ ∂fⱼ(Lⱼx), each relative to the size of its terms.

use fenchel_core::Result;
use fenchel_kernels::{Real, array, memory};

use super::Effort;
use super::primal::{Primal, Value};
use crate::iteration::Candidate;
use crate::parts::{Metric, Part, Structure, column_metric, random_signs};

/// Where terms cancel inside a function, their size is read from its curvature: the change in the
/// gradient were x to move by its own size. The gradient must be this much smaller still.
const CURVATURE_SHARE: f64 = 1e-4;
/// Where x has shrunk to this share of its start, or no term has a curvature, only the first
/// gradient gives a scale, and the same share of that counts.
const START_SHARE: f64 = 1e-10;
/// Both shares grow by this once the method has stalled.
const STALL_ALLOWANCE: f64 = 100.0;

/// What the terms add to the conditions, before their slack is weighed.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    /// The relative distance to where the uⱼ are subgradients.
    pub error: f64,
    /// Σ fⱼ(pⱼ) + fⱼ*(uⱼ) − uⱼᵀpⱼ
    pub gain: f64,
    /// Σ |uⱼ|ᵀ|pⱼ|
    pub pairing: f64,
    /// The size of ΣLⱼᵀuⱼ were there nothing to cancel.
    pub uncancelled: f64,
    /// The change in the gradient were x to move by its own size, and the same along x.
    pub curved: f64,
    pub bend: f64,
}

pub struct Conditions {
    /// The relative size of ΣLⱼᵀuⱼ, and of the distance to where the uⱼ are subgradients.
    error: f64,
    /// What the objective could still gain: Σ fⱼ(pⱼ) + fⱼ*(uⱼ) − uⱼᵀpⱼ, and a rescaling of x.
    gain: f64,
    /// Σ |uⱼ|ᵀ|pⱼ|
    pub pairing: f64,
    /// The least size of the objective, for an optimum at zero.
    floor: f64,
}

impl Conditions {
    /// The size that changes of the objective are measured by.
    pub fn size(&self, value: &Value) -> f64 {
        let least = (f64::EPSILON.sqrt() * (self.pairing + value.magnitude)).max(self.floor);
        if value.objective.is_nan() {
            self.pairing.max(self.floor)
        } else {
            value.objective.abs().max(least)
        }
    }

    pub fn residual(&self, value: &Value) -> f64 {
        self.error.max(ratio(self.gain + value.shortfall, self.size(value)))
    }
}

/// At most one, and zero for 0/0.
pub fn ratio(error: f64, size: f64) -> f64 {
    if error <= 0.0 { 0.0 } else { (error / size).min(1.0) }
}

/// By how much dual variables miss the optimality conditions.
pub struct Errors<T> {
    /// ΣLⱼᵀuⱼ
    pub slack: Vec<T>,
    /// The norm that the slack is measured in, and its size there were nothing to cancel.
    pub metric: Metric<T>,
    pub uncancelled: f64,
    /// Each fⱼ(pⱼ) + fⱼ*(uⱼ) − uⱼᵀpⱼ, which is zero for a gradient.
    pub youngs: Vec<f64>,
}

pub struct Residual<'p, T: Real> {
    structure: &'p Structure<'p, T>,
    /// Those of the last candidate.
    pub errors: Errors<T>,
    /// Each ‖Lⱼᵀu‖/‖u‖ when nothing cancels. Empty if a gap is assured: the residual is then only
    /// reported, and not worth refining.
    gains: Vec<f64>,
    buffer: Vec<T>,
    slopes: [Vec<T>; 2],
    /// The sizes of the first x, the first dual variables that are not zero, and their pairing.
    first: [f64; 3],
}

impl<'p, T: Real> Residual<'p, T> {
    pub fn new(structure: &'p Structure<'p, T>, has_gap: bool) -> Result<Self> {
        let (known, _) = structure.split(|part| part.is_composed() || part.is_quadratic());
        let metric =
            if has_gap { Metric(None) } else { column_metric(&known, structure.dimension, None)? };
        Self::in_metric(structure, has_gap, metric)
    }

    pub fn in_metric(
        structure: &'p Structure<'p, T>,
        has_gap: bool,
        metric: Metric<T>,
    ) -> Result<Self> {
        let (mut gains, mut buffer) = (Vec::new(), structure.zeros());
        if !has_gap {
            for part in &structure.parts {
                let signs = random_signs(part.length);
                gains.push(
                    metric.dual_norm(part.pulled_back(&signs, &mut buffer)?) / array::norm(&signs),
                );
            }
        }
        let (slack, youngs) = (structure.zeros(), vec![0.0; structure.parts.len()]);
        let errors = Errors { slack, metric, uncancelled: 0.0, youngs };
        let slopes = [(); 2].map(|()| memory::zeros(if has_gap { 0 } else { structure.longest() }));
        Ok(Self { structure, errors, gains, buffer, slopes, first: [0.0; 3] })
    }

    /// For a candidate that `primal` has just evaluated.
    pub fn measure(
        &mut self,
        primal: &mut Primal<T>,
        candidate: &Candidate<T>,
        effort: Effort,
    ) -> Result<Conditions> {
        let tally = self.tally(primal, candidate)?;
        let is_flat = !self.structure.parts.iter().any(|part| part.is_smooth());
        Ok(self.weigh(tally, &candidate.x, is_flat, effort))
    }

    /// The first half of [`Self::measure`], which sums the slack.
    pub fn tally(&mut self, primal: &mut Primal<T>, candidate: &Candidate<T>) -> Result<Tally> {
        let (Errors { slack, metric, youngs, .. }, x) = (&mut self.errors, &candidate.x);
        let mut tally = Tally::default();
        slack.fill(T::default());
        for (&part, dual) in self.structure.parts.iter().zip(&candidate.duals) {
            let (gain, (image, buffer)) = (self.gains.get(part.index), primal.image(part, x));
            let pulled = part.pulled_back(dual, &mut self.buffer)?;
            array::add(slack, 1.0, pulled);
            let [square, pairing] =
                array::sweep([dual, image], [], |[u, z], []| [u * u, (u * z).abs()]);
            let spread =
                gain.filter(|_| part.is_composed()).map_or(0.0, |gain| gain * square.sqrt());
            tally.uncancelled = tally.uncancelled.max(metric.dual_norm(pulled)).max(spread);
            tally.pairing += pairing;

            let is_offered = candidate.offered[part.index];
            if let Some(conjugate) = part.function.as_conjugate() {
                let is_gradient = part.is_smooth() && !is_offered;
                youngs[part.index] =
                    if is_gradient { 0.0 } else { conjugate.young_gap(image, dual)?.abs() };
                tally.gain += youngs[part.index];
            } else if !part.is_smooth() {
                let witness = &candidate.witnesses[part.index];
                let reach = self.structure.scales()?.gains[part.index]
                    * array::norm(x).max(START_SHARE * self.first[0]);
                let distance =
                    ratio(array::distance(image, witness), array::norm(witness).max(1e-3 * reach));
                tally.error = tally.error.max(if is_offered { distance } else { 1.0 });
            }
            if let Some(gain) = gain {
                let Some(turn) = turn(part, image, buffer, &mut self.slopes)? else { continue };
                let size = if part.is_composed() {
                    gain * array::norm(turn)
                } else {
                    metric.dual_norm(turn)
                };
                tally.curved = tally.curved.max(size);
                tally.bend += array::dot(turn, image).abs();
            }
        }
        Ok(tally)
    }

    /// The second half. The problem `is_flat` if no term is smooth.
    pub fn weigh(&mut self, tally: Tally, x: &[T], is_flat: bool, effort: Effort) -> Conditions {
        let Tally { error, gain, pairing, uncancelled, curved, bend } = tally;
        let mut conditions = Conditions { error, gain, pairing, floor: 0.0 };
        self.errors.uncancelled = uncancelled;
        let Errors { slack, metric, .. } = &self.errors;
        for (first, now) in self.first.iter_mut().zip([array::norm(x), uncancelled, pairing]) {
            *first = if *first == 0.0 && now.is_finite() { now } else { *first };
        }
        let has_shrunk = array::norm(x) <= START_SHARE.max(T::EPSILON) * self.first[0];
        let start = if has_shrunk || is_flat { START_SHARE } else { 0.0 };
        let allowance = if effort == Effort::Stalled { STALL_ALLOWANCE } else { 1.0 };
        conditions.floor = allowance * (start * self.first[2]).max(START_SHARE * bend);
        let size =
            uncancelled.max(allowance * (CURVATURE_SHARE * curved).max(start * self.first[1]));
        conditions.error = conditions.error.max(ratio(metric.dual_norm(slack), size));
        // A logarithm's slope vanishes far out while its value still falls. Newton's step along x shows that.
        let along = array::dot(slack, x).abs();
        conditions.gain += if bend > 0.0 { along.min(along * along / bend) } else { 0.0 };
        conditions
    }
}

/// ∇²f(z)·z, by a difference, if f is smooth there.
fn turn<'s, T: Real>(
    part: Part<T>,
    image: &[T],
    nearby: &mut [T],
    slopes: &'s mut [Vec<T>; 2],
) -> Result<Option<&'s [T]>> {
    let Some(smooth) = part.function.as_smooth() else {
        return Ok(None);
    };
    let change = T::EPSILON.cbrt();
    let [here, there] = slopes.each_mut().map(|slope| &mut slope[..part.length]);
    array::assign(nearby, [image], move |[z]| (1.0 - change) * z);
    let values = smooth.gradient(image, here)? + smooth.gradient(nearby, there)?;
    array::update(here, [there], move |here, [there]| (here - there) / change);
    Ok((array::norm(here).is_finite() && !values.is_infinite()).then_some(here))
}
