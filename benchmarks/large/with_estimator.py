from collections.abc import Iterator
from typing import Any

from fenchel.linear_model import Lasso
from large import Setting, Variant, Watch
from sums.case import Case


def variants(row: str, case: Case) -> Iterator[Variant]:
    A, b, weight = (case.data[name] for name in ("A", "b", "weight"))

    def fit(setting: Setting, _: Watch | None) -> Any:
        options: dict[str, Any] = {"tol": setting.tol, "n_jobs": setting.threads}
        return Lasso(weight / len(b), fit_intercept=False, **options).fit(A, b).coef_

    yield Variant("auto", fit, tolerances=(1e-6,))
