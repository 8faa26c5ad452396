//! Runs of everyday numbers, which are most of a table.

use fenchel_kernels::vectorized;

use crate::decimal;
use crate::search::find_all;

/// A block with its delimiters found beforehand, so that the processor can start on a field
/// before it has finished the last.
pub(super) struct Runs<'a> {
    bytes: &'a [u8],
    /// The offsets of the delimiters not yet passed.
    ends: &'a [u32],
    mark: u8,
}

impl<'a> Runs<'a> {
    pub fn new(bytes: &'a [u8], delimiter: u8, mark: u8, ends: &'a mut Vec<u32>) -> Self {
        find_all(delimiter, bytes, ends);
        Self { bytes, ends, mark }
    }

    /// Reads numbers from `rest`, a tail of the block, each with its delimiter, for as long as it
    /// can, and gives their count.
    pub fn scan(&mut self, rest: &mut &'a [u8], values: &mut [f64]) -> usize {
        let (bytes, mark, first) = (self.bytes, self.mark, self.bytes.len() - rest.len());
        let ends =
            &self.ends[self.ends.iter().take_while(|&&end| (end as usize) < first).count()..];
        let quoted = rest.first() == Some(&b'"');
        let count = vectorized!(simd => {
            let (mut start, mut count) = (first, 0);
            for (value, &end) in values.iter_mut().zip(ends) {
                let end = end as usize;
                let field = match bytes[start..end] {
                    [b'"', .., b'"'] if quoted => start + 1..end - 1,
                    _ => start..end,
                };
                let Some(number) = decimal::scan(simd, bytes, field, mark) else { break };
                (*value, start, count) = (number, end + 1, count + 1);
            }
            count
        });
        if count > 0 {
            *rest = &bytes[ends[count - 1] as usize + 1..];
        }
        self.ends = &ends[count..];
        count
    }
}
