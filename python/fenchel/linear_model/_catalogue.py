"""Reads a loss and a penalty given by name or from the catalogue.

Whatever equals one of the extension's named losses or penalties becomes that one, since those have
solvers of their own. The rest is passed on as a function.
"""

from collections.abc import Sequence
from math import prod
from typing import Any, NamedTuple

import numpy as np

from fenchel import _native
from fenchel._arrays import Vector
from fenchel._functions import losses
from fenchel._functions.expression import Expression, Sum, read_function
from fenchel._functions.lowering import Term, lower_argument
from fenchel._functions.norms import L1, L2, GroupL2, LInf, SortedL1, SquaredL2
from fenchel._functions.penalties import Mcp, Scad
from fenchel._functions.sets import L1Ball, L2Ball, NonNegative
from fenchel._parameters import choice, naming, real
from fenchel._shapes import Shape
from fenchel.linear_model._groups import group_numbers
from fenchel.linear_model._request import Loss, Options, Penalty

# These hold their targets, which a model takes from y instead.
_LOSSES_OF_TARGETS: dict[type, str] = {
    losses.LeastSquares: "squared",
    losses.Logistic: "logistic",
    losses.Multinomial: "logistic",
    losses.Hinge: "hinge",
    losses.SquaredHinge: "squared-hinge",
    losses.Poisson: "poisson",
}
_LOSS_NAMES = {
    **{name: name for name in (*_LOSSES_OF_TARGETS.values(), "huber", "quantile")},
    "multinomial": "logistic",
    "squared_hinge": "squared-hinge",
}
# The estimator's parameters of the same names complete these.
_PARAMETERS = {"huber": "delta", "quantile": "quantile"}
_LOSS_CLASSES = {**_LOSSES_OF_TARGETS, losses.Huber: "huber", losses.Quantile: "quantile"}
_CONCAVE: dict[type, str] = {Mcp: "mcp", Scad: "scad"}
# The extension keeps these positive by itself, since they do not see signs.
_ABSOLUTE = (L2, LInf, L1Ball, L2Ball)


class Regularizer(NamedTuple):
    """`factor` times a penalty, with the options that complete it."""

    penalty: Penalty
    factor: float = 1.0
    positive: bool = False
    weights: Vector | None = None

    @property
    def has_threshold(self) -> bool:
        """Whether the strength moves the penalty's threshold, rather than multiplying it."""
        return self.penalty.name in _CONCAVE.values()

    def completing(self, options: Options) -> Options:
        weights = _product(options.penalty_weights, self.weights)
        return options._replace(positive=self.positive, penalty_weights=weights)


def loss_name(loss: Any) -> str | None:
    """None for a function of the residuals."""
    if isinstance(loss, str):
        return choice("loss", loss, _LOSS_NAMES)
    if isinstance(loss, type):
        return _LOSS_CLASSES.get(loss)
    return None if type(loss) is losses.LeastSquares else _LOSSES_OF_TARGETS.get(type(loss))


def named_loss(name: str, model: Any) -> Loss:
    parameter = _PARAMETERS.get(name)
    return Loss(name, real(parameter, getattr(model, parameter)) if parameter else 0.0)


def residual_loss(loss: Any, rows: int, may_scale: bool) -> tuple[Loss, float]:
    """A loss, and the factor on it."""
    terms = _terms("loss", loss)
    for term in terms:
        if type(term.atom) in _LOSSES_OF_TARGETS:
            raise ValueError(
                f"loss: {type(term.atom).__name__} takes its targets from y, so give it alone; "
                "least squares is given as the class"
            )
    if len(terms) == 1 and not terms[0].steps and (named := _named_loss(terms[0].atom)):
        factor = named[1] * terms[0].scale
        if factor == 1 or (may_scale and factor > 0):
            return named[0], factor
    return Loss("catalogue", function=_function("loss", terms, (max(rows, 1),))), 1.0


def _named_loss(atom: Any) -> tuple[Loss, float] | None:
    values = _numbers(atom)
    if values is None:
        return None
    if type(atom) in (losses.Huber, losses.Quantile):
        return Loss(_LOSS_CLASSES[type(atom)], values[0]), 1.0
    if type(atom) is L1:
        return Loss("quantile", 0.5), 2 * values[0]
    return (Loss("squared"), 1.0) if _is_ridge(atom) else None


def regularizer(
    model: Any, shape: Shape, l1_ratio: float, options: Options, is_alpha_one: bool
) -> Regularizer:
    """`shape` is that of the coefficients: features, and classes if those are fitted jointly."""
    positive = options.positive
    if model.penalty is None:
        return Regularizer(Penalty("elastic-net"), 0.0, positive)
    if isinstance(model.penalty, str):
        return Regularizer(_named_penalty(model.penalty, l1_ratio, model.gamma), 1.0, positive)

    terms = _terms("penalty", model.penalty)
    if not any(term.steps for term in terms):
        rest = [term for term in terms if type(term.atom) is not NonNegative]
        with naming("penalty"):
            named = _mixture(rest, shape[0]) or _weighted(rest, shape)
        if named := named or (_concave(rest) if is_alpha_one else None):
            return named._replace(positive=positive or len(rest) < len(terms))
    return _general(terms, shape, options)


