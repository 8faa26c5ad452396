use fenchel_io::image::Scale;

use super::{assert_image, convert, npy, npy_with, ramp, read};
use crate::assert_error;

#[test]
fn integers_are_scaled_as_scikit_image_does() {
    let cases: [(&str, &[u8], [f64; 2]); 8] = [
        ("|b1", &[0, 1], [0.0, 1.0]),
        ("|u1", &[51, 255], [0.2, 1.0]),
        ("|i1", &[0x80, 0x7f], [-1.0, 1.0]),
        ("<u2", &[1, 0, 255, 255], [1.0 / 65535.0, 1.0]),
        (">i2", &[0, 2, 0x80, 0], [2.0 / 32767.0, -1.0]),
        (">u4", &[0, 0, 0, 1, 255, 255, 255, 255], [1.0 / 4294967295.0, 1.0]),
        ("<f2", &[0, 0x3c, 0, 0xc2], [1.0, -3.0]),
        (">f4", &[0x43, 0x7f, 0, 0, 0xc0, 0, 0, 0], [255.0, -2.0]),
    ];
    for (dtype, data, expected) in cases {
        let image = read(&npy(dtype, "2,", data)).unwrap();
        assert_eq!(image.samples.to_reals::<f64>(Scale::Unit), expected, "{dtype}");
    }
    assert_image(&npy("<i2", "2,", &[0, 0x80, 7, 0]), (&[2], None), &[-32768, 7]);
}

#[test]
fn fortran_order_is_undone() {
    let header = "{'descr': '|u1', 'fortran_order': True, 'shape': (2, 3, 2), }";
    let expected = [0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11];
    assert_image(&npy_with(header, &ramp(12)), (&[2, 3, 2], None), &expected);
}

#[test]
fn the_header_is_one_that_numpy_reads() {
    let bytes = convert(&npy(">u2", "1,", &[1, 2]), "out.npy");
    let header = "{'descr': '<u2', 'fortran_order': False, 'shape': (1,)}";
    assert_eq!(bytes, npy_with(&format!("{header:117}\n"), &[2, 1]));
}

#[test]
fn arrays_that_are_not_images_are_refused() {
    assert_error(read(&npy("<c8", "1,", &[0; 8])), &["scan.dat", "dtype is \"<c8\""]);
    assert_error(read(&npy("|O", "1,", &[0; 8])), &["dtype is \"|O\""]);
    assert_error(read(&npy("|u1", "", &[0])), &["0 axes"]);
    assert_error(read(&npy("|u1", "1, 1, 1, 1, 1", &[0])), &["5 axes"]);
    assert_error(read(&npy("|u1", "3, 0", &[])), &["3 × 0", "no pixels"]);
    assert_error(read(&npy("|u1", "2,", &[0; 3])), &["longer than its header"]);
    let record = "{'descr': [('a', '<f4')], 'fortran_order': False, 'shape': (1,), }";
    assert_error(read(&npy_with(record, &[0; 4])), &["a record"]);
}
