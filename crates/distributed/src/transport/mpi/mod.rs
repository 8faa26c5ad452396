//! Agents as MPI ranks.
//!
//! The library is found when it is first asked for: the file that `FENCHEL_MPI` names, or else the
//! one beside the launcher, under a [given prefix](look_under), beside the `mpiexec` on the path, or
//! among the system's own.

mod communicator;
mod library;
mod search;

use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

pub use communicator::Mpi;
use fenchel_core::{Communicator, Error, Result};
use library::Library;
pub use search::{launched, look_under};

static SESSION: OnceLock<Result<Session, String>> = OnceLock::new();
static WORLD: OnceLock<Mpi> = OnceLock::new();

struct Session {
    library: Library,
    /// Whoever initialized MPI finalizes it.
    owns_mpi: bool,
    process: u32,
    has_left: AtomicBool,
}

impl Session {
    fn get(file: Option<&Path>) -> Result<&'static Self> {
        let session = SESSION.get_or_init(|| Self::start(file));
        session.as_ref().map_err(|reason| Error::invalid("comm", reason))
    }

    fn start(file: Option<&Path>) -> Result<Self, String> {
        let candidates = file.map_or_else(search::candidates, |file| vec![file.to_owned()]);
        let mut attempts = candidates.iter().map(|file| Library::open(file.as_os_str()));
        let library = match candidates.len() {
            1 => attempts.next(),
            _ => attempts.find(Result::is_ok),
        };
        let library = library.unwrap_or_else(|| Err("none was found".into())).map_err(|why| {
            format!(
                "cannot open an MPI library ({why}). Install one with `pip install \"fenchel[mpi]\"`, \
                 or set FENCHEL_MPI to the path of your site's libmpi"
            )
        })?;
        let (owns_mpi, process) = (library.start()?, std::process::id());
        extern "C" fn on_exit() {
            leave(false);
        }
        library::at_exit(on_exit);
        Ok(Self { library, owns_mpi, process, has_left: AtomicBool::new(false) })
    }
}

/// All ranks of the job, or this process alone if no launcher started it. Every rank must call it.
pub fn world() -> Result<&'static Mpi> {
    let library = &Session::get(None)?.library;
    let world = WORLD.get_or_init(|| Mpi::duplicate(library, library.world()));
    match launched().filter(|&launched| launched > 1 && world.size() == 1) {
        None => Ok(world),
        Some(launched) => Err(Error::invalid(
            "comm",
            format!(
                "the launcher started {launched} ranks, but {} sees each as a job of its own. Use the \
                 mpiexec that belongs to that library, or set FENCHEL_MPI to the launcher's libmpi",
                library.version
            ),
        )),
    }
}

/// Takes the MPI library that `file` is or links to, unless one is open already. Returns the
/// library's handle of the world, and what it calls itself.
pub fn open(file: Option<&Path>) -> Result<(usize, &'static str)> {
    Session::get(file).map(|session| (session.library.world(), &*session.library.version))
}

/// The ranks of a communicator that other code has made. Every one of them must call it.
///
/// # Safety
///
/// `handle` must be a live intracommunicator of the library that is [`open`].
#[expect(unsafe_code, reason = "the border with MPI")]
pub unsafe fn adopt(handle: usize) -> Result<Mpi> {
    Ok(Mpi::duplicate(&Session::get(None)?.library, handle))
}

/// Ends this rank's part in the job, which also happens when the process exits. Ranks that wait for
/// it get an error. If it `has_failed` and the others do not follow within seconds, it ends them.
pub fn leave(has_failed: bool) {
    let Some(Ok(session)) = SESSION.get() else { return };
    // A forked child inherits the hook, but is no rank.
    if session.process != std::process::id()
        || session.has_left.swap(true, Ordering::AcqRel)
        || session.library.is_finalized()
    {
        return;
    }
    let all_left = WORLD.get().is_some_and(|world| world.leave(has_failed));
    if has_failed && !all_left {
        communicator::abort_after_grace(&session.library);
    }
    if session.owns_mpi {
        session.library.finalize();
    }
}
