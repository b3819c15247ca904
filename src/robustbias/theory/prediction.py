"""What training will find on Gaussian data, worked out from the teacher, with no sample."""

import math
from dataclasses import dataclass

from numpy.typing import ArrayLike

from robustbias import _checks
from robustbias._checks import checked
from robustbias._errors import InputError
from robustbias.linear.gaussian import gaussian_robust_accuracy
from robustbias.norms import dual_exponent
from robustbias.theory._three_numbers import Law, Setting, solve, solve_at_norm


@dataclass(frozen=True)
class Prediction:
    r"""What `predict` expects of the trained classifier.

    Scale the teacher so that its entries T have a mean square of 1, and let H be standard normal.
    Up to scale, each weight is then :math:`T \cos\varphi + H \sin\varphi`, moved towards zero by
    `threshold` and clipped at ± `cap`.

    Attributes:
        robust_accuracy: The share of new examples that withstand the attack.
        clean_accuracy: The share that are right with no attack.
        margin: The robust margin on the training set, as `max_margin` reports it. At a given
            `norm` it is the soft margin, −log(mean loss) / `norm`, which falls towards that one.
            It is NaN early in coordinate descent, while a single weight is growing.
        cosine: The cosine of the angle between the weights and the teacher.
        threshold: τ. It is 0 unless r = 1, or there is an ℓ∞ attack.
        signal: cos φ, the cosine before the threshold and the cap.
        cap: The level M. It is infinite unless r = ∞, or there is an ℓ1 attack.
    """

    robust_accuracy: float
    clean_accuracy: float
    margin: float
    cosine: float
    threshold: float
    signal: float
    cap: float


@checked
def predict(
    teacher: ArrayLike,
    *,
    m: int,
    eps: float = 0,
    p: float = math.inf,
    r: float = 2,
    norm: float | None = None,
) -> Prediction:
    r"""Predict what training finds on m Gaussian examples that this teacher labels.

    By default that is the limit, which `max_margin` finds. With `norm` it is the w of least robust
    exponential loss at that norm, which `steepest_descent` passes near on its way.

    The inputs are :math:`N(0, I_d)`, and a label is the sign of the input's inner product with the
    teacher. The prediction is for a typical training set when m and d are both large. From
    d = 256 on, expect it within about 1.5 points of the mean over training sets. It is rougher if
    m or d is a few dozen or less, or if a few entries carry the teacher. It does not cover
    correlated or sparse inputs, wrong labels, or a `box`. It is derived and checked, not proved.

    Args:
        teacher: The d weights that label the data. Their scale, signs and order do not matter.
        m: The number of training examples.
        eps: The attacker's radius, in training and in the test.
        p: The attacker's norm: 1, 2 or `math.inf`.
        r: The norm on the weights: 1 for coordinate descent, 2 for gradient descent, or `math.inf`
            for sign descent.
        norm: Where training is stopped: the value of :math:`\|w\|_r`. It needs r = 1 or 2, and an
            ℓ∞ attack or none. From d = 256 on, expect the accuracies within about 2 points of the
            mean over descents. Early in coordinate descent, while only a handful of weights are
            non-zero, they can be 3 points off, and 6 for a teacher of 4 entries. None or
            `math.inf` is the limit.

    Returns:
        A `Prediction` of the accuracies, the margin and the law of the weights.

    Raises:
        ValueError: If `eps` is not below `predict_largest_eps`, the teacher is zero, or an exponent
            is not 1, 2 or ∞. If `norm` is not positive, or does not cover this p and r. Also if
            the maximum cannot be confirmed, which can happen when m is vastly more than d.

    See :prf:ref:`def-prediction` and :prf:ref:`def-predicted-path`.

    >>> import numpy as np
    >>> from robustbias.theory import predict
    >>> teacher = np.linspace(-1, 1, 512)
    >>> [round(predict(teacher, m=64, eps=0.12, r=r).robust_accuracy, 2) for r in (2, 1)]
    [0.12, 0.28]

    With 16 features that matter, coordinate descent peaks early, and then falls:

    >>> import numpy as np
    >>> from robustbias.theory import predict
    >>> sparse = np.repeat([1, 0], [16, 496])
    >>> stops = [predict(sparse, m=256, eps=0.053, r=1, norm=norm) for norm in (0.5, 4, 32, None)]
    >>> [round(stop.robust_accuracy, 2) for stop in stops]
    [0.65, 0.76, 0.68, 0.62]
    """
    _require_usual(p=p, r=r)
    if eps:
        _require_below_largest(eps, predict_largest_eps(teacher, m=m, p=p))
    dual = dual_exponent(p)
    setting = Setting(Law.of(_checks.teacher(teacher)), m, eps, dual, r, norm or math.inf)
    if setting.norm == math.inf:
        best = solve(setting)
    elif r == math.inf or (eps > 0 and p != math.inf):
        raise InputError(
            "a prediction at a norm covers r = 1 and r = 2, under an ℓ∞ attack (p = math.inf) or "
            "none (eps = 0); leave norm out for the limit, or train a sample with steepest_descent"
        )
    else:
        best = solve_at_norm(setting)

    # Accuracy depends on the angle and the exposure alone, so two dimensions can stand in for d.
    w = [math.cos(best.angle), math.sin(best.angle)]
    exposure = eps * best.norms[dual] if eps else 0
    return Prediction(
        robust_accuracy=gaussian_robust_accuracy(w, [1, 0], eps=exposure, p=2),
        clean_accuracy=gaussian_robust_accuracy(w, [1, 0]),
        margin=best.margin,
        cosine=w[0],
        threshold=best.tau,
        signal=math.cos(best.phi),
        cap=best.cap,
    )


@checked
def predict_largest_eps(teacher: ArrayLike, *, m: int, p: float = math.inf) -> float:
    """Predict `largest_eps` for m Gaussian examples that this teacher labels.

    It assumes what `predict` does. From d = 256 on, expect it within about 5% of the mean over
    training sets.

    Args:
        teacher: The d weights that label the data. Their scale, signs and order do not matter.
        m: The number of training examples.
        p: The attacker's norm: 1, 2 or `math.inf`.

    Returns:
        ε*, the radius below which some w classifies every training example robustly.

    Raises:
        ValueError: If the teacher is zero, or p is not 1, 2 or ∞.

    See :prf:ref:`def-prediction`.

    >>> import numpy as np
    >>> from robustbias.theory import predict_largest_eps
    >>> round(predict_largest_eps(np.linspace(-1, 1, 512), m=64), 2)
    0.25
    """
    _require_usual(p=p)
    dual = dual_exponent(p)
    return solve(Setting(Law.of(_checks.teacher(teacher)), m, eps=0, dual=dual, r=dual)).margin


def _require_below_largest(eps: float, largest: float) -> None:
    if eps >= largest * (1 - 1e-7):
        raise InputError(
            f"eps = {eps:.6g} is not below ε* = predict_largest_eps = {largest:.6g}, so no w is "
            "expected to be robust on all m examples; lower eps or m"
        )


def _require_usual(**exponents: float) -> None:
    for name, value in exponents.items():
        if value not in (1, 2, math.inf):
            raise InputError(
                f"{name} must be 1, 2 or math.inf for a prediction, not {value:g}; for any other, "
                "draw a sample with datasets.teacher_student and solve it with max_margin"
            )
