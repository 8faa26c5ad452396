//! The Matrix Market exchange format: a banner, comments, the sizes, and then an entry on each line.

use std::path::Path;

use super::{Triplets, check_shape};
use crate::blocks::{Block, Part, extend, out_of_memory, parse_blocks};
use crate::error::{Place, Result, quote};
use crate::number::{parse_leading, why_not};
use crate::request::Dialect;
use crate::text::{Text, is_line_end, line_length};

pub(crate) const BANNER: &[u8] = b"%%MatrixMarket";

/// What stands above the entries.
struct Top {
    /// Otherwise every entry is listed, column after column.
    has_indices: bool,
    /// Otherwise every entry that is listed is 1.
    has_values: bool,
    /// The factor between an entry and its mirror image, if only one of them is listed.
    mirror: Option<f64>,
    shape: (usize, usize),
    entries: usize,
    allows_nan: bool,
}

pub(super) fn read(path: &Path, dialect: &Dialect, allows_nan: bool) -> Result<Triplets> {
    let mut text = Text::open(path, dialect.encoding)?;
    text.skip_lines(dialect.skip_lines)?;
    let top = Top::read(&mut text, allows_nan)?;
    let mut matrix = Triplets { shape: top.shape, ..Triplets::default() };
    parse_blocks(text, None, &mut matrix, |part, block| top.parse(block, part))?;
    if matrix.values.len() != top.entries {
        let (stated, found) = (top.entries, matrix.values.len());
        return Err(Place::file(path)
            .error(format!("its sizes call for {stated} entries, but it has {found}")));
    }
    if !top.has_indices {
        top.number_entries(&mut matrix, path)?;
    }
    if let Some(factor) = top.mirror {
        add_mirror_images(&mut matrix, factor, path)?;
    }
    Ok(matrix)
}

impl Top {
    fn read(text: &mut Text, allows_nan: bool) -> Result<Self> {
        let banner = String::from_utf8_lossy(first_line(text)?).to_lowercase();
        let words: Vec<_> = banner.split_whitespace().collect();
        let [
            "%%matrixmarket" | "%matrixmarket",
            "matrix",
            layout @ ("coordinate" | "array"),
            field @ ("real" | "double" | "integer" | "unsigned-integer" | "pattern"),
            symmetry @ ("general" | "symmetric" | "skew-symmetric"),
        ] = words[..]
        else {
            return Err(text.error(
                0,
                format!(
                    "{} is not the banner of a real matrix, such as \
                 \"%%MatrixMarket matrix coordinate real general\"",
                    quote(&banner)
                ),
            ));
        };
        loop {
            let sample = text.sample()?;
            let is_comment = |line: &&[u8]| matches!(line.trim_ascii(), [] | [b'%', ..]);
            let lines = sample.split_inclusive(|&byte| is_line_end(byte));
            match lines.take_while(is_comment).map(<[u8]>::len).sum() {
                0 => break,
                length => text.take(length, &mut Vec::new()),
            }
        }

        let line = String::from_utf8_lossy(first_line(text)?).into_owned();
        let sizes: Option<Vec<usize>> =
            line.split_whitespace().map(|size| size.parse().ok()).collect();
        let has_indices = layout == "coordinate";
        let (shape, listed) = match (has_indices, sizes.as_deref()) {
            (true, Some(&[rows, columns, entries])) => ((rows, columns), Some(entries)),
            (false, Some(&[rows, columns])) => ((rows, columns), None),
            _ => {
                let sizes =
                    if has_indices { "rows, columns and entries" } else { "rows and columns" };
                return Err(text.error(0, format!("{} is not the numbers of {sizes}", quote(line))));
            }
        };
        check_shape(shape).map_err(|reason| text.error(0, reason))?;
        let (mirror, all) = match symmetry {
            "general" => (None, shape.0 * shape.1),
            _ if shape.0 != shape.1 => {
                return Err(text.error(0, format!("a {symmetry} matrix must be square")));
            }
            "symmetric" => (Some(1.0), shape.0 * (shape.0 + 1) / 2),
            _ => (Some(-1.0), shape.0 * shape.0.saturating_sub(1) / 2),
        };
        text.skip_lines(1)?;
        let (has_values, entries) = (field != "pattern" || !has_indices, listed.unwrap_or(all));
        Ok(Self { has_indices, has_values, mirror, shape, entries, allows_nan })
    }

