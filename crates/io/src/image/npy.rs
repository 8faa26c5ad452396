//! Images in NumPy's `.npy` files.

use std::io::{self, Write};

use super::fault::Result;
use super::{Image, Samples, samples};
use crate::npy::{Header, MAGIC};

/// The samples start at a multiple of this.
const ALIGNMENT: usize = 64;

pub fn decode(mut bytes: Vec<u8>) -> Result<Image> {
    let header = Header::parse(&bytes)?;
    if !(1..=4).contains(&header.shape.len()) {
        return Err(format!("it has {} axes, and an image has 1 to 4", header.shape.len()).into());
    }
    samples::count(&header.shape)?;
    header.check_length(&bytes)?;
    let Header { depth, is_boolean, is_big_endian, fortran_order, shape, start } = header;
    bytes.drain(..start);
    if is_boolean {
        bytes.iter_mut().for_each(|truth| *truth = if *truth == 0 { 0 } else { u8::MAX });
    }
    let mut samples = Samples { depth, bytes };
    samples.swap_for_endian(is_big_endian);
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
