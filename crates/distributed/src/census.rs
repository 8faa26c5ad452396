//! What agents learn of the whole problem, in one round.

use fenchel_core::{Communicator, Form, Power, Result};
use fenchel_kernels::array;
use fenchel_solvers::certificate::{Primal, has_minorant};
use fenchel_solvers::parts::{Metric, Part, Structure, hessian_diagonal, jacobi};

use crate::judge::Anchor;
use crate::roll::differs;
use crate::{Identity, Team};

pub struct Census {
    /// Whether every local term is smooth.
    pub is_smooth: bool,
    /// The rest is about all terms, the shared ones too.
    pub is_convex: bool,
    pub is_opaque: bool,
    /// Whether no term is smooth.
    pub is_flat: bool,
    /// Whether every term that is not smooth has a prox that acts entry by entry.
    pub is_separable: bool,
    /// Whether the objective may fall for ever along a ray, and can safely be probed far out on it.
    pub may_flatten: bool,
    /// Whether every term bounds itself from below, and whether it can with a shrunk dual variable.
    pub has_minorants: bool,
    pub can_shrink: bool,
    /// The total weight of the agents' local [`Anchor`]s of each kind.
    pub anchors: [f64; 3],
    /// The objective's own scale.
    pub size_at_zero: f64,
    /// An agent's mean cost of touching its terms once.
    pub work: f64,
    /// Jacobi's, for a bound on the Hessian.
    pub metric: Metric<f64>,
}

fn is_never_flat(part: Part<f64>) -> bool {
    part.is_smooth()
        && part.properties.convex
        && !part.properties.coercive
        && !matches!(part.form(), Some(Form::Ramps(_)))
}

/// A number that differs between sums of terms, but for rounding. The caller's own functions may not
/// be defined at points of our choosing, so they are only counted.
fn fingerprint(structure: &Structure<f64>) -> Result<f64> {
    let is_known = structure.parts.iter().all(|part| part.function.as_conjugate().is_some());
    let measures = if is_known { Identity::of(structure.problem)?.measures } else { Vec::new() };
    let logarithms = measures.iter().map(|measure| (measure.abs() + f64::MIN_POSITIVE).ln());
    Ok(structure.parts.len() as f64 + logarithms.sum::<f64>())
}

impl Census {
    /// Refuses `shared` terms, which the caller knows by a `name`, that are not the same on all agents.
    pub fn take(
        team: &Team,
        local: &Structure<f64>,
        (name, shared): (&str, &Structure<f64>),
        mut diagonal: Diagonal,
    ) -> Result<Self> {
        let parts = || local.parts.iter().chain(&shared.parts).copied();
        let any = |test: fn(Part<f64>) -> bool| f64::from(parts().any(test));
        let size = |structure: &Structure<f64>| match structure.parts.is_empty() {
            true => Ok(0.0),
            false => Primal::new(structure)?.size_at_zero(),
        };
        let ([curved, normed, bounded], own) = (Anchor::weights(local)?, fingerprint(shared)?);
        let own_counts = [
            f64::from(!local.parts.iter().all(|part| part.is_smooth())),
            any(|part| !part.properties.convex),
            any(|part| part.properties.opaque),
            any(|part| part.is_smooth()),
            any(|part| !part.is_smooth() && (part.is_composed() || !part.is_separable())),
            any(is_never_flat),
            any(|part| part.function.as_conjugate().is_none()),
            any(|part| !has_minorant(part)),
            any(|part| !part.properties.bounded_below),
            f64::from(diagonal.is_hidden),
            curved,
            normed,
            bounded,
            size(local)?,
            local.work() as f64,
            own,
        ];
        let [counts @ .., curved, normed, bounded, size_at_zero, work, fingerprints] =
            team.sum_with(&mut diagonal.entries, own_counts)?;
        let [rough, nonconvex, opaque, smooth, coupled, tail, unknown, bare, falling, hidden] =
            counts.map(|count| count > 0.0);
        let agents = team.size() as f64;
        if (fingerprints - agents * own).abs() > 1e-9 * agents {
            return Err(differs(name));
        }
        Ok(Self {
            is_smooth: !rough,
            is_convex: !nonconvex,
            is_opaque: opaque,
            is_flat: !smooth,
            is_separable: !coupled,
            may_flatten: tail && !unknown,
            has_minorants: !bare,
            can_shrink: !(unknown || falling),
            anchors: [curved, normed, bounded],
            size_at_zero: if size_at_zero > 0.0 { size_at_zero } else { size(shared)? },
            work: work / agents,
            metric: if hidden { Metric(None) } else { jacobi(diagonal.entries) },
        })
    }
}

/// One agent's part of a diagonal that stands for the Hessian.
#[derive(Default)]
pub struct Diagonal {
    pub entries: Vec<f64>,
    /// Whether an operator hides its entries.
    pub is_hidden: bool,
}

impl Diagonal {
    /// That of the terms that are smooth or have an operator, each sum of them with its factor.
    pub fn of(sums: [(&Structure<f64>, f64); 2], power: Power) -> Result<Self> {
        let mut diagonal = Self { entries: sums[0].0.zeros(), is_hidden: false };
        for (structure, factor) in sums {
            let (parts, _) = structure.split(|part| part.is_smooth() || part.is_composed());
            match hessian_diagonal(&parts, structure.dimension, power)? {
                Some(entries) => array::add(&mut diagonal.entries, factor, &entries),
                None => diagonal.is_hidden = true,
            }
        }
        Ok(diagonal)
    }
}
