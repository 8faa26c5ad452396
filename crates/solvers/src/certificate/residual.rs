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
/// With x at zero too, only the first gradient gives a scale.
const START_SHARE: f64 = 1e-10;
/// Both shares grow by this once the method has stalled.
const STALL_ALLOWANCE: f64 = 100.0;

pub struct Conditions {
    /// The relative size of ΣLⱼᵀuⱼ, and of the distance to where the uⱼ are subgradients.
    error: f64,
    /// Σ fⱼ(pⱼ) + fⱼ*(uⱼ) − uⱼᵀpⱼ, over the terms that were offered a uⱼ.
    young: f64,
    /// Σ |uⱼ|ᵀ|pⱼ|
    pub pairing: f64,
    /// The least size of the objective, for an optimum at zero.
    floor: f64,
}

impl Conditions {
    pub fn relative_to(&self, value: &Value) -> f64 {
        let size =
            value.objective.abs().max(f64::EPSILON.sqrt() * (self.pairing + value.magnitude));
        let size = if size.is_nan() || size == 0.0 { self.pairing } else { size };
        let residual = self.error.max(ratio(self.young + value.shortfall, size.max(self.floor)));
        if residual.is_nan() { 1.0 } else { residual }
    }
}

/// At most one, and zero for 0/0.
fn ratio(error: f64, size: f64) -> f64 {
    if error <= 0.0 { 0.0 } else { (error / size).min(1.0) }
}

/// The norm that gradients are measured in, and each ‖Lⱼᵀu‖/‖u‖ when nothing cancels.
struct Gauges<T> {
    metric: Metric<T>,
    gains: Vec<f64>,
}

/// By how much dual variables miss the optimality conditions.
pub struct Errors<T> {
    /// ΣLⱼᵀuⱼ
    pub slack: Vec<T>,
    /// Each fⱼ(pⱼ) + fⱼ*(uⱼ) − uⱼᵀpⱼ, which is zero for a gradient.
    pub youngs: Vec<f64>,
}

pub struct Residual<'p, T: Real> {
    structure: &'p Structure<'p, T>,
    /// Those of the last candidate.
    pub errors: Errors<T>,
    /// Whether a gap is assured, so that the residual is only reported and not worth refining.
    is_incidental: bool,
    buffer: Vec<T>,
    slopes: [Vec<T>; 2],
    gauges: Option<Gauges<T>>,
    /// The sizes of the first gradient, and of its product with the first point.
    first: Option<[f64; 2]>,
}

impl<'p, T: Real> Residual<'p, T> {
    pub fn new(structure: &'p Structure<'p, T>) -> Self {
        let errors = Errors { slack: structure.zeros(), youngs: vec![0.0; structure.parts.len()] };
        let (buffer, is_incidental) = (structure.zeros(), super::dual::is_assured(structure));
        let slopes =
            [(); 2].map(|()| memory::zeros(if is_incidental { 0 } else { structure.longest() }));
        Self { structure, errors, is_incidental, buffer, slopes, gauges: None, first: None }
    }

    /// For a candidate that `primal` has just evaluated.
    pub fn measure(
        &mut self,
        primal: &mut Primal<T>,
        candidate: &Candidate<T>,
        effort: Effort,
    ) -> Result<Conditions> {
        let Gauges { metric, gains } = match &self.gauges {
            Some(gauges) => gauges,
            None => self.gauges.insert(Gauges::new(self.structure, self.is_incidental)?),
        };
        let mut conditions = Conditions { error: 0.0, young: 0.0, pairing: 0.0, floor: 0.0 };
        let (mut size, mut curved): (f64, f64) = (0.0, 0.0);
        self.errors.slack.fill(T::default());
        for (&part, dual) in self.structure.parts.iter().zip(&candidate.duals) {
            let (gain, (image, buffer)) = (gains[part.index], primal.image(part, &candidate.x));
            let pulled = part.pulled_back(dual, &mut self.buffer)?;
            array::add(&mut self.errors.slack, 1.0, pulled);
            let [square, pairing] =
                array::sweep([dual, image], [], |[u, z], []| [u * u, (u * z).abs()]);
            let uncancelled = if part.is_composed() { gain * square.sqrt() } else { 0.0 };
            size = size.max(metric.dual_norm(pulled)).max(uncancelled);
            conditions.pairing += pairing;

            let is_offered = candidate.offered[part.index];
            if let Some(conjugate) = part.function.as_conjugate() {
                let is_gradient = part.is_smooth() && !is_offered;
                let young = if is_gradient { 0.0 } else { conjugate.young_gap(image, dual)?.abs() };
                conditions.young += young;
                self.errors.youngs[part.index] = young;
            } else if !part.is_smooth() {
                let witness = &candidate.witnesses[part.index];
                let reach = self.structure.scales()?.gains[part.index] * array::norm(&candidate.x);
                let size = array::norm(witness).max(1e-3 * reach);
                let distance = ratio(array::distance(image, witness), size);
                conditions.error = conditions.error.max(if is_offered { distance } else { 1.0 });
            }
            if !self.is_incidental {
                curved = curved.max(gain * curvature(part, image, buffer, &mut self.slopes)?);
            }
        }
        let finite = |size: f64| if size.is_finite() { size } else { 0.0 };
        let [first, first_pairing] =
            *self.first.get_or_insert([size, conditions.pairing].map(finite));
        let allowance = if effort == Effort::Stalled { STALL_ALLOWANCE } else { 1.0 };
        conditions.floor = allowance * START_SHARE * first_pairing;
        let size = size.max(allowance * (CURVATURE_SHARE * curved).max(START_SHARE * first));
        conditions.error = conditions.error.max(ratio(metric.dual_norm(&self.errors.slack), size));
        Ok(conditions)
    }
}

/// ‖∇²f(z)·z‖, by a difference.
fn curvature<T: Real>(
    part: Part<T>,
    image: &[T],
    nearby: &mut [T],
    slopes: &mut [Vec<T>; 2],
) -> Result<f64> {
    let Some(smooth) = part.function.as_smooth() else {
        return Ok(0.0);
    };
    let change = T::EPSILON.cbrt();
    let [here, there] = slopes.each_mut().map(|slope| &mut slope[..part.length]);
    array::assign(nearby, [image], move |[z]| (1.0 - change) * z);
    let values = smooth.gradient(image, here)? + smooth.gradient(nearby, there)?;
    let curvature = array::distance(here, there) / change;
    Ok(if curvature.is_finite() && !values.is_infinite() { curvature } else { 0.0 })
}

impl<T: Real> Gauges<T> {
    fn new(structure: &Structure<T>, is_incidental: bool) -> Result<Self> {
        if is_incidental {
            return Ok(Self { metric: Metric(None), gains: vec![0.0; structure.parts.len()] });
        }
        let (composed, _) = structure.split(Part::is_composed);
        let metric = column_metric(&composed, structure.dimension, None)?;
        let mut buffer = structure.zeros();
        let gain = |part: &Part<T>| {
            let signs = random_signs(part.length);
            Ok(metric.dual_norm(part.pulled_back(&signs, &mut buffer)?) / array::norm(&signs))
        };
        let gains = structure.parts.iter().map(gain).collect::<Result<_>>()?;
        Ok(Self { metric, gains })
    }
}
