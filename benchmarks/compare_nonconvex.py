"""Times `palm` on dictionary learning beside scikit-learn, and `Lista` beside a twin in JAX."""

import argparse
import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

import fenchel as fc
from measure import best_time

Array = NDArray[Any]

# Signals, their length, atoms, and the atoms in a signal.
DICTIONARIES = [(500, 16, 12, 2), (2000, 64, 32, 3), (3000, 40, 60, 3)]
# The length of a signal, atoms, and layers.
NETWORKS = [(20, 50, 5), (64, 256, 10), (250, 500, 16)]
ALPHA = 0.1
CUTOFF = 8  # seconds
STEPS, BATCH = 400, 128


def planted(count: int, length: int, atoms: int, used: float) -> tuple[Array, Array]:
    """Unit atoms, one a row, and noisy signals that each use a few."""
    rng = np.random.default_rng(0)
    D = rng.standard_normal((atoms, length))
    D /= np.linalg.norm(D, axis=1, keepdims=True)
    C = rng.standard_normal((count, atoms)) * (rng.random((count, atoms)) < used / atoms)
    return D, C @ D + 0.01 * rng.standard_normal((count, length))


def with_palm(X: Array, D: Array, **settings: Any) -> fc.Result:
    def coupling(C: Array, D: Array) -> float:
        R = C @ D - X
        return float(np.vdot(R, R)) / 2

    return fc.palm(
        coupling,
        [lambda C, D: (C @ D - X) @ D.T, lambda C, D: C.T @ (C @ D - X)],
        [ALPHA * fc.L1(), fc.GroupL2(axis=1).conjugate()],
        [np.zeros((len(X), len(D))), D],
        threads=1,
        **settings,
    )


def time_sklearn(is_batch: bool, X: Array, D: Array, is_found: Callable[[Array], bool]) -> float:
    """The seconds until its callback sees the atoms, without the callback's own."""
    from sklearn.decomposition import DictionaryLearning, MiniBatchDictionaryLearning

    began = time.perf_counter()

    def watch(state: dict[str, Any]) -> None:
        nonlocal began
        now = time.perf_counter()
        if now - began > CUTOFF:
            raise StopIteration(np.inf)
        if is_found(state["dictionary"]):
            raise StopIteration(now - began)
        began += time.perf_counter() - now

    given = {"alpha": ALPHA, "dict_init": D.copy(), "fit_algorithm": "cd", "tol": 0}
    given |= {"callback": watch, "max_iter": 10**6, "random_state": 0}
    if is_batch:
        model = DictionaryLearning(len(D), code_init=np.zeros((len(X), len(D))), **given)
    else:
        model = MiniBatchDictionaryLearning(len(D), max_no_improvement=None, **given)
    try:
        model.fit(X)
    except StopIteration as end:
        return float(end.value)
    return np.inf


def compare_dictionaries(size: tuple[int, int, int, int]) -> str:
    truth, X = planted(*size)
    start = np.random.default_rng(1).standard_normal(truth.shape)
    start /= np.linalg.norm(start, axis=1, keepdims=True)

    def is_found(D: Array) -> bool:
        return bool(np.mean(np.abs(truth @ D.T).max(axis=1) > 0.99) >= 0.9)

    with threadpool_limits(1):
        search = with_palm(X, start, callback=lambda now: is_found(now.blocks[1]))
        assert search.status == "stopped", "palm did not find the atoms"
        ours = best_time(partial(with_palm, X, start, tol=0, max_iter=search.nit), 0.5)
        certified = best_time(partial(with_palm, X, start), 0.5)
        peers = [time_sklearn(is_batch, X, start, is_found) for is_batch in (True, False)]
    times = [ours, certified, *peers]
    cells = [f"{1e3 * t:.0f} ms" if t < np.inf else f"> {CUTOFF} s" for t in times]
    ratio = f"{'> ' * (min(peers) == np.inf)}{min(*peers, CUTOFF) / ours:.0f}×"
    return f"| {size[0]}×{size[1]}, {size[2]} atoms | {' | '.join(cells)} | {ratio} |"


