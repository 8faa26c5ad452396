//! Loops over some listed rows of a factor.

use fearless_simd::{f32x8, f64x4, prelude::*};
use fenchel_kernels::vectorized;

use crate::tall::{LANES, Tall};

/// The rows `places` of a factor.
#[derive(Clone, Copy)]
pub struct Gathered<'a> {
    pub factor: &'a Tall,
    pub places: &'a [usize],
}

impl Gathered<'_> {
    /// The product of each row with the padded `w`.
    pub fn dots(self, w: &[f64], out: &mut [f64]) {
        let ((groups, rest), (quads, singles)) =
            (self.places.as_chunks::<4>(), out.as_chunks_mut::<4>());
        vectorized!(simd => {
            for (places, out) in groups.iter().zip(quads) {
                *out = dots(simd, self.factor, places, w);
            }
            for (&place, out) in rest.iter().zip(singles) {
                [*out] = dots(simd, self.factor, &[place], w);
            }
        });
    }

    /// out ← out + Σ weight·row
    pub fn add_to(self, weights: &[f64], out: &mut [f64]) {
        let used = self.factor.columns().next_multiple_of(4);
        vectorized!(simd => for (run, out) in out[..used].chunks_mut(24).enumerate() {
            let out = out.as_chunks_mut().0;
            match out.len() {
                1 => self.add_run::<_, 1>(simd, 24 * run, weights, out),
                2 => self.add_run::<_, 2>(simd, 24 * run, weights, out),
                3 => self.add_run::<_, 3>(simd, 24 * run, weights, out),
                4 => self.add_run::<_, 4>(simd, 24 * run, weights, out),
                5 => self.add_run::<_, 5>(simd, 24 * run, weights, out),
                _ => self.add_run::<_, 6>(simd, 24 * run, weights, out),
            }
        });
    }

    #[inline(always)]
    fn add_run<S: Simd, const N: usize>(
        self,
        simd: S,
        first: usize,
        weights: &[f64],
        out: &mut [[f64; 4]],
    ) {
        let (entries, stride) = (&self.factor.padded()[first..], self.factor.stride());
        let mut sums = [f64x4::splat(simd, 0.0); N];
        for (&place, &weight) in self.places.iter().zip(weights) {
            let row = entries[place * stride..][..4 * N].as_chunks().0;
            for k in 0..N {
                sums[k] = f64x4::load_array(simd, row[k]).mul_add(weight, sums[k]);
            }
        }
        for k in 0..N {
            (f64x4::load_array(simd, out[k]) + sums[k]).store_array(&mut out[k]);
        }
    }

    /// out ← out + Σ weight·row∘row
    pub fn add_squares_to(self, weights: &[f64], out: &mut [f64]) {
        vectorized!(_ => for (&place, weight) in self.places.iter().zip(weights) {
            out.iter_mut().zip(self.factor.row(place)).for_each(|(out, h)| *out += weight * h * h);
        });
    }

    /// The lower triangle of out ← out + Σ root²·row·rowᵀ, in `f32`. `out` is square and padded.
    pub fn add_outer_to(self, roots: &[f64], scratch: &mut [[f32; LANES]], out: &mut [f32]) {
        let (stride, count) = (self.factor.stride(), self.places.len());
        let width = stride / LANES;
        vectorized!(simd => {
            let entries = self.factor.padded().as_chunks::<LANES>().0;
            for (block, scratch) in scratch.chunks_mut(count).take(width).enumerate() {
                for ((out, &place), &root) in scratch.iter_mut().zip(self.places).zip(roots) {
                    let row = entries[place * width + block];
                    for k in 0..LANES {
                        out[k] = (root * row[k]) as f32;
                    }
                }
            }
            let block = |index: usize| &scratch[index * count..][..count];
            for (down, out) in out.chunks_mut(LANES * stride).enumerate() {
                let (left, rows) = (block(down), self.factor.columns() - down * LANES);
                for across in (0..=down).step_by(2) {
                    let (first, out) = (block(across), &mut out[across * LANES..]);
                    if across == down {
                        add_outer::<_, 0, LANES, 1>(simd, left, [first], out, stride);
                        continue;
                    }
                    let pair = [first, block(across + 1)];
                    add_outer::<_, 0, 4, 2>(simd, left, pair, out, stride);
                    if rows > 4 {
                        add_outer::<_, 4, 4, 2>(simd, left, pair, out, stride);
                    }
                }
            }
        });
    }
}

#[inline(always)]
fn dots<S: Simd, const N: usize>(
    simd: S,
    factor: &Tall,
    places: &[usize; N],
    w: &[f64],
) -> [f64; N] {
    let w = &w.as_chunks::<4>().0[..factor.columns().div_ceil(4)];
    let (mut rows, mut sums, mut totals) = ([w; N], [f64x4::splat(simd, 0.0); N], [0.0; N]);
    for k in 0..N {
        rows[k] = &factor.row(places[k]).as_chunks().0[..w.len()];
    }
    for (c, own) in w.iter().enumerate() {
        let own = f64x4::load_array(simd, *own);
        for k in 0..N {
            sums[k] = f64x4::load_array(simd, rows[k][c]).mul_add(own, sums[k]);
        }
    }
    for k in 0..N {
        totals[k] = sums[k].reduce_sum();
    }
    totals
}

/// Adds Σⱼ leftⱼ·rightⱼᵀ to `out`, in so many `ROWS` from `FIRST` on.
#[inline(always)]
fn add_outer<S: Simd, const FIRST: usize, const ROWS: usize, const N: usize>(
    simd: S,
    left: &[[f32; LANES]],
    mut right: [&[[f32; LANES]]; N],
    out: &mut [f32],
    stride: usize,
) {
    right.iter_mut().for_each(|right| *right = &right[..left.len()]);
    let mut sums = [[f32x8::splat(simd, 0.0); N]; ROWS];
    for (j, left) in left.iter().enumerate() {
        for (n, right) in right.iter().enumerate() {
            let right = f32x8::load_array(simd, right[j]);
            for k in 0..ROWS {
                sums[k][n] = right.mul_add(left[FIRST + k], sums[k][n]);
            }
        }
    }
    for (k, sums) in sums.into_iter().enumerate() {
        for (n, sum) in sums.into_iter().enumerate() {
            let out = &mut out[(FIRST + k) * stride + n * LANES..][..LANES];
            (f32x8::from_slice(simd, out) + sum).store_slice(out);
        }
    }
}
