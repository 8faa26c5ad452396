//! What a file says of its entries.

use serde::Deserialize;

use crate::error::quote;
use crate::image::Depth;
use crate::image::fault::{Fault, Result};

pub const MAGIC: &[u8] = b"\x93NUMPY";

#[derive(Debug)]
pub struct Header {
    /// The entries' type. Booleans are bytes.
    pub depth: Depth,
    pub is_boolean: bool,
    pub is_big_endian: bool,
    pub fortran_order: bool,
    pub shape: Vec<usize>,
    /// Where the entries start.
    pub start: usize,
}

#[derive(Deserialize)]
struct Dictionary {
    descr: serde_json::Value,
    fortran_order: bool,
    shape: Vec<usize>,
}

impl Header {
    pub fn parse(file: &[u8]) -> Result<Self> {
        let (start, length) = match file.strip_prefix(MAGIC) {
            None => return Err("it does not start as numpy.save would start it".into()),
            Some(&[1, _, a, b, ..]) => (10, usize::from(u16::from_le_bytes([a, b]))),
            Some(&[2 | 3, _, a, b, c, d, ..]) => (12, u32::from_le_bytes([a, b, c, d]) as usize),
            Some([0 | 4.., ..]) => return Err("its version is unknown".into()),
            Some(_) => return Err(Fault::Truncated),
        };
        let text = file[start..].get(..length).ok_or(Fault::Truncated)?;
        let Dictionary { descr, fortran_order, shape } = Dictionary::parse(text)?;
        let code = descr.as_str().unwrap_or_default();
        let depth = match code.as_bytes() {
            b"|b1" => Some(Depth::U8),
            &[b'<' | b'>' | b'|', kind, size @ b'1'..=b'8'] => {
                Depth::new(kind.into(), (size - b'0').into())
            }
            _ => None,
        };
        let depth = depth.ok_or_else(|| {
            let name = descr.as_str().map_or("a record".into(), quote);
            format!("its dtype is {name}, not booleans, integers or real numbers of up to 64 bits")
        })?;
        let (is_boolean, is_big_endian) = (code == "|b1", code.starts_with('>'));
        Ok(Self { depth, is_boolean, is_big_endian, fortran_order, shape, start: start + length })
    }

    /// Checks that the file holds the entries that it claims, and no more.
    pub fn check_length(&self, file: &[u8]) -> Result<()> {
        let claimed =
            self.shape.iter().fold(self.depth.bytes(), |size, &axis| size.saturating_mul(axis));
        match (file.len() - self.start).checked_sub(claimed) {
            None => Err(Fault::Truncated),
            Some(0) => Ok(()),
            Some(_) => Err("it is longer than its header says".into()),
        }
    }
}

impl Dictionary {
    /// That of a numeric array is JSON but for its spelling.
    fn parse(text: &[u8]) -> Result<Self> {
        let mut json =
            String::from_utf8_lossy(text).replace("True", "true").replace("False", "false");
        json.retain(|letter| !letter.is_whitespace());
        let spellings = [("'", "\""), ("(", "["), (")", "]"), (",]", "]"), (",}", "}")];
        let json = spellings.iter().fold(json, |text, (python, json)| text.replace(python, json));
        serde_json::from_str(&json)
            .map_err(|_| format!("its header is damaged: {}", quote(text.trim_ascii())).into())
    }
}
