//! Weighted columns in single precision, for a model of the loss that need not be exact.

use std::ops::Range;

mod products;
use crate::memory::prefer_huge_pages;
use crate::simd::WIDTH;
use crate::vector::pieces;
use crate::{Columns, Order, threads, vectorized};

/// The rows and the columns that are converted at once.
const TILE: (usize, usize) = (256, 16);

/// Dense or sparse columns, one after another.
pub struct Panel {
    values: Vec<f32>,
    /// The row of each value, if the columns are sparse.
    places: Option<Vec<u32>>,
    starts: Vec<usize>,
}

impl Panel {
    /// The most rows of a sparse one.
    pub const MOST_SPARSE_ROWS: usize = u32::MAX as usize;

    /// One column, which is `first`.
    pub fn new(first: &[f64], is_sparse: bool) -> Self {
        let values = first.iter().map(|&value| value as f32).collect();
        Self {
            values,
            places: is_sparse.then(|| (0..first.len() as u32).collect()),
            starts: vec![0, first.len()],
        }
    }

    /// The number of columns.
    pub fn count(&self) -> usize {
        self.starts.len() - 1
    }

    /// Keeps the columns at the increasing positions `kept`.
    pub fn retain(&mut self, kept: &[usize]) {
        let mut starts = vec![0];
        for &k in kept {
            let (span, end) = (self.span(k), starts[starts.len() - 1]);
            if span.start != end {
                self.values.copy_within(span.clone(), end);
                self.places.iter_mut().for_each(|places| places.copy_within(span.clone(), end));
            }
            starts.push(end + span.len());
        }
        self.values.truncate(starts[kept.len()]);
        self.places.iter_mut().for_each(|places| places.truncate(starts[kept.len()]));
        self.starts = starts;
    }

    /// Copies in `columns`, with each entry times the factors of its row and of its column.
    pub fn append(&mut self, columns: Columns, by_row: &[f64], by_column: &[f64]) {
        if let (Some(sparse), Some(places)) = (columns.matrix.storage.as_sparse(), &mut self.places)
        {
            for ((&j, &centre), factor) in
                columns.indices.iter().zip(columns.centres).zip(by_column)
            {
                sparse.visit_line(j, centre, &mut |i, x| {
                    if by_row[i] > 0.0 {
                        places.push(i as u32);
                        self.values.push((x * factor * by_row[i]) as f32);
                    }
                });
                self.starts.push(self.values.len());
            }
            return;
        }
        let (rows, known) = (by_row.len(), self.values.len());
        self.starts.extend((1..=columns.count()).map(|k| known + k * rows));
        self.values.reserve(rows * columns.count());
        prefer_huge_pages(&self.values);
        self.values.resize(known + rows * columns.count(), 0.0);
        let tasks =
            pieces(0..columns.count(), TILE.1).zip(self.values[known..].chunks_mut(TILE.1 * rows));
        threads::map(tasks, 4 * columns.work(), |(group, out)| {
            let (part, mut tile) = (columns.slice(group.clone()), Vec::new());
            for run in pieces(0..rows, TILE.0) {
                part.pack(std::slice::from_ref(&run), &by_row[run.clone()], &mut tile);
                vectorized!(_ => for (k, (out, factor)) in out.chunks_mut(rows).zip(&by_column[group.clone()]).enumerate() {
                    let (out, round) = (out[run.clone()].iter_mut(), |(out, x): (&mut f32, &f64)| *out = (x * factor) as f32);
                    match columns.matrix.order() {
                        Order::ColumnMajor => out.zip(&tile[k * run.len()..]).for_each(round),
                        Order::RowMajor => out.zip(tile[k..].iter().step_by(group.len())).for_each(round),
                    }
                });
            }
        });
    }

    #[inline(always)]
    fn span(&self, k: usize) -> Range<usize> {
        self.starts[k]..self.starts[k + 1]
    }

    /// The rows and the entries of column `k`, if it is sparse.
    #[inline(always)]
    fn entries(&self, k: usize) -> Option<impl Iterator<Item = (usize, f64)>> {
        let places = self.places.as_ref()?[self.span(k)].iter().map(|&i| i as usize);
        Some(places.zip(self.values[self.span(k)].iter().map(|&x| f64::from(x))))
    }

    /// Σᵢ term(xᵢ, [aᵢ, …]) in `f64` for the column x at position `k`, where the term is zero if xᵢ is.
    #[inline(always)]
    pub fn sum<const N: usize>(
        &self,
        k: usize,
        vectors: [&[f64]; N],
        term: impl Fn(f64, [f64; N]) -> f64,
    ) -> f64 {
        if let Some(entries) = self.entries(k) {
            return entries.map(|(i, x)| term(x, vectors.map(|vector| vector[i]))).sum();
        }
        let (body, tail) = self.values[self.span(k)].as_chunks::<WIDTH>();
        vectorized!(_ => {
            let (mut sums, chunks) = ([0.0; WIDTH], vectors.map(|vector| &vector.as_chunks::<WIDTH>().0[..body.len()]));
            for (c, x) in body.iter().enumerate() {
                for lane in 0..WIDTH {
                    sums[lane] += term(f64::from(x[lane]), std::array::from_fn(|v| chunks[v][c][lane]));
                }
            }
            let rest = (WIDTH * body.len()..).zip(tail).map(|(i, &x)| term(f64::from(x), vectors.map(|vector| vector[i])));
            sums.iter().sum::<f64>() + rest.sum::<f64>()
        })
    }

    /// out ← out + a·x and weighted ← weighted + a·d∘x, for the column x at position `k`
    pub fn add_twice(&self, k: usize, a: f64, out: &mut [f64], d: &[f64], weighted: &mut [f64]) {
        if let Some(entries) = self.entries(k) {
            return entries.for_each(|(i, x)| {
                (out[i], weighted[i]) = (out[i] + a * x, weighted[i] + a * x * d[i])
            });
        }
        vectorized!(_ => for (((&x, out), d), weighted) in self.values[self.span(k)].iter().zip(out).zip(d).zip(weighted) {
            let change = a * f64::from(x);
            (*out, *weighted) = (*out + change, *weighted + change * d);
        });
    }
}
