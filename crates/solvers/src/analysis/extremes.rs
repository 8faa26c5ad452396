//! The least and the greatest eigenpair of a symmetric map, by the Lanczos iteration with thick
//! restarts (Wu and Simon, 2000).

use fenchel_core::{Error, Result, Watch};
use fenchel_kernels::{array, spectral};
use rand::RngExt;
use rand_xoshiro::Xoshiro256PlusPlus;

/// The entries of the basis, which has at least `FEWEST` vectors and at most `MOST`.
const ROOM: usize = 1 << 22;
const FEWEST: usize = 32;
const MOST: usize = 1024;
const MOST_PRODUCTS: usize = 3000;
/// The relative error to settle for.
const ACCURACY: f64 = 1e-6;

pub type Product<'a> = &'a mut dyn FnMut(&[f64], &mut [f64]) -> Result<()>;

pub struct Eigenpair {
    pub value: f64,
    pub vector: Vec<f64>,
    /// An eigenvalue lies this close to `value`.
    pub error: f64,
}

pub fn random_direction(length: usize, rng: &mut Xoshiro256PlusPlus) -> Vec<f64> {
    let mut v: Vec<f64> = (0..length).map(|_| rng.random_range(-1.0..1.0)).collect();
    let size = array::norm(&v);
    array::scale(&mut v, 1.0 / size);
    v
}

/// For a map on `length` entries whose products have the relative error `noise`.
pub fn extremes(
    (apply, length): (Product, usize),
    noise: f64,
    rng: &mut Xoshiro256PlusPlus,
    watch: &Watch,
) -> Result<[Eigenpair; 2]> {
    let room = (ROOM / length).clamp(FEWEST, MOST).min(length);
    // The map in the basis: each column, down to the diagonal.
    let (mut basis, mut columns) = (Vec::<Vec<f64>>::new(), Vec::<Vec<f64>>::new());
    let (mut next, mut products) = (random_direction(length, rng), 0);
    loop {
        watch.check()?;
        let mut image = vec![0.0; length];
        apply(&next, &mut image)?;
        basis.push(std::mem::replace(&mut next, image));
        let size = array::norm(&next);
        columns.push(orthogonalize(&mut next, &basis));
        let (order, remainder) = (basis.len(), array::norm(&next));
        products += 1;
        if order < length {
            if remainder <= f64::EPSILON * size {
                next = random_direction(length, rng);
                orthogonalize(&mut next, &basis);
            }
            let size = array::norm(&next);
            array::scale(&mut next, 1.0 / size);
        }
        if order < room && !(order == products && order >= FEWEST && order.is_power_of_two()) {
            continue;
        }

        let (values, weights) = decompose(&columns)?;
        let ritz = |k: usize| {
            let (mut vector, weights) = (vec![0.0; length], &weights[k * order..][..order]);
            basis.iter().zip(weights).for_each(|(v, &weight)| array::add(&mut vector, weight, v));
            let error = if order < length { remainder * weights[order - 1].abs() } else { 0.0 };
            Eigenpair { value: values[k], vector, error }
        };
        let (ends, floor) = ([ritz(0), ritz(order - 1)], noise * array::max_norm(&values));
        let is_settled = |end: &Eigenpair| end.error <= floor.max(ACCURACY * end.value.abs());
        if ends.iter().all(is_settled) || products >= MOST_PRODUCTS {
            return Ok(ends);
        }
        if order == room {
            let kept = || (0..order / 4).chain(order - order / 4..order);
            basis = kept().map(|k| ritz(k).vector).collect();
            let diagonal = |(j, k): (usize, usize)| [vec![0.0; j], vec![values[k]]].concat();
            columns = kept().enumerate().map(diagonal).collect();
        }
    }
}

/// Takes the `basis` out of `v`, twice to undo rounding, and returns how much of each it held.
fn orthogonalize(v: &mut [f64], basis: &[Vec<f64>]) -> Vec<f64> {
    let mut amounts = vec![0.0; basis.len()];
    for _ in 0..2 {
        for (amount, other) in amounts.iter_mut().zip(basis) {
            let part = array::dot(v, other);
            array::add(v, -part, other);
            *amount += part;
        }
    }
    amounts
}

fn decompose(columns: &[Vec<f64>]) -> Result<(Vec<f64>, Vec<f64>)> {
    let order = columns.len();
    let entry = |at: usize| columns[(at / order).max(at % order)][(at / order).min(at % order)];
    let matrix: Vec<f64> = (0..order * order).map(entry).collect();
    let pairs = match order {
        1 => matrix[0].is_finite().then(|| (matrix, vec![1.0])),
        _ => spectral::eigenpairs(order, &matrix),
    };
    pairs.ok_or_else(|| Error::invalid("objective", "its curvature is not finite"))
}
