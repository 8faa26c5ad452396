"""Real MPI ranks: the pooled answer, and no hang whatever befalls one of them.

Two tests are opt-in. FENCHEL_TEST_OPEN_MPI names the `mpiexec` of an Open MPI, and
FENCHEL_TEST_NAMESPACES=1, which needs root and iproute2, allows making network namespaces.
"""

import json
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from jobs import fits
from launch import MPIEXEC, launch

JOBS = Path(fits.__file__).parent
OPEN_MPI = os.environ.get("FENCHEL_TEST_OPEN_MPI")
CONNECT = "import fenchel; fenchel.distributed.world()"


def assert_pooled(ranks, *groups, **settings):
    """On the whole job, and on `groups` of so many of its ranks."""
    done = launch(ranks, fits.__file__, *groups, **settings)
    reports = [json.loads(line) for line in done.stdout.splitlines()]
    pooled = fits.fit_all(*fits.problem())
    for size, count in Counter([ranks, *groups]).items():
        own = [report for report in reports if report["ranks"] == size]
        assert own == own[:1] * size * count
        assert own[0]["refusal"].startswith("X: contains NaN at row 0, column 0")
        assert_allclose(own[0]["coefficients"], pooled, rtol=1e-4, atol=1e-7)


def test_any_number_of_ranks_gives_the_pooled_fit():
    assert_pooled(8, 1, 2, 3, 2)


def test_a_killed_rank_ends_the_job_and_another_job_finishes_it(tmp_path):
    program, file = JOBS / "mishap.py", tmp_path / "run.json"
    assert launch(3, program, "kill", file, check=False).returncode != 0
    status, error, start = json.loads(launch(2, program, "none", file).stdout)
    assert status == "converged"
    assert error < 1e-2
    assert start < 0.999, "it started from zero"


@pytest.mark.parametrize(
    ("mishap", "message"), [("exit", "rank 1 has left the job"), ("raise", "a fault of the caller")]
)
def test_a_rank_that_drops_out_ends_the_job(tmp_path, mishap, message):
    done = launch(2, JOBS / "mishap.py", mishap, tmp_path / "run.json", check=False)
    assert done.returncode != 0
    assert message in done.stderr


def test_an_exception_before_the_first_fit_ends_a_job_of_mpi4py():
    program = "import fenchel; from mpi4py.MPI import COMM_WORLD as c\n"
    program += "1 / (c.rank - 1); c.Barrier()"
    assert "ZeroDivisionError" in launch(2, "-c", program, check=False).stderr


def test_a_late_rank_and_a_caught_exception_are_no_faults():
    assert launch(2, JOBS / "healthy.py").stdout.strip() == "0.5"


def assert_leavers_are_missed(**settings):
    done = launch(4, JOBS / "leavers.py", check=False, **settings)
    assert done.returncode != 0
    assert "rank 3 has left the job" in done.stdout
    assert "rank 1 has left the job" in done.stderr


def test_no_rank_of_mpi4py_waits_for_one_that_has_exited():
    assert_leavers_are_missed()


def connect_alone(**environment):
    command = [sys.executable, "-c", CONNECT]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


def test_without_a_library_it_says_what_to_install(tmp_path):
    assert 'pip install "fenchel[mpi]"' in connect_alone(FENCHEL_MPI=str(tmp_path / "no.so")).stderr


def test_a_launcher_that_the_library_does_not_know_is_refused():
    assert "the launcher started 4 ranks" in connect_alone(SLURM_STEP_NUM_TASKS="4").stderr


def test_the_library_of_the_standard_abi(tmp_path):
    library = {"FENCHEL_MPI": str(Path(MPIEXEC).parents[1] / "lib" / "libmpi_abi.so.1")}
    done = launch(2, JOBS / "mishap.py", "none", tmp_path / "run.json", env=library)
    assert json.loads(done.stdout)[:2] == ["converged", pytest.approx(0, abs=1e-2)]


@pytest.mark.skipif(not OPEN_MPI, reason="opt-in: needs Open MPI")
def test_open_mpi(tmp_path):
    mpiexec = (OPEN_MPI, "--allow-run-as-root", "--oversubscribe")
    assert_pooled(3, 1, 2, mpiexec=mpiexec, env=_for_mpi4py())
    assert_leavers_are_missed(mpiexec=mpiexec, env=_for_mpi4py())
    for mishap in ("kill", "exit", "raise"):
        arguments = JOBS / "mishap.py", mishap, tmp_path / "run.json"
        assert launch(2, *arguments, mpiexec=mpiexec, check=False).returncode != 0
    foreign = {"FENCHEL_MPI": str(Path(MPIEXEC).parents[1] / "lib" / "libmpi.so.12")}
    assert launch(2, "-c", CONNECT, mpiexec=mpiexec, env=foreign, check=False).returncode != 0


def _for_mpi4py():
    return {"MPI4PY_LIBMPI": str(Path(OPEN_MPI).parents[1] / "lib" / "libmpi.so.40")}


@pytest.fixture
def two_hosts():
    """Two network namespaces, each named by its address, on one link that both call `wire`."""
    hosts = ["10.213.0.1", "10.213.0.2"]
    made = []

    def ip(line):
        subprocess.run(["ip", *line.split()], check=True)

    try:
        for host in hosts:
            ip(f"netns add {host}")
            made.append(host)
        ip(f"link add wire netns {hosts[0]} type veth peer name wire netns {hosts[1]}")
        for host in hosts:
            ip(f"-n {host} address add {host}/24 dev wire")
            ip(f"-n {host} link set wire up")
            ip(f"-n {host} link set lo up")
        yield hosts
    finally:
        for host in made:
            ip(f"netns delete {host}")


@pytest.mark.skipif(not os.environ.get("FENCHEL_TEST_NAMESPACES"), reason="opt-in: needs root")
def test_the_bytes_that_it_counts_are_those_on_the_link(two_hosts, tmp_path):
    enter = tmp_path / "enter"
    enter.write_text('#!/bin/sh\nhost=$1\nshift\nexec ip netns exec "$host" sh -c "$*"\n')
    enter.chmod(0o755)
    mpiexec = ["ip", "netns", "exec", two_hosts[0], MPIEXEC, "-launcher", "rsh"]
    mpiexec += ["-launcher-exec", str(enter), "-iface", "wire", "-hosts", ",".join(two_hosts)]
    over_tcp = {"UCX_TLS": "tcp,self", "UCX_NET_DEVICES": "wire", "MPIR_CVAR_NOLOCAL": "1"}
    status, counted = json.loads(launch(2, JOBS / "wide.py", mpiexec=mpiexec, env=over_tcp).stdout)

    shown = subprocess.check_output(["ip", "-n", two_hosts[0], "-s", "-j", "link", "show", "wire"])
    seen = np.sum([json.loads(shown)[0]["stats64"][way]["bytes"] for way in ("rx", "tx")])
    print(f"counted {counted} bytes, and {seen} crossed the link")
    assert status == "converged"
    assert counted <= seen <= 1.1 * counted
