//! Matrices of low rank: completing one from some of its entries, and nonnegative factors.
#![allow(dead_code)]

mod entries;
mod svd;
mod tall;
