"""Each peer, set up for a scene and a step. What it returns runs a number of iterations.

Setting up and compiling are free, and no peer tests for convergence.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from images.scene import DELTA, Array, Scene

Iterate = Callable[[int], Any]


def scico(scene: Scene, step: float) -> Iterate:
    """PDHG, or under a blur ADMM, with the whole loop compiled."""
    import jax

    jax.config.update("jax_enable_x64", True)
    from scico import functional, linop, loss, optimize

    class Box(functional.Functional):
        has_eval, has_prox = False, True

        def prox(self, v: Any, lam: float = 1.0, **_: Any) -> Any:
            return v.clip(0, 1)

    y, shape, dtype = jax.numpy.asarray(scene.y), scene.y.shape, scene.y.dtype.type
    ends: dict[str, Any] = {"circular": True} if scene.boundary == "periodic" else {"append": 0}
    gradient = linop.FiniteDifference(shape, input_dtype=dtype, axes=scene.axes, **ends)
    isotropic = functional.L21Norm((0, 3) if scene.is_colour else 0)
    norm = scene.weight * (isotropic if scene.penalty == "tv" else functional.L1Norm())
    if scene.sigma:
        centre = tuple(length // 2 for length in scene.psf.shape)
        blur = linop.CircularConvolve(scene.psf, shape, input_dtype=dtype, h_center=centre)
        solver = optimize.ADMM(
            loss.SquaredL2Loss(y, blur),
            [norm, Box()],
            [gradient, linop.Identity(shape, input_dtype=dtype)],
            [step, 0.3 * step],
            alpha=1.8,
            x0=y,
            subproblem_solver=optimize.admm.CircularConvolveSolver(),
        )
        names = ["x", "z_list", "u_list"]
    else:
        dual_step = 1 / (4 * len(scene.axes) * step)
        solver = optimize.PDHG(loss.SquaredL2Loss(y), norm, gradient, step, dual_step, x0=y)
        names = ["x", "z"]
    start = [getattr(solver, name) for name in names]

    def advance(_: int, state: list[Any]) -> list[Any]:
        vars(solver).update(zip(names, state, strict=True))
        solver.step()
        return [getattr(solver, name) for name in names]

    compiled = jax.jit(lambda count: jax.lax.fori_loop(0, count, advance, start)[0])
    compiled(1).block_until_ready()
    return lambda count: np.asarray(compiled(count))


def pyproximal(scene: Scene, step: float) -> Iterate:
    """FISTA on the coefficients of a basis, or else the primal-dual method."""
    import pylops
    import pyproximal as prox

    shape, y, size = scene.y.shape, scene.y.ravel(), scene.y.size

    def operator(forward: Callable[[Array], Array], adjoint: Callable[[Array], Array]) -> Any:
        def flat(function: Callable[[Array], Array]) -> Callable[[Array], Array]:
            return lambda x: function(x.reshape(shape)).ravel()

        return pylops.FunctionOperator(flat(forward), flat(adjoint), size)

    if scene.penalty in ("dct", "wavelet"):
        view = operator(
            lambda c: scene.blur(scene.synthesize(c)), lambda r: scene.analyse(scene.blur(r))
        )
        terms = prox.L2(view, y), prox.L1(scene.weight), scene.analyse(scene.y).ravel()
        fista = prox.optimization.primal.ProximalGradient
        return lambda count: scene.synthesize(
            fista(*terms, tau=step, niter=count, acceleration="fista").reshape(shape)
        )
    gradient = pylops.Gradient(shape, edge=False, kind="forward")
    norm = prox.L21(len(shape), scene.weight) if scene.penalty == "tv" else prox.L1(scene.weight)
    own, squared_norm = prox.L2(b=y), 4.0 * len(shape)
    if scene.sigma:
        # The blur weighs as much as the differences, as the dual variables' sizes suggest.
        gradient = pylops.VStack([operator(scene.blur, scene.blur), 0.2 * gradient])
        norm = prox.VStack([own, prox.L21(2, 5 * scene.weight)], nn=[size, 2 * size])
        own, squared_norm = prox.Box(0, 1), 1.0
    solve = prox.optimization.primaldual.PrimalDual
    return lambda count: solve(
        own, norm, gradient, y.copy(), step, 1 / (squared_norm * step), niter=count
    )


def scikit_image(scene: Scene, step: float) -> Iterate:
    from skimage.restoration import denoise_tv_chambolle

    return lambda count: denoise_tv_chambolle(scene.y, scene.weight, eps=0, max_num_iter=count)


def prox_tv(scene: Scene, step: float) -> Iterate:
    import prox_tv

    return lambda count: prox_tv.tv1_2d(scene.y, scene.weight, n_threads=2, max_iters=count)


def scipy(scene: Scene, step: float) -> Iterate:
    """L-BFGS-B, whose memory is the step."""
    from scipy.optimize import minimize

    def value_and_gradient(flat: Array) -> tuple[float, Array]:
        x = flat.reshape(scene.y.shape)
        residual, jumps = scene.blur(x) - scene.y, scene.differences(x)
        sizes = np.sqrt(jumps * jumps + DELTA**2)
        gradient = scene.blur(residual) + scene.weight * scene.divergence(jumps / sizes)
        return np.vdot(residual, residual) / 2 + scene.weight * sizes.sum(), gradient.ravel()

    def iterate(count: int) -> Any:
        options = {"maxiter": count, "maxcor": int(step), "ftol": 0, "gtol": 0}
        return minimize(
            value_and_gradient, scene.y.ravel(), jac=True, method="L-BFGS-B", options=options
        ).x

    return iterate


PEERS: dict[str, Callable[[Scene, float], Iterate]] = {
    "SCICO": scico,
    "pyproximal": pyproximal,
    "scikit-image": scikit_image,
    "prox_tv": prox_tv,
    "SciPy": scipy,
}
