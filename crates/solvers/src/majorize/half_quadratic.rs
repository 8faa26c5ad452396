//! Minimizes a smooth sum by minimizing a quadratic majorant at each point:
//!
//! x⁺ = x − (ΣLⱼᵀ diag(wⱼ) Lⱼ)⁻¹∇F(x)
//!
//! The weights follow the point (Geman and Reynolds, 1992) or stay constant (Geman and Yang, 1995).

use fenchel_core::{Result, Step, Watch};
use fenchel_kernels::{Real, array};

use super::{QuadraticModel, Weighting};
use crate::iteration::{Candidate, Iteration, Started};
use crate::parts::{Point, Slopes, SmoothSum, Structure};
use crate::{MajorantForm, MethodOptions};

pub struct HalfQuadratic<'p, T: Real> {
    objective: SmoothSum<'p, T>,
    majorant: QuadraticModel<'p, T>,
    x: Point<T>,
    slopes: Slopes<T>,
    gradient: Vec<T>,
    step: Vec<T>,
}

impl<'p, T: Real> HalfQuadratic<'p, T> {
    pub fn start(
        structure: &Structure<'p, T>,
        options: &MethodOptions,
        start: &[T],
    ) -> Started<'p, T> {
        let weighting = match options.form {
            Some(MajorantForm::Additive) => Weighting::Constant,
            _ => Weighting::Majorant,
        };
        let majorant = QuadraticModel::new(structure, weighting)?;
        let objective = SmoothSum::new(structure.parts.clone(), start.len());
        let (x, slopes) = (objective.finite_start(structure, start)?, objective.slopes());
        let (gradient, step) = (structure.zeros(), structure.zeros());
        Ok(Box::new(Self { objective, majorant, x, slopes, gradient, step }))
    }
}

impl<T: Real> Iteration<T> for HalfQuadratic<'_, T> {
    fn step(&mut self, watch: &Watch) -> Result<Step> {
        self.objective.evaluate(&self.x, &mut self.slopes)?;
        self.objective.pull_back(&self.slopes, &mut self.gradient)?;
        self.majorant.minimize(&self.x, &self.gradient, &mut self.step, watch)?;
        array::add(&mut self.x.x, 1.0, &self.step);
        self.objective.map(&mut self.x)?;
        Ok(Step::Continue)
    }

    fn offer(&mut self, candidate: &mut Candidate<T>) -> Result<()> {
        candidate.set_point(&self.x.x);
        Ok(())
    }
}
