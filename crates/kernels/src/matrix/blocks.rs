//! Serial products with a rectangle of a matrix, seen as lines that lie one after another in
//! memory. Rows and columns, and so a matrix and its transpose, need no separate loops.

use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};

use super::lines::{combine, dots};
use super::sparse_wide::SparseLines;
use super::{Compressed, Dense, Order, SparseIndex, short};
use crate::simd::{WIDTH, prefetch};
use crate::vector::pieces;
use crate::{Real, vectorized};

/// Entries of a vector that stay in cache while lines stream past.
const BAND: usize = 8192;
/// Lines whose numbers are listed at once.
const BATCH: usize = 256;
/// Shorter lines are read faster than they are skipped.
const SKIP_FROM: usize = 32;
/// How many sparse entries early their partners in a vector are asked for.
const READ_AHEAD: usize = 32;
/// The lines, and the entries of each, that are widened for one matrix product.
const PANEL: (usize, usize) = (64, 128);

/// Which function of a matrix's entries a product uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reading {
    /// The entries themselves.
    Signed,
    /// Their absolute values.
    Absolute,
    /// Their squares.
    Squared,
}

impl Reading {
    /// That function of `entry`.
    #[inline(always)]
    pub fn of(self, entry: f64) -> f64 {
        match self {
            Self::Signed => entry,
            Self::Absolute => entry.abs(),
            Self::Squared => entry * entry,
        }
    }
}

/// The places `span` of some `lines`. Sparse lines are taken whole.
pub(crate) struct Block {
    pub lines: Range<usize>,
    pub span: Range<usize>,
    pub reading: Reading,
}

/// Products that add to `out`. Vectors cover the block only.
pub(crate) trait Blocks {
    /// The entries held before a line.
    fn stored_before(&self, line: usize) -> usize;

    /// Calls `visit(line, place, value)` on the entries held.
    fn visit_entries(&self, visit: &mut dyn FnMut(usize, usize, f64));

    /// outₖ += lineₖ·v. If `support` is given, v is zero elsewhere and the lines are whole.
    fn dot_lines(&self, block: &Block, v: &[f64], support: Option<&[usize]>, out: &mut [f64]);

    /// out += Σₖ aₖ·lineₖ
    fn combine_lines(&self, block: &Block, a: &[f64], out: &mut [f64]);

    /// Either of those for `width` interleaved vectors.
    fn multiply_many(&self, block: &Block, dots: bool, width: usize, x: &[f64], out: &mut [f64]);
}

impl<T: Real> Dense<'_, T> {
    fn line_length(&self) -> usize {
        if self.order == Order::RowMajor { self.columns } else { self.rows }
    }

    #[inline(always)]
    fn line(&self, line: usize, span: &Range<usize>) -> &[T] {
        &self.values[line * self.line_length()..][span.clone()]
    }

    /// The entries of a block of whole lines that do not fill a SIMD vector.
    fn short_lines(&self, Block { lines, span, reading }: &Block) -> Option<&[T]> {
        let length = self.line_length();
        let applies = length < WIDTH && span.len() == length && *reading == Reading::Signed;
        applies.then(|| &self.values[lines.start * length..lines.end * length])
    }
}

