# ---
# jupyter:
#   jupytext:
#     cell_metadata_filter: tags,-all
#     formats: ipynb,py:percent
#     notebook_metadata_filter: -kernelspec,-jupytext.text_representation
# ---

# %% [markdown]
# # Your own data
#
# A *robust* classifier stays correct when an attacker changes its input a little. Each optimizer
# keeps a different norm of the weights small. Which norm is best for your data? The norm hardly
# matters on a real table with many rows, but matters greatly on a synthetic one with few rows and
# mostly useless features.

# %% [markdown]
# **In this chapter.**
#
# - **It answers:** how to fit a robust linear classifier to a real table, how to compare norms on
#   it fairly, and how to compare your own PyTorch models and optimizers.
# - **It assumes:** [the worst-case formula](01_adversarial_examples.ipynb#cell-id=thm-worst-case).
#   An attacker who may move an input by a *radius* $\varepsilon$ in the $\ell_p$ norm can change
#   $\langle w, x \rangle$ by $\varepsilon\|w\|_{p^*}$. Here $\ell_{p^*}$ is the *dual norm*, with
#   $1/p + 1/p^* = 1$.
# - **It takes:** about 25 minutes, without the exercises.
#
# The chapter is also a template. Set `file` and `label` below and run it again, and the sections
# from “The table” to “What each norm relies on” will describe your data.
# [One command](../book/reference/report.md) makes the same study and saves it as a web page:
#
# ```bash
# robustbias report measurements.csv --label outcome --standardize
# ```

# %% tags=["parameters"]
file = None  # a CSV or TSV file, or a workbook; None is scikit-learn's breast-cancer table
label = None  # the column that holds the classes, by name or by position from 1
header = None  # False if no row names the columns
ignore = []  # columns that are not features
classes = None  # the two classes to keep, if there are more
decimal = None  # "." or ",", if the file leaves it unclear
encoding = None  # if it is not UTF-8, UTF-16 or Windows-1252
sheet = None  # if several sheets of a workbook have the label
missing = None  # values that mark a missing entry, such as [-9999]; [] if none does
p = "inf"  # the attacker's norm
radii = None  # the values of ε to try; None takes five that suit the table
standardize = True  # measure the radii in standard deviations
C = None  # the weight of the loss in (9.1); None chooses it from the training rows
folds = None  # parts for cross-validation; None is 10, or 5 for a large table
seed = 0  # for dealing the rows into folds
jobs = 1  # processes
progress = False  # show a progress bar

# %% tags=["hide-input"]
from math import inf

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer

import robustbias as rb
from robustbias.intervals import Estimate, differences, estimate
from robustbias.publish import (
    CLASSES,
    GREY,
    NORMS,
    check_answer,
    check_parameters,
    norm_label,
    say,
    show,
    table,
    use_style,
    written_for,
)
from robustbias.report import Table, compare_norms, findings, judge_difference, page, read_table

check_parameters(p=(p, 1, inf), seed=(seed, 0, 10**6), jobs=(jobs, 1, 61))
if radii is not None:
    check_parameters(radii=(np.unique(radii).tolist(), 0, inf, 1))
if C is not None:
    check_parameters(C=(C, 1e-30, inf))
if folds is not None:
    check_parameters(folds=(folds, 2, 200))
if file is None:
    written_for(globals(), p="inf", radii=None, standardize=True, C=None, folds=None, seed=0)
use_style()

# %% [markdown]
# ## A margin for real tables
#
# A linear classifier is right when its *score*, $y \langle w, x \rangle$, is positive. In earlier
# chapters, training found the weights of
# [least norm](04_steepest_descent.ipynb#cell-id=thm-least-norm) that keep every score under attack
# at least 1, a safety *margin*. Real classes often overlap, and the origin is rarely between them.
# So we add an intercept $b$, and a loss for each score that falls short.

# %% [markdown]
# <a id="def-robust-hinge"></a>
# **Definition (the robust soft margin).** For $m$ examples $x_i$ with labels $y_i = \pm 1$, the
# score of example $i$ under attack is
#
# $$
# s_i = y_i (\langle w, x_i \rangle + b) - \varepsilon \|w\|_{p^*}.
# $$
#
# For $C > 0$ and a norm $\ell_r$ of our choice, the *robust soft-margin classifier* is a pair
# $(w, b)$ that minimizes
#
# $$
# \tfrac12 \|w\|_r^2 + C \sum_{i=1}^m (1 - s_i)_+, \tag{9.1}
# $$
#
# where $h_+ = \max(h, 0)$. The term $(1 - s_i)_+$ is the *robust hinge* loss. The margin is “soft”
# because scores may fall short of it. (In chapters 5 and 8, “soft margin” means something else.)

