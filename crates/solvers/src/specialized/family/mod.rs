//! The whole family of linear models: minimize f(XW + 1bᵀ) + g(W), where f sums a loss over the
//! rows, W has a column for each output, and g may couple its entries.
//!
//! A smooth loss of one output under an elastic net goes to the solvers of [`linear`](super::linear).
//! The others are here, and share one [`judge`]. A point x is W, row by row, and then b.

mod best;
mod blocks;
mod choice;
mod curvature;
mod dual;
mod jacobi;
mod judge;
mod multipliers;
mod passes;
mod point;
mod preconditioner;
mod ridge;
mod system;

use fenchel_core::SampleLoss;
use fenchel_kernels::{Columns, Design, Matrix};

use super::linear::spare_bytes;
use super::peers::{Extent, Peers};
use super::penalty::Regularizer;

/// The memory that an agent may always take for a Gram matrix and its factor.
const SHARED_GRAM_BYTES: usize = 128 << 20;

/// One model of the family.
#[derive(Clone, Copy)]
pub struct Family<'a> {
    design: &'a Design<'a>,
    /// The matrix as the caller has it, which may be better for reading rows.
    original: &'a Matrix<'a>,
    loss: &'a dyn SampleLoss,
    penalty: &'a Regularizer<'a>,
    /// The memory that caches may take.
    spare_bytes: usize,
    peers: Peers<'a>,
}

impl<'a> Family<'a> {
    /// The loss's weights must be those that the design was measured under, and `original` must
    /// have the design's entries.
    pub fn new(
        (design, original): (&'a Design<'a>, &'a Matrix<'a>),
        loss: &'a dyn SampleLoss,
        penalty: &'a Regularizer<'a>,
    ) -> Self {
        Self {
            design,
            original,
            loss,
            penalty,
            spare_bytes: spare_bytes(design.matrix(), false),
            peers: Peers::default(),
        }
    }

    /// The same model on the rows of all agents, under a design that was [measured](Design::of_shard) on them.
    pub fn among(self, peers: Peers<'a>) -> Self {
        let spare = |bytes: usize| (bytes / 8 * 3).max(SHARED_GRAM_BYTES);
        let spare_bytes =
            if peers.exist() { spare(peers.extent(self.original).bytes) } else { self.spare_bytes };
        Self { peers, spare_bytes, ..self }
    }

    /// The same model, as one of those that are solved at once on its matrix.
    pub fn sharing_memory(self) -> Self {
        // Peers take one model at a time.
        if self.peers.exist() {
            self
        } else {
            Self { spare_bytes: spare_bytes(self.design.matrix(), true), ..self }
        }
    }

    fn outputs(&self) -> usize {
        self.penalty.outputs
    }

    /// Whether the penalty is a ridge that leaves no coefficient free.
    fn is_all_ridge(&self) -> bool {
        let layout = self.penalty.layout;
        self.penalty.ridge().is_some_and(|l2| l2 > 0.0)
            && (0..layout.blocks()).all(|block| layout.weight(block) > 0.0)
    }

    /// What is known of all agents' rows together.
    fn extent(&self) -> Extent {
        self.peers.extent(self.design.matrix())
    }

    /// The number of own rows.
    fn rows(&self) -> usize {
        self.design.matrix().rows()
    }

    /// The feature at a position.
    fn feature(&self, position: usize) -> usize {
        self.penalty.layout.features()[position]
    }

    /// The unit at a position.
    fn unit(&self, position: usize) -> f64 {
        self.penalty.layout.unit_of(self.feature(position))
    }

    /// The size of the column that multiplies the penalty's argument at a position.
    fn size(&self, position: usize) -> f64 {
        self.design.norms()[self.feature(position)] / self.unit(position)
    }

    /// The positions of `blocks` whose columns vary.
    fn varying(&self, blocks: impl Iterator<Item = usize>) -> Vec<usize> {
        blocks
            .flat_map(|block| self.penalty.layout.positions(block))
            .filter(|&position| self.size(position) > 0.0)
            .collect()
    }

    /// The sizes of the columns at `positions`, and then that of the intercepts' or zero.
    fn norms(&self, positions: &[usize]) -> Vec<f64> {
        let norms = positions.iter().map(|&position| self.design.norms()[self.feature(position)]);
        norms.chain([f64::from(self.design.has_intercept())]).collect()
    }

    /// The means of the columns at `positions`.
    fn means(&self, positions: &[usize]) -> Vec<f64> {
        positions.iter().map(|&position| self.design.means()[self.feature(position)]).collect()
    }

    /// Calls `action` with the columns at `positions`.
    fn with_columns<R>(&self, positions: &[usize], action: impl FnOnce(Columns) -> R) -> R {
        let features: Vec<usize> =
            positions.iter().map(|&position| self.feature(position)).collect();
        self.design.columns().with_subset(&features, action)
    }

    /// Divides each row by the unit at its entry of `positions`. That takes the penalty's argument
    /// to the coefficients, and a gradient the other way.
    fn divide_by_units(&self, positions: impl IntoIterator<Item = usize>, rows: &mut [f64]) {
        for (position, row) in positions.into_iter().zip(rows.chunks_mut(self.outputs())) {
            let unit = self.unit(position);
            row.iter_mut().for_each(|entry| *entry /= unit);
        }
    }

    /// The inverse of [`Self::divide_by_units`].
    fn multiply_by_units(&self, positions: impl IntoIterator<Item = usize>, rows: &mut [f64]) {
        for (position, row) in positions.into_iter().zip(rows.chunks_mut(self.outputs())) {
            let unit = self.unit(position);
            row.iter_mut().for_each(|entry| *entry *= unit);
        }
    }

    /// The rows of `all` at `positions`.
    fn gather(&self, all: &[f64], positions: &[usize]) -> Vec<f64> {
        let outputs = self.outputs();
        let mut rows = Vec::with_capacity((positions.len() + 1) * outputs);
        positions
            .iter()
            .for_each(|position| rows.extend_from_slice(&all[position * outputs..][..outputs]));
        rows
    }

    /// Writes `rows` into `all` at `positions`.
    fn scatter(&self, rows: &[f64], positions: &[usize], all: &mut [f64]) {
        let outputs = self.outputs();
        for (row, position) in rows.chunks(outputs).zip(positions) {
            all[position * outputs..][..outputs].copy_from_slice(row);
        }
    }
}
