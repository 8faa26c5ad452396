//! Sparse rows in the form that assembly wants.

use fenchel_core::Entries;

/// Copies of more entries take too long to be part of a plan.
const MOST_ENTRIES: usize = 1 << 26;

/// Rows with increasing indices and no zeros.
#[derive(Clone, Debug)]
pub(crate) struct Csr {
    pub columns: usize,
    offsets: Vec<u32>,
    indices: Vec<u32>,
    values: Vec<f64>,
}

type Visitor<'v> = &'v mut dyn FnMut(usize, usize, f64);

impl Csr {
    pub fn empty(columns: usize) -> Self {
        Self { columns, offsets: vec![0], indices: Vec::new(), values: Vec::new() }
    }

    pub fn from_entries(rows: usize, columns: usize, entries: &Entries) -> Option<Self> {
        match entries {
            Entries::Matrix(factor, matrix) => (matrix.stored() <= MOST_ENTRIES).then(|| {
                Self::collect(rows, columns, &|visit| {
                    matrix.visit_entries(|i, j, value| visit(i, j, factor * value))
                })
            }),
            Entries::Triplets(entries) => {
                let is_usable = entries.len() <= MOST_ENTRIES
                    && entries.iter().all(|&(i, j, _)| i < rows && j < columns);
                is_usable.then(|| {
                    Self::collect(rows, columns, &|visit| {
                        entries.iter().for_each(|&(i, j, value)| visit(i, j, value))
                    })
                })
            }
        }
    }

    /// The sum of what `entries` visits, in any order.
    fn collect(rows: usize, columns: usize, entries: &dyn Fn(Visitor)) -> Self {
        let mut ends = vec![0u32; rows + 1];
        entries(&mut |i, _, _| ends[i + 1] += 1);
        (0..rows).for_each(|i| ends[i + 1] += ends[i]);
        let mut placed = vec![(0, 0.0); ends[rows] as usize];
        entries(&mut |i, j, value| {
            placed[ends[i] as usize] = (j as u32, value);
            ends[i] += 1;
        });
        let (mut matrix, mut start) = (Self::empty(columns), 0);
        matrix.offsets.reserve(rows);
        matrix.indices.reserve(placed.len());
        matrix.values.reserve(placed.len());
        for &end in &ends[..rows] {
            let row = &mut placed[std::mem::replace(&mut start, end as usize)..end as usize];
            row.sort_by_key(|&(j, _)| j);
            let sums = row
                .chunk_by(|a, b| a.0 == b.0)
                .map(|run| (run[0].0, run.iter().map(|entry| entry.1).sum()));
            matrix.push(sums.filter(|&(_, value)| value != 0.0));
        }
        matrix
    }

    fn push(&mut self, row: impl Iterator<Item = (u32, f64)>) {
        for (index, value) in row {
            self.indices.push(index);
            self.values.push(value);
        }
        self.offsets.push(self.indices.len() as u32);
    }

    /// Appends the rows of `other` at `rows`, and an empty one for each `None`.
    pub fn append(mut self, other: &Self, rows: impl Iterator<Item = Option<usize>>) -> Self {
        for row in rows {
            let (indices, values) = row.map(|i| other.row(i)).unwrap_or_default();
            self.push(indices.iter().copied().zip(values.iter().copied()));
        }
        self
    }

    pub fn rows(&self) -> usize {
        self.offsets.len() - 1
    }

    pub fn stored(&self) -> usize {
        self.values.len()
    }

    #[inline]
    pub fn row(&self, i: usize) -> (&[u32], &[f64]) {
        let span = self.offsets[i] as usize..self.offsets[i + 1] as usize;
        (&self.indices[span.clone()], &self.values[span])
    }

    /// The indices of each row.
    pub fn patterns(&self) -> impl Iterator<Item = &[u32]> {
        (0..self.rows()).map(|i| self.row(i).0)
    }

    /// The multiplications in its Gram matrix.
    pub fn pairs(&self) -> usize {
        self.patterns().map(|row| row.len() * (row.len() + 1) / 2).sum()
    }

    pub fn visit(&self, mut visit: impl FnMut(usize, usize, f64)) {
        for i in 0..self.rows() {
            let (indices, values) = self.row(i);
            indices.iter().zip(values).for_each(|(&j, &value)| visit(i, j as usize, value));
        }
    }

    pub fn transposed(&self) -> Self {
        Self::collect(self.columns, self.rows(), &|visit| {
            self.visit(|i, j, value| visit(j, i, value))
        })
    }
}
