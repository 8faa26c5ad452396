//! Linear models, by problem: known answers, certificates, large shapes, and model selection.

mod certificates;
mod family;
mod known_answers;
mod saved;
mod selection;
mod shapes;
mod shards;
mod synthetic;
