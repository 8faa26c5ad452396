//! Newton's equations. With the pairs eliminated, each entry has Δu = W(Δz − t), where
//! 1/W = κ + Σp/s and t = Σ±goal/s − (z − c − κu). Then g + PΔx + ΣLᵀΔu = 0 says that Δx minimizes
//! ½Σ‖LΔx − t‖²_W + ½ΔxᵀPΔx + gᵀΔx.

use std::sync::Arc;

use fenchel_core::Result;
use fenchel_kernels::{Reading, Stop, array, memory};
use fenchel_systems::{Block, Rows, System};

use super::model::Model;
use super::pairs::{Pairs, Variables};
use super::scales::Scales;

/// The model's blocks, its Hessians, and a proximal term on x.
pub fn blocks<'p>(model: &Model<'p>) -> Vec<Block<'p, f64>> {
    let rows = model.blocks.iter().map(|block| match &block.operator {
        Some(operator) => Block::SharedRows(Arc::clone(operator) as _, Rows::Varying),
        None => Block::Rows(None, Rows::Varying),
    });
    let hessians =
        model.hessians.iter().map(|hessian| Block::SharedHessian(Arc::clone(hessian) as _));
    rows.chain(hessians).chain([Block::Rows(None, Rows::Varying)]).collect()
}

/// Proximal weights, relative to the [`Scales`].
#[derive(Clone, Copy)]
pub struct Regularization {
    /// On x.
    pub primal: f64,
    /// On the multipliers of equations, which could not be eliminated without it.
    pub dual: f64,
    /// The greatest weight of a kink or a wall.
    pub ceiling: f64,
    /// A factor on the curves' squared slopes: their curvature may all but vanish far from a minimizer.
    pub curves: f64,
}

pub struct Newton<'p> {
    system: System<'p, f64>,
    block_scales: Vec<f64>,
    /// −g = −q − Px − ΣLᵀu
    pub descent: Vec<f64>,
    /// z − c − κu, W and t for each entry.
    pub offsets: Vec<f64>,
    weights: Vec<f64>,
    targets: Vec<f64>,
    /// For each block, the sum of its ramps' weights, their mean target, and LΔx.
    block_weights: Vec<Vec<f64>>,
    block_targets: Vec<Vec<f64>>,
    block_images: Vec<Vec<f64>>,
    imbalance: Vec<f64>,
}

impl<'p> Newton<'p> {
    pub fn new(model: &Model, mut system: System<'p, f64>, scales: &Scales) -> Self {
        let count = model.blocks.len() + model.hessians.len();
        system.weights_mut(count).copy_from_slice(&scales.columns);
        let [offsets, weights, targets] = [model.low.len(); 3].map(memory::zeros);
        let [descent, imbalance] = [model.size; 2].map(memory::zeros);
        let [block_weights, block_targets, block_images] =
            [(); 3].map(|()| model.blocks.iter().map(|block| memory::zeros(block.rows)).collect());
        Self {
            system,
            block_scales: vec![1.0; count + 1],
            descent,
            offsets,
            weights,
            targets,
            block_weights,
            block_targets,
            block_images,
            imbalance,
        }
    }

    /// Finds the point's image and its residuals.
    pub fn linearize(&mut self, model: &mut Model, point: &mut Variables) {
        model.push(Reading::Signed, &point.x, &mut point.image);
        array::assign(
            &mut self.offsets,
            [&point.image, &model.centre, &model.compliance, &point.dual],
            |[z, c, k, u]| z - c - k * u,
        );
        self.descent.copy_from_slice(&model.linear);
        model.add_forces(&point.x, &point.dual, &mut self.descent);
        array::scale(&mut self.descent, -1.0);
    }

    pub fn factor(
        &mut self,
        model: &Model,
        pairs: &Pairs,
        scales: &Scales,
        point: &Variables,
        regularization: Regularization,
        stop: Stop,
    ) -> Result<()> {
        self.weights.copy_from_slice(&model.compliance);
        pairs.add_to(&mut self.weights, [&point.slack, &point.excess], |_, [s, p]| p / s);
        array::update(
            &mut self.weights,
            [&model.low, &model.high, &scales.rows],
            move |compliance, [low, high, usual]| {
                let weight = if compliance > 0.0 {
                    (1.0 / compliance).min(regularization.ceiling * usual)
                } else {
                    usual / regularization.dual
                };
                if low < high { weight } else { 0.0 }
            },
        );
        for curve in &model.curves {
            let added = regularization.curves;
            array::assign(
                &mut self.weights[curve.span.clone()],
                [&curve.curvatures, &curve.hidden, &curve.slopes],
                move |[h, hidden, g]| h + hidden + added * g * g,
            );
        }
        for (k, (block, total)) in model.blocks.iter().zip(&mut self.block_weights).enumerate() {
            block.total(&self.weights, total);
            self.system.weights_mut(k).copy_from_slice(total);
        }
        self.block_scales[model.blocks.len() + model.hessians.len()] = regularization.primal;
        self.system.factor(&self.block_scales, stop)
    }

