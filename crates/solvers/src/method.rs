use fenchel_core::Error;

/// Defines [`Method`] from rows of: variant, name, the options that it takes.
#[doc(hidden)]
#[macro_export]
macro_rules! method_table {
    ($($(#[$attribute:meta])* $variant:ident $name:literal [$($option:ident),*],)*) => {
        /// The method table: every name that a user can type.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
        pub enum Method {
            $($(#[$attribute])* #[serde(rename = $name)] $variant,)*
        }

        impl Method {
            /// Every method.
            pub const ALL: &[Self] = &[$(Self::$variant),*];
            /// The names that [`str::parse`] accepts.
            pub const NAMES: &[&str] = &[$($name),*];

            /// The names of the options that it takes.
            pub fn options(self) -> &'static [&'static str] {
                match self {
                    $(Self::$variant => &[$(stringify!($option)),*],)*
                }
            }

            /// The name that a user types.
            pub fn name(self) -> &'static str {
                Self::NAMES[self as usize]
            }
        }

        impl std::str::FromStr for Method {
            type Err = fenchel_core::Error;

            fn from_str(name: &str) -> fenchel_core::Result<Self> {
                Self::ALL.iter().copied().find(|method| method.name() == name).ok_or_else(|| {
                    $crate::unknown_method(name, Self::NAMES)
                })
            }
        }

        impl std::fmt::Display for Method {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter.pad(self.name())
            }
        }
    };
}

/// Refuses a `name` that is none of the `known`, and says which entry runs it if another does.
pub fn unknown_method(name: &str, known: &[&str]) -> Error {
    let elsewhere =
        |entry| format!("{name} works on blocks and not on a sum of terms: call {entry}");
    let reason = match name {
        "palm" => elsewhere("fenchel.palm"),
        "als" => elsewhere("fenchel.lowrank.complete"),
        "multiplicative" => elsewhere("fenchel.lowrank.NMF"),
        _ => format!("must be one of {}, not {name:?}", known.join(", ")),
    };
    Error::invalid("method", reason)
}

method_table! {
    /// Chosen from the problem's structure and shape.
    #[default]
    Auto "auto" [],
    /// Coordinate descent. On a linear model, and with no options, it keeps to a working set and
    /// finishes with Newton steps on the support.
    Cd "cd" [order, blocks, seed],
    /// Newton steps on all variables: proximal ones for a linear model.
    Newton "newton" [],
    /// Gradient descent, projected if there is a constraint.
    Gd "gd" [step, metric],
    /// Proximal gradient descent.
    Ista "ista" [step, metric],
    /// The prox of the whole objective, repeated.
    ProximalPoint "proximal-point" [step],
    /// [`Self::Gd`] with momentum.
    Nesterov "nesterov" [step, metric, momentum, restart],
    /// [`Self::Ista`] with momentum.
    Fista "fista" [step, metric, momentum, restart],
    /// [`Self::Ista`] with the constant momentum that suits a strongly convex problem.
    VFista "v-fista" [step, metric, strong_convexity, restart],
    /// The limited-memory BFGS method.
    Lbfgs "lbfgs" [memory, metric],
    /// Nonlinear conjugate gradients.
    NonlinearCg "nonlinear-cg" [metric],
    /// Averaged subgradient steps in a Euclidean or entropic geometry.
    MirrorDescent "mirror-descent" [step, geometry],
    /// Two proxes in turn.
    DouglasRachford "douglas-rachford" [step, relaxation, acceleration, memory, metric],
    /// Two proxes and a gradient.
    DavisYin "davis-yin" [step, relaxation, acceleration, memory, metric],
    /// Every term's prox in parallel, then their average.
    Ppxa "ppxa" [step, weights, relaxation, acceleration, memory, metric],
    /// The alternating direction method of multipliers.
    Admm "admm" [rho, relaxation, acceleration, memory, metric],
    /// A primal-dual method that takes proxes and products alone.
    ChambollePock "chambolle-pock" [
        primal_step, dual_step, relaxation, strong_convexity, acceleration, memory, restart,
        metric, block_probability
    ],
    /// [`Self::ChambollePock`] with a gradient step on the smooth terms.
    CondatVu "condat-vu" [
        primal_step, dual_step, relaxation, strong_convexity, acceleration, memory, restart,
        metric, block_probability
    ],
    /// Minimizes a quadratic majorant: iteratively reweighted least squares.
    HalfQuadratic "half-quadratic" [form],
    /// Minimizes that majorant over the gradient and the last steps.
    MemoryGradient "3mg" [memory, metric],
    /// Multiplicative updates for a Poisson likelihood: Richardson–Lucy, or mixture weights.
    Em "em" [],
    /// Newton steps along a central path, for piecewise quadratic and smooth separable terms.
    InteriorPoint "interior-point" [],
    /// Stochastic gradient descent.
    Sgd "sgd" [step, batch_size, schedule, strong_convexity, average, noise, seed],
    /// Steps along the sum of each row's last gradient.
    Sag "sag" [step, batch_size, schedule, average, noise, seed],
    /// [`Self::Sag`] without its bias.
    Saga "saga" [step, batch_size, schedule, average, noise, seed],
    /// Stochastic gradients, corrected by those at a snapshot.
    Svrg "svrg" [step, batch_size, inner_steps, snapshot, schedule, average, noise, seed],
    /// Minimizes the sum of each row's last model.
    Miso "miso" [step, batch_size, schedule, average, noise, seed],
    /// [`Self::Sgd`] with each entry's step divided by the norm of its past gradients.
    Adagrad "adagrad" [step, batch_size, schedule, average, noise, seed],
    /// [`Self::Sgd`] with moving averages of the gradient and of its square.
    Adam "adam" [step, batch_size, schedule, average, noise, seed],
    /// [`Self::Adam`] with a fading maximum in place of the second average.
    Adamax "adamax" [step, batch_size, schedule, average, noise, seed],
    /// [`Self::Cd`] on many blocks at once, with damped steps.
    ParallelCd "parallel-cd" [block_count, damping, blocks, seed],
    /// [`Self::Sgd`] on every thread at once, without locks.
    Hogwild "hogwild" [step, schedule, strong_convexity, average, seed],
    /// Random [`Self::Cd`] on every thread at once, without locks.
    Arock "arock" [step, seed],
}

impl Method {
    /// The names of those that the ready-made linear models take.
    pub const LINEAR_NAMES: &[&str] = &[
        "auto",
        "cd",
        "newton",
        "sgd",
        "sag",
        "saga",
        "svrg",
        "miso",
        "adagrad",
        "adam",
        "adamax",
        "parallel-cd",
        "hogwild",
        "arock",
    ];

    /// Whether its steps stay noisy at the optimum, so that its error falls only like a power of
    /// their number. Such a method takes subgradients too.
    pub fn is_noisy(self) -> bool {
        matches!(self, Self::Sgd | Self::Adagrad | Self::Adam | Self::Adamax | Self::Hogwild)
    }

    /// Whether it steps on a few columns at a time.
    pub(crate) fn reads_columns(self) -> bool {
        matches!(self, Self::Cd | Self::ParallelCd | Self::Arock)
    }

    /// Whether a ready-made linear model runs it pass by pass, rather than by Newton steps.
    pub(crate) fn works_in_passes(self) -> bool {
        !matches!(self, Self::Auto | Self::Cd | Self::Newton)
    }

    /// Refuses one that the ready-made linear models do not take.
    pub(crate) fn check_linear(self) -> Result<(), Error> {
        if Self::LINEAR_NAMES.contains(&self.name()) {
            return Ok(());
        }
        Err(Error::invalid(
            "method",
            format!("must be one of {}, not {self}", Self::LINEAR_NAMES.join(", ")),
        ))
    }
}
