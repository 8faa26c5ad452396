//! Transforms along an axis whose lines are strided.
//!
//! Neighbouring columns are taken in pairs, as the real and imaginary parts of one line. That is
//! what they are in a Fourier transform, and the cosine transform of such a line is that of each
//! part. A few lines at a time are copied out, so that every cache line read is used whole.

use std::sync::Arc;

use faer::MatMut;
use rustfft::num_complex::Complex;
use rustfft::{Fft, FftPlanner};

use super::rows::{COST, turns};
use super::{Kind, Sample};
use crate::simd::prefetch;
use crate::{Scratch, threads, vectorized};

/// The bytes of each row that are copied out together.
const TILE_BYTES: usize = 128;
/// The entries below which a task is not halved.
const PIECE: usize = 16384;
/// Space between copied lines, so that they do not all compete for one set of the cache.
const GAP: usize = 8;
const ROWS_AHEAD: usize = 12;

/// What happens to each line.
#[derive(Clone, Copy)]
pub(super) enum Pass<'g, T> {
    Forward,
    Inverse,
    /// Forward, times these gains (one line after another) or their conjugates, and back.
    Filter(&'g [Complex<T>], bool),
}

pub(super) struct Columns<T> {
    pub length: usize,
    /// The distance between the entries of a line.
    pub stride: usize,
    kind: Kind,
    forward: Arc<dyn Fft<T>>,
    inverse: Arc<dyn Fft<T>>,
    turns: Vec<Complex<T>>,
    buffers: Scratch<Vec<Complex<T>>>,
}

impl<T: Sample> Columns<T> {
    const TILE: usize = TILE_BYTES / size_of::<T>();

    pub fn new(kind: Kind, length: usize, stride: usize, planner: &mut FftPlanner<T>) -> Self {
        let (forward, inverse) =
            (planner.plan_fft_forward(length), planner.plan_fft_inverse(length));
        Self {
            length,
            stride,
            kind,
            forward,
            inverse,
            turns: turns(kind, length),
            buffers: Scratch::new(),
        }
    }

    pub fn run(&self, pass: Pass<T>, data: &mut [T]) {
        let size = self.length * self.stride;
        threads::for_rows(data, (size, PIECE / size), COST, &|_, slabs| {
            for slab in slabs.chunks_exact_mut(size) {
                self.halve(
                    pass,
                    0,
                    MatMut::from_row_major_slice_mut(slab, self.length, self.stride),
                );
            }
        });
    }

    fn halve(&self, pass: Pass<T>, first: usize, mut block: MatMut<T>) {
        let (tiles, entries) = (block.ncols().div_ceil(Self::TILE), block.ncols() * self.length);
        // Threads that work on neighbouring tiles fight over cache lines.
        if tiles > 1 && entries > PIECE && (tiles > 4 || self.stride < 16 * Self::TILE) {
            let half = tiles / 2 * Self::TILE;
            let (left, right) = block.split_at_col_mut(half);
            let (left, right) =
                (|| self.halve(pass, first, left), || self.halve(pass, first + half, right));
            threads::join(COST * entries, left, right);
            return;
        }
        let pitch = self.length + GAP;
        let room = Self::TILE.min(self.stride).div_ceil(2) * pitch;
        let scratch =
            self.forward.get_inplace_scratch_len().max(self.inverse.get_inplace_scratch_len());
        self.buffers.with_slice(room + scratch, |buffer| {
            let (lines, scratch) = buffer.split_at_mut(room);
            for start in (0..block.ncols()).step_by(Self::TILE) {
                let width = Self::TILE.min(block.ncols() - start);
                let mut tile = block.as_mut().subcols_mut(start, width);
                let lines = &mut lines[..width.div_ceil(2) * pitch];
                self.gather(tile.as_mut(), !matches!(pass, Pass::Inverse), lines);
                for (number, line) in ((first + start) / 2..).zip(lines.chunks_exact_mut(pitch)) {
                    self.transform(pass, number, &mut line[..self.length], scratch);
                }
                self.scatter(lines, !matches!(pass, Pass::Forward), tile);
            }
        });
    }

