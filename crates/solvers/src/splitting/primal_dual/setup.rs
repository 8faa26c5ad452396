//! Which terms a primal-dual method treats by gradient, by prox and by dual prox, and its steps.

use fenchel_core::{Eigenvalue, Error, Result, largest_eigenvalue_within};
use fenchel_kernels::{Real, array, memory};
use rand::SeedableRng;
use rand_xoshiro::Xoshiro256PlusPlus;

use super::{Block, PrimalDual, Restarts, Variable};
use crate::iteration::{Refusal, Started};
use crate::parts::{Chain, Metric, Part, Proximable, Structure, eigenvalue_beyond, equilibrate};
use crate::splitting::balance::Balance;
use crate::splitting::forward::Forward;
use crate::splitting::tuned::Tuned;
use crate::{Method, MethodOptions, Restart};

/// The top eigenvalue of ΣLⱼᵀLⱼ between the metrics.
fn coupled_norm<T: Real>(
    blocks: &[Block<T>],
    metric: &Metric<T>,
    length: usize,
    steps: usize,
) -> Result<Eigenvalue> {
    let longest = blocks.iter().map(|block| block.point.len()).max().unwrap_or(0);
    let [mut x, mut total, mut pulled] = [(); 3].map(|()| memory::zeros::<T>(length));
    let mut image = memory::zeros(longest);
    largest_eigenvalue_within(length, steps, |v: &[T], out| {
        metric.colour(&mut x, v, 1.0);
        total.fill(T::default());
        for Block { g, map, point, .. } in blocks {
            let image = &mut image[..point.len()];
            map.apply(&x, image)?;
            g.metric.update(image, [point; 2].map(Vec::as_slice), |z, _, f| z / f);
            array::add(&mut total, 1.0, map.pulled_back(image, &mut pulled)?);
        }
        metric.colour(out, &total, 1.0);
        Ok(())
    })
}

/// The terms that go by their gradient, those whose prox gives x, and the dual blocks.
type Roles<'p, T> = (Vec<Part<'p, T>>, Proximable<'p, T>, Vec<Block<'p, T>>);

fn assign_roles<'p, T: Real>(
    method: Method,
    structure: &Structure<'p, T>,
    is_fixed: bool,
) -> Result<Roles<'p, T>, Refusal> {
    let length = structure.dimension;
    let (smooth, rest) = structure.split(|part| {
        let is_free_prox =
            !is_fixed && !part.is_composed() && part.is_quadratic() && part.is_separable();
        let prefers_prox = part.has_prox() && (part.has_domain() || is_free_prox);
        method == Method::CondatVu && part.is_smooth() && !prefers_prox
    });
    structure.require(&rest, |part| part.has_prox(), "has no prox")?;
    let (composed, direct): (Vec<_>, Vec<_>) =
        rest.into_iter().partition(|part| part.is_composed());
    let fewest = if composed.is_empty() && smooth.is_empty() { 2 } else { 1 };
    let mut sums = Proximable::gather(&direct, length, fewest).0.into_iter();
    let f = sums.next().unwrap_or_else(|| Proximable::chain(Chain::new(length), length));
    let on_x = sums.map(|g| (g.parts()[0], g));
    let on_images = composed
        .into_iter()
        .filter_map(|part| Some((part, Proximable::of(part.on_image(), part.length)?)));
    let block = |(map, g): (Part<'p, T>, _)| {
        let [u, point] = [(); 2].map(|()| memory::zeros(map.length));
        Block { g, map, norm: 0.0, u: Variable::at(u), point }
    };
    Ok((smooth, f, on_x.chain(on_images).map(block).collect()))
}

/// Sets each block's norm between the metrics.
fn measure<T: Real>(blocks: &mut [Block<T>], metric: &Metric<T>, length: usize) -> Result<()> {
    for block in blocks {
        // Few steps give a bound within a tenth, which costs a run less than more would.
        let steps = if block.map.work() < 1 << 16 { 100 } else { 30 };
        block.norm = match block.map.operator.map_or(Some(1.0), |operator| operator.norm_bound()) {
            Some(bound) if metric.is_uniform() && block.g.metric.is_uniform() => bound,
            _ => coupled_norm(std::slice::from_ref(block), metric, length, steps)?.upper.sqrt(),
        };
    }
    Ok(())
}

fn restarts(options: &MethodOptions) -> Result<Option<Restarts>> {
    match options.restart {
        Some(Restart::Period(period)) => Ok(Some(Restarts::new(Some(period)))),
        Some(Restart::Adaptive) => Ok(Some(Restarts::new(None))),
        None | Some(Restart::None) => Ok(None),
        Some(_) => Err(Error::invalid("options", "restart must be none, adaptive or a period")),
    }
}

