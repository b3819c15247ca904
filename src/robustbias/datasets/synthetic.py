"""Teacher–student data: random inputs, labelled by a hidden linear classifier."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from robustbias import _checks
from robustbias._checks import Array, checked
from robustbias._errors import InputError


class Sample(NamedTuple):
    """A training set, and the classifier that labelled it.

    Attributes:
        X: The inputs, of shape (m, d).
        y: Their labels, ±1.
        teacher: The d weights that gave the labels.
    """

    X: Array
    y: Array
    teacher: Array


@checked
def teacher_student(
    m: int,
    d: int,
    *,
    teacher_sparsity: float | None = None,
    data_sparsity: float | None = None,
    ties: str = "redraw",
    seed: int = 0,
    teacher: ArrayLike | None = None,
    label_noise: float = 0,
    covariance: ArrayLike | None = None,
) -> Sample:
    """Draw a teacher and m inputs, each labelled by the sign of its product with the teacher.

    One seed gives one teacher, and a larger m extends the same rows. Noise changes only labels.

    `gaussian_robust_accuracy` and `theory.predict` assume standard Gaussian inputs and true labels.
    With label noise the first still gives the accuracy on *noiseless* test labels. With a
    covariance or sparse inputs neither holds: draw more rows, and score those.

    Args:
        m: The number of examples.
        d: The number of features.
        teacher_sparsity: None or d means standard Gaussian entries, as in the paper. A k below d
            means entries −1, 0 and 1 with probabilities k/2d, 1 − k/d and k/2d, and not all zero.
        data_sparsity: The same, for each input.
        ties: An input that the teacher scores 0 is drawn again ("redraw"), or labelled −1
            ("negative").
        seed: Of every random draw.
        teacher: The d weights to label with, in place of a drawn teacher.
        label_noise: The chance that each label is flipped, up to 0.5.
        covariance: Of Gaussian inputs: a d × d matrix, or d variances.

    Returns:
        A `Sample`, which unpacks as `X, y, teacher`.

    See :prf:ref:`prop-gaussian-accuracy`.

    >>> from robustbias.datasets import teacher_student
    >>> X, y, teacher = teacher_student(5, 20, teacher_sparsity=4)
    >>> X.shape, bool((y * (X @ teacher) > 0).all())
    ((5, 20), True)
    """
    _checks.choice(ties, "ties", ("redraw", "negative"))
    if label_noise > 0.5:
        raise InputError(f"label_noise is the chance of a flip, from 0 to 0.5, not {label_noise}")
    teacher_rng, data_rng, noise_rng = np.random.default_rng(seed).spawn(3)
    teacher_density = _density(teacher_sparsity, d, "teacher_sparsity")
    data_density = _density(data_sparsity, d, "data_sparsity")

    if teacher is not None:
        weights = _checks.teacher(teacher, d)
        if teacher_sparsity:
            raise InputError("a given teacher takes no teacher_sparsity; leave one of them out")
    elif teacher_density == 1:
        weights = teacher_rng.standard_normal(d)
    else:
        weights = sparse_rows(1, d, teacher_density, teacher_rng).toarray()[0]
    if data_density == 1:
        X = data_rng.standard_normal((m, d))
        X = X if covariance is None else X @ _square_root(covariance, weights)
    elif covariance is not None:
        raise InputError("covariance is for Gaussian inputs; leave it or data_sparsity out")
    else:
        untied_by = weights if ties == "redraw" else None
        X = sparse_rows(m, d, data_density, data_rng, untied_by).toarray()
    flipped = noise_rng.random(m) < label_noise
    y = np.where(X @ weights > 0, 1.0, -1.0)
    return Sample(X, np.where(flipped, -y, y), weights)


def _square_root(covariance: ArrayLike, teacher: Array) -> Array:
    """The symmetric root, which exists for a singular matrix too, and is unique."""
    given = _checks.array(covariance, "covariance")
    d = len(teacher)
    matrix = np.diag(given) if given.shape == (d,) else given
    rounding = 1e-6 * np.abs(matrix).max()  # even that of float32
    if matrix.shape != (d, d) or np.abs(matrix - matrix.T).max() > rounding:
        raise InputError(f"covariance must be a symmetric {d} × {d} matrix, or {d} variances")
    variances, axes = np.linalg.eigh(matrix)
    if variances[0] < -rounding:
        raise InputError(f"covariance has the eigenvalue {variances[0]:.3g}; none may be negative")
    unit = teacher / np.abs(teacher).max()
    if unit @ matrix @ unit <= 1e-14 * (np.abs(unit) @ np.abs(matrix) @ np.abs(unit)):
        raise InputError("under this covariance the teacher scores every input 0, so has no labels")
    return (axes * np.sqrt(variances.clip(0))) @ axes.T


def sparse_rows(
    m: int, d: int, density: float, rng: np.random.Generator, untied_by: Array | None = None
) -> sparse.csr_array:
    """m non-zero rows of −1, 0 and 1; none is orthogonal to `untied_by`, if that is given."""
    batch = 4096
    kept = []
    total = 0
    while total < m:
        filled = rng.binomial(batch * d, density)
        cells = rng.choice(batch * d, filled, replace=False, shuffle=False)
        signs = rng.choice([-1.0, 1.0], filled)
        rows = sparse.csr_array((signs, np.divmod(cells, d)), shape=(batch, d))
        usable = np.diff(rows.indptr) > 0 if untied_by is None else rows @ untied_by != 0
        kept.append(rows[usable])
        total += kept[-1].shape[0]
    return sparse.vstack(kept, format="csr")[:m]


def _density(sparsity: float | None, d: int, name: str) -> float:
    if sparsity is None:
        return 1.0
    if not 1 <= sparsity <= d:
        raise InputError(f"{name} counts non-zero entries, so it lies in [1, {d}], not {sparsity}")
    return sparsity / d
