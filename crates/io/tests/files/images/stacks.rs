use std::io::Cursor;

use tiff::decoder::Decoder;
use tiff::decoder::ifd::Value;
use tiff::encoder::colortype::{Gray8, RGB16};
use tiff::encoder::compression::{CompressionAlgorithm, Lzw};
use tiff::encoder::{Compression, DeflateLevel, Predictor, Rational, TiffEncoder};
use tiff::tags::{ResolutionUnit, Tag};

use super::{assert_image, convert, ramp, read, stack, tiff};
use crate::assert_error;

const RGB: [(Tag, &[u16]); 2] =
    [(Tag::PhotometricInterpretation, &[2]), (Tag::SamplesPerPixel, &[3])];

#[test]
fn compressed_stacks_of_many_strips() {
    let values: Vec<u16> = (0..3 * 250 * 200 * 3_u32).map(|at| (at * 7 % 65521) as u16).collect();
    for compression in
        [Compression::Lzw, Compression::Deflate(DeflateLevel::Fast), Compression::Packbits]
    {
        let mut bytes = Cursor::new(Vec::new());
        let encoder = TiffEncoder::new_big(&mut bytes).unwrap();
        let mut encoder =
            encoder.with_compression(compression).with_predictor(Predictor::Horizontal);
        for page in values.chunks(values.len() / 3) {
            let mut image = encoder.new_image::<RGB16>(200, 250).unwrap();
            image.rows_per_strip(7).unwrap();
            image.write_data(page).unwrap();
        }
        assert_image(bytes.get_ref(), (&[3, 250, 200, 3], Some(3)), &values);
    }
}

#[test]
fn tiles_that_overhang_the_edges() {
    let (rows, columns) = (20, 18);
    let values = ramp(rows * columns * 3);
    let tiles = |channels: &[usize]| {
        [(0, 0), (0, 16), (16, 0), (16, 16)].map(|(top, left)| {
            let pixels = (0..256).map(|at| (top + at / 16) * columns + left + at % 16);
            let places = pixels.flat_map(|pixel| channels.iter().map(move |c| 3 * pixel + c));
            places.map(|at| values.get(at).copied().unwrap_or(0)).collect::<Vec<_>>()
        })
    };
    let planes = [tiles(&[0]), tiles(&[1]), tiles(&[2])].concat();
    for (planar, chunks) in [([1], tiles(&[0, 1, 2]).to_vec()), ([2], planes)] {
        let sides = [(Tag::TileWidth, &[16][..]), (Tag::TileLength, &[16])];
        let tags = [&RGB[..], &sides, &[(Tag::PlanarConfiguration, &planar)]].concat();
        let bytes = tiff("", &[((20, 18), &tags, chunks)]);
        assert_image(&bytes, (&[rows, columns, 3], Some(2)), &values);
    }
}

#[test]
fn lzw_tiles_that_are_mostly_padding() {
    for columns in 1..=16 {
        let values = ramp(16 * columns);
        let pad = |row: &[u8]| [row, &vec![0; 16 - columns]].concat();
        let (tile, mut packed): (Vec<_>, _) =
            (values.chunks(columns).flat_map(pad).collect(), vec![]);
        Lzw.write_to(&mut packed, &tile).unwrap();
        let tags =
            [(Tag::TileWidth, &[16][..]), (Tag::TileLength, &[16]), (Tag::Compression, &[5])];
        let bytes = tiff("", &[((16, columns as u32), &tags, vec![packed])]);
        assert_image(&bytes, (&[16, columns], None), &values);
    }
}