def twin(A: Array, layers: int) -> tuple[Callable[[Array], Any], Callable[[Any, Array], Array]]:
    """`fit` and `transform` of the same network and stages in JAX, each compiled whole."""
    import jax
    import jax.numpy as jnp

    def encode(weights: Any, Y: Any) -> Any:
        (numbers, B), atoms = weights, A.astype(Y.dtype)
        Z = moved = jnp.zeros((len(Y), A.shape[1]), Y.dtype)
        for step, threshold, momentum, inertia, mix in numbers:
            V, level = Z + momentum * moved, jnp.exp(step + threshold) * ALPHA
            W = jnp.exp(step) * (atoms if B is None else atoms + mix * B)
            U = V + inertia * moved + (Y - V @ atoms.T) @ W
            U = U - jnp.clip(U, -level, level)
            Z, moved = U, U - Z
        return Z

    def loss(weights: Any, Y: Any) -> Any:
        Z = encode(weights, Y)
        return jnp.sum((Z @ A.astype(Y.dtype).T - Y) ** 2) / 2 + ALPHA * jnp.abs(Z).sum()

    def stage(weights: Any, rates: Any, steps: int, Y: Any) -> Any:
        def step(state: Any, given: Any) -> tuple[Any, None]:
            (weights, first, second), (k, rows) = state, given
            gradient = jax.grad(loss)(weights, Y[rows])
            first = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, first, gradient)
            second = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, second, gradient)
            scale = jnp.minimum(k / 10, 1) * (1 - k / steps) * (1 - 0.999**k) ** 0.5 / (1 - 0.9**k)
            moved = jax.tree.map(
                lambda x, r, m, v: x - scale * r * m / (v**0.5 + 1e-12),
                weights,
                rates,
                first,
                second,
            )
            return (moved, first, second), None

        zeros = jax.tree.map(jnp.zeros_like, weights)
        batches = np.random.default_rng(0).integers(len(Y), size=(steps, BATCH))
        counts = np.arange(1, steps + 1, dtype=np.float32)
        return jax.lax.scan(step, (weights, zeros, zeros), (counts, batches))[0][0]

    def fit(Y: Any) -> Any:
        first, rates = -2 * np.log(np.linalg.norm(A, 2)), np.array([2, 0.8, 1, 1, 2], "f") / 40
        fista = [[first, 0, k / (k + 3), 0, (1 - k / layers) ** 2] for k in range(layers)]
        numbers, _ = stage((np.array(fista, "f"), None), (rates, None), 2 * STEPS // 5, Y)
        rate = 0.03 * min(1, len(Y) / A.size) / len(A) ** 0.5
        return stage((numbers, np.zeros(A.shape, "f")), (rates, rate), 3 * STEPS // 5, Y)

    train, transform = jax.jit(fit), jax.jit(encode)
    return lambda Y: jax.block_until_ready(train(Y)), lambda w, Y: np.asarray(transform(w, Y))


def compare_networks(size: tuple[int, int, int]) -> str:
    length, atoms, layers = size
    D, signals = planted(15_000, length, atoms, length / 8)
    samples, fresh = np.split(signals.astype(np.float32), [5000])
    model, (fit, transform) = fc.Lista(D.T, ALPHA, layers), twin(D.T, layers)
    weights = fit(samples)
    transform(weights, fresh)
    cells = []
    pairs: list[tuple[Callable[[], object], ...]] = [
        (partial(model.fit, samples), partial(fit, samples)),
        (partial(model.transform, fresh), partial(transform, weights, fresh)),
    ]
    for pair in pairs:
        ours, peer = (best_time(work, 0.5) for work in pair)
        cells += [f"{1e3 * ours:.1f} ms", f"{1e3 * peer:.1f} ms", f"{peer / ours:.1f}×"]

    some = fresh[:300].astype(float)
    F = fc.SquaredL2(some.T) @ D.T + ALPHA * fc.L1()
    run = fc.minimize(
        F,
        np.zeros((atoms, len(some))),
        method="ista",
        options={"step": np.linalg.norm(D, 2) ** -2},
        tol=0,
        max_iter=300,
        trace=True,
    )
    assert run.trace is not None
    for codes in (model.transform(some), transform(weights, some)):
        cells.append(str(np.sum(run.trace.fun[1:] > F(codes.T.astype(float)))))
    return f"| {length}×{atoms}, {layers} layers | {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=range(6), help="from 0 to 5")
    rows = [partial(compare_dictionaries, size) for size in DICTIONARIES]
    rows += [partial(compare_networks, size) for size in NETWORKS]
    headings = {
        0: "| data | palm | until converged | batch | mini-batch | ratio |",
        3: "| network | fit | JAX | ratio | transform | JAX | ratio | ISTA steps | JAX's |",
    }
    warnings.simplefilter("ignore")  # scikit-learn's inner solver reaches its limit
    for row in parser.parse_args().rows:
        if heading := headings.get(row):
            print(f"\n{heading}\n{'|---' * (heading.count('|') - 1)}|")
        print(rows[row](), flush=True)


if __name__ == "__main__":
    main()
