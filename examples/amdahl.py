"""The speedup of a fit on more and more agents, each with one core, beside Amdahl's law."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import scipy.sparse as sp

from fenchel.analysis import amdahl
from fenchel.distributed import threads
from fenchel.linear_model import LogisticRegression
from pictures import picture

rng = np.random.default_rng(0)
cores = max(os.cpu_count() or 1, 2)
counts = [2**k for k in range(cores.bit_length())]
tables = {
    "dense, 200,000×100": rng.standard_normal((200_000, 100)),
    "sparse, 50,000×100,000": sp.random_array(
        (50_000, 100_000), density=3e-4, format="csr", rng=rng
    ),
}


def seconds(X, y, agents):
    """The best of three fits. Threads stand in for ranks, so that no launcher is needed."""
    ends = np.linspace(0, len(y), agents + 1).astype(int)
    shards = [(X[start:end], y[start:end]) for start, end in pairwise(ends)]

    def fit(comm):
        began = time.perf_counter()
        LogisticRegression(n_jobs=1).fit(*shards[comm.rank], comm=comm)
        return time.perf_counter() - began

    with ThreadPoolExecutor(agents) as pool:
        return min(max(pool.map(fit, threads(agents))) for _ in range(3))


with picture() as axes:
    many = np.geomspace(1, 8 * cores)
    axes.loglog(many, many, ":", color="grey", label="no serial part")
    for title, X in tables.items():
        z = X @ rng.standard_normal(X.shape[1])
        y = z + z.std() * rng.standard_normal(len(z)) > 0
        times = np.array([seconds(X, y, agents) for agents in counts])
        speedups, most = times[0] / times, counts[-1]
        # The serial share that explains the last measurement (Karp and Flatt, 1990).
        serial = float(np.clip((most / speedups[-1] - 1) / (most - 1), 0, 1))
        print(f"{title}: {speedups[-1]:.2f}× on {most} agents, as if {serial:.0%} were serial")
        (dots,) = axes.plot(counts, speedups, "o", label=f"{title}: measured")
        law = [amdahl(serial, agents) for agents in many]
        axes.plot(many, law, color=dots.get_color(), label=f"Amdahl's law, {serial:.0%} serial")
    ticks = [2**k for k in range((8 * cores).bit_length())]
    axes.set(title="Logistic regression", xlabel="agents", ylabel="speedup")
    axes.set_xticks(ticks, ticks)
    axes.set_yticks(ticks, ticks)
    axes.minorticks_off()
    axes.legend()
