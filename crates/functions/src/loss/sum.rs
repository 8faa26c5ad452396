use std::ops::Range;

use fenchel_core::{
    Bend, Conjugate, Error, Function, Interval, Properties, Result, RowLoss, RowRamp, SampleLoss,
    Smooth,
};
use fenchel_kernels::memory::prefetch;
use fenchel_kernels::vector::{pieces, sum};
use fenchel_kernels::{Real, threads, vectorized};

use super::{ScalarLoss, weighted};

/// Samples in one thread's task, and in one buffer of terms.
const BAND: usize = 4096;
const TILE: usize = 256;

/// Σᵢ sᵢ ℓ(zᵢ, yᵢ), for targets y and weights s ≥ 0.
#[derive(Clone, Debug)]
pub struct SumOfLosses<L> {
    loss: L,
    targets: Vec<f64>,
    weights: Vec<f64>,
    outputs: usize,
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
        Ok(Self { loss, targets, weights, outputs: 1 })
    }

    /// The same sum, seen as one over rows of this many `outputs`, which share their weight.
    pub fn in_rows_of(self, outputs: usize) -> Self {
        Self { outputs, ..self }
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
        (L::BEND != Bend::Kinked).then_some(self)
    }

    fn as_conjugate(&self) -> Option<&dyn Conjugate<T>> {
        Some(self)
    }

    fn as_sample_loss(&self) -> Option<&dyn SampleLoss> {
        (L::BEND != Bend::Kinked && self.outputs == 1).then_some(self)
    }
}

impl<T: Real, L: ScalarLoss> Smooth<T> for SumOfLosses<L> {
    fn gradient(&self, z: &[T], gradient: &mut [T]) -> Result<f64> {
        Ok(self.value_and_slopes(0, z, gradient))
    }

    fn lipschitz(&self) -> Option<f64> {
        Some(self.loss.curvature_bound()? * self.weights.iter().copied().fold(0.0, f64::max))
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

impl<L: ScalarLoss> RowLoss for SumOfLosses<L> {
    fn outputs(&self) -> usize {
        self.outputs
    }

    fn slopes_at(&self, row: usize, z: &[f64], slopes: &mut [f64]) {
        for ((i, &z), slope) in (row * self.outputs..).zip(z).zip(slopes) {
            *slope = weighted(self.weights[i], self.loss.slope(z, self.targets[i]));
        }
    }

    fn announce(&self, row: usize) {
        prefetch(&self.targets, row * self.outputs);
        prefetch(&self.weights, row * self.outputs);
    }

    fn curvature_bound_at(&self, row: usize) -> Option<f64> {
        let weight = self.weights[row * self.outputs];
        if weight > 0.0 { Some(weight * self.loss.curvature_bound()?) } else { Some(0.0) }
    }
}

impl<L: ScalarLoss> SampleLoss for SumOfLosses<L> {
    fn bend(&self) -> Bend {
        L::BEND
    }

    fn slopes(&self, first: usize, z: &[f64], slopes: &mut [f64]) -> f64 {
        self.value_and_slopes(first * self.outputs, z, slopes)
    }

    fn curvatures(&self, z: &[f64], damping: f64, curvatures: &mut [f64]) {
        let bands = pieces(0..z.len(), BAND).zip(curvatures.chunks_mut(BAND));
        threads::map(bands, Self::work(z.len()), |(rows, out)| {
            let (z, y, s) = (&z[rows.clone()], &self.targets[rows.clone()], &self.weights[rows]);
            vectorized!(_ => for (((out, &z), &y), &s) in out.iter_mut().zip(z).zip(y).zip(s) {
                *out = weighted(s, self.loss.damped_curvature(z, y, damping));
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
                // A smoothly bent loss takes e^z, which is rounded at z = 0 too.
                let reach = if L::BEND == Bend::Smooth { z.abs().max(1.0) } else { z.abs() };
                let size = self.loss.slope(z, y).abs() + self.loss.curvature(z, y) * reach;
                size * size
            },
        );
        squares.sqrt()
    }

    fn attains_zero(&self) -> bool {
        L::ATTAINS_ZERO
            || self
                .targets
                .iter()
                .zip(&self.weights)
                .all(|(&y, &s)| s == 0.0 || self.loss.attains_zero(y))
    }

    fn smoothed(&self, dual: &[f64], compliance: f64) -> Option<Box<dyn SampleLoss + '_>> {
        self.loss.smoothed(&self.targets, &self.weights, dual, compliance)
    }

    fn ramp_at(&self, row: usize) -> Option<RowRamp> {
        let (RowRamp { slopes, centre, compliance }, s) =
            (self.loss.ramp(self.targets[row])?, self.weights[row]);
        let slopes = Interval { low: weighted(s, slopes.low), high: weighted(s, slopes.high) };
        Some(RowRamp { slopes, centre, compliance: if s > 0.0 { compliance / s } else { 0.0 } })
    }
}
