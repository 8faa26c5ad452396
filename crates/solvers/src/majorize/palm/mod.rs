//! Minimizes H(x₁, …, xₘ) + Σ gᵢ(xᵢ), where H is smooth and each gᵢ has a prox. None need be convex.
//! A sweep takes a proximal gradient step on each block in turn (Bolte, Sabach and Teboulle, 2014),
//! in a metric Mᵢ under which the step minimizes a majorant (Chouzenoux, Pesquet and Repetti, 2016):
//!
//! y = x + β(x − x⁻),  xᵢ⁺ = prox of gᵢ in Mᵢ at yᵢ − Mᵢ⁻¹∇ᵢH(x₁⁺, …, xᵢ₋₁⁺, yᵢ, …, yₘ)
//!
//! The inertia β moves all blocks at once, so that it can follow a valley that none could follow
//! alone. A sweep in which it raises the objective is taken again without.

mod block;
mod stationarity;

use fenchel_core::{
    Certificate, Control, Error, Pace, Problem, Result, Solution, Solver, Status, Step, Watch,
};
use fenchel_kernels::{array, threads};

use self::block::{Coupling, Stepper};
use self::stationarity::{Gauge, Level};
use crate::parts::Structure;
use crate::{Map, Method, Objective, Settings, checks};

/// A fall of the objective by this many times its first size shows that it has no minimizer.
const BOTTOMLESS: f64 = 1e100;
/// Without a limit, a point that fails its audit may gain next to nothing for so many sweeps.
const LONGEST_CRAWL: usize = 5000;
const CRAWL: &str = "the steps have become tiny, but a slope remains: start nearer the scale of the data, or give metrics";

/// One block of variables. Its maps read all blocks, one after another, and write `length` entries.
#[derive(Clone)]
pub struct Block<'a> {
    /// The number of its entries.
    pub length: usize,
    /// The gradient of the coupling with respect to it.
    pub gradient: Map<'a, f64>,
    /// Terms on it alone, which have a prox together.
    pub penalty: Option<Problem<'a, f64>>,
    /// The diagonal of a bound on the coupling's Hessian in this block: the inverse of each entry's
    /// step. Without one, a common step is found by backtracking.
    pub metric: Option<Map<'a, f64>>,
}

/// Minimizes a smooth `coupling` of `blocks` plus their penalties, by proximal alternating
/// linearized minimization. [`Settings::start`] and the solution hold the blocks one after another.
///
/// The objective falls at each step, and `converged` means a stationary point. The one option is
/// `acceleration`, by inertia, which is on unless a block has a metric.
pub fn palm(
    coupling: Objective<f64>,
    blocks: &[Block],
    settings: &Settings<f64>,
) -> Result<Solution<f64>> {
    settings.options.check("palm", &["acceleration"])?;
    if settings.method != Method::Auto {
        return Err(Error::invalid("method", "a coupling of blocks is solved by palm"));
    }
    let is_empty = blocks.is_empty() || blocks.iter().any(|block| block.length == 0);
    let start = (settings.start.filter(|_| !is_empty))
        .ok_or_else(|| Error::invalid("x0", "must be given, with entries in every block"))?;
    settings.check_start(blocks.iter().map(|block| block.length).sum())?;
    let watch = settings.control.start()?;
    threads::install(settings.control.threads, 8 * start.len(), || {
        let mut solver = Palm::new(coupling, blocks, start, settings)?;
        let solution = settings.drive(&mut solver, &watch)?;
        Ok(Solution { reason: solver.fault, ..solution })
    })
}

struct Palm<'a> {
    blocks: Vec<Stepper<'a>>,
    gauge: Gauge,
    previous: Vec<f64>,
    now: Coupling<'a>,
    trial: Coupling<'a>,
    objective: f64,
    first_objective: f64,
    /// The change in the objective over the last sweep.
    rise: f64,
    residual: f64,
    has_inertia: bool,
    is_observed: bool,
    /// The sweeps so far, and those since inertia last started afresh.
    count: usize,
    streak: usize,
    /// The sweep, the objective and the residual at the last failed audit that showed a gain.
    gained: Option<(usize, f64, f64)>,
    /// Why it has stalled.
    fault: String,
}

