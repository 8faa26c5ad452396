//! The MPI library, opened at run time.
//!
//! Handles are 32-bit integers in MPICH, and pointers in Open MPI and in the standard ABI. On the
//! 64-bit, little-endian machines that this takes, either travels in the low end of a `usize`.

#![expect(unsafe_code, reason = "the border with MPI")]

use std::ffi::{CStr, OsStr, c_int, c_void};
use std::marker::PhantomData;
use std::ptr::null_mut;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use fenchel_core::Reduction;

pub type Handle = usize;
type Out = *mut Handle;
type Buffer = *mut c_void;
type Counts = *const c_int;

/// A wait that has lasted this long gives its core away between tests.
const EAGER: Duration = Duration::from_millis(20);
const NAP: Duration = Duration::from_micros(50);

macro_rules! functions {
    ($($field:ident: $name:literal ($($argument:ty),*);)*) => {
        struct Functions {
            $($field: unsafe extern "C" fn($($argument),*) -> c_int,)*
        }

        impl Functions {
            fn find(file: &libloading::Library) -> Result<Self, libloading::Error> {
                // SAFETY: the signatures are those of the MPI standard.
                unsafe { Ok(Self { $($field: *file.get($name)?,)* }) }
            }
        }
    };
}

functions! {
    version: "MPI_Get_library_version"(*mut u8, *mut c_int);
    initialized: "MPI_Initialized"(*mut c_int);
    finalized: "MPI_Finalized"(*mut c_int);
    init: "MPI_Init_thread"(Buffer, Buffer, c_int, *mut c_int);
    thread_level: "MPI_Query_thread"(*mut c_int);
    finalize: "MPI_Finalize"();
    abort: "MPI_Abort"(Handle, c_int);
    host: "MPI_Get_processor_name"(*mut u8, *mut c_int);
    rank: "MPI_Comm_rank"(Handle, *mut c_int);
    size: "MPI_Comm_size"(Handle, *mut c_int);
    duplicate: "MPI_Comm_idup"(Handle, Out, Out);
    free: "MPI_Comm_free"(Out);
    all_reduce: "MPI_Iallreduce"(usize, Buffer, c_int, Handle, Handle, Handle, Out);
    all_gather: "MPI_Iallgatherv"(Buffer, c_int, Handle, Buffer, Counts, Counts, Handle, Handle, Out);
    send: "MPI_Isend"(Buffer, c_int, Handle, c_int, c_int, Handle, Out);
    receive: "MPI_Irecv"(Buffer, c_int, Handle, c_int, c_int, Handle, Out);
    test: "MPI_Test"(Out, *mut c_int, Buffer);
}

/// What `mpi.h` defines.
struct Constants {
    world: Handle,
    double: Handle,
    byte: Handle,
    sum: Handle,
    max: Handle,
    in_place: usize,
    serialized: c_int,
}

impl Constants {
    const MPICH: Self = Self {
        world: 0x4400_0000,
        double: 0x4c00_080b,
        byte: 0x4c00_010d,
        sum: 0x5800_0003,
        max: 0x5800_0001,
        in_place: usize::MAX,
        serialized: 2,
    };
    const STANDARD: Self = Self {
        world: 0x101,
        double: 0x214,
        byte: 0x247,
        sum: 0x21,
        max: 0x23,
        in_place: 1,
        serialized: 2048,
    };

    fn of_open_mpi(file: &libloading::Library) -> Option<Self> {
        // SAFETY: only the symbol's address is taken.
        let address = |name: &str| unsafe { Some(*file.get::<Buffer>(name).ok()? as Handle) };
        Some(Self {
            world: address("ompi_mpi_comm_world")?,
            double: address("ompi_mpi_double")?,
            byte: address("ompi_mpi_byte")?,
            sum: address("ompi_mpi_op_sum")?,
            max: address("ompi_mpi_op_max")?,
            in_place: 1,
            serialized: 2,
        })
    }

    /// Libraries with MPICH's handles have `MPI_Abi_get_version` too, and answer −1.
    fn is_standard(file: &libloading::Library) -> bool {
        type Version = unsafe extern "C" fn(*mut c_int, *mut c_int) -> c_int;
        let (mut major, mut minor) = (-1, -1);
        // SAFETY: the signature is the standard's, which allows the call at any time.
        unsafe { file.get::<Version>("MPI_Abi_get_version").map(|get| get(&mut major, &mut minor)) }
            .is_ok_and(|_| major >= 1)
    }
}

