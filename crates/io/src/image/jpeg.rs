//! JPEG files.

use std::io::{self, Write};

use jpeg_encoder::{ColorType, Encoder, SamplingFactor};
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use super::fault::{Fault, Result};
use super::layout::exif_orientation;
use super::{Depth, Image, Layout, Samples};

const QUALITY: u8 = 95;

pub fn decode(bytes: &[u8]) -> Result<Image> {
    // A lenient decoder would fill what a damaged file lacks with grey.
    let options = DecoderOptions::default()
        .set_strict_mode(true)
        .set_max_width(usize::MAX)
        .set_max_height(usize::MAX);
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(bytes), options);
    decoder.decode_headers()?;
    let info = decoder.info().ok_or(Fault::Truncated)?;
    let colours = if info.components == 1 { ColorSpace::Luma } else { ColorSpace::RGB };
    decoder.set_options(options.jpeg_set_out_colorspace(colours));
    let shape = [info.height.into(), info.width.into(), colours.num_components()];
    let mut samples = Samples::zeros(Depth::U8, &shape)?;
    decoder.decode_into(&mut samples.bytes)?;

    let orientation = decoder.exif().and_then(|block| exif_orientation(block));
    let mut image = Image::pictures(samples, &shape, false, orientation);
    match info.components {
        4 => image.notes.push("CMYK is converted to RGB".into()),
        _ => image.layout.profile = decoder.icc_profile(),
    }
    Ok(image)
}

/// `samples` has the channels last, and no alpha.
pub fn encode(samples: &Samples, layout: &Layout, out: impl Write) -> io::Result<()> {
    let mut encoder = Encoder::new(out, QUALITY);
    // Subsampling would blur the colours that were just restored.
    encoder.set_sampling_factor(SamplingFactor::R_4_4_4);
    if let Some(profile) = &layout.profile {
        encoder.add_icc_profile(profile).map_err(io::Error::other)?;
    }
    let space = layout.spatial_shape();
    let colours = if layout.channels() == 1 { ColorType::Luma } else { ColorType::Rgb };
    let (width, height) = (space[1] as u16, space[0] as u16);
    encoder.encode(&samples.bytes, width, height, colours).map_err(io::Error::other)
}
