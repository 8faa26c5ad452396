//! Searches in text.

use fearless_simd::prelude::*;
use fearless_simd::u8x64;
use fenchel_kernels::vectorized;

/// Replaces `found` by the offset of every `needle` in `text`, which must be under 4 GiB. Made for
/// needles that come every few bytes.
pub(crate) fn find_all(needle: u8, text: &[u8], found: &mut Vec<u32>) {
    let (chunks, tail) = text.as_chunks::<64>();
    let mut count = 0;
    vectorized!(simd => for (chunk, start) in chunks.iter().zip((0..).step_by(64)) {
        let mut matches = u8x64::load_array_ref(simd, chunk).simd_eq(u8x64::splat(simd, needle)).to_bitmask();
        if found.len() < count + 64 {
            found.resize(2 * count + 64, 0);
        }
        // Writing eight at a time, wanted or not, spares a branch that cannot be predicted.
        let slots = &mut found[count..count + 64];
        count += matches.count_ones() as usize;
        for slots in slots.as_chunks_mut::<8>().0 {
            for slot in slots {
                *slot = start + matches.trailing_zeros();
                matches &= matches.wrapping_sub(1);
            }
            if matches == 0 {
                break;
            }
        }
    });
    found.truncate(count);
    let offsets = (text.len() - tail.len()) as u32..;
    found.extend(offsets.zip(tail).filter(|&(_, &byte)| byte == needle).map(|(offset, _)| offset));
}

/// The offset of the first `delimiter` or line end. Made for fields so short that a call would cost
/// more than the search.
#[inline]
pub(crate) fn field_end(delimiter: u8, text: &[u8]) -> Option<usize> {
    const ONES: u128 = u128::MAX / 0xff;
    if let Some(&first) = text.first_chunk() {
        // The lowest bit that this sets is the top one of the first byte that equals `needle`.
        let marks = |needle: u8| {
            let differences = u128::from_le_bytes(first) ^ (ONES * u128::from(needle));
            differences.wrapping_sub(ONES) & !differences & ONES << 7
        };
        if let found @ 1.. = marks(delimiter) | marks(b'\n') | marks(b'\r') {
            return Some(found.trailing_zeros() as usize / 8);
        }
    }
    memchr::memchr3(delimiter, b'\n', b'\r', text)
}
