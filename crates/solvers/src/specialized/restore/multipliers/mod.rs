//! ADMM on a restoration: its penalties ρ, and its proofs.
//!
//! Its dual variables lag far behind x, and repairing them costs more gap than x has error. So a proof
//! lets a copy of the iterate run on while every ρ falls geometrically. That gives up on x, and
//! drives the dual variables to feasibility where they are.

mod block;
mod forecast;
mod state;

use fenchel_core::{Result, Watch};
use fenchel_kernels::{Real, array};

use super::judge::Judge;
use super::levels::Levels;
use super::runner::{Occasion, Stage, Verdict};
use super::{Analysis, Restoration, View, knob};
use crate::splitting::Balance;
use forecast::Forecast;
use state::{Admm, DATA, Iterate};

pub struct Multipliers<'p, W: Real> {
    admm: Admm<W>,
    now: Iterate<W>,
    judge: Judge<'p>,
    balance: Balance,
    forecast: Forecast,
    iterations: usize,
    /// When ρ is judged next.
    balances_at: usize,
    /// The iterations at the last proof, and the number of proofs.
    proved_at: usize,
    proofs: usize,
    /// The objective's likely excess over the tolerance, as a factor.
    excess: f64,
    /// The dual variables of the last proof.
    duals: Vec<Vec<W>>,
    /// The factor on ρ in each iteration of a first proof, and their number.
    cooling: (f64, f64), }

impl<'p, W: Real> Multipliers<'p, W> {
    pub fn new<T: Real>(
        problem: &'p Restoration<'p>,
        levels: Levels,
        start: Option<&[T]>,
    ) -> Result<Self> {
        let mut judge = Judge::new(problem, levels)?;
        let x = judge.start(start);
        judge.evaluate(true)?;
        Self::at(problem, levels, judge, x)
    }

    fn at(problem: &Restoration, levels: Levels, mut judge: Judge<'p>, x: Vec<W>) -> Result<Self> {
        let (mut admm, mut now) = Admm::new(problem, levels, x)?;
        admm.refresh(&mut now, &mut judge)?;
        let cooling = match (&problem.analysis, &problem.view) {
    (_, View::Blurred { .. }) if !admm.is_exact() => (0.75, 36.0),
    (Analysis::Cosine, _) if admm.blocks.len() == 1 => (0.6, 9.0),
    (Analysis::Wavelet(..), _) => (0.66, 21.0),
    _ => (0.6, 22.0),
};
Ok(Self { balance: Balance::new(admm.blocks.len(), false),
            admm,
            now,
            judge,
            forecast: Forecast::default(),
            iterations: 0,
            balances_at: knob("B0", 4.0) as usize,
            proved_at: 0,
            proofs: 0,
            excess: f64::INFINITY,
            duals: Vec::new(),
            cooling,
        })
    }

fn iterate(&mut self) -> Result<()> {
        self.admm.look(&self.now)?;
        let changes = if self.iterations == self.balances_at { self.rebalance() } else { [1.0; 3] };
        self.iterations += 1;
        // Relaxing the first, long steps would start an oscillation that dies slowly.
        let relaxation = if self.iterations <= knob("A1", 2.0) as usize { 1.0 } else { knob("AL", 1.8) };
        self.admm.ascend(&mut self.now, changes, relaxation)?;
        self.admm.descend(&mut self.now, relaxation)
    }

    /// The factor on each ρ.
    fn rebalance(&mut self) -> [f64; 3] {
        let (mut changes, mut steps, mut has_moved) = ([1.0; 3], [1.0; 3], true);
        self.balances_at *= 2;
        for (j, (block, dual)) in self.admm.blocks.iter_mut().zip(&self.now.duals).enumerate() {
            let movement = block.movement(dual);
            has_moved &= movement.is_some();
            self.balance.movements[j] = movement.unwrap_or_default();
            steps[j] = knob("BB", 1.0) * self.now.rho[block.term].recip();
        }
        if has_moved && self.balance.judge(&steps[..self.admm.blocks.len()]) {
            for (block, factor) in self.admm.blocks.iter().zip(&self.balance.factors) {
                changes[block.term] = factor.recip().clamp(1.0 / knob("BC", 100.0), knob("BC", 100.0)).powf(knob("BP", 1.0));
            }
            if knob("V", 0.0) > 0.0 { eprintln!("   k={} rho {:.4?} x {:.2?}", self.iterations, self.now.rho, changes); }
        }
        changes
    }

