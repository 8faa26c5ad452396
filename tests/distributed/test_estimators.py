"""Estimators on shards reach the optimum of all rows, and prove it."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GroupKFold, KFold

import fenchel as fc
from families import COLUMNS, FAMILIES, Case, assert_solved, targets
from fenchel import linear_model as lm
from reference import MODELS, Problem, data
from shards import fit_shards, on_ranks, uneven


def some_weights(rows):
    rng = np.random.default_rng(2)
    return rng.exponential(size=rows) * (rng.random(rows) < 0.9)


def fit_case(case, ranks, storage=None, **options):
    offset = {} if case.offset is None else {"offset": case.offset}
    shards, model = uneven(case.y, ranks), case.model(**options)
    return fit_shards(model, case.X, case.y, shards, storage, sample_weight=case.weights, **offset)


@pytest.mark.parametrize("name", FAMILIES)
def test_every_family_on_uneven_shards_sorted_by_label(name):
    case = Case.of(name, weights=some_weights(60), standardize=True)
    case.X = case.X * np.logspace(-1, 1, COLUMNS) + 3 * (np.arange(COLUMNS) % 2)
    optimum = case.optimum()
    assert_solved(case, fit_case(case, 2), optimum)
    assert_solved(case, fit_case(case, 4, sp.csr_array), optimum)
    if name != "fused":
        early = fit_case(case, 3, tol=0, max_iter=1)
        assert case.objective_of(early) - optimum <= case.gap_of(early) + 1e-13 * optimum


@pytest.mark.parametrize("name", ["l1-poisson", "huber", "logistic-groups"])
def test_offsets_and_free_columns(name):
    case = Case.of(name, offset=np.linspace(-1, 1, 60))
    case.penalty_weights = np.resize([1, 0, 2, np.inf], FAMILIES[name].parts or COLUMNS)
    assert_solved(case, fit_case(case, 3))


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("shape", [(9000, 12), (150, 700)], ids=["tall", "wide"])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_elastic_nets_agree_with_the_pooled_fit(name, shape, fit_intercept):
    problem = Problem.of(name, *shape, fit_intercept=fit_intercept)
    model = problem.model()
    best = problem.objective_of(clone(model).set_params(tol=1e-12).fit(problem.X, problem.y))
    fitted = fit_shards(model, problem.X, problem.y, uneven(problem.y, 3))
    assert fitted.status_ == "converged"
    assert -1e-11 * best <= problem.objective_of(fitted) - best <= fitted.dual_gap_ + 1e-13 * best


@pytest.mark.parametrize(
    ("model", "kind"),
    [
        (lm.LogisticRegression(l1_ratio=0.5, C=10), "two classes"),
        (lm.LogisticRegression(), "two classes"),
        (lm.LogisticRegression(l1_ratio=1), "classes"),
        (lm.LinearSVC(), "two classes"),
        (lm.GroupLasso(5, alpha=2e-3), "numbers"),
        (lm.MultiTaskLasso(alpha=3e-3), "tasks"),
    ],
    ids=repr,
)
def test_columns_too_many_for_a_gram_matrix(model, kind):
    rng = np.random.default_rng(0)
    X = sp.random_array((2100, 2500), density=0.004, format="csr", rng=rng)
    z = X @ rng.normal(size=(2500, 3))
    y = {"two classes": z[:, 0] > 0, "classes": z.argmax(1), "numbers": z[:, 0], "tasks": z}[kind]
    fitted = fit_shards(clone(model).set_params(tol=1e-9), X, y, uneven(y, 3))
    pooled = clone(model).set_params(tol=1e-9).fit(X, y)
    assert fitted.status_ == "converged"
    assert_allclose(fitted.coef_, pooled.coef_, atol=2e-3 * abs(pooled.coef_).max())


def test_few_columns_take_few_rounds():
    X, y = data(20_000, 30, logistic=True)
    logistic = fit_shards(lm.LogisticRegression(), X, y, uneven(y, 4))
    lasso = fit_shards(lm.Lasso(0.01), X, y, uneven(y, 4))
    # Six to agree and to measure the columns, one for the Gram matrix, and two to end.
    assert lasso.rounds_ == 9
    assert logistic.rounds_ <= 30
    # The Gram matrix's upper triangle goes once around a ring of four, twice.
    assert 1 < lasso.bytes_sent_ / (8 * 465 * 2 * 3) < 2.5
    assert lm.Lasso(0.01).fit(X, y).rounds_ == 0


@pytest.mark.parametrize("storage", [np.array, sp.csr_array])
def test_a_column_of_timestamps_that_differs_between_shards(storage):
    X, y = data(300)
    X[:, 3] = 1.7e9 + np.arange(300)
    X[:, 4] = 7.1
    model = lm.Lasso(0.01, standardize=True, tol=1e-10)
    fitted = fit_shards(model, X, y, np.split(np.arange(300), [10, 200]), storage)
    assert_allclose(fitted.coef_, model.fit(X, y).coef_, rtol=1e-7)
    assert fitted.coef_[4] == 0


def test_ranks_agree_on_what_their_shards_lack():
    X, y = targets("classes")
    X[:20, -2:] = 0
    order = np.r_[:20, 20 + y[20:].argsort()]
    X, labels = X[order], np.array(["ant", "bee", "cicada"])[y[order]]
    parts = [(sp.csc_array(X[:20, :-2]), labels[:20]), ([], []), (X[20:30], labels[20:30])]
    parts.append((sp.csr_array(X[30:]), list(labels[30:])))
    model = lm.LogisticRegression(class_weight="balanced", tol=1e-12)
    pooled = clone(model).fit(X, labels)
    for fitted in on_ranks(4, lambda comm: clone(model).fit(*parts[comm.rank], comm=comm)):
        assert_allclose(fitted.coef_, pooled.coef_, atol=1e-5)
        assert (fitted.predict(X) == pooled.predict(X)).all()


@pytest.mark.parametrize(
    ("model", "kind", "chosen", "path"),
    [
        (lm.LassoCV(alphas=20, standardize=True), "numbers", "alpha_", "mse_path_"),
        (lm.ElasticNetCV(alphas=5, l1_ratio=[0.2, 1], cv=3), "numbers", "alpha_", "mse_path_"),
        (lm.MultiTaskLassoCV(alphas=5, cv=KFold(4)), "tasks", "alpha_", "mse_path_"),
        (lm.LinearSVCCV(Cs=3, cv=3, class_weight="balanced"), "classes", "C_", "score_path_"),
        (
            lm.PoissonRegressorCV(alphas=4, scoring="neg_mean_absolute_error"),
            "counts",
            "alpha_",
            "score_path_",
        ),
        (
            lm.LogisticRegressionCV(
                Cs=[0.1, 1], scoring="neg_log_loss", use_legacy_attributes=False
            ),
            "classes",
            "C_",
            "scores_",
        ),
    ],
    ids=lambda value: type(value).__name__ if hasattr(value, "fit") else "",
)
def test_cross_validation_has_the_folds_of_the_pooled_rows(model, kind, chosen, path):
    X, y = targets(kind, rows=90)
    model, weights = clone(model).set_params(tol=1e-11), some_weights(90)
    shards = np.split(np.arange(90), [3, 3, 50])
    fitted, pooled = (
        fit_shards(model, X, y, shards, sample_weight=weights),
        model.fit(X, y, weights),
    )
    assert_allclose(getattr(fitted, chosen), getattr(pooled, chosen))
    assert_allclose(getattr(fitted, path), getattr(pooled, path), rtol=1e-4)
    assert_allclose(fitted.cv_predictions_, pooled.cv_predictions_[:3], rtol=1e-3, atol=1e-5)


def test_another_splitter_divides_each_shard():
    X, y = data(90)
    shards, groups = np.split(np.arange(90), [45, 45]), np.arange(90) // 15
    fitted = fit_shards(lm.LassoCV(alphas=5, cv=GroupKFold(3)), X, y, shards, groups=groups)
    own = list(GroupKFold(3).split(X[:45], groups=groups[:45]))
    folds = [(np.r_[train, train + 45], np.r_[test, test + 45]) for train, test in own]
    assert_allclose(fitted.mse_path_, lm.LassoCV(alphas=5, cv=folds).fit(X, y).mse_path_, rtol=1e-4)


def test_paths_and_several_targets():
    X, Y = targets("tasks")
    shards = uneven(Y, 3)
    assert_allclose(fit_shards(lm.Ridge(), X, Y, shards).coef_, lm.Ridge().fit(X, Y).coef_)
    paths = on_ranks(3, lambda c: lm.lasso_path(X[shards[c.rank]], Y[shards[c.rank], 0], comm=c))
    for own, pooled in zip(paths[1][:2], lm.lasso_path(X, Y[:, 0])[:2], strict=True):
        assert_allclose(own, pooled, atol=1e-7)


def _spoil(kind, X, y, settings):
    if kind == "nan":
        X[4, 2] = np.nan
    elif kind == "label":
        y[3] = np.inf
    elif kind in ("alpha", "tol"):
        settings[kind] = 0.5
    elif kind == "type":
        settings["alpha"] = "strong"
    elif kind == "solver":
        settings["solver"] = "saga"
    X = pd.DataFrame(X[:, : -1 if kind == "width" else None]).add_prefix("x")
    return X.iloc[:, ::-1] if kind == "order" else X, y[: -1 if kind == "length" else None]


@pytest.mark.parametrize(
    ("kind", "error", "message"),
    [
        ("nan", ValueError, r"X: the column 'x2' contains .*NaN.* at row 4 .*\(on rank 1\)"),
        ("label", ValueError, r"y: contains infinity at row 3 .*\(on rank 1\)"),
        ("length", ValueError, r"y: has 69 entries, but X has 70 rows \(on rank 1\)"),
        ("width", ValueError, "X: has 9 columns on rank 0, but 8 on rank 1"),
        ("order", ValueError, "X: the columns of ranks 0 and 1 differ"),
        ("alpha", ValueError, "model: must be the same on all ranks"),
        ("tol", ValueError, "tol: must be the same on all ranks, but rank 0 has 0.000001"),
        ("type", TypeError, r"alpha: must be a number, not 'strong' \(on rank 1\)"),
        ("solver", ValueError, "solver: must be auto across ranks, not saga"),
    ],
)
def test_bad_input_on_one_rank_is_the_error_of_all(kind, error, message):
    def fit_twice(comm):
        settings = {"alpha": 0.1}
        X, y = _spoil(kind if comm.rank == 1 else None, *data(seed=comm.rank), settings)
        with pytest.raises(error, match=message) as caught:
            lm.Lasso(**settings).fit(X, y, comm=comm)
        return str(caught.value), lm.Lasso(0.1).fit(*data(seed=comm.rank), comm=comm).status_

    outcomes = on_ranks(3, fit_twice)
    assert outcomes == [(outcomes[0][0], "converged")] * 3


def test_a_limit_on_one_rank_ends_the_fit_on_all():
    def fit(comm):
        model = lm.LogisticRegression(time_limit=0 if comm.rank == 2 else None)
        return model.fit(*data(logistic=True, seed=comm.rank), comm=comm).status_

    with pytest.warns(ConvergenceWarning):
        assert on_ranks(3, fit) == ["time_limit"] * 3


def test_separable_classes_are_not_converged():
    X = np.linspace(-1, 1, 40)[:, None]
    with pytest.warns(ConvergenceWarning):
        fitted = fit_shards(lm.LogisticRegression(C=np.inf), X, X[:, 0] > 0, uneven(X[:, 0], 3))
    assert fitted.status_ != "converged"


@pytest.mark.parametrize("shape", [(9000, 12), (150, 700)], ids=["tall", "wide"])
@pytest.mark.parametrize("name", MODELS)
def test_a_linear_model_typed_as_terms_gets_the_same_solvers(name, shape):
    problem = Problem.of(name, *shape, fit_intercept=False)
    X, y, ridge = problem.X, problem.y, problem.alpha * (1 - problem.l1_ratio)
    best = problem.objective_of(problem.fit(tol=1e-12))

    def local(rows):
        loss = fc.Logistic(2 * y[rows] - 1) if problem.logistic else fc.SquaredL2(y[rows])
        return loss @ X[rows] / len(y) + ridge / 2 * fc.SquaredL2()

    locals = [local(rows) if len(rows) else None for rows in uneven(y, 3)]
    result = fc.distributed.simulate(locals, shared=problem.alpha * problem.l1_ratio * fc.L1())
    assert (result.method, result.status) == ("newton", "converged")
    assert -1e-11 * best <= problem.objective(result.x, 0) - best <= result.gap + 1e-13 * best


def test_a_support_vector_machine_on_wide_columns_of_many_scales():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((60, 300))
    y = X[:, 0] > 0
    X *= 10 ** rng.uniform(-3, 3, 300)
    fitted = fit_shards(lm.LinearSVC(), X, y, [np.arange(k, 60, 2) for k in range(2)])
    assert_allclose(
        fitted.decision_function(X), lm.LinearSVC().fit(X, y).decision_function(X), atol=1e-2
    )


def test_class_weights_that_differ_between_ranks_are_refused():
    def fit(comm):
        model = lm.LogisticRegression(class_weight={0: 20, 1: 1} if comm.rank else None)
        model.fit(*data(logistic=True), comm=comm)

    for error in on_ranks(2, fit):
        assert str(error).startswith("class_weight: must be the same on all ranks")


def test_an_exception_of_ones_own_function_has_its_class_on_all_ranks():
    def solve(comm):
        def gradient(x):
            if comm.rank == 1:
                raise np.linalg.LinAlgError("singular")
            return x - 1

        local = fc.Function(value=lambda x: (x - 1) @ (x - 1) / 2, gradient=gradient)
        fc.distributed.minimize(local, x0=np.zeros(2), comm=comm)

    assert [type(error) for error in on_ranks(3, solve)] == [np.linalg.LinAlgError] * 3
