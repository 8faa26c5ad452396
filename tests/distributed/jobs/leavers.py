"""Under mpi4py, rank 1 exits before any call, and rank 3 after one with rank 2 alone."""

import sys

from mpi4py import MPI

import fenchel as fc

world = MPI.COMM_WORLD
pair = world.Split(world.rank // 2)
if world.rank >= 2:
    fc.distributed.average([1.0], fc.distributed.ring(2), comm=pair)
if world.rank % 2:
    sys.exit(0)
if world.rank == 0:
    print(world.recv(source=2), flush=True)
    fc.distributed.minimize(fc.SquaredL2([1.0]), comm=world)
try:
    fc.distributed.average([1.0], fc.distributed.ring(2), comm=pair)
except RuntimeError as error:
    world.send(str(error), 0)
