//! What a run across agents is given, and what it returns.

use std::path::Path;

use fenchel_core::{Control, Monitor, Observer, Solution, Traffic};

use crate::{Graph, Method, Options};

/// How agents solve a problem together. All give the same, but for the limit on time, the threads,
/// the trace and the onlookers; under gossip their starts may differ too.
#[derive(Clone, Default)]
pub struct Settings<'a> {
    /// The method.
    pub method: Method,
    /// Its options.
    pub options: Options,
    /// With a graph, agents talk to their neighbours only, whatever the method. The exception is one
    /// short all-reduce at the start, in which they compare their settings and their graphs.
    pub graph: Option<&'a Graph>,
    /// For a communicator that reaches no one else: that first round follows the graph too. Agents
    /// with different graphs may then wait for each other in vain.
    pub neighbours_only: bool,
    /// The starting point.
    pub start: Option<&'a [f64]>,
    /// The length of x, if no term and no start may fix it.
    pub length: Option<usize>,
    /// The tolerance, limits, threads, seed, trace and cancellation. Any agent's time limit or callback
    /// ends the run of all.
    pub control: Control<'a>,
    /// Sees the agents' common point after every iteration, which is then certified.
    pub observer: Option<Observer<'a, f64>>,
    /// Sees the latest certificate after every iteration, and costs no round.
    pub monitor: Option<Monitor<'a>>,
    /// A file that rank 0 saves the point to, and that a later run continues from.
    pub checkpoint: Option<&'a Path>,
}

/// The end of a run, on one agent.
#[derive(Clone, Debug, PartialEq)]
pub struct Outcome {
    /// The agents' common point, and its certificate for the whole problem. The dual variables are
    /// those of this agent's terms, then those of the shared ones.
    pub solution: Solution<f64>,
    /// This agent's own last iterate.
    pub own: Vec<f64>,
    /// All that the run sent.
    pub traffic: Traffic,
    /// What it had sent at each entry of the trace, without the checks that only onlookers needed.
    pub history: Vec<Traffic>,
}
