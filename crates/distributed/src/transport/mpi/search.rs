//! Finding the MPI library that belongs to the launcher.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

/// Where each launcher tells its ranks their number, the innermost first.
const SIZES: [&str; 3] = ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"];
const LAUNCHERS: [&str; 5] = ["hydra", "mpiexec", "mpirun", "prte", "orte"];
const MPICH: [&str; 3] = ["libmpi.so.12", "libmpich.so.12", "libmpi.12.dylib"];
const OPEN_MPI: [&str; 2] = ["libmpi.so.40", "libmpi.40.dylib"];
const OTHERS: [&str; 3] = ["libmpi_abi.so.1", "libmpi.so", "libmpi.dylib"];

static PREFIX: OnceLock<PathBuf> = OnceLock::new();

/// The number of ranks that a launcher has started this process among, if one has.
pub fn launched() -> Option<usize> {
    SIZES.iter().find_map(|name| env::var(name).ok()?.parse().ok())
}

/// Names an installation, such as a Python environment, whose `lib` folder may hold the library.
pub fn look_under(prefix: &Path) {
    PREFIX.get_or_init(|| prefix.to_owned());
}

/// The files to try, in order. Bare names go to the system's own search.
pub(super) fn candidates() -> Vec<PathBuf> {
    if let Some(chosen) = env::var_os("FENCHEL_MPI").filter(|chosen| !chosen.is_empty()) {
        return vec![chosen.into()];
    }
    let on_path = env::split_paths(&env::var_os("PATH").unwrap_or_default())
        .find_map(|folder| folder.join("mpiexec").canonicalize().ok());
    let prefix_of = |program: PathBuf| Some(program.parent()?.parent()?.to_owned());
    let prefixes =
        [launcher().and_then(prefix_of), PREFIX.get().cloned(), on_path.and_then(prefix_of)];
    let folders: Vec<PathBuf> = prefixes
        .into_iter()
        .flatten()
        .map(|prefix| prefix.join("lib"))
        .chain([PathBuf::new()])
        .collect();
    let families: [&[&str]; 3] = match env::var_os(SIZES[0]) {
        Some(_) => [&OPEN_MPI, &MPICH, &OTHERS],
        None => [&MPICH, &OPEN_MPI, &OTHERS],
    };
    let files = |names: &'static [&str]| {
        folders.iter().flat_map(move |folder| names.iter().map(|name| folder.join(name)))
    };
    families.into_iter().flat_map(files).collect()
}

/// The program that started this process, if it is part of a launcher.
fn launcher() -> Option<PathBuf> {
    #[cfg(unix)]
    let parent = std::os::unix::process::parent_id();
    #[cfg(not(unix))]
    let parent = 0;
    let program = std::fs::read_link(format!("/proc/{parent}/exe")).ok()?;
    let name = program.file_name()?.to_str()?;
    LAUNCHERS.iter().any(|start| name.starts_with(start)).then_some(program)
}

/// The same for all ranks that run on the same cores.
pub(super) fn seat(host: &[u8]) -> Vec<u8> {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let cores = status.lines().find(|line| line.starts_with("Cpus_allowed:")).unwrap_or_default();
    [host, cores.as_bytes()].concat()
}
