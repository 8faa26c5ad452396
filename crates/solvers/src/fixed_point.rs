//! Iterations whose step is the caller's: any map T, or the minimizer of a majorant.
//!
//! Nothing but the map is known, so the residual is ‖Tx − x‖. It must be small beside both x and
//! the first such step, since a map that moves slowly has not thereby converged.

use fenchel_core::{Certificate, Error, Pace, Result, Solution, Solver, Status, Step, Watch};
use fenchel_kernels::{Real, array, memory, threads};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::splitting::Anderson;
use crate::{Method, Settings};

/// out ← Tx
pub type Map<'a, T> = &'a (dyn Fn(&[T], &mut [T]) -> Result<()> + Sync);
/// The value of an objective.
pub type Objective<'a, T> = &'a (dyn Fn(&[T]) -> Result<f64> + Sync);

const OPTIONS: &[&str] = &["relaxation", "acceleration", "memory", "blocks", "block_probability"];
const DEFAULT_MEMORY: usize = 10;

/// Finds x = Tx from [`Settings::start`], by x ← x + λ(Tx − x) (Krasnosel'skii and Mann).
///
/// With no options λ is ½, which suits any T that does not expand distances, and Anderson's method
/// accelerates it. A given `relaxation` is the plain iteration. With `blocks`, each of that many
/// equal pieces of x is updated with chance `block_probability` (Combettes and Pesquet, 2015).
pub fn fixed_point<T: Real>(map: Map<T>, settings: &Settings<T>) -> Result<Solution<T>> {
    settings.options.check("fixed_point", OPTIONS)?;
    Repeated::solve(map, None, settings)
}

/// Repeats `step`, which minimizes a majorant of `objective`, from [`Settings::start`]. A step that
/// raises the objective is an error: then it is no majorant.
pub fn majorize_minimize<T: Real>(
    objective: Objective<T>,
    step: Map<T>,
    settings: &Settings<T>,
) -> Result<Solution<T>> {
    settings.options.check("majorize_minimize", &[])?;
    Repeated::solve(step, Some(objective), settings)
}

struct Repeated<'a, T> {
    map: Map<'a, T>,
    objective: Option<Objective<'a, T>>,
    relaxation: f64,
    anderson: Option<Anderson<T>>,
    /// The length of a block, and its chance of an update.
    lottery: Option<(usize, f64, Xoshiro256PlusPlus)>,
    x: Vec<T>,
    /// Tx
    image: Vec<T>,
    certificate: Certificate,
    /// The first ‖Tx − x‖, and the size of the first objective.
    first: Option<(f64, f64)>,
    count: usize,
    /// The finite point with the least residual.
    best: (Vec<T>, Certificate),
    has_diverged: bool,
}

impl<'a, T: Real> Repeated<'a, T> {
    fn solve(
        map: Map<'a, T>,
        objective: Option<Objective<'a, T>>,
        settings: &Settings<T>,
    ) -> Result<Solution<T>> {
        let (options, watch) = (&settings.options, settings.control.start()?);
        let start = settings
            .start
            .filter(|start| !start.is_empty())
            .ok_or_else(|| Error::invalid("x0", "must be given, with at least one entry"))?;
        settings.check_start(start.len())?;
        if settings.method != Method::Auto {
            return Err(Error::invalid("method", "the caller's own step is the method"));
        }
        let is_random = options.blocks.is_some() || options.block_probability.is_some();
        let is_plain = objective.is_some() || options.relaxation.is_some() || is_random;
        let accelerates = options.acceleration.unwrap_or(!is_plain || options.memory.is_some());
        if accelerates && is_random {
            return Err(Error::invalid(
                "options",
                "acceleration and random blocks exclude each other",
            ));
        }
        let nothing = Certificate::from_residual(f64::NAN, f64::INFINITY);
        let mut solver = Self {
            map,
            objective,
            relaxation: options.relaxation.unwrap_or(if objective.is_some() { 1.0 } else { 0.5 }),
            anderson: accelerates
                .then(|| Anderson::new(options.memory.unwrap_or(DEFAULT_MEMORY), start.len())),
            lottery: is_random.then(|| {
                let rng = Xoshiro256PlusPlus::seed_from_u64(settings.control.seed);
                (
                    start.len().div_ceil(options.blocks.unwrap_or(start.len())),
                    options.block_probability.unwrap_or(0.5),
                    rng,
                )
            }),
            x: start.to_vec(),
            image: memory::zeros(start.len()),
            certificate: nothing,
            first: None,
            count: 0,
            best: (start.to_vec(), nothing),
            has_diverged: false,
        };
        threads::install(settings.control.threads, start.len(), || {
            solver.evaluate()?;
            if solver.has_diverged {
                return Err(Error::invalid("x0", "the step or the objective is not finite there"));
            }
            settings.drive(&mut solver, &watch)
        })
    }

