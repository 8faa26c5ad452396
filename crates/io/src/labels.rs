//! A column of text, as a number for each row and the distinct labels that those stand for.

use std::hash::BuildHasher;
use std::path::Path;
use std::sync::LazyLock;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use crate::blocks::{extend, out_of_memory};
use crate::error::Result;

/// The top byte of a key is the length of a label that fits in the others, or else this.
const LONG: u64 = 0xff << 56;
/// All blocks must give a long label the same key.
static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::default);

/// A block's labels are only noted, as keys. They are numbered as they join the whole, in the order
/// in which they first appear.
#[derive(Default)]
pub(crate) struct Labels {
    /// The distinct labels.
    pub names: Vec<String>,
    /// Each row's position in `names`.
    pub codes: Vec<u32>,
    /// The key and the position of each of `names`.
    known: HashTable<(u64, u32)>,
    /// The rows that are noted: a short label itself, or the hash of a long one.
    keys: Vec<u64>,
    /// Their long labels, end to end, and the offset of each.
    long: Vec<u8>,
    starts: Vec<usize>,
}

impl Labels {
    /// Notes the next row's label, which must be UTF-8.
    #[inline]
    pub fn note(&mut self, label: &[u8]) {
        let key = if label.len() < 8 {
            let bytes = label.iter().rfold(0, |key, &byte| key << 8 | u64::from(byte));
            (label.len() as u64) << 56 | bytes
        } else {
            self.starts.push(self.long.len());
            self.long.extend_from_slice(label);
            LONG | HASHER.hash_one(label)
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
        let (Self { names, codes, known, .. }, hasher) = (self, &*HASHER);
        let hash = |&(key, _): &(u64, u32)| hasher.hash_one(key);
        let has_room = names.len() + part.keys.len() <= u32::MAX as usize
            && known.try_reserve(part.keys.len(), hash).is_ok()
            && names.try_reserve(part.keys.len()).is_ok();
        if !has_room {
            return Err(out_of_memory(path));
        }
        part.starts.push(part.long.len());
        let mut long = part.starts.windows(2).map(|ends| &part.long[ends[0]..ends[1]]);
        part.codes.extend(part.keys.drain(..).map(|key| {
            let text = if key >= LONG { long.next() } else { None };
            let is_same = |&(other, code): &(u64, u32)| {
                key == other && text.is_none_or(|text| text == names[code as usize].as_bytes())
            };
            if let Some(&(_, code)) = known.find(hasher.hash_one(key), is_same) {
                return code;
            }
            let (entry, short) = ((key, names.len() as u32), key.to_le_bytes());
            let label = text.unwrap_or_else(|| &short[..usize::from(short[7])]);
            names.push(String::from_utf8_lossy(label).into_owned());
            known.insert_unique(hash(&entry), entry, hash);
            entry.1
        }));
        part.long.clear();
        part.starts.clear();
        extend(codes, &mut part.codes, path)
    }
}
