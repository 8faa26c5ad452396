from collections.abc import Iterator

import fenchel as fc
from large import Setting, Variant, Watch
from sums.case import Array, Case


def variants(row: str, case: Case) -> Iterator[Variant]:
    def minimize(setting: Setting, _: Watch | None) -> Array:
        assert setting.tol is not None
        return fc.minimize(case.objective(), tol=setting.tol, threads=setting.threads).x

    if "penalty" in case.data:
        yield Variant("prox", lambda *_: case.data["penalty"]().prox(case.data["y"]))
    else:
        yield Variant("auto", minimize, tuple(10 ** (-k / 2) for k in range(2, 17)))
