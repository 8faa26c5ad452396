//! Several text files as one data set, of which each rank reads a stretch.
//!
//! Rank 0 reads the top of the first file, and makes a [`Plan`]. A rank with a part of a file reads
//! that file's top too, so all parts are held to one dialect. The ranks then tell each other of the
//! lines and quotes before each cut, and move it on to the start of a row.

mod file;
mod passage;
mod plan;

use std::path::Path;

use crate::categories::Coded;
use crate::data::Data;
use crate::error::{Place, Result};
use crate::libsvm::LibsvmReader;
use crate::ranks::Ranks;
use crate::request::Request;
use crate::table::TableReader;
use file::Kind;
pub(crate) use file::Opened;
use passage::{Body, Passage};
use plan::{Piece, Plan};

/// Gathers the rows of files of one format.
pub(crate) trait Reader {
    fn read(&mut self, file: Opened) -> Result<()>;
    /// The rows, less their categories. All ranks call it together.
    fn finish(self: Box<Self>, ranks: Ranks) -> Result<(Data, Vec<Coded>)>;
}

pub(crate) fn read(paths: &[&Path], request: &Request, ranks: Ranks) -> Result<(Data, Vec<Coded>)> {
    // A pipe cannot be opened twice, so the first file is kept.
    let mut first = None;
    let lead = (ranks.rank() == 0).then(|| {
        let (number, file) = first.insert(open_first(paths, request)?);
        Ok((file.kind(), Plan::new(paths, *number, request.dialect.encoding, ranks.size())))
    });
    let (kind, plan) = ranks.gather(lead.transpose())?.swap_remove(0).expect("rank 0 leads");
    let mut open = |piece: &Piece| {
        plan.check_sight(piece.file, paths[piece.file], ranks.rank())?;
        match first.take_if(|(number, _)| *number == piece.file) {
            Some((_, file)) => Ok(Some(file)),
            None => Opened::new(paths[piece.file], request, Some(&kind)),
        }
    };

    // Only the last piece can end at a cut. If its top is at fault, that is told in its turn.
    let mut pieces = plan.pieces(ranks.rank());
    let last = pieces.pop_if(|piece| piece.end.is_some()).map(|piece| (open(&piece), piece));
    let survey = match &last {
        Some((Ok(Some(file)), Piece { file: number, start, end: Some(end) })) => Body::new(file)
            .and_then(|body| body.survey(*start..*end))
            .map(|passage| Some((*number, passage))),
        _ => Ok(None),
    };
    let surveys = ranks.gather(survey)?;
    let passages = |piece: &Piece, ranks: usize| -> Vec<Passage> {
        let own = surveys[..ranks].iter().flatten().filter(|(file, _)| *file == piece.file);
        own.map(|&(_, passage)| passage).collect()
    };

    let mut reader: Box<dyn Reader> = match &kind {
        Kind::Libsvm => Box::new(LibsvmReader::new(request)),
        Kind::Table(selection) => Box::new(TableReader::new(selection.clone())),
    };
    let mut notes = Vec::new();
    let mut files = pieces.into_iter().map(|piece| (open(&piece), piece)).chain(last);
    let outcome = files.try_for_each(|(file, piece)| {
        let Some(mut file) = file? else { return Ok(()) };
        if piece.start == 0 {
            notes.extend(file.notes());
        }
        if piece.start > 0 || piece.end.is_some() {
            let body = Body::new(&file)?;
            let (start, line) = body.row_after(&passages(&piece, ranks.rank()))?;
            let end = piece.end.map(|_| body.row_after(&passages(&piece, ranks.rank() + 1)));
            file.text.narrow(start..end.transpose()?.map_or(u64::MAX, |(end, _)| end), line)?;
        }
        reader.read(file)
    });
    let notes = ranks.gather(outcome.map(|()| notes))?.concat();

    let (mut data, coded) = reader.finish(ranks)?;
    data.notes = [notes, plan.notes, data.notes].concat();
    Ok((data, coded))
}

/// The first file that is not blank, and its position.
fn open_first(paths: &[&Path], request: &Request) -> Result<(usize, Opened)> {
    for (number, path) in paths.iter().enumerate() {
        if let Some(file) = Opened::new(path, request, None)? {
            return Ok((number, file));
        }
    }
    Err(Place::file(paths[0]).error("the file is empty"))
}
