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
mod reweighted;
mod setup;
mod shard;
mod sheet;
mod tuning;

use fenchel_core::{Result, Watch};
use rand::RngExt;

pub use self::adaptive::Adam;
use self::course::Course;
use self::estimator::Estimator;
pub use self::hogwild::Hogwild;
use self::shard::{Shard, reduce};
use crate::Snapshot;
use crate::passes::{Engine, Net, Penalty, Rng, RowSum, perturb};

/// Where the step varies, a stretch is this fraction of the run so far, within limits.
const STRETCHES: usize = 64;

/// Where a step's rows come from.
struct Source<'s> {
    sum: &'s RowSum<'s>,
    shards: &'s mut [Shard],
    estimator: Estimator,
}

/// Holds the point and M during a stretch, in the layout that suits its steps.
trait Stepper {
    /// Starts a stretch at `x`, with this step on each entry.
    fn set_out(&mut self, x: &[f64], step: &dyn Fn(usize) -> f64, g: &mut Penalty) -> Result<()>;

    /// Takes `count` steps.
    fn run(&mut self, count: usize, source: Source, g: &mut Penalty, watch: &Watch) -> Result<()>;

    /// Ends the stretch, and writes the point.
    fn arrive(&mut self, x: &mut [f64], net: &Net);

    /// Replaces M.
    fn set_mean(&mut self, sum: &[f64]);
}

pub struct Stochastic {
    estimator: Estimator,
    shards: Vec<Shard>,
    stepper: Box<dyn Stepper>,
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
    /// Fills the table at the present point. For SVRG that counts as a pass.
    fn take_snapshot(&mut self, sum: &RowSum, watch: &Watch) -> Result<()> {
        reduce(&mut self.shards, &|shard| shard.sum_all(sum, &self.x, watch))?;
        self.stepper.set_mean(&self.shards[0].sums[0]);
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
        // MISO's step spans a pass, and its anchor moves with each stretch.
        let (is_whole, share) = match self.estimator {
            Estimator::Miso(share) => (true, share),
            _ => (self.course.is_steady() && self.noise.is_none(), 1.0),
        };
        let count = match is_whole {
            true => most,
            false => {
                let shortest = self.shortest_stretch;
                (self.course.time / STRETCHES).clamp(shortest, STRETCHES * shortest).min(most)
            }
        };
        let scale = self.course.scale();
        let step = |j: usize| scale * self.steps[if sum.outputs > 1 { j / sum.outputs } else { j }];
        if let Some(noise) = self.noise {
            perturb(
                &mut self.x,
                |j| noise * share * step(j) * (count as f64).sqrt(),
                &mut self.rng,
            );
        }
        self.stepper.set_out(&self.x, &step, g)?;
        let mut taken = 0;
        while taken < count && (taken == 0 || !watch.should_stop()) {
            let more = self.steps_per_poll.min(count - taken);
            let source = Source { sum, shards: &mut self.shards, estimator: self.estimator };
            self.stepper.run(more, source, g, watch)?;
            taken += more;
        }
        self.stepper.arrive(&mut self.x, &g.net);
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