/// A library that stays loaded. Its calls are made one at a time, and any that fails ends the job.
pub struct Library {
    functions: Functions,
    constants: Constants,
    turn: Mutex<()>,
    /// The first line of what it calls itself.
    pub version: String,
}

/// An operation in flight, on buffers that are borrowed for `'b`. Dropping it waits for its end.
pub struct Request<'b> {
    library: &'static Library,
    handle: Handle,
    is_done: bool,
    buffers: PhantomData<&'b mut ()>,
}

/// `SAFETY`, for each use: the arguments are what the standard asks of that function.
macro_rules! call {
    ($library:expr, $function:ident($($argument:expr),*)) => {{
        let turn = $library.turn.lock().unwrap_or_else(PoisonError::into_inner);
        let code = unsafe { ($library.functions.$function)($($argument),*) };
        drop(turn);
        if code != 0 {
            $library.abort(&format!("MPI's {} failed with error {code}", stringify!($function)));
        }
    }};
}

impl Library {
    /// Opens the library in this file, or one that it depends on.
    pub fn open(file: &OsStr) -> Result<Self, String> {
        if usize::BITS != 64 || cfg!(target_endian = "big") {
            return Err("MPI is supported only on 64-bit, little-endian machines".into());
        }
        let explain = |error: libloading::Error| {
            std::error::Error::source(&error).map_or(error.to_string(), ToString::to_string)
        };
        // SAFETY: loading runs the library's initializers, which is what asking for MPI means.
        #[cfg(unix)]
        let opened = unsafe {
            // Open MPI's plug-ins look for its symbols globally.
            use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_LAZY};
            Library::open(Some(file), RTLD_LAZY | RTLD_GLOBAL).map(libloading::Library::from)
        };
        #[cfg(not(unix))]
        let opened = unsafe { libloading::Library::new(file) };
        let file = Box::leak(Box::new(opened.map_err(explain)?));
        let constants = match Constants::is_standard(file) {
            true => Constants::STANDARD,
            false => Constants::of_open_mpi(file).unwrap_or(Constants::MPICH),
        };
        let functions = Functions::find(file).map_err(explain)?;
        let mut library =
            Self { functions, constants, turn: Mutex::new(()), version: String::new() };
        let mut text = vec![0; 1 << 14];
        call!(library, version(text.as_mut_ptr(), &mut 0));
        let text = CStr::from_bytes_until_nul(&text).unwrap_or_default().to_string_lossy();
        let words = text.split(['\n', ',']).next().unwrap_or_default().split_whitespace();
        library.version = words.collect::<Vec<_>>().join(" ");
        Ok(library)
    }

    /// Initializes MPI, and says whether it had to.
    pub fn start(&self) -> Result<bool, String> {
        if self.is_finalized() {
            return Err("MPI has been finalized".into());
        }
        let (mut was_running, mut level) = (0, 0);
        call!(self, initialized(&mut was_running));
        if was_running == 0 {
            call!(self, init(null_mut(), null_mut(), self.constants.serialized, &mut level));
        }
        call!(self, thread_level(&mut level));
        if level < self.constants.serialized {
            return Err("MPI must run at the thread level `serialized` or `multiple`".into());
        }
        Ok(was_running == 0)
    }

    pub fn is_finalized(&self) -> bool {
        let mut flag = 0;
        call!(self, finalized(&mut flag));
        flag != 0
    }

    pub fn finalize(&self) {
        call!(self, finalize());
    }

    /// Ends every rank of the job.
    pub fn abort(&self, reason: &str) -> ! {
        eprintln!("fenchel: {reason}; ending the job");
        // A launcher drops the output that it has yet to forward.
        std::thread::sleep(Duration::from_millis(100));
        // SAFETY: the handle is the library's own.
        unsafe { (self.functions.abort)(self.constants.world, 1) };
        std::process::abort()
    }

    pub fn world(&self) -> Handle {
        self.constants.world
    }

    pub fn host(&self) -> Vec<u8> {
        let (mut name, mut length) = (vec![0; 1024], 0);
        call!(self, host(name.as_mut_ptr(), &mut length));
        name.truncate(length as usize);
        name
    }

    /// This process's rank in `comm`, and the number of ranks.
    pub fn place(&self, comm: Handle) -> (usize, usize) {
        let (mut rank, mut size) = (0, 0);
        call!(self, rank(comm, &mut rank));
        call!(self, size(comm, &mut size));
        (rank as usize, size as usize)
    }

    /// A communicator of the same ranks, whose messages cannot meet the caller's own.
    pub fn duplicate(&'static self, comm: Handle) -> Handle {
        let (mut copy, mut request) = (0, self.request());
        call!(self, duplicate(comm, &mut copy, &mut request.handle));
        drop(request);
        copy
    }

    pub fn free(&self, mut comm: Handle) {
        call!(self, free(&mut comm));
    }

    pub fn all_reduce<'b>(
        &'static self,
        comm: Handle,
        values: &'b mut [f64],
        how: Reduction,
    ) -> Request<'b> {
        let Constants { in_place, double, sum, max, .. } = self.constants;
        let (mut request, count) = (self.request(), self.count(values.len()));
        let (values, how) =
            (values.as_mut_ptr().cast(), if how == Reduction::Sum { sum } else { max });
        call!(self, all_reduce(in_place, values, count, double, how, comm, &mut request.handle));
        request
    }

    /// Every rank's message, given the length of each.
    pub fn all_gather(&'static self, comm: Handle, own: &[u8], lengths: &[usize]) -> Vec<Vec<u8>> {
        let (mut counts, mut starts, mut total) = (Vec::new(), Vec::new(), 0);
        for &length in lengths {
            counts.push(self.count(length));
            starts.push(self.count(total));
            total += length;
        }
        // No buffer may be a dangling pointer, since Open MPI reads 1 as `MPI_IN_PLACE`.
        let (mut sent, mut all) = ([own, &[0]].concat(), vec![0; total + 1]);
        let (mut request, byte, count) =
            (self.request(), self.constants.byte, self.count(own.len()));
        let (from, to) = (sent.as_mut_ptr().cast(), all.as_mut_ptr().cast());
        call!(
            self,
            all_gather(
                from,
                count,
                byte,
                to,
                counts.as_ptr(),
                starts.as_ptr(),
                byte,
                comm,
                &mut request.handle
            )
        );
        drop(request);
        starts
            .iter()
            .zip(lengths)
            .map(|(&start, &length)| all[start as usize..][..length].to_vec())
            .collect()
    }

    pub fn send<'b>(&'static self, comm: Handle, to: usize, values: &'b [f64]) -> Request<'b> {
        let (mut request, count) = (self.request(), self.count(values.len()));
        let (values, double) = (values.as_ptr().cast_mut().cast(), self.constants.double);
        call!(self, send(values, count, double, to as c_int, 0, comm, &mut request.handle));
        request
    }

    pub fn receive<'b>(
        &'static self,
        comm: Handle,
        from: usize,
        values: &'b mut [f64],
    ) -> Request<'b> {
        let (mut request, count) = (self.request(), self.count(values.len()));
        let (values, double) = (values.as_mut_ptr().cast(), self.constants.double);
        call!(self, receive(values, count, double, from as c_int, 0, comm, &mut request.handle));
        request
    }

    fn request<'b>(&'static self) -> Request<'b> {
        Request { library: self, handle: 0, is_done: false, buffers: PhantomData }
    }

    fn count(&self, length: usize) -> c_int {
        length.try_into().unwrap_or_else(|_| self.abort("a message has 2³¹ entries or more"))
    }
}

impl Request<'_> {
    /// Waits for its end, but at most until `deadline`, and says whether that has come. MPI's own
    /// waits spin, which starves the other ranks where they outnumber the cores.
    pub fn wait(&mut self, deadline: Option<Instant>) -> bool {
        let (mut status, mut started) = ([0_u64; 8], None);
        while !self.is_done {
            let mut flag = 0;
            call!(self.library, test(&mut self.handle, &mut flag, status.as_mut_ptr().cast()));
            self.is_done = flag != 0;
            if self.is_done || deadline.is_some_and(|deadline| Instant::now() > deadline) {
                break;
            }
            match started.get_or_insert_with(Instant::now).elapsed() < EAGER {
                true => std::thread::yield_now(),
                false => std::thread::sleep(NAP),
            }
        }
        self.is_done
    }
}

impl Drop for Request<'_> {
    fn drop(&mut self) {
        self.wait(None);
    }
}

/// Has `hook` run when the process exits.
pub fn at_exit(hook: extern "C" fn()) {
    unsafe extern "C" {
        safe fn atexit(hook: extern "C" fn()) -> c_int;
    }
    atexit(hook);
}
