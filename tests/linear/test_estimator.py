import itertools
import math
import pickle
import tracemalloc
import warnings
from pathlib import Path

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.optimize import linprog
from sklearn.base import BaseEstimator, clone
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, Normalizer, StandardScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator

import robustbias as rb
from robustbias import RobustLinearClassifier
from robustbias.linear import _weights, estimator
from robustbias.linear._solvers import conic, hinge, interior

pytestmark = pytest.mark.filterwarnings("error", "ignore:the fit gives up")

INF = math.inf
DUAL = {1: INF, 1.5: 3, 2: 2, 3: 1.5, INF: 1}
NINE = list(itertools.product([1, 2, INF], repeat=2))


@pytest.fixture
def no_fallback(monkeypatch):
    """CVXPY must not cover for the fast solver."""
    monkeypatch.setattr(conic, "candidates", lambda problem: iter(()))


def sample(m, d, noise=1.0):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(m, d))
    y = np.sign(X[:, :3].sum(axis=1) + 0.4 + noise * rng.normal(size=m))
    return X + 0.5 * y[:, None] * (np.arange(d) < 3) * (noise == 0), y


def cancer():
    X, y = load_breast_cancer(return_X_y=True)
    return X, 2.0 * y - 1


def scores(model, X, y):
    cost = model.eps * np.linalg.norm(model.coef_[0], DUAL[model.p])
    return y * (X @ model.coef_[0] + model.intercept_[0]) - cost


def objective(model, X, y):
    loss = np.maximum(1 - scores(model, X, y), 0).sum()
    return np.linalg.norm(model.coef_[0], model.r) ** 2 / 2 + (
        model.C * loss if model.C < INF else 0
    )


def least(model, X, y):
    """The problem as the docstring writes it."""
    w, b = cp.Variable(X.shape[1]), cp.Variable() if model.fit_intercept else 0
    robust = cp.multiply(y, X @ w + b) - model.eps * cp.pnorm(w, DUAL[model.p])
    penalty = cp.square(cp.pnorm(w, model.r)) / 2
    if model.C == INF:
        return (
            cp.Problem(cp.Minimize(cp.pnorm(w, model.r)), [robust >= 1]).solve(cp.CLARABEL) ** 2 / 2
        )
    return cp.Problem(cp.Minimize(penalty + model.C * cp.sum(cp.pos(1 - robust)))).solve(
        cp.CLARABEL
    )


def assert_optimal(X, y, **settings):
    model = RobustLinearClassifier(**settings).fit(X, y)
    assert objective(model, X, y) == pytest.approx(least(model, X, y), rel=2e-6)
    assert model.coef_.any()
    assert model.C < INF or scores(model, X, y).min() == pytest.approx(1)


@pytest.mark.parametrize("settings", [{}, {"eps": 0.02, "p": 2, "r": 1}], ids=str)
def test_scikit_learn_accepts_it(settings):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        warnings.simplefilter("error", ConvergenceWarning)
        check_estimator(RobustLinearClassifier(**settings))


@pytest.mark.parametrize("C", [0.05, 1, 20])
def test_without_an_attacker_it_is_the_svm(C):
    X, y = cancer()
    X = StandardScaler().fit_transform(X)
    ours, svm = RobustLinearClassifier(C=C).fit(X, y), SVC(kernel="linear", C=C, tol=1e-8).fit(X, y)
    assert ours.coef_ == pytest.approx(svm.coef_, abs=1e-3)
    assert ours.intercept_ == pytest.approx(svm.intercept_, abs=1e-3)
    assert (ours.predict(X) == svm.predict(X)).all()


@pytest.mark.parametrize(("p", "r"), NINE)
def test_the_fast_solver_matches_cvxpy(p, r, no_fallback):
    settings = {"eps": 0.1, "p": p, "r": r}
    assert_optimal(*sample(80, 6), C=2, **settings)
    assert_optimal(*sample(80, 6), fit_intercept=False, **settings)
    assert_optimal(*sample(15, 40), C=0.1, **settings)
    assert_optimal(*sample(40, 6, noise=0), C=INF, **settings)


