"""The exact limits that the descents tend to, each with its certificate."""

import math

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from robustbias import _checks
from robustbias._checks import Array, checked
from robustbias._errors import InputError
from robustbias.linear._solvers import boxed, hinge
from robustbias.linear._solvers.hinge import TOLERANCE
from robustbias.linear.box import Box, Reach, reach
from robustbias.linear.fit import Fit, Status, Task
from robustbias.linear.scores import attack_cost
from robustbias.norms import norm


def largest_eps(X: ArrayLike, y: ArrayLike, *, p: float = math.inf) -> float:
    r"""ε*: the radius below which some w classifies every example robustly.

    It is the largest :math:`\ell_{p^*}` margin of a hyperplane through the origin, certified to
    within 0.01%. If rounding prevents that, a warning gives the range in which it lies, and a
    range wider than 1% is an error. It has no `box`, and in one a larger radius may be fitted.

    Args:
        X: The examples, one a row, with shape (m, d).
        y: Their labels, −1 or +1.
        p: The attacker's norm, from 1 to `math.inf`.

    Returns:
        ε*, in the units of the features. It is 0.0 if no such hyperplane separates the data.

    See :prf:ref:`def-largest-eps`.

    >>> from robustbias import largest_eps
    >>> round(largest_eps([[2, 1], [-1, -2]], [1, -1]), 6)
    1.5
    """
    Z = _checks.signed_rows(X, y)
    return hinge.largest_eps(Z, np.ones(len(Z)), p=_checks.exponent(p, "p"), intercept=False)


@checked
def max_margin(
    X: ArrayLike,
    y: ArrayLike,
    *,
    eps: float = 0,
    p: float = math.inf,
    r: float = 2,
    box: Box | None = None,
) -> Fit:
    r"""The unit vector with the largest robust margin, which steepest descent tends to.

    It maximizes :math:`\min_i y_i \langle w, x_i \rangle - \varepsilon \|w\|_{p^*}` subject to
    :math:`\|w\|_r = 1`. So `w / margin` has the least norm among vectors whose robust scores are
    all at least 1. At r = 1 or ∞ the maximizers can form a face; w is then an interior-point
    solver's choice, inside that face. In a `box` the scores are those of `robust_scores` with that
    box, and r = 1 and 2 are much the fastest.

    Args:
        X: The examples, one a row, with shape (m, d).
        y: Their labels, −1 or +1.
        eps: The attacker's radius. It must be below `largest_eps`, though a box may allow more.
        p: The attacker's norm, from 1 to `math.inf`.
        r: The norm on the weights, from 1 to `math.inf`.
        box: A range `(low, high)` that the attacker cannot leave, as in `robust_scores`.

    Returns:
        A `Fit`, whose `w` is robust on every example. Its `status` is "optimal" if `margin` is
        within 0.01% of `upper_bound`, and "inexact" if rounding kept the two apart.

    Raises:
        ValueError: If no w is robust on every example. The message gives ε*.

    See :prf:ref:`thm-least-norm`, :prf:ref:`thm-certificate` and :prf:ref:`thm-box-descent`.

    >>> from robustbias import max_margin
    >>> fit = max_margin([[2, 1], [-1, -2]], [1, -1], eps=0.5)
    >>> fit.w.round(3).tolist(), round(fit.margin, 3)
    ([0.707, 0.707], 1.414)
    """
    Z = _checks.signed_rows(X, y)
    if box is not None:
        reached = reach(X, y, eps=eps, p=p, box=box)
        if eps > 0:  # with no attack, the box changes nothing
            return _max_margin_in_box(Z, reached, eps, r)
    ones = np.ones(len(Z))
    # The solver's objective is 1 / (2·margin²), so its gap is twice the margin's.
    found = hinge.solve(
        Z, ones, eps=eps, p=p, r=r, C=math.inf, intercept=False, tolerance=2 * TOLERANCE
    )
    length = norm(found.w, p=r)
    w = found.w / (length or 1)
    with hinge.threads_for(*Z.shape):
        margin = float((Z @ w).min() - attack_cost(w, eps, p))
        table = Task(Z, eps, p, r).history([0], w[None])
    if margin <= 1e-6 * attack_cost(w, eps, p):
        largest = _positive_largest_eps(Z, p)  # only now, because it can cost more than the solve
        if eps >= largest * (1 - 1e-12) or margin <= 0:
            raise InputError(
                f"eps = {eps:.6g} is not below ε* = largest_eps = {largest:.6g} by more than "
                "rounding error, so no w is robust on every example; lower eps"
            )
    bound = float(1 / length / math.sqrt(1 - found.gap)) if found.gap < 1 else math.inf
    return _certified(w, margin, bound, table)


def _max_margin_in_box(Z: Array, reached: Reach, eps: float, r: float) -> Fit:
    w, bound = boxed.solve_in_box(reached, r=r)
    if not w.any():
        largest = _positive_largest_eps(Z, math.inf)
        raise InputError(
            f"at eps = {eps:.6g} no w is robust on every example by more than rounding error, even "
            f"in the box; lower eps. Any radius below ε* = largest_eps = {largest:.6g} can be "
            "fitted, and the box may allow more"
        )
    middle, radii = reached.balls()
    table = Task(middle, eps, math.inf, r, radii).history([0], w[None])
    return _certified(w, float(reached.scores(w).min()), bound, table)


def _positive_largest_eps(Z: Array, p: float) -> float:
    largest = largest_eps(Z, np.ones(len(Z)), p=p)
    if largest == 0:
        raise InputError(
            "no hyperplane through the origin separates these data by more than rounding "
            "error (ε* = largest_eps = 0); if one with an intercept might, centre the features "
            "and append a constant one"
        )
    return largest


def _certified(w: Array, margin: float, bound: float, table: pd.DataFrame) -> Fit:
    bound = max(bound, margin) * (1 + 1e-12)  # at the optimum only rounding parts the two
    status = Status.OPTIMAL if bound - margin <= TOLERANCE * margin else Status.INEXACT
    table = table.assign(margin=margin, upper_bound=bound)
    return Fit(w, margin, bound, 0, status, table, w[None])
