//! Which blocks are in the working set.

use fenchel_core::Result;
use fenchel_kernels::array;

use super::metric::Metric;
use crate::specialized::family::Family;
use crate::specialized::family::judge::Verdict;
use crate::specialized::family::point::Point;
use crate::specialized::penalty::Shape;

/// The most columns that join at once, for each in the support.
const GROWTH: usize = 3;

/// The support and its likeliest newcomers. Members keep their order, so that caches stay valid,
/// and the unpenalized ones come first.
pub struct Members {
    pub blocks: Vec<usize>,
    /// Each member's metric, once a step has needed it.
    pub metrics: Vec<Option<Metric>>,
    is_member: Vec<bool>,
}

/// What [`Members::revise`] did.
pub struct Revision {
    /// The old places of the columns that stayed.
    pub kept: Vec<usize>,
    /// Whether so few blocks were missing that the members may now hold the final support.
    pub may_be_last: bool,
}

impl Members {
    pub fn new(family: &Family) -> Self {
        let layout = family.penalty.layout;
        let mut members = Self {
            blocks: Vec::new(),
            metrics: Vec::new(),
            is_member: vec![false; layout.blocks()],
        };
        let free = |&block: &usize| {
            layout.weight(block) == 0.0 && !family.varying([block].into_iter()).is_empty()
        };
        members.admit((0..layout.blocks()).filter(free));
        members
    }

    fn admit(&mut self, blocks: impl Iterator<Item = usize>) {
        for block in blocks {
            self.is_member[block] = true;
            self.blocks.push(block);
            self.metrics.push(None);
        }
    }

    pub fn forget_metrics(&mut self) {
        self.metrics.iter_mut().for_each(|metric| *metric = None);
    }

    /// The members' positions.
    pub fn positions(&self, family: &Family) -> Vec<usize> {
        self.blocks.iter().flat_map(|&block| family.penalty.layout.positions(block)).collect()
    }

    /// Admits the worst violations, a bounded multiple of the support, and drops idle members.
    pub fn revise(
        &mut self,
        family: &Family,
        point: &Point,
        verdict: &Verdict,
    ) -> Result<Revision> {
        let (penalty, pressures) = (family.penalty, pressures(family, point, verdict)?);
        let width = |block: usize| penalty.layout.positions(block).len();
        let support: usize = (0..pressures.len())
            .filter(|&block| pressures[block] == f64::INFINITY)
            .map(width)
            .sum();
        let is_near = |block: usize| {
            // Pulls are still off by about the relative gap, so a block this near may violate next.
            let (at, reach) = (penalty.entries(block), 1.0 + verdict.certificate.residual.min(0.1));
            pressures[block] > f64::NEG_INFINITY
                && penalty.is_beyond(block, &verdict.pull[at], reach)
        };
        let mut entering: Vec<usize> = (0..pressures.len())
            .filter(|&block| {
                !self.is_member[block] && (pressures[block] > verdict.rounding || is_near(block))
            })
            .collect();
        entering.sort_by(|&a, &b| pressures[b].total_cmp(&pressures[a]));

        // Enough that solving on them is not dwarfed by the pass over all columns that follows.
        let least = (family.design.matrix().columns().max(family.extent().rows) / 64).max(32);
        let is_violation =
            |&&block: &&usize| pressures[block] > verdict.rounding && pressures[block].is_finite();
        let missing: usize = entering.iter().filter(is_violation).map(|&block| width(block)).sum();
        let (most, mut admitted) = ((GROWTH * support).max(least), 0);
        entering.retain(|&block| {
            let is_admitted = admitted < most;
            admitted += if pressures[block].is_finite() { width(block) } else { 0 };
            is_admitted
        });
        entering.sort_unstable();

        let is_idle = |block: usize| {
            pressures[block] < 0.0 && penalty.layout.weight(block) > 0.0 && !is_near(block)
        };
        let sheds = 8 * self.blocks.iter().filter(|&&block| is_idle(block)).count()
            > self.blocks.len() + 32;
        let (mut kept, mut place) = (Vec::new(), 0);
        for (block, metric) in
            std::mem::take(&mut self.blocks).into_iter().zip(std::mem::take(&mut self.metrics))
        {
            self.is_member[block] = !(sheds && is_idle(block));
            if self.is_member[block] {
                kept.extend(place..place + width(block));
                self.blocks.push(block);
                self.metrics.push(metric);
            }
            place += width(block);
        }
        let may_be_last = 16 * missing <= support.max(64);
        self.admit(entering.into_iter());
        Ok(Revision { kept, may_be_last })
    }
}

/// How far each block is from being content at zero, in units that compare across blocks: infinite
/// for one that must be a member, and negative for one that need not.
fn pressures(family: &Family, point: &Point, verdict: &Verdict) -> Result<Vec<f64>> {
    let (penalty, outputs) = (family.penalty, family.outputs());
    // Under a whole function, a short step tells which entries would leave zero.
    let (v, pull) = (&point.v[..penalty.coupled()], &verdict.pull[..penalty.coupled()]);
    let step = Some(1e-6 * array::max_norm(v) / array::max_norm(pull))
        .filter(|step| step.is_normal())
        .unwrap_or(1.0);
    let mut moved: Vec<f64> = v.iter().zip(pull).map(|(v, pull)| v + step * pull).collect();
    penalty.whole_prox(&mut moved, step)?;
    let is_dense = matches!(penalty.shape, Shape::Whole { is_absolute: false, .. });

    let mut pressures = vec![f64::NEG_INFINITY; penalty.layout.blocks()];
    for block in penalty.blocks() {
        let (at, is_coupled) =
            (penalty.entries(block), penalty.entries(block).start < penalty.coupled());
        let size = (at.start / outputs..at.end / outputs)
            .map(|position| family.size(position))
            .fold(0.0, f64::max);
        let largest = |values: &[f64]| {
            values[at.clone()].iter().fold(0.0, |largest: f64, value| largest.max(value.abs()))
        };
        pressures[block] = if largest(&point.v) > 0.0 || (is_coupled && is_dense) {
            f64::INFINITY
        } else if size == 0.0 || (is_coupled && largest(&moved) == 0.0) {
            f64::NEG_INFINITY
        } else if is_coupled {
            largest(pull) / size
        } else {
            penalty.excess(block, &verdict.pull[at.clone()]) / size
        };
    }
    Ok(pressures)
}
