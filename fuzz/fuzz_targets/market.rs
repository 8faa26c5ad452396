//! Matrix Market files, as features and as ratings.
#![no_main]

use fenchel_fuzz::{file, read_data, read_ratings};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let path = file("x.mtx", bytes);
    read_data(&path, None);
    read_ratings(&path);
});
