//! The small matrices of one stage. Columns and vectors are padded with zeros to whole registers,
//! so that no loop has a tail. The kernels' routines are not used, since each call of theirs chooses
//! its instructions anew, which takes as long as a whole product at these sizes.

use std::ops::{Index, IndexMut};

use fearless_simd::{f64x4, prelude::*};
use fenchel_kernels::vectorized;

pub const LANES: usize = 4;

pub fn padded(length: usize) -> usize {
    length.next_multiple_of(LANES)
}

/// The registers that a padded vector fills.
#[inline(always)]
pub fn lanes<S: Simd>(simd: S, values: &[f64]) -> impl Iterator<Item = f64x4<S>> {
    values.as_chunks().0.iter().map(
        #[inline(always)]
        move |chunk| f64x4::load_array_ref(simd, chunk),
    )
}

/// Σ aᵢbᵢ
#[inline(always)]
pub fn dot<S: Simd>(simd: S, a: &[f64], b: &[f64]) -> f64 {
    let mut total = f64x4::splat(simd, 0.0);
    for (a, b) in lanes(simd, a).zip(lanes(simd, b)) {
        total = a.mul_add(b, total);
    }
    total.reduce_sum()
}

/// y ← y + a·x
#[inline(always)]
pub fn axpy<S: Simd>(simd: S, a: f64, x: &[f64], y: &mut [f64]) {
    for (y, x) in y.as_chunks_mut().0.iter_mut().zip(lanes(simd, x)) {
        x.mul_add(a, f64x4::load_array_ref(simd, y)).store_array(y);
    }
}

/// A column-major matrix.
#[derive(Clone, Debug)]
pub struct Dense {
    pub rows: usize,
    pub columns: usize,
    values: Vec<f64>,
}

impl Dense {
    pub fn zeros(rows: usize, columns: usize) -> Self {
        Self { rows, columns, values: vec![0.0; padded(rows) * columns] }
    }

    pub fn from_fn(rows: usize, columns: usize, entry: impl Fn(usize, usize) -> f64) -> Self {
        let mut matrix = Self::zeros(rows, columns);
        matrix.fill(entry);
        matrix
    }

    pub fn from_rows(rows: usize, columns: usize, values: &[f64]) -> Self {
        Self::from_fn(rows, columns, |i, j| values[i * columns + j])
    }

    pub fn fill(&mut self, entry: impl Fn(usize, usize) -> f64) {
        let rows = self.rows;
        for j in 0..self.columns {
            self.column_mut(j)[..rows].iter_mut().zip(0..).for_each(|(out, i)| *out = entry(i, j));
        }
    }

    pub fn clear(&mut self) {
        self.values.fill(0.0);
    }

    #[inline(always)]
    pub fn column(&self, j: usize) -> &[f64] {
        &self.values[j * padded(self.rows)..][..padded(self.rows)]
    }

    #[inline(always)]
    pub fn column_mut(&mut self, j: usize) -> &mut [f64] {
        &mut self.values[j * padded(self.rows)..][..padded(self.rows)]
    }

    /// Two different columns.
    #[inline(always)]
    pub fn pair_mut(&mut self, i: usize, j: usize) -> [&mut [f64]; 2] {
        let stride = padded(self.rows);
        let columns = [i * stride..(i + 1) * stride, j * stride..(j + 1) * stride];
        self.values.get_disjoint_mut(columns).expect("the columns differ")
    }

    /// out ← Ax
    #[inline(always)]
    pub fn multiply<S: Simd>(&self, simd: S, x: &[f64], out: &mut [f64]) {
        sum_products::<S, false, 1>(simd, [(self, x)], out);
    }

    /// out ← out + Ax
    #[inline(always)]
    pub fn add_product<S: Simd>(&self, simd: S, x: &[f64], out: &mut [f64]) {
        sum_products::<S, true, 1>(simd, [(self, x)], out);
    }

    /// out ← AB
    pub fn multiply_matrix(&self, other: &Self, out: &mut Self) {
        vectorized!(simd => for j in 0..other.columns {
            self.multiply(simd, other.column(j), out.column_mut(j));
        });
    }

