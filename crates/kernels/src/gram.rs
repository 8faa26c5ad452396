//! Weighted Gram matrices XᵀDX, grown a few columns at a time.

use std::ops::Range;

use faer::linalg::matmul::triangular::{BlockStructure, matmul};
use faer::prelude::*;
use faer::{Accum, Par};

use crate::vector::{axpy, pieces, sum};
use crate::{Columns, Interrupted, Square, Stop, threads};

/// Rows in a packed panel, and the most columns in one: a panel stays in the second-level cache.
const DEPTH: usize = 256;
const TILE: usize = 240;
/// The matrix product is fastest on multiples of this many rows.
const KERNEL_ROWS: usize = 12;
/// Multiply-adds of a matrix product that take as long as streaming one entry from memory.
const PRODUCTS_PER_ENTRY: usize = 9;

/// Runs of consecutive rows, with the square root of each row's weight, cut into panels.
pub struct WeightedRows {
    panels: Vec<Panel>,
    count: usize,
    total: f64,
}

#[derive(Default)]
struct Panel {
    runs: Vec<Range<usize>>,
    roots: Vec<f64>,
    /// Subtracted from each weighted row, unless empty.
    offsets: Vec<f64>,
}

impl Panel {
    fn pack<'b>(&self, columns: Columns, buffer: &'b mut Vec<f64>) -> MatRef<'b, f64> {
        let mut block = columns.pack(&self.runs, &self.roots, buffer);
        if !self.offsets.is_empty() {
            block -= MatRef::from_column_major_slice_with_stride(
                &self.offsets,
                self.offsets.len(),
                columns.count(),
                0,
            );
        }
        block.into_const()
    }
}

impl WeightedRows {
    /// All rows, save long stretches that have no weight.
    pub fn new(weights: &[f64]) -> Self {
        let runs = pieces(0..weights.len(), 16)
            .filter(|run| weights[run.clone()].iter().any(|&d| d > 0.0));
        Self::in_runs(runs, weights, 1.0)
    }

    /// The rows in the increasing `runs`, with their weights multiplied by `factor`.
    pub fn in_runs(runs: impl Iterator<Item = Range<usize>>, weights: &[f64], factor: f64) -> Self {
        let (mut panels, mut total, mut count) = (Vec::<Panel>::new(), 0.0, 0);
        for run in runs.flat_map(|run| pieces(run, DEPTH)) {
            if panels.last().is_none_or(|panel| panel.roots.len() + run.len() > DEPTH) {
                panels.push(Panel::default());
            }
            let last = panels.len() - 1;
            let panel = &mut panels[last];
            panel.roots.extend(weights[run.clone()].iter().map(|d| (factor * d).sqrt()));
            total += factor * sum(&weights[run.clone()]);
            count += run.len();
            match panel.runs.last_mut() {
                Some(before) if before.end == run.start => before.end = run.end,
                _ => panel.runs.push(run),
            }
        }
        Self { panels, count, total }
    }

    /// The number of rows.
    pub fn count(&self) -> usize {
        self.count
    }

    /// The number of rows that have weight, which bounds the rank of a Gram matrix.
    pub fn with_weight(&self) -> usize {
        self.panels.iter().flat_map(|panel| &panel.roots).filter(|&&root| root > 0.0).count()
    }

    /// The sum of the weights.
    pub fn total(&self) -> f64 {
        self.total
    }

    /// Each run, with the square roots of its weights.
    fn runs(&self) -> impl Iterator<Item = (Range<usize>, &[f64])> {
        self.panels.iter().flat_map(|panel| {
            let mut rest = &panel.roots[..];
            panel.runs.iter().map(move |run| {
                let roots;
                (roots, rest) = rest.split_at(run.len());
                (run.clone(), roots)
            })
        })
    }
}

