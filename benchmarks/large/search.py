"""Finds a peer's fastest variant, step and number of iterations. It counts processor time."""

import math
import signal
import sys
import time
from dataclasses import dataclass, replace
from functools import partial

from threadpoolctl import threadpool_limits

from large import Setting
from large.trial import Trial, isolated
from sums.case import Array

STRIDES = (3, 1.7, 1.3)  # the step moves by each factor in turn, for as long as that helps


@dataclass(frozen=True)
class Outcome:
    setting: Setting
    seconds: float
    error: float  # in units of the goal

    @property
    def rank(self) -> tuple[float, float]:
        return max(1, self.error), self.setting.iterations or 0


@dataclass
class Finished(Exception):
    """Ends a run from inside its callback."""

    outcome: Outcome


def fastest(trial: Trial, cutoff: float) -> tuple[Setting, float] | None:
    """The best setting that reaches the goal within `cutoff` seconds, and its time."""
    best = None
    for name, variant in trial.variants.items():
        trial.warm_up(name)
        if variant.iterates:
            found = _best_step(trial, Setting(name, variant.step), cutoff)
        else:
            found = isolated(partial(trial.loosest, name), cutoff, signal.ITIMER_PROF)
        print(f"  {name}: {found or 'cut off'}", file=sys.stderr)
        if found and found[1] < cutoff:
            best, cutoff = found, found[1]
    return best


def _best_step(trial: Trial, setting: Setting, cutoff: float) -> tuple[Setting, float] | None:
    def attempt(setting: Setting) -> Outcome:
        outcome = isolated(
            lambda: _watch(trial, setting, cutoff), 30 + 3 * cutoff, signal.ITIMER_PROF
        )
        return outcome or Outcome(setting, cutoff, math.inf)

    best = attempt(setting)
    for stride in STRIDES:
        for factor in (1 / stride, stride):
            before = best
            while best.setting.step_size:
                limit = best.setting.iterations if best.error <= 1 else None
                step = float(f"{best.setting.step_size * factor:.3g}")
                rival = attempt(replace(setting, step_size=step, iterations=limit))
                if rival.rank >= best.rank:
                    break
                best = rival
            if best is not before:
                break
        if best.error > 30:  # a finer step will not make up for that
            break
    return (best.setting, best.seconds) if best.error <= 1 else None


def _watch(trial: Trial, setting: Setting, cutoff: float) -> Outcome:
    """Iterates until the goal, the cutoff or the setting's limit, and looks at every 3 % more."""
    iterations, due, seconds, resumed = 0, 1, 0.0, time.process_time()

    def look(x: Array) -> None:
        nonlocal iterations, due, seconds, resumed
        iterations += 1
        if iterations >= due:
            seconds += time.process_time() - resumed
            error = trial.error(x)
            late = seconds > cutoff or iterations >= (setting.iterations or math.inf)
            if error <= 1 or late:
                raise Finished(Outcome(replace(setting, iterations=iterations), seconds, error))
            growth = 1.03 if error < 10 else 1.25
            due, resumed = math.ceil(growth * iterations), time.process_time()

    try:
        with threadpool_limits(1):
            trial.variants[setting.variant].solve(replace(setting, iterations=10**6), look)
    except Finished as finished:
        return finished.outcome
    except (ArithmeticError, ValueError):  # a step that overflows ends in a failed factorization
        pass
    return Outcome(setting, seconds, math.inf)
