//! Least squares on a whole matrix. Each row w of W minimizes ½wᵀGw − pᵀw, with G = HHᵀ and p its
//! row of XHᵀ, by sweeps of exact coordinate steps (Cichocki and Phan, 2009). Sweeps are cheap
//! beside XHᵀ, so they are repeated (Gillis and Glineur, 2012).

use fenchel_core::Watch;
use fenchel_kernels::{threads, vectorized};

use super::W;
use super::blocks::{Blocks, Job, Outcome, SPENT, Update, descent, inverse, slack};
use super::data::Data;
use super::divergence::Divergence;
use super::penalty::Penalty;
use super::products::Products;
use crate::tall::Tall;

/// Rows are swept side by side, one in each lane.
const ROWS: usize = 32;
const TASK_ROWS: usize = 4 * ROWS;
const MOST_SWEEPS: usize = 24;

/// One component of some rows.
type Lanes = [f64; ROWS];

pub struct Hals<'a> {
    data: &'a Data<'a>,
    products: Products<'a>,
    /// G and the rows p, for each side that has been worked on.
    systems: [Option<(Tall, Tall)>; 2],
    is_h_fixed: bool,
}

impl<'a> Hals<'a> {
    pub fn new(data: &'a Data<'a>, products: Products<'a>, is_h_fixed: bool) -> Self {
        Self { data, products, systems: [None, None], is_h_fixed }
    }

    fn prepare(&mut self, job: Job, rows: usize, other: &Tall) -> &(Tall, Tall) {
        let system = match self.systems[job.side].take() {
            Some(system) if self.is_h_fixed => system,
            old => {
                let mut product = old.map_or_else(|| Tall::zeros(rows, other.columns()), |it| it.1);
                match job.update {
                    Update::Audit => self.products.multiply_exactly(job.side, other, &mut product),
                    _ => self.products.multiply(job.side, other, &mut product),
                }
                (other.gram(), product)
            }
        };
        self.systems[job.side].insert(system)
    }

    /// As many as cost about what the rest of an iteration does.
    fn most_sweeps(&self, rank: usize) -> usize {
        let x = &self.data.sides[W];
        (4 + x.stored() / ((x.rows() + x.columns()) * rank)).min(MOST_SWEEPS)
    }
}

impl Blocks for Hals<'_> {
    fn name(&self) -> &'static str {
        "hals"
    }

    fn run(&mut self, job: Job, own: &mut Tall, other: &Tall, watch: &Watch) -> Outcome {
        let (rank, stride, data) = (own.columns(), own.stride(), self.data);
        let (sweeps, work) = (self.most_sweeps(rank), own.padded().len() * rank);
        let (gram, product) = self.prepare(job, own.rows(), other);
        let inverses = Vec::from_iter((0..rank).map(|k| inverse(gram[(k, k)] + job.penalty.l2)));
        let tasks = own.padded_mut().chunks_mut(TASK_ROWS * stride);
        let tasks = tasks.zip(product.padded().chunks(TASK_ROWS * stride));
        let parts = threads::map(tasks, 4 * work, |(own, product)| {
            let (w, p) = (vec![[0.0; ROWS]; rank], vec![[0.0; ROWS]; rank]);
            let mut block = Block { gram, inverses: &inverses, penalty: job.penalty, w, p };
            let pieces = own.chunks_mut(ROWS * stride).zip(product.chunks(ROWS * stride));
            let outcomes = pieces.take_while(|_| !job.gives_up(watch)).map(|(own, product)| {
                spread(own, stride, &mut block.w);
                spread(product, stride, &mut block.p);
                let slack = match job.update {
                    Update::Minimize => block.minimize(sweeps),
                    Update::Multiply => block.multiply(data.divergence),
                    Update::Estimate | Update::Audit => block.sweep(0.0),
                };
                collect(&block.w, stride, own);
                Outcome { slack, loss: if job.is_last { block.loss() } else { 0.0 } }
            });
            outcomes.sum::<Outcome>()
        });
        let sum: Outcome = parts.into_iter().sum();
        let squares = if data.mean > 0.0 { data.size } else { 0.0 };
        Outcome { loss: 0.5 * squares + sum.loss, ..sum }
    }

    fn least_share(&self) -> f64 {
        0.0
    }

    fn is_rounded(&self) -> bool {
        self.products.rounded.is_some()
    }

    fn sharpen(&mut self) {
        self.products.rounded = None;
    }
}

