use jpeg_encoder::{ColorType, Encoder};
use png::BitDepth;
use png::ColorType::{Grayscale, GrayscaleAlpha, Indexed, Rgb};

use super::{assert_image, convert, counts, png, png_with, ramp, read};

fn exif(orientation: u8) -> Vec<u8> {
    [b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0", &[orientation][..], &[0; 7]].concat()
}

#[test]
fn png_of_every_depth() {
    assert_image(&png((1, 3), Grayscale, 1, &[0b1010_0000]), (&[1, 3], None), &[255, 0, 255]);
    assert_image(&png((2, 1), Grayscale, 4, &[0x10, 0xf0]), (&[2, 1], None), &[17, 255]);
    assert_image(&png((1, 2), GrayscaleAlpha, 8, &[1, 2, 3, 4]), (&[1, 2], None), &[1, 3]);
    let deep = png((1, 1), Rgb, 16, &[1, 2, 0, 3, 255, 255]);
    assert_image(&deep, (&[1, 1, 3], Some(2)), &[258, 3, 65535]);
}

#[test]
fn a_palette_becomes_colours_and_alpha() {
    let bytes = png_with((1, 2), &[0b0100_0000], |info| {
        (info.color_type, info.bit_depth) = (Indexed, BitDepth::Two);
        info.palette = Some(vec![1, 2, 3, 4, 5, 6].into());
        info.trns = Some(vec![9].into());
    });
    assert_image(&bytes, (&[1, 2, 3], Some(2)), &[4, 5, 6, 1, 2, 3]);
    assert_image(&convert(&bytes, "out.npy"), (&[1, 2, 4], None), &[4, 5, 6, 255, 1, 2, 3, 9]);
}

#[test]
fn every_orientation_is_turned_upright() {
    let upright: [([usize; 2], [u8; 6]); 8] = [
        ([2, 3], [0, 1, 2, 3, 4, 5]),
        ([2, 3], [2, 1, 0, 5, 4, 3]),
        ([2, 3], [5, 4, 3, 2, 1, 0]),
        ([2, 3], [3, 4, 5, 0, 1, 2]),
        ([3, 2], [0, 3, 1, 4, 2, 5]),
        ([3, 2], [3, 0, 4, 1, 5, 2]),
        ([3, 2], [5, 2, 4, 1, 3, 0]),
        ([3, 2], [2, 5, 1, 4, 0, 3]),
    ];
    for (code, (shape, values)) in (1..).zip(upright) {
        let bytes = png_with((2, 3), &ramp(6), |info| info.exif_metadata = Some(exif(code).into()));
        assert_image(&bytes, (&shape, None), &values);
    }
}

#[test]
fn a_photograph_is_turned_upright_and_keeps_its_colours() {
    let (left, right) = ([200_u8, 40, 10], [10, 90, 220]);
    let stored = [left.repeat(8), right.repeat(8)].concat().repeat(8);
    for progressive in [false, true] {
        let mut bytes = Vec::new();
        let mut encoder = Encoder::new(&mut bytes, 100);
        encoder.set_progressive(progressive);
        encoder.add_exif_metadata(&exif(6)).unwrap();
        encoder.encode(&stored, 16, 8, ColorType::Rgb).unwrap();
        // A second reading must not turn it again.
        for bytes in [convert(&bytes, "out.JPG"), bytes] {
            let image = read(&bytes).unwrap();
            assert_eq!(image.layout.shape(), [16, 8, 3]);
            let expected = [left.repeat(64), right.repeat(64)].concat();
            let is_close = |(found, expected)| f64::abs(found - f64::from(expected)) <= 3.0;
            assert!(counts(&image).into_iter().zip(expected).all(is_close));
        }
    }
}

#[test]
fn the_colour_profile_passes_through_every_format() {
    let profile = ramp(301);
    let mut bytes = png_with((1, 1), &[7], |info| info.icc_profile = Some(profile.clone().into()));
    for name in ["out.tif", "out.jpg", "out.png"] {
        bytes = convert(&bytes, name);
    }
    let reader = png::Decoder::new(std::io::Cursor::new(bytes)).read_info().unwrap();
    assert_eq!(reader.info().icc_profile.as_deref(), Some(&profile[..]));
}
