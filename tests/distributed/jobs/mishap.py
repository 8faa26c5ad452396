"""A long run of gradient descent, in which rank 1 meets the mishap that is named."""

import json
import os
import signal
import sys
import time

import numpy as np

import fenchel as fc

mishap, checkpoint = sys.argv[1:]
comm = fc.distributed.world()
rng = np.random.default_rng(0)
A, b = rng.normal(size=(60, 8)) * np.logspace(0, -1, 8), rng.normal(size=60)
rows = np.array_split(np.arange(60), comm.size)[comm.rank]


def strike(iterate):
    if mishap == "kill" and comm.rank == 1 and iterate.nit == 10:
        os.kill(os.getpid(), signal.SIGKILL)


if comm.rank == 1 and mishap == "exit":
    sys.exit(0)
if mishap == "raise":
    time.sleep(0 if comm.rank == 1 else 600)
    raise RuntimeError("a fault of the caller's")
local = fc.LeastSquares(A[rows], b[rows])
run = fc.distributed.minimize(
    local, method="gd", callback=strike, trace=True, checkpoint=checkpoint
)
if comm.rank == 0:
    error = np.abs(run.x - np.linalg.lstsq(A, b)[0]).max()
    print(json.dumps([run.status, error, run.trace.fun[0] / (b @ b / 2)]))