# %% [markdown]
# The first term of (9.1) is a penalty on the weights, and the hyperparameter $C$ says how much the
# loss counts against it. In earlier chapters the optimizer decided which norm stayed small:
# $\ell_2$ for gradient descent (GD), $\ell_1$ for coordinate descent, which moves one weight at a
# time, and $\ell_\infty$ for sign descent, which moves all by the same amount. Here we choose it
# directly, through $r$.
#
# Try one feature, and the two examples $x = \pm 1$ with labels $\pm 1$. By symmetry we can take
# $b = 0$. For $w \ge 0$ both scores are $(1 - \varepsilon) w$, so (9.1) is
# $\frac12 w^2 + 2 C (1 - (1 - \varepsilon) w)_+$. For $\varepsilon < 1$ it is least at
#
# $$
# w = \min\Big( 2 C (1 - \varepsilon),\ \frac{1}{1 - \varepsilon} \Big).
# $$
#
# The second value is the smallest weight that gives both examples a score of 1, and it grows
# without bound as $\varepsilon$ nears 1. At some point such a large weight is no longer worth its
# penalty, and the first value takes over. The weight then shrinks, and at $\varepsilon = 1$ it is
# zero: the classifier *gives up*, and ignores its input.
#
# On any table, the classifier has given up by the time that $\varepsilon$ reaches half the $\ell_p$
# distance between the two class means.
# [The appendix proves this](B_technical_notes.ipynb#cell-id=prop-giving-up), and it tells us which
# radii are worth trying. We draw two overlapping classes, whose means are 2 apart in the first
# feature and 0.8 apart in the second.

# %%
signs = np.repeat([1, -1], 40)
noise = 0.6 * np.random.default_rng(0).normal(size=(2, 40, 2))
noise -= noise.mean(axis=1, keepdims=True)  # so that each class has exactly the mean we give it
points = noise.reshape(80, 2) + np.outer(signs, [1, 0.4])

gap = points[signs == 1].mean(axis=0) - points[signs == -1].mean(axis=0)
print(f"the classifier has given up by ε = {rb.norm(gap, p=inf) / 2:.2f}")

# %% [markdown]
# We train with each norm, at three smaller radii. The table gives the two weights, $(w_1, w_2)$.

# %%
fits = {}
lines = []
for radius in (0, 0.25, 0.6):
    line = {"ε": f"{radius:g}"}
    for r in (1, 2, inf):
        fits[radius, r] = rb.RobustLinearClassifier(eps=radius, r=r, C=0.05).fit(points, signs)
        strong, weak = fits[radius, r].coef_[0]
        line[findings.name(r)] = f"({strong:z.2f}, {weak:z.2f})"
    lines.append(line)
table(pd.DataFrame(lines))

# %% tags=["hide-input"]
fig, axes = plt.subplots(1, 3, figsize=(7.2, 2.9), sharey=True)
heights = np.array([-2.2, 2.2])
for ax, panel in zip(axes, (0, 0.25, 0.6), strict=True):
    for sign, style in CLASSES.items():
        ax.scatter(*points[signs == sign].T, s=9, linewidths=0.5, alpha=0.6, **style)
    for exponent, style in NORMS.items():
        drawn = fits[panel, exponent]
        w1, w2 = drawn.coef_[0]
        boundary = -(drawn.intercept_ + w2 * heights) / w1
        ax.plot(boundary, heights, label=f"{norm_label(exponent)} norm", **style | {"marker": ""})
    ax.set(xlim=(-2.6, 2.6), ylim=(-2.2, 2.2), xlabel="$x_1$", aspect="equal")
    ax.set_title(rf"$\varepsilon = {panel}$")
axes[0].set_ylabel("$x_2$")
fig.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=3)
show(
    fig,
    "soft-margin",
    alt="""Two overlapping clouds and three boundaries, at three radii. The boundaries fan out with
    no attacker, and stand upright under the strongest.""",
    caption=r"""A strong attack makes the norms agree. Each line is the boundary of a linear
    classifier that is trained against an $\ell_\infty$ attack of radius $\varepsilon$, with a
    penalty on one norm of its weights. With no attack, the $\ell_1$ classifier uses only the more
    informative feature, $x_1$, and the other two also use $x_2$. The strongest attack can move
    $x_2$ by more than half the distance between its two class means, and all three drop it.""",
)

