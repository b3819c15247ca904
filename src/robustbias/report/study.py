"""Does the norm matter? Nested cross-validation of the robust soft margin for r = 1, 2 and ∞."""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtri, stdtrit
from threadpoolctl import threadpool_limits

from robustbias._checks import Array, checked
from robustbias.intervals import ALIKE_POINTS, Estimate
from robustbias.linear import soft_margin
from robustbias.report.plan import Plan, make_plan
from robustbias.report.tuning import fit_radii, originals

EXPONENTS = (1, 2, math.inf)
_EACH_PAIR = 1 - 0.05 / 3  # the level at which three intervals hold together at 95%

Outcomes = dict[tuple, Any]  # by radius and norm, 1 for each row that is right: clean, and attacked


@dataclass(frozen=True, eq=False)
class Study:
    """What `compare_norms` found. Accuracies are in per cent.

    Attributes:
        verdict: "matters", "alike" or "cannot tell".
        largest_eps: ε* of the whole table, with an intercept; 0 if nothing separates the classes.
        baseline: The accuracy of always answering the larger class, which no attack lowers.
        choice: The `eps`, `p`, `r` and `C` to give a `RobustLinearClassifier`. The radius is the
            largest at which the best norm surely beats the larger class, or else the one that did
            best. The norm is the best at that radius.
        left_out: The columns that no model saw, since they seem to number the rows, or only repeat
            the label.
        accuracy: A row for each `eps` and `r`, with the columns `clean` and `robust`. Each has its
            95% interval beside it, as in `robust_low` and `robust_high`.
        leads: For each pair of norms, the `lead` of r = `first` over r = `second` in robust
            accuracy, on average over the positive radii. All `low` and `high` hold together at 95%.
        plan: The settings, with the defaults worked out, such as `plan.radii`.
        weights: For each r, the w that all the rows give at the middle radius.
        uncertified: The number of models that the solver could not certify as optimal.
    """

    verdict: str
    largest_eps: float
    accuracy: pd.DataFrame = field(repr=False)
    leads: pd.DataFrame = field(repr=False)
    plan: Plan = field(repr=False)
    weights: dict[float, Array] = field(repr=False)
    uncertified: int = field(repr=False)
    baseline: float = math.nan
    choice: dict[str, float] = field(default_factory=dict)
    left_out: Sequence[str] = ()


@checked
def compare_norms(
    X: ArrayLike,
    y: ArrayLike,
    *,
    p: float = math.inf,
    radii: Sequence[float] | None = None,
    standardize: bool = False,
    C: float | None = None,
    folds: int | None = None,
    seed: int = 0,
    jobs: int = 1,
    progress: bool = False,
    errors: float | None = None,
    missing: Sequence | None = None,
    group_copies: bool = True,
) -> Study:
    """Cross-validate the robust soft margin for r = 1, 2 and ∞, at each radius.

    Each model is tested, exactly, at the radius that it was trained for. The filling, encoding and
    scaling, and C unless it is given, come from the training rows of each fold alone. A column
    that numbers the rows, or only repeats the label, is left out, and the result names it.

    Args:
        X: The features: an array or a frame, which may have gaps and text (see `preparer`).
        y: A label for each row, of any two classes.
        p: The attacker's norm.
        radii: By default five, from 0 to a quarter of the ℓp distance between the class means.
        standardize: Whether the radii are in standard deviations, and not the features' units.
        C: The weight of the loss. By default it is one over the features' median variance, unless
            held-out rows clearly favour another value.
        folds: By default 10, or 5 above 2,000 rows.
        seed: For dealing the rows into folds.
        jobs: The number of processes. The result does not depend on it.
        progress: Whether to show a bar on standard error.
        errors: By how many standard errors another C must win. By default 2, or 3 with up to 100
            training rows. On so few rows, try both: a lead can owe much to a rival's poor C.
        missing: The values that stand for a gap, such as `[-9999]`, or `[]` if none does. Until
            this is given, a table that seems to hold such codes is refused.
        group_copies: Whether rows with the same features share a fold. Turn it off only if you
            know that they are different examples.

    Returns:
        A `Study`.

    See :prf:ref:`def-robust-hinge`.

    >>> from robustbias.report import compare_norms
    >>> X, y = [[0], [1], [2], [7], [8], [9]], list("aaabbb")
    >>> study = compare_norms(X, y, radii=[1], C=1)
    >>> study.verdict, round(study.largest_eps, 6), study.accuracy["robust"].tolist()
    ('cannot tell', 2.5, [100.0, 100.0, 100.0])
    """
    from joblib import Parallel, delayed, parallel_config

    with threadpool_limits(1), parallel_config("loky", inner_max_num_threads=1, max_nbytes=None):
        parallel = Parallel(jobs, return_as="generator", batch_size=1)
        loading = parallel(delayed(originals)([]) for _ in range(jobs))  # while the plan is made
        try:
            plan = make_plan(X, y, p, radii, standardize, C, folds, seed, missing, group_copies)
        finally:
            list(loading)
        return _study(plan, parallel, progress, errors)


