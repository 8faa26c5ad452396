//! x ≥ 0 and a flat set such as Σxᵢ = 1 are each unbounded, and bounded together. Neither can take
//! the slack alone. But if the flat set's dual variable can move in a direction whose entries are
//! all positive, it levers that of x ≥ 0 back into its domain.

use fenchel_core::Result;
use fenchel_kernels::{Real, array};

use crate::parts::{Part, Structure};

pub struct Lever<'p, T: Real> {
    pub part: Part<'p, T>,
    direction: Vec<T>,
    buffer: Vec<T>,
}

impl<'p, T: Real> Lever<'p, T> {
    pub fn find(structure: &Structure<'p, T>) -> Result<Option<Self>> {
        for &part in structure.parts.iter().filter(|part| part.is_flat() && !part.is_composed()) {
            let mut direction = vec![T::from_f64(1.0); part.length];
            part.function.as_conjugate().map(|set| set.project_dual(&mut direction)).transpose()?;
            if direction.iter().all(|entry| entry.to_f64() > 1e-3) {
                return Ok(Some(Self { part, direction, buffer: structure.zeros() }));
            }
        }
        Ok(None)
    }

    /// Moves enough from the `anchor`'s `dual` to the flat set's, which was `own` and becomes
    /// `levered`, that no entry of the first is too high.
    pub fn apply(
        &mut self,
        anchor: Part<T>,
        dual: &mut [T],
        own: &[T],
        levered: &mut [T],
    ) -> Result<()> {
        array::copy(&mut self.buffer, dual);
        anchor.function.as_conjugate().map(|f| f.project_dual(&mut self.buffer)).transpose()?;
        let needed = array::largest([dual, &self.buffer, &self.direction], |[u, allowed, d]| {
            (u - allowed) / d
        });
        let shift = needed * (1.0 + 4.0 * T::EPSILON);
        array::add(dual, -shift, &self.direction);
        array::assign(levered, [own, &self.direction], move |[u, d]| u + shift * d);
        Ok(())
    }
}
