//! From a method's name and options to its estimator, its rule and its steps.

use fenchel_core::Result;
use fenchel_kernels::array;
use rand::SeedableRng;

use super::adaptive::Adaptive;
use super::course::Course;
use super::estimator::Estimator;
use super::iterate::{Iterate, Rule};
use super::reader::Exact;
use super::reweighted::Reweighted;
use super::shard::Shard;
use super::sheet::Sheet;
use super::tuning::Tuning;
use super::{Stepper, Stochastic};
use crate::Method;
use crate::passes::{Rng, Setup, per_poll};

/// An entry that is updated lazily costs as much as this many that are all updated together.
const LAZY_COST: usize = 4;

impl Stochastic {
    pub fn new(setup: &Setup, mut rng: Rng) -> Result<Self> {
        let Setup { method, options, sum, penalty, .. } = *setup;
        let (tuning, is_tuned) = (Tuning::new(setup)?, options.step.is_none());
        let (batch, whole) = tuning.batch(setup, Rng::from_rng(&mut rng))?;
        let steps_per_pass = tuning.active.div_ceil(batch);
        let estimator = Estimator::of(method, steps_per_pass);
        let shards = Shard::cut(sum, &tuning.sizes, batch, estimator != Estimator::Plain, &mut rng);

        let drawn = shards.iter().map(|s| s.size / s.sampler.count as f64).fold(0.0, f64::max);
        let mut step = 1.0 / (drawn / estimator.boldness() + whole);
        if !penalty.is_convex && matches!(method, Method::Sag | Method::Miso) {
            // The penalty's concavity acts at once, but the loss's curvature only a pass later.
            step = step.min(0.5 / steps_per_pass as f64);
        }
        let lead = if method == Method::Miso { steps_per_pass as f64 } else { 1.0 };
        let step = lead * options.step.unwrap_or(step);
        let steps: Vec<f64> = tuning.factors.iter().map(|factor| step * factor).collect();

        let touched = batch * sum.line_length();
        let is_sparse = sum.is_sparse() && penalty.other.is_none();
        let is_lazy = is_sparse && LAZY_COST * touched < sum.columns();
        let is_plain = matches!(method, Method::Sgd | Method::Saga | Method::Svrg);
        let is_single = batch == 1 && sum.outputs == 1 && penalty.net.bounds.is_none();
        let stepper: Box<dyn Stepper> = if is_tuned && is_sparse && is_plain && is_single {
            Box::new(Reweighted::new(sum, &shards[0], &tuning.chances(setup)?, &penalty.net))
        } else {
            let sheet = || Sheet::new(sum.dimension(), is_lazy);
            let rule = match method {
                Method::Miso => Rule::Anchored,
                Method::Adagrad | Method::Adam | Method::Adamax => {
                    let adaptive = adaptive(setup, &tuning, (step, batch), sheet());
                    Rule::Adaptive(Box::new(adaptive), vec![0.0; sum.dimension()])
                }
                _ => Rule::Descent,
            };
            Box::new(Exact::new(sum, &shards, Iterate::new(sheet(), rule, &penalty.net)))
        };
        let inner = options.inner_steps.unwrap_or(steps_per_pass);
        // An empty table would undo a good start. A full one would have MISO leap a pass's length.
        let is_warm = is_tuned
            && matches!(method, Method::Sag | Method::Saga)
            && array::max_norm(setup.start) > 0.0;
        let untouched = if is_lazy { 0 } else { sum.columns() };
        Ok(Self {
            estimator,
            shards,
            stepper,
            course: Course::new(setup, &steps, steps_per_pass),
            x: setup.start.to_vec(),
            steps,
            steps_per_pass,
            steps_per_poll: per_poll((touched + untouched) * sum.outputs),
            shortest_stretch: (sum.columns() / (touched + untouched)).max(1),
            noise: options.noise,
            inner: (method == Method::Svrg).then(|| (inner, options.snapshot.unwrap_or_default())),
            until_snapshot: if method == Method::Svrg || is_warm { 0 } else { usize::MAX },
            debt: 0,
            rng,
        })
    }
}

/// Self-tuned, Adam sets out as SGD would with this `step`. AdaGrad's steps shrink from the first,
/// so it aims further.
fn adaptive(setup: &Setup, tuning: &Tuning, (step, batch): (f64, usize), sheet: Sheet) -> Adaptive {
    let (method, outputs) = (setup.method, setup.sum.outputs);
    let spread = Some(setup.curvatures.spread).filter(|spread| spread.is_normal()).unwrap_or(1.0);
    let aim = if method == Method::Adagrad { (2.0 * step).sqrt().max(step) } else { step };
    let rate = |j: usize| {
        let factor = tuning.factors[j / outputs];
        let size = (spread / (factor * batch as f64)).sqrt();
        setup.options.step.map_or([aim * factor * size, size], |step| [step, 1.0])
    };
    let tied =
        setup.penalty.tied().flat_map(|(j, tie)| (0..outputs).map(move |k| (j * outputs + k, tie)));
    Adaptive::new(method, sheet, (tied.collect(), step * tuning.factors[0]), &rate)
}
