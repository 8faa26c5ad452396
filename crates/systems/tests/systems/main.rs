//! Every route against a naive dense solve, and against the optimality conditions.

mod case;
mod contract;
mod projection;
mod routes;
mod singular;
