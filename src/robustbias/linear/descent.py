"""Steepest descent on the robust exponential loss L(w) = Σ exp(−⟨w, z_i⟩ + ε‖w‖_{p*}).

`take_steps` is the update rule, w ← w + η·direction, and `ascent` gives the direction in each norm.
Numba compiles both when they are first used. The public functions follow them.
"""

import math
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from robustbias import _checks
from robustbias._checks import Array, checked
from robustbias.linear import _coordinate
from robustbias.linear._kernels import (
    Problem,
    Rule,
    assign,
    compilable,
    compiled,
    fixed_rate,
    force_at,
    loss,
    norm,
    refinement,
    stop_at_kinks,
)
from robustbias.linear._start import escape_from_zero, safe_rate
from robustbias.linear._trajectory import check_rule, follow, with_rescaling
from robustbias.linear.box import Box, reach
from robustbias.linear.fit import Fit, Task
from robustbias.norms import dual_exponent

PAPER_CEILING = 1e5


@compilable()
def take_steps(
    problem: Problem,
    rule: Rule,
    w: Array,
    r: float,
    escape: Array,
    eta: float,
    steps: int,
    log_target: float,
) -> tuple[int, float]:
    """Move w in place. `escape` is the direction at w = 0, where the attack's norm has a tip."""
    eps, dual = problem.eps, problem.dual
    has_tip = eps > 0 and 1 < dual < math.inf
    log_loss, q = loss(problem, w)  # q is each example's share of the loss
    for step in range(steps):
        if not log_target < log_loss < math.inf:
            return step, eta

        # The direction: the steepest way down in the ℓr norm.
        force, leaders = force_at(problem, w, q)  # minus the gradient of log L
        leaving_zero = has_tip and not w.any()
        direction = escape if leaving_zero else ascent(force, r, leaders)
        slope = norm(direction, r)
        if slope == 0:
            return step, eta
        worse_than_zero = has_tip and log_loss > math.log(len(q))
        if rule.fast and worse_than_zero and 0 < norm(w, r) < rule.rate * slope:
            w.fill(0)  # the tip is a kink, and it is within one step
            log_loss, q = loss(problem, w)
            continue

        # The step size η. A fast one grows, but does not leap far past the target.
        if rule.fast:
            eta = min(1.25 * eta, 1e4 * rule.rate, (log_loss - log_target + 0.1) / slope**2)
        else:
            eta = fixed_rate(rule, log_loss, slope)

        # The step. A fast η is halved until log L falls by most of what the slope promised.
        slack = 0.25 * refinement(log_loss)
        # A step this short is taken anyway, so that a near-kink cannot jam the search.
        floor = min(0.1 * slack * rule.rate, 1e-4 * norm(w, r) / slope)
        while True:
            trial = stop_at_kinks(w, w + eta * direction, eps, dual, leaders)
            new_loss, new_q = loss(problem, trial)
            promised = eta * slope**2 if leaving_zero else force @ (trial - w)
            kept_promise = log_loss - new_loss >= (1 - slack) * promised
            if not rule.fast or kept_promise or eta <= floor:
                break
            eta /= 2
        assign(w, trial)
        log_loss, q = new_loss, new_q
    return steps, eta


@compilable()
def ascent(force: Array, r: float, leaders: np.ndarray) -> Array:
    """The direction that gains most from `force` for its ℓr length, as in `steepest_direction`."""
    if r == 2 or not force.any():  # gradient descent
        return force
    if r == math.inf:  # sign descent
        return np.sign(force) * norm(force, 1.0)
    if r == 1:  # coordinate descent. Weights that are tied for ‖w‖_∞ share the step
        j = np.abs(force).argmax()
        moving = leaders if leaders[j] else np.arange(len(force)) == j
        return force * moving / moving.sum()
    length = norm(force, r / (r - 1))
    return length * np.sign(force) * np.abs(force / length) ** (1 / (r - 1))


