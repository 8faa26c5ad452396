use faer::MatMut;

use crate::memory::grow;
use crate::vector::{below, pieces};
use crate::{Columns, Matrix, Order, threads};

/// Rows transposed at once: a cache line of each column, several times over.
const BLOCK: usize = 32;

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
        let band = (rows / 16).next_multiple_of(BLOCK).max(BLOCK);
        let mut rest = Some(MatMut::from_column_major_slice_mut(out, rows, columns.count()));
        let tasks = pieces(0..rows, band).filter_map(|rows| {
            let (head, tail) = rest.take()?.split_at_row_mut(rows.len());
            rest = Some(tail);
            Some((rows, head))
        });
        threads::map(tasks, 8 * columns.work(), |(band, mut out)| {
            let mut buffer = Vec::new();
            for rows in pieces(band.clone(), BLOCK) {
                let block = columns.pack(
                    std::slice::from_ref(&rows),
                    &[1.0; BLOCK][..rows.len()],
                    &mut buffer,
                );
                out.as_mut().subrows_mut(rows.start - band.start, rows.len()).copy_from(block);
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
