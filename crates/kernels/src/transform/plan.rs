//! The passes over the axes that make up a transform.

use rustfft::FftPlanner;
use rustfft::num_complex::Complex;

use super::columns::{Columns, Pass};
use super::rows::Rows;
use super::{Kind, Sample};
use crate::{Scratch, memory, threads};

/// The entries of one task that only moves them.
const PIECE: usize = 8192;

/// Gains are kept in the order in which a filter meets them.
pub(super) trait Engine<T>: Send + Sync {
    fn forward(&self, x: &[T], out: &mut [T]);
    fn adjoint(&self, u: &[T], out: &mut [T]);
    fn filter(&self, gains: &[Complex<T>], conjugate: bool, source: Option<&[T]>, out: &mut [T]);
    fn arrange_gains(&self, gain: &(dyn Fn(usize) -> f64 + Sync), gains: &mut Vec<Complex<T>>);
    fn response_gains(&self, response: &[T]) -> Vec<Complex<T>>;
}

pub(super) struct Plan<T> {
    kind: Kind,
    size: usize,
    rows: Rows<T>,
    /// The other axes, outermost first.
    axes: Vec<Columns<T>>,
    halves: Scratch<Vec<T>>,
}

impl<T: Sample> Plan<T> {
    pub fn new(kind: Kind, shape: &[usize]) -> Self {
        let mut lengths = shape.iter().rev().copied().filter(|&length| length > 1);
        let rows = Rows::new(kind, lengths.next().unwrap_or(1));
        let (mut planner, mut stride, mut axes) = (FftPlanner::new(), rows.width, Vec::new());
        for length in lengths {
            axes.insert(0, Columns::new(kind, length, stride, &mut planner));
            stride *= length;
        }
        Self { kind, size: shape.iter().product(), rows, axes, halves: Scratch::new() }
    }

    /// The numbers in a transformed array: for Fourier, the half that determines the rest.
    fn stored(&self) -> usize {
        self.size / self.rows.length * self.rows.width
    }

    /// The row of the opposite frequencies.
    fn opposite(&self, row: usize) -> usize {
        let terms = self.axes.iter().map(|axis| {
            let stride = axis.stride / self.rows.width;
            (axis.length - row / stride % axis.length) % axis.length * stride
        });
        terms.sum()
    }

    fn analyze(&self, x: &[T], out: &mut [T]) {
        self.rows.forward(Some(x), out);
        self.axes.iter().rev().for_each(|axis| axis.run(Pass::Forward, out));
    }

    /// Puts the gains of the stored numbers into lines along the first axis.
    fn arrange(&self, stored: &(dyn Fn(usize, usize) -> f64 + Sync), gains: &mut Vec<Complex<T>>) {
        let (length, width) = (self.axes.first().map_or(1, |axis| axis.length), self.rows.width);
        let stride = self.stored() / length;
        let scale = if self.kind == Kind::Fourier { 1.0 / self.size as f64 } else { 1.0 };
        gains.resize(stride.div_ceil(2) * length, Complex::default());
        threads::for_rows(gains, (length, (PIECE / length).max(8)), 16, &|first, lines| {
            for (number, line) in (first..).zip(lines.chunks_exact_mut(length)) {
                let places =
                    [2 * number, (2 * number + 1).min(stride - 1)].map(|j| (j / width, j % width));
                let step = stride / width;
                for (k, gain) in line.iter_mut().enumerate() {
                    let [re, im] = places.map(|(row, j)| T::of(scale * stored(row + k * step, j)));
                    *gain = Complex::new(re, im);
                }
            }
        });
    }

    /// Filters along all axes but the last.
    fn filter_columns(&self, gains: &[Complex<T>], conjugate: bool, data: &mut [T]) {
        if let [first, middle @ ..] = &self.axes[..] {
            middle.iter().for_each(|axis| axis.run(Pass::Forward, data));
            first.run(Pass::Filter(gains, conjugate), data);
            return middle.iter().for_each(|axis| axis.run(Pass::Inverse, data));
        }
        let (pairs, last) = data.as_chunks_mut();
        if let [last] = last {
            *last = *last * gains[pairs.len()].re;
        }
        for ([re, im], gain) in pairs.iter_mut().zip(gains) {
            let z = match self.kind {
                Kind::Cosine => Complex::new(*re * gain.re, *im * gain.im),
                Kind::Fourier => {
                    Complex::new(*re, *im) * if conjugate { gain.conj() } else { *gain }
                }
            };
            (*re, *im) = (z.re, z.im);
        }
    }
}

