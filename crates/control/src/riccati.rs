//! The Riccati recursion, in square-root form so that it bears the interior-point method's weights.
//!
//! It changes variables from the inputs to efforts w, by uₖ = Kₖyₖ₋₁ + Uₖ⁻¹wₖ, so that y = Tw costs
//! ½‖w‖². The best response to a pull p on the signals is then TTᵀp: a sweep backward and one
//! forward. Both run in closed loop, and so stay accurate on an unstable plant.

use fenchel_kernels::vectorized;

use crate::chain::{Chain, Transition};
use crate::dense::{Dense, axpy, padded};
use crate::model::{Layout, Model};

/// The recursion's state, between two stages.
pub struct Riccati {
    /// V, where the carried signals cost ½‖Vy‖² from the next stage on.
    root: Dense,
    cost: Dense,
    diagonal: Vec<f64>,
    stacked: Dense,
    plant: Dense,
    triangle: Dense,
    reflector: Vec<f64>,
}

impl Riccati {
    pub fn new(layout: Layout) -> Self {
        let Layout { signals, carried, inputs, .. } = layout;
        Self {
            root: Dense::zeros(carried, carried),
            cost: Dense::zeros(signals, signals),
            diagonal: vec![0.0; signals],
            stacked: Dense::zeros(signals + carried, signals),
            plant: Dense::zeros(signals, inputs + carried),
            triangle: Dense::zeros(signals + carried, inputs + carried),
            reflector: vec![0.0; padded(signals + carried)],
        }
    }

    /// T for the model's own cost. On a fixed plant it ends where the recursion settles.
    pub fn factor(model: &Model) -> Chain {
        let layout = model.layout;
        let (mut riccati, mut from_last) = (Self::new(layout), Vec::new());
        let (no_weights, mut later) = (vec![0.0; layout.signals], None);
        for k in (0..layout.horizon).rev() {
            let mut closed = Transition::zeros(layout);
            riccati.recede(model, k, &no_weights, &mut closed);
            from_last.push(closed);
            if model.plant.from_last.len() == 1 {
                let now = riccati.root.transposed().times(&riccati.root);
                if later.is_some_and(|later| now.is_near(&later, 1e-13)) {
                    break;
                }
                later = Some(now);
            }
        }
        Chain { layout, from_last }
    }

    /// T for the model's cost plus a weight on each row, in a `chain` that has every stage.
    pub fn refactor(&mut self, model: &Model, weights: &[f64], chain: &mut Chain) {
        self.root.clear();
        for (k, closed) in (0..model.layout.horizon).rev().zip(&mut chain.from_last) {
            self.recede(model, k, &weights[model.layout.stage(k)], closed);
        }
    }

    fn recede(&mut self, model: &Model, k: usize, weights: &[f64], closed: &mut Transition) {
        let Layout { signals, carried, inputs, .. } = model.layout;
        let (cost, plant) = (model.cost(k), model.plant.at(k));

        // Stack the roots of this stage's cost and of all that follow.
        self.cost.clear();
        self.stacked.clear();
        for (j, weight) in weights[..signals].iter().enumerate() {
            if j < cost.columns {
                self.cost.column_mut(j)[..cost.rows].copy_from_slice(&cost.column(j)[..cost.rows]);
            }
            self.cost[(j, j)] += weight;
            self.diagonal[j] = self.cost[(j, j)];
        }
        self.cost.extract_root(&self.diagonal, &mut self.stacked);
        for j in 0..carried {
            self.stacked.column_mut(j)[signals..][..carried]
                .copy_from_slice(&self.root.column(j)[..carried]);
            self.plant.column_mut(inputs + j).copy_from_slice(plant.carry.column(j));
        }
        for j in 0..inputs {
            self.plant.column_mut(j).copy_from_slice(plant.drive.column(j));
        }

        // (that stack)·[G F] = Q·[U −UK; 0 V]
        self.stacked.multiply_matrix(&self.plant, &mut self.triangle);
        self.triangle.triangulate(&mut self.reflector);
        let triangle = &self.triangle;
        self.root.fill(|i, j| triangle[(inputs + i, inputs + j)]);

        // Elimination by U leaves [GU⁻¹ F + GK].
        vectorized!(simd => for j in 0..inputs + carried {
            for i in 0..j.min(inputs) {
                let [source, target] = self.plant.pair_mut(i, j);
                axpy(simd, -triangle[(i, j)], source, target);
            }
            let column = self.plant.column_mut(j);
            if j < inputs {
                column[..signals].iter_mut().for_each(|entry| *entry /= triangle[(j, j)]);
                closed.drive.column_mut(j).copy_from_slice(column);
            } else {
                closed.carry.column_mut(j - inputs).copy_from_slice(column);
            }
        });
        closed.update_transposes();
    }
}
