use std::ops::Range;

use fenchel_core::{Entries, Magnitudes, Operator, OperatorForm, Result, Spectrum};
use fenchel_kernels::{Reading, Real, Scratch, array};

use super::{SharedOperator, check_shapes, magnitudes_of, names};
use crate::products::{magnitudes, product, products};
use crate::{spectra, triplets};

/// x ↦ (L₁x, L₂x, …)
#[derive(Clone)]
pub struct Stack<'a, T: Real> {
    blocks: Vec<SharedOperator<'a, T>>,
    images: Scratch<Vec<T>>,
}

impl<'a, T: Real> Stack<'a, T> {
    /// `blocks`, one above the other. They must take inputs of one length.
    pub fn new(blocks: impl Into<Vec<SharedOperator<'a, T>>>) -> Result<Self> {
        let blocks = blocks.into();
        check_shapes(&blocks, |one, other| one.1 == other.1)?;
        Ok(Self { blocks, images: Scratch::new() })
    }

    /// Each block with its rows.
    fn placed(&self) -> impl Iterator<Item = (&dyn Operator<T>, Range<usize>)> {
        self.blocks.iter().scan(0..0, |rows, block| {
            *rows = rows.end..rows.end + block.shape().0;
            Some((&**block as &dyn Operator<T>, rows.clone()))
        })
    }

    fn alone(&self) -> Option<&SharedOperator<'a, T>> {
        self.blocks.first().filter(|_| self.blocks.len() == 1)
    }

    fn product(&self, adjoint: bool, reading: Reading, x: &[T], out: &mut [T]) -> Result<()> {
        if !adjoint {
            return self
                .placed()
                .try_for_each(|(block, rows)| product(block, false, reading, x, &mut out[rows]));
        }
        self.images.with_slice(out.len(), |image| {
            for (k, (block, rows)) in self.placed().enumerate() {
                product(block, true, reading, &x[rows], if k == 0 { out } else { image })?;
                if k > 0 {
                    array::add(out, 1.0, image);
                }
            }
            Ok(())
        })
    }
}

impl<T: Real> Operator<T> for Stack<'_, T> {
    products!();

    fn name(&self) -> String {
        format!("Stack({})", names(&self.blocks, ", "))
    }

    fn shape(&self) -> (usize, usize) {
        (self.blocks.iter().map(|block| block.shape().0).sum(), self.blocks[0].shape().1)
    }

    fn is_trusted(&self) -> bool {
        self.blocks.iter().all(|block| block.is_trusted())
    }

    fn work(&self) -> usize {
        self.blocks.iter().map(|block| block.work() + block.shape().1).sum()
    }

    fn norm_bound(&self) -> Option<f64> {
        self.spectrum().as_ref().map(spectra::norm::<T>).or_else(|| {
            // Squared norms add up when all blocks but one stretch every direction alike.
            let is_uniform = |block: &&SharedOperator<T>| {
                block.spectrum().as_ref().and_then(spectra::level).is_some()
            };
            let add_up = self.blocks.iter().filter(is_uniform).count() + 1 >= self.blocks.len();
            self.blocks.iter().try_fold(0f64, |norm, block| {
                Some(norm.hypot(block.norm_bound().filter(|_| add_up)?))
            })
        })
    }

    fn frame_bound(&self) -> Option<f64> {
        self.alone()?.frame_bound()
    }

    fn spectrum(&self) -> Option<Spectrum> {
        let sum = self.blocks.iter().try_fold(spectra::uniform(0.0), |sum, block| {
            spectra::combine(&sum, &block.spectrum()?, |sum, term| sum + term)
        })?;
        Some(sum.eigenvalues.common().map_or(sum, spectra::uniform))
    }

    fn entries(&self) -> Option<Entries<'_>> {
        if let Some(block) = self.alone() {
            return block.entries();
        }
        let mut entries = Vec::new();
        for (block, rows) in self.placed() {
            let listed = triplets::listed(block)?.into_iter();
            entries.extend(listed.map(|(i, j, value)| (rows.start + i, j, value)));
        }
        Some(Entries::Triplets(entries))
    }

    fn form(&self) -> Option<OperatorForm> {
        self.alone()?.form()
    }

    fn as_magnitudes(&self) -> Option<&dyn Magnitudes<T>> {
        magnitudes_of(self, &self.blocks)
    }
}

magnitudes!(Stack<'_, T>);
