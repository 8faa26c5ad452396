//! The `parquet` crate trusts a file's insides enough to panic on some.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::sync::Once;

use crate::error::{Error, Place, Result};

thread_local! {
    static IS_GUARDED: Cell<bool> = const { Cell::new(false) };
}

/// Runs a step of that crate. Its panic is an error, and prints nothing.
pub(super) fn guarded<T>(
    path: &Path,
    step: impl FnOnce() -> parquet::errors::Result<T>,
) -> Result<T> {
    muffle_guarded_panics();
    IS_GUARDED.set(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(step));
    IS_GUARDED.set(false);
    outcome.map_err(|_| damaged(path, "it is damaged"))?.map_err(|error| damaged(path, error))
}

/// Every other panic goes on to the hook that the program had.
fn muffle_guarded_panics() {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let earlier = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IS_GUARDED.get() {
                earlier(panic);
            }
        }));
    });
}

pub(super) fn damaged(path: &Path, cause: impl ToString) -> Error {
    let cause = match cause.to_string() {
        cause if cause.contains("Disabled feature") => {
            "save it with snappy, zstd or gzip as its compression".into()
        }
        cause => cause.replace("Parquet error: ", ""),
    };
    Place::file(path).error(format!("cannot read this Parquet file: {cause}"))
}
