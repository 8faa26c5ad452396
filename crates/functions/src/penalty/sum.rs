use fenchel_core::{
    Conjugate, CoordinatePenalty, Error, Function, Interval, Piece, Properties, Prox, Result,
};
use fenchel_kernels::vector::pieces;
use fenchel_kernels::{Real, vectorized};

use super::ScalarPenalty;

/// Σⱼ ωⱼ g(σⱼxⱼ) over the leading entries of x; any others, such as an intercept, are free.
#[derive(Clone, Copy, Debug)]
pub struct SumOfPenalties<'a, P> {
    penalty: P,
    penalized: usize,
    weights: Option<&'a [f64]>,
    units: Option<&'a [f64]>,
}

impl<'a, P: ScalarPenalty> SumOfPenalties<'a, P> {
    /// The sum over the first `penalized` entries, with the weights ω in [0, ∞] and the units
    /// σ > 0 that are given; the default for both is one.
    pub fn new(
        penalty: P,
        penalized: usize,
        weights: Option<&'a [f64]>,
        units: Option<&'a [f64]>,
    ) -> Result<Self> {
        for (name, values) in [("penalty_weights", weights), ("units", units)] {
            if let Some(values) = values.filter(|values| values.len() != penalized) {
                return Err(Error::invalid(
                    name,
                    format!("has {} entries for {penalized} features", values.len()),
                ));
            }
        }
        if let Some((j, weight)) = weights
            .into_iter()
            .flatten()
            .enumerate()
            .find(|(_, weight)| weight.is_nan() || **weight < 0.0)
        {
            return Err(Error::invalid(
                "penalty_weights",
                format!("must be at least 0, but entry {j} is {weight}"),
            ));
        }
        Ok(Self { penalty, penalized, weights, units })
    }

    #[inline(always)]
    fn at(&self, j: usize) -> P {
        match (self.weights, self.units) {
            (None, None) => self.penalty,
            (weights, units) => self.penalty.rescaled(
                weights.map_or(1.0, |weights| weights[j]),
                units.map_or(1.0, |units| units[j]),
            ),
        }
    }

    fn total<T: Real>(&self, x: &[T], term: impl Fn(P, f64) -> f64) -> f64 {
        x.iter().take(self.penalized).enumerate().map(|(j, t)| term(self.at(j), t.to_f64())).sum()
    }
}

impl<T: Real, P: ScalarPenalty> Function<T> for SumOfPenalties<'_, P> {
    fn dimension(&self) -> Option<usize> {
        None
    }

    fn value(&self, x: &[T]) -> Result<f64> {
        Ok(self.total(x, P::value))
    }

    fn name(&self) -> String {
        "SumOfPenalties".into()
    }

    /// Entries past the penalized ones are free, so it need not grow in every direction.
    fn properties(&self) -> Properties {
        Properties { convex: true, bounded_below: true, ..Properties::default() }
    }

    fn as_prox(&self) -> Option<&dyn Prox<T>> {
        Some(self)
    }

    fn as_conjugate(&self) -> Option<&dyn Conjugate<T>> {
        Some(self)
    }

    fn as_coordinate_penalty(&self) -> Option<&dyn CoordinatePenalty> {
        Some(self)
    }
}

impl<T: Real, P: ScalarPenalty> Prox<T> for SumOfPenalties<'_, P> {
    fn prox(&self, v: &mut [T], step: f64) -> Result<()> {
        vectorized!(_ => for (j, v) in v.iter_mut().take(self.penalized).enumerate() {
            *v = T::from_f64(self.at(j).prox(v.to_f64(), step));
        });
        Ok(())
    }
}

impl<T: Real, P: ScalarPenalty> Conjugate<T> for SumOfPenalties<'_, P> {
    fn conjugate(&self, u: &[T]) -> Result<f64> {
        let free_entries_vanish = u.iter().skip(self.penalized).all(|u| u.to_f64() == 0.0);
        Ok(if free_entries_vanish { self.total(u, P::conjugate) } else { f64::INFINITY })
    }
}

impl<P: ScalarPenalty> CoordinatePenalty for SumOfPenalties<'_, P> {
    fn penalized(&self) -> usize {
        self.penalized
    }

    fn value_at(&self, j: usize, t: f64) -> f64 {
        self.at(j).value(t)
    }

    fn prox_at(&self, j: usize, v: f64, step: f64) -> f64 {
        self.at(j).prox(v, step)
    }

    fn conjugate_at(&self, j: usize, u: f64) -> f64 {
        self.at(j).conjugate(u)
    }

    fn conjugate_domain_at(&self, j: usize) -> Interval {
        self.at(j).conjugate_domain()
    }

    fn subgradients_at(&self, j: usize, t: f64) -> Interval {
        self.at(j).subgradients(t)
    }

    fn piece_at(&self, j: usize, t: f64) -> Option<Piece> {
        self.at(j).piece(t)
    }

    fn violations(&self, gradient: &[f64], norms: &[f64], reach: f64, found: &mut Vec<usize>) {
        found.clear();
        // Violations are rare, so a SIMD test passes over most blocks whole.
        vectorized!(_ => for block in pieces(0..self.penalized, 64) {
            let mut marks = 0u64;
            for (k, (&gradient, &norm)) in gradient[block.clone()].iter().zip(&norms[block.clone()]).enumerate() {
                let excess = self.at(block.start + k).subgradients(0.0).excess(-gradient);
                let is_content = excess + reach * norm < 0.0;
                marks |= u64::from(!is_content) << k;
            }
            while marks != 0 {
                found.push(block.start + marks.trailing_zeros() as usize);
                marks &= marks - 1;
            }
        });
    }
}