@pytest.mark.parametrize(("p", "r"), [(3, 1.5), (INF, 3), (1.5, 1)])
def test_other_exponents(p, r):
    assert_optimal(*sample(60, 5), eps=0.1, p=p, r=r)
    assert_optimal(*sample(40, 5, noise=0), eps=0.1, p=p, r=r, C=INF)


@pytest.mark.parametrize(("p", "r"), NINE)
def test_features_whose_scales_differ_by_1e5(p, r, no_fallback):
    assert_optimal(*cancer(), eps=0.01, p=p, r=r)


@pytest.mark.parametrize("r", [1, 2, INF])
@pytest.mark.parametrize("C", [1e6, INF])
def test_a_margin_far_below_the_size_of_the_features(r, C, no_fallback):
    X, y = cancer()
    assert RobustLinearClassifier(r=r, C=C).fit(X, y).score(X, y) >= (1 if C == INF else 0.99)


def test_largest_eps_with_an_intercept_matches_highs(no_fallback):
    for X, y in (cancer(), sample(15, 40), sample(40, 6, noise=0)):
        Z, d = np.column_stack([X, -X, np.ones(len(X))]) * y[:, None], X.shape[1]
        bounds = [(0, None)] * 2 * d + [(None, None)]
        found = linprog([1] * 2 * d + [0], A_ub=-Z, b_ub=-np.ones(len(X)), bounds=bounds)
        assert hinge.largest_eps(X, y, p=INF) == pytest.approx(1 / found.fun, rel=1e-4)
    assert hinge.largest_eps(*sample(80, 3), p=INF) == 0
    assert hinge.largest_eps(np.array([[0.0], [1], [1], [2]]), np.array([-1, -1, 1, 1]), p=2) == 0
    assert hinge.largest_eps(np.ones((2, 3)), np.array([-1, 1]), p=1) == 0


@pytest.mark.parametrize("r", [1, 2, INF])
def test_infinite_C_without_an_intercept_is_max_margin(r):
    X, y = sample(15, 40)
    model = RobustLinearClassifier(eps=0.05, r=r, C=INF, fit_intercept=False).fit(X, y)
    best = rb.max_margin(X, y, eps=0.05, r=r).margin
    assert rb.robust_margin(model.coef_[0], X, y, eps=0.05, r=r) == pytest.approx(best, rel=1e-4)
    assert model.intercept_ == 0


@pytest.mark.parametrize("scale", [1e-6, 1e6])
@pytest.mark.parametrize("C", [1, INF])
def test_units_and_origin_do_not_matter(scale, C, no_fallback):
    X, y = sample(40, 6, noise=0)
    moved = (X + 1e4) * scale
    plain = RobustLinearClassifier(eps=0.1, C=C).fit(X, y)
    other = RobustLinearClassifier(eps=0.1 * scale, C=C / scale**2).fit(moved, y)
    assert other.decision_function(moved) == pytest.approx(plain.decision_function(X), abs=1e-4)


@pytest.mark.parametrize("r", [1, 2, INF])
@pytest.mark.parametrize("shape", [(40, 5), (12, 60)])
@pytest.mark.parametrize("C", [1, INF])
def test_repeated_rows_and_repeated_or_constant_columns(r, shape, C, no_fallback):
    X, y = sample(*shape, noise=0)
    X = np.column_stack([X, X[:, :2], np.full(len(X), 0.1), np.zeros(len(X))])
    X, y = np.vstack([X, X[:5]]), np.append(y, y[:5])
    assert_optimal(X, y, eps=0.05, r=r, C=C)
    assert not RobustLinearClassifier(r=r, C=C).fit(X, y).coef_[0, -2:].any()


def test_an_attack_too_strong_leaves_exactly_the_constant_classifier():
    X, y = sample(80, 6)
    model = RobustLinearClassifier(eps=5).fit(X, y)
    assert not model.coef_.any()
    assert model.robust_score(X, y) == max(np.mean(y > 0), np.mean(y < 0))
    assert RobustLinearClassifier(eps=5, fit_intercept=False).fit(X, y).robust_score(X, y) == 0
    assert RobustLinearClassifier().fit(np.ones((3, 2)), list("abb")).predict([[0, 0]]) == "b"


def test_unused_features_get_exactly_zero():
    X, y = sample(200, 12)
    assert RobustLinearClassifier(eps=0.3, r=1).fit(X, y).coef_.nonzero()[1].tolist() == [0, 1, 2]


