# ---
# jupyter:
#   jupytext:
#     cell_metadata_filter: tags,-all
#     formats: ipynb,py:percent
#     notebook_metadata_filter: -kernelspec,-jupytext.text_representation
# ---

# %% [markdown]
# # Steepest descent
#
# When many linear classifiers fit the training set, even after an attacker has moved the inputs,
# which one does an optimizer choose? Among those that fit with a fixed amount to spare, gradient
# descent heads for the smallest $\ell_2$ norm, coordinate descent for the smallest $\ell_1$ norm,
# and sign descent for the smallest $\ell_\infty$ norm. Nothing in the loss asks for this
# preference, which is called the optimizer's *implicit bias*.

# %% [markdown]
# **In this chapter.**
#
# - **It answers:** what gradient descent, coordinate descent and sign descent have in common, which
#   classifier each one converges to, and why.
# - **It assumes:** [chapter 1](01_adversarial_examples.ipynb).
# - **It takes:** about 40 minutes, without the exercises.

# %% tags=["parameters"]
m = 30  # examples in the Gaussian data set
d = 50  # features
steps = 200_000  # steps in each long run
seed = 0  # for the data and the random starts

# %% tags=["hide-input"]
from itertools import product
from math import ceil, floor, inf

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import robustbias as rb
from robustbias import datasets
from robustbias.publish import (
    GREY,
    NORMS,
    check_answer,
    check_parameters,
    claim,
    curve,
    holds,
    in_words,
    interactive,
    norm_label,
    show,
    slider_figure,
    table,
    use_style,
    written_for,
)

check_parameters(m=(m, 5, 200), d=(d, 5, 200), steps=(steps, 10_000, 10**7), seed=(seed, 0, 10**9))
written_for(globals(), m=30, d=50, steps=200000, seed=0)
use_style()
NAMES = {1: "CD", 2: "GD", inf: "sign descent"}

# %% [markdown]
# ## Which way is steepest?
#
# We have $m$ examples $x_i$ with labels $y_i = \pm 1$, and we write $z_i = y_i x_i$. The weights
# $w$ classify example $i$ correctly if its *score* $\langle w, z_i \rangle$ is positive. An
# attacker may move each input by up to a *radius* $\varepsilon$ in the $\ell_p$ norm.
#
# Chapter 1 showed that the worst attack lowers the score by $\varepsilon \|w\|_{p^*}$. Here
# $\ell_{p^*}$ is the *dual norm*, given by $1/p + 1/p^* = 1$, so $\ell_1$ and $\ell_\infty$ are
# dual to each other and $\ell_2$ is its own dual. What remains is the *robust score* $s_i$, and
# robust training minimizes the loss
#
# $$
# L(w) = \sum_{i=1}^m e^{-s_i(w)}, \quad
# s_i(w) = \langle w, z_i \rangle - \varepsilon \|w\|_{p^*}.
# $$
#
# A small step $u$ changes the loss by about $\langle u, g \rangle$, where $g$ is the gradient. The
# steepest step is the best of all steps of a given length, so it depends on how we measure length.

# %% [markdown]
# <a id="def-steepest-direction"></a>
# **Definition (steepest descent).** A *steepest direction* for the gradient $g$, in the $\ell_r$
# norm, is a vector
#
# $$
# u \in \operatorname*{argmin}_{\|u\|_r \le \|g\|_{r^*}} \langle u, g \rangle.
# $$
#
# *Steepest descent* repeats $w \leftarrow w + \eta u$, with a step size $\eta$. A *steepest flow*
# is the same with infinitely small steps. It is a path $w_t$, for $t \ge 0$, whose velocity
# $\dot w$ is a steepest direction. [Appendix B](B_technical_notes.ipynb#cell-id=def-flow) says what
# this means where $L$ has no gradient.

# %% [markdown]
# Here $r^*$ is dual to $r$. The length $\|g\|_{r^*}$ is a convention, chosen so that $r = 2$ gives
# the usual step $u = -g$. *Hölder's inequality* says that
# $|\langle u, g \rangle| \le \|u\|_r \|g\|_{r^*}$, and a steepest direction makes this an equality,
# just as the worst attack did in [chapter 1](01_adversarial_examples.ipynb#cell-id=thm-worst-case).
# Three norms give three familiar optimizers.
#
# | norm | the step moves | optimizer |
# | :-- | :-- | :-- |
# | $r = 1$ | only the weight with the steepest slope | coordinate descent (CD) |
# | $r = 2$ | every weight, in proportion to its slope | gradient descent (GD) |
# | $r = \infty$ | every weight, by the same amount | sign descent |
#
# Keep the two norms apart: $p$ belongs to the attacker and measures inputs, while $r$ belongs to
# the optimizer and measures weights. (Sign descent is usually written without the factor
# $\|g\|_{r^*}$, which changes the speed of the flow but not its path.)
#
# ## One example, three answers
#
# Train on the single example $z = (3, 2)$, against an $\ell_\infty$ attacker with
# $\varepsilon = 1$. For weights that are not negative, the attacker takes one unit off each
# feature, so $L(w) = \exp(-2w_1 - w_2)$. The negative gradient always points along $(2, 1)$. So
# from $w = 0$ each optimizer runs along a straight line: CD along $(1, 0)$, GD along $(2, 1)$, and
# sign descent along $(1, 1)$. In the code, `rb` is this book's package, `robustbias`.

# %%
downhill = np.array([2, 1])  # the direction of the negative gradient; NAMES maps r to a name
directions = {r: rb.steepest_direction(-downhill, r=r, normalized=True) for r in NAMES}
for r, u in directions.items():
    step = f"({u[0]:z.2f}, {u[1]:z.2f})"
    print(f"{NAMES[r]}: the unit step {step} raises the robust score by {downhill @ u:.2f}")

# %% tags=["hide-input"]
fig, axes = plt.subplots(1, 3, figsize=(7.2, 2.75), sharey=True)
around = np.linspace(0, 2 * np.pi, 161)
circle = np.column_stack([np.cos(around), np.sin(around)])
span = np.array([-1.25, 1.65])
for ax, (norm, style) in zip(axes, NORMS.items(), strict=True):
    tip = directions[norm]
    ball = circle / np.linalg.norm(circle, norm, axis=1, keepdims=True)
    ax.fill(*ball.T, facecolor=(style["color"], 0.15), edgecolor=style["color"])
    for level in range(-4, 5):
        ax.plot(span, level - 2 * span, color="#dddddd", linewidth=0.8, zorder=0)
    ax.plot(span, downhill @ tip - 2 * span, color=GREY, linestyle=":", linewidth=1.2)
    ax.annotate("", tip, (0, 0), arrowprops={"arrowstyle": "->", "shrinkA": 0, "shrinkB": 4})
    ax.scatter(*tip, color=style["color"], marker=style["marker"], zorder=3)
    ax.set(xlim=span, ylim=span, aspect="equal", xlabel="$w_1$", yticks=[-1, 0, 1])
    ax.set_title(f"{norm_label(norm)}: {NAMES[norm]}")
    ax.grid(False)
