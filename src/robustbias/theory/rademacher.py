"""Rademacher complexity: how well the unit ℓr ball of linear classifiers fits random signs."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from robustbias import _checks
from robustbias._checks import Array, checked
from robustbias.norms import support

_EXACT_ROWS = 16
_BLOCK_ENTRIES = 2**16  # signs are handled in blocks, so memory does not grow with their number


class Complexity(NamedTuple):
    """A Rademacher complexity, as `rademacher` returns it.

    Attributes:
        value: The complexity, exact or estimated.
        stderr: The standard error of that estimate, and 0 when the value is exact.

    >>> from robustbias import rademacher
    >>> value, stderr = rademacher([[1], [1]])
    >>> value, stderr
    (0.5, 0.0)
    """

    value: float
    stderr: float


@checked
def rademacher(
    X: ArrayLike,
    y: ArrayLike | None = None,
    *,
    eps: float = 0,
    p: float = math.inf,
    r: float = 2,
    seed: int = 0,
    pairs: int = 1000,
) -> Complexity:
    r"""The worst-case Rademacher complexity of the unit ℓr ball; the ordinary one at ε = 0.

    It is :math:`\mathbb{E}_\sigma \sup_{\|w\|_r \le 1} \frac1m \sum_i \sigma_i s_i(w)`, where
    :math:`s_i` is the robust score and the :math:`\sigma_i` are random signs. Up to 16 rows, it
    sums over all signs. Beyond, it samples them. It has no `box`.

    Args:
        X: The inputs, of shape (m, d).
        y: Their labels, ±1, and all +1 if left out. They matter only when ε > 0.
        eps: The attacker's radius ε.
        p: The attacker's norm, from 1 to `math.inf`.
        r: The norm on the weights, from 1 to `math.inf`.
        seed: Fixes the sampled signs. Calls with the same seed and number of rows share them, so
            their differences are less noisy than their standard errors suggest.
        pairs: How many pairs of opposite sign vectors are sampled.

    Returns:
        A `Complexity`. For a ball of radius W, multiply both of its numbers by W.

    Raises:
        ValueError: If ε > 0, unless p or r is 1 or ∞, or r is the dual of p.

    See :prf:ref:`def-rademacher` and :prf:ref:`def-worst-case-rademacher`.

    >>> from robustbias.theory import rademacher
    >>> rademacher([[1, 0, 0, 0], [1, 0, 0, 0]], [1, -1], eps=0.5)
    Complexity(value=0.75, stderr=0.0)
    """
    Z = _checks.matrix(X) if y is None else _checks.signed_rows(X, y)
    m = len(Z)
    block = max(1, _BLOCK_ENTRIES // max(Z.shape))
    exact = m <= _EXACT_ROWS
    blocks = _half_of_all_signs(m, block) if exact else _random_signs(m, block, pairs, seed)
    # The fits to σ and −σ are dependent, so one observation is the mean of a pair.
    fits = np.concatenate(
        [(_best_fit(s, Z, eps, p, r) + _best_fit(-s, Z, eps, p, r)) / 2 for s in blocks]
    )
    stderr = 0.0 if exact else fits.std(ddof=1) / math.sqrt(pairs)
    return Complexity(float(fits.mean()), float(stderr))


def _best_fit(signs: Array, Z: Array, eps: float, p: float, r: float) -> Array:
    u = signs @ Z / len(Z)
    # σ_i multiplies the whole robust score, so the attack helps a fit to mostly negative signs.
    c = eps * signs.mean(axis=1)
    return support(u, c, p=p, r=r)


def _half_of_all_signs(m: int, block: int) -> Iterator[Array]:
    """One of each pair σ, −σ: the binary digits of the numbers below 2^(m − 1)."""
    numbers = np.arange(2 ** (m - 1))[:, None]
    for start in range(0, len(numbers), block):
        digits = (numbers[start : start + block] >> np.arange(m)) & 1
        yield np.where(digits == 1, -1.0, 1.0)


def _random_signs(m: int, block: int, pairs: int, seed: int) -> Iterator[Array]:
    # A stream of its own: data made by default_rng(seed) must not be correlated with the signs.
    rng = np.random.default_rng([seed, m, 1])
    for start in range(0, pairs, block):
        draws = rng.random((min(block, pairs - start), m))
        yield np.where(draws < 0.5, -1.0, 1.0)
