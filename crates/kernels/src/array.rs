//! Maps and reductions over arrays of either precision: vectorized, threaded, and free of
//! allocation. Entries are widened to `f64` on the way in and rounded on the way out.

use crate::simd::WIDTH;
use crate::{Real, threads, vectorized};

/// The entries of one task. Longer arrays are halved, and the halves' sums added.
const PIECE: usize = 8192;
/// The entries whose terms are summed at a time.
const TILE: usize = 512;

/// Calls `rule` on each position's `inputs` and `outputs`, and adds up what it returns.
///
/// `rule` is inlined into a SIMD loop: keep it free of calls and early returns. The loop has its own
/// copy of what `rule` has moved in, which a write to the outputs then cannot seem to change.
pub fn sweep<T: Real, const I: usize, const O: usize, const S: usize>(
    inputs: [&[T]; I],
    outputs: [&mut [T]; O],
    rule: impl Fn([f64; I], &mut [f64; O]) -> [f64; S] + Copy + Sync,
) -> [f64; S] {
    fold(inputs, outputs, rule, Merge::Sum)
}

/// [`sweep`] without sums and in the arrays' own precision, which is twice as fast in `f32`.
pub fn pass<T: Real, const I: usize, const O: usize>(
    inputs: [&[T]; I],
    outputs: [&mut [T]; O],
    rule: impl Fn([T; I], &mut [T; O]) + Copy + Sync,
) {
    halve(inputs, outputs, Merge::Sum, &move |read, write, count| {
        vectorized!(_ => run_piece(read, write, count, rule));
        []
    });
}

#[inline(always)]
fn run_piece<T: Real, const I: usize, const O: usize>(
    mut read: [&[T]; I],
    mut write: [&mut [T]; O],
    count: usize,
    rule: impl Fn([T; I], &mut [T; O]),
) {
    shorten(&mut read, &mut write, count);
    for k in 0..count {
        let (mut given, mut state) = ([T::default(); I], [T::default(); O]);
        (0..I).for_each(|i| given[i] = read[i][k]);
        (0..O).for_each(|o| state[o] = write[o][k]);
        rule(given, &mut state);
        (0..O).for_each(|o| write[o][k] = state[o]);
    }
}

/// x ← x + change, with what rounding leaves out of x kept as its `remainder` (Kahan, 1965).
#[inline(always)]
pub fn add_exactly<T: Real>(change: T, x: &mut T, remainder: &mut T) {
    let change = change + *remainder;
    let next = *x + change;
    (*x, *remainder) = (next, change - (next - *x));
}

/// Lengths that the compiler can see spare a loop its bounds checks.
#[inline(always)]
pub fn shorten<T>(read: &mut [&[T]], write: &mut [&mut [T]], count: usize) {
    for input in read {
        *input = &input[..count];
    }
    for output in write {
        *output = &mut std::mem::take(output)[..count];
    }
}

/// out ← `rule`(inputs)
pub fn assign<T: Real, const I: usize>(
    out: &mut [T],
    inputs: [&[T]; I],
    rule: impl Fn([f64; I]) -> f64 + Copy + Sync,
) {
    update(out, inputs, move |_, inputs| rule(inputs));
}

/// out ← `rule`(out, inputs)
pub fn update<T: Real, const I: usize>(
    out: &mut [T],
    inputs: [&[T]; I],
    rule: impl Fn(f64, [f64; I]) -> f64 + Copy + Sync,
) {
    sweep(inputs, [out], move |inputs, [out]| {
        *out = rule(*out, inputs);
        []
    });
}

/// Σ `term`(inputs)
pub fn sum<T: Real, const I: usize>(
    inputs: [&[T]; I],
    term: impl Fn([f64; I]) -> f64 + Copy + Sync,
) -> f64 {
    sweep(inputs, [], move |inputs, []| [term(inputs)])[0]
}

/// The largest of zero and `term`(inputs), or NaN if a term is.
pub fn largest<T: Real, const I: usize>(
    inputs: [&[T]; I],
    term: impl Fn([f64; I]) -> f64 + Copy + Sync,
) -> f64 {
    fold(inputs, [], move |inputs, _: &mut [f64; 0]| [term(inputs)], Merge::Max)[0]
}

/// aᵀb
pub fn dot<T: Real>(a: &[T], b: &[T]) -> f64 {
    halve([a, b], [], Merge::Sum, &|[a, b], [], _| [products(a, b)])[0]
}

/// ‖a‖₂
pub fn norm<T: Real>(a: &[T]) -> f64 {
    halve([a], [], Merge::Sum, &|[a], [], _| [products(a, a)])[0].sqrt()
}

/// ‖a‖∞, or NaN if an entry is.
pub fn max_norm<T: Real>(a: &[T]) -> f64 {
    halve([a], [], Merge::Max, &|[a], [], _| [vectorized!(_ => greatest(a, f64::abs))])[0]
}

