"""Runs a script on real MPI ranks."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

# The environment's own launcher comes first, since its library is the one that the ranks open.
MPIEXEC = shutil.which("mpiexec", path=Path(sys.executable).parent) or "mpiexec"


def start(ranks, *arguments, mpiexec=(MPIEXEC,), env=None, cwd=None):
    """Starts `python ARGUMENTS` on so many ranks, in a process group of their own."""
    return subprocess.Popen(
        [*mpiexec, "-n", str(ranks), sys.executable, *map(str, arguments)],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        env={**os.environ, "OPENBLAS_NUM_THREADS": "1", **(env or {})},
        cwd=cwd,
        start_new_session=True,
    )


def finish(job, timeout=120):
    """Waits for a job, and ends one that hangs. Returns its `CompletedProcess`."""
    try:
        out, err = job.communicate(timeout=timeout)
    except subprocess.TimeoutExpired:
        os.killpg(job.pid, signal.SIGTERM)  # the launcher passes it on to its ranks
        out, err = job.communicate(timeout=30)
        raise AssertionError(f"the job still ran after {timeout} s\n{out}\n{err}") from None
    return subprocess.CompletedProcess(job.args, job.returncode, out, err)


def launch(ranks, *arguments, timeout=120, check=True, **settings):
    """`start`, then `finish`. With `check`, the job must succeed."""
    done = finish(start(ranks, *arguments, **settings), timeout)
    assert not check or done.returncode == 0, f"{done.stdout}\n{done.stderr}"
    return done
