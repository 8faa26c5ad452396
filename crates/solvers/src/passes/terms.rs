//! A sum of terms, solved in passes: one loss that is a sum over rows, and a prox for the rest.

use std::sync::{Arc, Mutex, PoisonError};

use fenchel_core::{Error, FiniteSum, Form, Hessian, Result, RowLoss, Step, Stored, Watch};
use fenchel_kernels::{Matrix, Order, Real, Scratch, array};

use super::{Coupling, Net, Passes, Penalty, RowSum};
use crate::iteration::{Candidate, Iteration, Refusal, Started};
use crate::parts::{Chain, Metric, Part, SmoothSum, Structure};
use crate::{Method, MethodOptions};

/// The first error of the caller's code, which a row's slopes have no way to return.
pub type Failure = Arc<Mutex<Option<Error>>>;

/// The terms of a finite sum, as the rows of a model that is all intercept. Any other smooth
/// function is a sum of one term.
struct OwnTerms<'p, T: Real> {
    part: Part<'p, T>,
    failure: Failure,
}

impl<'p, T: Real> OwnTerms<'p, T> {
    fn sum(part: Part<'p, T>, failure: &Failure) -> Option<RowSum<'p>> {
        let count = part.function.as_finite_sum().map_or(1, FiniteSum::count);
        let matrix = Matrix::dense::<f64>(&[], count, 0, Order::RowMajor).ok()?;
        let loss = Self { part, failure: Arc::clone(failure) };
        Some(RowSum::new(matrix, Box::new(loss), true).with_intercept(&[]))
    }

    fn gradient_of(&self, row: usize, x: &[f64], slopes: &mut [f64]) -> Result<()> {
        if let Some(terms) = self.part.function.as_finite_sum() {
            return terms.gradient_of(row, x, slopes);
        }
        let mut gradient = vec![T::from_f64(f64::NAN); x.len()];
        self.part.subgradient(&array::converted(x), &mut gradient)?;
        array::convert(slopes, &gradient);
        Ok(())
    }
}

impl<T: Real> RowLoss for OwnTerms<'_, T> {
    fn outputs(&self) -> usize {
        self.part.length
    }

    fn slopes_at(&self, row: usize, x: &[f64], slopes: &mut [f64]) {
        let failure = || self.failure.lock().unwrap_or_else(PoisonError::into_inner);
        if failure().is_some() || x.iter().any(|x| !x.is_finite()) {
            slopes.fill(f64::NAN);
        } else if let Err(error) = self.gradient_of(row, x, slopes) {
            failure().get_or_insert(error);
        }
    }

    fn curvature_bound_at(&self, row: usize) -> Option<f64> {
        let terms = self.part.function.as_finite_sum();
        terms.map_or_else(|| self.part.lipschitz(), |terms| terms.lipschitz_of(row))
    }
}

/// z ↦ f(factor·z), on rows of `width` entries that may each hold several rows of f.
struct Regrouped<'p> {
    loss: &'p dyn RowLoss,
    factor: f64,
    width: usize,
    space: Scratch<Vec<f64>>,
}

impl Regrouped<'_> {
    fn rows(&self, row: usize) -> std::ops::Range<usize> {
        let count = self.width / self.loss.outputs();
        row * count..(row + 1) * count
    }
}

impl RowLoss for Regrouped<'_> {
    fn outputs(&self) -> usize {
        self.width
    }

    fn slopes_at(&self, row: usize, z: &[f64], slopes: &mut [f64]) {
        self.space.with_short(z.len(), |scaled| {
            scaled.iter_mut().zip(z).for_each(|(scaled, z)| *scaled = self.factor * z);
            self.loss.slopes_from(self.rows(row).start, scaled, slopes);
        });
        slopes.iter_mut().for_each(|slope| *slope *= self.factor);
    }

    fn curvature_bound_at(&self, row: usize) -> Option<f64> {
        let mut bounds = self.rows(row).map(|row| self.loss.curvature_bound_at(row));
        let most = bounds.try_fold(0.0, |most, bound| Some(bound?.max(most)))?;
        Some(self.factor * self.factor * most)
    }
}

/// The term as a sum over rows, if it is one that `method` can read.
pub fn row_sum<'p, T: Real>(
    part: Part<'p, T>,
    method: Method,
    failure: &Failure,
) -> Option<RowSum<'p>> {
    let Some(operator) = part.operator else {
        part.function.as_finite_sum().filter(|_| !method.reads_columns())?;
        return OwnTerms::sum(part, failure);
    };
    let Stored { factor, matrix, width } = operator.as_stored()?;
    let loss = part.function.as_row_loss().filter(|loss| width % loss.outputs() == 0)?;
    let loss: Box<dyn RowLoss> = match factor == 1.0 && width == loss.outputs() {
        true => Box::new(loss),
        false => Box::new(Regrouped { loss, factor, width, space: Scratch::new() }),
    };
    let mut sum = RowSum::new(matrix, loss, part.is_smooth());
    if let Some(Hessian::Diagonal(entries)) = part.hessian() {
        sum.curvature = entries.common().map(|entry| factor * factor * entry);
    }
    (!part.is_linear()).then_some(sum)
}

