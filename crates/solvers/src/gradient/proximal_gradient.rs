//! Minimizes h(x) + g(x), for a smooth h and a g with a prox:
//!
//! y = x + β(x − x⁻),  x⁺ = prox_γg(y − γ∇h(y))
//!
//! Combettes and Wajs (2005); with momentum β, Beck and Teboulle (2009); in a diagonal metric,
//! Chouzenoux, Pesquet and Repetti (2014).

use fenchel_core::{Error, Result, Status, Step, Watch};
use fenchel_kernels::{Real, array};

use super::momentum::{Growth, Momentum};
use crate::iteration::{Candidate, Iteration, Refusal, Started};
use crate::parts::{Chain, Metric, Part, Point, Slopes, SmoothSum, Structure, column_metric};
use crate::{Method, MethodOptions, MomentumRule, Restart};

/// Enough to cross the range of `f64`.
const MOST_BACKTRACKS: usize = 300;

pub struct ProximalGradient<'p, T: Real> {
    h: SmoothSum<'p, T>,
    g: Chain<'p, T>,
    metric: Metric<T>,
    momentum: Momentum,
    step: f64,
    /// The most that the step may grow in an iteration, or `None` if it is fixed.
    most_growth: Option<f64>,
    growth: f64,
    x: Point<T>,
    previous: Point<T>,
    y: Point<T>,
    slopes: [Slopes<T>; 2],
    gradient: Vec<T>,
    subgradient: Vec<T>,
    has_stepped: bool,
}

