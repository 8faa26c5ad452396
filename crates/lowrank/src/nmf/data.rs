//! The matrix to factorize: checked, measured, and readable by rows and by columns.

use fenchel_core::{Error, Result, Watch};
use fenchel_kernels::vector::{dot, pieces, sum};
use fenchel_kernels::{Line, Matrix, Order, math, threads, vectorized};

use super::divergence::Divergence;
use super::{H, W};
use crate::units::power_of_four;

const BAND_ENTRIES: usize = 1 << 16;
/// The range of the mean positive entry.
const UNITS: std::ops::RangeInclusive<f64> = 1e-250..=1e250;

pub struct Data<'a> {
    /// X and Xᵀ, each readable by rows.
    pub sides: [Matrix<'a>; 2],
    /// A power of four near the mean positive entry. The solvers see X divided by it.
    pub unit: f64,
    /// The mean of the scaled entries that are observed.
    pub mean: f64,
    /// Σx^β over them, or one if all are zero.
    pub size: f64,
    /// Their number, and the mean of their squares.
    pub observed: f64,
    pub mean_square: f64,
    pub has_holes: bool,
    pub divergence: Divergence,
}

#[derive(Clone, Copy, Default)]
struct Census {
    sum: f64,
    positive: usize,
    missing: usize,
    negative: usize,
}

impl Census {
    fn add(self, other: Self) -> Self {
        Self {
            sum: self.sum + other.sum,
            positive: self.positive + other.positive,
            missing: self.missing + other.missing,
            negative: self.negative + other.negative,
        }
    }

    fn of(values: &mut [f64]) -> Self {
        let mut census = Self::default();
        vectorized!(_ => for x in values.iter_mut() {
            census.positive += usize::from(*x > 0.0);
            census.missing += usize::from(x.is_nan());
            census.negative += usize::from(*x < 0.0);
            *x = if *x > 0.0 { *x } else { 0.0 };
        });
        Self { sum: sum(values), ..census }
    }
}

impl<'a> Data<'a> {
    pub fn new(x: &Matrix<'a>, beta: f64, watch: &Watch) -> Result<Self> {
        let stop = || watch.is_cancelled();
        let sides = [x.by_rows(&stop)?, x.transpose().by_rows(&stop)?];
        let stored = &sides[contiguous_side(&sides)];
        let census = reduce(stored, &Census::of, &Census::add);
        let observed = x.rows() as f64 * x.columns() as f64 - census.missing as f64;
        check(&sides[W], census, observed, beta)?;
        let typical = if census.positive > 0 { census.sum / census.positive as f64 } else { 1.0 };
        if !UNITS.contains(&typical) {
            let reason = "its entries lie on a scale outside 1e-250 to 1e250; rescale it";
            return Err(Error::invalid("X", reason));
        }
        let unit = power_of_four(typical);
        let total = |power| reduce(stored, &|row| sum_of_powers(row, unit, power), &|a, b| a + b);
        let size = total(beta);
        let squares = if beta == 2.0 { size } else { total(2.0) };
        Ok(Self {
            unit,
            mean: census.sum / unit / observed.max(1.0),
            observed,
            mean_square: if squares > 0.0 { squares / observed } else { 1.0 },
            size: if size > 0.0 { size } else { 1.0 },
            has_holes: census.missing > 0,
            divergence: Divergence::new(beta),
            sides,
        })
    }

    /// A loss in the caller's units. One that overflows is the largest number.
    pub fn unscaled_loss(&self, loss: f64) -> f64 {
        let root = self.unit.powf(0.5 * self.divergence.beta).min(f64::MAX);
        (loss * root * root).clamp(0.0, f64::MAX)
    }
}

/// The side whose rows are the faster to read.
pub fn contiguous_side(sides: &[Matrix; 2]) -> usize {
    if sides[W].order() == Order::RowMajor { W } else { H }
}

fn check(x: &Matrix, census: Census, observed: f64, beta: f64) -> Result<()> {
    let refuse = |is_bad: &dyn Fn(f64) -> bool, lead: &str, advice: &str| {
        let mut line = Line::default();
        let found = (0..x.rows()).find_map(|row| {
            x.read_row(row, 0..x.columns(), &mut line);
            if is_bad(0.0) {
                line.fill_in(x.columns());
            }
            line.entries().find(|&(_, value)| is_bad(value)).map(|entry| (row, entry))
        });
        found.map_or(Ok(()), |(row, (column, value))| {
            let place = format!("row {row}, column {column} (counted from 0)");
            Err(Error::invalid("X", format!("{lead} {value:?} at {place}{advice}")))
        })
    };
    if census.negative > 0 {
        refuse(&|x| x < 0.0, "Negative values in data cannot be factorized; it contains", "")?;
    }
    if census.sum.is_infinite() {
        refuse(&f64::is_infinite, "must be finite, but contains", "")?;
    }
    if census.missing > 0 && x.is_sparse() {
        refuse(&f64::is_nan, "contains", "; only a dense matrix may have missing values")?;
    }
    if beta <= 0.0 && (census.positive as f64) < observed {
        refuse(&|x| x == 0.0, "contains", ", and with beta_loss <= 0 zeros have no finite loss")?;
    }
    Ok(())
}

/// Joins in order what `of_row` makes of a copy of each row's stored values.
fn reduce<R: Default + Send>(
    x: &Matrix,
    of_row: &(dyn Fn(&mut [f64]) -> R + Sync),
    join: &(dyn Fn(R, R) -> R + Sync),
) -> R {
    let band = x.rows().div_ceil(1 + x.stored() / BAND_ENTRIES);
    let parts = threads::map(pieces(0..x.rows(), band), x.stored(), |rows| {
        let mut line = Line::default();
        rows.fold(R::default(), |total, row| {
            x.read_row(row, 0..x.columns(), &mut line);
            join(total, of_row(&mut line.values))
        })
    });
    parts.into_iter().fold(R::default(), join)
}

fn sum_of_powers(values: &mut [f64], unit: f64, beta: f64) -> f64 {
    let inverse = unit.recip();
    vectorized!(_ => for x in values.iter_mut() {
        *x = if *x > 0.0 { *x * inverse } else { 0.0 };
    });
    if beta != 1.0 && beta != 2.0 {
        vectorized!(_ => for x in values.iter_mut() {
            *x = if *x > 0.0 { math::exp(beta * math::ln(*x)) } else { 0.0 };
        });
    }
    if beta == 2.0 { dot(values, values) } else { sum(values) }
}
