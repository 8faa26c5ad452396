//! Any β-divergence, and any pattern of missing entries. Each row w of W takes a projected Newton
//! step: coordinate sweeps minimize a quadratic model over w ≥ 0, and a line search follows. Far
//! below its optimum, where a Newton step would only double it, w is first multiplied.

use fenchel_core::Watch;
use fenchel_kernels::vector::{dot, sum};
use fenchel_kernels::{Line, threads, vectorized};

use super::blocks::{Blocks, Job, Outcome, SPENT, Update, descent, inverse, slack};
use super::data::Data;
use super::divergence::{BATCH, Terms};
use super::gather::Gathered;
use crate::tall::{LANES, Tall};

const TASK_ENTRIES: usize = 1 << 13;
/// An entry is far below its optimum if a multiplicative update would raise it by this factor.
const FAR: f64 = 2.0;
const STEP_LENGTHS: [f64; 4] = [1.0, 0.5, 0.2, 0.05];
/// The error of a row's loss, relative to the size of its terms.
const ROUNDING: f64 = 2e-15;
/// Keeps the squares in a Hessian within the range of `f32`.
const LARGEST_ROOT: f64 = 1e14;

pub struct Newton<'a> {
    data: &'a Data<'a>,
}

impl<'a> Newton<'a> {
    pub fn new(data: &'a Data<'a>) -> Self {
        Self { data }
    }
}

impl Blocks for Newton<'_> {
    fn name(&self) -> &'static str {
        "newton"
    }

    fn run(&mut self, job: Job, own: &mut Tall, other: &Tall, watch: &Watch) -> Outcome {
        let (data, x, stride) = (self.data, &self.data.sides[job.side], own.stride());
        let skips_zeros = data.divergence.beta == 1.0 && !data.has_holes;
        let totals = skips_zeros.then(|| other.column_sums());
        let length = if skips_zeros { x.stored() / x.rows() } else { x.columns() } + stride;
        let most = TASK_ENTRIES.div_ceil(length);
        let tasks = (0..).step_by(most).zip(own.padded_mut().chunks_mut(most * stride));
        let parts = threads::map(tasks, 4 * x.rows() * length * stride, |(first, own)| {
            if job.gives_up(watch) {
                return Outcome::default();
            }
            let mut row = Row::new(data, job, other, totals.as_deref());
            (first..).zip(own.chunks_mut(stride)).map(|(i, w)| row.run(i, w)).sum()
        });
        parts.into_iter().sum()
    }

    fn least_share(&self) -> f64 {
        0.25
    }
}

/// How much to find out at a point.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Order {
    Loss,
    Slopes,
    Hessian,
}

/// The problem of one row, and the room to solve it.
struct Row<'a> {
    data: &'a Data<'a>,
    job: Job,
    other: &'a Tall,
    /// The column sums of `other`, which stand for the zeros of X in Kullback–Leibler's loss.
    totals: Option<&'a [f64]>,
    /// The scaled entries that count.
    line: Line,
    terms: Box<Terms>,
    /// The gradient is `push` − `pull`.
    pull: Vec<f64>,
    push: Vec<f64>,
    bend: Vec<f64>,
    hessian: Vec<f64>,
    rounded_hessian: Vec<f32>,
    scratch: Vec<[f32; LANES]>,
    target: Vec<f64>,
    trial: Vec<f64>,
}

impl<'a> Row<'a> {
    fn new(data: &'a Data<'a>, job: Job, other: &'a Tall, totals: Option<&'a [f64]>) -> Self {
        let (stride, zeros) = (other.stride(), [0.0; BATCH]);
        let side = if job.update == Update::Minimize { stride } else { 0 };
        Self {
            data,
            job,
            other,
            totals,
            line: Line::default(),
            terms: Box::new(Terms { loss: zeros, pull: zeros, push: zeros, bend: zeros }),
            pull: vec![0.0; stride],
            push: totals.map_or_else(|| vec![0.0; stride], Vec::from),
            bend: vec![0.0; stride],
            hessian: vec![0.0; side * side],
            rounded_hessian: vec![0.0; side * side],
            scratch: vec![[0.0; LANES]; side / LANES * BATCH],
            target: vec![0.0; stride],
            trial: vec![0.0; stride],
        }
    }

