//! argminₓ f(x) + Σ ‖Lⱼx − tⱼ‖²/(2·stepⱼ): ADMM's update of x, and the prox of least squares.

use fenchel_core::{Hessian, Operator, Result, Watch};
use fenchel_kernels::{Real, array, memory};
use fenchel_systems::{Block, Cost, Route as SystemRoute, Rows, System, Usage};

use super::part::apply;
use super::{Chain, Metric, Part};
use crate::iteration::Candidate;

/// What a self-tuned splitting method is likely to ask of its linear system.
const USAGE: Usage = Usage { factorizations: 6, solves: 200 };

/// One Lⱼ, or `None` for the identity, and the metric of its distance.
pub type Coupling<'p, 'm, T> = (Option<&'p dyn Operator<T>>, &'m Metric<T>);

enum Route<'p, T: Real> {
    /// f is quadratic. The system's blocks are the couplings, then f's terms.
    Solve {
        system: System<'p, T>,
        parts: Vec<Part<'p, T>>,
        scales: Vec<f64>,
        linear: Option<Vec<T>>,
    },
    /// Each LⱼᵀLⱼ is νⱼI, so this is a prox of f.
    Prox { chain: Chain<'p, T>, bounds: Vec<f64>, centre: Vec<T>, step: f64 },
}

pub struct Subproblem<'p, T: Real> {
    /// The solution, and the start of the next solve.
    pub x: Vec<T>,
    /// tⱼ
    pub targets: Vec<Vec<T>>,
    /// Lⱼx
    pub images: Vec<Vec<T>>,
    operators: Vec<Option<&'p dyn Operator<T>>>,
    route: Route<'p, T>,
    buffer: Vec<T>,
}

/// A quadratic term's block of a linear system, and its scale.
pub fn hessian_block<'p, T: Real>(part: Part<'p, T>) -> Option<(Block<'p, T>, f64)> {
    Some(match part.hessian().filter(|_| part.is_quadratic())? {
        Hessian::Operator(factor, operator) => (Block::Hessian(operator), factor),
        Hessian::Diagonal(entries) => match entries.common() {
            Some(0.0) => (Block::Rows(None, Rows::Uniform), 0.0),
            Some(curvature) => (Block::Rows(part.operator, Rows::Uniform), curvature),
            None => (Block::Rows(part.operator, Rows::Fixed(entries.to_vec(part.length))), 1.0),
        },
    })
}

