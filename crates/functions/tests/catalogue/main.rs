//! Every function and rule of calculus against its definition.

mod calculus;
mod coupled;
mod definitions;
mod examples;
mod faults;
mod refusals;
mod scalar_accuracy;
mod separable;
