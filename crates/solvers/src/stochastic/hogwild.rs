//! Hogwild! (Recht, Ré, Wright and Niu, 2011): every thread runs SGD on the same point, with no lock.
//!
//! A step updates only the entries that its row touches. So that the penalty acts as often on all,
//! that of each is divided by the chance that a row touches it.

use fenchel_core::{Result, Watch};
use fenchel_kernels::memory::prefetch;
use fenchel_kernels::{Line, threads, vector};
use rand::SeedableRng;

use super::course::Course;
use super::estimator::Estimator;
use super::tuning::Tuning;
use crate::passes::{
    AHEAD, Draws, Engine, Net, Penalty, Rng, RowSum, Sampler, Setup, Shared, delay_factor,
    share_out,
};

/// An entry of the point, with all that a step on it reads.
#[repr(align(32))]
struct Entry {
    x: Shared,
    step: f64,
    /// The step on the penalty.
    prox_step: f64,
}

/// What each thread has to itself.
#[repr(align(128))]
struct Worker {
    draws: Draws,
    /// The present row, and the next.
    lines: [Line; 2],
    /// The row's image and its slopes.
    outputs: Vec<f64>,
}

pub struct Hogwild {
    entries: Vec<Entry>,
    sampler: Sampler,
    workers: Vec<Worker>,
    course: Course,
    steps: Vec<f64>,
    steps_per_pass: usize,
    /// The entries that no row touches.
    idle: Vec<usize>,
    x: Vec<f64>,
}

impl Hogwild {
    pub fn new(setup: &Setup, mut rng: Rng) -> Result<Self> {
        let (sum, tuning) = (setup.sum, Tuning::new(setup)?);
        let total = vector::sum(&tuning.sizes);
        let chances = tuning.chances(setup)?;
        let overlap =
            vector::dot(&chances, &chances) / vector::sum(&chances).max(f64::MIN_POSITIVE);
        let safe =
            delay_factor(threads::available(), overlap)? * Estimator::Plain.boldness() / total;
        let step = setup.options.step.unwrap_or(safe);
        let steps: Vec<f64> = tuning.factors.iter().map(|factor| step * factor).collect();

        let entry = |(j, &x): (usize, &f64)| {
            let (step, chance) = (steps[j / sum.outputs], chances[j / sum.outputs]);
            let rarity = if chance > 0.0 { 1.0 / chance } else { tuning.active as f64 };
            Entry { x: Shared::new(x), step, prox_step: rarity * step }
        };
        let sampler = Sampler::new(0, &tuning.sizes, 1);
        let worker = |_| {
            let (draws, mut lines) =
                (Draws::new(Rng::from_rng(&mut rng), &sampler), [sum.line(), sum.line()]);
            sum.read_row(draws.peek(0), &mut lines[1]);
            // The padding keeps it off the cache lines of other threads.
            Worker { draws, lines, outputs: vec![0.0; 2 * sum.outputs + 16] }
        };
        Ok(Self {
            entries: setup.start.iter().enumerate().map(entry).collect(),
            workers: (0..threads::available()).map(worker).collect(),
            sampler,
            course: Course::new(setup, &steps, tuning.active),
            steps,
            steps_per_pass: tuning.active,
            idle: (0..sum.dimension()).filter(|j| chances[j / sum.outputs] == 0.0).collect(),
            x: setup.start.to_vec(),
        })
    }
}

impl Worker {
    fn step(&mut self, sum: &RowSum, sampler: &Sampler, entries: &[Entry], net: &Net, scale: f64) {
        let (draw, width) = (self.draws.next(sampler), sum.outputs);
        sum.announce_rows(self.draws.peek(sum.rows_ahead()), self.draws.peek(AHEAD - 1));
        self.lines.swap(0, 1);
        let [row, next] = &mut self.lines;
        sum.read_row(self.draws.peek(0), next);
        next.places.iter().for_each(|&j| prefetch(entries, j * width));

        let (z, slopes) = self.outputs[..2 * width].split_at_mut(width);
        for (k, z) in z.iter_mut().enumerate() {
            *z = row.entries().map(|(j, a)| a * entries[j * width + k].x.get()).sum();
        }
        sum.loss.slopes_at(draw.index, z, slopes);
        for (k, slope) in slopes.iter().enumerate() {
            for (j, a) in row.entries() {
                let (j, entry) = (j * width + k, &entries[j * width + k]);
                let descent = scale * entry.step * draw.weight * slope * a;
                entry.x.update(|x| net.prox_at(j, x - descent, scale * entry.prox_step));
            }
        }
    }
}

impl Engine for Hogwild {
    fn pass(&mut self, sum: &RowSum, g: &mut Penalty, x: &mut [f64], watch: &Watch) -> Result<()> {
        let (entries, sampler, net, scale) =
            (&self.entries, &self.sampler, &g.net, self.course.scale());
        let sizes = (self.steps_per_pass, sum.lines_per_poll());
        share_out(&mut self.workers, sizes, watch, &|worker, count| {
            (0..count).for_each(|_| worker.step(sum, sampler, entries, net, scale));
        });
        for &j in &self.idle {
            entries[j].x.update(|x| net.prox_at(j, x, scale * entries[j].prox_step));
        }
        self.x.iter_mut().zip(entries).for_each(|(x, entry)| *x = entry.x.get());
        self.course.note(&self.x, self.steps_per_pass);
        x.copy_from_slice(self.course.answer(&self.x));
        Ok(())
    }

    fn steps(&self) -> &[f64] {
        &self.steps
    }
}
