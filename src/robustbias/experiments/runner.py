"""Map an experiment over its cells, in parallel and resumably."""

import logging
import os
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import joblib

from robustbias import _books, _checks
from robustbias._errors import InputError, RunError
from robustbias.experiments import cells, executors, origin, store, table
from robustbias.experiments.record import Record
from robustbias.experiments.script import Script
from robustbias.experiments.spec import Experiment, cell_name
from robustbias.experiments.store import Result, Store
from robustbias.experiments.task import DATA_CHANGED, Failure, Task, outcome

_CHOICE = (
    "Add --recompute to set the stored rows aside and start again, or --keep if they still hold"
)


class CellsFailed(RunError):
    """Some cells raised. The others have finished, and are stored."""


def run(
    experiment: Experiment,
    profile: str,
    out: str | os.PathLike[str],
    *,
    seeds: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
    recompute: bool = False,
    keep: bool = False,
    **resources: Any,
) -> Result:
    """Compute the cells that a folder lacks, in parallel. It is `robustbias run`.

    Args:
        experiment: What to measure.
        profile: The name of one of its profiles.
        out: The run's folder. Its finished cells are kept, even as the grid or the seeds grow.
        seeds: How many, in place of the profile's number.
        jobs: Worker processes: by default one a core, or one in all on a GPU.
        scheduler: The address of a Dask scheduler, to use its workers instead.
        on_progress: Called with the numbers of cells done and of all cells.
        recompute: Move what the folder holds into a subfolder, and compute every cell.
        keep: Keep the stored rows although the code has changed. The record says so.
        **resources: Those of the experiment: `device` or `data`.

    Returns:
        The `Result`, with all that the folder then holds.

    Raises:
        ValueError: The folder holds rows from other settings, other code or other data.
        RuntimeError: Some cells failed, or the data changed. The finished cells are stored.

    >>> import tempfile
    >>> from robustbias.experiments import get
    >>> from robustbias.experiments import run
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     len(run(get("price"), "quick", folder, seeds=1, jobs=1).rows)
    90
    """
    if not isinstance(experiment, Experiment):
        raise InputError(f"run takes an Experiment, not {experiment!r}; get(name) finds one")
    if recompute and keep:
        raise InputError("choose either recompute or keep")
    out = Path(out)
    size = experiment.profile(profile)
    size = size if seeds is None else replace(size, seeds=seeds)
    identity = {
        "experiment": experiment.name,
        "profile": profile,
        "settings": size.stored_settings(),
        "first_seed": size.first_seed,
        "axes": list(size.grid[0]),
    }
    total = len(size.cells())

    on_cpu = str(resources.get("device", "cpu")) == "cpu"
    usual_jobs = joblib.cpu_count() if on_cpu else 1
    jobs = usual_jobs if jobs is None else _checks.count(jobs, "jobs")
    compute = partial(executors.finished, jobs=jobs, scheduler=scheduler)

    task = Task(replace(experiment, profiles={}, overview=None), size, out.resolve(), resources)
    if resources and (scheduler or not on_cpu):  # the device and the data are the workers' to see
        ((_, future),) = compute(Task.inputs, [task])
        task.at_start = future.result()
    else:
        task.at_start = task.inputs()
    made_by = origin.code_of(experiment, resources.get("data")) | task.at_start.record

    with store.locked(out):
        working_files = task.working_files()
        if recompute:
            store.set_aside(out, working_files)
        stored = Store(out, identity, size)
        if stored.finished or (working_files and stored.existed):
            _hold_to_its_data(stored, made_by, has_checkpoints=bool(working_files) and not keep)
            _hold_to_its_code(stored, made_by, task, compute, keep)
        stored.begin(made_by)
        try:
            _fill(stored, compute(task, stored.waiting), on_progress, total)
        except CancelledError:
            raise ConnectionError(
                f"the Dask scheduler at {scheduler} went away. The finished cells are kept, and "
                "the same command computes the rest"
            ) from None
        finally:
            stored.merge()
    return store.load(out)


