//! A shallow tree that reaches every agent of a graph.

use super::Links;

#[derive(Clone, Debug)]
pub struct SpanningTree {
    pub parents: Vec<Option<usize>>,
    pub children: Vec<Vec<usize>>,
    pub depth: usize,
}

impl SpanningTree {
    /// Its root is the middle of a long path. The error is an agent that agent 0 cannot reach.
    pub(super) fn new(stages: &[Vec<Links>]) -> Result<Self, usize> {
        let end = Self::search(stages, 0)?.1;
        let (tree, other_end) = Self::search(stages, end)?;
        let mut path = std::iter::successors(Some(other_end), |&agent| tree.parents[agent]);
        Ok(Self::search(stages, path.nth(tree.depth / 2).unwrap_or(end))?.0)
    }

    /// The breadth-first tree from `root`, and an agent that is farthest from it.
    fn search(stages: &[Vec<Links>], root: usize) -> Result<(Self, usize), usize> {
        let agents = stages[0].len();
        let (mut parents, mut children) = (vec![None; agents], vec![Vec::new(); agents]);
        let (mut queue, mut next) = (vec![(root, 0)], 0);
        while let Some(&(agent, depth)) = queue.get(next) {
            for &other in stages.iter().flat_map(|rows| &rows[agent].neighbours) {
                if other != root && parents[other].is_none() {
                    parents[other] = Some(agent);
                    children[agent].push(other);
                    queue.push((other, depth + 1));
                }
            }
            next += 1;
        }
        let (farthest, depth) = queue[next - 1];
        match (0..agents).find(|&agent| agent != root && parents[agent].is_none()) {
            Some(unreached) => Err(unreached),
            None => Ok((Self { parents, children, depth }, farthest)),
        }
    }
}