/// The options, with Anderson's method off if another way to speed up is on. No two go together.
fn one_speed_up(options: &MethodOptions) -> Result<MethodOptions> {
    let others = [
        restarts(options)?.is_some(),
        options.strong_convexity.is_some(),
        options.block_probability.is_some(),
    ];
    let count = others.into_iter().filter(|&is_on| is_on).count();
    if count + usize::from(options.acceleration == Some(true) || options.memory.is_some()) > 1 {
        let reason =
            "restart, strong_convexity, acceleration and block_probability exclude each other";
        return Err(Error::invalid("options", reason));
    }
    Ok(MethodOptions {
        acceleration: options.acceleration.or((count > 0).then_some(false)),
        ..options.clone()
    })
}

impl<'p, T: Real> PrimalDual<'p, T> {
    pub fn start(
        method: Method,
        structure: &Structure<'p, T>,
        options: &MethodOptions,
        (start, seed): (&[T], u64),
    ) -> Started<'p, T> {
        let (length, is_fixed, options) =
            (start.len(), options.is_textbook(), &one_speed_up(options)?);
        let (smooth, mut f, mut blocks) = assign_roles(method, structure, is_fixed)?;
        if options.equilibrates()? {
            let maps: Vec<_> =
                blocks.iter().map(|block| (block.map.operator, block.g.takes_metric())).collect();
            let (columns, rows) = equilibrate(&maps, &smooth, length, f.takes_metric())?;
            f.metric = columns;
            blocks.iter_mut().zip(rows).for_each(|(block, metric)| block.g.metric = metric);
        }
        if options.primal_step.is_none() || options.dual_step.is_none() {
            measure(&mut blocks, &f.metric, length)?;
        }
        // Beside a gradient step, only half of it is safe (Chambolle and Pock, 2016).
        let share = if smooth.is_empty() { 1.0 } else { 0.5 };
        let modulus = options.strong_convexity.unwrap_or(0.0) * share * f.metric.least_factor();
        let mut solver = Self {
            h: if is_fixed {
                Forward::plain(smooth, structure)
            } else {
                Forward::tuned(smooth, structure, start, &f.metric)?
            },
            x: Variable::at(start.to_vec()),
            primal_step: 0.0,
            last_step: 0.0,
            steps: vec![0.0; blocks.len()],
            is_fixed,
            relaxation: options.relaxation.or((is_fixed || modulus > 0.0).then_some(1.0)),
            modulus,
            restarts: restarts(options)?,
            balance: Balance::new(blocks.len(), false),
            lottery: options
                .block_probability
                .map(|chance| (chance, Xoshiro256PlusPlus::seed_from_u64(seed))),
            is_dual_due: method == Method::ChambollePock,
            is_pending: false,
            pull: structure.zeros(),
            buffer: structure.zeros(),
            blocks,
            f,
        };
        if is_fixed {
            solver.fix_steps(options)?;
        } else {
            solver.primal_step =
                if modulus > 0.0 { 1.0 / modulus } else { structure.scales()?.step(1.0) };
            let count = solver.blocks.len() as f64;
            for (block, step) in solver.blocks.iter().zip(&mut solver.steps) {
                *step = count
                    * solver.primal_step
                    * Some(block.norm.powi(2)).filter(|square| *square > 0.0).unwrap_or(1.0);
            }
        }
        Ok(Tuned::boxed(solver, options, structure))
    }

    /// Completes the caller's steps, and refuses those that are known to diverge.
    fn fix_steps(&mut self, options: &MethodOptions) -> Result<()> {
        let bound = |part: Part<T>| Some(part.lipschitz().unwrap_or(0.0));
        if !self.h.is_empty() && options.primal_step.and(options.dual_step).is_none() {
            self.h.lipschitz = self.h.sum.top_curvature(&self.f.metric, &bound)?.upper;
        }
        let (square, half): (f64, _) =
            (self.blocks.iter().map(|block| block.norm.powi(2)).sum(), 0.5 * self.h.lipschitz);
        let dual = options.dual_step.unwrap_or_else(|| {
            let inverse = 1.0 / options.primal_step.unwrap_or(f64::NAN);
            0.99 * (inverse - half).max(1e-3 * inverse) / square.max(f64::MIN_POSITIVE.sqrt())
        });
        let primal = options
            .primal_step
            .unwrap_or(0.99 / (dual * square + half).max(f64::MIN_POSITIVE.sqrt()));
        self.primal_step = primal;
        self.steps.fill(1.0 / dual);

        // On a bilinear term, or a quadratic one, the iteration is linear and unstable past these.
        let estimate =
            &mut |steps| coupled_norm(&self.blocks, &self.f.metric, self.pull.len(), steps);
        if !self.blocks.is_empty()
            && let Some(square) = eigenvalue_beyond(4.0 / 3.0 / (primal * dual), estimate)?
        {
            let reason = format!(
                "these steps diverge: primal_step × dual_step × ‖L‖² must be below 4/3, and ‖L‖² is at least {square:.6e}"
            );
            return Err(Error::invalid("options", reason));
        }
        self.h.sum.check_step(("primal_step", primal), (2.0, "2"), &self.f.metric)
    }
}
