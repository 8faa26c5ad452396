//! Diagonal metrics that even out badly scaled rows and columns.

use fenchel_core::{Error, Hessian, Operator, Power, Result};
use fenchel_kernels::{Real, array, memory};

use super::{Metric, Part};
use crate::MetricRule;

/// Squared norms that differ by less than this factor are not worth a metric.
const EVEN: f64 = 16.0;
const ROUNDS: usize = 4;

fn ones<T: Real>(length: usize) -> Vec<T> {
    vec![T::from_f64(1.0); length]
}

/// Σⱼ Lᵢⱼ²·weightsⱼ for each row, if the operator knows its entries' sizes.
pub fn row_squares<T: Real>(
    operator: &dyn Operator<T>,
    weights: Option<&[T]>,
) -> Result<Option<Vec<T>>> {
    let Some(magnitudes) = operator.as_magnitudes() else {
        return Ok(None);
    };
    let (rows, columns) = operator.shape();
    let mut squares = memory::zeros(rows);
    match weights {
        Some(weights) => magnitudes.apply_magnitudes(Power::Second, weights, &mut squares)?,
        None => magnitudes.apply_magnitudes(Power::Second, &ones(columns), &mut squares)?,
    }
    Ok(Some(squares))
}

/// Factors in proportion to 1/`sizes`, with geometric mean one, unless the sizes are even.
fn evening<T: Real>(mut sizes: Vec<T>, even: f64) -> Metric<T> {
    let most = array::max_norm(&sizes);
    let least = 1.0 / array::largest([&sizes], |[size]| if size > 0.0 { 1.0 / size } else { 0.0 });
    if !(most.is_normal() && most > even * least) {
        return Metric(None);
    }
    let [logs, count] = array::sweep([&sizes], [], |[size], []| {
        if size > 0.0 { [fenchel_kernels::math::ln(size / most), 1.0] } else { [0.0, 0.0] }
    });
    let typical = most * (logs / count).exp();
    let range = T::EPSILON.powi(2);
    array::update(&mut sizes, [], move |size, []| {
        if size > 0.0 { (typical / size).clamp(range, 1.0 / range) } else { 1.0 }
    });
    Metric(Some(sizes))
}

/// Jacobi's metric for a Hessian with this `diagonal`, unless that is even.
pub fn jacobi<T: Real>(diagonal: Vec<T>) -> Metric<T> {
    evening(diagonal, EVEN)
}

/// The diagonal of ΣLᵀHL for the parts' curvature bounds H or, with [`Power::First`], the diagonal
/// Σ|L|ᵀH|L|1 that lies above that matrix. `None` if an operator hides its entries.
pub fn hessian_diagonal<T: Real>(
    parts: &[Part<T>],
    dimension: usize,
    power: Power,
) -> Result<Option<Vec<T>>> {
    let (mut total, mut column) = (memory::zeros::<T>(dimension), memory::zeros::<T>(dimension));
    for part in parts {
        let mut weights = match part.hessian() {
            Some(Hessian::Diagonal(entries)) => entries.to_vec(part.length),
            Some(Hessian::Operator(factor, operator)) => {
                let Some(entries) = symmetric_diagonal(operator, factor, power)? else {
                    return Ok(None);
                };
                entries
            }
            None => vec![T::from_f64(part.lipschitz().unwrap_or(1.0)); part.length],
        };
        let Some(operator) = part.operator else {
            array::add(&mut total, 1.0, &weights);
            continue;
        };
        let Some(magnitudes) = operator.as_magnitudes() else {
            return Ok(None);
        };
        if power == Power::First {
            let mut sums = memory::zeros(part.length);
            magnitudes.apply_magnitudes(power, &ones(dimension), &mut sums)?;
            array::update(&mut weights, [&sums], |weight, [sum]| weight * sum);
        }
        magnitudes.apply_magnitudes_adjoint(power, &weights, &mut column)?;
        array::add(&mut total, 1.0, &column);
    }
    Ok(Some(total))
}

/// |P|1, or an estimate of P's diagonal: for P = DCD with rows of C alike, ‖Pᵢ‖² goes as Dᵢ².
fn symmetric_diagonal<T: Real>(
    operator: &dyn Operator<T>,
    factor: f64,
    power: Power,
) -> Result<Option<Vec<T>>> {
    let Some(magnitudes) = operator.as_magnitudes() else {
        return Ok(None);
    };
    let length = operator.shape().0;
    let (mut diagonal, mut sums) = (ones::<T>(length), memory::zeros(length));
    if power == Power::First {
        magnitudes.apply_magnitudes(power, &ones(length), &mut diagonal)?;
    } else {
        // Seeks d with Σⱼ Pᵢⱼ²/(dᵢdⱼ) = 1, as Sinkhorn's iteration does.
        for _ in 0..2 * ROUNDS {
            let inverse = Metric(Some(diagonal.clone())).inverse();
            magnitudes.apply_magnitudes(power, inverse.factors().unwrap_or_default(), &mut sums)?;
            array::update(
                &mut diagonal,
                [&sums],
                |d, [s]| if s > 0.0 { (d * s).sqrt() } else { d },
            );
        }
    }
    array::scale(&mut diagonal, factor);
    Ok(Some(diagonal))
}

