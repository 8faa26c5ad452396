//! Counted work, by which a route is chosen.

/// How a [`System`](crate::System) is solved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// The normal matrix is diagonal.
    Diagonal,
    /// A Fourier or cosine transform makes it diagonal.
    Transform,
    /// By its dense Cholesky factor.
    Dense,
    /// By a banded or sparse factor.
    Sparse,
    /// Some rows are set apart, and a system with one unknown for each of them is factored.
    Woodbury,
    /// By preconditioned conjugate gradients.
    Iterative,
}

impl std::fmt::Display for Route {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(match self {
            Self::Diagonal => "a diagonal solve",
            Self::Transform => "a fast transform",
            Self::Dense => "a dense factorization",
            Self::Sparse => "a sparse factorization",
            Self::Woodbury => "Woodbury's identity",
            Self::Iterative => "conjugate gradients",
        })
    }
}

/// How often a system is expected to be factored and solved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Usage {
    /// Calls of [`System::factor`](crate::System::factor).
    pub factorizations: usize,
    /// Calls of [`System::solve`](crate::System::solve), in all.
    pub solves: usize,
}

/// Work in dense entries read, the unit of [`Operator::work`](fenchel_core::Operator::work).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cost {
    /// Spent once, in the first factorization.
    pub setup: usize,
    /// Spent in each factorization.
    pub factor: usize,
    /// Spent in each solve. For conjugate gradients it is a guess.
    pub solve: usize,
}

impl Cost {
    /// The work of all that `usage` expects.
    pub fn total(self, usage: Usage) -> usize {
        self.setup
            .saturating_add(self.factor.saturating_mul(usage.factorizations))
            .saturating_add(self.solve.saturating_mul(usage.solves))
    }

    /// Work that recurs in each factorization if what it depends on varies.
    pub(crate) fn assembly(work: usize, is_varying: bool) -> Self {
        let (setup, factor) = if is_varying { (0, work) } else { (work, 0) };
        Self { setup, factor, solve: 0 }
    }

    pub(crate) fn solving(solve: usize) -> Self {
        Self { solve, ..Self::default() }
    }
}

impl std::ops::Add for Cost {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            setup: self.setup.saturating_add(other.setup),
            factor: self.factor.saturating_add(other.factor),
            solve: self.solve.saturating_add(other.solve),
        }
    }
}

impl std::iter::Sum for Cost {
    fn sum<I: Iterator<Item = Self>>(costs: I) -> Self {
        costs.fold(Self::default(), std::ops::Add::add)
    }
}
