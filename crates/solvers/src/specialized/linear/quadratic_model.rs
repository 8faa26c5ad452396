//! The quadratic model of the loss on the working set, in whichever form is cheaper.
//!
//! Working on the data is rent, and forming the Hessian is a purchase. The model rents until that
//! has cost, or looks set to cost, as much as buying.

use fenchel_core::{Certificate, Watch};
use fenchel_kernels::vector::sum;
use fenchel_kernels::{Columns, WeightedRows};
use rand::SeedableRng;

use super::Rng;
use super::data_model::{DataCache, DataModel, sweep_work};
use super::face_newton::factor_work;
use super::gram_model::{GramModel, gram_bytes};
use super::iterate::Iterate;
use super::subproblem::{Goal, Subproblem};

/// The sweeps that even an easy subproblem takes.
const FEWEST_SWEEPS: usize = 4;
/// A Hessian that takes less work than this is always formed.
const TRIFLING_WORK: usize = 1 << 18;

pub struct QuadraticModel {
    curvatures: Vec<f64>,
    rows: Option<WeightedRows>,
    gram: GramModel,
    cache: DataCache,
    /// Work spent on the data that a Hessian, had it been there, would have saved.
    rent: usize,
    /// The sweeps that a Hessian is expected to save.
    sweeps: usize,
    /// Whether further penalties will follow.
    is_on_path: bool,
    /// Whether the last solve used a Hessian or asked for one. It then has first call on memory.
    wants_hessian: bool,
    /// The memory that the Hessian may take now.
    room: usize,
    rng: Rng,
}

/// How a solve went.
pub struct Effort {
    pub work: usize,
    /// Whether it gave up early, to go on with a Hessian.
    pub gave_up: bool,
}

impl QuadraticModel {
    /// A model for `fits` penalties in turn.
    pub fn new(iterate: &Iterate, fits: usize, seed: u64) -> Self {
        let reuses = if iterate.model.loss.is_quadratic() { fits.div_ceil(2) } else { 1 };
        let mut model = Self {
            curvatures: Vec::new(),
            rows: None,
            gram: GramModel::default(),
            cache: DataCache::default(),
            rent: 0,
            sweeps: FEWEST_SWEEPS * reuses,
            is_on_path: fits > 1,
            wants_hessian: false,
            room: 0,
            rng: Rng::seed_from_u64(seed),
        };
        model.reweigh(iterate);
        model
    }

    pub fn total_curvature(&self) -> f64 {
        sum(&self.curvatures)
    }

    pub fn rows_with_weight(&self) -> usize {
        self.curvatures.iter().filter(|&&curvature| curvature > 0.0).count()
    }

    pub fn has_hessian(&self) -> bool {
        self.gram.size() > 0
    }

    /// Starts afresh if the curvatures have changed.
    pub fn reweigh(&mut self, iterate: &Iterate) {
        if iterate.update_curvatures(&mut self.curvatures, 0.0) {
            (self.rows, self.rent) = (None, 0);
            self.retain(&[]);
        }
    }

    /// Keeps the increasing positions `kept`.
    pub fn retain(&mut self, kept: &[usize]) {
        self.gram.retain(kept);
        self.cache.retain(kept);
    }

    /// Offers `take` the memory that a model on `count` members can do without, and keeps all but
    /// the bytes that it returns.
    pub fn share_memory(
        &mut self,
        iterate: &Iterate,
        count: usize,
        take: impl FnOnce(usize) -> usize,
    ) {
        let spare = iterate.model.spare_bytes;
        let left = spare.checked_sub(hessian_bytes(iterate, count)).filter(|_| self.wants_hessian);
        self.room = spare - take(left.unwrap_or(spare));
    }

    /// Makes a Hessian more attractive, for its accuracy.
    pub fn lean_to_hessian(&mut self) {
        self.sweeps = self.sweeps.saturating_mul(8);
    }

