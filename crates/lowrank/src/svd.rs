//! Singular value decompositions of low-rank products, and partial ones of large operators.

use std::f64::consts::SQRT_2;

use fenchel_kernels::spectral::eigenpairs;
use fenchel_kernels::vector::dot;

use crate::tall::Tall;

/// Singular values this far under the largest are rounding errors, and are dropped.
const NEGLIGIBLE: f64 = 1e-13;
/// A column depends on the earlier ones if they leave only this share of its squared length.
const DEPENDENT: f64 = 1e-13;

/// `left`·diag(`values`)·`right`ᵀ, with positive values in decreasing order.
pub struct Svd {
    pub left: Tall,
    pub values: Vec<f64>,
    pub right: Tall,
}

impl Svd {
    /// The decomposition of UVᵀ.
    pub fn of_product(u: &Tall, v: &Tall) -> Self {
        let Self { left, values, right } = Self::from_grams(&u.gram(), &v.gram());
        Self { left: u.times(&left), values, right: v.times(&right) }
    }

    /// From UᵀU and VᵀV: the singular values of UVᵀ, and the small matrices that take U and V to
    /// its singular vectors.
    pub fn from_grams(of_left: &Tall, of_right: &Tall) -> Self {
        let (lower_u, lower_v) = (cholesky(of_left), cholesky(of_right));
        let core = Self::of_square(&lower_u.cross(&lower_v));
        let inverses: Vec<f64> = core.values.iter().map(|value| value.recip()).collect();
        Self {
            left: lower_v.times(&core.right.scaled(&inverses)),
            right: lower_u.times(&core.left.scaled(&inverses)),
            values: core.values,
        }
    }

    /// The eigenvalues of [0 C; Cᵀ 0] are ±σ, which squaring C would blur.
    fn of_square(c: &Tall) -> Self {
        let (k, order) = (c.rows(), 2 * c.rows());
        let mut joined = vec![0.0; order * order];
        for (i, j) in (0..k * k).map(|at| (at / k, at % k)) {
            (joined[i * order + k + j], joined[(k + j) * order + i]) = (c[(i, j)], c[(i, j)]);
        }
        let (mut values, vectors) =
            (k > 0).then(|| eigenpairs(order, &joined)).flatten().unwrap_or_default();
        values.reverse();
        let least = values.first().map_or(0.0, |largest| NEGLIGIBLE * largest);
        values.truncate(values.iter().take(k).take_while(|&&value| value > least).count());
        let half = |first: usize| {
            Tall::from_fn(k, values.len(), |i, j| {
                SQRT_2 * vectors[(order - 1 - j) * order + first + i]
            })
        };
        Self { left: half(0), right: half(k), values }
    }

    /// The leading singular triplets of A, by so many `rounds` of subspace iteration (Halko,
    /// Martinsson and Tropp, 2011) from the columns of `start`. `products` are B ↦ AB and B ↦ AᵀB.
    pub fn partial(products: [&dyn Fn(&Tall) -> Tall; 2], start: &Tall, rounds: usize) -> Self {
        let round = |right: &Tall| {
            let basis = orthonormal(&products[0](right));
            Self::of_product(&basis, &products[1](&basis))
        };
        (1..rounds).fold(round(&orthonormal(start)), |svd, _| round(&svd.right))
    }
}

/// An orthonormal basis of the columns' span. The second pass mends the first one's rounding.
fn orthonormal(tall: &Tall) -> Tall {
    let pass = |tall: &Tall| {
        let lower = cholesky(&tall.gram());
        let kept: Vec<usize> = (0..lower.rows()).filter(|&k| lower[(k, k)] > 0.0).collect();
        let mut inverse = Tall::zeros(kept.len(), lower.rows());
        for (n, &k) in kept.iter().enumerate() {
            inverse[(n, k)] = 1.0 / lower[(k, k)];
            for (earlier, &j) in kept[..n].iter().enumerate() {
                let factor = lower[(k, j)] / lower[(k, k)];
                (0..=j).for_each(|i| inverse[(n, i)] -= factor * inverse[(earlier, i)]);
            }
        }
        tall.times(&Tall::from_fn(lower.rows(), kept.len(), |i, n| inverse[(n, i)]))
    };
    pass(&pass(tall))
}

/// The lower triangular L with LLᵀ = `gram`. The column of a dependent one is zero.
fn cholesky(gram: &Tall) -> Tall {
    let mut lower = Tall::zeros(gram.rows(), gram.rows());
    for j in 0..gram.rows() {
        let left =
            |lower: &Tall, i: usize| gram[(i, j)] - dot(&lower.row(i)[..j], &lower.row(j)[..j]);
        let square = left(&lower, j);
        if square > DEPENDENT * gram[(j, j)] {
            (j..gram.rows()).for_each(|i| lower[(i, j)] = left(&lower, i) / square.sqrt());
        }
    }
    lower
}
