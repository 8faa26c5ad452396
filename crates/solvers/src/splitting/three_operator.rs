//! Minimizes f(x) + g(x) + h(x), where f and g have a prox and h is smooth:
//!
//! a = prox_γg(z),  b = prox_γf(2a − z − γ∇h(a)),  z⁺ = z + λ(b − a)
//!
//! Davis and Yin (2017). Without h it is Douglas–Rachford splitting (Lions and Mercier, 1979).

use fenchel_core::{Error, Result, Watch};
use fenchel_kernels::{Real, array};

use super::balance::{Balance, Movement};
use super::forward::Forward;
use super::tuned::{Splitting, Tuned};
use crate::iteration::{Candidate, Refusal, Started};
use crate::parts::{Chain, Metric, Proximable, Structure, column_metric};
use crate::{Method, MethodOptions};

pub struct ThreeOperator<'p, T: Real> {
    f: Proximable<'p, T>,
    g: Proximable<'p, T>,
    h: Forward<'p, T>,
    step: f64,
    relaxation: Option<f64>,
    z: Vec<T>,
    a: Vec<T>,
    b: Vec<T>,
    /// g's subgradient at a.
    u: Vec<T>,
    /// a and u when the step was last balanced.
    trail: [Vec<T>; 2],
    balance: Balance,
    has_swept: bool,
    buffer: Vec<T>,
}

impl<'p, T: Real> ThreeOperator<'p, T> {
    pub fn start(
        method: Method,
        structure: &Structure<'p, T>,
        options: &MethodOptions,
        start: &[T],
    ) -> Started<'p, T> {
        let length = start.len();
        // A gradient that blows up at the edge of a domain allows no step at all.
        let (smooth, rest) = structure
            .split(|part| method == Method::DavisYin && part.is_smooth() && !part.has_domain());
        let (sums, others) = Proximable::gather(&rest, length, 2);
        let why = if method == Method::DavisYin {
            "has no prox, and no Lipschitz gradient"
        } else {
            "has no prox"
        };
        structure.require(&others, |_| false, why)?;
        if sums.len() > 2 {
            return Err(Refusal::Unfit(format!(
                "it takes two proxes, and these terms need {}",
                sums.len()
            )));
        }
        let mut sums = sums.into_iter();
        let [mut g, mut f] = [(); 2]
            .map(|()| sums.next().unwrap_or_else(|| Proximable::chain(Chain::new(length), length)));

        let takes_metric = f.takes_metric() && g.takes_metric();
        g.metric = match &options.metric {
            None if options.is_textbook() || !takes_metric => Metric(None),
            rule => column_metric(
                &structure.split(|part| part.is_quadratic() || part.lipschitz().is_some()).0,
                length,
                rule.as_ref(),
            )?,
        };
        if !(takes_metric || g.metric.is_uniform()) {
            return Err(
                Error::invalid("options", "metric needs proxes that act entry by entry").into()
            );
        }
        f.metric = g.metric.clone();
        let mut h = match options.step {
            Some(_) => Forward::plain(smooth, structure),
            None => Forward::tuned(smooth, structure, start, &g.metric)?,
        };
        let step = match options.step {
            Some(step) => {
                let limit = 2.0 / options.relaxation.unwrap_or(1.0).min(1.0);
                h.sum.check_step(("step", step), (limit, "2"), &g.metric).map(|()| step)?
            }
            None if h.lipschitz > 0.0 => 1.0 / h.lipschitz,
            None => structure.scales()?.step(1.0),
        };
        let solver = Self {
            step,
            relaxation: options.relaxation.or(options.step.map(|_| 1.0)),
            z: start.to_vec(),
            a: start.to_vec(),
            b: structure.zeros(),
            u: structure.zeros(),
            trail: [start.to_vec(), structure.zeros()],
            balance: Balance::new(1, true),
            has_swept: false,
            buffer: structure.zeros(),
            f,
            g,
            h,
        };
        Ok(Tuned::boxed(solver, options, structure))
    }

    /// The longest step that the gradient allows, with a margin.
    fn longest_step(&self) -> f64 {
        let most = if self.h.is_tested() { 1.0 } else { 1.8 };
        super::gradient_room(self.relaxation).min(most) / self.h.lipschitz
    }
}

impl<T: Real> Splitting<T> for ThreeOperator<'_, T> {
    fn sweep(&mut self, watch: &Watch) -> Result<()> {
        array::copy(&mut self.a, &self.z);
        self.g.prox(&mut self.a, self.step, watch)?;
        self.g.metric.subgradient(&mut self.u, &self.z, &self.a, self.step);
        self.h.evaluate(&self.a, &self.g.metric)?;
        loop {
            if self.step > self.longest_step() {
                self.step = self.longest_step();
                self.g.metric.advance(&mut self.z, &self.a, self.step, &self.u);
            }
            let step = self.step;
            array::assign(&mut self.b, [&self.a, &self.z], |[a, z]| 2.0 * a - z);
            if !self.h.is_empty() {
                self.g.metric.update(&mut self.b, [&self.h.gradient; 2], move |b, [g, _], f| {
                    b - step * f * g
                });
            }
            self.f.prox(&mut self.b, step, watch)?;
            if self.h.admits(&self.b, &self.g.metric)? {
                break;
            }
        }
        let most = if self.h.is_tested() { 1.0 } else { super::OVER_RELAXATION };
        let relaxation =
            self.relaxation.unwrap_or((1.9 - 0.5 * self.step * self.h.lipschitz).min(most));
        array::update(&mut self.z, [&self.a, &self.b], move |z, [a, b]| z + relaxation * (b - a));
        self.has_swept = true;
        Ok(())
    }

    fn offer(&mut self, candidate: &mut Candidate<T>) -> Result<()> {
        candidate.set_point(&self.a);
        if self.has_swept {
            self.g.offer(&self.a, &self.u, candidate)?;
            self.g.metric.subgradient(&mut self.buffer, &self.a, &self.b, self.step);
            array::update(&mut self.buffer, [&self.u, &self.h.gradient], |total, [u, g]| {
                total - u - g
            });
            self.f.offer(&self.b, &self.buffer, candidate)?;
        }
        Ok(())
    }

    fn rebalance(&mut self) -> Result<bool> {
        let (metric, [a, u]) = (&self.g.metric, &mut self.trail);
        self.balance.movements[0] = Movement {
            primal: metric.distance(&self.a, a),
            dual: metric.dual_distance(&self.u, u),
        };
        array::copy(a, &self.a);
        array::copy(u, &self.u);
        self.h.relax();
        let factor = match self.balance.judge(&[self.step]) {
            // With a single prox there is nothing to balance, and the longest step is best.
            _ if self.f.is_zero() && self.longest_step().is_finite() => f64::INFINITY,
            true => self.balance.factors[0],
            false => return Ok(false),
        };
        let step = (self.step * factor).min(self.longest_step());
        let ratio = step / std::mem::replace(&mut self.step, step);
        array::update(&mut self.z, [&self.a], move |z, [a]| a + ratio * (z - a));
        Ok(ratio != 1.0)
    }

    fn length(&self) -> usize {
        self.z.len()
    }

    fn save(&mut self, state: &mut [T]) {
        self.g.metric.whiten(state, &self.z, self.step);
    }

    fn load(&mut self, state: &[T]) {
        self.g.metric.colour(&mut self.z, state, self.step);
    }
}