    /// A bound on the optimum, after ρ has fallen for at most so many iterations.
    fn prove(&mut self, most: usize, watch: &Watch) -> Result<f64> {
        // Each proof that fell short makes the next one slower and deeper.
        let patience = self.proofs.min(4) as f64;
        let (factor, iterations) = self.cooling;
        let factor = knob("AF", factor).powf((1.0 + 0.1 * patience) / (1.0 + 0.4 * patience));
        let iterations = (knob("AN", iterations) * (1.0 + 0.4 * patience)) as usize;
        let mut copy = self.now.clone();
        self.admm.refresh(&mut copy, &mut self.judge)?;
        for _ in (0..iterations.min(most)).take_while(|_| !watch.should_stop()) {
            self.admm.look(&copy)?;
            self.admm.ascend(&mut copy, [factor; 3], 1.8)?;
            self.admm.descend(&mut copy, 1.8)?;
        }
        self.admm.look(&copy)?;
        self.admm.ascend(&mut copy, [0.0; 3], 1.0)?;
        if self.admm.blocks.iter().all(|block| block.term != DATA) {
            self.admm.unrelaxed(&copy, &mut self.judge.trial);
            self.judge.take_residual()?;
        }
        for (block, dual) in self.admm.blocks.iter().zip(&copy.duals) {
            array::convert(&mut self.judge.duals[block.term], dual);
        }
        let bound = self.judge.bound()?;
        self.duals.resize(self.judge.duals.len(), Vec::new());
        for (kept, dual) in self.duals.iter_mut().zip(&self.judge.duals) {
            *kept = array::converted(dual);
        }
        Ok(bound)
    }

    fn examine(&mut self, occasion: Occasion, watch: &Watch) -> Result<Verdict> {
        let mut current = self.judge.objective();
        if self.iterations > 0 {
            self.admm.unrelaxed(&self.now, &mut self.judge.trial);
            current = self.judge.evaluate(false)?;
        }
        let objective = self.judge.objective();
        
        let lower = match occasion {
            Occasion::Glance => 0.0,
            Occasion::Last => self.prove(self.iterations, watch)?,
            Occasion::Due { target, lower } => {
                self.forecast.record(self.iterations, current);
                let (excess, _) = self.forecast.excess();
                self.excess = excess / target;
                if knob("V", 0.0) > 0.0 {
                    eprintln!(
                        "k={} F={:.8} est={:.2} gap={:.2}",
                        self.iterations,
                        current,
                        self.excess,
                        (objective - lower) / target
                    );
                }
                let is_ripe =
                    self.excess <= knob("RIPE", 1.0) && 2 * self.iterations >= 3 * self.proved_at;
                let is_overdue = self.iterations >= 200.max(3 * self.proved_at);
                if objective - lower > target && (is_ripe || is_overdue) {
                    let lower = self.prove(usize::MAX, watch)?;
(self.proved_at, self.proofs) = (self.iterations, self.proofs + 1); lower
                } else {
                    lower
                }
            }
        };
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
        if self.iterations == 0 {
            return 6;
        }
        let growth = excess.min(self.excess).powf(self.forecast.excess().1.recip());
        let more = (growth.clamp(1.12, 1.5) - 1.0) * self.iterations as f64;
        // Relaxation makes odd and even iterates differ.
        2 * (0.5 * more).ceil() as usize
    }

    fn point(&self) -> Vec<T> {
        array::converted(&self.judge.best)
    }

    fn duals(&self) -> Result<Vec<Vec<f64>>> {
        Ok(self.duals.iter().map(|dual| array::converted(dual)).collect())
    }
}
