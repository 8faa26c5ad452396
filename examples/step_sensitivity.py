"""Splitting methods are slow at all but a narrow range of fixed steps. Untuned, they find it."""

import warnings

import numpy as np

import fenchel as fc
from pictures import picture

rng = np.random.default_rng(0)
A, b = rng.standard_normal((60, 120)) / np.sqrt(60), rng.standard_normal(60)
F = fc.LeastSquares(A, b) + 0.3 * fc.L1()

LIMIT = 5000
values = np.logspace(-3, 3, 25)
options = {"douglas-rachford": "step", "admm": "rho", "chambolle-pock": "primal_step"}
warnings.simplefilter("ignore")  # the worst steps run into the limit

with picture(3) as panels:
    for axes, (method, option) in zip(panels, options.items(), strict=True):
        fixed = [
            fc.minimize(F, method=method, options={option: value}, max_iter=LIMIT).nit
            for value in values
        ]
        untuned = fc.minimize(F, method=method).nit
        print(f"{method}: {untuned} iterations untuned, {min(fixed)} at the best fixed {option}")
        axes.loglog(values, fixed, ".-", label="fixed")
        axes.axhline(untuned, color="C1", label="untuned")
        axes.set(title=method, xlabel=option, ylim=(10, 1.5 * LIMIT))
    panels[0].set(ylabel=f"iterations to a gap of 1e-6, at most {LIMIT}")
    panels[0].legend()
