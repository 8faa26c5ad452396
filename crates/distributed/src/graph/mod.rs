//! Who may talk to whom, and the weights with which neighbours mix their points.

mod rates;
mod spanning;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::OnceLock;

use fenchel_core::{Error, Result};
pub(crate) use spanning::SpanningTree;

const MOST_AGENTS: usize = 10_000;
const MOST_COMPLETE: usize = 4_000;
/// What rounding to single precision may do to a weight, or to a row's sum.
const ROUNDING: f64 = 1e-6;

/// An undirected graph on the agents, with a symmetric mixing matrix W whose rows sum to one. It may
/// [vary](Self::varying) from round to round.
#[derive(Clone, Debug)]
pub struct Graph {
    /// The rows of W in each round of a period.
    stages: Vec<Vec<Links>>,
    /// Over the links of all stages; or else an agent that agent 0 cannot reach.
    tree: Result<SpanningTree, usize>,
    digest: u64,
    contraction: OnceLock<f64>,
    least_eigenvalue: OnceLock<f64>,
}

/// One row of W, without its diagonal.
#[derive(Clone, Debug, Default)]
pub(crate) struct Links {
    pub neighbours: Vec<usize>,
    pub weights: Vec<f64>,
}

impl Links {
    fn entries(&self) -> impl Iterator<Item = (usize, f64)> {
        self.neighbours.iter().copied().zip(self.weights.iter().copied())
    }

    fn own_weight(&self) -> f64 {
        1.0 - self.weights.iter().sum::<f64>()
    }
}

fn refuse<T>(reason: String) -> Result<T> {
    Err(Error::invalid("graph", reason))
}

fn check_count(agents: usize, most: usize) -> Result<()> {
    match (1..=most).contains(&agents) {
        true => Ok(()),
        false => refuse(format!("must have from 1 to {most} agents, not {agents}")),
    }
}

impl Graph {
    /// The graph with these `edges`, and Metropolis–Hastings weights: 1/(1 + the larger degree).
    pub fn new(agents: usize, edges: impl IntoIterator<Item = (usize, usize)>) -> Result<Self> {
        check_count(agents, MOST_AGENTS)?;
        let mut rows = vec![Links::default(); agents];
        for (i, j) in edges {
            if i.max(j) >= agents {
                return refuse(format!("has the edge ({i}, {j}), but only {agents} agents"));
            } else if i != j {
                rows[i].neighbours.push(j);
                rows[j].neighbours.push(i);
            }
        }
        for row in &mut rows {
            row.neighbours.sort_unstable();
            row.neighbours.dedup();
        }
        let degrees: Vec<_> = rows.iter().map(|row| row.neighbours.len()).collect();
        for (row, &degree) in rows.iter_mut().zip(&degrees) {
            let weight = |&j: &usize| 1.0 / (1 + degree.max(degrees[j])) as f64;
            row.weights = row.neighbours.iter().map(weight).collect();
        }
        Ok(Self::of(vec![rows]))
    }

    /// Each agent talks to the one before it and the one after.
    pub fn ring(agents: usize) -> Result<Self> {
        Self::torus(1, agents)
    }

    /// A grid whose rows and columns are rings. Agents are numbered row by row.
    pub fn torus(rows: usize, columns: usize) -> Result<Self> {
        let agents = rows.saturating_mul(columns);
        let right = |i| i - i % columns + (i + 1) % columns;
        Self::new(agents, (0..agents).flat_map(|i| [(i, right(i)), (i, (i + columns) % agents)]))
    }

    /// Each agent talks to all others.
    pub fn complete(agents: usize) -> Result<Self> {
        check_count(agents, MOST_COMPLETE)?;
        Self::new(agents, (0..agents).flat_map(|i| (0..i).map(move |j| (i, j))))
    }

