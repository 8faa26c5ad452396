//! The Hessian H of a quadratic model on the working set: as the Gram matrix, or as a copy of the
//! weighted columns in single precision. The model's gradient is exact where it starts, so the
//! copy's rounding only limits what one model can gain.
//!
//! Column 0 is the intercept's. Each column is scaled to about unit size, by a power of two. The
//! *image* of a step δ is Hδ or the weighted Xδ, one output after another.

use std::ops::Range;

use fenchel_core::{Result, Watch};
use fenchel_kernels::vector::{axpy, dot, gather};
use fenchel_kernels::{Panel, Square, WeightedRows};

use crate::specialized::family::Family;
use crate::specialized::family::curvature::Curvature;
use crate::specialized::linear::gram_bytes;

/// A Gram matrix that takes less work than this is always formed.
const TRIFLING_WORK: usize = 1 << 17;

pub struct Coupling<'a> {
    family: Family<'a>,
    rows: Vec<f64>,
    total: f64,
    /// The roots of `rows`, and each output's shares after the last's.
    roots: Vec<f64>,
    shares: Option<Vec<f64>>,
    /// For the columns after the first, their positions. For all, what a variable is multiplied by.
    positions: Vec<usize>,
    pub factors: Vec<f64>,
    store: Store,
}

enum Store {
    /// Of the columns after the first, and their products with that.
    Gram {
        gram: Square,
        sums: Vec<f64>,
        rows: WeightedRows,
    },
    /// The first column, and those after `skipped` others. Where they do not all fit in memory, a
    /// `page` at a time.
    Data {
        panel: Panel,
        skipped: usize,
        page: usize,
    },
    Empty,
}

/// The largest power of two that is at most `size`, or one.
fn power_below(size: f64) -> f64 {
    if size.is_normal() { f64::from_bits(size.to_bits() & f64::INFINITY.to_bits()) } else { 1.0 }
}

impl<'a> Coupling<'a> {
    pub fn new(family: Family<'a>, curvature: Curvature) -> Self {
        let (total, outputs) = (curvature.total(), curvature.outputs);
        let by_output = |shares: Vec<f64>| {
            (0..outputs).flat_map(|k| shares.iter().skip(k).step_by(outputs).copied()).collect()
        };
        Self {
            family,
            total,
            roots: curvature.rows.iter().map(|d| d.sqrt()).collect(),
            rows: curvature.rows,
            shares: curvature.shares.map(by_output),
            positions: Vec::new(),
            factors: vec![power_below(total.sqrt())],
            store: Store::Empty,
        }
    }

    /// The sum of the rows' curvatures.
    pub fn total(&self) -> f64 {
        self.total
    }

    /// Whether the outputs interact.
    pub fn has_shares(&self) -> bool {
        self.shares.is_some()
    }

    /// Whether columns are best visited in their order.
    pub fn is_paged(&self) -> bool {
        matches!(self.store, Store::Data { page, .. } if page < self.positions.len())
    }

    /// The work of a sweep over all columns.
    pub fn sweep_work(&self) -> usize {
        let (count, outputs) = (self.factors.len(), self.family.outputs());
        let entries = match self.store {
            Store::Gram { .. } => count * count / 4,
            _ => {
                self.family.design.columns().work() / self.family.design.matrix().columns() * count
            }
        };
        outputs * (entries + 64 * count)
    }

    /// Keeps the columns at the increasing places `kept`, counted after the first.
    pub fn retain(&mut self, kept: &[usize]) {
        let kept = fenchel_kernels::vector::below(kept, self.positions.len());
        if kept.len() == self.positions.len() {
            return;
        }
        let with_first: Vec<usize> =
            [0].into_iter().chain(kept.iter().map(|place| place + 1)).collect();
        match &mut self.store {
            Store::Gram { gram, sums, .. } => {
                gram.retain(kept);
                *sums = gather(sums, kept);
            }
            Store::Data { panel, skipped: 0, .. } if panel.count() == self.factors.len() => {
                panel.retain(&with_first)
            }
            store => *store = Store::Empty,
        }
        (self.positions, self.factors) =
            (gather(&self.positions, kept), gather(&self.factors, &with_first));
    }

    /// What takes the columns after the first, at the places `range`, to their scaled form.
    fn scales(&self, range: Range<usize>) -> Vec<f64> {
        range
            .map(|place| {
                (self.family.unit(self.positions[place]) * self.factors[place + 1]).recip()
            })
            .collect()
    }

