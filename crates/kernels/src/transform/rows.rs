//! Transforms along the last axis, whose lines are contiguous and real.
//!
//! A cosine transform is the Fourier transform of the even entries followed by the odd ones in
//! reverse, turned by a quarter sample (Makhoul, 1980).

use std::f64::consts::FRAC_PI_2;
use std::sync::Arc;

use realfft::{ComplexToReal, RealFftPlanner, RealToComplex};
use rustfft::num_complex::Complex;

use super::{Kind, Sample};
use crate::stencil::ShortMap;
use crate::{Scratch, threads, vectorized};

/// The entries of one task.
const PIECE: usize = 8192;
/// The cost of an entry on one axis, in dense entries.
pub(super) const COST: usize = 8;

/// The turns of frequencies 0 to n/2, scaled to make the transform orthonormal. None for Fourier.
pub(super) fn turns<T: Sample>(kind: Kind, length: usize) -> Vec<Complex<T>> {
    let count = if kind == Kind::Cosine { length / 2 + 1 } else { 0 };
    let turn = |k: usize| {
        let size = (if k == 0 { 1.0 } else { 2.0 } / length as f64).sqrt();
        let (sin, cos) = (-FRAC_PI_2 * k as f64 / length as f64).sin_cos();
        Complex::new(T::of(size * cos), T::of(size * sin))
    };
    (0..count).map(turn).collect()
}

struct Space<T> {
    line: Vec<T>,
    spectrum: Vec<Complex<T>>,
    scratch: Vec<Complex<T>>,
}

pub(super) struct Rows<T> {
    pub length: usize,
    /// The numbers in a transformed row. For Fourier, they are the real and imaginary parts in turn
    /// of half the frequencies, and are not normalized.
    pub width: usize,
    forward: Arc<dyn RealToComplex<T>>,
    inverse: Arc<dyn ComplexToReal<T>>,
    turns: Vec<Complex<T>>,
    /// Forward and inverse.
    short: [Option<ShortMap<T>>; 2],
    spaces: Scratch<Space<T>>,
}

impl<T: Sample> Rows<T> {
    pub fn new(kind: Kind, length: usize) -> Self {
        let mut planner = RealFftPlanner::new();
        let rows = Self {
            length,
            width: if kind == Kind::Cosine { length } else { 2 * (length / 2 + 1) },
            forward: planner.plan_fft_forward(length),
            inverse: planner.plan_fft_inverse(length),
            turns: turns(kind, length),
            short: [None, None],
            spaces: Scratch::new(),
        };
        let forward = ShortMap::of(length, rows.width, |x, out| rows.forward(Some(x), out));
        let inverse = ShortMap::of(rows.width, length, |u, out| rows.inverse(Some(u), out));
        Self { short: [forward, inverse], ..rows }
    }

    /// Transforms the rows of `source`, or without one those of `out`.
    pub fn forward(&self, source: Option<&[T]>, out: &mut [T]) {
        if let Some(map) = &self.short[0] {
            return map.apply(source, out);
        }
        self.each(out, self.width, |row, out, Space { line, spectrum, scratch }| {
            let x = source.map_or(&*out, |source| &source[row * self.length..][..self.length]);
            if self.turns.is_empty() {
                line.copy_from_slice(x);
            } else {
                fold(x, line);
            }
            self.forward.process_with_scratch(line, spectrum, scratch).expect("the lengths fit");
            if self.turns.is_empty() {
                out.as_chunks_mut()
                    .0
                    .iter_mut()
                    .zip(spectrum)
                    .for_each(|(out, z)| *out = [z.re, z.im]);
            } else {
                turn(&self.turns, spectrum, out);
            }
        });
    }

    /// Undoes [`Self::forward`], but for a factor of the length on Fourier rows.
    pub fn inverse(&self, source: Option<&[T]>, out: &mut [T]) {
        if let Some(map) = &self.short[1] {
            return map.apply(source, out);
        }
        self.each(out, self.length, |row, out, Space { line, spectrum, scratch }| {
            let u = source.map_or(&*out, |source| &source[row * self.width..][..self.width]);
            if self.turns.is_empty() {
                spectrum
                    .iter_mut()
                    .zip(u.as_chunks().0)
                    .for_each(|(z, &[re, im])| *z = Complex::new(re, im));
            } else {
                turn_back(&self.turns, u, spectrum);
            }
            // These are real up to rounding, and must be so exactly.
            spectrum[0].im = T::default();
            if self.length.is_multiple_of(2) {
                spectrum[self.length / 2].im = T::default();
            }
            let target = if self.turns.is_empty() { &mut *out } else { &mut line[..] };
            self.inverse.process_with_scratch(spectrum, target, scratch).expect("the lengths fit");
            if !self.turns.is_empty() {
                unfold(line, out);
            }
        });
    }

    fn each(
        &self,
        out: &mut [T],
        width: usize,
        task: impl Fn(usize, &mut [T], &mut Space<T>) + Sync,
    ) {
        let scratch = self.forward.get_scratch_len().max(self.inverse.get_scratch_len());
        let create = || Space {
            line: self.forward.make_input_vec(),
            spectrum: self.forward.make_output_vec(),
            scratch: vec![Complex::default(); scratch],
        };
        threads::for_rows(out, (width, PIECE / width), COST, &|first, rows| {
            self.spaces.with(create, |space| {
                (first..)
                    .zip(rows.chunks_exact_mut(width))
                    .for_each(|(row, out)| task(row, out, space));
            });
        });
    }
}

fn fold<T: Sample>(x: &[T], line: &mut [T]) {
    let (even, odd) = line.split_at_mut(x.len().div_ceil(2));
    even[even.len() - 1] = x[2 * (even.len() - 1)];
    vectorized!(_ => for ((even, odd), pair) in even.iter_mut().zip(odd.iter_mut().rev()).zip(x.as_chunks().0) {
        [*even, *odd] = *pair;
    });
}

fn unfold<T: Sample>(line: &[T], x: &mut [T]) {
    let (even, odd) = line.split_at(x.len().div_ceil(2));
    x[2 * (even.len() - 1)] = even[even.len() - 1];
    vectorized!(_ => for ((even, odd), pair) in even.iter().zip(odd.iter().rev()).zip(x.as_chunks_mut().0) {
        *pair = [*even, *odd];
    });
}

fn turn<T: Sample>(turns: &[Complex<T>], spectrum: &[Complex<T>], out: &mut [T]) {
    let middle = out.len() / 2;
    let (low, high) = out.split_at_mut(middle + 1);
    [0, middle].into_iter().for_each(|k| low[k] = (turns[k] * spectrum[k]).re);
    let turned = turns[1..].iter().zip(&spectrum[1..]);
    vectorized!(_ => for ((low, high), (w, z)) in low[1..].iter_mut().zip(high.iter_mut().rev()).zip(turned) {
        let z = w * z;
        (*low, *high) = (z.re, -z.im);
    });
}

fn turn_back<T: Sample>(turns: &[Complex<T>], u: &[T], spectrum: &mut [Complex<T>]) {
    spectrum[0] = turns[0].scale(u[0]);
    let pairs = u[1..].iter().zip(u.iter().rev());
    vectorized!(_ => for ((z, w), (&low, &high)) in spectrum[1..].iter_mut().zip(&turns[1..]).zip(pairs) {
        *z = (w.conj() * Complex::new(low, -high)).scale(T::of(0.5));
    });
}