    fn run(&mut self, i: usize, w: &mut [f64]) -> Outcome {
        self.load(i);
        let Job { update, is_last, .. } = self.job;
        if self.job.moves() && self.line.values.is_empty() {
            let slack = self.totals.map_or(0.0, |totals| dot(w, totals));
            w.fill(0.0);
            return Outcome { loss: 0.0, slack };
        }
        let loss = match update {
            Update::Minimize => self.evaluate(w, Order::Hessian, true),
            _ => self.evaluate(w, Order::Slopes, is_last && update != Update::Multiply),
        };
        let slack = self.slack(w);
        let loss = match update {
            Update::Minimize => self.minimize(w, loss),
            Update::Multiply => {
                self.multiply(w);
                if is_last { self.evaluate(w, Order::Loss, true) } else { 0.0 }
            }
            Update::Estimate | Update::Audit => loss,
        };
        Outcome { loss, slack }
    }

    fn load(&mut self, i: usize) {
        let (x, line) = (&self.data.sides[self.job.side], &mut self.line);
        x.read_row(i, 0..x.columns(), line);
        if self.totals.is_none() {
            line.fill_in(x.columns());
        }
        if !line.is_sparse {
            line.places.clear();
            line.places.extend(0..x.columns());
        }
        // NaN fails either test.
        let least = if self.totals.is_some() { f64::MIN_POSITIVE } else { 0.0 };
        let (scale, mut kept) = (self.data.unit.recip(), 0);
        let (places, values) = (&mut line.places[..line.values.len()], &mut line.values[..]);
        for k in 0..values.len() {
            let value = scale * values[k];
            (places[kept], values[kept]) = (places[k], value);
            kept += usize::from(value >= least);
        }
        line.places.truncate(kept);
        line.values.truncate(kept);
    }

    /// Finds the derivatives at w up to `order`, and returns the loss if it is wanted.
    fn evaluate(&mut self, w: &[f64], order: Order, wants_loss: bool) -> f64 {
        let (divergence, terms, mut fits) = (self.data.divergence, &mut *self.terms, [0.0; BATCH]);
        if order >= Order::Slopes {
            self.pull.fill(0.0);
            self.bend.fill(0.0);
            self.rounded_hessian.fill(0.0);
            if self.totals.is_none() {
                self.push.fill(0.0);
            }
        }
        // In these units the Hessian is of modest size, however small the row is.
        let unit = if divergence.beta < 2.0 { sum(w) + divergence.floor } else { 1.0 };
        let square_unit =
            if order == Order::Hessian { unit.powf(2.0 - divergence.beta) } else { 1.0 };
        let mut loss = self.totals.map_or(0.0, |totals| dot(w, totals));
        for (places, x) in self.line.places.chunks(BATCH).zip(self.line.values.chunks(BATCH)) {
            let (rows, fits) = (Gathered { factor: self.other, places }, &mut fits[..x.len()]);
            rows.dots(w, fits);
            divergence.expand(x, fits, wants_loss, terms);
            if wants_loss {
                loss += sum(&terms.loss[..x.len()]) - self.totals.map_or(0.0, |_| sum(fits));
            }
            if order >= Order::Slopes {
                rows.add_to(&terms.pull, &mut self.pull);
                if self.totals.is_none() {
                    rows.add_to(&terms.push, &mut self.push);
                }
            }
            if order == Order::Slopes && divergence.beta >= 2.0 {
                rows.add_squares_to(&terms.bend, &mut self.bend);
            } else if order == Order::Hessian {
                vectorized!(_ => for bend in &mut terms.bend[..x.len()] {
                    *bend = (square_unit * *bend).sqrt().min(LARGEST_ROOT);
                });
                rows.add_outer_to(&terms.bend, &mut self.scratch, &mut self.rounded_hessian);
            }
        }
        if order == Order::Hessian {
            let (stride, scale) = (w.len(), square_unit.recip());
            for k in 0..self.other.columns() {
                for j in 0..=k {
                    let entry = scale * f64::from(self.rounded_hessian[k * stride + j]);
                    (self.hessian[k * stride + j], self.hessian[j * stride + k]) = (entry, entry);
                }
                self.bend[k] = self.hessian[k * stride + k];
                self.hessian[k * stride + k] += self.job.penalty.l2;
            }
        }
        loss
    }