    /// Covers `positions`, which begin with those that it has, in the form that is cheaper over so
    /// many `sweeps`. Says whether that form is new.
    pub fn cover(&mut self, positions: &[usize], sweeps: usize, watch: &Watch) -> Result<bool> {
        let (family, count, rows) = (self.family, positions.len(), self.rows.len());
        let fresh = &positions[self.positions.len()..];
        self.factors.extend(
            fresh.iter().map(|&position| power_below(self.total.sqrt() * family.size(position))),
        );
        self.positions.extend(fresh);
        let known = if let Store::Gram { gram, .. } = &self.store { gram.size() } else { 0 };
        let (price, work) = family
            .with_columns(positions, |columns| (columns.gram_work(rows, known), columns.work()));
        let saving =
            (sweeps * family.outputs()).saturating_mul(work.saturating_sub(count * count / 2)) / 2;
        let wants_gram = self.shares.is_none()
            && count > 0
            && gram_bytes(count, 0) <= family.spare_bytes
            && price <= saving + TRIFLING_WORK;

        let is_new = !matches!(
            (&self.store, wants_gram),
            (Store::Gram { .. }, true) | (Store::Data { .. }, false)
        );
        if is_new {
            self.store = if wants_gram {
                Store::Gram {
                    gram: Square::default(),
                    sums: Vec::new(),
                    rows: WeightedRows::new(&self.rows),
                }
            } else {
                let first: Vec<f64> =
                    self.roots.iter().map(|root| root / self.factors[0]).collect();
                let is_sparse = family.design.matrix().is_sparse();
                let page =
                    if is_sparse { usize::MAX } else { (family.spare_bytes / (4 * rows)).max(16) };
                Store::Data { panel: Panel::new(&first, is_sparse), skipped: 0, page }
            };
        }
        let scales = self.scales(0..count);
        if let Store::Gram { gram, sums, rows } = &mut self.store {
            family.with_columns(positions, |columns| {
                columns.extend_gram(rows, gram, sums, &|| watch.should_stop())
            })?;
            for (j, scale) in scales.iter().enumerate() {
                let first = if j < known { known } else { 0 };
                gram.column_mut(j)[first..]
                    .iter_mut()
                    .zip(&scales[first..])
                    .for_each(|(entry, other)| *entry *= scale * other);
            }
            sums[known..]
                .iter_mut()
                .zip(&scales[known..])
                .for_each(|(sum, scale)| *sum *= scale / self.factors[0]);
        }
        Ok(is_new)
    }

    /// Makes `columns` ready for the calls below.
    #[inline]
    pub fn visit(&mut self, columns: &Range<usize>) {
        let Store::Data { panel, skipped, page } = &self.store else {
            return;
        };
        let (held, places) = (
            *skipped..skipped + panel.count() - 1,
            columns.start.saturating_sub(1)..columns.end - 1,
        );
        if places.is_empty() || (held.start <= places.start && places.end <= held.end) {
            return;
        }
        let extends = held.start == 0 && self.positions.len() <= *page;
        let start = if extends { held.end } else { places.start };
        let loaded = start..start.saturating_add(*page).max(places.end).min(self.positions.len());
        let scales = self.scales(loaded.clone());
        if let Store::Data { panel, skipped, .. } = &mut self.store {
            if !extends {
                panel.retain(&[0]);
                *skipped = start;
            }
            self.family.with_columns(&self.positions[loaded], |columns| {
                panel.append(columns, &self.roots, &scales)
            });
        }
    }

    /// The length of one output's image.
    fn length(&self) -> usize {
        if matches!(self.store, Store::Gram { .. }) { self.factors.len() } else { self.rows.len() }
    }

    /// The length of an image. With shares, the outputs' mean comes last.
    pub fn image_length(&self) -> usize {
        self.length() * (self.family.outputs() + usize::from(self.has_shares()))
    }

    /// The place in the panel of a column that has been visited.
    #[inline]
    fn place(column: usize, skipped: usize) -> usize {
        if column == 0 { 0 } else { column - skipped }
    }

    /// out ← the entries of Hδ for the columns from `first` on, for one output without shares.
    #[inline]
    fn read(&self, first: usize, image: &[f64], out: &mut [f64]) {
        match &self.store {
            Store::Data { panel, skipped, .. } => {
                panel.correlate(Self::place(first, *skipped), image, out)
            }
            _ => out.copy_from_slice(&image[first..][..out.len()]),
        }
    }

