//! Σᵢ fᵢ(aᵢᵀW), read by rows or by columns.

use std::ops::Range;

use fenchel_core::{Error, Result, RowLoss, Watch};
use fenchel_kernels::vector::pieces;
use fenchel_kernels::{Columns, Line, Matrix, Order, Scratch, array, memory, threads};

/// The entries that are read between two polls.
const POLL_ENTRIES: usize = 1 << 16;
/// The rows of a dense column that are read at a time.
const BAND: usize = 2048;

/// A loss after the matrix A = [X − 1cᵀ, 1]. The point W is row-major, with a row for each column
/// of A and a column for each output of the loss.
pub struct RowSum<'a> {
    pub loss: Box<dyn RowLoss + 'a>,
    /// If not, the loss has kinks, and its slopes are subgradients.
    pub is_smooth: bool,
    /// The second derivative, if it is the same for all outputs of all rows, and everywhere.
    pub curvature: Option<f64>,
    pub outputs: usize,
    /// X or its transpose, whichever has the lines that are read as its rows.
    lines: Matrix<'a>,
    order: Order,
    /// X and the numbers of its columns, if those are read where they lie.
    in_place: Option<(Matrix<'a>, Vec<usize>)>,
    has_intercept: bool,
    centres: Vec<f64>,
    centred: Vec<usize>,
    line_length: usize,
    buffers: Scratch<Line>,
}

/// How many tasks on so many `entries` may run between two polls.
pub fn per_poll(entries: usize) -> usize {
    (POLL_ENTRIES / entries.max(1)).clamp(1, 256)
}

/// Fails if a long loop should end.
pub fn poll(watch: &Watch) -> Result<()> {
    if watch.should_stop() { Err(Error::Cancelled) } else { Ok(()) }
}

impl<'a> RowSum<'a> {
    /// With A = X. It can be read once it is [arranged](Self::arrange).
    pub fn new(matrix: Matrix<'a>, loss: Box<dyn RowLoss + 'a>, is_smooth: bool) -> Self {
        Self {
            outputs: loss.outputs(),
            loss,
            is_smooth,
            curvature: None,
            centres: memory::zeros(matrix.columns()),
            lines: matrix,
            order: Order::RowMajor,
            in_place: None,
            has_intercept: false,
            centred: Vec::new(),
            line_length: 1,
            buffers: Scratch::new(),
        }
    }

    /// With a last column of ones, and these `centres`.
    pub fn with_intercept(self, centres: &[f64]) -> Self {
        let centred = (0..centres.len()).filter(|&j| centres[j] != 0.0).collect();
        Self { has_intercept: true, centres: centres.to_vec(), centred, ..self }
    }

    /// Makes its rows or its columns readable. This copies a sparse matrix of the other order.
    pub fn arrange(&mut self, order: Order, watch: &Watch) -> Result<()> {
        let lines = if order == self.order { self.lines.clone() } else { self.lines.transpose() };
        (self.lines, self.order) = (lines.by_rows(&|| watch.should_stop())?, order);
        let ones = if self.has_intercept { self.rows() } else { 0 };
        let lines = if order == Order::RowMajor { self.rows() } else { self.columns() };
        self.line_length = (self.lines.stored() + ones).div_ceil(lines.max(1)).max(1);
        self.in_place = (!self.has_rows() && self.has_panels())
            .then(|| (self.lines.transpose(), (0..self.features()).collect()));
        Ok(())
    }

    /// Whether it is arranged by rows.
    pub fn has_rows(&self) -> bool {
        self.order == Order::RowMajor
    }

    pub fn rows(&self) -> usize {
        if self.has_rows() { self.lines.rows() } else { self.lines.columns() }
    }

    /// The columns of X.
    fn features(&self) -> usize {
        if self.has_rows() { self.lines.columns() } else { self.lines.rows() }
    }

    pub fn columns(&self) -> usize {
        self.features() + usize::from(self.has_intercept)
    }

    /// The length of W.
    pub fn dimension(&self) -> usize {
        self.columns() * self.outputs
    }

    pub fn is_sparse(&self) -> bool {
        self.lines.is_sparse()
    }

    /// Whether every line touches all that the others do. A sum of opaque terms has no such lines.
    pub fn is_dense(&self) -> bool {
        !self.is_sparse() && self.features() > 0
    }