    pub fn times(&self, other: &Self) -> Self {
        let mut out = Self::zeros(self.rows, other.columns);
        self.multiply_matrix(other, &mut out);
        out
    }

    /// A + factor·B
    pub fn plus(mut self, factor: f64, other: &Self) -> Self {
        fenchel_kernels::vector::axpy(factor, &other.values, &mut self.values);
        self
    }

    pub fn transposed(&self) -> Self {
        Self::from_fn(self.columns, self.rows, |i, j| self[(j, i)])
    }

    /// ½(A + Aᵀ)
    pub fn symmetrized(&self) -> Self {
        Self::from_fn(self.rows, self.rows, |i, j| 0.5 * self[(i, j)] + 0.5 * self[(j, i)])
    }

    pub fn is_below(&self, size: f64) -> bool {
        self.values.iter().all(|value| value.abs() < size)
    }

    /// Whether each entry is within `tol` of `other`'s, in the units that the diagonal sets.
    pub fn is_near(&self, other: &Self, tol: f64) -> bool {
        let units: Vec<f64> = (0..self.rows).map(|i| self[(i, i)].abs().sqrt()).collect();
        let is_near = |i, j| (self[(i, j)] - other[(i, j)]).abs() <= tol * units[i] * units[j];
        (0..self.rows).all(|j| (0..self.rows).all(|i| is_near(i, j)))
    }

    /// A⁻¹, by elimination on the columns. It is not finite if A is singular.
    pub fn inverse(&self) -> Self {
        let order = self.rows;
        let mut both = Self::from_fn(2 * order, order, |i, j| match i < order {
            true => self[(i, j)],
            false => f64::from(i - order == j),
        });
        vectorized!(simd => for i in 0..order {
            let larger = |a: &usize, b: &usize| both[(i, *a)].abs().total_cmp(&both[(i, *b)].abs());
            if let Some(largest) = (i..order).max_by(larger).filter(|&j| j != i) {
                let [a, b] = both.pair_mut(i, largest);
                a.swap_with_slice(b);
            }
            let pivot = both[(i, i)];
            both.column_mut(i).iter_mut().for_each(|entry| *entry /= pivot);
            for j in (0..order).filter(|&j| j != i) {
                let [source, target] = both.pair_mut(i, j);
                axpy(simd, -target[i], source, target);
            }
        });
        Self::from_fn(order, order, |i, j| both[(order + i, j)])
    }

    /// Writes X with XᵀX = A in the leading rows of `root`, which must be zero, and returns the rank.
    /// What is not semidefinite stays in A. Pivots are judged against `diagonal`, A's own, and so
    /// whatever the units.
    pub fn extract_root(&mut self, diagonal: &[f64], root: &mut Self) -> usize {
        let order = self.rows;
        vectorized!(simd => {
            for rank in 0..order {
                let (mut pivot, mut share) = (None, 1e-14);
                for (i, &whole) in diagonal[..order].iter().enumerate() {
                    if whole > 0.0 && self[(i, i)] > share * whole {
                        (pivot, share) = (Some(i), self[(i, i)] / whole);
                    }
                }
                let Some(i) = pivot else { return rank };
                let (entry, length) = (self[(i, i)], self[(i, i)].sqrt());
                for j in (0..order).filter(|&j| j != i) {
                    let [source, target] = self.pair_mut(i, j);
                    if source[j] != 0.0 {
                        root[(rank, j)] = source[j] / length;
                        axpy(simd, -source[j] / entry, source, target);
                        target[i] = 0.0;
                    }
                }
                root[(rank, i)] = length;
                self.column_mut(i).fill(0.0);
            }
            order
        })
    }

