//! In a problem in two blocks no term is on all the variables, so two take the slack on. The first
//! clears one block: it is a term on that block, or the equations if they hold the block as it is.
//! The second is a term on the other block, and also takes what the equations pass on.

use std::ops::Range;

use fenchel_core::Result;
use fenchel_kernels::{Real, array};

use crate::parts::{Half, Part, Structure};

pub struct Passage<'p, T: Real> {
    pub parts: [Part<'p, T>; 2],
    /// The block of each, which the first sees times `sign`.
    blocks: [Range<usize>; 2],
    sign: f64,
    buffer: Vec<T>,
}

impl<'p, T: Real> Passage<'p, T> {
    /// Those that end in a term of either block, among the terms that `can_take` any slack.
    pub fn find(structure: &Structure<'p, T>, can_take: &dyn Fn(Part<T>) -> bool) -> Vec<Self> {
        let anchor = |half: &Half| {
            let parts = half.bare_terms.iter().map(|&j| structure.parts[j]);
            parts.filter(|&part| can_take(part)).max_by_key(|p| p.properties.strong_convexity > 0.0)
        };
        let passage = |[from, to]: [&Half; 2]| {
            let (first, sign) = match from.sign {
                Some(sign) => (*structure.parts.last()?, sign),
                None => (anchor(from)?, 1.0),
            };
            let (parts, blocks) =
                ([first, anchor(to)?], [from.entries.clone(), to.entries.clone()]);
            Some(Self { parts, blocks, sign, buffer: structure.zeros() })
        };
        structure.halves.iter().flat_map(|[x, z]| [[x, z], [z, x]]).filter_map(passage).collect()
    }

    /// Writes the two terms' dual variables that leave nothing of the `slack`.
    pub fn apply(&mut self, duals: &[Vec<T>], slack: &[T], changed: &mut [Vec<T>]) -> Result<()> {
        let ([first, second], [from, to], sign) = (self.parts, self.blocks.clone(), self.sign);
        let change = &mut changed[first.index];
        array::assign(change, [&slack[from]], move |[r]| -sign * r);
        first
            .operator
            .map(|operator| operator.apply_adjoint(change, &mut self.buffer))
            .transpose()?;
        array::add(change, 1.0, &duals[first.index]);
        let given = [&duals[second.index], &slack[to.clone()], &self.buffer[to]];
        array::assign(&mut changed[second.index], given, |[u, r, passed]| u - r - passed);
        Ok(())
    }
}
