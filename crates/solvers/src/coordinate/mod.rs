//! Proximal coordinate descent on Σᵢ fᵢ(aᵢᵀW) + g(W). A step picks τ blocks B of columns, and sets
//!
//! W_B ← prox_{γ_B·g/β}(W_B − γ_B·A_BᵀU/β)
//!
//! for all of them at once, from the same slopes U. `cd` has τ = β = 1 (Nesterov, 2012), and
//! `parallel-cd` the damping β of Richtárik and Takáč (2016).

mod arock;
mod blocks;
mod image;

use fenchel_core::{Error, Result, Watch};
use fenchel_kernels::{array, threads, vector};
use rand::{RngExt, SeedableRng};

pub use self::arock::Arock;
use self::blocks::Blocks;
use self::image::Image;
use crate::analysis::coordinate_damping;
use crate::parts::REFRESH;
use crate::passes::{Draws, Engine, Penalty, Rng, RowSum, Sampler, Setup, per_poll};
use crate::{BlockOrder, Method};

/// Left to itself, `parallel-cd` moves as many blocks at once as this damping allows.
const TUNED_DAMPING: f64 = 1.5;

/// Which blocks come next.
enum Picker {
    Cyclic(usize),
    /// Any τ, without repeats: the first of this list, once those are shuffled in.
    Uniform(Vec<usize>, Rng),
    Importance(Box<(Sampler, Draws)>),
}

pub struct CoordinateDescent {
    blocks: Blocks,
    picker: Picker,
    /// τ
    block_count: usize,
    image: Image,
    passes: usize,
    /// The step's blocks and columns, and for each column its gradient and then its change.
    picked: Vec<usize>,
    columns: Vec<usize>,
    changes: Vec<f64>,
    /// A point and the step on each of its entries, for a prox that is no net's.
    trial: [Vec<f64>; 2],
}

impl CoordinateDescent {
    pub fn new(setup: &Setup, mut rng: Rng) -> Result<Self> {
        let (options, sum, mut blocks) = (setup.options, setup.sum, Blocks::new(setup)?);
        let count = blocks.count();
        let (block_count, damping) = match (setup.method, options.block_count, options.damping) {
            (Method::Cd, ..) => (1, 1.0),
            (_, Some(tau), _) if tau > count => {
                let reason = format!("block_count must be at most the {count} blocks, not {tau}");
                return Err(Error::invalid("options", reason));
            }
            (_, Some(tau), Some(damping)) => (tau, damping),
            (_, Some(tau), None) => {
                (tau, coordinate_damping(count, tau, blocks.most_in_a_row(setup)?)?)
            }
            (_, None, damping) => {
                let sigma = blocks.interference(setup)?;
                let room =
                    (damping.unwrap_or(TUNED_DAMPING) - 1.0) * (count - 1) as f64 / (sigma - 1.0);
                let tau = (room as usize).saturating_add(1).min(count);
                (tau, damping.unwrap_or(coordinate_damping(count, tau, sigma)?))
            }
        };
        let own = if setup.method == Method::Cd { BlockOrder::Cyclic } else { BlockOrder::Uniform };
        let picker = match options.order.unwrap_or(own) {
            BlockOrder::Cyclic => Picker::Cyclic(0),
            BlockOrder::Uniform => Picker::Uniform((0..count).collect(), rng),
            BlockOrder::Importance => {
                let smoothness = |block: &[usize]| {
                    block.iter().map(|&j| 1.0 / blocks.steps[j]).fold(0.0, f64::max)
                };
                // A floor keeps columns of a small scale from being left behind for ever.
                let mut sizes: Vec<f64> = blocks.all().map(smoothness).collect();
                let least = 0.25 * vector::sum(&sizes) / count as f64;
                sizes.iter_mut().for_each(|size| *size = size.max(least));
                let sampler = Sampler::new(0, &sizes, 1);
                let draws = Draws::new(Rng::from_rng(&mut rng), &sampler);
                Picker::Importance(Box::new((sampler, draws)))
            }
        };
        array::scale(&mut blocks.steps, 1.0 / damping);
        let whole = if setup.penalty.other.is_some() { sum.dimension() } else { 0 };
        Ok(Self {
            trial: [vec![0.0; whole], (0..whole).map(|j| blocks.steps[j / sum.outputs]).collect()],
            blocks,
            picker,
            block_count,
            image: Image::new(sum),
            passes: 0,
            picked: Vec::with_capacity(block_count),
            columns: Vec::with_capacity(sum.columns()),
            changes: vec![0.0; sum.dimension()],
        })
    }

    fn pick(&mut self) {
        let count = self.blocks.count();
        self.picked.clear();
        self.picked.extend((0..self.block_count).map(|k| match &mut self.picker {
            Picker::Cyclic(next) => std::mem::replace(next, (*next + 1) % count),
            Picker::Uniform(list, rng) => {
                list.swap(k, rng.random_range(k..count));
                list[k]
            }
            Picker::Importance(source) => source.1.next(&source.0).index,
        }));
        // Columns are read faster in the order of memory.
        self.picked.sort_unstable();
        self.columns.clear();
        self.columns.extend(self.picked.iter().flat_map(|&block| self.blocks.columns(block)));
    }

    fn step(&mut self, sum: &RowSum, g: &mut Penalty, x: &mut [f64], watch: &Watch) -> Result<()> {
        self.pick();
        let (width, columns, slopes) = (sum.outputs, &self.columns, &self.image.slopes);
        let gradient = &mut self.changes[..columns.len() * width];
        let sizes = (width, sum.lines_per_poll().div_ceil(8));
        threads::for_rows(gradient, sizes, sum.entry_cost() * sum.line_length(), &|first, out| {
            if columns.len() == 1 || !watch.should_stop() {
                let columns = columns[first..].iter().zip(out.chunks_mut(width));
                sum.with_line(|line| {
                    columns.for_each(|(&j, out)| sum.correlate(j, slopes, out, line))
                });
            }
        });
        if columns.len() > 1 && watch.should_stop() {
            return Err(Error::Cancelled);
        }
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
        self.image.update(sum, &self.columns[..moved], &self.changes[..moved * width]);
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
        let calls = if g.ties.is_empty() { 1 } else { self.picked.len() };
        let mut rest = &mut self.changes[..];
        for &block in &self.picked[..calls] {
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
        let entries = self.block_count * (sum.line_length() * sum.outputs + self.trial[0].len());
        for k in 1..=self.blocks.count().div_ceil(self.block_count) {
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
