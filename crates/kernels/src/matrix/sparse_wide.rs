//! Loops of compressed lines over several interleaved vectors.

use super::{Compressed, Moments, SparseIndex};
use crate::{Real, vectorized};

/// What only sparse storage does. The arguments are as in [`Storage`](super::Storage), whose
/// columns are the lines.
pub(crate) trait SparseLines: Sync {
    /// Z ← Z + XW
    fn multiply_wide(
        &self,
        lines: &[usize],
        centres: &[f64],
        w: &[f64],
        width: usize,
        z: &mut [f64],
    );

    /// out ← out + XᵀU
    fn correlate_wide(
        &self,
        lines: &[usize],
        centres: &[f64],
        u: &[f64],
        width: usize,
        out: &mut [f64],
    );

    /// Calls `visit(place, entry)` wherever the centred line may be nonzero.
    fn visit_line(&self, line: usize, centre: f64, visit: &mut dyn FnMut(usize, f64));

    /// Adds the lines from `first` on, one for each weight, to the moments of the places they cross.
    fn cross_moments(&self, first: usize, weights: &[f64], probe: &[f64], out: &mut [Moments]);
}

/// Calls `function::<_, _, N>(first, …)` on runs of N vectors that fit registers and cover `width`.
macro_rules! in_runs {
    ($width:expr, $function:ident($($argument:expr),*)) => {{
        let mut first = 0;
        while first < $width {
            first += match $width - first {
                1 => $function::<_, _, 1>(first, $($argument),*),
                2 => $function::<_, _, 2>(first, $($argument),*),
                3 => $function::<_, _, 3>(first, $($argument),*),
                4 | 7 => $function::<_, _, 4>(first, $($argument),*),
                5 | 9 => $function::<_, _, 5>(first, $($argument),*),
                6 => $function::<_, _, 6>(first, $($argument),*),
                _ => $function::<_, _, 8>(first, $($argument),*),
            };
        }
    }};
}

#[inline(always)]
fn spread<T: Real, I: SparseIndex, const N: usize>(
    first: usize,
    (places, values): (&[I], &[T]),
    w: &[f64],
    z: &mut [f64],
) -> usize {
    let own: [f64; N] = std::array::from_fn(|k| w[first + k]);
    for (i, x) in places.iter().zip(values) {
        let z = &mut z[i.position() * w.len() + first..][..N];
        for k in 0..N {
            z[k] += x.to_f64() * own[k];
        }
    }
    N
}

#[inline(always)]
fn collect<T: Real, I: SparseIndex, const N: usize>(
    first: usize,
    (places, values): (&[I], &[T]),
    u: &[f64],
    out: &mut [f64],
) -> usize {
    let mut sums = [0.0; N];
    for (i, x) in places.iter().zip(values) {
        let u = &u[i.position() * out.len() + first..][..N];
        for k in 0..N {
            sums[k] += x.to_f64() * u[k];
        }
    }
    out[first..].iter_mut().zip(sums).for_each(|(out, sum)| *out += sum);
    N
}

impl<T: Real, I: SparseIndex> SparseLines for Compressed<'_, T, I> {
    fn multiply_wide(
        &self,
        lines: &[usize],
        centres: &[f64],
        w: &[f64],
        width: usize,
        z: &mut [f64],
    ) {
        vectorized!(_ => for ((&line, &centre), w) in lines.iter().zip(centres).zip(w.chunks_exact(width)) {
            if let (0.0, &[w]) = (centre, w) {
                let (places, values) = self.line(line);
                places.iter().zip(values).for_each(|(i, x)| z[i.position()] += x.to_f64() * w);
            } else if centre == 0.0 {
                in_runs!(width, spread(self.line(line), w, z));
            } else {
                self.visit_line(line, centre, &mut |i, x| z[i * width..].iter_mut().zip(w).for_each(|(z, w)| *z += x * w));
            }
        });
    }

    fn correlate_wide(
        &self,
        lines: &[usize],
        centres: &[f64],
        u: &[f64],
        width: usize,
        out: &mut [f64],
    ) {
        vectorized!(_ => for ((&line, &centre), out) in lines.iter().zip(centres).zip(out.chunks_exact_mut(width)) {
            if width == 1 {
                out[0] += self.dot(line, &(0..self.length), centre, u);
            } else if centre == 0.0 {
                in_runs!(width, collect(self.line(line), u, out));
            } else {
                self.visit_line(line, centre, &mut |i, x| out.iter_mut().zip(&u[i * width..]).for_each(|(out, u)| *out += x * u));
            }
        });
    }

    #[inline(never)]
    fn visit_line(&self, line: usize, centre: f64, visit: &mut dyn FnMut(usize, f64)) {
        self.visit(line, &(0..self.length), centre, visit);
    }

    fn cross_moments(&self, first: usize, weights: &[f64], probe: &[f64], out: &mut [Moments]) {
        for ((line, &weight), &probe) in (first..).zip(weights).zip(probe) {
            let (places, values) = self.line(line);
            places
                .iter()
                .zip(values)
                .for_each(|(j, x)| out[j.position()].add(x.to_f64(), weight, probe));
        }
    }
}
