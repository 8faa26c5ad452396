//! Large-scale optimization that proves its answer and needs no tuning.
//!
//! Write a sum of terms from [`functions`] and [`operators`], and [`minimize`] picks the method. The
//! result carries a duality gap, a bound on how far its objective is above the optimum, or else an
//! optimality residual.
//!
//! ```
//! use fenchel::Problem;
//! use fenchel::functions::{Calculus, L1, SquaredL2};
//! use fenchel::operators::{Boundary, Gradient};
//!
//! let fit = SquaredL2::new(vec![0.0, 0.0, 1.0, 1.0])?.term();
//! let jumps = L1::new().scaled(0.2)?.after(Gradient::new(&[4], Boundary::Reflect)?);
//! let solution = fenchel::minimize::<f64>(&Problem::new([fit, jumps])?)?;
//!
//! assert!(solution.success() && solution.gap.is_some());
//! assert!(fenchel::array::distance(&solution.x, &[0.1, 0.1, 0.9, 0.9]) < 1e-9);
//! # Ok::<(), fenchel::Error>(())
//! ```
//!
//! [`imaging`] restores images, and [`linear`] has the ready-made linear models.
//!
//! ```
//! use fenchel::linear::{Dataset, Estimator, Lasso};
//! use fenchel::{Matrix, Order, Status};
//!
//! let values = [1.0, 1.0, 1.0, -1.0, -1.0, 1.0, -1.0, -1.0];
//! let x = Matrix::dense(&values, 4, 2, Order::RowMajor)?;
//! let fit = Lasso { alpha: 0.5 }.fit(&Dataset::new(x, &[4.0, 2.0, -2.0, -4.0]))?;
//!
//! assert_eq!(fit.status, Status::Converged);
//! assert!(fit.gap <= 1e-6 * fit.objective);
//! let w = fit.coefficients.to_dense();
//! assert!((w[0] - 2.5).abs() < 1e-9 && (w[1] - 0.5).abs() < 1e-9);
//! # Ok::<(), fenchel::Error>(())
//! ```

pub use fenchel_control as control;
pub use fenchel_core::*;
pub use fenchel_distributed as distributed;
pub use fenchel_distributed::minimize_with_checkpoint;
pub use fenchel_functions as functions;
pub use fenchel_io as io;
pub use fenchel_kernels::{
    Design, Matrix, MatrixError, Order, Real, SparseIndex, Values, array, math, threads,
};
pub use fenchel_lowrank as lowrank;
pub use fenchel_models::learned;
pub use fenchel_models::{imaging, linear};
pub use fenchel_operators as operators;
pub use fenchel_qp as qp;
pub use fenchel_solvers::{
    Block, BlockOrder, Geometry, Keeper, MajorantForm, Map, Method, MethodOptions, MetricRule,
    MomentumRule, Objective, Precision, Restart, Schedule, Settings, Snapshot, TwoBlocks, admm,
    analysis, conjugate_of, fixed_point, majorize_minimize, minimize, minimize_with, palm, sum_of,
};
