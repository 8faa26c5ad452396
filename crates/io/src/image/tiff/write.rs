//! Writes an array as uncompressed TIFF pages.

use std::io::{self, Seek, Write};

use tiff::encoder::{
    DirectoryEncoder, Rational, TiffEncoder, TiffKind, TiffKindBig, TiffKindStandard,
};
use tiff::tags::{ExtraSamples, PhotometricInterpretation, SampleFormat, Tag, Type};
use tiff::{Directory, TiffResult};

use super::description;
use crate::image::{Layout, Samples};

/// `samples` has this `shape`, which counts alpha among the channels.
pub fn encode(
    samples: &Samples,
    shape: &[usize],
    layout: &Layout,
    out: impl Write + Seek,
) -> io::Result<()> {
    let has_samples = layout.alpha.is_some() || layout.channel_axis == Some(shape.len() - 1);
    let (space, per_pixel) = shape.split_at(shape.len() - usize::from(has_samples));
    let (stacked, sides) = space.split_at(space.len() - 2);
    let is_as_imagej_has_it = !has_samples || per_pixel == [3];
    let stack = Stack {
        samples,
        layout,
        pages: stacked.iter().product(),
        rows: sides[0] as u32,
        columns: sides[1] as u32,
        per_pixel: per_pixel.iter().product(),
        description: match &layout.calibration.imagej {
            Some(imagej) if is_as_imagej_has_it => imagej.clone(),
            _ => description::of_array(shape, layout.channel_axis, has_samples),
        },
    };
    // Fewer programs read BigTIFF, so it is kept for offsets that may not fit in 32 bits.
    let tags = stack.description.len() + layout.profile.as_ref().map_or(0, Vec::len);
    let directories = stack.pages * (512 + 6 * stack.per_pixel);
    match u32::try_from(samples.bytes.len() + tags + directories) {
        Ok(_) => stack.write::<TiffKindStandard>(out),
        Err(_) => stack.write::<TiffKindBig>(out),
    }
    .map_err(io::Error::other)
}

struct Stack<'a> {
    samples: &'a Samples,
    layout: &'a Layout,
    pages: usize,
    rows: u32,
    columns: u32,
    per_pixel: usize,
    description: String,
}

impl Stack<'_> {
    fn write<K: TiffKind>(&self, out: impl Write + Seek) -> TiffResult<()> {
        let mut encoder = TiffEncoder::<_, K>::new_generic(out)?;
        let (page_bytes, mut start) = ((self.samples.bytes.len() / self.pages) as u64, 0);
        for page in 0..self.pages as u64 {
            let mut directory = encoder.image_directory()?;
            if page == 0 {
                // ImageJ takes the pages to follow one another, with nothing between them.
                start = directory.write_data(&self.samples.bytes[..])?;
                align(&mut directory)?;
            }
            directory
                .write_tag(Tag::StripOffsets, K::convert_offset(start + page * page_bytes)?)?;
            directory.write_tag(Tag::StripByteCounts, K::convert_offset(page_bytes)?)?;
            self.describe_page(&mut directory)?;
            if page == 0 {
                self.describe_file(&mut directory)?;
            }
            directory.finish()?;
        }
        Ok(())
    }

    fn describe_page(
        &self,
        directory: &mut DirectoryEncoder<impl Write + Seek, impl TiffKind>,
    ) -> TiffResult<()> {
        let Self { layout, per_pixel, .. } = *self;
        let (colours, named) = match per_pixel - usize::from(layout.alpha.is_some()) {
            3 => (PhotometricInterpretation::RGB, 3),
            _ => (PhotometricInterpretation::BlackIsZero, 1),
        };
        let format = match self.samples.depth.kind() {
            'u' => SampleFormat::Uint,
            'i' => SampleFormat::Int,
            _ => SampleFormat::IEEEFP,
        };
        let bits = 8 * self.samples.depth.bytes() as u16;
        directory.write_tag(Tag::ImageWidth, self.columns)?;
        directory.write_tag(Tag::ImageLength, self.rows)?;
        directory.write_tag(Tag::RowsPerStrip, self.rows)?;
        directory.write_tag(Tag::Compression, 1_u16)?;
        directory.write_tag(Tag::PhotometricInterpretation, colours.to_u16())?;
        directory.write_tag(Tag::SamplesPerPixel, per_pixel as u16)?;
        directory.write_tag(Tag::BitsPerSample, &vec![bits; per_pixel][..])?;
        directory.write_tag(Tag::SampleFormat, &vec![format.to_u16(); per_pixel][..])?;
        if per_pixel > named {
            let mut extra = vec![ExtraSamples::Unspecified.to_u16(); per_pixel - named - 1];
            let last = match layout.alpha {
                None => ExtraSamples::Unspecified,
                Some(_) if layout.is_premultiplied => ExtraSamples::AssociatedAlpha,
                Some(_) => ExtraSamples::UnassociatedAlpha,
            };
            extra.push(last.to_u16());
            directory.write_tag(Tag::ExtraSamples, &extra[..])?;
        }
        let (resolution, unit) = match layout.calibration.resolution {
            Some(resolution) => (resolution, layout.calibration.unit.unwrap_or(2)),
            None => ([(1, 1); 2], 1),
        };
        for (tag, (n, d)) in [Tag::XResolution, Tag::YResolution].into_iter().zip(resolution) {
            directory.write_tag(tag, Rational { n, d })?;
        }
        directory.write_tag(Tag::ResolutionUnit, unit)
    }

    fn describe_file(
        &self,
        directory: &mut DirectoryEncoder<impl Write + Seek, impl TiffKind>,
    ) -> TiffResult<()> {
        if let Some(profile) = &self.layout.profile {
            let entry = directory.write_entry_bytes(Type::UNDEFINED, profile)?;
            directory.extend_from(&Directory::from_iter([(Tag::IccProfile, entry)]));
        }
        directory.write_tag(Tag::ImageDescription, self.description.as_str())?;
        align(directory)
    }
}

/// Pads to the even offset at which tags and directories must start.
fn align(directory: &mut DirectoryEncoder<impl Write + Seek, impl TiffKind>) -> TiffResult<()> {
    while directory.write_data(0_u8)? % 2 == 0 {}
    Ok(())
}
