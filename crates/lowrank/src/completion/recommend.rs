//! The best columns of a row, among those that were not known.

use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};
use fenchel_core::{Control, Result};
use fenchel_kernels::vector::pieces;
use fenchel_kernels::{threads, vectorized};

use super::Model;
use crate::tall::{LANES, Tall};

/// The scores that a task holds at once stay in the second-level cache, where the rows allow.
const BLOCK_ENTRIES: usize = 1 << 16;
const BLOCK_ROWS: (usize, usize) = (8, 128);

/// One row's columns and their predicted entries, the best first.
pub type Recommendations = Vec<(u32, f64)>;

/// What every recommendation starts from.
#[derive(Clone, Debug)]
pub(super) struct Shelf {
    /// Where each row's known columns begin, and where the last end.
    starts: Vec<usize>,
    /// The columns' biases, with −∞ for one that has no known entry.
    biases: Vec<f64>,
}

impl Shelf {
    fn new(model: &Model) -> Self {
        let (mut starts, mut biases) = (vec![0], vec![f64::NEG_INFINITY; model.shape()[1]]);
        (0..model.shape()[0]).for_each(|i| starts.push(starts[i] + model.known_counts[i] as usize));
        model
            .known_columns
            .iter()
            .for_each(|&j| biases[j as usize] = model.biases()[1][j as usize]);
        Self { starts, biases }
    }
}

impl Model {
    /// Up to `count` columns for each of these `rows`, by the estimate before it is kept within the
    /// bounds; ties go to the earlier column. A row past the shape gets what suits anyone. A column
    /// with no known entry is never recommended. Only `control`'s threads and cancellation count.
    pub fn recommend(
        &self,
        rows: &[u32],
        count: usize,
        control: Control,
    ) -> Result<Vec<Recommendations>> {
        let (watch, [_, columns], rank) = (control.start()?, self.shape(), self.rank());
        let Shelf { starts, biases } = self.shelf.get_or_init(|| Shelf::new(self));
        let right = MatRef::from_row_major_slice(self.factors()[1], columns, rank).transpose();
        let block = (BLOCK_ENTRIES / columns).clamp(BLOCK_ROWS.0, BLOCK_ROWS.1);
        let work = rows.len().saturating_mul(columns);
        let task = |run: std::ops::Range<usize>| -> Result<Vec<Recommendations>> {
            let (mut scores, mut found) = (Vec::new(), Vec::with_capacity(run.len()));
            for rows in rows[run].chunks(block) {
                watch.check()?;
                let left = Tall::from_fn(rows.len(), rank, |i, k| {
                    *self.line(0, rows[i]).1.get(k).unwrap_or(&0.0)
                });
                scores.clear();
                rows.iter().for_each(|_| scores.extend_from_slice(biases));
                let out = MatMut::from_row_major_slice_mut(&mut scores, rows.len(), columns);
                matmul(out, Accum::Add, left.view().subcols(0, rank), right, 1.0, Par::Seq);
                for (&row, scores) in rows.iter().zip(scores.chunks_mut(columns)) {
                    let known = starts
                        .get(row as usize..row as usize + 2)
                        .map_or(0..0, |ends| ends[0]..ends[1]);
                    self.known_columns[known]
                        .iter()
                        .for_each(|&j| scores[j as usize] = f64::NEG_INFINITY);
                    let level = self.mean() + self.line(0, row).0;
                    let best = largest(scores, count).into_iter();
                    found.push(best.map(|(j, score)| (j, self.clipped(level + score))).collect());
                }
            }
            Ok(found)
        };
        let parts = threads::install(control.threads, work, || {
            threads::map(pieces(0..rows.len(), 8 * block), work, task)
        });
        Ok(parts.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }
}

/// The places and values of the `count` largest finite scores, in falling order.
fn largest(scores: &[f64], count: usize) -> Vec<(u32, f64)> {
    let order = |a: &(u32, f64), b: &(u32, f64)| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0));
    let (mut best, mut bar) = (Vec::new(), f64::NEG_INFINITY);
    vectorized!(_ => for (c, chunk) in scores.chunks(2 * LANES).enumerate() {
        if chunk.iter().fold(false, |any, &score| any | (score > bar)) {
            let places = ((c * 2 * LANES) as u32..).zip(chunk.iter().copied());
            best.extend(places.filter(|&(_, score)| score > bar));
            if best.len() / 2 > count {
                bar = best.select_nth_unstable_by(count, order).1.1;
                best.truncate(count + 1);
            }
        }
    });
    best.sort_unstable_by(order);
    best.truncate(count);
    best
}
