"""The class that is raised once scikit-learn has been imported."""

from sklearn import exceptions

from fenchel import _warnings


class ConvergenceWarning(_warnings.ConvergenceWarning, exceptions.ConvergenceWarning):
    """Fenchel's warning and scikit-learn's in one."""
