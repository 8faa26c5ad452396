//! Products of some centred columns with several vectors at once. The vectors are interleaved:
//! they are the columns of a row-major array of some `width`.

use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};

use crate::vector::{axpy, pieces};
use crate::{Columns, Order, threads};

/// Entries of a packed tile, which stays in the second-level cache.
const TILE_ENTRIES: usize = 24 << 10;
/// Bands of rows, each with a partial product of its own.
const MOST_BANDS: usize = 16;

/// Takes the first row, and some rows of Z and of U. It writes those of U, and returns a term of a sum.
pub type RowMap<'m> = &'m (dyn Fn(usize, &mut [f64], &mut [f64]) -> f64 + Sync);

/// The dense columns of one task, in tiles that are packed when they are needed.
struct Tiles<'a> {
    columns: Columns<'a>,
    width: usize,
    /// The rows and the columns of a tile.
    shape: (usize, usize),
    ones: Vec<f64>,
    buffer: Vec<f64>,
    packed: Option<[usize; 2]>,
}

impl<'a> Tiles<'a> {
    fn new(columns: Columns<'a>, width: usize) -> Self {
        let most = if columns.matrix.order() == Order::RowMajor { 1024 } else { 256 };
        let across = columns.count().div_ceil(columns.count().div_ceil(most).max(1)).max(1);
        let down = (TILE_ENTRIES / across).clamp(48, 480).next_multiple_of(24);
        Self {
            columns,
            width,
            shape: (down, across),
            ones: vec![1.0; down],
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

    /// The rows of a task.
    fn band(self, width: usize) -> usize {
        let rows = self.matrix.rows();
        let bands = (rows / (96 + 4 * width)).clamp(1, MOST_BANDS).next_multiple_of(2);
        rows.div_ceil(bands).next_multiple_of(24)
    }

    /// Z ← XW
    pub fn multiply_wide(self, w: &[f64], width: usize, z: &mut [f64]) {
        if width == 1 {
            return self.multiply(w, z);
        }
        let (rows, sparse) = (self.matrix.rows(), self.matrix.storage.as_sparse());
        // Each sparse band looks at every column, and no sum depends on where the bands end.
        let band =
            if sparse.is_some() { rows.div_ceil(threads::available()) } else { self.band(width) };
        let tasks = pieces(0..rows, band).zip(z.chunks_mut(band * width));
        threads::map(tasks, self.wide_work(width), |(rows, z)| {
            if let Some(sparse) = sparse {
                z.fill(0.0);
                return sparse.multiply_wide(rows, self.indices, self.centres, w, width, z);
            }
            let mut tiles = Tiles::new(self, width);
            let down = tiles.shape.0;
            pieces(rows, down)
                .zip(z.chunks_mut(down * width))
                .for_each(|(rows, z)| tiles.multiply(&rows, w, z));
        });
    }

    /// out ← XᵀU
    pub fn correlate_wide(self, u: &[f64], width: usize, out: &mut [f64]) {
        if width == 1 {
            return self.correlate(u, out);
        }
        out.fill(0.0);
        let (rows, work) = (self.matrix.rows(), self.wide_work(width));
        if let Some(sparse) = self.matrix.storage.as_sparse() {
            let size = self.count().div_ceil(64).max(1);
            let tasks = self
                .indices
                .chunks(size)
                .zip(self.centres.chunks(size))
                .zip(out.chunks_mut(size * width));
            threads::map(tasks, work, |((indices, centres), out)| {
                sparse.correlate_wide(indices, centres, u, width, out)
            });
            return;
        }
        let parts = threads::map(pieces(0..rows, self.band(width)), work, |rows| {
            let (mut tiles, mut part) = (Tiles::new(self, width), vec![0.0; out.len()]);
            for rows in pieces(rows, tiles.shape.0) {
                tiles.correlate(&rows, &u[rows.start * width..rows.end * width], &mut part);
            }
            part
        });
        parts.iter().for_each(|part| axpy(1.0, part, out));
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
        if width == 1 && self.count() > 0 {
            return self.round_trip(w, z, map, u, out);
        }
        let band = self.band(width);
        let is_fused = !self.matrix.is_sparse() && self.count() > 0;
        if !is_fused {
            self.multiply_wide(w, width, z);
        }
        let tasks = pieces(0..self.matrix.rows(), band)
            .zip(z.chunks_mut(band * width))
            .zip(u.chunks_mut(band * width));
        let parts = threads::map(tasks, 2 * self.wide_work(width), |((rows, z), u)| {
            if !is_fused {
                return (map(rows.start, z, u), Vec::new());
            }
            let (mut tiles, mut part, mut value) =
                (Tiles::new(self, width), vec![0.0; out.len()], 0.0);
            let (down, length) = (tiles.shape.0, tiles.shape.0 * width);
            for ((rows, z), u) in
                pieces(rows, down).zip(z.chunks_mut(length)).zip(u.chunks_mut(length))
            {
                tiles.multiply(&rows, w, z);
                value += map(rows.start, z, u);
                tiles.correlate(&rows, u, &mut part);
            }
            (value, part)
        });
        if is_fused {
            out.fill(0.0);
            parts.iter().for_each(|(_, part)| axpy(1.0, part, out));
        } else {
            self.correlate_wide(u, width, out);
        }
        parts.iter().map(|(value, _)| value).sum()
    }
}
