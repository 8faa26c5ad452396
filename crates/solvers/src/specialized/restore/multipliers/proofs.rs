//! Bounds on the optimum, and when to look for one.
//!
//! Dual variables lag far behind x, and repairing them outright costs more gap than x has error. So a
//! proof runs ADMM on a copy of the iterate while every ρ falls geometrically. That gives up on x, and
//! drives the dual variables to feasibility close to where they are.

use fenchel_core::{Result, Watch};
use fenchel_kernels::{Real, array};

use super::forecast::Forecast;
use super::state::{Admm, DATA, Iterate};
use crate::specialized::restore::judge::Judge;
use crate::specialized::restore::runner::Occasion;
use crate::specialized::restore::{Analysis, Restoration, Roughness};

const RELAXATION: f64 = 1.8;
/// A proof is tried once the objective's likely excess is this share of the tolerance.
const RIPE: f64 = 0.6;

#[derive(Default)]
pub struct Proofs<W> {
    forecast: Forecast,
    /// The objective's likely excess, over the tolerance.
    excess: f64,
    /// The iterations and the objective at the last proof, and the number of proofs.
    proved_at: usize,
    proved_objective: Option<f64>,
    count: usize,
    /// The dual variables of the last one.
    duals: Vec<Vec<W>>,
}

impl<W: Real> Proofs<W> {
    /// If a proof is worth its cost, the most iterations that it may take. The objective is `current`
    /// now, and was `best` at its lowest.
    pub fn allowance(
        &mut self,
        occasion: Occasion,
        iterations: usize,
        [current, best]: [f64; 2],
    ) -> Option<usize> {
        let Occasion::Due { target, lower } = occasion else {
            return matches!(occasion, Occasion::Last).then_some(iterations);
        };
        self.forecast.record(iterations, current);
        self.excess = self.forecast.excess().0 / target;

        let is_ripe = self.excess <= RIPE && 2 * iterations >= 3 * self.proved_at;
        let is_overdue = iterations >= 400.max(2 * self.proved_at);
        (best - lower > target && (is_ripe || is_overdue)).then(|| {
            self.proved_at = iterations;
            usize::MAX
        })
    }

    /// Whether the proof just made misses its target, and mostly through the dual variables.
    pub fn is_lagging(&mut self, occasion: Occasion, objective: f64, lower: f64) -> bool {
        let Occasion::Due { target, .. } = occasion else { return false };
        let fall = self
            .proved_objective
            .replace(objective)
            .map_or(10.0 * self.excess * target, |earlier| earlier - objective);
        objective - lower > (3.0 * fall).max(2.0 * target)
    }

    /// The iterations until the next check, when the proven gap is `excess` times the tolerance.
    pub fn wait(&self, iterations: usize, excess: f64) -> usize {
        if iterations == 0 {
            return 6;
        }
        let growth = excess.min(self.excess / RIPE).powf(self.forecast.excess().1.recip());
        let more =
            (growth.clamp(1.12, if iterations < 16 { 1.5 } else { 1.8 }) - 1.0) * iterations as f64;
        // Relaxation makes odd and even iterates differ.
        2 * (0.5 * more).ceil() as usize
    }

    /// The factor on ρ in each iteration, and their number. Each proof that fell short makes the
    /// next one slower and deeper.
    fn cooling(&self, problem: &Restoration, admm: &Admm<W>) -> (f64, usize) {
        let (factor, iterations) = match (&problem.analysis, problem.roughness) {
            _ if admm.is_majorized => (0.75, 36.0),
            (_, Roughness::Hyperbolic(_)) => (0.55, 16.0),
            (Analysis::Cosine, _) if admm.blocks.len() == 1 => (0.55, 7.0),
            (Analysis::Wavelet(..), _) => (0.66, 21.0),
            _ => (0.6, 22.0),
        };
        let failures = self.count.min(4) as f64;
        let (depth, length) = (1.0 + 0.1 * failures, 1.0 + 0.4 * failures);
        (f64::powf(factor, depth / length), (iterations * length) as usize)
    }

    /// A bound on the optimum, from a `copy` of an iterate.
    pub fn prove(
        &mut self,
        admm: &mut Admm<W>,
        mut copy: Iterate<W>,
        judge: &mut Judge,
        allowance: usize,
        watch: &Watch,
    ) -> Result<f64> {
        let (factor, iterations) = self.cooling(judge.problem, admm);
        // Rounding has rarely added up to anything by the first proof.
        if self.count > 0 || admm.is_new() {
            admm.refresh(&mut copy, judge)?;
        }
        for _ in (0..iterations.min(allowance)).take_while(|_| !watch.should_stop()) {
            admm.look(&copy)?;
            admm.ascend(&mut copy, [factor; 3], RELAXATION)?;
            admm.descend(&mut copy, RELAXATION)?;
        }
        admm.look(&copy)?;
        admm.ascend(&mut copy, [0.0; 3], 1.0)?;
        if admm.blocks.iter().all(|block| block.term != DATA) {
            admm.unrelaxed(&copy, &mut judge.trial);
            judge.take_residual()?;
        }
        for (block, dual) in admm.blocks.iter().zip(&copy.duals) {
            array::convert(&mut judge.duals[block.term], dual);
        }
        let bound = judge.bound()?;
        drop(copy);
        self.duals = judge.duals.iter().map(|dual| array::converted(dual)).collect();
        self.count += 1;
        Ok(bound)
    }

    pub fn duals(&self) -> Vec<Vec<f64>> {
        self.duals.iter().map(|dual| array::converted(dual)).collect()
    }
}
