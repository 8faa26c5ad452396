//! The fast path for everyday numbers: all the digits at once in one SIMD register, with either
//! decimal mark, and with no branch on the sign or the count of digits.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{i16x16, u8x32, u16x16, u64x4};

/// The bytes before a field's end that are looked at.
const WINDOW: usize = 32;
const MOST_DIGITS: usize = 24;
const MOST_PLACES: usize = 27;
/// Integers of this many digits, and their powers of ten, are exact as floats.
const EXACT_DIGITS: usize = 15;

const POWERS_OF_TEN: [f64; EXACT_DIGITS + 1] =
    [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15];

/// From offset k, a mask of the first `WINDOW - k` lanes.
const LEADING_LANES: [[u8; WINDOW]; 2] = [[0xff; WINDOW], [0; WINDOW]];

/// Entry `k` is `(r, e)` with `r < 2^e / 10^k <= r + 1` and the top bit of `r` set.
const RECIPROCALS: [(u64, u32); MOST_PLACES + 1] = {
    let mut reciprocals = [(u64::MAX, 64); MOST_PLACES + 1];
    let mut places = 1;
    while places <= MOST_PLACES {
        let fives = 5_u128.pow(places as u32);
        let shift = 64 + fives.ilog2();
        reciprocals[places] = (((1 << shift) / fives) as u64, shift + places as u32);
        places += 1;
    }
    reciprocals
};

/// The correctly rounded value of the number that fills `field` of `text`, with perhaps an
/// exponent as in `e-05`. `None` means only that it is not of the everyday kind, or is too near
/// the start of `text`.
#[inline(always)]
pub(crate) fn scan<S: Simd>(simd: S, text: &[u8], field: Range<usize>, mark: u8) -> Option<f64> {
    let (mut bytes, mut exponent) = (text.get(field.clone())?, 0);
    match *bytes {
        // Indicators and small counts come in long runs, so this branch is predicted well.
        [digit @ b'0'..=b'9'] => return Some(f64::from(digit - b'0')),
        [.., b'e' | b'E', sign @ (b'+' | b'-'), tens @ b'0'..=b'9', units @ b'0'..=b'9'] => {
            let size = isize::from(10 * (tens - b'0') + (units - b'0'));
            (bytes, exponent) =
                (&bytes[..bytes.len() - 4], if sign == b'-' { -size } else { size });
        }
        _ => {}
    }
    let negative = *bytes.first()? == b'-';
    let window = text[..field.start + bytes.len()].last_chunk()?;
    let (significand, digits, places) =
        unsigned(simd, window, bytes.len() - usize::from(negative), mark)?;
    let magnitude = if digits <= EXACT_DIGITS && exponent == 0 {
        significand as i64 as f64 / POWERS_OF_TEN[places]
    } else {
        divide(significand, places.checked_add_signed(-exponent)?)?
    };
    Some(f64::from_bits(magnitude.to_bits() | u64::from(negative) << 63))
}

/// Reads the last `length` bytes of `window` as digits with at most one mark among them. Gives the
/// integer that the digits spell, their count, and how many follow the mark.
#[inline(always)]
fn unsigned<S: Simd>(
    simd: S,
    window: &[u8; WINDOW + 1],
    length: usize,
    mark: u8,
) -> Option<(u64, usize, usize)> {
    if !(1..=MOST_DIGITS).contains(&length) {
        return None;
    }
    let all_but_last =
        |count: usize| u8x32::from_slice(simd, &LEADING_LANES.as_flattened()[count..][..WINDOW]);
    let (bytes, earlier) =
        (u8x32::from_slice(simd, &window[1..]), u8x32::from_slice(simd, &window[..WINDOW]));
    let after_mark =
        (bytes.simd_eq(u8x32::splat(simd, mark)).to_bitmask() as u32).leading_zeros() as usize;
    let has_mark = after_mark < length;
    let digits = length - usize::from(has_mark);

    // What comes before the mark moves up over it, and what comes before the field becomes zero.
    let moved = all_but_last(after_mark);
    let values =
        ((earlier & moved | bytes & !moved) - u8x32::splat(simd, b'0')) & !all_but_last(digits);
    if digits == 0 || values.simd_gt(u8x32::splat(simd, 9)).any_true() {
        return None;
    }
    let pairs: u16x16<S> = values.bitcast();
    let twos: i16x16<S> = ((pairs * u16x16::splat(simd, 10 << 8 | 1)) >> 8).bitcast();
    let fours: u64x4<S> = twos
        .pairwise_dot_product(i16x16::load_array(
            simd,
            [100, 1, 100, 1, 100, 1, 100, 1, 100, 1, 100, 1, 100, 1, 100, 1],
        ))
        .bitcast();
    let eight = |lane: usize| fours[lane].wrapping_mul(10_000 << 32 | 1) >> 32;
    let significand =
        (eight(1) * 100_000_000 + eight(2)).checked_mul(100_000_000)?.checked_add(eight(3))?;
    Some((significand, digits, if has_mark { after_mark } else { 0 }))
}

