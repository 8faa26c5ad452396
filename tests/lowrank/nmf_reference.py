"""The objective of NMF, its optimality conditions and its multiplicative updates, in NumPy."""

import numpy as np
from scipy.special import kl_div


def parts(rows=40, columns=30, rank=4, seed=0, zeros=0.0, holes=0.0):
    """A noisy positive product, with these shares of zeros and of NaN."""
    rng = np.random.default_rng(seed)
    X = rng.gamma(0.7, size=(rows, rank)) @ rng.gamma(0.7, size=(rank, columns))
    X *= rng.gamma(30, 1 / 30, X.shape)
    X[rng.random(X.shape) < zeros] = 0
    X[rng.random(X.shape) < holes] = np.nan
    return X


def start(X, rank, seed=1):
    rng = np.random.default_rng(seed)
    return rng.random((len(X), rank)) + 0.1, rng.random((rank, X.shape[1])) + 0.1


def divergence(X, Y, beta):
    x, y = X[~np.isnan(X)], Y[~np.isnan(X)]
    if beta == 2:
        return np.sum((x - y) ** 2) / 2
    if beta == 1:
        return kl_div(x, y).sum()
    if beta == 0:
        return np.sum(x / y - np.log(x / y) - 1)
    cross = np.sum(x[x > 0] * y[x > 0] ** (beta - 1))
    return (np.sum(x**beta + (beta - 1) * y**beta) - beta * cross) / (beta * (beta - 1))


def objective(X, W, H, beta, alpha_W=0.0, alpha_H=0.0, l1_ratio=0.0, ridge=0.0):
    def penalty(A):
        return l1_ratio * A.sum() + (1 - l1_ratio) * np.sum(A**2) / 2

    rows, columns = X.shape
    loss = divergence(X, W @ H, beta) + ridge * (np.sum(W**2) + np.sum(H**2)) / 2
    return loss + columns * alpha_W * penalty(W) + rows * alpha_H * penalty(H)


def pull_and_push(X, W, H, beta, alpha, l1_ratio):
    """The negative and the positive part of the gradient in W."""
    Y, seen = np.maximum(W @ H, 1e-100), ~np.isnan(X)
    slope = X.shape[1] * alpha * (l1_ratio + (1 - l1_ratio) * W)
    return (np.nan_to_num(X) * Y ** (beta - 2)) @ H.T, (seen * Y ** (beta - 1)) @ H.T + slope


def violation(X, W, H, beta, alpha=0.0, l1_ratio=0.0):
    """How far W is from min(W, gradient) = 0, with each of the two relative to its size."""
    assert W.min() >= 0
    pull, push = pull_and_push(X, W, H, beta, alpha, l1_ratio)
    return np.abs(np.minimum(W / W.max(), (push - pull) / pull.max())).max()


def multiplied(X, W, H, beta, alpha=0.0, l1_ratio=0.0):
    pull, push = pull_and_push(X, W, H, beta, alpha, l1_ratio)
    if alpha and l1_ratio < 1 and beta < 2:
        degree = 3 - beta
    else:
        degree = 2 - beta if beta < 1 else max(1, beta - 1)
    return W * (pull / push) ** (1 / degree)