    /// The work of extending the Hessian, and its factor, to all of `columns`.
    fn price(&self, columns: Columns) -> usize {
        let (known, count) = (self.gram.size(), columns.count());
        columns.gram_work(self.curvatures.len(), known)
            + factor_work(known, count) / 2
            + 8 * count * (count - known)
    }

    /// Solves a subproblem at δ = 0, whose features are `columns`.
    pub fn solve(
        &mut self,
        iterate: &Iterate,
        columns: Columns,
        subproblem: &mut Subproblem,
        goal: Goal,
        watch: &Watch,
    ) -> Effort {
        let (sweep_work, bytes) = (sweep_work(columns), hessian_bytes(iterate, columns.count()));
        let price =
            if bytes <= iterate.model.spare_bytes { self.price(columns) } else { usize::MAX };
        self.wants_hessian = price
            < self.sweeps.saturating_mul(sweep_work).saturating_add(self.rent + TRIFLING_WORK);
        if bytes > self.room {
            self.gram = GramModel::default();
        } else if self.wants_hessian {
            let rows = self.rows.get_or_insert_with(|| WeightedRows::new(&self.curvatures));
            if self.gram.extend(columns, rows, &iterate.model, watch).is_err() {
                return Effort { work: 0, gave_up: true };
            }
            self.rent = 0;
            return Effort {
                work: price + self.gram.solve(subproblem, goal, &mut self.rng, watch),
                gave_up: false,
            };
        }
        let mut model = DataModel::new(iterate, columns, &self.curvatures, &mut self.cache);
        let estimate = model.solve(subproblem, goal, price, &mut self.rng, watch);
        // For a single fit, what is spent says little of what is still to come.
        self.rent += if self.is_on_path { model.work } else { model.work / 4 };
        self.sweeps = self.sweeps.max(estimate.map_or(0, |work| work / sweep_work + 1));
        self.wants_hessian |= estimate.is_some();
        Effort { work: model.work, gave_up: estimate.is_some() }
    }

    /// The certificate from the dual point of a Newton step, which rounding in w does not spoil.
    /// There is none unless the Hessian covers `features`, which are `columns`.
    pub fn certify(
        &mut self,
        iterate: &Iterate,
        features: &[usize],
        columns: Columns,
        watch: &Watch,
    ) -> Option<Certificate> {
        let rows = self.rows.as_ref().filter(|_| self.gram.size() == features.len())?;
        let mut subproblem = Subproblem::new(iterate, features);
        self.gram.solve(&mut subproblem, Goal::exact(iterate, rows.total()), &mut self.rng, watch);
        Some(iterate.newton_certificate(&subproblem, columns, rows))
    }
}

/// The certificate from slopes that are projected to leave the unpenalized columns nothing to gain,
/// if there are some but not too many. It spares solving for those down to rounding.
pub fn certify_by_projection(
    iterate: &Iterate,
    features: &[usize],
    watch: &Watch,
) -> Option<Certificate> {
    let is_free = |j: &usize| iterate.model.penalty.conjugate_domain_at(*j).excess(0.0) == 0.0;
    let free: Vec<usize> = features.iter().copied().filter(is_free).collect();
    if free.is_empty() {
        return None;
    }
    let (design, mut model) = (iterate.model.design, QuadraticModel::new(iterate, 1, 0));
    design.columns().with_subset(&free, |columns| {
        if model.price(columns) > 8 * design.columns().work() + TRIFLING_WORK {
            return None;
        }
        let rows = model.rows.insert(WeightedRows::new(&model.curvatures));
        model.gram.extend(columns, rows, &iterate.model, watch).ok()?;
        model.certify(iterate, &free, columns, watch)
    })
}

/// The memory for a Hessian on `count` members, and for its factor on the likely support.
fn hessian_bytes(iterate: &Iterate, count: usize) -> usize {
    gram_bytes(count, (iterate.support.len() * 9 / 8).clamp(count / 2, count))
}