impl<T: Sample> Engine<T> for Plan<T> {
    fn forward(&self, x: &[T], out: &mut [T]) {
        if self.kind == Kind::Cosine {
            return self.analyze(x, out);
        }
        let (length, width) = (self.rows.length, self.rows.width);
        let (count, scale) = (self.size / length, T::of((self.size as f64).sqrt().recip()));
        self.halves.with_slice(self.stored(), |half| {
            self.analyze(x, half);
            let pairs = |row: usize| half[row * width..][..width].as_chunks::<2>().0;
            threads::for_rows(out, (length, PIECE / length), 2, &|first, rows| {
                for (row, out) in (first..).zip(rows.chunks_exact_mut(length)) {
                    let (part, row) = ((row / count).min(1), row % count);
                    let (low, high) = out.split_at_mut(width / 2);
                    low.iter_mut().zip(pairs(row)).for_each(|(out, z)| *out = scale * z[part]);
                    let (mirrored, scale) =
                        (&pairs(self.opposite(row))[1..], [scale, -scale][part]);
                    high.iter_mut().rev().zip(mirrored).for_each(|(out, z)| *out = scale * z[part]);
                }
            });
        });
    }

    fn adjoint(&self, u: &[T], out: &mut [T]) {
        let undo_columns =
            |data: &mut [T]| self.axes.iter().for_each(|axis| axis.run(Pass::Inverse, data));
        if self.kind == Kind::Cosine {
            self.rows.inverse(Some(u), out);
            return undo_columns(out);
        }
        let (length, width) = (self.rows.length, self.rows.width);
        let scale = T::of(0.5 / (self.size as f64).sqrt());
        let parts = |row: usize| [0, self.size].map(|start| &u[start + row * length..][..length]);
        self.halves.with_slice(self.stored(), |half| {
            // The real part of the inverse is the inverse of the Hermitian part.
            threads::for_rows(half, (width, PIECE / width), 3, &|first, rows| {
                for (row, out) in (first..).zip(rows.chunks_exact_mut(width)) {
                    let ([re, im], [other_re, other_im]) = (parts(row), parts(self.opposite(row)));
                    let mean = |re, im, other_re, other_im| {
                        [scale * (re + other_re), scale * (im - other_im)]
                    };
                    let (own, others) = (
                        re[1..].iter().zip(&im[1..]),
                        other_re.iter().rev().zip(other_im.iter().rev()),
                    );
                    let pairs = out.as_chunks_mut().0;
                    pairs[0] = mean(re[0], im[0], other_re[0], other_im[0]);
                    for ((pair, own), other) in pairs[1..].iter_mut().zip(own).zip(others) {
                        *pair = mean(*own.0, *own.1, *other.0, *other.1);
                    }
                }
            });
            undo_columns(half);
            self.rows.inverse(Some(half), out);
        });
    }

    fn filter(&self, gains: &[Complex<T>], conjugate: bool, source: Option<&[T]>, out: &mut [T]) {
        if self.kind == Kind::Cosine {
            self.rows.forward(source, out);
            self.filter_columns(gains, false, out);
            return self.rows.inverse(None, out);
        }
        self.halves.with_slice(self.stored(), |half| {
            self.rows.forward(Some(source.unwrap_or(out)), half);
            self.filter_columns(gains, conjugate, half);
            self.rows.inverse(Some(half), out);
        });
    }

    fn arrange_gains(&self, gain: &(dyn Fn(usize) -> f64 + Sync), gains: &mut Vec<Complex<T>>) {
        let stored = |row: usize, j: usize| match (self.kind, j % 2) {
            (Kind::Cosine, _) => gain(row * self.rows.length + j),
            (Kind::Fourier, 0) => gain(row * self.rows.length + j / 2),
            (Kind::Fourier, _) => 0.0,
        };
        self.arrange(&stored, gains);
    }

    fn response_gains(&self, response: &[T]) -> Vec<Complex<T>> {
        let (mut half, mut gains) = (memory::zeros(self.stored()), Vec::new());
        self.analyze(response, &mut half);
        self.arrange(&|row, j| half[row * self.rows.width + j].to_f64(), &mut gains);
        gains
    }
}
