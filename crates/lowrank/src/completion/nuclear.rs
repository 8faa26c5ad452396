//! The convex problem
//!
//! minimize ½Σ(yᵢⱼ − Xᵢⱼ)² + α‖X‖∗, or, where α = 0, minimize ‖X‖∗ with Xᵢⱼ = yᵢⱼ.
//!
//! A step thresholds the singular values of X + tR, where the sparse R holds the residuals
//! (Mazumder, Hastie and Tibshirani, 2010). That finds the rank. Alternating least squares then
//! settles the factors, whose penalty is the nuclear norm (Hastie, Mazumder, Lee and Zadeh, 2015).
//! The equations of α = 0 are met by the method of multipliers.

use std::borrow::Cow;

use fenchel_core::{Certificate, Pace, Result, Solver, Status, Step, Watch};
use fenchel_kernels::array;
use rand::SeedableRng;
use rand_xoshiro::Xoshiro256PlusPlus;

use super::als::Als;
use super::dual::Dual;
use super::entries::Entries;
use super::factors::{Factors, Penalty};
use super::relaxation::Relaxation;
use crate::svd::Svd;
use crate::tall::Tall;

/// The fewest directions beyond the rank in which a partial SVD looks.
const SPARE: usize = 6;
const ROUNDS: usize = 4;
/// The sweeps of a step end when they have cut the gradient to this share.
const SETTLED: f64 = 0.05;
const MOST_SWEEPS: usize = 10;

pub struct Nuclear<'a> {
    entries: &'a Entries,
    /// The entries, plus the multipliers if α = 0.
    targets: Cow<'a, Entries>,
    penalty: Penalty<'a>,
    /// The weight that the steps use. It falls to α by degrees, which keeps the rank low.
    weight: f64,
    most_rank: usize,
    pub factors: Factors,
    residuals: [Vec<f64>; 2],
    /// The likeliest further right singular vectors.
    basis: Tall,
    /// The step t.
    length: f64,
    relaxation: Relaxation,
    /// Whether to look for a gap, or only for a residual.
    proves: bool,
    dual: f64,
    certificate: Certificate,
    rng: Xoshiro256PlusPlus,
}

