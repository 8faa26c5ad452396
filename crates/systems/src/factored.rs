//! Joins operators of either precision to the factorizations, which work in `f64`.

use std::sync::{Arc, OnceLock};

use fenchel_core::{Entries, Error, OperatorForm, Result};
use fenchel_kernels::{Matrix, Order, Real, Stop, array, memory};

use crate::block::{Handle, Part};
use crate::direct::{Body, Coupling, Csr, Dense, Direct, Setting, Source, Term};
use crate::objective::{Apart, Data, Objective};
use crate::{Cost, Usage};

/// The most entries of an operator that are found by products with unit vectors.
const MOST_MATERIALIZED: usize = 1 << 23;
/// Longer operators are not asked for their entries, which would dwarf the vectors in memory.
const MOST_LISTED_ROWS: usize = 1 << 24;
/// Differences on a larger grid of two or more axes fill their factor too much.
const MOST_GRID_POINTS: usize = 300_000;

pub(crate) struct Factored<'p> {
    pub direct: Direct<'p>,
    wide: Vec<f64>,
}

impl<'p> Factored<'p> {
    /// The cheapest factorization, if it does all that `usage` expects within `budget`.
    pub fn plan<T: Real>(
        objective: &Objective<'p, T>,
        usage: Usage,
        budget: usize,
    ) -> Option<(Self, Cost)> {
        let size = objective.dimension;
        if size == 0
            || size > MOST_LISTED_ROWS
            || objective.work().saturating_mul(usage.solves) > budget
        {
            return None;
        }
        let terms = objective.parts.iter().enumerate().map(|(block, part)| {
            Some(Term::new(block, body(part, size)?, part.is_hessian, part.is_varying))
        });
        let works: Vec<usize> = objective.parts.iter().map(Part::work).collect();
        let (direct, cost) =
            Direct::plan(size, terms.collect::<Option<_>>()?, &works, usage, budget)?;
        Some((Self { direct, wide: Vec::new() }, cost))
    }

    pub fn factor<T: Real>(&mut self, objective: &Objective<T>, stop: Stop) -> Result<()> {
        if self.wide.is_empty() {
            self.wide = memory::zeros(objective.dimension);
        }
        let setting = |block: usize| {
            let part = &objective.parts[block];
            Setting {
                scale: part.scale,
                weights: part.weights.as_ref().map(Into::into),
                is_stale: part.is_stale,
            }
        };
        self.direct.factor(&setting, T::EPSILON, stop)
    }

    /// Forgets the last solve.
    pub fn restart(&mut self) {
        if let Some(coupling) = &mut self.direct.coupling {
            coupling.multipliers.fill(0.0);
        }
    }

    /// Newton's step from x, or from zero.
    pub fn step<T: Real>(
        &mut self,
        objective: &mut Objective<T>,
        data: Data<T>,
        x: Option<&[T]>,
        step: &mut [T],
    ) -> Result<()> {
        let Direct { core, coupling } = &mut self.direct;
        let mut solve_core = |b: &mut [T]| match T::as_doubles_mut(b) {
            Some(b) => core.solve(b),
            None => {
                self.wide.iter_mut().zip(&*b).for_each(|(wide, b)| *wide = b.to_f64());
                core.solve(&mut self.wide);
                b.iter_mut().zip(&self.wide).for_each(|(b, &wide)| *b = T::from_f64(wide));
            }
        };
        let Some(coupling) = coupling else {
            objective.descent(data, x, None, step)?;
            solve_core(step);
            return Ok(());
        };
        // With E for the core and R for the rows apart: v = E⁻¹b, y = C⁻¹(Rv − t), x = v − E⁻¹Rᵀy.
        // The targets t never meet their weights, so heavy rows cause no cancellation.
        std::mem::swap(&mut coupling.settled, &mut coupling.multipliers);
        coupling.multipliers.fill(0.0);
        objective.descent(data, x, Some(&mut **coupling), step)?;
        solve_core(step);
        let Objective { parts, rows, columns, .. } = objective;
        for group in &coupling.groups {
            let rows = &mut rows[..parts[group.block].rows];
            parts[group.block].forward(step, rows)?;
            group.places().for_each(|(k, i)| coupling.multipliers[k] += rows[i].to_f64());
        }
        coupling.solve();
        for group in &coupling.groups {
            let rows = &mut rows[..parts[group.block].rows];
            rows.fill(T::default());
            group.places().for_each(|(k, i)| rows[i] = T::from_f64(coupling.multipliers[k]));
            parts[group.block].backward(rows, columns)?;
            solve_core(columns);
            array::add(step, -1.0, columns);
        }
        array::add(&mut coupling.multipliers, 1.0, &coupling.settled);
        Ok(())
    }

