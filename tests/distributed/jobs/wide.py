"""A fit whose messages dwarf those of starting MPI. Rank 0 prints its status and its bytes."""

import json

import numpy as np
import scipy.sparse as sp

from fenchel.distributed import world
from fenchel.linear_model import LogisticRegression

comm = world()
rng = np.random.default_rng(comm.rank)
X = sp.random_array((5000, 50_000), density=1e-3, format="csr", rng=rng)
model = LogisticRegression().fit(X, rng.random(5000) < 0.5, comm=comm)
if comm.rank == 0:
    print(json.dumps([model.status_, model.bytes_sent_]))