@pytest.mark.parametrize("first", [0, 50], ids=["three classes", "two"])
def test_robust_score_agrees_with_trying_every_corner(first):
    X, y = (part[first:] for part in load_iris(return_X_y=True))
    model = RobustLinearClassifier(eps=0.1).fit(X, y)
    corners = np.array(list(itertools.product([-1, 1], repeat=4)))
    for eps in (0, 0.1, 0.23):
        survives = np.all([model.predict(X + eps * corner) == y for corner in corners], axis=0)
        assert 0 < model.robust_score(X, y, eps=eps) == survives.mean() < 1
    assert model.robust_score(X, y) == model.robust_score(X, y, eps=0.1)


def test_frames_text_labels_pipelines_and_searches():
    X, y = sample(90, 4)
    frame, labels = pd.DataFrame(X, columns=list("abcd")), pd.Series(np.where(y > 0, "up", "down"))
    pipeline = make_pipeline(StandardScaler(), RobustLinearClassifier(eps=0.1))
    search = GridSearchCV(pipeline, {"robustlinearclassifier__C": [1e-6, 1]}, cv=3)
    assert search.fit(frame, labels).best_params_ == {"robustlinearclassifier__C": 1}

    model, scoring = RobustLinearClassifier(eps=0.1), RobustLinearClassifier.robust_score
    best = GridSearchCV(model, {"r": [2]}, scoring=scoring).fit(frame, labels).best_estimator_
    assert best.feature_names_in_.tolist() == list("abcd")
    for other in (y, y / 2, y > 0):
        assert model.fit(X, other).coef_ == pytest.approx(best.coef_)
        assert model.robust_score(X, other) == best.robust_score(frame, labels)
    with pytest.raises(ValueError, match="Mix of label input types"):
        best.robust_score(frame, y)
    with pytest.raises(ValueError, match="inconsistent numbers of samples"):
        best.robust_score(frame, labels[1:])


def test_an_impossible_margin_is_explained():
    with pytest.raises(ValueError, match=r"no hyperplane separates.*finite C"):
        RobustLinearClassifier(C=INF).fit(*sample(80, 3))
    with pytest.raises(ValueError, match="through the origin"):
        RobustLinearClassifier(C=INF, fit_intercept=False).fit([[1], [4]], [0, 1])
    for eps in (1.5, 2):
        with pytest.raises(ValueError, match=r"ε\* = 1.5 "):
            RobustLinearClassifier(C=INF, eps=eps).fit([[1], [4]], [0, 1])


@pytest.mark.parametrize(
    ("name", "value"),
    [("eps", -1), ("p", 0.5), ("r", "two"), ("C", 0), ("C", math.nan), ("fit_intercept", "no")],
)
def test_a_bad_setting_is_named(name, value):
    with pytest.raises(ValueError, match=f"^{name} must"):
        RobustLinearClassifier(**{name: value}).fit(*sample(10, 3))


def test_a_solve_that_is_not_certified_warns(monkeypatch, no_fallback):
    monkeypatch.setattr(interior, "_MAX_STEPS", 2)
    with pytest.warns(ConvergenceWarning, match="above the least"):
        RobustLinearClassifier().fit(*sample(40, 3))


def test_the_scorer_reaches_through_pipelines_and_searches():
    X, y = sample(90, 4)
    X, scoring = X * [1, 10, 100, 1000], RobustLinearClassifier.robust_score
    scaled, plain = StandardScaler().fit_transform(X), RobustLinearClassifier(eps=0.3)
    expected = plain.fit(scaled, y).robust_score(scaled, y)
    assert expected < plain.score(scaled, y)
    pipeline = make_pipeline(StandardScaler(), RobustLinearClassifier(eps=0.3))
    search = GridSearchCV(pipeline, {"robustlinearclassifier__C": [1e-6, 1]}, scoring=scoring, cv=3)
    for model in (pipeline, make_pipeline("passthrough", make_pipeline(pipeline)), search):
        assert scoring(model.fit(X, y), X, y) == expected
    assert cross_val_score(search, X, y, scoring=scoring, cv=2).min() > 0.5
    with pytest.raises(ValueError, match="not SVC"):
        scoring(SVC().fit(scaled, y), scaled, y)


