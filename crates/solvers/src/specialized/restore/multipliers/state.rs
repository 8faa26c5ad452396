//! ADMM with its linear solve in a transform, written for the change in x:
//!
//! wⱼ = prox of ρⱼfⱼ* at eⱼ + ρⱼLⱼx,  eⱼ⁺ = eⱼ + α(wⱼ − eⱼ)
//!
//! x⁺ = x − αM⁻¹(∇q(x) + Σ Lⱼᵀ(2wⱼ − eⱼ)),  M ⪰ ∇²q + Σ ρⱼLⱼᵀLⱼ
//!
//! q is the squared data term if the transform diagonalizes it, and nothing otherwise. Rounding
//! errors scale with the change, so single precision reaches a small gap.

use fenchel_core::Result;
use fenchel_kernels::{Real, array, memory};

use super::block::{Ascent, Block, Rule};
use crate::specialized::restore::judge::Judge;
use crate::specialized::restore::levels::Levels;
use crate::specialized::restore::metric::Metric;
use crate::specialized::restore::{Fidelity, Restoration, Roughness, View};

/// The terms' places.
pub const DATA: usize = 0;
pub const PENALTY: usize = 1;
pub const BOUNDS: usize = 2;

/// What an iteration changes.
#[derive(Clone)]
pub struct Iterate<W> {
    /// x, and what rounding has left out of it.
    pub x: Vec<W>,
    remainder: Vec<W>,
    /// ∇q(x), if there is a q.
    pub gradient: Vec<W>,
    /// e, for each block.
    pub duals: Vec<Vec<W>>,
    /// ρ for each term, which is zero if it has no block.
    pub rho: [f64; 3],
    /// α in the last step.
    relaxation: f64,
}

impl<W: Real> Iterate<W> {
    /// out ← x
    fn write(&self, out: &mut [f64]) {
        array::widen(out, [&self.x, &self.remainder], |[x, remainder]| x + remainder);
    }
}

pub struct Admm<W: Real> {
    pub blocks: Vec<Block<W>>,
    metric: Metric<W>,
    first_rho: [f64; 3],
    /// The ρ that the metric has.
    rho: [f64; 3],
    /// Whether the metric only bounds a blur.
    pub is_majorized: bool,
    is_orthonormal: bool,
    force: Vec<W>,
    /// M⁻¹force
    shift: Vec<W>,
    spare: Vec<W>,
}

/// Each ρ is the size of a dual variable over that of a change in its Lx.
fn first_rho(problem: &Restoration, levels: Levels, is_folded: bool) -> [f64; 3] {
    let spread = levels.spread / problem.gain().abs();
    let finest = problem.finest_step();
    let factor = if problem.is_variation() { 6.0 } else { 3.0 };
    let penalty = match problem.roughness {
        Roughness::Cauchy(delta) => 2.0 * problem.weight / (delta * delta),
        _ => factor * problem.weight * finest / spread,
    };
    let data = match problem.fidelity {
        _ if is_folded => 0.0,
        Fidelity::Gaussian => 0.2,
        Fidelity::Poisson => 1.0 / levels.mean.max(levels.spread),
        Fidelity::Impulse | Fidelity::Exact => 8.0 / levels.spread,
    };
    let bounds = if problem.is_bounded() { 0.3 * penalty / (finest * finest) } else { 0.0 };
    [data, penalty, bounds]
}

impl<W: Real> Admm<W> {
    pub fn new(problem: &Restoration, levels: Levels) -> Result<Self> {
        let (metric, size) = (Metric::new(problem)?, problem.size());
        let is_folded = problem.fidelity == Fidelity::Gaussian && metric.is_exact;
        let (analysis, rule) = (problem.analysis_operator()?, Rule::penalty(problem)?);
        let mut blocks = vec![Block::new(PENALTY, Some(analysis), rule, problem.coefficients())];
        if !is_folded {
            // A mask is part of the rule, so that the block sees hidden pixels move.
            let view = if matches!(problem.view, View::Kept(_)) {
                None
            } else {
                problem.view_operator()?
            };
            let rule = Rule::Data(problem.fidelity, array::converted(&problem.visible()));
            blocks.push(Block::new(DATA, view, rule, size));
        }
        if problem.is_bounded() {
            let rule = Rule::Bounds(W::from_f64(problem.bounds.0), W::from_f64(problem.bounds.1));
            blocks.push(Block::new(BOUNDS, None, rule, size));
        }
        let [force, shift, spare] = [(); 3].map(|()| memory::zeros(size));
        let (first_rho, is_orthonormal) =
            (first_rho(problem, levels, is_folded), problem.spacing().is_none());
        let is_majorized = !metric.is_exact && matches!(problem.view, View::Blurred { .. });
        Ok(Self {
            blocks,
            metric,
            is_majorized,
            first_rho,
            rho: [0.0; 3],
            is_orthonormal,
            force,
            shift,
            spare,
        })
    }

    /// An iterate at x, with dual variables of zero. It needs a [`Self::refresh`].
    pub fn iterate(&self, x: Vec<W>) -> Iterate<W> {
        Iterate {
            remainder: memory::zeros(x.len()),
            gradient: memory::zeros(if self.first_rho[DATA] == 0.0 { x.len() } else { 0 }),
            duals: self.blocks.iter().map(|block| memory::zeros(block.image.len())).collect(),
            rho: self.first_rho,
            relaxation: 1.0,
            x,
        }
    }

