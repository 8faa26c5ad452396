//! Which terms ADMM and PPXA solve for with x, and which get a variable of their own.

use fenchel_core::{Error, Operator, Result};
use fenchel_kernels::{Real, memory};
use fenchel_systems::{Cost, Route};

use super::{Block, Consensus};
use crate::iteration::{Refusal, Started};
use crate::parts::{Chain, Part, Proximable, Structure, Subproblem, equilibrate};
use crate::splitting::balance::Balance;
use crate::splitting::tuned::Tuned;
use crate::{MethodOptions, MetricRule};

/// gⱼ, and the term whose operator is Lⱼ, if there is one.
type Piece<'p, T> = (Proximable<'p, T>, Option<Part<'p, T>>);

fn operator<'p, T: Real>(piece: &Piece<'p, T>) -> Option<&'p dyn Operator<T>> {
    piece.1.and_then(|part| part.operator)
}

/// A composed term as a function of its image.
fn on_image<'p, T: Real>(
    structure: &Structure<T>,
    part: Part<'p, T>,
) -> Result<Piece<'p, T>, Refusal> {
    let g = Proximable::of(part.on_image(), part.length)
        .ok_or_else(|| structure.refuse(part, "has no prox"))?;
    Ok((g, Some(part)))
}

impl<'p, T: Real> Consensus<'p, T> {
    pub fn start_admm(
        structure: &Structure<'p, T>,
        options: &MethodOptions,
        start: &[T],
    ) -> Started<'p, T> {
        let mut solver = Self::admm(structure, options)?;
        solver.place(structure, start, options.rho.map(|rho| 1.0 / rho))?;
        Ok(Tuned::boxed(solver, options, structure))
    }

    /// How ADMM would solve its linear system and at what cost, if it has one.
    pub fn admm_system(structure: &Structure<'p, T>) -> Result<Option<(Route, Cost)>, Refusal> {
        let options = MethodOptions { metric: Some(MetricRule::None), ..Default::default() };
        Ok(Self::admm(structure, &options)?.f.system())
    }

    fn admm(structure: &Structure<'p, T>, options: &MethodOptions) -> Result<Self, Refusal> {
        let length = structure.dimension;
        let is_curved = structure.parts.iter().any(|part| part.is_quadratic() && !part.is_linear());
        let isometric = structure.parts.iter().all(|part| Part::isometry(part.operator).is_some());
        // With no curvature to solve for, and only isometries, the update of x can be a prox.
        let is_proximal = !is_curved && isometric;
        let (quadratics, rest) = structure.split(|part| part.is_quadratic() && !is_proximal);
        let (composed, direct): (Vec<_>, Vec<_>) =
            rest.into_iter().partition(|part| part.is_composed());
        let fewest = if is_proximal && composed.is_empty() { 2 } else { 1 };
        let (mut sums, others) = Proximable::gather(&direct, length, fewest);
        structure.require(&others, |_| false, "has no prox")?;
        let absorbed =
            (is_proximal && sums.len() + composed.len() > 1).then(|| sums.pop()).flatten();
        let rank = absorbed.as_ref().map_or(0, Proximable::rank);
        let mut pieces: Vec<_> = sums.into_iter().map(|sum| (sum, None)).collect();
        for part in composed {
            pieces.push(on_image(structure, part)?);
        }
        let f = match absorbed.and_then(Proximable::into_chain) {
            Some(chain) => {
                // Isometries have nothing to even out, but the option must still be a valid one.
                options.equilibrates()?;
                Self::proximal(chain, &pieces, length)?
            }
            None => Self::quadratic(structure, options, &quadratics, &mut pieces)?,
        };
        Ok(Self { skips_proxes: true, ..Self::new(f, pieces, rank, options) })
    }

    pub fn start_ppxa(
        structure: &Structure<'p, T>,
        options: &MethodOptions,
        start: &[T],
    ) -> Started<'p, T> {
        let parts = &structure.parts;
        let piece = |&part: &Part<'p, T>| match Proximable::of(part, start.len()) {
            Some(g)
                if !part.is_composed()
                    || part.is_quadratic()
                    || part.length == start.len() && Part::isometry(part.operator).is_some() =>
            {
                Ok((g, None))
            }
            _ => on_image(structure, part),
        };
        let mut pieces = parts.iter().map(piece).collect::<Result<Vec<_>, _>>()?;
        let curved = structure.split(Part::is_quadratic).0;
        Self::equilibrate(structure, options, &curved, &mut pieces)?;
        let couplings: Vec<_> =
            pieces.iter().map(|piece| (operator(piece), &piece.0.metric)).collect();
        let f = Subproblem::quadratic(&[], &couplings, start.len())?;
        let mut solver = Self::new(f, pieces, 0, options);
        solver.place(structure, start, None)?;

        let weights = options.weights.clone().unwrap_or_else(|| vec![1.0; parts.len()]);
        if weights.len() != parts.len() {
            let reason = format!("weights has {} entries for {} terms", weights.len(), parts.len());
            return Err(Error::invalid("options", reason).into());
        }
        if options.step.is_some() || options.weights.is_some() {
            let (total, step) =
                (weights.iter().sum::<f64>(), options.step.unwrap_or(solver.steps[0]));
            solver.steps = weights.iter().map(|weight| step * total / weight).collect();
            solver.balance = Balance::new(parts.len(), true);
        }
        solver.average = options.is_textbook().then(|| start.to_vec());
        Ok(Tuned::boxed(solver, options, structure))
    }

    fn proximal(
        chain: Chain<'p, T>,
        pieces: &[Piece<'p, T>],
        length: usize,
    ) -> Result<Subproblem<'p, T>, Refusal> {
        let operators: Vec<_> = pieces.iter().map(operator).collect();
        Subproblem::proximal(chain, &operators, length)
            .ok_or_else(|| Refusal::Unfit("x has no update".into()))
    }

    fn quadratic(
        structure: &Structure<'p, T>,
        options: &MethodOptions,
        quadratics: &[Part<'p, T>],
        pieces: &mut [Piece<'p, T>],
    ) -> Result<Subproblem<'p, T>> {
        Self::equilibrate(structure, options, quadratics, pieces)?;
        let couplings: Vec<_> =
            pieces.iter().map(|piece| (operator(piece), &piece.0.metric)).collect();
        Subproblem::quadratic(quadratics, &couplings, structure.dimension)
    }

    fn equilibrate(
        structure: &Structure<T>,
        options: &MethodOptions,
        curved: &[Part<T>],
        pieces: &mut [Piece<'p, T>],
    ) -> Result<()> {
        if options.equilibrates()? {
            let blocks: Vec<_> =
                pieces.iter().map(|piece| (operator(piece), piece.0.takes_metric())).collect();
            let (_, metrics) = equilibrate(&blocks, curved, structure.dimension, true)?;
            pieces.iter_mut().zip(metrics).for_each(|(piece, metric)| piece.0.metric = metric);
        }
        Ok(())
    }

    /// `rank` is that of the prox which gives x.
    fn new(
        f: Subproblem<'p, T>,
        pieces: Vec<Piece<'p, T>>,
        rank: u8,
        options: &MethodOptions,
    ) -> Self {
        let on_x = pieces.iter().enumerate().filter(|(_, piece)| operator(piece).is_none());
        let best = on_x.map(|(j, piece)| (piece.0.rank(), std::cmp::Reverse(j))).max();
        let block = |((g, _), image): (Piece<'p, T>, &Vec<T>)| {
            let [v, z, old_z, old_u] = [(); 4].map(|()| memory::zeros(image.len()));
            Block { g, v, z, trail: [old_z, old_u] }
        };
        let blocks: Vec<_> = pieces.into_iter().zip(&f.images).map(block).collect();
        Self {
            steps: vec![0.0; blocks.len()],
            relaxation: crate::splitting::relaxation(options),
            balance: Balance::new(blocks.len(), false)
                .costing(f.system().map_or(0, |(_, cost)| cost.factor / cost.solve.max(1))),
            answer: best.filter(|&(own, _)| own > rank).map(|(_, j)| j.0),
            average: None,
            skips_proxes: false,
            has_proxes: false,
            blocks,
            f,
        }
    }

    /// Starts from zⱼ = Lⱼx and steps of the problem's own scale or, given a step, as the textbook
    /// does, from zero.
    fn place(
        &mut self,
        structure: &Structure<T>,
        start: &[T],
        fixed_step: Option<f64>,
    ) -> Result<()> {
        self.f.x.copy_from_slice(start);
        if let Some(step) = fixed_step {
            self.steps.fill(step);
            return Ok(());
        }
        for (j, (block, step)) in self.blocks.iter_mut().zip(&mut self.steps).enumerate() {
            self.f.couple(j, start, &mut block.v)?;
            block.z.clone_from(&block.v);
            block.trail[0].clone_from(&block.v);
            let own = block.g.parts()[0];
            let gain = if own.is_composed() { 1.0 } else { structure.scales()?.gains[own.index] };
            *step = structure.scales()?.step(gain);
        }
        Ok(())
    }
}
