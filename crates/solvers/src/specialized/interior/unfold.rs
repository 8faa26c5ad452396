//! Rewrites each term as ramps on the rows of stored matrices.

use std::sync::Arc;

use fenchel_core::{Form, Hessian, Ramp};
use fenchel_kernels::{Real, Values, array};

use super::curve::Curve;
use super::model::{Block, Model};
use super::stored::{Stored, Triplets};
use crate::iteration::Refusal;
use crate::parts::{Part, Structure};

const INFINITY: f64 = f64::INFINITY;

fn kink<'f>(low: f64, high: f64, centre: impl Into<Values<'f>>) -> Ramp<'f> {
    Ramp { low: low.into(), high: high.into(), centre: centre.into(), compliance: 0.0.into() }
}

fn at_least<'f>(bound: impl Into<Values<'f>>) -> Ramp<'f> {
    kink(-INFINITY, 0.0, bound)
}

fn at_most<'f>(bound: impl Into<Values<'f>>) -> Ramp<'f> {
    kink(0.0, INFINITY, bound)
}

fn equal_to<'f>(target: impl Into<Values<'f>>) -> Ramp<'f> {
    kink(-INFINITY, INFINITY, target)
}

/// The variables that a term adds: a bound on all its entries' sizes, or on each.
fn extra_variables<T: Real>(part: Part<T>) -> usize {
    match part.form() {
        Some(Form::MaxNorm { .. }) => 1,
        Some(Form::L1Ball { .. }) => part.length,
        _ => 0,
    }
}

pub fn unfold<'p, T: Real>(
    structure: &'p Structure<'p, T>,
    budget: usize,
) -> Result<Model<'p>, Refusal> {
    let is_known = |part: Part<T>| {
        let is_curved =
            part.function.as_smooth().is_some_and(|smooth| smooth.as_curvature().is_some());
        let has_form = part
            .form()
            .is_some_and(|form| !matches!(form, Form::Radial | Form::ColumnNorms { .. }));
        part.properties.convex && (has_form || is_curved || part.is_quadratic())
    };
    structure.require(
        &structure.parts,
        is_known,
        "is not convex and piecewise quadratic, or smooth and separable",
    )?;
    let dimension = structure.dimension;
    let size = dimension + structure.parts.iter().copied().map(extra_variables).sum::<usize>();
    let mut model = Model { size, linear: vec![0.0; size], ..Model::default() };
    let mut first_extra = dimension;
    for &part in &structure.parts {
        let mut unfolder = Unfolder { structure, part, outer: None, model: &mut model, budget };
        unfolder.outer = part.operator.map(|operator| unfolder.stored(operator)).transpose()?;
        unfolder.unfold(first_extra)?;
        first_extra += extra_variables(part);
    }
    let longest =
        model.blocks.iter().map(|block| block.rows).fold(size.max(structure.longest()), usize::max);
    model.spare = [(); 3].map(|()| fenchel_kernels::memory::zeros(longest));
    Ok(model)
}

struct Unfolder<'u, 'p, T: Real> {
    structure: &'p Structure<'p, T>,
    part: Part<'p, T>,
    /// The term's own operator.
    outer: Option<Stored<'p>>,
    model: &'u mut Model<'p>,
    budget: usize,
}

