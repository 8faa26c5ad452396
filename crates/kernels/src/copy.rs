use faer::MatMut;

use crate::memory::grow;
use crate::simd::prefetch;
use crate::vector::{below, pieces};
use crate::{Columns, Matrix, Order, Real, Values, threads};

/// The rows and the columns that are transposed at once. The next such block fits beside it in the
/// first-level cache.
const ROWS: usize = 16;
const COLUMNS: usize = 64;

/// Centred columns in column-major order, for methods that read one column at a time.
#[derive(Default)]
pub struct ColumnCopy {
    /// May run on past the last column, so that its memory is cleared only once.
    values: Vec<f64>,
    rows: usize,
    count: usize,
}

impl ColumnCopy {
    /// The number of columns.
    pub fn count(&self) -> usize {
        self.count
    }

    /// The memory that the columns take.
    pub fn bytes(&self) -> usize {
        size_of_val(self.values())
    }

    /// The columns, one after another.
    pub fn values(&self) -> &[f64] {
        &self.values[..self.rows * self.count]
    }

    /// Keeps the columns at the increasing positions `kept`, of those that it has.
    pub fn retain(&mut self, kept: &[usize]) {
        let (kept, rows) = (below(kept, self.count), self.rows);
        for (k, &old) in kept.iter().enumerate().filter(|&(k, &old)| k != old) {
            self.values.copy_within(old * rows..(old + 1) * rows, k * rows);
        }
        self.count = kept.len();
    }

    /// Copies `columns` in after the others.
    pub fn append(&mut self, columns: Columns) {
        let rows = columns.matrix.rows();
        let span = rows * self.count..rows * (self.count + columns.count());
        (self.rows, self.count) = (rows, self.count + columns.count());
        grow(&mut self.values, span.end);
        let out = &mut self.values[span];
        if out.is_empty() {
            return;
        }
        if columns.matrix.order() == Order::ColumnMajor {
            let (all, ones) = (0..rows, vec![1.0; rows]);
            return columns.matrix.storage.pack(
                std::slice::from_ref(&all),
                columns.indices,
                columns.centres,
                &ones,
                out,
            );
        }
        let band = (rows / 16).next_multiple_of(ROWS).max(2 * ROWS);
        let mut rest = Some(MatMut::from_column_major_slice_mut(out, rows, columns.count()));
        let tasks = pieces(0..rows, band).filter_map(|rows| {
            let (head, tail) = rest.take()?.split_at_row_mut(rows.len());
            rest = Some(tail);
            Some((rows, head))
        });
        threads::map(tasks, 8 * columns.work(), |(band, mut out)| {
            for some in pieces(0..columns.count(), COLUMNS) {
                let out = out.as_mut().subcols_mut(some.start, some.len());
                match columns.matrix.storage.as_dense() {
                    Some(Values::Double(x)) => transpose(&x, band.start, columns.slice(some), out),
                    Some(Values::Single(x)) => transpose(&x, band.start, columns.slice(some), out),
                    _ => unreachable!("columns are sparse only in column-major order"),
                }
            }
        });
    }

    /// Calls `action` with the columns.
    pub fn with_columns<R>(&self, action: impl FnOnce(Columns) -> R) -> R {
        let matrix = Matrix::dense(self.values(), self.rows, self.count, Order::ColumnMajor)
            .expect("the values fit the shape");
        action(Columns::new(&matrix, &(0..self.count).collect::<Vec<_>>(), &vec![0.0; self.count]))
    }
}

/// Copies `columns` of the row-major `values`, from the `first` row on.
fn transpose<T: Real>(values: &[T], first: usize, columns: Columns, mut out: MatMut<f64>) {
    let stride = columns.matrix.columns();
    for rows in pieces(0..out.nrows(), ROWS) {
        let (block, mut announced) = (&values[(first + rows.start) * stride..], usize::MAX);
        for (k, (&j, centre)) in columns.indices.iter().zip(columns.centres).enumerate() {
            // The hardware follows neither so many rows nor so many columns.
            let line = j * size_of::<T>() / 64;
            if std::mem::replace(&mut announced, line) != line {
                (ROWS..2 * ROWS).for_each(|i| prefetch(block, i * stride + j));
            }
            let column = out.as_mut().col_mut(k).try_as_col_major_mut().expect("it is contiguous");
            let column = &mut column.as_slice_mut()[rows.start..];
            (ROWS..2 * ROWS).step_by(8).for_each(|i| prefetch(column, i));
            for (i, entry) in column[..rows.len()].iter_mut().enumerate() {
                *entry = block[i * stride + j].to_f64() - centre;
            }
        }
    }
}
