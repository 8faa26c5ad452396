//! Which columns are in the working set.

use fenchel_core::Interval;
use fenchel_kernels::vector::gather;
use fenchel_kernels::{ColumnCopy, Columns, Design, Order};

use super::iterate::Iterate;
use super::twins::drop_twins;

/// A stage's penalty, beside the one that would just keep out every column left outside.
const INFLATION_SHARE: f64 = 0.7;

/// A column after its [pressure](Iterate::pressure).
type Scored = (f64, usize);

/// The support and its likeliest newcomers. Members keep their order, so that caches stay valid.
pub struct Members {
    pub features: Vec<usize>,
    is_member: Vec<bool>,
    /// A bound on the rank of the design.
    rank: usize,
    /// The members' columns, if the matrix is row-major and there is room.
    copy: ColumnCopy,
}

/// What [`Members::revise`] did.
pub struct Revision {
    /// The old positions of the members that stayed.
    pub kept: Vec<usize>,
    /// Whether so few columns were missing that the members may now hold the final support.
    pub may_be_last: bool,
    /// A factor on the penalty under which the members are about enough.
    pub inflation: f64,
}

impl Iterate<'_> {
    /// How far a column is from being content at zero, in units that compare across columns.
    fn pressure(&self, j: usize) -> f64 {
        self.model.penalty.subgradients_at(j, 0.0).excess(-self.gradient[j])
            / self.model.design.norms()[j]
    }

    /// The factor on the penalty that would just keep a violating column at zero.
    fn overshoot(&self, j: usize) -> f64 {
        -self.gradient[j] / self.model.penalty.subgradients_at(j, 0.0).clamp(-self.gradient[j])
    }

    fn rests_at_kink(&self, j: usize) -> bool {
        self.w[j] == 0.0 && self.model.has_kink(j)
    }

    /// Whether the penalty lacks curvature, so that the support cannot outgrow the rank.
    fn is_flat(&self) -> bool {
        let piece = self.support.first().and_then(|&j| self.model.penalty.piece_at(j, self.w[j]));
        piece.is_none_or(|piece| piece.curvature == 0.0)
    }
}

impl Members {
    pub fn new(features: usize, rank: usize) -> Self {
        Self {
            features: Vec::new(),
            is_member: vec![false; features],
            rank,
            copy: ColumnCopy::default(),
        }
    }

    /// The memory of the copy.
    pub fn bytes(&self) -> usize {
        self.copy.bytes()
    }

    /// Admits the worst violations, a bounded multiple of the support, and drops idle members. If those
    /// are cheap to keep, they go only to make room.
    pub fn revise(&mut self, iterate: &Iterate, idle_are_cheap: bool) -> Revision {
        let support = iterate.support.len();
        let mut admitted = self.outsiders(iterate, &iterate.violations);
        admitted.retain(|&(pressure, _)| pressure > iterate.gradient_rounding());
        let (violations, most) = (admitted.len(), self.most_admitted(iterate));
        let batch = if violations == 0 { 0 } else { (2 * violations + support / 8 + 8).min(most) };
        if batch > violations {
            admitted = self.outsiders(iterate, &near_violations(iterate, &admitted));
        }
        keep_highest(&mut admitted, batch);

        let is_partial = batch < violations;
        let mut entering = self.obliged(iterate);
        entering.extend(admitted.iter().map(|&(_, j)| j));
        entering.sort_unstable();
        let allowed = support + (support / 4 + most).min(support / 3 + batch) + 32;
        if self.features.len() + entering.len() > allowed
            && !(entering.is_empty() && idle_are_cheap)
        {
            self.dismiss_idle(iterate, is_partial);
        }
        let kept: Vec<usize> =
            (0..self.features.len()).filter(|&k| self.is_member[self.features[k]]).collect();
        self.features = gather(&self.features, &kept);
        self.features.extend(&entering);
        entering.iter().for_each(|&j| self.is_member[j] = true);
        self.copy.retain(&kept);

        // Near the rank, a solve at the true penalty would fill up with columns that must leave again.
        let is_crowded = is_partial && iterate.is_flat() && 3 * (support + batch) > self.rank;
        let least_overshoot =
            admitted.iter().map(|&(_, j)| iterate.overshoot(j).abs()).fold(f64::INFINITY, f64::min);
        let inflation = if is_crowded && least_overshoot.is_finite() {
            INFLATION_SHARE * least_overshoot
        } else {
            1.0
        };
        Revision {
            kept,
            may_be_last: !is_partial && 16 * violations <= support.max(64),
            inflation: inflation.max(1.0),
        }
    }

