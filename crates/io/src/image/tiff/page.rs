//! One page: what it holds, and how its strips or tiles make up its rows.

use std::fmt;
use std::io::Cursor;

use tiff::ColorType;
use tiff::decoder::{ChunkType, DecodingResult};
use tiff::tags::{PhotometricInterpretation, Tag};

use crate::image::fault::Result;
use crate::image::rearrange::copy_item;
use crate::image::{Depth, samples, shape_text};

pub type Decoder<'a> = tiff::decoder::Decoder<Cursor<&'a [u8]>>;

/// What all the pages of a stack share.
#[derive(Clone, Copy, PartialEq)]
pub struct Pixels {
    /// Rows, columns and samples per pixel.
    pub shape: [usize; 3],
    pub depth: Depth,
    /// Whether it has one bit a pixel, and that is set for black.
    pub is_ink: bool,
    colours: ColorType,
}

impl fmt::Display for Pixels {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let axes = if self.shape[2] == 1 { 2 } else { 3 };
        write!(f, "{} of {}", shape_text(&self.shape[..axes]), self.depth)
    }
}

impl Pixels {
    fn read(decoder: &mut Decoder) -> Result<Self> {
        use PhotometricInterpretation::{BlackIsZero, RGB, WhiteIsZero, YCbCr};
        let code = decoder.get_tag_unsigned(Tag::PhotometricInterpretation)?;
        if let Some(kind) = PhotometricInterpretation::from_u16(code)
            && !matches!(kind, BlackIsZero | WhiteIsZero | RGB | YCbCr)
        {
            return Err(format!("its colours are {kind:?}; convert it to grey or RGB").into());
        }
        let (colours, (columns, rows)) = (decoder.colortype()?, decoder.dimensions()?);
        let per_pixel = decoder.find_tag_unsigned(Tag::SamplesPerPixel)?.unwrap_or(1);
        if per_pixel != colours.num_samples() {
            return Err("it has samples beyond its colours and alpha".into());
        }
        let shape = [rows as usize, columns as usize, per_pixel.into()];
        samples::count(&shape)?;
        let formats = decoder.find_tag_unsigned_vec::<u16>(Tag::SampleFormat)?.unwrap_or_default();
        let (kind, name) = match formats.first() {
            None | Some(1) => ('u', "unsigned"),
            Some(2) => ('i', "signed"),
            Some(3) => ('f', "floating-point"),
            _ => ('?', "complex or untyped"),
        };
        let depth = match (colours, colours.bit_depth()) {
            (ColorType::Gray(1 | 2 | 4) | ColorType::YCbCr(8), _) if kind == 'u' => Some(Depth::U8),
            (ColorType::YCbCr(_), _) => None,
            (_, bits) => Depth::new(kind, usize::from(bits) / 8).filter(|_| bits % 8 == 0),
        };
        let depth = depth.ok_or_else(|| {
            format!("its {}-bit {name} samples are not supported", colours.bit_depth())
        })?;
        let is_ink = code == WhiteIsZero.to_u16() && colours == ColorType::Gray(1);
        Ok(Self { shape, depth, is_ink, colours })
    }

    pub fn is_rgba(&self) -> bool {
        matches!(self.colours, ColorType::RGBA(_))
    }

    pub fn row_bytes(&self) -> usize {
        self.shape[1] * self.shape[2] * self.depth.bytes()
    }
}

pub struct Page {
    /// Its position among the file's directories.
    pub index: usize,
    pub pixels: Pixels,
    /// The height of a strip, or of a row of tiles.
    pub band_rows: usize,
    chunk_columns: usize,
    /// One, unless each channel has strips or tiles of its own.
    planes: usize,
}

