from collections.abc import Iterator

from sporco.prox import proj_l1

from large import Setting, Variant, Watch
from sums.case import Case


def variants(row: str, case: Case) -> Iterator[Variant]:
    def project(setting: Setting, _: Watch | None) -> object:
        return proj_l1(case.data["y"], 1, method=setting.variant)

    for method in ("sortcumsum", "scalarroot"):
        yield Variant(method, project)
