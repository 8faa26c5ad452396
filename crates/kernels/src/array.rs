//! Maps and reductions over arrays of either precision: vectorized, threaded, and free of
//! allocation. Entries are widened to `f64` on the way in and rounded on the way out.

use crate::simd::WIDTH;
use crate::{Real, threads, vectorized};

/// The entries of one task. Longer arrays are halved, and the halves' sums added.
const PIECE: usize = 8192;

/// Calls `rule` on each position's `inputs` and `outputs`, and adds up what it returns.
///
/// `rule` is inlined into a SIMD loop: keep it free of calls and early returns.
pub fn sweep<T: Real, const I: usize, const O: usize, const S: usize>(
    inputs: [&[T]; I],
    outputs: [&mut [T]; O],
    rule: impl Fn([f64; I], &mut [f64; O]) -> [f64; S] + Sync,
) -> [f64; S] {
    fold(inputs, outputs, &rule, |total, term| total + term)
}

/// out ← `rule`(inputs)
pub fn assign<T: Real, const I: usize>(
    out: &mut [T],
    inputs: [&[T]; I],
    rule: impl Fn([f64; I]) -> f64 + Sync,
) {
    update(out, inputs, move |_, inputs| rule(inputs));
}

/// out ← `rule`(out, inputs)
pub fn update<T: Real, const I: usize>(
    out: &mut [T],
    inputs: [&[T]; I],
    rule: impl Fn(f64, [f64; I]) -> f64 + Sync,
) {
    sweep(inputs, [out], move |inputs, [out]| {
        *out = rule(*out, inputs);
        []
    });
}

/// Σ `term`(inputs)
pub fn sum<T: Real, const I: usize>(
    inputs: [&[T]; I],
    term: impl Fn([f64; I]) -> f64 + Sync,
) -> f64 {
    sweep(inputs, [], move |inputs, []| [term(inputs)])[0]
}

/// The largest of zero and `term`(inputs), or NaN if a term is.
pub fn largest<T: Real, const I: usize>(
    inputs: [&[T]; I],
    term: impl Fn([f64; I]) -> f64 + Sync,
) -> f64 {
    let larger = |most: f64, term: f64| if term > most || term.is_nan() { term } else { most };
    fold(inputs, [], &move |inputs, _: &mut [f64; 0]| [term(inputs)], larger)[0]
}

/// aᵀb
pub fn dot<T: Real>(a: &[T], b: &[T]) -> f64 {
    sum([a, b], |[a, b]| a * b)
}

/// ‖a‖₂
pub fn norm<T: Real>(a: &[T]) -> f64 {
    sum([a], |[a]| a * a).sqrt()
}

/// ‖a‖∞, or NaN if an entry is.
pub fn max_norm<T: Real>(a: &[T]) -> f64 {
    largest([a], |[a]| a.abs())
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

fn fold<T: Real, const I: usize, const O: usize, const S: usize>(
    inputs: [&[T]; I],
    outputs: [&mut [T]; O],
    rule: &(impl Fn([f64; I], &mut [f64; O]) -> [f64; S] + Sync),
    merge: impl Fn(f64, f64) -> f64 + Copy + Sync,
) -> [f64; S] {
    let mut lengths = inputs.iter().map(|a| a.len()).chain(outputs.iter().map(|a| a.len()));
    let length = lengths.next().unwrap_or(0);
    assert!(lengths.all(|other| other == length), "arrays of different lengths");
    if length <= PIECE {
        return vectorized!(_ => fold_piece(length, inputs, outputs, rule, merge));
    }
    let middle = (length / 2).next_multiple_of(64);
    let mut tails = outputs;
    let heads = tails.each_mut().map(|tail| tail.split_off_mut(..middle).unwrap_or_default());
    let (head, tail) = threads::join(
        length * (I + 2 * O),
        || fold(inputs.map(|a| &a[..middle]), heads, rule, merge),
        || fold(inputs.map(|a| &a[middle..]), tails, rule, merge),
    );
    std::array::from_fn(|s| merge(head[s], tail[s]))
}

/// Terms go through a buffer, so that the loop over `rule` carries no sum and vectorizes freely.
#[inline(always)]
fn fold_piece<T: Real, const I: usize, const O: usize, const S: usize>(
    length: usize,
    mut inputs: [&[T]; I],
    mut outputs: [&mut [T]; O],
    rule: &impl Fn([f64; I], &mut [f64; O]) -> [f64; S],
    merge: impl Fn(f64, f64) -> f64 + Copy,
) -> [f64; S] {
    const TILE: usize = 16 * WIDTH;
    let (mut terms, mut lanes) = ([[0.0; TILE]; S], [[0.0; 2 * WIDTH]; S]);
    let tile = if S == 0 { PIECE } else { TILE };
    for start in (0..length).step_by(tile) {
        let count = tile.min(length - start);
        let read = inputs.each_mut().map(|a| &a[start..][..count]);
        let write = outputs.each_mut().map(|a| &mut a[start..][..count]);
        for k in 0..count {
            let (mut given, mut state) = ([0.0; I], [0.0; O]);
            (0..I).for_each(|i| given[i] = read[i][k].to_f64());
            (0..O).for_each(|o| state[o] = write[o][k].to_f64());
            let term = rule(given, &mut state);
            (0..O).for_each(|o| write[o][k] = T::from_f64(state[o]));
            (0..S).for_each(|s| terms[s][k] = term[s]);
        }
        for (terms, lanes) in terms.iter_mut().zip(&mut lanes) {
            let whole = count.next_multiple_of(2 * WIDTH);
            terms[count..whole].fill(0.0);
            for chunk in terms[..whole].as_chunks::<{ 2 * WIDTH }>().0 {
                (0..2 * WIDTH).for_each(|k| lanes[k] = merge(lanes[k], chunk[k]));
            }
        }
    }
    lanes.map(|lanes| lanes.into_iter().fold(0.0, merge))
}
