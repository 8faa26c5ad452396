//! Which columns are in the working set.

use fenchel_kernels::vector::gather;
use fenchel_kernels::{ColumnCopy, Columns, Design, Order};

use super::iterate::Iterate;

/// A stage's penalty, beside the one that would just keep out every column left outside.
const INFLATION_SHARE: f64 = 0.7;

/// The support and its likeliest newcomers. Members keep their order, so that caches stay valid.
pub struct Members {
    pub features: Vec<usize>,
    is_member: Vec<bool>,
    /// The members' columns, if the matrix is row-major and there is room.
    copy: ColumnCopy,
}

/// What [`Members::revise`] did.
pub struct Revision {
    /// The old positions of the members that stayed.
    pub kept: Vec<usize>,
    /// Whether every column that wants to move is now a member.
    pub has_all_violations: bool,
    /// The number of those that had to be let in.
    pub violations: usize,
    /// A factor on the penalty under which the members are about enough.
    pub inflation: f64,
}

impl Members {
    pub fn new(features: usize) -> Self {
        Self { features: Vec::new(), is_member: vec![false; features], copy: ColumnCopy::default() }
    }

    pub fn bytes(&self) -> usize {
        self.copy.bytes()
    }

    /// Admits the worst violations, at most doubling the support, and drops idle members.
    pub fn revise(&mut self, iterate: &Iterate, rank: usize, idle_are_cheap: bool) -> Revision {
        let (design, penalty) = (iterate.model.design, iterate.model.penalty);
        let (norms, support) = (design.norms(), iterate.support.len());
        // How far a column is from being content at zero, in units that compare across columns.
        let score =
            |j: usize| penalty.subgradients_at(j, 0.0).excess(-iterate.gradient[j]) / norms[j];
        let by_rows = design.matrix().order() == Order::RowMajor;
        let is_smooth = |j: usize| penalty.piece_at(j, 0.0).is_some();

        // A column that varies nowhere joins only to keep the rows of a row-major matrix whole.
        let outside = || {
            iterate
                .violations
                .iter()
                .copied()
                .filter(|&j| !self.is_member[j] && (norms[j] > 0.0 || by_rows))
        };
        let mut entering: Vec<usize> =
            iterate.support.iter().copied().filter(|&j| !self.is_member[j]).collect();
        entering.extend(outside().filter(|&j| iterate.w[j] == 0.0 && is_smooth(j)));
        let is_candidate = |j: &usize| {
            !self.is_member[*j] && norms[*j] > 0.0 && iterate.w[*j] == 0.0 && !is_smooth(*j)
        };
        let mut candidates: Vec<(f64, usize)> =
            outside().filter(is_candidate).map(|j| (score(j), j)).collect();
        candidates.retain(|&(score, _)| score > iterate.gradient_rounding());

        let violations = candidates.len();
        // Without curvature in the penalty a support cannot outgrow the rank, and must near it slowly.
        let is_flat = iterate.support.first().is_none_or(|&j| {
            penalty.piece_at(j, iterate.w[j]).is_none_or(|piece| piece.curvature == 0.0)
        });
        let headroom =
            if is_flat { rank.saturating_sub(support).max(rank / 4).max(32) } else { usize::MAX };
        let most = support.max(first_size(design)).min(headroom);
        let admitted =
            if violations == 0 { 0 } else { (2 * violations + support / 8 + 8).min(most) };
        if admitted > violations {
            // As in the strong rules: those as near to violating as the worst is past it may be next.
            let reach = 3.0 * candidates.iter().fold(0.0, |worst, &(score, _)| score.max(worst));
            let mut near = Vec::new();
            penalty.violations(&iterate.gradient, norms, reach, &mut near);
            candidates = near.into_iter().filter(is_candidate).map(|j| (score(j), j)).collect();
        }
        keep_highest(&mut candidates, admitted);
        let overshoot = |&(_, j): &(f64, usize)| {
            iterate.gradient[j] / -penalty.subgradients_at(j, 0.0).clamp(-iterate.gradient[j])
        };
        // Near the rank, a solve at the true penalty would fill up with columns that must leave again.
        let is_crowded = is_flat && 3 * (support + admitted) > rank;
        let inflation = if is_crowded && admitted < violations {
            INFLATION_SHARE * candidates.iter().map(overshoot).fold(f64::INFINITY, f64::min)
        } else {
            1.0
        };
        let inflation = if inflation.is_finite() { inflation.max(1.0) } else { 1.0 };
        entering.extend(candidates.iter().map(|&(_, j)| j));
        entering.sort_unstable();

        let mut kept: Vec<usize> = (0..self.features.len()).collect();
        let is_idle = |j: usize| {
            iterate.w[j] == 0.0 && !is_smooth(j) && (admitted < violations || score(j) < 0.0)
        };
        if !(entering.is_empty() && idle_are_cheap)
            && kept.len() + entering.len()
                > support + (support / 4 + most).min(support / 3 + admitted) + 32
        {
            let mut idle: Vec<(f64, usize)> =
                self.features.iter().filter(|&&j| is_idle(j)).map(|&j| (score(j), j)).collect();
            idle.iter().for_each(|&(_, j)| self.is_member[j] = false);
            keep_highest(&mut idle, support / 8 + 8);
            idle.iter().for_each(|&(_, j)| self.is_member[j] = true);
            kept.retain(|&k| self.is_member[self.features[k]]);
        }
        self.features = gather(&self.features, &kept);
        self.features.extend(&entering);
        entering.iter().for_each(|&j| self.is_member[j] = true);
        self.copy.retain(&kept);
        Revision { kept, has_all_violations: admitted >= violations, violations, inflation }
    }

    /// Copies the members out of a row-major matrix, if that takes no more than `room` bytes.
    pub fn copy_columns(&mut self, design: &Design, has_kinks: bool, room: usize) {
        let bytes = design.matrix().rows() * self.features.len() * size_of::<f64>();
        let is_scattered = design.matrix().order() == Order::RowMajor
            && (self.features.len() < self.is_member.len() || has_kinks);
        if is_scattered && bytes <= room {
            design.columns().with_subset(&self.features[self.copy.count()..], |columns| {
                self.copy.append(columns)
            });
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

/// Large enough that solving on it is not dwarfed by the pass over all columns that follows.
fn first_size(design: &Design) -> usize {
    (design.matrix().columns() / 64).max(design.matrix().rows() / 64).max(32)
}

fn keep_highest(scored: &mut Vec<(f64, usize)>, count: usize) {
    if count < scored.len() {
        scored.select_nth_unstable_by(count, |a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
        scored.truncate(count);
    }
}
