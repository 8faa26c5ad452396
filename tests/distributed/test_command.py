"""`fenchel fit` under `mpiexec` does what one process does."""

import gzip
import json
import os
import re
import subprocess
import sys

import numpy as np
import pytest

from launch import MPIEXEC, finish, launch, start

# Each rank adds its own exit status, which a launcher would merge with the others'.
WITH_STATUS = "from fenchel.__main__ import main; import os; os.write(2, b'[%d]' % main())"


def alone(folder, line, env=None):
    return subprocess.run(
        [sys.executable, "-m", "fenchel", *line.split()],
        capture_output=True,
        text=True,
        cwd=folder,
        env={**os.environ, **(env or {})},
        check=False,
    )


def fit(folder, line, ranks=None):
    line = f"fit {line} --tol 1e-12 --json"
    if ranks:
        return json.loads(launch(ranks, "-m", "fenchel", *line.split(), cwd=folder).stdout)
    done = alone(folder, line)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def ends(folder, line, ranks, status):
    """What the ranks print, all of which must end with `status`."""
    done = launch(ranks, "-c", WITH_STATUS, *line.split(), cwd=folder)
    assert re.findall(r"\[(\d)\]", done.stderr) == [str(status)] * ranks, done.stderr
    return done.stdout, re.sub(r"\[\d\]", "", done.stderr)


def assert_same(found, expected):
    for name in ["status", "rows", "features", "classes", "targets"]:
        assert found[name] == expected[name]
    for name in ["objective", "alpha"]:
        assert found[name] == pytest.approx(expected[name], rel=1e-9)
    assert list(found["coefficients"]) == list(expected["coefficients"])
    values = [[fit["intercept"], *fit["coefficients"].values()] for fit in (found, expected)]
    np.testing.assert_allclose(*values, atol=1e-4)