    /// Writes Lx if the last solve has it for free.
    pub fn image<T: Real>(&self, block: usize, target: Option<&[T]>, image: &mut [T]) -> bool {
        let Some(coupling) =
            self.direct.coupling.as_ref().filter(|coupling| !coupling.is_singular())
        else {
            return false;
        };
        let Some(group) = coupling.group(block).filter(|group| group.is_whole() && !group.is_off)
        else {
            return false;
        };
        for (k, i) in group.places() {
            let residual = coupling.multipliers[k] * coupling.compliances[k];
            image[i] = T::from_f64(target.map_or(0.0, |t| t[i].to_f64()) + residual);
        }
        true
    }

    /// Overwrites the multipliers of the rows apart.
    pub fn multipliers<T: Real>(&self, block: usize, out: &mut [T]) {
        if let Some(coupling) = &self.direct.coupling
            && let Some(group) = coupling.group(block)
        {
            group.places().for_each(|(k, i)| out[i] = T::from_f64(coupling.multipliers[k]));
        }
    }
}

impl<T: Real> Apart<T> for Coupling<'_> {
    fn has(&self, block: usize) -> bool {
        self.group(block).is_some()
    }

    fn take(&mut self, block: usize, residual: &mut [T]) -> bool {
        self.groups.iter().find(|group| group.block == block).is_some_and(|group| {
            for (k, i) in group.places() {
                let explained = -self.settled[k] * self.compliances[k];
                self.multipliers[k] = explained - residual[i].to_f64();
                residual[i] = T::from_f64(explained);
            }
            group.is_whole() && self.settled.iter().all(|&y| y == 0.0)
        })
    }
}

/// A block's entries, unless they are out of reach.
fn body<'p, T: Real>(part: &Part<'p, T>, size: usize) -> Option<Body<'p>> {
    let Some(handle) = &part.operator else {
        return Some(Body::Identity(size));
    };
    let operator = handle.get();
    let (rows, columns) = operator.shape();
    let is_large_grid = match operator.form().map(|form| form.by_channel().1) {
        Some(OperatorForm::Identity) => return Some(Body::Identity(size)),
        Some(OperatorForm::Differences { shape, .. }) => {
            columns > MOST_GRID_POINTS && shape.iter().filter(|&&side| side > 1).count() > 1
        }
        _ => false,
    };
    if is_large_grid || part.rows > MOST_LISTED_ROWS {
        return None;
    }
    let dense = |setup| {
        let source = Arc::new(Found { handle: handle.clone(), values: OnceLock::new() });
        Body::Dense(Dense { source, rows, columns, is_transposed: false, setup })
    };
    let body = match operator.entries() {
        Some(Entries::Matrix(_, matrix)) if !matrix.is_sparse() => dense(0),
        Some(entries) => Body::listed(Csr::from_entries(rows, columns, &entries)?),
        None if rows.checked_mul(columns)? <= MOST_MATERIALIZED => {
            dense(rows.min(columns).saturating_mul(part.work()))
        }
        None => return None,
    };
    Some(if part.is_adjoint { body.transposed() } else { body })
}

/// The dense matrix that an operator stores, or else the one that products with it reveal.
struct Found<'p, T: Real> {
    handle: Handle<'p, T>,
    values: OnceLock<Vec<T>>,
}

impl<T: Real> Source for Found<'_, T> {
    fn matrix(&self, stop: Stop) -> Result<(f64, Matrix<'_>)> {
        let operator = self.handle.get();
        let (rows, columns) = operator.shape();
        let order = if rows < columns { Order::RowMajor } else { Order::ColumnMajor };
        let values = match self.values.get() {
            Some(values) => values,
            None => {
                if let Some(Entries::Matrix(factor, matrix)) = operator.entries() {
                    return Ok((factor, matrix));
                }
                let (mut values, mut unit) =
                    (memory::zeros(rows * columns), vec![T::default(); rows.min(columns)]);
                for (k, line) in values.chunks_mut(rows.max(columns)).enumerate() {
                    if stop() {
                        return Err(Error::Cancelled);
                    }
                    unit[k] = T::from_f64(1.0);
                    match order {
                        Order::RowMajor => operator.apply_adjoint(&unit, line)?,
                        Order::ColumnMajor => operator.apply(&unit, line)?,
                    }
                    unit[k] = T::default();
                }
                self.values.get_or_init(|| values)
            }
        };
        Ok((1.0, Matrix::dense(values, rows, columns, order)?))
    }
}
