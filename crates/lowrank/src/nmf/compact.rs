//! A sparse matrix rounded to `f32`. Its products wait for rows of the factor to come from memory,
//! and rounding halves those.

use fearless_simd::{f32x8, prelude::*};
use fenchel_kernels::{Line, Matrix, threads, vectorized};

use super::products::{Rounded, TASK_ROWS, rounded};
use crate::tall::{LANES, Tall};

/// Sums run in `f32` over this many entries.
const RUN: usize = 256;
/// The most blocks whose sums are kept in registers.
const GROUP: usize = 4;

/// Some components of a row of the factor. It never straddles two cache lines.
#[derive(Clone, Copy, Default)]
#[repr(align(32))]
struct Block([f32; LANES]);

/// Compressed rows.
pub struct Compact {
    starts: Vec<usize>,
    entries: Vec<(u32, f32)>,
}

impl Compact {
    /// `scale`·X
    pub fn new(x: &Matrix, scale: f64) -> Self {
        let (mut starts, mut entries) = (vec![0], Vec::with_capacity(x.stored()));
        let mut line = Line::default();
        for row in 0..x.rows() {
            x.read_row(row, 0..x.columns(), &mut line);
            let own = line.places.iter().zip(&line.values);
            entries.extend(own.map(|(&place, value)| (place as u32, rounded(scale * value))));
            starts.push(entries.len());
        }
        Self { starts, entries }
    }
}

impl Rounded for Compact {
    fn multiply(&self, b: &Tall, out: &mut Tall) {
        let (stride, width, cost) =
            (b.stride(), b.stride() / LANES, self.entries.len() / out.rows());
        let blocks = b.padded().as_chunks::<LANES>().0.iter();
        let blocks: Vec<Block> =
            vectorized!(_ => blocks.map(|it| Block(it.map(rounded))).collect());
        threads::for_rows(out.padded_mut(), (stride, TASK_ROWS), 1 + cost, &|first, out| {
            out.fill(0.0);
            vectorized!(simd => for (row, out) in (first..).zip(out.chunks_mut(stride)) {
                for run in self.entries[self.starts[row]..self.starts[row + 1]].chunks(RUN) {
                    for (group, out) in out.as_chunks_mut().0.chunks_mut(GROUP).enumerate() {
                        let factor = (&blocks[group * GROUP..], width);
                        match out.len() {
                            1 => add::<_, 1>(simd, run, factor, out),
                            2 => add::<_, 2>(simd, run, factor, out),
                            3 => add::<_, 3>(simd, run, factor, out),
                            _ => add::<_, GROUP>(simd, run, factor, out),
                        }
                    }
                }
            });
        });
    }
}

#[inline(always)]
fn add<S: Simd, const N: usize>(
    simd: S,
    entries: &[(u32, f32)],
    (blocks, width): (&[Block], usize),
    out: &mut [[f64; LANES]],
) {
    let mut sums = [f32x8::splat(simd, 0.0); N];
    for &(place, value) in entries {
        let row = &blocks[place as usize * width..][..N];
        for k in 0..N {
            sums[k] = f32x8::load_array(simd, row[k].0).mul_add(value, sums[k]);
        }
    }
    for (out, sum) in out.iter_mut().zip(sums) {
        out.iter_mut().zip(sum.to_array()).for_each(|(out, sum)| *out += f64::from(sum));
    }
}