impl<'a> Palm<'a> {
    fn new(
        function: Objective<'a, f64>,
        given: &'a [Block<'a>],
        start: &[f64],
        settings: &Settings<f64>,
    ) -> Result<Self> {
        let (mut blocks, mut x, mut end) = (Vec::new(), start.to_vec(), 0);
        for (index, block) in given.iter().enumerate() {
            let structure = block.penalty.as_ref().map(|terms| Structure::new(terms, None));
            if let Some(structure) = &structure {
                checks::check_operators(structure, settings.control.seed)?;
                checks::check_bounds(structure)?;
            }
            blocks.push(Stepper::new(index, block, structure, end, &mut x)?);
            end += block.length;
        }
        let now = Coupling { function, value: function(&x)?, x, noise: 0.0 };
        if !now.value.is_finite() {
            return Err(Error::invalid("x0", format!("the coupling is {} there", now.value)));
        }
        let mut gauge = Gauge::new(&blocks, settings.control.seed);
        // Until a prox has revealed a subgradient, a penalized point cannot pass.
        let residual = match given.iter().any(|block| block.penalty.is_some()) {
            true => gauge.measure(&blocks, &now.x, true).map(|_| 1.0)?,
            false => {
                let level = Level { value: now.value, rise: 0.0 };
                gauge.audit(&blocks, &now.x, level, settings.control.tol)?
            }
        };
        for (k, block) in blocks.iter_mut().enumerate() {
            block.curvature = gauge.curvature(k, &now.x[block.place.clone()]);
        }
        let objective = now.value + blocks.iter().map(|block| block.penalty).sum::<f64>();
        let is_tuned = given.iter().all(|block| block.metric.is_none());
        Ok(Self {
            // Only the objective's value can vouch for inertia.
            has_inertia: settings.options.acceleration.unwrap_or(is_tuned) && !objective.is_nan(),
            is_observed: settings.is_observed(),
            rise: 0.0,
            residual,
            blocks,
            gauge,
            previous: now.x.clone(),
            trial: now.clone(),
            now,
            objective,
            first_objective: objective,
            count: 0,
            streak: 0,
            gained: None,
            fault: String::new(),
        })
    }

    /// Steps on every block. Returns the objective at the trial point, if there is one to keep.
    fn sweep(&mut self, inertia: f64) -> Result<Option<f64>> {
        let Self { trial, now, .. } = self;
        let terms = self.gauge.size_of_terms(&self.blocks, &now.x) + now.value.abs();
        trial.noise = 64.0 * f64::EPSILON * terms;
        array::assign(&mut trial.x, [&now.x, &self.previous], move |[x, previous]| {
            x + inertia * (x - previous)
        });
        trial.value = if inertia > 0.0 { (trial.function)(&trial.x)? } else { now.value };
        if !trial.value.is_finite() {
            return Ok(None);
        }
        let (mut penalties, mut slope) = (0.0, 0.0);
        for block in &mut self.blocks {
            if !block.step(trial, inertia > 0.0)? {
                if inertia == 0.0 {
                    self.fault = format!(
                        "the gradient of block {} does not fit the coupling: it is wrong, or the coupling is not smooth",
                        block.index
                    );
                }
                return Ok(None);
            }
            penalties += block.penalty;
            slope += block.slope(&trial.x, &now.x);
        }
        let objective = trial.value + penalties;
        let rise = objective - self.objective;
        let noise = trial.noise + 64.0 * f64::EPSILON * self.objective.abs();
        if inertia > 0.0 {
            // Where rounding hides the change, the slope along the move still shows it.
            let falls = if rise.abs() > noise { rise < 0.0 } else { slope <= 0.0 };
            return Ok(falls.then_some(objective));
        }
        if rise > 1e3 * noise + 1e3 * f64::EPSILON * self.first_objective.abs() {
            let reason = format!(
                "sweep {} raised the objective from {:e} to {objective:e}, so a prox does not fit its value",
                self.count + 1,
                self.objective
            );
            return Err(Error::invalid("penalties", reason));
        }
        Ok(Some(objective))
    }

    /// Finds the residual. Unless it may meet `tol`, the one that the steps suggest will do.
    fn certify(&mut self, control: &Control) -> Result<Step> {
        let tol = control.tol;
        let (gauge, blocks, x) = (&mut self.gauge, &self.blocks, &self.now.x);
        let is_due = self.count.is_power_of_two();
        self.residual = gauge.estimate(blocks, x, self.now.value);
        if self.residual > tol && (is_due || self.is_observed) {
            self.residual = gauge.measure(blocks, x, is_due)?;
        }
        if self.residual > tol {
            return Ok(Step::Continue);
        }
        self.audit(tol)?;
        if self.residual <= tol || control.is_limited() || !self.crawls() {
            return Ok(Step::Continue);
        }
        self.fault = CRAWL.into();
        Ok(Step::Finish(Status::Stalled))
    }

    /// Whether the objective has long failed to lose a thousandth, and the residual to halve.
    fn crawls(&mut self) -> bool {
        let is_matched = |&(_, objective, residual): &(usize, f64, f64)| {
            self.objective >= objective - 1e-3 * objective.abs() && self.residual >= 0.5 * residual
        };
        let now = (self.count, self.objective, self.residual);
        self.gained = self.gained.filter(is_matched);
        self.count - self.gained.get_or_insert(now).0 >= LONGEST_CRAWL
    }

    fn audit(&mut self, tol: f64) -> Result<()> {
        let level = Level { value: self.now.value, rise: self.rise };
        self.residual = self.gauge.audit(&self.blocks, &self.now.x, level, tol)?;
        Ok(())
    }
}

