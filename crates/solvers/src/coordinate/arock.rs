//! ARock (Peng, Xu, Yan and Yin, 2016): every thread takes proximal steps on random columns, with no
//! lock. The point and its image are shared, and may change while a thread reads them.

use fenchel_core::{Result, Watch};
use fenchel_kernels::memory::{self, prefetch};
use fenchel_kernels::{Line, array, threads};
use rand::{RngExt, SeedableRng};

use super::blocks::Blocks;
use crate::parts::REFRESH;
use crate::passes::{Engine, Net, Penalty, Rng, RowSum, Setup, Shared, delay_factor, share_out};

/// What each thread has to itself.
#[repr(align(128))]
struct Worker {
    rng: Rng,
    /// The columns of the next steps.
    coming: [usize; 8],
    line: Line,
    /// A row's image, its slopes, and the column's gradient.
    outputs: Vec<f64>,
    /// The image and the slopes of all rows, once it has met a dense column.
    whole: [Vec<f64>; 2],
}

struct State {
    x: Vec<Shared>,
    /// AW
    z: Vec<Shared>,
    steps: Vec<f64>,
}

pub struct Arock {
    state: State,
    workers: Vec<Worker>,
    passes: usize,
    image: Vec<f64>,
}

impl Arock {
    pub fn new(setup: &Setup, mut rng: Rng) -> Result<Self> {
        let (sum, mut blocks, threads) = (setup.sum, Blocks::new(setup)?, threads::available());
        let factor = match setup.options.step {
            Some(step) => step,
            None if threads == 1 => 1.0,
            None => {
                let others = (blocks.count() - 1).max(1) as f64;
                delay_factor(threads, (blocks.most_in_a_row(setup)? - 1.0) / others)?
            }
        };
        array::scale(&mut blocks.steps, factor);
        let worker = |_| Worker {
            coming: [(); 8].map(|()| rng.random_range(0..sum.columns())),
            rng: Rng::from_rng(&mut rng),
            line: sum.line(),
            // The padding keeps it off the cache lines of other threads.
            outputs: vec![0.0; 3 * sum.outputs + 16],
            whole: Default::default(),
        };
        let x = setup.start.iter().copied().map(Shared::new).collect();
        Ok(Self {
            state: State {
                x,
                z: Vec::with_capacity(sum.rows() * sum.outputs),
                steps: blocks.steps,
            },
            workers: (0..threads).map(worker).collect(),
            passes: 0,
            image: memory::zeros(sum.rows() * sum.outputs),
        })
    }
}

impl Worker {
    fn step(&mut self, sum: &RowSum, State { x, z, steps }: &State, net: &Net) {
        let drawn = self.rng.random_range(0..steps.len());
        let (j, width) = (std::mem::replace(&mut self.coming[0], drawn), sum.outputs);
        self.coming.rotate_left(1);
        sum.announce_columns(&self.coming);
        sum.read_column(j, 0..sum.rows(), &mut self.line);
        for &i in self.line.places.iter().filter(|_| self.line.is_sparse) {
            prefetch(z, i * width);
            sum.loss.announce(i);
        }

        let (image, rest) = self.outputs[..3 * width].split_at_mut(width);
        let (slopes, gradient) = rest.split_at_mut(width);
        gradient.fill(0.0);
        if self.line.is_sparse {
            for (i, a) in self.line.entries() {
                image.iter_mut().zip(&z[i * width..]).for_each(|(own, z)| *own = z.get());
                sum.loss.slopes_at(i, image, slopes);
                gradient.iter_mut().zip(&*slopes).for_each(|(total, slope)| *total += a * slope);
            }
        } else {
            let [image, slopes] = self.whole.each_mut().map(|all| {
                all.resize(z.len(), 0.0);
                all
            });
            image.iter_mut().zip(z).for_each(|(own, z)| *own = z.get());
            sum.loss.slopes_from(0, image, slopes);
            self.line.add_product(slopes, gradient);
        }
        for (k, gradient) in gradient.iter().enumerate() {
            let (entry, step) = (j * width + k, steps[j]);
            let change = x[entry].update(|x| net.prox_at(entry, x - step * gradient, step));
            if change != 0.0 {
                for (i, a) in self.line.entries() {
                    z[i * width + k].update(|z| z + a * change);
                }
            }
        }
    }
}

impl Engine for Arock {
    fn pass(&mut self, sum: &RowSum, g: &mut Penalty, x: &mut [f64], watch: &Watch) -> Result<()> {
        if self.passes.is_multiple_of(REFRESH) {
            sum.multiply(x, &mut self.image, watch)?;
            self.state.z.clear();
            self.state.z.extend(self.image.iter().copied().map(Shared::new));
        }
        self.passes += 1;
        let (state, net) = (&self.state, &g.net);
        let sizes = (sum.columns(), sum.lines_per_poll().div_ceil(8));
        share_out(&mut self.workers, sizes, watch, &|worker, count| {
            (0..count).for_each(|_| worker.step(sum, state, net));
        });
        x.iter_mut().zip(&state.x).for_each(|(x, shared)| *x = shared.get());
        Ok(())
    }

    fn steps(&self) -> &[f64] {
        &self.state.steps
    }
}
