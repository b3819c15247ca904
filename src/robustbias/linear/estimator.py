"""The robust soft margin as a scikit-learn classifier."""

import math
import warnings
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import Pipeline
from sklearn.utils.multiclass import check_classification_targets, unique_labels
from sklearn.utils.validation import (
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from robustbias import _checks
from robustbias._checks import Array, checked
from robustbias._errors import InputError
from robustbias.linear._solvers import hinge, joint
from robustbias.linear._solvers.problem import dense
from robustbias.linear._weights import merged, row_weights, training_weights
from robustbias.linear.box import Box, Reach, ranges
from robustbias.linear.scores import attack_cost

_FORMAT = 2  # of a pickle. The first had no number, no `box`, and at first no `class_weight`


class RobustLinearClassifier(ClassifierMixin, BaseEstimator):
    r"""A scikit-learn classifier that is trained against every ℓp attack of radius `eps`.

    With labels :math:`y_i = \pm 1` and a weight :math:`c_i` for each row, it minimizes

    .. math::

        \tfrac12 \|w\|_r^2 + C \sum_i c_i \big(1 - y_i (\langle w, x_i \rangle + b)
        + \varepsilon \|w\|_{p^*}\big)_+ .

    At ε = 0 and r = 2 this is the linear support vector machine. More than two classes are fitted
    together, with weights :math:`w_k` and an intercept :math:`b_k` for each. A row's *gap* to a
    class k is the least that an attack can make of its own class's score minus that of k:

    .. math::

        g_{ik} = \langle w_{y_i} - w_k, x_i \rangle + b_{y_i} - b_k
        - \varepsilon \|w_{y_i} - w_k\|_{p^*} .

    The objective is then :math:`\sum_k \|w_k\|_r^2 + C \sum_i c_i \max_{k \ne y_i} (1 - g_{ik})_+`,
    which for two classes is the one above.

    Under a strong attack, or a small C, the optimum can give up on a class, so that none of its
    training rows withstands the attack. A `UserWarning` then names the class.

    A dual certificate shows the objective to be within 0.01% of the least, or a
    `ConvergenceWarning` says that it could not. For two classes, dense or sparse, a fit factorizes
    a matrix whose side is about the smaller of the rows and twice the columns, and exponents other
    than 1, 2 and ∞ go to CVXPY, which is slower. More classes, or a box, take a few thousand passes
    over the data, and keep a vector of weights for each pair of classes.

    Args:
        eps: The attacker's radius, in the units of the features that the classifier sees. After a
            `StandardScaler` in a pipeline, those are standard deviations.
        p: The attacker's norm, from 1 to `math.inf`. At ∞ every feature can move by `eps`.
        r: The norm on the weights, from 1 to `math.inf`. 1 favours a few features, and ∞ all alike.
        C: The weight of the loss against the norm. `math.inf` asks for the largest robust margin,
            and `fit` raises ValueError if there is none.
        fit_intercept: Whether to fit b, which is neither penalized nor attacked.
        class_weight: A dict from a label to the weight of its rows, or "balanced" to give every
            class the same total. It multiplies the `sample_weight` of `fit`.
        box: A range `(low, high)` that holds the features, and that the attacker cannot leave, as
            in `robust_scores`. `fit` and `robust_score` both use it, and make sparse rows dense.
            It needs p = ∞. After a `MinMaxScaler(clip=True)` in a pipeline it is `(0, 1)`.

    Attributes:
        classes_: The labels, sorted.
        coef_: The weights w. For two classes it has one row, which scores the second; otherwise it
            has one row a class.
        intercept_: The b of each row of `coef_`.

    See :prf:ref:`def-robust-hinge`.

    >>> from robustbias import RobustLinearClassifier
    >>> X, y = [[0, 1], [1, 3], [4, 1], [5, 3]], ["no", "no", "yes", "yes"]
    >>> model = RobustLinearClassifier(eps=1, r=1).fit(X, y)
    >>> model.predict([[2, 2], [3, 2]]).tolist()
    ['no', 'yes']
    >>> model.robust_score(X, y), model.robust_score(X, y, eps=3)
    (1.0, 0.0)

    To choose C by robust accuracy, against an attack of 0.2 standard deviations:

    >>> from sklearn.datasets import load_breast_cancer
    >>> from sklearn.model_selection import GridSearchCV
    >>> from sklearn.pipeline import Pipeline
    >>> from sklearn.preprocessing import StandardScaler
    >>> from robustbias import RobustLinearClassifier
    >>> model = Pipeline([("scale", StandardScaler()), ("svm", RobustLinearClassifier(eps=0.2))])
    >>> scoring = RobustLinearClassifier.robust_score
    >>> search = GridSearchCV(model, {"svm__C": [1e-5, 1]}, scoring=scoring, cv=3)
    >>> search.fit(*load_breast_cancer(return_X_y=True)).best_params_
    {'svm__C': 1}
    """

    def __init__(
        self,
        *,
        eps: float = 0.0,
        p: float = math.inf,
        r: float = 2,
        C: float = 1.0,
        fit_intercept: bool = True,
        class_weight: Mapping[Any, float] | str | None = None,
        box: Box | None = None,
    ) -> None:
        self.eps = eps
        self.p = p
        self.r = r
        self.C = C
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.box = box

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Find the weights and intercepts.

        Args:
            X: The examples, one a row: an array, a data frame or a sparse matrix.
            y: Their labels, of any kind.
            sample_weight: A weight for each row. A whole number acts as that many copies of it.

        Returns:
            The classifier itself.
        """
        _checks.present(X, "X")
        if y is not None:  # scikit-learn has its own words for that
            _checks.present(y, "y")
        _checks.same_rows(X=X, y=y, sample_weight=sample_weight)
        rows, labels = validate_data(self, X, y, dtype=np.float64, accept_sparse="csr")
        if len(np.unique(labels)) != 2:  # two numbers such as ±0.5 are labels too
            check_classification_targets(labels)
        weights = training_weights(labels, sample_weight, self.class_weight)
        counted = weights > 0
        classes, codes = np.unique(labels[counted], return_inverse=True)
        if len(classes) < 2:
            held = f"one class, {classes.tolist()[0]!r}," if len(classes) else "no class"
            raise InputError(f"y holds {held} with a weight above zero; it needs at least two")
        if self.box is not None:  # before the rows are reordered, so that an error names its row
            ranges(dense(X), eps=self.eps, p=self.p, box=self.box)
        rows, codes, weights = merged(rows[counted], codes, weights[counted])

        coef, intercept, gap = self._solve(rows, codes, weights, self.eps, self.p, self.r, self.C)
        if math.isinf(gap):
            raise InputError(
                f"C=inf needs a classifier that is robust on every row at eps = {self.eps}, and "
                "none was found; lower eps, or use a finite C"
            )
        if not gap <= hinge.TOLERANCE:
            warnings.warn(
                f"the objective may be {gap:.2%} above the least; standardize the features, or "
                "lower C",
                ConvergenceWarning,
                stacklevel=2,
            )
        self.classes_, self.coef_, self.intercept_ = classes, coef, intercept
        gaps = self._least_gaps(rows, classes[codes], self.eps)
        # Between two classes that the optimum ties, the solver's noise can leave a tiny gap.
        robust = gaps > 1e-3 * min(np.abs(gaps).max(), 1)
        lost = np.setdiff1d(classes, classes[codes[robust]])
        if len(lost):
            warnings.warn(
                f"the fit gives up on the classes {lost.tolist()}: none of their training rows "
                "withstands the attack; lower eps, or raise C or their class_weight",
                stacklevel=2,
            )
        return self

    def decision_function(self, X: ArrayLike) -> Array:
        """The score ⟨w, x⟩ + b of each row.

        Args:
            X: The examples, with the columns that `fit` saw.

        Returns:
            For two classes, a vector that is positive for the second. Otherwise, a column a class.
        """
        scores = self._rows(X) @ self.coef_.T + self.intercept_
        return scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The class of each row.

        Args:
            X: The examples, with the columns that `fit` saw.

        Returns:
            One of `classes_` for each row.
        """
        scores = self.decision_function(X)
        winners = (scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)
        return self.classes_[winners]

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The share of rows that are classified correctly, with no attack."""
        _checks.same_rows(X=X, y=y, sample_weight=sample_weight)
        _checks.present(y, "y")  # scikit-learn would read what lies under a mask
        if sample_weight is not None:
            _checks.present(sample_weight, "sample_weight")
        return super().score(X, y, sample_weight)

    def robust_score(
        self,
        X: ArrayLike,
        y: ArrayLike,
        *,
        eps: float | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> float:
        """The exact share of rows whose class wins under every attack of radius `eps`.

        It is also a scorer, for a classifier, a pipeline that ends in one, or a search over either:
        pass ``scoring=RobustLinearClassifier.robust_score``. In a pipeline the attack comes after
        the other steps, so ε is in the units of their output. To compare several training radii
        under one attack, fix the radius here with `functools.partial`.

        Args:
            X: The examples, with the columns that `fit` saw.
            y: Their true labels.
            eps: The attacker's radius; by default that of training.
            sample_weight: A weight for each row.

        Returns:
            A share from 0 to 1. A tie counts as an error.
        """
        _checks.same_rows(X=X, y=y, sample_weight=sample_weight)
        model, X = _unwrapped(self, X)
        rows = model._rows(X)
        _checks.present(y, "y")
        labels = column_or_1d(y)
        check_consistent_length(rows, labels)
        if not any((labels == label).any() for label in model.classes_):
            unique_labels(labels, model.classes_)  # raises if text meets numbers, as `score` does
        robust = model._least_gaps(rows, labels, model.eps if eps is None else eps) > 0
        return float(np.average(robust, weights=row_weights(sample_weight, len(labels))))

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_format": _FORMAT}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state.pop("_format", 1) > _FORMAT:
            raise InputError("this classifier was saved by a later robustbias; upgrade to open it")
        super().__setstate__({"class_weight": None, "box": None, **state})

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _rows(self, X: ArrayLike) -> Any:
        check_is_fitted(self, "coef_")
        _checks.present(X, "X")
        return validate_data(self, X, dtype=np.float64, accept_sparse="csr", reset=False)

    @checked
    def _solve(
        self, rows: Any, codes: np.ndarray, weights: Array, eps: float, p: float, r: float, C: float
    ) -> tuple[Array, Array, float]:
        """`coef_`, `intercept_`, and the relative gap that the certificate leaves."""
        intercept = self.fit_intercept
        if intercept not in (True, False):
            raise InputError(f"fit_intercept must be True or False, not {intercept!r}")
        radii = np.full((len(codes), 1), eps)
        if self.box is not None and eps > 0:  # with no attack, the box changes nothing
            rows, radii = ranges(dense(rows), eps=eps, p=p, box=self.box).balls()
        elif codes.max() == 1:
            signs = 2.0 * codes - 1
            w, b, gap = hinge.solve(
                rows, signs, eps=eps, p=p, r=r, C=C, intercept=intercept, weights=weights
            )
            if math.isinf(gap) and math.isinf(C):
                raise InputError(self._no_margin(rows, signs, eps, p))
            return w[None], np.array([b]), gap
        W, intercepts, gap = joint.solve(
            rows, codes, radii, C * weights, p=p, r=r, intercept=intercept
        )
        if len(W) == 2:
            return np.diff(W, axis=0), np.diff(intercepts), gap
        return W, intercepts, gap

    def _least_gaps(self, rows: Any, labels: np.ndarray, eps: float) -> Array:
        """Each row's least gap to another class, and 0 if its label is not a class."""
        W, b = self.coef_, self.intercept_
        if len(W) == 1:  # the first class scores 0
            W, b = np.vstack([np.zeros_like(W), W]), np.append(0, b)
        if self.box is not None:
            down, up = ranges(dense(rows), eps=eps, p=self.p, box=self.box)
        least = np.zeros(len(labels))
        for k, label in enumerate(self.classes_):
            mine = labels == label
            # Against each other class, the attacker faces the linear classifier w_k − w_other.
            if self.box is None:
                gaps = rows[mine] @ (W[k] - W).T - attack_cost(W[k] - W, eps, self.p)
            else:
                gaps = Reach(down[mine], up[mine]).scores((W[k] - W).T)
            least[mine] = np.delete(gaps + (b[k] - b), k, axis=1).min(axis=1)
        return least

    def _no_margin(self, X: Array, y: Array, eps: float, p: float) -> str:
        largest = hinge.largest_eps(X, y, p=p, intercept=bool(self.fit_intercept))
        if largest == 0:
            through = "" if self.fit_intercept else " through the origin"
            return f"no hyperplane{through} separates the classes (ε* = 0); use a finite C"
        return (
            f"C=inf needs eps below ε* = {largest:.6g} by more than rounding error, but "
            f"eps = {eps:.6g}; lower eps, or use a finite C"
        )


def _unwrapped(model: Any, X: Any) -> tuple[RobustLinearClassifier, Any]:
    """The classifier inside pipelines and searches, and the rows as it sees them."""
    if isinstance(model, Pipeline):
        if isinstance(X, np.ma.MaskedArray | list | tuple) and _checks.absent(X).any():
            X = np.where(_checks.absent(X), np.nan, np.array(X, object))  # for a step to fill in
        for _, step in model.steps[:-1]:
            if step not in (None, "passthrough") and not hasattr(step, "fit_resample"):
                X = step.transform(X)  # as in `predict`, where a resampler does nothing
        return _unwrapped(model[-1], X)
    if hasattr(model, "best_estimator_"):
        return _unwrapped(model.best_estimator_, X)
    if not isinstance(model, RobustLinearClassifier):
        raise InputError(
            f"robust_score needs a RobustLinearClassifier, or a Pipeline or fitted search that "
            f"ends in one, not {type(model).__name__}"
        )
    return model, X
