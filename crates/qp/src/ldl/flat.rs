//! The work of short columns, spelled out entry by entry.
//!
//! Most columns of a very sparse factor have a handful of entries, and the processor spends more on
//! the unforeseen ends of their loops than on arithmetic. One loop over a list has no such ends.

use super::symbolic::Node;

/// The height up to which a single column's updates are listed, and below which substitution is.
pub const UPDATED: u32 = 8;
const SUBSTITUTED: u32 = 12;
/// In a larger matrix the lists would cost more in memory than they save.
const LARGEST: usize = 1 << 18;

impl Node {
    pub fn has_listed_updates(&self, size: usize) -> bool {
        size <= LARGEST && self.width == 1 && self.height <= UPDATED
    }

    pub fn has_listed_entries(&self, size: usize) -> bool {
        size <= LARGEST && self.height < SUBSTITUTED
    }
}

/// L[`target`] loses the product of three entries of L.
#[derive(Clone, Copy)]
pub struct Product {
    pub factors: [u32; 3],
    pub target: u32,
}

/// L[`at`] lies in this row and column.
#[derive(Clone, Copy)]
pub struct Entry {
    pub row: u32,
    pub column: u32,
    pub at: u32,
}

/// The entries below the diagonal of a node with these `rows`.
pub fn list_entries(node: &Node, rows: &[u32], entries: &mut Vec<Entry>) {
    for k in 0..node.width {
        let (column, top) = (node.first + k, node.values + k * node.height);
        let below =
            (k + 1..node.height).map(|i| Entry { row: rows[i as usize], column, at: top + i });
        entries.extend(below);
    }
}
