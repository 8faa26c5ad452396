//! The inequalities, each finite side of which is ±aᵀx + s = b, with a slack s > 0 and a
//! multiplier z > 0. They enter the linear system as one weight and one target for each row.

use crate::array::{self, larger};
use crate::program::{Point, Program};

/// A change of every unknown.
#[derive(Clone)]
pub struct Direction {
    pub x: Vec<f64>,
    pub y: Vec<f64>,
    pub s: Vec<f64>,
    pub z: Vec<f64>,
}

pub struct Sides {
    /// The row and the sign of each, and its b.
    pub rows: Vec<(u32, f64)>,
    bounds: Vec<f64>,
    pub s: Vec<f64>,
    pub z: Vec<f64>,
    /// ±aᵀx + s − b
    pub residuals: Vec<f64>,
    /// The change of sz that a direction aims at.
    pub sought: Vec<f64>,
    weights: Vec<f64>,
}

impl Sides {
    pub fn new(program: &Program) -> Self {
        let (mut rows, mut bounds) = (Vec::new(), Vec::new());
        for ((&l, &u), i) in program.l.iter().zip(&program.u).zip(0..) {
            for (sign, bound) in [(-1.0, -l), (1.0, u)] {
                if l < u && bound.is_finite() {
                    rows.push((i, sign));
                    bounds.push(bound);
                }
            }
        }
        let [s, z, residuals, sought, weights] = [(); 5].map(|()| vec![0.0; rows.len()]);
        Self { rows, bounds, s, z, residuals, sought, weights }
    }

    /// The slack, which may be negative, and the multiplier of each side at a point.
    pub fn at(&self, point: &Point) -> impl Iterator<Item = (f64, f64)> {
        self.rows.iter().zip(&self.bounds).map(|(&(i, sign), bound)| {
            (bound - sign * point.ax[i as usize], larger(0.0, sign * point.y[i as usize]))
        })
    }

    pub fn measure(&mut self, ax: &[f64]) {
        let sides = self.rows.iter().zip(&self.bounds).zip(&self.s);
        for (residual, ((&(i, sign), bound), s)) in self.residuals.iter_mut().zip(sides) {
            *residual = (sign * ax[i as usize] - bound) + s;
        }
    }

    pub fn shift(&mut self, s_shift: f64, z_shift: f64) {
        self.s.iter_mut().for_each(|s| *s += s_shift);
        self.z.iter_mut().for_each(|z| *z += z_shift);
    }

    /// Gives each inequality the multiplier of its sides.
    pub fn publish(&self, y: &mut [f64]) {
        let mut last = (u32::MAX, 0.0);
        for (&(i, sign), z) in self.rows.iter().zip(&self.z) {
            last = (i, sign * z + if i == last.0 { last.1 } else { 0.0 });
            y[i as usize] = last.1;
        }
    }

    pub fn add_weights(&mut self, delta: f64, weights: &mut [f64]) {
        array::assign(&mut self.weights, [&self.s, &self.z], move |[s, z]| z / (s + delta * z));
        self.rows.iter().zip(&self.weights).for_each(|(&(i, _), own)| weights[i as usize] += own);
    }

    /// Eliminates ds and dz into the rows' `targets`. It leaves in `dz` what [`Self::expand`] needs.
    pub fn condense(&self, weights: &[f64], targets: &mut [f64], dz: &mut [f64]) {
        array::assign(dz, [&self.residuals, &self.sought, &self.z], |[r, sought, z]| {
            r + sought / z
        });
        targets.fill(0.0);
        for ((&(i, sign), own), excess) in self.rows.iter().zip(&self.weights).zip(&*dz) {
            targets[i as usize] -= sign * own * excess;
        }
        array::update(targets, [weights], |sum, [weight]| sum / weight);
    }

    /// Recovers ds and dz from dy.
    pub fn expand(&self, weights: &[f64], targets: &[f64], d: &mut Direction) {
        for ((&(i, sign), &own), dz) in self.rows.iter().zip(&self.weights).zip(&mut d.z) {
            let i = i as usize;
            // A side with its row's whole weight gets the row's multiplier without cancellation.
            *dz = match own == weights[i] {
                true => sign * d.y[i],
                false => own * (*dz + sign * (targets[i] + d.y[i] / weights[i])),
            };
        }
        let inputs = [&self.sought[..], &self.s, &self.z, &d.z];
        array::assign(&mut d.s, inputs, |[sought, s, z, dz]| (sought - s * dz) / z);
    }

    /// The primal and the dual step that reach the boundary, which may be infinite.
    pub fn room(&self, d: &Direction) -> [f64; 2] {
        [(&self.s, &d.s), (&self.z, &d.z)].map(|(now, change)| {
            1.0 / array::largest([now, change], |[now, change]| -change / now).abs()
        })
    }
}
