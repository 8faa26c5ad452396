//! Maps and reductions on slices.

use std::ops::Range;

use fearless_simd::prelude::*;

use crate::simd::{WIDTH, chunks, load, splat};
use crate::{threads, vectorized};

/// Σ aᵢbᵢ
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    assert_eq!(a.len(), b.len());
    vectorized!(simd => {
        let pairs = a.len() / (2 * WIDTH);
        let (a_chunks, b_chunks) = (chunks(a, 2 * pairs), chunks(b, 2 * pairs));
        let (mut even, mut odd) = (splat(simd, 0.0), splat(simd, 0.0));
        for (a, b) in a_chunks.chunks_exact(2).zip(b_chunks.chunks_exact(2)) {
            even = load(simd, &a[0]).mul_add(load(simd, &b[0]), even);
            odd = load(simd, &a[1]).mul_add(load(simd, &b[1]), odd);
        }
        let mut total = (even + odd).reduce_sum();
        for i in 2 * WIDTH * pairs..a.len() {
            total += a[i] * b[i];
        }
        total
    })
}

/// Σ aᵢ
pub fn sum(values: &[f64]) -> f64 {
    sum_of(values, |value| value)
}

/// Σ |aᵢ|
pub fn absolute_sum(values: &[f64]) -> f64 {
    sum_of(values, f64::abs)
}

fn sum_of(values: &[f64], term: impl Fn(f64) -> f64 + Copy) -> f64 {
    // Halving keeps the rounding error from growing with the length.
    if values.len() > 1024 {
        let (head, tail) = values.split_at(values.len() / 2);
        return sum_of(head, term) + sum_of(tail, term);
    }
    vectorized!(simd => {
        let (body, tail) = values.as_chunks::<WIDTH>();
        let mut total = splat(simd, 0.0);
        for chunk in body {
            total += load(simd, &chunk.map(term));
        }
        total.reduce_sum() + tail.iter().map(|&value| term(value)).sum::<f64>()
    })
}

/// The sum of each column of a row-major array of this `width`.
pub fn column_sums(values: &[f64], width: usize) -> Vec<f64> {
    let rows = values.len() / width;
    if width == 1 {
        return vec![sum(values)];
    }
    if rows > 128 {
        let (head, tail) = values.split_at(rows / 2 * width);
        let mut sums = column_sums(head, width);
        axpy(1.0, &column_sums(tail, width), &mut sums);
        return sums;
    }
    let mut sums = vec![0.0; width];
    vectorized!(_ => for row in values.chunks_exact(width) {
        sums.iter_mut().zip(row).for_each(|(sum, value)| *sum += value);
    });
    sums
}

/// Adds `shifts` to each row of a row-major array as wide as that.
pub fn shift_rows(values: &mut [f64], shifts: &[f64]) {
    match shifts {
        [shift] => values.iter_mut().for_each(|value| *value += shift),
        _ => values
            .chunks_mut(shifts.len())
            .for_each(|row| row.iter_mut().zip(shifts).for_each(|(value, shift)| *value += shift)),
    }
}

/// Lets `map` change each column of a row-major array of this `width`, given its number, at a cost of
/// `work` each.
pub fn map_columns(
    values: &mut [f64],
    width: usize,
    work: usize,
    map: impl Fn(usize, &mut [f64]) + Sync,
) {
    let columns = threads::map(0..width, width * work, |k| {
        let mut column: Vec<f64> = values.iter().skip(k).step_by(width).copied().collect();
        map(k, &mut column);
        column
    });
    for (k, column) in columns.into_iter().enumerate() {
        values.iter_mut().skip(k).step_by(width).zip(column).for_each(|(old, new)| *old = new);
    }
}

/// y ← y + a·x
pub fn axpy(a: f64, x: &[f64], y: &mut [f64]) {
    assert_eq!(x.len(), y.len());
    vectorized!(_ => {
        for (y, x) in y.iter_mut().zip(x) {
            *y += a * x;
        }
    });
}

/// The entries of `values` at `indices`.
pub fn gather<T: Copy>(values: &[T], indices: &[usize]) -> Vec<T> {
    indices.iter().map(|&index| values[index]).collect()
}

/// Those of the increasing `positions` that are less than `limit`.
pub fn below(positions: &[usize], limit: usize) -> &[usize] {
    &positions[..positions.partition_point(|&position| position < limit)]
}

/// Cuts `range` into consecutive pieces of `size`; the last may be shorter.
pub fn pieces(range: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    let end = range.end;
    range.step_by(size).map(move |start| start..end.min(start + size))
}

/// Cuts `values` into consecutive slices of the given lengths.
pub(crate) fn split<T>(
    mut values: &mut [T],
    lengths: impl IntoIterator<Item = usize>,
) -> impl Iterator<Item = &mut [T]> {
    lengths.into_iter().map(move |length| {
        let (head, tail) = std::mem::take(&mut values).split_at_mut(length);
        values = tail;
        head
    })
}

/// At most `count` places in an array of this `length`, by golden steps that no row length shares.
pub fn scattered(length: usize, count: usize) -> impl Iterator<Item = usize> {
    (0..length.min(count)).map(move |k| match length <= count {
        true => k,
        false => ((k as f64 * 0.618_033_988_749_895).fract() * length as f64) as usize,
    })
}
