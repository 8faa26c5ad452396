"""Gradient descent stops at the saddle of x²/2 + y⁴/4 - y²/2. With noise it finds a minimum."""

import numpy as np

import fenchel as fc
from pictures import picture


def height(point):
    return point[0] ** 2 / 2 + point[1] ** 4 / 4 - point[1] ** 2 / 2


F = fc.Function(height, lambda point: [point[0], point[1] ** 3 - point[1]])
methods = {"gd": {"step": 0.1}, "sgd": {"step": 0.1, "noise": 0.05}}

with picture() as axes:
    grid = np.meshgrid(np.linspace(-0.7, 1.7, 100), np.linspace(-1.5, 1.5, 100))
    axes.contour(*grid, height(grid), 25, colors="lightgray", linewidths=0.8)
    for method, options in methods.items():
        path = [[1.5, 0.0]]
        settings = {"options": options, "tol": 0, "max_iter": 200, "callback": path.append}
        result = fc.minimize(F, path[0], method=method, **settings)
        kind = fc.analysis.classify_stationary_point(F, result.x, tol=0.05).kind
        print(f"{method} ends at {result.x.round(2)}, a {kind}")
        axes.plot(
            *np.transpose([np.asarray(point) for point in path]), ".-", label=f"{method}: {kind}"
        )
    axes.set(xlabel="x", ylabel="y")
    axes.legend()
