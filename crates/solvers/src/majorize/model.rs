//! A quadratic model of a smooth sum, with Hessian ΣLⱼᵀ diag(wⱼ) Lⱼ, and its minimizer.

use fenchel_core::{Result, Watch};
use fenchel_kernels::{Real, array};
use fenchel_systems::{Block, Cost, Route, Rows, System, Usage};

use crate::iteration::Refusal;
use crate::parts::{Part, Point, Structure, hessian_block};

/// Newton's weights stay above this share of their bound, so that flat pieces leave a finite step.
const LEAST_CURVATURE: f64 = 1e-9;

/// Where the weights wⱼ come from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Weighting {
    /// The second derivatives.
    Curvature,
    /// The tightest majorant at the point.
    Majorant,
    /// The Lipschitz constants.
    Constant,
}

impl Weighting {
    /// Whether this term's weights follow the point.
    pub fn varies<T: Real>(self, part: Part<T>) -> bool {
        let smooth = part.function.as_smooth().filter(|_| !part.is_quadratic());
        smooth.is_some_and(|smooth| match self {
            Self::Curvature => smooth.as_curvature().is_some(),
            Self::Majorant => smooth.as_half_quadratic().is_some(),
            Self::Constant => false,
        })
    }

    /// Refuses a problem with a term that has no such weights.
    pub fn require<T: Real>(self, structure: &Structure<T>) -> Result<(), Refusal> {
        let parts = &structure.parts;
        structure.require(parts, Part::is_smooth, "is not smooth")?;
        let is_known = |part: Part<T>| part.is_quadratic() || self.varies(part);
        if self == Self::Curvature {
            structure.require(parts, |part| part.properties.convex, "is not convex")?;
            structure.require(parts, is_known, "has no second derivatives")
        } else {
            let why =
                "has no quadratic majorant, since its gradient has no known Lipschitz constant";
            structure.require(parts, |part| is_known(part) || part.lipschitz().is_some(), why)
        }
    }

    /// Writes the weights at `image` of a term whose weights vary.
    pub fn weigh<T: Real>(self, part: Part<T>, image: &[T], weights: &mut [T]) -> Result<()> {
        let smooth = part.function.as_smooth();
        if self == Self::Curvature {
            smooth
                .and_then(|f| f.as_curvature())
                .map(|f| f.curvatures(image, weights))
                .transpose()?;
            let least = LEAST_CURVATURE * part.lipschitz().unwrap_or(0.0);
            array::update(weights, [], move |weight, []| weight.max(least));
        } else {
            smooth
                .and_then(|f| f.as_half_quadratic())
                .map(|f| f.weights(image, weights))
                .transpose()?;
        }
        Ok(())
    }
}

pub struct QuadraticModel<'p, T: Real> {
    parts: Vec<Part<'p, T>>,
    weighting: Weighting,
    system: System<'p, T>,
    scales: Vec<f64>,
    is_factored: bool,
}

impl<'p, T: Real> QuadraticModel<'p, T> {
    pub fn new(structure: &Structure<'p, T>, weighting: Weighting) -> Result<Self, Refusal> {
        weighting.require(structure)?;
        let parts = structure.parts.clone();
        let block = |&part: &Part<'p, T>| match hessian_block(part) {
            Some(block) => block,
            None if weighting.varies(part) => (Block::Rows(part.operator, Rows::Varying), 1.0),
            None => (Block::Rows(part.operator, Rows::Uniform), part.lipschitz().unwrap_or(0.0)),
        };
        let (blocks, scales) = parts.iter().map(block).unzip();
        let steps = if parts.iter().all(|part| part.is_quadratic()) { 2 } else { 30 };
        let factorizations =
            if parts.iter().any(|&part| weighting.varies(part)) { steps } else { 1 };
        let system =
            System::new(structure.dimension, blocks, Usage { factorizations, solves: steps })?;
        Ok(Self { parts, weighting, system, scales, is_factored: false })
    }

    /// How its linear system is solved, and at what cost.
    pub fn system(&self) -> (Route, Cost) {
        (self.system.route(), self.system.cost())
    }

    /// step ← −H⁻¹·gradient, for the model at `point`. An inexact solve still lowers the model.
    pub fn minimize(
        &mut self,
        point: &Point<T>,
        gradient: &[T],
        step: &mut [T],
        watch: &Watch,
    ) -> Result<()> {
        for (j, &part) in
            self.parts.iter().enumerate().filter(|(_, part)| self.weighting.varies(**part))
        {
            self.weighting.weigh(part, point.image(j), self.system.weights_mut(j))?;
            self.is_factored = false;
        }
        let stop = || watch.should_stop();
        if !self.is_factored {
            self.system.factor(&self.scales, &stop)?;
            self.is_factored = true;
        }
        step.fill(T::default());
        self.system.solve(Some(gradient), &[], step, &stop)?;
        array::scale(step, -1.0);
        Ok(())
    }
}