# %% [markdown]
# The objective is convex, so gradient descent with shrinking steps finds its minimum. Here it is
# for $r = 2$ and $p = \infty$, beside the solver in `rb`, this book's package.

# %%
eps = 0.25
loss_weight = 0.05  # C
w = np.zeros(2)
b = 0.0
for step in range(1, 20_001):
    scores = signs * (points @ w + b) - eps * np.abs(w).sum()
    short = scores < 1  # only these examples have a loss
    loss_gradient = eps * short.sum() * np.sign(w) - signs[short] @ points[short]
    w -= (w + loss_weight * loss_gradient) / step
    b += loss_weight * signs[short].sum() / step

estimator = rb.RobustLinearClassifier(eps=eps, p=inf, r=2, C=loss_weight).fit(points, signs)
print("by hand:", w.round(2), " estimator:", estimator.coef_[0].round(2))

# %% [markdown]
# `RobustLinearClassifier` is much faster, and works like any scikit-learn classifier. Its method
# `score` gives the *clean accuracy*, on inputs as they are. Its `robust_score` is the *robust
# accuracy*, the share of inputs that stay correct under every allowed attack, which it computes
# exactly.
#
# ### More classes, and features with a range
#
# With more than two classes, each class gets its own weights and intercept, and the highest score
# wins. An example's hinge loss is then measured against whichever wrong class the attacker can
# bring closest to winning. [An exercise](#ex-many-classes) works out that worst case.
#
# Some features have a range that no attacker can leave. A pixel, say, cannot be darker than black.
# For an $\ell_\infty$ attack you can give that range as `box`, and
# [chapter 12](12_real_images.ipynb) has the mathematics.
#
# Here we use ten classes and a box, on scikit-learn's small images of digits, collected by Ethem
# Alpaydin and Cenk Kaynak. We train on 200 of them, and test on the rest.

# %%
from sklearn.datasets import load_digits

images, written = load_digits(return_X_y=True)
images = images / 16  # pixels from 0 to 1
for attacker, box in [("with no box", None), ("in the box", (0, 1))]:
    ten = rb.RobustLinearClassifier(eps=0.1, box=box).fit(images[:200], written[:200])
    clean = ten.score(images[200:], written[200:])
    robust = ten.robust_score(images[200:], written[200:])
    print(f"{attacker}: {clean:.0%} clean, {robust:.0%} robust")

# %% [markdown]
# Without the box, both training and testing face images that cannot exist, and the robust accuracy
# is lower.
#
# ## Comparing norms without fooling yourself
#
# To measure accuracy on a real table we *cross-validate*. We split the rows into $k$ parts, called
# *folds*, and test on each fold a model that was trained on the others. Three things can go wrong.
#
# **The comparison can be unfair.** Since $\|w\|_\infty \le \|w\|_2 \le \|w\|_1$, the same $C$ means
# a mild penalty for one norm and a harsh one for another. So we tune $C$ separately for each norm
# and radius. With few rows, the value that scores best is often just the luckiest, so we keep a
# default value unless another is clearly better on rows set aside from the training folds.
#
# **The test rows can leak into training.** Everything that is learned from data must come from the
# training rows alone, including $C$, the scaling of the features and the values that replace
# missing entries. [An exercise](#ex-leak) shows the cost of forgetting this. A row can also leak
# through a duplicate of itself, so duplicates go in the same fold.
#
# **The confidence interval can be too narrow.** Any two of the $k$ models share most of their
# training rows, so their accuracies are not independent. If $v$ is the sample variance of the $k$
# accuracies, we follow Nadeau and Bengio (2003), and estimate the variance of their mean by
#
# $$
# \Big( \frac1k + \frac1{k - 1} \Big) v \tag{9.2}
# $$
#
# in place of $v / k$. This rule of thumb about doubles the variance, and
# [another exercise](#ex-coverage) tests it.
#
# Our example is the Wisconsin diagnostic breast-cancer table, made by William Wolberg, Nick Street
# and Olvi Mangasarian, from the UCI repository. Each row describes the cell nuclei in one biopsy. A
# column such as “worst radius” measures the nuclei, not the attack. Think of the attacker as
# measurement error at its worst.

# %%
if file is None:
    cancer = load_breast_cancer(as_frame=True)
    diagnoses = pd.Series(cancer.target_names[cancer.target], name="diagnosis")
    data = Table(cancer.data, diagnoses, [])
else:
    layout = {"header": header, "decimal": decimal, "encoding": encoding, "sheet": sheet}
    data = read_table(file, label=label, ignore=ignore, classes=classes, missing=missing, **layout)
print(f"{len(data.labels)} rows")

