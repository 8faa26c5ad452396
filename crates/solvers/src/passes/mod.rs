//! What the methods that work in passes over a matrix share. They minimize
//!
//! Σᵢ fᵢ(aᵢᵀW) + g(W)
//!
//! by rows (`stochastic`) or by columns (`coordinate`), in `f64`, and know nothing of
//! terms or estimators: an adaptor offers their points to a certificate.

mod curvature;
mod penalty;
mod sampler;
mod shared;
mod sum;
mod terms;

use fenchel_core::{Error, Result, Status, Step, Watch};
use fenchel_kernels::{Order, vector};
use rand::{RngExt, SeedableRng};

use self::curvature::{Curvatures, Safeguard};
pub use self::penalty::{Coupling, Net, Penalty, shrink, threshold};
pub use self::sampler::{AHEAD, Draw, Draws, Sampler};
pub use self::shared::{Shared, delay_factor, share_out};
pub use self::sum::{RowSum, per_poll, poll};
pub use self::terms::{Failure, OnTerms, row_sum};
use crate::coordinate::{Arock, CoordinateDescent};
use crate::iteration::Refusal;
use crate::stochastic::{Hogwild, Stochastic};
use crate::{Method, MethodOptions};

pub type Rng = rand_xoshiro::Xoshiro256PlusPlus;

/// Without a limit, a method whose noise never fades stalls after so many passes and rows.
const MOST_NOISY: (usize, usize) = (1000, 100_000);

/// A method's state, for steps that rest on one set of curvatures.
pub trait Engine {
    /// Makes one pass, or less if the `watch` says so, and writes the point to `x`.
    fn pass(&mut self, sum: &RowSum, g: &mut Penalty, x: &mut [f64], watch: &Watch) -> Result<()>;

    /// The first step on each row of W.
    fn steps(&self) -> &[f64];
}

/// What an [`Engine`] is made from.
pub struct Setup<'s> {
    pub method: Method,
    pub options: &'s MethodOptions,
    pub sum: &'s RowSum<'s>,
    pub penalty: &'s Penalty<'s>,
    pub curvatures: &'s Curvatures,
    pub start: &'s [f64],
    /// The passes that earlier engines have made.
    pub passes: usize,
    pub watch: &'s Watch<'s>,
}

impl Setup<'_> {
    /// The diagonal of a bound on the loss's Hessian, with an entry for each column.
    pub fn diagonal(&self) -> Result<Vec<f64>> {
        let diagonal = self.sum.column_squares(&self.curvatures.rows, self.watch)?;
        if !vector::sum(&diagonal).is_finite() {
            let reason = "its curvature overflows or is NaN; rescale the data, or start elsewhere";
            return Err(Error::invalid("objective", reason));
        }
        Ok(diagonal)
    }
}

/// The inverse of each curvature. One that vanishes gets the largest of the others.
pub fn inverted(mut curvatures: Vec<f64>) -> Vec<f64> {
    let least = curvatures.iter().copied().filter(|h| h.is_normal()).reduce(f64::min);
    curvatures.iter_mut().for_each(|h| *h = 1.0 / h.max(least.unwrap_or(1.0)));
    curvatures
}

/// A method at work. Whatever reads the matrix waits for the first pass, which can be interrupted.
pub struct Passes<'a> {
    method: Method,
    options: MethodOptions,
    sum: RowSum<'a>,
    penalty: Penalty<'a>,
    x: Vec<f64>,
    count: usize,
    rng: Rng,
    running: Option<Running>,
}

struct Running {
    engine: Box<dyn Engine>,
    curvatures: Curvatures,
    safeguard: Option<Safeguard>,
}

impl<'a> Passes<'a> {
    /// `method` at the point `x`, if it applies.
    pub fn new(
        method: Method,
        options: &MethodOptions,
        (sum, penalty): (RowSum<'a>, Penalty<'a>),
        mut x: Vec<f64>,
        seed: u64,
    ) -> Result<Self, Refusal> {
        let fault = match method {
            _ if !(sum.is_smooth || method.is_noisy()) => "the loss has no gradient",
            _ if sum.rows() == 0 => "the loss has no rows",
            _ if sum.rows().max(sum.columns()) > u32::MAX as usize => {
                "a side of the matrix is 2³² or more"
            }
            Method::Hogwild | Method::Arock if penalty.other.is_some() => {
                "it takes no penalty but l1, l2 and bounds"
            }
            Method::Cd | Method::ParallelCd if penalty.coupling == Coupling::All => {
                "the penalty is not a sum over entries or groups"
            }
            _ => "",
        };
        if !fault.is_empty() {
            return Err(Refusal::Unfit(fault.into()));
        }
        if !(method.is_noisy() || method.reads_columns() || table_fits(&sum)) {
            let reason =
                format!("{method} stores a gradient for each term, and those do not fit in memory");
            return Err(Error::invalid("method", reason).into());
        }
        let mut rng = Rng::seed_from_u64(options.seed.unwrap_or(seed));
        // A saddle would be certified as stationary before the first step.
        if let Some(noise) = options.noise {
            perturb(&mut x, |_| noise * options.step.unwrap_or(1e-3), &mut rng);
        }
        let (method, options) =
            if sum.is_dense() { serial(method, options) } else { (method, options.clone()) };
        Ok(Self { method, options, sum, penalty, x, count: 0, rng, running: None })
    }

