# ---
# jupyter:
#   jupytext:
#     cell_metadata_filter: tags,-all
#     formats: ipynb,py:percent
#     notebook_metadata_filter: -kernelspec,-jupytext.text_representation
# ---

# %% [markdown]
# # A primer on capacity
#
# When does a classifier that fits its training set also do well on new data? It does when its
# *class*, the set of classifiers it was chosen from, could *not* have fitted random labels.
# Rademacher complexity measures this, and for linear classifiers it depends on which norm of the
# weights we limit.

# %% [markdown]
# **In this chapter.**
#
# - **It answers:** how the VC dimension and Rademacher complexity measure the size of a class, and
#   what they guarantee.
# - **It assumes:** $\ell_p$ norms, and Jensen's inequality for the proofs. If you know Rademacher
#   bounds, go on to [chapter 3](03_worst_case_rademacher.ipynb).
# - **It takes:** about 30 minutes, and an hour more with the proofs.

# %% tags=["parameters"]
seed = 0  # of every random draw
repeats = 60  # independent samples behind each average
largest_count = 7  # every labelling is tried for up to this many points
sample_sizes = [100, 400, 1600, 6400]  # values of m at which the bound is tested
delta = 0.05  # the bound may fail on this share of samples

# %% tags=["hide-input"]
import itertools

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.special import ndtr
from scipy.stats import binom, binomtest

import robustbias as rb
from robustbias import theory
from robustbias.intervals import estimate
from robustbias.publish import (
    CLASSES,
    GREY,
    NORMS,
    check_answer,
    check_parameters,
    claim,
    holds,
    in_words,
    norm_label,
    show,
    table,
    use_style,
    written_for,
)

check_parameters(
    seed=(seed, 0, 99_999),
    repeats=(repeats, 10, 1000),
    largest_count=(largest_count, 6, 12),
    sample_sizes=(sample_sizes, 20, 100_000, 2),
    delta=(delta, 1e-6, 0.25),
)
written_for(
    globals(), seed=0, repeats=60, largest_count=7, sample_sizes=[100, 400, 1600, 6400], delta=0.05
)
use_style()
BLUE, RED = NORMS[2]["color"], NORMS[1]["color"]

# %% [markdown]
# ## Two ways to be wrong
#
# A learner sees $m$ independent examples $(x_i, y_i)$ with labels $\pm1$, and picks a classifier
# $\hat w$ from a class $\mathcal{H}$. We care about its **risk** $R(\hat w)$, the probability of an
# error on a new example. If $R_{\mathcal{H}}$ is the lowest risk in the class, then
#
# $$
# R(\hat w) = \underbrace{R_{\mathcal{H}}}_{\text{approximation}}
# + \underbrace{R(\hat w) - R_{\mathcal{H}}}_{\text{estimation}}.
# $$
#
# The *approximation error* is large when the class holds no good classifier. The *estimation error*
# is large when the sample is too small to tell us which classifier is good.
#
# To watch both, take 40 Gaussian features, and label each input by the sign of
# $\langle w^\star, x\rangle$. The hidden vector $w^\star$ is called the **teacher**. We give it the
# weights $w^\star_j = 1/j$, so that each feature matters less than the one before. Class number $k$
# holds the linear classifiers that use only the first $k$ features. We fit each class to 60
# examples by least squares, and average over many such training sets, or *samples*. The table shows
# three classes, with the best in the middle.

# %%
teacher = 1 / np.arange(1, 41)


def risk(w):
    """On Gaussian inputs, the risk of w is its angle to the teacher, divided by π."""
    cosine = w @ teacher[: len(w)] / np.linalg.norm(w) / np.linalg.norm(teacher)
    return np.arccos(min(cosine, 1)) / np.pi


ks = np.arange(1, len(teacher) + 1)
least_risk = np.array([risk(teacher[:k]) for k in ks])  # the approximation error

rng = np.random.default_rng([seed, 1])
fits = []
for _ in range(repeats):
    X = rng.standard_normal((60, len(teacher)))
    y = np.sign(X @ teacher)
    for k in ks:
        w = np.linalg.lstsq(X[:, :k], y)[0]
        wrong = y * (X[:, :k] @ w) <= 0
        fits.append({"k": k, "training": 100 * wrong.mean(), "risk": 100 * risk(w)})

by_class = pd.DataFrame(fits).groupby("k")
training_error = {k: estimate(part.training) for k, part in by_class}
true_risk = {k: estimate(part.risk) for k, part in by_class}
best_k = by_class.risk.mean().idxmin()

rows = [[k, training_error[k].mean, true_risk[k].mean] for k in sorted({1, best_k, 40})]
table(pd.DataFrame(rows, columns=["features, $k$", "training error (%)", "risk (%)"]))

# %% [markdown]
# <a id="fig-nested-classes"></a>

# %% tags=["hide-input"]
fig, ax = plt.subplots(figsize=(6.4, 3.3))
ax.plot(ks, 100 * least_risk, color=GREY, linestyle=":", label="lowest risk in the class")
for estimates, colour, dash, label in [
    (true_risk, BLUE, "-", "risk of the fitted classifier"),
    (training_error, RED, "--", "its training error"),
]:
    band = pd.DataFrame(estimates.values())
    ax.plot(ks, band["mean"], color=colour, linestyle=dash, label=label)
    ax.fill_between(ks, band.low, band.high, color=colour, alpha=0.25, linewidth=0)
mean_risk = [found.mean for found in true_risk.values()]
ax.fill_between(ks, 0, 100 * least_risk, color="#e2e2e2", linewidth=0, zorder=0.6)
ax.fill_between(ks, 100 * least_risk, mean_risk, color=BLUE, alpha=0.1, linewidth=0)
ax.text(1.6, 2, "approximation error", color=GREY)
ax.text(23, 11, "estimation error", color=BLUE)
ax.set(xlabel="features in the class, $k$", ylabel="error (%)", xlim=(1, 40), ylim=(0, None))
fig.legend(loc="outside upper center", ncols=3)
show(
    fig,
    "nested-classes",
    alt="""Error against the number of features. The lowest risk and the training error fall,
    while the risk of the fitted classifier falls and then rises.""",
    caption=f"""With 60 training examples, a linear classifier does best on new data when it uses
    {best_k} of the 40 features. Smaller classes hold no good classifier, and in larger ones the
    learner fails to find it. Bands are 95% confidence intervals over {repeats} independent training
    sets.""",
)