def _hold_to_its_data(stored: Store, made_by: Record, has_checkpoints: bool) -> None:
    for name, digest in stored.record.get("data", {}).items():
        if made_by.get("data", {}).get(name) != digest:
            raise InputError(
                f"{stored.folder} holds rows from other data ({name} differs). Give the same "
                "--data as before, choose another --out, or start again with --recompute"
            )
    if stored.record.get("data_changed") and has_checkpoints:
        raise InputError(f"the checkpoints in {stored.folder} may come from other data. {_CHOICE}")


def _hold_to_its_code(
    stored: Store, made_by: Record, task: Task, compute: Callable[..., Any], keep: bool
) -> None:
    record = stored.record
    then, now = record.get("source"), made_by["source"]
    is_changed = then and now and then != now
    is_same = then and then == now and record.get("pickled") == made_by["pickled"]
    knows_its_data = "data" in record or "data" not in task.resources
    if knows_its_data and (is_same or _is_the_packages_own(record, task.experiment)):
        return
    if keep:
        record.setdefault("kept", []).append(then if is_changed else None)
    elif is_changed:
        raise InputError(f"the code has changed since {stored.folder} was written. {_CHOICE}")
    else:
        _repeat_a_seed(stored, task, compute)


def _is_the_packages_own(record: Record, experiment: Experiment) -> bool:
    """Before version 0.2 the book's studies lay in the package, so nobody could have edited one."""
    measure = experiment.measure
    installed = _books.installed_book() / "notebooks" / "studies"
    is_installed = isinstance(measure, Script) and measure.sources[0].path.parent == installed
    return is_installed and not record.keys() & {"source", "code", "code_used"}


def _repeat_a_seed(stored: Store, task: Task, compute: Callable[..., Any]) -> None:
    """Refuse unless today's code gives the stored rows, for the last seed of each point."""
    unknown = f"the record in {stored.folder} does not show that this code and data made its rows"
    last = {}
    for cell in replace(task.profile, seeds=stored.record["seeds"]).cells():
        if cell_name(cell) in stored.finished:
            last[cell_name({**cell, "seed": 0})] = cell
    if last:
        logging.getLogger(__name__).warning("note: %s, so one seed is computed again", unknown)
    elif stored.finished or "source" in stored.record:
        raise InputError(f"{unknown}. {_CHOICE}")
    with (
        TemporaryDirectory(prefix=".", dir=task.out) as empty,  # it holds no checkpoint
        closing(compute(partial(task, folder=Path(empty)), last.values())) as finished,
    ):
        for cell, future in finished:
            found, name = outcome(future), cell_name(cell)
            if isinstance(found, Failure):
                raise InputError(f"{unknown}, and {name} now fails ({found.message}). {_CHOICE}")
            if not table.agree(found.rows, [row | cell for row in stored.finished[name]]):
                raise InputError(f"{unknown}, and {name} now gives others. {_CHOICE}")


def _fill(
    stored: Store, finished: Any, on_progress: Callable[[int, int], None], total: int
) -> None:
    """Store each cell as it finishes, and raise at the end if any failed."""
    failures = {}
    before = total - len(stored.waiting)
    on_progress(before, total)
    with closing(finished):  # which ends the workers at once, on Ctrl-C or a full disk
        for done, (cell, future) in enumerate(finished, before + 1):
            found = outcome(future)
            if isinstance(found, Failure):
                failures[cell_name(cell)] = found
            else:
                cells.save(stored.folder, stored.record, cell_name(cell), *found)
            if found == DATA_CHANGED:
                stored.record["data_changed"] = True
                stored.save_record()
                raise RunError(found.message)
            on_progress(done, total)
    if failures:
        opening = (
            f"{len(failures)} of {total} cells failed. The others are stored, and the same command "
            "(without --recompute) tries these again:"
        )
        lines = sorted(f"  {name}: {failure.message}" for name, failure in failures.items())
        traces = [failure.trace for failure in failures.values() if failure.trace]
        raise CellsFailed("\n".join([opening, *lines, *traces[:1]]))
