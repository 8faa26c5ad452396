//! Alternating least squares (Zhou, Wilkinson, Schreiber and Pan, 2008) for
//!
//! minimize ½Σ(yᵢⱼ − mean − bᵢ − cⱼ − uᵢᵀvⱼ)² + penalty, over the known entries.
//!
//! Each side is solved in turn, and over-relaxed. The objective falls at every step.

use fenchel_core::{Certificate, Pace, Result, Solver, Status, Step, Watch};
use fenchel_kernels::array;

use super::entries::Entries;
use super::factors::{Factors, Penalty};
use super::gauge::regauge;
use super::pass::{Tally, pass};
use super::relaxation::Relaxation;
use crate::tall::Tall;

/// A fit that misses the data by less than this share counts as if it missed by that much.
const EXACT: f64 = 1e-6;
/// A gradient that is this share of the data is rounding.
const ROUNDING: f64 = 16.0 * f64::EPSILON;

pub struct Als<'a> {
    entries: &'a Entries,
    penalty: Penalty<'a>,
    pub factors: Factors,
    /// The pass that measures the factors also improves their first side, for the next step.
    proposal: Tall,
    tally: Tally,
    relaxation: Relaxation,
    /// About the mean, and in all.
    data_norms: [f64; 2],
    certificate: Certificate,
}

impl<'a> Als<'a> {
    pub fn new(
        entries: &'a Entries,
        penalty: Penalty<'a>,
        factors: Factors,
        watch: &Watch,
    ) -> Self {
        let (values, mean) = (&entries[0].values, factors.mean);
        let spread = array::sum([values], |[value]| (value - mean) * (value - mean)).sqrt();
        let data_norms = [spread, spread + mean.abs() * (values.len() as f64).sqrt()];
        let mut als = Self { data_norms, ..Self::unmeasured(entries, penalty, factors) };
        als.propose(watch);
        als
    }

    /// One plain sweep. Returns the factors, and the root mean squared error halfway through it.
    pub fn sweep(
        entries: &'a Entries,
        penalty: Penalty<'a>,
        factors: Factors,
        watch: &Watch,
    ) -> (Factors, f64) {
        let mut als = Self::unmeasured(entries, penalty, factors);
        als.proposal = als.pass(0, Some(1.0), watch).0;
        let errors = als.finish_sweep(watch).errors;
        (als.factors, (errors / entries[0].values.len() as f64).sqrt())
    }

    fn unmeasured(entries: &'a Entries, penalty: Penalty<'a>, factors: Factors) -> Self {
        Self {
            entries,
            penalty,
            factors,
            proposal: Tall::zeros(0, 0),
            tally: Tally::default(),
            relaxation: Relaxation::default(),
            data_norms: [0.0; 2],
            certificate: Certificate::from_residual(f64::NAN, f64::NAN),
        }
    }

    fn finish_sweep(&mut self, watch: &Watch) -> Tally {
        std::mem::swap(&mut self.factors.sides[0], &mut self.proposal);
        let (columns, tally) = self.pass(1, Some(self.relaxation.factor), watch);
        self.factors.sides[1] = columns;
        if !watch.is_cancelled() {
            regauge(&mut self.factors, &self.penalty);
        }
        tally
    }

    /// Goes on with the pace that an earlier run on a like problem found.
    pub fn relaxed(self, relaxation: Relaxation) -> Self {
        Self { relaxation: relaxation.resumed(), ..self }
    }

    /// The part of the objective that is not penalty.
    pub fn share_of_errors(&self) -> f64 {
        (0.5 * self.tally.errors / self.certificate.objective).min(1.0)
    }

    pub fn relaxation(&self) -> Relaxation {
        self.relaxation
    }

    fn propose(&mut self, watch: &Watch) {
        (self.proposal, self.tally) = self.pass(0, Some(self.relaxation.factor), watch);
        self.certificate.objective = self.penalty.objective(self.tally.errors, &self.factors);
        // The other side's gradient is about as long, and is measured when that could matter.
        self.certify(self.tally.slope);
        if self.certificate.residual <= watch.control.tol {
            self.certify(self.pass(1, None, watch).1.slope);
        }
    }

    fn certify(&mut self, other_slope: f64) {
        let gradient = (self.tally.slope + other_slope).sqrt();
        let size = (2.0 * self.certificate.objective).sqrt().max(EXACT * self.data_norms[0]);
        let is_rounding = gradient <= ROUNDING * self.data_norms[1];
        self.certificate.residual = if is_rounding { 0.0 } else { gradient / size };
    }

    fn pass(&self, side: usize, relaxation: Option<f64>, watch: &Watch) -> (Tall, Tally) {
        pass(self.entries, &self.factors, self.penalty, side, relaxation, watch)
    }
}

impl Solver<f64> for Als<'_> {
    fn name(&self) -> &'static str {
        "als"
    }

    fn step(&mut self, watch: &Watch) -> Result<Step> {
        self.finish_sweep(watch);
        self.relaxation.observe(self.tally.slope.sqrt());
        self.propose(watch);
        Ok(Step::Continue)
    }

    fn certificate(&self) -> Certificate {
        self.certificate
    }

    fn conclude(&mut self, status: Status, watch: &Watch) -> Result<Status> {
        self.certify(self.pass(1, None, watch).1.slope);
        watch.check().map(|()| status)
    }

    fn pace(&self) -> Pace {
        Pace::FirstOrder
    }

    /// The answer is `factors`.
    fn point(&self) -> Vec<f64> {
        Vec::new()
    }
}