axes[0].set_ylabel("$w_2$")
show(
    fig,
    "steepest-directions",
    alt="""A diamond, a disc and a square over the same parallel lines. Arrows from the centre point
    to the right, to the upper right, and to the corner of the square.""",
    caption="""The steepest direction depends on the norm. The grey lines are contours of one loss,
    which falls towards the upper right. Each shaded ball holds the steps of length at most 1 in one
    norm, and the arrow is the step that reaches the lowest contour (dotted).""",
)

# %% [markdown]
# All three optimizers drive the loss to zero, yet they give three different classifiers. Each one
# finds the point of *its own* unit ball that has the largest robust score.
#
# Is that an accident of having one example and starting at zero? To find out, we write steepest
# descent for any data, against an $\ell_\infty$ attacker. It descends $\log L$, whose gradient
# points the same way as that of $L$ but does not shrink as the loss falls. That gradient is
# $\varepsilon \operatorname{sgn}(w) - Z^\top q$, where the matrix $Z$ has the rows $z_i$, and
# $q_i = e^{-s_i(w)}/L(w)$ is example $i$'s *share of the loss*.


# %%
def shares(Z, w):
    """Each example's share of the loss."""
    scores = Z @ w  # the attack lowers every score equally, so it cancels
    q = np.exp(scores.min() - scores)
    return q / q.sum()


def descend(Z, eps, r, w, eta, steps):
    path = [w]
    for _ in range(steps):
        g = eps * np.sign(w) - Z.T @ shares(Z, w)
        if r == 1:  # CD keeps only the largest entry
            g = g * (np.arange(len(g)) == np.abs(g).argmax())
        elif r == inf:  # sign descent keeps only the signs
            g = np.sign(g) * np.abs(g).sum()
        w = w - eta * g
        path.append(w)
    return np.array(path)


# %% [markdown]
# Let us add two more examples, and start from a bad guess. For comparison, `rb.max_margin` finds
# the point of each unit ball whose smallest robust score is largest. We give each direction as its
# angle to the $w_1$ axis.


# %%
def degrees(u, v):
    """The angle between two vectors."""
    cosine = u @ v / (np.linalg.norm(u) * np.linalg.norm(v))
    return np.degrees(np.arccos(min(1, cosine)))


examples = np.array([[3, 2], [2.5, 5], [5, 0.5]])
guess = np.array([-1.0, 1.5])
paths = {r: descend(examples, eps=1, r=r, w=guess, eta=0.005, steps=5000) for r in NAMES}
rays = {r: rb.max_margin(examples, [1, 1, 1], eps=1, r=r).w for r in NAMES}
for r, path in paths.items():
    ended, ideal = degrees(path[-1], [1, 0]), degrees(rays[r], [1, 0])
    print(f"{NAMES[r]} ends at {ended:.0f}°; the best point of its ball is at {ideal:.0f}°")

# %% tags=["hide-input"]
times = [0, 10, 20, 35, 50, 75, 100, 150, 200, 300, 500, 750, 1000, 2000, 3000, 5000]


def window(time):
    """The range of both axes: the view widens as the weights grow."""
    furthest = max(path[time].max() for path in paths.values())
    reach = round(max(2.5, 1.1 * furthest), 1)
    return [-max(1.3, 0.1 * reach), reach]


def so_far(time):
    drawn = np.unique(np.rint(np.geomspace(1, time + 1, 70)).astype(int) - 1)
    for r, path in paths.items():
        name = NAMES[r]
        yield curve(*path[drawn].T, look=NORMS[r], mode="lines", name=name, legendgroup=name)
        yield curve(*path[[time]].T, look=NORMS[r], showlegend=False, legendgroup=name)


def pale_ray(r):
    pale = {"line_width": 7, "opacity": 0.15, "showlegend": False}
    return curve(*np.outer(rays[r], [0, 200]), look={"color": NORMS[r]["color"]}, **pale)


# %% tags=["hide-input"]
axis = {"constrain": "domain", "zerolinecolor": "#bbbbbb"}
plot = slider_figure(
    {f"{t}": so_far(t) for t in times},
    prefix="step ",
    start="300",
    fixed=[pale_ray(r) for r in rays],
    views={f"{t}": {"xaxis": {"range": window(t)}, "yaxis": {"range": window(t)}} for t in times},
    hovermode=False,
    xaxis=axis | {"title": "w₁"},
    yaxis=axis | {"title": "w₂", "scaleanchor": "x"},
)

still, axes = plt.subplots(1, 2, figsize=(7.2, 3.6))
for ax, time in zip(axes, (300, times[-1]), strict=True):
    for norm, style in NORMS.items():
        ax.plot(*np.outer(rays[norm], [0, 200]), color=style["color"], linewidth=5, alpha=0.15)
        ax.plot(*paths[norm][: time + 1].T, **style, markevery=[-1], label=NAMES[norm])
    ax.set(xlim=window(time), ylim=window(time), aspect="equal", xlabel="$w_1$", ylabel="$w_2$")
    ax.set_title(f"after {time:,} steps")
axes[1].legend(loc="upper left")
interactive(
    plot,
    "descent-paths",
    still=still,
    alt="""Three paths leave one point in the plane of the weights, bend, and then run off along
    three different rays from the origin.""",
    caption="""CD, GD and sign descent start from the same weights and end up heading in three
    different directions. Each pale ray passes through the point of one optimizer's unit ball whose
    smallest robust score is largest. Drag the slider to the right, and watch each path line up with
    its ray as the view widens.""",
)

# %% [markdown]
# You can try this with examples of your own in
# [the playground](../book/playground.md#two-dimensions).
#
# ## The margin, and the theorem
#
# The weights grow without bound, but scaling them up changes no prediction. So we judge a
# classifier by its worst robust score, divided by the size of its weights.

# %% [markdown]
# <a id="def-robust-margin"></a>
# **Definition (robust margin).** The *robust $\ell_r$ margin* of $w \ne 0$, and its largest value,
# are
#
# $$
# \gamma_r(w) = \frac{\min_i s_i(w)}{\|w\|_r}, \qquad
# \gamma_r^\star = \max_{w \ne 0} \gamma_r(w).
# $$

# %% [markdown]
# A positive margin means that every training example survives the attack. The margin is then
# [the distance that is left](B_technical_notes.ipynb#cell-id=lem-paper-c9), in the $\ell_{r^*}$
# norm, between the attacked examples and the decision boundary. If the attacker is too strong, no
# classifier has a positive margin.

