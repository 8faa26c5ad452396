//! How far the blocks are from a stationary point.
//!
//! A prox reveals a subgradient sᵢ of its penalty, convex or not, so ∇ᵢH + sᵢ is one of the objective.
//! It is measured against sᵢ, or else against what a relative change in the point does to ∇ᵢH. Neither
//! depends on the step, so a short step proves nothing.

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
        }
    }

    /// The residual that the last sweep's gradients suggest, at a point where the coupling is `value`.
    pub fn estimate(&mut self, blocks: &[Stepper], x: &[f64], value: f64) -> f64 {
        let each = blocks.iter().zip(&mut self.sizes).map(|(block, sizes)| {
            sizes.largest_gradient = sizes.largest_gradient.max(array::norm(&block.gradient));
            let own = &x[block.place.clone()];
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
        for (block, sizes) in blocks.iter().zip(&mut self.sizes) {
            let [here, beside] = self.gradients.each_mut().map(|all| &mut all[..block.place.len()]);
            block.gradient_at(x, here)?;
            if probes {
                block.gradient_at(&self.nudged, beside)?;
                let response = array::distance(here, beside) / NUDGE;
                sizes.response = if response.is_finite() { response } else { 0.0 };
            }
            residual = sizes.relative(here, &block.subgradient).max(residual);
        }
        Ok(residual)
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
