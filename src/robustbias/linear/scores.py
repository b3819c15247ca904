"""What a linear classifier scores under attack, in closed form."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logsumexp, softmax

from robustbias import _checks
from robustbias._checks import Array, checked
from robustbias.linear._kernels import least_force
from robustbias.linear.box import Box, reach
from robustbias.norms import dual_exponent, norm, project, steepest_direction


def attack_cost(w: Array, eps: float, p: float) -> Array:
    """ε‖w‖_{p*}: what the best attack takes off every score."""
    return _checks.nonnegative(eps, "eps") * norm(w, p=dual_exponent(p))


def robust_scores(
    w: ArrayLike,
    X: ArrayLike,
    y: ArrayLike,
    *,
    eps: float = 0,
    p: float = math.inf,
    box: Box | None = None,
) -> Array:
    r"""The score of each example under its worst attack.

    The least :math:`y \langle w, x' \rangle` over :math:`\|x' - x\|_p \le \varepsilon` is
    :math:`y \langle w, x \rangle - \varepsilon \|w\|_{p^*}`. In a `box`, the attack on each
    feature stops at the end of its range, and the score is still exact.

    Args:
        w: The d weights of the classifier, which has no intercept.
        X: The inputs, of shape (m, d), one row an example.
        y: The m labels, each −1 or +1.
        eps: The attacker's radius ε, in the units of `X`. At 0 there is no attack.
        p: The attacker's norm, from 1 to `math.inf`.
        box: A range `(low, high)` that holds `X`, and that the attacker cannot leave, such as
            `(0, 1)` for pixels. Each end is a number, or one for each feature, and may be
            infinite. It needs p = ∞.

    Returns:
        The m robust scores. An example is robust if its score is positive.

    Raises:
        ValueError: If an input lies outside the box, its low is above its high, or p is not ∞.

    See :prf:ref:`thm-worst-case` and :prf:ref:`prop-box-score`.

    >>> from robustbias import robust_scores
    >>> robust_scores([1, -2], [[3, 0], [0, 1]], [1, -1], eps=0.5).tolist()
    [1.5, 0.5]

    In a box, a feature that is already at the end of its range cannot be pushed further:

    >>> from robustbias import robust_scores
    >>> robust_scores([1, 2], [[3, 0]], [1], eps=0.5, box=(0, 3)).tolist()
    [2.5]
    """
    if box is not None:
        reached = reach(X, y, eps=eps, p=p, box=box)
        return reached.scores(_checks.weights(w, "w", X))
    Z = _checks.signed_rows(X, y)
    w = _checks.weights(w, "w", X)
    return Z @ w - attack_cost(w, eps, p)


@checked
def worst_case_inputs(
    w: ArrayLike,
    X: ArrayLike,
    y: ArrayLike,
    *,
    eps: float = 0,
    p: float = math.inf,
    box: Box | None = None,
) -> Array:
    """The attacked inputs that attain `robust_scores`.

    Args:
        w: The d weights of the classifier, which has no intercept.
        X: The inputs, of shape (m, d), one row an example.
        y: The m labels, each −1 or +1.
        eps: The attacker's radius ε, in the units of `X`. At 0 there is no attack.
        p: The attacker's norm, from 1 to `math.inf`.
        box: A range `(low, high)` that the attacker cannot leave, as in `robust_scores`.

    Returns:
        An array of shape (m, d). Each row is within ε of its row of `X`. Without a `box`, it is
        not clipped to any range of pixels.

    See :prf:ref:`thm-worst-case`.

    >>> from robustbias import worst_case_inputs
    >>> worst_case_inputs([1, -2], [[3, 0]], [1], eps=0.5).tolist()
    [[2.5, 0.5]]
    """
    Z = _checks.signed_rows(X, y)
    w = _checks.weights(w, "w", X)
    push = steepest_direction(w, r=p, normalized=True)
    attacked = Z + eps * push
    if box is not None:
        attacked = attacked.clip(*reach(X, y, eps=eps, p=p, box=box))
    return _checks.signs(y, X)[:, None] * attacked


def robust_accuracy(
    w: ArrayLike,
    X: ArrayLike,
    y: ArrayLike,
    *,
    eps: float = 0,
    p: float = math.inf,
    box: Box | None = None,
) -> float:
    """The exact share of examples that stay correct under every attack.

    Args:
        w: The d weights of the classifier, which has no intercept.
        X: The inputs, of shape (m, d), one row an example.
        y: The m labels, each −1 or +1.
        eps: The attacker's radius ε, in the units of `X`. At 0 there is no attack.
        p: The attacker's norm, from 1 to `math.inf`.
        box: A range `(low, high)` that the attacker cannot leave, as in `robust_scores`.

    Returns:
        A share from 0 to 1. A robust score of exactly 0 counts as an error.

    See :prf:ref:`def-robust-risk`.

    >>> from robustbias import robust_accuracy
    >>> robust_accuracy([1, -2], [[3, 0], [0, 1]], [1, -1], eps=0.8)
    0.5
    """
    return float(np.mean(robust_scores(w, X, y, eps=eps, p=p, box=box) > 0))


def robust_margin(
    w: ArrayLike,
    X: ArrayLike,
    y: ArrayLike,
    *,
    eps: float = 0,
    p: float = math.inf,
    r: float = 2,
    box: Box | None = None,
) -> float:
    r"""The smallest robust score, divided by the ℓr norm of the weights.

    Args:
        w: The d weights of the classifier, which has no intercept.
        X: The inputs, of shape (m, d), one row an example.
        y: The m labels, each −1 or +1.
        eps: The attacker's radius ε, in the units of `X`. At 0 there is no attack.
        p: The attacker's norm, from 1 to `math.inf`.
        r: The norm on the weights, from 1 to `math.inf`.
        box: A range `(low, high)` that the attacker cannot leave, as in `robust_scores`.

    Returns:
        The margin :math:`\gamma_r(w)`, which is positive if and only if every example is robust.
        It is 0 for w = 0.

    See :prf:ref:`def-robust-margin`.

    >>> from robustbias import robust_margin
    >>> robust_margin([1, -1], [[3, 0], [0, 2]], [1, -1], eps=0.5, r=1)
    0.5
    """
    worst = robust_scores(w, X, y, eps=eps, p=p, box=box).min()
    length = norm(np.ravel(w), p=_checks.exponent(r, "r"))
    return float(worst / length) if length > 0 else 0.0


def robust_log_loss(
    w: ArrayLike,
    X: ArrayLike,
    y: ArrayLike,
    *,
    eps: float = 0,
    p: float = math.inf,
    box: Box | None = None,
) -> float:
    r"""The logarithm of the robust exponential loss.

    The loss is :math:`L(w) = \sum_i e^{-s_i}`, where :math:`s_i` are the `robust_scores`.

    Args:
        w: The d weights of the classifier, which has no intercept.
        X: The inputs, of shape (m, d), one row an example.
        y: The m labels, each −1 or +1.
        eps: The attacker's radius ε, in the units of `X`. At 0 there is no attack.
        p: The attacker's norm, from 1 to `math.inf`.
        box: A range `(low, high)` that the attacker cannot leave, as in `robust_scores`.

    Returns:
        log L, which is finite even where L itself overflows or underflows.

    See :prf:ref:`thm-steepest-descent`.

    >>> from robustbias import robust_log_loss
    >>> robust_log_loss([1000], [[1], [1]], [1, -1])
    1000.0
    """
    return float(logsumexp(-robust_scores(w, X, y, eps=eps, p=p, box=box)))


def robust_log_loss_gradient(
    w: ArrayLike,
    X: ArrayLike,
    y: ArrayLike,
    *,
    eps: float = 0,
    p: float = math.inf,
    box: Box | None = None,
) -> Array:
    r"""The gradient of `robust_log_loss`, from which to build an optimizer of your own.

    It is :math:`\varepsilon v - \sum_i q_i y_i x_i`, where :math:`q_i` is example i's share of the
    loss and v is the gradient of :math:`\|w\|_{p^*}`. At a kink, such as a weight of zero at
    p = ∞, it is the subgradient of least Euclidean norm. In a `box` it is
    :math:`-\sum_i q_i y_i x'_i`, for the `worst_case_inputs` :math:`x'_i`, with kinks alike.

    Args:
        w: The d weights of the classifier, which has no intercept.
        X: The inputs, of shape (m, d), one row an example.
        y: The m labels, each −1 or +1.
        eps: The attacker's radius ε, in the units of `X`. At 0 there is no attack.
        p: The attacker's norm, from 1 to `math.inf`.
        box: A range `(low, high)` that the attacker cannot leave, as in `robust_scores`.

    Returns:
        A vector of d entries. Multiply it by L for the gradient of L itself.

    See :prf:ref:`lem-slope`.

    Gradient descent with momentum finds the largest robust ℓ2 margin too:

    >>> import numpy as np
    >>> from robustbias import robust_margin
    >>> from robustbias import robust_log_loss_gradient
    >>> X, y = [[3, 1], [-1, -3]], [1, -1]
    >>> w, velocity = np.array([1.0, -1.0]), 0
    >>> for _ in range(200):
    ...     velocity = 0.9 * velocity - 0.1 * robust_log_loss_gradient(w, X, y, eps=1)
    ...     w = w + velocity
    >>> round(robust_margin(w, X, y, eps=1), 3)
    1.414
    """
    shares = softmax(-robust_scores(w, X, y, eps=eps, p=p, box=box))
    w = _checks.weights(w, "w", X)
    if box is not None:
        least, most = shares @ np.array(reach(X, y, eps=eps, p=p, box=box))
        at_zero = np.clip(0, least, most)  # any pull between the two would do; take the smallest
        return 0.0 - np.select([w > 0, w < 0], [least, most], at_zero)
    pull = shares @ _checks.signed_rows(X, y)
    if not w.any():
        return project(pull, radius=eps, p=p) - pull
    return 0.0 - least_force(pull, w, float(eps), dual_exponent(p))[0]
