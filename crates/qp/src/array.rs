//! The kernels' maps, and reductions for vectors that are too short for threads.
//!
//! The kernels' own pass through a tile of terms. A step takes dozens of reductions, and on all but
//! large programs that tile would be a tenth of its time or more.

pub use fenchel_kernels::array::{assign, norm, sweep, update};
use fenchel_kernels::{array, vectorized};

/// The longest sum and the longest maximum that a plain loop takes.
const SHORT_SUM: usize = 128;
const SHORT_MAXIMUM: usize = 1 << 15;

#[inline(always)]
fn each<const I: usize>(mut inputs: [&[f64]; I], mut visit: impl FnMut([f64; I])) {
    let (count, mut entries) = (inputs[0].len(), [0.0; I]);
    array::shorten(&mut inputs, &mut [], count);
    for k in 0..count {
        for (entry, input) in entries.iter_mut().zip(&inputs) {
            *entry = input[k];
        }
        visit(entries);
    }
}

/// The sums of what `terms` makes of each position's `inputs`.
pub fn sums<const I: usize, const S: usize>(
    inputs: [&[f64]; I],
    terms: impl Fn([f64; I]) -> [f64; S] + Copy + Sync,
) -> [f64; S] {
    if inputs[0].len() > SHORT_SUM {
        return sweep(inputs, [], move |inputs, []| terms(inputs));
    }
    let mut totals = [0.0; S];
    each(inputs, |entries| {
        for (total, term) in totals.iter_mut().zip(terms(entries)) {
            *total += term;
        }
    });
    totals
}

pub fn sum<const I: usize>(
    inputs: [&[f64]; I],
    term: impl Fn([f64; I]) -> f64 + Copy + Sync,
) -> f64 {
    sums(inputs, move |entries| [term(entries)])[0]
}

/// The largest of zero and `term`(inputs), or NaN if a term is.
pub fn largest<const I: usize>(
    inputs: [&[f64]; I],
    term: impl Fn([f64; I]) -> f64 + Copy + Sync,
) -> f64 {
    if inputs[0].len() > SHORT_MAXIMUM {
        return array::largest(inputs, term);
    }
    // The bits of a float that is not negative are ordered as it is, with NaN above infinity.
    let bits = vectorized!(_ => {
        let mut most = 0;
        each(inputs, #[inline(always)] |entries| {
            let term = term(entries);
            most = most.max(if term < 0.0 { 0 } else { term.abs().to_bits() as i64 });
        });
        most
    });
    f64::from_bits(bits as u64)
}

pub fn max_norm(values: &[f64]) -> f64 {
    largest([values], |[value]| value.abs())
}

/// `f64::max` without its care for NaN, in one instruction. A NaN in `b` is passed over.
#[inline(always)]
pub fn larger(a: f64, b: f64) -> f64 {
    if b > a { b } else { a }
}

/// The same for `f64::min`.
#[inline(always)]
pub fn smaller(a: f64, b: f64) -> f64 {
    if b < a { b } else { a }
}
