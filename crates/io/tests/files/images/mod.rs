//! Image files, made here by each format's own encoder or byte by byte.

mod arrays;
mod damaged;
mod pictures;
mod stacks;
mod writing;

use std::fs;
use std::io::Cursor;

use fenchel_io::Result;
use fenchel_io::image::{self, Destination, Image, Scale};
use tiff::encoder::TiffEncoder;
use tiff::tags::Tag;

fn read(bytes: &[u8]) -> Result<Image> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("scan.dat");
    fs::write(&path, bytes).unwrap();
    image::read(&path)
}

fn counts(image: &Image) -> Vec<f64> {
    image.samples.to_reals(Scale::Counts)
}

/// Asserts the shape, the channel axis and the stored values.
#[track_caller]
fn assert_image<T: Copy + Into<f64>>(
    bytes: &[u8],
    (shape, channel_axis): (&[usize], Option<usize>),
    values: &[T],
) {
    let image = read(bytes).unwrap();
    assert_eq!((image.layout.shape(), image.layout.channel_axis()), (shape, channel_axis));
    assert_eq!(counts(&image), values.iter().map(|&value| value.into()).collect::<Vec<_>>());
}

#[derive(Debug)]
struct Written {
    bytes: Vec<u8>,
    losses: Vec<String>,
    clipped: usize,
}

/// Writes `values` in the layout of `image`, to a file of this `name`.
fn write(image: &Image, name: &str, values: &[f64], scale: Scale) -> Result<Written> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    let destination = Destination::new(&path, &[] as &[&str], name.starts_with("float"))?;
    let plan = destination.plan(&image.layout)?;
    let (staged, clipped) = plan.stage(values, scale)?;
    staged.commit()?;
    Ok(Written { bytes: fs::read(&path).unwrap(), losses: plan.losses(), clipped })
}

fn rewrite(image: &Image, name: &str) -> Result<Written> {
    write(image, name, &image.samples.to_reals(Scale::Unit), Scale::Unit)
}

/// The file with its values unchanged, in the format of `name`.
fn convert(bytes: &[u8], name: &str) -> Vec<u8> {
    rewrite(&read(bytes).unwrap(), name).unwrap().bytes
}

fn ramp(length: usize) -> Vec<u8> {
    (0..length).map(|index| (index % 251) as u8).collect()
}

pub fn npy_with(header: &str, data: &[u8]) -> Vec<u8> {
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data]
        .concat()
}

fn npy(dtype: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': '{dtype}', 'fortran_order': False, 'shape': ({shape}), }} \n");
    npy_with(&header, data)
}

fn png_with(
    (rows, columns): (u32, u32),
    data: &[u8],
    describe: impl FnOnce(&mut png::Info),
) -> Vec<u8> {
    let (mut bytes, mut info) = (Vec::new(), png::Info::with_size(columns, rows));
    describe(&mut info);
    let mut writer = png::Encoder::with_info(&mut bytes, info).unwrap().write_header().unwrap();
    writer.write_image_data(data).unwrap();
    writer.finish().unwrap();
    bytes
}

fn png(size: (u32, u32), colours: png::ColorType, bits: u8, data: &[u8]) -> Vec<u8> {
    png_with(size, data, |info| {
        (info.color_type, info.bit_depth) = (colours, png::BitDepth::from_u8(bits).unwrap());
    })
}

/// A page's rows and columns, further tags, and strips or tiles.
type Page<'a> = ((u32, u32), &'a [(Tag, &'a [u16])], Vec<Vec<u8>>);

/// A TIFF file whose pages are 8-bit grey but for what their tags say.
fn tiff(description: &str, pages: &[Page]) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    let mut encoder = TiffEncoder::new(&mut bytes).unwrap();
    for ((rows, columns), tags, chunks) in pages {
        let mut page = encoder.image_directory().unwrap();
        let (offsets, lengths): (Vec<_>, Vec<_>) = chunks
            .iter()
            .map(|chunk| (page.write_data(&chunk[..]).unwrap() as u32, chunk.len() as u32))
            .unzip();
        let places = match tags.iter().any(|(tag, _)| *tag == Tag::TileWidth) {
            true => [Tag::TileOffsets, Tag::TileByteCounts],
            false => [Tag::StripOffsets, Tag::StripByteCounts],
        };
        page.write_tag(places[0], &offsets[..]).unwrap();
        page.write_tag(places[1], &lengths[..]).unwrap();
        page.write_tag(Tag::ImageLength, rows).unwrap();
        page.write_tag(Tag::ImageWidth, columns).unwrap();
        page.write_tag(Tag::ImageDescription, description).unwrap();
        page.write_tag(Tag::BitsPerSample, 8_u16).unwrap();
        page.write_tag(Tag::PhotometricInterpretation, 1_u16).unwrap();
        tags.iter().for_each(|(tag, values)| page.write_tag(*tag, *values).unwrap());
        page.finish().unwrap();
    }
    bytes.into_inner()
}

/// Pages of 2 × 3 that count up from 0.
fn stack(description: &str, pages: usize) -> Vec<u8> {
    let values = ramp(6 * pages);
    let pages: Vec<Page> =
        values.chunks(6).map(|page| ((2, 3), &[][..], vec![page.into()])).collect();
    tiff(description, &pages)
}
