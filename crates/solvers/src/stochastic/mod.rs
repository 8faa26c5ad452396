//! Stochastic methods for Σᵢ fᵢ(aᵢᵀW) + g(W). Each is an [estimator](estimator) of the gradient and
//! a [rule](iterate) that updates the point from it:
//!
//! | method | estimator | rule |
//! |---|---|---|
//! | `sgd`, `sag`, `saga`, `svrg` | its own | descent |
//! | `miso` | its own | anchored at the point that the pass began at |
//! | `adagrad`, `adam`, `adamax` | that of `sgd` | adaptive |
//!
//! A pass is cut into stretches of equal steps, between which every entry is brought up to date.

mod adaptive;
mod course;
mod estimator;
mod hogwild;
mod iterate;
mod lazy;
mod reader;
mod shard;
mod sheet;
mod tuning;

use fenchel_core::{Result, Watch};
use fenchel_kernels::array;
use rand::{RngExt, SeedableRng};

use self::adaptive::Adaptive;
use self::course::Course;
use self::estimator::Estimator;
pub use self::hogwild::Hogwild;
use self::iterate::{Iterate, Rule};
use self::reader::{Reader, Source};
use self::shard::{Shard, reduce};
use self::sheet::Sheet;
use self::tuning::Tuning;
use crate::passes::{Engine, Penalty, Rng, RowSum, Setup, per_poll, perturb};
use crate::{Method, Snapshot};

/// An entry that is updated lazily costs as much as this many that are all updated together.
const LAZY_COST: usize = 4;
/// Where the step varies, a stretch is this fraction of the run so far, within limits.
const STRETCHES: usize = 64;

pub struct Stochastic {
    estimator: Estimator,
    shards: Vec<Shard>,
    reader: Reader,
    iterate: Iterate,
    course: Course,
    /// The point between stretches.
    x: Vec<f64>,
    steps: Vec<f64>,
    steps_per_pass: usize,
    steps_per_poll: usize,
    /// The fewest steps that cost as much as visiting every entry.
    shortest_stretch: usize,
    noise: Option<f64>,
    /// SVRG's steps between snapshots, and whether a random one of them is the last.
    inner: Option<(usize, Snapshot)>,
    /// The steps until a snapshot, and those that the last is still to be paid with.
    until_snapshot: usize,
    debt: usize,
    rng: Rng,
}

impl Stochastic {
    pub fn new(setup: &Setup, mut rng: Rng) -> Result<Self> {
        let Setup { method, options, sum, penalty, .. } = *setup;
        let tuning = Tuning::new(setup)?;
        let batch = options.batch_size.unwrap_or(1).min(tuning.active);
        let steps_per_pass = tuning.active.div_ceil(batch);
        let estimator = Estimator::of(method, steps_per_pass);
        let shards = Shard::cut(sum, &tuning.sizes, batch, estimator != Estimator::Plain, &mut rng);

        let mut smoothness =
            shards.iter().map(|s| s.size / s.sampler.count as f64).fold(0.0, f64::max);
        if batch > 1 && options.step.is_none() {
            let sample = (4 * batch).min(tuning.active);
            smoothness += tuning.whole_smoothness(setup, sample, Rng::from_rng(&mut rng))?;
        }
        let mut step = options.step.unwrap_or(estimator.boldness() / smoothness);
        if method == Method::Miso {
            step *= steps_per_pass as f64;
        }
        let steps: Vec<f64> = tuning.factors.iter().map(|factor| step * factor).collect();

        let touched = batch * sum.line_length();
        let is_lazy =
            sum.is_sparse() && penalty.other.is_none() && LAZY_COST * touched < sum.columns();
        let sheet = || Sheet::new(sum.dimension(), is_lazy);
        let rule = match method {
            Method::Miso => Rule::Anchored,
            Method::Adagrad | Method::Adam | Method::Adamax => {
                // Adam sets out as SGD would. AdaGrad's steps shrink from the first, so it aims further.
                let spread = Some(setup.curvatures.spread).filter(|s| s.is_normal()).unwrap_or(1.0);
                let lead =
                    if method == Method::Adagrad { 2.0 * smoothness.max(1.0).sqrt() } else { 1.0 };
                let rate = |j: usize| {
                    let (j, size) =
                        (j / sum.outputs, (spread / tuning.factors[j / sum.outputs]).sqrt());
                    options.step.map_or([lead * steps[j] * size, size], |step| [step, 1.0])
                };
                let adaptive =
                    Adaptive::new(method, sheet(), penalty.coupled_rows() * sum.outputs, &rate);
                Rule::Adaptive(Box::new(adaptive), vec![0.0; sum.dimension()])
            }
            _ => Rule::Descent,
        };
        let inner_steps = options.inner_steps.unwrap_or(steps_per_pass);
        // An empty table would undo a good start.
        let is_warm =
            options.step.is_none() && estimator.keeps() && array::max_norm(setup.start) > 0.0;
        Ok(Self {
            estimator,
            reader: Reader::new(sum, &shards, batch, is_lazy),
            shards,
            iterate: Iterate::new(sheet(), rule, &penalty.net),
            course: Course::new(setup, &steps, steps_per_pass),
            x: setup.start.to_vec(),
            steps,
            steps_per_pass,
            steps_per_poll: per_poll(
                if is_lazy { touched } else { touched + sum.columns() } * sum.outputs,
            ),
            shortest_stretch: if is_lazy { sum.columns() / touched } else { 1 },
            noise: options.noise,
            inner: (method == Method::Svrg)
                .then(|| (inner_steps, options.snapshot.unwrap_or_default())),
            until_snapshot: if method == Method::Svrg || is_warm { 0 } else { usize::MAX },
            debt: 0,
            rng,
        })
    }