# %% [markdown]
# <a id="def-largest-eps"></a>
# **Definition (largest radius).** For data that some hyperplane through the origin separates, the
# *largest radius* is
#
# $$
# \varepsilon^\star = \max_{w \ne 0} \frac{\min_i \langle w, z_i \rangle}{\|w\|_{p^*}}.
# $$
#
# For other data, $\varepsilon^\star = 0$. The robust scores of $w$ are all positive when this ratio
# exceeds $\varepsilon$. So some classifier withstands the attack exactly when
# $\varepsilon < \varepsilon^\star$.

# %% [markdown]
# We can now state Theorem 3.3 of [Tsilivis et al. (2024)](https://arxiv.org/abs/2406.04981), which
# this book calls "the paper". Earlier, [Soudry et al. (2018)](https://arxiv.org/abs/1710.10345) had
# proved it for GD without an attacker, [Gunasekar et al. (2018)](https://arxiv.org/abs/1802.08246)
# for every norm without one, and [Li et al. (2020)](https://arxiv.org/abs/1906.02931) for GD with
# one.

# %% [markdown]
# <a id="thm-steepest-descent"></a>
# **Theorem (steepest flow maximizes its own margin).** Let $\varepsilon < \varepsilon^\star$, and
# let $w_t$ be any steepest flow of the robust loss $L$ in the $\ell_r$ norm, from any start. Then
# its robust $\ell_r$ margin tends to the largest possible:
#
# $$
# \gamma_r(w_t) \to \gamma_r^\star \quad \text{as } t \to \infty.
# $$

# %% [markdown]
# The theorem is about the margin and not the direction, because for $r = 1$ or $\infty$ several
# directions can tie for the largest margin. It also assumes infinitely small steps, so let us see
# whether it happens on a computer.
#
# Maximizing the smallest robust score over the unit ball is a convex problem, so the solver CVXPY
# can find $\gamma_r^\star$ without using any of our optimizers. On the single example, it should
# return the three scores that we began with.

# %%
import cvxpy as cp

DUAL = {1: inf, 2: 2, inf: 1}


def margin(w, Z, eps, p, r):
    return ((Z @ w).min() - eps * np.linalg.norm(w, DUAL[p])) / np.linalg.norm(w, r)


def solve_margin(Z, eps, p, r):
    """The largest margin, and a vector that has it."""
    w = cp.Variable(Z.shape[1])
    goal = cp.Maximize(cp.min(Z @ w) - eps * cp.norm(w, DUAL[p]))
    return cp.Problem(goal, [cp.norm(w, r) <= 1]).solve(solver="CLARABEL"), w.value


for r in NAMES:
    print(f"{NAMES[r]}: {solve_margin(np.array([[3, 2]]), eps=1, p=inf, r=r)[0]:.2f}")

# %% [markdown]
# Now we draw Gaussian inputs, and label them with a random linear classifier, called the *teacher*.
# The $\ell_1$, $\ell_2$ and $\ell_\infty$ attackers each get half of their largest radius
# $\varepsilon^\star$. The table shows the largest margin $\gamma_r^\star$ for each optimizer and
# attacker. Its rows use different norms, so they cannot be compared.


# %%
def by_attacker(values, digits):
    """Show one value for each pair (p, r), with a column for each attacker."""
    columns = {"optimizer": list(NAMES.values())}
    for p in DUAL:
        columns[f"{norm_label(p)} attack"] = [values[p, r] for r in NAMES]
    table(pd.DataFrame(columns), digits=digits)


X, y, _ = datasets.teacher_student(m, d, seed=seed)
Z = y[:, None] * X
largest = {p: solve_margin(Z, 0, p, DUAL[p])[0] for p in DUAL}  # ε* for each attacker
optimum = {(p, r): solve_margin(Z, largest[p] / 2, p, r)[0] for p, r in product(DUAL, DUAL)}
by_attacker(optimum, digits=2)

# %% [markdown]
# The package's `rb.steepest_descent` is a fast version of our loop, for any $p$ and $r$. We run all
# nine pairs, once from zero and once from a random start, and ask that each run reach 99% of its
# number in the table.

# %%
rng = np.random.default_rng(seed)
runs = {}
progress = {}  # the margin along each run, as a share of the largest
for p, r in optimum:
    eps = largest[p] / 2
    for start, w0 in [("zero", None), ("random", rng.standard_normal(d))]:
        fit = rb.steepest_descent(X, y, eps=eps, p=p, r=r, steps=steps, w0=w0)
        margins = np.array([margin(w, Z, eps, p, r) for w in fit.path[1:]])
        runs[p, r, start] = fit
        progress[p, r, start] = margins / optimum[p, r]

reached = np.array([along[-1] for along in progress.values()])
arrived = (reached >= 0.99) & (reached <= 1 + 1e-6)
least = max(0, floor(100 * reached.min()))
margin_verdict = holds(arrived.all())
print(f"runs between 99% and 100% of the largest margin: {arrived.sum()} of {len(runs)}")
print(f"the worst run, rounded down: {least}%")
print("verdict:", in_words(margin_verdict, kind="theorem"))

# %% tags=["hide-input"]
fig, axes = plt.subplots(1, 3, figsize=(7.2, 2.9), sharey=True)
for ax, attacker in zip(axes, NORMS, strict=True):
    for norm, style in NORMS.items():
        dark = style | {"markevery": [-1], "label": NAMES[norm]}
        pale = style | {"alpha": 0.4, "marker": ""}
        for origin, look in [("zero", dark), ("random", pale)]:
            recorded = runs[attacker, norm, origin].history.step[1:]
            ax.plot(recorded, 100 * progress[attacker, norm, origin], **look)
    ax.axhline(100, color=GREY, linewidth=0.8)
    ax.set(xscale="log", ylim=(0, 105), xlabel="step", title=f"{norm_label(attacker)} attacker")
    ax.set_xlim(left=10)
axes[0].set_ylabel(r"margin $\gamma_r$ (% of the largest)")
fig.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
show(
    fig,
    "nine-margins",
    alt="Three panels of six curves each, which rise towards the line at 100 per cent.",
    caption=f"""Against each attacker, each optimizer approaches the largest robust margin in its
    own norm. After {steps:,} steps, {arrived.sum()} of the {len(runs)} runs are within 1% of it.
    Dark curves start at zero weights, and pale ones at random weights. Early in each run the margin
    is negative, and lies below the frame.""",
)

# %% tags=["hide-input"]
claim(
    "steepest-descent-margin",
    title="Steepest descent reaches the largest robust margin in its own norm",
    result=f"{arrived.sum()} of {len(runs)} runs end within 1% of the largest",
    kind="theorem",
    seeds=1,
    statement="""If some linear classifier withstands the attack on the training set, then from any
    start, steepest descent approaches the largest robust margin in its own norm.""",
    source="the paper's Theorem 3.3",
    paper="proved for infinitely small steps.",
    measured=f"""after {steps:,} steps, {arrived.sum()} of {len(runs)} runs are within 1% of the
    largest margin. The worst has {least}% of it, rounded down.""",
    rule="""Checked if every run ends between 99% and 100% of CVXPY's maximum, for three
    optimizers against three attackers, from zero and from a random start.""",
    tightened=True,
    verdict=margin_verdict,
    expected="reproduced",
)

