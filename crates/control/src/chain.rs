//! A linear map from inputs to signals, applied one stage at a time.

use fearless_simd::Simd;
use fenchel_kernels::vectorized;

use crate::dense::{Dense, padded, sum_products};
use crate::model::Layout;

/// yₖ = `carry`·yₖ₋₁ + `drive`·wₖ
#[derive(Clone)]
pub struct Transition {
    pub carry: Dense,
    pub drive: Dense,
    carry_transposed: Dense,
    drive_transposed: Dense,
}

impl Transition {
    pub fn new(carry: Dense, drive: Dense) -> Self {
        let (carry_transposed, drive_transposed) = (carry.transposed(), drive.transposed());
        Self { carry, drive, carry_transposed, drive_transposed }
    }

    pub fn zeros(layout: Layout) -> Self {
        let Layout { signals, carried, inputs, .. } = layout;
        Self::new(Dense::zeros(signals, carried), Dense::zeros(signals, inputs))
    }

    #[inline(always)]
    pub fn apply<S: Simd>(&self, simd: S, before: &[f64], w: &[f64], out: &mut [f64]) {
        sum_products::<S, false, 2>(simd, [(&self.drive, w), (&self.carry, before)], out);
    }

    /// Must follow any change to `carry` or `drive`.
    pub fn update_transposes(&mut self) {
        self.carry_transposed.fill(|i, j| self.carry[(j, i)]);
        self.drive_transposed.fill(|i, j| self.drive[(j, i)]);
    }
}

/// The map y = Tw + (the response to the start). Each stage of w is padded.
pub struct Chain {
    pub layout: Layout,
    /// The earliest transition stands for all before it, so a fixed one stays in the cache.
    pub from_last: Vec<Transition>,
}

impl Chain {
    #[inline(always)]
    pub fn at(&self, k: usize) -> &Transition {
        &self.from_last[(self.layout.horizon - 1 - k).min(self.from_last.len() - 1)]
    }

    /// y ← Tw, from y₋₁ = `start`.
    pub fn forward(&self, start: &[f64], w: &[f64], y: &mut [f64]) {
        let (width, inputs) = (self.layout.width, padded(self.layout.inputs));
        vectorized!(simd => {
                    let (mut before, mut rest) = (start, y);
                    for k in 0..self.layout.horizon {
                        let (now, later) = rest.split_at_mut(width);
                        self.at(k).apply(simd, before, &w[k * inputs..], now);
        if k % 64 == 63 { flush(now); }
                        (before, rest) = (now, later);
                    }
                });
    }

    /// w ← w + Tᵀ`pull`, for a `pull` that is zero after the stages given. It becomes the costates.
    pub fn backward(&self, pull: &mut [f64], w: &mut [f64]) {
        let (width, inputs) = (self.layout.width, padded(self.layout.inputs));
        vectorized!(simd => for k in (0..pull.len() / width).rev() {
            let (earlier, now) = pull.split_at_mut(k * width);
            let transition = self.at(k);
            if k > 0 {
                transition.carry_transposed.add_product(simd, now, &mut earlier[(k - 1) * width..]);
            }
            transition.drive_transposed.add_product(simd, now, &mut w[k * inputs..]);
        });
    }
}

/// Makes zero of what has all but underflowed. A decaying signal would otherwise stay among the
/// subnormal numbers, on which arithmetic is many times slower.
#[inline(always)]
pub fn flush(values: &mut [f64]) {
    values.iter_mut().for_each(|value| *value = if value.abs() < 1e-305 { 0.0 } else { *value });
}

/// Room for a sweep backward and one forward.
pub struct Sweep {
    pub pull: Vec<f64>,
    pub effort: Vec<f64>,
    /// Room for the distances from the reference.
    pub errors: Vec<f64>,
    origin: Vec<f64>,
}

impl Sweep {
    pub fn new(layout: Layout) -> Self {
        Self {
            pull: vec![0.0; layout.rows()],
            effort: vec![0.0; layout.horizon * padded(layout.inputs)],
            errors: vec![0.0; layout.rows()],
            origin: vec![0.0; layout.width],
        }
    }

    /// effort ← Tᵀpull, from the leading `rows` of the pull.
    pub fn gather(&mut self, chain: &Chain, rows: usize) {
        self.effort.fill(0.0);
        chain.backward(&mut self.pull[..rows], &mut self.effort);
    }

    /// effort ← Tᵀ(a unit pull on `row`)
    pub fn gather_row(&mut self, chain: &Chain, row: usize) {
        let rows = (row + 1).next_multiple_of(chain.layout.width);
        self.pull[..rows].fill(0.0);
        self.pull[row] = 1.0;
        self.gather(chain, rows);
    }

    /// y ← T·effort
    pub fn spread(&self, chain: &Chain, y: &mut [f64]) {
        chain.forward(&self.origin, &self.effort, y);
    }

    /// ‖effort‖²
    pub fn energy(&self) -> f64 {
        fenchel_kernels::vector::dot(&self.effort, &self.effort)
    }
}