impl<'p, T: Real> Subproblem<'p, T> {
    /// For f the sum of the quadratic `parts`.
    pub fn quadratic(
        parts: &[Part<'p, T>],
        couplings: &[Coupling<'p, '_, T>],
        dimension: usize,
    ) -> Result<Self> {
        let coupled = couplings.iter().map(|&(operator, metric)| {
            (Block::Rows(operator, metric.inverse().0.map_or(Rows::Uniform, Rows::Fixed)), 0.0)
        });
        let (blocks, scales) =
            coupled.chain(parts.iter().copied().filter_map(hessian_block)).unzip();
        let system = System::new(dimension, blocks, USAGE)?;
        let route = Route::Solve { system, parts: parts.to_vec(), scales, linear: None };
        let mut subproblem =
            Self::new(route, couplings.iter().map(|coupling| coupling.0).collect(), dimension);
        subproblem.targets.resize(couplings.len() + parts.len(), Vec::new());
        subproblem.images.resize(couplings.len() + parts.len(), Vec::new());
        Ok(subproblem)
    }

    /// For f a `chain`, if each of the `operators` is an isometry.
    pub fn proximal(
        chain: Chain<'p, T>,
        operators: &[Option<&'p dyn Operator<T>>],
        dimension: usize,
    ) -> Option<Self> {
        let bounds = operators.iter().copied().map(Part::isometry).collect::<Option<_>>()?;
        let route = Route::Prox { chain, bounds, centre: memory::zeros(dimension), step: 0.0 };
        Some(Self::new(route, operators.to_vec(), dimension))
    }

    fn new(
        route: Route<'p, T>,
        operators: Vec<Option<&'p dyn Operator<T>>>,
        dimension: usize,
    ) -> Self {
        let length =
            |operator: &Option<&dyn Operator<T>>| operator.map_or(dimension, |o| o.shape().0);
        let [targets, images] =
            [(); 2].map(|()| operators.iter().map(length).map(memory::zeros).collect());
        let [x, buffer] = [(); 2].map(|()| memory::zeros(dimension));
        Self { x, targets, images, operators, route, buffer }
    }

    /// How its linear system is solved and at what cost, if it has one.
    pub fn system(&self) -> Option<(SystemRoute, Cost)> {
        match &self.route {
            Route::Solve { system, .. } => Some((system.route(), system.cost())),
            Route::Prox { .. } => None,
        }
    }

    /// out ← Lⱼx
    pub fn couple(&self, j: usize, x: &[T], out: &mut [T]) -> Result<()> {
        apply(self.operators[j], x, out)
    }

    /// Updates x and its images, from the targets and each coupling's step.
    pub fn solve(&mut self, steps: &[f64], watch: &Watch) -> Result<()> {
        let Self { x, targets, images, operators, buffer, .. } = self;
        let stop = || watch.should_stop();
        match &mut self.route {
            Route::Solve { system, parts, scales, linear } => {
                if linear.is_none() || steps.iter().zip(&*scales).any(|(step, s)| 1.0 / step != *s)
                {
                    scales.iter_mut().zip(steps).for_each(|(scale, step)| *scale = 1.0 / step);
                    system.factor(scales, &stop)?;
                }
                let linear = match linear {
                    Some(linear) => linear,
                    None => linear.insert(descent_at_zero(parts, buffer)?),
                };
                let linear = (!parts.is_empty()).then_some(linear.as_slice());
                system.solve_with_images(linear, targets, x, images, &stop)
            }
            Route::Prox { chain, bounds, centre, step } => {
                *step =
                    1.0 / bounds.iter().zip(steps).map(|(bound, step)| bound / step).sum::<f64>();
                for (j, (operator, target)) in operators.iter().zip(&*targets).enumerate() {
                    operator.map(|operator| operator.apply_adjoint(target, buffer)).transpose()?;
                    let pulled = if operator.is_some() { &*buffer } else { target };
                    let (kept, share) = (j > 0, *step / steps[j]);
                    array::update(
                        centre,
                        [pulled],
                        move |c, [t]| if kept { c } else { 0.0 } + share * t,
                    );
                }
                array::copy(x, centre);
                chain.prox(x, *step, &Metric(None))?;
                operators
                    .iter()
                    .zip(images)
                    .try_for_each(|(&operator, image)| apply(operator, x, image))
            }
        }
    }

    /// Offers the dual variables of f's terms at the last solution.
    pub fn offer(&mut self, candidate: &mut Candidate<T>) -> Result<()> {
        match &mut self.route {
            Route::Solve { parts, .. } => {
                parts.iter().try_for_each(|&part| candidate.offer_gradient(part, &self.x).map(drop))
            }
            Route::Prox { chain, centre, step, .. } => {
                Metric(None).subgradient(&mut self.buffer, centre, &self.x, *step);
                chain.offer(&self.x, &self.buffer, candidate)
            }
        }
    }
}

/// −∇f(0)
fn descent_at_zero<T: Real>(parts: &[Part<T>], buffer: &mut [T]) -> Result<Vec<T>> {
    let mut descent = memory::zeros(buffer.len());
    for part in parts {
        let [zero, mut slope] = [(); 2].map(|()| memory::zeros(part.length));
        part.function.as_smooth().map(|smooth| smooth.gradient(&zero, &mut slope)).transpose()?;
        array::add(&mut descent, -1.0, part.pulled_back(&slope, buffer)?);
    }
    Ok(descent)
}
