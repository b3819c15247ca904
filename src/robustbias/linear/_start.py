"""What steepest descent works out before its first step."""

import math

import numpy as np

from robustbias._checks import Array
from robustbias._errors import InputError
from robustbias.norms import dual_exponent, nearest_point, norm, steepest_direction


def safe_rate(Z: Array, eps: float, p: float, r: float) -> float:
    """1/‖z′‖²_{r*} for the longest attacked row z′, which bounds the curvature of log L in ℓr."""
    dual = dual_exponent(r)
    blocks = np.array_split(Z, min(len(Z), 8))  # `norm` makes copies
    longest = max(norm(block, p=dual).max() for block in blocks)
    longest += eps * Z.shape[1] ** max(1 / dual - 1 / p, 0)
    if longest and not 1e-100 < longest < 1e100:
        raise InputError(f"X and eps have the size {longest:.0e}; rescale them to be nearer 1")
    return float(longest**-2) if longest > 0 else 1.0


def escape_from_zero(mean: Array, eps: float, p: float, r: float) -> Array:
    """The steepest direction at w = 0 for 1 < p < ∞: it faces the attacker's best reply."""
    metric = dual_exponent(r)
    if eps == 0 or p in (1, math.inf) or norm(mean, p=p) <= eps * (1 + 1e-12):
        return np.zeros_like(mean)  # not needed, or no direction leads down
    reply = nearest_point(mean, radius=eps, p=p, metric=metric)
    direction = steepest_direction(-reply, r=dual_exponent(p), normalized=True)
    return direction * norm(mean - reply, p=metric) / (norm(direction, p=r) or 1)
