//! SIMD loops over the contiguous lines of a dense matrix, be they its rows or its columns.
//!
//! Centres are subtracted entry by entry. That is free while the loop waits for memory, and keeps
//! every digit of a column that lies far from zero.

use fearless_simd::prelude::*;

use super::{Moments, Reading};
use crate::simd::{Lanes, WIDTH, chunks, load, splat};
use crate::{Real, vectorized};

/// Lines read together: they share the loads of the vector, and keep more memory requests open.
const GROUP: usize = 4;

/// What to subtract from the entries of some lines.
pub(crate) trait Centres: Copy {
    /// The centre that a whole line shares, if lines are columns.
    #[inline(always)]
    fn of_line(self, _line: usize) -> f64 {
        0.0
    }

    /// The centres of the first `length` entries of any line, if lines are rows.
    #[inline(always)]
    fn of_entries(&self, _length: usize) -> Option<&[f64]> {
        None
    }

    /// Which function of the centred entries counts.
    #[inline(always)]
    fn reading(self) -> Reading {
        Reading::Signed
    }
}

/// One centre for each line.
#[derive(Clone, Copy)]
pub(super) struct PerLine<'a>(pub &'a [f64]);

/// One centre for each place in a line.
#[derive(Clone, Copy)]
pub(super) struct PerEntry<'a>(pub &'a [f64]);

impl Centres for () {}

impl Centres for Reading {
    #[inline(always)]
    fn reading(self) -> Reading {
        self
    }
}

impl Centres for PerLine<'_> {
    #[inline(always)]
    fn of_line(self, line: usize) -> f64 {
        self.0[line]
    }
}

impl Centres for PerEntry<'_> {
    #[inline(always)]
    fn of_entries(&self, length: usize) -> Option<&[f64]> {
        Some(&self.0[..length])
    }
}

/// `N` centred lines of one known length, which lets loops drop their bounds checks.
struct Group<'a, T, const N: usize> {
    numbers: [usize; N],
    lines: [&'a [T]; N],
    line_centres: [f64; N],
    entry_centres: Option<&'a [f64]>,
    reading: Reading,
}

impl<'a, T: Real, const N: usize> Group<'a, T, N> {
    /// The lines `first`, `first + spacing`, and so on. Far apart, each continues a stream of its
    /// own from group to group, which the prefetcher follows even when lines are short.
    #[inline(always)]
    fn new<'l: 'a>(
        line: &impl Fn(usize) -> &'l [T],
        centres: &'a impl Centres,
        first: usize,
        spacing: usize,
        length: usize,
    ) -> Self {
        let mut group = Self {
            numbers: [0; N],
            lines: [&[]; N],
            line_centres: [0.0; N],
            entry_centres: centres.of_entries(length),
            reading: centres.reading(),
        };
        for k in 0..N {
            let number = first + k * spacing;
            (group.numbers[k], group.lines[k], group.line_centres[k]) =
                (number, &line(number)[..length], centres.of_line(number));
        }
        group
    }

    #[inline(always)]
    fn entry(&self, k: usize, i: usize) -> f64 {
        let centre = self.entry_centres.map_or(self.line_centres[k], |centres| centres[i]);
        self.reading.of(self.lines[k][i].to_f64() - centre)
    }

    #[inline(always)]
    fn lanes<S: Simd>(&self, simd: S, k: usize, chunk: usize) -> Lanes<S> {
        let centres = match self.entry_centres {
            Some(centres) => load(simd, &centres.as_chunks().0[chunk]),
            None => splat(simd, self.line_centres[k]),
        };
        let entries = load(simd, &self.lines[k].as_chunks().0[chunk]) - centres;
        match self.reading {
            Reading::Signed => entries,
            Reading::Absolute => entries.abs(),
            Reading::Squared => entries * entries,
        }
    }

    #[inline(always)]
    fn dots<S: Simd>(&self, simd: S, v: &[f64], out: &mut [f64]) {
        let (body, count) = (v.as_chunks().0, v.len() / WIDTH);
        let mut sums = [splat(simd, 0.0); N];
        #[expect(clippy::needless_range_loop, reason = "one index serves every line")]
        for chunk in 0..count {
            let v = load(simd, &body[chunk]);
            for (k, sum) in sums.iter_mut().enumerate() {
                *sum = self.lanes(simd, k, chunk).mul_add(v, *sum);
            }
        }
        for (k, sum) in sums.into_iter().enumerate() {
            let mut sum = sum.reduce_sum();
            for (i, v) in (count * WIDTH..).zip(&v[count * WIDTH..]) {
                sum += self.entry(k, i) * v;
            }
            out[self.numbers[k]] += sum;
        }
    }

    #[inline(always)]
    fn combine<S: Simd>(&self, simd: S, factors: &[f64], out: &mut [f64]) {
        let mut a = [0.0; N];
        for (a, &number) in a.iter_mut().zip(&self.numbers) {
            *a = factors[number];
        }
        let count = out.len() / WIDTH;
        let (body, tail) = out.as_chunks_mut();
        #[expect(clippy::needless_range_loop, reason = "one index serves every line")]
        for chunk in 0..count {
            let mut sum = load(simd, &body[chunk]);
            for (k, &a) in a.iter().enumerate() {
                sum = self.lanes(simd, k, chunk).mul_add(splat(simd, a), sum);
            }
            sum.store_array(&mut body[chunk]);
        }
        for (i, out) in (count * WIDTH..).zip(tail) {
            for (k, a) in a.iter().enumerate() {
                *out += a * self.entry(k, i);
            }
        }
    }

