//! The least change to the coercive terms' dual variables that removes a slack r from ΣLⱼᵀuⱼ:
//! δuⱼ = −wⱼLⱼ(ΣwⱼLⱼᵀLⱼ)⁻¹r.

use fenchel_core::{Result, Watch};
use fenchel_kernels::{Real, array, memory};
use fenchel_systems::{Block, Route, Rows, System, Usage};

use crate::parts::{Part, Structure};

/// Setting up is worth this many certificates at any time, and this much work near the optimum.
const CHEAP: usize = 50;
const AFFORDABLE: usize = 1 << 34;
/// A change costs a strongly convex term in second order only, so it takes this much more.
const CURVED_PREFERENCE: f64 = 1e4;
/// A correction must leave at most this share of the slack, or rounding errors.
const LEFTOVER: f64 = 1e-7;
/// Corrections in a row that may fail before the terms are taken not to span the space.
const CHANCES: usize = 3;

pub struct Correction<'p, T: Real> {
    structure: &'p Structure<'p, T>,
    parts: Vec<Part<'p, T>>,
    system: Option<System<'p, T>>,
    weights: Vec<f64>,
    is_factored: bool,
    chances: usize,
    solution: Vec<T>,
    images: Vec<Vec<T>>,
}

impl<'p, T: Real> Correction<'p, T> {
    pub fn new(structure: &'p Structure<'p, T>) -> Option<Self> {
        let (parts, _) = structure.split(super::dual::is_coercive);
        let rows: usize = parts.iter().map(|part| part.length).sum();
        (rows >= structure.dimension).then(|| Self {
            structure,
            system: None,
            weights: vec![0.0; parts.len()],
            is_factored: false,
            chances: CHANCES,
            solution: structure.zeros(),
            images: parts.iter().map(|part| memory::zeros(part.length)).collect(),
            parts,
        })
    }

    /// Writes the corrected duals of the coercive terms, and says whether they remove the `slack`,
    /// which is used up.
    pub fn spread(
        &mut self,
        duals: &[Vec<T>],
        slack: &mut [T],
        corrected: &mut [Vec<T>],
        is_near: bool,
        watch: &Watch,
    ) -> Result<bool> {
        let system = match &mut self.system {
            Some(system) => system,
            None => {
                let blocks =
                    self.parts.iter().map(|part| Block::Rows(part.operator, Rows::Uniform));
                let usage = Usage { factorizations: 1, solves: 10 };
                self.system.insert(System::new(slack.len(), blocks.collect(), usage)?)
            }
        };
        let cost = system.cost();
        let price = cost.solve + if self.is_factored { 0 } else { cost.setup + cost.factor };
        let budget = if is_near && !watch.should_stop() { AFFORDABLE } else { 0 };
        let is_worth = price <= budget.max(CHEAP * self.structure.work());
        if self.chances == 0 || !is_worth || system.route() == Route::Iterative {
            return Ok(false);
        }
        let stop = || watch.is_cancelled();
        let weigh = |part: &Part<T>| {
            let is_curved = part.properties.strong_convexity > 0.0;
            let square = array::norm(&duals[part.index]).powi(2) / part.length as f64;
            if is_curved { CURVED_PREFERENCE * square } else { square }
        };
        let heaviest = self.parts.iter().map(weigh).fold(f64::MIN_POSITIVE, f64::max);
        let weigh = |part| (weigh(part) / heaviest).max(1e-12);
        let has_drifted =
            |(part, &old): (_, &f64)| !(0.01 * old..100.0 * old).contains(&weigh(part));
        if self.parts.iter().zip(&self.weights).any(has_drifted) {
            self.weights
                .iter_mut()
                .zip(&self.parts)
                .for_each(|(weight, part)| *weight = weigh(part));
            system.factor(&self.weights, &stop)?;
            self.is_factored = true;
        }

        let mut noise = 0.0;
        for part in &self.structure.parts {
            let gain = self.structure.scales()?.gains[part.index]
                * (slack.len() as f64 / part.length as f64).sqrt();
            noise += 8.0 * T::EPSILON * gain * array::norm(&duals[part.index]);
        }
        let enough = noise.max(LEFTOVER * array::norm(slack));
        self.parts
            .iter()
            .for_each(|part| array::copy(&mut corrected[part.index], &duals[part.index]));
        for _ in 0..3 {
            self.solution.fill(T::default());
            system.solve_with_images(
                Some(slack),
                &[],
                &mut self.solution,
                &mut self.images,
                &stop,
            )?;
            for ((part, image), &weight) in self.parts.iter().zip(&self.images).zip(&self.weights) {
                array::add(&mut corrected[part.index], -weight, image);
                array::add(slack, -weight, part.pulled_back(image, &mut self.solution)?);
            }
            if array::norm(slack) <= enough {
                self.chances = CHANCES;
                return Ok(true);
            }
        }
        self.chances -= 1;
        Ok(false)
    }
}