# %% [markdown]
# ## Why it is true
#
# We will trap the margin between two bounds, and show that the lower one rises all the way to
# $\gamma_r^\star$. That bound comes from the loss. A sum is at least its largest term, so
# $L(w) \ge e^{-\min_i s_i(w)}$, and therefore
#
# $$
# \gamma_r(w) \ge \frac{\log(1/L(w))}{\|w\|_r}. \tag{4.1}
# $$
#
# The upper bound comes from averaging. No classifier can score more on its worst example than on a
# weighted average of the examples, $Z^\top q = \sum_i q_i z_i$. So we ask for the best robust score
# that any $w$ in the unit ball can get on a single example $z$. This is called the *support
# function*, as in [chapter 3](03_worst_case_rademacher.ipynb),
#
# $$
# h(z, \varepsilon) = \max_{\|w\|_r \le 1}
# \big[\langle w, z \rangle - \varepsilon \|w\|_{p^*}\big].
# $$

# %% [markdown]
# <a id="thm-certificate"></a>
# **Theorem (the certificate).** Let the numbers $q_i \ge 0$ sum to one. For every $w \ne 0$,
#
# $$
# \gamma_r(w) \le \gamma_r^\star
# \le h(Z^\top q, \varepsilon). \tag{4.2}
# $$
#
# Moreover, $h(Z^\top q, \varepsilon) \le \|Z^\top q - \varepsilon v\|_{r^*}$ for every vector $v$
# with $\|v\|_p \le 1$.

# %% [markdown]
# **Proof.** The first inequality is the definition of $\gamma_r^\star$. Let $\bar w$ have the
# largest margin, scaled so that $\|\bar w\|_r = 1$. A minimum is at most an average, so
#
# $$
# \begin{aligned}
# \gamma_r^\star &\le \textstyle\sum_i q_i s_i(\bar w) \\
# &= \langle \bar w, Z^\top q \rangle - \varepsilon \|\bar w\|_{p^*} \\
# &\le h(Z^\top q, \varepsilon).
# \end{aligned}
# $$
#
# For the last part, think of $-\varepsilon v$ as one possible attack, and let $\|w\|_r \le 1$.
# Hölder's inequality gives $\|w\|_{p^*} \ge \langle w, v \rangle$, so the robust score of $w$ on
# $Z^\top q$ is at most $\langle w, Z^\top q - \varepsilon v \rangle$. By Hölder's inequality again,
# that is at most $\|Z^\top q - \varepsilon v\|_{r^*}$.

# %% [markdown]
# We call each of these upper bounds a *certificate*, because it proves that no classifier has a
# larger margin. During training, the shares of the loss are a good choice of $q$, and each run
# keeps its lowest certificate as `upper_bound`. We check that none lies below CVXPY's maximum, and
# that some touch it.

# %%
excess = np.array([fit.upper_bound / optimum[p, r] - 1 for (p, r, _), fit in runs.items()])
valid = excess >= -1e-6
tight = abs(excess) <= 1e-4
certificate_verdict = holds(valid.all() and tight.any())
print(f"certificates at or above the maximum, to six digits: {valid.sum()} of {len(runs)}")
print(f"certificates equal to it, to four digits: {tight.sum()}")
print("verdict:", in_words(certificate_verdict, kind="theorem"))

# %% tags=["hide-input"]
fig, axes = plt.subplots(1, 3, figsize=(7.2, 2.9), sharey=True)
thin = {"color": "black", "linewidth": 0.9}
for ax, (norm, style) in zip(axes, NORMS.items(), strict=True):
    run = runs[inf, norm, "zero"]
    history = run.history[1:]
    scale = 100 / optimum[inf, norm]
    lower = -scale * history.log_loss / np.linalg.norm(run.path[1:], norm, axis=1)
    upper = scale * history.upper_bound.cummin()
    ax.fill_between(history.step, lower, upper, color=style["color"], alpha=0.1, linewidth=0)
    ax.plot(history.step, upper, **thin, label="best certificate so far (4.2)")
    ax.plot(history.step, lower, "-.", **thin, label="lower bound (4.1)")
    ax.plot(history.step, scale * history.margin, **style, markevery=[-1])
    ax.axhline(100, color=GREY, linewidth=0.8)
    ax.set(xscale="log", ylim=(0, 200), xlabel="step", title=NAMES[norm])
axes[0].set_ylabel("% of the largest margin")
fig.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=2)
show(
    fig,
    "margin-between-bounds",
    alt="""Three funnels that narrow towards 100 per cent as the steps go by, each with a rising
    margin inside it.""",
    caption=r"""Each optimizer's robust margin (coloured) is trapped between two bounds that move
    towards the largest margin, here against an $\ell_\infty$ attacker. Both bounds come from the
    run
    itself, so a run can tell how close it is without knowing the answer.""",
)

# %% tags=["hide-input"]
claim(
    "margin-certificate",
    title="A run can certify how near it is to the largest margin",
    result=f"{valid.sum()} of {len(runs)} certificates are valid",
    kind="theorem",
    seeds=1,
    statement="""The examples' shares of the loss give a bound that no classifier's robust margin
    exceeds, so a run can certify how close it has come.""",
    source="the paper's Lemma C.2",
    paper="the slope of the logarithm of the loss is never below the largest margin.",
    measured=f"""{valid.sum()} of {len(runs)} certificates are valid, and {tight.sum()} meet the
    maximum to four digits.""",
    rule="""Checked if the best certificate of every run is at least CVXPY's maximum, to one part
    in a million, and some meet it to four digits, so that a slightly wrong bound would fail. This
    rule was revised after a first run.""",
    verdict=certificate_verdict,
    expected="reproduced",
)

# %% [markdown]
# The certificate also explains the theorem. The gradient of $\log L$ is $\varepsilon v - Z^\top q$,
# where $v$ is the gradient of $\|w\|_{p^*}$, such as $\operatorname{sgn}(w)$ in our loop. That norm
# is the largest $\langle w, v \rangle$ with $\|v\|_p \le 1$, so its gradient is the $v$ that
# attains this maximum. By the last part of the certificate, the gradient of $\log L$ therefore has
# an $\ell_{r^*}$ norm of at least $\gamma_r^\star$.
# However long we train, $\log L$ still slopes down at least that steeply.
#
# Steepest descent follows the full slope, so it lowers $\log L$ by at least $\gamma_r^\star$ for
# each unit of distance that it travels. With (4.1), this will give
#
# $$
# \gamma_r(w_t) \ge \gamma_r^\star - \frac{C}{\|w_t\|_r}, \tag{4.3}
# $$
#
# where $C = \log L(w_0) + \gamma_r^\star \|w_0\|_r$ depends only on the start.

