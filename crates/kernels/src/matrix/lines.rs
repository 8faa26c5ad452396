//! SIMD loops over the contiguous lines of a dense matrix, be they its rows or its columns.
//!
//! Centres are subtracted entry by entry. That is free while the loop waits for memory, and keeps
//! every digit of a column that lies far from zero.

use fearless_simd::prelude::*;

use super::Moments;
use crate::simd::{Lanes, WIDTH, chunks, load, splat};
use crate::{Real, vectorized};

/// Lines read together: they share the loads of the vector, and keep more memory requests open.
const GROUP: usize = 4;

/// What to subtract from the entries of some lines.
pub(crate) trait Centres: Copy {
    fn scalar(self, line: usize, entry: usize) -> f64;
    fn lanes<S: Simd>(self, simd: S, line: usize, chunk: usize) -> Lanes<S>;
}

/// One centre for each line: the lines are columns.
#[derive(Clone, Copy)]
pub(super) struct PerLine<'a>(pub &'a [f64]);

/// One centre for each place in a line: the lines are rows.
#[derive(Clone, Copy)]
pub(super) struct PerEntry<'a>(pub &'a [f64]);

/// Nothing to subtract.
impl Centres for () {
    #[inline(always)]
    fn scalar(self, _: usize, _: usize) -> f64 {
        0.0
    }

    #[inline(always)]
    fn lanes<S: Simd>(self, simd: S, _: usize, _: usize) -> Lanes<S> {
        splat(simd, 0.0)
    }
}

impl Centres for PerLine<'_> {
    #[inline(always)]
    fn scalar(self, line: usize, _: usize) -> f64 {
        self.0[line]
    }

    #[inline(always)]
    fn lanes<S: Simd>(self, simd: S, line: usize, _: usize) -> Lanes<S> {
        splat(simd, self.0[line])
    }
}

impl Centres for PerEntry<'_> {
    #[inline(always)]
    fn scalar(self, _: usize, entry: usize) -> f64 {
        self.0[entry]
    }

    #[inline(always)]
    fn lanes<S: Simd>(self, simd: S, _: usize, chunk: usize) -> Lanes<S> {
        load(simd, &self.0.as_chunks().0[chunk])
    }
}

/// outₖ ← outₖ + (line(k) − centres)·v
pub(super) fn dots<'a, T: Real>(
    line: impl Fn(usize) -> &'a [T],
    centres: impl Centres,
    v: &[f64],
    out: &mut [f64],
) {
    vectorized!(simd => {
        let (groups, rest) = out.as_chunks_mut::<GROUP>();
        for (group, out) in groups.iter_mut().enumerate() {
            dot_group(simd, &line, GROUP * group, centres, v, out);
        }
        for (k, out) in rest.iter_mut().enumerate() {
            dot_group(simd, &line, GROUP * groups.len() + k, centres, v, std::array::from_mut(out));
        }
    });
}

#[inline(always)]
fn dot_group<'a, S: Simd, T: Real, const N: usize>(
    simd: S,
    line: &impl Fn(usize) -> &'a [T],
    first: usize,
    centres: impl Centres,
    v: &[f64],
    out: &mut [f64; N],
) {
    let count = v.len() / WIDTH;
    let lines: [&[T]; N] = std::array::from_fn(|k| &line(first + k)[..v.len()]);
    let mut sums = [splat(simd, 0.0); N];
    for (chunk, v) in chunks(v, count).iter().enumerate() {
        let v = load(simd, v);
        for k in 0..N {
            let x =
                load(simd, &chunks(lines[k], count)[chunk]) - centres.lanes(simd, first + k, chunk);
            sums[k] = x.mul_add(v, sums[k]);
        }
    }
    for k in 0..N {
        let mut sum = sums[k].reduce_sum();
        for (i, v) in v.iter().enumerate().skip(count * WIDTH) {
            sum += (lines[k][i].to_f64() - centres.scalar(first + k, i)) * v;
        }
        out[k] += sum;
    }
}