impl Page {
    /// Describes the decoder's current directory.
    pub fn read(decoder: &mut Decoder, index: usize) -> Result<Self> {
        let pixels = Pixels::read(decoder)?;
        let [rows, _, per_pixel] = pixels.shape;
        let (width, height) = decoder.chunk_dimensions();
        let (chunk_columns, mut band_rows) = (width as usize, height as usize);
        match decoder.get_chunk_type() {
            ChunkType::Strip => band_rows = band_rows.min(rows),
            ChunkType::Tile => drop(samples::count(&[band_rows, chunk_columns, per_pixel])?),
        }
        let is_planar = decoder.find_tag_unsigned(Tag::PlanarConfiguration)? == Some(2_u16);
        let planes = if is_planar { per_pixel } else { 1 };
        Ok(Self { index, pixels, band_rows, chunk_columns, planes })
    }

    /// Decodes whole bands into `out`, from band `first` on. The decoder must be at this page.
    pub fn decode(&self, decoder: &mut Decoder, first: usize, out: &mut [u8]) -> Result<()> {
        let Pixels { shape: [rows, columns, per_pixel], colours, .. } = self.pixels;
        let (across, down) = (columns.div_ceil(self.chunk_columns), rows.div_ceil(self.band_rows));
        let is_direct = decoder.get_chunk_type() == ChunkType::Strip
            && self.planes == 1
            && colours.bit_depth() >= 8;
        // Tiles are read with their padding: row by row, the decoder rejects some sound LZW data.
        let row_samples = self.chunk_columns * per_pixel / self.planes;
        let stride = (row_samples * usize::from(colours.bit_depth())).div_ceil(8);
        let mut scratch = DecodingResult::U8(Vec::new());
        for (band, out) in (first..).zip(out.chunks_mut(self.band_rows * self.pixels.row_bytes())) {
            if is_direct {
                decoder.read_chunk_bytes(band as u32, out)?;
                continue;
            }
            for (plane, tile) in (0..self.planes * across).map(|at| (at / across, at % across)) {
                let chunk = ((plane * down + band) * across + tile) as u32;
                decoder.read_chunk_to_buffer(&mut scratch, chunk, stride)?;
                let decoded = scratch.as_buffer(0);
                let rows = decoded.as_bytes().chunks(stride);
                for (row, out) in rows.zip(out.chunks_mut(self.pixels.row_bytes())) {
                    self.place(row, plane, tile, out);
                }
            }
        }
        if matches!(colours, ColorType::YCbCr(_)) {
            out.as_chunks_mut().0.iter_mut().for_each(|pixel| *pixel = to_rgb(*pixel));
        }
        Ok(())
    }

    /// Puts one row of a strip or tile into its row of the page.
    fn place(&self, row: &[u8], plane: usize, tile: usize, out: &mut [u8]) {
        let Pixels { shape: [.., per_pixel], depth, colours, .. } = self.pixels;
        let (size, bits) = (depth.bytes(), usize::from(colours.bit_depth()));
        let out = &mut out[(tile * self.chunk_columns * per_pixel + plane) * size..];
        if bits < 8 {
            let largest = (1 << bits) - 1;
            for (bit, sample) in (0..8 * row.len()).step_by(bits).zip(out) {
                *sample = ((row[bit / 8] >> (8 - bits - bit % 8)) & largest) * (u8::MAX / largest);
            }
        } else if self.planes == 1 {
            let length = row.len().min(out.len());
            out[..length].copy_from_slice(&row[..length]);
        } else {
            for (sample, pixel) in row.chunks_exact(size).zip(out.chunks_mut(per_pixel * size)) {
                copy_item(&mut pixel[..size], sample);
            }
        }
    }
}

/// JPEG's conversion, which the decoder leaves undone.
fn to_rgb(pixel: [u8; 3]) -> [u8; 3] {
    let [luma, blue, red] = pixel.map(f32::from);
    let (blue, red) = (blue - 128.0, red - 128.0);
    [1.402 * red, -0.344_136 * blue - 0.714_136 * red, 1.772 * blue]
        .map(|chroma| (luma + chroma + 0.5) as u8)
}
