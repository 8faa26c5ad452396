//! Proximal coordinate descent on Σᵢ fᵢ(aᵢᵀW) + g(W). A step picks τ blocks B of columns, and sets
//!
//! W_B ← prox_{γ_B·g/β}(W_B − γ_B·A_BᵀU/β)
//!
//! for all of them at once, from the same slopes U. `cd` has τ = β = 1 (Nesterov, 2012), and
//! `parallel-cd` the damping β of Richtárik and Takáč (2016).

mod arock;
mod blocks;
mod image;
mod picker;

use fenchel_core::{Result, Watch};
use fenchel_kernels::array;

pub use self::arock::Arock;
use self::blocks::Blocks;
use self::image::Image;
use self::picker::Picker;
use crate::parts::REFRESH;
use crate::passes::{Engine, Penalty, Rng, RowSum, Setup, per_poll};

pub struct CoordinateDescent {
    blocks: Blocks,
    picker: Picker,
    image: Image,
    passes: usize,
    /// The step's columns, and for each its gradient and then its change.
    columns: Vec<usize>,
    changes: Vec<f64>,
    /// A point and the step on each of its entries, for a prox that is no net's.
    trial: [Vec<f64>; 2],
}

impl CoordinateDescent {
    pub fn new(setup: &Setup, rng: Rng) -> Result<Self> {
        let (sum, mut blocks) = (setup.sum, Blocks::new(setup)?);
        let (picker, damping) = Picker::new(setup, &blocks, rng)?;
        array::scale(&mut blocks.steps, 1.0 / damping);
        let whole = if setup.penalty.other.is_some() { sum.dimension() } else { 0 };
        Ok(Self {
            trial: [vec![0.0; whole], (0..whole).map(|j| blocks.steps[j / sum.outputs]).collect()],
            blocks,
            picker,
            image: Image::new(sum),
            passes: 0,
            columns: Vec::with_capacity(sum.columns()),
            changes: vec![0.0; sum.dimension()],
        })
    }

    fn step(&mut self, sum: &RowSum, g: &mut Penalty, x: &mut [f64], watch: &Watch) -> Result<()> {
        self.columns.clear();
        self.columns
            .extend(self.picker.pick().iter().flat_map(|&block| self.blocks.columns(block)));
        let (width, columns) = (sum.outputs, &self.columns);
        self.image.gradient(sum, columns, &mut self.changes[..columns.len() * width], watch)?;
        self.descend(g, x, width)?;

        let mut moved = 0;
        for k in 0..self.columns.len() {
            let (j, row) = (self.columns[k], k * width..(k + 1) * width);
            for (x, entry) in x[j * width..].iter_mut().zip(&mut self.changes[row.clone()]) {
                *entry -= std::mem::replace(x, *entry);
            }
            if self.changes[row.clone()].iter().any(|&change| change != 0.0) {
                self.changes.copy_within(row, moved * width);
                (self.columns[moved], moved) = (j, moved + 1);
            }
        }
        self.image.update(sum, &self.columns[..moved], &mut self.changes[..moved * width]);
        Ok(())
    }

    /// Turns the gradient of each picked entry into its next value.
    fn descend(&mut self, g: &mut Penalty, x: &[f64], width: usize) -> Result<()> {
        let (blocks, [trial, steps]) = (&self.blocks, &mut self.trial);
        for (&column, next) in self.columns.iter().zip(self.changes.chunks_mut(width)) {
            let step = blocks.steps[column];
            for (j, next) in (column * width..).zip(next) {
                *next = g.net.prox_at(j, x[j] - step * *next, step);
            }
        }
        let Some(prox) = &mut g.other else {
            return Ok(());
        };
        // Blocks whose steps are tied each in its own way need a call each.
        let picked = self.picker.picked();
        let calls = if g.ties.is_empty() { 1 } else { picked.len() };
        let mut rest = &mut self.changes[..];
        for &block in &picked[..calls] {
            let columns = if calls == 1 { &self.columns } else { blocks.columns(block) };
            let next = rest.split_off_mut(..columns.len() * width).unwrap_or_default();
            for (&j, next) in columns.iter().zip(next.chunks(width)) {
                trial[j * width..][..width].copy_from_slice(next);
            }
            prox(trial, steps, Some(columns))?;
            for (&j, next) in columns.iter().zip(next.chunks_mut(width)) {
                next.copy_from_slice(&trial[j * width..][..width]);
            }
        }
        Ok(())
    }
}

impl Engine for CoordinateDescent {
    fn pass(&mut self, sum: &RowSum, g: &mut Penalty, x: &mut [f64], watch: &Watch) -> Result<()> {
        if self.passes.is_multiple_of(REFRESH) {
            self.image.reset(sum, x, watch)?;
        }
        self.passes += 1;
        let count = self.picker.block_count;
        let entries = count * (sum.line_length() * sum.outputs + self.trial[0].len());
        for k in 1..=self.blocks.count().div_ceil(count) {
            self.step(sum, g, x, watch)?;
            if k % per_poll(entries) == 0 && watch.should_stop() {
                break;
            }
        }
        Ok(())
    }

    fn steps(&self) -> &[f64] {
        &self.blocks.steps
    }
}