#[test]
fn bits_inverted_grey_and_luma_with_chroma() {
    let inverted = [(Tag::BitsPerSample, &[1][..]), (Tag::PhotometricInterpretation, &[0])];
    let bytes = tiff("", &[((2, 3), &inverted, vec![vec![0b1000_0000, 0b0110_0000]])]);
    assert_image(&bytes, (&[2, 3], None), &[0, 255, 255, 255, 0, 0]);

    let tags = [RGB[1], (Tag::PhotometricInterpretation, &[6]), (Tag::ChromaSubsampling, &[1, 1])];
    let bytes = tiff("", &[((1, 1), &tags, vec![vec![100, 138, 108]])]);
    assert_image(&bytes, (&[1, 1, 3], Some(2)), &[72, 111, 118]);
}

#[test]
fn descriptions_give_the_pages_their_axes() {
    let ome = r#"<Pixels DimensionOrder="XYZCT" SizeC="2" SizeT="1" SizeX="3" SizeZ="3">"#;
    let cases: [(&str, &[usize], _); 5] = [
        ("a scan", &[6, 2, 3], None),
        ("ImageJ=1.54\nimages=6\nchannels=2\nslices=3\n", &[3, 2, 2, 3], Some(1)),
        (ome, &[2, 3, 2, 3], Some(0)),
        (r#"{"shape": [2, 3, 2, 3]}"#, &[2, 3, 2, 3], None),
        (r#"{"shape": [4, 2, 3]}"#, &[6, 2, 3], None),
    ];
    for (description, shape, channel_axis) in cases {
        let bytes = stack(description, 6);
        assert_image(&bytes, (shape, channel_axis), &ramp(36));
        assert_image(&convert(&bytes, "out.tif"), (shape, channel_axis), &ramp(36));
    }
    assert_error(read(&stack("ImageJ=1.54\nimages=9\n", 1)), &["lists 9 pages"]);
}

#[test]
fn calibration_survives() {
    let mut bytes = Cursor::new(Vec::new());
    let mut encoder = TiffEncoder::new(&mut bytes).unwrap();
    let mut image = encoder.new_image::<Gray8>(1, 1).unwrap();
    image.resolution(ResolutionUnit::Centimeter, Rational { n: 40, d: 3 });
    let description = "ImageJ=1.54\nmax=80.0\nspacing=0.3\n";
    image.encoder().write_tag(Tag::ImageDescription, description).unwrap();
    image.write_data(&[5]).unwrap();

    let mut written = Decoder::new(Cursor::new(convert(bytes.get_ref(), "out.tiff"))).unwrap();
    assert_eq!(written.get_tag(Tag::YResolution).unwrap(), Value::Rational(40, 3));
    assert_eq!(written.get_tag_u32(Tag::ResolutionUnit).unwrap(), 3);
    let description = written.get_tag_ascii_string(Tag::ImageDescription).unwrap();
    assert_eq!(description, "ImageJ=1.54\nspacing=0.3\n");
}

#[test]
fn a_thumbnail_is_passed_over_but_an_odd_page_is_refused() {
    let page = ((2, 3), &[][..], vec![ramp(6)]);
    let thumbnail = ((1, 1), &[(Tag::NewSubfileType, &[1][..])][..], vec![vec![9]]);
    assert_image(&tiff("", &[thumbnail, page.clone()]), (&[2, 3], None), &ramp(6));
    let odd = ((3, 2), &[][..], vec![ramp(6)]);
    assert_error(read(&tiff("", &[page, odd])), &["page 2 (3 × 2 of uint8)", "(2 × 3 of uint8)"]);
}

#[test]
fn samples_that_would_be_misread_are_refused() {
    let refused = |tags: &[(Tag, &[u16])], cause| {
        assert_error(read(&tiff("", &[((1, 1), tags, vec![vec![0; 8]])])), &["TIFF", cause]);
    };
    refused(&[(Tag::PhotometricInterpretation, &[3])], "Palette");
    refused(&[(Tag::PhotometricInterpretation, &[5]), (Tag::SamplesPerPixel, &[4])], "CMYK");
    refused(&[(Tag::BitsPerSample, &[12])], "12-bit");
    refused(&[RGB[0], (Tag::SamplesPerPixel, &[4]), (Tag::ExtraSamples, &[0])], "beyond");
}
