//! One line's ridge regression on the other side's factors, by conjugate gradients (Takács, Pilászy
//! and Tikk, 2011).
//!
//! The gradient is taken in `f64`. The correction is found in `f32`, on a packed copy of the rows
//! that the line meets, so its rounding slows the sweeps at most, and never limits their accuracy.

use fearless_simd::{f32x8, f64x4, prelude::*};
use fenchel_kernels::simd::prefetch;

use crate::tall::{LANES, Tall};

/// Entries that are taken together, so that their sums do not wait for one another.
const TILE: usize = 4;
const PREFETCHED_TILES: usize = 5;
const MOST_STEPS: usize = 8;
/// The steps end when this share of the squared gradient is left.
const LEFT_OVER: f32 = 0.02;

type Lanes = [f32; LANES];

/// ½Σ(y − aᵀx)² + ½Σ ridgeₖxₖ², over some rows a of a tall matrix, and the space to solve it in.
pub struct Ridge {
    pub ridge: Vec<f64>,
    /// The preconditioner: about the inverse of each curvature, and zero where x is held.
    pub scales: Vec<f64>,
    downhill: Vec<f64>,
    nothing: Vec<f64>,
    panel: Vec<[Lanes; TILE]>,
    tiles: usize,
    /// The ridge, the scales, the correction, the gradient that is left, the direction and its image.
    singles: [Vec<Lanes>; 6],
}

impl Ridge {
    pub fn new(stride: usize) -> Self {
        let [ridge, scales, downhill, nothing] = [(); 4].map(|()| vec![0.0; stride]);
        let singles = [(); 6].map(|()| vec![[0.0; LANES]; stride / LANES]);
        Self { ridge, scales, downhill, nothing, panel: Vec::new(), tiles: 0, singles }
    }

    /// Takes a row at `places` for each y = `values` − `mean`; further places are the next line's,
    /// to be fetched. Returns the sum of squared errors at x, and the squared length of the gradient
    /// under the preconditioner.
    #[inline(always)]
    pub fn measure<S: Simd>(
        &mut self,
        simd: S,
        x: &[f64],
        tall: &Tall,
        (places, values): (&[u32], &[f64]),
        mean: f64,
    ) -> (f64, f64) {
        let width = x.len() / LANES;
        self.tiles = values.len().div_ceil(TILE);
        if self.panel.len() < self.tiles * width {
            self.panel.resize(self.tiles * width, Default::default());
        }
        for (k, out) in self.downhill.iter_mut().enumerate() {
            *out = -self.ridge[k] * x[k];
        }
        let downhill = &mut self.downhill.as_chunks_mut::<4>().0[..2 * width];
        let (x, mut errors) = (&x.as_chunks::<4>().0[..2 * width], 0.0);
        for (t, packed) in self.panel.chunks_exact_mut(width).take(self.tiles).enumerate() {
            for &later in places.iter().skip((t + PREFETCHED_TILES) * TILE).take(TILE) {
                (0..width)
                    .for_each(|c| prefetch(tall.padded(), (later as usize * width + c) * LANES));
            }
            let mut rows = [&self.nothing.as_chunks::<4>().0[..2 * width]; TILE];
            let mut residuals = [0.0; TILE];
            for e in 0..TILE {
                if let Some(value) = values.get(t * TILE + e) {
                    rows[e] = &tall.row(places[t * TILE + e] as usize).as_chunks().0[..2 * width];
                    residuals[e] = value - mean;
                }
            }
            let mut sums = [f64x4::splat(simd, 0.0); TILE];
            for (c, x) in x.iter().enumerate() {
                for e in 0..TILE {
                    let a = f64x4::load_array(simd, rows[e][c]);
                    sums[e] = a.mul_add(f64x4::load_array(simd, *x), sums[e]);
                    packed[c / 2][e].as_chunks_mut().0[c % 2] = rows[e][c].map(|a| a as f32);
                }
            }
            for e in 0..TILE {
                residuals[e] -= sums[e].reduce_sum();
            }
            errors += residuals.iter().map(|r| r * r).sum::<f64>();
            for (c, out) in downhill.iter_mut().enumerate() {
                let mut sum = f64x4::load_array(simd, *out);
                for e in 0..TILE {
                    let a = f64x4::load_array(simd, rows[e][c]);
                    sum = a.mul_add(f64x4::splat(simd, residuals[e]), sum);
                }
                *out = sum.into();
            }
        }
        let mut slope = f64x4::splat(simd, 0.0);
        for (g, scale) in downhill.iter().zip(self.scales.as_chunks::<4>().0) {
            let g = f64x4::load_array(simd, *g);
            slope = (g * g).mul_add(f64x4::load_array(simd, *scale), slope);
        }
        (errors, slope.reduce_sum())
    }

