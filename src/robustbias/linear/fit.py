"""What a solver or a descent returns."""

import math
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import logsumexp, softmax

from robustbias._checks import Array
from robustbias.linear.scores import attack_cost
from robustbias.norms import dual_exponent, nearest_point, norm, steepest_direction, support


class Status(StrEnum):
    """How a run ended: a string, with a `message` that suggests the remedy.

    A solve ends in one of the first two ways. A descent ends in the last other one that applies.

    Attributes:
        OPTIMAL: The certificate meets the margin.
        INEXACT: Rounding kept the two apart.
        STEP_LIMIT: The steps ran out.
        REACHED_TARGET: The loss fell to `target_loss`.
        NOT_SEPARATED: Some example is not robust.
        DIVERGED: The weights overflowed, or the loss ended over ten times as high as it began.

    >>> from robustbias import Status
    >>> Status.STEP_LIMIT == "step_limit", Status.STEP_LIMIT.message
    (True, 'The steps ran out while the loss was still falling; raise steps.')
    """

    OPTIMAL = "optimal"
    INEXACT = "inexact"
    REACHED_TARGET = "reached_target"
    STEP_LIMIT = "step_limit"
    NOT_SEPARATED = "not_separated"
    DIVERGED = "diverged"

    @property
    def message(self) -> str:
        """What happened, and what to do about it."""
        return {
            "optimal": "The certificate shows the margin to be within 0.01% of the largest.",
            "inexact": "Rounding kept the margin and its certificate apart; compare the two.",
            "reached_target": "The loss fell to target_loss. The margin may still be growing.",
            "step_limit": "The steps ran out while the loss was still falling; raise steps.",
            "not_separated": "Not every example is robust. Unless it converged, raise steps.",
            "diverged": "The loss blew up, and w is the last finite iterate recorded; lower lr.",
        }[self]


@dataclass(frozen=True, eq=False)
class Fit:
    """The weights that a solver or a descent found, and how good they are.

    The largest robust margin lies between `margin` and `upper_bound`, so their ratio tells how far
    a run has come.

    Attributes:
        w: The d weights, read-only. The classifier is `np.sign(X @ w)`.
        margin: Their robust margin, in the norm of the run. It is positive if and only if every
            example is robust.
        upper_bound: A number that the margin of no vector exceeds.
        steps: The number of steps taken; 0 for an exact solve.
        status: How the run ended, as a `Status`.
        history: A data frame with the columns `step`, `loss`, `log_loss`, `margin` and
            `upper_bound`. It has the start, the end, and about twelve rows for each tenfold rise
            in the steps. An exact solve has one row.
        path: The weights at those steps, one row each, read-only.
        converged: Whether a descent stopped at a minimum of the loss. There is one if the radius
            is above `largest_eps`. Some example is not robust there, so `status` is
            "not_separated". It is False for an exact solve.

    See :prf:ref:`thm-certificate`.

    >>> from robustbias import steepest_descent
    >>> fit = steepest_descent([[2, 1], [-1, -2]], [1, -1], eps=0.5, steps=3)
    >>> round(fit.margin / fit.upper_bound, 3), fit.history["step"].tolist(), fit.path.shape
    (1.0, [0, 1, 2, 3], (4, 2))
    """

    w: Array = field(repr=False)
    margin: float
    upper_bound: float
    steps: int
    status: Status
    history: pd.DataFrame = field(repr=False)
    path: Array = field(repr=False)
    converged: bool = field(default=False, repr=False)

    def __post_init__(self) -> None:
        self.w.flags.writeable = self.path.flags.writeable = False


class Task(NamedTuple):
    """The rows z_i, the attacker, and the norm of the run. In a box, Z and `radii` are `balls`."""

    Z: Array
    eps: float
    p: float
    r: float
    radii: Array | None = None

    def scores(self, path: Array) -> Array:
        """The robust scores of one w, or of each row of `path`."""
        if self.radii is not None:
            return path @ self.Z.T - np.abs(path) @ self.radii.T
        return path @ self.Z.T - attack_cost(path, self.eps, self.p)[..., None]

    def bounds(self, path: Array, shares: Array) -> Array:
        """h(Zᵀq, ε), or where that needs a slow search, the slope: h ≤ ‖Zᵀq − εv‖_{r*}."""
        Z, eps, p, r, radii = self
        pulls = shares @ Z
        if radii is not None:
            return norm(np.maximum(np.abs(pulls) - shares @ radii, 0), p=dual_exponent(r))
        if p in (1, math.inf) or {p, r} <= {1, 2, math.inf}:
            return support(pulls, eps, p=p, r=r)
        attack = -eps * steepest_direction(path, r=p, normalized=True)  # the best v at the limit
        radial = nearest_point(pulls, radius=eps, p=p, metric=p)  # the best at r = p*
        return norm([pulls - attack, pulls - radial], p=dual_exponent(r)).min(axis=0)

    def history(self, steps: list[int], path: Array) -> pd.DataFrame:
        """The loss, margin and certificate of each row of `path`."""
        scores = self.scores(path)
        log_loss = logsumexp(-scores, axis=1)
        with np.errstate(over="ignore"):
            loss = np.exp(log_loss)
        length = norm(path, p=self.r)
        margin = scores.min(axis=1) / np.where(length > 0, length, 1)
        columns = {"step": steps, "loss": loss, "log_loss": log_loss, "margin": margin}
        return pd.DataFrame(columns | {"upper_bound": self.bounds(path, softmax(-scores, axis=1))})