impl<'p, T: Real> ProximalGradient<'p, T> {
    pub fn start(
        method: Method,
        structure: &Structure<'p, T>,
        options: &MethodOptions,
        start: &[T],
    ) -> Started<'p, T> {
        let (smooth, g) = split(method, structure)?;
        let mut h = SmoothSum::new(smooth, start.len());
        let is_free = options.step.is_none() && method != Method::VFista && g.is_separable();
        let metric = match &options.metric {
            None if !is_free => Metric(None),
            rule => column_metric(&h.parts, start.len(), rule.as_ref())?,
        };
        if !(metric.is_uniform() || g.is_separable()) {
            return Err(
                Error::invalid("options", "metric needs a prox that acts entry by entry").into()
            );
        }
        let growth = match method {
            Method::Gd | Method::Ista => Growth::None,
            Method::VFista => Growth::Constant(match options.strong_convexity {
                Some(modulus) => modulus,
                None => Some(h.strong_convexity()).filter(|&modulus| modulus > 0.0).ok_or_else(|| {
                    Refusal::Unfit("no term is known to be strongly convex; give the option strong_convexity".into())
                })?,
            }),
            _ => Growth::Sequence(options.momentum.unwrap_or(MomentumRule::Nesterov)),
        };
        if let Some(step) = options.step {
            // On a quadratic, full momentum narrows the stable range from 2/L to 4/(3L).
            let is_free_running = matches!(growth, Growth::Sequence(_))
                && options.restart.is_none_or(|r| r == Restart::None);
            let (limit, name) = if is_free_running { (4.0 / 3.0, "4/3") } else { (2.0, "2") };
            let curvature = h.certain_curvature(&metric)?;
            if step * curvature > limit {
                let reason = format!(
                    "step {step} diverges: step × L must be below {name}, and L is at least {curvature:.6e}"
                );
                return Err(Error::invalid("options", reason).into());
            }
        }
        let restart = options.restart.unwrap_or(match growth {
            Growth::Sequence(_) if options.step.is_none() => {
                if structure.is_convex() || h.is_opaque() {
                    Restart::Gradient
                } else {
                    Restart::Function
                }
            }
            _ => Restart::None,
        });
        let most_growth = match growth {
            Growth::None => 2.0,
            Growth::Sequence(MomentumRule::Nesterov) => 1.25,
            _ => 1.0,
        };
        let x = h.finite_start(structure, start)?;
        let mut solver = Self {
            momentum: Momentum::new(growth, restart, f64::INFINITY),
            step: options.step.unwrap_or(0.0),
            most_growth: options.step.is_none().then_some(most_growth),
            growth: 1.0,
            previous: x.clone(),
            y: h.origin(),
            slopes: [h.slopes(), h.slopes()],
            gradient: structure.zeros(),
            subgradient: structure.zeros(),
            has_stepped: false,
            x,
            h,
            g,
            metric,
        };
        if options.step.is_none() {
            solver.step = solver.first_step(structure)?;
        }
        if solver.momentum.needs_objective() {
            let objective = solver.h.value(&solver.x)? + solver.g.value(&solver.x.x)?;
            solver.momentum = Momentum::new(growth, restart, objective);
        }
        Ok(Box::new(solver))
    }

    /// The inverse of the curvature along the gradient, by the terms' bounds if they have them.
    fn first_step(&mut self, structure: &Structure<T>) -> Result<f64> {
        let value = self.h.evaluate(&self.x, &mut self.slopes[0])?;
        self.h.pull_back(&self.slopes[0], &mut self.gradient)?;
        self.metric.multiply(&mut self.y.x, 1.0, &self.gradient);
        self.h.map(&mut self.y)?;
        let slope = self.metric.dual_norm(&self.gradient);
        let bend = |(j, part): (usize, &Part<T>)| {
            Some(part.lipschitz()? * (array::norm(self.y.image(j)) / slope).powi(2))
        };
        let curvature = self.h.parts.iter().enumerate().map(bend).sum::<Option<f64>>();
        let guesses = [
            1.0 / curvature.unwrap_or(0.0),
            value.abs() / slope / slope,
            self.metric.norm(&self.x.x) / slope,
        ];
        guesses
            .into_iter()
            .find(|step| step.is_normal())
            .map_or_else(|| Ok(structure.scales()?.step(1.0)), Ok)
    }

    /// The mean curvature of h from y to x, given h(y). Also returns h(x).
    fn curvature(&mut self, at_y: f64) -> Result<(f64, f64)> {
        let (x, y, [at_start, at_end]) = (&self.x, &self.y, &mut self.slopes);
        let length = self.metric.distance(&x.x, &y.x);
        let fall = array::sum([&self.gradient, &x.x, &y.x], |[g, x, y]| g * (x - y));
        if fall.abs() > T::EPSILON.sqrt() * at_y.abs() {
            let at_x = self.h.value(x)?;
            return Ok((2.0 * (at_x - at_y - fall) / length / length, at_x));
        }
        // The values agree to rounding, but the slopes still differ.
        let at_x = self.h.evaluate(x, at_end)?;
        let turn = at_start.iter().zip(at_end).enumerate().map(|(j, (u, v))| {
            array::sum([u, v, y.image(j), x.image(j)], |[u, v, y, x]| (v - u) * (x - y))
        });
        let is_noise = length <= 16.0 * T::EPSILON * self.metric.norm(&x.x);
        let curvature =
            if is_noise { 1.0 / self.step } else { turn.sum::<f64>() / length / length };
        Ok((if at_x.is_infinite() { at_x } else { curvature }, at_x))
    }
}

/// The smooth terms, and the rest as one prox.
fn split<'p, T: Real>(
    method: Method,
    structure: &Structure<'p, T>,
) -> Result<(Vec<Part<'p, T>>, Chain<'p, T>), Refusal> {
    let (mut smooth, mut rest) = structure.split(Part::is_smooth);
    if matches!(method, Method::Gd | Method::Nesterov) {
        structure.require(&rest, |part| part.properties.indicator, "is not smooth")?;
    } else {
        // A barrier is far better met by its prox than by its gradient.
        for k in (0..smooth.len()).rev() {
            let parts = [rest.as_slice(), &smooth[k..=k]].concat();
            if smooth[k].has_domain()
                && smooth.len() > 1
                && Chain::of(&parts, structure.dimension).is_ok()
            {
                rest.push(smooth.remove(k));
            }
        }
    }
    if smooth.is_empty() {
        return Err(Refusal::Unfit("no term is smooth".into()));
    }
    let chain = Chain::of(&rest, structure.dimension).map_err(|part| {
        let has_own = Chain::of(&[part], structure.dimension).is_ok();
        structure.refuse(
            part,
            if has_own {
                "has no prox together with the other nonsmooth terms"
            } else {
                "is not smooth and has no prox"
            },
        )
    })?;
    Ok((smooth, chain))
}

