use fenchel_io::image::{Depth, Scale};
use png::ColorType::{GrayscaleAlpha, Rgba};
use tiff::tags::Tag;

use super::{assert_image, convert, counts, npy, png, ramp, read, rewrite, stack, tiff, write};
use crate::assert_error;

#[test]
fn every_type_survives_tiff_and_npy() {
    let wide: Vec<_> = (0..6_i64).flat_map(|value| (value << 20).to_le_bytes()).collect();
    for dtype in ["|u1", "|i1", "<u2", "<i2", "<u4", "<i4", "<u8", "<i8", "<f2", "<f4", "<f8"] {
        let size: usize = dtype[2..].parse().unwrap();
        let data = if size == 8 { wide.clone() } else { ramp(6 * size) };
        let original = npy(dtype, "3, 1, 2", &data);
        let returned = convert(&convert(&original, "out.tif"), "out.npy");
        assert!(returned.ends_with(&data), "{dtype}");
        let [original, returned] = [original, returned].map(|bytes| read(&bytes).unwrap().layout);
        assert_eq!((returned.depth(), returned.shape()), (original.depth(), original.shape()));
    }
}

#[test]
fn every_16_bit_value_survives_single_precision() {
    let data: Vec<_> = (0..=u16::MAX).flat_map(u16::to_le_bytes).collect();
    let image = read(&npy("<u2", "65536,", &data)).unwrap();
    let singles = image.samples.to_reals::<f32>(Scale::Unit);
    let values: Vec<_> = singles.into_iter().map(f64::from).collect();
    assert!(write(&image, "out.npy", &values, Scale::Unit).unwrap().bytes.ends_with(&data));
}

#[test]
fn alpha_survives_where_there_is_room() {
    let data: Vec<_> = (1..=16).collect();
    for (colours, columns) in [(Rgba, 2), (GrayscaleAlpha, 4)] {
        let original = png((1, columns), colours, 16, &data);
        let returned = convert(&convert(&original, "out.tif"), "out.png");
        let mut reader = png::Decoder::new(std::io::Cursor::new(returned)).read_info().unwrap();
        assert_eq!(reader.info().color_type, colours);
        assert_eq!(reader.next_row().unwrap().unwrap().data(), data);
    }
    let image = read(&png((1, 1), GrayscaleAlpha, 8, &[7, 51])).unwrap();
    let counted = write(&image, "float.npy", &[7.5], Scale::Counts).unwrap();
    assert_image(&counted.bytes, (&[1, 1, 2], None), &[7.5, 0.2_f32]);
}

#[test]
fn values_are_rounded_and_clipped() {
    let image = read(&npy("|u1", "1, 4", &[0; 4])).unwrap();
    let scaled = write(&image, "out.png", &[-0.1, 0.499, 0.501, 1.2], Scale::Unit).unwrap();
    assert_image(&scaled.bytes, (&[1, 4], None), &[0, 127, 128, 255]);
    let counted = write(&image, "out.tif", &[-0.1, 2.6, 255.4, 300.0], Scale::Counts).unwrap();
    assert_image(&counted.bytes, (&[1, 4], None), &[0, 3, 255, 255]);
    assert_eq!((scaled.clipped, counted.clipped), (2, 1));
}

#[test]
fn losses_are_named() {
    let losses =
        |bytes: &[u8], name| rewrite(&read(bytes).unwrap(), name).unwrap().losses.join(";");
    let deep = png((1, 1), Rgba, 16, &[9; 8]);
    assert_eq!(losses(&deep, "out.tif") + &losses(&deep, "float.npy"), "");
    assert_eq!(
        losses(&deep, "out.jpg"),
        "JPEG cannot hold uint16, so it gets uint8;JPEG cannot hold alpha, so that is dropped"
    );
    let floats = npy("<f4", "1, 1", &0.25_f32.to_le_bytes());
    assert_eq!(losses(&floats, "out.png"), "PNG cannot hold float32, so it gets uint16");
    let image = read(&convert(&floats, "out.png")).unwrap();
    assert_eq!((image.layout.depth(), counts(&image)), (Depth::U16, vec![16384.0]));

    let tags = [(Tag::SamplesPerPixel, &[2][..]), (Tag::ExtraSamples, &[1])];
    let premultiplied = convert(&tiff("", &[((1, 1), &tags, vec![vec![1, 2]])]), "out.tif");
    assert!(losses(&premultiplied, "out.png").contains("multiplied by alpha"));
}

#[test]
fn channels_go_last_in_a_picture() {
    let mut image = read(&npy("|u1", "3, 1, 2", &ramp(6))).unwrap();
    image.layout.set_channel_axis(-3).unwrap();
    let bytes = rewrite(&image, "out.png").unwrap().bytes;
    assert_image(&bytes, (&[1, 2, 3], Some(2)), &[0, 2, 4, 1, 3, 5]);
    assert!(image.layout.set_channel_axis(1).unwrap_err().contains("on axis 0"));
    assert!(image.layout.set_channel_axis(3).unwrap_err().contains("no axis 3"));
}

#[test]
fn what_does_not_fit_is_refused() {
    let mut volume = read(&stack("", 2)).unwrap();
    assert_error(rewrite(&volume, "out.bmp"), &["out.bmp", "must end in .png"]);
    assert_error(rewrite(&volume, "float.png"), &["PNG has no floats"]);
    assert_error(rewrite(&volume, "out.png"), &["a volume of 2 × 2 × 3", ".tif or .npy"]);
    volume.layout.set_channel_axis(0).unwrap();
    assert_error(rewrite(&volume, "out.jpg"), &["JPEG cannot hold 2 channels"]);
    let signal = read(&npy("|u1", "2,", &[0; 2])).unwrap();
    assert_error(rewrite(&signal, "out.tif"), &["one axis", "write a .npy file"]);
    let long = read(&npy("|u1", "1, 65536", &ramp(65536))).unwrap();
    assert_error(rewrite(&long, "out.jpg"), &["65535 pixels"]);
}
