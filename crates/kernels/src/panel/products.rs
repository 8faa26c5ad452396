//! Products of a few columns with a few vectors, all in `f32`. The vectors lie one after another,
//! and the small operand has a row for each column.

use std::ops::Range;

use fearless_simd::{f32x16, prelude::*};

use super::Panel;
use crate::vectorized;

const LANES: usize = 16;

/// The products of `one` with each of `others`.
#[inline(always)]
fn dots<S: Simd, const N: usize>(simd: S, one: &[f32], others: [&[f32]; N]) -> [f32; N] {
    let ((body, tail), mut sums) = (one.as_chunks::<LANES>(), [f32x16::splat(simd, 0.0); N]);
    let chunks = others.map(|other| &other.as_chunks::<LANES>().0[..body.len()]);
    for (c, own) in body.iter().enumerate() {
        let own = f32x16::load_array(simd, *own);
        for k in 0..N {
            sums[k] = f32x16::load_array(simd, chunks[k][c]).mul_add(own, sums[k]);
        }
    }
    let mut totals = [0.0; N];
    for k in 0..N {
        totals[k] = sums[k].reduce_sum();
        for (a, b) in tail.iter().zip(&others[k][LANES * body.len()..]) {
            totals[k] += a * b;
        }
    }
    totals
}

/// out ← out + Σ factorsₖ·linesₖ
#[inline(always)]
fn combine<S: Simd, const N: usize>(
    simd: S,
    factors: [f32; N],
    lines: [&[f32]; N],
    out: &mut [f32],
) {
    let (body, tail) = out.as_chunks_mut::<LANES>();
    let (done, chunks) =
        (LANES * body.len(), lines.map(|line| &line.as_chunks::<LANES>().0[..body.len()]));
    for (c, out) in body.iter_mut().enumerate() {
        let mut sum = f32x16::load_array(simd, *out);
        for k in 0..N {
            sum = f32x16::load_array(simd, chunks[k][c])
                .mul_add(f32x16::splat(simd, factors[k]), sum);
        }
        sum.store_array(out);
    }
    for k in 0..N {
        for (out, x) in tail.iter_mut().zip(&lines[k][done..]) {
            *out += factors[k] * x;
        }
    }
}

/// Evaluates the body for runs of `$n` items from `$first` on, which fit registers and cover `$count`.
macro_rules! in_runs {
    ($count:expr, |$first:ident, $n:ident| $body:expr) => {{
        let mut $first = 0;
        while $first < $count {
            $first += match $count - $first {
                1 => in_runs!(1, $n, $body),
                2 | 4 => in_runs!(2, $n, $body),
                3 | 6 => in_runs!(3, $n, $body),
                _ => in_runs!(5, $n, $body),
            };
        }
    }};
    ($length:literal, $n:ident, $body:expr) => {{
        const $n: usize = $length;
        $body;
        $n
    }};
}

impl Panel {
    #[inline(always)]
    fn column(&self, k: usize) -> &[f32] {
        &self.values[self.span(k)]
    }

    /// out ← XᵀU, for `columns` and the vectors U of `rows` entries each
    pub fn correlate(&self, columns: Range<usize>, (u, rows): (&[f32], usize), out: &mut [f32]) {
        let width = out.len() / columns.len();
        if let Some(places) = &self.places {
            for (k, out) in columns.zip(out.chunks_exact_mut(width)) {
                let (places, values) =
                    (places[self.span(k)].as_chunks::<4>(), self.column(k).as_chunks::<4>());
                for (out, u) in out.iter_mut().zip(u.chunks_exact(rows)) {
                    // Four sums, so that an addition need not wait for the one before.
                    let mut sums = [0.0; 4];
                    for (i, x) in places.0.iter().zip(values.0) {
                        (0..4).for_each(|lane| sums[lane] += x[lane] * u[i[lane] as usize]);
                    }
                    places.1.iter().zip(values.1).for_each(|(&i, x)| sums[0] += x * u[i as usize]);
                    *out = (sums[0] + sums[1]) + (sums[2] + sums[3]);
                }
            }
            return;
        }
        // Either operand may be the single line, whose loads the others share.
        let (count, all) = if width == 1 {
            (columns.len(), &self.values[self.starts[columns.start]..])
        } else {
            (width, u)
        };
        vectorized!(simd => for (k, out) in columns.clone().zip(out.chunks_exact_mut(count)) {
            let one = if width == 1 { &u[..rows] } else { self.column(k) };
            in_runs!(count, |first, N| {
                let others = std::array::from_fn(#[inline(always)] |at| &all[(first + at) * rows..][..rows]);
                out[first..][..N].copy_from_slice(&dots::<_, N>(simd, one, others));
            });
        });
    }

    /// Z ← Z + XW, for `columns` and the vectors Z of `rows` entries each
    pub fn add(&self, columns: Range<usize>, w: &[f32], (z, rows): (&mut [f32], usize)) {
        let width = w.len() / columns.len();
        if let Some(places) = &self.places {
            for (k, w) in columns.zip(w.chunks_exact(width)) {
                for (w, z) in w.iter().zip(z.chunks_exact_mut(rows)).filter(|(w, _)| **w != 0.0) {
                    places[self.span(k)]
                        .iter()
                        .zip(self.column(k))
                        .for_each(|(&i, x)| z[i as usize] += w * x);
                }
            }
            return;
        }
        let all = &self.values[self.starts[columns.start]..];
        vectorized!(simd => for (output, z) in z.chunks_exact_mut(rows).take(width).enumerate() {
            in_runs!(columns.len(), |first, N| {
                let factors = std::array::from_fn(#[inline(always)] |at| w[(first + at) * width + output]);
                let lines = std::array::from_fn(#[inline(always)] |at| &all[(first + at) * rows..][..rows]);
                combine::<_, N>(simd, factors, lines, z);
            });
        });
    }
}
