//! A ramp loss under a ridge penalty, by coordinate ascent on the dual (Hsieh et al. 2008).
//!
//! The free intercept asks that the dual variables sum to zero. It is that constraint's multiplier,
//! in an augmented Lagrangian, and moves after every sweep.

mod sweep;

use fenchel_core::{Bend, Certificate, Pace, Result, Solver, Status, Step, Watch};
use fenchel_kernels::Order;
use rand::SeedableRng;
use sweep::{Rows, State};

use super::Family;
use super::best::Best;
use super::curvature::Curvature;
use super::multipliers::Multipliers;
use crate::Method;
use crate::specialized::linear::{LinearSolver, Rng, Start, gram_bytes};
use crate::specialized::penalty::Regularizer;

/// The work between two certificates, in sweeps over all rows.
const MOST_SWEEPS: usize = 16;

pub struct DualAscent<'a> {
    family: Family<'a>,
    rows: Option<Rows<'a>>,
    state: Option<State>,
    /// The dual variables and the intercept that the next state starts from.
    warm: Option<(Vec<f64>, f64)>,
    best: Best,
    scale: f64,
    /// A sweep's estimate of the gap, beside the gap.
    pessimism: f64,
    /// The work done under this penalty, and whether a Newton method may take over.
    work: usize,
    may_yield: bool,
    successor: Option<Box<dyn LinearSolver<'a> + 'a>>,
    rng: Rng,
}

impl Family<'_> {
    /// Whether the dual has a box for each row, and no constraint but the intercept's.
    pub(super) fn has_simple_dual(&self) -> bool {
        let matrix = self.design.matrix();
        let has_rows = matrix.is_sparse()
            || matrix.order() == Order::RowMajor
            || 8 * matrix.stored() <= self.spare_bytes;
        self.outputs() == 1 && self.loss.ramp_at(0).is_some() && self.is_all_ridge() && has_rows
    }

    /// The work of a dual sweep over all rows.
    pub(super) fn dual_sweep_work(&self) -> usize {
        3 * self.design.columns().work() + 100 * self.rows()
    }

    /// The work that Newton's method is expected to take on a ramp loss.
    pub(super) fn newton_work(&self) -> usize {
        let (columns, steps) =
            (self.design.columns(), if self.loss.bend() == Bend::Kinked { 40 } else { 6 });
        let (count, iterative) = (columns.count(), 100 * columns.work());
        let fits = gram_bytes(count, count) <= self.spare_bytes && !columns.matrix().is_csr();
        let direct =
            if fits { columns.gram_work(self.rows(), 0) + count.pow(3) / 24 } else { iterative };
        steps * (direct.min(iterative) + 2 * columns.work() + 60 * self.rows())
    }
}

impl<'a> DualAscent<'a> {
    pub fn new(family: Family<'a>, x: &[f64], may_yield: bool, seed: u64) -> Result<Self> {
        let (best, scale, rng) = (family.best_at(x)?, family.scale(), Rng::seed_from_u64(seed));
        Ok(Self {
            family,
            rows: None,
            state: None,
            warm: None,
            best,
            scale,
            pessimism: 1.0,
            work: 0,
            may_yield,
            successor: None,
            rng,
        })
    }

