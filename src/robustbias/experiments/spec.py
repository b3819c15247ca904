"""What an experiment is: a function from one cell to its rows, and the grids to map it over."""

import itertools
import json
import pkgutil
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from robustbias import _checks
from robustbias._errors import InputError
from robustbias.experiments.values import as_frame, storable

Cell = Mapping[str, int | float | str]


def grid(**axes: Iterable[int | float | str]) -> list[Cell]:
    """Every combination of the axes.

    Args:
        **axes: For each name, the numbers or strings that it takes.

    Returns:
        A dict for each point, with the last axis changing fastest.

    >>> from robustbias.experiments import grid
    >>> grid(m=[64, 128], ties=["redraw"])
    [{'m': 64, 'ties': 'redraw'}, {'m': 128, 'ties': 'redraw'}]
    """
    for name, values in axes.items():
        if isinstance(values, str) or not isinstance(values, Iterable):
            raise InputError(f"an axis is a list of values; write {name}=[{values!r}]")
    return [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]


def cell_name(cell: Mapping[str, Any]) -> str:
    """A name that is the same for a cell and for its row read back from a table."""
    return ",".join(
        f"{axis}=" + value if isinstance(value, str) else f"{axis}={float(value):.8g}"
        for axis, value in cell.items()
    )


@dataclass(frozen=True)
class Profile:
    """One size of an experiment.

    Args:
        grid: The points to measure, as `grid` gives them.
        seeds: How many seeds each point gets, unless the command line says otherwise.
        settings: Keywords that every cell gets. They must be expressible in JSON.
        first_seed: The seeds count up from here, so that a fresh test can avoid those seen.

    >>> from robustbias.experiments import Profile
    >>> Profile([{"m": 8}], seeds=2, first_seed=100).cells()
    [{'m': 8, 'seed': 100}, {'m': 8, 'seed': 101}]
    """

    grid: Sequence[Cell]
    seeds: int
    settings: Mapping[str, Any] = field(default_factory=dict)
    first_seed: int = 0

    def cells(self) -> list[Cell]:
        """Every point with every seed: seed by seed, so that an unfinished run is even."""
        first = _checks.count(self.first_seed, "first_seed", minimum=0)
        seeds = range(first, first + _checks.count(self.seeds, "seeds"))
        if seeds[-1] >= 10**8:
            raise InputError(
                "a cell's name keeps eight digits, so seeds must stay below 100,000,000"
            )
        return [{**point, "seed": seed} for seed in seeds for point in self.grid]

    def stored_settings(self) -> dict[str, Any]:
        """The settings as a record holds them. Raises ValueError if a run could not be stored."""
        self._check_grid()
        try:
            return json.loads(json.dumps(dict(self.settings), default=lambda x: x.tolist()))
        except (AttributeError, TypeError):
            raise InputError("settings must be numbers, text, lists or dicts of them") from None

    def _check_grid(self) -> None:
        if not all(isinstance(point, Mapping) for point in self.grid):
            raise InputError("a grid holds a dict for each point; make it with grid(m=[64, 128])")
        axes_of_points = {tuple(point) for point in self.grid}
        if len(axes_of_points) != 1:
            raise InputError("a grid needs at least one point, and all with the same axes")
        if taken := sorted({"seed", *self.settings} & set(self.grid[0])):
            raise InputError(f"{taken[0]!r} cannot be an axis: it is the seed, or a setting")
        for point in self.grid:
            for axis, value in point.items():
                if storable(value, axis) is None:
                    raise InputError(f"the axis {axis} holds {value!r}; use numbers or names")
        name, times = Counter(map(cell_name, self.grid)).most_common(1)[0]
        if times > 1:
            raise InputError(f"the grid holds {name} more than once, to eight digits")


@dataclass(frozen=True)
class Experiment:
    """A function from one cell to its rows, and the grids to map it over.

    Args:
        name: Names the run's folder and its record.
        measure: Takes a point's axes, `seed` and the settings as keywords, and draws only from that
            seed. It returns a data frame, a list of dicts, or one dict for a single row. Each
            value is a number, a bool, text or None.
        profiles: A `Profile` for each size, by name.
        resources: The further keywords that `measure` takes, which say where it runs and never
            what it computes: `device`, `data` (a folder of inputs) and `folder` (the run's own,
            for checkpoints within a cell).
        overview: Draws a run's `figure.png`. It is a function from the `Result` to a Matplotlib
            figure, or its address as "module:function".
        check: Called before a run starts, with the `Profile` and the resources that were given.
            It raises if they cannot serve, and returns a digest, by name, of each input that the
            profile reads from `data`. Without it, the run keeps a digest of that whole folder.

    >>> from robustbias.experiments import Experiment, Profile
    >>> squares = Experiment("squares", lambda n, seed: {"square": n * n}, {})
    >>> squares.table(Profile([{"n": 3}], seeds=1)).to_dict("records")
    [{'n': 3, 'seed': 0, 'square': 9}]
    """

    name: str
    measure: Callable[..., Any]
    profiles: Mapping[str, Profile]
    resources: tuple[str, ...] = ()
    overview: Callable[..., Any] | str | None = None
    check: Callable[..., Mapping[str, str]] | None = None

    def profile(self, name: str) -> Profile:
        """The profile of this name."""
        return self.profiles[_checks.choice(name, f"{self.name} profile", self.profiles)]

    def figure(self, result: Any) -> Any:
        """The overview of a stored run, or None if the experiment has none."""
        if self.overview is None:
            return None
        if isinstance(self.overview, str):
            return pkgutil.resolve_name(self.overview)(result)
        return self.overview(result)

    def rows(self, cell: Cell, settings: Mapping[str, Any], **resources: Any) -> pd.DataFrame:
        """The rows of one cell, led by the cell's own columns."""
        measured = as_frame(self.measure(**cell, **settings, **resources))
        for axis in cell.keys() & set(measured):
            if not (measured.pop(axis) == cell[axis]).all():
                raise InputError(f"measure returned other values in the axis {axis!r}; rename them")
        for place, (axis, value) in enumerate(cell.items()):
            measured.insert(place, axis, value)
        return measured

    def table(self, profile: Profile) -> pd.DataFrame:
        """Every row of a profile, computed in this process."""
        parts = [self.rows(cell, profile.settings) for cell in profile.cells()]
        return pd.concat(parts, ignore_index=True)