/// ‖a − b‖₂
pub fn distance<T: Real>(a: &[T], b: &[T]) -> f64 {
    sum([a, b], |[a, b]| (a - b) * (a - b)).sqrt()
}

/// out ← a
pub fn copy<T: Real>(out: &mut [T], a: &[T]) {
    assign(out, [a], |[a]| a);
}

/// out ← factor·out
pub fn scale<T: Real>(out: &mut [T], factor: f64) {
    update(out, [], move |out, []| factor * out);
}

/// out ← out + factor·a
pub fn add<T: Real>(out: &mut [T], factor: f64, a: &[T]) {
    update(out, [a], move |out, [a]| out + factor * a);
}

/// The same entries in another precision.
pub fn converted<T: Real, U: Real>(a: &[T]) -> Vec<U> {
    a.iter().map(|entry| U::from_f64(entry.to_f64())).collect()
}

/// out ← a, in the precision of `out`.
pub fn convert<T: Real, U: Real>(out: &mut [U], a: &[T]) {
    assert_eq!(out.len(), a.len());
    threads::for_rows(out, (1, PIECE), 3, &|first, out| {
        vectorized!(_ => for (out, a) in out.iter_mut().zip(&a[first..]) {
            *out = U::from_f64(a.to_f64());
        });
    });
}

/// out ← `rule`(inputs), in `f64`.
pub fn widen<T: Real, const I: usize>(
    out: &mut [f64],
    inputs: [&[T]; I],
    rule: impl Fn([f64; I]) -> f64 + Copy + Sync,
) {
    threads::for_rows(out, (1, PIECE), 2 + I, &|first, out| {
        vectorized!(_ => {
            let mut read = inputs.map(|input| &input[first..]);
            shorten(&mut read, &mut [], out.len());
            for (k, out) in out.iter_mut().enumerate() {
                let mut given = [0.0; I];
                (0..I).for_each(|i| given[i] = read[i][k].to_f64());
                *out = rule(given);
            }
        });
    });
}

/// The least and the greatest entry that is not NaN.
pub fn extremes<T: Real>(a: &[T]) -> (f64, f64) {
    let wider = |(low, high): (T, T), (least, most): (T, T)| {
        (if least < low { least } else { low }, if most > high { most } else { high })
    };
    if a.len() > 8 * PIECE {
        let (head, tail) = a.split_at(a.len() / 2);
        let (head, tail) = threads::join(a.len(), || extremes(head), || extremes(tail));
        return (head.0.min(tail.0), head.1.max(tail.1));
    }
    let none = (T::from_f64(f64::INFINITY), T::from_f64(f64::NEG_INFINITY));
    let (body, tail) = a.as_chunks::<{ 4 * WIDTH }>();
    let (mut lows, mut highs) = ([none.0; 4 * WIDTH], [none.1; 4 * WIDTH]);
    vectorized!(_ => for chunk in body {
        for k in 0..4 * WIDTH {
            (lows[k], highs[k]) = wider((lows[k], highs[k]), (chunk[k], chunk[k]));
        }
    });
    let ranges = lows.into_iter().zip(highs).chain(tail.iter().map(|&entry| (entry, entry)));
    let (low, high) = ranges.fold(none, wider);
    (low.to_f64(), high.to_f64())
}

/// How terms add up.
#[derive(Clone, Copy)]
enum Merge {
    Sum,
    Max,
}

impl Merge {
    #[inline(always)]
    fn pair(self, a: f64, b: f64) -> f64 {
        match self {
            Self::Sum => a + b,
            Self::Max if b > a || b.is_nan() => b,
            Self::Max => a,
        }
    }

    fn all(self, terms: &[f64]) -> f64 {
        match self {
            Self::Sum => vectorized!(_ => in_lanes(terms, terms, |term, _| term)),
            Self::Max => {
                vectorized!(_ => greatest(terms, |term| if term < 0.0 { 0.0 } else { term.abs() }))
            }
        }
    }
}

/// The bits of floats that are not negative are ordered as they are, with NaN above infinity.
#[inline(always)]
fn greatest<T: Real>(a: &[T], size: impl Fn(f64) -> f64) -> f64 {
    let mut most = 0i64;
    for entry in a {
        most = most.max(size(entry.to_f64()).to_bits() as i64);
    }
    f64::from_bits(most as u64)
}

/// Σ `term`(aᵢ, bᵢ)
#[inline(always)]
fn in_lanes<T: Real>(a: &[T], b: &[T], term: impl Fn(f64, f64) -> f64) -> f64 {
    let ((a, a_tail), (b, b_tail)) =
        (a.as_chunks::<{ 2 * WIDTH }>(), b.as_chunks::<{ 2 * WIDTH }>());
    let mut lanes = [0.0; 2 * WIDTH];
    for (a, b) in a.iter().zip(b) {
        for k in 0..2 * WIDTH {
            lanes[k] += term(a[k].to_f64(), b[k].to_f64());
        }
    }
    // Kept apart, or the compiler narrows the loop above to suit the last steps.
    let mut total = sum_of_lanes(std::hint::black_box(lanes));
    for (a, b) in a_tail.iter().zip(b_tail) {
        total += term(a.to_f64(), b.to_f64());
    }
    total
}

