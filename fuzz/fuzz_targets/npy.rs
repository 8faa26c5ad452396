//! NumPy's arrays, as data and as images.
#![no_main]

use fenchel_fuzz::{file, read_data};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let path = file("array.npy", bytes);
    read_data(&path, Some("1"));
    if bytes.starts_with(b"\x93NUMPY") {
        let _ = fenchel_io::image::read(&path);
    }
});
