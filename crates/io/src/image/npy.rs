//! NumPy's `.npy` files: a Python dictionary, then the samples.

use std::io::{self, Write};

use serde::Deserialize;

use super::fault::{Fault, Result};
use super::{Depth, Image, Samples, samples};
use crate::error::quote;

pub const MAGIC: &[u8] = b"\x93NUMPY";

/// The samples start at a multiple of this.
const ALIGNMENT: usize = 64;

#[derive(Deserialize)]
struct Header {
    descr: serde_json::Value,
    fortran_order: bool,
    shape: Vec<usize>,
}

impl Header {
    /// The header, and where the samples start.
    fn parse(bytes: &[u8]) -> Result<(Self, usize)> {
        let (start, length) = match bytes[MAGIC.len()..] {
            [1, _, a, b, ..] => (10, usize::from(u16::from_le_bytes([a, b]))),
            [2 | 3, _, a, b, c, d, ..] => (12, u32::from_le_bytes([a, b, c, d]) as usize),
            [0 | 4.., ..] => return Err("its version is unknown".into()),
            _ => return Err(Fault::Truncated),
        };
        let text = bytes[start..].get(..length).ok_or(Fault::Truncated)?;
        // The dictionary of a numeric array is JSON but for its spelling.
        let mut json =
            String::from_utf8_lossy(text).replace("True", "true").replace("False", "false");
        json.retain(|letter| !letter.is_whitespace());
        let spellings = [("'", "\""), ("(", "["), (")", "]"), (",]", "]"), (",}", "}")];
        let json = spellings.iter().fold(json, |text, (python, json)| text.replace(python, json));
        let header = serde_json::from_str(&json)
            .map_err(|_| format!("its header is damaged: {}", quote(text.trim_ascii())))?;
        Ok((header, start + length))
    }

    /// The type, which is `None` for booleans, and whether it is big-endian.
    fn sample_type(&self) -> Option<(Option<Depth>, bool)> {
        match self.descr.as_str()?.as_bytes() {
            b"|b1" => Some((None, false)),
            &[order @ (b'<' | b'>' | b'|'), kind, size @ b'1'..=b'8'] => {
                Some((Some(Depth::new(kind.into(), (size - b'0').into())?), order == b'>'))
            }
            _ => None,
        }
    }
}

pub fn decode(mut bytes: Vec<u8>) -> Result<Image> {
    let (header, start) = Header::parse(&bytes)?;
    let (depth, is_big) = header.sample_type().ok_or_else(|| {
        let name = header.descr.as_str().map_or("a record".into(), quote);
        format!("its dtype is {name}, not booleans, integers or real numbers of up to 64 bits")
    })?;
    let Header { shape, fortran_order, .. } = header;
    if !(1..=4).contains(&shape.len()) {
        return Err(format!("it has {} axes, and an image has 1 to 4", shape.len()).into());
    }
    let length = samples::count(&shape)?.saturating_mul(depth.map_or(1, Depth::bytes));
    bytes.drain(..start);
    match bytes.len().checked_sub(length) {
        None => return Err(Fault::Truncated),
        Some(0) => {}
        Some(_) => return Err("it is longer than its header says".into()),
    }
    if depth.is_none() {
        bytes.iter_mut().for_each(|truth| *truth = if *truth == 0 { 0 } else { u8::MAX });
    }
    let mut samples = Samples { depth: depth.unwrap_or(Depth::U8), bytes };
    samples.swap_for_endian(is_big);
    if fortran_order {
        let order: Vec<_> = (0..shape.len()).rev().collect();
        let stored: Vec<_> = shape.iter().copied().rev().collect();
        samples = samples.permuted(&stored, &order, &[]);
    }
    Ok(Image::array(samples, shape))
}

pub fn encode(mut samples: Samples, shape: &[usize], mut out: impl Write) -> io::Result<()> {
    let (kind, size) = (samples.depth.kind(), samples.depth.bytes());
    let order = if size == 1 { '|' } else { '<' };
    let shape: String = shape.iter().map(|length| format!("{length},")).collect();
    let header =
        format!("{{'descr': '{order}{kind}{size}', 'fortran_order': False, 'shape': ({shape})}}");
    let start = MAGIC.len() + 4;
    let length = (start + header.len() + 1).next_multiple_of(ALIGNMENT) - start;
    out.write_all(&[MAGIC, &[1, 0], &(length as u16).to_le_bytes()].concat())?;
    writeln!(out, "{header:0$}", length - 1)?;
    samples.swap_for_endian(false);
    out.write_all(&samples.bytes)
}