# %% [markdown]
# **Proof (of the steepest-flow theorem).** Write $\gamma = \gamma_r^\star$, which is positive. The
# gradient $g$ of $L$ is $L$ times that of $\log L$, so $\|g\|_{r^*} \ge \gamma L$. The velocity is
# a steepest direction, so its length is $\|\dot w\|_r = \|g\|_{r^*}$, and by the chain rule,
#
# $$
# \dot L = \langle g, \dot w \rangle = -\|g\|_{r^*} \|\dot w\|_r.
# $$
#
# Appendix B shows that [the bound on the slope](B_technical_notes.ipynb#cell-id=lem-slope) and
# [the chain rule](B_technical_notes.ipynb#cell-id=lem-chain-rule) also hold where $L$ has no
# gradient.
#
# *The loss falls with the distance travelled.* Putting $\|g\|_{r^*} \ge \gamma L$ into the formula
# for $\dot L$ gives $\frac{d}{dt} \log(1/L) \ge \gamma \|\dot w\|_r$. We integrate this over time.
# A path is at least as long as the distance between its ends, so
#
# $$
# \log \frac{L(w_0)}{L(w_t)} \ge \gamma \bigl(\|w_t\|_r - \|w_0\|_r\bigr).
# $$
#
# Dividing by $\|w_t\|_r$ and using (4.1) gives (4.3), wherever $w_t \ne 0$.
#
# *The norm grows without bound.* The speed $\|\dot w\|_r$ is also at least $\gamma L$, so
# $\dot L \le -\gamma^2 L^2$, that is, $\frac{d}{dt}(1/L) \ge \gamma^2$. So $L \to 0$. On any ball
# of weights the loss has a positive minimum, so the flow must leave every ball for good.
#
# Thus $\|w_t\|_r \to \infty$, and the last term of (4.3) vanishes. Since no margin exceeds
# $\gamma$, the margin tends to it.

# %% [markdown]
# The bound (4.3) improves slowly, because the norm grows only like $\log(1/L)$. A run whose loss
# looks tiny can still fall short of the largest margin, as [an exercise](#ex-stopping-early) shows.
#
# ## Largest margin is least norm
#
# So far we have fixed the norm and made the smallest score large. We get the same classifier if we
# fix the smallest score and make the norm small.

# %% [markdown]
# <a id="thm-least-norm"></a>
# **Theorem (largest margin and least norm).** Let $\varepsilon < \varepsilon^\star$. The problem
#
# $$
# \min_w \|w\|_r \quad \text{with all } s_i(w) \ge 1 \tag{4.4}
# $$
#
# has the value $1/\gamma_r^\star$. Its solutions are exactly the classifiers of largest robust
# $\ell_r$ margin, scaled so that their smallest robust score is 1.

# %% [markdown]
# **Proof.** If $w$ meets the constraints, then $w \ne 0$ and $\gamma_r(w) \ge 1/\|w\|_r$. So
#
# $$
# \|w\|_r \ge \frac{1}{\gamma_r(w)} \ge \frac{1}{\gamma_r^\star}.
# $$
#
# Both are equalities exactly when $\min_i s_i(w) = 1$ and $w$ maximizes $\gamma_r$. To find such a
# $w$, take a maximizer of the continuous function $\gamma_r$ with $\|w\|_r = 1$, and divide it by
# $\gamma_r^\star$. That leaves its margin unchanged, and makes its smallest score 1.

# %% [markdown]
# So steepest descent acts like an $\ell_r$ *regularizer*, a penalty on the norm, that nobody asked
# for. To see it, we take
# the three runs against the $\ell_\infty$ attacker, scale each to a smallest robust score of 1, and
# measure it in all three norms. Each norm should be smallest for the optimizer that uses it.


# %%
def rescaled(p, r):
    """Where the run from zero ended, scaled to a smallest robust score of 1."""
    w = runs[p, r, "zero"].w
    smallest_score = margin(w, Z, largest[p] / 2, p, r) * np.linalg.norm(w, r)
    return w / smallest_score


weights = {r: rescaled(inf, r) for r in NAMES}
sizes = {"optimizer": list(NAMES.values())}
for r in NAMES:
    sizes[f"{norm_label(r)} norm"] = [np.linalg.norm(w, r) for w in weights.values()]
table(pd.DataFrame(sizes))

# %% [markdown]
# <a id="fig-weight-profiles"></a>
# The difference is easy to see in the weights themselves.

# %% tags=["hide-input"]
fig, axes = plt.subplots(1, 3, figsize=(7.2, 2.4), sharey=True)
for ax, (norm, style) in zip(axes, NORMS.items(), strict=True):
    ax.bar(np.arange(1, d + 1), np.sort(np.abs(weights[norm]))[::-1], color=style["color"])
    ax.set(title=NAMES[norm], xlabel="weights, largest first")
axes[0].set_ylabel("$|w_j|$")
show(
    fig,
    "weight-profiles",
    alt="""Three bar charts of sorted weights: a few tall bars and many zeros; a gentler slope; and
    a low plateau.""",
    caption=r"""Three optimizers find three different classifiers for the same data and the same
    $\ell_\infty$ attacker. Coordinate descent (CD) keeps the $\ell_1$ norm small, which favours a
    few large weights. Sign descent keeps the $\ell_\infty$ norm small, which favours many equal
    ones. Gradient descent (GD) lies between. Each is scaled to a smallest robust score of 1.""",
)

# %% [markdown]
# The attacker shapes the constraints of (4.4), but the norm that is minimized belongs to the
# optimizer. So GD should find the least $\ell_2$ norm whatever $p$ is. The table shows how far each
# run's $\ell_2$ norm is above the least possible, in per cent.

# %%
above = {}
for p, r in optimum:
    least_possible = 1 / optimum[p, 2]
    above[p, r] = 100 * (np.linalg.norm(rescaled(p, r)) / least_possible - 1)
by_attacker(above, digits=0)

# %% tags=["hide-input"]
fig, axes = plt.subplots(1, 3, figsize=(7.2, 1.7), sharex=True, sharey=True)
for ax, attacker in zip(axes, NORMS, strict=True):
    for norm, style in NORMS.items():
        stem = style | {"linestyle": "-", "markevery": [1]}
        ax.plot([0, above[attacker, norm]], [NAMES[norm]] * 2, **stem)
    ax.set(title=f"{norm_label(attacker)} attacker", ylim=(2.5, -0.5))
axes[1].set_xlabel(r"$\|w\|_2$ of the rescaled run, in % above the least possible")
show(
    fig,
    "least-euclidean-norm",
    alt="In each of three panels, GD's mark sits at zero, and the other two lie to its right.",
    caption=rf"""Gradient descent (GD) minimizes the $\ell_2$ norm whatever the attacker. It ends
    within {ceil(max(above[p, 2] for p in DUAL))}% of the least $\ell_2$ norm of any classifier
    whose robust scores are all at least 1. The other two optimizers exceed that norm by as much as
    {max(above.values()):.0f}%.""",
)

