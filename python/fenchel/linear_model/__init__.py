"""Linear models with scikit-learn's interface, each fit certified by a duality gap."""

from fenchel.linear_model._logistic import LogisticRegression
from fenchel.linear_model._logistic_cv import LogisticRegressionCV
from fenchel.linear_model._path import enet_path, lasso_path
from fenchel.linear_model._regression import ElasticNet, Lasso, Ridge
from fenchel.linear_model._regression_cv import ElasticNetCV, LassoCV

# Set here because the paths are built on the estimators.
Lasso.path = LassoCV.path = staticmethod(lasso_path)
ElasticNet.path = ElasticNetCV.path = staticmethod(enet_path)

__all__ = [
    "ElasticNet",
    "ElasticNetCV",
    "Lasso",
    "LassoCV",
    "LogisticRegression",
    "LogisticRegressionCV",
    "Ridge",
    "enet_path",
    "lasso_path",
]
