//! Products with dense lines of fewer than eight entries, unrolled for each length.

use crate::Real;

macro_rules! for_length {
    ($length:expr, $loop:ident $arguments:tt) => {
        for_length!($length, $loop $arguments, 1 2 3 4 5 6 7)
    };
    ($length:expr, $loop:ident $arguments:tt, $($known:literal)*) => {
        match $length {
            $($known => $loop::<T, $known> $arguments,)*
            _ => unreachable!("the lines are not short"),
        }
    };
}

/// outₖ ← outₖ + lineₖ·v, for the lines that follow each other in `entries`.
pub(super) fn dots<T: Real>(entries: &[T], v: &[f64], out: &mut [f64]) {
    fn unrolled<T: Real, const N: usize>(entries: &[T], v: &[f64], out: &mut [f64]) {
        let v: [f64; N] = std::array::from_fn(|j| v[j]);
        for (line, out) in entries.as_chunks::<N>().0.iter().zip(out) {
            *out += (0..N).map(|j| line[j].to_f64() * v[j]).sum::<f64>();
        }
    }
    for_length!(v.len(), unrolled(entries, v, out));
}

/// out ← out + Σₖ aₖ·lineₖ
pub(super) fn combine<T: Real>(entries: &[T], a: &[f64], out: &mut [f64]) {
    fn unrolled<T: Real, const N: usize>(entries: &[T], a: &[f64], out: &mut [f64]) {
        let mut sums = [0.0; N];
        for (line, a) in entries.as_chunks::<N>().0.iter().zip(a) {
            (0..N).for_each(|j| sums[j] += a * line[j].to_f64());
        }
        out.iter_mut().zip(sums).for_each(|(out, sum)| *out += sum);
    }
    for_length!(out.len(), unrolled(entries, a, out));
}
