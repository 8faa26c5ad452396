from collections.abc import Iterator

from prox_tv import tv1_1d

from large import Setting, Variant, Watch
from sums.case import Case


def variants(row: str, case: Case) -> Iterator[Variant]:
    def prox(setting: Setting, _: Watch | None) -> object:
        return tv1_1d(case.data["y"], case.data["weight"], method=setting.variant)

    for method in ("hybridtautstring", "classictautstring", "condat", "dp", "kolmogorov"):
        yield Variant(method, prox)
