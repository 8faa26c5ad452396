"""ISTA against FISTA on deblurring with an l1 norm of wavelet coefficients."""

import numpy as np
from skimage import data

import fenchel as fc
from pictures import picture

clean = data.camera()[60:316, 140:396] / 255
bell = np.exp(-(np.arange(-4, 5) ** 2) / 32)
H = fc.Convolution(np.outer(bell, bell) / bell.sum() ** 2, clean.shape)
y = H @ clean + 1e-3 * np.random.default_rng(0).standard_normal(clean.shape)
F = fc.SquaredL2(y) @ H + 1e-4 * fc.L1() @ fc.Wavelet(clean.shape, levels=3)

best = fc.minimize(F, tol=1e-5)
print(best.message)

runs, qualities = [], {}
for method, options in [("ista", {"step": 1}), ("fista", {"step": 1, "restart": "none"})]:
    quality = qualities[method] = []

    def record(now, quality=quality):
        quality.append(-10 * np.log10(np.mean((now.x - clean) ** 2)))

    runs.append(
        fc.minimize(
            F, y, method=method, options=options, tol=0, max_iter=200, callback=record, trace=True
        )
    )
    print(f"{method}: {quality[-1]:.1f} dB after 200 iterations")

with picture(2) as (left, right):
    fc.plot(*runs, optimum=best, slopes=(-1, -2), ax=left)
    left.set(title="Objective")
    for method, quality in qualities.items():
        right.semilogx(np.arange(1, 201), quality, label=method)
    right.set(title="Image quality", xlabel="iteration", ylabel="PSNR (dB)")
    right.legend()