    fn parse(&self, block: &Block, part: &mut Triplets) -> Result<()> {
        let mut rest = block.bytes.trim_ascii_start();
        while !rest.is_empty() {
            let start = block.bytes.len() - rest.len();
            match rest[0] {
                b'%' => rest = &rest[line_length(rest)..],
                _ => self
                    .parse_entry(&mut rest, part)
                    .map_err(|reason| block.place(start).error(reason))?,
            }
            rest = rest.trim_ascii_start();
        }
        Ok(())
    }

    /// Reads up to the end of a line.
    #[inline]
    fn parse_entry(
        &self,
        rest: &mut &[u8],
        part: &mut Triplets,
    ) -> std::result::Result<(), String> {
        if self.has_indices {
            let outside = |rest: &[u8], side: &str, most: usize| {
                format!("the {side} {} is not a whole number from 1 to {most}", quote(word(rest)))
            };
            let (rows, columns) = self.shape;
            part.rows.push(take_index(rest, rows).ok_or_else(|| outside(rest, "row", rows))?);
            part.columns
                .push(take_index(rest, columns).ok_or_else(|| outside(rest, "column", columns))?);
        }
        let (value, length) = match parse_leading(rest) {
            _ if !self.has_values => (1.0, 0),
            Some((value, length)) if word(&rest[length..]).is_empty() => (value, length),
            _ if self.allows_nan && word(rest).eq_ignore_ascii_case(b"nan") => (f64::NAN, 3),
            _ => return Err(why_not(word(rest))),
        };
        part.values.push(value);
        *rest = skip_spaces(&rest[length..]);
        match word(rest) {
            [] => Ok(()),
            more => Err(format!("{} follows a whole entry", quote(more))),
        }
    }

    /// Gives rows and columns to the entries of an `array` file, whose count has been checked.
    fn number_entries(&self, matrix: &mut Triplets, path: &Path) -> Result<()> {
        for indices in [&mut matrix.rows, &mut matrix.columns] {
            indices.try_reserve_exact(self.entries).map_err(|_| out_of_memory(path))?;
        }
        let (rows, columns) = (self.shape.0 as u32, self.shape.1.min(self.entries) as u32);
        for column in 0..columns {
            // The diagonal of a skew-symmetric matrix is zero, and is not listed.
            let first = self.mirror.map_or(0, |factor| column + u32::from(factor < 0.0));
            matrix.rows.extend(first..rows);
            matrix.columns.resize(matrix.rows.len(), column);
        }
        Ok(())
    }
}

fn first_line(text: &mut Text) -> Result<&[u8]> {
    text.sample().map(|sample| &sample[..line_length(sample)])
}

fn word(bytes: &[u8]) -> &[u8] {
    bytes.split(u8::is_ascii_whitespace).next().unwrap_or_default()
}

fn skip_spaces(bytes: &[u8]) -> &[u8] {
    &bytes[bytes
        .iter()
        .take_while(|&&byte| byte.is_ascii_whitespace() && !is_line_end(byte))
        .count()..]
}

/// Takes a number from 1 to `most`, and the spaces after it. Gives it as counted from 0.
#[inline]
fn take_index(rest: &mut &[u8], most: usize) -> Option<u32> {
    let (mut index, mut digits) = (0, 0);
    while let Some(digit @ b'0'..=b'9') = rest.get(digits).filter(|_| index <= most) {
        (index, digits) = (10 * index + usize::from(digit - b'0'), digits + 1);
    }
    if !(1..=most).contains(&index) || !word(&rest[digits..]).is_empty() {
        return None;
    }
    *rest = skip_spaces(&rest[digits..]);
    Some(index as u32 - 1)
}

fn add_mirror_images(matrix: &mut Triplets, factor: f64, path: &Path) -> Result<()> {
    let mut images = Triplets::default();
    for ((&row, &column), &value) in matrix.rows.iter().zip(&matrix.columns).zip(&matrix.values) {
        if row != column {
            images.rows.push(column);
            images.columns.push(row);
            images.values.push(factor * value);
        }
    }
    matrix.append(&mut images, path)
}

impl Part for Triplets {
    fn append(&mut self, part: &mut Self, path: &Path) -> Result<()> {
        extend(&mut self.rows, &mut part.rows, path)?;
        extend(&mut self.columns, &mut part.columns, path)?;
        extend(&mut self.values, &mut part.values, path)
    }
}
