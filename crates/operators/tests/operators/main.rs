//! Every operator passes the conformance suite in both precisions, and agrees with a naive twin.

mod combined;
mod convolution;
mod matrices;
mod sampling;
mod support;
mod transforms;
mod wrong;