@checked
def steepest_descent(
    X: ArrayLike,
    y: ArrayLike,
    *,
    eps: float = 0,
    p: float = math.inf,
    r: float = 2,
    steps: int = 10_000,
    target_loss: float | None = None,
    w0: ArrayLike | None = None,
    rule: str = "fast",
    lr: float | None = None,
    box: Box | None = None,
) -> Fit:
    r"""Train a linear classifier against an attacker, by steepest descent in the ℓr norm.

    It minimizes the robust exponential loss
    :math:`L(w) = \sum_i \exp(-y_i \langle w, x_i \rangle + \varepsilon \|w\|_{p^*})`, with no
    intercept and no penalty. If `eps` is below `largest_eps(X, y, p=p)`, the robust ℓr margin
    approaches its maximum, which `max_margin` finds directly. At a kink of L the descent follows
    the subgradient of least norm, and a step that meets a kink stops on it.

    Above that radius L has a minimum. The descent stops when it gets there, and sets `converged`.
    Steps alone can change the length of w very slowly there. So the fast rule also rescales w to
    its best length every 50 steps, except for r = 1 or 2 at p = ∞, which need no help.

    Args:
        X: The inputs, of shape (m, d), one row an example.
        y: The m labels, each −1 or +1.
        eps: The attacker's radius ε, in the units of `X`. At 0 there is no attack.
        p: The attacker's norm, from 1 to `math.inf`.
        r: The norm that measures a step, from 1 to `math.inf`. It is 2 for gradient descent, 1 for
            coordinate descent, and `math.inf` for sign descent scaled by the size of the gradient.
        steps: The most steps to take.
        target_loss: If given, stop as soon as the summed loss L is at most this.
        w0: The d weights to start from; zeros by default.
        rule: How to choose the step size η. `"fast"` adapts it to the curvature of log L, and
            follows the flow ever more closely as L falls. `"paper"` is
            :math:`\eta = \min(10^5, c/L)`. There :math:`c = 1/(\max |x_{ij}| + \varepsilon)^2` for
            r = 1 or 2 at p = ∞, and otherwise 1/c bounds the curvature of log L. `"constant"` is
            η = `lr`.
        lr: The step size on L. Give it with `rule="constant"`, and with no other rule.
        box: A range `(low, high)` that the attacker cannot leave, as in `robust_scores`. The loss,
            the margin and its bound are then those in the box.

    Returns:
        A `Fit`, with the weights `w`, their robust ℓr `margin`, an `upper_bound` on every margin,
        and the `history` of the run. A run that fails does not raise: read its `status`.

    Raises:
        ValueError: If an argument is malformed, such as labels of 0 and 1, or a NaN in `X`.

    See :prf:ref:`thm-steepest-descent`.

    >>> from robustbias import steepest_descent
    >>> X, y = [[2, 1], [-1, -2]], [1, -1]
    >>> fit = steepest_descent(X, y, eps=0.5, r=2, target_loss=1e-3)
    >>> str(fit.status), round(fit.margin, 3), round(fit.upper_bound, 3)
    ('reached_target', 1.414, 1.414)
    >>> (X @ fit.w > 0).tolist()
    [True, False]
    """
    check_rule(rule, lr)
    Z = _checks.signed_rows(X, y)
    if lr:
        step_rule = Rule(fast=False, rate=math.inf, ceiling=lr)
    elif rule == "paper":
        as_printed = p == math.inf and r in (1, 2)
        rate = safe_rate(Z, eps, p, 1 if as_printed else r)
        step_rule = Rule(fast=False, rate=rate, ceiling=PAPER_CEILING)
    else:
        step_rule = Rule(fast=True, rate=safe_rate(Z, eps, p, r))
    Z, radii = (Z, None) if box is None else reach(X, y, eps=eps, p=p, box=box).balls()
    task = Task(Z, eps, p, r, radii)
    may_crawl = step_rule.fast and eps > 0 and (p != math.inf or r not in (1, 2))
    rescaling = may_crawl and _has_a_minimum(task, steps)
    return _descend(task, step_rule, _start(w0, X), steps, target_loss, rescaling)


@checked
def sign_descent(
    X: ArrayLike,
    y: ArrayLike,
    *,
    lr: float,
    eps: float = 0,
    p: float = math.inf,
    steps: int = 10_000,
    target_loss: float | None = None,
    w0: ArrayLike | None = None,
) -> Fit:
    r"""Train a linear classifier against an attacker, by plain sign descent.

    Each step is :math:`w \leftarrow w - \eta \operatorname{sgn} \nabla L(w)`. This is
    `steepest_descent` at r = ∞ with steps of one length, and it treats the kinks of L alike. It
    has no `box`.

    Args:
        X: The inputs, of shape (m, d), one row an example.
        y: The m labels, each −1 or +1.
        lr: The step size η: how far each weight moves in a step.
        eps: The attacker's radius ε, in the units of `X`. At 0 there is no attack.
        p: The attacker's norm, from 1 to `math.inf`.
        steps: The most steps to take.
        target_loss: If given, stop as soon as the summed loss L is at most this.
        w0: The d weights to start from; zeros by default.

    Returns:
        A `Fit`, whose `margin` and `upper_bound` are in the ℓ∞ norm.

    See :prf:ref:`def-steepest-direction`.

    >>> from robustbias import sign_descent
    >>> sign_descent([[2, 1], [-1, -2]], [1, -1], lr=0.25, steps=4).w.tolist()
    [1.0, 1.0]
    """
    task = Task(_checks.signed_rows(X, y), eps, p, r=math.inf)
    rule = Rule(fast=False, rate=math.inf, ceiling=lr, normalized=True)
    return _descend(task, rule, _start(w0, X), steps, target_loss)


def _start(w0: ArrayLike | None, X: ArrayLike) -> Array:
    return np.zeros(np.shape(X)[1]) if w0 is None else _checks.weights(w0, "w0", X)


def _has_a_minimum(task: Task, steps: int) -> bool:
    """GD goes ahead to see. A loss below 1 shows that there is none."""
    rule = Rule(fast=True, rate=safe_rate(task.Z, task.eps, task.p, 2))
    return _descend(task._replace(r=2.0), rule, _start(None, task.Z), steps, 1, True).converged


def _descend(
    task: Task, rule: Rule, w: Array, steps: int, target_loss: float | None, rescaling: bool = False
) -> Fit:
    Z, eps, p, r, radii = task
    problem = Problem.of(Z, eps, dual_exponent(p), radii)
    if r == 1 and (eps == 0 or (p == math.inf and radii is None)):
        peaks = np.abs(Z).max(axis=0)
        rough = (problem.columns / (peaks.max() or 1)).astype(np.float32)
        advance = partial(compiled(_coordinate.take_steps), problem, rule, w, peaks, rough)
    else:
        escape = escape_from_zero(Z.mean(axis=0), eps, p, r)
        advance = partial(compiled(take_steps), problem, rule, w, r, escape)
    if rescaling:
        advance = partial(with_rescaling, advance, w, task)
    return follow(advance, w.copy, task, eta=rule.rate, steps=steps, target_loss=target_loss)