    /// The mean number of entries in a line, rounded up.
    pub fn line_length(&self) -> usize {
        self.line_length
    }

    /// How many rows early one should be announced, so that a few kilobytes are on their way.
    pub fn rows_ahead(&self) -> usize {
        if self.line_length < 64 { 6 } else { 3 }
    }

    /// The lines that may be read between two polls.
    pub fn lines_per_poll(&self) -> usize {
        per_poll(self.line_length * self.outputs)
    }

    /// A buffer that any line fits in.
    pub fn line(&self) -> Line {
        Line::with_room(self.lines.columns() + 1)
    }

    pub fn with_line<R>(&self, action: impl FnOnce(&mut Line) -> R) -> R {
        self.buffers.with(|| self.line(), action)
    }

    #[inline]
    pub fn read_row(&self, i: usize, line: &mut Line) {
        let features = self.lines.columns();
        self.lines.read_row(i, 0..features, line);
        if line.is_sparse {
            let held = line.places.len();
            for &j in &self.centred {
                match line.places[..held].binary_search(&j) {
                    Ok(k) => line.values[k] -= self.centres[j],
                    Err(_) => line.push(j, -self.centres[j]),
                }
            }
        } else if !self.centred.is_empty() {
            line.values.iter_mut().zip(&self.centres).for_each(|(a, centre)| *a -= centre);
        }
        if self.has_intercept {
            line.push(features, 1.0);
        }
    }

    /// Whether its lines can be multiplied where they lie, several at once.
    pub fn has_panels(&self) -> bool {
        self.outputs == 1 && !self.is_sparse() && self.lines.order() == Order::RowMajor
    }

    /// zₖ ← aᵢᵀw for i = `rows[k]`
    pub fn multiply_panel(&self, rows: &[usize], w: &[f64], z: &mut [f64]) {
        let (w, intercept) = w.split_at(self.features());
        z.fill(intercept.iter().sum());
        self.lines.multiply_listed(rows, &self.centres, w, z);
    }

    /// out ← out + Σₖ uₖaᵢ for i = `rows[k]`
    pub fn add_panel(&self, rows: &[usize], u: &[f64], out: &mut [f64]) {
        let (out, intercept) = out.split_at_mut(self.features());
        intercept.iter_mut().for_each(|total| *total += u.iter().sum::<f64>());
        self.lines.combine_listed(rows, &self.centres, u, out);
    }

    /// Sends row `soon` on its way to the cache, and prepares to do so for row `later`.
    #[inline]
    pub fn announce_rows(&self, soon: usize, later: usize) {
        self.lines.announce_rows(soon, later);
        self.loss.announce(soon);
    }

    /// The same for the `coming` columns, if they are sparse: the hardware foresees the reads of
    /// dense ones.
    #[inline]
    pub fn announce_columns(&self, coming: &[usize]) {
        if let [_, _, _, soon, _, _, later, ..] = *coming
            && self.is_sparse()
            && soon < self.features()
        {
            self.lines.announce_rows(soon, later);
        }
    }

    /// The cost of reading an entry and its partner in a vector, in dense entries.
    pub fn entry_cost(&self) -> usize {
        if self.is_sparse() { 8 } else { 2 }
    }

    /// Reads the entries `rows` of a column.
    pub fn read_column(&self, j: usize, rows: Range<usize>, line: &mut Line) {
        if j == self.features() {
            line.is_sparse = false;
            line.values.clear();
            return line.values.resize(rows.len(), 1.0);
        }
        self.lines.read_row(j, rows.clone(), line);
        if let Some(centre) = Some(self.centres[j]).filter(|&centre| centre != 0.0) {
            line.fill_in(rows.len());
            line.values.iter_mut().for_each(|a| *a -= centre);
        }
    }

    /// The rows of a column that one task should update: those that stay in cache, or else as many
    /// as leave work for every thread.
    pub fn band(&self) -> usize {
        if self.is_sparse() { self.rows().div_ceil(threads::available()).max(1) } else { BAND }
    }

