//! A vector or a matrix that stays in its file where it can.

use std::ops::Range;
use std::path::Path;

use fenchel_kernels::{Order, Real};
use memmap2::Mmap;

use super::Header;
use crate::error::{Place, Result};
use crate::image::fault;
use crate::image::{Depth, shape_text};
use crate::mapping;

/// The matrix in a `.npy` file, in which a vector is one column.
///
/// Entries of `f32` or `f64` in this machine's byte order are mapped, so they take no memory of
/// their own. Others are converted to the smaller of those types that holds them.
#[derive(Debug)]
pub struct Array {
    /// The number of rows.
    pub rows: usize,
    /// The number of columns.
    pub columns: usize,
    /// Which entries lie next to each other.
    pub order: Order,
    /// The file's rows above these, and in all.
    pub(super) first_row: usize,
    pub(super) all_rows: usize,
    storage: Storage,
}

/// The entries of an [`Array`], in its order.
#[derive(Clone, Copy, Debug, PartialEq)]
#[expect(missing_docs, reason = "they are named after Rust's types")]
pub enum Entries<'a> {
    F32(&'a [f32]),
    F64(&'a [f64]),
}

#[derive(Debug)]
enum Storage {
    /// Those `bytes` are whole, aligned entries.
    Mapped {
        file: Mmap,
        bytes: Range<usize>,
        is_single: bool,
    },
    F32(Vec<f32>),
    F64(Vec<f64>),
}

impl Array {
    /// Opens a file, and checks all but the values of its entries.
    pub fn open(path: &Path) -> Result<Self> {
        Self::open_rows(path, &|rows| 0..rows)
    }

    /// Opens the rows that `pick` chooses of so many. In Fortran order, a part has to be copied.
    pub(super) fn open_rows(path: &Path, pick: &dyn Fn(usize) -> Range<usize>) -> Result<Self> {
        let refuse = |reason: String| Place::file(path).error(reason);
        let file = map(path).map_err(|fault| refuse(fault.to_string()))?;
        Self::new(file, pick)
            .map_err(|fault| refuse(format!("cannot read this .npy file: {fault}")))
    }

    fn new(file: Mmap, pick: &dyn Fn(usize) -> Range<usize>) -> fault::Result<Self> {
        let header = Header::parse(&file)?;
        let (all_rows, columns) = match header.shape[..] {
            [0] | [0, _] | [_, 0] => {
                let shape = shape_text(&header.shape);
                return Err(format!("its shape is {shape}, so it has no entries").into());
            }
            [rows] => (rows, 1),
            [rows, columns] => (rows, columns),
            ref shape => {
                return Err(format!("it has {} axes, and data have 1 or 2", shape.len()).into());
            }
        };
        header.check_length(&file)?;
        let Header { depth, start, is_big_endian, .. } = header;
        let is_usable = matches!(depth, Depth::F32 | Depth::F64)
            && is_big_endian == cfg!(target_endian = "big")
            && start.is_multiple_of(depth.bytes()); // a mapping starts on a page
        let rows = pick(all_rows);
        let is_scattered = header.fortran_order && rows.len() < all_rows;
        let (runs, width) = if is_scattered { (columns, 1) } else { (1, columns) };
        let offset = |run, row| start + (run * all_rows + row) * width * depth.bytes();
        let runs: Vec<_> = (0..runs).map(|k| offset(k, rows.start)..offset(k, rows.end)).collect();
        let storage = match (&runs[..], depth.fits_single()) {
            ([bytes], is_single) if is_usable => {
                Storage::Mapped { file, bytes: bytes.clone(), is_single }
            }
            (_, true) => Storage::F32(convert(&header, &file, &runs)?),
            (_, false) => Storage::F64(convert(&header, &file, &runs)?),
        };
        let order = if header.fortran_order { Order::ColumnMajor } else { Order::RowMajor };
        Ok(Self { rows: rows.len(), columns, order, first_row: rows.start, all_rows, storage })
    }

    /// Whether the entries are read from the file in place.
    pub fn is_mapped(&self) -> bool {
        matches!(self.storage, Storage::Mapped { .. })
    }

    /// The entries.
    pub fn entries(&self) -> Entries<'_> {
        match self.storage {
            Storage::Mapped { ref file, ref bytes, is_single } => match is_single {
                true => Entries::F32(bytemuck::cast_slice(&file[bytes.clone()])),
                false => Entries::F64(bytemuck::cast_slice(&file[bytes.clone()])),
            },
            Storage::F32(ref values) => Entries::F32(values),
            Storage::F64(ref values) => Entries::F64(values),
        }
    }

    pub(crate) fn get(&self, row: usize, column: usize) -> f64 {
        let at = match self.order {
            Order::RowMajor => row * self.columns + column,
            Order::ColumnMajor => column * self.rows + row,
        };
        match self.entries() {
            Entries::F32(values) => values[at].into(),
            Entries::F64(values) => values[at],
        }
    }
}

/// The entries in one or more `runs` of bytes.
fn convert<T: Real>(header: &Header, file: &[u8], runs: &[Range<usize>]) -> fault::Result<Vec<T>> {
    let convert =
        |run: &Range<usize>| header.depth.convert(&file[run.clone()], header.is_big_endian);
    let mut entries = convert(&runs[0])?;
    let more = entries.len() * (runs.len() - 1);
    entries.try_reserve_exact(more).map_err(|_| "its rows do not fit in memory")?;
    for run in &runs[1..] {
        entries.append(&mut convert(run)?);
    }
    Ok(entries)
}

fn map(path: &Path) -> fault::Result<Mmap> {
    match mapping::map(path)? {
        None => Err("a .npy array is mapped, so it must be a regular file".into()),
        Some(file) if file.is_empty() => Err("the file is empty".into()),
        Some(file) => Ok(file),
    }
}
