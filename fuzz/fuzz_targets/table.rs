//! Delimited tables, whose dialect is worked out from the bytes.
#![no_main]

use fenchel_fuzz::{file, read_data};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    read_data(&file("table.csv", bytes), Some("1"));
});