# %% [markdown]
# This is the mismatch that the book is about. An $\ell_\infty$ attacker lowers every score by
# $\varepsilon \|w\|_1$, on new examples too, so we have reason to want a small $\ell_1$ norm. GD
# delivers a small $\ell_2$ norm all the same.
#
# The attacker does have some influence, though. We can move its term out of the constraints and
# into the objective, where it becomes a second regularizer. This is the paper's equation 13, with
# the coefficient made explicit.

# %% [markdown]
# <a id="prop-penalized"></a>
# **Proposition (the attacker is a penalty).** Let $\varepsilon < \varepsilon^\star$, and
# $\kappa = \varepsilon / \gamma_r^\star$. Up to scale, the classifiers of largest robust $\ell_r$
# margin are the solutions of
#
# $$
# \min_w \|w\|_r + \kappa \|w\|_{p^*} \quad \text{with all } \langle w, z_i \rangle \ge 1.
# $$

# %% [markdown]
# **Proof.** Written out, the inequality $\gamma_r(w) \le \gamma_r^\star$ says that
#
# $$
# \gamma_r^\star \|w\|_r + \varepsilon \|w\|_{p^*} \ge \min_i \langle w, z_i \rangle.
# $$
#
# So under the constraints, the objective is at least $1/\gamma_r^\star$. It equals that exactly
# when $w$ maximizes $\gamma_r$ and $\min_i \langle w, z_i \rangle = 1$. Every maximizer can be
# scaled in this way, since its scores are positive.

# %% [markdown]
# So against an $\ell_\infty$ attacker, GD minimizes a mixture of the $\ell_2$ and $\ell_1$ norms.
# As $\varepsilon$ goes from 0 to $\varepsilon^\star$, the margin $\gamma_r^\star$ falls to zero, so
# $\kappa$ rises from 0 to $\infty$. The stronger the attack, the more the $\ell_1$ norm counts.
#
# ## Matching the optimizer to the attacker
#
# We can remove the mismatch by descending in the attacker's dual norm, $r = p^*$. Against an
# $\ell_\infty$ attacker, that means using CD. The next result is the paper's Corollary 3.5.

# %% [markdown]
# <a id="cor-dual-norm"></a>
# **Corollary (descent in the dual norm).** Let $r = p^*$ and $\varepsilon < \varepsilon^\star$. The
# classifiers of largest robust margin do not depend on $\varepsilon$: they are those of largest
# *ordinary margin*, $\min_i \langle w, z_i \rangle / \|w\|_{p^*}$. Also
# $\gamma_r^\star = \varepsilon^\star - \varepsilon$, and along the steepest flow the ordinary
# margin tends to $\varepsilon^\star$.

# %% [markdown]
# **Proof.** With $r = p^*$, the norm cancels in the attacker's term:
#
# $$
# \gamma_{p^*}(w) = \frac{\min_i \langle w, z_i \rangle}{\|w\|_{p^*}} - \varepsilon.
# $$
#
# Subtracting a constant does not move the maximizers, and the first term has the maximum
# $\varepsilon^\star$. The last statement then follows from
# [the steepest-flow theorem](#thm-steepest-descent).

# %% [markdown]
# So if it trains for long enough, CD that never meets the $\ell_\infty$ attacker becomes as robust
# on the training set as CD that trains against it.
#
# The other optimizers do respond to the radius. As it grows, fewer and fewer classifiers survive
# the attack, until the optimizer has nothing left to choose. This is the paper's Lemma C.7.

# %% [markdown]
# <a id="prop-same-limit"></a>
# **Proposition (all optimizers agree at the largest radius).** Let $\varepsilon^\star > 0$. At
# $\varepsilon = \varepsilon^\star$, the maximizers of $\gamma_r$ are those of the ordinary
# $\ell_{p^*}$ margin, for every $r$. If that direction is unique, then the maximizers of $\gamma_r$
# tend to it as $\varepsilon$ rises to $\varepsilon^\star$.

# %% [markdown]
# **Proof.** Write $\mu(w)$ for the ordinary $\ell_{p^*}$ margin, so that
# $\gamma_r(w) = (\mu(w) - \varepsilon) \|w\|_{p^*} / \|w\|_r$. At $\varepsilon = \varepsilon^\star$
# this is zero where $\mu(w) = \varepsilon^\star$ and negative elsewhere, whatever $r$ is.
#
# For smaller $\varepsilon$, a maximizer has $\gamma_r(w) > 0$, so
# $\varepsilon < \mu(w) \le \varepsilon^\star$. Take such maximizers on the unit sphere, and let
# $\varepsilon \to \varepsilon^\star$. The limit of any convergent subsequence has
# $\mu = \varepsilon^\star$, because $\mu$ is continuous. The sphere is compact, so if there is only
# one such point, the maximizers converge to it.

# %% [markdown]
# To check both results, we solve for the classifier that each optimizer converges to, which we call
# its *limit*. At each of several radii, we measure its angle to the classifier of largest ordinary
# $\ell_{p^*}$ margin. The table gives these angles in degrees at $\varepsilon = 0$. With no attack
# the limits do not depend on $p$, so the columns differ only in the classifier that we compare them
# with.


# %%
def limit(eps, p, r):
    if r == DUAL[p]:  # rb.max_margin relies on the corollary here, so it cannot test it
        return solve_margin(Z, eps, p, r)[1]
    return rb.max_margin(X, y, eps=eps, p=p, r=r).w


fractions = np.array([0, 0.15, 0.3, 0.45, 0.6, 0.75, 0.9, 0.97, 0.9999])  # of ε*
limits = {(p, r): [limit(eps, p, r) for eps in fractions * largest[p]] for p, r in optimum}
apart = {}  # in degrees, at each radius
for p, r in limits:
    ordinary = limits[p, DUAL[p]][0]
    apart[p, r] = np.array([degrees(w, ordinary) for w in limits[p, r]])
by_attacker({pair: angles[0] for pair, angles in apart.items()}, digits=0)

# %% tags=["hide-input"]
fig, axes = plt.subplots(1, 3, figsize=(7.2, 2.9), sharey=True)
for ax, attacker in zip(axes, NORMS, strict=True):
    for norm, style in NORMS.items():
        ax.plot(fractions, apart[attacker, norm], **style, markersize=3, label=NAMES[norm])
    ax.set(title=f"{norm_label(attacker)} attacker", xlabel="ε / ε*")
