//! The processes that a launcher has started, which run one command together.

use std::ffi::OsString;
use std::hash::{DefaultHasher, Hash, Hasher};

use fenchel::distributed::{Alone, Team, mpi};
use fenchel::{Communicator, Traffic};

use crate::console;
use crate::failure::{Failure, Result};

/// The ranks of the job, of which only the first speaks from here on. MPI is opened only if there
/// are several.
pub fn join(arguments: &[OsString]) -> Result<&'static dyn Communicator> {
    if mpi::launched().is_none_or(|ranks| ranks < 2) {
        return Ok(&Alone);
    }
    let world = mpi::world()?;
    if world.rank() > 0 {
        console::silence();
    }
    let mut command = DefaultHasher::new();
    (env!("CARGO_PKG_VERSION"), arguments.get(1..)).hash(&mut command);
    let commands = world.all_gather(&command.finish().to_le_bytes())?;
    match commands.iter().position(|command| *command != commands[0]) {
        None => Ok(world),
        Some(rank) => Err(Failure::Usage(format!(
            "rank {rank} has other arguments than rank 0, or another version of fenchel; \
             give all ranks the same files, which they share among themselves"
        ))),
    }
}

/// Runs this rank's part of a job. If any rank fails, all do alike, and a panic ends them all.
pub fn together<R>(
    comm: &dyn Communicator,
    job: impl FnOnce(&Team) -> Result<R>,
) -> Result<(R, Traffic)> {
    let (result, traffic) = Team::run(comm, |team| job(team).map_err(Failure::pack))?;
    Ok((result, if comm.size() > 1 { traffic } else { Traffic::default() }))
}

/// Brings each rank's values, of known `lengths`, to rank 0, which holds one rank's at a time. All
/// ranks must run through the result; only rank 0 finds anything in it.
pub fn relay<'a>(
    comm: &'a dyn Communicator,
    own: &'a [f64],
    lengths: impl Iterator<Item = usize> + 'a,
) -> impl Iterator<Item = fenchel::Result<Vec<f64>>> + 'a {
    lengths.enumerate().filter_map(move |(from, length)| match comm.rank() {
        0 if from == 0 => Some(Ok(own.to_vec())),
        0 => {
            let mut theirs = vec![0.0; length];
            Some(comm.exchange(&[], &[], &[from], &mut theirs).map(|()| theirs))
        }
        rank if rank == from => comm.exchange(own, &[0], &[], &mut []).err().map(Err),
        _ => None,
    })
}

/// The library counts each rank's rows from its own first, but the user knows only the files'.
pub fn with_pooled_row(failure: Failure, rows_by_rank: &[usize]) -> Failure {
    let reworded = |message: String| {
        let (message, rank) = message.strip_suffix(')')?.rsplit_once(" (on rank ")?;
        let (before, rest) = message.split_once("row ").filter(|_| message.contains("from 0)"))?;
        let (row, after) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit())?);
        let above: usize = rows_by_rank.get(..rank.parse().ok()?)?.iter().sum();
        Some(format!("{before}row {}{after}", above + row.parse::<usize>().ok()?))
    };
    reworded(failure.to_string()).map_or(failure, Failure::Input)
}
