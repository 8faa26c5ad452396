//! SciPy's sparse matrices.
#![no_main]

use fenchel_fuzz::{file, read_data};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    read_data(&file("matrix.npz", bytes), None);
});