axes[0].set_ylabel("angle (degrees)")
fig.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
show(
    fig,
    "limits-meet",
    alt="""In each of three panels one curve lies flat at zero, and two others fall to meet it at
    the right edge.""",
    caption=r"""The three optimizers come to agree as the attack's radius nears $\varepsilon^\star$,
    the largest that the data allow. Each curve is the angle between the classifier that an
    optimizer converges to and the one that can withstand that largest radius. For the optimizer
    that uses the attacker's dual norm, the angle is zero at every radius.""",
)

# %% [markdown]
# The flat curve in each panel is the corollary. At every radius, that optimizer's limit should
# point the same way, and its margin should be $\varepsilon^\star - \varepsilon$.

# %%
unmoved = []
for p, r in DUAL.items():
    for k in range(1, len(fractions)):
        eps = fractions[k] * largest[p]
        found = rb.robust_margin(limits[p, r][k], X, y, eps=eps, p=p, r=r)
        error = abs(found - (largest[p] - eps)) / largest[p]
        unmoved.append(apart[p, r][k] < 0.1 and error < 1e-5)
dual_verdict = holds(all(unmoved))
print(f"within 0.1°, with that margin to five digits: {sum(unmoved)} of {len(unmoved)} problems")
print("verdict:", in_words(dual_verdict, kind="theorem"))

# %% tags=["hide-input"]
claim(
    "dual-norm-limit",
    title="In the attacker's dual norm, training finds the same classifier at every radius",
    result=f"the classifier is unchanged in {sum(unmoved)} of {len(unmoved)} problems",
    kind="theorem",
    seeds=1,
    statement="""When the optimizer's norm is dual to the attacker's, training converges to the same
    classifier at every radius: the one of least norm that separates the unattacked data, provided
    that this is unique.""",
    source="the paper's Corollary 3.5",
    paper="the steepest flow in the dual norm tends to a separator that is smallest in that norm.",
    measured=f"the classifier is unchanged in {sum(unmoved)} of {len(unmoved)} problems.",
    rule="""Checked if CVXPY's robust maximizer is within 0.1° of its ordinary one, and its
    margin is the largest radius minus the radius, to five digits. This must hold for three
    attackers, at every positive radius in the figure.""",
    verdict=dual_verdict,
    expected="reproduced",
)

# %% [markdown]
# The right edge of each panel is the proposition, which says that the other curves reach zero
# there.

# %%
others = np.array([angles for (p, r), angles in apart.items() if r != DUAL[p]])
met = others[:, -1] < 1
meeting_verdict = holds(met.all())
print(f"with no attack: {others[:, 0].min():.0f}° to {others[:, 0].max():.0f}° away")
print(f"at {fractions[-1]:.2%} of ε*: {met.sum()} of {len(met)} are within 1°")
print("verdict:", in_words(meeting_verdict, kind="theorem"))

# %% tags=["hide-input"]
claim(
    "same-limit-at-largest-eps",
    title="Against the strongest attack that the data allow, all optimizers agree",
    result=f"{met.sum()} of {len(met)} come within 1° of the optimizer in the attacker's dual norm",
    kind="theorem",
    seeds=1,
    statement="""As the attacker's radius rises to the largest that the data allow, all optimizers
    converge to the same classifier, provided that only one direction withstands that radius.""",
    source="the paper's Lemma C.7",
    paper="at the largest radius, a robust separator has the largest margin in every norm.",
    measured=f"""without an attacker, the other optimizers converge to classifiers that are
    {others[:, 0].min():.0f}° to {others[:, 0].max():.0f}° from that of the dual norm. Near the
    largest radius, {met.sum()} of the {len(met)} agree with it.""",
    rule=f"""Checked if the classifiers for both other norms are within 1° of the one for the dual
    norm, for three attackers at {fractions[-1]:.2%} of the largest radius.""",
    verdict=meeting_verdict,
    expected="reproduced",
)

# %% [markdown]
# ## From the flow to real steps
#
# The theorem is about a flow, and Appendix B proves that
# [a flow always exists](B_technical_notes.ipynb#cell-id=thm-flow-exists). For steps of finite size
# we only observe the result, and those steps need some care. The term $\varepsilon\|w\|_1$ has a
# sharp corner wherever a weight is zero, and our short loop
# [can get stuck there](B_technical_notes.ipynb#cell-id=fig-kinks), pushing one weight back and
# forth for ever. `rb.steepest_descent` avoids this by stopping a weight when it reaches zero.
#
# ## Five sources of bias
#
# The algorithm is only one of five choices that can bring in a regularizer.
#
# - **The algorithm** sets the norm, as [the three sets of weights](#fig-weight-profiles) showed.
# - **The architecture** can change the norm even when the algorithm stays the same, as it does in
#   [a diagonal network](05_diagonal_networks.ipynb#cell-id=fig-diagonal-by-hand), a linear model
#   with factored weights.
# - **The initialization** does not change the margin that a linear model reaches. But in a network,
#   [its scale](05_diagonal_networks.ipynb#cell-id=fig-initial-scale) can decide which classifier we
#   have when training stops.
# - **The step size** matters once the steps no longer follow the flow. A network trained with
#   [long steps](08_flavors_of_margin.ipynb#cell-id=fig-long-steps) can end with a smaller margin.
# - **The loss** decides whether the margin is maximized at all. With the exponential or the
#   logistic loss, the worst examples come to dominate the gradient. With a loss that falls only
#   like a power of the score, they never do, and
#   [GD settles for a smaller margin](B_technical_notes.ipynb#cell-id=fig-loss-tails).

# %% [markdown]
# **What to remember.**
#
# - Coordinate descent, gradient descent and sign descent are one method, steepest descent, in the
#   $\ell_1$, $\ell_2$ and $\ell_\infty$ norms.
# - If some classifier withstands the attack on the training set, each method heads for the largest
#   robust margin in its own norm. That is the least norm that makes every robust score at least 1.
# - The attacker sets the constraints, and the optimizer sets the norm. Gradient descent keeps the
#   $\ell_2$ norm small even when the attacker exploits the $\ell_1$ norm.
# - An optimizer in the attacker's dual norm maximizes the ordinary margin at every radius. If only
#   one direction does that, the others come to agree with it as the radius nears
#   $\varepsilon^\star$.
# - This is proved for infinitely small steps, and observed for real ones.

# %% [markdown]
# ## Exercises

# %% [markdown]
# <a id="ex-one-example-margins"></a>
# **Exercise (one example, by hand).** For the single example $z = (3, 2)$ and $p = \infty$, find
# $\varepsilon^\star$. Then find the direction of largest robust $\ell_2$ margin for each
# $\varepsilon < \varepsilon^\star$. From which radius on do GD and CD agree?

# %% [markdown]
# **Solution.** By Hölder's inequality, $\varepsilon^\star = \|z\|_\infty = 3$. This is attained
# along $(1, 0)$, which is therefore CD's limit at every radius. A negative weight only lowers the
# score, and for $w \ge 0$ the score is $(3 - \varepsilon) w_1 + (2 - \varepsilon) w_2$. On the
# Euclidean sphere, this is largest along $(3 - \varepsilon, \max(2 - \varepsilon, 0))$. So GD's
# limit turns as the radius grows, and agrees with CD's from $\varepsilon = 2$ on.

