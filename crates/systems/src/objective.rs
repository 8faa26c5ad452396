//! The gradient of a least-squares objective, by products with its operators.

use fenchel_core::Result;
use fenchel_kernels::{Real, array, memory};

use crate::block::Part;

/// What changes from one solve to the next.
#[derive(Clone, Copy)]
pub(crate) struct Data<'d, T> {
    pub linear: Option<&'d [T]>,
    pub targets: &'d [Vec<T>],
}

impl<'d, T> Data<'d, T> {
    pub const NONE: Self = Self { linear: None, targets: &[] };

    pub fn target(self, block: usize) -> Option<&'d [T]> {
        self.targets.get(block).map(Vec::as_slice).filter(|target| !target.is_empty())
    }
}

/// The blocks, and room for products with them.
pub(crate) struct Objective<'p, T: Real> {
    pub dimension: usize,
    pub parts: Vec<Part<'p, T>>,
    /// As long as the block with most rows.
    pub rows: Vec<T>,
    pub columns: Vec<T>,
}

/// The rows of each block that a route deals with apart.
pub(crate) trait Apart<T> {
    /// Whether any row of `block` is.
    fn has(&self, block: usize) -> bool;

    /// Takes from `residual` what it deals with, and says whether only zeros are left.
    fn take(&mut self, block: usize, residual: &mut [T]) -> bool;
}

impl<T: Real> Objective<'_, T> {
    pub fn allocate(&mut self) {
        if self.columns.is_empty() {
            self.rows = memory::zeros(self.parts.iter().map(|part| part.rows).max().unwrap_or(0));
            self.columns = memory::zeros(self.dimension);
        }
    }

    /// The cost of one product with each block.
    pub fn work(&self) -> usize {
        self.parts.iter().map(Part::work).fold(self.dimension, usize::saturating_add)
    }

    /// out ← c + Σ sLᵀW(t − Lx) − Σ sPx, the negative gradient at x, or at zero.
    pub fn descent(
        &mut self,
        data: Data<T>,
        x: Option<&[T]>,
        mut apart: Option<&mut dyn Apart<T>>,
        out: &mut [T],
    ) -> Result<()> {
        let mut sum = Sum { out, first: data.linear, is_started: false };
        for (block, part) in self.parts.iter().enumerate().filter(|(_, part)| part.scale > 0.0) {
            let (rows, target) = (&mut self.rows[..part.rows], data.target(block));
            let apart = apart.as_mut().filter(|apart| apart.has(block));
            let is_plain = part.weights.is_none() && apart.is_none();
            let mut scale = part.scale;
            // A target, or x itself, is read in place if nothing has to be done to it.
            let mut given = None;
            match (x, target.filter(|_| !part.is_hessian)) {
                (None, None) => continue,
                (None, Some(target)) if is_plain => given = Some(target),
                (None, Some(target)) => array::copy(rows, target),
                (Some(x), None) if is_plain => {
                    scale = -scale;
                    match part.operator {
                        Some(_) => part.forward(x, rows)?,
                        None => given = Some(x),
                    }
                }
                (Some(x), target) => {
                    part.forward(x, rows)?;
                    match target {
                        Some(target) => array::update(rows, [target], |z, [t]| t - z),
                        None => array::scale(rows, -1.0),
                    }
                }
            }
            if apart.is_some_and(|apart| apart.take(block, rows)) {
                continue;
            }
            if let Some(weights) = &part.weights {
                array::update(rows, [weights], |r, [w]| w * r);
            }
            let mut term = given.unwrap_or(rows);
            if part.operator.is_some() && !part.is_hessian {
                part.backward(term, &mut self.columns)?;
                term = &self.columns;
            }
            sum.add(scale, term);
        }
        sum.finish();
        Ok(())
    }
}

/// A sum whose first term overwrites the output, which saves a pass over it.
struct Sum<'s, T> {
    out: &'s mut [T],
    first: Option<&'s [T]>,
    is_started: bool,
}

impl<T: Real> Sum<'_, T> {
    fn add(&mut self, scale: f64, term: &[T]) {
        match (std::mem::replace(&mut self.is_started, true), self.first) {
            (true, _) => array::add(self.out, scale, term),
            (false, Some(first)) => {
                array::assign(self.out, [first, term], move |[c, t]| c + scale * t)
            }
            (false, None) => array::assign(self.out, [term], move |[t]| scale * t),
        }
    }

    fn finish(self) {
        match (self.is_started, self.first) {
            (true, _) => {}
            (false, Some(first)) => array::copy(self.out, first),
            (false, None) => self.out.fill(T::default()),
        }
    }
}
