# ---
# jupyter:
#   jupytext:
#     cell_metadata_filter: tags,-all
#     formats: ipynb,py:percent
#     notebook_metadata_filter: -kernelspec,-jupytext.text_representation
# ---

# %% [markdown]
# # Flavors of margin
#
# A network that already fits its training set keeps changing if we keep training it. What is it
# getting better at? It is increasing its *margin*, the score of its worst example relative to the
# size of its weights, and each optimizer measures that size in its own norm. We prove this for a
# smoothed margin, and see how far it carries over to two popular optimizers, Adam and Muon. The
# choice matters, because equally accurate networks can be far apart once an attacker perturbs their
# inputs.

# %% [markdown]
# **In this chapter.**
#
# - **It answers:** which margin each optimizer increases in a neural network, whether that still
#   happens under attack, and which optimizer gives the most robust network.
# - **It assumes:** the first half of [chapter 4](04_steepest_descent.ipynb), and the network and
#   the strong attack of [chapter 7](07_sign_gd_networks.ipynb).
# - **It takes:** about 45 minutes, without the exercises.

# %% tags=["parameters"]
m = 100  # training images in the live runs
width = 16  # their hidden units
seed = 0  # for the draw of the images and the first weights

# %% tags=["hide-input"]
from itertools import islice, permutations, product
from math import inf

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import torch

import robustbias as rb
from robustbias.intervals import estimate, paired_difference
from robustbias.publish import (
    GREY,
    LABELS,
    NORMS,
    OPTIMIZERS,
    check_answer,
    check_parameters,
    claim,
    holds,
    in_words,
    judge_lead,
    norm_label,
    show,
    stored,
    table,
    use_style,
    written_for,
)
from studies import flavors

check_parameters(m=(m, 20, 500), width=(width, 8, 64), seed=(seed, 0, 10**6))
written_for(globals(), m=100, width=16, seed=0)
use_style()
torch.set_num_threads(1)
DESCENTS = {1: "CD", 2: "GD", inf: "sign"}
LOOKS = OPTIMIZERS | {"spectral": {"color": "#222222", "marker": "X", "linestyle": (0, (5, 1))}}

# %% [markdown]
# ## Growing and turning
#
# There are two ways to lower the loss of a network that fits its data. We can scale up all the
# weights, which changes no prediction. Or we can turn the weight vector towards a direction that
# earns higher scores for its size.
#
# The smallest network with two layers shows both. It has one weight in each layer,
# $\theta = (w, u)$, and its one example has the score $s = uw$. Start at $(2, 0.5)$. The gradient
# of $s$ is $(u, w)$, so the smaller weight has the steeper slope.
#
# - Coordinate descent (CD), which is steepest descent in the $\ell_1$ norm, raises only $u$ until
#   it has caught up with $w$.
# - Gradient descent (GD), the $\ell_2$ case, raises each weight in proportion to the other, so
#   $w^2 - u^2$ stays fixed.
# - Sign descent, the $\ell_\infty$ case, raises both equally, so $w - u$ stays fixed.
#
# In each case $u/w$ climbs towards 1, so none of the three merely scales up. Each raises the margin
# $uw/\|\theta\|_r^2$ in its own $\ell_r$ norm. The square makes this margin unchanged by scaling.


# %%
def climb(r):
    path = [np.array([2, 0.5])]
    while path[-1].max() < 3.7:
        w, u = path[-1]
        path.append(path[-1] + 0.02 * rb.steepest_direction([-u, -w], r=r, normalized=True))
    return np.array(path)


paths = {r: climb(r) for r in DESCENTS}
for r, path in paths.items():
    before, after = (theta.prod() / np.linalg.norm(theta, r) ** 2 for theta in path[[0, -1]])
    print(
        f"{LABELS[DESCENTS[r]]}: the margin in its own norm goes from {before:.2f} to {after:.2f}"
    )

# %% tags=["hide-input"]
fig, axes = plt.subplots(1, 3, figsize=(7.2, 2.75), sharey=True)
around = np.linspace(0, 2 * np.pi, 161)
circle = np.column_stack([np.cos(around), np.sin(around)])
span = np.linspace(0, 4, 81)
faint = {"colors": "#e2e2e2", "linewidths": 0.8, "zorder": 0}
for ax, (norm, style) in zip(axes, NORMS.items(), strict=True):
    ax.contour(span, span, np.outer(span, span), range(1, 16), **faint)
    ball = paths[norm][0] + 0.8 * circle / np.linalg.norm(circle, norm, axis=1, keepdims=True)
    ax.fill(*ball.T, facecolor=(style["color"], 0.12), edgecolor=style["color"], linewidth=0.8)
    ax.plot([0, 4], [0, 1], color=GREY, linewidth=0.9)
    ax.plot(*paths[norm].T, markevery=[-1], **style)
    ax.scatter(*paths[norm][0], color="black", s=14, zorder=3)
    ax.text(3.95, 1.08, "scaling", color=GREY, ha="right", fontsize=9)
    ax.set(xlim=(0, 4), ylim=(-0.4, 4), aspect="equal", xlabel="$w$")
    ax.set_title(f"{norm_label(norm)}: {LABELS[DESCENTS[norm]]}")
    ax.grid(False)
axes[0].set_ylabel("$u$")
show(
    fig,
    "grow-and-turn",
    alt="""Three paths leave the same point, inside a diamond, a disc and a square. Each climbs
    across hyperbolic contours more steeply than the ray from the origin through that point.""",
    caption="""Three optimizers train a network with two weights, whose score is $uw$ (pale
    contours). Merely scaling up the weights would follow the grey ray, and leave the margin
    unchanged. Each optimizer takes the best step in its own ball (shaded), and so turns towards the
    diagonal, where the margin is larger.""",
)

# %% [markdown]
# Scaling up is always possible, and it keeps the margin constant. Steepest descent takes the *best*
# possible step, so it cannot do worse.
#
# ## The soft margin never falls
#
# Take a ReLU network $f$ with $D$ layers and no biases, such as
# $f(x) = \langle u, \max(Wx, 0) \rangle$ for $D = 2$. For now there is no attacker. Example $i$ has
# the score $s_i = y_i f(x_i; \theta)$, which is positive if it is classified correctly. The network
# is *homogeneous* of degree $D$, which means that multiplying $\theta$ by $c > 0$ multiplies every
# score by $c^D$.
#
# The loss is $L = \sum_i e^{-s_i}$, over $m$ examples, and we write $\lambda = \log(1/L)$. Let
# $\|\cdot\|$ be any norm on all the weights together. Its *dual norm* $\|g\|_*$ is the largest
# $\langle g, v \rangle$ with $\|v\| \le 1$.

# %% [markdown]
# <a id="def-soft-margin"></a>
# **Definition (hard and soft margin).** The *hard margin* and the *soft margin* of $\theta \ne 0$
# are
#
# $$
# \gamma(\theta) = \frac{\min_i s_i(\theta)}{\|\theta\|^D}, \qquad
# \tilde\gamma(\theta) = \frac{\lambda(\theta)}{\|\theta\|^D}.
# $$

