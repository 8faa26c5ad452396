//! Every function and rule of calculus against its definition.

mod coupled;
mod definitions;
