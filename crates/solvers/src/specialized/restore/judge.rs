//! The objective, and bounds on the optimum, in `f64` and on the caller's own data.
//!
//! Dual variables (u, w, b) of the three terms prove a bound once Hᵀu + Aᵀw + b = 0. What is left of
//! that sum goes into w, after its mean, which differences cannot carry, has gone into u. All three
//! then shrink until each conjugate is finite.

use fenchel_core::{Problem, Result, Term};
use fenchel_kernels::{Real, array, memory, threads, vectorized};

use super::levels::Levels;
use super::metric::Metric;
use super::{Fidelity, Restoration, View};
use crate::parts::{self, Part};

pub struct Judge<'p> {
    pub problem: &'p Restoration<'p>,
    pub levels: Levels,
    sum: Problem<'p, f64>,
    /// The best point so far, and its objective.
    pub best: Vec<f64>,
    objective: f64,
    /// The point to be judged, and spare room at other times.
    pub trial: Vec<f64>,
    /// A vector for each term: its image of a point, or its dual variable.
    pub duals: Vec<Vec<f64>>,
    spare: Vec<f64>,
    analysis: Option<Metric<f64>>,
}

/// out ← Lx
fn apply(term: &Term<f64>, x: &[f64], out: &mut [f64]) -> Result<()> {
    parts::apply(term.operator.as_deref().map(|operator| operator as _), x, out)
}

impl<'p> Judge<'p> {
    pub fn new(problem: &'p Restoration<'p>, levels: Levels) -> Result<Self> {
        let (sum, size) = (problem.problem()?, problem.size());
        let lengths = [size, problem.coefficients(), size];
        let duals = lengths[..sum.terms().len()].iter().map(|&n| memory::zeros(n)).collect();
        let [best, trial, spare] = [(); 3].map(|()| memory::zeros(size));
        Ok(Self {
            problem,
            levels,
            sum,
            best,
            objective: f64::NAN,
            trial,
            duals,
            spare,
            analysis: None,
        })
    }

    /// A start: the caller's, or else the data.
    pub fn start<T: Real, W: Real>(&mut self, given: Option<&[T]>) -> Vec<W> {
        match given {
            Some(start) => array::convert(&mut self.trial, start),
            None => self.problem.write_start(self.levels.mean, &mut self.trial),
        }
        let mut x = memory::zeros(self.trial.len());
        array::convert(&mut x, &self.trial);
        x
    }

    /// Makes the trial point one that the result can hold, and returns its objective. It becomes
    /// the best one if it is, or if the method `insists`.
    pub fn evaluate(&mut self, insists: bool) -> Result<f64> {
        let (problem, levels) = (self.problem, self.levels);
        if problem.fidelity == Fidelity::Exact {
            problem.read(0, &mut self.spare);
            array::update(&mut self.trial, [&self.spare], |x, [y]| if y.is_nan() { x } else { y });
        }
        if levels.is_single || problem.is_bounded() {
            array::update(&mut self.trial, [], move |x, []| levels.stored(x));
        }
        let mut objective = 0.0;
        for (j, (term, image)) in self.sum.terms().iter().zip(&mut self.duals).enumerate().take(2) {
            apply(term, &self.trial, image)?;
            if j == 0 && problem.fidelity == Fidelity::Poisson {
                // A transform's rounding can take a zero below zero.
                array::update(image, [], |t, []| t.within(0.0, f64::MAX));
            }
            objective += term.function.value(image)?;
        }
        if insists || objective <= self.objective || self.objective.is_nan() {
            std::mem::swap(&mut self.best, &mut self.trial);
            self.objective = objective;
        }
        Ok(objective)
    }

    /// That of the best point.
    pub fn objective(&self) -> f64 {
        self.objective
    }