# %% [markdown]
# `compare_norms` cross-validates each norm at each radius, with these three precautions.

# %%
settings = {"p": p, "radii": radii, "standardize": standardize, "C": C, "folds": folds}
study = compare_norms(
    data.features, data.labels, seed=seed, jobs=jobs, progress=progress, missing=missing, **settings
)
print(f"{study.plan.folds} folds, at ε =", ", ".join(f"{radius:g}" for radius in study.plan.radii))

# %% [markdown]
# ## The table

# %% tags=["hide-input"]
say(findings.describe(data, study))
for caution in findings.cautions(data, study).values():
    say(f"> **Warning.** {findings.literal(caution)}")

# %% [markdown]
# ## Accuracy under attack
#
# Each classifier is trained and tested at the same radius ε.

# %% tags=["hide-input"]
say(findings.method(study))

# %% [markdown]
# Here is the robust accuracy of each norm in per cent, with its 95% interval.

# %%
table(findings.accuracies(study, "robust"))

# %% tags=["hide-input"]
drawing = page.accuracy_figure(study)
drawing["caption"] = f"""The cross-validated accuracy of linear classifiers that keep their weights
    small in one of three norms, against the radius ε of the attack. {drawing["caption"]}"""
show(name="own-table", **drawing)

# %% [markdown]
# ## Does the norm matter?
#
# Two norms can differ even if their bands overlap. The norms are tested on the same rows, so the
# difference between two of them is known more precisely than either accuracy. We average each
# difference over the radii above zero, so that we cannot pick the radius that looks best. We widen
# the three intervals, so that with 95% confidence all contain their true differences.
#
# We call two norms *alike* if the interval lies within 3 percentage points of zero. Their
# difference *matters* if the interval excludes zero and its far end is beyond 3 points. Otherwise
# the data *cannot tell*. The advice below also names a radius, but only you know how large an error
# is realistic for your data.


# %%
def print_differences(study):
    for pair in study.leads.itertuples():
        difference = Estimate(pair.lead, pair.low, pair.high, study.plan.folds)
        names = f"{findings.name(pair.first)} minus {findings.name(pair.second)}"
        print(f"{names}: {difference:.1f} points, {judge_difference(difference)}")
    print("verdict:", study.verdict)


print_differences(study)

# %% tags=["hide-input"]
drawing = page.leads_figure(study)
drawing["caption"] = f"""Does the norm matter for this table? Each bar is the interval for the
    difference between two norms in accuracy under attack: “A over B” is A's accuracy minus B's.
    {drawing["caption"]}"""
show(name="own-leads", **drawing)
say(findings.answer(study))
say(findings.advice(study))

# %% [markdown]
# ## What each norm relies on
#
# Equally accurate classifiers can use different columns. We measure a column's *share* of a
# classifier as the size of its weight times its standard deviation, divided by the total over all
# columns. The table counts how many columns make up 90% of that total, and names the largest.

# %%
say(f"At ε = {study.plan.middle:g}:")
table(findings.reliance(data, study))

# %% [markdown]
# ## When should it matter?
#
# The breast-cancer table has about twenty rows for each feature. In
# [chapter 6](06_price_of_implicit_bias.ipynb), the norm mattered most when there were fewer rows
# than features. So let us make such a table, in which four features out of 300 decide the class.
# Setting $C = \infty$ allows no score below 1, as in that chapter. Here is the robust accuracy in
# per cent, which an attack can push below chance.

# %%
wide = np.random.default_rng(0).normal(size=(100, 300))
outcome = np.where(wide[:, :4].sum(axis=1) > 0, "yes", "no")
contrast = compare_norms(wide, outcome, radii=[0, 0.05], C=inf)
table(findings.accuracies(contrast, "robust"))

# %% [markdown]
# Now the same rule finds that the norm matters, though no norm clearly beats a constant guess under
# attack.

# %%
print_differences(contrast)

# %% tags=["hide-input"]
say(findings.answer(contrast))

# %% [markdown]
# ## The units are part of the threat
#
# Our attacker may move all features by the same $\varepsilon$. That is natural for pixels, but a
# table's columns have different units. So far we have *standardized* them, which measures
# $\varepsilon$ in standard deviations. What if we do not? Call a column *narrow* if its standard
# deviation is less than $\varepsilon$. The attacker can change such a column by more than it
# naturally varies, so the classifier should ignore it.

# %%
raw, diagnosis = load_breast_cancer(return_X_y=True, as_frame=True)
spread = raw.std(ddof=0)
narrow = spread < 0.2
readings = {"in the table's units": raw, "in standard deviations": (raw - raw.mean()) / spread}

