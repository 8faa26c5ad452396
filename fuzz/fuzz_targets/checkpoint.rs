//! Checkpoints: what is read can be used and written, and is then read the same.
#![no_main]

use fenchel_fuzz::{check_finite, file};
use fenchel_io::Points;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(points) = Points::load(&file("fit.checkpoint", bytes)) else { return };
    (0..20).filter_map(|length| points.get("x", length)).for_each(|x| check_finite(&x));
    let mut written = Vec::new();
    points.write(&mut written).unwrap();
    assert_eq!(Points::load(&file("fit.checkpoint", &written)).unwrap(), points);
});