    /// Fills the table at the present point. For SVRG that counts as a pass.
    fn take_snapshot(&mut self, sum: &RowSum, watch: &Watch) -> Result<()> {
        reduce(&mut self.shards, &|shard| shard.sum_all(sum, &self.x, watch))?;
        self.iterate.set_mean(&self.shards[0].sums[0]);
        // Ending at a random step is the same as going on and returning to it.
        (self.until_snapshot, self.debt) = match self.inner {
            Some((steps, Snapshot::Last)) => (steps, self.steps_per_pass),
            Some((steps, Snapshot::Random)) => {
                (self.rng.random_range(1..=steps), self.steps_per_pass)
            }
            None => (usize::MAX, 0),
        };
        Ok(())
    }

    /// Takes at most `most` steps of one length. Returns how many.
    fn stretch(
        &mut self,
        most: usize,
        sum: &RowSum,
        g: &mut Penalty,
        watch: &Watch,
    ) -> Result<usize> {
        let count = match self.course.is_steady() && self.noise.is_none() {
            true => most,
            false => {
                let shortest = self.shortest_stretch;
                (self.course.time / STRETCHES).clamp(shortest, STRETCHES * shortest).min(most)
            }
        };
        let (scale, step) = (self.course.scale(), |j: usize| self.steps[j / sum.outputs]);
        if let Some(noise) = self.noise {
            perturb(
                &mut self.x,
                |j| noise * scale * step(j) * (count as f64).sqrt(),
                &mut self.rng,
            );
        }
        self.iterate.set_out(&self.x, scale, step, g)?;
        let mut taken = 0;
        while taken < count && (taken == 0 || !watch.should_stop()) {
            for _ in 0..self.steps_per_poll.min(count - taken) {
                let source = Source { sum, shards: &mut self.shards, estimator: self.estimator };
                self.reader.step(source, &mut self.iterate, g, watch)?;
                taken += 1;
            }
        }
        self.iterate.arrive(&mut self.x, &g.net);
        self.course.note(&self.x, taken);
        Ok(taken)
    }
}

impl Engine for Stochastic {
    fn pass(&mut self, sum: &RowSum, g: &mut Penalty, x: &mut [f64], watch: &Watch) -> Result<()> {
        let mut left = self.steps_per_pass;
        while left > 0 && !watch.should_stop() {
            if self.until_snapshot == 0 {
                self.take_snapshot(sum, watch)?;
            }
            let paid = self.debt.min(left);
            (self.debt, left) = (self.debt - paid, left - paid);
            if left > 0 {
                let taken = self.stretch(left.min(self.until_snapshot), sum, g, watch)?;
                (self.until_snapshot, left) = (self.until_snapshot - taken, left - taken);
            }
        }
        x.copy_from_slice(self.course.answer(&self.x));
        Ok(())
    }

    fn steps(&self) -> &[f64] {
        &self.steps
    }
}