/// out ← out + Σₖ aₖ(line(k) − centres)
pub(crate) fn combine<'a, T: Real>(
    line: impl Fn(usize) -> &'a [T],
    centres: impl Centres,
    a: &[f64],
    out: &mut [f64],
) {
    vectorized!(simd => {
        let (groups, rest) = a.as_chunks::<GROUP>();
        for (group, a) in groups.iter().enumerate() {
            combine_group(simd, &line, GROUP * group, centres, *a, out);
        }
        for (k, a) in rest.iter().enumerate() {
            combine_group(simd, &line, GROUP * groups.len() + k, centres, [*a], out);
        }
    });
}

#[inline(always)]
fn combine_group<'a, S: Simd, T: Real, const N: usize>(
    simd: S,
    line: &impl Fn(usize) -> &'a [T],
    first: usize,
    centres: impl Centres,
    a: [f64; N],
    out: &mut [f64],
) {
    let lines: [&[T]; N] = std::array::from_fn(|k| &line(first + k)[..out.len()]);
    let (body, tail) = out.as_chunks_mut();
    let count = body.len();
    for (chunk, out) in body.iter_mut().enumerate() {
        let mut sum = load(simd, out);
        for k in 0..N {
            let x =
                load(simd, &chunks(lines[k], count)[chunk]) - centres.lanes(simd, first + k, chunk);
            sum = x.mul_add(splat(simd, a[k]), sum);
        }
        sum.store_array(out);
    }
    for (i, out) in (count * WIDTH..).zip(tail) {
        for k in 0..N {
            *out += a[k] * (lines[k][i].to_f64() - centres.scalar(first + k, i));
        }
    }
}

/// The moments of one contiguous column.
pub(super) fn column_moments<T: Real>(
    column: &[T],
    pivot: f64,
    weights: &[f64],
    probe: &[f64],
) -> Moments {
    vectorized!(simd => {
        let count = column.len() / WIDTH;
        let [mut first, mut second, mut probed] = [splat(simd, 0.0); 3];
        for ((x, s), u) in chunks(column, count).iter().zip(chunks(weights, count)).zip(chunks(probe, count)) {
            let x = load(simd, x) - splat(simd, pivot);
            let weighted = x * load(simd, s);
            first += weighted;
            second = weighted.mul_add(x, second);
            probed = x.mul_add(load(simd, u), probed);
        }
        let mut moments = Moments { pivot, first: first.reduce_sum(), second: second.reduce_sum(), probe: probed.reduce_sum() };
        for i in count * WIDTH..column.len() {
            moments.add(column[i].to_f64(), weights[i], probe[i]);
        }
        moments
    })
}

/// The moments of the columns that cross contiguous rows.
pub(super) fn row_moments<'a, T: Real>(
    row: impl Fn(usize) -> &'a [T],
    pivots: &[T],
    weights: &[f64],
    probe: &[f64],
    out: &mut [Moments],
) {
    let width = pivots.len();
    let [mut first, mut second, mut probed] = [(); 3].map(|()| vec![0.0; width]);
    vectorized!(_ => {
        let (first, second, probed) = (&mut first[..width], &mut second[..width], &mut probed[..width]);
        for start in (0..weights.len()).step_by(GROUP) {
            // Past the end the last row is read again, with no weight.
            let rows: [&[T]; GROUP] = std::array::from_fn(|k| &row((start + k).min(weights.len() - 1))[..width]);
            let padded = |v: &[f64]| -> [f64; GROUP] { std::array::from_fn(|k| *v.get(start + k).unwrap_or(&0.0)) };
            let (s, u) = (padded(weights), padded(probe));
            for j in 0..width {
                let mut sums = Moments { pivot: pivots[j].to_f64(), first: first[j], second: second[j], probe: probed[j] };
                for k in 0..GROUP {
                    sums.add(rows[k][j].to_f64(), s[k], u[k]);
                }
                (first[j], second[j], probed[j]) = (sums.first, sums.second, sums.probe);
            }
        }
    });
    for (j, out) in out.iter_mut().enumerate() {
        *out = Moments {
            pivot: pivots[j].to_f64(),
            first: first[j],
            second: second[j],
            probe: probed[j],
        };
    }
}
