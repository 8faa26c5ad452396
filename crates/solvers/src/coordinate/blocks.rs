//! The blocks of columns that move together, their steps, and how much they interfere.

use fenchel_core::{Result, largest_eigenvalue_within};
use fenchel_kernels::vector::pieces;
use fenchel_kernels::{array, memory};

use crate::passes::{Coupling, Setup, inverted, poll};

/// The products that estimate a largest eigenvalue. It may be missed by half before a step fails.
const LANCZOS_STEPS: usize = 8;

pub struct Blocks {
    /// Block b has the columns `members[starts[b]..starts[b + 1]]`.
    members: Vec<usize>,
    starts: Vec<usize>,
    /// The step on each column at which its block, moving alone, descends.
    pub steps: Vec<f64>,
}

impl Blocks {
    /// The penalty's groups; or as many runs of columns as were asked for; or single columns.
    pub fn new(setup: &Setup) -> Result<Self> {
        let count = setup.sum.columns();
        let (mut members, mut diagonal): (Vec<usize>, _) =
            ((0..count).collect(), setup.diagonal()?);
        let lengths: Vec<usize> = match &setup.penalty.coupling {
            Coupling::Groups(labels) => {
                members[..labels.len()].sort_by_key(|&j| labels[j]);
                let is_same =
                    |&a: &usize, b: &usize| labels.get(*b).is_some_and(|&label| label == labels[a]);
                members.chunk_by(is_same).map(<[usize]>::len).collect()
            }
            _ => {
                let size = setup.options.blocks.map_or(1, |blocks| count.div_ceil(blocks));
                pieces(0..count, size).map(|block| block.len()).collect()
            }
        };
        let mut starts = vec![0];
        lengths.iter().for_each(|length| starts.push(starts[starts.len() - 1] + length));
        let mut blocks = Self { members, starts, steps: Vec::new() };

        let tie = |&j: &usize| Some((j, *setup.penalty.ties.get(j).filter(|&&tie| tie > 0.0)?));
        for block in blocks.all() {
            let tied = || block.iter().filter_map(tie);
            let largest = tied().map(|(j, tie)| diagonal[j] * tie).fold(0.0, f64::max);
            tied().for_each(|(j, tie)| diagonal[j] = largest / tie);
        }
        let mut steps = inverted(diagonal);
        for block in blocks.all().filter(|block| block.len() > 1) {
            let bend = top_curvature(setup, block, &steps)?.max(1.0);
            block.iter().for_each(|&j| steps[j] /= bend);
        }
        blocks.steps = steps;
        Ok(blocks)
    }

    pub fn count(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn columns(&self, block: usize) -> &[usize] {
        &self.members[self.starts[block]..self.starts[block + 1]]
    }

    pub fn all(&self) -> impl Iterator<Item = &[usize]> {
        (0..self.count()).map(|block| self.columns(block))
    }

    /// ω: the most blocks that a row touches.
    pub fn most_in_a_row(&self, setup: &Setup) -> Result<f64> {
        let (sum, mut line) = (setup.sum, setup.sum.line());
        let mut touches = vec![(0usize, usize::MAX); sum.rows()];
        for (block, columns) in self.all().enumerate() {
            poll(setup.watch)?;
            for &j in columns {
                sum.read_column(j, 0..sum.rows(), &mut line);
                for (i, _) in line.entries().filter(|&(_, a)| a != 0.0) {
                    touches[i] = (touches[i].0 + usize::from(touches[i].1 != block), block);
                }
            }
        }
        Ok(touches.iter().map(|&(count, _)| count).fold(1, usize::max) as f64)
    }

    /// σ ≤ ω: the curvature of all blocks together, in units of their own. It may stand in for ω
    /// (Richtárik and Takáč, 2016), and is far smaller unless the columns are alike.
    pub fn interference(&self, setup: &Setup) -> Result<f64> {
        let bend = 1.1 * top_curvature(setup, &self.members, &self.steps)?;
        Ok(bend.max(1.0).min(self.count() as f64))
    }
}

/// The largest eigenvalue of the loss's Hessian bound on these columns, scaled by their `steps`.
fn top_curvature(setup: &Setup, columns: &[usize], steps: &[f64]) -> Result<f64> {
    let (sum, mut line) = (setup.sum, setup.sum.line());
    let mut image = memory::zeros(sum.rows());
    let top = largest_eigenvalue_within(columns.len(), LANCZOS_STEPS, |v: &[f64], out| {
        image.fill(0.0);
        for (&j, v) in columns.iter().zip(v) {
            poll(setup.watch)?;
            sum.add_column(j, &[v * steps[j].sqrt()], (0, &mut image), &mut line);
        }
        array::update(&mut image, [&setup.curvatures.rows], |z, [curvature]| curvature * z);
        sum.for_lines((out, 1), setup.watch, &|k, line, out| {
            sum.correlate(columns[k], &image, out, line);
            out[0] *= steps[columns[k]].sqrt();
        })
    })?;
    Ok(top.lower)
}
