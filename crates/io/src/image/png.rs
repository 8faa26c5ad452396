//! PNG files.

use std::io::{self, Cursor, Write};

use png::{BitDepth, ColorType, Compression, Decoder, Encoder, Info, Transformations};

use super::fault::Result;
use super::layout::exif_orientation;
use super::{Depth, Image, Layout, Samples, samples};

pub fn decode(bytes: &[u8]) -> Result<Image> {
    let mut decoder = Decoder::new(Cursor::new(bytes));
    // Palettes become colours, a transparent colour becomes alpha, and 1 to 4 bits become 8.
    decoder.set_transformations(Transformations::EXPAND);
    decoder.set_ignore_text_chunk(true);
    let header = decoder.read_header_info()?;
    let (rows, columns) = (header.height as usize, header.width as usize);
    samples::count(&[rows, columns])?;

    let mut reader = decoder.read_info()?;
    let (colour, bits) = reader.output_color_type();
    let shape = [rows, columns, colour.samples()];
    let depth = if bits == BitDepth::Sixteen { Depth::U16 } else { Depth::U8 };
    let mut samples = Samples::zeros(depth, &shape)?;
    reader.next_frame(&mut samples.bytes)?;
    reader.finish()?;
    samples.swap_for_endian(true);

    let info = reader.info();
    let has_alpha = matches!(colour, ColorType::GrayscaleAlpha | ColorType::Rgba);
    let orientation = info.exif_metadata.as_deref().and_then(exif_orientation);
    let mut image = Image::pictures(samples, &shape, has_alpha, orientation);
    image.layout.profile = info.icc_profile.as_deref().map(Vec::from);
    if info.is_animated() {
        image.notes.push("only the first picture of the animation is read".into());
    }
    Ok(image)
}

/// `samples` has the channels last, and alpha among them.
pub fn encode(mut samples: Samples, layout: &Layout, out: impl Write) -> io::Result<()> {
    let space = layout.spatial_shape();
    let mut info = Info::with_size(space[1] as u32, space[0] as u32);
    info.bit_depth = if samples.depth == Depth::U16 { BitDepth::Sixteen } else { BitDepth::Eight };
    info.color_type = match (layout.channels(), &layout.alpha) {
        (1, None) => ColorType::Grayscale,
        (1, Some(_)) => ColorType::GrayscaleAlpha,
        (_, None) => ColorType::Rgb,
        (_, Some(_)) => ColorType::Rgba,
    };
    info.icc_profile = layout.profile.as_deref().map(Into::into);
    let mut encoder = Encoder::with_info(out, info)?;
    // Tighter compression would take longer than the restoration.
    encoder.set_compression(Compression::Fast);
    samples.swap_for_endian(true);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&samples.bytes)?;
    Ok(writer.finish()?)
}