# %% [markdown]
# The largest class contains the teacher itself and fits its training set almost perfectly, yet its
# risk is high. To choose a class well, we need a measure of its size, or **capacity**.
#
# ## Counting labellings
#
# One measure counts the ways in which a class can label $m$ given points. A *halfspace* through the
# origin predicts the sign of $\langle w, x\rangle$, and it *realizes* the labels $y_i$ if every
# $y_i \langle w, x_i\rangle$ is positive.
#
# Any labels on $x_1 = (1, 0)$ and $x_2 = (0, 1)$ are realized by $w = (y_1, y_2)$. Now add the
# point $x_3 = x_1 + x_2$. If the first two points get the same label, the third must get it too, so
# two of the eight labellings are impossible.

# %% tags=["hide-input"]
points = np.array([[1, 0], [0, 1], [1, 1]])
fig, axes = plt.subplots(2, 4, figsize=(6.4, 3.4))
edges = np.array([-1.4, 1.4])
labellings = np.array([[1, 1, 1], [1, -1, 1], [1, -1, -1], [1, 1, -1]])
for ax, labels in zip(axes.flat, np.vstack([labellings, -labellings]), strict=True):
    if labels[0] == labels[1] != labels[2]:
        ax.text(0, -0.8, "impossible", color=RED, ha="center")
    else:
        normal = 2 * labels[:2] + labels[2]
        heights = normal[0] * edges + normal[1] * edges[:, None]
        ax.contourf(edges, edges, heights, levels=[0, 99], colors=[BLUE], alpha=0.15)
        ax.contour(edges, edges, heights, levels=[0], colors=[BLUE])
    for label, style in CLASSES.items():
        ax.scatter(*points[labels == label].T, s=45, zorder=3, **style)
    ax.plot(0, 0, "+", color=GREY, markersize=8)
    ax.set(xlim=edges, ylim=edges, xticks=[], yticks=[], aspect="equal")
    ax.spines[:].set(visible=True, color="#cccccc")
show(
    fig,
    "three-points",
    alt="""Eight labellings of three points in the plane. Six are split by a line through the
    origin, and two are marked impossible.""",
    caption="""Halfspaces through the origin (the cross) realize six of the eight labellings of
    three points: $x_1$ (right), $x_2$ (top) and their sum (top right). Filled points are labelled
    +1, and the shaded side is predicted +1.""",
)

# %% [markdown]
# <a id="def-shattering"></a>
# **Definition (shattering and VC dimension).** A class *shatters* $m$ points if it realizes all
# $2^m$ labellings of them. Its *VC dimension*, after Vapnik and Chervonenkis, is the size of the
# largest set that it shatters.

# %% [markdown]
# On points that a class shatters, a perfect fit is no evidence of anything: it would have been
# perfect whatever the labels. For halfspaces the count is known exactly, if the points are in
# *general position*. In $d$ dimensions, this means that any $d$ or fewer of them are linearly
# independent, as Gaussian points are.

# %% [markdown]
# <a id="thm-cover"></a>
# **Theorem (Cover's count).** Halfspaces through the origin of $\mathbb{R}^d$ have VC dimension
# $d$. On $m$ points in general position, the number of labellings that they realize is
#
# $$
# C(m, d) = 2 \sum_{k=0}^{d-1} \binom{m-1}{k}. \tag{2.1}
# $$

# %% [markdown]
# **Proof.** *The VC dimension.* If $d$ points are linearly independent, the equations
# $\langle w, x_i\rangle = y_i$ have a solution for all labels. Any $d + 1$ points satisfy
# $\sum_i a_i x_i = 0$ for some $a \ne 0$. Take $y_i = \operatorname{sgn} a_i$ wherever $a_i \ne 0$.
# A $w$ that realized these labels would make $\sum_i a_i \langle w, x_i\rangle$ both positive and
# zero.
#
# *The count.* A single point gets two labellings, and so do any points in one dimension:
# $C(1, d) = C(m, 1) = 2$. For $d \ge 2$, add a point $x$ to $m$ others. The vectors $w$ that
# realize a given labelling of the old points form an open convex set (an intersection of open
# halfspaces). If this set meets the hyperplane $\langle w, x\rangle = 0$, it has members on both
# sides, and the labelling extends to $x$ in two ways. If not, it lies on one side, and the
# labelling extends in one way.
#
# So the count grows by one for each labelling that some $w$ orthogonal to $x$ realizes. Such a $w$
# sees only the projections of the old points onto the hyperplane orthogonal to $x$. These are in
# general position in $d - 1$ dimensions. Hence
#
# $$
# C(m+1, d) = C(m, d) + C(m, d-1).
# $$
#
# By Pascal's rule, $\binom{m}{k} = \binom{m-1}{k} + \binom{m-1}{k-1}$, formula (2.1) obeys the same
# recursion, and it has the same starting values.

# %% [markdown]
# We check the formula on a few Gaussian points. For every labelling, a solver for linear
# inequalities looks for a $w$ that realizes it.

# %%
rng = np.random.default_rng([seed, 2])
dimensions = range(1, 6)
shapes = itertools.product(range(1, largest_count + 1), dimensions)
samples = {shape: rng.standard_normal(shape) for shape in shapes}
counts = {shape: theory.count_labellings(X) for shape, X in samples.items()}

by_shape = pd.Series(counts).unstack().add_prefix("$d$ = ")
table(by_shape.reset_index(names="$m$"))

# %% [markdown]
# We compare these counts with the theorem.

# %%
matches_formula = [count == theory.cover_count(m, d) for (m, d), count in counts.items()]
shattered = [theory.shatters(samples[d, d]) for d in dimensions]
one_more_shattered = [theory.shatters(samples[d + 1, d]) for d in dimensions]
cover_verdict = holds(all(matches_formula) and all(shattered) and not any(one_more_shattered))

print(f"counts equal to (2.1):  {sum(matches_formula)} of {len(matches_formula)}")
print(f"d points shattered:     {sum(shattered)} of {len(dimensions)}")
print(f"d + 1 points shattered: {sum(one_more_shattered)} of {len(dimensions)}")
print("verdict:", in_words(cover_verdict, kind="theorem"))

# %% tags=["hide-input"]
claim(
    "vc-halfspaces",
    title="Cover's formula counts the labellings that a hyperplane can make",
    kind="theorem",
    background=True,
    seeds=1,
    statement="""Cover's formula counts exactly the ways in which a hyperplane through the origin
    can label points in general position. Every labelling is possible only if there are no
    more points than dimensions.""",
    source="Vapnik and Chervonenkis; Cover",
    paper="a theorem.",
    measured=f"""on up to {largest_count} Gaussian points in up to 5 dimensions, the count by linear
    programming equals the formula in {sum(matches_formula)} of {len(matches_formula)} cases. In
    $d$ dimensions, $d$ points are shattered in {sum(shattered)} of 5 cases, and $d + 1$ points in
    {sum(one_more_shattered)}.""",
    result=f"the count is exact in {sum(matches_formula)} of {len(matches_formula)} cases",
    rule="Checked if every count is exact, and $d$ points are shattered where $d + 1$ are not.",
    verdict=cover_verdict,
    expected="reproduced",
)

