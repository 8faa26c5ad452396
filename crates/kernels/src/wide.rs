//! Products of some centred columns with several vectors at once. The vectors are interleaved:
//! they are the columns of a row-major array of some `width`.

use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};

use crate::vector::pieces;
use crate::{Columns, Order, array, memory, threads};

/// Entries of a packed tile, which stays in the second-level cache.
const TILE_ENTRIES: usize = 24 << 10;
/// Bands of rows, each with a partial product of its own.
const MOST_BANDS: usize = 16;

/// Takes the first row, and some rows of Z and of U. It writes those of U, and returns a term of a sum.
pub type RowMap<'m> = &'m (dyn Fn(usize, &mut [f64], &mut [f64]) -> f64 + Sync);

/// The columns of one task, a few rows at a time. Dense tiles are packed when they are needed.
struct Tiles<'a> {
    columns: Columns<'a>,
    width: usize,
    /// The rows and the columns of a tile.
    shape: (usize, usize),
    ones: Vec<f64>,
    zeros: Vec<f64>,
    buffer: Vec<f64>,
    packed: Option<[usize; 2]>,
}

impl<'a> Tiles<'a> {
    fn new(columns: Columns<'a>, width: usize) -> Self {
        let most = match columns.matrix.order() {
            Order::RowMajor => 4096,
            // Unless one tile serves both products, long runs of each column are the faster to read.
            Order::ColumnMajor => {
                if columns.count() <= 128 {
                    128
                } else {
                    48
                }
            }
        };
        let across = columns.count().div_ceil(columns.count().div_ceil(most).max(1)).max(1);
        let per_row = if columns.matrix.is_sparse() {
            2 * columns.stored() / columns.matrix.rows() + 1
        } else {
            across
        };
        let down = (TILE_ENTRIES / per_row).clamp(48, 480).next_multiple_of(24);
        Self {
            columns,
            width,
            shape: (down, across),
            ones: vec![1.0; down],
            zeros: vec![0.0; down],
            buffer: Vec::new(),
            packed: None,
        }
    }

    fn tile(&mut self, rows: &Range<usize>, group: &Range<usize>) -> MatRef<'_, f64> {
        if self.packed.replace([rows.start, group.start]) != Some([rows.start, group.start]) {
            let (runs, ones) = (std::slice::from_ref(rows), &self.ones[..rows.len()]);
            self.columns.slice(group.clone()).pack(runs, ones, &mut self.buffer);
        }
        match self.columns.matrix.order() {
            Order::RowMajor => MatRef::from_row_major_slice(&self.buffer, rows.len(), group.len()),
            Order::ColumnMajor => {
                MatRef::from_column_major_slice(&self.buffer, rows.len(), group.len())
            }
        }
    }

    /// z ← XW on the rows of one tile
    fn multiply(&mut self, rows: &Range<usize>, w: &[f64], z: &mut [f64]) {
        let width = self.width;
        z.fill(0.0);
        if let Some(sparse) = self.columns.matrix.storage.as_sparse() {
            return sparse.correlate_wide(&Vec::from_iter(rows.clone()), &self.zeros, w, width, z);
        }
        for group in pieces(0..self.columns.count(), self.shape.1) {
            let w = MatRef::from_row_major_slice(
                &w[group.start * width..group.end * width],
                group.len(),
                width,
            );
            let z = MatMut::from_column_major_slice_mut(z, width, rows.len()).transpose_mut();
            matmul(z, Accum::Add, self.tile(rows, &group), w, 1.0, Par::Seq);
        }
    }

    /// out ← out + XᵀU on the rows of one tile
    fn correlate(&mut self, rows: &Range<usize>, u: &[f64], out: &mut [f64]) {
        let (width, across) = (self.width, self.shape.1);
        if let Some(sparse) = self.columns.matrix.storage.as_sparse() {
            return sparse.multiply_wide(&Vec::from_iter(rows.clone()), &self.zeros, u, width, out);
        }
        let u = MatRef::from_row_major_slice(u, rows.len(), width);
        for (group, out) in
            pieces(0..self.columns.count(), across).zip(out.chunks_mut(across * width))
        {
            let out = MatMut::from_column_major_slice_mut(out, width, group.len()).transpose_mut();
            matmul(out, Accum::Add, self.tile(rows, &group).transpose(), u, 1.0, Par::Seq);
        }
    }
}

