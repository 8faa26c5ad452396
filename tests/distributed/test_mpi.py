"""Real MPI ranks: the pooled answer, and no hang whatever befalls one of them.

Two tests are opt-in. FENCHEL_TEST_OPEN_MPI names the `mpiexec` of an Open MPI, and
FENCHEL_TEST_NAMESPACES=1, which needs root and iproute2, allows making network namespaces.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from jobs import fits
from launch import MPIEXEC, launch

JOBS = Path(fits.__file__).parent
OPEN_MPI = os.environ.get("FENCHEL_TEST_OPEN_MPI")
CONNECT = "import fenchel; fenchel.distributed.world()"


def assert_pooled(done, ranks):
    reports = [json.loads(line) for line in done.stdout.splitlines()]
    assert reports == reports[:1] * ranks
    assert reports[0]["refusal"].startswith("X: contains NaN at row 0, column 0")
    assert_allclose(reports[0]["coefficients"], fits.fit_all(*fits.problem()), rtol=1e-4, atol=1e-7)


@pytest.mark.parametrize("ranks", [1, 2, 3, 8])
def test_any_number_of_ranks_gives_the_pooled_fit(ranks):
    assert_pooled(launch(ranks, fits.__file__), ranks)


def test_a_communicator_of_mpi4py():
    assert_pooled(launch(2, fits.__file__, "mpi4py"), 2)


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
    program = "import fenchel.distributed; from mpi4py.MPI import COMM_WORLD as c\n"
    program += "1 / (c.rank - 1); c.Barrier()"
    assert "ZeroDivisionError" in launch(2, "-c", program, check=False).stderr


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
    assert_pooled(launch(3, fits.__file__, mpiexec=mpiexec), 3)
    assert_pooled(launch(2, fits.__file__, "mpi4py", mpiexec=mpiexec, env=_for_mpi4py()), 2)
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