def _study(plan: Plan, parallel: Any, progress: bool, errors: float | None) -> Study:
    from joblib import delayed
    from tqdm import tqdm

    y = plan.y
    fold = _dealt(plan)
    everything = np.full(len(y), True)
    seen = plan.prepared(everything)
    fit = partial(
        fit_radii, y=y, group=plan.group, p=plan.p, C=plan.C, seed=plan.seed, errors=errors
    )

    def tasks() -> Iterator:
        """One at a time, since each fold has its own copy of the table."""
        yield delayed(soft_margin.largest_eps)(seen, y, p=plan.p)
        for k in range(plan.folds):
            rows = plan.prepared(fold != k)
            for r in EXPONENTS:
                yield delayed(fit)(rows, fold != k, r, plan.radii)
        for r in EXPONENTS:
            yield delayed(fit)(seen, everything, r, [plan.middle])

    results = parallel(tasks())
    largest, *fitted = tqdm(results, total=3 * plan.folds + 4, unit="task", disable=not progress)
    tested = list(itertools.chain(*fitted[:-3]))
    right: Outcomes = defaultdict(float)
    for model in tested:
        right[model.eps, model.r] += model.right

    estimate = partial(interval, fold=fold, rows=len(set(plan.group)))  # copies add no evidence
    accuracy = _accuracy(right, estimate)
    leads = _leads(right, plan.radii, estimate)
    baseline = float(50 * (1 + abs(y.mean())))
    eps, r = _choice(accuracy, leads, baseline)
    C = plan.C or fit(seen, everything, r, [eps])[0].C
    return Study(
        verdict=verdict(leads),
        largest_eps=largest,
        accuracy=accuracy,
        leads=leads,
        plan=plan,
        weights={model.r: model.fit.w for (model,) in fitted[-3:]},
        uncertified=sum(model.fit.gap > soft_margin.TOLERANCE for model in tested),
        baseline=baseline,
        choice={"eps": eps, "p": plan.p, "r": r, "C": C},
        left_out=[*plan.copies, *plan.counters],
    )


def _dealt(plan: Plan) -> np.ndarray:
    """The fold of each row. A copy goes where its original does."""
    from sklearn.model_selection import StratifiedKFold

    first, place = originals(plan.group)
    fold = np.empty_like(first)
    splitter = StratifiedKFold(plan.folds, shuffle=True, random_state=plan.seed)
    for k, (_, test) in enumerate(splitter.split(first, plan.y[first])):
        fold[test] = k
    return fold[place]


def _accuracy(right: Outcomes, estimate: Callable) -> pd.DataFrame:
    rows = []
    for (eps, r), (clean, robust) in sorted(right.items()):
        estimates = estimate(clean)[:3] + estimate(robust)[:3]
        rows.append([eps, r, *np.clip(estimates, 0, 100)])
    columns = [
        "eps",
        "r",
        "clean",
        "clean_low",
        "clean_high",
        "robust",
        "robust_low",
        "robust_high",
    ]
    return pd.DataFrame(rows, columns=columns)


def _leads(right: Outcomes, radii: list[float], estimate: Callable) -> pd.DataFrame:
    attacked = [eps for eps in radii if eps > 0] or radii
    robust = {r: np.mean([right[eps, r][1] for eps in attacked], axis=0) for r in EXPONENTS}
    # Rounding keeps the order of tied norms the same on every processor.
    ranked = sorted(EXPONENTS, key=lambda r: -round(robust[r].mean(), 12))
    pairs = itertools.combinations(ranked, 2)
    rows = [(a, b, *estimate(robust[a] - robust[b], level=_EACH_PAIR)[:3]) for a, b in pairs]
    return pd.DataFrame(rows, columns=["first", "second", "lead", "low", "high"])


def _choice(accuracy: pd.DataFrame, leads: pd.DataFrame, baseline: float) -> tuple[float, float]:
    """The radius and norm to advise. At each radius a tie goes to the norm that leads overall."""
    rows = accuracy.assign(leading=accuracy["r"] == leads["first"][0]).round({"robust": 9})
    ranked = rows.sort_values(["robust", "leading"], ascending=False)
    best = ranked.drop_duplicates("eps")
    sure = best[best["robust_low"] > baseline]
    row = sure.loc[sure["eps"].idxmax()] if len(sure) else best.iloc[0]
    return float(row["eps"]), float(row["r"])


def interval(outcomes: Array, fold: np.ndarray, *, rows: float, level: float = 0.95) -> Estimate:
    """The mean of one held-out outcome a row, in per cent.

    Folds share training rows, so their means agree more than independent ones would. Nadeau and
    Bengio's correction multiplies their variance by 1/k + 1/(k − 1), not 1/k. A few folds can
    still agree by luck, so the interval is never narrower than this many `rows` allow.
    """
    means = np.bincount(fold, outcomes) / np.bincount(fold)
    k = len(means)
    tail = (1 + level) / 2
    half = max(
        stdtrit(k - 1, tail) * means.std(ddof=1) * math.sqrt(1 / k + 1 / (k - 1)),
        ndtri(tail) * outcomes.std(ddof=1) / math.sqrt(rows),
        -math.log(1 - tail) / rows,  # the rate of an outcome that they could all miss
    )
    mean = float(outcomes.mean())
    return Estimate(100 * mean, 100 * (mean - half), 100 * (mean + half), k)


def judge_difference(difference: Estimate) -> str:
    """Whether a difference in accuracy matters.

    Args:
        difference: A paired difference, in points.

    Returns:
        "alike" if its interval lies within 3 points of 0, else "matters" if the interval excludes
        0, and else "cannot tell".

    >>> from robustbias.intervals import Estimate
    >>> from robustbias.report import judge_difference
    >>> judge_difference(Estimate(-4, -7, -1, seeds=5))
    'matters'
    """
    if difference.low >= -ALIKE_POINTS and difference.high <= ALIKE_POINTS:
        return "alike"
    return "matters" if difference.low > 0 or difference.high < 0 else "cannot tell"


def verdict(leads: pd.DataFrame) -> str:
    """The norm matters if some pair's difference does. They are alike only if all pairs are."""
    found = {judge_difference(lead) for lead in leads.itertuples()}
    return min(found, key=["matters", "cannot tell", "alike"].index)