# %% [markdown]
# We care about the hard margin, but the optimizer sees only the loss, so it controls the soft one.
# The two are close. The loss lies between its largest term and $m$ times that term, so
#
# $$
# \gamma - \frac{\log m}{\|\theta\|^D} \le \tilde\gamma \le \gamma. \tag{8.1}
# $$
#
# As in chapter 4, we study training with infinitely small steps. A *steepest flow* is a path
# $\theta_t$, for all $t \ge 0$, whose speed is bounded on every finite stretch of time. At *almost
# every* time (the exceptions have total length zero), its velocity is
# [a steepest direction](04_steepest_descent.ipynb#cell-id=def-steepest-direction) of the loss:
#
# $$
# \langle \nabla L, \dot\theta \rangle = -\|\nabla L\|_* \|\dot\theta\|, \quad
# \|\dot\theta\| = \|\nabla L\|_*. \tag{8.2}
# $$
#
# The first equation fixes the direction of the flow, and the second fixes its speed.
# [Appendix B](B_technical_notes.ipynb#cell-id=def-flow) gives the details.
#
# We will need the chain rule, $\dot s_i = \langle \nabla s_i, \dot\theta \rangle$, and *Euler's
# rule* for homogeneous functions, $\langle \nabla s_i, \theta \rangle = D s_i$. A ReLU has no
# derivative at zero, but that appendix shows that
# [both rules still hold](B_technical_notes.ipynb#cell-id=lem-relu-calculus), and that
# [a flow exists](B_technical_notes.ipynb#cell-id=cor-flows-exist) from every start.

# %% [markdown]
# <a id="thm-soft-margin"></a>
# **Theorem (steepest flow grows its own soft margin).** Let $\theta_t$ be a steepest flow of a ReLU
# network with no biases, in any norm, and suppose that $L < 1$ at some time. From then on, the soft
# margin in that norm never falls. Moreover $L \to 0$, and the hard and the soft margin converge to
# the same positive number.

# %% [markdown]
# **Proof.** Since $\nabla\lambda = -\nabla L / L$, the chain rule and (8.2) give
# $\dot\lambda = \|\nabla\lambda\|_* \|\dot\theta\| \ge 0$ at almost every time. So $\lambda$ stays
# positive. Hence $\theta \ne 0$, because at $\theta = 0$ the loss is $m \ge 1$.
#
# *What scaling up would gain.* We have $\nabla\lambda = \sum_i q_i \nabla s_i$, where
# $q_i = e^{-s_i}/L$ is example $i$'s share of the loss. By (8.1) every score is at least $\lambda$,
# so by Euler's rule,
#
# $$
# \langle \nabla\lambda, \theta \rangle = D \sum_i q_i s_i \ge D \lambda.
# $$
#
# The left side is at most $\|\nabla\lambda\|_* \|\theta\|$, so
# $\|\nabla\lambda\|_* \ge D\lambda / \|\theta\|$.
#
# *The flow gains at least as much.* By the triangle inequality, $\|\theta\|$ grows no faster than
# $\|\dot\theta\|$. So at almost every time,
#
# $$
# \begin{aligned}
# \frac{d}{dt} \log\lambda &= \frac{\|\nabla\lambda\|_* \|\dot\theta\|}{\lambda} \\
# &\ge D \frac{\|\dot\theta\|}{\|\theta\|} \ge D \frac{d}{dt} \log\|\theta\|.
# \end{aligned}
# $$
#
# That is, $\log\tilde\gamma = \log\lambda - D \log\|\theta\|$ never falls.
#
# *The loss tends to zero.* By (8.2) the speed is $L \|\nabla\lambda\|_*$. The derivative of $1/L$
# is $\dot\lambda/L$, so
#
# $$
# \frac{d}{dt} \frac{1}{L} = \|\nabla\lambda\|_*^2 \ge \frac{D^2 \lambda^2}{\|\theta\|^2}.
# $$
#
# If $\lambda$ stayed bounded, so would $\|\theta\|^D = \lambda / \tilde\gamma$. The right side
# would then stay above a positive number, and $1/L = e^\lambda$ would be unbounded after all. So
# $\lambda \to \infty$.
#
# *The margins converge.* The hard margin is continuous and unchanged by scaling, so it is at most
# its maximum on the unit sphere. By (8.1) so is $\tilde\gamma$, which therefore converges. Then
# $\|\theta\|^D = \lambda / \tilde\gamma \to \infty$, and (8.1) closes the gap between the two
# margins.

# %% [markdown]
# This says less than
# [the theorem for linear models](04_steepest_descent.ipynb#cell-id=thm-steepest-descent). It does
# not promise that the loss ever gets below 1, or that the margin becomes the largest possible. For
# example, a unit that is inactive on every example gets no gradient, however useful it could be.
#
# For GD, the result is due to [Lyu and Li (2020)](https://arxiv.org/abs/1906.05890). Its extension
# to other norms is the subject of *Flavors of Margin*
# ([Tsilivis et al., 2025](https://arxiv.org/abs/2410.22069)). The statement and proof above are our
# own version.
#
# ## Does each grow its own?
#
# To test the theorem, we take the handwritten 2s and 7s of chapter 7, shrink them to 14 × 14
# pixels, and train a narrow network with two layers. Its initial weights have PyTorch's usual
# scale, because from much smaller ones CD gets stuck.
#
# Every step has the same length $\eta$ in the optimizer's own norm. The table shows when each run
# first classifies every image correctly, and when its loss falls below 1.

# %%
problem, untrained = flavors.start(m, width=width, seed=seed)
x, y = problem.x.double().numpy(), problem.y.double().numpy()
initial = np.append(untrained.W.tolist(), untrained.u.tolist())


def margins(r, eta, distance):
    """The hard and the soft margin, at each step of steepest descent in the norm r."""
    theta = initial.copy()
    W = theta[:-width].reshape(width, -1)  # W and u are views of theta
    u = theta[-width:]
    track = []
    for _ in range(round(distance / eta)):
        hidden = np.maximum(x @ W.T, 0)
        scores = y * (hidden @ u)
        lam = -np.logaddexp.reduce(-scores)
        size = np.linalg.norm(theta, r) ** 2
        track.append((scores.min() / size, lam / size))  # as nn.normalized_margin returns

        signed_shares = y * np.exp(lam - scores)  # each label, times its share of the loss
        gradient_W = ((hidden > 0) * u).T * signed_shares @ x
        gradient = np.append(gradient_W, signed_shares @ hidden)  # of λ, which we want to raise
        theta += eta * rb.steepest_direction(-gradient, r=r, normalized=True)
    return pd.DataFrame(track, columns=["hard", "soft"])


def turns_positive(margin):
    positive = np.flatnonzero(margin > 0)
    return f"near step {round(positive[0], -2):,}" if len(positive) else "never"


plan = {1: (0.01, 32), 2: (0.01, 14), inf: (0.001, 1)}  # the step size, and how far to go
live = {r: margins(r, *plan[r]) for r in plan}
lines = [
    (LABELS[DESCENTS[r]], turns_positive(track.hard), turns_positive(track.soft))
    for r, track in live.items()
]
table(pd.DataFrame(lines, columns=["optimizer", "no errors", "loss below 1"]))

