//! The methods, and the automatic choice among them.
//!
//! The hidden modules are what the methods across agents are built from. They are no stable interface.

pub mod analysis;
#[doc(hidden)]
pub mod certificate;
#[doc(hidden)]
pub mod checks;
mod choice;
mod coordinate;
mod fixed_point;
#[doc(hidden)]
pub mod gradient;
#[doc(hidden)]
pub mod iteration;
mod kept;
mod majorize;
mod method;
mod minimize;
mod options;
#[doc(hidden)]
pub mod parts;
#[doc(hidden)]
pub mod passes;
mod settings;
mod specialized;
mod splitting;
mod stochastic;
#[doc(hidden)]
pub mod table;
mod total;

pub use fixed_point::{Map, Objective, fixed_point, majorize_minimize};
pub use kept::{Keeper, Kept};
pub use majorize::{Block, palm};
pub use method::Method;
#[doc(hidden)]
pub use method::unknown_method;
pub use minimize::{Precision, admm, minimize, minimize_with, restore};
pub use options::{
    BlockOrder, Geometry, MajorantForm, MethodOptions, MetricRule, MomentumRule, Restart, Schedule,
    Snapshot,
};
pub use settings::Settings;
pub use specialized::family::Family;
pub use specialized::linear::{LinearModel, LinearSolver, Start};
pub use specialized::linear_terms::{LinearData, LinearTerms};
pub use specialized::peers::{Extent, Peers, Shards};
pub use specialized::penalty::{Arrangement, Layout, Norms, Regularizer, Shape};
pub use specialized::restore::{Analysis, Fidelity, Restoration, Roughness, View};
pub use splitting::{Anderson, Restarts, TwoBlocks};
#[doc(hidden)]
pub use stochastic::Adam;
pub use total::{conjugate_of, sum_of};