    /// Where a line keeps the entry of a row, which holds samples or else frequencies.
    #[inline(always)]
    fn place(&self, row: usize, samples: bool) -> usize {
        match (samples && self.kind == Kind::Cosine, row % 2) {
            (false, _) => row,
            (true, 0) => row / 2,
            (true, _) => self.length - 1 - row / 2,
        }
    }

    fn gather(&self, mut tile: MatMut<T>, samples: bool, lines: &mut [Complex<T>]) {
        let pitch = self.length + GAP;
        for i in 0..self.length {
            let (row, place) = (&*row(&mut tile, i), self.place(i, samples));
            (0..3).for_each(|k| prefetch(row, ROWS_AHEAD * self.stride + k * (Self::TILE - 1) / 2));
            let (pairs, last) = row.as_chunks();
            for (k, &[re, im]) in pairs.iter().enumerate() {
                lines[k * pitch + place] = Complex::new(re, im);
            }
            if let [re] = *last {
                lines[pairs.len() * pitch + place] = Complex::new(re, T::default());
            }
        }
    }

    fn scatter(&self, lines: &[Complex<T>], samples: bool, mut tile: MatMut<T>) {
        let pitch = self.length + GAP;
        for i in 0..self.length {
            let ((pairs, last), place) =
                (row(&mut tile, i).as_chunks_mut(), self.place(i, samples));
            for (k, pair) in pairs.iter_mut().enumerate() {
                let z = lines[k * pitch + place];
                *pair = [z.re, z.im];
            }
            if let [re] = last {
                *re = lines[pairs.len() * pitch + place].re;
            }
        }
    }

    fn transform(
        &self,
        pass: Pass<T>,
        number: usize,
        line: &mut [Complex<T>],
        scratch: &mut [Complex<T>],
    ) {
        let i = |z: Complex<T>| Complex::new(-z.im, z.re);
        if !matches!(pass, Pass::Inverse) {
            self.forward.process_with_scratch(line, scratch);
            self.turn(line, |w, low, high| {
                let (p, q) = (w * low, w.conj() * high);
                (p + q, i(p - q))
            });
        }
        if let Pass::Filter(gains, conjugate) = pass {
            let sign = T::of(if conjugate { -1.0 } else { 1.0 });
            let pairs = line.iter_mut().zip(&gains[number * self.length..]);
            vectorized!(_ => match self.kind {
                Kind::Fourier => for (z, gain) in pairs {
                    *z = *z * Complex::new(gain.re, sign * gain.im);
                },
                Kind::Cosine => for (z, gain) in pairs {
                    *z = Complex::new(z.re * gain.re, z.im * gain.im);
                },
            });
        }
        if !matches!(pass, Pass::Forward) {
            self.turn(line, |w, low, high| (w.conj() * (low - i(high)), w * (low + i(high))));
            self.inverse.process_with_scratch(line, scratch);
        }
    }

    /// For cosines, replaces the frequencies k and n − k by `rule`(half the turn of k, both).
    fn turn(
        &self,
        line: &mut [Complex<T>],
        rule: impl Fn(Complex<T>, Complex<T>, Complex<T>) -> (Complex<T>, Complex<T>),
    ) {
        let [first, turns @ ..] = &self.turns[..] else {
            return;
        };
        line[0] = line[0].scale(first.re);
        let (low, high) = line[1..].split_at_mut(turns.len());
        if let (true, Some(z), Some(w)) = (low.len() > high.len(), low.last_mut(), turns.last()) {
            *z = z.scale(w.re);
        }
        vectorized!(_ => for ((low, high), w) in low.iter_mut().zip(high.iter_mut().rev()).zip(turns) {
            (*low, *high) = rule(w.scale(T::of(0.5)), *low, *high);
        });
    }
}

#[inline(always)]
fn row<'t, T>(tile: &'t mut MatMut<T>, i: usize) -> &'t mut [T] {
    tile.as_mut().row_mut(i).try_as_row_major_mut().expect("rows are contiguous").as_slice_mut()
}