    /// The columns of X, if column j is one of them and they can be read where they lie.
    #[inline]
    pub fn in_place(&self, j: usize) -> Option<Columns<'_>> {
        let (matrix, all) = self.in_place.as_ref().filter(|(_, all)| j < all.len())?;
        Some(Columns::new(matrix, all, &self.centres))
    }

    /// Z ← Z + aⱼwᵀ for column j, on the rows from `first` on. A sparse column is left in `line`.
    pub fn add_column(
        &self,
        j: usize,
        w: &[f64],
        (first, z): (usize, &mut [f64]),
        line: &mut Line,
    ) {
        let rows = first..first + z.len() / w.len();
        if let Some(columns) = self.in_place(j) {
            return columns.slice(j..j + 1).add_rows(rows, w, z);
        }
        self.read_column(j, rows, line);
        line.add_outer(w, z);
    }

    /// out ← aⱼᵀU for column j
    pub fn correlate(&self, j: usize, u: &[f64], out: &mut [f64], line: &mut Line) {
        if let Some(columns) = self.in_place(j) {
            return out.fill(columns.dot(j, u));
        }
        out.fill(0.0);
        let band = if self.is_sparse() { self.rows().max(1) } else { BAND };
        for rows in pieces(0..self.rows(), band) {
            self.read_column(j, rows.clone(), line);
            line.add_product(&u[rows.start * out.len()..rows.end * out.len()], out);
        }
    }

    /// Calls `task(i, line, out)` with each line's number and its `width` entries of `out`.
    pub fn for_lines(
        &self,
        (out, width): (&mut [f64], usize),
        watch: &Watch,
        task: &(dyn Fn(usize, &mut Line, &mut [f64]) + Sync),
    ) -> Result<()> {
        let sizes = (width, self.lines_per_poll());
        threads::for_rows(out, sizes, self.line_length(), &|first, out| {
            if !watch.should_stop() {
                let lines = (first..).zip(out.chunks_mut(width));
                self.with_line(|line| lines.for_each(|(i, out)| task(i, line, out)));
            }
        });
        poll(watch)
    }

    /// z ← AW, by columns.
    pub fn multiply(&self, w: &[f64], z: &mut [f64], watch: &Watch) -> Result<()> {
        let outputs = self.outputs;
        z.fill(0.0);
        if w.iter().all(|&w| w == 0.0) {
            return Ok(());
        }
        threads::for_rows(z, (outputs, self.band()), self.columns(), &|first, z| {
            let used = w.chunks(outputs).enumerate().filter(|(_, w)| w.iter().any(|&w| w != 0.0));
            self.with_line(|line| {
                for (j, w) in used.take_while(|_| !watch.should_stop()) {
                    self.add_column(j, w, (first, z), line);
                }
            });
        });
        poll(watch)
    }

    /// Σᵢ weightsᵢ·aᵢⱼ² for each column j.
    pub fn column_squares(&self, weights: &[f64], watch: &Watch) -> Result<Vec<f64>> {
        if self.has_rows() {
            return self.sum_rows(weights, watch, &Line::square);
        }
        let mut squares = memory::zeros(self.columns());
        self.for_lines((&mut squares, 1), watch, &|j, line, out| {
            self.read_column(j, 0..self.rows(), line);
            line.square();
            line.add_product(weights, out);
        })?;
        Ok(squares)
    }

    /// Σᵢ weightsᵢ·`edit`(aᵢ)
    pub fn sum_rows(
        &self,
        weights: &[f64],
        watch: &Watch,
        edit: &(dyn Fn(&mut Line) + Sync),
    ) -> Result<Vec<f64>> {
        let entries = self.rows() * self.line_length();
        let parts = (entries / (8 * self.columns())).clamp(1, 8);
        let bands = pieces(0..self.rows(), self.rows().div_ceil(parts).max(1));
        let sums = threads::map(bands, entries, |rows| -> Result<Vec<f64>> {
            let (mut line, mut sum) = (self.line(), memory::zeros(self.columns()));
            for rows in pieces(rows, self.lines_per_poll()) {
                poll(watch)?;
                for i in rows.filter(|&i| weights[i] > 0.0) {
                    self.read_row(i, &mut line);
                    edit(&mut line);
                    line.add_outer(&weights[i..=i], &mut sum);
                }
            }
            Ok(sum)
        });
        let mut total = memory::zeros(self.columns());
        for sum in sums {
            array::add(&mut total, 1.0, &sum?);
        }
        Ok(total)
    }
}
