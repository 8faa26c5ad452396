//! The terms on x itself whose dual variables can make up for any error in ΣLⱼᵀuⱼ = 0.

use fenchel_core::Result;
use fenchel_solvers::certificate::is_coercive;
use fenchel_solvers::parts::{Part, Structure};

use crate::census::Census;

#[derive(Clone, Copy)]
pub struct Anchor<'p> {
    pub part: Part<'p, f64>,
    /// Its share of the error.
    pub share: f64,
}

/// From the one that gives the tightest gaps.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Curved,
    /// All dual variables have to shrink for its sake.
    Norm,
    Bounded,
}

impl Kind {
    /// The kinds that the problem can use.
    pub fn usable(census: &Census) -> impl Iterator<Item = Self> {
        let is_usable =
            |kind: &Self| census.has_minorants && (*kind != Self::Norm || census.can_shrink);
        [Self::Curved, Self::Norm, Self::Bounded].into_iter().filter(is_usable)
    }
}

impl<'p> Anchor<'p> {
    /// The one of this `kind` that can take on most, with that amount as its share.
    pub fn find(structure: &Structure<'p, f64>, kind: Kind) -> Result<Option<Self>> {
        let mut best: Option<Self> = None;
        for &part in
            structure.parts.iter().filter(|part| !part.is_composed() && is_coercive(**part))
        {
            let (modulus, is_set) = (part.properties.strong_convexity, part.properties.indicator);
            let share = match (kind, part.function.as_conjugate()) {
                (Kind::Curved, _) => modulus,
                (Kind::Norm, Some(norm)) if modulus == 0.0 && !is_set => {
                    let reach = 1.0 / norm.gauge(&vec![1.0; part.length])?;
                    if reach.is_normal() { reach } else { 1.0 }
                }
                (Kind::Bounded, _) => f64::from(is_set),
                _ => 0.0,
            };
            if share > best.map_or(0.0, |best| best.share) {
                best = Some(Self { part, share });
            }
        }
        Ok(best)
    }

    /// The shares of those of each kind.
    pub fn weights(structure: &Structure<'p, f64>) -> Result<[f64; 3]> {
        let weight = |kind| Self::find(structure, kind).map(|found| found.map_or(0.0, |a| a.share));
        Ok([weight(Kind::Curved)?, weight(Kind::Norm)?, weight(Kind::Bounded)?])
    }

    /// The same, where all that take on the error have this `total` share.
    pub fn among(self, total: f64) -> Self {
        Self { share: self.share / total, ..self }
    }
}
