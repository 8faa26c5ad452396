//! Minimizes h(x) + g(x), for a smooth h and a g with a prox:
//!
//! y = x + β(x − x⁻),  x⁺ = prox_γg(y − γ∇h(y))
//!
//! Combettes and Wajs (2005); with momentum β, Beck and Teboulle (2009); in a diagonal metric,
//! Chouzenoux, Pesquet and Repetti (2014).

mod setup;

use fenchel_core::{Result, Status, Step, Watch};
use fenchel_kernels::{Real, array};

use super::momentum::Momentum;
use super::terrain::Terrain;
use crate::iteration::{Candidate, Iteration};
use crate::parts::{Chain, Metric};

/// Enough to cross the range of `f64`.
const MOST_BACKTRACKS: usize = 300;

pub struct ProximalGradient<'p, T: Real> {
    h: Box<dyn Terrain<T> + 'p>,
    g: Chain<'p, T>,
    metric: Metric<T>,
    momentum: Momentum,
    step: f64,
    /// The most that the step may grow in an iteration, or `None` if it is fixed.
    most_growth: Option<f64>,
    growth: f64,
    x: Vec<T>,
    previous: Vec<T>,
    y: Vec<T>,
    /// ∇h(y)
    gradient: Vec<T>,
    subgradient: Vec<T>,
    has_stepped: bool,
    /// ‖x⁺ − y‖/γ, where the step is tuned.
    residual: Option<f64>,
}

impl<T: Real> ProximalGradient<'_, T> {
    /// Finds x⁺, shortening the step until h lies below the model that it minimizes. Says whether
    /// that came about.
    fn descend(&mut self, watch: &Watch) -> Result<bool> {
        for _ in 0..MOST_BACKTRACKS {
            self.metric.advance(&mut self.x, &self.y, -self.step, &self.gradient);
            self.g.prox(&mut self.x, self.step, &self.metric)?;
            self.h.arrive(&self.x)?;
            let Some(most_growth) = self.most_growth else {
                return Ok(true);
            };
            let length = self.metric.distance(&self.x, &self.y);
            let bend = self.h.bend(&self.y, &self.gradient)?;
            self.residual = Some(length / self.step);
            let strain = self.step * (bend / length) / length;
            if strain <= 1.0 + 1e-9 {
                // A step far below the curvature's limit is wasted, whatever the momentum.
                let most_growth =
                    if strain < 0.01 && most_growth > 1.0 { 4.0 } else { most_growth };
                self.growth = (0.9 / strain.max(0.0)).clamp(1.0, most_growth);
                return Ok(true);
            }
            // Rounding errors say nothing of the curvature.
            if bend.is_finite() && length <= 16.0 * T::EPSILON * self.metric.norm(&self.x) {
                self.growth = 1.0;
                return Ok(true);
            }
            self.step *= (0.8 / strain).max(0.05);
            if watch.should_stop() {
                break;
            }
        }
        Ok(false)
    }
}

impl<T: Real> Iteration<T> for ProximalGradient<'_, T> {
    fn step(&mut self, watch: &Watch) -> Result<Step> {
        self.step *= self.growth;
        let mut beta = self.momentum.weight(self.step, self.growth);
        while !self.h.set_out(beta, &mut self.gradient)? {
            // Momentum has left the domain.
            self.momentum.reset();
            beta = 0.0;
        }
        array::assign(&mut self.y, [&self.x, &self.previous], move |[x, old]| x + beta * (x - old));
        std::mem::swap(&mut self.x, &mut self.previous);

        self.has_stepped = self.descend(watch)?;
        if !self.has_stepped {
            let is_finite = array::max_norm(&self.x).is_finite();
            let status = if is_finite { Status::Stalled } else { Status::Diverged };
            array::copy(&mut self.x, &self.previous);
            self.h.arrive(&self.x)?;
            return Ok(if watch.should_stop() { Step::Continue } else { Step::Finish(status) });
        }
        if !self.momentum.is_absent() {
            let objective = match self.momentum.needs_objective() {
                true => self.h.value()? + self.g.value(&self.x)?,
                false => f64::NAN,
            };
            let (y, x, old) = (&self.y, &self.x, &self.previous);
            let climb = match self.metric.factors() {
                Some(f) => array::sum([y, x, old, f], |[y, x, old, f]| (y - x) * (x - old) / f),
                None => array::sum([y, x, old], |[y, x, old]| (y - x) * (x - old)),
            };
            self.momentum.observe(objective, climb > 0.0);
        }
        Ok(Step::Continue)
    }

    fn hint(&self) -> Option<f64> {
        self.residual
    }

    fn offer(&mut self, candidate: &mut Candidate<T>) -> Result<()> {
        candidate.set_point(&self.x);
        if self.has_stepped {
            self.metric.subgradient(&mut self.subgradient, &self.y, &self.x, self.step);
            array::add(&mut self.subgradient, -1.0, &self.gradient);
            self.g.offer(&self.x, &self.subgradient, candidate)?;
        }
        Ok(())
    }
}
