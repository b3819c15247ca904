"""Gradient descent on the diagonal network f(x) = ⟨u₊² − u₋², x⟩."""

import math
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from robustbias import _checks
from robustbias._checks import Array, checked
from robustbias.linear._kernels import (
    Problem,
    Rule,
    assign,
    compilable,
    compiled,
    fixed_rate,
    least_force,
    loss,
    norm,
    pull_of,
    refinement,
)
from robustbias.linear._trajectory import check_rule, follow
from robustbias.linear.fit import Fit, Task
from robustbias.norms import dual_exponent

PAPER_LR = 2e-3
_GROWTH_CAP = 0.02  # half the most that one fast step changes a parameter, relative to itself


@compilable()
def take_steps(  # noqa: C901
    problem: Problem, rule: Rule, u: Array, eta: float, steps: int, log_target: float
) -> tuple[int, float]:
    """GD on the rows u₊ and u₋ of `u`, for w = u₊² − u₋²."""
    eps, dual = problem.eps, problem.dual
    w = u[0] ** 2 - u[1] ** 2
    log_loss, q = loss(problem, w)
    for step in range(steps):
        if not log_target < log_loss < math.inf:
            return step, eta
        pull = pull_of(problem, q)
        force, _ = least_force(pull, w, eps, dual)
        slope = norm(force, math.inf)
        if slope == 0:
            return step, eta
        if rule.fast:  # the last cap keeps w from growing exponentially where log L is straight
            eta = min(1.25 * eta, _GROWTH_CAP / slope, 1e3 / (slope**2 * norm(w, 1.0) + 1e-300))
        else:
            eta = fixed_rate(rule, log_loss, slope)
        slack = 0.25 * refinement(log_loss)
        cost = eps * norm(w, dual)
        for _ in range(30):
            plus, minus = u[0] * (1 + 2 * eta * force), u[1] * (1 - 2 * eta * force)
            if eps > 0 and dual == 1:  # stop at zero, where the flow would keep u₊u₋
                for j in range(len(w)):
                    if w[j] * (plus[j] ** 2 - minus[j] ** 2) < 0:
                        plus[j] = minus[j] = math.sqrt(abs(plus[j] * minus[j]))
            trial = plus**2 - minus**2
            new_loss, new_q = loss(problem, trial)
            # Only the smooth part is tested, or the search would jam on a kink of the norm.
            bend = (new_loss - eps * norm(trial, dual)) - (log_loss - cost) + pull @ (trial - w)
            if not rule.fast or bend <= slack * (force @ (trial - w)) + 1e-14 * (1 + cost):
                break
            eta /= 2
        assign(u[0], plus)
        assign(u[1], minus)
        w = trial
        log_loss, q = new_loss, new_q
    return steps, eta


@checked
def diagonal_descent(
    X: ArrayLike,
    y: ArrayLike,
    *,
    eps: float = 0,
    p: float = math.inf,
    init_scale: float | None = None,
    steps: int = 10_000,
    target_loss: float | None = None,
    rule: str = "fast",
    lr: float | None = None,
) -> Fit:
    r"""Train a diagonal network against an attacker, by gradient descent.

    The network is the linear classifier :math:`w = u_+^2 - u_-^2`, and gradient descent moves
    :math:`u_+` and :math:`u_-` on the loss of `steepest_descent`. If `eps` is below
    `largest_eps(X, y, p=p)`, the flow that it follows tends to the largest robust ℓ1 margin, but
    very slowly. At a practical loss the result depends on `init_scale`: a large one acts like plain
    gradient descent, and a small one gives sparse weights. It has no `box`.

    Args:
        X: The inputs, of shape (m, d), one row an example.
        y: The m labels, each −1 or +1.
        eps: The attacker's radius ε, in the units of `X`. At 0 there is no attack.
        p: The attacker's norm, from 1 to `math.inf`.
        init_scale: The start α > 0 of every parameter. The default is the paper's,
            :math:`10^{-3}/\sqrt{2d}`.
        steps: The most steps to take.
        target_loss: If given, stop as soon as the summed loss L is at most this.
        rule: How to choose the step size. `"fast"` backtracks on log L, and changes no parameter
            by more than 4% a step. `"paper"` is a constant step of 0.002 on L, and `"constant"` one
            of `lr`.
        lr: The step size on L. Give it with `rule="constant"`, and with no other rule.

    Returns:
        A `Fit` of the weights w, whose `margin` and `upper_bound` are in the ℓ1 norm. A run that
        fails does not raise: read its `status`.

    See :prf:ref:`thm-diagonal-rate`.

    >>> from robustbias import diagonal_descent
    >>> fit = diagonal_descent([[2, 1], [-3, -1]], [1, -1], target_loss=1e-3)
    >>> (fit.w / fit.w.sum()).round(2).tolist()
    [1.0, 0.0]
    """
    Z = _checks.signed_rows(X, y)
    check_rule(rule, lr)
    d = Z.shape[1]
    u = np.full((2, d), init_scale or 1e-3 / math.sqrt(2 * d))
    problem = Problem.of(Z, eps, dual_exponent(p))
    step_rule = Rule(fast=rule == "fast", rate=math.inf, ceiling=lr or PAPER_LR)
    return follow(
        partial(compiled(take_steps), problem, step_rule, u),
        lambda: u[0] ** 2 - u[1] ** 2,
        Task(Z, eps, p, r=1),
        eta=math.inf,
        steps=steps,
        target_loss=target_loss,
    )
