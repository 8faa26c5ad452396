//! A sharp upper bound on the spectral norm of a sparse matrix.
//!
//! Lanczos's iteration on AᵀA builds a polynomial p with ‖p(AᵀA)v‖ = 1. If the start v has the
//! share γ along the leading eigenvector, then p(‖A‖²) ≤ 1/γ, and p only grows past its last root
//! (Hochstenbach, 2013).

use fenchel_core::{Lanczos, Result, Watch};
use fenchel_kernels::array;
use rand_xoshiro::Xoshiro256PlusPlus;

use super::entries::{Entries, Lines};

/// The chance of a start with so small a γ that the bound fails.
const RISK: f64 = 1e-9;
const MOST_STEPS: usize = 5000;
const STEPS_BETWEEN_CHECKS: usize = 4;

/// Bounds the norm of the matrix that has these `values` at the places of `entries`. It works until
/// the bound is at most `goal`, or the norm is known to within a part of its excess over that.
pub fn upper_bound(
    entries: &Entries,
    values: &[Vec<f64>; 2],
    goal: f64,
    rng: &mut Xoshiro256PlusPlus,
    watch: &Watch,
) -> Result<f64> {
    let short = usize::from(entries[1].count() < entries[0].count());
    let (length, square) = (entries[short].count(), array::dot(&values[0], &values[0]));
    let log_odds = ((2.0 * length as f64).sqrt() / RISK).ln();
    let (mut lanczos, mut image) =
        (Lanczos::new(length, rng), vec![0.0; entries[1 - short].count()]);
    let mut apply = |x: &[f64], out: &mut [f64]| {
        multiply(&entries[1 - short], &values[1 - short], x, &mut image);
        multiply(&entries[short], &values[short], &image, out);
        watch.check()
    };
    loop {
        let is_complete = !lanczos.step(&mut apply)?.is_normal();
        let steps = lanczos.diagonal.len();
        let is_last = is_complete || steps == MOST_STEPS || watch.is_out_of_time();
        if is_last || steps.is_multiple_of(STEPS_BETWEEN_CHECKS) {
            let [lower, upper] =
                [f64::NEG_INFINITY, log_odds].map(|least| crossing(&lanczos, least, square).sqrt());
            if is_last || upper <= goal || upper - lower <= 0.5 * (lower - goal) {
                return Ok(upper * (1.0 + 16.0 * f64::EPSILON));
            }
        }
    }
}

/// The least t up to `most` that lies past the polynomial's roots, with log p(t) ≥ `least`.
fn crossing(lanczos: &Lanczos<f64>, least: f64, most: f64) -> f64 {
    let is_past = |t: f64| {
        let (mut logarithm, mut carried) = (0.0, 0.0);
        lanczos.diagonal.iter().zip(&lanczos.couplings[1..]).all(|(alpha, beta)| {
            let (pivot, beta) = (t - alpha - carried, beta.max(0.0));
            (logarithm, carried) = (logarithm + (pivot / beta).ln(), beta * beta / pivot);
            pivot > 0.0
        }) && logarithm >= least
    };
    let (mut low, mut high) = (0.0, most);
    for _ in 0..64 {
        let middle = 0.5 * (low + high);
        *(if is_past(middle) { &mut high } else { &mut low }) = middle;
    }
    high
}

fn multiply(lines: &Lines, values: &[f64], x: &[f64], product: &mut [f64]) {
    lines.map_runs((product, &|line| line), 2, &|run, out| {
        for (span, out) in run.map(|line| lines.span(line)).zip(out) {
            let entries = lines.places[span.clone()].iter().zip(&values[span]);
            *out = entries.map(|(&place, value)| value * x[place as usize]).sum();
        }
    });
}
