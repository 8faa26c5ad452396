use fenchel_core::{Error, Result};
use fenchel_kernels::{Real, Stop, array, memory};

use crate::block::Part;
use crate::factored::Factored;
use crate::iterative::Iterative;
use crate::objective::{Data, Objective};
use crate::spectral::Spectral;
use crate::{Block, Cost, Route, Usage};

/// By default, conjugate gradients leave this share of the warm start's residual.
const REDUCTION: f64 = 0.05;
const MOST_REFINEMENTS: usize = 8;

/// Minimizes ½Σⱼ sⱼ‖Lⱼx − tⱼ‖²_Wⱼ + ½Σₖ sₖ xᵀPₖx − cᵀx.
///
/// Where the minimizer is not unique, the directions that nothing determines keep the incoming x.
pub struct System<'p, T: Real> {
    objective: Objective<'p, T>,
    engine: Engine<'p, T>,
    cost: Cost,
    reduction: f64,
    step: Vec<T>,
    is_factored: bool,
}

enum Engine<'p, T: Real> {
    Spectral(Spectral<T>),
    Factored(Box<Factored<'p>>),
    Iterative(Box<Iterative<T>>),
}

impl<'p, T: Real> System<'p, T> {
    /// Chooses the route that is cheapest for `usage`. It factors nothing yet.
    pub fn new(dimension: usize, blocks: Vec<Block<'p, T>>, usage: Usage) -> Result<Self> {
        Ok(Self::plan(dimension, parts(dimension, blocks)?, usage, None))
    }

    /// As [`Self::new`] without conjugate gradients, or `None` if no other route does all that
    /// `usage` expects within the work `budget`.
    pub fn direct(
        dimension: usize,
        blocks: Vec<Block<'p, T>>,
        usage: Usage,
        budget: usize,
    ) -> Result<Option<Self>> {
        let system = Self::plan(dimension, parts(dimension, blocks)?, usage, Some(budget));
        Ok(Some(system).filter(|system| system.route() != Route::Iterative))
    }

    pub(crate) fn plan(
        dimension: usize,
        parts: Vec<Part<'p, T>>,
        usage: Usage,
        budget: Option<usize>,
    ) -> Self {
        let objective = Objective { dimension, parts, rows: Vec::new(), columns: Vec::new() };
        let products = Cost::solving(objective.work());
        let is_weighted = objective.parts.iter().any(|part| part.weights.is_some());
        let spectral = if is_weighted { None } else { Spectral::plan(&objective, false) };
        let (engine, cost) = match spectral {
            Some((spectral, cost)) => (Engine::Spectral(spectral), cost + products),
            None => (Engine::Iterative(Box::default()), Iterative::cost(&objective)),
        };
        let budget = match engine {
            Engine::Iterative(_) => budget.unwrap_or(cost.total(usage)),
            _ => cost.total(usage),
        };
        let rival = match &engine {
            Engine::Spectral(spectral) if spectral.is_unrivalled() => None,
            _ => Factored::plan(&objective, usage, budget),
        };
        let (engine, cost) = rival.map_or((engine, cost), |(factored, cost)| {
            (Engine::Factored(Box::new(factored)), cost)
        });
        Self { objective, engine, cost, reduction: REDUCTION, step: Vec::new(), is_factored: false }
    }

    /// How it is solved.
    pub fn route(&self) -> Route {
        match &self.engine {
            Engine::Spectral(spectral) => spectral.route(),
            Engine::Factored(factored) => factored.direct.route(),
            Engine::Iterative(_) => Route::Iterative,
        }
    }

    /// The work that this takes.
    pub fn cost(&self) -> Cost {
        self.cost
    }

    /// Sets the share of the incoming x's residual that conjugate gradients leave, 0.05 at first.
    /// Zero asks every route for all the accuracy there is: the direct ones then refine.
    pub fn set_reduction(&mut self, reduction: f64) {
        self.reduction = reduction;
    }

    /// The weights of a [`Rows::Varying`](crate::Rows::Varying) block. Factor after changing them.
    ///
    /// # Panics
    /// If the block is of another kind.
    pub fn weights_mut(&mut self, block: usize) -> &mut [T] {
        let part = &mut self.objective.parts[block];
        part.is_stale = true;
        part.weights.as_mut().filter(|_| part.is_varying).expect("the block's weights vary")
    }

    /// Prepares for solves with one scale s ≥ 0 for each block. What depends only on operators
    /// and unchanged weights is kept from call to call.
    pub fn factor(&mut self, scales: &[f64], stop: Stop) -> Result<()> {
        let objective = &mut self.objective;
        let is_usable = |scale| (0.0..f64::INFINITY).contains(scale);
        if scales.len() != objective.parts.len() || !scales.iter().all(is_usable) {
            let reason = format!("{scales:?} is not one finite number ≥ 0 for each block");
            return Err(Error::invalid("scales", reason));
        }
        objective.parts.iter_mut().zip(scales).for_each(|(part, &scale)| part.scale = scale);
        objective.allocate();
        if self.step.is_empty() {
            self.step = memory::zeros(objective.dimension);
        }
        self.is_factored = false;
        match &mut self.engine {
            Engine::Spectral(spectral) => _ = spectral.factor(objective, 0.0),
            Engine::Factored(factored) => factored.factor(objective, stop)?,
            Engine::Iterative(iterative) => iterative.factor(objective, stop)?,
        }
        objective.parts.iter_mut().for_each(|part| part.is_stale = false);
        self.is_factored = true;
        Ok(())
    }

