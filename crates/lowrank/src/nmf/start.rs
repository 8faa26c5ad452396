//! Starting points.

use std::f64::consts::TAU;

use fenchel_core::{Error, Result, Watch};
use fenchel_kernels::{Matrix, Order, memory};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::data::Data;
use super::products::Products;
use super::{H, Init, W};
use crate::svd::Svd;
use crate::tall::{LANES, Tall};
use crate::units::power_of_four;

const SVD_ROUNDS: usize = 3;
const LEAST_OVERSAMPLING: usize = 4;
/// Smaller entries of a singular pair, against a typical one, are rounding errors.
const NEGLIGIBLE: f64 = 1e-6;

pub struct Start {
    /// W and Hᵀ, each divided by its unit.
    pub factors: [Tall; 2],
    /// Their product is the unit of the data.
    pub units: [f64; 2],
}

pub fn of(
    data: &Data,
    products: &Products,
    init: Init,
    rank: usize,
    watch: &Watch,
) -> Result<Start> {
    let lengths = [W, H].map(|side| data.sides[side].rows());
    let shorter = lengths[W].min(lengths[H]);
    let typical = (data.mean / rank as f64).sqrt();
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(watch.control.seed);
    let mut factors = match init {
        Init::Custom { w, h } => return custom(data, w, h, rank),
        Init::Random => lengths.map(|rows| Tall::zeros(rows, rank)),
        Init::Auto if rank > shorter => return of(data, products, Init::Random, rank, watch),
        _ if rank > shorter => {
            let reason = format!("NNDSVD allows at most {shorter} components here, not {rank}");
            return Err(Error::invalid("init", reason));
        }
        _ if data.has_holes => {
            let entries = filled_with_means(data);
            let x = Matrix::dense(&entries, lengths[W], lengths[H], Order::RowMajor)?;
            let sides = [x.clone(), x.transpose()];
            signed_parts(&singular_pairs(&Products::new(&sides, 1.0), rank, &mut rng, watch), rank)
        }
        _ => signed_parts(&singular_pairs(products, rank, &mut rng, watch), rank),
    };
    for factor in &mut factors {
        let stride = factor.stride();
        let entries = factor.padded_mut().chunks_mut(stride).flat_map(|row| &mut row[..rank]);
        for entry in entries.filter(|entry| **entry <= NEGLIGIBLE * typical) {
            *entry = match init {
                Init::Random => typical * half_normal(&mut rng),
                Init::Nndsvdar => 0.01 * typical * half_normal(&mut rng),
                Init::Nndsvd => 0.0,
                _ => typical,
            };
        }
    }
    Ok(Start { factors, units: [data.unit.sqrt(); 2] })
}

/// The given H, and the constant W that gives WH the mean of X.
pub fn for_components(data: &Data, h: &[f64], rank: usize) -> Result<Start> {
    let (h, units) = components(data, h, rank)?;
    let total: f64 = h.column_sums().iter().sum();
    let level = if total > 0.0 { data.mean * h.rows() as f64 / total } else { 0.0 };
    Ok(Start { factors: [Tall::from_fn(data.sides[W].rows(), rank, |_, _| level), h], units })
}

fn custom(data: &Data, w: &[f64], h: &[f64], rank: usize) -> Result<Start> {
    let ((h, units), rows) = (components(data, h, rank)?, data.sides[W].rows());
    check("W", w, rows, rank)?;
    let w = Tall::from_fn(rows, rank, |i, k| w[i * rank + k] / units[W]);
    Ok(Start { factors: [w, h], units })
}

fn components(data: &Data, h: &[f64], rank: usize) -> Result<(Tall, [f64; 2])> {
    let columns = data.sides[H].rows();
    check("H", h, rank, columns)?;
    let largest = h.iter().copied().fold(0.0, f64::max);
    let unit = if largest.is_normal() { power_of_four(largest) } else { 1.0 };
    Ok((Tall::from_fn(columns, rank, |j, k| h[k * columns + j] / unit), [data.unit / unit, unit]))
}

