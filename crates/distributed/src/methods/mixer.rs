//! x ← Wx between neighbours, once or several times. Chebyshev's recurrence makes k rounds worth
//! about k² (Scaman et al., 2017).

use fenchel_core::{Communicator, Error, Result, Watch};
use fenchel_kernels::array;

use crate::{Graph, Team};

/// Refuses a graph that varies, for the sake of a `user` that cannot cope with one.
pub fn check_fixed(graph: &Graph, user: &str) -> Result<()> {
    match graph.period() {
        1 => Ok(()),
        _ => Err(Error::invalid("graph", format!("varies in time, which {user} does not allow"))),
    }
}

/// Whose values are mixed.
#[derive(Clone, Copy)]
pub enum Holder<'p> {
    /// Those of one agent of this team.
    One(&'p Team<'p>),
    /// Those of all agents, in a row.
    All(&'p Watch<'p>),
}

pub struct Mixer<'p> {
    holder: Holder<'p>,
    graph: &'p Graph,
    /// The rounds so far, and those of one mixing.
    round: usize,
    rounds: usize,
    is_accelerated: bool,
    theirs: Vec<f64>,
    mixed: Vec<f64>,
    previous: Vec<f64>,
}

impl<'p> Mixer<'p> {
    /// It begins at a `round` of the graph, and spends so many `rounds` on each mixing.
    pub fn new(
        holder: Holder<'p>,
        graph: &'p Graph,
        (round, rounds): (usize, usize),
        is_accelerated: bool,
    ) -> Self {
        let (theirs, mixed, previous) = Default::default();
        Self { holder, graph, round, rounds, is_accelerated, theirs, mixed, previous }
    }

    /// One round, or enough accelerated ones to about halve the disagreement.
    pub fn for_methods(team: &'p Team<'p>, graph: &'p Graph, is_accelerated: bool) -> Self {
        let enough = || (1.0 - graph.contraction()).sqrt().recip().ceil() as usize;
        Self::new(
            Holder::One(team),
            graph,
            (0, if is_accelerated { enough() } else { 1 }),
            is_accelerated,
        )
    }

    /// The least eigenvalue of a mixing, and its spectral gap.
    pub fn spectrum(&self) -> (f64, f64) {
        let lambda = self.graph.contraction();
        if !self.is_accelerated {
            return (self.graph.least_eigenvalue().min(0.0), 1.0 - lambda);
        }
        let ripple = 1.0 / (self.rounds as f64 * (1.0 / lambda).acosh()).cosh();
        (-ripple, 1.0 - ripple)
    }

    pub fn mix(&mut self, x: &mut [f64]) -> Result<()> {
        let square = if self.is_accelerated { self.graph.contraction().powi(2) } else { 0.0 };
        self.mixed.resize(x.len(), 0.0);
        self.previous.resize(if self.is_accelerated { x.len() } else { 0 }, 0.0);
        let mut omega = 2.0;
        for k in 0..self.rounds {
            self.gossip(x)?;
            if self.is_accelerated && k > 0 {
                omega = 1.0 / (1.0 - 0.25 * square * omega);
                array::update(&mut self.mixed, [&self.previous], move |x, [old]| {
                    old + omega * (x - old)
                });
            }
            if self.is_accelerated {
                self.previous.copy_from_slice(x);
            }
            x.copy_from_slice(&self.mixed);
        }
        Ok(())
    }

    /// mixed ← Wx, by differences, so that agents who agree stay exactly where they are.
    fn gossip(&mut self, x: &[f64]) -> Result<()> {
        let round = self.round;
        self.round += 1;
        let team = match self.holder {
            Holder::One(team) => team,
            Holder::All(watch) => {
                return watch.check().map(|()| self.graph.mix(round, x, &mut self.mixed));
            }
        };
        let links = self.graph.links(team.rank(), round);
        self.theirs.resize(x.len() * links.neighbours.len(), 0.0);
        team.exchange(x, &links.neighbours, &links.neighbours, &mut self.theirs)?;
        self.mixed.copy_from_slice(x);
        for (theirs, &weight) in self.theirs.chunks(x.len().max(1)).zip(&links.weights) {
            array::update(&mut self.mixed, [theirs, x], move |sum, [y, x]| sum + weight * (y - x));
        }
        Ok(())
    }
}