# %% [markdown]
# <a id="ex-stopping-early"></a>
# **Exercise (stopping early).** The paper stops its runs at a loss of $10^{-3}$. Show that when a
# flow from zero reaches a loss $L < 1$, it has at least the fraction $\log(1/L) / \log(m/L)$ of the
# largest margin. Then fill in `loss_needed`, the loss that guarantees a given fraction. How does
# the guarantee compare with what GD and CD reach at the paper's loss?

# %% [markdown]
# **Hint.** The inequality for $\log(L(w_0)/L(w_t))$, in the proof of (4.3), bounds $\|w_t\|_r$ from
# above. What is $L(0)$?


# %% tags=["stub"]
def loss_needed(fraction, m):
    """The loss that guarantees this fraction of the largest margin, from zero, on m examples."""
    raise NotImplementedError


# %% tags=["check", "hide-input"]
def check_loss_needed():
    for fraction, m in [(0.5, 10), (0.75, 30), (0.9, 1000)]:
        loss = loss_needed(fraction, m)
        assert 0 < loss < 1, "it should return the loss itself, a number between 0 and 1."
        guaranteed = np.log(1 / loss) / np.log(m / loss)
        message = f"that loss guarantees {guaranteed:.2f}, not {fraction}."
        assert np.isclose(guaranteed, fraction), message


check_answer(check_loss_needed)

# %% [markdown]
# **Solution.** The flow starts at $L(0) = m$, so that inequality says
# $\|w_t\|_r \le \log(m/L)/\gamma_r^\star$. Putting this into (4.1) gives the guarantee. Solving for
# the loss, the fraction $x$ needs $L = m^{-x/(1 - x)}$. So to halve the guaranteed shortfall, we
# must roughly *square* the loss.


# %% tags=["solution"]
def loss_needed(fraction, m):
    return m ** (-fraction / (1 - fraction))


check_answer(check_loss_needed)

print(f"to guarantee 90% of the largest margin, the loss must be {loss_needed(0.9, m):.0e}")
print(f"a loss of 0.001 guarantees {np.log(1e3) / np.log(m * 1e3):.0%}")
as_in_paper = {"steps": steps, "target_loss": 1e-3, "rule": "paper"}  # the paper's step sizes
for r in (1, 2):
    fit = rb.steepest_descent(X, y, eps=largest[inf] / 2, r=r, **as_in_paper)
    loss = fit.history.loss.iloc[-1]
    fraction = fit.margin / optimum[inf, r]
    print(f"{NAMES[r]} stops at a loss of {loss:.1g}, with {fraction:.0%} of the largest margin")

# %% [markdown]
# <a id="ex-beyond-largest-eps"></a>
# **Exercise (too strong an attacker).** Let $\varepsilon > \varepsilon^\star$. Show that $L$ now
# has a minimizer, and fill in `least_loss`, which finds the least loss against an $\ell_\infty$
# attacker. Do the optimizers still disagree? Try GD and CD at $1.2\,\varepsilon^\star$.

# %% [markdown]
# **Hint.** By the definition of $\varepsilon^\star$, how high can the smallest robust score of $w$
# be? For the code, $\log L$ is convex, and CVXPY has `cp.log_sum_exp`.


# %% tags=["stub"]
def least_loss(Z, eps):
    """The least value of L, for the rows Z and an ℓ∞ attacker of radius eps."""
    raise NotImplementedError


# %% tags=["check", "hide-input"]
def check_least_loss():
    hopeless = least_loss(np.array([[1.0], [1.0]]), 2)
    assert np.isclose(hopeless, 2, rtol=1e-3), "if no feature is worth having, w = 0 and L = m."
    # Along t = w₁ + w₂, this loss is exp(−2.5 t) + exp(1.5 t).
    rows = np.array([[3.0, 3.0], [-1.0, -1.0]])
    t = np.log(2.5 / 1.5) / 4
    by_hand = np.exp(-2.5 * t) + np.exp(1.5 * t)
    found = least_loss(rows, 0.5)
    assert np.isclose(found, by_hand, rtol=1e-3), "does the attack subtract ε times the ℓ1 norm?"
    mirrored = least_loss(-rows, 0.5)
    assert np.isclose(mirrored, by_hand, rtol=1e-3), "the best weights may be negative."


check_answer(check_least_loss)

# %% [markdown]
# **Solution.** Every $w$ now has some robust score of at most
# $-(\varepsilon - \varepsilon^\star)\|w\|_{p^*}$, so $L$ grows without bound in every direction and
# has a minimum. Since $L$ is convex, every method that minimizes it ends at the same loss, and at
# the same weights if the minimizer is unique. So an implicit bias needs many solutions to choose
# among. [Chapter 13](13_a_wider_attack.ipynb) uses a stronger attack to narrow GD's choice.
#
# `rb.steepest_descent` stops at that minimum, and says so in `fit.converged`.


# %% tags=["solution"]
def least_loss(Z, eps):
    w = cp.Variable(Z.shape[1])
    log_loss = cp.log_sum_exp(-Z @ w) + eps * cp.norm(w, 1)
    return np.exp(cp.Problem(cp.Minimize(log_loss)).solve(solver="CLARABEL"))


check_answer(check_least_loss)

too_strong = 1.2 * largest[inf]
print(f"the least loss is {least_loss(Z, too_strong):.2f}")
for r in (1, 2):
    fit = rb.steepest_descent(X, y, eps=too_strong, r=r, steps=20_000)
    loss = fit.history.loss.iloc[-1]
    size = np.abs(fit.w).sum()
    print(f"{NAMES[r]}: loss {loss:.2f}, ‖w‖₁ = {size:.1f}, converged: {fit.converged}")

# %% [markdown]
# <a id="ex-certify"></a>
# **Exercise (a certificate by hand).** Take $z_1 = (3, 1)$ and $z_2 = (1, 3)$, with $p = \infty$,
# $r = 2$ and $\varepsilon = 1$. Guess the direction of largest margin, and prove that you are right
# with a certificate.

# %% [markdown]
# **Hint.** Swapping the two features swaps the two examples. Choose a $w$, a $q$ and a $v$ that the
# swap leaves alone, and use the last part of [the certificate](#thm-certificate).

# %% [markdown]
# **Solution.** By symmetry, guess $w = (1, 1)$, whose margin is $(4 - 2)/\sqrt{2} = \sqrt{2}$. Take
# $q = (\tfrac12, \tfrac12)$ and $v = (1, 1)$. Then $Z^\top q - \varepsilon v = (1, 1)$, so no
# margin exceeds $\|(1, 1)\|_2 = \sqrt{2}$.
