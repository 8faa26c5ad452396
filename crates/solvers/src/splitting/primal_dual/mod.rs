//! Minimizes h(x) + f(x) + Σ gⱼ(Lⱼx) with gradients of h, proxes and products alone:
//!
//! x̃ = prox_τf(x − τ(∇h(x) + ΣLⱼᵀuⱼ)),  ũⱼ = prox_σⱼgⱼ*(uⱼ + σⱼLⱼ(x̃ + θ(x̃ − x)))
//!
//! Chambolle and Pock (2011), with θ < 1 and shrinking τ if f is strongly convex; with h, Condat
//! (2013) and Vũ (2013); with random dual blocks, Pesquet and Repetti (2015).
//!
//! With restarts it reflects each step and pulls it towards an anchor, as Halpern's iteration does,
//! and moves the anchor when the residual has fallen (Applegate et al., 2022; Lu and Yang, 2024).

mod restarts;
mod setup;

use fenchel_core::{Result, Watch};
use fenchel_kernels::{Real, array};
use rand::RngExt;
use rand_xoshiro::Xoshiro256PlusPlus;

pub use self::restarts::Restarts;
use super::balance::{Balance, Movement};
use super::forward::Forward;
use super::tuned::Splitting;
use crate::iteration::Candidate;
use crate::parts::{Part, Proximable};

/// A variable, its update, and where it stood at the last restart.
struct Variable<T> {
    now: Vec<T>,
    next: Vec<T>,
    anchor: Vec<T>,
}

impl<T: Real> Variable<T> {
    fn at(start: Vec<T>) -> Self {
        Self { next: start.clone(), anchor: start.clone(), now: start }
    }

    /// Relaxes towards the update, and gives the anchor a share.
    fn advance(&mut self, relaxation: f64, pull: f64) {
        if (relaxation, pull) == (1.0, 0.0) {
            return std::mem::swap(&mut self.now, &mut self.next);
        }
        array::update(&mut self.now, [&self.next, &self.anchor], move |now, [next, anchor]| {
            let relaxed = now + relaxation * (next - now);
            relaxed + pull * (anchor - relaxed)
        });
    }
}

/// One gⱼ∘Lⱼ.
struct Block<'p, T: Real> {
    g: Proximable<'p, T>,
    /// A term whose operator is Lⱼ.
    map: Part<'p, T>,
    /// ‖Lⱼ‖ between the metrics.
    norm: f64,
    u: Variable<T>,
    /// Where ũ is a subgradient of g.
    point: Vec<T>,
}

pub struct PrimalDual<'p, T: Real> {
    h: Forward<'p, T>,
    f: Proximable<'p, T>,
    blocks: Vec<Block<'p, T>>,
    x: Variable<T>,
    primal_step: f64,
    /// The τ that gave x̃; zero before the first sweep, which updates every block.
    last_step: f64,
    /// 1/σⱼ
    steps: Vec<f64>,
    is_fixed: bool,
    relaxation: Option<f64>,
    /// The modulus of f that the steps follow, or zero.
    modulus: f64,
    restarts: Option<Restarts>,
    balance: Balance,
    /// The chance that a dual block is updated, unless all are.
    lottery: Option<(f64, Xoshiro256PlusPlus)>,
    /// Chambolle and Pock update the dual variables first.
    is_dual_due: bool,
    /// Whether x̃ and ũ are yet to become x and u.
    is_pending: bool,
    /// ∇h(x) + ΣLⱼᵀuⱼ
    pull: Vec<T>,
    buffer: Vec<T>,
}