def _general(terms: tuple[Term, ...], shape: Shape, options: Options) -> Regularizer:
    if len(shape) > 1 and any(_is_group_norm(term.atom) for term in terms):
        raise ValueError("penalty: for several classes, groups of features combine only with L1")
    given, positive = options.penalty_weights, options.positive
    if given is not None and len(given) == shape[0]:
        shape = (max(1, int(np.sum(np.isfinite(given) & (given > 0)))), *shape[1:])
    is_blind_to_signs = len(terms) == 1 and not terms[0].steps and type(terms[0].atom) in _ABSOLUTE
    # The function never sees a free feature, so a term of it cannot hold that one.
    if positive and not is_blind_to_signs and (given is None or given.all()):
        terms, positive = terms + NonNegative()._terms, False
    function = _function("penalty", terms, shape)
    return Regularizer(Penalty("catalogue", function=function), positive=positive)


def _named_penalty(name: str, l1_ratio: float, gamma: Any) -> Penalty:
    mixed = Penalty("elastic-net", l1_ratio)
    named = {
        "l1": Penalty("elastic-net", 1.0),
        "l2": Penalty("elastic-net", 0.0),
        "elastic-net": mixed,
        "elasticnet": mixed,
        "mcp": Penalty("mcp", gamma=3.0),
        "scad": Penalty("scad", gamma=3.7),
    }
    penalty = choice("penalty", name, named)
    return penalty if gamma is None else penalty._replace(gamma=real("gamma", gamma))


def _mixture(terms: Sequence[Term], columns: int) -> Regularizer | None:
    """The l1 norm with half the squared l2 norm, or with a group norm that covers every column."""
    l1, l2, grouped, groups = 0.0, 0.0, 0.0, None
    for atom, scale, _ in terms:
        if type(atom) is L1 and (values := _numbers(atom)):
            l1 += scale * values[0]
        elif _is_ridge(atom):
            l2 += scale
        elif groups is None and _is_group_norm(atom) and vars(atom)["weights"] is None:
            grouped, groups = scale, group_numbers(vars(atom)["groups"], columns)
        else:
            return None
    total = l1 + l2 + grouped
    l1_ratio = l1 / total if total else 0.0
    if groups is None:
        return Regularizer(Penalty("elastic-net", l1_ratio), total)
    if l2 or (l1 and groups.min() < 0):
        return None
    return Regularizer(Penalty("groups", l1_ratio, groups=groups), total)


def _weighted(terms: Sequence[Term], shape: Shape) -> Regularizer | None:
    """A single norm with weights."""
    if len(terms) != 1:
        return None
    atom: Any = terms[0].atom

    def weights(count: int) -> Vector:
        if np.size(atom.weights) not in (1, count):
            raise ValueError(f"has {np.size(atom.weights)} weights, but needs {count}")
        return np.full(count, np.ravel(atom.weights), np.float64)

    if type(atom) is SortedL1:
        return Regularizer(Penalty("sorted-l1", weights=weights(prod(shape))), terms[0].scale)
    if type(atom) is L1 and np.ndim(atom.weights) == 1:
        penalty, count = Penalty("elastic-net", 1.0), shape[0]
    elif _is_group_norm(atom):
        groups = group_numbers(atom.groups, shape[0])
        penalty, count = Penalty("groups", groups=groups), int(groups.max()) + 1
    else:
        return None
    return Regularizer(penalty, terms[0].scale, weights=weights(count))


def _concave(terms: Sequence[Term]) -> Regularizer | None:
    """MCP or SCAD as they stand. A multiple of one is not the same one at another threshold."""
    if len(terms) != 1:
        return None
    atom, scale, _ = terms[0]
    if scale == 1 and type(atom) in _CONCAVE and (values := _numbers(atom)):
        threshold, gamma = values
        return Regularizer(Penalty(_CONCAVE[type(atom)], gamma=gamma), threshold)
    return None


def _numbers(atom: Any) -> list[float] | None:
    """An atom's parameters, if each is a single number."""
    values = [getattr(atom, name) for name in atom._shown]
    return values if all(type(value) is float for value in values) else None


def _is_ridge(atom: Any) -> bool:
    return type(atom) is SquaredL2 and _numbers(atom) == [0.0]


def _is_group_norm(atom: Any) -> bool:
    return type(atom) is GroupL2 and atom.groups is not None


def _terms(name: str, function: Any) -> tuple[Term, ...]:
    if isinstance(function, type) and issubclass(function, Expression):
        with naming(name):
            function = function()
    return read_function(name, function)._terms


def _function(name: str, terms: tuple[Term, ...], shape: Shape) -> _native.Function:
    first, *others = lower_argument(name, terms, shape, single=False)
    if first.operator is None and not others:
        return first.function
    return Sum(terms)._whole(shape, single=False)


def _product(given: Vector | None, own: Vector | None) -> Vector | None:
    """`penalty_weights` on top of the penalty's own. An excluded feature stays excluded."""
    if given is None or own is None:
        return own if given is None else given
    if len(given) != len(own):
        raise ValueError(f"penalty_weights: has {len(given)} entries, but needs {len(own)}")
    return given * np.where(np.isfinite(given) & (given > 0), own, 1.0)
