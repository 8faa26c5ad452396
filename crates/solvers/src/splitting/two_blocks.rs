//! ADMM in its general form: minimize f(x) + g(z) with Ax + Bz = c. With w = c − Bz and v = w + u/ρ,
//!
//! x = argmin f(x) + ρ‖Ax − (2w − v)‖²/2,  v⁺ = v + λ(Ax − w),  z = argmin g(z) + ρ‖c − Bz − v⁺‖²/2

use std::sync::Arc;

use fenchel_core::{Error, Operator, Problem, Result, Term, Watch};
use fenchel_functions::Bounds;
use fenchel_kernels::{Real, Values, array, memory};
use fenchel_operators::{Product, Scaled, Select, SharedOperator, Sum};

use super::Consensus;
use super::balance::{Balance, Movement};
use super::tuned::{Splitting, Tuned};
use crate::MethodOptions;
use crate::iteration::{Candidate, Started};
use crate::parts::{Chain, Half, Metric, Part, Structure, Subproblem};

/// Minimize f(x) + g(z) subject to Ax + Bz = c.
#[derive(Clone)]
pub struct TwoBlocks<'a, T: Real> {
    /// f
    pub f: Problem<'a, T>,
    /// g
    pub g: Problem<'a, T>,
    /// A, or `None` for the identity.
    pub a: Option<SharedOperator<'a, T>>,
    /// B, or `None` for minus the identity.
    pub b: Option<SharedOperator<'a, T>>,
    /// c
    pub c: Values<'a>,
}

impl<'a, T: Real> TwoBlocks<'a, T> {
    /// The same problem in the one variable (x, z): f's terms, then g's, then the constraint.
    pub(crate) fn stacked(&self) -> Result<Problem<'a, T>> {
        let (length, total) = (self.f.dimension(), self.f.dimension() + self.g.dimension());
        let [x, z] = [0..length, length..total].map(|range| Select::new(range, total));
        let (x, z): (SharedOperator<T>, SharedOperator<T>) = (Arc::new(x?), Arc::new(z?));
        let after = |outer: &Option<SharedOperator<'a, T>>,
                     inner: &SharedOperator<'a, T>|
         -> Result<SharedOperator<'a, T>> {
            outer.clone().map_or(Ok(inner.clone()), |outer| {
                Ok(Arc::new(Product::new(outer, inner.clone())?))
            })
        };
        let mut rows = self.c.length();
        for (name, operator, problem) in [("A", &self.a, &self.f), ("B", &self.b, &self.g)] {
            let columns = problem.dimension();
            let shape = operator.as_ref().map_or((columns, columns), |operator| operator.shape());
            let needed = (*rows.get_or_insert(shape.0), columns);
            if shape != needed {
                return Err(Error::invalid(
                    name,
                    format!("has the shape {shape:?}, but {needed:?} is needed"),
                ));
            }
        }
        let mut terms = Vec::new();
        for (problem, variable) in [(&self.f, &x), (&self.g, &z)] {
            for term in problem.terms() {
                terms.push(Term::composed(term.function.clone(), after(&term.operator, variable)?));
            }
        }
        let b =
            if self.b.is_some() { after(&self.b, &z)? } else { Arc::new(Scaled::new(-1.0, z)?) };
        let equality = Bounds::new(self.c.clone(), self.c.clone())
            .map_err(|_| Error::invalid("c", "must be finite"))?;
        terms.push(Term::composed(
            Arc::new(equality),
            Arc::new(Sum::new([after(&self.a, &x)?, b])?),
        ));
        Problem::with_dimension(terms, total)
    }

    /// Where x and z are in [`Self::stacked`].
    pub(crate) fn halves(&self) -> [Half; 2] {
        let half = |own: &Problem<T>, first_entry: usize, first_term: usize, sign| Half {
            entries: first_entry..first_entry + own.dimension(),
            bare_terms: (parts(own, first_term).iter())
                .filter_map(|part| (!part.is_composed()).then_some(part.index))
                .collect(),
            sign,
        };
        let (length, count) = (self.f.dimension(), self.f.terms().len());
        [
            half(&self.f, 0, 0, self.a.is_none().then_some(1.0)),
            half(&self.g, length, count, self.b.is_none().then_some(-1.0)),
        ]
    }
}

/// A block's terms, numbered from `first_term`.
fn parts<'p, T: Real>(problem: &'p Problem<T>, first_term: usize) -> Vec<Part<'p, T>> {
    let terms = (first_term..).zip(problem.terms());
    terms.map(|(index, term)| Part::new(index, term, problem.dimension())).collect()
}

/// argmin of a block's terms plus a distance after `operator`, if that has a closed form.
fn subproblem<'p, T: Real>(
    problem: &'p Problem<'p, T>,
    first_term: usize,
    operator: Option<&'p dyn Operator<T>>,
) -> Result<Option<Subproblem<'p, T>>> {
    let (length, parts) = (problem.dimension(), parts(problem, first_term));
    if parts.iter().all(|part| part.is_quadratic()) {
        return Subproblem::quadratic(&parts, &[(operator, &Metric(None))], length).map(Some);
    }
    let is_checkable = parts.iter().all(|part| !part.is_composed());
    let chain = Chain::of(&parts, length).ok().filter(|_| is_checkable);
    Ok(chain.and_then(|chain| Subproblem::proximal(chain, &[operator], length)))
}