impl Columns<'_> {
    /// The work of one product with `width` vectors, in dense entries.
    pub fn wide_work(self, width: usize) -> usize {
        self.work().saturating_mul(1 + width / 3)
    }

    /// The rows of a task. Each has a partial product as large as the result.
    pub(crate) fn band(self, width: usize) -> usize {
        let (rows, matrix) = (self.matrix.rows(), self.matrix);
        let bands = match (matrix.is_sparse(), matrix.order()) {
            (true, _) => matrix.stored() / (16 * matrix.columns()).max(1 << 14),
            (_, Order::RowMajor) => rows / (96 + 4 * width),
            (_, Order::ColumnMajor) => rows / (480 + 4 * width),
        };
        rows.div_ceil(bands.clamp(2, MOST_BANDS).next_power_of_two()).next_multiple_of(24)
    }

    /// Z ← XW
    pub fn multiply_wide(self, w: &[f64], width: usize, z: &mut [f64]) {
        match self.matrix.storage.as_sparse() {
            _ if self.count() == 0 => z.fill(0.0),
            _ if width == 1 && !self.matrix.is_csr() => self.multiply(w, z),
            Some(sparse) if !self.matrix.is_csr() => {
                let work = self.wide_work(width);
                let groups = (work / threads::SERIAL_BELOW.max(32 * z.len()))
                    .next_power_of_two()
                    .min(MOST_BANDS);
                let parts = threads::map(self.balanced_groups(groups), work, |group| {
                    let (own, mut part) = (self.slice(group.clone()), memory::zeros(z.len()));
                    sparse.multiply_wide(
                        own.indices,
                        own.centres,
                        &w[group.start * width..],
                        width,
                        &mut part,
                    );
                    part
                });
                add_up(parts.iter(), z);
            }
            _ => _ = self.in_bands(width, Some((w, z)), None, None),
        }
    }

    /// out ← XᵀU
    pub fn correlate_wide(self, u: &[f64], width: usize, out: &mut [f64]) {
        match self.matrix.storage.as_sparse() {
            _ if self.count() == 0 => {}
            _ if width == 1 && !self.matrix.is_csr() => self.correlate(u, out),
            Some(sparse) if !self.matrix.is_csr() => {
                let size = self.count().div_ceil(64);
                let tasks = self
                    .indices
                    .chunks(size)
                    .zip(self.centres.chunks(size))
                    .zip(out.chunks_mut(size * width));
                threads::map(tasks, self.wide_work(width), |((indices, centres), out)| {
                    out.fill(0.0);
                    sparse.correlate_wide(indices, centres, u, width, out);
                });
            }
            _ => _ = self.in_bands(width, None, None, Some((Slopes::Given(u), out))),
        }
    }

    /// [`Self::round_trip`] for several vectors.
    pub fn round_trip_wide(
        self,
        (w, width): (&[f64], usize),
        z: &mut [f64],
        map: RowMap,
        u: &mut [f64],
        out: &mut [f64],
    ) -> f64 {
        let is_csc = self.matrix.is_sparse() && !self.matrix.is_csr();
        if width == 1 && self.count() > 0 && !self.matrix.is_csr() {
            return self.round_trip(w, z, map, u, out);
        }
        if self.count() > 0 && !is_csc {
            return self.in_bands(width, Some((w, z)), Some(map), Some((Slopes::Made(u), out)));
        }
        self.multiply_wide(w, width, z);
        let (band, work) = (4096, 24 * z.len());
        let tasks =
            (0..).step_by(band).zip(z.chunks_mut(band * width)).zip(u.chunks_mut(band * width));
        let value = threads::map(tasks, work, |((first, z), u)| map(first, z, u)).iter().sum();
        self.correlate_wide(u, width, out);
        value
    }

    /// Any of Z ← XW, `map` from Z to U, and out ← XᵀU, on a few rows at a time. The matrix is dense
    /// or CSR.
    fn in_bands(
        self,
        width: usize,
        forward: Option<(&[f64], &mut [f64])>,
        map: Option<RowMap>,
        backward: Option<(Slopes, &mut [f64])>,
    ) -> f64 {
        let (band, all, (w, z), (u, out)) =
            (self.band(width), self.matrix.columns(), forward.unzip(), backward.unzip());
        // Sparse rows are read whole, with zeros for the columns left out.
        let is_spread = self.matrix.is_sparse() && !self.indices.iter().copied().eq(0..all);
        let spread = w.filter(|_| is_spread).map(|w| {
            let mut whole = memory::zeros(all * width);
            self.indices
                .iter()
                .zip(w.chunks(width))
                .for_each(|(j, row)| whole[j * width..][..width].copy_from_slice(row));
            whole
        });
        let (w, length) = (
            spread.as_deref().or(w),
            out.as_ref().map_or(0, |out| if is_spread { all * width } else { out.len() }),
        );
        let (given, made) = match u {
            Some(Slopes::Given(u)) => (u, None),
            Some(Slopes::Made(u)) => (&[][..], Some(u)),
            None => (&[][..], None),
        };
        let [mut z, mut made] =
            [z, made].map(|rows| rows.unwrap_or_default().chunks_mut(band * width));
        let tasks = pieces(0..self.matrix.rows(), band)
            .map(|rows| (rows, z.next().unwrap_or_default(), made.next().unwrap_or_default()));
        let parts = threads::map(tasks, 2 * self.wide_work(width), |(band, z, made)| {
            let (mut tiles, mut part, mut value) =
                (Tiles::new(self, width), memory::zeros(length), 0.0);
            for rows in pieces(band.clone(), tiles.shape.0) {
                let own = (rows.start - band.start) * width..(rows.end - band.start) * width;
                w.inspect(|w| tiles.multiply(&rows, w, &mut z[own.clone()]));
                value += map.map_or(0.0, |map| {
                    map(rows.start, &mut z[own.clone()], &mut made[own.clone()])
                });
                if length > 0 {
                    let u = if map.is_some() {
                        &made[own]
                    } else {
                        &given[rows.start * width..rows.end * width]
                    };
                    tiles.correlate(&rows, u, &mut part);
                }
            }
            (value, part)
        });
        match out {
            Some(out) if is_spread => {
                out.fill(0.0);
                for (_, part) in &parts {
                    let rows = self.indices.iter().map(|j| &part[j * width..][..width]);
                    out.chunks_mut(width).zip(rows).for_each(|(out, row)| {
                        out.iter_mut().zip(row).for_each(|(out, sum)| *out += sum)
                    });
                }
            }
            Some(out) => add_up(parts.iter().map(|(_, part)| part), out),
            None => {}
        }
        parts.iter().map(|(value, _)| value).sum()
    }
}

/// U, or the room for it.
enum Slopes<'u> {
    Given(&'u [f64]),
    Made(&'u mut [f64]),
}

fn add_up<'p>(parts: impl Iterator<Item = &'p Vec<f64>>, out: &mut [f64]) {
    out.fill(0.0);
    parts.for_each(|part| array::add(out, 1.0, part));
}