    /// Applies the map at x, and certifies x.
    fn evaluate(&mut self) -> Result<()> {
        (self.map)(&self.x, &mut self.image)?;
        // A jump may leave the map's domain.
        let is_outside = !array::max_norm(&self.image).is_finite();
        if is_outside && self.anderson.as_mut().is_some_and(|anderson| anderson.undo(&mut self.x)) {
            (self.map)(&self.x, &mut self.image)?;
        }
        let value = self.objective.map_or(Ok(f64::NAN), |objective| objective(&self.x))?;
        let (moved, size) = (
            array::distance(&self.x, &self.image),
            array::norm(&self.x).max(array::norm(&self.image)),
        );
        self.has_diverged =
            !(moved + size).is_finite() || (self.objective.is_some() && !value.is_finite());
        let (first, scale) = *self.first.get_or_insert((moved, value.abs()));
        let before = self.certificate.objective;
        if value > before + 1e3 * T::EPSILON * before.abs().max(scale) {
            let reason = format!(
                "raised the objective from {before:e} to {value:e} in iteration {}, so it minimizes no majorant",
                self.count
            );
            return Err(Error::invalid("step", reason));
        }
        // A start at the answer, or an answer at zero, leaves only one of the two to go by.
        let reference = size.min(first).max(T::EPSILON.cbrt() * size.max(first));
        self.certificate =
            Certificate::from_residual(value, if moved == 0.0 { 0.0 } else { moved / reference });
        if !self.has_diverged
            && (self.objective.is_some() || self.certificate.residual <= self.best.1.residual)
        {
            array::copy(&mut self.best.0, &self.x);
            self.best.1 = self.certificate;
        }
        Ok(())
    }
}

impl<T: Real> Solver<T> for Repeated<'_, T> {
    fn name(&self) -> &'static str {
        if self.objective.is_some() { "majorize-minimize" } else { "fixed-point" }
    }

    fn step(&mut self, _: &Watch) -> Result<Step> {
        let relaxation = self.relaxation;
        let length = self.lottery.as_ref().map_or(self.x.len(), |&(length, ..)| length);
        for (x, image) in self.x.chunks_mut(length).zip(self.image.chunks(length)) {
            if self.lottery.as_mut().is_none_or(|(_, chance, rng)| rng.random_bool(*chance)) {
                array::update(x, [image], move |x, [image]| {
                    (1.0 - relaxation) * x + relaxation * image
                });
            }
        }
        if let Some(anderson) = &mut self.anderson {
            std::mem::swap(&mut anderson.state, &mut self.x);
            anderson.advance();
            std::mem::swap(&mut anderson.state, &mut self.x);
        }
        self.count += 1;
        self.evaluate()?;
        Ok(Step::Continue)
    }

    fn certificate(&self) -> Certificate {
        self.certificate
    }

    fn conclude(&mut self, status: Status, watch: &Watch) -> Result<Status> {
        if self.has_diverged || !watch.control.runs_to_limit() {
            (self.x, self.certificate) = self.best.clone();
        }
        Ok(status)
    }

    fn pace(&self) -> Pace {
        Pace::FirstOrder
    }

    fn has_diverged(&self) -> bool {
        self.has_diverged
    }

    fn point(&self) -> Vec<T> {
        self.x.clone()
    }
}
