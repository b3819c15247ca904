"""How much each row counts in a fit: its own weight, its class's, and that of its copies."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse

from robustbias import _checks
from robustbias._checks import Array
from robustbias._errors import InputError

_SMALL = 10**6  # entries, up to which a sparse matrix is solved faster as a dense one


def training_weights(labels: np.ndarray, sample_weight: Any, class_weight: Any) -> Array:
    weights = row_weights(sample_weight, len(labels))
    classes, codes = np.unique(labels, return_inverse=True)
    if class_weight is None or isinstance(class_weight, Mapping):
        return weights * _class_factors(class_weight or {}, classes.tolist())[codes]
    if not isinstance(class_weight, str) or class_weight != "balanced":
        raise InputError(f"class_weight must be a dict or 'balanced', not {class_weight!r}")
    totals = np.bincount(codes, weights)
    return weights * totals[totals > 0].mean() / np.where(totals > 0, totals, 1)[codes]


def _class_factors(given: Mapping[Any, float], classes: list[Any]) -> Array:
    """A weight for each class. scikit-learn's own lookup reads both "0" and 0.5 as the class 0."""
    by_label = {str(key): weight for key, weight in given.items()}  # the key 0 serves for "0" too
    by_label.update(given)
    unnamed = [label for label in classes if label not in by_label]
    if unnamed and len(classes) - len(unnamed) < len(given):  # so some key names no class
        raise InputError(
            f"the classes {unnamed} are not in class_weight, whose keys are {list(given)}; "
            "write each key as it is in y"
        )
    factors = [by_label.get(label, 1) for label in classes]
    return row_weights(factors, len(classes), "class_weight")


def row_weights(given: Any, rows: int, name: str = "sample_weight") -> Array:
    values = _checks.array(1 if given is None else given, name)
    if values.ndim == 0:  # one weight for all, as in scikit-learn
        values = np.full(rows, values)
    weights = _checks.vector(values, name, rows, "row")
    if weights.min() < 0 or not weights.any():
        raise InputError(f"{name} must hold no negative weight, and not only weights of zero")
    return weights


def merged(rows: Any, codes: np.ndarray, weights: Array) -> tuple[Any, np.ndarray, Any]:
    """Copies of a row become one, so that weights and copies agree where the optimum is a face."""
    if sparse.issparse(rows):
        if math.prod(rows.shape) > max(_SMALL, 10 * rows.nnz):
            return sparse.csr_array(rows), codes, weights
        rows = rows.toarray()
    keys = np.ascontiguousarray(np.column_stack([codes, rows]))
    as_bytes = keys.view(f"V{keys[0].nbytes}").ravel()
    _, first, copy_of = np.unique(as_bytes, return_index=True, return_inverse=True)
    return rows[first], codes[first], np.bincount(copy_of, weights)