@pytest.mark.parametrize(("p", "r"), [*NINE, (3, 1.5)])
@pytest.mark.parametrize("shape", [(40, 5), (14, 30)])
def test_a_whole_weight_is_that_many_copies(p, r, shape):
    X, y = sample(*shape)
    counts = np.random.default_rng(0).integers(4, size=len(y))
    copies = X.repeat(counts, axis=0), y.repeat(counts)
    model = RobustLinearClassifier(eps=0.1, p=p, r=r, C=0.05)
    weighted = model.fit(X, y, sample_weight=counts).decision_function(X)
    assert objective(model, *copies) == pytest.approx(least(model, *copies), rel=2e-6)
    assert model.robust_score(X, y, sample_weight=counts) == model.robust_score(*copies)
    assert model.fit(*copies).decision_function(X) == pytest.approx(weighted, abs=1e-9)


@pytest.mark.parametrize("class_weight", ["balanced", {1: 0.2}, {-1: 3, 1: 0.5}], ids=str)
def test_class_weights_are_those_of_the_svm(class_weight):
    X, y = sample(80, 4)
    ours = RobustLinearClassifier(class_weight=class_weight).fit(X, y)
    svm = SVC(kernel="linear", class_weight=class_weight, tol=1e-8).fit(X, y)
    assert ours.decision_function(X) == pytest.approx(svm.decision_function(X), abs=1e-3)


@pytest.mark.parametrize(
    ("names", "class_weight"),
    [
        (["0", "1"], {"0": 1, "1": 3}),
        (["0", "1"], {1: 3}),
        (["01", "1"], {"1": 3}),
        (["no", "yes"], {"no": 1, "yes": 3, "unseen": 9}),
        ([0.25, 0.5], {0.5: 3}),
        ([False, True], {0: 1, 1: 3}),
    ],
    ids=str,
)
def test_class_weights_find_labels_of_any_kind(names, class_weight):
    X, y = sample(40, 3)
    expected = RobustLinearClassifier().fit(X, y, sample_weight=np.where(y > 0, 3, 1))
    model = RobustLinearClassifier(class_weight=class_weight)
    assert model.fit(X, np.where(y > 0, names[1], names[0])).coef_ == pytest.approx(expected.coef_)


@pytest.mark.parametrize(
    ("class_weight", "weights", "message"),
    [
        (None, [1, 1, -1, 1], "sample_weight must hold no negative"),
        (None, [1, 1], "one per row"),
        (None, [1, 1, 0, 0], "one class"),
        ("even", None, "class_weight must be"),
        ({0: -1}, None, "class_weight must hold no negative"),
        ({0: np.ma.masked}, None, "class_weight has a NaN"),
        (None, np.ones((2, 2)), "sample_weight must be a vector"),
        ({"a": 2}, None, "not in class_weight"),
    ],
)
def test_bad_weights_are_named(class_weight, weights, message):
    with pytest.raises(ValueError, match=message):
        RobustLinearClassifier(class_weight=class_weight).fit(np.eye(4), [0, 0, 1, 1], weights)


@pytest.mark.parametrize(("p", "r"), [*NINE, (3, 1.5)])
@pytest.mark.parametrize(("shape", "C"), [((200, 30), 1), ((20, 200), 1), ((20, 200), INF)])
def test_sparse_input_is_solved_as_it_is(p, r, shape, C, monkeypatch):
    monkeypatch.setattr(_weights, "_SMALL", 0)
    if p != 3:
        monkeypatch.setattr(conic, "candidates", lambda problem: iter(()))
    X, y = sample(*shape)
    X = np.where(np.abs(X) > 1.8, X, 0)
    model = RobustLinearClassifier(eps=0.01, p=p, r=r, C=C).fit(sparse.csc_matrix(X), y)
    assert objective(model, X, y) == pytest.approx(least(model, X, y), rel=1e-5)
    assert model.robust_score(sparse.coo_array(X), y) == np.mean(scores(model, X, y) > 0)


def test_a_wide_sparse_matrix_is_never_made_dense():
    X = sparse.random_array((200, 200_000), density=1e-4, random_state=0, format="csr")
    y = np.tile([1, -1], 100)
    tracemalloc.start()
    model = RobustLinearClassifier(eps=1e-3).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * math.prod(X.shape) / 5
    assert model.score(X, y) == 1