@pytest.fixture
def folder(tmp_path):
    """Sixty rows sorted by class, in each format."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(60, 4)).round(3) * [1, 2, 4, 8]
    x = x[np.argsort(score := x @ [1, -0.5, 0, 0.1] + rng.normal(size=60))]
    y, kind = np.sort(score).round(3), np.repeat([0, 1, 2], [30, 20, 10])
    rows = [
        f'"{i}\n;1;2";{";".join(map(str, row))};{y[i]};{"uvw"[kind[i]]}'.replace(".", ",")
        for i, row in enumerate(x)
    ]
    (tmp_path / "t.csv").write_text("\n".join(["A title", "note;a;b;c;d;y;kind", *rows]))
    lines = [
        f"{min(k, 1)} " + " ".join(f"{j + 1}:{value}" for j, value in enumerate(row)) + "\n"
        for k, row in zip(kind, x, strict=True)
    ]
    # Only the last rows show that indices start at 0, and how far they go.
    lines += ["1 0:1.5 2:1\n", "1 1000000:2\n"]
    for name, part in [("0", lines[:3]), ("1", []), ("2", lines[3:40]), ("3", lines[40:])]:
        (tmp_path / f"part-{name}.svm").write_text("".join(part))
    (tmp_path / "all.svm.gz").write_bytes(gzip.compress("".join(lines).encode()))
    np.save(tmp_path / "x.npy", np.asfortranarray(x))
    np.save(tmp_path / "y.npy", y)
    return tmp_path


PARTS = "part-0.svm part-1.svm part-2.svm part-3.svm --model logistic"
TABLE = "t.csv --ignore note --ignore kind --target y"
CLASSES = "t.csv --ignore note --ignore y --target kind --model logistic"


@pytest.mark.parametrize("ranks", [1, 2, 3, 8])
def test_files_are_shared_among_any_number_of_ranks(folder, ranks):
    found = fit(folder, f"{PARTS} --alpha 0.01", ranks)
    assert_same(found, fit(folder, f"{PARTS} --alpha 0.01"))
    assert found["ranks"] == ranks
    assert (found["rounds"] > 0) == (found["bytes_sent"] > 0) == (ranks > 1)


@pytest.mark.parametrize(
    ("line", "ranks"),
    [
        (f"{CLASSES} --class-weight balanced --l1-ratio 0.5 --alpha 0.02 --folds 3", 3),
        (f"{TABLE} --folds 3", 2),
        ("x.npy --target y.npy --alpha 0.1 --folds 4", 8),
    ],
)
def test_cross_validation_and_its_files_are_those_of_one_process(folder, line, ranks):
    found, expected = (
        fit(folder, f"{line} --predictions {n}.csv --plot {n}.svg -o {n}.json", n)
        for n in (ranks, 0)
    )
    assert_same(found, expected)
    errors = [report["cross_validation"]["mean_error"] for report in (found, expected)]
    np.testing.assert_allclose(*errors, rtol=1e-4)
    texts = [(folder / f"{n}.csv").read_text() for n in (ranks, 0)]
    words, numbers = (
        [re.findall(pattern, text) for text in texts] for pattern in (r"\b[p-w]\w*", r"-?\d[^,\n]*")
    )
    assert words[0] == words[1]
    np.testing.assert_allclose(*np.array(numbers, float), atol=1e-3)
    labels = [
        re.findall(r">\s*([^<]+?)\s*</text>", (folder / f"{n}.svg").read_text()) for n in (ranks, 0)
    ]
    assert labels[0] == labels[1]
    assert json.loads((folder / f"{ranks}.json").read_text())["objective"] == found["objective"]


def test_ranks_may_outnumber_rows(folder):
    (folder / "few.csv").write_text("a,y\n1,2\n2,3\n4,9\n")
    line = "few.csv --target y --alpha 0.1 --folds 3"
    assert_same(fit(folder, line, 5), fit(folder, line))


def test_the_report_and_the_notes_are_printed_once(folder):
    out, err = ends(folder, f"fit {TABLE} --alpha 0.1", 3, 0)
    assert out.count("Lasso of y: 60 rows") == 1
    assert re.search(r"^ranks +3, which sent .*B in \d+ rounds$", out, re.MULTILINE)
    assert err == alone(folder, f"fit {TABLE} --alpha 0.1").stderr
    assert "as a title" in err


def test_what_cannot_be_cut_is_read_by_one_rank_with_a_note(folder):
    line = "--model logistic --alpha 0.01 --tol 1e-12 --json"
    expected = fit(folder, f"{PARTS} --alpha 0.01")
    out, err = ends(folder, f"fit all.svm.gz {line}", 2, 0)
    assert_same(json.loads(out), expected)
    assert err.count("one rank holds this file whole") == 1
    piped = subprocess.run(
        [
            MPIEXEC,
            "-n",
            "2",
            sys.executable,
            "-m",
            "fenchel",
            "fit",
            "-",
            "part-3.svm",
            *line.split(),
        ],
        input=(folder / "part-0.svm").read_text() + (folder / "part-2.svm").read_text(),
        capture_output=True,
        text=True,
        cwd=folder,
        timeout=120,
        check=True,
    )
    assert_same(json.loads(piped.stdout), expected)
    assert piped.stderr.count("a pipe cannot be cut") == 1


@pytest.mark.parametrize(
    ("line", "status", "cause"),
    [
        ("fit bad.csv --ignore note --ignore kind --target y", 1, "line 123, column 3"),
        ("fit part-2.svm absent.svm", 1, "absent.svm"),
        ("fit nan.npy --target y.npy --alpha 1", 1, "NaN at row 55, column 2"),
        ("fit x.npy --target counts.npy --model poisson --alpha 1", 1, "row 59"),
        (f"fit {TABLE} --groups a,z --model group-lasso", 2, "no feature"),
        ("fit --no-such-option", 2, "unexpected argument"),
        ("fit --help", 0, "--checkpoint"),
    ],
)
def test_a_fault_is_told_once_as_by_one_process(folder, line, status, cause):
    (folder / "bad.csv").write_text((folder / "t.csv").read_text() + "\nx;1;two;3;4;5;w")
    x = np.load(folder / "x.npy")
    x[55, 2] = np.nan
    np.save(folder / "nan.npy", x)
    np.save(folder / "counts.npy", np.arange(58, -2, -1))
    expected = alone(folder, line)
    assert cause in expected.stdout + expected.stderr
    assert ends(folder, line, 3, status) == (expected.stdout, expected.stderr)


@pytest.mark.parametrize(
    ("line", "status", "cause"),
    [
        ("denoise x.npy -o clean.npy", 2, "only `fenchel fit` runs on several ranks"),
        (f"fit {PARTS} -o no/model.json", 1, "cannot write"),
        (f"fit {PARTS} --alpha 1 --method saga", 2, "--method"),
        pytest.param(
            f"fit {PARTS} --alpha 1 -o /dev/full --predictions held.csv",
            1,
            "cannot write",
            marks=pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full"),
        ),
    ],
)
def test_a_refusal_ends_all_ranks_and_writes_nothing(folder, line, status, cause):
    before = set(folder.iterdir())
    out, err = ends(folder, line, 2, status)
    assert (out, err.count(cause)) == ("", 1)
    assert set(folder.iterdir()) == before


def test_ranks_with_different_arguments_are_refused(folder):
    first = ["-m", "fenchel", "fit", "part-0.svm"]
    second = ["-n", "1", sys.executable, "-m", "fenchel", "fit", "part-2.svm"]
    done = finish(start(1, *first, ":", *second, cwd=folder))
    assert (done.returncode, done.stderr.count("rank 1 has other arguments")) == (2, 1)


def test_mpi_is_opened_only_under_a_launcher(folder):
    line, missing = f"fit {PARTS} --alpha 0.1", {"FENCHEL_MPI": str(folder / "libmpi.so")}
    assert alone(folder, line, missing).returncode == 0
    done = launch(2, "-m", "fenchel", *line.split(), cwd=folder, env=missing, check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert 'pip install "fenchel[mpi]"' in done.stderr
    # To this library, the rank of another vendor's launcher is a job of its own.
    foreign = alone(folder, line, {"SLURM_STEP_NUM_TASKS": "4"})
    assert (foreign.returncode, foreign.stdout) == (1, "")
    assert "the launcher started 4 ranks" in foreign.stderr


def test_a_checkpoint_carries_a_fit_to_another_number_of_ranks(folder):
    line = f"{PARTS} --alpha 0.001"
    fresh = fit(folder, line, 2)
    short = f"--tol 1e-12 --max-iter {fresh['iterations'] // 2}"
    ends(folder, f"fit {line} --checkpoint saved {short}", 3, 3)
    resumed = fit(folder, f"{line} --checkpoint saved", 2)
    assert_same(resumed, fresh)
    assert resumed["iterations"] < fresh["iterations"]
    assert_same(fit(folder, f"{line} --checkpoint saved"), fresh)

    saved = (folder / "saved").read_bytes()
    _, err = ends(folder, f"fit {TABLE} --alpha 0.1 --checkpoint saved", 2, 1)
    assert err.count("another problem") == 1
    assert (folder / "saved").read_bytes() == saved


@pytest.mark.parametrize("missing", ["mean", "drop"])
def test_ranks_agree_on_levels_and_gaps(tmp_path, missing):
    """The rows are sorted by level, so that each rank lacks most."""
    rng = np.random.default_rng(0)
    rows = [
        f"shop {i // 5},{'NA' if i % 7 == 0 else x},{i // 5 + x + rng.normal()}\n"
        for i, x in enumerate(rng.normal(size=60))
    ]
    (tmp_path / "t.csv").write_text("shop,x,y\n" + "".join(rows))
    line = f"t.csv --target y --model elastic-net --alpha 0.1 --missing {missing} --predictions"
    assert_same(fit(tmp_path, f"{line} three.csv", 3), fit(tmp_path, f"{line} one.csv"))
    one, three = (np.genfromtxt(tmp_path / f"{n}.csv", skip_header=1) for n in ("one", "three"))
    np.testing.assert_allclose(three, one, atol=1e-4)
    assert list(np.isnan(three)) == [missing == "drop" and i % 7 == 0 for i in range(60)]
