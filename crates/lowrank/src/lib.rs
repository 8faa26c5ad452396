//! Matrices of low rank: completing one from some of its entries, and nonnegative factors.
#![allow(dead_code)]

mod entries;
pub mod nmf;
mod svd;
mod tall;