shares = {}
used = {}
for reading, features in readings.items():
    weights = rb.RobustLinearClassifier(eps=0.2).fit(features, diagnosis).coef_[0]
    effect = np.abs(weights) * features.std(ddof=0)
    shares[reading] = 100 * effect / effect.sum()
    used[reading] = np.count_nonzero(effect[narrow])
    print(f"ε = 0.2 {reading}: {used[reading]} of the {narrow.sum()} narrow columns are used")

# %% tags=["hide-input"]
fig, ax = plt.subplots(figsize=(6.0, 2.8))
squares = CLASSES[-1] | {"marker": "s", "facecolor": "none", "linewidths": 0.7, "s": 36}
for units, style in zip(readings, (CLASSES[1] | {"s": 10}, squares), strict=True):
    ax.scatter(spread, shares[units], label=f"ε = 0.2 {units}", **style)
ax.axvline(0.2, color=GREY, linestyle=":")
ax.set(xscale="log", xlabel="standard deviation of the column, in the table's units")
ax.set_ylabel("the column's share (%)")
fig.legend(loc="outside lower center", ncols=2)
in_units, in_deviations = used.values()
show(
    fig,
    "own-units",
    alt="Each column's share of the model against its spread, for two readings of the radius.",
    caption=f"""The units of ε decide which columns a robust classifier can use. Each column of
    the breast-cancer table has two marks, one for each choice of units. A mark's height is how much
    that classifier relies on the column. The {narrow.sum()} columns left of the dotted line have a
    standard deviation below 0.2 in their own units. If ε is in those units, the classifier uses
    {in_units} of them. If ε is in standard deviations, it uses {in_deviations}.""",
)

# %% [markdown]
# The two classifiers defend against different attackers. Without standardizing, the attacker
# depends on which units somebody happened to choose. If you know how far each feature can really be
# off, divide each column by that amount, do not standardize, and take $\varepsilon = 1$.
#
# ## Your own model
#
# For networks, we compare *contestants*, each of which is a model with an optimizer. After a fixed
# number of steps, one may win just because it trains faster. So we stop every run at the same
# training loss. The function `robust_training` minimizes
#
# $$
# L = \sum_{i=1}^m e^{-s_i}, \tag{9.3}
# $$
#
# where $s_i$ is the score of example $i$ after an attack that takes gradient steps on the input
# ([chapter 7](07_sign_gd_networks.ipynb)). For a network with one output, the score is the label
# times the output. With one output for each class, it is the true class's output minus
# $\log \sum_j e^{f_j}$, over the other outputs $f_j$, which is a smooth version of their maximum.
# We stop at $L \le 1$, since one negative score would make $L$ exceed 1. Each step uses the whole
# training set; the manual also has
# [a loop with minibatches](../book/reference/api/nn.md#the-usual-training-loop).
#
# **You need only change the next two cells.** The first holds the data, the attacker and when to
# stop. We use the digits 0, 1 and 2 from above, and train on very few images, since that is where
# the optimizer matters most.

# %%
import torch
from sklearn.datasets import load_digits

pixels, digits = load_digits(n_class=3, return_X_y=True)
x = torch.tensor(pixels / 16)
y = torch.tensor(digits)  # class indices, or ±1 for a model with one output
threat = {"eps": 0.1, "box": (0, 1)}  # no box, if your inputs have no fixed range
m = 12  # training examples in a run
goal = 1.0  # the training loss at which it stops
most_steps = 100  # it also stops after this many steps
print(f"{len(x)} examples of shape {tuple(x.shape[1:])}, in {len(y.unique())} classes")

# %% [markdown]
# The second cell lists the contestants. Each has a name, a function that makes a new model, and one
# that makes its optimizer. The others are compared with the first. `SteepestDescent` with `r=2` is
# GD. We *normalize* its steps to a fixed length, so that it does not slow down as the loss falls.

# %%
from functools import partial

from robustbias.nn import SteepestDescent


def small_network():
    hidden = torch.nn.Linear(64, 32, dtype=torch.float64)
    output = torch.nn.Linear(32, 3, dtype=torch.float64)
    return torch.nn.Sequential(hidden, torch.nn.ReLU(), output)


contestants = [  # "sign" is sign descent, which steps along the sign of the gradient
    ("GD", small_network, partial(SteepestDescent, lr=0.2, r=2, normalized=True)),
    ("sign", small_network, partial(SteepestDescent, lr=0.005, r=inf, normalized=True)),
    ("Adam", small_network, partial(torch.optim.Adam, lr=0.02)),
]
print("contestants:", ", ".join(name for name, _, _ in contestants))