impl<T: Real> PrimalDual<'_, T> {
    /// Σσⱼ‖Lⱼ‖²
    fn coupling(&self) -> f64 {
        self.blocks
            .iter()
            .zip(&self.steps)
            .map(|(block, step)| block.norm * block.norm / step)
            .sum()
    }

    fn fit_primal_step(&mut self) {
        let room = super::gradient_room(self.relaxation).min(1.0);
        let bound = 1.001 * self.coupling() + self.h.lipschitz / room;
        if !self.is_fixed && bound > 0.0 {
            self.primal_step = 1.0 / bound;
        }
    }

    /// ũ, at the point in `buffer`. Moreau's identity turns the prox of g into that of g*.
    fn update_duals(&mut self, watch: &Watch) -> Result<()> {
        for (block, &step) in self.blocks.iter_mut().zip(&self.steps) {
            let Block { g, map, u, point, .. } = block;
            let is_drawn =
                self.lottery.as_mut().is_none_or(|(chance, rng)| rng.random_bool(*chance));
            if !is_drawn && self.last_step > 0.0 {
                array::copy(&mut u.next, &u.now);
                continue;
            }
            let image = map.image(&self.buffer, point)?;
            g.metric.advance(&mut u.next, image, step, &u.now);
            array::copy(point, &u.next);
            g.prox(point, step, watch)?;
            g.metric.update(&mut u.next, [&point[..]; 2], move |v, [p, _], f| (v - p) / (step * f));
        }
        Ok(())
    }

    /// The last sweep's length, in the steps' own norm.
    fn residual(&self) -> f64 {
        let primal = self.f.metric.distance(&self.x.next, &self.x.now).powi(2) / self.primal_step;
        let dual = |(block, step): (&Block<T>, &f64)| {
            step * block.g.metric.dual_distance(&block.u.next, &block.u.now).powi(2)
        };
        (primal + self.blocks.iter().zip(&self.steps).map(dual).sum::<f64>()).sqrt()
    }

    /// Makes x̃ and ũ the next x and u.
    fn commit(&mut self) {
        if !std::mem::take(&mut self.is_pending) {
            return;
        }
        let slack = 1.0 / self.primal_step - self.coupling();
        let most = if self.h.lipschitz > 0.0 { 2.0 - 0.5 * self.h.lipschitz / slack } else { 2.0 };
        let most = if self.h.is_tested() { 1.0 } else { most };
        let mut pull = 0.0;
        let mut relaxation =
            self.relaxation.unwrap_or((0.95 * most).clamp(1.0, super::OVER_RELAXATION));
        if let Some(mut restarts) = self.restarts {
            let is_due = restarts.observe(|| self.residual());
            (pull, relaxation) = if is_due {
                (0.0, 1.0)
            } else {
                (restarts.pull(), self.relaxation.unwrap_or(most))
            };
            self.restarts = Some(restarts);
        }
        self.x.advance(relaxation, pull);
        self.blocks.iter_mut().for_each(|block| block.u.advance(relaxation, pull));
        if self.restarts.is_some() && pull == 0.0 {
            self.move_anchor();
        }
    }

    /// Balances the steps by the distance from the anchor, which then moves here.
    fn move_anchor(&mut self) -> bool {
        let moved = self.f.metric.distance(&self.x.now, &self.x.anchor);
        array::copy(&mut self.x.anchor, &self.x.now);
        for (Block { g, u, norm, .. }, movement) in
            self.blocks.iter_mut().zip(&mut self.balance.movements)
        {
            *movement =
                Movement { primal: *norm * moved, dual: g.metric.dual_distance(&u.now, &u.anchor) };
            array::copy(&mut u.anchor, &u.now);
        }
        self.h.relax();
        let is_changed = !self.is_fixed && self.balance.judge(&self.steps);
        if is_changed {
            for ((step, factor), block) in
                self.steps.iter_mut().zip(&self.balance.factors).zip(&self.blocks)
            {
                // Once the gradient alone limits τ, a still shorter dual step gains nothing.
                let longest = (100.0 * block.norm * block.norm / self.h.lipschitz).max(*step);
                *step = (*step * factor).min(longest);
            }
        }
        is_changed
    }
}

impl<T: Real> Splitting<T> for PrimalDual<'_, T> {
    fn sweep(&mut self, watch: &Watch) -> Result<()> {
        self.commit();
        if std::mem::take(&mut self.is_dual_due) {
            array::copy(&mut self.buffer, &self.x.now);
            self.update_duals(watch)?;
            self.blocks.iter_mut().for_each(|block| block.u.advance(1.0, 0.0));
        }
        let pairs = self.blocks.iter().map(|block| (block.map, block.u.now.as_slice()));
        Part::sum_adjoints(pairs, &mut self.pull, &mut self.buffer)?;
        if !self.h.is_empty() {
            self.h.evaluate(&self.x.now, &self.f.metric)?;
            array::add(&mut self.pull, 1.0, &self.h.gradient);
        }
        loop {
            self.fit_primal_step();
            self.f.metric.advance(&mut self.x.next, &self.x.now, -self.primal_step, &self.pull);
            self.f.prox(&mut self.x.next, self.primal_step, watch)?;
            if self.h.admits(&self.x.next, &self.f.metric)? {
                break;
            }
        }

        let theta = 1.0 / (1.0 + 2.0 * self.modulus * self.primal_step).sqrt();
        self.steps.iter_mut().for_each(|step| *step *= theta);
        array::assign(&mut self.buffer, [&self.x.next, &self.x.now], move |[new, old]| {
            new + theta * (new - old)
        });
        self.update_duals(watch)?;
        (self.is_pending, self.last_step) = (true, self.primal_step);
        self.primal_step *= theta;
        Ok(())
    }

    fn offer(&mut self, candidate: &mut Candidate<T>) -> Result<()> {
        candidate.set_point(if self.is_pending { &self.x.next } else { &self.x.now });
        if self.is_pending {
            self.f.metric.subgradient(&mut self.buffer, &self.x.now, &self.x.next, self.last_step);
            array::add(&mut self.buffer, -1.0, &self.pull);
            self.f.offer(&self.x.next, &self.buffer, candidate)?;
            for Block { g, u, point, .. } in &mut self.blocks {
                g.offer(point, &u.next, candidate)?;
            }
        }
        Ok(())
    }

    fn rebalance(&mut self) -> Result<bool> {
        self.commit();
        Ok(self.restarts.is_none() && self.modulus == 0.0 && self.move_anchor())
    }

    fn length(&self) -> usize {
        self.x.now.len() + self.blocks.iter().map(|block| block.u.now.len()).sum::<usize>()
    }

    fn save(&mut self, mut state: &mut [T]) {
        self.commit();
        let mut take = |length| state.split_off_mut(..length).unwrap_or_default();
        self.f.metric.whiten(take(self.x.now.len()), &self.x.now, self.primal_step);
        for (block, &step) in self.blocks.iter().zip(&self.steps) {
            block.g.metric.colour(take(block.u.now.len()), &block.u.now, step);
        }
    }

    fn load(&mut self, mut state: &[T]) {
        let mut take = |length| state.split_off(..length).unwrap_or_default();
        let own = take(self.x.now.len());
        self.f.metric.colour(&mut self.x.now, own, self.primal_step);
        for (block, &step) in self.blocks.iter_mut().zip(&self.steps) {
            let own = take(block.u.now.len());
            block.g.metric.whiten(&mut block.u.now, own, step);
        }
    }
}
