"""3MG against half-quadratic steps, nonlinear CG and L-BFGS, under a hyperbolic penalty."""

import numpy as np
from matplotlib.ticker import NullFormatter
from scipy import ndimage
from skimage import data

import fenchel as fc
from pictures import picture

clean = data.camera()[60:188, 180:308] / 255
y = ndimage.gaussian_filter(clean, 2) + 0.01 * np.random.default_rng(0).standard_normal(clean.shape)


def deblur(**settings):
    return fc.imaging.deblur(y, "gaussian:2", 1e-3, penalty="hyperbolic", delta=0.01, **settings)


best = deblur(tol=1e-10)
methods = {
    "3mg, preconditioned (auto)": ("auto", 150),
    "3mg": ("3mg", 150),
    "half-quadratic": ("half-quadratic", 40),
    "nonlinear-cg": ("nonlinear-cg", 150),
    "lbfgs": ("lbfgs", 150),
}
runs = [
    deblur(method=method, tol=0, max_iter=most, trace=True) for method, most in methods.values()
]
for name, run in zip(methods, runs, strict=True):
    print(f"{name}: {run.fun / best.fun - 1:.1e} above the optimum after {run.nit} iterations")

with picture(2) as (left, right):
    fc.plot(*runs, labels=list(methods), optimum=best, ax=left)
    left.set(title="By iteration")
    fc.plot(*runs, labels=list(methods), optimum=best, x="time", ax=right)
    right.set(title="By time, with every iterate judged")
    right.xaxis.set_minor_formatter(NullFormatter())
