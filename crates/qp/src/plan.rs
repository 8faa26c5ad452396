//! Which methods run, in what order, and for how long.

use std::str::FromStr;

use fenchel_core::{Error, Result};

use crate::kkt::Kkt;
use crate::program::Program;

/// The methods that a caller can ask for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Method {
    /// Each of the others where it pays, and Newton steps from a good guess of the active rows.
    #[default]
    Auto,
    /// Accelerated ADMM on a cached factorization.
    Admm,
    /// A proximal interior-point method.
    InteriorPoint,
    /// The restarted primal-dual method, which factors nothing.
    PrimalDual,
}

impl Method {
    /// The names that [`FromStr`] accepts.
    pub const NAMES: &[&str] = &["auto", "admm", "interior-point", "primal-dual"];
}

impl FromStr for Method {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let all = [Self::Auto, Self::Admm, Self::InteriorPoint, Self::PrimalDual];
        let known = Self::NAMES.iter().position(|known| *known == name).map(|k| all[k]);
        known.ok_or_else(|| {
            let names = Self::NAMES.join(", ");
            Error::invalid("method", format!("must be one of {names}, not {name:?}"))
        })
    }
}

/// A method's turn. A first-order one has a budget of steps unless it is the last.
#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    Newton,
    Admm(Option<usize>),
    Interior { is_warm: bool },
    PrimalDual(Option<usize>),
}

impl Stage {
    pub fn name(self) -> &'static str {
        match self {
            Self::Newton => "newton",
            Self::Admm(_) => Method::NAMES[1],
            Self::Interior { .. } => Method::NAMES[2],
            Self::PrimalDual(_) => Method::NAMES[3],
        }
    }
}

/// The stages, and what a factorization costs in steps of ADMM.
pub struct Plan {
    pub stages: Vec<Stage>,
    pub ratio: usize,
}

/// The interior-point method takes some fifteen factorizations. The others may try first with a part
/// of that time, where it buys enough of their steps.
const SHARE: usize = 8;
const ADMM_FROM: usize = 10;
const PRIMAL_DUAL_FROM: usize = 500;

impl Plan {
    pub fn new(method: Method, program: &Program, kkt: Option<&Kkt>, is_warm: bool) -> Self {
        let Some((factor, solve)) = kkt.map(|kkt| kkt.costs(program)) else {
            return Self { stages: vec![Stage::PrimalDual(None)], ratio: 0 };
        };
        let sweep = program.entries() + 8 * (program.variables() + program.rows());
        let (ratio, sweeps) = (factor / (solve + sweep), factor / sweep);
        // A start near the boundary can mislead that method, so it always ends with one of its own.
        let [warm, cold] = [true, false].map(|is_warm| Stage::Interior { is_warm });
        let stages = match method {
            Method::Admm => vec![Stage::Admm(None)],
            Method::InteriorPoint if is_warm => vec![warm, cold],
            Method::InteriorPoint => vec![cold],
            Method::PrimalDual => vec![Stage::PrimalDual(None)],
            Method::Auto => {
                let is_costly = ratio >= ADMM_FROM;
                let is_huge = sweeps >= PRIMAL_DUAL_FROM;
                let stages = [
                    (is_huge, Stage::PrimalDual(Some(2 * sweeps))),
                    (is_warm && !is_huge, Stage::Newton),
                    (is_costly, Stage::Admm(Some(SHARE * ratio))),
                    (is_costly, Stage::Newton),
                    (is_warm || is_costly, warm),
                    (true, cold),
                    (true, Stage::Newton),
                ];
                stages.into_iter().filter_map(|(runs, stage)| runs.then_some(stage)).collect()
            }
        };
        Self { stages, ratio }
    }
}
