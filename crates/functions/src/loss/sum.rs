use std::ops::Range;

use fenchel_core::{Conjugate, Error, Function, Properties, Result, SampleLoss, Smooth};
use fenchel_kernels::vector::{pieces, sum};
use fenchel_kernels::{Real, threads, vectorized};

use super::ScalarLoss;

/// Samples in one thread's task, and in one buffer of terms.
const BAND: usize = 4096;
const TILE: usize = 256;

/// Σᵢ sᵢ ℓ(zᵢ, yᵢ), for targets y and weights s ≥ 0.
#[derive(Clone, Debug)]
pub struct SumOfLosses<L> {
    loss: L,
    targets: Vec<f64>,
    weights: Vec<f64>,
}

/// A sample without weight counts for nothing, even where its loss is infinite.
#[inline(always)]
fn weighted(weight: f64, value: f64) -> f64 {
    if weight > 0.0 { weight * value } else { 0.0 }
}

impl<L: ScalarLoss> SumOfLosses<L> {
    /// The sum over `targets`, with one weight each.
    pub fn new(loss: L, targets: Vec<f64>, weights: Vec<f64>) -> Result<Self> {
        if weights.len() != targets.len() {
            return Err(Error::invalid(
                "weights",
                format!("has {} entries for {} targets", weights.len(), targets.len()),
            ));
        }
        Ok(Self { loss, targets, weights })
    }

    fn work(samples: usize) -> usize {
        samples * if L::QUADRATIC { 3 } else { 24 }
    }

    /// Σᵢ sᵢ·term(aᵢ, bᵢ, yᵢ, sᵢ)
    #[inline(always)]
    fn total<T: Real>(
        &self,
        a: &[T],
        b: &[T],
        term: impl Fn(f64, f64, f64, f64) -> f64 + Sync + Copy,
    ) -> f64 {
        let band = |rows: Range<usize>| -> f64 {
            let mut terms = [0.0; TILE];
            let tiles = pieces(rows, TILE).map(|rows| {
                let terms = &mut terms[..rows.len()];
                let (a, b, y, s) = (&a[rows.clone()], &b[rows.clone()], &self.targets[rows.clone()], &self.weights[rows]);
                vectorized!(_ => for ((((out, a), b), &y), &s) in terms.iter_mut().zip(a).zip(b).zip(y).zip(s) {
                    *out = weighted(s, term(a.to_f64(), b.to_f64(), y, s));
                });
                sum(terms)
            });
            tiles.sum()
        };
        sum(&threads::map(pieces(0..a.len(), BAND), Self::work(a.len()), band))
    }

    fn value_and_slopes<T: Real>(&self, first: usize, z: &[T], slopes: &mut [T]) -> f64 {
        let bands = z.chunks(BAND).zip(slopes.chunks_mut(BAND)).enumerate();
        let values = threads::map(bands, Self::work(z.len()), |(band, (z, slopes))| {
            let (mut terms, mut total) = ([0.0; TILE], 0.0);
            for (tile, (z, slopes)) in z.chunks(TILE).zip(slopes.chunks_mut(TILE)).enumerate() {
                let start = first + band * BAND + tile * TILE;
                let (terms, y, s) =
                    (&mut terms[..z.len()], &self.targets[start..], &self.weights[start..]);
                vectorized!(_ => for ((((term, slope), z), &y), &s) in terms.iter_mut().zip(slopes).zip(z).zip(y).zip(s) {
                    let z = z.to_f64();
                    let (value, derivative) = (self.loss.value(z, y), self.loss.slope(z, y));
                    (*term, *slope) = (weighted(s, value), T::from_f64(weighted(s, derivative)));
                });
                total += sum(terms);
            }
            total
        });
        sum(&values)
    }
}

impl<T: Real, L: ScalarLoss> Function<T> for SumOfLosses<L> {
    fn dimension(&self) -> Option<usize> {
        Some(self.targets.len())
    }

    fn value(&self, z: &[T]) -> Result<f64> {
        Ok(self.total(
            z,
            z,
            #[inline(always)]
            |z, _, y, _| self.loss.value(z, y),
        ))
    }

    fn name(&self) -> String {
        "SumOfLosses".into()
    }

    fn properties(&self) -> Properties {
        let lightest = self.weights.iter().copied().reduce(f64::min).unwrap_or(0.0);
        let curvature = if L::QUADRATIC { self.loss.curvature(0.0, 1.0) } else { 0.0 };
        let strong_convexity = curvature * lightest.max(0.0);
        let coercive = strong_convexity > 0.0;
        Properties {
            convex: true,
            strong_convexity,
            indicator: false,
            bounded_below: true,
            coercive,
            opaque: false,
        }
    }

    fn as_smooth(&self) -> Option<&dyn Smooth<T>> {
        Some(self)
    }

    fn as_conjugate(&self) -> Option<&dyn Conjugate<T>> {
        Some(self)
    }

    fn as_sample_loss(&self) -> Option<&dyn SampleLoss> {
        Some(self)
    }
}

impl<T: Real, L: ScalarLoss> Smooth<T> for SumOfLosses<L> {
    fn gradient(&self, z: &[T], gradient: &mut [T]) -> Result<f64> {
        Ok(self.value_and_slopes(0, z, gradient))
    }

    fn lipschitz(&self) -> Option<f64> {
        Some(L::CURVATURE_BOUND? * self.weights.iter().copied().fold(0.0, f64::max))
    }
}

impl<T: Real, L: ScalarLoss> Conjugate<T> for SumOfLosses<L> {
    fn conjugate(&self, u: &[T]) -> Result<f64> {
        if u.iter().zip(&self.weights).any(|(u, &s)| s == 0.0 && u.to_f64() != 0.0) {
            return Ok(f64::INFINITY);
        }
        Ok(self.total(
            u,
            u,
            #[inline(always)]
            |u, _, y, s| self.loss.conjugate(u / s, y),
        ))
    }
}

impl<L: ScalarLoss> SampleLoss for SumOfLosses<L> {
    fn slopes(&self, first: usize, z: &[f64], slopes: &mut [f64]) -> f64 {
        self.value_and_slopes(first, z, slopes)
    }

    fn curvatures(&self, z: &[f64], curvatures: &mut [f64]) {
        let bands = pieces(0..z.len(), BAND).zip(curvatures.chunks_mut(BAND));
        threads::map(bands, Self::work(z.len()), |(rows, out)| {
            let (z, y, s) = (&z[rows.clone()], &self.targets[rows.clone()], &self.weights[rows]);
            vectorized!(_ => for (((out, &z), &y), &s) in out.iter_mut().zip(z).zip(y).zip(s) {
                *out = weighted(s, self.loss.curvature(z, y));
            });
        });
    }

    fn young_gap(&self, z: &[f64], dual: &[f64], scale: f64) -> f64 {
        self.total(
            z,
            dual,
            #[inline(always)]
            move |z, u, y, s| self.loss.young_gap(z, scale * u / s, y),
        )
        .abs()
    }

    fn sensitivity(&self, z: &[f64]) -> f64 {
        let squares = self.total(
            z,
            z,
            #[inline(always)]
            |z, _, y, _| {
                let size = self.loss.slope(z, y).abs() + self.loss.curvature(z, y) * z.abs();
                size * size
            },
        );
        squares.sqrt()
    }

    fn is_quadratic(&self) -> bool {
        L::QUADRATIC
    }

    fn attains_zero(&self) -> bool {
        L::ATTAINS_ZERO
    }
}