pub struct Alternation<'p, T: Real> {
    f: Subproblem<'p, T>,
    g: Subproblem<'p, T>,
    /// g's coupling is B, or the identity if B is minus that.
    sign: f64,
    c: Vec<T>,
    constraint: Part<'p, T>,
    step: f64,
    relaxation: f64,
    v: Vec<T>,
    w: Vec<T>,
    /// w and v − w, which is u/ρ, when the step was last balanced.
    trail: [Vec<T>; 2],
    balance: Balance,
    /// Whether v has been replaced since z was computed.
    is_stale: bool,
    has_swept: bool,
}

impl<'p, T: Real> Alternation<'p, T> {
    /// `stacked` is [`TwoBlocks::stacked`]. If x or z has no update in closed form, or a metric is
    /// asked for, every term gets a variable of its own.
    pub fn start(
        blocks: &'p TwoBlocks<'p, T>,
        stacked: &Structure<'p, T>,
        options: &MethodOptions,
        start: &[T],
    ) -> Started<'p, T> {
        let operator = |given: &'p Option<SharedOperator<'p, T>>| given.as_deref();
        let f = subproblem(&blocks.f, 0, operator(&blocks.a))?;
        let g = subproblem(&blocks.g, blocks.f.terms().len(), operator(&blocks.b))?;
        let wants_metric = options.metric.is_some() && options.equilibrates()?;
        let (Some(mut f), Some(mut g), Some(&constraint), false) =
            (f, g, stacked.parts.last(), wants_metric)
        else {
            return Consensus::start_admm(stacked, options, start);
        };
        let (x, z) = start.split_at(f.x.len());
        f.x.copy_from_slice(x);
        g.x.copy_from_slice(z);
        let (sign, c) =
            (if blocks.b.is_some() { 1.0 } else { -1.0 }, blocks.c.to_vec(constraint.length));
        let mut w = memory::zeros(c.len());
        g.couple(0, z, &mut w)?;
        array::update(&mut w, [&c], move |image, [c]| c - sign * image);
        let step = match options.rho {
            Some(rho) => 1.0 / rho,
            None => stacked.scales()?.step(stacked.scales()?.gains[constraint.index]),
        };
        let solver = Self {
            relaxation: super::relaxation(options),
            v: w.clone(),
            trail: [w.clone(), memory::zeros(c.len())],
            balance: Balance::new(1, true),
            is_stale: false,
            has_swept: false,
            f,
            g,
            sign,
            c,
            constraint,
            step,
            w,
        };
        Ok(Tuned::boxed(solver, options, stacked))
    }

    fn update_z(&mut self, watch: &Watch) -> Result<()> {
        let sign = self.sign;
        array::assign(&mut self.g.targets[0], [&self.c, &self.v], move |[c, v]| sign * (c - v));
        self.g.solve(&[self.step], watch)?;
        array::assign(&mut self.w, [&self.c, &self.g.images[0]], move |[c, image]| {
            c - sign * image
        });
        Ok(())
    }
}

impl<T: Real> Splitting<T> for Alternation<'_, T> {
    fn sweep(&mut self, watch: &Watch) -> Result<()> {
        if std::mem::take(&mut self.is_stale) {
            self.update_z(watch)?;
        }
        array::assign(&mut self.f.targets[0], [&self.w, &self.v], |[w, v]| 2.0 * w - v);
        self.f.solve(&[self.step], watch)?;
        let relaxation = self.relaxation;
        array::update(&mut self.v, [&self.f.images[0], &self.w], move |v, [image, w]| {
            v + relaxation * (image - w)
        });
        self.has_swept = true;
        self.update_z(watch)
    }

    fn offer(&mut self, candidate: &mut Candidate<T>) -> Result<()> {
        let (x, z) = candidate.x.split_at_mut(self.f.x.len());
        array::copy(x, &self.f.x);
        array::copy(z, &self.g.x);
        if self.has_swept {
            self.f.offer(candidate)?;
            self.g.offer(candidate)?;
            Metric(None).subgradient(candidate.dual(self.constraint), &self.v, &self.w, self.step);
        }
        Ok(())
    }

    fn rebalance(&mut self) -> Result<bool> {
        let ([old_w, old_u], step) = (&mut self.trail, self.step);
        let [primal, dual] =
            array::sweep([&self.v, &self.w], [old_w, old_u], move |[v, w], [old_w, old_u]| {
                let moved = [w - *old_w, (v - w) / step - *old_u];
                (*old_w, *old_u) = (w, (v - w) / step);
                moved.map(|moved| moved * moved)
            });
        self.balance.movements[0] = Movement { primal: primal.sqrt(), dual: dual.sqrt() };
        let is_changed = self.balance.judge(&[step]);
        if is_changed {
            self.step *= self.balance.factors[0];
            Metric(None).advance(&mut self.v, &self.w, self.step, &self.trail[1]);
        }
        Ok(is_changed)
    }

    fn length(&self) -> usize {
        self.v.len()
    }

    fn save(&mut self, state: &mut [T]) {
        Metric(None).whiten(state, &self.v, self.step);
    }

    fn load(&mut self, state: &[T]) {
        Metric(None).colour(&mut self.v, state, self.step);
        self.is_stale = true;
    }
}
