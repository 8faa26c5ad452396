//! Convex quadratic and linear programs: minimize ½xᵀPx + qᵀx with l ≤ Ax ≤ u.
//!
//! `converged` means that the primal residual, the dual residual and the gap all meet the tolerance
//! on the caller's data. `infeasible` and `unbounded` come with a certificate that was checked.
//!
//! ```
//! use fenchel_kernels::{Matrix, Order};
//! use fenchel_qp::{Problem, Solver, Update};
//!
//! // The point with x₀ + x₁ ≤ 1 that is nearest to (2, 1), and then to (1, 2).
//! let p = Matrix::dense(&[1.0, 0.0, 0.0, 1.0], 2, 2, Order::RowMajor)?;
//! let a = Matrix::dense(&[1.0, 1.0], 1, 2, Order::RowMajor)?;
//! let mut solver = Solver::new(&Problem::new(p, &[-2.0, -1.0], a, &[f64::NEG_INFINITY], &[1.0]))?;
//! assert!((solver.solve()?.x[0] - 1.0).abs() < 1e-5);
//!
//! solver.update(&Update { q: Some(&[-1.0, -2.0]), ..Update::default() })?;
//! let solution = solver.solve()?;
//! assert!(solution.success() && (solution.x[1] - 1.0).abs() < 1e-5);
//! # Ok::<(), fenchel_core::Error>(())
//! ```

mod array;
mod convexity;
mod equilibrate;
mod full;
mod input;
mod inquiry;
mod judge;
mod kkt;
mod ldl;
mod phases;
mod plan;
mod polish;
mod program;
mod rays;
mod run;
mod solution;
mod solver;
mod sparse;

use fenchel_core::{Control, Result};
use fenchel_kernels::Matrix;

pub use input::INFINITE_BOUND;
pub use plan::Method;
pub use solution::Solution;
pub use solver::Solver;

/// Minimize ½xᵀPx + qᵀx + constant with l ≤ Ax ≤ u.
#[derive(Clone, Debug)]
pub struct Problem<'a> {
    /// Symmetric and positive semidefinite: the whole matrix, or its upper triangle.
    pub p: Matrix<'a>,
    /// The linear costs.
    pub q: &'a [f64],
    /// A row for each constraint, those on one variable included.
    pub a: Matrix<'a>,
    /// The lower bounds, which may be infinite.
    pub l: &'a [f64],
    /// The upper bounds. A row whose bounds are equal is an equation.
    pub u: &'a [f64],
    /// Added to the objective.
    pub constant: f64,
}

impl<'a> Problem<'a> {
    /// A problem with no constant.
    pub fn new(p: Matrix<'a>, q: &'a [f64], a: Matrix<'a>, l: &'a [f64], u: &'a [f64]) -> Self {
        Self { p, q, a, l, u, constant: 0.0 }
    }
}

/// New data of the same sizes. A matrix may have any pattern, and the old one saves its analysis.
#[derive(Clone, Debug, Default)]
pub struct Update<'a> {
    /// A new P.
    pub p: Option<Matrix<'a>>,
    /// A new q.
    pub q: Option<&'a [f64]>,
    /// A new A.
    pub a: Option<Matrix<'a>>,
    /// A new l.
    pub l: Option<&'a [f64]>,
    /// A new u.
    pub u: Option<&'a [f64]>,
}

/// What a [`Control`] does not say.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Options {
    /// With `None`, the tolerance is relative to the data. Otherwise each error may be the
    /// tolerance plus this share of its terms, so that zero makes the tolerance absolute.
    pub tol_rel: Option<f64>,
    /// The method.
    pub method: Method,
    /// The most bytes for a factor. Beyond it the primal-dual method runs.
    pub memory_limit: usize,
}

impl Default for Options {
    fn default() -> Self {
        let memory_limit = usize::try_from(4u64 << 30).unwrap_or(usize::MAX / 4);
        Self { tol_rel: None, method: Method::Auto, memory_limit }
    }
}

/// Solves a problem once, to a relative tolerance of 1e-6.
pub fn solve(problem: &Problem) -> Result<Solution> {
    solve_with(problem, Options::default(), Control::default())
}

/// The same with settings. A time limit covers the set-up too.
pub fn solve_with(problem: &Problem, options: Options, control: Control) -> Result<Solution> {
    let watch = control.start()?;
    Solver::with_options(problem, options, &watch)?.solve_with(&watch)
}
