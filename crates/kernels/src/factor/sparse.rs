use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::ldlt::factor::LdltRegularization;
use faer::perm::PermRef;
use faer::prelude::*;
use faer::sparse::SymbolicSparseColMatRef;
use faer::sparse::linalg::amd;
use faer::sparse::linalg::cholesky::{
    SymbolicCholesky, SymbolicCholeskyRaw, SymmetricOrdering, factorize_symbolic_cholesky,
};
use faer::{Par, Side};

use super::{Triangular, probe};
use crate::memory::zeros;
use crate::vector::{axpy, dot};

/// Stands in for a pivot that is lost in rounding. No true pivot of a unit diagonal exceeds one.
const REPLACED: f64 = 2.0;
/// No larger pivot is ever taken for rounding.
const SUSPECT: f64 = 1e-7;
/// Below this length a plain loop beats a call to a vectorized one.
const SHORT: usize = 16;

/// The Cholesky factor of a sparse matrix, in an order of approximate minimum degree.
pub struct SparseFactor {
    /// The upper triangle by columns, each of which increases and ends on the diagonal.
    offsets: Vec<u32>,
    indices: Vec<u32>,
    order: [Vec<u32>; 2],
    fill: usize,
    products: usize,
    numeric: Option<Numeric>,
}

struct Numeric {
    symbolic: SymbolicCholesky<u32>,
    /// A unit triangle with the pivots on its diagonal.
    lower: Vec<f64>,
    /// The inverse square roots of the pivots.
    roots: Vec<f64>,
    signs: Vec<i8>,
    /// Bring the diagonal to one, which makes the threshold on pivots relative.
    scales: Vec<f64>,
    permuted: Vec<f64>,
    gathered: Vec<f64>,
    stack: MemBuffer,
    is_singular: bool,
}

impl SparseFactor {
    /// Orders the pattern of an upper triangle, given by columns whose indices increase and end on
    /// the diagonal. It allocates no factor yet.
    pub fn analyze(offsets: Vec<u32>, indices: Vec<u32>) -> Option<Self> {
        let size = offsets.len() - 1;
        let pattern = SymbolicSparseColMatRef::new_checked(size, size, &offsets, None, &indices);
        let mut stack = MemBuffer::new(amd::order_scratch::<u32>(size, indices.len()));
        let (mut order, mut inverse) = (vec![0; size], vec![0; size]);
        let stack = MemStack::new(&mut stack);
        let count = amd::order(&mut order, &mut inverse, pattern, default(), stack).ok()?;
        let (fill, products) = (count.n_div as usize + size, count.n_mult_subs_ldl as usize);
        Some(Self { offsets, indices, order: [order, inverse], fill, products, numeric: None })
    }

    /// The offsets and indices of the pattern.
    pub fn pattern(&self) -> (&[u32], &[u32]) {
        (&self.offsets, &self.indices)
    }

    /// The number of entries in the factor.
    pub fn fill(&self) -> usize {
        self.fill
    }

    /// The number of multiplications in a factorization.
    pub fn products(&self) -> usize {
        self.products
    }

