//! The unfolded problem: ½xᵀPx + qᵀx + Σ ramps(Lx). The entries of all ramps lie end to end.

use std::ops::Range;
use std::sync::Arc;

use fenchel_core::Operator;
use fenchel_kernels::{Reading, array};

use super::curve::Curve;
use super::stored::Stored;

/// Rows Lx, and the ramps on them.
pub struct Block<'p> {
    /// `None` is the identity.
    pub operator: Option<Arc<Stored<'p>>>,
    pub rows: usize,
    /// Where the entries of each ramp lie.
    pub ramps: Vec<Range<usize>>,
    /// The term that it comes from, unless it bounds extra variables alone.
    pub part: Option<usize>,
    /// Makes the rows from the term's argument. `None` is the identity.
    pub inner: Option<Stored<'p>>,
}

#[derive(Default)]
pub struct Model<'p> {
    /// The length of x with the extra variables that follow it.
    pub size: usize,
    pub blocks: Vec<Block<'p>>,
    pub hessians: Vec<Arc<Stored<'p>>>,
    pub linear: Vec<f64>,
    pub low: Vec<f64>,
    pub high: Vec<f64>,
    pub centre: Vec<f64>,
    pub compliance: Vec<f64>,
    /// Each has a ramp without bounds, which is kept tangent to it.
    pub curves: Vec<Curve<'p>>,
    /// Work space, each as long as any block, argument or x.
    pub spare: [Vec<f64>; 3],
}

impl Block<'_> {
    /// out ← the sum of `entries` over its ramps
    pub fn total(&self, entries: &[f64], out: &mut [f64]) {
        array::copy(out, &entries[self.ramps[0].clone()]);
        self.ramps[1..].iter().for_each(|ramp| array::add(out, 1.0, &entries[ramp.clone()]));
    }

    /// out ← out + Mᵀ(that sum), for a `reading` of some operator M on its rows.
    fn add_pulled(
        &self,
        operator: Option<&Stored>,
        reading: Reading,
        entries: &[f64],
        out: &mut [f64],
        [rows, columns]: [&mut [f64]; 2],
    ) {
        let total = match &self.ramps[..] {
            [only] => &entries[only.clone()],
            _ => {
                self.total(entries, &mut rows[..self.rows]);
                &rows[..self.rows]
            }
        };
        match operator {
            Some(operator) => {
                operator.multiply(true, reading, total, &mut columns[..out.len()]);
                array::add(out, 1.0, &columns[..out.len()]);
            }
            None => array::add(out, 1.0, total),
        }
    }
}

impl Model<'_> {
    /// The cost of one product with every operator.
    pub fn work(&self) -> usize {
        let operators = self.blocks.iter().flat_map(|block| &block.operator).chain(&self.hessians);
        operators.map(|operator| operator.work()).sum()
    }

    /// entries ← Lx under every ramp, for a `reading` of L.
    pub fn push(&self, reading: Reading, x: &[f64], entries: &mut [f64]) {
        for Block { operator, ramps, .. } in &self.blocks {
            match operator {
                Some(operator) => {
                    operator.multiply(false, reading, x, &mut entries[ramps[0].clone()])
                }
                None => array::copy(&mut entries[ramps[0].clone()], x),
            }
            ramps[1..].iter().for_each(|ramp| entries.copy_within(ramps[0].clone(), ramp.start));
        }
    }

    /// out ← out + ΣLᵀ·entries, for a `reading` of L.
    pub fn add_pulled(&mut self, reading: Reading, entries: &[f64], out: &mut [f64]) {
        let [rows, columns, _] = &mut self.spare;
        for block in &self.blocks {
            block.add_pulled(block.operator.as_deref(), reading, entries, out, [rows, columns]);
        }
    }

    /// out ← out + Px
    pub fn add_curvature(&mut self, x: &[f64], out: &mut [f64]) {
        let product = &mut self.spare[0][..self.size];
        for hessian in &self.hessians {
            hessian.multiply(false, Reading::Signed, x, product);
            array::add(out, 1.0, product);
        }
    }

    /// out ← out + Px + ΣLᵀu
    pub fn add_forces(&mut self, x: &[f64], dual: &[f64], out: &mut [f64]) {
        self.add_curvature(x, out);
        self.add_pulled(Reading::Signed, dual, out);
    }

    /// The dual variable of a term whose argument has `length` entries, if it has rows.
    pub fn dual_of(&mut self, part: usize, length: usize, dual: &[f64]) -> Option<&[f64]> {
        let [rows, columns, total] = &mut self.spare;
        let mut blocks = self.blocks.iter().filter(|block| block.part == Some(part)).peekable();
        blocks.peek()?;
        total[..length].fill(0.0);
        for block in blocks {
            block.add_pulled(
                block.inner.as_ref(),
                Reading::Signed,
                dual,
                &mut total[..length],
                [rows, columns],
            );
        }
        Some(&total[..length])
    }
}
