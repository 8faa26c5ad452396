//! The fast path for everyday numbers: eight digits at a time, with either decimal mark, and with
//! no branch on the sign or the count of digits, which a processor cannot predict.

/// A scan looks no further than this, so one bounds check covers it.
const WINDOW: usize = 32;
const MOST_DIGITS: u32 = 19;
const MOST_PLACES: usize = 27;
const BYTES: u64 = 0x0101_0101_0101_0101;

const POWERS_OF_TEN: [f64; 8] = [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7];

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

/// The correctly rounded value of the number at the start of `bytes`, and its length. `None` means
/// only that the number is not of the everyday kind, or is too near the end of `bytes`.
/// `end` is the byte that is likely to follow it.
#[inline(always)]
pub(crate) fn scan(bytes: &[u8], mark: u8, end: u8) -> Option<(f64, usize)> {
    let bytes: &[u8; WINDOW] = bytes.first_chunk()?;
    // Indicators and small counts come in long runs, so this branch is predicted well.
    if bytes[1] == end && bytes[0].is_ascii_digit() {
        return Some((f64::from(bytes[0] - b'0'), 1));
    }
    let negative = bytes[0] == b'-';
    let (magnitude, length) = unsigned(bytes[usize::from(negative)..].first_chunk()?, mark)?;
    let value = f64::from_bits(magnitude.to_bits() | u64::from(negative) << 63);
    Some((value, usize::from(negative) + length as usize))
}

/// At most 19 digits, of which 1 to 7 come before the mark, and perhaps an exponent as in `e-05`.
#[inline(always)]
fn unsigned(bytes: &[u8; WINDOW - 1], mark: u8) -> Option<(f64, u32)> {
    let word = |at: usize| bytes[at..].first_chunk().map_or(0, |word| u64::from_le_bytes(*word));
    let has_exponent = |at: u32| bytes[at as usize] | 0x20 == b'e';
    let others = non_digits(word(0));
    let whole_count = position(others);
    if !(1..8).contains(&whole_count) {
        return None;
    }
    if bytes[whole_count as usize] != mark {
        let value = join(word(0) << (64 - 8 * whole_count)) as i64 as f64;
        return (!has_exponent(whole_count)).then_some((value, whole_count));
    }
    // The digits are read as if the mark were not there and zeros followed them.
    let first = (word(0) & before(others)) | (word(1) & !before(others));
    let after_mark = others & (others - 1);
    if after_mark != 0 && !has_exponent(position(after_mark)) {
        // Both are exact as floats, so the quotient is rounded once.
        let significand = join(first & before(after_mark) >> 8) as i64 as f64;
        return Some((significand / POWERS_OF_TEN[8 - whole_count as usize], position(after_mark)));
    }
    let (mut length, mut ended) = (1, 0);
    let [first, second, third] = [first, word(9), word(17)].map(|word| {
        let others = non_digits(word) | ended;
        ended = u64::from(others != 0);
        length += position(others);
        word & before(others)
    });
    if length > MOST_DIGITS + 1 {
        return None;
    }
    let significand = (join(first) * 100_000_000 + join(second)) * 1000 + join(third << 40);
    let mut places = MOST_DIGITS - whole_count;
    if has_exponent(length) {
        let &[sign @ (b'+' | b'-'), tens @ b'0'..=b'9', units @ b'0'..=b'9', ..=b'/' | b':'..] =
            bytes[length as usize + 1..].first_chunk()?
        else {
            return None;
        };
        let exponent = i32::from(10 * (tens - b'0') + (units - b'0'));
        places = places.checked_add_signed(if sign == b'-' { exponent } else { -exponent })?;
        length += 4;
    }
    Some((divide(significand, places as usize)?, length))
}

/// Flags each byte that is not a digit in its lowest bit, up to the first that is not ASCII.
#[inline(always)]
fn non_digits(word: u64) -> u64 {
    let values = word ^ (0x30 * BYTES);
    ((values.wrapping_add(0x76 * BYTES) | values) >> 7) & BYTES
}

/// The position of the first flagged byte, or 8.
#[inline(always)]
fn position(flags: u64) -> u32 {
    ((flags | 1 << 63).trailing_zeros() + 1) / 8
}

/// A mask of the bytes before the first that is flagged.
#[inline(always)]
fn before(flags: u64) -> u64 {
    flags.wrapping_sub(1) & !flags
}

/// The number that eight digits spell, a zero byte counting as 0.
#[inline(always)]
fn join(word: u64) -> u64 {
    let ones = word & (0x0f * BYTES);
    let twos = (ones.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (twos.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    fours.wrapping_mul(10_000 << 32 | 1) >> 32
}

/// `significand / 10^places`, unless it is too near a tie to be rounded with certainty.
#[inline(always)]
fn divide(significand: u64, places: usize) -> Option<f64> {
    if significand == 0 {
        return Some(0.0);
    }
    let &(reciprocal, exponent) = RECIPROCALS.get(places)?;
    let shift = significand.leading_zeros();
    // The scaled quotient lies between `low` and `low + 2`: if they round alike, so does it.
    let low = ((u128::from(significand << shift) * u128::from(reciprocal)) >> 65) as i64;
    let scale = f64::from_bits(u64::from(1023 + 65 - shift - exponent) << 52);
    (low as f64 == low.wrapping_add(2) as f64).then_some(low as f64 * scale)
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_xoshiro::Xoshiro256PlusPlus;

    use super::{WINDOW, scan};

    /// Whether `text` is scanned, in which case its bits must be the standard library's.
    fn is_scanned(text: &str) -> bool {
        let scanned = scan(format!("{text};9{:WINDOW$}", "").as_bytes(), b'.', b';');
        if let Some((value, length)) = scanned {
            assert_eq!(length, text.len(), "{text}");
            assert_eq!(value.to_bits(), text.parse::<f64>().unwrap().to_bits(), "{text}");
        }
        scanned.is_some()
    }

    #[test]
    fn the_edges_of_the_everyday_kind_are_exact() {
        let inside =
            ["-0", "0.000000000000000000", "9999999.999999999999", "1.0e-09", "1.", "1.50E+02"];
        assert!(inside.into_iter().all(is_scanned));
        let outside =
            ["", "-", ".5", "1e5", "1.0e", "1.0e-100", "12345678", "1.0000000000000000001"];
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