    fn slack(&self, w: &[f64]) -> f64 {
        let (penalty, size) = (self.job.penalty, self.size(w));
        let of = |k: usize| {
            let (pull, push) = (self.pull[k], self.push[k] + penalty.slope(w[k]));
            // Below β = 2 one tiny fit can make the curvature huge, and so hide any slope. The
            // Cauchy–Schwarz inequality bounds it from below by what the slopes' terms give.
            let inverse = match self.data.divergence.beta < 2.0 {
                true => size * inverse(pull.max(push).powi(2)),
                false => inverse(self.bend[k] + penalty.l2),
            };
            slack(w[k], push - pull, inverse)
        };
        (0..self.other.columns()).map(of).sum()
    }

    /// About Σx^β, or Σy^β if that is more.
    fn size(&self, w: &[f64]) -> f64 {
        let fitted = dot(w, &self.push).max(dot(w, &self.pull));
        let beta = self.data.divergence.beta;
        if fitted > 0.0 { fitted } else { self.line.values.iter().map(|x| x.powf(beta)).sum() }
    }

    fn multiply(&self, w: &mut [f64]) {
        for ((w, &pull), &push) in w.iter_mut().zip(&self.pull).zip(&self.push) {
            *w = self.data.divergence.multiplied(*w, pull, push, self.job.penalty);
        }
    }

    /// From the `loss` and the derivatives at w. Returns the new loss.
    fn minimize(&mut self, w: &mut [f64], mut loss: f64) -> f64 {
        let (penalty, divergence) = (self.job.penalty, self.data.divergence);
        let mut is_far = false;
        for ((w, &pull), &push) in w.iter_mut().zip(&self.pull).zip(&self.push) {
            if divergence.beta < 2.0 && pull > FAR * (push + penalty.slope(*w)) {
                (*w, is_far) = (w.max(divergence.floor), true);
            }
        }
        if is_far {
            self.evaluate(w, Order::Slopes, false);
            self.multiply(w);
            loss = self.evaluate(w, Order::Hessian, true);
        }
        self.minimize_model(w);
        let penalized = |loss: f64, w: &[f64]| loss + w.iter().map(|&w| penalty.at(w)).sum::<f64>();
        let level = penalized(loss, w) + ROUNDING * self.size(w);
        for length in STEP_LENGTHS {
            let mut trial = std::mem::take(&mut self.trial);
            for ((trial, w), target) in trial.iter_mut().zip(&*w).zip(&self.target) {
                *trial = w + length * (target - w);
            }
            let loss = self.evaluate(&trial, Order::Loss, true);
            self.trial = trial;
            if penalized(loss, &self.trial) <= level {
                w.copy_from_slice(&self.trial);
                return loss;
            }
        }
        self.multiply(w);
        self.evaluate(w, Order::Loss, true)
    }

    /// Sets `target` near the minimum of the quadratic model at w.
    fn minimize_model(&mut self, w: &[f64]) {
        let (rank, stride, penalty) = (self.other.columns(), w.len(), self.job.penalty);
        let (slopes, inverses) = (&mut self.trial, &mut self.bend);
        self.target.copy_from_slice(w);
        for k in 0..stride {
            slopes[k] = self.push[k] - self.pull[k] + penalty.slope(w[k]);
            inverses[k] = inverse(inverses[k] + penalty.l2);
        }
        let mut sweep = || {
            let mut total = 0.0;
            vectorized!(_ => for (k, column) in self.hessian.chunks(stride).take(rank).enumerate() {
                let step = descent(self.target[k], slopes[k], inverses[k]);
                if step != 0.0 {
                    total += step * slopes[k];
                    self.target[k] -= step;
                    let columns = column.as_chunks::<LANES>().0;
                    for (slopes, column) in slopes.as_chunks_mut::<LANES>().0.iter_mut().zip(columns) {
                        *slopes = std::array::from_fn(|j| slopes[j] - step * column[j]);
                    }
                }
            });
            total
        };
        let (first, most) = (sweep(), (8 + self.line.values.len() / 16).min(50));
        (1..most).any(|_| sweep() <= SPENT * first);
    }
}
