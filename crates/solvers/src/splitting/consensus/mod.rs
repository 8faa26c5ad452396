//! Minimizes f(x) + Σ gⱼ(zⱼ) with zⱼ = Lⱼx. With vⱼ = zⱼ + γⱼuⱼ,
//!
//! zⱼ = prox_γⱼgⱼ(vⱼ),  x = argmin f(x) + Σ‖Lⱼx − (2zⱼ − vⱼ)‖²/2γⱼ,  vⱼ⁺ = vⱼ + λ(Lⱼx − zⱼ)
//!
//! This is ADMM with ρⱼ = 1/γⱼ (Boyd et al., 2011). With no f it is PPXA (Combettes and Pesquet,
//! 2008), and PPXA+ where there are operators (Pesquet and Pustelnik, 2012).

mod setup;

use fenchel_core::{Result, Watch};
use fenchel_kernels::{Real, array, threads};

use super::balance::{Balance, Movement};
use super::tuned::Splitting;
use crate::iteration::Candidate;
use crate::parts::{Proximable, Subproblem};

/// One gⱼ.
struct Block<'p, T: Real> {
    g: Proximable<'p, T>,
    v: Vec<T>,
    z: Vec<T>,
    /// z and u when the steps were last balanced.
    trail: [Vec<T>; 2],
}

pub struct Consensus<'p, T: Real> {
    f: Subproblem<'p, T>,
    blocks: Vec<Block<'p, T>>,
    steps: Vec<f64>,
    relaxation: f64,
    balance: Balance,
    /// The block on x itself whose z makes the best answer, if that beats x.
    answer: Option<usize>,
    /// PPXA's own iterate, which x is a reflection of.
    average: Option<Vec<T>>,
    /// ADMM begins with x, and PPXA with the proxes.
    skips_proxes: bool,
    has_proxes: bool,
}

/// The proxes are independent, so they run side by side.
fn take_proxes<T: Real>(blocks: &mut [Block<T>], steps: &[f64], watch: &Watch) -> Result<()> {
    match blocks {
        [] => Ok(()),
        [block] => {
            array::copy(&mut block.z, &block.v);
            block.g.prox(&mut block.z, steps[0], watch)
        }
        _ => {
            let entries = 8 * blocks.iter().map(|block| block.v.len()).sum::<usize>();
            let ((head, tail), middle) = (blocks.split_at_mut(steps.len() / 2), steps.len() / 2);
            let (first, second) = threads::join(
                entries,
                || take_proxes(head, &steps[..middle], watch),
                || take_proxes(tail, &steps[middle..], watch),
            );
            first.and(second)
        }
    }
}

impl<T: Real> Consensus<'_, T> {
    /// Turns block `j`'s target, which is spent, into its uⱼ at zⱼ.
    fn recover_dual(&mut self, j: usize) {
        let (block, step, relaxation) = (&self.blocks[j], self.steps[j], self.relaxation);
        let dual = &mut self.f.targets[j];
        array::assign(dual, [&block.v, &block.z, &self.f.images[j]], move |[v, z, image]| {
            (v - z) - relaxation * (image - z)
        });
        block.g.metric.update(dual, [&block.v; 2], move |shift, _, f| shift / (step * f));
    }
}

impl<T: Real> Splitting<T> for Consensus<'_, T> {
    fn sweep(&mut self, watch: &Watch) -> Result<()> {
        self.has_proxes = !std::mem::take(&mut self.skips_proxes);
        if self.has_proxes {
            take_proxes(&mut self.blocks, &self.steps, watch)?;
        }
        for (block, target) in self.blocks.iter().zip(&mut self.f.targets) {
            array::assign(target, [&block.z, &block.v], |[z, v]| 2.0 * z - v);
        }
        self.f.solve(&self.steps, watch)?;
        let relaxation = self.relaxation;
        for (block, image) in self.blocks.iter_mut().zip(&self.f.images) {
            array::update(&mut block.v, [image, &block.z], move |v, [image, z]| {
                v + relaxation * (image - z)
            });
        }
        if let Some(average) = &mut self.average {
            array::update(average, [&self.f.x], move |average, [x]| {
                average + 0.5 * relaxation * (x - average)
            });
        }
        Ok(())
    }

    fn offer(&mut self, candidate: &mut Candidate<T>) -> Result<()> {
        candidate.set_point(match (self.answer, &self.average) {
            (Some(j), _) if self.has_proxes && !candidate.is_textbook => &self.blocks[j].z,
            (_, Some(average)) => average,
            _ => &self.f.x,
        });
        if self.has_proxes {
            self.f.offer(candidate)?;
            for j in 0..self.blocks.len() {
                self.recover_dual(j);
                let Block { g, z, .. } = &mut self.blocks[j];
                g.offer(z, &self.f.targets[j], candidate)?;
            }
        }
        Ok(())
    }

    fn rebalance(&mut self) -> Result<bool> {
        for j in 0..self.blocks.len() {
            self.recover_dual(j);
            let (Block { g, z, trail: [old_z, old_u], .. }, u) =
                (&mut self.blocks[j], &self.f.targets[j]);
            self.balance.movements[j] = Movement {
                primal: g.metric.distance(z, old_z),
                dual: g.metric.dual_distance(u, old_u),
            };
            array::copy(old_z, z);
            array::copy(old_u, u);
        }
        if !self.balance.judge(&self.steps) {
            return Ok(false);
        }
        for ((block, step), &factor) in
            self.blocks.iter_mut().zip(&mut self.steps).zip(&self.balance.factors)
        {
            *step *= factor;
            array::update(&mut block.v, [&block.z], move |v, [z]| z + factor * (v - z));
        }
        Ok(true)
    }

    fn length(&self) -> usize {
        self.blocks.iter().map(|block| block.v.len()).sum()
    }

    fn save(&mut self, mut state: &mut [T]) {
        for (block, &step) in self.blocks.iter().zip(&self.steps) {
            let own = state.split_off_mut(..block.v.len()).unwrap_or_default();
            block.g.metric.whiten(own, &block.v, step);
        }
    }

    fn load(&mut self, mut state: &[T]) {
        for (block, &step) in self.blocks.iter_mut().zip(&self.steps) {
            let own = state.split_off(..block.v.len()).unwrap_or_default();
            block.g.metric.colour(&mut block.v, own, step);
        }
    }
}