fn check(name: &str, entries: &[f64], rows: usize, columns: usize) -> Result<()> {
    if entries.len() != rows * columns {
        let reason = format!("has {} entries, not {rows} × {columns}", entries.len());
        return Err(Error::invalid(name, reason));
    }
    entries.iter().position(|entry| !(0.0..=f64::MAX).contains(entry)).map_or(Ok(()), |at| {
        let place = format!("row {}, column {} (counted from 0)", at / columns, at % columns);
        let reason = format!("must be finite and at least 0, not {:?} at {place}", entries[at]);
        Err(Error::invalid(name, reason))
    })
}

fn half_normal(rng: &mut Xoshiro256PlusPlus) -> f64 {
    let (radius, angle): (f64, f64) = (rng.random(), rng.random());
    ((-2.0 * (1.0 - radius).ln()).sqrt() * (TAU * angle).cos()).abs()
}

/// The scaled X by rows, with each hole filled by the mean of its column.
fn filled_with_means(data: &Data) -> Vec<f64> {
    let (x, columns) = (&data.sides[W], data.sides[H].rows());
    let (mut entries, mut sums) = (memory::zeros(x.stored()), vec![(0.0, 0.0); columns]);
    x.visit_entries(|i, j, value| {
        entries[i * columns + j] = value / data.unit;
        if !value.is_nan() {
            sums[j] = (sums[j].0 + value / data.unit, sums[j].1 + 1.0);
        }
    });
    for (entry, (sum, count)) in entries.iter_mut().zip(sums.iter().cycle()) {
        *entry = if entry.is_nan() { sum / f64::max(*count, 1.0) } else { *entry };
    }
    entries
}

fn singular_pairs(
    products: &Products,
    rank: usize,
    rng: &mut Xoshiro256PlusPlus,
    watch: &Watch,
) -> Svd {
    let width = (rank + LEAST_OVERSAMPLING).next_multiple_of(LANES);
    let width = width.min(products.rows(W)).min(products.rows(H));
    let product = |side: usize, b: &Tall| {
        let mut out = Tall::zeros(products.rows(side), b.columns());
        if b.columns() > 0 && !watch.is_cancelled() {
            products.multiply(side, b, &mut out);
        }
        out
    };
    let start = Tall::random(products.rows(H), width, rng);
    Svd::partial([&|b| product(W, b), &|b| product(H, b)], &start, SVD_ROUNDS)
}

/// Of each pair uvᵀ, the larger of u₊v₊ᵀ and u₋v₋ᵀ. Components beyond the rank of X are zero.
fn signed_parts(svd: &Svd, rank: usize) -> [Tall; 2] {
    let part = |vectors: &Tall, signs: &[f64]| {
        Tall::from_fn(vectors.rows(), rank, |i, k| {
            signs.get(k).map_or(0.0, |sign| (sign * vectors[(i, k)]).max(0.0))
        })
    };
    let (vectors, found) = ([&svd.left, &svd.right], svd.values.len().min(rank));
    let [plus, minus] = [1.0, -1.0]
        .map(|sign| vectors.map(|side| part(side, &vec![sign; found]).column_squares(|_| 1.0)));
    [W, H].map(|side| {
        let factor = |k: usize| {
            let is_plus = plus[W][k] * plus[H][k] >= minus[W][k] * minus[H][k];
            let (sign, squares) = if is_plus { (1.0, &plus) } else { (-1.0, &minus) };
            // Both sides get the same length.
            let ratio = squares[1 - side][k] / squares[side][k].max(f64::MIN_POSITIVE);
            sign * (svd.values[k] * ratio.sqrt().min(1.0 / NEGLIGIBLE)).sqrt()
        };
        part(vectors[side], &Vec::from_iter((0..found).map(factor)))
    })
}
