use fenchel_core::{Error, Form, Function, Result};
use fenchel_functions::{ConcavePenalty, SortedL1};
use fenchel_solvers::{Arrangement, Norms, Shape};

use super::Catalogue;

/// The penalty of a linear model, at strength α. ρ is `l1_ratio`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Penalty<'a> {
    /// α(ρ‖w‖₁ + (1 − ρ)‖w‖²/2). A number converts to this.
    ElasticNet {
        /// ρ
        l1_ratio: f64,
    },
    /// αΣ((1 − ρ)‖w_g‖ + ρ‖w_g‖₁), over the groups g.
    Groups {
        /// Each feature's group. One without any is not penalized.
        groups: &'a [Option<usize>],
        /// ρ
        l1_ratio: f64,
    },
    /// α(ρΣ‖Wⱼ‖ + (1 − ρ)‖W‖²/2), where Wⱼ holds feature j's coefficient for each output.
    MultiTask {
        /// ρ
        l1_ratio: f64,
    },
    /// [`Mcp`](fenchel_functions::Mcp) with the threshold α.
    Mcp {
        /// γ
        gamma: f64,
    },
    /// [`Scad`](fenchel_functions::Scad) with the threshold α.
    Scad {
        /// γ
        gamma: f64,
    },
    /// α times [`SortedL1`].
    SortedL1 {
        /// One for each coefficient, in falling order. The last are left over if some are not penalized.
        weights: &'a [f64],
    },
    /// α times a function with a prox, of the penalized coefficients, feature by feature.
    Catalogue(Catalogue<'a>),
}

impl From<f64> for Penalty<'_> {
    fn from(l1_ratio: f64) -> Self {
        Self::ElasticNet { l1_ratio }
    }
}

impl<'a> Penalty<'a> {
    /// The share of ‖w‖²/2 in it.
    pub(super) fn ridge_share(self) -> f64 {
        match self {
            Self::ElasticNet { l1_ratio } | Self::MultiTask { l1_ratio } => 1.0 - l1_ratio,
            _ => 0.0,
        }
    }

    /// Whether it differs from `other` in a number at most, so that one path may have both.
    pub(super) fn is_like(self, other: Self) -> bool {
        match (self, other) {
            (Self::Groups { groups, .. }, Self::Groups { groups: others, .. }) => groups == others,
            (Self::SortedL1 { .. } | Self::Catalogue(_), _) => self == other,
            _ => std::mem::discriminant(&self) == std::mem::discriminant(&other),
        }
    }

    pub(super) fn check(self) -> Result<()> {
        let (name, value, is_allowed, rule) = match self {
            Self::ElasticNet { l1_ratio }
            | Self::Groups { l1_ratio, .. }
            | Self::MultiTask { l1_ratio } => {
                ("l1_ratio", l1_ratio, (0.0..=1.0).contains(&l1_ratio), "from 0 to 1")
            }
            Self::Mcp { gamma } => {
                ("gamma", gamma, gamma > 0.0 && gamma.is_finite(), "finite and above 0")
            }
            Self::Scad { gamma } => {
                ("gamma", gamma, gamma > 1.0 && gamma.is_finite(), "finite and above 1")
            }
            Self::SortedL1 { .. } | Self::Catalogue(_) => return Ok(()),
        };
        if is_allowed {
            Ok(())
        } else {
            Err(Error::invalid(name, format!("must be {rule}, not {value}")))
        }
    }

    pub(super) fn arrangement(self) -> Arrangement<'a> {
        match self {
            Self::Groups { groups, .. } => Arrangement::Groups(groups),
            Self::SortedL1 { .. } | Self::Catalogue(_) => Arrangement::Whole,
            _ => Arrangement::Apart,
        }
    }

    /// A sorted l1 norm on the `penalized` ones of `all` coefficients, if it is one.
    pub(super) fn sorted(self, penalized: usize, all: usize) -> Result<Option<SortedL1>> {
        let Self::SortedL1 { weights } = self else {
            return Ok(None);
        };
        if weights.len() != all && weights.len() != penalized {
            return Err(Error::invalid(
                "penalty",
                format!("has {} weights for {all} coefficients", weights.len()),
            ));
        }
        SortedL1::new(weights)?;
        weights[..penalized]
            .first()
            .filter(|&&largest| largest > 0.0)
            .map(|_| SortedL1::new(&weights[..penalized]))
            .transpose()
    }

    /// Its formula at the strength `alpha`, given what [`Self::sorted`] returns.
    pub(super) fn shape<'s>(
        self,
        alpha: f64,
        positive: bool,
        sorted: Option<&'s SortedL1>,
    ) -> Result<Shape<'s>>
    where
        'a: 's,
    {
        let norms = |[l1, group, l2]: [f64; 3]| {
            Shape::Norms(Norms { l1: alpha * l1, group: alpha * group, l2: alpha * l2, positive })
        };
        let concave = |is_scad: bool, gamma: f64| {
            Shape::Concave(ConcavePenalty { is_scad, alpha, gamma }, positive)
        };
        Ok(match (self, sorted) {
            (Self::Catalogue(Catalogue(function)), _) if positive && !is_absolute(function) => {
                return Err(Error::invalid(
                    "positive",
                    format!(
                        "applies to {} only as a term NonNegative, which leaves the unpenalized features free",
                        function.name()
                    ),
                ));
            }
            (Self::Catalogue(Catalogue(function)), _)
                if alpha > 0.0 || function.as_domain().is_some() =>
            {
                Shape::Whole {
                    function,
                    factor: alpha.max(f64::MIN_POSITIVE),
                    is_absolute: is_absolute(function),
                    positive,
                }
            }
            (_, Some(function)) if alpha > 0.0 => {
                Shape::Whole { function, factor: alpha, is_absolute: true, positive }
            }
            (Self::ElasticNet { l1_ratio }, _) => norms([l1_ratio, 0.0, 1.0 - l1_ratio]),
            (Self::Groups { l1_ratio, .. }, _) => norms([l1_ratio, 1.0 - l1_ratio, 0.0]),
            (Self::MultiTask { l1_ratio }, _) => norms([0.0, l1_ratio, 1.0 - l1_ratio]),
            (Self::Mcp { gamma }, _) if alpha > 0.0 => concave(false, gamma),
            (Self::Scad { gamma }, _) if alpha > 0.0 => concave(true, gamma),
            _ => norms([0.0; 3]),
        })
    }
}

/// Whether `function` is known to grow with the size of each entry, whatever its sign.
fn is_absolute(function: &dyn Function<f64>) -> bool {
    match function.form(function.dimension().unwrap_or(1)) {
        Some(Form::L1Ball { centre, .. } | Form::MaxNorm { centre, .. }) => {
            centre.common() == Some(0.0)
        }
        form => matches!(form, Some(Form::Radial | Form::ColumnNorms { .. })),
    }
}
