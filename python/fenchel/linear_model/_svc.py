"""Linear support vector classification."""

from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal

from numpy.typing import ArrayLike

from fenchel._arrays import Vector
from fenchel._parameters import choice, real
from fenchel.linear_model._classifier import Classifier
from fenchel.linear_model._one_strength import AtOneStrength
from fenchel.linear_model._problem import Problem
from fenchel.linear_model._request import Loss
from fenchel.linear_model._task import Task
from fenchel.linear_model._validation import CrossValidated, Search


@dataclass(repr=False, eq=False)
class _SupportVectors(Classifier):
    _scale = "inverse-summed"
    penalty: Literal["l1", "l2"] = "l2"
    loss: Literal["hinge", "squared_hinge"] = "squared_hinge"
    _: KW_ONLY
    multi_class: Literal["ovr", "crammer_singer"] = "ovr"

    @property
    def l1_ratio(self) -> float:
        """1 under the l1 penalty, and otherwise 0."""
        ratio = choice("penalty", self.penalty, {"l1": 1.0, "l2": 0.0})
        return 0.0 if self.multi_class == "crammer_singer" else ratio

    def _loss_name(self) -> str:
        name = choice("loss", self.loss, {"hinge": "hinge", "squared_hinge": "squared-hinge"})
        names = {"ovr": name, "crammer_singer": "crammer-singer"}
        return choice("multi_class", self.multi_class, names)

    def _pose(self, task: Task, l1_ratio: float) -> Problem:
        problem = super()._pose(task, l1_ratio)
        if problem.loss.name == "crammer-singer" and task.shape == (1,):
            # Two classes keep only the difference of their rows, which is the hinge's fit at 2C.
            return problem._replace(loss=Loss("hinge"), factor=2.0, unit=0.5)
        return problem


@dataclass(repr=False, eq=False)
class LinearSVC(_SupportVectors, AtOneStrength):
    """Minimizes ``C sum(loss) + |w|^2 / 2``, or ``+ |w|_1``, for the hinge or its square.

    More than two classes are fitted each against the rest or, with
    ``multi_class="crammer_singer"``, jointly; that ignores `loss` and `penalty`. `dual_gap_` is of
    this objective, summed over the classes. The intercept is never penalized. The other parameters
    are those of `LogisticRegression`.
    """

    _: KW_ONLY
    C: float = 1.0

    def _strength(self) -> float:
        return real("C", self.C)


@dataclass(repr=False, eq=False)
class LinearSVCCV(_SupportVectors, CrossValidated):
    """`LinearSVC` at the C with the best cross-validated `scoring`, by default the accuracy.

    `Cs` is the values to try, or their number on a grid that is chosen from the data. `penalty`,
    `loss` and `multi_class` are as in `LinearSVC`.
    """

    _: KW_ONLY
    Cs: ArrayLike = 10
    eps: float = 1e-4
    scoring: Any = None
    C_: float = field(init=False)
    Cs_: Vector = field(init=False)
    score_path_: Vector = field(init=False)

    def _grid(self, problem: Problem) -> Vector:
        return problem.grid("Cs", self.Cs, self.eps)

    def _scoring(self) -> Any:
        return "accuracy" if self.scoring is None else self.scoring

    def _keep_search(self, search: Search) -> None:
        self.C_, self.Cs_, self.score_path_ = search.strength, search.strengths[0], search.scores[0]
