"""Run a compiled loop in bursts, and record where it goes."""

import math
from collections.abc import Callable

import numpy as np
import scipy  # which loads `optimize` only when it is used
from scipy.special import logsumexp, softmax

from robustbias import _checks
from robustbias._checks import Array
from robustbias._errors import InputError
from robustbias.linear.fit import Fit, Status, Task

_RECORDS_A_DECADE = 12
_ENTRIES_A_BURST = 10**9  # a burst cannot be interrupted, so it should last about a second
_ENTRIES_A_POWER = 64  # each row and column also takes an exp or a power, which costs this much
_SETTLED = 1e-4  # the most that w may move between two records at a minimum, relative to itself
_TOLERANCE = 1e-6  # in the conditions for a minimum
_RESCALE_EVERY = 50

Loop = Callable[[float, int, float], tuple[int, float]]


def follow(
    advance: Loop,
    weights: Callable[[], Array],
    task: Task,
    *,
    eta: float,
    steps: int,
    target_loss: float | None,
) -> Fit:
    """`advance(eta, steps, log_target)` is the loop, and `weights()` copies its current w."""
    log_target = math.log(target_loss) if target_loss else -math.inf
    # Bursts go by size and not by the clock: CD's rounding depends on where they start.
    entries = math.prod(max(side, _ENTRIES_A_POWER) for side in task.Z.shape)
    burst = max(1, _ENTRIES_A_BURST // (entries + 1000))
    step = 0
    recorded, path = [0], [weights()]
    stopped = overflowed = converged = False
    while step < steps and not (stopped or converged):
        next_record = round(step * 10 ** (1 / _RECORDS_A_DECADE))
        goal = min(steps, max(step + 1, next_record))
        while step < goal and not stopped:
            asked = min(burst, goal - step)
            taken, eta = advance(eta, asked, log_target)
            step += taken
            stopped = taken < asked
        with np.errstate(over="ignore", invalid="ignore"):
            w = weights()
        overflowed = not np.abs(w).max() < 1e150
        if overflowed:
            break
        # A loss that only tends to its least value flattens out too, but there w keeps growing.
        settled = stopped or np.abs(w - path[-1]).max() <= _SETTLED * np.abs(w).max()
        converged = bool(settled and _is_minimum(task, w))
        if step > recorded[-1]:
            recorded.append(step)
            path.append(w)

    table = task.history(recorded, np.array(path))
    margin = float(table["margin"].iloc[-1])
    bound = float(table["upper_bound"].min())
    log_losses = table["log_loss"].to_numpy()
    status = Status.DIVERGED if overflowed else _ending(log_losses, margin, log_target)
    return Fit(path[-1], margin, bound, recorded[-1], status, table, np.array(path), converged)


def _is_minimum(task: Task, w: Array) -> bool:
    """By duality: under the examples' shares of the loss, w scores 0, and no vector scores more."""
    scores = task.scores(w)
    shares = softmax(-scores)
    if abs(shares @ scores) > _TOLERANCE:
        return False
    peaks = np.abs(task.Z).max(axis=0)
    size = peaks[peaks > 0].min(initial=peaks.max()) + task.eps  # of the smallest feature
    return bool(task.bounds(w, shares) <= _TOLERANCE * size * len(w) ** (1 - 1 / task.r))


def with_rescaling(
    advance: Loop, w: Array, task: Task, eta: float, steps: int, log_target: float
) -> tuple[int, float]:
    """`advance`, with a line search on the length of w every few steps."""
    for done in range(0, steps, _RESCALE_EVERY):
        w *= scipy.optimize.minimize_scalar(
            lambda factor, scores: logsumexp(-factor * scores),
            bounds=(0.5, 2),
            args=(task.scores(w),),
            options={"xatol": 1e-9},
        ).x
        asked = min(_RESCALE_EVERY, steps - done)
        taken, eta = advance(eta, asked, log_target)
        if taken < asked:
            break
    return done + taken, eta


def _ending(log_losses: Array, margin: float, log_target: float) -> Status:
    if log_losses[-1] > log_losses[0] + math.log(10):
        return Status.DIVERGED
    if margin <= 0:
        return Status.NOT_SEPARATED
    if log_losses[-1] <= log_target + 1e-9:  # the loop sums the loss in another order
        return Status.REACHED_TARGET
    return Status.STEP_LIMIT


def check_rule(rule: str, lr: float | None) -> None:
    _checks.choice(rule, "rule", ("fast", "paper", "constant"))
    if (rule == "constant") != (lr is not None):
        raise InputError(f'lr goes with rule="constant" alone, but rule={rule!r} and lr={lr}')
