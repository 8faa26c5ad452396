//! Which bytes of which files each rank reads.

use std::fs;
use std::path::Path;

use encoding_rs::Encoding;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::ranks::unlike_rank_zero;
use crate::text::can_cut;

/// A cut within one part in so many of a share from a file's end moves there, and saves a survey.
const SLACK: u64 = 32;

#[derive(Serialize, Deserialize)]
pub(super) struct Plan {
    /// The files' lengths, as rank 0 sees them.
    lengths: Vec<Option<u64>>,
    /// The file and the offset at which each rank starts, and lastly the end of the files.
    cuts: Vec<(usize, u64)>,
    /// Why the shares are uneven, if they are.
    pub notes: Vec<String>,
}

/// The rows of a file that start within some bytes.
pub(super) struct Piece {
    pub file: usize,
    pub start: u64,
    /// `None` at the end of the file.
    pub end: Option<u64>,
}

impl Plan {
    /// Shares the files from the `first` on among so many `ranks`.
    pub fn new(
        paths: &[&Path],
        first: usize,
        encoding: Option<&'static Encoding>,
        ranks: usize,
    ) -> Self {
        let lengths = paths.iter().map(|path| length(path).filter(|_| ranks > 1)).collect();
        let mut plan = Self { lengths, cuts: vec![(first, 0)], notes: Vec::new() };
        match (first..paths.len()).rfind(|&file| plan.lengths[file].is_none()) {
            _ if ranks == 1 => {}
            // A launcher gives standard input to rank 0, and a pipe does not reach another host.
            Some(pipe) => {
                let others = if pipe > first { ", and the files before it," } else { "" };
                plan.notes.push(format!(
                    "{}: a pipe cannot be cut, so rank 0 holds it{others} whole; \
                     save it as a file to share it",
                    paths[pipe].display()
                ));
                plan.cuts.push((pipe + 1, 0));
                plan.cut(paths, pipe + 1, encoding, ranks - 1);
            }
            None => plan.cut(paths, first, encoding, ranks),
        }
        plan.cuts.push((paths.len(), 0));
        plan
    }

    /// Adds the cuts that make so many `shares` of the regular files from the `first` on.
    fn cut(
        &mut self,
        paths: &[&Path],
        first: usize,
        encoding: Option<&'static Encoding>,
        shares: usize,
    ) {
        let total: u64 = self.lengths[first..].iter().flatten().sum();
        let share = total / shares as u64;
        let (mut file, mut passed) = (first, 0);
        for cut in 1..shares {
            let at = (u128::from(total) * cut as u128 / shares as u128) as u64;
            while let Some(Some(length)) = self.lengths.get(file)
                && passed + length <= at
            {
                (file, passed) = (file + 1, passed + length);
            }
            let length = self.lengths.get(file).copied().flatten().unwrap_or(0);
            let (before, after) = (at - passed, passed + length - at);
            let is_near_an_end = before.min(after) <= share / SLACK;
            if !is_near_an_end && can_cut(paths[file], encoding) {
                self.cuts.push((file, before));
                continue;
            }
            self.cuts.push((file + usize::from(after < before), 0));
            if !is_near_an_end && length > share + share / 2 {
                self.notes.push(format!(
                    "{}: only uncompressed UTF-8 can be cut, so one rank holds this file whole; \
                     convert it or split it to share it",
                    paths[file].display()
                ));
                self.notes.dedup();
            }
        }
    }

    pub fn pieces(&self, rank: usize) -> Vec<Piece> {
        let ((first, start), (last, end)) = (self.cuts[rank], self.cuts[rank + 1]);
        let piece = |file| Piece {
            file,
            start: if file == first { start } else { 0 },
            end: (file == last).then_some(end),
        };
        (first..=last).map(piece).filter(|piece| piece.end != Some(piece.start)).collect()
    }

    /// Checks that `rank` finds at `path` the file that was planned for.
    pub fn check_sight(&self, file: usize, path: &Path, rank: usize) -> Result<()> {
        let is_same = rank == 0 || length(path) == self.lengths[file];
        if is_same { Ok(()) } else { Err(unlike_rank_zero(path, rank)) }
    }
}

/// `None` for a pipe. What cannot be read counts for nothing, and is refused in its turn.
fn length(path: &Path) -> Option<u64> {
    match fs::metadata(path) {
        _ if path == Path::new("-") => None,
        Ok(file) if !file.is_dir() => file.is_file().then_some(file.len()),
        _ => Some(0),
    }
}
