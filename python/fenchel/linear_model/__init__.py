"""Linear models with scikit-learn's interface, each convex fit certified by a duality gap."""

from fenchel.linear_model._generalized import GeneralizedLinearModel, GeneralizedLinearModelCV
from fenchel.linear_model._glossary import explain_all
from fenchel.linear_model._groups import GroupLasso, GroupLassoCV
from fenchel.linear_model._logistic import LogisticRegression
from fenchel.linear_model._logistic_cv import LogisticRegressionCV
from fenchel.linear_model._multi_task import (
    MultiTaskElasticNet,
    MultiTaskElasticNetCV,
    MultiTaskLasso,
    MultiTaskLassoCV,
)
from fenchel.linear_model._path import enet_path, lasso_path
from fenchel.linear_model._poisson import PoissonRegressor, PoissonRegressorCV
from fenchel.linear_model._quantile import QuantileRegressor, QuantileRegressorCV
from fenchel.linear_model._regression import ElasticNet, Lasso, Ridge
from fenchel.linear_model._regression_cv import ElasticNetCV, LassoCV
from fenchel.linear_model._saved import SavedModel, load
from fenchel.linear_model._svc import LinearSVC, LinearSVCCV

# Set here because the paths are built on the estimators.
Lasso.path = LassoCV.path = staticmethod(lasso_path)
MultiTaskLasso.path = MultiTaskLassoCV.path = staticmethod(lasso_path)
ElasticNet.path = ElasticNetCV.path = staticmethod(enet_path)
MultiTaskElasticNet.path = MultiTaskElasticNetCV.path = staticmethod(enet_path)

__all__ = [
    "ElasticNet",
    "ElasticNetCV",
    "GeneralizedLinearModel",
    "GeneralizedLinearModelCV",
    "GroupLasso",
    "GroupLassoCV",
    "Lasso",
    "LassoCV",
    "LinearSVC",
    "LinearSVCCV",
    "LogisticRegression",
    "LogisticRegressionCV",
    "MultiTaskElasticNet",
    "MultiTaskElasticNetCV",
    "MultiTaskLasso",
    "MultiTaskLassoCV",
    "PoissonRegressor",
    "PoissonRegressorCV",
    "QuantileRegressor",
    "QuantileRegressorCV",
    "Ridge",
    "SavedModel",
    "enet_path",
    "lasso_path",
    "load",
]

explain_all([globals()[name] for name in __all__])