/// Lanes without a row are zero, and stay so.
fn spread(rows: &[f64], stride: usize, out: &mut [Lanes]) {
    if rows.len() < ROWS * stride {
        out.fill([0.0; ROWS]);
    }
    for (i, row) in (0..ROWS).zip(rows.chunks_exact(stride)) {
        out.iter_mut().zip(row).for_each(|(lanes, &entry)| lanes[i] = entry);
    }
}

fn collect(components: &[Lanes], stride: usize, rows: &mut [f64]) {
    for (i, row) in (0..ROWS).zip(rows.chunks_exact_mut(stride)) {
        row.iter_mut().zip(components).for_each(|(entry, lanes)| *entry = lanes[i]);
    }
}

struct Block<'a> {
    gram: &'a Tall,
    /// Of each component's curvature.
    inverses: &'a [f64],
    penalty: Penalty,
    w: Vec<Lanes>,
    p: Vec<Lanes>,
}

impl Block<'_> {
    /// (Gw)ₖ
    #[inline(always)]
    fn push(&self, k: usize) -> Lanes {
        let mut sums = [0.0; ROWS];
        for (&g, w) in self.gram.row(k).iter().zip(&self.w) {
            for i in 0..ROWS {
                sums[i] += g * w[i];
            }
        }
        sums
    }

    /// Moves each coordinate in turn by `reach` times its exact step, and returns their slack.
    fn sweep(&mut self, reach: f64) -> f64 {
        let (mut slacks, penalty) = ([0.0; ROWS], self.penalty);
        vectorized!(_ => for k in 0..self.w.len() {
            let (push, inverse) = (self.push(k), self.inverses[k]);
            let (mut w, p) = (self.w[k], &self.p[k]);
            for i in 0..ROWS {
                let slope = push[i] - p[i] + penalty.slope(w[i]);
                slacks[i] += slack(w[i], slope, inverse);
                w[i] -= descent(w[i], slope, reach * inverse);
            }
            self.w[k] = w;
        });
        slacks.iter().sum()
    }

    fn minimize(&mut self, most_sweeps: usize) -> f64 {
        let first = self.sweep(1.0);
        (1..most_sweeps).any(|_| self.sweep(1.0) <= SPENT * first);
        first
    }

    fn multiply(&mut self, divergence: Divergence) -> f64 {
        let (mut slacks, penalty, mut next) = ([0.0; ROWS], self.penalty, self.w.clone());
        // With a constant β the update vectorizes.
        let squares = || Divergence { beta: 2.0, ..divergence };
        vectorized!(_ => for (k, w) in next.iter_mut().enumerate() {
            let (push, p, inverse) = (self.push(k), &self.p[k], self.inverses[k]);
            for i in 0..ROWS {
                slacks[i] += slack(w[i], push[i] - p[i] + penalty.slope(w[i]), inverse);
                w[i] = squares().multiplied(w[i], p[i], push[i], penalty);
            }
        });
        self.w = next;
        slacks.iter().sum()
    }

    /// Σ ½wᵀGw − pᵀw
    fn loss(&self) -> f64 {
        let mut sums = [0.0; ROWS];
        vectorized!(_ => for (k, (w, p)) in self.w.iter().zip(&self.p).enumerate() {
            let push = self.push(k);
            for i in 0..ROWS {
                sums[i] += w[i] * (0.5 * push[i] - p[i]);
            }
        });
        sums.iter().sum()
    }
}
