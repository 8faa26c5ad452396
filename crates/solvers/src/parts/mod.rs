//! What methods are assembled from: a problem's terms, sorted by what can be done with them.

mod anchored;
mod chain;
mod equilibrate;
mod metric;
mod part;
mod proximable;
mod scales;
mod small;
mod smooth;
mod structure;
mod subproblem;

pub use anchored::Anchored;
pub use chain::Chain;
pub use equilibrate::{column_metric, equilibrate, hessian_diagonal, jacobi, row_squares};
pub use metric::Metric;
pub use part::{Part, VAST, apply};
pub use proximable::Proximable;
pub use scales::{Scales, random_signs};
pub use small::SmallSystem;
pub use smooth::{Point, REFRESH, Slopes, SmoothSum, eigenvalue_beyond};
pub use structure::{Half, Structure};
pub use subproblem::{Subproblem, hessian_block};