impl<T: Real> Iteration<T> for ProximalGradient<'_, T> {
    fn step(&mut self, watch: &Watch) -> Result<Step> {
        self.step *= self.growth;
        let mut beta = self.momentum.weight(self.step, self.growth);
        let at_y = loop {
            self.y.combine([&self.x, &self.previous], move |_, [x, old]| x + beta * (x - old));
            let at_y = self.h.evaluate(&self.y, &mut self.slopes[0])?;
            if at_y != f64::INFINITY || beta == 0.0 {
                break at_y;
            }
            // Momentum has left the domain.
            self.momentum.reset();
            beta = 0.0;
        };
        self.h.pull_back(&self.slopes[0], &mut self.gradient)?;
        std::mem::swap(&mut self.x, &mut self.previous);
        self.has_stepped = true;

        let mut at_x = None;
        for attempt in 0.. {
            self.metric.advance(&mut self.x.x, &self.y.x, -self.step, &self.gradient);
            self.g.prox(&mut self.x.x, self.step, &self.metric)?;
            self.h.map(&mut self.x)?;
            let Some(most_growth) = self.most_growth else {
                break;
            };
            let (curvature, value) = self.curvature(at_y)?;
            let strain = if curvature.is_nan() { f64::INFINITY } else { self.step * curvature };
            if strain <= 1.0 + 1e-9 {
                // A step far below the curvature's limit is wasted, whatever the momentum.
                let most_growth =
                    if strain < 0.01 && most_growth > 1.0 { 4.0 } else { most_growth };
                (self.growth, at_x) =
                    ((0.9 / strain.max(0.0)).clamp(1.0, most_growth), Some(value));
                break;
            }
            if attempt == MOST_BACKTRACKS || watch.should_stop() {
                self.x.clone_from(&self.previous);
                (self.has_stepped, self.growth) = (false, 1.0);
                return Ok(if watch.should_stop() {
                    Step::Continue
                } else {
                    Step::Finish(Status::Stalled)
                });
            }
            self.step *= (0.8 / strain).max(0.05);
        }

        if !self.momentum.is_absent() {
            let objective = match at_x {
                _ if !self.momentum.needs_objective() => f64::NAN,
                Some(value) => value + self.g.value(&self.x.x)?,
                None => self.h.value(&self.x)? + self.g.value(&self.x.x)?,
            };
            let (y, x, old) = (&self.y.x, &self.x.x, &self.previous.x);
            let climb = match self.metric.factors() {
                Some(f) => array::sum([y, x, old, f], |[y, x, old, f]| (y - x) * (x - old) / f),
                None => array::sum([y, x, old], |[y, x, old]| (y - x) * (x - old)),
            };
            self.momentum.observe(objective, climb > 0.0);
        }
        Ok(Step::Continue)
    }

    fn offer(&mut self, candidate: &mut Candidate<T>) -> Result<()> {
        candidate.set_point(&self.x.x);
        if self.has_stepped {
            let subgradient = &mut self.subgradient;
            self.metric.subgradient(subgradient, &self.y.x, &self.x.x, self.step);
            array::add(subgradient, -1.0, &self.gradient);
            self.g.offer(&self.x.x, subgradient, candidate)?;
        }
        Ok(())
    }
}
