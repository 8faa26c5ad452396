"""Signals, forks, threads, imports and the installed command."""

import json
import os
import signal
import subprocess
import sys
import sysconfig
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal

import fenchel
from fenchel.linear_model import Lasso, LassoCV, LogisticRegression
from reference import data

COMMANDS = [[Path(sysconfig.get_path("scripts"), "fenchel")], [sys.executable, "-m", "fenchel"]]
HUNG = 120  # seconds


def python(script):
    """The output of a script in a fresh interpreter."""
    command = [sys.executable, "-c", textwrap.dedent(script)]
    return subprocess.check_output(command, text=True, timeout=HUNG).strip()


def test_imports_are_lazy():
    script = """
        import sys, fenchel
        print({"scipy", "sklearn", "fenchel.linear_model"} & set(sys.modules))
        import warnings
        with warnings.catch_warnings(record=True) as caught:
            fenchel.lowrank.complete([[1, 2], [3, None]], 1, 0.1, max_iter=0)
            print("sklearn" in sys.modules)
            fenchel.linear_model.Lasso(0.01, max_iter=0).fit([[1], [2]], [1, 2])
        from sklearn.exceptions import ConvergenceWarning
        for kind in fenchel.ConvergenceWarning, ConvergenceWarning:
            print([issubclass(each.category, kind) for each in caught])
    """
    assert python(script) == "set()\nFalse\n[True, True]\n[False, True]"
    assert not hasattr(fenchel, "no_such_module")


def test_minimize_on_arrays_imports_numpy_alone():
    script = """
        import sys, fenchel as fc
        print("numpy" in sys.modules)
        fc.minimize(fc.LeastSquares([[1, 2], [3, 4]], [1, 1]) + fc.L1())
        print({"matplotlib", "scipy", "sklearn"} & set(sys.modules))
    """
    assert python(script) == "False\nset()"


def test_ctrl_c_stops_endless_solves():
    script = """
        import os, signal, threading
        import numpy as np
        import fenchel as fc

        signal.signal(signal.SIGINT, signal.default_int_handler)
        endless = {"tol": 0, "max_iter": 10**15, "method": "chambolle-pock"}
        for shape in [(5, 5), (300, 300)]:  # on the calling thread, and on the pool
            F = fc.SquaredL2(np.random.default_rng(0).normal(size=shape)) + fc.TotalVariation()
            for watching in [{}, {"progress": True}, {"callback": id}]:
                threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
                try:
                    fc.minimize(F, **endless, **watching)
                except KeyboardInterrupt:
                    print("stopped")
    """
    assert python(script).split() == ["stopped"] * 6


def test_ctrl_c_stops_endless_training():
    script = """
        import os, signal, threading
        import numpy as np
        import fenchel as fc

        signal.signal(signal.SIGINT, signal.default_int_handler)
        for n_jobs in [1, 2]:
            network = fc.Lista(np.eye(9), max_iter=10**15, n_jobs=n_jobs)
            threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
            try:
                network.fit(np.ones((5, 9)))
            except KeyboardInterrupt:
                print("stopped")
    """
    assert python(script).split() == ["stopped"] * 2


def test_ctrl_c_stops_endless_fits():
    # The timer is a Python thread, so it fires only if the fit has released the GIL.
    script = """
        import os, signal, threading
        import numpy as np
        from fenchel.linear_model import *

        signal.signal(signal.SIGINT, signal.default_int_handler)
        endless = {"tol": 0, "max_iter": 10**15}
        for shape in [(20, 30), (600, 2000)]:  # on the calling thread, and on the pool
            X = np.random.default_rng(0).normal(size=shape)
            y = X[:, 0] > 0
            for fit in [
                Lasso(1e-3, **endless).fit,
                LogisticRegression(**endless).fit,
                LassoCV(**endless).fit,
                Lasso(1e-3, solver="saga", **endless).fit,
                Lasso(1e-3, solver="arock", **endless).fit,
                lambda X, y: lasso_path(X, y, **endless),
            ]:
                threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
                try:
                    fit(X, y)
                except KeyboardInterrupt:
                    print("stopped")
        print(Lasso(0.01).fit(X, y).status_)
    """
    assert python(script).split() == ["stopped"] * 12 + ["converged"]


def test_fits_and_single_calls_work_after_fork():
    script = """
        import multiprocessing
        import numpy as np
        from fenchel import L2, LeastSquares
        from fenchel.linear_model import LassoCV

        X = np.random.default_rng(0).normal(size=(600, 2000))
        def fit():
            z = LassoCV(alphas=3, eps=0.2, n_jobs=2).fit(X, X[:, 0] - X[:, 1]).predict(X)
            return L2()(X) * LeastSquares(X[:, :200], z).prox(X[0, :200])

        before = fit()
        with multiprocessing.get_context("fork").Pool(1) as pool:
            print(np.array_equal(pool.apply_async(fit).get(60), before))
    """
    assert python(script) == "True"


@pytest.mark.parametrize("storage", [np.array, np.asfortranarray, sp.csr_array])
@pytest.mark.parametrize(
    ("model", "options", "shape"),
    [
        (Lasso, {"alpha": 0.03}, (500, 2000)),
        (LassoCV, {"alphas": 5, "eps": 0.1}, (200, 500)),
        (LogisticRegression, {}, (20_000, 40)),
    ],
)
def test_the_same_bits_from_any_thread_and_thread_count(model, options, shape, storage):
    X, y = data(*shape, logistic=model is LogisticRegression)
    X = storage(X)

    def fit(n_jobs):
        return model(n_jobs=n_jobs, **options).fit(X, y).coef_

    expected = fit(1)
    with ThreadPoolExecutor(4) as threads:
        for coefficients in threads.map(fit, [None, 1, 2, 3, -1, -2]):
            assert_array_equal(coefficients, expected)


@pytest.mark.parametrize("command", COMMANDS, ids=["script", "module"])
def test_the_command_is_installed(command, tmp_path):
    table = tmp_path / "square.csv"
    table.write_text("a,b,y\n1,1,4\n1,-1,2\n-1,1,-2\n-1,-1,-4\n")
    fit = [*command, "fit", table, "--target", "y", "--alpha", "0.5", "--json"]
    printed = json.loads(subprocess.check_output(fit, timeout=HUNG))
    assert printed["coefficients"] == pytest.approx({"a": 2.5, "b": 0.5}, rel=1e-3)
    assert subprocess.run([*command, "fit", "--no-such-option"], timeout=HUNG).returncode == 2


def test_ctrl_c_stops_the_command(tmp_path):
    pipe = tmp_path / "endless.csv"
    os.mkfifo(pipe)
    process = subprocess.Popen(
        [*COMMANDS[0], "fit", pipe, "--target", "y"],
        # A test run in the background inherits an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    with pipe.open("w"):  # returns once the command is reading
        process.send_signal(signal.SIGINT)
        assert process.wait(HUNG) == -signal.SIGINT