impl Solver<f64> for Palm<'_> {
    fn name(&self) -> &'static str {
        "palm"
    }

    fn step(&mut self, watch: &Watch) -> Result<Step> {
        let streak = if self.has_inertia { self.streak as f64 } else { 0.0 };
        let mut objective = self.sweep(streak / (streak + 3.0))?;
        if objective.is_none() && streak > 0.0 {
            (objective, self.streak) = (self.sweep(0.0)?, 0);
        }
        let Some(objective) = objective else {
            return Ok(Step::Finish(Status::Stalled));
        };
        if objective == f64::NEG_INFINITY || self.trial.value == f64::NEG_INFINITY {
            return Ok(Step::Finish(Status::Unbounded));
        }
        std::mem::swap(&mut self.previous, &mut self.now.x);
        std::mem::swap(&mut self.now, &mut self.trial);
        self.blocks.iter_mut().for_each(Stepper::accept);
        self.rise = objective - self.objective;
        (self.objective, self.count, self.streak) = (objective, self.count + 1, self.streak + 1);
        if objective < -BOTTOMLESS * (1.0 + self.first_objective.abs()) {
            return Ok(Step::Finish(Status::Unbounded));
        }
        self.certify(&watch.control)
    }

    fn certificate(&self) -> Certificate {
        Certificate::from_residual(self.objective, self.residual)
    }

    fn conclude(&mut self, status: Status, watch: &Watch) -> Result<Status> {
        if self.count > 0 && status != Status::Unbounded {
            self.audit(watch.control.tol)?;
        }
        Ok(status)
    }

    fn pace(&self) -> Pace {
        Pace::FirstOrder
    }

    fn has_diverged(&self) -> bool {
        false
    }

    fn point(&self) -> Vec<f64> {
        self.now.x.clone()
    }
}