    pub fn point(&self) -> &[f64] {
        &self.x
    }

    /// The step on each row of W, once there has been a pass.
    pub fn steps(&self) -> Option<&[f64]> {
        self.running.as_ref().map(|running| running.engine.steps())
    }

    /// One iteration. The time limit ends it early, at a sound point.
    pub fn pass(&mut self, watch: &Watch) -> Result<Step> {
        match self.advance(watch) {
            Err(Error::Cancelled) if !watch.is_cancelled() => {}
            outcome => outcome?,
        }
        self.count += 1;
        let is_spent = self.count >= MOST_NOISY.0 && self.count * self.sum.rows() >= MOST_NOISY.1;
        let is_noisy = self.method.is_noisy() || self.options.noise.is_some();
        Ok(if is_noisy && is_spent && !watch.control.is_limited() {
            Step::Finish(Status::Stalled)
        } else {
            Step::Continue
        })
    }

    fn advance(&mut self, watch: &Watch) -> Result<()> {
        let mut running = self.running.take().map_or_else(|| self.begin(watch), Ok)?;
        let Running { engine, curvatures, safeguard } = &mut running;
        let outcome =
            engine.pass(&self.sum, &mut self.penalty, &mut self.x, watch).and_then(|()| {
                if let Some(safeguard) = safeguard
                    && safeguard.review(&self.sum, &mut self.x, curvatures, watch)?
                {
                    *engine = self.engine(curvatures, watch)?;
                }
                Ok(())
            });
        self.running = Some(running);
        outcome
    }

    fn begin(&mut self, watch: &Watch) -> Result<Running> {
        let order = if self.method.reads_columns() { Order::ColumnMajor } else { Order::RowMajor };
        self.sum.arrange(order, watch)?;
        let (curvatures, safeguard) = match self.options.step {
            Some(_) if order == Order::RowMajor => (Curvatures::nominal(&self.sum), None),
            _ => Curvatures::at(&self.sum, &self.x, watch)?,
        };
        Ok(Running { engine: self.engine(&curvatures, watch)?, curvatures, safeguard })
    }

    fn engine(&mut self, curvatures: &Curvatures, watch: &Watch) -> Result<Box<dyn Engine>> {
        let rng = Rng::from_rng(&mut self.rng);
        let Self { method, options, sum, penalty, x, count, .. } = &*self;
        let (method, passes) = (*method, *count);
        let setup = Setup { method, options, sum, penalty, curvatures, start: x, passes, watch };
        Ok(match method {
            Method::Cd | Method::ParallelCd => Box::new(CoordinateDescent::new(&setup, rng)?),
            Method::Arock => Box::new(Arock::new(&setup, rng)?),
            Method::Hogwild => Box::new(Hogwild::new(&setup, rng)?),
            _ => Box::new(Stochastic::new(&setup, rng)?),
        })
    }
}

/// A lock-free method's iteration without delay. On dense data its threads would wait for each other
/// at every entry, and the delay would shorten the steps by as much as the threads gain.
fn serial(method: Method, options: &MethodOptions) -> (Method, MethodOptions) {
    let mut options = options.clone();
    let method = match method {
        Method::Hogwild => Method::Sgd,
        Method::Arock => {
            options.block_count = Some(1);
            options.damping = Some(options.step.take().map_or(1.0, f64::recip));
            Method::ParallelCd
        }
        other => other,
    };
    (method, options)
}

fn table_fits(sum: &RowSum) -> bool {
    let length = sum.rows().checked_mul(sum.outputs);
    length.is_some_and(|length| Vec::<f64>::new().try_reserve_exact(length).is_ok())
}

/// Adds to each entry j a uniform random number whose standard deviation is `size(j)`.
pub fn perturb(x: &mut [f64], size: impl Fn(usize) -> f64, rng: &mut Rng) {
    for (j, x) in x.iter_mut().enumerate() {
        *x += size(j) * 12f64.sqrt() * (rng.random::<f64>() - 0.5);
    }
}