# %% [markdown]
# ### One run
#
# We split the examples into a pool to train from, a validation set for choosing step sizes, and a
# test set.

# %%
from robustbias.nn import evaluate, robust_training

order = torch.randperm(len(x), generator=torch.Generator().manual_seed(0))
pool, validation, test = order.tensor_split(3)
if m > len(pool):
    raise ValueError(f"m is {m}, but the pool has only {len(pool)} examples")
if len({name for name, _, _ in contestants}) < len(contestants):
    raise ValueError("give each contestant a name of its own")
print(f"pool: {len(pool)}, validation: {len(validation)}, test: {len(test)}")

# %% [markdown]
# Training can reach the goal, run out of steps, diverge, or get stuck, as when the gradient is
# zero.


# %%
def train_to_goal(model, optimizer, rows):
    """How the training ended, and after how many steps."""
    training = robust_training(model, optimizer, x[rows], y[rows], **threat)
    for step in range(most_steps + 1):
        try:
            scores = next(training)
        except FloatingPointError:
            if step == 0:  # an error this early means that the data do not suit the model
                raise
            return "diverged", step
        except RuntimeError:
            if step <= 1:  # torch's own, from the first pass forwards or backwards
                raise
            return "stuck", step
        if torch.exp(-scores).sum() <= goal:
            return "reached", step
    return "out of steps", most_steps


# %% [markdown]
# A run's random *seed* draws its training set and its first weights, so on one seed all contestants
# see the same examples. If the run reaches the goal, `evaluate` attacks it more strongly than
# training did. A still better attack may exist, so the true robust accuracy can be lower. A run
# that misses the goal gets no accuracy, since it would not be comparable.


# %%
def run(contestant, seed, factor, held_out):
    """Train with the step size times `factor`, and measure on the rows `held_out`, in per cent."""
    name, make_model, make_optimizer = contestant
    torch.manual_seed(seed)
    rows = pool[torch.randperm(len(pool))[:m]]
    model = make_model().to(x.dtype)
    optimizer = make_optimizer(model.parameters())
    for group in optimizer.param_groups:
        group["lr"] *= factor

    ending, steps = train_to_goal(model, optimizer, rows)
    result = {"name": name, "seed": seed, "ending": ending, "steps": steps, "robust": np.nan}
    if ending == "reached":
        found = evaluate(model, x[held_out], y[held_out], steps=20, starts=2, **threat)
        result["clean"] = 100 * found.clean.double().mean().item()
        result["robust"] = 100 * found.strong.double().mean().item()
    return result


# %% [markdown]
# ### Equal care
#
# A contestant with a badly chosen step size loses for that reason alone. So each one also tries
# half and twice its step, on a seed that we will not use again, and keeps the one with the best
# robust accuracy on the validation set.

# %%
factors = {}
trials = []
for contestant in contestants:
    name = contestant[0]
    trial = {"contestant": name}
    accuracies = {}
    for factor in (1, 0.5, 2):  # a tie goes to the step as given
        tried = run(contestant, 0, factor, validation)
        trial[f"step × {factor}"] = tried["ending"]
        if tried["ending"] == "reached":
            accuracies[factor] = tried["robust"]
            trial[f"step × {factor}"] = f"{tried['robust']:.0f}%"
    factors[name] = max(accuracies, key=accuracies.get, default=1)
    trials.append(trial | {"kept": f"× {factors[name]}"})
table(pd.DataFrame(trials))

# %% [markdown]
# If half or twice the step won, a still smaller or larger one may be better. For a real study,
# change that contestant's `lr` until “step × 1” wins, and tune on more than one seed.
#
# ### The differences
#
# Now each contestant runs on five new seeds, and is measured on the test set. The steps and the
# accuracies, in per cent, are means over the runs that reached the goal.

# %%
seeds = range(1, 6)
results = []
for contestant, factor in zip(contestants, factors.values(), strict=True):
    results += [run(contestant, seed, factor, test) for seed in seeds]
runs = pd.DataFrame(results)

summary = []
for name, own in runs.groupby("name", sort=False):
    counts = own["ending"].value_counts()
    endings = ", ".join(f"{count} {ending}" for ending, count in counts.items())
    line = {"contestant": name, "runs": endings, "steps": "–", "clean": "–", "robust": "–"}
    reached = own[own["ending"] == "reached"]
    if len(reached) > 0:
        for column in ("steps", "clean", "robust"):
            line[column] = f"{reached[column].mean():.0f}"
    summary.append(line)
