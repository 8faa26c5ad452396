//! One half of an iteration: work on one factor while the other stands still.

use std::iter::Sum;

use fenchel_core::Watch;

use super::penalty::Penalty;
use crate::tall::Tall;

/// Sweeps over a row's coordinates end once one gains this share of what the first did.
pub const SPENT: f64 = 3e-3;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Update {
    /// Move close to the best factor.
    Minimize,
    /// Move to the minimum of Jensen's majorant.
    Multiply,
    /// Only measure, in the working precision.
    Estimate,
    /// Only measure, in `f64`.
    Audit,
}

#[derive(Clone, Copy)]
pub struct Job {
    pub side: usize,
    pub update: Update,
    pub penalty: Penalty,
    /// Whether the iteration ends here, so that the loss is needed.
    pub is_last: bool,
}

impl Job {
    pub fn moves(self) -> bool {
        matches!(self.update, Update::Minimize | Update::Multiply)
    }

    /// A measurement outlasts the time limit, since the result reports it.
    pub fn gives_up(self, watch: &Watch) -> bool {
        if self.moves() { watch.should_stop() } else { watch.is_cancelled() }
    }
}

#[derive(Clone, Copy, Default)]
pub struct Outcome {
    /// The divergence afterwards, if the job was the last.
    pub loss: f64,
    /// The factor's part of the squared residual beforehand, times the size of the data.
    pub slack: f64,
}

impl Sum for Outcome {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |sum, part| Self {
            loss: sum.loss + part.loss,
            slack: sum.slack + part.slack,
        })
    }
}

/// A way to do the jobs for one kind of loss.
pub trait Blocks {
    /// The method behind [`Update::Minimize`].
    fn name(&self) -> &'static str;

    /// A job that moves gives up when `watch` says so, and its result is then of no use.
    fn run(&mut self, job: Job, own: &mut Tall, other: &Tall, watch: &Watch) -> Outcome;

    /// Extrapolation leaves an entry at least this share of itself.
    fn least_share(&self) -> f64;

    /// Whether it works in `f32`.
    fn is_rounded(&self) -> bool {
        false
    }

    /// Makes it work in `f64` from now on.
    fn sharpen(&mut self) {}
}

/// The slope of an entry times its projected Newton step. It is zero just where the entry is
/// stationary.
#[inline(always)]
pub fn slack(entry: f64, slope: f64, inverse_curvature: f64) -> f64 {
    slope * descent(entry, slope, inverse_curvature)
}

/// How far a projected Newton step lowers an entry.
#[inline(always)]
pub fn descent(entry: f64, slope: f64, inverse_curvature: f64) -> f64 {
    let step = slope * inverse_curvature;
    if step < entry { step } else { entry }
}

/// Without curvature, a positive slope takes an entry to zero and no slope leaves it alone.
#[inline(always)]
pub fn inverse(curvature: f64) -> f64 {
    1.0 / curvature.max(1e-100)
}
