"""Under fatal error handlers one rank is late, and both record an exception as pytest does."""

import sys
import time

from mpi4py import MPI

from fenchel import distributed


def record():
    try:
        raise ValueError
    except ValueError:
        sys.last_type, sys.last_value, sys.last_traceback = sys.exc_info()


comm = MPI.COMM_WORLD
for each in (MPI.COMM_SELF, comm):
    each.Set_errhandler(MPI.ERRORS_ARE_FATAL)
time.sleep(1.3 * comm.rank)
result = distributed.average([float(comm.rank)], distributed.complete(2), comm=comm)
record()
if comm.rank == 0:
    print(round(result.x[0], 3))
