//! The entries of combined operators.

use fenchel_core::{Entries, Operator};
use fenchel_kernels::Real;

pub type Triplets = Vec<(usize, usize, f64)>;

/// Entries are few while there are at most this many for each row and column.
const FEW_PER_LINE: usize = 16;
/// So many entries are few in any operator.
const ALWAYS_FEW: usize = 1 << 16;
/// A dense matrix is listed up to this size, which takes 100 MB.
const MOST_DENSE: usize = 1 << 22;

/// The most entries that are worth listing, beyond those that are stored anyway.
pub fn allowance((rows, columns): (usize, usize)) -> usize {
    ALWAYS_FEW.max(FEW_PER_LINE * (rows + columns))
}

/// The entries of an operator, unless it has none or is a large dense matrix.
pub fn listed<T: Real>(operator: &dyn Operator<T>) -> Option<Triplets> {
    match operator.entries()? {
        Entries::Triplets(triplets) => Some(triplets),
        Entries::Matrix(factor, matrix) => {
            let most = MOST_DENSE.max(allowance(operator.shape()));
            (matrix.is_sparse() || matrix.stored() <= most).then(|| {
                let mut triplets = Vec::with_capacity(matrix.stored());
                matrix.visit_entries(|i, j, value| {
                    triplets.extend((value != 0.0).then_some((i, j, factor * value)))
                });
                triplets
            })
        }
    }
}

pub fn transposed(triplets: Triplets) -> Triplets {
    triplets.into_iter().map(|(i, j, value)| (j, i, value)).collect()
}

/// The entries of AB, one for each place, if they stay few.
pub fn product(a: Triplets, b: Triplets, shape: (usize, usize), inner: usize) -> Option<Triplets> {
    let most = allowance(shape) + 4 * a.len().max(b.len());
    let (a, b) = (ByRows::new(a, shape.0), ByRows::new(b, inner));
    let count: usize = a.entries.iter().map(|&(k, _)| b.row(k).len()).sum();
    (count <= most).then(|| {
        let (mut triplets, mut terms) = (Vec::with_capacity(count), Vec::new());
        for i in 0..shape.0 {
            terms.clear();
            for &(k, factor) in a.row(i) {
                terms.extend(b.row(k).iter().map(|&(j, value)| (j, factor * value)));
            }
            terms.sort_by_key(|&(j, _)| j);
            let places = terms.chunk_by(|one, next| one.0 == next.0);
            let sums = places.map(|terms| (i, terms[0].0, terms.iter().map(|term| term.1).sum()));
            triplets.extend(sums.filter(|&(_, _, sum): &(_, _, f64)| sum != 0.0));
        }
        triplets
    })
}

struct ByRows {
    starts: Vec<usize>,
    entries: Vec<(usize, f64)>,
}

impl ByRows {
    fn new(triplets: Triplets, rows: usize) -> Self {
        let (mut starts, mut entries) = (vec![0; rows + 1], vec![(0, 0.0); triplets.len()]);
        triplets.iter().for_each(|&(i, _, _)| starts[i] += 1);
        (0..rows).for_each(|i| starts[i + 1] += starts[i]);
        for &(i, j, value) in triplets.iter().rev() {
            starts[i] -= 1;
            entries[starts[i]] = (j, value);
        }
        Self { starts, entries }
    }

    fn row(&self, i: usize) -> &[(usize, f64)] {
        &self.entries[self.starts[i]..self.starts[i + 1]]
    }
}
