//! Runs a SIMD loop over arrays of any precision, a tile at a time and on all threads.
//!
//! Loops see `f64` slices alone, so each is compiled once, whatever the precision of the data and
//! whichever parameters vary.

use std::borrow::Cow;
use std::cell::RefCell;
use std::ops::Range;

use fenchel_kernels::vector::{self, pieces};
use fenchel_kernels::{Real, Values, array, threads, vectorized};

const TILE: usize = 512;
/// The entries of one task. Longer arrays are halved.
const PIECE: usize = 16 * TILE;

/// The most arrays that a loop reads.
const COLUMNS: usize = 5;

/// The entries that a loop works on.
pub(crate) struct Tile<'t> {
    pub count: usize,
    /// The arrays that are read.
    pub columns: [&'t [f64]; COLUMNS],
    /// The array that is written.
    pub out: &'t mut [f64],
    /// The terms that are reduced.
    pub terms: &'t mut [f64],
}

/// What becomes of the terms.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Reduction {
    None,
    Sum,
    Largest,
}

impl Reduction {
    fn of(self, terms: &[f64]) -> f64 {
        match self {
            Self::None => 0.0,
            Self::Sum => vector::sum(terms),
            Self::Largest => array::max_norm(terms),
        }
    }
}

/// One pass over the entries.
pub(crate) struct Pass<'p> {
    pub run: &'p (dyn Fn(Tile) + Sync),
    /// A column that is left out reaches the loop empty.
    pub columns: [Option<&'p Values<'p>>; COLUMNS],
    pub reduction: Reduction,
}

impl Pass<'_> {
    /// Covers `entries`, to which `out` belongs unless it is empty.
    pub(crate) fn over<T: Real>(&self, entries: Range<usize>, out: &mut [T]) -> f64 {
        if entries.len() <= PIECE {
            return ROOM.with_borrow_mut(|room| self.over_piece(entries, out, room));
        }
        let half = (entries.len() / 2).next_multiple_of(TILE);
        let middle = entries.start + half;
        let (head, tail) = out.split_at_mut(half.min(out.len()));
        let (head, tail) = threads::join(
            3 * entries.len(),
            || self.over(entries.start..middle, head),
            || self.over(middle..entries.end, tail),
        );
        self.merge(head, tail)
    }

    fn merge(&self, a: f64, b: f64) -> f64 {
        match self.reduction {
            Reduction::Largest if a > b || a.is_nan() => a,
            Reduction::Largest => b,
            Reduction::Sum | Reduction::None => a + b,
        }
    }

    fn over_piece<T: Real>(&self, entries: Range<usize>, out: &mut [T], room: &mut Room) -> f64 {
        let Room { columns: buffers, widened, terms } = room;
        for (values, buffer) in self.columns.iter().zip(&mut *buffers) {
            if let Some(Values::Uniform(value)) = values {
                buffer[..entries.len().min(TILE)].fill(*value);
            }
        }
        let (mut outs, mut total) = (out.chunks_mut(TILE), 0.0);
        for tile in pieces(entries, TILE) {
            let (count, mut columns) = (tile.len(), [&[][..]; COLUMNS]);
            for ((column, values), buffer) in
                columns.iter_mut().zip(self.columns).zip(&mut *buffers)
            {
                *column = match values {
                    None => &[],
                    Some(Values::Uniform(_)) => &buffer[..count],
                    Some(Values::Double(values)) => &values[tile.clone()],
                    Some(Values::Single(values)) => convert(&values[tile.clone()], buffer),
                };
            }
            let (out, terms) = (outs.next().unwrap_or_default(), &mut terms[..count]);
            match T::as_doubles_mut(out) {
                Some(out) => (self.run)(Tile { count, columns, out, terms }),
                None => {
                    let wide = convert(out, widened);
                    (self.run)(Tile { count, columns, out: wide, terms });
                    convert(wide, out);
                }
            }
            total = self.merge(total, self.reduction.of(terms));
        }
        total
    }
}

/// out ← `rule`(out, inputs)
pub(crate) fn update<T: Real, const I: usize>(
    out: &mut [T],
    inputs: [&Values; I],
    rule: impl Fn(f64, [f64; I]) -> f64 + Sync + Copy,
) {
    let run = |Tile { count, columns, out, .. }: Tile| apply(&columns, &mut out[..count], rule);
    Pass { run: &run, columns: columns(inputs), reduction: Reduction::None }
        .over(0..out.len(), out);
}

/// Σ `term`(x, inputs)
pub(crate) fn sum<T: Real, const I: usize>(
    x: &[T],
    inputs: [&Values; I],
    term: impl Fn(f64, [f64; I]) -> f64 + Sync + Copy,
) -> f64 {
    let run = |Tile { columns, terms, .. }: Tile| {
        terms.copy_from_slice(columns[I]);
        apply(&columns, terms, term);
    };
    let (mut columns, entries) = (columns(inputs), view(x));
    columns[I] = Some(&entries);
    Pass { run: &run, columns, reduction: Reduction::Sum }.over::<T>(0..x.len(), &mut [])
}

fn columns<'v, const I: usize>(inputs: [&'v Values; I]) -> [Option<&'v Values<'v>>; COLUMNS] {
    std::array::from_fn(|i| inputs.get(i).copied())
}

fn apply<const I: usize>(
    columns: &[&[f64]],
    out: &mut [f64],
    rule: impl Fn(f64, [f64; I]) -> f64 + Copy,
) {
    vectorized!(_ => {
        let (count, mut read, rule) = (out.len(), [&[][..]; I], { rule });
        (0..I).for_each(|i| read[i] = &columns[i][..count]);
        for k in 0..count {
            let mut given = [0.0; I];
            (0..I).for_each(|i| given[i] = read[i][k]);
            out[k] = rule(out[k], given);
        }
    });
}

/// x, for an entry that is to stay as it is. The compiler would turn a choice of x itself into a
/// masked store, which is several times slower on some processors.
#[inline(always)]
pub(crate) fn kept(x: f64) -> f64 {
    x + 0.0
}

/// The same entries, with their precision hidden.
pub(crate) fn view<T: Real>(entries: &[T]) -> Values<'_> {
    T::values(Cow::Borrowed(entries))
}

/// Room for the tiles that are not `f64` arrays already.
#[repr(align(64))]
struct Room {
    columns: [[f64; TILE]; COLUMNS],
    widened: [f64; TILE],
    terms: [f64; TILE],
}

thread_local! {
    // On the stack it would have to be cleared, which takes longer than a pass over a short array.
    static ROOM: RefCell<Room> = const {
        RefCell::new(Room { columns: [[0.0; TILE]; COLUMNS], widened: [0.0; TILE], terms: [0.0; TILE] })
    };
}

/// Returns the part of `out` that it wrote.
fn convert<'o, T: Real, U: Real>(entries: &[T], out: &'o mut [U]) -> &'o mut [U] {
    vectorized!(_ => for (out, entry) in out.iter_mut().zip(entries) {
        *out = U::from_f64(entry.to_f64());
    });
    &mut out[..entries.len()]
}