    /// The graph of a row-major mixing `matrix`, which must be symmetric, without negative entries,
    /// and with rows that sum to one.
    pub fn from_mixing(agents: usize, matrix: &[f64]) -> Result<Self> {
        check_count(agents, MOST_AGENTS)?;
        if matrix.len() != agents * agents {
            return refuse(format!("has {} entries, not {agents}²", matrix.len()));
        }
        let fault = |why: String| refuse(format!("is no mixing matrix: {why}"));
        let mut rows = vec![Links::default(); agents];
        for (i, (row, given)) in rows.iter_mut().zip(matrix.chunks(agents)).enumerate() {
            for (j, &weight) in given.iter().enumerate() {
                let mirrored = matrix[j * agents + i];
                // A diagonal entry is mostly what the others leave of one, rounding included.
                let least = if i == j { -ROUNDING } else { 0.0 };
                if !(weight >= least && weight.is_finite()) {
                    return fault(format!("entry ({i}, {j}) is {weight}"));
                } else if (weight - mirrored).abs() > ROUNDING {
                    return fault(format!(
                        "it is not symmetric; entry ({i}, {j}) is {weight}, and ({j}, {i}) is {mirrored}"
                    ));
                } else if i != j && weight + mirrored > 0.0 {
                    row.neighbours.push(j);
                    row.weights.push(0.5 * (weight + mirrored));
                }
            }
            let sum: f64 = given.iter().sum();
            if (sum - 1.0).abs() > ROUNDING {
                return fault(format!("row {i} sums to {sum}, not 1"));
            }
        }
        Ok(Self::of(vec![rows]))
    }

    /// Each of `graphs` for one round, in turn and without end. Only their union must be connected.
    pub fn varying<'g>(graphs: impl IntoIterator<Item = &'g Self>) -> Result<Self> {
        let stages: Vec<_> = graphs.into_iter().flat_map(|graph| graph.stages.clone()).collect();
        let agents = stages.first().map_or(0, Vec::len);
        check_count(agents, MOST_AGENTS)?;
        match stages.iter().position(|stage| stage.len() != agents) {
            Some(k) => refuse(format!("entry {k} has {} agents, not {agents}", stages[k].len())),
            None => Ok(Self::of(stages)),
        }
    }

    fn of(stages: Vec<Vec<Links>>) -> Self {
        let mut hasher = DefaultHasher::new();
        for row in stages.iter().flatten() {
            row.neighbours.hash(&mut hasher);
            row.weights.iter().for_each(|weight| weight.to_bits().hash(&mut hasher));
        }
        let (contraction, least_eigenvalue) = Default::default();
        let (tree, digest) = (SpanningTree::new(&stages), hasher.finish());
        Self { stages, tree, digest, contraction, least_eigenvalue }
    }

    /// The number of agents.
    pub fn agents(&self) -> usize {
        self.stages[0].len()
    }

    /// The rounds after which it repeats: one, unless it varies.
    pub fn period(&self) -> usize {
        self.stages.len()
    }

    /// The agents that `agent` talks to in a `round`.
    pub fn neighbours(&self, agent: usize, round: usize) -> &[usize] {
        &self.links(agent, round).neighbours
    }

    /// W in a `round`, row-major.
    pub fn mixing_matrix(&self, round: usize) -> Vec<f64> {
        let agents = self.agents();
        let mut matrix = vec![0.0; agents * agents];
        for (i, row) in matrix.chunks_mut(agents).enumerate() {
            let links = self.links(i, round);
            links.entries().for_each(|(j, weight)| row[j] = weight);
            row[i] = links.own_weight().max(0.0);
        }
        matrix
    }

    /// A number that differs between graphs.
    pub(crate) fn digest(&self) -> u64 {
        self.digest
    }

    /// Refuses a graph on which gossip would never reach the average.
    pub fn check(&self) -> Result<()> {
        self.tree().map(drop)
    }

    /// Refuses a graph that does not suit so many `agents`.
    pub(crate) fn check_for(&self, agents: usize) -> Result<()> {
        match self.agents() == agents {
            true => self.check(),
            false => refuse(format!("has {} agents, but there are {agents}", self.agents())),
        }
    }

    pub(crate) fn links(&self, agent: usize, round: usize) -> &Links {
        &self.stages[round % self.period()][agent]
    }

    pub(crate) fn tree(&self) -> Result<&SpanningTree> {
        let may_swing = self.stages.iter().flatten().any(|row| row.own_weight() <= ROUNDING);
        match &self.tree {
            Err(agent) => refuse(format!("is not connected: no path joins agents 0 and {agent}")),
            Ok(_) if may_swing && self.contraction() > 1.0 - 1e-10 => refuse(
                "its mixing matrix swaps values for ever, and never averages them; give each agent a weight on itself".into(),
            ),
            Ok(tree) => Ok(tree),
        }
    }
}
