//! Methods that follow the gradient of the smooth terms.

mod descent;
mod directions;
pub(crate) mod history;
mod line_search;
mod mirror;
mod momentum;
mod proximal_gradient;
mod proximal_point;
mod terrain;

pub use descent::Descent;
pub use mirror::MirrorDescent;
pub use proximal_gradient::ProximalGradient;
pub use proximal_point::ProximalPoint;
