"""The parameters that the estimators and their methods share, for `help()`."""

import inspect
from typing import Any

from fenchel._help import explained

_IGNORED = ("copy_X", "dual", "intercept_scaling", "precompute", "selection", "solver_options")
_GLOSSARY = {
    **dict.fromkeys((*_IGNORED, "verbose"), "accepted, as in scikit-learn, and without effect."),
    "X": "a row for each sample: an array, a sparse matrix, or a pandas or polars frame.",
    "y": "each row's target or label.",
    "sample_weight": "how many times each row counts.",
    "offset": "a number for each row, which is added to Xw + b.",
    "comm": "the ranks that fit together, each on its own rows, as from `distributed.world()`.",
    "checkpoint": "a file to save the progress in, and to continue from if it exists.",
    "coef_init": "the coefficients to start from.",
    "fit_intercept": "whether to fit b, which is never penalized.",
    "standardize": "penalizes the coefficients of standardized columns. `coef_` keeps its units.",
    "positive": "keeps the coefficients at or above zero.",
    "penalty_weights": "a factor on each feature's penalty: 0 leaves it free, inf excludes it.",
    "class_weight": '"balanced", or a factor on the sample weights of each class by its label.',
    "l1_ratio": "the share of the l1 norm in the penalty. Cross-validation searches a list.",
    "quantile": "the quantile to fit, between 0 and 1.",
    "delta": "the residual at which Huber's loss turns linear.",
    "gamma": "MCP and SCAD are level from gamma times alpha on; by default 3 and 3.7.",
    "solver": '"auto", "cd", "newton", or a stochastic or parallel method such as "saga".',
    "tol": "the duality gap to reach, relative to the objective; with no gap, the residual.",
    "max_iter": "the most iterations of each fit; by default no limit.",
    "time_limit": "the most seconds for the whole call.",
    "n_jobs": "the number of threads: None and -1 are all cores, and -2 all but one.",
    "random_state": "the seed; None is a fixed one.",
    "warm_start": "starts from the coefficients of the last fit.",
    "cv": "the number of folds, by default 5, a splitter, or a list of (train, test) pairs.",
    "rule": '"best", or "one-standard-error" for the strongest penalty that close to the best.',
    "alphas": "the strengths to try, or their number on a grid that is chosen from the data.",
    "n_alphas": "scikit-learn's older name for that number.",
    "eps": "the ratio of the weakest penalty on the grid to the strongest.",
    "Cs": "the values of C to try, or their number on a geometric grid from 1e-4 to 1e4.",
    "l1_ratios": "the shares of the l1 norm to try.",
    "refit": "if False, the model is the average of each fold's best fit.",
    "use_legacy_attributes": "gives `scores_`, `C_` and the like scikit-learn's older shapes.",
}


def explain_all(entries: list[Any]) -> None:
    """Completes the docstrings of these functions and classes, and of the classes' methods."""
    owners = {base for entry in entries for base in getattr(entry, "__mro__", ())}
    methods = [
        inspect.unwrap(getattr(member, "fn", member))  # scikit-learn's `available_if` holds `fn`
        for owner in owners
        if owner.__module__.startswith(__package__)
        for name, member in vars(owner).items()
        if not name.startswith("_")
    ]
    for entry in (*entries, *filter(inspect.isfunction, methods)):
        explained(entry, _GLOSSARY)