    /// Whether the last factorization found directions that the objective does not determine.
    /// Conjugate gradients find none, and Woodbury's identity may report some too many.
    pub fn is_singular(&self) -> bool {
        match &self.engine {
            Engine::Spectral(spectral) => spectral.is_singular(),
            Engine::Factored(factored) => factored.direct.is_singular(),
            Engine::Iterative(_) => false,
        }
    }

    /// x ← a minimizer, for the `linear` term c and one target for each block. An empty target, or
    /// none, is zero. The incoming x is the warm start.
    pub fn solve(
        &mut self,
        linear: Option<&[T]>,
        targets: &[Vec<T>],
        x: &mut [T],
        stop: Stop,
    ) -> Result<()> {
        let data = Data { linear, targets };
        self.check(data, x)?;
        if let Engine::Iterative(iterative) = &mut self.engine {
            return iterative.solve(&mut self.objective, data, x, self.reduction, stop);
        }
        let mut is_proximal = false;
        if let Engine::Factored(factored) = &mut self.engine {
            factored.restart();
            is_proximal = factored.direct.is_proximal();
        }
        let mut passes = match self.reduction {
            0.0 => MOST_REFINEMENTS,
            _ => 1 + usize::from(is_proximal),
        };
        if !self.is_singular() {
            self.engine.step(&mut self.objective, data, None, x)?;
            passes -= 1;
        }
        let mut last = f64::INFINITY;
        for _ in 0..passes {
            self.engine.step(&mut self.objective, data, Some(x), &mut self.step)?;
            let [moved, size] = array::sweep([&self.step], [x], |[step], [x]| {
                *x += step;
                [step * step, *x * *x]
            });
            if moved <= (4.0 * T::EPSILON).powi(2) * size || moved > 0.25 * last {
                break;
            }
            last = moved;
        }
        Ok(())
    }

    /// [`Self::solve`], which also writes Lⱼx, or Pₖx, into each image that is not empty.
    pub fn solve_with_images(
        &mut self,
        linear: Option<&[T]>,
        targets: &[Vec<T>],
        x: &mut [T],
        images: &mut [Vec<T>],
        stop: Stop,
    ) -> Result<()> {
        self.solve(linear, targets, x, stop)?;
        let data = Data { linear, targets };
        for (block, image) in images.iter_mut().enumerate().filter(|(_, image)| !image.is_empty()) {
            let is_known = matches!(&self.engine, Engine::Factored(factored) if factored.image(block, data.target(block), image));
            if !is_known {
                self.objective.parts[block].forward(x, image)?;
            }
        }
        Ok(())
    }

    /// Writes sW(Lx − t) for a block of rows, from the `target` and the `image` of the last solve.
    /// Rows that Woodbury's identity sets apart suffer no cancellation, however heavy.
    pub fn multipliers(&self, block: usize, target: &[T], image: &[T], out: &mut [T]) {
        let part = &self.objective.parts[block];
        let scale = part.scale;
        array::assign(out, [image, target], move |[z, t]| scale * (z - t));
        if let Some(weights) = &part.weights {
            array::update(out, [weights], |u, [w]| w * u);
        }
        if let Engine::Factored(factored) = &self.engine {
            factored.multipliers(block, out);
        }
    }

    fn check(&self, data: Data<T>, x: &[T]) -> Result<()> {
        let Objective { dimension, parts, .. } = &self.objective;
        if !self.is_factored {
            return Err(Error::invalid("system", "is solved before it is factored"));
        }
        if x.len() != *dimension || data.linear.is_some_and(|c| c.len() != *dimension) {
            return Err(Error::invalid("x", format!("needs {dimension} entries, as does c")));
        }
        let fits = |block| {
            data.target(block)
                .is_none_or(|t| parts.get(block).is_some_and(|part| part.rows == t.len()))
        };
        match (0..data.targets.len()).find(|&block| !fits(block)) {
            Some(block) => {
                Err(Error::invalid("targets", format!("{block} does not fit its block")))
            }
            None => Ok(()),
        }
    }
}

fn parts<T: Real>(dimension: usize, blocks: Vec<Block<T>>) -> Result<Vec<Part<T>>> {
    blocks.into_iter().map(|block| Part::new(block, dimension)).collect()
}

impl<T: Real> Engine<'_, T> {
    /// Newton's step from x, or from zero.
    fn step(
        &mut self,
        objective: &mut Objective<T>,
        data: Data<T>,
        x: Option<&[T]>,
        step: &mut [T],
    ) -> Result<()> {
        match self {
            Self::Factored(factored) => factored.step(objective, data, x, step),
            Self::Spectral(spectral) => {
                objective.descent(data, x, None, step)?;
                spectral.solve(step);
                Ok(())
            }
            Self::Iterative(_) => unreachable!("conjugate gradients take steps of their own"),
        }
    }
}