    /// Sweeps until the gap seems to have fallen far enough, and then certifies. Returns the work.
    fn ascend(&mut self, watch: &Watch) -> Result<usize> {
        let family = self.family;
        let rows = match &mut self.rows {
            Some(rows) => rows,
            None => self.rows.insert(Rows::new(&family, watch)?),
        };
        let (certificate, mut work) = (self.best.certificate, 0);
        let (goal, mut estimate) =
            (0.6 * self.pessimism * certificate.target(watch.control.tol), 0.0);
        let state = rows.with(|rows| {
            let mut state =
                self.state.take().unwrap_or_else(|| State::new(&family, rows, self.warm.take()));
            while work < MOST_SWEEPS * family.dual_sweep_work() && !watch.should_stop() {
                work += 1000 + family.dual_sweep_work() / family.rows() * state.active();
                estimate = state.sweep((rows, &rows.matrix().transpose()), &mut self.rng, watch);
                if estimate <= goal {
                    break;
                }
            }
            state
        });
        let state = self.state.insert(state);
        watch.check()?;

        let x = state.point(&family);
        let mut point = family.point_at(&x)?;
        state.write_dual(&mut point.slopes);
        let room = || Curvature::of_diagonal(family.loss, state.room(family.rows()));
        let verdict = family.judge_dual(&point, self.scale, &room, watch)?;
        self.best.offer(verdict.certificate, || x);
        state.wake(&point.z);
        self.pessimism = (estimate / verdict.certificate.gap)
            .max(0.25 * self.pessimism)
            .min(self.pessimism)
            .max(1e-3);
        Ok(work + family.dual_sweep_work() / 2)
    }

    fn hand_over(&mut self, watch: &Watch) -> Result<()> {
        let (family, x) = (self.family, &self.best.x);
        let dual = self.state.take().map(|state| state.into_warm(family.rows()).0);
        self.rows = None;
        self.successor = Some(match family.loss.bend() {
            Bend::Kinked => Box::new(Multipliers::new(family, Method::Auto, x, dual)?),
            _ => family.primal_solver(
                Method::Auto,
                Start { x, gradient: None },
                1,
                watch.control.seed,
            )?,
        });
        Ok(())
    }
}

impl Solver<f64> for DualAscent<'_> {
    fn name(&self) -> &'static str {
        self.successor.as_ref().map_or("cd", |successor| successor.name())
    }

    fn step(&mut self, watch: &Watch) -> Result<Step> {
        if let Some(successor) = &mut self.successor {
            return successor.step(watch);
        }
        let before = self.best.certificate.gap;
        let work = self.ascend(watch)?;
        self.work += work;
        let (now, price) = (self.best.certificate, self.family.newton_work());
        let steps_left = (now.gap / now.target(watch.control.tol.max(1e-15))).ln()
            / (before / now.gap).ln().max(1e-9);
        let is_slow = 4 * self.work > price
            && (steps_left * work as f64 > price as f64 || self.work > 2 * price);
        if self.may_yield
            && (is_slow || now.gap >= before && self.work > price / 16)
            && !now.meets(watch.control.tol)
            && !watch.should_stop()
        {
            self.hand_over(watch)?;
        }
        Ok(Step::Continue)
    }

    fn certificate(&self) -> Certificate {
        self.successor.as_ref().map_or(self.best.certificate, |successor| successor.certificate())
    }

    fn conclude(&mut self, status: Status, watch: &Watch) -> Result<Status> {
        self.successor.as_mut().map_or(Ok(status), |successor| successor.conclude(status, watch))
    }

    fn pace(&self) -> Pace {
        if self.may_yield { Pace::Path } else { Pace::FirstOrder }
    }

    fn point(&self) -> Vec<f64> {
        self.successor.as_ref().map_or_else(|| self.best.x.clone(), |successor| successor.point())
    }
}

impl<'a> LinearSolver<'a> for DualAscent<'a> {
    fn retarget(&mut self, penalty: &'a Regularizer<'a>) -> bool {
        if let Some(successor) = &mut self.successor {
            return successor.retarget(penalty);
        }
        let factor = penalty.ridge().unwrap_or(0.0) / self.family.penalty.ridge().unwrap_or(1.0);
        (self.family.penalty, self.work, self.pessimism) = (penalty, 0, 1.0);
        self.warm =
            self.state.take().map(|state| state.into_warm(self.family.rows())).or(self.warm.take());
        // Under a weaker penalty, smaller dual variables give the same coefficients.
        self.warm.iter_mut().flat_map(|(dual, _)| dual).for_each(|dual| *dual *= factor.min(1.0));
        self.family.has_simple_dual()
            && self.family.best_at(&self.best.x).map(|best| self.best = best).is_ok()
    }
}
