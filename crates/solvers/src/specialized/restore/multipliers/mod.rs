//! ADMM on a restoration, with penalties ρ that tune themselves.

mod block;
mod forecast;
mod proofs;
mod state;

use fenchel_core::{Result, Watch};
use fenchel_kernels::{Real, array};

use super::judge::Judge;
use super::levels::Levels;
use super::runner::{Occasion, Stage, Verdict};
use super::{Analysis, Restoration};
use crate::splitting::{Balance, Movement};
pub use proofs::Proofs;
pub use state::Admm;
use state::{DATA, Iterate, PENALTY};

/// Relaxing the first, long steps would start an oscillation that dies slowly.
const PLAIN_STEPS: usize = 3;
/// The factor on every ρ after a proof that fell short by far more than x is off.
const RELIEF: f64 = 0.25;
const LONGEST_CHANGE: f64 = 4.0;

pub struct Multipliers<'p, W: Real> {
    admm: Admm<W>,
    now: Iterate<W>,
    judge: Judge<'p>,
    proofs: Proofs<W>,
    balance: Balance,
    /// The factor by which ρ is held below its balance, and whether it is to fall further.
    relief: f64,
    is_lagging: bool,
    iterations: usize,
}

impl<'p, W: Real> Multipliers<'p, W> {
    pub fn new<T: Real>(
        problem: &'p Restoration<'p>,
        levels: Levels,
        start: Option<&[T]>,
    ) -> Result<Self> {
        let mut judge = Judge::new(problem, levels)?;
        let x = judge.start(start);
        judge.evaluate(true)?;
        let mut admm = Admm::new(problem, levels)?;
        let mut now = admm.iterate(x);
        admm.refresh(&mut now, &mut judge)?;
        let balance = Balance::new(admm.blocks.len(), false);
        Ok(Self {
            admm,
            now,
            judge,
            proofs: Proofs::default(),
            balance,
            relief: 1.0,
            is_lagging: false,
            iterations: 0,
        })
    }

    fn iterate(&mut self) -> Result<()> {
        self.admm.look(&self.now)?;
        let is_judged = self.iterations >= 4 && self.iterations.is_power_of_two();
        let changes = match std::mem::take(&mut self.is_lagging) {
            true => [RELIEF; 3],
            false if is_judged => self.rebalance(),
            false => [1.0; 3],
        };
        let relaxation = match self.judge.problem.analysis {
            _ if self.iterations < PLAIN_STEPS => 1.0,
            _ if !self.judge.problem.is_convex() => 1.4,
            Analysis::Differences(_) => 1.9,
            _ => 1.75,
        };
        self.iterations += 1;
        self.admm.ascend(&mut self.now, changes, relaxation)?;
        self.admm.descend(&mut self.now, relaxation)
    }

    /// The factor on each ρ.
    fn rebalance(&mut self) -> [f64; 3] {
        let (mut changes, mut steps, mut has_moved) = ([1.0; 3], [1.0; 3], true);
        let is_convex = self.judge.problem.is_convex();

        for (j, (block, dual)) in self.admm.blocks.iter_mut().zip(&self.now.duals).enumerate() {
            let movement = block.movement(dual);
            has_moved &= movement.is_some();
            self.balance.movements[j] = movement.unwrap_or_default();
            // Under a majorant, x pays for more movement than Hx shows.
            if self.admm.is_majorized && block.term == DATA {
                self.balance.movements[j].primal *= 8.0;
            }
            if block.term == PENALTY && !is_convex {
                self.balance.movements[j] = Movement::default();
            }
            steps[j] = self.relief * self.now.rho[block.term].recip();
        }
        if has_moved && self.balance.judge(&steps[..self.admm.blocks.len()]) {
            for (block, factor) in self.admm.blocks.iter().zip(&self.balance.factors) {
                changes[block.term] = factor.recip().clamp(LONGEST_CHANGE.recip(), LONGEST_CHANGE);
            }
        }
        if !is_convex {
            changes[PENALTY] = 1.0;
        }
        changes
    }

    fn examine(&mut self, occasion: Occasion, watch: &Watch) -> Result<Verdict> {
        if !self.judge.problem.is_convex() {
            self.admm.write_bounded(&self.now, &mut self.judge.trial);
            let (objective, energy) = (self.judge.evaluate(true)?, self.admm.energy(&self.now)?);
            self.judge.subtract_data();
            return Ok(Verdict::stationarity(objective, energy));
        }
        let mut current = self.judge.objective();
        if self.iterations > 0 {
            self.admm.unrelaxed(&self.now, &mut self.judge.trial);
            current = self.judge.evaluate(false)?;
        }
        let (objective, mut lower) = (self.judge.objective(), 0.0);
        if let Some(allowance) =
            self.proofs.allowance(occasion, self.iterations, [current, objective])
        {
            lower = self.proofs.prove(
                &mut self.admm,
                self.now.clone(),
                &mut self.judge,
                allowance,
                watch,
            )?;
            self.is_lagging = self.proofs.is_lagging(occasion, objective, lower)
                && self.relief > 1e-6
                && !self.admm.is_majorized;
            self.relief *= if self.is_lagging { RELIEF } else { 1.0 };
        }
        Ok(Verdict { objective, lower, residual: None })
    }
}

impl<T: Real, W: Real> Stage<T> for Multipliers<'_, W> {
    fn advance(&mut self, iterations: usize) -> Result<()> {
        (0..iterations).try_for_each(|_| self.iterate())
    }

    fn check(&mut self, occasion: Occasion, watch: &Watch) -> Result<Verdict> {
        self.examine(occasion, watch)
    }

    fn wait(&mut self, excess: f64) -> usize {
        match self.judge.problem.is_convex() {
            // Total variation is never done this early.
            true if self.iterations == 0 && self.judge.problem.is_variation() => 12,
            true => self.proofs.wait(self.iterations, excess),
            false => 8 + self.iterations / 6,
        }
    }

    fn point(&self) -> Vec<T> {
        array::converted(&self.judge.best)
    }

    fn duals(&self) -> Result<Vec<Vec<f64>>> {
        if self.judge.problem.is_convex() {
            return Ok(self.proofs.duals());
        }
        let mut duals = self.judge.duals.clone();
        for (block, dual) in self.admm.blocks.iter().zip(&self.now.duals) {
            array::convert(&mut duals[block.term], dual);
        }
        Ok(duals)
    }
}
