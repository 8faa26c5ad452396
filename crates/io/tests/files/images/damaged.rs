use png::ColorType::{Rgb, Rgba};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::{convert, counts, npy, png, ramp, read, stack, tiff};
use crate::assert_error;

fn one_of_each() -> [Vec<u8>; 5] {
    let picture = png((9, 10), Rgba, 8, &ramp(360));
    let [jpeg, tiff, npy] = ["a.jpg", "a.tif", "a.npy"].map(|name| convert(&picture, name));
    [picture, jpeg, tiff, npy, stack("ImageJ=1.54\nimages=4\nchannels=2\nslices=2\n", 4)]
}

#[test]
fn other_files_are_refused_by_name() {
    assert_error(read(b""), &["scan.dat", "empty"]);
    assert_error(read(b"GIF89a\x01\0\x01\0"), &["scan.dat", "not a PNG, JPEG, TIFF or .npy file"]);
}

#[test]
fn a_file_cut_anywhere_is_refused() {
    for bytes in one_of_each() {
        // A JPEG has all its pixels before the two bytes that end it.
        for length in 8..bytes.len() - 2 {
            assert_error(read(&bytes[..length]), &["scan.dat: cannot read this"]);
        }
        assert_error(read(&bytes[..bytes.len() - 9]), &["truncated"]);
    }
}

#[test]
fn absurd_sizes_are_refused_from_the_header() {
    let mut png = png((1, 1), Rgb, 8, &[0; 3]);
    let mut jpeg = convert(&png, "a.jpg");
    let frame = jpeg.windows(2).position(|marker| marker == [0xff, 0xc0]).unwrap();
    jpeg[frame + 5..][..4].fill(0xfe);
    png[16..24].fill(0x7f);
    let mut checksum = flate2::Crc::new();
    checksum.update(&png[12..29]);
    png[29..33].copy_from_slice(&checksum.sum().to_be_bytes());
    let tiff = tiff("", &[((u32::MAX, u32::MAX), &[], vec![vec![0]])]);
    let overflowing = npy("<f8", "4294967296, 4294967296, 2", &[]);
    for bytes in [png, jpeg, tiff, overflowing, npy("|u1", "1024, 1024, 1025", &[])] {
        assert_error(read(&bytes), &["scan.dat", "it claims", "the limit is 2³⁰"]);
    }
    assert_error(read(&npy("|u1", "1024, 1024, 1024", &[])), &["truncated"]);
}

#[test]
fn random_edits_give_an_error_or_a_whole_image() {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
    for clean in one_of_each() {
        let mut refused = 0;
        for _ in 0..1000 {
            let mut bytes = clean.clone();
            for _ in 0..rng.random_range(1..4) {
                bytes[rng.random_range(0..clean.len())] = rng.random();
            }
            match read(&bytes) {
                Ok(image) => {
                    assert_eq!(counts(&image).len(), image.layout.shape().iter().product::<usize>())
                }
                Err(_) => refused += 1,
            }
        }
        assert!(refused > 100, "only {refused} of 1000 files were refused");
    }
}
