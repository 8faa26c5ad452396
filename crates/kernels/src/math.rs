//! Elementary functions without branches or tables, so that loops over them vectorize.
//!
//! Each is within three units in the last place.

use std::f64::consts::{FRAC_1_SQRT_2, LOG2_E};

/// ln 2 in two parts; the first has enough trailing zeros to be multiplied exactly.
const LN_2_HIGH: f64 = f64::from_bits(0x3fe6_2e42_fee0_0000);
const LN_2_LOW: f64 = f64::from_bits(0x3dea_39ef_3579_3c76);
/// Adding 1.5·2⁵² rounds to an integer and leaves it in the low bits.
pub(crate) const ROUNDER: f64 = 6_755_399_441_055_744.0;
const MANTISSA_BITS: u32 = 52;

/// 1/k!
const EXP_SERIES: [f64; 14] = {
    let (mut series, mut k) = ([1.0; 14], 1);
    while k < series.len() {
        series[k] = series[k - 1] / k as f64;
        k += 1;
    }
    series
};

/// 2/(2k + 3): the series of (2 atanh s − 2s)/s³ in s².
const ATANH_SERIES: [f64; 10] = {
    let (mut series, mut k) = ([0.0; 10], 0);
    while k < series.len() {
        series[k] = 2.0 / (2 * k + 3) as f64;
        k += 1;
    }
    series
};

/// Estrin's scheme: neighbouring terms are paired level by level, so few operations wait on others.
/// It is written out, since a loop that the compiler unrolls late keeps its callers from vectorizing.
#[inline(always)]
fn polynomial<const N: usize>(terms: [f64; N], x: f64) -> f64 {
    /// The terms from `first` on, of which each `half` covers so many.
    #[inline(always)]
    fn pair<const N: usize>(
        first: usize,
        count: usize,
        power: f64,
        half: impl Fn(usize) -> f64,
    ) -> f64 {
        if first + count < N { half(first) + half(first + count) * power } else { half(first) }
    }
    const { assert!(N <= 16) };
    let square = x * x;
    let fourth = square * square;
    pair::<N>(
        0,
        8,
        fourth * fourth,
        #[inline(always)]
        |k| {
            pair::<N>(
                k,
                4,
                fourth,
                #[inline(always)]
                |k| {
                    pair::<N>(
                        k,
                        2,
                        square,
                        #[inline(always)]
                        |k| {
                            pair::<N>(
                                k,
                                1,
                                x,
                                #[inline(always)]
                                |k| terms[k],
                            )
                        },
                    )
                },
            )
        },
    )
}

/// eˣ, with `x` clamped to [−708, 709] so that the result is a normal number.
#[inline(always)]
pub fn exp(x: f64) -> f64 {
    let (remainder, power) = reduced(x);
    polynomial(EXP_SERIES, remainder) * power
}

/// eˣ − 1, accurate near zero.
#[inline(always)]
pub fn exp_m1(x: f64) -> f64 {
    let ((remainder, power), [_, series @ ..]) = (reduced(x), EXP_SERIES);
    power * remainder * polynomial(series, remainder) + (power - 1.0)
}

/// A small r, and a power of two that takes eʳ to eˣ.
#[inline(always)]
fn reduced(x: f64) -> (f64, f64) {
    let x = x.clamp(-708.0, 709.0);
    let rounded = x * LOG2_E + ROUNDER;
    let exponent = rounded - ROUNDER;
    let remainder = (x - exponent * LN_2_HIGH) - exponent * LN_2_LOW;
    let power = f64::from_bits(rounded.to_bits().wrapping_add(1023) << MANTISSA_BITS);
    (remainder, power)
}

/// eˣ − 1 − x, to about twenty units in the last place however small it is.
#[inline(always)]
pub fn exp_excess(x: f64) -> f64 {
    let [_, _, series @ ..] = EXP_SERIES;
    if x.abs() < 0.35 { x * x * polynomial(series, x) } else { (exp(x) - 1.0) - x }
}

/// ln x for a positive normal `x`; about −709 for zero and subnormal numbers.
#[inline(always)]
pub fn ln(x: f64) -> f64 {
    // x = 2^exponent · mantissa, with the mantissa in [√½, √2).
    let shifted = x.to_bits().wrapping_add(1f64.to_bits() - FRAC_1_SQRT_2.to_bits());
    let exponent =
        f64::from_bits(ROUNDER.to_bits() + (shifted >> MANTISSA_BITS)) - (ROUNDER + 1023.0);
    let fraction = shifted & ((1 << MANTISSA_BITS) - 1);
    let excess = f64::from_bits(fraction + FRAC_1_SQRT_2.to_bits()) - 1.0;
    let s = excess / (2.0 + excess);
    let tail = s * s * polynomial(ATANH_SERIES, s * s);
    exponent * LN_2_HIGH + (excess - (s * (excess - tail) - exponent * LN_2_LOW))
}

/// ln(1 + x) for x > −1, accurate near zero.
#[inline(always)]
pub fn ln_1p(x: f64) -> f64 {
    let sum = 1.0 + x;
    ln(sum) + (x - (sum - 1.0)) / sum
}
