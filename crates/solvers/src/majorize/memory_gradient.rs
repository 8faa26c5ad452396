//! 3MG (Chouzenoux, Idier and Moussaoui, 2011): minimizes the quadratic majorant, whose Hessian is
//! A, over the columns of D, which are the gradient and the last steps:
//!
//! x⁺ = x − D(DᵀAD)⁺Dᵀ∇F(x)
//!
//! The steps keep their images, so an iteration applies each operator once each way.

use fenchel_core::{Hessian, Result, Step, Watch};
use fenchel_kernels::{Real, array, memory};

use super::Weighting;
use crate::MethodOptions;
use crate::iteration::{Candidate, Iteration, Started};
use crate::parts::{
    Metric, Point, REFRESH, Slopes, SmallSystem, SmoothSum, Structure, column_metric,
};

pub struct MemoryGradient<'p, T: Real> {
    objective: SmoothSum<'p, T>,
    preconditioner: Metric<T>,
    x: Point<T>,
    /// The preconditioned gradient, then the steps from the newest.
    directions: Vec<Point<T>>,
    count: usize,
    /// Each term's slope, and then its weights.
    weights: Slopes<T>,
    gradient: Vec<T>,
    product: Vec<T>,
    curvatures: SmallSystem,
    coefficients: Vec<f64>,
}

impl<'p, T: Real> MemoryGradient<'p, T> {
    pub fn start(
        structure: &Structure<'p, T>,
        options: &MethodOptions,
        start: &[T],
    ) -> Started<'p, T> {
        Weighting::Majorant.require(structure)?;
        let objective = SmoothSum::new(structure.parts.clone(), start.len());
        let size = 1 + options.memory.unwrap_or(1);
        Ok(Box::new(Self {
            preconditioner: column_metric(&objective.parts, start.len(), options.metric.as_ref())?,
            x: objective.finite_start(structure, start)?,
            directions: vec![objective.origin(); size],
            count: 0,
            weights: objective.slopes(),
            gradient: structure.zeros(),
            product: memory::zeros(structure.longest()),
            curvatures: SmallSystem::new(size),
            coefficients: vec![0.0; size],
            objective,
        }))
    }

    /// Fills in DᵀAD.
    fn measure_curvatures(&mut self, size: usize) -> Result<()> {
        self.curvatures.clear();
        for (j, (&part, weights)) in self.objective.parts.iter().zip(&mut self.weights).enumerate()
        {
            let varies = Weighting::Majorant.varies(part);
            if varies {
                Weighting::Majorant.weigh(part, self.x.image(j), weights)?;
            }
            for (a, first) in self.directions[..size].iter().enumerate() {
                let (mut factor, mut first) = (part.lipschitz().unwrap_or(0.0), first.image(j));
                if let Some(Hessian::Operator(scale, operator)) =
                    part.hessian().filter(|_| part.properties.convex)
                {
                    operator.apply(first, &mut self.product[..part.length])?;
                    (factor, first) = (scale, &self.product[..part.length]);
                }
                for (b, second) in self.directions[..=a].iter().enumerate() {
                    let entry = match varies {
                        true => {
                            array::sum([weights, first, second.image(j)], |[w, a, b]| w * a * b)
                        }
                        false => factor * array::dot(first, second.image(j)),
                    };
                    self.curvatures.add(a, b, entry);
                }
            }
        }
        Ok(())
    }
}

impl<T: Real> Iteration<T> for MemoryGradient<'_, T> {
    fn step(&mut self, _: &Watch) -> Result<Step> {
        self.objective.evaluate(&self.x, &mut self.weights)?;
        self.objective.pull_back(&self.weights, &mut self.gradient)?;
        self.preconditioner.multiply(&mut self.directions[0].x, -1.0, &self.gradient);
        self.objective.map(&mut self.directions[0])?;

        self.count += 1;
        let size = self.count.min(self.directions.len());
        self.measure_curvatures(size)?;
        let coefficients = &mut self.coefficients[..size];
        for (coefficient, direction) in coefficients.iter_mut().zip(&self.directions) {
            *coefficient = -array::dot(&self.gradient, &direction.x);
        }
        self.curvatures.solve(coefficients, 0.0, 1e3 * T::EPSILON);

        let ([step], earlier) = self.directions.split_at_mut(1) else { unreachable!() };
        let mut kept = coefficients[0];
        for (k, direction) in earlier[..size.max(2) - 1].iter().enumerate() {
            let added = coefficients.get(k + 1).copied().unwrap_or(0.0);
            step.combine([direction; 2], move |step, [d, _]| kept * step + added * d);
            kept = 1.0;
        }
        self.x.combine([step; 2], |x, [step, _]| x + step);
        if self.count.is_multiple_of(REFRESH) {
            self.objective.map(&mut self.x)?;
            self.objective.map(step)?;
        }
        self.directions.rotate_right(1);
        Ok(Step::Continue)
    }

    fn offer(&mut self, candidate: &mut Candidate<T>) -> Result<()> {
        candidate.set_point(&self.x.x);
        Ok(())
    }
}
