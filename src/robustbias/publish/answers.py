"""Tell a student whether the answer to an exercise is right, and do not show the solution."""

import inspect
import sys
import traceback
from collections.abc import Callable

from robustbias.publish.outputs import emit

Check = Callable[[], object]

_CORRECT = "**✓ Correct.**"
# For each exercise, by its check's name: the reader's functions, and the cell of its solution.
_answers: dict[str, dict[str, object]] = {}
_solution_cells: dict[str, str] = {}


def check_answer(check: Check) -> None:
    """Run an exercise's check, and say how it went.

    A solution takes the name of the reader's function. So once the solution has run, the check
    goes back to the answer that it last saw, until the reader runs their own cell again.

    Args:
        check: It calls the student's code, and asserts what a right answer does. The message of a
            failed assertion is the hint that the student sees. Any other error is explained too.

    >>> from robustbias.publish import check_answer
    >>> def check_sum():
    ...     assert 1 + 1 == 2, "it should be even"
    >>> check_answer(check_sum)
    {'text/markdown': '**✓ Correct.**'}
    """
    exercise = check.__name__
    cell = sys._getframe(1).f_code.co_filename
    replaced = {}
    if _is_a_solution(cell, check):
        _solution_cells[exercise] = cell
    else:
        replaced = _restore_the_answer(check)
    try:
        outcome = _outcome(check)
    finally:
        check.__globals__.update(replaced)
    passed = outcome == _CORRECT
    if replaced:
        outcome += (
            "\n\n*The solution has run since, so this is your answer as it was last checked. If "
            "you have changed it, run its cell first.*"
        )
    emit({"text/markdown": outcome}, check={"name": exercise, "passed": passed})


def _is_a_solution(cell: str, check: Check) -> bool:
    """JupyterLab sends a cell's tags. Elsewhere, we know it by its call of another cell's check."""
    from IPython import get_ipython

    sent = getattr(get_ipython(), "parent_header", {}).get("metadata", {})
    if "deletedCells" in sent:  # which only JupyterLab adds
        return "solution" in sent.get("tags", [])
    return cell != check.__code__.co_filename


def _restore_the_answer(check: Check) -> dict[str, object]:
    """Give the reader's functions their names back, and return the solution's that held them."""
    answer = _answers.setdefault(check.__name__, {})
    replaced: dict[str, object] = {}
    for name, value in check.__globals__.items():
        if not inspect.isfunction(value):
            continue
        if value.__code__.co_filename != _solution_cells.get(check.__name__):
            answer[name] = value
        elif name in answer:
            replaced[name] = value
            check.__globals__[name] = answer[name]
    return replaced


def _outcome(check: Check) -> str:
    try:
        check()
    except NotImplementedError:
        return "**Not answered yet.** Fill in the stub, run it, and run this check again."
    except AssertionError as error:
        return f"**✗ Not yet:** {str(error).strip() or 'the result is not the expected one.'}"
    except Exception as error:
        return f"**✗ Not yet:** {_explained(error, check)}"
    return _CORRECT


def _explained(error: Exception, check: Check) -> str:
    """Where the error arose, with the student's own line but none of the check's."""
    quoted = f"{type(error).__name__}: {error}"
    place = _students_line(error, check)
    if place is not None:
        cause = f"`{place.name}` raised an error."
        quoted = f"{place.line}\n{quoted}".strip()
    elif isinstance(error, NameError):
        cause = "the check lacks a name."
    else:
        cause = (
            "the check could not use your function. Does it take the stub's arguments, and "
            "`return` the type and shape that the exercise asks for?"
        )
    if isinstance(error, NameError):
        cause += " Have you run every cell above, and kept the stub's name?"
    return f"{cause}\n\n```text\n{quoted}\n```"


def _students_line(error: Exception, check: Check) -> traceback.FrameSummary | None:
    """The last line that ran in the notebook, outside the check and any library."""
    steps = [
        (frame, line)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_globals is check.__globals__
        and not f"{frame.f_code.co_qualname}.".startswith(f"{check.__qualname__}.")
    ]
    return traceback.StackSummary.extract(iter(steps))[-1] if steps else None
