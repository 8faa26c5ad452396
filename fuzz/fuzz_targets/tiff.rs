//! TIFF files, with the descriptions by ImageJ, OME and tifffile of their pages.
#![no_main]

use fenchel_fuzz::file;
use fenchel_io::image::{self, Scale};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if !(bytes.starts_with(b"II") || bytes.starts_with(b"MM")) {
        return;
    }
    let Ok(image) = image::read(&file("stack.tif", bytes)) else { return };
    let samples: usize = image.layout.shape().iter().product();
    assert_eq!(image.samples.to_reals::<f32>(Scale::Unit).len(), samples);
});