    /// Adds `change` of the columns from `first` on to the image of one output without shares.
    #[inline]
    fn write(&self, first: usize, change: &[f64], image: &mut [f64]) {
        match &self.store {
            Store::Data { panel, skipped, .. } => {
                panel.add(Self::place(first, *skipped), change, image)
            }
            Store::Gram { sums, .. } if first == 0 => {
                image[0] += change[0] * self.total / self.factors[0].powi(2);
                axpy(change[0], sums, &mut image[1..]);
            }
            Store::Gram { gram, sums, .. } => {
                image[0] += change
                    .iter()
                    .zip(&sums[first - 1..])
                    .map(|(change, sum)| change * sum)
                    .sum::<f64>();
                gram.add_columns(first - 1, change, &mut image[1..]);
            }
            Store::Empty => {}
        }
    }

    /// out ← the entries of Hδ for one `output` and the columns from `first` on
    #[inline]
    pub fn slopes(&self, (first, output): (usize, usize), image: &[f64], out: &mut [f64]) {
        let own = output * self.length()..(output + 1) * self.length();
        let (Some(shares), Store::Data { panel, skipped, .. }) = (&self.shares, &self.store) else {
            return self.read(first, &image[own], out);
        };
        let vectors = [&shares[own.clone()], &image[own], &image[shares.len()..]];
        for (place, out) in (Self::place(first, *skipped)..).zip(out) {
            *out = panel.sum(
                place,
                vectors,
                #[inline(always)]
                |x, [p, z, mean]| x * p * (z - mean),
            );
        }
    }

    /// Takes in a `change` of δ for one `output` and the columns from `first` on.
    #[inline]
    pub fn shift(&self, (first, output): (usize, usize), change: &[f64], image: &mut [f64]) {
        let own = output * self.length()..(output + 1) * self.length();
        let (Some(shares), Store::Data { panel, skipped, .. }) = (&self.shares, &self.store) else {
            return self.write(first, change, &mut image[own]);
        };
        let (image, mean) = image.split_at_mut(shares.len());
        for (place, &change) in
            (Self::place(first, *skipped)..).zip(change).filter(|(_, change)| **change != 0.0)
        {
            panel.add_twice(place, change, &mut image[own.clone()], &shares[own.clone()], mean);
        }
    }

    /// A diagonal entry of H.
    pub fn diagonal(&self, column: usize, output: usize) -> f64 {
        match (&self.store, &self.shares) {
            (Store::Data { panel, skipped, .. }, Some(shares)) => {
                let shares = &shares[output * self.rows.len()..][..self.rows.len()];
                panel.sum(
                    Self::place(column, *skipped),
                    [shares],
                    #[inline(always)]
                    |x, [p]| x * x * p * (1.0 + f64::EPSILON - p),
                )
            }
            (Store::Data { panel, skipped, .. }, None) => panel.sum(
                Self::place(column, *skipped),
                [],
                #[inline(always)]
                |x, []| x * x,
            ),
            (Store::Gram { gram, .. }, _) if column > 0 => gram.column(column - 1)[column - 1],
            _ => self.total / self.factors[0].powi(2),
        }
    }

    /// The product of a block of H without shares, on `columns`, and `x` for those from `first` on.
    /// `zeros` is left as it was.
    pub fn product(
        &self,
        columns: Range<usize>,
        (first, x): (usize, &[f64]),
        zeros: &mut Vec<f64>,
    ) -> Vec<f64> {
        let mut out = vec![0.0; columns.len()];
        if let Store::Gram { gram, .. } = &self.store {
            (first - 1..).zip(x).for_each(|(j, &x)| {
                axpy(x, &gram.column(j)[columns.start - 1..columns.end - 1], &mut out)
            });
            return out;
        }
        zeros.resize(self.length(), 0.0);
        self.write(first, x, zeros);
        self.read(columns.start, zeros, &mut out);
        match x {
            [x] if self.family.design.matrix().is_sparse() => self.write(first, &[-x], zeros),
            _ => zeros.fill(0.0),
        }
        out
    }

    /// δᵀHδ, for δ with a row for each column.
    pub fn energy(&self, step: &[f64], image: &[f64]) -> f64 {
        let outputs = self.family.outputs();
        match (&self.store, &self.shares) {
            (Store::Gram { .. }, _) => {
                let of_output = |(k, image): (usize, &[f64])| {
                    step.iter().skip(k).step_by(outputs).zip(image).map(|(a, b)| a * b).sum::<f64>()
                };
                image.chunks(self.length()).enumerate().map(of_output).sum()
            }
            (_, None) => dot(image, image),
            (_, Some(shares)) => {
                let (image, mean) = image.split_at(shares.len());
                let pairs = image.chunks(mean.len()).zip(shares.chunks(mean.len()));
                pairs
                    .map(|(z, p)| {
                        fenchel_kernels::array::sum([z, p, mean], |[z, p, mean]| {
                            p * (z - mean) * (z - mean)
                        })
                    })
                    .sum()
            }
        }
    }
}