    #[inline(always)]
    fn add_moments(
        &self,
        weights: &[f64],
        probe: &[f64],
        first: &mut [f64],
        second: &mut [f64],
        probed: &mut [f64],
    ) {
        let (width, mut factors) = (self.lines[0].len(), [(0.0, 0.0); N]);
        for (factors, &row) in factors.iter_mut().zip(&self.numbers) {
            *factors = (weights[row], probe[row]);
        }
        let (first, second, probed) =
            (&mut first[..width], &mut second[..width], &mut probed[..width]);
        for j in 0..width {
            let mut sums =
                Moments { pivot: 0.0, first: first[j], second: second[j], probe: probed[j] };
            for (k, &(weight, probe)) in factors.iter().enumerate() {
                sums.add(self.entry(k, j), weight, probe);
            }
            (first[j], second[j], probed[j]) = (sums.first, sums.second, sums.probe);
        }
    }
}

/// outₖ ← outₖ + (line(k) − centres)·v
pub(crate) fn dots<'a, T: Real>(
    line: impl Fn(usize) -> &'a [T],
    centres: impl Centres,
    v: &[f64],
    out: &mut [f64],
) {
    vectorized!(simd => {
        let groups = out.len() / GROUP;
        for first in 0..groups {
            Group::<T, GROUP>::new(&line, &centres, first, groups, v.len()).dots(simd, v, out);
        }
        for last in groups * GROUP..out.len() {
            Group::<T, 1>::new(&line, &centres, last, 0, v.len()).dots(simd, v, out);
        }
    });
}

/// out ← out + Σₖ aₖ(line(k) − centres)
pub(crate) fn combine<'a, T: Real>(
    line: impl Fn(usize) -> &'a [T],
    centres: impl Centres,
    a: &[f64],
    out: &mut [f64],
) {
    vectorized!(simd => {
        let groups = a.len() / GROUP;
        for first in 0..groups {
            Group::<T, GROUP>::new(&line, &centres, first, groups, out.len()).combine(simd, a, out);
        }
        for last in groups * GROUP..a.len() {
            Group::<T, 1>::new(&line, &centres, last, 0, out.len()).combine(simd, a, out);
        }
    });
}

/// (column − centre)·v, for the v whose chunks and last entries `whole` and `single` make.
#[inline(always)]
fn dot_with<S: Simd, T: Real>(
    simd: S,
    (column, centre): (&[T], f64),
    mut whole: impl FnMut(usize) -> Lanes<S>,
    mut single: impl FnMut(usize) -> f64,
) -> f64 {
    // A column on its own needs several sums, so that an addition need not wait for the last.
    let (count, mut sums) = (column.len() / (GROUP * WIDTH), [splat(simd, 0.0); GROUP]);
    let entries = chunks(column, column.len() / WIDTH);
    for first in (0..count).map(|round| GROUP * round) {
        for (k, sum) in (first..).zip(&mut sums) {
            *sum = (load(simd, &entries[k]) - splat(simd, centre)).mul_add(whole(k), *sum);
        }
    }
    let mut sum = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    for (k, entries) in entries.iter().enumerate().skip(GROUP * count) {
        sum = (load(simd, entries) - splat(simd, centre)).mul_add(whole(k), sum);
    }
    let mut total = sum.reduce_sum();
    for (i, entry) in column.iter().enumerate().skip(WIDTH * entries.len()) {
        total += (entry.to_f64() - centre) * single(i);
    }
    total
}

/// (column − centre)·v
pub(super) fn column_dot<T: Real>(column: (&[T], f64), v: &[f64]) -> f64 {
    vectorized!(simd => {
        let body = chunks(v, column.0.len() / WIDTH);
        dot_with(simd, column, #[inline(always)] |k| load(simd, &body[k]), |i| v[i])
    })
}

/// v ← v + a·(`moved` − its centre), and the same product with that.
pub(super) fn add_then_dot<T: Real>(
    (moved, centre): (&[T], f64),
    a: f64,
    column: (&[T], f64),
    v: &mut [f64],
) -> f64 {
    vectorized!(simd => {
        let count = column.0.len() / WIDTH;
        let (entries, (body, tail)) = (chunks(moved, count), v.as_chunks_mut());
        let body = &mut body[..count];
        dot_with(
            simd,
            column,
            #[inline(always)]
            |k| {
                let entries = load(simd, &entries[k]) - splat(simd, centre);
                let sum = entries.mul_add(splat(simd, a), load(simd, &body[k]));
                sum.store_array(&mut body[k]);
                sum
            },
            |i| {
                tail[i % WIDTH] += a * (moved[i].to_f64() - centre);
                tail[i % WIDTH]
            },
        )
    })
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
    let pivots: Vec<f64> = pivots.iter().map(|pivot| pivot.to_f64()).collect();
    let (width, centres) = (pivots.len(), PerEntry(&pivots));
    let mut sums = [(); 3].map(|()| vec![0.0; width]);
    vectorized!(_ => {
        let groups = weights.len() / GROUP;
        let [first, second, probed] = &mut sums;
        for start in 0..groups {
            Group::<T, GROUP>::new(&row, &centres, start, groups, width).add_moments(weights, probe, first, second, probed);
        }
        for last in groups * GROUP..weights.len() {
            Group::<T, 1>::new(&row, &centres, last, 0, width).add_moments(weights, probe, first, second, probed);
        }
    });
    for (j, out) in out.iter_mut().enumerate() {
        *out =
            Moments { pivot: pivots[j], first: sums[0][j], second: sums[1][j], probe: sums[2][j] };
    }
}
