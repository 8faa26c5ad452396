"""Times a round of gradient tracking on a ring of MPI ranks, beside mpi4py with NumPy."""

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float64]

RANKS = 10
# The rows on each rank, the unknowns, and the rounds that are timed.
SIZES = [(40, 5, 2000), (200, 100, 1000), (100, 2000, 200)]
REPEATS = 3


def compare(rows: int, columns: int, rounds: int) -> None:
    from mpi4py import MPI

    import fenchel as fc
    from fenchel import distributed

    world = MPI.COMM_WORLD
    rng = np.random.default_rng(world.rank)
    A = rng.standard_normal((rows, columns))
    b = A @ rng.normal(1, 1, columns) + 0.1 * rng.standard_normal(rows)
    step = 0.1 / (rows**0.5 + columns**0.5) ** 2
    neighbours = [(world.rank + side) % world.size for side in (-1, 1)]

    def with_numpy() -> Vector:
        # Both vectors travel in one message, and waiting yields the core, as ranks outnumber cores.
        state, theirs = np.zeros((2, columns)), np.empty((2, 2, columns))
        gradient = state[1] = -A.T @ b
        for _ in range(rounds):
            requests = [world.Irecv(*pair) for pair in zip(theirs, neighbours, strict=True)]
            requests += [world.Isend(state, other) for other in neighbours]
            while not MPI.Request.Testall(requests):
                os.sched_yield()
            mixed = (state + theirs[0] + theirs[1]) / 3
            mixed[0] -= step * state[1]
            old, gradient = gradient, A.T @ (A @ mixed[0] - b)
            mixed[1] += gradient - old
            state = mixed
        return np.asarray(state[0])

    def with_fenchel() -> Vector:
        result = distributed.minimize(
            fc.LeastSquares(A, b),
            method="gradient-tracking",
            graph=distributed.ring(world.size),
            options={"step": step},
            tol=0,
            max_iter=rounds,
        )
        return np.asarray(result.agents[0])

    def timed(solve: Callable[[], Vector]) -> tuple[float, Vector]:
        arrived = world.Ibarrier()
        while not arrived.Test():
            os.sched_yield()
        start = time.perf_counter()
        x = solve()
        return 1e6 * (time.perf_counter() - start) / rounds, x

    trials = [(timed(with_fenchel), timed(with_numpy)) for _ in range(REPEATS)]
    np.testing.assert_allclose(trials[0][0][1], trials[0][1][1], atol=1e-9)
    ours, peer = (min(trial[k][0] for trial in trials) for k in range(2))
    if world.rank == 0:
        print(
            f"| {rows}×{columns} | {ours:.0f} µs | {peer:.0f} µs | {peer / ours:.1f}× |", flush=True
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--as-rank", action="store_true", help=argparse.SUPPRESS)
    if parser.parse_args().as_rank:
        for size in SIZES:
            compare(*size)
        return
    print(
        "| data on each rank | Fenchel | mpi4py with NumPy | ratio |\n|---|---|---|---|", flush=True
    )
    command = ["mpiexec", "-n", str(RANKS), sys.executable, __file__, "--as-rank"]
    subprocess.run(command, check=True, env={**os.environ, "OPENBLAS_NUM_THREADS": "1"})


if __name__ == "__main__":
    main()