    /// Turns the image Hx, which the first dual holds, into Hx − y.
    pub fn subtract_data(&mut self) {
        let problem = self.problem;
        threads::for_rows(&mut self.duals[0], (1, 1024), 3, &|first, image| {
            let mut y = [0.0; 1024];
            vectorized!(_ => {
                problem.read(first, &mut y[..image.len()]);
                image.iter_mut().zip(y).for_each(|(t, y)| *t = if y.is_nan() { 0.0 } else { *t - y });
            });
        });
    }

    /// Makes the first dual H·trial − y.
    pub fn take_residual(&mut self) -> Result<()> {
        apply(&self.sum.terms()[0], &self.trial, &mut self.duals[0])?;
        self.subtract_data();
        Ok(())
    }

    /// gradient ← Hᵀ(H·trial − y)
    pub fn data_gradient<W: Real>(&mut self, gradient: &mut [W]) -> Result<()> {
        self.take_residual()?;
        let data = Part::new(0, &self.sum.terms()[0], gradient.len());
        array::convert(gradient, data.pulled_back(&self.duals[0], &mut self.spare)?);
        Ok(())
    }

    /// Makes Hᵀu + b sum to zero in each channel.
    fn centre(&mut self) {
        let (pixels, gain) = (self.problem.pixels(), self.problem.gain());
        let (data, others) = self.duals.split_at_mut(2);
        for (channel, u) in data[0].chunks_mut(pixels).enumerate() {
            let entries = channel * pixels..(channel + 1) * pixels;
            let total = |values: &[f64]| array::sum([values], |[entry]| entry);
            let excess =
                total(u) + others.first().map_or(0.0, |b| total(&b[entries.clone()]) / gain);
            if let View::Kept(kept) = &self.problem.view {
                let kept = &kept[entries];
                let shift = excess / kept.iter().filter(|&&is_kept| is_kept).count() as f64;
                u.iter_mut()
                    .zip(kept)
                    .filter(|(_, is_kept)| **is_kept)
                    .for_each(|(u, _)| *u -= shift);
            } else {
                array::update(u, [], move |u, []| u - excess / pixels as f64);
            }
        }
    }

    /// Makes the duals feasible, and returns the bound that they prove.
    pub fn bound(&mut self) -> Result<f64> {
        if self.problem.spacing().is_some() {
            self.centre();
        }
        let (terms, slack) = (self.sum.terms(), &mut self.trial);
        let pair = |j: usize| (Part::new(j, &terms[j], self.problem.size()), &self.duals[j][..]);
        // An orthonormal A can take the whole of the others, whatever w was.
        let summed = [0, 2, 1]
            .into_iter()
            .filter(|&j| j < terms.len() && (j != 1 || self.problem.spacing().is_some()));
        Part::sum_adjoints(summed.map(pair), slack, &mut self.spare)?;
        if self.problem.spacing().is_none() {
            array::scale(slack, -1.0);
            apply(&terms[1], slack, &mut self.duals[1])?;
        } else {
            let analysis = match &mut self.analysis {
                Some(analysis) => analysis,
                none => none.insert(Metric::of_analysis(self.problem)?),
            };
            analysis.solve(slack, &mut self.spare);
            let mut correction = memory::zeros(self.problem.coefficients());
            apply(&terms[1], &self.spare, &mut correction)?;
            array::add(&mut self.duals[1], -1.0, &correction);
        }
        let conjugates = || terms.iter().filter_map(|term| term.function.as_conjugate());
        let mut gauge = 1.0_f64;
        for (function, dual) in conjugates().zip(&self.duals) {
            gauge = gauge.max((1.0 + 1e-14) * function.gauge(dual)?);
        }
        let mut bound = 0.0;
        for (function, dual) in conjugates().zip(&mut self.duals) {
            array::scale(dual, gauge.recip());
            bound -= function.conjugate(dual)?;
        }
        let sizes = array::sum([&self.duals[0]], |[u]| u.abs()) * self.levels.peak();
        let bound = bound - 8.0 * f64::EPSILON * sizes;

        Ok(if bound.is_nan() { 0.0 } else { bound })
    }
}
