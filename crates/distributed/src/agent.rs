//! One agent's view of Σ localᵢ(x) + shared(x), and what a method is from there.

use fenchel_core::{Communicator, Error, Result, Step, Watch};
use fenchel_solvers::iteration::Candidate;
use fenchel_solvers::parts::Structure;
use rand::SeedableRng;
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::census::Census;
use crate::methods::Pooled;
use crate::referee::Trouble;
use crate::{Graph, Method, Options, Team};

pub type Rng = Xoshiro256PlusPlus;

#[derive(Clone, Copy)]
pub struct Agent<'p> {
    pub team: &'p Team<'p>,
    pub graph: Option<&'p Graph>,
    pub method: Method,
    /// Whether the caller left the choice of it to us.
    pub is_automatic: bool,
    pub options: &'p Options,
    pub local: &'p Structure<'p, f64>,
    pub shared: &'p Structure<'p, f64>,
    /// fᵢ: the local terms, then this agent's equal share of the shared ones.
    pub own: &'p Structure<'p, f64>,
    /// The shared terms, then the sum of all agents' local ones as the one function `pooled`.
    pub whole: &'p Structure<'p, f64>,
    pub pooled: &'p Pooled<'p>,
    pub census: &'p Census,
    /// It has no time limit: nothing may depend on one agent's clock.
    pub watch: Watch<'p>,
    pub trouble: &'p Trouble,
}

/// One agent's side of a method.
pub trait Protocol {
    /// One iteration.
    fn step(&mut self) -> Result<Step>;

    /// Writes its point to the `shared` candidate, and whatever dual variables it has. Unless the
    /// method gossips, that point and the shared terms' duals are the same on all agents.
    fn offer(&mut self, local: &mut Candidate<f64>, shared: &mut Candidate<f64>) -> Result<()>;

    /// The textbook's xᵢ, if that is another point than it offers.
    fn iterate(&self) -> Option<&[f64]> {
        None
    }
}

impl Agent<'_> {
    /// m
    pub fn count(&self) -> f64 {
        self.team.size() as f64
    }

    /// Random numbers that every agent can draw alike, by naming the same `stream`.
    pub fn common_rng(&self, stream: usize) -> Rng {
        let mut mixer = Rng::seed_from_u64(self.watch.control.seed);
        Rng::seed_from_u64(rand::RngExt::random::<u64>(&mut mixer).wrapping_add(stream as u64))
    }

    /// Random numbers of this agent's own, for one of a few purposes.
    pub fn own_rng(&self, purpose: usize) -> Rng {
        self.common_rng((1 + purpose) * self.team.size() + self.team.rank())
    }

    /// The method does not apply, for this reason.
    pub fn unfit(&self, why: &str) -> Error {
        let advice = "consensus-admm takes any convex terms";
        Error::invalid("method", format!("{} does not apply: {why}. {advice}", self.method))
    }
}
