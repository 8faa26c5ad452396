//! Majorization–minimization: each step minimizes a function that lies above the objective and
//! touches it at the current point, so the objective falls whether it is convex or not.

mod em;
mod half_quadratic;
mod memory_gradient;
mod model;
mod palm;

pub use em::Em;
pub use half_quadratic::HalfQuadratic;
pub use memory_gradient::MemoryGradient;
pub use model::{QuadraticModel, Weighting};
pub use palm::{Block, palm};