# %% tags=["hide-input"]
fig, axes = plt.subplots(1, 3, figsize=(7.2, 2.7))
for ax, (norm, style) in zip(axes, NORMS.items(), strict=True):
    ax.plot(live[norm].hard, color=GREY, linewidth=0.9, label="hard")
    ax.plot(live[norm].soft, color=style["color"], linewidth=2, label="soft")
    ax.set(xlabel="step", ylabel=f"{norm_label(norm)} margin", title=LABELS[DESCENTS[norm]])
    ax.set_ylim(0, 1.1 * live[norm].hard[len(live[norm]) // 2 :].abs().max())
    ax.ticklabel_format(axis="y", scilimits=(-2, 3), useMathText=True)
    ax.legend(loc="lower right", handlelength=1)
show(
    fig,
    "soft-and-hard",
    alt="In each of three panels, a thick curve rises from zero beneath a thin one.",
    caption="""A network's margin keeps growing after it fits the training set. Each panel shows one
    optimizer, measured in its own norm. The hard margin turns positive when the last training error
    disappears, and the soft margin when the loss falls below 1. Where the curves of coordinate
    descent (CD) go flat, its finite steps have got stuck.""",
)

# %% [markdown]
# Once the loss is below 1, the soft margin turns positive in *every* norm. So this rise does not
# show which norm an optimizer favours. We therefore measure longer, stored runs in the other norms
# as well.
#
# Each random *seed* draws the training images and the initial weights, which all the optimizers
# share. We chose the step sizes by the training loss on other seeds, without looking at any margin.


# %%
def at_loss(rows, digits):
    """Each run's first row with a loss of at most 10 to the power −digits, if it has one."""
    reached = rows[-rows.log_loss / np.log(10) >= digits]
    return reached.groupby(["optimizer", "seed"]).head(1)


result = stored("flavors")  # made by studies/flavors.py
no_attack = result.rows[result.rows.eps == 0]
ends = no_attack.groupby(["optimizer", "seed"]).tail(1)

settings, seeds = result.record["settings"], result.record["seeds"]
print(f"{settings['m']} images, width {settings['width']}, {seeds} seeds")
for name in DESCENTS.values():
    print(f"{LABELS[name]} takes steps of {flavors.METHODS[name].lr:g}")


# %% tags=["hide-input"]
def margin_curves(ax, rows, margin, optimizers):
    """The median and the range of a hard margin, over the runs that reach each loss."""
    levels = pd.concat(at_loss(rows, depth).assign(level=depth) for depth in flavors.DEPTHS)
    for name in optimizers:
        runs = levels[levels.optimizer == name].groupby("level")[margin]
        low, high = runs.min(), runs.max()
        ax.fill_between(low.index, low, high, color=LOOKS[name]["color"], alpha=0.15, linewidth=0)
        ax.plot(runs.median(), label=LABELS[name], markevery=[-1], **LOOKS[name])
    title = margin if margin == "spectral" else norm_label(flavors.MARGIN_NORMS[margin])
    ax.set(xlabel=r"$\log_{10}(1/L)$", title=f"{title} margin")
    ax.set_ylim(bottom=0)


# %% tags=["hide-input"]
fig, axes = plt.subplots(1, 3, figsize=(7.2, 2.9))
for ax, flavor in zip(axes, ("l1", "l2", "linf"), strict=True):
    margin_curves(ax, no_attack, flavor, DESCENTS.values())
axes[0].ticklabel_format(axis="y", scilimits=(-2, 3), useMathText=True)
axes[0].set_ylabel(r"hard margin $\gamma$")
fig.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
show(
    fig,
    "three-flavors",
    alt="Three panels of three curves. CD is highest in the first, GD in the second, and sign "
    "descent in the third.",
    caption="""At equal training loss $L$, each optimizer has the largest margin of the three in its
    own norm. Lines are medians and bands are ranges over seeds. Margins in different norms
    [have different scales](#ex-unit-margins), so compare only within a panel.""",
    made_by=result.command,
)

# %% [markdown]
# <a id="claim-flavors-own-norm"></a>
# The theorem does not promise this pattern, so we test it on new seeds. We compare each optimizer
# with the other two in its own norm, which gives six differences for each seed. The *smallest* is
# positive only if all six are, so we report that one, in per cent of the larger margin. Here and
# below, brackets hold a 95% confidence interval over the seeds.

# %%
fresh = stored("flavors-fresh")
last_rows = fresh.rows.groupby(["optimizer", "seed"]).last()
differences = pd.DataFrame()
for name, other in permutations(DESCENTS.values(), 2):
    in_its_norm = last_rows[flavors.METHODS[name].norm]
    own, others = in_its_norm[name], in_its_norm[other]
    differences[f"{name} − {other}"] = 100 * (own - others) / np.maximum(abs(own), abs(others))

smallest = estimate(differences.min(axis=1))
wins = (differences > 0).sum().sum()
unfinished = (fresh.rows.step == fresh.rows.steps).sum()
own_norm_verdict = judge_lead(smallest, matters=1)  # under 1% of the margin would not matter
print(f"comparisons won by the optimizer whose norm it is: {wins} of {differences.size}")
print(f"runs that used up their steps before a loss of 0.01: {unfinished}")
print(f"a seed's smallest difference: {smallest:.0f} per cent")
print("verdict:", in_words(own_norm_verdict, own=True))

# %% tags=["hide-input"]
claim(
    "flavors-own-norm",
    title="In a small network, each optimizer has the best margin in its own norm",
    result=f"a seed's smallest advantage averages {smallest:.0f} per cent of the margin",
    statement="""In a small network at equal training loss, coordinate descent, gradient descent and
    sign descent each have the largest margin of the three in their own norm.""",
    source="this book, after Flavors of Margin",
    paper="its theorem says that each margin grows, and not that it beats the other optimizers'.",
    measured=f"""at a loss of 0.01, the smallest of a seed's six differences averages
    {smallest:.0f} per cent of the margin. Of all {differences.size} differences, {wins} are
    positive. We measured {unfinished} runs at their last step, because they used up their steps
    first.""",
    rule="""Supported if the interval of a seed's smallest difference, on fresh seeds, starts above
    0 and ends at 1 per cent of the margin or more.""",
    verdict=own_norm_verdict,
    runs=[fresh],
    expected="reproduced",
    interval=smallest.interval,
    unit="% of the margin",
    kind="experiment",
    own=True,
    seeds=smallest.seeds,
    scale="reduced",
)

# %% [markdown]
# What the theorem does promise is that the soft margin never falls. So at every step with a loss
# below 1, we measured how far each soft margin was below its best value so far. The table gives the
# worst such fall on any seed, in per cent of that run's best value. The theorem is about the bold
# entries, and we allow them 1% because our steps are finite.

# %%
falls = 100 * ends.groupby("optimizer")[["fall_l1", "fall_l2", "fall_linf", "fall_spectral"]].max()
columns = {1: "fall_l1", 2: "fall_l2", inf: "fall_linf"}
lines = []
for own, name in DESCENTS.items():
    entries = {r: f"{falls.loc[name, column]:.2f}" for r, column in columns.items()}
    entries[own] = f"**{entries[own]}**"
    lines.append([LABELS[name], *entries.values()])
headings = [f"fall in {norm_label(r)}" for r in DESCENTS]
table(pd.DataFrame(lines, columns=["optimizer", *headings]))

# A run whose loss never passed 1 has no number here, and so fails.
own_falls = pd.concat(ends[columns[r]][ends.optimizer == name] for r, name in DESCENTS.items())
kept_up = own_falls <= 0.01
soft_verdict = holds(kept_up.all())
print(f"runs that fall by at most 1% in their own norm: {kept_up.sum()} of {len(kept_up)}")
print("verdict:", in_words(soft_verdict, kind="theorem"))

# %% tags=["hide-input"]
claim(
    "flavors-of-margin",
    title="Once a ReLU network fits, steepest descent never lowers its soft margin",
    result=f"the worst fall in {len(own_falls)} runs is {own_falls.max():.2%}",
    statement="""In a ReLU network with no biases and no attacker, once the training loss is below
    1, steepest descent never lowers a smoothed margin that is measured in its own norm.""",
    source="Flavors of Margin",
    paper="""with infinitesimal steps, a margin that depends on the algorithm increases once the
    network fits its training set. The exact statement above is ours.""",
    measured=f"""{kept_up.sum()} of {len(kept_up)} runs get the loss below 1 and then keep their
    margin. The worst fall in a run's own norm is {own_falls.max():.2%}.""",
    rule="""Checked if the loss gets below 1, and the soft margin is then never below its best value
    so far by more than 1% of the run's best, for CD, GD and sign descent and every seed. The 1%
    allows for finite steps.""",
    verdict=soft_verdict,
    runs=[result],
    background=True,
    expected="reproduced",
    kind="theorem",
    seeds=seeds,
    scale=result.record["profile"],
)

# %% [markdown]
# CD fails this test in the other two norms. GD and sign descent pass it in all three, so only
# [the comparison above](#claim-flavors-own-norm) shows which norms they favour.
#
# ## Steps that are too long
#
# The proof assumes infinitely small steps. Let us instead cover the same distance in steps that are
# 10 and 30 times as long. Does the soft margin still stay within 1% of its best value so far?


# %%
def worst_fall(soft):
    """The furthest that a soft margin drops below its best so far, as a fraction of its best."""
    best_so_far = soft.cummax()
    return (best_so_far - soft)[best_so_far > 0].max() / soft.max()


def keeps_its_margin(soft):
    if soft.max() <= 0:
        return "never positive"
    return "yes" if worst_fall(soft) <= 0.01 else "no"


tracks = {(r, 1): live[r] for r in plan}
lines = []
for r, (eta, distance) in plan.items():
    for times in (10, 30):
        tracks[r, times] = margins(r, times * eta, distance)
    answers = [keeps_its_margin(tracks[r, times].soft) for times in (1, 10, 30)]
    lines.append([LABELS[DESCENTS[r]], *answers])
table(pd.DataFrame(lines, columns=["optimizer", "step × 1", "step × 10", "step × 30"]))

lower = sum(tracks[r, 30].soft.iloc[-1] < live[r].soft.iloc[-1] for r in plan)
print(f"step × 30 ends with less soft margin than step × 1: {lower} of 3 optimizers")

# %% [markdown]
# <a id="fig-long-steps"></a>

# %% tags=["hide-input"]
fig, axes = plt.subplots(1, 3, figsize=(7.2, 2.9))
looks = {10: {"color": "black", "linewidth": 0.9}, 30: {"color": GREY, "linewidth": 0.7}}
for ax, (norm, style) in zip(axes, NORMS.items(), strict=True):
    looks[1] = {"color": style["color"], "linewidth": 3.5, "alpha": 0.4}
    for longer in (1, 10, 30):
        drawn = tracks[norm, longer].soft
        travelled = longer * plan[norm][0] * drawn.index
        ax.plot(travelled, drawn, label=f"step × {longer}", **looks[longer])
    top = live[norm].soft[len(live[norm]) // 2 :].abs().max()
    ax.set(xlabel="distance travelled", ylim=(-top, 1.15 * top), title=LABELS[DESCENTS[norm]])
    ax.ticklabel_format(axis="y", scilimits=(-2, 3), useMathText=True)
axes[0].set_ylabel(r"own soft margin $\tilde\gamma$")
fig.legend(*axes[1].get_legend_handles_labels(), loc="outside upper center", ncols=3)
show(
    fig,
    "long-steps",
    alt="Three panels. In each, the curve for the longest steps ends lowest. Some curves zigzag.",
    caption=f"""Longer steps can cost a network some of its margin. The runs in a panel cover the
    same distance, and for {lower} of the 3 optimizers the longest steps end with a smaller soft
    margin than the shortest (the thick, coloured curves). Some curves zigzag, whereas along a flow
    a positive soft margin can never fall.""",
)

# %% [markdown]
# CD can get stuck even with short steps, probably because it
# [pushes one weight back and forth](B_technical_notes.ipynb#cell-id=fig-kinks) across the corner of
# a ReLU while all the others wait.
#
# ## Bring back the attacker
#
# [Tsilivis et al. (2024)](https://arxiv.org/abs/2406.04981) ("the paper") train against an
# attacker. Their Appendix D expects that each optimizer then still favours a margin in its own
# norm, but does not prove it. For a network whose units are smooth, we can prove that this margin
# grows.
#
# Let the attacker replace each input $x_i$ by any point $x'$ of a non-empty, closed and bounded
# set, such as a ball around it. The *robust score* $s_i(\theta)$ is the least value of
# $y_i f(x'; \theta)$ on that set, and we build the loss and both margins from these scores. Robust
# training takes the gradient of $y_i f$ at a worst attack. We write $\nabla s_i$ for that gradient,
# or for any average of such gradients if several attacks tie.

# %% [markdown]
# <a id="thm-robust-soft-margin"></a>
# **Theorem (the margin grows under attack).** Let $f(x; \theta)$ be homogeneous of degree $D > 0$
# in $\theta$. Let $f$ and its gradient in $\theta$ be continuous in $(x, \theta)$, and let the
# attacker always find a worst attack. Take a steepest flow of the robust loss in any norm, and
# suppose that $L < 1$ at some time. From then on, the robust soft margin in that norm never falls.
# Moreover $L \to 0$, and the robust hard and soft margins converge to the same positive number.

# %% [markdown]
# **Proof.** The robust score is a minimum of functions that all scale by $c^D$, so it is
# homogeneous too. It is Lipschitz (its slope is bounded) on any ball of weights, because the
# gradients of $f$ are bounded there. Beyond that, the proof of
# [the theorem with no attacker](#thm-soft-margin) used only two rules, so we check those.
#
# *Euler's rule.* Fix a worst attack $x'$ at $\theta$, and differentiate
# $f(x'; c\theta) = c^D f(x'; \theta)$ at $c = 1$. This gives
# $\langle \nabla s_i, \theta \rangle = D s_i$.
#
# *The chain rule.* Along the flow, both $\theta_t$ and $s_i(\theta_t)$ have a derivative at almost
# every time. Take such a time, and freeze any attack $x'$ that is worst then. The frozen attack
# never scores below the worst one, so
#
# $$
# y_i f(x'; \theta_t) - s_i(\theta_t) \ge 0
# $$
#
# at all times, with equality at the time that we chose. This difference is therefore smallest at
# that time, so its derivative is zero, and $\dot s_i = \langle \nabla s_i, \dot\theta \rangle$
# there. Both rules are linear in the gradient, so they also hold for averages.

# %% [markdown]
# Here too, [a flow exists](B_technical_notes.ipynb#cell-id=cor-flows-exist) from every start. The
# theorem covers the diagonal network of chapter 5, and networks with no biases whose units compute
# $h^2$ or $\max(h, 0)^2$ from their input $h$.
#
# It does not cover the robust training of chapter 7. A ReLU has a corner,
# [just where a worst attack tends to land](#ex-robust-soft-margin), and ten gradient steps on the
# input may miss the worst attack. Nor does the theorem say where the weights end up.
# [Lyu and Zhu (2022)](https://openreview.net/forum?id=l8It-0lE5e7) answer that for GD, in whose
# limit no small move raises the robust margin to first order.
#
# ### An attacker that is exact
#
# To test the theorem we need the true worst attack, which is out of reach in most networks. But
# suppose that the units square their inputs, so that
#
# $$
# f(x) = \textstyle\sum_k u_k \langle W_k, x \rangle^2,
# $$
#
# which has $D = 3$. Let the attacker move each image within an $\ell_2$ ball, with no limit on a
# pixel's range. It must then minimize a quadratic function over a ball, and
# [that can be done exactly](B_technical_notes.ipynb#cell-id=prop-quadratic-attack). The function
# below also returns a lower bound on every attack's score, so an attack that meets the bound is
# certainly the worst.


# %%
def worst_attack(W, u, x, y, eps):
    """The attacked images, and for each a score that no attack can get below."""
    basis, R = np.linalg.qr(W.T)
    curvatures, rotation = np.linalg.eigh(R * u @ R.T)  # diagonalize the quadratic function
    axes = basis @ rotation
    b = np.outer(curvatures, y)  # one column for each image, whose score is the sum of b c²
    c = (x @ axes).T  # each image's coordinates along those axes

    mu = (np.abs(b * c) / eps - b).max(axis=0)  # a Lagrange multiplier, too small at first
    for _ in range(8):  # Newton's method, to give the move the length eps
        move = -b * c / (b + mu)
        length = np.linalg.norm(move, axis=0)
        slope = (move**2 / (b + mu)).sum(axis=0)
        mu = np.maximum(0, mu + (length / eps - 1) * length**2 / slope)

    bound = (mu * b * c**2 / (b + mu)).sum(axis=0) - mu * eps**2
    return x + (axes @ move * eps / length).T, bound


point, bound = worst_attack(np.eye(2), np.array([1, -1]), np.array([[2, 1]]), [1], eps=1)
print(f"f = x₁² − x₂²: the attack moves (2, 1) to ({point[0, 0]:.2f}, {point[0, 1]:.2f})")
print(f"it scores {point[0, 0] ** 2 - point[0, 1] ** 2:.3f}, and the bound is {bound[0]:.3f}")

# %% [markdown]
# We train with the same loop as before, now on the attacked images, with 8 units, 30 images and an
# $\ell_2$ radius of 0.5. The theorem applies only once the loss is below 1, and CD does not get
# there by itself. So GD trains the network that far, and then each optimizer takes 500 steps from
# the same weights. We [fixed these settings](../book/protocols.md) and five seeds in advance.
#
# The table shows the worst fall of the robust soft margin on any seed. It also shows the smallest
# factor by which the robust *hard* margin grew, which would be 1 if training merely scaled up the
# weights.


# %%
def robust_steps(theta, x, y, r, eta, attacked=True):
    """Move theta in place. Yield the robust margins, and the attack's gap to its bound."""
    W = theta[:-8].reshape(8, -1)
    u = theta[-8:]
    while True:
        worst, bound = worst_attack(W, u, x, y, eps=0.5)
        scores = y * ((worst @ W.T) ** 2 @ u)
        size = np.linalg.norm(theta, r) ** 3
        lam = -np.logaddexp.reduce(-scores)
        yield {"hard": scores.min() / size, "soft": lam / size, "slack": abs(scores - bound).max()}

        seen = worst if attacked else x
        hidden = seen @ W.T
        scores = y * (hidden**2 @ u)
        signed_losses = y * np.exp(scores.min() - scores)
        gradient_W = (2 * hidden * u).T * signed_losses @ seen
        gradient = np.append(gradient_W, signed_losses @ hidden**2)
        theta += eta * rb.steepest_direction(-gradient, r=r, normalized=True)


def train_all_three(seed, attacked=True):
    """Each optimizer's 500 steps, from the weights at which GD got the robust loss below 1."""
    task, network = flavors.start(30, width=8, seed=seed)
    x, y = task.x.double().numpy(), task.y.double().numpy()
    theta = np.append(network.W.tolist(), network.u.tolist())
    for state in islice(robust_steps(theta, x, y, r=2, eta=0.01), 5000):
        if state["soft"] > 0:
            break
    return {
        r: pd.DataFrame(islice(robust_steps(theta.copy(), x, y, r, eta, attacked), 501))
        for r, eta in {1: 0.01, 2: 0.003, inf: 0.0003}.items()
    }


robust_runs = {draw: train_all_three(draw) for draw in range(100, 105)}  # five fixed seeds
lines = []
for r, name in DESCENTS.items():
    own_runs = [trio[r] for trio in robust_runs.values()]
    fall = max(worst_fall(run.soft) for run in own_runs)
    growth = min(run.hard.iloc[-1] / run.hard.iloc[0] for run in own_runs)
    lines.append((LABELS[name], 100 * fall, growth))
table(pd.DataFrame(lines, columns=["optimizer", "worst fall (%)", "least growth (×)"]))

# %% [markdown]
# As before, we tolerate a fall of 1% in the soft margin. It must also end higher than it began, and
# the attack must always be exact.

# %%
every_run = [run for trio in robust_runs.values() for run in trio.values()]
grew = [0 < run.soft.iloc[0] < run.soft.iloc[-1] for run in every_run]
held = [worst_fall(run.soft) <= 0.01 for run in every_run]
exact = [(run.slack <= 1e-6).all() for run in every_run]
robust_verdict = holds(all(grew) and all(held) and all(exact))
print(f"runs whose soft margin starts positive and ends higher: {sum(grew)} of {len(grew)}")
print(f"runs in which it never falls by over 1%: {sum(held)} of {len(held)}")
print(f"runs whose attack always meets its bound, to 0.000001: {sum(exact)} of {len(exact)}")
print("verdict:", in_words(robust_verdict, kind="theorem"))

# %% tags=["hide-input"]
claim(
    "robust-soft-margin",
    title="In a smooth network, the soft margin grows under an exact attack",
    result=f"in {sum(held)} of {len(held)} runs it never falls by over 1%",
    kind="theorem",
    own=True,
    seeds=len(robust_runs),
    statement="""In a smooth homogeneous network trained against an exact attacker, once the robust
    loss is below 1, steepest descent never lowers the robust soft margin in its own norm.""",
    source="this book, after the paper's Appendix D",
    paper="the paper expects each optimizer to favour its own margin, but gives no proof.",
    measured=f"""with squaring units and an ℓ2 attacker, the margin ends higher in {sum(grew)} of
    {len(grew)} runs, and never falls by over 1% in {sum(held)} runs. In {sum(exact)} runs the
    attack is proved exact at every step.""",
    rule="""Checked if the robust soft margin starts positive, ends higher, and is never below its
    best value so far by more than 1% of the run's best, for CD, GD and sign descent and every seed.
    Every attacked score must be within 0.000001 of a bound that no attack can pass.""",
    verdict=robust_verdict,
    expected="reproduced",
)

# %% [markdown]
# For comparison, we train on the *clean* images of the first seed instead, and go on measuring the
# robust soft margin. It no longer rises steadily, and it ends far below the margin that robust
# training reaches.


# %%
def course(soft):
    if worst_fall(soft) <= 0.01:
        return "rises steadily"
    ends_at_its_best = soft.iloc[-1] >= 0.99 * soft.max()
    return "dips, and then recovers" if ends_at_its_best else "falls, and does not recover"


clean_runs = train_all_three(100, attacked=False)
print("the robust soft margin, when we train on clean images:")
for r, name in DESCENTS.items():
    print(f"  {LABELS[name]}: it {course(clean_runs[r].soft)}")

# %% tags=["hide-input"]
fig, axes = plt.subplots(1, 3, figsize=(7.2, 2.9))
for ax, (norm, style) in zip(axes, NORMS.items(), strict=True):
    drawn = robust_runs[100][norm]
    ax.plot(drawn.hard, color=GREY, linewidth=0.9, label="hard")
    ax.plot(drawn.soft, color=style["color"], linewidth=2, label="soft")
    ax.plot(clean_runs[norm].soft, "k--", linewidth=1, label="soft, training on clean images")
    ax.set(xlabel="step", ylabel=f"robust {norm_label(norm)} margin", title=LABELS[DESCENTS[norm]])
    ax.ticklabel_format(axis="y", scilimits=(-2, 3), useMathText=True)
fig.legend(*axes[1].get_legend_handles_labels(), loc="outside upper center", ncols=3)
show(
    fig,
    "robust-soft-margin",
    alt="""In each of three panels, a thick curve rises from zero beneath a thin one. A dashed curve
    from the same point falls below zero for CD and sign descent, and dips and recovers for GD.""",
    caption="""Trained against an exact attacker, each optimizer steadily raises the robust margin
    in its own norm (solid curves). Trained on clean images (dashed), CD and sign descent lose
    robust margin, and GD's dips before it recovers a little.""",
)

# %% [markdown]
# ## Adam: sign descent with a long memory
#
# We return to the ReLU network, with no attacker. For each weight, Adam keeps a running average
# $\bar g$ of the gradient $g$, and a running average $v$ of its square. The closer the constants
# $\beta_1$ and $\beta_2$ are to 1, the longer these averages remember:
#
# $$
# \begin{aligned}
# \bar g &\leftarrow \beta_1 \bar g + (1 - \beta_1) g, \\
# v &\leftarrow \beta_2 v + (1 - \beta_2) g^2, \\
# \theta &\leftarrow \theta - \eta \, \bar g / (\sqrt{v} + \varepsilon_A).
# \end{aligned}
# $$
#
# The small constant $\varepsilon_A$ prevents a division by zero, and has nothing to do with the
# attacker. If $g$ is steady and much larger than $\varepsilon_A$, the step is
# $-\eta \operatorname{sign}(g)$, which is sign descent. Indeed, with $\varepsilon_A = 0$ and
# shrinking steps, Adam reaches the largest $\ell_\infty$ margin of a linear model
# ([Zhang et al., 2024](https://arxiv.org/abs/2406.10650)).
#
# In practice the gradient is not steady, because it shrinks with the loss. Once $\sqrt{v}$ is below
# $\varepsilon_A$, Adam
# [turns into GD with momentum](B_technical_notes.ipynb#cell-id=fig-adam-phases), which steps along
# $-\bar g$. Even long before that, it resembles sign descent only loosely. We measure the cosine of
# the angle between their steps, with PyTorch's default settings, between steps 2,000 and 20,000.
# Sign descent itself would move every weight by the whole of $\eta$.

# %%
adam_defaults = stored("adam").rows.query("beta2 == 0.999 and adam_eps == 1e-8")
midway = adam_defaults[adam_defaults.step.between(2000, 20_000)]
print(f"cosine between Adam's step and sign descent's: {midway.like_sign.mean():.2f} on average")
print(f"the median weight moves by {midway.stride.median():.1%} of η a step")

# %% [markdown]
# The average $v$ still remembers earlier, larger gradients, so Adam's steps are small and unequal.
# That is bad for the $\ell_\infty$ margin, which a single large weight can spoil.
#
# ## Muon: a norm for matrices
#
# An $\ell_r$ norm treats the weights as one long list, but a layer is a matrix. Its *spectral norm*
# $\|W\|_{\mathrm{op}}$ is its largest singular value, which is the most that it can stretch an
# input. For our network, with the layers $W$ and $u$, we take
# $\|\theta\| = \max(\|W\|_{\mathrm{op}}, \|u\|_2)$. This norm limits each layer separately, so each
# takes its own steepest step.

# %% [markdown]
# <a id="prop-spectral-step"></a>
# **Proposition (the steepest spectral step).** Let a gradient have the singular value decomposition
# $G = U \Sigma V^\top$. Among matrices with $\|M\|_{\mathrm{op}} \le 1$, the inner product
# $\langle G, M \rangle = \operatorname{tr}(G^\top M)$ is largest at $M = U V^\top$, where it is the
# sum of the singular values.

# %% [markdown]
# **Proof.** Write $U_j$ and $V_j$ for the columns, so that
# $\langle G, M \rangle = \sum_j \Sigma_{jj} \, U_j^\top M V_j$. The columns are unit vectors, so
# each $U_j^\top M V_j$ is at most $\|M\|_{\mathrm{op}} \le 1$. For $M = U V^\top$, every one of
# them equals 1.

# %% [markdown]
# So *spectral descent* takes the step $-\eta U V^\top$. It gives all the singular values of the
# gradient the same size, just as sign descent does to the entries, and
# [the theorem](#thm-soft-margin) says that it grows the margin in this norm, the *spectral margin*.
#
# Muon is its practical form. It applies this step to a running average of the gradients, and
# replaces the decomposition by [a cheap approximation](#ex-muon-polynomial). Our theorem covers
# neither change, although [Gronich and Vardi (2026)](https://arxiv.org/abs/2602.16340) show that
# smooth networks still favour this margin with the averaging, if the steps shrink. We run
# `torch.optim.Muon` on both layers, with a constant step and no weight decay (shrinking of the
# weights).

# %% tags=["hide-input"]
fig, axes = plt.subplots(1, 2, figsize=(7.2, 3.3))
for ax, flavor in zip(axes, ("linf", "spectral"), strict=True):
    margin_curves(ax, no_attack, flavor, ["GD", "sign", "Adam", "spectral", "Muon"])
axes[0].set(ylabel=r"hard margin $\gamma$", ylim=(0.1, 70), yscale="log")
fig.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=5)
show(
    fig,
    "adam-muon-margins",
    alt="""Left: sign descent's curve is far above the rest, and Adam's short curve falls. Right:
    spectral descent is highest, Muon and GD follow, and Adam and sign descent lie near zero.""",
    caption=r"""Adam starts near sign descent's $\ell_\infty$ margin, but then loses most of it
    (left). Muon grows the spectral margin (right), though for most of the way no higher than GD
    does. Lines are medians and bands are ranges over seeds. The curves of Adam and Muon end where
    they used up their steps.""",
    made_by=result.command,
)

# %% [markdown]
# Do Adam and Muon pass the theorem's test, that the soft margin never falls by more than 1%? We
# also compare Adam's hard $\ell_\infty$ margin with sign descent's at a loss of $10^{-3}$. These
# runs of Adam use a large step to get there in time, so we also report longer runs at PyTorch's
# default step.

# %%
print(f"Muon's soft spectral margin falls by at most {falls.loc['Muon', 'fall_spectral']:.3f}%")
print(f"Adam's soft ℓ∞ margin falls by up to {falls.loc['Adam', 'fall_linf']:.0f}%")

hard_linf = at_loss(no_attack, 3).groupby("optimizer").linf
for name in ("sign", "Adam"):
    low, high = hard_linf.min()[name], hard_linf.max()[name]
    print(f"{LABELS[name]}, η = {flavors.METHODS[name].lr:g}: ℓ∞ margin {low:.1f} to {high:.1f}")
print(f"Adam, η = 0.001: ℓ∞ margin never above {adam_defaults.linf.max():.0f}")

# %% [markdown]
# Muon passes the test, and Adam fails it. Muon still gains less margin than exact spectral descent
# does, partly because [its second layer grows more slowly than its first](#ex-muon-polynomial).

# %% [markdown]
# **Pitfall (Muon has an epsilon too).** PyTorch's Muon divides each update by its length, but never
# by less than $10^{-7}$. Once the gradient is much smaller than that, Muon's steps shrink with it,
# as GD's do. The late rise of Muon's spectral margin happens in this phase, so it is not due to the
# spectral step.

# %% [markdown]
# To see these norms in the weights, we train one network with each optimizer, to a loss of
# $10^{-3}$ or for 1,600 steps. Which has the most nearly equal entries in its first layer $W$, and
# which the most nearly equal singular values? We judge this by their mean size, divided by the
# largest.

# %%
recipe = {"eps": 0, "depth": 3, "steps": 1600, "m": m, "width": width, "seed": seed}
entries, spectra = {}, {}  # largest first, and divided by the largest
for name in flavors.METHODS:
    W = flavors.train(optimizer=name, **recipe)[1].W.detach().numpy()
    sizes = np.sort(np.abs(W).ravel())[::-1]
    singular = np.linalg.svd(W, compute_uv=False)
    entries[name] = sizes / sizes[0]
    spectra[name] = singular / singular[0]


def most_equal(lists, count):
    ranked = sorted(lists, key=lambda name: -lists[name].mean())
    return " and ".join(sorted(LABELS[name] for name in ranked[:count]))


print(f"the most nearly equal entries: {most_equal(entries, 1)}")
print(f"the most nearly equal singular values: {most_equal(spectra, 2)}")

# %% tags=["hide-input"]
fig, (left, right) = plt.subplots(1, 2, figsize=(7.2, 3.4))
for method in flavors.METHODS:
    ranks = np.arange(1, len(entries[method]) + 1)
    look = LOOKS[method]
    left.plot(ranks, entries[method], label=LABELS[method], markevery=0.3, **look)
    right.plot(ranks[:width], spectra[method], markevery=3, **look)
left.set(
    xscale="log",
    xlabel="entries of $W$, largest first",
    ylabel="size, as a fraction of the largest",
)
right.set(xlabel="singular values of $W$, largest first", ylim=left.get_ylim())
right.locator_params(axis="x", integer=True)
fig.legend(loc="outside upper center", ncols=3)
show(
    fig,
    "flavor-signatures",
    alt="""Left: sorted entries, with a long plateau for sign descent and a quick drop for CD and
    Adam. Right: sorted singular values, which stay high for Muon and spectral descent.""",
    caption=f"""Each optimizer leaves its mark on a network's first layer. The entries (left) are
    most nearly equal under {most_equal(entries, 1)}, and the singular values (right) under
    {most_equal(spectra, 2)}. A quick drop on the left means that a few entries stand far above the
    rest, which spoils an ℓ∞ margin.""",
)

# %% [markdown]
# ## What each costs under attack
#
# We now attack the test images. We stop each run when it first reaches the paper's loss of
# $10^{-3}$, and use the strong attack of chapter 7, which may change each pixel by $\varepsilon$.
# The *robust accuracy* is the share of test images that are still classified correctly.
#
# Here are the mean test accuracies, in per cent, after training with no attacker.

# %%
tested = result.rows.dropna(subset="strong").groupby(["eps", "optimizer", "seed"]).head(1).copy()
tested[["clean", "strong", "certified", "strong_far"]] *= 100
ordinary = tested[tested.eps == 0]
robust = tested[tested.eps == flavors.RADIUS]


def accuracies(runs):
    means = runs.groupby("optimizer")[["clean", "strong", "strong_far"]].mean()
    lines = [(LABELS[name], *means.loc[name]) for name in flavors.METHODS]
    table(pd.DataFrame(lines, columns=["optimizer", "clean", "ε = 0.05", "ε = 0.1"]))


accuracies(ordinary)

# %% [markdown]
# In robust training, we switch to attacked images once the training error is zero. The attack takes
# ten gradient steps. Its radius is 0.05, because at 0.1 so narrow a network can hardly fit the
# data. The last column therefore tests at twice the training radius.

# %%
accuracies(robust)

# %% [markdown]
# The optimizers share their seeds, so we can subtract GD's accuracy seed by seed. Here are the
# differences at $\varepsilon = 0.1$, in percentage points.

# %%
trainings = {"ordinary": ordinary, "robust": robust}
compared = [name for name in flavors.METHODS if name != "GD"]
minus_gd = {}
for kind, name, column in product(trainings, compared, ["clean", "strong", "strong_far"]):
    minus_gd[kind, name, column] = paired_difference(trainings[kind], column, name, "GD")

far = {"optimizer minus GD": [LABELS[name] for name in compared]}
for kind in trainings:
    far[f"{kind} training"] = [f"{minus_gd[kind, name, 'strong_far']:.0f}" for name in compared]
table(pd.DataFrame(far))

# %% tags=["hide-input"]
fig, axes = plt.subplots(1, 2, figsize=(7.2, 3.2), sharey=True)
for ax, training in zip(axes, trainings, strict=True):
    ax.axvline(0, color=LOOKS["GD"]["color"], linewidth=1)
    for place, method in enumerate(compared):
        color, marker = LOOKS[method]["color"], LOOKS[method]["marker"]
        for shift, test, face in [(-0.15, "strong", "white"), (0.15, "strong_far", color)]:
            gap = minus_gd[training, method, test]
            ax.plot(gap.interval, [place + shift] * 2, color=color)
            ax.plot(gap.mean, place + shift, marker, color=color, mfc=face, ms=6)
    ax.set(title=f"After {training} training", xlabel="robust test accuracy minus GD's (points)")
axes[0].set_yticks(range(len(compared)), [LABELS[name] for name in compared])
axes[0].invert_yaxis()
for radius, face in [(flavors.RADIUS, "white"), (flavors.FAR_RADIUS, GREY)]:
    axes[0].plot([], "o", color=GREY, mfc=face, label=rf"tested at $\varepsilon = {radius}$")
fig.legend(loc="outside upper center", ncols=2)
show(
    fig,
    "flavor-prices",
    alt="""Intervals around a line at zero. Muon and spectral descent lie to its right in both
    panels. Sign descent and Adam lie far to its left in the first, and near it in the second.""",
    caption=r"""In a small network, Muon and spectral descent are more accurate under an
    $\ell_\infty$ attack than gradient descent (GD). Sign descent and Adam are much less so, until
    robust training at $\varepsilon = 0.05$ closes most of the gap. Bars are 95% intervals, in
    percentage points, and the panels have different scales. CD's robust runs got stuck early.""",
    made_by=result.command,
)

# %% [markdown]
# **The spectral methods are the most robust.** Could the attack simply be failing on their
# networks? We can rule that out with chapter 7's *certified* accuracy, which counts only the images
# that provably withstand every attack. After robust training, this lower bound for Muon is above
# GD's accuracy under attack.

# %%
by_run = robust.set_index(["optimizer", "seed"])
certified = estimate(by_run.certified["Muon"] - by_run.strong["GD"])
print("Muon minus GD, in percentage points")
print(f"on clean images: {minus_gd['robust', 'Muon', 'clean']:.1f}")
print(f"at ε = 0.05: {minus_gd['robust', 'Muon', 'strong']:.1f}")
print(f"at ε = 0.05, counting only Muon's certified images: {certified:.1f}")

# %% [markdown]
# We cannot explain this advantage, and it may not carry over to larger networks.
# [Yan et al. (2026)](https://arxiv.org/abs/2605.26929) train those robustly, and report that Muon
# is well ahead of Adam with weight decay, but only competitive with stochastic GD on convolutional
# networks.
#
# **Sign descent and Adam need robust training.** After ordinary training they match GD on clean
# images, and are far behind under attack. This fits
# [chapter 1](01_adversarial_examples.ipynb#cell-id=thm-worst-case), where an $\ell_\infty$ attacker
# lowers the score by $\varepsilon \|w\|_1$. In a linear model, sign descent makes that norm large,
# because it puts full weight even on pixels that hardly help. Training our network further with
# sign descent, to a loss of $10^{-20}$, only makes it less robust.

# %%
for name in ("sign", "Adam"):
    print(f"{LABELS[name]} minus GD, on clean images: {minus_gd['ordinary', name, 'clean']:.1f}")

early = ordinary.set_index(["optimizer", "seed"]).strong["sign"]
late = 100 * ends.set_index(["optimizer", "seed"]).strong["sign"]
change = estimate(late - early)
print(f"change from further training, at ε = 0.05: {change:.1f}")

# %% [markdown]
# **CD is not compared on equal terms.** Its robust runs failed to reach the loss of $10^{-3}$, and
# we tested every unfinished run at its last step. So we cannot say whether CD can beat GD in
# networks, as it can in linear models.

# %%
for kind, runs in trainings.items():
    losses = np.exp(runs.log_loss[runs.optimizer == "CD"])
    print(f"{kind} training: CD misses that loss in {(losses > 1e-3).sum()} of {len(losses)} runs")
print(f"its robust runs end at losses from {losses.min():.1f} to {losses.max():.0f}")

# %% [markdown]
# These comparisons are observations on one small task, with one step size for each optimizer. We
# fixed no rule for them in advance, and did not correct the intervals for multiple comparisons.
# They are not a test of the paper's finding that sign descent beats GD, which
# [chapter 7](07_sign_gd_networks.ipynb) examines with a far wider network, smaller initial weights
# and a larger radius.

# %% [markdown]
# **What to remember.**
#
# - Once the loss of a homogeneous network is below 1, steepest flow never lowers the soft margin in
#   its own norm, because it can always do as well as scaling up. It need not find the largest
#   margin.
# - The same holds under attack, if the network is smooth and the attacker is exact. For a ReLU
#   network and a ten-step attack, it is not proved.
# - Short steps follow the theorem almost exactly. Long steps can break it, and CD can get stuck.
# - Adam resembles sign descent only loosely. Muon grows the spectral margin, and here it and
#   spectral descent gave the most robust networks.
# - Optimizers that look alike on clean images can be tens of percentage points apart under attack.

# %% [markdown]
# ## Exercises

# %% [markdown]
# <a id="ex-unit-margins"></a>
# **Exercise (the best margins of one unit).** Take $f(x) = u \max(\langle w, x \rangle, 0)$ and the
# single example $x = (3, 4)$, with label $+1$. Find the largest hard margin in the $\ell_1$,
# $\ell_2$ and $\ell_\infty$ norms of $\theta = (w, u)$.

# %% [markdown]
# **Hint.** First fix the norm of $w$, and find its best direction. Then share the norm between the
# two layers.

# %% [markdown]
# **Solution.** For a given $\|w\|_r$, Hölder's inequality makes the best score
# $u \|w\|_r \|x\|_{r^*}$, where $1/r + 1/r^* = 1$. On the sphere $\|\theta\|_r = 1$, the product is
# largest when both layers have the norm $2^{-1/r}$. So the largest margin is
# $\|x\|_{r^*} / 4^{1/r}$, which is 1 for $\ell_1$, 2.5 for $\ell_2$ and 7 for $\ell_\infty$. The
# three drift further apart as the number of weights grows.

# %% [markdown]
# <a id="ex-loss-vanishes"></a>
# **Exercise (why the speed matters).** Drop the second equation of (8.2), so that the flow may move
# at any speed. Which conclusions of [the theorem](#thm-soft-margin) survive? Do they all survive if
# the speed is always 1, as in our experiments?

# %% [markdown]
# **Hint.** Find the one step of the proof that uses the speed. What if the speed is zero?

# %% [markdown]
# **Solution.** The soft margin still never falls, since that part used only the direction. But a
# path that stands still is now allowed, and its loss does not tend to zero. At the speed 1, we have
# $\dot\lambda = \|\nabla\lambda\|_* \ge D\lambda / \|\theta\|$. If $\lambda$ stayed bounded, this
# would stay above a positive number, as in the proof. So $\lambda \to \infty$, and every conclusion
# survives.

# %% [markdown]
# <a id="ex-robust-soft-margin"></a>
# **Exercise (an attacker at a corner).** Why does
# [the theorem under attack](#thm-robust-soft-margin) ask for a smooth network? Take a ReLU network
# with the inputs $(x, 1)$ and the score
#
# $$
# 2 \max(x - a, 0) + \max(2 - x, 0),
# $$
#
# and let the attacker choose $x \in [0, 1]$. For a weight $a$ between 0 and 1, find the robust
# score and its derivative in $a$. What does automatic differentiation at the worst attack return?
# Would the trouble arise if the attacker had only finitely many choices?

# %% [markdown]
# **Hint.** Sketch the score as a function of $x$. Which unit is at its corner at the lowest point?

# %% [markdown]
# **Solution.** The score has the slope $-1$ to the left of $a$, and $+1$ to the right. So the worst
# attack is $x = a$, and the robust score is $2 - a$, with the derivative $-1$. But there the first
# unit is at its corner. If we give it the slope $\alpha$, we get $-2\alpha$. Only
# $\alpha = \tfrac12$ is right, and PyTorch uses 0.
#
# As $a$ moves, the attacker follows the corner, so the chain rule fails at *every* time. With
# finitely many choices it cannot follow.
# [The chain rule](B_technical_notes.ipynb#cell-id=lem-relu-calculus) then holds for all of them at
# almost every time, and the argument with a frozen attack goes through.

# %% [markdown]
# <a id="ex-muon-polynomial"></a>
# **Exercise (how near is Muon's step).** Muon divides a matrix by the $\ell_2$ norm of its entries,
# and then applies this polynomial five times to each singular value:
#
# $$
# \begin{aligned}
# \phi(\sigma) = {} & 3.4445\,\sigma - 4.775\,\sigma^3 \\
# & + 2.0315\,\sigma^5 .
# \end{aligned}
# $$
#
# Fill in `muon_values`, which does both to a list of singular values. If a value lies between 0.01
# and 1 after the division, where does it end up? What happens to a matrix with one row, such as our
# $u$, and what does that do to the spectral margin?


# %% tags=["stub"]
def muon_values(singular):
    """The singular values of Muon's step, from those of the matrix that it is given."""
    raise NotImplementedError


# %% tags=["check", "hide-input"]
def check_muon_values():
    singular = np.array([10.0, 3.0, 0.02])
    found = muon_values(singular)
    assert np.allclose(muon_values(7 * singular), found), "the matrix's scale should not matter."
    layer = torch.zeros(3, 3, requires_grad=True)
    layer.grad = torch.diag(torch.tensor(singular, dtype=torch.float32))
    torch.optim.Muon([layer], lr=1, momentum=0, weight_decay=0).step()
    by_torch = -layer.detach().diag().numpy()  # it works to only two or three digits
    assert np.allclose(found, by_torch, atol=0.08), f"PyTorch's Muon gives {by_torch.round(1)}."


check_answer(check_muon_values)

# %% [markdown]
# **Solution.** The entries of a matrix have the same $\ell_2$ norm as its singular values. A single
# row has only one singular value, which therefore starts at exactly 1.


# %% tags=["solution"]
def five_rounds(sigma):
    for _ in range(5):
        sigma = 3.4445 * sigma - 4.775 * sigma**3 + 2.0315 * sigma**5
    return sigma


def muon_values(singular):
    return five_rounds(singular / np.linalg.norm(singular))


check_answer(check_muon_values)

sigma = five_rounds(np.linspace(0.01, 1, 10_000))
print(f"all end between {sigma.min():.2f} and {sigma.max():.2f}; 1 ends at {sigma[-1]:.2f}")

balance = at_loss(no_attack, 3).groupby("optimizer").balance.mean()
print(f"norm of u over norm of W: Muon {balance['Muon']:.2f}, exact {balance['spectral']:.2f}")

# %% [markdown] tags=["solution"]
# So Muon gives $u$ nearly its shortest step, and in the stored runs $u$ lags behind $W$. The margin
# divides by the larger of the two norms, so this lowers it. Multiplying $u$ and dividing $W$ by the
# same number would raise the margin without changing $f$. A margin belongs to the weights, and not
# only to the function that they compute.