    /// Whether the last factorization lost a pivot.
    pub fn is_singular(&self) -> bool {
        self.system.is_singular()
    }

    /// The greatest weight in the last factorization, relative to the scales.
    pub fn stiffness(&self, scales: &Scales) -> f64 {
        array::largest(
            [&self.weights, &scales.rows],
            |[w, usual]| if usual > 0.0 { w / usual } else { 0.0 },
        )
    }

    /// The direction that makes the residuals zero, and each pair's product its goal, to first order.
    pub fn solve(
        &mut self,
        model: &Model,
        pairs: &Pairs,
        point: &Variables,
        goals: &[f64],
        direction: &mut Variables,
    ) -> Result<()> {
        array::assign(&mut self.targets, [&self.offsets], |[offset]| -offset);
        pairs.add_to(&mut self.targets, [goals, &point.slack], |sign, [goal, s]| sign * goal / s);
        self.imbalance.copy_from_slice(&self.descent);
        self.solve_least_squares(model, direction)?;
        pairs.complete(point, goals, direction);
        Ok(())
    }

    /// Notes what a direction leaves of −g − PΔx − ΣLᵀΔu, and returns its size.
    pub fn measure(&mut self, model: &mut Model, scales: &Scales, direction: &Variables) -> f64 {
        self.imbalance.fill(0.0);
        model.add_forces(&direction.x, &direction.dual, &mut self.imbalance);
        array::update(&mut self.imbalance, [&self.descent], |force, [descent]| descent - force);
        scales.of_force(&self.imbalance)
    }

    /// refined ← the last measured `direction`, plus what removes its imbalance. Heavy rows magnify
    /// the rounding of Δz in Δu; a correction has no such large Δz.
    pub fn refine(
        &mut self,
        model: &Model,
        direction: &Variables,
        refined: &mut Variables,
    ) -> Result<()> {
        self.targets.fill(0.0);
        self.solve_least_squares(model, refined)?;
        array::add(&mut refined.x, 1.0, &direction.x);
        array::add(&mut refined.image, 1.0, &direction.image);
        array::add(&mut refined.dual, 1.0, &direction.dual);
        Ok(())
    }

    /// Writes Δx, Δz and Δu for the `targets`, with `imbalance` in place of −g.
    fn solve_least_squares(&mut self, model: &Model, direction: &mut Variables) -> Result<()> {
        let Self { system, weights, targets, block_weights, block_targets, block_images, .. } =
            self;
        for ((block, mean), total) in
            model.blocks.iter().zip(&mut *block_targets).zip(&*block_weights)
        {
            if let [only] = &block.ramps[..] {
                array::copy(mean, &targets[only.clone()]);
                continue;
            }
            mean.fill(0.0);
            for ramp in &block.ramps {
                array::update(
                    mean,
                    [&weights[ramp.clone()], &targets[ramp.clone()], total],
                    |mean, [w, t, total]| mean + share(w, total) * t,
                );
            }
        }
        direction.x.fill(0.0);
        system.solve_with_images(
            Some(&self.imbalance),
            block_targets,
            &mut direction.x,
            block_images,
            &|| false,
        )?;

        for (k, block) in model.blocks.iter().enumerate() {
            let (mean, image, first) =
                (&block_targets[k], &block_images[k], block.ramps[0].clone());
            block
                .ramps
                .iter()
                .for_each(|ramp| array::copy(&mut direction.image[ramp.clone()], image));
            system.multipliers(k, mean, image, &mut direction.dual[first.clone()]);
            // The ramps of a block share its multiplier.
            for ramp in block.ramps.iter().rev().filter(|_| block.ramps.len() > 1) {
                direction.dual.copy_within(first.clone(), ramp.start);
                let inputs =
                    [&weights[ramp.clone()], &targets[ramp.clone()], mean, &block_weights[k]];
                array::update(
                    &mut direction.dual[ramp.clone()],
                    inputs,
                    |du, [w, t, mean, total]| share(w, total) * du + w * (mean - t),
                );
            }
        }
        Ok(())
    }
}

#[inline(always)]
fn share(weight: f64, total: f64) -> f64 {
    if total > 0.0 { weight / total } else { 0.0 }
}
