"""Robust accuracy on the whole Gaussian teacher–student distribution, with no test set."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, owens_t

from robustbias import _checks
from robustbias._checks import Array, checked
from robustbias.linear.scores import attack_cost
from robustbias.norms import dual_exponent, norm, support


def gaussian_robust_accuracy(
    w: ArrayLike, teacher: ArrayLike, *, eps: float = 0, p: float = math.inf
) -> float:
    r"""The exact robust accuracy of a linear classifier on Gaussian data, with no test set.

    The inputs are :math:`x \sim N(0, I)`, and each label is the sign of the teacher's score. Let ρ
    be the cosine of w and the teacher. Then :math:`y \langle w, x \rangle / \|w\|_2` is skew
    normal, of shape :math:`\rho / \sqrt{1 - \rho^2}`, and the accuracy is its upper tail at
    :math:`\varepsilon \|w\|_{p^*} / \|w\|_2`. It has no `box`: these inputs have no range.

    Args:
        w: The d weights of the classifier, which has no intercept.
        teacher: The d weights that label the data. Only their direction matters.
        eps: The attacker's radius ε, in standard deviations of a feature. At 0 there is no attack.
        p: The attacker's norm, from 1 to `math.inf`.

    Returns:
        A share from 0 to 1. It is 0 for w = 0.

    See :prf:ref:`prop-gaussian-accuracy`.

    >>> from robustbias import gaussian_robust_accuracy
    >>> round(gaussian_robust_accuracy([1, 1], [1, 0]), 6)
    0.75
    """
    _checks.same_rows(w=w, teacher=teacher)
    target = _unit_teacher(teacher)
    w = _checks.vector(w, "w", len(target))
    cost = attack_cost(w, eps, p)
    length = norm(w, p=2)
    if length == 0:
        return 0.0
    along = w @ target
    angle = np.arctan2(norm(w - along * target, p=2), along)
    return float(_skew_normal_tail(cost / length, angle))


@checked
def gaussian_ceiling(teacher: ArrayLike, *, eps: float = 0, p: float = math.inf) -> float:
    r"""The best `gaussian_robust_accuracy` that any weights could have.

    A unit w with :math:`\|w\|_{p^*} = \kappa` has a cosine of at most h(teacher, c) + cκ, for every
    c ≥ 0, where h is `support`. Accuracy rises with the cosine and falls with κ, so a search over κ
    alone bounds it. A constant guess is not of this form, and scores 0.5 at every radius. It has no
    `box`.

    Args:
        teacher: The d weights that label the data. Only their direction matters.
        eps: The attacker's radius ε, in standard deviations of a feature. At 0 there is no attack.
        p: The attacker's norm, from 1 to `math.inf`.

    Returns:
        An upper bound, as a share. For p = 1, 2 and ∞ it is tight, except that the search errs
        upwards by less than 0.001.

    See :prf:ref:`prop-gaussian-accuracy`.

    >>> from robustbias import gaussian_ceiling
    >>> round(gaussian_ceiling([1, 0], eps=1), 3)
    0.317
    """
    target = _unit_teacher(teacher)
    dual = dual_exponent(p)
    smallest = min(1.0, len(target) ** (1 / dual - 1 / 2))
    kappa = np.geomspace(smallest, norm(target, p=dual), 4000)
    c = np.append(0, np.geomspace(1e-3, 1, 300)) * norm(target, p=p)
    h = support(np.tile(target, (len(c), 1)), c, p=p, r=2)
    cosine = np.minimum((h + c * kappa[:, None]).min(axis=1), 1)
    return float(_skew_normal_tail(eps * kappa[:-1], np.arccos(cosine[1:])).max())


def _unit_teacher(teacher: ArrayLike) -> Array:
    teacher = _checks.teacher(teacher)
    return teacher / norm(teacher, p=2)


def _skew_normal_tail(threshold: Array, angle: Array) -> Array:
    shape = np.tan(np.pi / 2 - angle)  # large but finite at ρ = ±1
    return np.clip(ndtr(-threshold) + 2 * owens_t(threshold, shape), 0, 1)