    /// Moves the x that was measured, with this `slope`, by `relaxation` times its correction.
    #[inline(always)]
    pub fn improve<S: Simd>(&mut self, simd: S, x: &mut [f64], slope: f64, relaxation: f64) {
        let [ridge, scales, correction, left, direction, image] = &mut self.singles;
        let (size, load) = (slope.sqrt(), |lanes: &Lanes| f32x8::load_array(simd, *lanes));
        for (out, from, factor) in [
            (&mut *ridge, &self.ridge, 1.0),
            (scales, &self.scales, 1.0),
            (left, &self.downhill, size.recip()),
        ] {
            out.as_flattened_mut()
                .iter_mut()
                .zip(from)
                .for_each(|(out, t)| *out = (factor * t) as f32);
        }
        correction.fill([0.0; LANES]);
        direction.fill([0.0; LANES]);
        let (width, mut square, mut momentum) = (image.len(), 1.0, 0.0);
        for _ in 0..MOST_STEPS {
            for c in 0..width {
                let p = load(&scales[c]) * load(&left[c]) + load(&direction[c]) * momentum;
                (direction[c], image[c]) = (p.into(), (load(&ridge[c]) * p).into());
            }
            add_normal_product(simd, &self.panel[..self.tiles * width], direction, image);
            let mut curvature = f32x8::splat(simd, 0.0);
            (0..width).for_each(|c| curvature += load(&direction[c]) * load(&image[c]));
            let length = square / curvature.reduce_sum();
            if !(length > 0.0 && length.is_finite()) {
                break;
            }
            let mut next = f32x8::splat(simd, 0.0);
            for c in 0..width {
                correction[c] = (load(&correction[c]) + load(&direction[c]) * length).into();
                let g = load(&left[c]) - load(&image[c]) * length;
                (left[c], next) = (g.into(), next + g * g * load(&scales[c]));
            }
            (momentum, square) = (next.reduce_sum() / square, next.reduce_sum());
            if square <= LEFT_OVER {
                break;
            }
        }
        let moves = x.iter_mut().zip(correction.as_flattened());
        moves.for_each(|(x, &change)| *x += relaxation * size * f64::from(change));
    }
}

/// out ← out + AᵀAp
#[inline(always)]
fn add_normal_product<S: Simd>(simd: S, panel: &[[Lanes; TILE]], p: &[Lanes], out: &mut [Lanes]) {
    for tile in panel.chunks_exact(p.len()) {
        let mut sums = [f32x8::splat(simd, 0.0); TILE];
        for (rows, p) in tile.iter().zip(p) {
            for e in 0..TILE {
                sums[e] =
                    f32x8::load_array(simd, rows[e]).mul_add(f32x8::load_array(simd, *p), sums[e]);
            }
        }
        for sum in &mut sums {
            *sum = f32x8::splat(simd, sum.reduce_sum());
        }
        for (rows, out) in tile.iter().zip(out.iter_mut()) {
            let mut sum = f32x8::load_array(simd, rows[0]) * sums[0];
            for e in 1..TILE {
                sum = f32x8::load_array(simd, rows[e]).mul_add(sums[e], sum);
            }
            *out = (sum + f32x8::load_array(simd, *out)).into();
        }
    }
}