impl<'a> Nuclear<'a> {
    pub fn new(
        entries: &'a Entries,
        (penalty, most_rank): (Penalty<'a>, usize),
        factors: Factors,
        proves: bool,
        watch: &Watch,
    ) -> Result<Self> {
        let cells = entries[0].count() as f64 * entries[1].count() as f64;
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(watch.control.seed);
        let mut nuclear = Self {
            entries,
            targets: Cow::Borrowed(entries),
            penalty,
            weight: 0.0,
            most_rank,
            residuals: [0, 1].map(|side| factors.residuals(side, &entries[side])),
            basis: Tall::zeros(0, 0),
            factors,
            length: cells / entries[0].values.len() as f64,
            relaxation: Relaxation::default(),
            proves,
            dual: 0.0,
            certificate: Certificate::from_residual(f64::NAN, f64::NAN),
            rng: rng.clone(),
        };
        let random = Tall::random(entries[1].count(), SPARE, &mut rng);
        let largest = nuclear.decompose(None, &random, ROUNDS);
        nuclear.weight = largest.values.first().map_or(0.0, |&norm| norm).max(penalty.alpha);
        (nuclear.basis, nuclear.rng) = (largest.right, rng);
        nuclear.judge(false, watch).map(|()| nuclear)
    }

    fn is_exact(&self) -> bool {
        self.penalty.alpha == 0.0
    }

    /// The leading singular triplets of X + `length`·R, or with no length of R.
    fn decompose(&self, length: Option<f64>, start: &Tall, rounds: usize) -> Svd {
        let bodies = length.map(|_| [0, 1].map(|side| self.factors.body(side)));
        let product = |side: usize, block: &Tall| {
            let mut image = self.targets[side].multiply(&self.residuals[side], block);
            if let Some((length, bodies)) = length.zip(bodies.as_ref()) {
                array::scale(image.padded_mut(), length);
                image.add_product(&bodies[side], &bodies[1 - side].cross(block));
            }
            image
        };
        Svd::partial([&|block| product(0, block), &|block| product(1, block)], start, rounds)
    }

    /// The proximal gradient step, within a subspace that holds X. With a length of one it always
    /// lowers the objective; a longer one is tried first. Returns the new
    /// factors, ready to sweep; the singular vectors that fell short; and the length.
    fn threshold(&self, start: &Tall, watch: &Watch) -> (Als<'_>, Tall, f64) {
        let penalty = self.penalty.with_alpha(self.weight);
        let before = penalty.objective(array::norm(&self.residuals[0]).powi(2), &self.factors);
        let mut length = self.length;
        loop {
            let mut svd = self.decompose(Some(length), start, ROUNDS);
            svd.values.iter_mut().for_each(|value| *value -= length * self.weight);
            let rank = svd.values.iter().take_while(|&&value| value > 0.0).count();
            svd.values.truncate(rank.min(self.most_rank));
            let spare = svd.right.part(svd.values.len()..svd.right.columns());
            let als = Als::new(&self.targets, penalty, self.factors.with_svd(&svd), watch);
            let is_lower = als.certificate().objective <= before * (1.0 + 8.0 * f64::EPSILON);
            if is_lower || length <= 1.0 || watch.is_cancelled() {
                return (als, spare, length);
            }
            length = (0.5 * length).max(1.0);
        }
    }

    /// Sets the certificate. The costly bound is sought if it may suffice, or if `insist`.
    fn judge(&mut self, insist: bool, watch: &Watch) -> Result<()> {
        let start = self.factors.body(1).beside(&self.basis);
        let norm = self.decompose(None, &start, 1).values.first().map_or(0.0, |&norm| norm);
        let nuclear_norm = Penalty::NUCLEAR_NORM.objective(0.0, &self.factors);
        let dual = Dual::new(self.entries, &self.targets, &self.residuals, self.penalty);
        let objective = match self.is_exact() {
            true => nuclear_norm,
            false => self.penalty.objective(array::norm(&self.residuals[0]).powi(2), &self.factors),
        };
        let infeasibility = if self.is_exact() { dual.infeasibility() } else { 0.0 };
        // `norm` is too small if anything, so this is the best that the dual point could prove.
        let hope = dual.value(norm);
        let (tol, floor) = (watch.control.tol, dual.floor());
        let residual = Certificate::from_gap(objective, (objective - hope).abs(), floor).residual;
        if self.proves && (insist || residual.max(infeasibility) <= 0.7 * tol) {
            let goal = dual.norm_that_proves(objective - (tol * objective).max(floor));
            self.dual = self.dual.max(dual.value(dual.bound_norm(goal, &mut self.rng, watch)?));
        }
        let certificate = match self.proves {
            true => Certificate::from_gap(objective, (objective - self.dual).max(0.0), floor),
            false => Certificate::from_residual(objective, residual),
        };
        self.certificate = Certificate { residual, infeasibility, ..certificate };
        Ok(())
    }

    /// Sets the next step's weight. For equations it balances the two errors, and the multipliers
    /// take their step.
    fn reweigh(&mut self) {
        let Certificate { residual, infeasibility, .. } = self.certificate;
        let ratio = match self.is_exact() {
            false => 0.4,
            true if infeasibility > residual || self.factors.rank() == 0 => 0.5,
            true if 30.0 * infeasibility < residual => 1.2,
            true => 1.0,
        };
        self.weight = (ratio * self.weight).max(self.penalty.alpha);
        if self.is_exact() && self.factors.rank() > 0 {
            for (side, targets) in self.targets.to_mut().iter_mut().enumerate() {
                let known = targets.values.iter_mut().zip(&self.entries[side].values);
                for ((target, given), residual) in known.zip(&mut self.residuals[side]) {
                    let moved = given + ratio * *residual;
                    (*target, *residual) = (moved, *residual + moved - *target);
                }
            }
        }
    }

    /// V and spare directions, of which there are more if the last step used them all.
    fn subspace(&mut self) -> Tall {
        let spare = SPARE.max(self.factors.rank() / if self.basis.columns() == 0 { 2 } else { 4 });
        let kept = self.basis.part(0..self.basis.columns().min(spare));
        let fresh = Tall::random(kept.rows(), spare - kept.columns(), &mut self.rng);
        self.factors.body(1).beside(&kept).beside(&fresh)
    }
}

impl Solver<f64> for Nuclear<'_> {
    fn name(&self) -> &'static str {
        "nuclear"
    }

    fn step(&mut self, watch: &Watch) -> Result<Step> {
        self.reweigh();
        let (start, mut sweeping) = (self.subspace(), *watch);
        sweeping.control.tol = 0.0;
        let (als, basis, length) = self.threshold(&start, &sweeping);

        let mut als = als.relaxed(self.relaxation);
        let enough = SETTLED * als.certificate().residual;
        for _ in 0..MOST_SWEEPS {
            if als.certificate().residual > enough && !watch.should_stop() {
                als.step(&sweeping)?;
            }
        }
        let is_stationary = als.certificate().residual <= 1e-3 * watch.control.tol;
        (self.relaxation, self.factors) = (als.relaxation(), als.factors);
        (self.basis, self.length) = (basis, 1.1 * length);
        self.residuals = [0, 1].map(|side| self.factors.residuals(side, &self.targets[side]));
        self.judge(false, watch)?;

        let is_cramped = is_stationary
            && (self.factors.rank(), self.weight) == (self.most_rank, self.penalty.alpha)
            && !self.certificate.meets(watch.control.tol);
        Ok(if is_cramped { Step::Finish(Status::Stalled) } else { Step::Continue })
    }

    fn certificate(&self) -> Certificate {
        self.certificate
    }

    fn conclude(&mut self, status: Status, watch: &Watch) -> Result<Status> {
        self.judge(true, watch).map(|()| status)
    }

    fn pace(&self) -> Pace {
        Pace::FirstOrder
    }

    /// The answer is `factors`.
    fn point(&self) -> Vec<f64> {
        Vec::new()
    }
}
