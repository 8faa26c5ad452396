//! Tables of users, items and ratings.
#![no_main]

use fenchel_fuzz::{file, read_ratings};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| read_ratings(&file("ratings.csv", bytes)));
