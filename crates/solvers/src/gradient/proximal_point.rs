//! x⁺ = prox_γF(x), where the whole objective has a prox (Rockafellar, 1976). Unless γ is fixed it
//! starts long and grows, so a few steps solve the problem.

use fenchel_core::{Pace, Result, Step, Watch};
use fenchel_kernels::{Real, array};

use crate::MethodOptions;
use crate::iteration::{Candidate, Iteration, Refusal, Started};
use crate::parts::{Proximable, Structure};

const GROWTH: f64 = 100.0;
/// The first step and the longest, in steps of the problem's own scale.
const FIRST: f64 = 1e6;
const LONGEST: f64 = 1e28;

pub struct ProximalPoint<'p, T: Real> {
    objective: Proximable<'p, T>,
    step: f64,
    longest: f64,
    x: Vec<T>,
    /// (x⁻ − x)/γ, once there has been a step.
    subgradient: Vec<T>,
    has_stepped: bool,
    is_fixed: bool,
}

impl<'p, T: Real> ProximalPoint<'p, T> {
    pub fn start(
        structure: &Structure<'p, T>,
        options: &MethodOptions,
        start: &[T],
    ) -> Started<'p, T> {
        let (mut sums, others) = Proximable::gather(&structure.parts, start.len(), 1);
        structure.require(&others, |_| false, "has no prox")?;
        let (Some(objective), true) = (sums.pop(), sums.is_empty()) else {
            return Err(Refusal::Unfit("the sum of the terms has no prox".into()));
        };
        let modulus: f64 = structure
            .split(|part| !part.is_composed())
            .0
            .iter()
            .map(|part| part.properties.strong_convexity)
            .sum();
        let (step, longest) = match options.step {
            Some(step) => (step, step),
            None if modulus > 0.0 => (FIRST * FIRST / modulus, LONGEST / modulus),
            None => {
                let unit = structure.scales()?.step(1.0);
                (if structure.is_convex() { FIRST * unit } else { unit }, LONGEST * unit)
            }
        };
        let (x, subgradient, is_fixed) =
            (start.to_vec(), structure.zeros(), options.step.is_some());
        Ok(Box::new(Self {
            objective,
            step,
            longest,
            x,
            subgradient,
            has_stepped: false,
            is_fixed,
        }))
    }
}

impl<T: Real> Iteration<T> for ProximalPoint<'_, T> {
    fn step(&mut self, watch: &Watch) -> Result<Step> {
        let step = self.step;
        array::copy(&mut self.subgradient, &self.x);
        self.objective.prox(&mut self.x, step, watch)?;
        array::update(&mut self.subgradient, [&self.x], move |old, [new]| (old - new) / step);
        (self.step, self.has_stepped) = ((GROWTH * step).min(self.longest), true);
        Ok(Step::Continue)
    }

    fn offer(&mut self, candidate: &mut Candidate<T>) -> Result<()> {
        candidate.set_point(&self.x);
        if self.has_stepped {
            self.objective.offer(&self.x, &self.subgradient, candidate)?;
        }
        Ok(())
    }

    fn pace(&self) -> Pace {
        if self.is_fixed { Pace::FirstOrder } else { Pace::Newton }
    }
}
