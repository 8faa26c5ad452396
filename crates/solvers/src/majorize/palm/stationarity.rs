//! How far the blocks are from a stationary point.
//!
//! A prox reveals a subgradient sᵢ of its penalty, convex or not, so ∇ᵢH + sᵢ is one of the objective.
//! It is measured against sᵢ, or else against what a relative change in the point does to ∇ᵢH. Neither
//! depends on the step, so a short step proves nothing.
//!
//! The stiffest direction of a block sets those sizes, and may hide a slope along the others. So a
//! point that passes must also have a small error in each entry, and little left to gain.

use fenchel_core::Result;
use fenchel_kernels::{array, memory};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::block::Stepper;

/// The relative change that probes the gradient.
const NUDGE: f64 = 1e-6;
/// An entry counts as at least this share of the largest that its block has had.
const LEAST_ENTRY: f64 = 1e-8;
/// A run that starts at the answer sees no gradient, and takes this share of the response for one.
const LEAST_GRADIENT: f64 = 1e-5;
/// The same for a coupling whose least value is zero.
const LEAST_STEEPNESS: f64 = 1e-3;
/// An objective that falls to this share of itself after the residual has passed is bound for zero.
const VANISHING: f64 = 1e-3;
/// What rounding leaves of an exact fit, relative to the size of its terms.
const EXACT_FIT: f64 = 1e4 * f64::EPSILON * f64::EPSILON;
/// A value whose last digits, this many in binary, are zero is the difference of far larger terms.
const CANCELLED_BITS: u32 = 32;

/// The coupling at a point, and how much the last sweep raised the objective, which only rounding can.
#[derive(Clone, Copy)]
pub struct Level {
    pub value: f64,
    pub rise: f64,
}

#[derive(Clone, Copy, Default)]
struct Sizes {
    /// The change in the block's gradient, for each unit of relative change in the point.
    response: f64,
    largest_gradient: f64,
    largest_entry: f64,
    /// The size of the coupling over that of the block.
    mean_slope: f64,
}

impl Sizes {
    fn relative(self, gradient: &[f64], subgradient: &[f64]) -> f64 {
        let error = array::sum([gradient, subgradient], |[g, s]| (g + s) * (g + s)).sqrt();
        // Far from zero the response is large. The gradient must have fallen as well, and lie below
        // the steepest that a sum of squares of this value and curvature could have.
        let steepest = (2.0 * self.mean_slope * self.response).sqrt();
        let usual = self.largest_gradient.min(steepest.max(LEAST_STEEPNESS * self.response));
        let usual = usual.clamp(LEAST_GRADIENT * self.response, self.response);
        if error == 0.0 { 0.0 } else { (error / usual.max(array::norm(subgradient))).min(1.0) }
    }
}

pub struct Gauge {
    sizes: Vec<Sizes>,
    /// A random relative change of each entry.
    nudges: Vec<f64>,
    nudged: Vec<f64>,
    gradients: [Vec<f64>; 2],
    /// The largest gradient or subgradient that each entry has had.
    peaks: Vec<f64>,
    /// From the last probe: the worst error of an entry, relative to its own sizes, and the most
    /// that moving a block by its own length would gain, to first order.
    worst_entry: f64,
    promise: f64,
    /// The size of the objective when the residual first passed.
    first_pass: Option<f64>,
}

impl Gauge {
    pub fn new(blocks: &[Stepper], seed: u64) -> Self {
        let lengths = || blocks.iter().map(|block| block.place.len());
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        Self {
            sizes: vec![Sizes::default(); blocks.len()],
            nudges: (0..lengths().sum()).map(|_| NUDGE * rng.random_range(-1.5..1.5)).collect(),
            nudged: memory::zeros(lengths().sum()),
            gradients: [(); 2].map(|()| memory::zeros(lengths().max().unwrap_or(0))),
            peaks: memory::zeros(lengths().sum()),
            worst_entry: 0.0,
            promise: 0.0,
            first_pass: None,
        }
    }