    /// Replaces a tall A by the triangle R of A = QR, with Householder's reflections.
    pub fn triangulate(&mut self, reflector: &mut [f64]) {
        vectorized!(simd => for j in 0..self.columns {
            let first = j - j % LANES;
            let reflector = &mut reflector[first..padded(self.rows)];
            reflector.copy_from_slice(&self.column(j)[first..]);
            reflector[..j - first].fill(0.0);
            let Some((length, factor)) = aim(simd, reflector, j - first) else { continue };
            for later in j + 1..self.columns {
                let column = &mut self.column_mut(later)[first..];
                axpy(simd, factor * dot(simd, reflector, column), reflector, column);
            }
            self.column_mut(j)[j..].fill(0.0);
            self[(j, j)] = length;
        });
    }
}

/// Turns x into the v for which I + βvvᵀ takes x to α times the given `axis`. Returns α and β,
/// unless x is zero.
#[inline(always)]
pub fn aim<S: Simd>(simd: S, x: &mut [f64], axis: usize) -> Option<(f64, f64)> {
    let length = -dot(simd, x, x).sqrt().copysign(x[axis]);
    x[axis] -= length;
    let factor = 1.0 / (length * x[axis]);
    factor.is_finite().then_some((length, factor))
}

/// Writes ΣAx over the `terms` in `out`, or else `ADDS` it.
#[inline(always)]
pub fn sum_products<S: Simd, const ADDS: bool, const TERMS: usize>(
    simd: S,
    terms: [(&Dense, &[f64]); TERMS],
    out: &mut [f64],
) {
    let count = terms[0].0.rows.div_ceil(LANES);
    let out = &mut out.as_chunks_mut().0[..count];
    let mut first = 0;
    while first + 4 < count {
        sum_band::<S, ADDS, 4>(simd, &terms, first, out);
        first += 4;
    }
    match count - first {
        1 => sum_band::<S, ADDS, 1>(simd, &terms, first, out),
        2 => sum_band::<S, ADDS, 2>(simd, &terms, first, out),
        3 => sum_band::<S, ADDS, 3>(simd, &terms, first, out),
        _ => sum_band::<S, ADDS, 4>(simd, &terms, first, out),
    }
}

/// The rows that fill `HEIGHT` registers. Even and odd columns have sums of their own, since a sweep
/// waits for each stage's longest chain of additions.
#[inline(always)]
fn sum_band<S: Simd, const ADDS: bool, const HEIGHT: usize>(
    simd: S,
    terms: &[(&Dense, &[f64])],
    first: usize,
    out: &mut [[f64; LANES]],
) {
    let (stride, out) = (out.len(), &mut out[first..first + HEIGHT]);
    let mut sums = [[f64x4::splat(simd, 0.0); HEIGHT]; 2];
    for (matrix, x) in terms {
        let (pairs, last) = x[..matrix.columns].as_chunks::<2>();
        let (values, mut at) = (matrix.values.as_chunks().0, first);
        for pair in pairs {
            for (sums, &x) in sums.iter_mut().zip(pair) {
                add_column(simd, x, &values[at..at + HEIGHT], sums);
                at += stride;
            }
        }
        if let [x] = *last {
            add_column(simd, x, &values[at..at + HEIGHT], &mut sums[1]);
        }
    }
    for (i, out) in out.iter_mut().enumerate() {
        let sum = sums[0][i] + sums[1][i];
        if ADDS { sum + f64x4::load_array_ref(simd, out) } else { sum }.store_array(out);
    }
}

#[inline(always)]
fn add_column<S: Simd>(simd: S, x: f64, column: &[[f64; LANES]], sums: &mut [f64x4<S>]) {
    for (sum, entries) in sums.iter_mut().zip(column) {
        *sum = f64x4::load_array_ref(simd, entries).mul_add(x, *sum);
    }
}

impl Index<(usize, usize)> for Dense {
    type Output = f64;

    #[inline(always)]
    fn index(&self, (i, j): (usize, usize)) -> &f64 {
        &self.values[j * padded(self.rows) + i]
    }
}

impl IndexMut<(usize, usize)> for Dense {
    #[inline(always)]
    fn index_mut(&mut self, (i, j): (usize, usize)) -> &mut f64 {
        &mut self.values[j * padded(self.rows) + i]
    }
}
