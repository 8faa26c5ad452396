//! The options of the methods. With none, a method tunes itself; a fixed step gives the textbook
//! iteration.

use fenchel_core::{Error, Result};
use serde::Deserialize;

/// More past steps than any method gains from.
pub(crate) const MOST_MEMORY: usize = 100;

/// Defines a struct of options, and the check that a method takes those that are set.
#[doc(hidden)]
#[macro_export]
macro_rules! method_options {
    ($(#[$about:meta])* $name:ident; $($(#[$attribute:meta])* $field:ident: $kind:ty,)*) => {
        $(#[$about])*
        #[derive(Clone, Debug, Default, PartialEq, serde::Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub struct $name {
            $($(#[$attribute])* pub $field: Option<$kind>,)*
        }

        impl $name {
            fn check_names(&self, owner: &str, taken: &[&str]) -> fenchel_core::Result<()> {
                let given = [$(self.$field.as_ref().map(|_| stringify!($field))),*];
                let Some(option) = given.into_iter().flatten().find(|name| !taken.contains(name))
                else {
                    return Ok(());
                };
                let offer = if taken.is_empty() { "none".into() } else { taken.join(", ") };
                let reason = format!("{owner} has no option {option:?}; it takes {offer}");
                Err(fenchel_core::Error::invalid("options", reason))
            }
        }
    };
}

method_options! {
    /// The options of all methods. [`Method::options`](crate::Method::options) says which a method
    /// takes.
    MethodOptions;

    /// A fixed step.
    step: f64,
    /// ADMM's fixed penalty.
    rho: f64,
    /// A primal-dual method's fixed step on x.
    primal_step: f64,
    /// A primal-dual method's fixed step on the dual variables.
    dual_step: f64,
    /// The factor on each update, between 0 and 2.
    relaxation: f64,
    /// PPXA's weight of each term. They are scaled to sum to one.
    weights: Vec<f64>,
    /// A diagonal metric, or preconditioner.
    metric: MetricRule,
    /// The sequence that momentum follows.
    momentum: MomentumRule,
    /// When momentum, or a primal-dual method's anchor, starts afresh.
    restart: Restart,
    /// The modulus μ of strong convexity to accelerate with.
    strong_convexity: f64,
    /// Whether to extrapolate by Anderson's method.
    acceleration: bool,
    /// The past steps that L-BFGS, 3MG or Anderson's method keeps.
    memory: usize,
    /// Mirror descent's distance.
    geometry: Geometry,
    /// The half-quadratic majorant.
    form: MajorantForm,
    /// The chance that a block is updated in an iteration.
    block_probability: f64,
    /// The most blocks, all but the last of one length, that a fixed-point iteration or coordinate
    /// descent draws from.
    blocks: usize,
    /// The order in which coordinate descent visits its blocks.
    order: BlockOrder,
    /// The blocks that parallel coordinate descent moves at once.
    block_count: usize,
    /// What their steps are divided by.
    damping: f64,
    /// The rows that a stochastic step draws.
    batch_size: usize,
    /// How a stochastic step shrinks.
    schedule: Schedule,
    /// Whether the answer is an average of the iterates.
    average: bool,
    /// The standard deviation of noise that is added to each entry of a stochastic gradient.
    noise: f64,
    /// SVRG's steps between two snapshots.
    inner_steps: usize,
    /// Which of those steps the next snapshot is taken at.
    snapshot: Snapshot,
    /// Seeds the draws, in place of the run's own seed.
    seed: u64,
}

/// The order of coordinate steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum BlockOrder {
    /// One block after another.
    Cyclic,
    /// Each is as likely as any other.
    Uniform,
    /// In proportion to their curvatures.
    Importance,
}

/// Step t of a stochastic method whose first is γ, and whose passes have n.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Schedule {
    /// γ
    Constant,
    /// 1/(1/γ + μt) under strong convexity μ, and else γ/(1 + t/n).
    Inverse,
    /// γ/√(1 + t/n)
    InverseSqrt,
}

/// The inner iterate that SVRG goes on from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Snapshot {
    /// The last.
    #[default]
    Last,
    /// Any, with equal chances.
    Random,
}

/// Where a diagonal metric comes from.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[serde(expecting = "\"none\", \"majorant\", \"jacobi\", a boolean or an array")]
pub enum MetricRule {
    /// The identity.
    None,
    /// diag(|A|ᵀ|A|1), which lies above the Hessian.
    Majorant,
    /// The diagonal of AᵀA.
    Jacobi,
    /// `true` is the majorant, and `false` none.
    #[serde(untagged)]
    Switch(bool),
    /// This diagonal: entry i moves by step/metricᵢ times its gradient.
    #[serde(untagged)]
    Given(Vec<f64>),
}