    /// Factors the matrix with these `values` on its pattern, and overwrites them. A pivot within
    /// the relative error `tolerance` of the entries is replaced by a large one.
    ///
    /// # Panics
    /// If the factor does not fit in memory, which [`Self::fill`] tells beforehand.
    pub fn factor(&mut self, values: &mut [f64], tolerance: f64) {
        let Self { offsets, indices, order: [order, inverse], .. } = self;
        let size = order.len();
        let pattern = SymbolicSparseColMatRef::new_checked(size, size, offsets, None, indices);
        let numeric = self.numeric.get_or_insert_with(|| {
            let order = SymmetricOrdering::Custom(PermRef::new_checked(order, inverse, size));
            Numeric::new(
                factorize_symbolic_cholesky(pattern, Side::Upper, order, default())
                    .expect("the factor fits in memory"),
            )
        });
        let diagonal = |j: usize| offsets[j + 1] as usize - 1;
        for j in 0..size {
            let entry = values[diagonal(j)];
            numeric.scales[j] = if entry > 0.0 { 1.0 / entry.sqrt() } else { 0.0 };
            for k in offsets[j] as usize..=diagonal(j) {
                values[k] *= numeric.scales[indices[k] as usize] * numeric.scales[j];
            }
        }
        numeric.factor(SparseColMatRef::new(pattern, values), tolerance);

        // Rounding can leave a zero pivot above the threshold, but then a probe jumps there.
        numeric.permuted.iter_mut().enumerate().for_each(|(k, entry)| *entry = probe(k));
        numeric.forward();
        let mut is_pinned = false;
        for ((g, root), &j) in numeric.permuted.iter().zip(&numeric.roots).zip(&*order) {
            if tolerance * g * g > 1.0 && SUSPECT * root * root > 1.0 {
                values[diagonal(j as usize)] += 1.0;
                is_pinned = true;
            }
        }
        if is_pinned {
            numeric.factor(SparseColMatRef::new(pattern, values), tolerance);
            numeric.is_singular = true;
        }
    }
}

/// Columns with one pattern below their square top, as a column-major block.
struct Supernode<'a> {
    start: usize,
    width: usize,
    pattern: &'a [u32],
    values: &'a [f64],
}

impl<'a> Supernode<'a> {
    fn count(symbolic: &SymbolicCholesky<u32>) -> usize {
        match symbolic.raw() {
            SymbolicCholeskyRaw::Simplicial(columns) => columns.ncols(),
            SymbolicCholeskyRaw::Supernodal(nodes) => nodes.n_supernodes(),
        }
    }

    #[inline(always)]
    fn at(symbolic: &'a SymbolicCholesky<u32>, lower: &'a [f64], s: usize) -> Self {
        let span = |offsets: &[u32]| offsets[s] as usize..offsets[s + 1] as usize;
        match symbolic.raw() {
            SymbolicCholeskyRaw::Simplicial(columns) => {
                let span = span(columns.col_ptr());
                Self {
                    start: s,
                    width: 1,
                    pattern: &columns.row_idx()[span.clone()][1..],
                    values: &lower[span],
                }
            }
            SymbolicCholeskyRaw::Supernodal(nodes) => {
                let start = nodes.supernode_begin()[s] as usize;
                let width = nodes.supernode_end()[s] as usize - start;
                let pattern = nodes.supernode(s).pattern();
                Self { start, width, pattern, values: &lower[span(nodes.col_ptr_for_val())] }
            }
        }
    }

    /// Column `k`, from its pivot down.
    #[inline(always)]
    fn column(&self, k: usize) -> &'a [f64] {
        let height = self.width + self.pattern.len();
        &self.values[k * height..][k..height]
    }

    fn is_small(&self) -> bool {
        self.width == 1 || self.width + self.pattern.len() < SHORT
    }
}

impl Numeric {
    fn new(symbolic: SymbolicCholesky<u32>) -> Self {
        let [roots, scales, permuted, gathered] = [(); 4].map(|()| zeros(symbolic.nrows()));
        let stack =
            MemBuffer::new(symbolic.factorize_numeric_ldlt_scratch::<f64>(Par::Seq, default()));
        let (lower, signs) = (zeros(symbolic.len_val()), vec![1; symbolic.nrows()]);
        Self {
            symbolic,
            lower,
            roots,
            signs,
            scales,
            permuted,
            gathered,
            stack,
            is_singular: false,
        }
    }

