//! 3MG (Chouzenoux, Idier and Moussaoui, 2011) for a squared data term and a smooth penalty on
//! differences. It minimizes the majorant with the Hessian HᵀH + λDᵀdiag(ω)D over the last step and
//! P⁻¹∇F, where P has a typical weight for ω, so that a transform inverts it.

use fenchel_core::{Result, Watch};
use fenchel_kernels::{Real, array, memory};
use fenchel_operators::SharedOperator;

use super::judge::Judge;
use super::levels::Levels;
use super::metric::Metric;
use super::multipliers::{Admm, Proofs};
use super::runner::{Occasion, Stage, Verdict};
use super::{Restoration, Roughness};

/// The weights are this share of the majorant's, and the rest true curvature. Above a half, every step
/// still descends.
const MAJORANT_SHARE: f64 = 0.55;

/// A change in x, with its products by HᵀH and by D.
struct Direction<W> {
    x: Vec<W>,
    bent: Vec<W>,
    jumps: Vec<W>,
}

pub struct Descent<'p, W: Real> {
    problem: &'p Restoration<'p>,
    judge: Judge<'p>,
    metric: Metric<W>,
    /// H, if the metric only approximates HᵀH.
    view: Option<SharedOperator<'static, W>>,
    differences: SharedOperator<'static, W>,
    /// The weight on DᵀD in P.
    stiffness: f64,
    x: Vec<W>,
    remainder: Vec<W>,
    /// That of the data term.
    gradient: Vec<W>,
    /// λω, and λφ′(Dx).
    weights: Vec<W>,
    slopes: Vec<W>,
    /// ∇F
    force: Vec<W>,
    /// P⁻¹∇F, and the last step.
    fresh: Direction<W>,
    last: Direction<W>,
    proofs: Proofs<W>,
    iterations: usize,
    /// The iterations and the excess at the last check.
    checked: Option<(usize, f64)>,
}

impl<'p, W: Real> Descent<'p, W> {
    pub fn new<T: Real>(
        problem: &'p Restoration<'p>,
        levels: Levels,
        start: Option<&[T]>,
    ) -> Result<Self> {
        let mut judge = Judge::new(problem, levels)?;
        let x = judge.start(start);
        Self::at(problem, judge, x)
    }

    fn at(problem: &'p Restoration<'p>, mut judge: Judge<'p>, x: Vec<W>) -> Result<Self> {
        let (size, coefficients, metric) = (x.len(), problem.coefficients(), Metric::new(problem)?);
        let direction = || {
            let [x, bent, jumps] = [size, size, coefficients].map(memory::zeros);
            Direction { x, bent, jumps }
        };
        let [remainder, mut gradient, force] = [size; 3].map(memory::zeros);
        let [weights, slopes] = [coefficients; 2].map(memory::zeros);
        array::convert(&mut judge.trial, &x);
        judge.data_gradient(&mut gradient)?;
        let mut descent = Self {
            view: if metric.is_exact { None } else { problem.view_operator()? },
            differences: problem.analysis_operator()?,
            fresh: direction(),
            last: direction(),
            stiffness: 0.0,
            proofs: Proofs::default(),
            iterations: 0,
            checked: None,
            problem,
            judge,
            metric,
            x,
            remainder,
            gradient,
            weights,
            slopes,
            force,
        };
        descent.survey()?;
        Ok(descent)
    }

    /// Finds the weights, ∇F and P⁻¹∇F at x.
    fn survey(&mut self) -> Result<()> {
        self.differences.apply(&self.x, &mut self.slopes)?;
        let (weight, state) = (self.problem.weight, [&mut self.slopes[..], &mut self.weights]);
        let [keep, rest] = [MAJORANT_SHARE, 1.0 - MAJORANT_SHARE].map(W::from_f64);
        match self.problem.roughness {
            Roughness::Cauchy(delta) => {
                let [top, square] = [2.0 * weight, delta * delta].map(W::from_f64);
                array::pass([], state, move |[], [t, w]| {
                    let inverse = W::from_f64(1.0) / (square + *t * *t);
                    let bend = (square - *t * *t) * inverse;
                    *t = top * inverse * *t;
                    *w = top * inverse * (keep + rest * bend.within(W::default(), keep + rest));
                });
            }
            Roughness::Hyperbolic(delta) => {
                let [top, square] = [weight, delta * delta].map(W::from_f64);
                array::pass([], state, move |[], [t, w]| {
                    let inverse = W::from_f64(1.0) / (square + *t * *t).root();
                    *t = top * inverse * *t;
                    *w = top * inverse * (keep + rest * square * inverse * inverse);
                });
            }
            Roughness::Joint | Roughness::Absolute => {
                unreachable!("the plan gives it smooth penalties")
            }
        }
        if self.iterations < 2 || self.iterations == 4 {
            self.stiffness = array::sum([&self.weights], |[w]| w) / self.weights.len() as f64;
            self.metric.set([1.0, self.stiffness], 0.0);
        }
        self.differences.apply_adjoint(&self.slopes, &mut self.force)?;
        array::pass([&self.gradient], [&mut self.force], |[g], [force]| *force = *force + g);
        self.metric.solve(&self.force, &mut self.fresh.x);
        Ok(())
    }

