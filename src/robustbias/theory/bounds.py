"""Bounds on Rademacher complexity, and the bounds on risk that follow. None is clipped at 1."""

import math

from numpy.typing import ArrayLike

from robustbias import _checks
from robustbias._checks import checked
from robustbias._errors import InputError
from robustbias.norms import dual_exponent, norm


@checked
def rademacher_bound(X: ArrayLike, *, r: float = 2) -> float:
    r"""An upper bound on the ordinary Rademacher complexity of the unit ℓ1 or ℓ2 ball.

    It is :math:`\max_i \|x_i\|_2 / \sqrt{m}` for r = 2, and
    :math:`\max_i \|x_i\|_\infty \sqrt{2 \log(2d) / m}` for r = 1.

    Args:
        X: The inputs, of shape (m, d).
        r: The norm on the weights, 1 or 2. `rademacher` computes the value itself, for any r.

    Returns:
        The bound. For a ball of radius W, multiply it by W.

    See :prf:ref:`thm-rademacher-balls`.

    >>> from robustbias.theory import rademacher_bound
    >>> rademacher_bound([[3, 4]] * 4)
    2.5
    """
    X = _checks.matrix(X)
    if r not in (1, 2):
        raise InputError(f"r must be 1 or 2 for this bound, not {r:g}; `rademacher` takes any r")
    m, d = X.shape
    choices = math.sqrt(2 * math.log(2 * d)) if r == 1 else 1
    return float(norm(X, p=dual_exponent(r)).max() * choices / math.sqrt(m))


@checked
def afm_bounds(
    ordinary: float, *, m: int, d: int, eps: float = 0, p: float = math.inf, r: float = 2
) -> tuple[float, float]:
    r"""Awasthi, Frank and Mohri's bounds on the worst-case complexity of the unit ℓr ball.

    With :math:`K = \varepsilon \max(d^{1 - 1/p - 1/r}, 1)` and the ordinary complexity
    :math:`\mathfrak{R}`, the worst-case one is at least
    :math:`\max(\mathfrak{R}, K / (2 \sqrt{2m}))` and at most
    :math:`\mathfrak{R} + K / (2 \sqrt{m})`.

    Args:
        ordinary: The complexity with no attack, such as `rademacher(X, r=r).value`. If it is only
            an upper bound on that, only the upper bound that is returned holds.
        m: The number of examples.
        d: The number of features.
        eps: The attacker's radius ε.
        p: The attacker's norm, from 1 to `math.inf`.
        r: The norm on the weights, from 1 to `math.inf`.

    Returns:
        The pair (lower bound, upper bound).

    See :prf:ref:`thm-sandwich`.

    >>> from robustbias.theory import afm_bounds
    >>> afm_bounds(0.5, m=4, d=16, eps=0.25)
    (0.5, 0.75)
    """
    K = _largest_attack_cost(d, eps, p, r)
    return max(ordinary, K / (2 * math.sqrt(2 * m))), ordinary + K / (2 * math.sqrt(m))


@checked
def generalization_bound(
    ramp_risk: float, complexity: float, *, m: int, rho: float = 1, delta: float = 0.05
) -> float:
    r"""A bound on a classifier's risk, from its training loss and the complexity of its class.

    It is :math:`\hat\Phi + 2 \mathfrak{R} / \rho + 3 \sqrt{\log(2/\delta) / (2m)}`. With
    probability 1 − δ it holds for the whole class at once. The class and ρ must be chosen before
    the sample is seen. For the robust risk, give the ramp loss of the robust scores and the
    worst-case complexity.

    Args:
        ramp_risk: :math:`\hat\Phi`, the mean of `clip(1 - score / rho, 0, 1)` over the sample.
        complexity: :math:`\mathfrak{R}`, the class's Rademacher complexity on the same sample.
        m: The number of examples, which must be independent.
        rho: The width ρ of the ramp: the score from which an example costs nothing.
        delta: The chance δ that the bound fails, strictly between 0 and 1.

    Returns:
        The bound, as a share. A value of 1 or more says nothing.

    See :prf:ref:`thm-generalization`.

    >>> from robustbias.theory import generalization_bound
    >>> round(generalization_bound(0.1, 0.05, m=10_000), 3)
    0.241
    """
    if ramp_risk > 1:
        raise InputError(f"ramp_risk is a mean of losses in [0, 1], so it cannot be {ramp_risk}")
    if delta >= 1:
        raise InputError(f"delta is the chance that the bound fails: take it below 1, not {delta}")
    capacity = 2 * complexity / rho
    confidence = 3 * math.sqrt(math.log(2 / delta) / (2 * m))
    return ramp_risk + capacity + confidence


@checked
def interpolator_bound(
    X: ArrayLike,
    teacher: ArrayLike,
    *,
    eps: float = 0,
    p: float = math.inf,
    r: float = 2,
    delta: float = 0.05,
) -> float:
    """A bound on the robust risk of the robust interpolator of least ℓ1 or ℓ2 norm.

    That classifier points the way of `max_margin`. The bound is the paper's Proposition 2.2, with
    the constant of its appendix.

    Args:
        X: The training inputs, of shape (m, d).
        teacher: d weights whose robust score is at least 1 on the whole distribution. That fixes
            their scale, and is for the caller to ensure: no sample can show it.
        eps: The attacker's radius ε.
        p: The attacker's norm, from 1 to `math.inf`.
        r: The norm that the interpolator minimizes, 1 or 2.
        delta: The chance δ that the bound fails, strictly between 0 and 1.

    Returns:
        The bound, as a share. A value of 1 or more says nothing.

    See :prf:ref:`prop-interpolator`.

    >>> from robustbias.theory import interpolator_bound
    >>> round(interpolator_bound([[1, 0], [-1, 0]] * 200, [2, 0], eps=0.5), 3)
    0.545
    """
    m, d = _checks.matrix(X).shape
    per_unit = rademacher_bound(X, r=r) + _largest_attack_cost(d, eps, p, r) / math.sqrt(m)
    radius = float(norm(_checks.weights(teacher, "teacher", X), p=r))
    if radius == 0:
        raise InputError("teacher is all zeros, but its robust scores must be at least 1")
    return generalization_bound(0, radius * per_unit, m=m, delta=delta)


def _largest_attack_cost(d: int, eps: float, p: float, r: float) -> float:
    """K: the most that an attack can take off the score of a w with ‖w‖_r ≤ 1."""
    growth = 1 / dual_exponent(p) - 1 / r
    return eps * d ** max(growth, 0)
