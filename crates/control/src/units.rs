//! The sizes that errors are measured against. Each signal has its own, so units do not matter.

use fearless_simd::{f64x4, prelude::*};
use fenchel_kernels::vectorized;

use crate::bounds::Bounds;
use crate::chain::{Chain, Sweep};
use crate::dense::LANES;
use crate::model::Model;

/// Below this, numbers lose their precision.
pub const TINY: f64 = 1e-290;

/// The share of a signal's size that its rounding may come to.
const ROUNDING: f64 = 1e-13;

/// What the model and the bounds say of each signal's size.
pub struct Units {
    /// How far the inputs can move the signal in one stage, at a cost of ½.
    pub spread: Vec<f64>,
    /// The same, but with a stand-in where they cannot move it.
    pub unit: Vec<f64>,
    /// The signal's cost over the horizon, were it alone and of size one.
    weight: Vec<f64>,
    /// The least of its bounds' sizes and their distance that is not zero.
    pub bound: Vec<f64>,
}

/// How far the signals of a plan range, and what follows from that.
#[derive(Clone)]
pub struct Extent {
    /// The size of the numbers that make up each signal.
    pub size: Vec<f64>,
    /// What a violation of its bounds is relative to.
    pub scale: Vec<f64>,
    /// Its largest violation; not positive if it has none.
    pub excess: Vec<f64>,
    /// The cost of signals of these sizes.
    pub energy: f64,
}

impl Extent {
    pub fn new(width: usize) -> Self {
        let zeros = vec![0.0; width];
        Self { size: zeros.clone(), scale: zeros.clone(), excess: zeros, energy: 0.0 }
    }
}

impl Units {
    pub fn new(model: &Model, factor: &Chain, bounds: &Bounds) -> Self {
        let (layout, mut sweep) = (model.layout, Sweep::new(model.layout));
        let last = layout.horizon - 1;
        let each = |value: &mut dyn FnMut(usize) -> f64| -> Vec<f64> {
            (0..layout.width).map(|i| if i < layout.signals { value(i) } else { 0.0 }).collect()
        };
        let spread = each(&mut |i| {
            let variances = [last / 2, last].map(|k| {
                sweep.gather_row(factor, layout.stage(k).start + i);
                sweep.energy()
            });
            variances[0].max(variances[1]).sqrt()
        });
        let diagonal =
            |k, i| if i < model.cost(k).rows { model.cost(k)[(i, i)].max(0.0) } else { 0.0 };
        let weight = each(&mut |i| last as f64 * diagonal(0, i) + diagonal(last, i));
        let unit = each(&mut |i| match weight[i].sqrt() {
            root if root > 0.0 && spread[i] * root < 1e-10 => 1.0 / root,
            _ if spread[i] > 0.0 => spread[i],
            _ => 1.0,
        });
        let bound = each(&mut |i| {
            let sizes = [bounds.low[i].abs(), bounds.high[i].abs(), bounds.high[i] - bounds.low[i]];
            sizes.into_iter().filter(|&size| size > 0.0).fold(f64::INFINITY, f64::min)
        });
        Self { spread, unit, weight, bound }
    }

    /// Measures `y`, whose signals count as no smaller than `least`.
    pub fn measure(
        &self,
        y: &[f64],
        least: &[f64],
        bounds: &Bounds,
        tol: f64,
        extent: &mut Extent,
    ) {
        let (y, count) = (y.as_chunks::<LANES>().0, self.spread.len() / LANES);
        vectorized!(simd => {
            let mut energy = f64x4::splat(simd, 0.0);
            for first in 0..count {
                let place = first * LANES..(first + 1) * LANES;
                let mut lowest = f64x4::load_array_ref(simd, &y[first]);
                let (mut highest, mut at) = (lowest, first + count);
                while at < y.len() {
                    let values = f64x4::load_array_ref(simd, &y[at]);
                    (lowest, highest, at) = (lowest.min(values), highest.max(values), at + count);
                }
                let low = f64x4::from_slice(simd, &bounds.low[place.clone()]);
                let high = f64x4::from_slice(simd, &bounds.high[place.clone()]);
                let least = f64x4::from_slice(simd, &least[place.clone()]).abs();
                let size = highest.max(-lowest).max(least).max(low.max(-high));
                energy += size * f64x4::from_slice(simd, &self.weight[place.clone()]) * size;
                size.store_slice(&mut extent.size[place.clone()]);
                (highest - high).max(low - lowest).store_slice(&mut extent.excess[place]);
            }
            extent.energy = energy.reduce_sum();
        });
        // A signal that is zero by cancellation still carries the rounding of the others.
        let (noise, share) = (1e-6 * extent.energy.sqrt(), (ROUNDING / tol).min(1e-5));
        for (i, (size, scale)) in extent.size.iter_mut().zip(&mut extent.scale).enumerate() {
            *size = size.max(noise * self.spread[i]) + TINY;
            *scale = self.bound[i].min(*size).max(share * *size);
        }
    }

    /// A plan is computed from the `free` one, and so carries its rounding, but not its size.
    pub fn allow_for_rounding(&self, free: &Extent, tol: f64, extent: &mut Extent) {
        let (effort, share) = (free.energy.sqrt(), (ROUNDING / tol).min(1.0));
        for (i, (size, scale)) in extent.size.iter_mut().zip(&mut extent.scale).enumerate() {
            *size = size.max(free.size[i].min(share * free.size[i].max(effort * self.spread[i])));
            *scale = scale.max(self.bound[i].min(*size));
        }
        extent.energy = extent.energy.max(free.energy);
    }
}