    fn factor(&mut self, matrix: SparseColMatRef<u32, f64>, tolerance: f64) {
        let regularization = LdltRegularization {
            dynamic_regularization_signs: Some(&self.signs),
            dynamic_regularization_delta: REPLACED,
            dynamic_regularization_epsilon: tolerance,
        };
        let stack = MemStack::new(&mut self.stack);
        if self
            .symbolic
            .factorize_numeric_ldlt(
                &mut self.lower,
                matrix,
                Side::Upper,
                regularization,
                Par::Seq,
                stack,
                default(),
            )
            .is_err()
        {
            // An entry is not finite. Every pivot is dropped.
            self.lower.fill(0.0);
        }
        self.is_singular = false;
        for s in 0..Supernode::count(&self.symbolic) {
            let node = Supernode::at(&self.symbolic, &self.lower, s);
            for k in 0..node.width {
                let pivot = node.column(k)[0];
                let is_kept = pivot > 0.0 && pivot < REPLACED;
                self.roots[node.start + k] = if is_kept { 1.0 / pivot.sqrt() } else { 0.0 };
                self.is_singular |= !is_kept;
            }
        }
    }

    fn forward(&mut self) {
        let b = &mut self.permuted[..];
        for s in 0..Supernode::count(&self.symbolic) {
            let node @ Supernode { start, width, pattern, .. } =
                Supernode::at(&self.symbolic, &self.lower, s);
            if node.is_small() {
                for k in 0..width {
                    let (solved, (top, below)) = (b[start + k], node.column(k).split_at(width - k));
                    b[start + k..].iter_mut().zip(top).skip(1).for_each(|(b, l)| *b -= l * solved);
                    pattern.iter().zip(below).for_each(|(&i, l)| b[i as usize] -= l * solved);
                }
                continue;
            }
            let local = &mut self.gathered[..width + pattern.len()];
            local[..width].copy_from_slice(&b[start..start + width]);
            local[width..].fill(0.0);
            (0..width).for_each(|k| axpy(-local[k], &node.column(k)[1..], &mut local[k + 1..]));
            b[start..start + width].copy_from_slice(&local[..width]);
            pattern.iter().zip(&local[width..]).for_each(|(&i, change)| b[i as usize] += change);
        }
        b.iter_mut().zip(&self.roots).for_each(|(b, root)| *b *= root);
    }

    fn backward(&mut self) {
        let b = &mut self.permuted[..];
        b.iter_mut().zip(&self.roots).for_each(|(b, root)| *b *= root);
        for s in (0..Supernode::count(&self.symbolic)).rev() {
            let node @ Supernode { start, width, pattern, .. } =
                Supernode::at(&self.symbolic, &self.lower, s);
            if node.is_small() {
                for k in (0..width).rev() {
                    let (top, below) = node.column(k).split_at(width - k);
                    let far: f64 = pattern.iter().zip(below).map(|(&i, l)| l * b[i as usize]).sum();
                    let near: f64 =
                        b[start + k..].iter().zip(top).skip(1).map(|(b, l)| l * b).sum();
                    b[start + k] -= far + near;
                }
                continue;
            }
            let local = &mut self.gathered[..width + pattern.len()];
            local[..width].copy_from_slice(&b[start..start + width]);
            local[width..].iter_mut().zip(pattern).for_each(|(local, &i)| *local = b[i as usize]);
            (0..width).rev().for_each(|k| local[k] -= dot(&node.column(k)[1..], &local[k + 1..]));
            b[start..start + width].copy_from_slice(&local[..width]);
        }
    }
}

impl Triangular for SparseFactor {
    fn forward(&mut self, b: &mut [f64]) {
        let numeric = self.numeric.as_mut().expect("it was factored");
        for (entry, &j) in numeric.permuted.iter_mut().zip(&self.order[0]) {
            *entry = b[j as usize] * numeric.scales[j as usize];
        }
        numeric.forward();
        b.copy_from_slice(&numeric.permuted);
    }

    fn backward(&mut self, b: &mut [f64]) {
        let numeric = self.numeric.as_mut().expect("it was factored");
        numeric.permuted.copy_from_slice(b);
        numeric.backward();
        for ((b, &k), scale) in b.iter_mut().zip(&self.order[1]).zip(&numeric.scales) {
            *b = numeric.permuted[k as usize] * scale;
        }
    }

    fn is_singular(&self) -> bool {
        self.numeric.as_ref().is_some_and(|numeric| numeric.is_singular)
    }
}