table(pd.DataFrame(summary))

# %% [markdown]
# **If runs diverge or get stuck, lower that contestant's `lr`.** If they run out of steps, raise
# `most_steps` or `goal` until nearly all arrive.
#
# Last, we subtract the first contestant's robust accuracy from each of the others', seed by seed,
# and judge the differences as we did for the norms.

# %%
baseline, *others = factors
advantages = {}
for name in others:
    pairs = differences(runs, "robust", name, baseline, by="name").dropna()
    counted = f"both reached the goal on {len(pairs)} of {len(seeds)} seeds"
    if len(pairs) < 2:
        print(f"{name} minus {baseline}: not measured; {counted}")
    else:
        advantages[name] = estimate(pairs, together=len(others))
        verdict = judge_difference(advantages[name])
        print(f"{name} minus {baseline}: {advantages[name]:.1f} points, {verdict}")
        print(f"  {counted}")

# %% [markdown]
# Each difference uses only the seeds on which both contestants reached the goal, so it may describe
# only the easy training sets. Five seeds are often too few to tell. Take twenty before you rely on
# a difference. Even then, the interval does not allow for the luck of the test set, which all the
# runs share.

# %% [markdown]
# **What to remember.**
#
# - The robust hinge loss gives a convex problem for any table. If the radius is too large, its
#   solution is to give up.
# - $\varepsilon$ has units. Choosing how to scale the columns is choosing the attacker.
# - Tune each contestant separately, keep the tuning away from the test rows, and compare on the
#   same data.
# - Compare networks at equal training loss, and say which runs never reached it.
# - “Alike” and “cannot tell” are different answers. The first needs a short confidence interval.

# %% [markdown]
# ## Exercises

# %% [markdown]
# <a id="ex-units-of-c"></a>
# **Exercise (the units of C).** Every feature is multiplied by $c > 0$. How must $\varepsilon$ and
# $C$ change for (9.1) to give the same predictions? What does that mean for a table in millimetres
# that is converted to metres and fitted with $C = 1$ both times?

# %% [markdown]
# **Hint.** Find the $w$ and $\varepsilon$ that leave every score $s_i$ as it was. Then see what has
# happened to the penalty.

# %% [markdown]
# **Solution.** Replace $\varepsilon$ by $c \varepsilon$ and $w$ by $w / c$, and every score stays
# as it was. The penalty is divided by $c^2$, so dividing $C$ by $c^2$ scales the whole objective
# and keeps its minimizer. Going to metres has $c = 10^{-3}$, and would need $C = 10^6$. Keeping
# $C = 1$ makes the penalty a million times as strong. This is why `compare_norms` searches over $C$
# relative to one over the features' median variance.

# %% [markdown]
# <a id="ex-many-classes"></a>
# **Exercise (more classes).** With several classes, the estimator answers the class $j$ with the
# largest $f_j(x) = \langle w_j, x \rangle + b_j$. When is an example of class $y$ robust? Is it
# right to subtract $\varepsilon \|w_y\|_{p^*}$ from its own score, and add
# $\varepsilon \|w_j\|_{p^*}$ to each of the others?

# %% [markdown]
# **Hint.** Take one wrong class at a time. The difference $f_y - f_j$ is itself a linear
# classifier.

# %% [markdown]
# **Solution.** The attacker wins if it raises any one $f_j$ to $f_y$, and $f_y - f_j$ is linear. So
# by [the worst-case formula](01_adversarial_examples.ipynb#cell-id=thm-worst-case) the example is
# robust exactly when, for every $j \ne y$,
#
# $$
# f_y(x) - f_j(x) > \varepsilon \|w_y - w_j\|_{p^*}.
# $$
#
# That is what `robust_score` computes. By the triangle inequality, an example that passes the
# question's test is robust too. But that test is too strict, because it lets the attacker make one
# change to lower $f_y$ and a different one to raise $f_j$.

# %% [markdown]
# <a id="ex-leak"></a>
# **Exercise (a leak).** Draw 60 rows of 1,000 features of pure noise, with labels that have nothing
# to do with them. Keep the ten features that best match the labels, then cross-validate. Compare
# with choosing the ten inside each fold. Fill in `two_accuracies`, with the estimator's default
# settings and five folds.

# %% [markdown]
# **Hint.** scikit-learn's `SelectKBest` keeps the features. Inside a pipeline, `cross_val_score`
# fits it afresh in each fold.


# %% tags=["stub"]
def two_accuracies(features, labels):
    """Cross-validated accuracy, from 0 to 1, with ten features chosen beforehand, then in folds."""
    raise NotImplementedError