/// The metric on x that `rule` gives for the curvature of `parts`. Without a rule it is Jacobi's,
/// where that is known and uneven.
pub fn column_metric<T: Real>(
    parts: &[Part<T>],
    dimension: usize,
    rule: Option<&MetricRule>,
) -> Result<Metric<T>> {
    let refuse = |reason: String| Err(Error::invalid("options", reason));
    let diagonal = match rule {
        None => {
            let diagonal = hessian_diagonal(parts, dimension, Power::Second)?;
            return Ok(diagonal.map_or(Metric(None), jacobi));
        }
        Some(MetricRule::None | MetricRule::Switch(false)) => return Ok(Metric(None)),
        Some(MetricRule::Jacobi) => hessian_diagonal(parts, dimension, Power::Second)?,
        Some(MetricRule::Majorant | MetricRule::Switch(true)) => {
            hessian_diagonal(parts, dimension, Power::First)?
        }
        Some(MetricRule::Given(diagonal)) if diagonal.len() != dimension => {
            return refuse(format!("metric has {} entries, but x has {dimension}", diagonal.len()));
        }
        Some(MetricRule::Given(diagonal)) => Some(array::converted(diagonal)),
    };
    let Some(mut factors) = diagonal else {
        return refuse("metric needs operators with known entries; give its diagonal".into());
    };
    let most = array::max_norm(&factors).max(f64::MIN_POSITIVE);
    array::update(&mut factors, [], move |entry, []| 1.0 / if entry > 0.0 { entry } else { most });
    Ok(Metric(Some(factors)))
}

/// Metrics on x and on each of the `blocks`' images under which all rows and columns are of one
/// size, by Sinkhorn's iteration on the squared entries.
///
/// Rows keep their sizes where the block is not `flexible`. The `curved` parts, whose rows are
/// weighed by their curvature, count towards the columns, which keep their sizes unless
/// `scale_columns`.
pub fn equilibrate<T: Real>(
    blocks: &[(Option<&dyn Operator<T>>, bool)],
    curved: &[Part<T>],
    dimension: usize,
    scale_columns: bool,
) -> Result<(Metric<T>, Vec<Metric<T>>)> {
    let has_curvature = curved.iter().any(|part| {
        part.is_composed()
            || part.hessian().is_some_and(|hessian| matches!(hessian, Hessian::Operator(..)))
    });
    // A curvature that misses some columns says nothing of their sizes.
    let diagonal = if scale_columns && has_curvature {
        hessian_diagonal(curved, dimension, Power::Second)?
    } else {
        None
    };
    let diagonal = diagonal.filter(|diagonal| diagonal.iter().all(|&entry| entry > T::default()));
    let has_curvature = diagonal.is_some();
    let mut columns = diagonal.map_or(Metric(None), jacobi);
    // The weight of each row, which is the inverse of its factor.
    let mut rows = vec![Metric(None); blocks.len()];
    for round in 0..ROUNDS {
        if scale_columns && !has_curvature {
            columns = evening(column_squares(blocks, &rows, dimension)?, EVEN);
        }
        for (&(operator, flexible), rows) in blocks.iter().zip(&mut rows) {
            let squares = match operator {
                _ if !flexible => None,
                Some(operator) => row_squares(operator, columns.factors())?,
                None => columns.0.clone(),
            };
            *rows = squares.map_or(Metric(None), |squares| evening(squares, EVEN));
        }
        let is_settled = !scale_columns || has_curvature || rows.iter().all(Metric::is_uniform);
        if is_settled && round == 0 {
            break;
        }
    }
    Ok((columns, rows.iter().map(Metric::inverse).collect()))
}

/// The squared norms of the weighted columns, each block counting for the same. One that only
/// selects entries follows the columns rather than leads them.
fn column_squares<T: Real>(
    blocks: &[(Option<&dyn Operator<T>>, bool)],
    rows: &[Metric<T>],
    dimension: usize,
) -> Result<Vec<T>> {
    let (mut total, mut squares) = (memory::zeros::<T>(dimension), memory::zeros::<T>(dimension));
    for ((operator, _), weights) in blocks.iter().zip(rows) {
        let Some((operator, magnitudes)) = operator
            .filter(|o| o.frame_bound().is_none())
            .and_then(|o| Some((o, o.as_magnitudes()?)))
        else {
            continue;
        };
        let weights = weights.0.clone().unwrap_or_else(|| ones(operator.shape().0));
        magnitudes.apply_magnitudes_adjoint(Power::Second, &weights, &mut squares)?;
        let most = array::max_norm(&squares);
        if most.is_normal() {
            array::add(&mut total, 1.0 / most, &squares);
        }
    }
    Ok(total)
}