/// The sum of `parts`, which have a prox together, on a W of this `width`.
fn penalty<'p, T: Real>(
    parts: &[Part<'p, T>],
    mut chain: Chain<'p, T>,
    [length, width]: [usize; 2],
) -> Penalty<'p> {
    let ramps = parts.iter().map(|part| match part.form() {
        Some(Form::Ramps(ramps)) if !part.is_composed() => Some(ramps),
        _ => None,
    });
    let ramps = ramps.collect::<Option<Vec<_>>>();
    if let Some(net) = ramps.and_then(|ramps| Net::of_ramps(&ramps.concat(), length)) {
        return Penalty::net(net);
    }
    let coupling = match chain.groups(length) {
        _ if chain.is_separable() => Coupling::None,
        Some(labels)
            if labels.chunks(width).all(|row| row.iter().all(|&label| label == row[0])) =>
        {
            Coupling::Groups(labels.into_iter().step_by(width).collect())
        }
        _ => Coupling::All,
    };
    let zeros = || vec![T::default(); length];
    let (mut point, mut metric) = (zeros(), Metric(chain.is_separable().then(zeros)));
    let ties = vec![1.0; if chain.is_separable() { 0 } else { length / width }];
    let prox = move |v: &mut [f64], steps: &[f64], rows: Option<&[usize]>| {
        let step = steps[rows.map_or(0, |rows| rows[0] * width)];
        metric.0.iter_mut().for_each(|factors: &mut Vec<T>| {
            factors
                .iter_mut()
                .zip(steps)
                .for_each(|(factor, own)| *factor = T::from_f64(own / step));
        });
        array::convert(&mut point, v);
        chain.prox(&mut point, step, &metric)?;
        array::convert(v, &point);
        Ok(())
    };
    let is_convex = parts.iter().all(|part| part.properties.convex);
    Penalty { net: Net::ZERO, other: Some(Box::new(prox)), coupling, ties, is_convex }
}

pub struct OnTerms<'p, T: Real> {
    passes: Passes<'p>,
    failure: Failure,
    loss: Part<'p, T>,
    /// The other terms, unless their gradients are all that a certificate needs.
    rest: Option<Chain<'p, T>>,
    metric: Metric<T>,
    buffers: [Vec<T>; 3],
}

impl<'p, T: Real> OnTerms<'p, T> {
    pub fn start(
        method: Method,
        structure: &Structure<'p, T>,
        options: &MethodOptions,
        (start, seed): (&[T], u64),
    ) -> Started<'p, T> {
        let (failure, length) = (Failure::default(), start.len());
        let sums = structure.parts.iter().filter_map(|&p| Some((p, row_sum(p, method, &failure)?)));
        // Noise makes a stochastic gradient of any gradient.
        let whole = || {
            let smooth = structure.parts.iter().filter(|p| p.is_smooth() && !p.is_composed());
            let &part = options.noise.and(smooth.min_by_key(|part| part.has_prox()))?;
            Some((part, OwnTerms::sum(part, &failure)?))
        };
        let Some((loss, sum)) =
            sums.max_by_key(|(_, sum)| (sum.is_smooth, sum.rows())).or_else(whole)
        else {
            let own = if method.reads_columns() { "" } else { ", or a FiniteSum" };
            let reason = format!("no term is a sum of losses over the rows of a matrix{own}");
            return Err(Refusal::Unfit(reason));
        };
        if !(sum.is_smooth || method.is_noisy()) {
            return Err(structure.refuse(loss, "has no gradient"));
        }
        let rest = structure.split(|part| part.index != loss.index).0;
        let chain = || {
            Chain::of(&rest, length).map_err(|part| {
                structure.refuse(part, "has no prox together with the other penalties")
            })
        };
        let penalty = penalty(&rest, chain()?, [length, sum.outputs]);
        let x = match loss.has_domain() {
            true => array::converted(
                &SmoothSum::new(vec![loss], length).finite_start(structure, start)?.x,
            ),
            false => array::converted(start),
        };
        let passes = Passes::new(method, options, (sum, penalty), x, seed)?;
        let rest = Some(chain()?).filter(|_| !rest.iter().all(|part| part.is_smooth()));
        let metric = Metric(rest.iter().any(Chain::is_separable).then(|| structure.zeros()));
        let buffers = [length, length, loss.length].map(|length| vec![T::default(); length]);
        Ok(Box::new(Self { passes, failure, loss, rest, metric, buffers }))
    }
}

impl<T: Real> Iteration<T> for OnTerms<'_, T> {
    fn step(&mut self, watch: &Watch) -> Result<Step> {
        let step = self.passes.pass(watch);
        self.failure.lock().unwrap_or_else(PoisonError::into_inner).take().map_or(step, Err)
    }

    /// A proximal gradient step from the point reveals the penalties' subgradients.
    fn offer(&mut self, candidate: &mut Candidate<T>) -> Result<()> {
        array::convert(&mut candidate.x, self.passes.point());
        if !array::max_norm(&candidate.x).is_finite() {
            return Ok(());
        }
        let [before, after, image] = &mut self.buffers;
        let (loss, steps) = (self.loss, self.passes.steps());
        if self.rest.is_some() || !loss.is_smooth() {
            let image = loss.image(&candidate.x, image)?;
            loss.subgradient(image, &mut candidate.duals[loss.index])?;
            candidate.offered[loss.index] = !loss.is_smooth();
        }
        let (Some(rest), Some(steps)) = (&mut self.rest, steps) else {
            return Ok(());
        };
        let (step, width) = (steps[0], before.len() / steps.len());
        for (factors, own) in
            self.metric.0.iter_mut().flat_map(|all| all.chunks_mut(width)).zip(steps)
        {
            factors.fill(T::from_f64(own / step));
        }
        let gradient = loss.pulled_back(&candidate.duals[loss.index], after)?;
        self.metric.advance(before, &candidate.x, -step, gradient);
        array::copy(after, before);
        rest.prox(after, step, &self.metric)?;
        self.metric.update(before, [after; 2], move |v, [p, _], f| (v - p) / (step * f));
        rest.offer(after, before, candidate)
    }
}