# %% tags=["check", "hide-input"]
def check_leak():
    labels = np.tile([1, -1], 30)
    tables = np.random.default_rng(1).normal(size=(3, 60, 1000))
    leaky, honest = np.mean([two_accuracies(junk, labels) for junk in tables], axis=0)
    assert 0.7 < leaky <= 1, "on noise, features chosen from all the rows should look good."
    assert honest < 0.65, "on noise the second should be near 0.5. Does the choice see test rows?"
    tables[0, :, 500:503] += 2 * labels[:, None]
    _, found = two_accuracies(tables[0], labels)
    assert found > 0.8, "the second should be high when three features do carry the label."
    _, found = two_accuracies(tables[1] + 0.15 * labels[:, None], labels)  # all help a little
    assert found < 0.9, "the second seems to use more than ten features."


check_answer(check_leak)

# %% [markdown]
# **Solution.** No method can do better than 50% on new rows. But among a thousand features some
# lean towards these 60 labels by chance, and that includes the labels of the test rows.

# %% tags=["solution"]
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline


def two_accuracies(features, labels):
    """Cross-validated accuracy, from 0 to 1, with ten features chosen beforehand, then in folds."""
    select = SelectKBest(k=10)
    classifier = rb.RobustLinearClassifier()
    leaky = cross_val_score(classifier, select.fit_transform(features, labels), labels)
    honest = cross_val_score(make_pipeline(select, classifier), features, labels)
    return leaky.mean(), honest.mean()


check_answer(check_leak)
coin = np.tile([1, -1], 30)
noise_tables = np.random.default_rng(0).normal(size=(10, 60, 1000))
before, inside = np.mean([two_accuracies(junk, coin) for junk in noise_tables], axis=0)
say(f"Over ten tables, chosen beforehand: {before:.0%}. Chosen inside the folds: {inside:.0%}.")

# %% [markdown]
# <a id="ex-coverage"></a>
# **Exercise (do the intervals cover?).** On pure noise the true accuracy is exactly one half. Draw
# many tables of 100 rows and 5 features, and cross-validate the classifier $w = \sum_i y_i x_i$
# with ten folds. How often does the 95% interval contain one half, with $v / k$ and with (9.2)?
# Fill in `coverage`, and give it the accuracies of your folds.

# %% [markdown]
# **Hint.** An interval is the mean, plus or minus the square root of the variance times a quantile
# of Student's $t$ with $k - 1$ degrees of freedom. See `scipy.stats.t.ppf`.


# %% tags=["stub"]
def coverage(by_fold):
    """From a row of k accuracies for each table, the shares that cover 1/2: plain, corrected."""
    raise NotImplementedError


# %% tags=["check", "hide-input"]
def check_coverage():
    # Three folds with v = 0.0025. By hand, the two half-widths are 0.124 and 0.196.
    means = 0.5 + np.array([0, 0.115, -0.15, 0.19, -0.21])
    plain, corrected = coverage(means[:, None] + [-0.05, 0, 0.05])
    assert np.isclose(plain, 0.4), "the plain share is off. Use Student's t, and ddof=1 for v."
    assert np.isclose(corrected, 0.8), "the corrected share is off. Take k from the array's shape."


check_answer(check_coverage)

# %% [markdown]
# **Solution.** If two rows happen to have similar $y_i x_i$, each helps to classify the other, so
# the folds err together. The plain interval does not know that.

# %% tags=["solution"]
from scipy import stats


def coverage(by_fold):
    """From a row of k accuracies for each table, the shares that cover 1/2: plain, corrected."""
    k = by_fold.shape[1]
    v = by_fold.var(axis=1, ddof=1)
    miss = np.abs(by_fold.mean(axis=1) - 0.5)
    quantile = stats.t.ppf(0.975, k - 1)
    plain = miss <= quantile * np.sqrt(v / k)
    corrected = miss <= quantile * np.sqrt(v / k + v / (k - 1))
    return plain.mean(), corrected.mean()


check_answer(check_coverage)
Z = np.random.default_rng(0).normal(size=(4000, 10, 10, 5))  # table, fold, row, feature of y·x
fold_sums = Z.sum(axis=2, keepdims=True)
trained = fold_sums.sum(axis=1, keepdims=True) - fold_sums  # each fold's w, from the other folds
right = (Z * trained).sum(axis=3) > 0
plain, corrected = coverage(right.mean(axis=2))
say(f"The plain interval covers {plain:.0%} of the time, and the corrected one {corrected:.0%}.")
