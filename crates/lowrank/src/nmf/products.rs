//! XB and XᵀB for a factor B.

use fenchel_kernels::{Columns, Line, Matrix, array, threads};

use super::compact::Compact;
use super::data::contiguous_side;
use super::gather::Gathered;
use super::strips::{HEIGHT, Strips};
use super::{H, W};
use crate::tall::Tall;

/// With fewer entries, rounding errors would not average out in the loss.
const ROUNDED_FROM: usize = 1 << 14;
pub const TASK_ROWS: usize = 256;
/// Products of smaller numbers could be subnormal in `f32`, which is slow.
const TINY: f64 = 1e-18;

/// A copy of a matrix in `f32`.
pub trait Rounded: Sync {
    /// out ← XB
    fn multiply(&self, b: &Tall, out: &mut Tall);
}

#[inline(always)]
pub fn rounded(value: f64) -> f32 {
    if value.abs() < TINY { 0.0 } else { value as f32 }
}

pub struct Products<'a> {
    sides: &'a [Matrix<'a>; 2],
    scale: f64,
    /// Copies of both sides for work that need not be exact.
    pub rounded: Option<[Box<dyn Rounded>; 2]>,
}

impl<'a> Products<'a> {
    /// For a matrix and its transpose, both divided by `unit`.
    pub fn new(sides: &'a [Matrix<'a>; 2], unit: f64) -> Self {
        Self { sides, scale: unit.recip(), rounded: None }
    }

    /// Makes the rounded copies, if they pay.
    pub fn round(&mut self) {
        let side = contiguous_side(self.sides);
        let x = &self.sides[side];
        if x.stored() < ROUNDED_FROM {
            return;
        }
        if x.is_sparse() {
            let (sides, scale) = (self.sides, self.scale);
            let copy = |side: usize| Box::new(Compact::new(&sides[side], scale));
            let (rows, columns) = threads::join(x.stored(), || copy(W), || copy(H));
            self.rounded = Some([rows, columns]);
        } else if x.rows().min(x.columns()) >= HEIGHT / 2 {
            let first = Box::new(Strips::new(x, self.scale));
            let second = Box::new(first.transposed());
            self.rounded = Some(if side == W { [first, second] } else { [second, first] });
        }
    }

    pub fn rows(&self, side: usize) -> usize {
        self.sides[side].rows()
    }

    /// out ← XB, or XᵀB for the side of H, as quickly as it can be had.
    pub fn multiply(&self, side: usize, b: &Tall, out: &mut Tall) {
        match &self.rounded {
            Some(copies) => copies[side].multiply(b, out),
            None => self.multiply_exactly(side, b, out),
        }
    }

    /// The same in `f64`.
    pub fn multiply_exactly(&self, side: usize, b: &Tall, out: &mut Tall) {
        let (x, stride) = (&self.sides[side], b.stride());
        if !x.is_sparse() {
            let (all, centres) = (Vec::from_iter(0..x.columns()), vec![0.0; x.columns()]);
            Columns::new(x, &all, &centres).multiply_wide(b.padded(), stride, out.padded_mut());
            return array::scale(out.padded_mut(), self.scale);
        }
        let cost = 1 + x.stored() / x.rows();
        threads::for_rows(out.padded_mut(), (stride, TASK_ROWS), cost, &|first, out| {
            let mut line = Line::default();
            out.fill(0.0);
            for (row, out) in (first..).zip(out.chunks_mut(stride)) {
                x.read_row(row, 0..x.columns(), &mut line);
                line.values.iter_mut().for_each(|value| *value *= self.scale);
                Gathered { factor: b, places: &line.places }.add_to(&line.values, out);
            }
        });
    }
}
