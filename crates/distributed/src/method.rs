//! The methods across agents, and their options. With none, a method tunes itself; a fixed `step` or
//! `rho` gives the textbook iteration.

use fenchel_core::{Error, Result};
use fenchel_solvers::{
    Geometry, MethodOptions, MetricRule, MomentumRule, Restart, Schedule, method_options,
    method_table,
};
use serde::Deserialize;

method_table! {
    /// Chosen from the terms of all agents, to need few rounds.
    #[default]
    Auto "auto" [compression, levels],
    /// Gradient descent on the all-reduced gradient, projected if there is a constraint.
    Gd "gd" [step, metric, compression, levels],
    /// Proximal gradient descent on the all-reduced gradient.
    Ista "ista" [step, metric, compression, levels],
    /// [`Self::Gd`] with momentum.
    Nesterov "nesterov" [step, metric, momentum, restart],
    /// [`Self::Ista`] with momentum.
    Fista "fista" [step, metric, momentum, restart],
    /// [`Self::Ista`] with the constant momentum that suits a strongly convex problem.
    VFista "v-fista" [step, metric, strong_convexity, restart],
    /// The limited-memory BFGS method, on the all-reduced gradient.
    Lbfgs "lbfgs" [memory, metric],
    /// Nonlinear conjugate gradients, on the all-reduced gradient.
    NonlinearCg "nonlinear-cg" [metric],
    /// Averaged steps on the all-reduced subgradient.
    MirrorDescent "mirror-descent" [step, geometry],
    /// Steps on the all-reduced gradient of a few rows from each agent.
    Sgd "sgd" [step, batch_size, schedule, compression, levels],
    /// Minimizes the shared terms plus a quasi-Newton model of the local ones.
    ProximalLbfgs "proximal-lbfgs" [memory],
    /// The linear models' own solvers, for a squared or logistic loss under an elastic net.
    Newton "newton" [],
    /// Each agent solves its own problem, drawn towards the average.
    ConsensusAdmm "consensus-admm" [rho, relaxation],
    /// The same for a problem that is split by features. It has [entries](crate::minimize_sharing) of
    /// its own.
    SharingAdmm "sharing-admm" [rho, relaxation],
    /// Decentralized gradient descent. It is biased unless its step shrinks.
    Dgd "dgd" [step, schedule, batch_size, chebyshev],
    /// Gossip on the points, and on an estimate of the mean gradient.
    GradientTracking "gradient-tracking" [step, schedule, batch_size, chebyshev],
    /// [`Self::Dgd`] with a correction that removes its bias.
    Extra "extra" [step, schedule, batch_size, chebyshev],
    /// Agents wake at random, take a primal-dual step, and tell their neighbours.
    AsyncPrimalDual "async-primal-dual" [step, rho, participation],
    /// Local gradient steps, then the average. It is biased.
    Fedavg "fedavg" [step, local_steps, batch_size, participation],
    /// [`Self::Fedavg`] with control variates against the drift.
    Scaffold "scaffold" [step, local_steps, batch_size, participation],
    /// The same, with a random number of local steps.
    Proxskip "proxskip" [step, local_steps, batch_size, participation],
}

method_options! {
    /// The options of all methods across agents. [`Method::options`] says which a method takes.
    Options;

    /// A fixed step.
    step: f64,
    /// A fixed penalty on disagreement.
    rho: f64,
    /// ADMM's factor on each update, between 0 and 2.
    relaxation: f64,
    /// How the step shrinks.
    schedule: Schedule,
    /// The rows that each agent draws for a gradient.
    batch_size: usize,
    /// Whether each mixing is several rounds of gossip, with Chebyshev's acceleration.
    chebyshev: bool,
    /// The steps between two averages, or their expected number.
    local_steps: usize,
    /// The share of the agents that work in an iteration.
    participation: f64,
    /// How gradients are compressed.
    compression: Compression,
    /// The sizes that a compressed entry can have, beside zero.
    levels: usize,
    /// A diagonal metric, or preconditioner.
    metric: MetricRule,
    /// The sequence that momentum follows.
    momentum: MomentumRule,
    /// When momentum starts afresh.
    restart: Restart,
    /// The modulus μ of strong convexity to accelerate with.
    strong_convexity: f64,
    /// The past steps that L-BFGS keeps.
    memory: usize,
    /// Mirror descent's distance.
    geometry: Geometry,
}

/// How gradients are compressed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Compression {
    /// Each entry is rounded at random to one of a few levels.
    Qsgd,
}

const MOST_LEVELS: usize = 1 << 15;
const MOST_LOCAL_STEPS: usize = 1_000_000;

impl Method {
    /// Whether agents keep points of their own, and talk to their neighbours between two checks.
    pub fn gossips(self) -> bool {
        matches!(self, Self::Dgd | Self::GradientTracking | Self::Extra | Self::AsyncPrimalDual)
    }
}

impl Options {
    /// Refuses options that `method` does not take, and values that none does.
    pub(crate) fn check(&self, method: Method) -> Result<()> {
        self.check_names(method.name(), method.options())?;
        self.general().check(method.name(), method.options())?;
        let ranges = [
            ("participation", self.participation, 1.0),
            ("local_steps", self.local_steps.map(|steps| steps as f64), MOST_LOCAL_STEPS as f64),
            ("levels", self.levels.map(|levels| levels as f64), MOST_LEVELS as f64),
        ];
        for (name, value, most) in ranges {
            if let Some(value) = value.filter(|&value| !(value > 0.0 && value <= most)) {
                let reason = format!("{name} must be positive and at most {most}, not {value}");
                return Err(Error::invalid("options", reason));
            }
        }
        match (self.compression, self.levels, &self.metric) {
            (None, Some(_), _) => Err(Error::invalid("options", "levels needs a compression")),
            (Some(_), _, Some(_)) => Err(Error::invalid("options", "compression takes no metric")),
            _ => Ok(()),
        }
    }

    /// Those that the methods on one machine have too.
    pub(crate) fn general(&self) -> MethodOptions {
        MethodOptions {
            step: self.step,
            rho: self.rho,
            relaxation: self.relaxation,
            batch_size: self.batch_size,
            metric: self.metric.clone(),
            momentum: self.momentum,
            restart: self.restart,
            strong_convexity: self.strong_convexity,
            memory: self.memory,
            geometry: self.geometry,
            ..MethodOptions::default()
        }
    }
}
