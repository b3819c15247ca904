"""The estimator with more than two classes, or in a box."""

import itertools
import math

import cvxpy as cp
import numpy as np
import pytest
from references import NINE, dual
from scipy import sparse
from sklearn.datasets import load_iris, load_wine
from sklearn.exceptions import ConvergenceWarning

from robustbias import RobustLinearClassifier, datasets, max_margin, robust_accuracy
from robustbias.linear import _weights
from robustbias.linear._solvers import joint

pytestmark = pytest.mark.filterwarnings("error", "ignore:pnorm with", "ignore:Solution may be")

Y = np.arange(40) % 4
X = (np.random.default_rng(0).normal(size=(40, 6)) / 3 + np.eye(6)[Y] * 0.8).clip(0, 1)


def gaps(W, b, model, X, y):
    """For each class, and each other one: its rows, and their gaps as the docstring writes them."""
    for k, other in itertools.permutations(range(y.max() + 1), 2):
        rows, u = X[y == k], W[k] - W[other]
        if model.box is None:
            worst = rows @ u - model.eps * cp.pnorm(u, dual(model.p))
        else:
            down, up = (np.clip(rows + step, *model.box) for step in (-model.eps, model.eps))
            worst = (up + down) / 2 @ u - (up - down) / 2 @ cp.abs(u)
        yield y == k, worst + b[k] - b[other]


def assert_optimal(model, X, y, weights=1.0):
    count = y.max() + 1
    W, loss = cp.Variable((count, X.shape[1])), cp.Variable(len(y), nonneg=True)
    b = cp.Variable(count) if model.fit_intercept else np.zeros(count)
    hard = math.isinf(model.C)
    fits = [gap >= 1 - (0 if hard else loss[rows]) for rows, gap in gaps(W, b, model, X, y)]
    prices = np.broadcast_to(weights * (1 if hard else model.C), len(y))
    goal = sum(cp.square(cp.pnorm(W[k], model.r)) for k in range(count)) + prices @ loss
    least = cp.Problem(cp.Minimize(goal), fits).solve(cp.CLARABEL)

    found, intercepts = model.coef_, model.intercept_
    if count == 2:
        found, intercepts = np.vstack([-found, found]) / 2, np.append(0, intercepts)
    W.value, losses = found, np.zeros(len(y))
    for rows, gap in gaps(W, intercepts, model, X, y):
        losses[rows] = np.maximum(losses[rows], 1 - gap.value)
    loss.value = losses
    assert goal.value == pytest.approx(least, rel=1e-4)
    assert not hard or losses.max() < 1e-9


@pytest.mark.parametrize(("p", "r"), [*NINE, (3, 1.5), (1.5, 4)])
def test_every_pair_of_norms_matches_cvxpy(p, r):
    assert_optimal(RobustLinearClassifier(eps=0.1, p=p, r=r, C=2).fit(X, Y), X, Y)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(
    "settings",
    [
        {"r": 1},
        {"r": 2, "fit_intercept": False},
        {"r": math.inf},
        {"C": math.inf, "eps": 0.01},
    ],
    ids=str,
)
def test_a_box_matches_cvxpy(classes, settings):
    rows, labels = X[classes > Y][:20], Y[classes > Y][:20]
    model = RobustLinearClassifier(**{"eps": 0.1, "box": (0, 1)} | settings).fit(rows, labels)
    assert model.coef_.shape == (1 if classes == 2 else 4, 6)
    assert_optimal(model, rows, labels)


def test_weights_and_sparse_rows_match_cvxpy(monkeypatch):
    monkeypatch.setattr(_weights, "_SMALL", 0)
    wide = np.hstack([X, np.zeros((40, 60))])
    weights = np.random.default_rng(0).uniform(0.5, 3, 40)
    for box in (None, (0, 1)):
        model = RobustLinearClassifier(eps=0.1, class_weight={0: 2}, box=box)
        model.fit(sparse.csr_matrix(wide), Y, weights)
        assert_optimal(model, wide, Y, weights * np.where(Y == 0, 2, 1))
        assert model.robust_score(sparse.coo_array(wide), Y) == model.robust_score(wide, Y)