    /// Those of `columns` that could join and leave their kink.
    fn outsiders(&self, iterate: &Iterate, columns: &[usize]) -> Vec<Scored> {
        let norms = iterate.model.design.norms();
        let outside = columns
            .iter()
            .filter(|&&j| !self.is_member[j] && norms[j] > 0.0 && iterate.rests_at_kink(j));
        let mut outside: Vec<Scored> = outside.map(|&j| (iterate.pressure(j), j)).collect();
        let is_l1 =
            |&(_, j): &Scored| iterate.model.penalty.conjugate_domain_at(j) != Interval::ALL;
        if iterate.model.design.matrix().is_sparse() && outside.first().is_some_and(is_l1) {
            drop_twins(
                iterate,
                self.features.iter().map(|&j| (iterate.pressure(j), j)),
                &mut outside,
            );
        }
        outside
    }

    /// The columns that must join: those of the support, and those that have no kink to rest at.
    fn obliged(&self, iterate: &Iterate) -> Vec<usize> {
        let design = iterate.model.design;
        // A column that varies nowhere joins only to keep the rows of a row-major matrix whole.
        let counts =
            |j: usize| design.norms()[j] > 0.0 || design.matrix().order() == Order::RowMajor;
        let smooth = iterate
            .violations
            .iter()
            .filter(|&&j| counts(j) && iterate.w[j] == 0.0 && !iterate.model.has_kink(j));
        iterate.support.iter().chain(smooth).copied().filter(|&j| !self.is_member[j]).collect()
    }

    fn most_admitted(&self, iterate: &Iterate) -> usize {
        let (matrix, support) = (iterate.model.design.matrix(), iterate.support.len());
        // Enough that solving on them is not dwarfed by the pass over all columns that follows.
        let least = (matrix.columns().max(matrix.rows()) / 64).max(32);
        let headroom = self.rank.saturating_sub(support).max(self.rank / 4).max(32);
        // Far from the rank a wrong guess is cheap, and each pass over dense data is dear.
        let growth = if !matrix.is_sparse() && 4 * support < self.rank { 3 } else { 1 };
        (growth * support).max(least).min(if iterate.is_flat() { headroom } else { usize::MAX })
    }

    /// Unmarks all but the likeliest of the members at zero; violations stay unless `any_may_go`.
    fn dismiss_idle(&mut self, iterate: &Iterate, any_may_go: bool) {
        let resting = self
            .features
            .iter()
            .filter(|&&j| iterate.rests_at_kink(j))
            .map(|&j| (iterate.pressure(j), j));
        let mut idle: Vec<Scored> =
            resting.filter(|&(pressure, _)| any_may_go || pressure < 0.0).collect();
        idle.iter().for_each(|&(_, j)| self.is_member[j] = false);
        keep_highest(&mut idle, iterate.support.len() / 8 + 8);
        idle.iter().for_each(|&(_, j)| self.is_member[j] = true);
    }

    /// Copies the members out of a row-major matrix, if that helps and fits in `room` bytes.
    pub fn copy_columns(&mut self, design: &Design, has_kinks: bool, room: usize) {
        let (matrix, count) = (design.matrix(), self.features.len());
        let helps = matrix.order() == Order::RowMajor && (has_kinks || count < matrix.columns());
        if helps && matrix.rows() * count * size_of::<f64>() <= room {
            let missing = &self.features[self.copy.count()..];
            design.columns().with_subset(missing, |columns| self.copy.append(columns));
        } else {
            self.copy = ColumnCopy::default();
        }
    }

    /// Calls `action` with the members' columns.
    pub fn with_columns<R>(&self, design: &Design, action: impl FnOnce(Columns) -> R) -> R {
        match self.copy.count() {
            0 => design.columns().with_subset(&self.features, action),
            _ => self.copy.with_columns(action),
        }
    }
}

/// The columns that may violate next. As in the strong rules, the worst violation shows how far
/// gradients move; a floor fills the batch, since each batch costs a pass over the members.
fn near_violations(iterate: &Iterate, violations: &[Scored]) -> Vec<usize> {
    let (norms, mut near) = (iterate.model.design.norms(), Vec::new());
    if let Some(&(pressure, j)) = violations.iter().max_by(|a, b| a.0.total_cmp(&b.0)) {
        let reach = (3.0 * pressure).max(0.2 * iterate.gradient[j].abs() / norms[j]);
        iterate.model.penalty.violations(&iterate.gradient, norms, reach, &mut near);
    }
    near
}

fn keep_highest(scored: &mut Vec<Scored>, count: usize) {
    if count < scored.len() {
        scored.select_nth_unstable_by(count, |a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
        scored.truncate(count);
    }
}