# %% [markdown]
# For larger samples we draw labellings at random. The share that halfspaces realize should be close
# to $C(m, d)/2^m$.

# %%
share, share_interval = {}, {}
for d in (4, 20):
    for m in range(d, 7 * d // 2, d // 2):
        random_labels = rng.choice([-1, 1], (repeats, m))
        realized = sum(theory.separable(rng.standard_normal((m, d)), y) for y in random_labels)
        share[m, d] = realized / repeats
        share_interval[m, d] = binomtest(realized, repeats).proportion_ci()

rows = [[m, 100 * share[m, 20], 100 * theory.cover_count(m, 20) / 2**m] for m in range(20, 70, 10)]
table(pd.DataFrame(rows, columns=["$m$", "realized, $d$ = 20 (%)", "predicted (%)"]), digits=0)

# %% [markdown]
# <a id="fig-cover-curve"></a>


# %% tags=["hide-input"]
def draw_cover_curve():
    fig, ax = plt.subplots(figsize=(6.4, 3.1))
    for d, style in [(4, NORMS[1]), (20, NORMS[2]), (400, {"color": GREY, "linestyle": ":"})]:
        ms = np.arange(1, 4 * d + 1, 1 + d // 100)
        shares = [100 * (theory.cover_count(m, d) / 2**m) for m in ms.tolist()]
        ax.plot(ms / d, shares, style["linestyle"], color=style["color"], label=f"$d = {d}$")
    for (m, d), (low, high) in share_interval.items():
        style = NORMS[1] if d == 4 else NORMS[2]
        place = m / d + (0.02 if d == 4 else -0.02)  # so that the two do not overlap
        ax.vlines(place, 100 * low, 100 * high, color=style["color"], linewidth=1)
        ax.plot(place, 100 * share[m, d], **style)
    ax.set(xlabel="points per dimension, $m/d$", ylabel="labellings realized (%)", xlim=(0, 4))
    ax.legend()
    return fig


show(
    draw_cover_curve(),
    "cover-curve",
    alt="""The share of labellings realized, against points per dimension. Three curves fall from
    all to none and cross one half at two points per dimension.""",
    caption=f"""In high dimension $d$, halfspaces realize almost every labelling until the number
    of points nears $2d$, and almost none beyond that. Curves are Cover's formula.
    Markers are measured on {repeats} random problems each, with 95% confidence intervals.""",
)

# %% [markdown]
# Counting has a weakness. This book mostly has fewer examples than features, and then halfspaces
# realize every labelling. Yet some linear classifiers do well on such data. We need a measure that
# also notices how large the weights must be to fit the labels.
#
# ## Fitting random signs
#
# Give each example a random sign $\sigma_i = \pm 1$ by tossing a fair coin, and ask how well the
# class can match these signs. There is nothing to learn in them, so any success is overfitting.
# From here on, $f(x, y)$ denotes a classifier's **score**, such as $y\langle w, x\rangle$, which is
# positive when it is right.

# %% [markdown]
# <a id="def-rademacher"></a>
# **Definition (Rademacher complexity).** Let $\mathcal{F}$ be a class of real-valued scores
# $f(x, y)$. On a sample of $m$ examples, its *Rademacher complexity* is
#
# $$
# \mathfrak{R}(\mathcal{F}) = \mathbb{E}_\sigma \sup_{f \in \mathcal{F}}
# \frac{1}{m} \sum_{i=1}^m \sigma_i f(x_i, y_i),
# $$
#
# where the $\sigma_i$ are independent and uniform on $\{-1, 1\}$. We write $\mathfrak{R}_r$ for the
# complexity of the linear scores $y\langle w, x\rangle$ with $\|w\|_r \le 1$.

# %% [markdown]
# For linear scores, chapter 1 gives the supremum. The largest value of $\langle w, u\rangle$ on the
# unit ball $\|w\|_r \le 1$ is the **dual norm** $\|u\|_{r^*}$, where $1/r + 1/r^* = 1$. The labels
# drop out, because $\sigma_i y_i$ is again a random sign. So
#
# $$
# \mathfrak{R}_r = \mathbb{E}_\sigma \Big\| \frac{1}{m} \sum_i \sigma_i x_i \Big\|_{r^*}.
# \tag{2.2}
# $$
#
# In words: add up the examples with random signs, and see how long their mean is. A ball of weights
# with radius $W$ has $W$ times this complexity.
#
# For $x_1 = (1, 0)$ and $x_2 = (0, 1)$, that mean is always one of $(\pm\frac12, \pm\frac12)$, so
# $\mathfrak{R}_2 = 1/\sqrt2$ and $\mathfrak{R}_1 = 1/2$. With ten examples, we let NumPy list every
# choice of signs.

# %%
X = np.random.default_rng([seed, 3]).standard_normal((10, 2))
signs = np.array(list(itertools.product([-1, 1], repeat=len(X))))
u = signs @ X / len(X)  # one row for each choice of signs
best_fit = np.linalg.norm(u, axis=1)  # the best w of unit length points along u

print(f"by equation (2.2): {best_fit.mean():.4f}")
print(f"by the package:    {rb.rademacher(X, r=2).value:.4f}")

# %% tags=["hide-input"]
fig, axes = plt.subplots(1, 3, figsize=(7.2, 2.6), width_ratios=[1, 1, 1.25])
ranked = np.flatnonzero(signs[:, 0] == 1)  # the other half are their mirror images
ranked = ranked[np.argsort(best_fit[ranked])]
edges = 1.15 * np.abs(X).max() * np.array([-1, 1])
for ax, choice, title in [(axes[0], ranked[-1], "luckiest"), (axes[1], ranked[256], "typical")]:
    heights = u[choice, 0] * edges + u[choice, 1] * edges[:, None]
    ax.contourf(edges, edges, heights, levels=[0, 99], colors=[BLUE], alpha=0.15)
    ax.contour(edges, edges, heights, levels=[0], colors=[BLUE])
    for label, style in CLASSES.items():
        ax.scatter(*X[signs[choice] == label].T, s=25, zorder=3, **style)
    ax.set(title=f"{title} signs: fit {best_fit[choice]:.2f}", aspect="equal", xlabel="feature 1")
axes[0].set_ylabel("feature 2")
axes[2].hist(best_fit, bins=20, color="#bbbbbb")
axes[2].axvline(best_fit.mean(), color=BLUE)
axes[2].set(xlabel="best fit", ylabel="choices of signs")
axes[2].set_title(rf"overall mean: $\mathfrak{{R}}_2$ = {best_fit.mean():.2f}")
show(
    fig,
    "random-signs",
    alt="""Ten points under two choices of signs, each with its best halfspace, and a histogram of
    the best fit over all choices.""",
    caption=r"""Rademacher complexity measures how well a class fits random signs. Left and middle:
    ten points with the signs that are easiest to fit, and with typical signs (filled is +1). The
    fit is the mean of $\sigma_i \langle w, x_i\rangle$, taking every label to be +1. The line is
    the boundary of the unit $w$ with the highest fit. Right: the complexity is the best fit,
    averaged over all
    choices of signs.""",
)

# %% [markdown]
# The $\ell_1$ ball lies inside the $\ell_2$ ball, so its complexity cannot be higher. Both have
# simple bounds.

# %% [markdown]
# <a id="thm-rademacher-balls"></a>
# **Theorem (complexity of norm balls).** For any $x_1, \dots, x_m \in \mathbb{R}^d$,
#
# $$
# \mathfrak{R}_2 \le \frac{B_2}{\sqrt{m}}, \quad
# \mathfrak{R}_1 \le B_\infty \sqrt{\frac{2 \log 2d}{m}}, \tag{2.3}
# $$
#
# where $B_2 = \max_i \|x_i\|_2$ and $B_\infty = \max_i \|x_i\|_\infty$.

# %% [markdown]
# **Proof.** Let $v = \sum_i \sigma_i x_i$. By (2.2), $m\mathfrak{R}_2 = \mathbb{E}\|v\|_2$ and
# $m\mathfrak{R}_1 = \mathbb{E}\|v\|_\infty$.
#
# *The $\ell_2$ ball.* Since $\mathbb{E}\,\sigma_i\sigma_j = 0$ for $i \ne j$, the cross terms of
# $\|v\|_2^2$ vanish on average. With Jensen's inequality,
#
# $$
# (\mathbb{E}\|v\|_2)^2 \le \mathbb{E}\|v\|_2^2 = \sum_i \|x_i\|_2^2,
# $$
#
# which is at most $m B_2^2$.
#
# *The $\ell_1$ ball.* Write $B$ for $B_\infty$, which we may take to be positive, and let
# $\lambda > 0$. Comparing Taylor series shows that $\cosh t \le e^{t^2/2}$. The signs are
# independent, so for each coordinate $j$,
#
# $$
# \mathbb{E}\, e^{\pm\lambda v_j} = \prod_i \cosh(\lambda x_{ij}) \le e^{\lambda^2 m B^2/2}.
# $$
#
# Now $\|v\|_\infty$ is the largest of the $2d$ numbers $\pm v_j$. Use Jensen's inequality, and then
# bound the largest of $2d$ exponentials by their sum:
#
# $$
# e^{\lambda \mathbb{E}\|v\|_\infty} \le \mathbb{E}\, e^{\lambda \|v\|_\infty}
# \le 2d\, e^{\lambda^2 m B^2/2}.
# $$
#
# Taking logarithms gives $\mathbb{E}\|v\|_\infty \le \log(2d)/\lambda + \lambda m B^2/2$. At
# $\lambda = \sqrt{2\log(2d)/m}\,/B$, the right side is $B\sqrt{2m\log 2d}$.

# %% [markdown]
# We compare the balls on 100 examples with random $\pm 1$ features.


# %%
def ball(X, r):
    """The complexity of the unit ℓr ball on X, the package's bound, and formula (2.3)."""
    m, d = X.shape
    if r == 2:
        formula = np.linalg.norm(X, axis=1).max() / np.sqrt(m)
    else:
        formula = np.abs(X).max() * np.sqrt(2 * np.log(2 * d) / m)
    value, stderr = rb.rademacher(X, r=r, seed=seed, pairs=300)  # 300 draws of σ, each with −σ
    bound = theory.rademacher_bound(X, r=r)
    return {"r": r, "d": d, "value": value, "stderr": stderr, "bound": bound, "formula": formula}


rng = np.random.default_rng([seed, 4])
ds = 4 ** np.arange(7)
growing = pd.DataFrame(ball(rng.choice([-1, 1], (100, d)), r) for r in (2, 1) for d in ds)

by_norm = growing.pivot(index="d", columns="r", values="value")
table(by_norm.rename(columns=lambda r: f"{norm_label(r)} ball").reset_index(names="$d$"), digits=2)

# %% [markdown]
# <a id="fig-ball-complexity"></a>

# %% tags=["hide-input"]
fig, ax = plt.subplots(figsize=(6.4, 3))
for exponent, line in growing.groupby("r"):
    style = NORMS[exponent]
    ax.errorbar(ds, line.value, 2 * line.stderr, **style | {"linestyle": ""})
    ax.plot(ds, line.bound, **style | {"marker": ""})
    ax.text(1.25 * ds[-1], line.bound.max(), f"{norm_label(exponent)} ball", color=style["color"])
ax.set(xscale="log", yscale="log", xlabel="features, $d$", ylabel="Rademacher complexity")
ax.set_xlim(right=4 * ds[-1])
show(
    fig,
    "ball-complexity",
    alt="""Complexity against dimension on logarithmic axes. It rises steadily for the l2 ball and
    flattens for the l1 ball, each just under its bound.""",
    caption=r"""On 100 examples with features ±1, the Rademacher complexity of the unit $\ell_2$
    ball grows like $\sqrt{d}$, and that of the $\ell_1$ ball only like $\sqrt{\log d}$. Markers are
    estimates from randomly drawn signs, and lines are the bounds (2.3).""",
)

# %% [markdown]
# The $\ell_2$ complexity grows here only because each new feature makes the examples longer. If we
# added features that are always zero, it would not change at all.
#
# We check the theorem on samples that are small enough to sum over all signs. Two of them make
# signs easy to fit. One has orthogonal examples. In the other, every choice of $\sigma$ is
# proportional to some feature's column, so that feature alone fits it.

# %%
patterns = np.array([(1, *rest) for rest in itertools.product([-1, 1], repeat=7)]).T
tight = pd.DataFrame([ball(3 * np.eye(8), r=2), ball(3 * patterns, r=1)])
gaussian = pd.DataFrame(ball(rng.standard_normal((9, 30)), r) for r in (2, 1))
balls = pd.concat([tight, growing, gaussian])
exact = balls[balls.stderr == 0]  # summed over all signs, with no sampling error

below_bound = exact.value <= exact.bound + 1e-9
equals_formula = np.isclose(balls.bound, balls.formula, rtol=1e-9, atol=0)
balls_verdict = holds(below_bound.all() and equals_formula.all())

print(f"exact values within the bound: {below_bound.sum()} of {len(exact)}")
print(f"bounds equal to (2.3):         {equals_formula.sum()} of {len(balls)}")
print("verdict:", in_words(balls_verdict, kind="theorem"))

# %% tags=["hide-input"]
reached = tight.value / tight.bound
claim(
    "rademacher-balls",
    title="A limit on the norm limits how well classifiers fit random signs",
    kind="theorem",
    seeds=1,
    statement="""How well linear classifiers of limited norm can fit random signs is bounded by the
    size of the examples over the square root of their number.""",
    source="the paper's Appendix B",
    paper=r"a theorem, for the $\ell_2$ and $\ell_1$ balls.",
    measured=rf"""on two samples built to fit signs well, the exact complexity is {reached[0]:.0%}
    of the bound for $\ell_2$, and {reached[1]:.0%} for $\ell_1$. The package's bound is (2.3) in
    {equals_formula.sum()} of {len(balls)} cases.""",
    result=f"both bounds hold, and examples reach {reached[0]:.0%} and {reached[1]:.0%} of them",
    rule="""Checked if no complexity that is summed exactly exceeds its bound, and every bound
    equals (2.3), to within 10⁻⁹.""",
    verdict=balls_verdict,
    expected="reproduced",
)

# %% [markdown]
# ## From complexity to risk
#
# Shrinking $w$ lowers the complexity but changes no prediction. So a guarantee about new data needs
# a loss that also penalizes a small positive score $s$. The **ramp loss** of width $\rho$ is 1 for
# a negative score, and falls linearly to 0 as the score rises to $\rho$:
#
# $$
# \phi(s) = \min\big(1, \max(0, 1 - s/\rho)\big).
# $$
#
# Write $\hat\Phi(f)$ for the mean ramp loss on the training sample, and $\Phi(f)$ for its mean on
# new examples, the *ramp risk*. Every error has a ramp loss of 1, so the risk is at most the ramp
# risk.

# %% [markdown]
# <a id="thm-generalization"></a>
# **Theorem (the generalization bound).** Fix a class of scores $\mathcal{F}$, a width $\rho > 0$
# and $\delta \in (0, 1)$. Then draw $m$ examples independently. With probability at least
# $1 - \delta$, every $f \in \mathcal{F}$ satisfies
#
# $$
# \Phi(f) \le \hat\Phi(f) + \frac{2}{\rho}\,\mathfrak{R}(\mathcal{F}) + 3t, \tag{2.4}
# $$
#
# where $t = \sqrt{\log(2/\delta)/(2m)}$.

# %% [markdown]
# So the *generalization gap*, $\Phi - \hat\Phi$, is bounded by a complexity term plus a *confidence
# term*, $3t$, which allows for an unlucky sample. The bound covers *every* classifier in the class,
# even one picked after seeing the data. It is Theorem 5.8 of
# [Mohri et al. (2018)](https://cs.nyu.edu/~mohri/mlbook/), from which we also quote two tools. The
# first says that a quantity stays near its mean if no single example affects it much. The second
# says that a gently sloping loss cannot add much complexity.

# %% [markdown]
# <a id="lem-mcdiarmid"></a>
# **Lemma (McDiarmid's inequality).** Let $D$ be a function of $m$ independent examples, which
# changes by at most $b/m$ when any one of them is replaced. For every $t > 0$,
#
# $$
# \Pr\big[D > \mathbb{E}D + bt\big] \le e^{-2mt^2}.
# $$
#
# With $t$ as in (2.4), the right side is $\delta/2$.

# %% [markdown]
# <a id="lem-contraction"></a>
# **Lemma (Talagrand's contraction).** Suppose that $|\phi(a) - \phi(b)| \le |a - b|/\rho$ for all
# $a$ and $b$. Then on any sample, the losses $\phi(f(x, y))$ form a class $\phi \circ \mathcal{F}$
# with $\mathfrak{R}(\phi \circ \mathcal{F}) \le \mathfrak{R}(\mathcal{F})/\rho$.

# %% [markdown]
# **Proof (of the generalization bound).** The idea is to compare our sample with a second one,
# because the difference between two samples behaves like a fit to random signs.
#
# Let $G = \sup_f [\Phi(f) - \hat\Phi(f)]$ be the widest gap in the class, and let
# $Q = \mathfrak{R}(\phi \circ \mathcal{F})$. Both depend on the sample, and we assume that they are
# measurable, so that their expectations are defined. Write $\phi_i(f)$ for the loss of $f$ on
# example $i$.
#
# *Step 1: a second sample.* Draw $m$ more examples in the same way, independently of the first,
# with losses $\phi_i'(f)$. Then $\Phi(f)$ is the expectation of $\frac1m \sum_i \phi_i'(f)$. A
# supremum of expectations is at most the expectation of the supremum, so
#
# $$
# \mathbb{E}\,G \le \mathbb{E} \sup_f \frac1m \sum_i \big[\phi_i'(f) - \phi_i(f)\big].
# $$
#
# *Step 2: signs appear.* Fix signs $\sigma$, and swap example $i$ between the two samples wherever
# $\sigma_i = -1$. That multiplies term $i$ by $\sigma_i$, for all $f$ at once. The $2m$ examples
# are independent and identically distributed, so no swap changes the expectation, and we may take
# $\sigma$ to be random. A supremum of a sum is at most the sum of the suprema, so
#
# $$
# \begin{aligned}
# \mathbb{E}\,G &\le \mathbb{E} \sup_f \frac1m \sum_i \sigma_i \phi_i'(f) \\
# &\quad + \mathbb{E} \sup_f \frac1m \sum_i (-\sigma_i)\, \phi_i(f).
# \end{aligned}
# $$
#
# Since $-\sigma$ is as likely as $\sigma$, each term is $\mathbb{E}\,Q$. Hence
#
# $$
# \mathbb{E}\,G \le 2\,\mathbb{E}\,Q. \tag{2.5}
# $$
#
# *Step 3: from the mean to our sample.* Replace one example. For every $f$ and $\sigma$, that moves
# $\hat\Phi(f)$ and $\frac1m \sum_i \sigma_i \phi_i(f)$ by at most $1/m$. A supremum over $f$
# cannot move further than its terms do, and nor can a mean over $\sigma$. So $G$ and $Q$ each
# move by at most $1/m$, and $D = G - 2Q$ by at most $3/m$. By (2.5), $\mathbb{E}D \le 0$. Now
# [McDiarmid's inequality](#lem-mcdiarmid) gives $G \le 2Q + 3t$, except with probability
# $\delta/2$.
#
# *Step 4: from losses to scores.* The slope of $\phi$ is at most $1/\rho$ in size, so
# [contraction](#lem-contraction) gives $Q \le \mathfrak{R}(\mathcal{F})/\rho$. This proves (2.4),
# even with $\delta/2$ as the chance of failure. A later proof spends the other half.

# %% [markdown]
# **Pitfall (fix the class first).** The class and the width $\rho$ must be fixed before we see the
# data. To choose among $n$ classes afterwards, apply the bound to each with $\delta/n$ in place of
# $\delta$.

# %% [markdown]
# ### The bound beside the gap
#
# How close is the bound to the real gap? Take the unit $\ell_2$ ball with $\rho = 1$, and 100
# Gaussian features, of which only the first says anything about the label. We follow two
# classifiers. The *learner* takes the mean of the vectors $z_i = y_i x_i$ as its weights, scaled to
# unit length. The *overfitter* aims for a wide gap, not a low loss. It fits the sample using only
# the 99 noise features.

# %%
d, shift = 100, 2.5


def draw(m, rng):
    """The rows z = y x of a sample. The first feature has mean `shift`, and the rest mean 0."""
    return rng.standard_normal((m, d)) + shift * np.eye(d)[0]


def unit(v):
    return v / (np.linalg.norm(v) or 1)


def ramp_on_sample(w, Z):
    return np.clip(1 - Z @ w, 0, 1).mean()


def ramp_risk(w):
    """Exact, because a unit w has Gaussian scores, and φ(s) = max(1 − s, 0) − max(−s, 0)."""
    t = np.array([1, 0]) - shift * w[0]
    # For a standard normal g, the mean of max(t − g, 0) is t P(g ≤ t) plus g's density at t.
    hinges = t * ndtr(t) + np.exp(-(t**2) / 2) / np.sqrt(2 * np.pi)  # ndtr(t) is P(g ≤ t)
    return hinges[0] - hinges[1]


def learner(Z):
    return unit(Z.mean(axis=0))


def overfitter(Z):
    noise = Z.copy()
    noise[:, 0] = 0
    w = unit(noise.mean(axis=0))
    for step in range(1, 21):  # gradient descent on the ramp loss, keeping w of length 1
        scores = noise @ w
        on_the_slope = (scores > 0) & (scores < 1)
        downhill = on_the_slope @ noise
        tangent = downhill - (downhill @ w) * w  # the part that turns w
        w = unit(w + 0.5 / np.sqrt(step) * unit(tangent))
    return w


Z = draw(200, np.random.default_rng([seed, 10]))
for name, w in [("learner", learner(Z)), ("overfitter", overfitter(Z))]:
    print(f"{name:10}: training loss {ramp_on_sample(w, Z):.2f}, ramp risk {ramp_risk(w):.2f}")

# %% [markdown]
# The overfitter's training loss is far too optimistic. On many samples, we now compare the wider of
# the two gaps with the gap that (2.4) allows.


# %%
def gaps(Z, seed):
    complexity = rb.rademacher(Z, r=2, seed=seed, pairs=20).value
    allowed = theory.generalization_bound(0, complexity, m=len(Z), delta=delta)
    learned = learner(Z)
    return {
        "m": len(Z),
        "gap": max(ramp_risk(w) - ramp_on_sample(w, Z) for w in (learned, overfitter(Z))),
        "allowed": allowed,
        "risk": ramp_risk(learned),
        "bound": ramp_on_sample(learned, Z) + allowed,
    }


rng = np.random.default_rng([seed, 5])
runs = pd.DataFrame(gaps(draw(m, rng), seed + i) for m in sample_sizes for i in range(repeats))
runs["held"] = runs.gap <= runs.allowed
means = runs.groupby("m").mean()
times_held = runs.groupby("m").held.sum()

rows = [[m, means.gap[m], means.allowed[m], f"{times_held[m]} of {repeats}"] for m in sample_sizes]
table(pd.DataFrame(rows, columns=["$m$", "gap found", "gap allowed", "bound held"]), digits=2)


# %% tags=["hide-input"]
def draw_bound_and_gap():
    fig, (left, right) = plt.subplots(1, 2, sharey=True, figsize=(7.2, 3.3))
    limits = min(0.015, 0.7 * means.gap.min()), max(4, 1.5 * means.bound.max())
    corner = {"color": GREY, "ha": "right", "va": "top"}
    for ax, upper, lower, labels in [
        (left, "allowed", "gap", ["gap allowed by (2.4)", "widest gap found"]),
        (right, "bound", "risk", ["bound (2.4)", "ramp risk"]),
    ]:
        ax.axhspan(1, 100, color="#eeeeee", zorder=0)
        ax.text(0.98, 0.95, "above 1, a bound is useless", transform=ax.transAxes, **corner)
        ax.plot(means[upper], color="black", linestyle="--", label=labels[0])
        ax.plot(means[lower], **NORMS[2], label=labels[1])
        by_size = runs.groupby("m")[lower]
        ax.fill_between(means.index, by_size.min(), by_size.max(), color=BLUE, alpha=0.2, lw=0)
        ax.set(xscale="log", yscale="log", xlabel="examples, $m$", ylim=limits)
    left.set(title="the whole class", ylabel="gap (left), ramp risk (right)")
    right.set(title="the learner")
    left.legend(loc="lower left")
    right.legend(loc="center left")
    return fig


# %% tags=["hide-input"]
last = means.iloc[-1]
show(
    draw_bound_and_gap(),
    "bound-and-gap",
    alt="""Two panels with logarithmic axes, against the number of examples. Left, the gap allowed
    and the widest gap found. Right, the bound on the learner's risk and its true risk.""",
    caption=rf"""The generalization bound holds, with room to spare. Left: the widest gap that we
    found between training loss and ramp risk in the unit $\ell_2$ ball, and the gap that (2.4)
    allows. Right: with {sample_sizes[-1]:,} examples, the learner's ramp risk is {last.risk:.2f}
    and its bound is {last.bound:.2f}. Bands span all {repeats} samples of each size.""",
)

# %% [markdown]
# The bound is loose even for the overfitter, and looser still for the learner. We will therefore
# use such bounds to compare classes, and not to predict a risk.
#
# Two extreme classes show why the bound needs both terms.
#
# - The *memorizer* class holds all functions with scores in $[0, \rho]$. Suppose that no input ever
#   repeats. The best fit scores $\rho$ where $\sigma_i = 1$ and 0 elsewhere, so the complexity is
#   $\rho/2$. One member scores $\rho$ on the sample and 0 everywhere else. Its gap of 1 equals the
#   complexity term of (2.4), so the factor 2 cannot be lowered.
# - A class of one classifier, whose loss is a fair *coin* toss, has complexity 0, since the signs
#   average to zero. Its gap is due to
#   chance alone, and the confidence term must cover it.


# %%
def deviation(m, chance):
    """The t of (2.4), for δ = chance."""
    return np.sqrt(np.log(2 / chance) / (2 * m))


m, rho = 1000, 0.5
cases = []
for chance in sorted({delta, 1e-3, 1e-9}):
    lucky_loss = binom.ppf(chance, m, 0.5) / m  # a share `chance` of the samples get this low
    memorizer = {"loss": 0, "complexity": rho / 2, "risk": 1}
    coin = {"loss": lucky_loss, "complexity": 0, "risk": 0.5}
    for case in (memorizer, coin):
        loss, complexity = case["loss"], case["complexity"]
        bound = theory.generalization_bound(loss, complexity, m=m, rho=rho, delta=chance)
        formula = loss + 2 * complexity / rho + 3 * deviation(m, chance)  # (2.4)
        cases.append({"risk": case["risk"], "bound": bound, "formula": formula})
extremes = pd.DataFrame(cases)

covered = extremes.risk <= extremes.bound
matches = np.isclose(extremes.bound, extremes.formula, rtol=0, atol=1e-9)
gap_verdict = holds(covered.all() and matches.all() and means.held.min() >= 1 - delta)

print(f"extreme cases within the bound: {covered.sum()} of {len(extremes)}")
print(f"bounds equal to (2.4):          {matches.sum()} of {len(extremes)}")
print(f"bound held, at the worst size:  {times_held.min()} of {repeats}")
print("verdict:", in_words(gap_verdict, kind="theorem"))

# %% tags=["hide-input"]
claim(
    "rademacher-bounds-gap",
    title="Rademacher complexity limits the gap between training and test",
    kind="theorem",
    seeds=repeats,
    statement="""With high probability, no classifier in a class does worse on new data than on its
    sample by more than a term for the class's Rademacher complexity plus a confidence term.""",
    source="the paper's Theorem 2.1, at ε = 0",
    paper="a theorem.",
    measured=f"""the bound holds in {covered.sum()} of {len(extremes)} extreme cases whose gap is
    known exactly, and at δ = {delta:g} on {runs.held.sum()} of {len(runs)} Gaussian samples. With
    {sample_sizes[-1]:,} examples it allows a gap of {last.allowed:.2f}, and the widest gap that we
    find averages {last.gap:.2f}.""",
    result=f"it held on {runs.held.sum()} of {len(runs)} samples and {covered.sum()} exact cases",
    rule="""Checked if the bound holds in every exact case, and in at least 1 − δ of the samples
    of each size. In the exact cases the package's bound must also equal (2.4) as written here, to
    within 10⁻⁹, because a bound that is too large would pass on every sample.""",
    tightened=True,
    verdict=gap_verdict,
    expected="reproduced",
)

# %% [markdown]
# ### Breaking an assumption
#
# The theorem needs independent examples. Suppose that 6,400 rows of data are really 50 examples,
# each copied 128 times. Every copy gets its own random sign, so the complexity is as low as for a
# large sample. But the overfitter has only 50 examples to fit, and its gap exceeds the bound.

# %%
Z = np.repeat(draw(50, np.random.default_rng([seed, 6])), 128, axis=0)
w = overfitter(Z)
complexity = rb.rademacher(Z, r=2, seed=seed, pairs=100).value

print(f"gap allowed: {theory.generalization_bound(0, complexity, m=len(Z)):.2f}")
print(f"gap found:   {ramp_risk(w) - ramp_on_sample(w, Z):.2f}")

# %% [markdown]
# ## The trade-off, with a guarantee
#
# The proof of (2.4) also turns Cover's count into a bound that needs no limit on the weights, but
# grows with the dimension instead. Here $\hat R(w)$ is the share of errors on the sample, and $t$
# is as in (2.4).

# %% [markdown]
# <a id="thm-vc-bound"></a>
# **Theorem (the VC bound).** Draw $m \ge d$ examples independently, with inputs that have a density
# on $\mathbb{R}^d$. With probability at least $1 - \delta$, every $w \ne 0$ satisfies
#
# $$
# R(w) \le \hat R(w) + \sqrt{\frac{2d \log(em/d)}{m}} + t. \tag{2.6}
# $$

# %% [markdown]
# **Proof.** Take the loss that is 1 for an error and 0 otherwise, and define $G$ and $Q$ as in the
# proof of (2.4). Its first three steps hold for any loss in $[0, 1]$. So (2.5) holds, and by
# [McDiarmid's inequality](#lem-mcdiarmid), $G \le \mathbb{E}\,G + t$ except with probability
# $\delta/2$. It remains to bound $2Q$.
#
# *There are few patterns of errors.* Cover's count ignores scores of exactly 0, so we deal with
# those first. The $z_i = y_i x_i$ are almost surely in general position. So a $w \ne 0$ scores
# exactly 0 on fewer than $d$ of them, which are linearly independent. A small change to $w$ makes
# those scores negative and keeps the other signs. So the losses of any $w$ are $(1 - b_i)/2$, where
# $b$ is one of the $C = C(m, d)$ labellings of the $z_i$ in [Cover's count](#thm-cover).
#
# *Few patterns cannot fit many signs.* The constant $\frac12$ adds nothing to a complexity, and the
# labellings come in pairs $\pm b$. So $2Q = \mathbb{E} \max_b |\frac1m \sum_i \sigma_i b_i|$. Form
# a data matrix whose $C/2$ columns are labellings, one from each pair. The $\ell_\infty$ norm in
# (2.2) picks the best column, so this matrix has $\mathfrak{R}_1 = 2Q$. Its entries are $\pm 1$, so
# (2.3) gives
# $2Q \le \sqrt{2 \log(C)/m}$.
#
# *The count is at most $(em/d)^d$.* By (2.1) and Pascal's rule,
# $C \le \sum_{k \le d} \binom{m}{k}$. As $d/m \le 1$,
#
# $$
# \Big(\frac dm\Big)^d C \le \sum_{k=0}^m \binom mk \Big(\frac dm\Big)^k
# = \Big(1 + \frac dm\Big)^m \le e^d.
# $$

# %% [markdown]
# For a learner that minimizes its training loss, each of our bounds limits the estimation error.

# %% [markdown]
# <a id="cor-excess-risk"></a>
# **Corollary (approximation plus estimation).** In the setting of (2.6), let $\hat w$ be a
# halfspace with the fewest training errors. With probability at least $1 - \delta$,
#
# $$
# R(\hat w) \le \inf_w R(w) + \sqrt{\frac{2d \log(em/d)}{m}} + 2t. \tag{2.7}
# $$
#
# In the setting of (2.4), let $\hat f$ have the least ramp loss on the sample. With probability at
# least $1 - \delta$,
#
# $$
# \Phi(\hat f) \le \inf_f \Phi(f) + \frac{2}{\rho}\,\mathfrak{R}(\mathcal{F}) + 4t. \tag{2.8}
# $$

# %% [markdown]
# **Proof.** Fix any $f$ in the class. One example moves $\hat\Phi(f)$ by at most $1/m$, so
# [McDiarmid's inequality](#lem-mcdiarmid) gives $\hat\Phi(f) \le \Phi(f) + t$, except with
# probability $\delta/2$. As its proof showed, (2.4) also fails with probability at most $\delta/2$.
# So with probability $1 - \delta$, we may put $\hat\Phi(\hat f) \le \hat\Phi(f) \le \Phi(f) + t$
# into (2.4). Letting $\Phi(f)$ fall to its infimum gives (2.8). The same steps turn (2.6) into
# (2.7).

# %% [markdown]
# More features in (2.7), or a larger class in (2.8), can lower the approximation error but raise
# the
# second term. Least squares showed a similar trade-off, which we
# [measured at the start](#fig-nested-classes).

# %% [markdown]
# **What to remember.**
#
# - Risk is approximation error plus estimation error. A larger class trades one for the other.
# - Halfspaces in $d$ dimensions have VC dimension $d$, which bounds their generalization gap by
#   about $\sqrt{d/m}$, up to a logarithm.
# - Rademacher complexity measures how well a class fits random signs, and it bounds the gap for the
#   whole class at once.
# - The complexity of an $\ell_2$ ball depends on its radius and on the lengths of the examples, and
#   not directly on $d$. For an $\ell_1$ ball, the bound replaces the length by the largest entry
#   times $\sqrt{2\log 2d}$.

# %% [markdown]
# ## Exercises

# %% [markdown]
# <a id="ex-cube-complexity"></a>
# **Exercise (the third ball).** Show that if every feature lies in $[-1, 1]$, then
# $\mathfrak{R}_\infty \le d/\sqrt{m}$. This is far above the bound on $\mathfrak{R}_1$. Is the
# $\ell_1$ ball therefore always the best class?

# %% [markdown]
# **Hint.** The dual of $\ell_\infty$ is $\ell_1$, so (2.2) splits into one term for each feature.
# For the second question, ask how large each ball must be to hold a given teacher.

# %% [markdown]
# **Solution.** By (2.2), $m\mathfrak{R}_\infty = \sum_j \mathbb{E}|\sum_i \sigma_i x_{ij}|$. Each
# of the $d$ terms is at most $\sqrt{m}$, by the $\ell_2$ bound in one dimension.
#
# No: the unit $\ell_1$ ball is simply the smallest of the three. To hold the teacher
# $(1, \dots, 1)$, the $\ell_1$, $\ell_2$ and $\ell_\infty$ balls need the radii $d$, $\sqrt{d}$ and
# $1$. Their bounds, times $\sqrt{m}$, are then $d\sqrt{2\log 2d}$, $d$ and $d$.

# %% [markdown]
# <a id="ex-general-position"></a>
# **Exercise (out of general position).** Put $m \ge 2$ Gaussian points in a plane through the
# origin of $\mathbb{R}^5$. How many labellings can halfspaces realize? Write your answer as
# `labellings_in_a_plane`.


# %% tags=["stub"]
def labellings_in_a_plane(m):
    """How many labellings of m points in a plane through the origin of R⁵ can be realized."""
    raise NotImplementedError


# %% tags=["check", "hide-input"]
def check_plane():
    rng = np.random.default_rng(0)
    for m in (2, 3, 4, 5):
        predicted = labellings_in_a_plane(m)
        flat = rng.standard_normal((m, 2)) @ rng.standard_normal((2, 5))
        counted = theory.count_labellings(flat)
        assert predicted <= counted, f"{m} points have fewer. Which part of w affects the scores?"
        assert predicted >= counted, f"{m} points have more. Remember that −w is a classifier too."


check_answer(check_plane)


# %% [markdown]
# **Solution.** Only the part of $w$ in the plane affects the scores, so the count is
# $C(m, 2) = 2m$, and not $C(m, 5)$. Capacity depends on the space that the data occupy.


# %% tags=["solution"]
def labellings_in_a_plane(m):
    return theory.cover_count(m, 2)


check_answer(check_plane)
print("six points in a plane:         ", labellings_in_a_plane(6))
print("six points in general position:", theory.cover_count(6, 5))

# %% [markdown]
# <a id="ex-sample-size"></a>
# **Exercise (how much data).** A classifier with $\|w\|_r \le 3$ has zero ramp loss on its sample,
# for $\rho = 1$ and $d$ features that are $\pm 1$. By (2.3) and (2.4), how many examples guarantee
# a given risk with probability 95%? Fill in `examples_needed`, and compare $r = 1$ with $r = 2$ for
# 1,000 features and a risk of 10%.


# %% tags=["stub"]
def examples_needed(r, d, target):
    """The m at which the bound on the risk falls to `target`, for r = 1 or 2."""
    raise NotImplementedError


# %% tags=["check", "hide-input"]
def check_examples():
    for r, d, target in [(1, 5, 0.5), (2, 5, 0.5), (1, 30, 0.9), (2, 12, 0.4)]:
        m = round(examples_needed(r, d, target))
        case = f"for r = {r}, d = {d} and a target of {target}"
        assert 1 <= m <= 100_000, f"{case}, the answer should be in the hundreds or thousands."
        complexity = 3 * theory.rademacher_bound(np.ones((m, d)), r=r)
        bound = theory.generalization_bound(0, complexity, m=m, delta=0.05)
        assert abs(bound / target - 1) < 0.002, f"{case}, your m gives a bound of {bound:.3f}."


check_answer(check_examples)


# %% [markdown]
# **Solution.** Both terms of the bound are a constant over $\sqrt{m}$. Add the two constants, and
# solve for $m$. On such features $B_\infty = 1$ and $B_2 = \sqrt{d}$, so the $\ell_2$ ball needs
# far more examples.


# %% tags=["solution"]
def examples_needed(r, d, target):
    unit_complexity = np.sqrt(2 * np.log(2 * d)) if r == 1 else np.sqrt(d)  # (2.3), times √m
    constant = 2 * 3 * unit_complexity + 3 * np.sqrt(np.log(2 / 0.05) / 2)  # (2.4), times √m
    return int(np.ceil((constant / target) ** 2))


check_answer(check_examples)
for r in (1, 2):
    print(f"r = {r}: about {round(examples_needed(r, 1000, 0.1), -3):,} examples")
