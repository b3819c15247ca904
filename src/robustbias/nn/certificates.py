"""Proofs that no ℓ∞ attack exists on a `ReluNetwork`: a cheap one, and one that never misses."""

import warnings
from contextlib import suppress

import numpy as np
import torch
from torch import Tensor

from robustbias._checks import checked
from robustbias._errors import InputError, RunError
from robustbias.nn import _norms
from robustbias.nn._arguments import Box, widened
from robustbias.nn._balls import Size
from robustbias.nn._model import uncompiled
from robustbias.nn._surroundings import in_standard_settings
from robustbias.nn.relu import ReluNetwork, checked_problem, is_plain

_HIGHS = {
    "mip_rel_gap": 1e-7,
    "presolve": False,
    # With so few gates to branch on, guessing at a solution takes longer than finding the best.
    "mip_heuristic_run_feasibility_jump": False,
    "mip_heuristic_run_rins": False,
    "mip_heuristic_run_rens": False,
    "mip_heuristic_run_root_reduced_cost": False,
}


@in_standard_settings
@checked
def score_lower_bound(
    network: ReluNetwork,
    x: Tensor,
    y: Tensor,
    *,
    eps: float | Tensor,
    box: Box | None = None,
    steps: int = 10,
    enough: float = float("inf"),
) -> Tensor:
    """Bound each example's score y·f(x′) from below, over every ℓ∞ attack.

    A unit that helps the label is replaced by a line under its ReLU, and one that harms it by the
    chord above. What remains is linear, and is least at a corner. Where the bound is positive, no
    attack exists.

    Args:
        network: A :class:`ReluNetwork`.
        x: The examples, of shape (n, d).
        y: Their labels, ±1.
        eps: The radius of the ℓ∞ attacker: a number, or a tensor that broadcasts to x.
        box: The range ``(low, high)`` of valid inputs, if there is one.
        steps: How many steps of ascent tune the slopes of the lower lines.
        enough: An example's tuning stops as soon as its bound is above this.

    Returns:
        One number an example, which no attack can push its score below, up to rounding.

    See :prf:ref:`prop-relu-certificate`.

    >>> import torch
    >>> from robustbias.nn import ReluNetwork, score_lower_bound
    >>> network, x, y = ReluNetwork(3, width=16), torch.ones(1, 3), torch.ones(1)
    >>> attacked = network(network.attack(x, y, eps=1))
    >>> bool(score_lower_bound(network, x, y, eps=1) <= attacked)
    True
    """
    W, weights, low, high = _checked(network, x, y, eps, box)
    centre, radius = (high + low) / 2, (high - low) / 2
    middle = centre @ W.T
    spread = radius @ W.abs().T
    least, most = middle - spread, middle + spread
    slopes = _norms.ratio(most.relu(), most.relu() + (-least).relu())  # those of the chords
    offset = (weights.clamp(max=0) * slopes * (-least).relu()).sum(1)
    tunable = ((weights > 0) & (least < 0) & (most > 0)).to(W)

    best = torch.full_like(offset, -torch.inf)
    rows = torch.arange(len(low), device=W.device)
    momentum = torch.zeros_like(slopes)
    for step in range(steps + 1):
        gradient = (weights * slopes) @ W
        corner = centre - radius * gradient.sign()
        best[rows] = best[rows].maximum(offset + (gradient * corner).sum(1))
        going = best[rows] <= enough
        if step == steps or not going.any():
            break
        if not going.all():  # carry on with only the examples whose bound is not yet enough
            state = [rows, weights, slopes, centre, radius, offset, tunable, momentum, corner]
            state = [part[going] for part in state]
            rows, weights, slopes, centre, radius, offset, tunable, momentum, corner = state
        # The bound's derivative in a slope has the sign of that unit's input at the corner.
        momentum = momentum / 2 + (corner @ W.T).sign_()
        rate = 0.25 * (1 - step / steps) ** 2
        slopes = (slopes + rate * momentum * tunable).clamp_(0, 1)
    return best


