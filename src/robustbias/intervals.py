"""Means over seeds, with 95% intervals."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from robustbias import _checks
from robustbias._errors import InputError

ALIKE_POINTS = 3  # accuracies are alike if their difference's whole interval is this near 0


class Estimate(NamedTuple):
    """A mean, the ends of its 95% interval, and the number of seeds behind it.

    Attributes:
        mean: The mean over seeds.
        low: The lower end of its interval. `interval` gives both ends.
        high: The upper end.
        seeds: How many values went into it.

    >>> from robustbias.intervals import Estimate
    >>> f"{Estimate(2.0, 1.5, 2.5, 10):.1f}"
    '2.0 [1.5, 2.5]'
    """

    mean: float
    low: float
    high: float
    seeds: int

    @property
    def interval(self) -> tuple[float, float]:
        return self.low, self.high

    def __format__(self, spec: str) -> str:
        mean, low, high = (format(value, f"z{spec or '.1f'}") for value in self[:3])
        return f"{mean} [{low}, {high}]".replace("-", "−")


def estimate(values: ArrayLike, *, together: int = 1) -> Estimate:
    """Student's t interval for the mean. One value says nothing of the spread: it is unbounded.

    Args:
        values: One finite number for each seed.
        together: Widen the interval, by Bonferroni's rule, so that this many all hold at 95%.

    Returns:
        An `Estimate`.

    >>> from robustbias.intervals import estimate
    >>> f"{estimate([1, 2, 3])}"
    '2.0 [−0.5, 4.5]'
    """
    level = 1 - 0.025 / _checks.count(together, "together")
    sample = _checks.vector(values, "values")
    n = len(sample)
    mean = float(sample.mean())
    if n == 1:
        return Estimate(mean, -math.inf, math.inf, n)
    half = float(stdtrit(n - 1, level) * sample.std(ddof=1) / math.sqrt(n))
    return Estimate(mean, mean - half, mean + half, n)


def paired_difference(
    rows: pd.DataFrame,
    value: str,
    first: str,
    second: str,
    *,
    by: str = "optimizer",
    together: int = 1,
) -> Estimate:
    """`first` minus `second` in the column `value`, seed by seed.

    `rows` holds one row for each seed and each name in the column `by`.

    Args:
        rows: A tidy frame with a column `seed`, such as a run's rows.
        value: The column to compare.
        first: A name in the column `by`.
        second: The name whose value is subtracted.
        by: The column that tells the two apart.
        together: As in `estimate`.

    Returns:
        The `Estimate` of the mean difference. Every seed must have both values.

    >>> import pandas as pd
    >>> from robustbias.intervals import paired_difference
    >>> rows = pd.DataFrame({"seed": [0, 0, 1, 1], "optimizer": ["CD", "GD"] * 2})
    >>> paired_difference(rows.assign(accuracy=[30, 10, 50, 32]), "accuracy", "CD", "GD").mean
    19.0
    """
    return estimate(differences(rows, value, first, second, by=by), together=together)


def differences(
    rows: pd.DataFrame,
    value: str,
    first: str,
    second: str,
    *,
    by: str = "optimizer",
    within: Sequence[str] = (),
) -> pd.Series:
    """`first` minus `second`, indexed by the columns `within` and the seed; NaN if one is missing.

    Args:
        rows: A tidy frame with a column `seed`, such as a run's rows.
        value: The column to compare.
        first: A name in the column `by`.
        second: The name whose value is subtracted.
        by: The column that tells the two apart.
        within: Further columns that set the rows apart.

    Returns:
        A series of differences.

    >>> import pandas as pd
    >>> from robustbias.intervals import differences
    >>> rows = pd.DataFrame({"seed": [0, 0, 1], "optimizer": ["CD", "GD", "CD"], "x": [5, 1, 7]})
    >>> differences(rows, "x", "CD", "GD").tolist()
    [4.0, nan]
    """
    keys = [within, "seed"] if isinstance(within, str) else [*within, "seed"]
    columns = [value, by, *keys]
    for column in columns:
        if columns.count(column) > 1 or list(rows).count(column) != 1:
            raise InputError(
                f"{column!r} must name one column of the rows, and only one of value, by, within "
                "and seed"
            )
    for name in (first, second):
        if not (rows[by] == name).any():
            raise InputError(f"no row has {name!r} in {by!r}, only {rows[by].unique().tolist()}")
    pair = rows[rows[by].isin([first, second])].copy()
    if pair["seed"].isna().any():
        raise InputError("a row has no seed, so it cannot be paired; drop it")
    if pair.duplicated([*keys, by]).any():
        raise InputError(
            f"several rows share their {', '.join(keys)} and {by}; select one of each, or add the "
            "column that tells them apart to `within`"
        )
    pair[value] = _checks.floats(pair[value], f"the column {value!r}")  # unsigned ones would wrap
    wide = pair.pivot(index=keys, columns=by, values=value)
    return (wide[first] - wide[second]).rename(value)


def paired_differences(
    rows: pd.DataFrame,
    value: str,
    first: str,
    second: str,
    *,
    within: Sequence[str],
    by: str = "optimizer",
    together: int = 1,
) -> pd.DataFrame:
    """`paired_difference` for each combination of the columns `within`, as a table.

    Args:
        rows: A tidy frame with a column `seed`, such as a run's rows.
        value: The column to compare.
        first: A name in the column `by`.
        second: The name whose value is subtracted.
        by: The column that tells the two apart.
        within: The columns to group by.
        together: As in `estimate`.

    Returns:
        A frame with the columns of `within`, then `mean`, `low`, `high`, `seeds` and `lost`. The
        last counts the seeds that lack one of the two values, and so are left out.

    >>> import pandas as pd
    >>> from robustbias.intervals import paired_differences
    >>> rows = pd.DataFrame({"m": 8, "seed": [0, 0, 1, 1, 2], "optimizer": [*"ababa"]})
    >>> found = paired_differences(rows.assign(x=[3, 1, 4, 2, 9]), "x", "a", "b", within=["m"])
    >>> found.to_dict("records")
    [{'m': 8, 'mean': 2.0, 'low': 2.0, 'high': 2.0, 'seeds': 2, 'lost': 1}]
    """
    each = differences(rows, value, first, second, by=by, within=within)
    axes = each.index.names[:-1]
    if not axes:
        raise InputError("within must name a column; for a single group, use paired_difference")
    lines = []
    for key, group in each.reset_index().groupby(list(axes), dropna=False, observed=True):
        kept = group[value].dropna()
        found = Estimate(math.nan, math.nan, math.nan, seeds=0)
        if len(kept):
            found = estimate(kept, together=together)
        lines.append((*key, *found, len(group) - len(kept)))
    return pd.DataFrame(lines, columns=[*axes, *Estimate._fields, "lost"])