#[inline(always)]
fn sum_of_lanes(lanes: [f64; 2 * WIDTH]) -> f64 {
    let quad = |k: usize| (lanes[k] + lanes[k + 8]) + (lanes[k + 4] + lanes[k + 12]);
    (quad(0) + quad(2)) + (quad(1) + quad(3))
}

/// aᵀb on a piece, grouped as [`sum`] groups it. The commonest sum is spared writing its terms out.
fn products<T: Real>(a: &[T], b: &[T]) -> f64 {
    vectorized!(_simd => {
        let mut total = 0.0;
        for (a, b) in a.chunks(TILE).zip(b.chunks(TILE)) {
            total += in_lanes(a, b, |a, b| a * b);
        }
        total
    })
}

/// A rule's loop over one tile. It writes its terms out, so it carries no sum and vectorizes freely.
type TileLoop<'r, T, const I: usize, const O: usize, const S: usize> =
    &'r (dyn Fn([&[T]; I], [&mut [T]; O], &mut [[f64; TILE]; S], usize) + Sync);

/// Only this much is compiled for each rule; the halving and the sums are shared.
#[inline(always)]
fn fold<T: Real, const I: usize, const O: usize, const S: usize>(
    inputs: [&[T]; I],
    outputs: [&mut [T]; O],
    rule: impl Fn([f64; I], &mut [f64; O]) -> [f64; S] + Copy + Sync,
    merge: Merge,
) -> [f64; S] {
    in_tiles(inputs, outputs, merge, &move |read, write, terms, count| {
        vectorized!(_ => run_tile(read, write, terms, count, rule));
    })
}

#[inline(always)]
fn run_tile<T: Real, const I: usize, const O: usize, const S: usize>(
    mut read: [&[T]; I],
    mut write: [&mut [T]; O],
    terms: &mut [[f64; TILE]; S],
    count: usize,
    rule: impl Fn([f64; I], &mut [f64; O]) -> [f64; S],
) {
    let count = if S == 0 { count } else { count.min(TILE) };
    shorten(&mut read, &mut write, count);
    for k in 0..count {
        let (mut given, mut state) = ([0.0; I], [0.0; O]);
        for i in 0..I {
            given[i] = read[i][k].to_f64();
        }
        for o in 0..O {
            state[o] = write[o][k].to_f64();
        }
        let term = rule(given, &mut state);
        for o in 0..O {
            write[o][k] = T::from_f64(state[o]);
        }
        for s in 0..S {
            terms[s][k] = term[s];
        }
    }
}

#[inline(never)]
fn in_tiles<T: Real, const I: usize, const O: usize, const S: usize>(
    inputs: [&[T]; I],
    outputs: [&mut [T]; O],
    merge: Merge,
    tile_loop: TileLoop<T, I, O, S>,
) -> [f64; S] {
    halve(inputs, outputs, merge, &|inputs, mut outputs, length| {
        let (mut terms, mut totals) = ([[0.0; TILE]; S], [0.0; S]);
        let tile = if S == 0 { PIECE } else { TILE };
        for start in (0..length).step_by(tile) {
            let count = tile.min(length - start);
            let write = outputs.each_mut().map(|a| &mut a[start..]);
            tile_loop(inputs.map(|a| &a[start..]), write, &mut terms, count);
            for (total, terms) in totals.iter_mut().zip(&terms) {
                *total = merge.pair(*total, merge.all(&terms[..count]));
            }
        }
        totals
    })
}

/// A loop over one piece, whose length it is given.
type PieceLoop<'r, T, const I: usize, const O: usize, const S: usize> =
    &'r (dyn Fn([&[T]; I], [&mut [T]; O], usize) -> [f64; S] + Sync);

#[inline(never)]
fn halve<T: Real, const I: usize, const O: usize, const S: usize>(
    inputs: [&[T]; I],
    mut outputs: [&mut [T]; O],
    merge: Merge,
    piece_loop: PieceLoop<T, I, O, S>,
) -> [f64; S] {
    let mut lengths = inputs.iter().map(|a| a.len()).chain(outputs.iter().map(|a| a.len()));
    let length = lengths.next().unwrap_or(0);
    assert!(lengths.all(|other| other == length), "arrays of different lengths");
    if length <= PIECE {
        return piece_loop(inputs, outputs, length);
    }
    let middle = (length / 2).next_multiple_of(64);
    let heads = outputs.each_mut().map(|tail| tail.split_off_mut(..middle).unwrap_or_default());
    let (head, tail) = threads::join(
        length * (I + 2 * O),
        || halve(inputs.map(|a| &a[..middle]), heads, merge, piece_loop),
        || halve(inputs.map(|a| &a[middle..]), outputs, merge, piece_loop),
    );
    std::array::from_fn(|s| merge.pair(head[s], tail[s]))
}