@in_standard_settings
@checked
def exact_scores(
    network: ReluNetwork,
    x: Tensor,
    y: Tensor,
    *,
    eps: float | Tensor,
    box: Box | None = None,
    time_limit: float = 60,
) -> Tensor:
    """Find each example's least score y·f(x′) over every ℓ∞ attack, exactly.

    Each unit that can switch gets a 0/1 variable, in a mixed-integer linear programme. The time
    can grow exponentially with the width, so this is for a few dozen units.

    Args:
        network: A :class:`ReluNetwork`.
        x: The examples, of shape (n, d).
        y: Their labels, ±1.
        eps: The radius of the ℓ∞ attacker: a number, or a tensor that broadcasts to x.
        box: The range ``(low, high)`` of valid inputs, if there is one.
        time_limit: The most seconds to spend on one example.

    Returns:
        One score an example. It is robust if and only if that is positive.

    Raises:
        RuntimeError: If an example takes longer than the limit.

    See :prf:ref:`prop-relu-certificate` for the bound that is cheap at any width.

    >>> import torch
    >>> from robustbias.nn import ReluNetwork, exact_scores, score_lower_bound
    >>> network, x, y = ReluNetwork(3, width=16), torch.ones(1, 3), torch.ones(1)
    >>> bool(score_lower_bound(network, x, y, eps=1) <= exact_scores(network, x, y, eps=1))
    True
    """
    problem = _checked(network, x, y, eps, box)
    W, weights, lows, highs = (part.cpu().double().numpy() for part in problem)
    scores = [
        _least_score(W, outputs, low, high, time_limit)
        for outputs, low, high in zip(weights, lows, highs, strict=True)
    ]
    return problem[0].new_tensor(scores)


def _checked(
    network: ReluNetwork, x: Tensor, y: Tensor, eps: Size, box: Box | None
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """W, each example's output weights y·u, and the least and the greatest x′."""
    network = uncompiled(network)
    if not is_plain(network):
        raise InputError(
            "a proof needs a ReluNetwork with its own forward and no hooks; attack any other model "
            "with evaluate"
        )
    cube, y = checked_problem(network, x, y, eps, box)
    low, high = cube.box
    return widened(network.W.detach()), widened(y[:, None] * network.u), low, high


def _least_score(
    W: np.ndarray, outputs: np.ndarray, low: np.ndarray, high: np.ndarray, time_limit: float
) -> float:
    """The least of ⟨outputs, relu(W x′)⟩ over low ≤ x′ ≤ high."""
    # The solver's tolerances are absolute. So x′ is the centre plus t radii, with |t| ≤ 1, and each
    # unit's input is measured in units of how far it can move.
    middle = W @ ((high + low) / 2)
    slopes = W * ((high - low) / 2)
    spread = np.abs(slopes).sum(axis=1)

    always_open = middle >= spread
    constant = (outputs * always_open) @ middle
    linear = (outputs * always_open) @ slopes

    switching = np.abs(middle) < spread
    spread = spread[switching]
    weights = outputs[switching] * spread
    if not weights.any():
        return float(constant - np.abs(linear).sum())
    scale = max(np.abs(linear).max(), np.abs(weights).max())
    slopes = slopes[switching] / spread[:, None]
    middle = middle[switching] / spread
    least = _solve(slopes, middle, linear / scale, weights / scale, time_limit)
    return float(constant + scale * least)


def _solve(
    W: np.ndarray, middle: np.ndarray, linear: np.ndarray, weights: np.ndarray, time_limit: float
) -> float:
    """Each unit's input is middle + W t, and lies within 1 of that middle."""
    import cvxpy as cp

    t = cp.Variable(W.shape[1], bounds=[-1, 1])
    least, most = middle - 1, middle + 1
    inputs = cp.Variable(len(W), bounds=[least, most])
    outputs = cp.Variable(len(W), nonneg=True)
    # The minimum pulls a helpful unit down onto its ReLU, so that gate may be a fraction.
    gates = cp.hstack([cp.Variable(boolean=bool(weight < 0), bounds=[0, 1]) for weight in weights])
    constraints = [
        inputs == middle + W @ t,
        outputs >= inputs,
        outputs <= cp.multiply(most, gates),  # 0 if the gate is shut
        outputs <= inputs - cp.multiply(least, 1 - gates),  # the input if it is open
    ]
    problem = cp.Problem(cp.Minimize(linear @ t + weights @ outputs), constraints)
    # SciPy warns as it passes those options on, and CVXPY raises if time ends with no point found.
    with warnings.catch_warnings(action="ignore"), suppress(cp.SolverError):
        problem.solve(cp.SCIPY, scipy_options=_HIGHS | {"time_limit": time_limit})
    if problem.status != cp.OPTIMAL:
        raise RunError(
            f"no exact answer in {time_limit:g} s; raise time_limit, or use a narrower network"
        )
    return problem.value
