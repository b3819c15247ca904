"""The runner. `get` finds a study, `run` maps it over its grid, and `load` opens what it stored.

- `spec` says what an experiment is, and `script` reads one from a study's file.
- `runner` maps a `task` over its cells, on the `executors`. `origin` digests its code and data.
- `store` writes a run's folder and opens it. The folder holds a `record`, and `cells` whose
  `values` are spelt as `table` says.
"""

import sys
from pathlib import Path

from robustbias import _books, _checks, intervals
from robustbias.experiments import spec, store
from robustbias.experiments.runner import run
from robustbias.experiments.script import from_file
from robustbias.experiments.spec import Cell, Experiment, Profile, grid
from robustbias.experiments.store import Result, load
from robustbias.intervals import Estimate, estimate, paired_difference, paired_differences

__all__ = [
    "NAMES",
    "Cell",
    "Estimate",
    "Experiment",
    "Profile",
    "Result",
    "estimate",
    "get",
    "grid",
    "load",
    "paired_difference",
    "paired_differences",
    "run",
]

NAMES = _books.study_names()

# A stored pickle names the module that its class had then.
_PICKLED_AS = {
    "intervals": intervals,
    "_machinery": sys.modules[__name__],
    "_machinery.spec": spec,
    "_machinery.store": store,
}
sys.modules.update({f"{__name__}.{old}": module for old, module in _PICKLED_AS.items()})


def get(name: str) -> Experiment:
    """The experiment that `robustbias run` knows by this name.

    Args:
        name: One of `NAMES`, or the path of a `.py` file that defines `EXPERIMENT`. A name is that
            of a file in `notebooks/studies`: of your copy of the book if you are inside one.

    Returns:
        The `Experiment`.

    >>> from robustbias.experiments import get
    >>> list(get("price").profiles)
    ['quick', 'paper', 'radii', 'fresh', 'headline']
    """
    if str(name).endswith(".py"):
        return from_file(Path(name))
    stem = _checks.choice(name, "experiment", _books.study_names()).replace("-", "_")
    return from_file(_books.studies_folder() / f"{stem}.py")
