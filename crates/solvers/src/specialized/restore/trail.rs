//! How far a primal and a dual vector move, judged by a sample of their entries.

use fenchel_kernels::vector::scattered;

use crate::splitting::Movement;

const SAMPLES: usize = 2048;

/// The samples of both, as they were last seen.
pub struct Trail([Vec<f64>; 2]);

impl Default for Trail {
    fn default() -> Self {
        Self([(); 2].map(|()| Vec::with_capacity(SAMPLES)))
    }
}

/// A vector's length, and its entries.
pub type Probe<'v> = (usize, &'v dyn Fn(usize) -> f64);

impl Trail {
    /// The distances since the last call, unless this is the first.
    pub fn follow(&mut self, primal: Probe, dual: Probe) -> Option<Movement> {
        let is_first = self.0[0].is_empty();
        let mut distance = |k: usize, (length, entry): Probe| {
            self.0[k].resize(length.min(SAMPLES), 0.0);
            let pairs = self.0[k].iter_mut().zip(scattered(length, SAMPLES).map(entry));
            let squares: f64 =
                pairs.map(|(kept, now)| (now - std::mem::replace(kept, now)).powi(2)).sum();
            (squares * length as f64 / length.min(SAMPLES) as f64).sqrt()
        };
        Some(Movement { primal: distance(0, primal), dual: distance(1, dual) })
            .filter(|_| !is_first)
    }
}
