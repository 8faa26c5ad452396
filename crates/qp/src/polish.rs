//! Takes a vector that nearly solves homogeneous equations to one that solves them to rounding.

use fenchel_kernels::Stop;
use fenchel_kernels::vector::{axpy, dot};

use crate::array;
use crate::sparse::Sparse;

/// The share of its terms that an equation is left to miss by.
const GOAL: f64 = 1e-15;
const MOST_STEPS: usize = 2000;

/// Moves the nonzero entries of `v` towards Mv = 0, by conjugate gradients on the least squares.
pub fn polish(mut m: Sparse, v: &mut [f64], stop: Stop) {
    let inverse = |size: f64| if size.is_normal() { size.recip() } else { 0.0 };
    let mut residual = vec![0.0; m.rows()];
    m.multiply(v, &mut residual);
    // Each equation counts against its own terms, and each unknown has a column of length one.
    let terms = |i| m.entries(i).map(|(j, entry)| (entry * v[j]).abs()).sum();
    let rows: Vec<f64> = (0..m.rows()).map(|i| inverse(terms(i))).collect();
    let mut columns = vec![0.0; v.len()];
    for (i, row) in rows.iter().enumerate() {
        m.entries(i).for_each(|(j, entry)| columns[j] += (row * entry).powi(2));
    }
    array::update(&mut columns, [v], |sum, [v]| if v == 0.0 { 0.0 } else { inverse(sum.sqrt()) });
    m.scale(&rows, &columns);
    array::update(&mut residual, [&rows], |residual, [row]| -residual * row);

    let [mut change, mut gradient, mut direction] = [(); 3].map(|()| vec![0.0; v.len()]);
    let (mut image, mut last) = (vec![0.0; m.rows()], f64::INFINITY);
    for _ in 0..MOST_STEPS.min(20 + 10 * v.len()) {
        gradient.fill(0.0);
        m.add_transposed(&residual, &mut gradient);
        let (slope, miss) = (dot(&gradient, &gradient), dot(&residual, &residual));
        // With no slope left, the rest of the residual is the rounding of dependent equations.
        if array::max_norm(&residual) <= GOAL || slope <= 1e-16 * miss || stop() {
            break;
        }
        let kept = slope / std::mem::replace(&mut last, slope);
        array::update(&mut direction, [&gradient], move |old, [gradient]| gradient + kept * old);
        m.multiply(&direction, &mut image);
        let step = slope * inverse(dot(&image, &image));
        axpy(step, &direction, &mut change);
        axpy(-step, &image, &mut residual);
    }
    array::update(v, [&change, &columns], |v, [change, column]| v + change * column);
}