    /// out ← x, pushed on by the bounds' dual variable, so that it is clipped where they bind.
    pub fn write_bounded(&self, now: &Iterate<W>, out: &mut [f64]) {
        match (now.duals.last(), now.rho[BOUNDS]) {
            (Some(dual), rho) if rho > 0.0 => {
                array::widen(out, [&now.x, dual], move |[x, e]| x + e / rho)
            }
            _ => now.write(out),
        }
    }

    /// Whether it has yet to take a step.
    pub fn is_new(&self) -> bool {
        self.rho == [0.0; 3]
    }

    /// Computes ∇q afresh, in `f64`.
    pub fn refresh(&mut self, now: &mut Iterate<W>, judge: &mut Judge) -> Result<()> {
        if now.gradient.is_empty() {
            return Ok(());
        }
        now.write(&mut judge.trial);
        judge.data_gradient(&mut now.gradient)
    }

    /// The last solve's own x, which relaxation went past.
    pub fn unrelaxed(&self, now: &Iterate<W>, out: &mut [f64]) {
        let relaxation = now.relaxation;
        array::widen(out, [&now.x, &now.remainder, &self.shift], move |[x, remainder, shift]| {
            x + remainder + (relaxation - 1.0) * shift
        });
    }

    /// Each block's image ← Lx
    pub fn look(&mut self, now: &Iterate<W>) -> Result<()> {
        self.blocks.iter_mut().try_for_each(|block| block.look(&now.x))
    }

    /// The dual steps, after [`Self::look`]. With no `changes` of ρ at all, each e becomes its w.
    pub fn ascend(
        &mut self,
        now: &mut Iterate<W>,
        changes: [f64; 3],
        relaxation: f64,
    ) -> Result<()> {
        for (block, dual) in self.blocks.iter_mut().zip(&mut now.duals) {
            let (rho, change) = (now.rho[block.term], changes[block.term]);
            block.ascend(dual, Ascent { rho, change, relaxation })?;
            now.rho[block.term] *= change;
        }
        Ok(())
    }

    /// The step on x, after [`Self::ascend`].
    pub fn descend(&mut self, now: &mut Iterate<W>, relaxation: f64) -> Result<()> {
        let is_folded = !now.gradient.is_empty();
        if self.rho != now.rho {
            self.rho = now.rho;
            let data = if is_folded { 1.0 } else { self.rho[DATA] * self.metric.headroom };
            self.metric.set([data, self.rho[PENALTY]], self.rho[BOUNDS]);
        }
        self.gather(&now.gradient)?;
        self.metric.solve(&self.force, &mut self.shift);
        now.relaxation = relaxation;
        let alpha = W::from_f64(relaxation);
        array::pass(
            [&self.shift],
            [&mut now.x, &mut now.remainder],
            move |[shift], [x, remainder]| {
                array::add_exactly(-alpha * shift, x, remainder);
            },
        );
        if !is_folded {
            return Ok(());
        }
        // ∇²q·shift is the force less the rest of M·shift, which spares a second transform.
        let Block { operator: Some(analysis), image, .. } = &mut self.blocks[0] else {
            return Ok(());
        };
        if !self.is_orthonormal {
            analysis.apply(&self.shift, image)?;
            analysis.apply_adjoint(image, &mut self.spare)?;
        }
        let bent = if self.is_orthonormal { &self.shift } else { &self.spare };
        let [_, penalty, bounds] = self.rho.map(W::from_f64);
        array::pass(
            [&self.force, &self.shift, bent],
            [&mut now.gradient],
            move |[force, shift, bent], [g]| {
                *g = *g - alpha * (force - penalty * bent - bounds * shift);
            },
        );
        Ok(())
    }

    /// The squared length of a step from `now` in the method's metric, which is zero at a stationary point.
    pub fn energy(&mut self, now: &Iterate<W>) -> Result<f64> {
        let mut next = now.clone();
        self.look(now)?;
        self.ascend(&mut next, [1.0; 3], 1.0)?;
        self.descend(&mut next, 1.0)?;
        let duals = self.blocks.iter().zip(now.duals.iter().zip(&next.duals)).skip(1);
        let moves =
            duals.map(|(block, (a, b))| array::distance(a, b).powi(2) / now.rho[block.term]);
        Ok(array::dot(&self.force, &self.shift).max(0.0) + moves.sum::<f64>())
    }

    /// force ← ∇q + Σ Lᵀ(image)
    fn gather(&mut self, gradient: &[W]) -> Result<()> {
        let (mut data, mut bounds) = (gradient, None);
        for block in &self.blocks {
            match (&block.operator, block.term) {
                (Some(operator), PENALTY) => {
                    operator.apply_adjoint(&block.image, &mut self.force)?
                }
                (Some(operator), _) => operator.apply_adjoint(&block.image, &mut self.spare)?,
                (None, DATA) => data = &block.image,
                (None, _) => bounds = Some(&block.image[..]),
            }
        }
        let (data, force) =
            (if data.is_empty() { &self.spare } else { data }, [&mut self.force[..]]);
        match bounds {
            Some(bounds) => array::pass([data, bounds], force, |[a, b], [sum]| *sum = *sum + a + b),
            None => array::pass([data], force, |[a], [sum]| *sum = *sum + a),
        }
        Ok(())
    }
}
