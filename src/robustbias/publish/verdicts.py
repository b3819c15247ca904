"""The rules that turn evidence into a verdict. The book's ledger states them in words."""

from robustbias import _checks
from robustbias._errors import InputError
from robustbias.intervals import ALIKE_POINTS, Estimate

REPRODUCED = "reproduced"
PARTLY = "partly reproduced"
TOO_SMALL = "too small to matter"
INCONCLUSIVE = "inconclusive"
NOT_REPRODUCED = "not reproduced"
NOT_RUN = "not run"
VERDICTS = (REPRODUCED, PARTLY, TOO_SMALL, INCONCLUSIVE, NOT_REPRODUCED, NOT_RUN)
KINDS = ("theorem", "experiment")
NEAR_ENOUGH = 0.75  # the share of a paper's figure that counts as reaching it

_RULED_OUT = {TOO_SMALL, NOT_REPRODUCED}  # both show that there is no lead that matters
_OF_A_THEOREM = {REPRODUCED: "checked", PARTLY: "partly checked", NOT_REPRODUCED: "check failed"}
_OF_OUR_OWN = {REPRODUCED: "supported", PARTLY: "partly supported", NOT_REPRODUCED: "not supported"}


def holds(on_every_case: bool) -> str:
    """The verdict on a theorem.

    Args:
        on_every_case: Whether each case tried was as the theorem says.

    Returns:
        The verdict.

    >>> from robustbias.publish import holds
    >>> holds(False)
    'not reproduced'
    """
    return REPRODUCED if on_every_case else NOT_REPRODUCED


def judge_lead(
    difference: Estimate, *, figure: float | None = None, over: bool = False, matters: float = 1
) -> str:
    """The verdict on "A leads B", from the paired difference A − B.

    Args:
        difference: The paired difference A − B, as an `Estimate`.
        figure: The lead that the source reports, if it gives one. Three quarters of it is enough.
        over: The source says "over" its figure, so all of it is needed.
        matters: The least difference that matters, in the unit of `difference`. An interval that
            lies wholly between 0 and this is too small to matter, with or without a figure. With
            no figure, one that is not above 0 rules the claim out only if it is wholly below this.

    Returns:
        The verdict.

    >>> from robustbias.intervals import Estimate
    >>> from robustbias.publish import judge_lead
    >>> judge_lead(Estimate(1.3, -1.9, 4.4, seeds=3), figure=4.11)
    'inconclusive'
    >>> judge_lead(Estimate(0.4, 0.1, 0.7, seeds=20))
    'too small to matter'
    """
    matters = _checks.positive(matters, "matters")
    if figure is None:
        if over:
            raise InputError("over=True compares with the source's figure; give it as `figure`")
        ruled_out_below = matters
        enough = 0.0
    else:
        ruled_out_below = NEAR_ENOUGH * _checks.positive(figure, "figure")
        enough = figure if over else ruled_out_below
    if difference.low > 0:
        if difference.high < matters:
            return TOO_SMALL
        return REPRODUCED if difference.low >= enough else PARTLY
    return NOT_REPRODUCED if difference.high < ruled_out_below else INCONCLUSIVE


def judge_alike(difference: Estimate) -> str:
    """The verdict on "A and B are alike": within 3 points, beyond them, or too close to call.

    Args:
        difference: The paired difference A − B, as an `Estimate`.

    Returns:
        The verdict.

    >>> from robustbias.intervals import Estimate
    >>> from robustbias.publish import judge_alike
    >>> judge_alike(Estimate(0, -5, 5, seeds=3))
    'inconclusive'
    """
    if difference.low >= -ALIKE_POINTS and difference.high <= ALIKE_POINTS:
        return REPRODUCED
    outside = difference.low > ALIKE_POINTS or difference.high < -ALIKE_POINTS
    return NOT_REPRODUCED if outside else INCONCLUSIVE


def with_controls(main: str, *controls: str) -> str:
    """The main verdict, lowered from reproduced to partly reproduced if a control fails.

    A control fails if it is not reproduced, or is too small to matter.

    Args:
        main: The verdict on the claim's main part.
        *controls: The verdicts on its controls.

    Returns:
        The verdict.

    >>> from robustbias.publish import with_controls
    >>> with_controls("inconclusive", "reproduced"), with_controls("reproduced", "not reproduced")
    ('inconclusive', 'partly reproduced')
    """
    for verdict in (main, *controls):
        _checks.choice(verdict, "verdict", VERDICTS)
    a_control_fails = not _RULED_OUT.isdisjoint(controls)
    return PARTLY if main == REPRODUCED and a_control_fails else main


def if_agreed(first: str, *others: str) -> str:
    """The verdict that several readings of one question share, and otherwise `inconclusive`.

    If some find a lead too small to matter and the rest find none, it is not reproduced.

    Args:
        first: One verdict.
        *others: The other readings' verdicts.

    Returns:
        The verdict.

    >>> from robustbias.publish import if_agreed
    >>> if_agreed("not reproduced", "reproduced")
    'inconclusive'
    """
    found = {_checks.choice(verdict, "verdict", VERDICTS) for verdict in (first, *others)}
    if found == _RULED_OUT:
        return NOT_REPRODUCED
    return first if len(found) == 1 else INCONCLUSIVE


def in_words(verdict: str, *, kind: str = "experiment", own: bool = False) -> str:
    """A verdict as the pages word it. Only a source's experiment is "reproduced".

    Args:
        verdict: As the rules give it, and as `claim` takes it.
        kind: "experiment", or "theorem", which is "checked" whoever proved it.
        own: The experiment is this book's, so its finding is "supported".

    Returns:
        The words.

    >>> from robustbias.publish import holds, in_words
    >>> in_words(holds(True), kind="theorem"), in_words("partly reproduced", own=True)
    ('checked', 'partly supported')
    """
    _checks.choice(verdict, "verdict", VERDICTS)
    if _checks.choice(kind, "kind", KINDS) == "theorem":
        return _OF_A_THEOREM.get(verdict, verdict)
    return _OF_OUR_OWN.get(verdict, verdict) if own else verdict
