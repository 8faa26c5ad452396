//! Reads the pages of a TIFF file, in parallel, as one array.

use std::io::Cursor;

use fenchel_kernels::threads;
use tiff::decoder::Limits;
use tiff::decoder::ifd::Value;
use tiff::tags::{Tag, Type, ValueBuffer};

use super::page::{Decoder, Page};
use super::{Calibration, description};
use crate::image::fault::Result;
use crate::image::{Image, Samples, samples};

/// The least bytes that one task decodes, unless a page has fewer.
const PIECE: usize = 1 << 18;

const PREMULTIPLIED_ALPHA: u16 = 1;
const PLAIN_ALPHA: u16 = 2;

pub fn decode(bytes: &[u8]) -> Result<Image> {
    let mut decoder = Decoder::new(Cursor::new(bytes))?;
    let pages = list_pages(&mut decoder)?;
    let first = pages.first().ok_or("it holds only previews")?;
    let pixels = first.pixels;
    decoder.seek_to_image(first.index)?;

    let description = tag_bytes(&mut decoder, Tag::ImageDescription).unwrap_or_default();
    let description = String::from_utf8_lossy(&description).replace('\0', "");
    let axes = description::axes(&description, pages.len())?;
    let shape: Vec<_> = axes.iter().map(|axis| axis.length).chain(pixels.shape).collect();
    let mut samples = Samples::zeros(pixels.depth, &shape)?;
    fill(bytes, &pages, &mut samples.bytes)?;
    // tifffile marks an array of booleans so that its true entries show as black.
    if pixels.is_ink && description::is_of_array(&description) {
        samples.bytes.iter_mut().for_each(|byte| *byte = !*byte);
    }

    let extra = decoder.find_tag_unsigned_vec(Tag::ExtraSamples)?.unwrap_or_default();
    let is_alpha = matches!(extra.last(), Some(&(PREMULTIPLIED_ALPHA | PLAIN_ALPHA)));
    let has_alpha = pixels.is_rgba() || (is_alpha && pixels.shape[2] > 1);
    let orientation = decoder.get_tag_u32(Tag::Orientation).ok();
    let mut image = Image::pictures(samples, &shape, has_alpha, orientation);
    let layout = &mut image.layout;
    if pixels.shape[2] == 1 {
        layout.channel_axis = axes.iter().position(|axis| axis.is_channel);
    }
    layout.is_premultiplied = has_alpha && extra.last() == Some(&PREMULTIPLIED_ALPHA);
    layout.profile = tag_bytes(&mut decoder, Tag::IccProfile);
    let mut tags = [Tag::XResolution, Tag::YResolution];
    if matches!(orientation, Some(5..=8)) {
        tags.reverse();
    }
    layout.calibration = Calibration {
        resolution: match tags.map(|tag| decoder.get_tag(tag)) {
            [Ok(Value::Rational(a, b)), Ok(Value::Rational(c, d))] => Some([(a, b), (c, d)]),
            _ => None,
        },
        unit: decoder.get_tag_unsigned(Tag::ResolutionUnit).ok(),
        imagej: description::imagej_to_keep(&description),
    };
    Ok(image)
}

fn tag_bytes(decoder: &mut Decoder, tag: Tag) -> Option<Vec<u8>> {
    let mut value = ValueBuffer::empty(Type::BYTE);
    decoder.image_ifd().find_tag_buf(tag, &mut value).ok()??;
    Some(value.as_bytes().into())
}

/// The pages, without thumbnails and other previews.
fn list_pages(decoder: &mut Decoder) -> Result<Vec<Page>> {
    let mut pages: Vec<Page> = Vec::new();
    for index in 0.. {
        let is_preview = decoder.get_tag_u32(Tag::NewSubfileType).is_ok_and(|kind| kind & 1 == 1);
        if !is_preview {
            let page = Page::read(decoder, index)?;
            if let Some(first) = pages.first().filter(|first| first.pixels != page.pixels) {
                let (number, own, first) = (index + 1, page.pixels, first.pixels);
                let reason = format!("page {number} ({own}) is unlike the first ({first})");
                return Err(reason.into());
            }
            samples::count(&[&[pages.len() + 1], &page.pixels.shape[..]].concat())?;
            pages.push(page);
        }
        if !decoder.more_images() {
            break;
        }
        decoder.next_image()?;
    }
    Ok(pages)
}

/// Gives each thread a decoder of its own, and a run of bands to decode.
fn fill(bytes: &[u8], pages: &[Page], out: &mut [u8]) -> Result<()> {
    let (length, mut pieces) = (out.len(), Vec::new());
    for (page, out) in pages.iter().zip(out.chunks_mut(length / pages.len())) {
        let band_bytes = page.band_rows * page.pixels.row_bytes();
        let bands = PIECE.div_ceil(band_bytes);
        let parts = (0..).step_by(bands).zip(out.chunks_mut(bands * band_bytes));
        pieces.extend(parts.map(|(first, out)| (page, first, out)));
    }
    let share = pieces.len().div_ceil(threads::available());
    let outcomes = threads::map(pieces.chunks_mut(share), length, |run| {
        // Every size has been checked by now, and one strip may be the whole image.
        let mut decoder = Decoder::new(Cursor::new(bytes))?.with_limits(Limits::unlimited());
        let mut at = 0;
        run.iter_mut().try_for_each(|(page, first, out)| {
            if at != page.index {
                at = page.index;
                decoder.seek_to_image(at)?;
            }
            page.decode(&mut decoder, *first, out)
        })
    });
    outcomes.into_iter().collect()
}