impl<T: Real> Blocks for Dense<'_, T> {
    fn stored_before(&self, line: usize) -> usize {
        line * self.line_length()
    }

    fn visit_entries(&self, visit: &mut dyn FnMut(usize, usize, f64)) {
        for (line, values) in self.values.chunks(self.line_length().max(1)).enumerate() {
            values.iter().enumerate().for_each(|(place, value)| visit(line, place, value.to_f64()));
        }
    }

    fn dot_lines(&self, block: &Block, v: &[f64], support: Option<&[usize]>, out: &mut [f64]) {
        let Block { lines, span, reading } = block;
        if let Some(support) = support {
            let ahead = (1 + BATCH / 2 / support.len().max(1)) * span.len();
            for (line, out) in lines.clone().map(|line| self.line(line, span)).zip(out) {
                let terms = support.iter().map(|&j| {
                    prefetch(line, ahead + j);
                    reading.of(line[j].to_f64()) * v[j]
                });
                *out += terms.sum::<f64>();
            }
            return;
        }
        if let Some(entries) = self.short_lines(block) {
            return short::dots(entries, v, out);
        }
        for (band, v) in pieces(span.clone(), BAND).zip(v.chunks(BAND)) {
            let line = |k| self.line(lines.start + k, &band);
            match reading {
                Reading::Signed => dots(line, (), v, out),
                _ => dots(line, *reading, v, out),
            }
        }
    }

    fn combine_lines(&self, block: &Block, a: &[f64], out: &mut [f64]) {
        let Block { lines, span, reading } = block;
        let line = |k| self.line(lines.start + k, span);
        if *reading != Reading::Signed {
            return combine(line, *reading, a, out);
        }
        if let Some(entries) = self.short_lines(block) {
            return short::combine(entries, a, out);
        }
        if span.len() < SKIP_FROM || !a.contains(&0.0) {
            return combine(line, (), a, out);
        }
        let (mut numbers, mut factors, mut count) = ([0; BATCH], [0.0; BATCH], 0);
        for (k, &factor) in a.iter().enumerate() {
            (numbers[count], factors[count]) = (k, factor);
            count += usize::from(factor != 0.0);
            if count == BATCH || k + 1 == a.len() {
                combine(|k| line(numbers[k]), (), &factors[..count], out);
                count = 0;
            }
        }
    }

    fn multiply_many(&self, block: &Block, dots: bool, width: usize, x: &[f64], out: &mut [f64]) {
        let x = MatRef::from_row_major_slice(x, x.len() / width, width);
        let mut out = MatMut::from_row_major_slice_mut(out, out.len() / width, width);
        let mut add = |panel: MatRef<f64>, line: usize, place: usize| {
            let (panel, to, from) =
                if dots { (panel, line, place) } else { (panel.transpose(), place, line) };
            let out = out.as_mut().subrows_mut(to, panel.nrows());
            matmul(out, Accum::Add, panel, x.subrows(from, panel.ncols()), 1.0, Par::Seq);
        };
        let Block { lines, span, reading } = block;
        if let (Some(values), Reading::Signed) = (T::as_doubles(self.values), reading) {
            let length = self.line_length();
            let all = MatRef::from_row_major_slice(values, values.len() / length, length);
            return add(all.submatrix(lines.start, span.start, lines.len(), span.len()), 0, 0);
        }
        let mut buffer = [0.0; PANEL.0 * PANEL.1];
        for group in pieces(lines.clone(), PANEL.0) {
            for band in pieces(span.clone(), PANEL.1) {
                let panel = &mut buffer[..group.len() * band.len()];
                vectorized!(_ => for (line, wide) in group.clone().zip(panel.chunks_exact_mut(band.len())) {
                    for (wide, value) in wide.iter_mut().zip(self.line(line, &band)) {
                        *wide = reading.of(value.to_f64());
                    }
                });
                let panel = MatRef::from_row_major_slice(panel, group.len(), band.len());
                add(panel, group.start - lines.start, band.start - span.start);
            }
        }
    }
}

impl<T: Real, I: SparseIndex> Blocks for Compressed<'_, T, I> {
    fn stored_before(&self, line: usize) -> usize {
        self.offsets[line].position()
    }

    fn visit_entries(&self, visit: &mut dyn FnMut(usize, usize, f64)) {
        for line in 0..self.lines() {
            let (places, values) = self.line(line);
            places.iter().zip(values).for_each(|(i, x)| visit(line, i.position(), x.to_f64()));
        }
    }

    fn dot_lines(&self, block: &Block, v: &[f64], _: Option<&[usize]>, out: &mut [f64]) {
        if block.reading != Reading::Signed {
            return self.multiply_many(block, true, 1, v, out);
        }
        let offsets = &self.offsets[block.lines.start..=block.lines.end];
        let (first, end) = (offsets[0].position(), offsets[out.len()].position());
        if end - first >= WIDTH * out.len() {
            let lines = block.lines.clone().zip(out);
            return lines.for_each(|(line, out)| *out += self.dot(line, &(0..self.length), 0.0, v));
        }
        // The ends of short lines are mispredicted, which keeps the processor from reading ahead.
        let (places, values, mut k) = (&self.indices[..end], &self.values[..end], first);
        for (line_end, out) in offsets[1..].iter().zip(out) {
            let mut sum = 0.0;
            while k < line_end.position().min(end) {
                prefetch(v, places[(k + READ_AHEAD).min(end - 1)].position());
                sum += values[k].to_f64() * v[places[k].position()];
                k += 1;
            }
            *out += sum;
        }
    }

    fn combine_lines(&self, block: &Block, a: &[f64], out: &mut [f64]) {
        if block.reading != Reading::Signed {
            return self.multiply_many(block, false, 1, a, out);
        }
        for (line, a) in block.lines.clone().zip(a).filter(|(_, a)| **a != 0.0) {
            let (places, values) = self.line(line);
            places.iter().zip(values).for_each(|(i, x)| out[i.position()] += a * x.to_f64());
        }
    }

    fn multiply_many(&self, block: &Block, dots: bool, width: usize, x: &[f64], out: &mut [f64]) {
        if block.reading == Reading::Signed {
            for batch in pieces(0..block.lines.len(), BATCH) {
                let lines: [_; BATCH] =
                    std::array::from_fn(|k| block.lines.start + batch.start + k);
                let (lines, own) = (&lines[..batch.len()], batch.start * width..batch.end * width);
                match dots {
                    true => self.correlate_wide(lines, &[0.0; BATCH], x, width, &mut out[own]),
                    false => self.multiply_wide(lines, &[0.0; BATCH], &x[own], width, out),
                }
            }
            return;
        }
        for (k, line) in block.lines.clone().enumerate() {
            let (places, values) = self.line(line);
            for (place, value) in places.iter().zip(values) {
                let (to, from) = if dots { (k, place.position()) } else { (place.position(), k) };
                let entry = block.reading.of(value.to_f64());
                let pairs = out[to * width..][..width].iter_mut().zip(&x[from * width..][..width]);
                pairs.for_each(|(out, x)| *out += entry * x);
            }
        }
    }
}