    fn iterate(&mut self) -> Result<()> {
        let (fresh, last) = (&mut self.fresh, &mut self.last);
        if let Some(view) = &self.view {
            view.apply(&fresh.x, &mut fresh.jumps[..self.x.len()])?;
            view.apply_adjoint(&fresh.jumps[..self.x.len()], &mut fresh.bent)?;
        }
        self.differences.apply(&fresh.x, &mut fresh.jumps)?;
        if self.view.is_none() {
            // HᵀH·P⁻¹∇F is ∇F less the rest of P, which spares a second transform.
            self.differences.apply_adjoint(&fresh.jumps, &mut fresh.bent)?;
            let stiffness = W::from_f64(self.stiffness);
            array::pass([&self.force], [&mut fresh.bent], move |[force], [bent]| {
                *bent = force - stiffness * *bent
            });
        }
        let [ff, fl, ll] =
            array::sweep([&self.weights, &fresh.jumps, &last.jumps], [], |[w, f, l], []| {
                [w * f * f, w * f * l, w * l * l]
            });
        let inputs = [&self.force[..], &fresh.x, &last.x, &fresh.bent, &last.bent];
        let [rf, rl, hff, hfl, hll] = array::sweep(inputs, [], |[r, f, l, hf, hl], []| {
            [r * f, r * l, f * hf, l * hf, l * hl]
        });
        let [a, b] = least_on_plane([ff + hff, fl + hfl, ll + hll], [rf, rl]).map(W::from_f64);
        array::pass([&fresh.jumps], [&mut last.jumps], move |[f], [l]| *l = a * f + b * *l);
        let state =
            [&mut last.x[..], &mut last.bent, &mut self.x, &mut self.remainder, &mut self.gradient];
        array::pass([&fresh.x, &fresh.bent], state, move |[f, hf], [l, hl, x, remainder, g]| {
            (*l, *hl) = (a * f + b * *l, a * hf + b * *hl);
            *g = *g + *hl;
            array::add_exactly(*l, x, remainder);
        });
        self.iterations += 1;
        self.survey()
    }

    fn examine(&mut self, occasion: Occasion, watch: &Watch) -> Result<Verdict> {
        array::widen(&mut self.judge.trial, [&self.x, &self.remainder], |[x, remainder]| {
            x + remainder
        });
        let (objective, mut lower) = (self.judge.evaluate(true)?, 0.0);
        if !self.problem.is_convex() {
            let decrement = array::dot(&self.force, &self.fresh.x).max(0.0);

            self.judge.subtract_data();
            array::convert(&mut self.judge.duals[1], &self.slopes);
            return Ok(Verdict::stationarity(objective, decrement));
        }
        if let Some(allowance) = self.proofs.allowance(occasion, self.iterations, [objective; 2]) {
            let mut admm = Admm::new(self.problem, self.judge.levels)?;
            let mut copy = admm.iterate(self.x.clone());
            copy.duals[0].copy_from_slice(&self.slopes);
            if let Some(residual) = copy.duals.get_mut(1) {
                self.judge.subtract_data();
                array::convert(residual, &self.judge.duals[0]);
            }
            admm.look(&copy)?;
            admm.blocks[0].anchor();
            lower = self.proofs.prove(&mut admm, copy, &mut self.judge, allowance, watch)?;
        }
        Ok(Verdict { objective, lower, residual: None })
    }
}

/// The minimizer of rᵀu + uᵀAu/2 in two unknowns, or in the first if the second adds nothing.
fn least_on_plane([a, b, c]: [f64; 3], r: [f64; 2]) -> [f64; 2] {
    let (ratio, other) = (b / a, b / c);
    match 1.0 - ratio * other {
        room if room > 1e-5 && a > 0.0 && c > 0.0 => {
            [(ratio * r[1] / c - r[0] / a) / room, (other * r[0] / a - r[1] / c) / room]
        }
        _ if a > 0.0 => [-r[0] / a, 0.0],
        _ => [0.0; 2],
    }
}

impl<T: Real, W: Real> Stage<T> for Descent<'_, W> {
    fn advance(&mut self, iterations: usize) -> Result<()> {
        (0..iterations).try_for_each(|_| self.iterate())
    }

    fn check(&mut self, occasion: Occasion, watch: &Watch) -> Result<Verdict> {
        self.examine(occasion, watch)
    }

    /// A residual falls by a steady factor.
    fn wait(&mut self, excess: f64) -> usize {
        let done = self.iterations;
        if self.problem.is_convex() || done == 0 {
            return self.proofs.wait(done, excess);
        }
        let rate = self
            .checked
            .replace((done, excess))
            .map(|(then, earlier)| (earlier / excess).ln() / (done - then) as f64);
        let needed = rate
            .filter(|&rate| rate > 0.0)
            .map_or(0.5 * done as f64, |rate| 1.1 * excess.ln() / rate);
        needed.clamp(0.1 * done as f64, done as f64).ceil() as usize
    }

    fn point(&self) -> Vec<T> {
        array::converted(&self.judge.best)
    }

    fn duals(&self) -> Result<Vec<Vec<f64>>> {
        Ok(if self.problem.is_convex() { self.proofs.duals() } else { self.judge.duals.clone() })
    }
}
