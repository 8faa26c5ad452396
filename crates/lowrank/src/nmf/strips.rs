//! A dense matrix rounded to `f32` and cut into strips of rows, whose products with a factor run
//! at the processor's peak whatever the rank.

use fearless_simd::{f32x16, prelude::*};
use fenchel_kernels::vector::pieces;
use fenchel_kernels::{Line, Matrix, memory, threads, vectorized};

use super::products::{Rounded, rounded};
use crate::tall::Tall;

pub const HEIGHT: usize = 16;
/// The most components whose sums fit the registers.
const GROUP: usize = 6;
/// Sums run in `f32` over this many columns, which stay in the first-level cache.
const RUN: usize = 256;
const TASK_ENTRIES: usize = 1 << 15;

/// Each strip holds its columns one after another. Both sides are padded to whole strips.
pub struct Strips {
    entries: Vec<f32>,
    rows: usize,
    columns: usize,
}

impl Strips {
    /// `scale`·X
    pub fn new(x: &Matrix, scale: f64) -> Self {
        Self::filled(x.rows(), x.columns(), &|first, strip| {
            let mut line = Line::default();
            for span in pieces(0..x.columns(), RUN) {
                for row in first..x.rows().min(first + HEIGHT) {
                    x.read_row(row, span.clone(), &mut line);
                    for (column, value) in strip[span.clone()].iter_mut().zip(&line.values) {
                        column[row % HEIGHT] = rounded(scale * value);
                    }
                }
            }
        })
    }

    pub fn transposed(&self) -> Self {
        Self::filled(self.columns, self.rows, &|first, strip| {
            for (own, tile) in strip.as_chunks_mut::<HEIGHT>().0.iter_mut().enumerate() {
                for (j, column) in self.strip(own)[first..][..HEIGHT].iter().enumerate() {
                    tile.iter_mut().zip(column).for_each(|(out, &value)| out[j] = value);
                }
            }
        })
    }

    fn filled(rows: usize, columns: usize, fill: &Fill) -> Self {
        let width = HEIGHT * columns.next_multiple_of(HEIGHT);
        let mut entries = memory::zeros(rows.div_ceil(HEIGHT) * width);
        threads::for_rows(&mut entries, (width, 1), 1, &|strip, out| {
            fill(strip * HEIGHT, out.as_chunks_mut().0)
        });
        Self { entries, rows, columns }
    }

    fn strip(&self, index: usize) -> &[[f32; HEIGHT]] {
        let width = self.columns.next_multiple_of(HEIGHT);
        &self.entries.as_chunks().0[index * width..][..width]
    }
}

impl Rounded for Strips {
    fn multiply(&self, b: &Tall, out: &mut Tall) {
        let (rank, stride) = (b.columns(), b.stride());
        let size = rank.div_ceil(rank.div_ceil(GROUP));
        let mut groups = vec![[0.0; GROUP]; rank.div_ceil(size) * self.columns];
        threads::for_rows(&mut groups, (self.columns, 1), 2 * GROUP, &|group, out| {
            for (j, out) in out.iter_mut().enumerate() {
                let own = &b.row(j)[group * size..rank.min((group + 1) * size)];
                out.iter_mut().zip(own).for_each(|(out, &value)| *out = rounded(value));
            }
        });
        let most = (TASK_ENTRIES / self.columns).max(1).next_multiple_of(HEIGHT);
        threads::for_rows(out.padded_mut(), (stride, most), 1 + self.columns / 8, &|first, out| {
            let mut sums = vec![[0.0; HEIGHT]; rank];
            for (index, out) in (first / HEIGHT..).zip(out.chunks_mut(HEIGHT * stride)) {
                sums.fill([0.0; HEIGHT]);
                for run in pieces(0..self.columns, RUN) {
                    for (group, sums) in groups.chunks(self.columns).zip(sums.chunks_mut(size)) {
                        add_product(&self.strip(index)[run.clone()], &group[run.clone()], sums);
                    }
                }
                for (i, row) in out.chunks_mut(stride).enumerate() {
                    row.iter_mut().zip(&sums).for_each(|(out, sum)| *out = sum[i % HEIGHT]);
                }
            }
        });
    }
}

/// Takes a strip's first row, and writes the strip.
type Fill<'f> = dyn Fn(usize, &mut [[f32; HEIGHT]]) + Sync + 'f;

fn add_product(x: &[[f32; HEIGHT]], b: &[[f32; GROUP]], out: &mut [[f64; HEIGHT]]) {
    #[inline(always)]
    fn add<S: Simd, const N: usize>(
        simd: S,
        x: &[[f32; HEIGHT]],
        b: &[[f32; GROUP]],
        out: &mut [[f64; HEIGHT]],
    ) {
        let mut sums = [f32x16::splat(simd, 0.0); N];
        for (x, b) in x.iter().zip(b) {
            let x = f32x16::load_array(simd, *x);
            for k in 0..N {
                sums[k] = x.mul_add(b[k], sums[k]);
            }
        }
        for (out, sum) in out.iter_mut().zip(sums) {
            out.iter_mut().zip(sum.to_array()).for_each(|(out, sum)| *out += f64::from(sum));
        }
    }
    vectorized!(simd => match out.len() {
        ..=4 => add::<_, 4>(simd, x, b, out),
        5 => add::<_, 5>(simd, x, b, out),
        _ => add::<_, GROUP>(simd, x, b, out),
    });
}