/// The sequence tₖ behind the momentum (tₖ − 1)/tₖ₊₁.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum MomentumRule {
    /// tₖ₊₁ = (1 + √(1 + 4tₖ²))/2
    Nesterov,
    /// tₖ = (k + 2)/3, under which the iterates converge too.
    ChambolleDossal,
}

/// When to start afresh.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[serde(expecting = "expected none, function, gradient, guaranteed, adaptive or a whole period")]
pub enum Restart {
    /// Never.
    None,
    /// When the objective rises.
    Function,
    /// When momentum points uphill.
    Gradient,
    /// By a test on past values that gives a linear rate without knowing μ.
    Guaranteed,
    /// By the method's own default test.
    Adaptive,
    /// After this many iterations.
    #[serde(untagged)]
    Period(usize),
}

/// The distance of mirror descent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Geometry {
    /// Projected subgradient steps.
    Euclidean,
    /// Multiplicative steps on a simplex.
    Entropy,
}

/// The two half-quadratic majorants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum MajorantForm {
    /// Weights that follow the point (Geman and Reynolds).
    Multiplicative,
    /// Constant weights, so one factorization serves all steps (Geman and Yang).
    Additive,
}

impl MethodOptions {
    /// Refuses options that `owner` does not take, and values that no method does.
    #[doc(hidden)]
    pub fn check(&self, owner: &str, taken: &[&str]) -> Result<()> {
        self.check_names(owner, taken)?;
        if self.acceleration == Some(false) && self.memory.is_some() {
            return Err(Error::invalid(
                "options",
                "memory is that of the acceleration, which is off",
            ));
        }
        let count = |count: Option<usize>| count.map(|count| count as f64);
        let period = self.restart.and_then(|restart| match restart {
            Restart::Period(period) => Some(period),
            _ => None,
        });
        let diagonal = match &self.metric {
            Some(MetricRule::Given(diagonal)) => diagonal.as_slice(),
            _ => &[],
        };
        let ranges = [
            ("step", self.step, f64::MAX),
            ("rho", self.rho, f64::MAX),
            ("primal_step", self.primal_step, f64::MAX),
            ("dual_step", self.dual_step, f64::MAX),
            ("strong_convexity", self.strong_convexity, f64::MAX),
            ("relaxation", self.relaxation, 2.0),
            ("block_probability", self.block_probability, 1.0),
            ("memory", count(self.memory), MOST_MEMORY as f64),
            ("blocks", count(self.blocks), f64::MAX),
            ("block_count", count(self.block_count), f64::MAX),
            ("damping", self.damping, f64::MAX),
            ("batch_size", count(self.batch_size), f64::MAX),
            ("inner_steps", count(self.inner_steps), f64::MAX),
            ("noise", self.noise, f64::MAX),
            ("restart", count(period), f64::MAX),
        ];
        let weights = self.weights.iter().flatten().map(|&w| ("weights", Some(w), f64::MAX));
        let metric = diagonal.iter().map(|&entry| ("metric", Some(entry), f64::MAX));
        for (name, value, most) in ranges.into_iter().chain(weights).chain(metric) {
            if let Some(value) = value.filter(|&value| !(value > 0.0 && value <= most)) {
                let limit =
                    if most < f64::MAX { format!("at most {most}") } else { "finite".into() };
                let reason = format!("{name} must be positive and {limit}, not {value}");
                return Err(Error::invalid("options", reason));
            }
        }
        Ok(())
    }

    /// Whether a method with several blocks should even out their rows and columns.
    pub(crate) fn equilibrates(&self) -> Result<bool> {
        match self.metric {
            None => Ok(!self.is_textbook()),
            Some(MetricRule::None) => Ok(false),
            Some(MetricRule::Jacobi) => Ok(true),
            Some(MetricRule::Switch(is_on)) => Ok(is_on),
            Some(_) => Err(Error::invalid("options", "this method's metric is true or false")),
        }
    }

    /// Whether the caller has fixed a step, and so asks for the textbook iteration.
    pub(crate) fn is_textbook(&self) -> bool {
        self.step.or(self.rho).or(self.primal_step).or(self.dual_step).is_some()
    }
}