impl<'p, T: Real> Unfolder<'_, 'p, T> {
    fn unfold(&mut self, first_extra: usize) -> Result<(), Refusal> {
        let length = self.part.length;
        let row = |entries: &Values| {
            Stored::listed(1, length, &(0..length).map(|j| (0, j, entries.at(j))).collect())
        };
        match self.part.form() {
            Some(Form::Ramps(ramps)) => self.rows(None, Vec::new(), &ramps),
            Some(Form::Variation { weight }) => {
                let jumps = length.saturating_sub(1);
                let differences =
                    (0..jumps).flat_map(|i| [(i, i, -1.0), (i, i + 1, 1.0)]).collect();
                self.rows(
                    Some(Stored::listed(jumps.max(1), length, &differences)?),
                    Vec::new(),
                    &[kink(-weight, weight, 0.0)],
                )
            }
            Some(Form::Simplex { radius }) => {
                self.rows(None, Vec::new(), &[at_least(0.0)])?;
                self.rows(Some(row(&1.0.into())?), Vec::new(), &[equal_to(radius)])
            }
            Some(Form::HalfSpace { normal, offset }) => {
                self.rows(Some(row(&normal)?), Vec::new(), &[at_most(offset)])
            }
            Some(Form::Affine { operator, target }) => {
                self.rows(Some(self.stored(operator)?), Vec::new(), &[equal_to(target)])
            }
            Some(Form::MaxNorm { weight, centre }) => {
                self.model.linear[first_extra] = weight;
                self.bound_sizes(&centre, |_| first_extra)
            }
            Some(Form::L1Ball { radius, centre }) => {
                let total = Stored::listed(
                    1,
                    self.model.size,
                    &(0..length).map(|i| (0, first_extra + i, 1.0)).collect(),
                )?;
                self.push(
                    Block {
                        operator: Some(Arc::new(total)),
                        rows: 1,
                        ramps: Vec::new(),
                        part: None,
                        inner: None,
                    },
                    &[at_most(radius)],
                );
                self.bound_sizes(&centre, |i| first_extra + i)
            }
            _ => self.unfold_smooth(),
        }
    }

    /// |zᵢ − centreᵢ| ≤ the extra variable `bound(i)`
    fn bound_sizes(
        &mut self,
        centre: &Values,
        bound: impl Fn(usize) -> usize,
    ) -> Result<(), Refusal> {
        for (sign, ramp) in [(-1.0, at_most(centre.borrowed())), (1.0, at_least(centre.borrowed()))]
        {
            self.rows(None, (0..self.part.length).map(|i| (i, bound(i), sign)).collect(), &[ramp])?;
        }
        Ok(())
    }

    fn unfold_smooth(&mut self) -> Result<(), Refusal> {
        let Part { function, length, .. } = self.part;
        let unknown = || {
            self.structure.refuse(self.part, "has no second derivatives, or a domain with two ends")
        };
        let smooth = function.as_smooth().ok_or_else(unknown)?;
        if let Some(Hessian::Operator(factor, operator)) = smooth.hessian() {
            let (size, mut slope) = (self.model.size, vec![T::default(); length]);
            smooth.gradient(&vec![T::default(); length], &mut slope)?;
            array::add(&mut self.model.linear[..length], 1.0, &array::converted(&slope));
            let mut hessian = self.stored(operator)?.scaled(factor);
            if size > length {
                hessian = Stored::listed(
                    size,
                    size,
                    &hessian.triplets().ok_or_else(|| self.too_dense())?,
                )?;
            }
            self.model.hessians.push(Arc::new(hessian));
            return Ok(());
        }
        let (curve, wall) =
            Curve::new(function, length, self.model.low.len())?.ok_or_else(unknown)?;
        self.model.curves.push(curve);
        self.rows(None, Vec::new(), &[equal_to(0.0)].into_iter().chain(wall).collect::<Vec<_>>())
    }

    fn too_dense(&self) -> Refusal {
        self.structure
            .refuse(self.part, "has a large operator that is not a stored or sparse matrix")
    }

    fn stored(&self, operator: &'p dyn fenchel_core::Operator<T>) -> Result<Stored<'p>, Refusal> {
        Stored::of(operator, self.budget)?.ok_or_else(|| self.too_dense())
    }

    /// Adds `ramps` on the rows inner·outer·x, plus the entries `extra` on the extra variables.
    fn rows(
        &mut self,
        inner: Option<Stored<'p>>,
        mut extra: Triplets,
        ramps: &[Ramp],
    ) -> Result<(), Refusal> {
        let (size, rows) = (self.model.size, inner.as_ref().map_or(self.part.length, Stored::rows));
        let is_widened = size > self.structure.dimension;
        let single = inner.as_ref().or(self.outer.as_ref());
        let operator = if is_widened || (inner.is_some() && self.outer.is_some()) {
            let entries = match (&inner, &self.outer) {
                (Some(inner), Some(outer)) => inner.times(outer),
                _ => single.map_or_else(
                    || Some((0..rows).map(|i| (i, i, 1.0)).collect()),
                    Stored::triplets,
                ),
            };
            let mut entries = entries.ok_or_else(|| self.too_dense())?;
            entries.append(&mut extra);
            Some(Stored::listed(rows, size, &entries)?)
        } else {
            single.cloned()
        };
        let (operator, part) = (operator.map(Arc::new), Some(self.part.index));
        self.push(Block { operator, rows, ramps: Vec::new(), part, inner }, ramps);
        Ok(())
    }

    fn push(&mut self, mut block: Block<'p>, ramps: &[Ramp]) {
        let Model { low, high, centre, compliance, .. } = &mut *self.model;
        let nothing = [kink(0.0, 0.0, 0.0)];
        for ramp in if ramps.is_empty() { &nothing } else { ramps } {
            block.ramps.push(low.len()..low.len() + block.rows);
            for (all, own) in [
                (&mut *low, &ramp.low),
                (high, &ramp.high),
                (centre, &ramp.centre),
                (compliance, &ramp.compliance),
            ] {
                all.extend((0..block.rows).map(|i| own.at(i)));
            }
        }
        // Two walls that touch leave no interior, so the first becomes an equation.
        for pair in block.ramps.windows(2) {
            for (a, b) in pair[0].clone().zip(pair[1].clone()) {
                let is_closed = low[a] + low[b] == -INFINITY && high[a] + high[b] == INFINITY;
                if is_closed
                    && centre[a] == centre[b]
                    && compliance[a] + compliance[b] == 0.0
                    && low[a].max(low[b]).is_finite()
                    && high[a].min(high[b]).is_finite()
                {
                    (low[a], high[a], low[b], high[b]) = (-INFINITY, INFINITY, 0.0, 0.0);
                }
            }
        }
        self.model.blocks.push(block);
    }
}
