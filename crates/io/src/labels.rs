//! A column of text, as a number for each row and the distinct labels that those stand for.

use std::hash::BuildHasher;
use std::path::Path;
use std::sync::LazyLock;

use fenchel_kernels::memory::prefetch;
use foldhash::quality::RandomState;

use crate::blocks::{extend, out_of_memory, zeros};
use crate::error::Result;

/// A key holds a label of up to so many bytes, and then its length in the next.
const SHORT: usize = 11;
/// In place of a length, this says that those bytes are a hash. It is seeded at random, so the odds
/// that two of even 10⁸ labels share one are below 10⁻¹⁰.
const LONG: u128 = 0xff << (8 * SHORT);
const KEY_BITS: usize = 8 * (SHORT + 1);
/// A slot is sent for so many rows before it is needed.
const AHEAD: usize = 16;

/// All blocks must give a label the same key.
static HASHERS: LazyLock<[RandomState; 2]> = LazyLock::new(Default::default);

/// A block's labels are only noted, as keys. They are numbered as they join the whole, in the order
/// in which they first appear.
#[derive(Default)]
pub(crate) struct Labels {
    /// The distinct labels.
    pub names: Vec<String>,
    /// Each row's position in `names`.
    pub codes: Vec<u32>,
    /// A hash table with linear probing, at most half full. Above each key is its position in
    /// `names` plus one. A lookup reads one line of memory, which can be fetched ahead.
    slots: Vec<u128>,
    /// The rows that are noted.
    keys: Vec<u128>,
    /// Their long labels, end to end, and the offset of each.
    long: Vec<u8>,
    starts: Vec<usize>,
}

impl Labels {
    /// Notes the next row's label, which must be UTF-8.
    #[inline]
    pub fn note(&mut self, label: &[u8]) {
        let key = if label.len() <= SHORT {
            (label.len() as u128) << (8 * SHORT) | packed(label)
        } else {
            self.starts.push(self.long.len());
            self.long.extend_from_slice(label);
            let [low, high] = HASHERS.each_ref().map(|hasher| u128::from(hasher.hash_one(label)));
            LONG | (high << 64 | low) & !(u128::MAX << (8 * SHORT))
        };
        self.keys.push(key);
    }

    /// Forgets what was noted after so many `rows`.
    pub fn truncate(&mut self, rows: usize) {
        for key in self.keys.drain(rows..) {
            if key >= LONG {
                self.long.truncate(self.starts.pop().unwrap_or(0));
            }
        }
    }

    /// Numbers the rows that `part` has noted, and moves them to the end of these.
    pub fn append(&mut self, part: &mut Self, path: &Path) -> Result<()> {
        self.make_room(path)?;
        part.starts.push(part.long.len());
        let (hasher, mut long) = (&HASHERS[0], 0);
        for (row, &key) in part.keys.iter().enumerate() {
            if let Some(&later) = part.keys.get(row + AHEAD) {
                prefetch(&self.slots, hasher.hash_one(later) as usize & (self.slots.len() - 1));
            }
            let at = find(&self.slots, key, hasher);
            let mut slot = self.slots[at];
            if slot == 0 {
                let short = key.to_le_bytes();
                let label = match key {
                    LONG.. => &part.long[part.starts[long]..part.starts[long + 1]],
                    _ => &short[..usize::from(short[SHORT])],
                };
                self.names.push(String::from_utf8_lossy(label).into_owned());
                slot = (self.names.len() as u128) << KEY_BITS | key;
                self.slots[at] = slot;
                self.make_room(path)?;
            }
            long += usize::from(key >= LONG);
            part.codes.push((slot >> KEY_BITS) as u32 - 1);
        }
        part.keys.clear();
        part.long.clear();
        part.starts.clear();
        extend(&mut self.codes, &mut part.codes, path)
    }

    /// Makes room for one more label.
    fn make_room(&mut self, path: &Path) -> Result<()> {
        if self.names.len() == u32::MAX as usize || self.names.try_reserve(1).is_err() {
            return Err(out_of_memory(path));
        }
        if 2 * self.names.len() >= self.slots.len() {
            let mut slots = zeros((2 * self.slots.len()).max(16), path)?;
            for &slot in self.slots.iter().filter(|&&slot| slot != 0) {
                let at = find(&slots, key_of(slot), &HASHERS[0]);
                slots[at] = slot;
            }
            self.slots = slots;
        }
        Ok(())
    }
}

fn key_of(slot: u128) -> u128 {
    slot & !(u128::MAX << KEY_BITS)
}

/// The slot that has `key`, or else the empty one where it belongs.
#[inline]
fn find(slots: &[u128], key: u128, hasher: &RandomState) -> usize {
    let mut at = hasher.hash_one(key) as usize & (slots.len() - 1);
    while key_of(slots[at]) != key && slots[at] != 0 {
        at = (at + 1) & (slots.len() - 1);
    }
    at
}

/// A short label as a little-endian number. Its two ends, which may overlap, are read whole.
#[inline]
fn packed(label: &[u8]) -> u128 {
    if let (Some(&first), Some(&last)) = (label.first_chunk(), label.last_chunk()) {
        let [first, last] = [first, last].map(|bytes| u128::from(u64::from_le_bytes(bytes)));
        return first | last << (8 * (label.len() - 8));
    }
    if let (Some(&first), Some(&last)) = (label.first_chunk(), label.last_chunk()) {
        let [first, last] = [first, last].map(|bytes| u64::from(u32::from_le_bytes(bytes)));
        return (first | last << (8 * (label.len() - 4))).into();
    }
    label.iter().rfold(0_u32, |key, &byte| key << 8 | u32::from(byte)).into()
}