def test_features_whose_scales_differ_a_thousandfold():
    rows, labels = load_wine(return_X_y=True)
    assert_optimal(RobustLinearClassifier(eps=0.1).fit(rows, labels), rows, labels)


def test_a_hard_margin_is_found_or_refused():
    assert_optimal(RobustLinearClassifier(eps=0.01, C=math.inf).fit(X[:20], Y[:20]), X[:20], Y[:20])
    for settings in ({"eps": 0.5}, {"eps": 0.5, "box": (0, 1)}):
        with pytest.raises(ValueError, match="lower eps, or use a finite C"):
            RobustLinearClassifier(C=math.inf, **settings).fit(X, Y)
    with pytest.raises(ValueError, match="none was found"):
        RobustLinearClassifier(C=math.inf).fit(*load_iris(return_X_y=True))


def test_robust_score_in_a_box_agrees_with_trying_every_corner():
    rows, labels = X, Y
    model = RobustLinearClassifier(eps=0.1, box=(0, 1)).fit(rows, labels)
    corners = np.array(list(itertools.product([-1, 1], repeat=6)))
    radii, boxed = np.linspace(0, 0.4, 9), []
    for eps in radii:
        attacked = [(rows + eps * corner).clip(0, 1) for corner in corners]
        boxed.append(np.all([model.predict(each) == labels for each in attacked], axis=0).mean())
    assert [model.robust_score(rows, labels, eps=eps) for eps in radii] == boxed
    with pytest.raises(ValueError, match="outside the box"):
        model.robust_score(255 * rows, labels)
    model.set_params(box=None)
    assert sum(model.robust_score(rows, labels, eps=eps) for eps in radii) < sum(boxed)


def test_a_hard_margin_in_a_box_on_images_is_max_margin():
    images, labels = (part[:16] for part in datasets.mnist().pair(0, 1))
    attack = {"eps": 0.2, "box": (0, 1)}
    model = RobustLinearClassifier(C=math.inf, fit_intercept=False, **attack).fit(images, labels)
    best = max_margin(images, labels, **attack)
    assert 1 / np.linalg.norm(model.coef_) == pytest.approx(best.margin, rel=1e-4)
    test = datasets.mnist().pair(0, 1, split="test")
    assert model.robust_score(*test) == robust_accuracy(model.coef_[0], *test, **attack)


def test_ten_digits_keep_every_class():
    digits = datasets.mnist()
    small = digits.train_images.reshape(-1, 14, 2, 14, 2).mean(axis=(2, 4)).reshape(-1, 196)
    model = RobustLinearClassifier(eps=0.1).fit(small[:300], digits.train_labels[:300])
    assert len(set(model.predict(small[300:]))) == 10
    assert model.score(small[300:], digits.train_labels[300:]) > 0.6


def test_a_class_that_is_given_up_is_named():
    rows = [[0], [0.1], [5], [5.1], [5.2], [5.3], [5.4], [5.15]]
    with pytest.warns(UserWarning, match=r"gives up on the classes \['c'\]"):
        RobustLinearClassifier(eps=0.5).fit(rows, list("aabbbbbc"))
    with pytest.warns(UserWarning, match=r"gives up on the classes \['a'\]"):
        RobustLinearClassifier(eps=9).fit(rows, list("aabbbbbb"))
    RobustLinearClassifier(eps=0.5).fit([[0], [5], [-1e5]], list("aba"))


@pytest.mark.parametrize("rows", [X[1:], np.ones((39, 2))], ids=["attacked", "constant"])
def test_with_nothing_to_gain_it_answers_the_heaviest_class(rows):
    labels = np.minimum(Y[1:], 2)[::-1]
    weights = np.where(labels == 2, 0.9, 1)
    with pytest.warns(UserWarning, match=r"gives up on the classes \[0, 1\]"):
        model = RobustLinearClassifier(eps=5).fit(rows, labels, weights)
    assert not model.coef_.any()
    assert model.robust_score(rows, labels) == model.score(rows, labels) == 20 / 39


def test_a_solve_that_is_not_certified_warns(monkeypatch):
    monkeypatch.setattr(joint, "_ROUNDS", 2)
    with pytest.warns(ConvergenceWarning, match="above the least"):
        RobustLinearClassifier(eps=0.1).fit(X, Y)
