//! The least change to the coercive terms' dual variables that removes a slack r from ΣLⱼᵀuⱼ:
//! δuⱼ = −wⱼLⱼ(ΣwⱼLⱼᵀLⱼ)⁻¹r.

use fenchel_core::{Error, Result, Watch};
use fenchel_kernels::{Real, array, memory};
use fenchel_systems::{Block, Route, Rows, System, Usage};

use super::residual::Errors;
use crate::parts::{Part, Structure};

/// Setting up is worth this many certificates at any time, and this much work near the optimum.
const CHEAP: usize = 50;
const AFFORDABLE: usize = 1 << 34;
/// A change costs a strongly convex term in second order only, so it takes this much more.
const CURVED_PREFERENCE: f64 = 1e4;
/// The units of rounding that a correction may leave of the slack. Any more, and an ill-conditioned
/// operator could hide a far better point behind it.
const LEFTOVER: f64 = 32.0;
const REFINEMENTS: usize = 4;
/// Corrections in a row that may fail before the terms are taken not to span the space.
const CHANCES: usize = 3;

pub struct Correction<'p, T: Real> {
    structure: &'p Structure<'p, T>,
    /// The terms that take the slack.
    pub parts: Vec<Part<'p, T>>,
    system: Option<System<'p, T>>,
    weights: Vec<f64>,
    is_factored: bool,
    chances: usize,
    /// The size of the first dual variables, or the size that the data suggest.
    first_size: Option<f64>,
    solution: Vec<T>,
    images: Vec<Vec<T>>,
}

impl<'p, T: Real> Correction<'p, T> {
    /// Over these `parts`, unless they have too few rows to span the space.
    pub fn new(structure: &'p Structure<'p, T>, parts: Vec<Part<'p, T>>) -> Option<Self> {
        let rows: usize = parts.iter().map(|part| part.length).sum();
        (rows >= structure.dimension).then(|| Self {
            structure,
            system: None,
            weights: vec![0.0; parts.len()],
            is_factored: false,
            chances: CHANCES,
            first_size: None,
            solution: structure.zeros(),
            images: parts.iter().map(|part| memory::zeros(part.length)).collect(),
            parts,
        })
    }

    /// Whether every term takes part, and the system has been factored. Any slack can then be
    /// removed, and only ill-conditioning can stand in the way.
    pub fn is_complete(&self) -> bool {
        self.is_factored && self.parts.len() == self.structure.parts.len()
    }

    /// Writes the corrected duals of the coercive terms, and says whether they remove the `slack`,
    /// which is used up.
    pub fn spread(
        &mut self,
        duals: &[Vec<T>],
        Errors { slack, metric, uncancelled, .. }: &mut Errors<T>,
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
        let budget = match watch.control.max_iter.filter(|_| watch.control.runs_to_limit()) {
            _ if !is_near || watch.should_stop() => 0,
            // No tolerance waits for this proof, so it must not outweigh the run.
            Some(iterations) => {
                AFFORDABLE.min((iterations / 4).saturating_mul(self.structure.work()))
            }
            None => AFFORDABLE,
        };
        let is_worth = price <= budget.max(CHEAP * self.structure.work());
        if (self.chances == 0 && self.parts.len() < self.structure.parts.len())
            || !is_worth
            || system.route() == Route::Iterative
        {
            return Ok(false);
        }
        // A cheap correction is still made once the time is up.
        let is_cheap = price <= CHEAP * self.structure.work();
        let stop = || watch.is_cancelled() || (!is_cheap && watch.is_out_of_time());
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
            match system.factor(&self.weights, &stop) {
                Err(Error::Cancelled) if !watch.is_cancelled() => {
                    self.weights.fill(0.0);
                    self.is_factored = false;
                    return Ok(false);
                }
                outcome => outcome?,
            }
            self.is_factored = true;
        }

        // Dual variables that have blown up would excuse any slack.
        let scales = self.structure.scales()?;
        let first =
            *self.first_size.get_or_insert(uncancelled.max(scales.objective / scales.point));
        let enough = LEFTOVER * T::EPSILON * uncancelled.min(1e3 * first);
        self.parts
            .iter()
            .for_each(|part| array::copy(&mut corrected[part.index], &duals[part.index]));
        for _ in 0..REFINEMENTS {
            self.solution.fill(T::default());
            system.solve_with_images(
                Some(slack),
                &[],
                &mut self.solution,
                &mut self.images,
                &|| watch.is_cancelled(),
            )?;
            for ((part, image), &weight) in self.parts.iter().zip(&self.images).zip(&self.weights) {
                array::add(&mut corrected[part.index], -weight, image);
                array::add(slack, -weight, part.pulled_back(image, &mut self.solution)?);
            }
            if metric.dual_norm(slack) <= enough {
                self.chances = CHANCES;
                return Ok(true);
            }
        }
        self.chances = self.chances.saturating_sub(usize::from(is_near));
        Ok(false)
    }
}