    /// The residual that the last sweep's gradients suggest, at a point where the coupling is `value`.
    pub fn estimate(&mut self, blocks: &[Stepper], x: &[f64], value: f64) -> f64 {
        let each = blocks.iter().zip(&mut self.sizes).map(|(block, sizes)| {
            sizes.largest_gradient = sizes.largest_gradient.max(array::norm(&block.gradient));
            let (own, peaks) = (&x[block.place.clone()], &mut self.peaks[block.place.clone()]);
            array::update(peaks, [&block.gradient, &block.subgradient], |peak, [g, s]| {
                peak.max(g.abs()).max(s.abs())
            });
            sizes.largest_entry = sizes.largest_entry.max(array::max_norm(own));
            sizes.mean_slope = value.abs() / array::norm(own);
            sizes.relative(&block.gradient, &block.subgradient)
        });
        each.fold(0.0, f64::max)
    }

    /// The residual at `x`. If it `probes`, it takes twice the gradients and renews the responses.
    pub fn measure(&mut self, blocks: &[Stepper], x: &[f64], probes: bool) -> Result<f64> {
        for (block, sizes) in blocks.iter().zip(&self.sizes).filter(|_| probes) {
            let (place, least) = (block.place.clone(), LEAST_ENTRY * sizes.largest_entry);
            let given = [&x[place.clone()], &self.nudges[place.clone()]];
            // No entry changes its sign, which might leave the coupling's domain.
            array::assign(&mut self.nudged[place], given, move |[x, nudge]| {
                x + if x.abs() > least { nudge * x } else { (nudge * least).copysign(x + 0.0) }
            });
        }
        let mut residual = 0.0;
        (self.worst_entry, self.promise) = (0.0, 0.0);
        for (block, sizes) in blocks.iter().zip(&mut self.sizes) {
            let [here, beside] = self.gradients.each_mut().map(|all| &mut all[..block.place.len()]);
            block.gradient_at(x, here)?;
            if probes {
                block.gradient_at(&self.nudged, beside)?;
                let response = array::distance(here, beside) / NUDGE;
                sizes.response = if response.is_finite() { response } else { 0.0 };
                let (place, s) = (block.place.clone(), &block.subgradient[..]);
                let error = array::sum([here, s], |[g, s]| (g + s) * (g + s)).sqrt();
                self.promise = self.promise.max(error * array::norm(&x[place.clone()]));
                array::update(beside, [here, s, &self.peaks[place]], |beside, [g, s, peak]| {
                    let own = peak.max(g.abs()).max((beside - g).abs() / NUDGE);
                    if g == 0.0 && beside == 0.0 || own == 0.0 { 0.0 } else { (g + s) / own }
                });
                self.worst_entry = self.worst_entry.max(array::max_norm(beside));
            }
            residual = sizes.relative(here, &block.subgradient).max(residual);
        }
        Ok(residual)
    }

    /// The residual at `x`, which meets `tol` only if each entry and the promised gain meet √tol.
    pub fn audit(&mut self, blocks: &[Stepper], x: &[f64], level: Level, tol: f64) -> Result<f64> {
        let residual = self.measure(blocks, x, true)?;
        if residual > tol {
            return Ok(residual);
        }
        // Penalties may cancel the coupling, and one without a value counts as zero.
        let penalties: f64 = blocks.iter().map(|block| block.penalty.abs().max(0.0)).sum();
        let (size, terms) = (level.value.abs() + penalties, self.size_of_terms(blocks, x));
        let has_cancelled = level.value.to_bits().trailing_zeros() >= CANCELLED_BITS
            && size <= 0.5f64.powi(CANCELLED_BITS as i32) * terms;
        let is_zero = size <= VANISHING * *self.first_pass.get_or_insert(size)
            || size <= EXACT_FIT * terms
            || level.rise >= VANISHING * size
            || has_cancelled;
        let gain = if is_zero { 0.0 } else { self.promise / size };
        Ok(gain.max(self.worst_entry).powi(2).min(1.0).max(residual))
    }

    /// A guess at the coupling's curvature in block `k`, which is at `own`.
    pub fn curvature(&self, k: usize, own: &[f64]) -> f64 {
        Some(self.sizes[k].response / array::norm(own)).filter(|c| c.is_normal()).unwrap_or(1.0)
    }

    /// The size of the terms that may cancel in the coupling's value.
    pub fn size_of_terms(&self, blocks: &[Stepper], x: &[f64]) -> f64 {
        let each = blocks.iter().zip(&self.sizes);
        each.map(|(block, sizes)| sizes.response * array::norm(&x[block.place.clone()])).sum()
    }
}