@pytest.mark.parametrize("guessed", [[0, 1, 2], [0], [7, 8]], ids=["right", "short", "wrong"])
@pytest.mark.parametrize("r", [1, 2, INF])
def test_a_guess_does_not_change_the_answer(guessed, r, no_fallback):
    X, y = sample(200, 40)
    settings = {"eps": 0.2, "p": INF, "r": r, "C": 1, "intercept": True}
    warm = hinge.solve(X, y, guess=1.0 * np.isin(range(40), guessed), **settings)
    assert warm.gap < 1e-7
    assert warm.w == pytest.approx(hinge.solve(X, y, **settings).w, abs=1e-3)


def test_a_pipeline_fills_in_a_masked_entry_as_it_does_nan():
    X, y = sample(40, 3)
    hidden = np.ma.masked_equal(np.where(X > 1, -9999, X), -9999)
    gaps = hidden.filled(np.nan)
    model = make_pipeline(SimpleImputer(), RobustLinearClassifier(eps=0.1)).fit(gaps, y)
    scoring = RobustLinearClassifier.robust_score
    assert scoring(model, hidden, y) == scoring(model, gaps, y) != scoring(model, hidden.data, y)


@pytest.mark.parametrize("release", ["6155696", "c4bc075", "1e1ce0c"])
@pytest.mark.parametrize("state", ["unfitted", "fitted"])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_a_pickle_that_a_release_wrote_works_whole(release, state):
    X, y = [[0, 1], [1, 3], [4, 1], [5, 3]], ["no", "no", "yes", "yes"]
    today = RobustLinearClassifier(eps=0.5, r=1, C=2).fit(X, y)
    stored = Path(__file__).with_name("pickles") / f"{release}.pickle"
    old = pickle.loads(stored.read_bytes())[state]
    if state == "fitted":
        assert old.predict(X).tolist() == y
        assert old.robust_score(X, y, eps=1.8) == today.robust_score(X, y, eps=1.8)
    assert repr(old) == repr(today)
    assert old.get_params() == clone(old).get_params() == today.get_params()
    assert old.fit(X, y).coef_ == pytest.approx(today.coef_)
    assert old.set_params(class_weight="balanced").fit(X, y).score(X, y) == 1
    assert today.class_weight is None


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_stored_fits_answer_as_they_did():
    stored = pickle.loads((Path(__file__).with_name("pickles") / "1e1ce0c.pickle").read_bytes())
    old, predicted, robust = stored["iris"]  # one class against the rest
    X, y = load_iris(return_X_y=True)
    assert (old.predict(X) == predicted).all()
    assert old.robust_score(X, y) == robust
    assert stored["descent"].converged is False


def test_a_pickle_of_a_later_format_is_refused(monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(estimator, "_FORMAT", estimator._FORMAT + 1)
        stored = pickle.dumps(RobustLinearClassifier())
    with pytest.raises(ValueError, match="a later robustbias"):
        pickle.loads(stored)


@pytest.mark.parametrize("step", [Normalizer(), FunctionTransformer(np.tanh)], ids=repr)
def test_a_search_scores_a_pipeline_whose_last_step_is_stateless(step):
    X, y = sample(90, 4)
    scoring, model = RobustLinearClassifier.robust_score, RobustLinearClassifier(eps=0.1)
    grid = {"robustlinearclassifier__C": [1e-6, 1]}
    search = GridSearchCV(make_pipeline(step, model), grid, scoring=scoring, cv=3).fit(X, y)
    expected = cross_val_score(model, step.transform(X), y, scoring=scoring, cv=3).mean()
    assert (search.best_index_, search.best_score_) == (1, expected)


def test_the_scorer_skips_a_resampler():
    class Resampler(BaseEstimator):
        def fit_resample(self, X, y):
            return X[::2], y[::2]

    X, y = sample(40, 3)
    model = RobustLinearClassifier(eps=0.1).fit(X, y)
    pipeline = make_pipeline(Resampler(), None, model)
    assert RobustLinearClassifier.robust_score(pipeline, X, y) == model.robust_score(X, y)