/// `significand / 10^places`, unless it is too near a tie to be rounded with certainty.
#[inline(always)]
fn divide(significand: u64, places: usize) -> Option<f64> {
    if significand == 0 {
        return Some(0.0);
    }
    let &(reciprocal, exponent) = RECIPROCALS.get(places)?;
    let shift = significand.leading_zeros();
    let low = ((u128::from(significand << shift) * u128::from(reciprocal)) >> 65) as u64;
    // With its top bit at 62 it is at most 4 below the scaled quotient, and 10 bits are rounded off.
    let raised = 1 - (low >> 62) as u32;
    let low = low << raised;
    let mantissa = (low + 511) >> 10;
    let scale = u64::from(1023 + 61 + 65 - raised - shift - exponent) << 52;
    (mantissa == (low + 516) >> 10).then(|| f64::from_bits(scale + mantissa))
}

#[cfg(test)]
mod tests {
    use fenchel_kernels::vectorized;
    use rand::{RngExt, SeedableRng};
    use rand_xoshiro::Xoshiro256PlusPlus;

    use super::{WINDOW, scan};

    /// Whether `text` is scanned, in which case its bits must be the standard library's.
    fn is_scanned(text: &str) -> bool {
        let line = format!("{:>WINDOW$};{text};9", "1.5");
        let field = WINDOW + 1..line.len() - 2;
        let scanned = vectorized!(simd => scan(simd, line.as_bytes(), field, b'.'));
        if let Some(value) = scanned {
            assert_eq!(value.to_bits(), text.parse::<f64>().unwrap().to_bits(), "{text}");
        }
        scanned.is_some()
    }

    #[test]
    fn the_edges_of_the_everyday_kind_are_exact() {
        let inside = [
            "-0",
            "0.000000000000000000",
            "9999999.999999999999",
            "1.0e-09",
            "1.",
            ".5",
            "1e-05",
            "12345678",
            "1.50E+02",
        ];
        assert!(inside.into_iter().all(is_scanned));
        let outside = [
            "",
            "-",
            ".",
            "-.",
            "e-05",
            "1.2.3",
            "1-2",
            "--1",
            "1e5",
            "1.0e",
            "1.0e-100",
            "2.0000000000000000001",
        ];
        assert!(!outside.into_iter().any(is_scanned));
    }

    #[test]
    fn random_digits_round_as_in_the_standard_library() {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
        let mut scanned = 0;
        for _ in 0..200_000 {
            let length = rng.random_range(1..=22);
            let mut text: String = (0..length).map(|_| rng.random_range('0'..='9')).collect();
            if rng.random_bool(0.8) {
                text.insert(rng.random_range(1..=length.min(8)), '.');
            }
            if rng.random_bool(0.3) {
                text += &format!("e{:+03}", rng.random_range(-12..12));
            }
            scanned += usize::from(is_scanned(&format!("{}{text}", ["", "-"][length % 2])));
        }
        assert!(scanned > 100_000, "{scanned}");
    }
}