impl Columns<'_> {
    /// The work of [`Self::extend_gram`] on `rows` rows with `known` columns done, in dense entries.
    pub fn gram_work(self, rows: usize, known: usize) -> usize {
        let dense = self.panel_work(rows, known);
        if self.matrix.is_sparse() { dense.min(self.scatter_work(known)) } else { dense }
    }

    fn panel_work(self, rows: usize, known: usize) -> usize {
        let (count, new) = (self.count(), self.count() - known);
        let packing = if new == 0 { 0 } else { count };
        rows.saturating_mul(new * (count + known) / (2 * PRODUCTS_PER_ENTRY) + packing)
    }

    fn scatter_work(self, known: usize) -> usize {
        let (count, new) = (self.count(), self.count() - known);
        new.saturating_mul(
            self.work() / 2 + self.slice(0..known).work() / 2 + self.matrix.rows() + count,
        )
    }

    /// Grows `gram`, which covers the first columns, to XᵀDX for all of them, and appends the
    /// new columns' weighted sums to `sums`.
    pub fn extend_gram(
        self,
        rows: &WeightedRows,
        gram: &mut Square,
        sums: &mut Vec<f64>,
        stop: Stop,
    ) -> Result<(), Interrupted> {
        let (known, count) = (gram.size(), self.count());
        gram.resize(count);
        sums.resize(count, 0.0);
        let mut fresh = gram.view_mut().subcols_mut(known, count - known);
        let has_offsets = rows.panels.iter().any(|panel| !panel.offsets.is_empty());
        if self.matrix.is_sparse()
            && !has_offsets
            && self.scatter_work(known) < self.panel_work(rows.count, known)
        {
            self.scatter_products(rows, fresh, &mut sums[known..], stop)?;
        } else {
            // With few columns there are too few tiles to share out, so the rows are shared too.
            let tiles = count.div_ceil(TILE) * (count - known).div_ceil(TILE);
            let bands = (rows.panels.len() / 2).clamp(1, (8 / tiles.max(1)).max(1));
            let work = self.panel_work(rows.count, known);
            if bands == 1 {
                self.panel_products(&rows.panels, fresh, &mut sums[known..], work, stop)?;
            } else {
                let bands =
                    rows.panels.chunks(rows.panels.len().div_ceil(bands.next_multiple_of(2)));
                let parts = threads::map(bands, work, |panels| {
                    let (mut part, mut sums) =
                        (Mat::zeros(count, count - known), vec![0.0; count - known]);
                    self.panel_products(panels, part.as_mut(), &mut sums, work, stop)?;
                    Ok((part, sums))
                });
                fresh.fill(0.0);
                for part in parts {
                    let (part, part_sums) = part?;
                    fresh += &part;
                    axpy(1.0, &part_sums, &mut sums[known..]);
                }
            }
        }
        mirror(gram.view_mut(), known);
        Ok(())
    }

    /// The work of [`Self::row_gram`], in dense entries.
    pub fn row_gram_work(self) -> usize {
        let rows = self.matrix.rows();
        let dense = (rows * self.count()).saturating_mul(2 + rows / (2 * PRODUCTS_PER_ENTRY));
        dense.min(self.work().saturating_mul(8 + rows / 2))
    }

    /// XWXᵀ, for one weight a column.
    pub fn row_gram(self, weights: &[f64], stop: Stop) -> Result<Square, Interrupted> {
        let transposed = self.matrix.transposed(stop)?;
        let [mut all_weights, mut centres] = [(); 2].map(|()| vec![0.0; transposed.rows()]);
        for ((&j, &weight), &centre) in self.indices.iter().zip(weights).zip(self.centres) {
            (all_weights[j], centres[j]) = (weight, centre);
        }
        let mut rows = WeightedRows::new(&all_weights);
        if centres.iter().any(|&centre| centre != 0.0) {
            for Panel { runs, roots, offsets } in &mut rows.panels {
                offsets.extend(
                    runs.iter()
                        .flat_map(Range::clone)
                        .zip(&*roots)
                        .map(|(j, root)| root * centres[j]),
                );
            }
        }
        let (all, mut gram): (Vec<usize>, _) =
            ((0..transposed.columns()).collect(), Square::default());
        Columns::new(&transposed, &all, &vec![0.0; all.len()]).extend_gram(
            &rows,
            &mut gram,
            &mut Vec::new(),
            stop,
        )?;
        Ok(gram)
    }

    /// out ← out + D(Xw + shift), with the weights D of `rows`.
    pub fn add_curvature_product(
        self,
        rows: &WeightedRows,
        w: &[f64],
        shift: f64,
        out: &mut [f64],
    ) {
        let products = self.with_support(w, |columns, w| {
            threads::map(rows.runs(), 2 * rows.count * columns.count(), |(run, _)| {
                let mut z = vec![shift; run.len()];
                columns.add_rows(run, w, &mut z);
                z
            })
        });
        for ((run, roots), z) in rows.runs().zip(products) {
            out[run]
                .iter_mut()
                .zip(roots)
                .zip(z)
                .for_each(|((out, root), z)| *out += root * root * z);
        }
    }

    /// Fills the last columns of the upper triangle by dense products of packed tiles.
    fn panel_products(
        self,
        panels: &[Panel],
        out: MatMut<f64>,
        sums: &mut [f64],
        work: usize,
        stop: Stop,
    ) -> Result<(), Interrupted> {
        let known = self.count() - out.ncols();
        let evenly = |range: Range<usize>| {
            let size = range.len().div_ceil(range.len().div_ceil(TILE).max(1));
            pieces(range, size.next_multiple_of(KERNEL_ROWS).max(1))
        };
        let groups: Vec<Range<usize>> =
            evenly(0..known).chain(evenly(known..self.count())).collect();
        let (mut tiles, mut rest, mut sums) = (Vec::new(), out, sums);
        rest.fill(0.0);
        for (right, columns) in
            groups.iter().enumerate().filter(|(_, columns)| columns.start >= known)
        {
            let (mut strip, own_sums);
            (strip, rest) = rest.split_at_col_mut(columns.len());
            (own_sums, sums) = sums.split_at_mut(columns.len());
            for (left, rows) in groups[..right].iter().enumerate() {
                let tile;
                (tile, strip) = strip.split_at_row_mut(rows.len());
                tiles.push((left, right, tile, None));
            }
            tiles.push((right, right, strip.subrows_mut(0, columns.len()), Some(own_sums)));
        }

        let (upper, full) = (BlockStructure::TriangularUpper, BlockStructure::Rectangular);
        let mut buffers = vec![Vec::new(); groups.len()];
        for panel in panels {
            let packed = threads::map(groups.iter().zip(&mut buffers), work, |(group, buffer)| {
                panel.pack(self.slice(group.clone()), buffer)
            });
            let outcomes = threads::map(&mut tiles, work, |(left, right, tile, sums)| {
                if stop() {
                    return Err(Interrupted);
                }
                let (a, b) = (packed[*left].transpose(), packed[*right]);
                matmul(
                    tile.rb_mut(),
                    if left == right { upper } else { full },
                    Accum::Add,
                    a,
                    full,
                    b,
                    full,
                    1.0,
                    Par::Seq,
                );
                if let Some(sums) = sums {
                    let (sums, roots) = (
                        ColMut::from_slice_mut(sums).as_mat_mut(),
                        ColRef::from_slice(&panel.roots).as_mat(),
                    );
                    matmul(sums, full, Accum::Add, a, full, roots, full, 1.0, Par::Seq);
                }
                Ok(())
            });
            outcomes.into_iter().collect::<Result<(), _>>()?;
        }
        Ok(())
    }

    /// Fills the last columns of the upper triangle by spreading out one sparse column at a time.
    fn scatter_products(
        self,
        rows: &WeightedRows,
        out: MatMut<f64>,
        sums: &mut [f64],
        stop: Stop,
    ) -> Result<(), Interrupted> {
        let known = self.count() - out.ncols();
        let mut weights = vec![0.0; self.matrix.rows()];
        for (run, roots) in rows.runs() {
            weights[run].iter_mut().zip(roots).for_each(|(weight, root)| *weight = root * root);
        }
        let tasks = (known..).zip(out.col_iter_mut()).zip(sums);
        let outcomes = threads::map(tasks, self.scatter_work(known), |((k, out), weighted_sum)| {
            if stop() {
                return Err(Interrupted);
            }
            let (mut spread, mut products) = (vec![0.0; weights.len()], vec![0.0; k + 1]);
            self.add_column(k, 1.0, Some(&weights), &mut spread);
            self.slice(0..k + 1).correlate(&spread, &mut products);
            out.subrows_mut(0, k + 1).copy_from(ColRef::from_slice(&products));
            *weighted_sum = self.dot(k, &weights);
            Ok(())
        });
        outcomes.into_iter().collect()
    }
}

/// Copies the upper triangle of the columns from `first` on to the lower, in blocks that fit the cache.
fn mirror(mut matrix: MatMut<f64>, first: usize) {
    for columns in pieces(first..matrix.ncols(), 32) {
        for i in 0..columns.end {
            for j in columns.start.max(i + 1)..columns.end {
                matrix[(j, i)] = matrix[(i, j)];
            }
        }
    }
}
