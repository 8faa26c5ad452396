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
use super::{Analysis, Restoration, View};
use crate::splitting::Balance;
pub use proofs::Proofs;
pub use state::Admm;
use state::{DATA, Iterate};

/// Relaxing the first, long steps would start an oscillation that dies slowly.
const PLAIN_STEPS: usize = 3;
const LONGEST_CHANGE: f64 = 4.0;

pub struct Multipliers<'p, W: Real> {
    admm: Admm<W>,
    now: Iterate<W>,
    judge: Judge<'p>,
    proofs: Proofs<W>,
    balance: Balance,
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
        Ok(Self { admm, now, judge, proofs: Proofs::default(), balance, iterations: 0 })
    }

    fn iterate(&mut self) -> Result<()> {
        self.admm.look(&self.now)?;
        let is_judged = self.iterations >= 4 && self.iterations.is_power_of_two();
        let changes = if is_judged { self.rebalance() } else { [1.0; 3] };
        let relaxation = match self.judge.problem.analysis {
            _ if self.iterations < PLAIN_STEPS => 1.0,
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
        let is_majorized =
            !self.admm.is_exact() && matches!(self.judge.problem.view, View::Blurred { .. });
        for (j, (block, dual)) in self.admm.blocks.iter_mut().zip(&self.now.duals).enumerate() {
            let movement = block.movement(dual);
            has_moved &= movement.is_some();
            self.balance.movements[j] = movement.unwrap_or_default();
            // Under a majorant, x pays for more movement than Hx shows.
            if is_majorized && block.term == DATA {
                self.balance.movements[j].primal *= 8.0;
            }
            steps[j] = self.now.rho[block.term].recip();
        }
        if has_moved && self.balance.judge(&steps[..self.admm.blocks.len()]) {
            for (block, factor) in self.admm.blocks.iter().zip(&self.balance.factors) {
                changes[block.term] = factor.recip().clamp(LONGEST_CHANGE.recip(), LONGEST_CHANGE);
            }
        }
        changes
    }

    fn examine(&mut self, occasion: Occasion, watch: &Watch) -> Result<Verdict> {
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
        self.proofs.wait(self.iterations, excess)
    }

    fn point(&self) -> Vec<T> {
        array::converted(&self.judge.best)
    }

    fn duals(&self) -> Result<Vec<Vec<f64>>> {
        Ok(self.proofs.duals())
    }
}
