//! A few numbers for each entry of the point, laid out for the rows that will read them.
//!
//! Update rules see a window with one array for each field. For dense rows that window is the whole
//! state. For sparse rows each entry has a cache line of its own, and the window gathers those that
//! a step touches.

use fenchel_kernels::memory::{self, prefetch};
use fenchel_kernels::vector::pieces;
use fenchel_kernels::vectorized;

pub const FIELDS: usize = 8;
/// The entries that are gathered at once.
const QUAD: usize = 4;
/// The entries in a window when all are visited in turn.
const TILE: usize = 256;

pub type Window<'w> = [&'w mut [f64]; FIELDS];

#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Cell([f64; FIELDS]);

pub struct Sheet {
    length: usize,
    /// Empty if rows are dense.
    cells: Vec<Cell>,
    window: Vec<f64>,
    stride: usize,
}

impl Sheet {
    /// Zeros for `length` entries, of which a step touches all unless it `is_sparse`.
    pub fn new(length: usize, is_sparse: bool) -> Self {
        // An odd number of cache lines keeps the fields out of each other's sets.
        let stride = FIELDS * (length.div_ceil(FIELDS) | 1);
        let mut cells = Vec::with_capacity(if is_sparse { length } else { 0 });
        memory::prefer_huge_pages(&cells);
        cells.resize(cells.capacity().min(length), Cell::default());
        // Of a sparse sheet's window, only the pages that steps reach take memory.
        Self { length, cells, window: vec![0.0; FIELDS * stride], stride }
    }

    pub fn is_sparse(&self) -> bool {
        !self.cells.is_empty()
    }

    /// The first `count` entries of the window.
    #[inline(always)]
    pub fn window(&mut self, count: usize) -> Window<'_> {
        let mut fields = self.window.chunks_exact_mut(self.stride);
        std::array::from_fn(|_| &mut fields.next().unwrap_or_default()[..count])
    }

    /// The first `count` entries of the window's first field.
    pub fn leading(&self, count: usize) -> &[f64] {
        &self.window[..count]
    }

    /// Sends these entries on their way to the cache.
    #[inline]
    pub fn announce(&self, places: &[usize]) {
        places.iter().for_each(|&j| prefetch(&self.cells, j));
    }

    /// Brings these entries into the window. Returns their number, rounded up to whole vectors by
    /// repeating the last.
    #[inline(always)]
    pub fn gather(&mut self, places: &[usize]) -> usize {
        let (cells, (quads, rest)) = (&self.cells[..], places.as_chunks::<QUAD>());
        let count = places.len().div_ceil(QUAD);
        let mut fields = self.window.chunks_exact_mut(self.stride);
        let mut fields: [&mut [[f64; QUAD]]; FIELDS] = std::array::from_fn(|_| {
            &mut fields.next().unwrap_or_default().as_chunks_mut().0[..count]
        });
        let last = places.last().copied().unwrap_or(0);
        let tail: [usize; QUAD] = std::array::from_fn(|k| rest.get(k).copied().unwrap_or(last));
        for k in 0..count {
            let quad = quads.get(k).unwrap_or(&tail);
            let [a, b, c, d] =
                [cells[quad[0]].0, cells[quad[1]].0, cells[quad[2]].0, cells[quad[3]].0];
            for (f, field) in fields.iter_mut().enumerate() {
                field[k] = [a[f], b[f], c[f], d[f]];
            }
        }
        QUAD * count
    }

    /// Writes the window's first `N` fields back to these entries.
    #[inline(always)]
    pub fn scatter<const N: usize>(&mut self, places: &[usize]) {
        let fields: [&[f64]; N] =
            std::array::from_fn(|f| &self.window[f * self.stride..][..places.len()]);
        let cells = &mut self.cells[..];
        for (k, &j) in places.iter().enumerate() {
            let cell = &mut cells[j].0;
            (0..N).for_each(|f| cell[f] = fields[f][k]);
        }
    }

    /// Calls `edit(first entry, window)` until it has seen all entries.
    pub fn edit_all(&mut self, edit: &mut dyn FnMut(usize, Window)) {
        if !self.is_sparse() {
            return edit(0, self.window(self.length));
        }
        for tile in pieces(0..self.length, TILE) {
            let places: [usize; TILE] = std::array::from_fn(|k| tile.start + k);
            let places = &places[..tile.len()];
            vectorized!(_ => self.gather(places));
            edit(tile.start, self.window(places.len()));
            self.scatter::<FIELDS>(places);
        }
    }
}
