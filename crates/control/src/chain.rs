//! A linear map from inputs to signals, applied one stage at a time.

use fenchel_kernels::vectorized;

use crate::dense::{Dense, padded};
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
                let transition = self.at(k);
                transition.drive.multiply(simd, &w[k * inputs..], now);
                transition.carry.add_product(simd, before, now);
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

/// Room for a sweep backward and one forward.
pub struct Sweep {
    pub pull: Vec<f64>,
    pub effort: Vec<f64>,
    /// Room for one stage.
    pub stage: Vec<f64>,
}

impl Sweep {
    pub fn new(layout: Layout) -> Self {
        Self {
            pull: vec![0.0; layout.rows()],
            effort: vec![0.0; layout.horizon * padded(layout.inputs)],
            stage: vec![0.0; layout.width],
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
    pub fn spread(&mut self, chain: &Chain, y: &mut [f64]) {
        self.stage.fill(0.0);
        chain.forward(&self.stage, &self.effort, y);
    }

    /// ‖effort‖²
    pub fn energy(&self) -> f64 {
        fenchel_kernels::vector::dot(&self.effort, &self.effort)
    }
}
