# ---
# jupyter:
#   jupytext:
#     cell_metadata_filter: tags,-all
#     formats: ipynb,py:percent
#     notebook_metadata_filter: -kernelspec,-jupytext.text_representation
# ---

# %% [markdown]
# # The price of implicit bias
#
# Many classifiers fit a small training set, even if an attacker may change each input a little. The
# optimizer picks one, and its preference is called its *implicit bias*. With few examples, that
# choice can change the accuracy under attack by tens of percentage points. Gradient descent often
# does badly, because it spreads its weight over many features, and each of them is one more that
# the attacker can push. The accuracy that it loses to a better-suited optimizer is the *price of
# implicit bias*.

# %% [markdown]
# **In this chapter.**
#
# - **It answers:** where the price comes from, how large it is, and whether everyday optimizers
#   such as Adam pay it too.
# - **It assumes:** that among the weights that fit, each optimizer prefers those that are small in
#   some norm. For gradient descent (GD) it is the Euclidean, or $\ell_2$, norm. For coordinate
#   descent (CD), which changes one weight at each step, it is the $\ell_1$ norm, $\sum_j |w_j|$
#   ([chapter 4](04_steepest_descent.ipynb)). It is also $\ell_1$ for a *diagonal network*, which
#   writes each weight as $w_j = u_{+,j}^2 - u_{-,j}^2$ and runs GD on the $u$'s
#   ([chapter 5](05_diagonal_networks.ipynb)).
# - **It takes:** about 35 minutes, without the exercises.

# %% tags=["parameters"]
d = 128  # features in the section “The experiment, live”; the other sections use 512
seeds = 5  # how many times that experiment is repeated, on new random data
sparsity = 4  # about how many features decide the label, in its sparse problem

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.colors import LinearSegmentedColormap
from scipy.integrate import trapezoid
from scipy.stats import skewnorm

import robustbias as rb
from robustbias import datasets
from robustbias.experiments import Profile, grid
from robustbias.intervals import differences, estimate, paired_difference
from robustbias.publish import (
    GREY,
    LABELS,
    OPTIMIZERS,
    add_switch,
    check_answer,
    check_parameters,
    claim,
    curve,
    if_agreed,
    in_words,
    interactive,
    judge_alike,
    judge_lead,
    norm_label,
    show,
    slider_figure,
    stored,
    table,
    use_style,
    with_controls,
    written_for,
)
from studies import price
from studies.price import CEILING, GUESS, RADII, SIZES, band

check_parameters(d=(d, 16, 512), seeds=(seeds, 3, 50))
check_parameters(sparsity=(sparsity, 1, d // 2))
written_for(globals(), d=128, seeds=5, sparsity=4)
use_style()

# %% [markdown]
# ## A problem that we can score exactly
#
# We follow an experiment in Tsilivis et al. (2024), which we call “the paper”. We draw $m$ training
# inputs with $d$ Gaussian features, $x \sim N(0, I_d)$. A hidden vector $w^\star$, called the
# *teacher*, gives each its label, $y = \operatorname{sgn}\langle w^\star, x\rangle$.
#
# A classifier $w$ is right when its *score* $y\langle w, x\rangle$ is positive. An attacker may
# change every feature by up to $\varepsilon$, the *radius*. By moving each feature against its
# weight, it lowers the score by $\varepsilon \sum_j |w_j| = \varepsilon\|w\|_1$. This is the
# $\ell_\infty$ attack, which we use until the last section.
#
# In general, a move of length $\varepsilon$ in the $\ell_p$ norm can lower the score by
# $\varepsilon\|w\|_{p^*}$, where $1/p + 1/p^* = 1$. We call $\ell_{p^*}$ the *dual norm*. *Robust
# accuracy* is the share of examples that stay correctly classified under the worst attack.
#
# Training minimizes the loss $\sum_i e^{-s_i}$, where $s_i$ is the score of example $i$ after the
# attack. We set $\varepsilon$ to a fraction of $\varepsilon^\star$,
# [the largest radius](04_steepest_descent.ipynb#cell-id=def-largest-eps) at which some $w$ keeps
# every $s_i$ positive. **Throughout this chapter, training and testing use the same radius.** We
# need no test set, because two numbers about $w$ decide its robust accuracy on new inputs.

# %% [markdown]
# <a id="prop-gaussian-accuracy"></a>
# **Proposition (robust accuracy on Gaussian data).** Let $\psi$ be the angle between $w \ne 0$ and
# the teacher. Call $\|w\|_{p^*} / \|w\|_2$ the *norm ratio* of $w$, and let
#
# $$
# t = \varepsilon\, \|w\|_{p^*} / \|w\|_2.
# $$
#
# With $G_1$ and $G_2$ independent standard normals, the robust accuracy of $w$ is
#
# $$
# \Pr\bigl[\, |G_1| \cos\psi + G_2 \sin\psi > t \,\bigr]. \tag{6.1}
# $$

# %% [markdown]
# **Proof.** Scale $w$ and $w^\star$ to unit Euclidean length, and write
# $w = w^\star\cos\psi + v\sin\psi$, with $v$ a unit vector orthogonal to $w^\star$. Then
# $G_1 = \langle w^\star, x\rangle$ and $\langle v, x\rangle$ are independent standard normals, and
# $y = \operatorname{sgn} G_1$. So $y\langle w, x\rangle = |G_1|\cos\psi + G_2\sin\psi$, where
# $G_2 = y\langle v, x\rangle$. Multiplying a symmetric variable by an independent sign leaves its
# distribution unchanged, so $G_2$ is again standard normal and independent of $G_1$. By
# [the worst-case formula](01_adversarial_examples.ipynb#cell-id=thm-worst-case), the attack lowers
# this score by $t$, so the example stays correct exactly when the score exceeds $t$.

# %% [markdown]
# With no attack, $t = 0$ and only the angle matters. The classifier and the teacher then disagree
# on a share $\psi/\pi$ of the inputs, so the accuracy is $1 - \psi/\pi$.
#
# Under attack the norm ratio matters too. If $w$ spreads its weight evenly over $k$ features, then
# $\|w\|_1/\|w\|_2 = \sqrt{k}$. So at equal Euclidean length, the attacker takes four times as much
# from the score of a classifier on 400 features as from one on 25.
#
# Keeping the $\ell_2$ norm small spreads the weight out, because two weights of $1/2$ have a
# smaller sum of squares than one weight of 1. Splitting saves nothing in the $\ell_1$ norm.
# Minimizing it is a linear program with one constraint per example, and typically uses at most that
# many features.
#
# Let us watch that happen, with 64 examples in the paper's 512 dimensions. As in the paper, each
# optimizer stops when its training loss reaches $10^{-3}$.

# %%
X, y, teacher = datasets.teacher_student(m=64, d=512)
eps = rb.largest_eps(X, y) / 2
stop = {"eps": eps, "target_loss": 1e-3, "steps": 10**6}
weights = {
    "GD": rb.steepest_descent(X, y, r=2, **stop).w,  # r is the norm that it keeps small
    "CD": rb.steepest_descent(X, y, r=1, **stop).w,
    "diagonal": rb.diagonal_descent(X, y, **stop).w,
}


def angle_and_ratio(w):
    length = np.linalg.norm(w)
    cosine = w @ teacher / (length * np.linalg.norm(teacher))
    return np.arccos(cosine), np.abs(w).sum() / length


for name, w in weights.items():
    angle, ratio = angle_and_ratio(w)
    print(f"{name:8}: angle {np.degrees(angle):.0f}°, norm ratio {ratio:.0f}")

# %% [markdown]
# Those two numbers should give the robust accuracy. We sample (6.1) a million times, and compare
# with the exact value from `rb`, this book's package.

# %%
G1, G2 = np.random.default_rng(0).standard_normal((2, 10**6))
for name, w in weights.items():
    angle, ratio = angle_and_ratio(w)
    sampled = np.mean(np.abs(G1) * np.cos(angle) + G2 * np.sin(angle) > eps * ratio)
    exact = rb.gaussian_robust_accuracy(w, teacher, eps=eps)
    print(f"{name:8}: sampled {sampled:.0%}, exact {exact:.0%}")


# %% [markdown]
# <a id="fig-price-mechanism"></a>


# %% tags=["hide-input"]
def draw_mechanism():
    fig, (left, right) = plt.subplots(1, 2, figsize=(7.2, 3.1))
    angles, ratios = np.meshgrid(np.linspace(1, 90, 60), np.linspace(1, 2 / eps, 60))
    accuracy = 100 * skewnorm.sf(eps * ratios, 1 / np.tan(np.radians(angles)))
    levels = range(10, 90, 10)
    colours = ["black" if level == 50 else GREY for level in levels]
    widths = [1.2 if level == 50 else 0.6 for level in levels]
    lines = right.contour(angles, ratios, accuracy, levels, colors=colours, linewidths=widths)
    spots = [(30, t / eps) for t in (1.55, 1.2, 0.97, 0.78, 0.62, 0.45)]
    spots += [(15, 0.38 / eps), (15, 0.24 / eps)]
    right.clabel(lines, fmt="%d%%", fontsize=8, manual=spots)
    for name, w in weights.items():
        shares = 100 * np.cumsum(np.sort(np.abs(w))[::-1]) / np.abs(w).sum()
        left.plot(np.arange(1, 513), shares, label=LABELS[name], markevery=48, **OPTIMIZERS[name])
        angle, ratio = angle_and_ratio(w)
        right.plot(np.degrees(angle), ratio, markersize=7, **OPTIMIZERS[name])
    left.set(xlabel="features, largest weight first", ylabel=r"cumulative share of $\|w\|_1$ (%)")
    left.legend(loc="lower right")
    right.set(xlabel="angle to the teacher (degrees)", xlim=(0, 90))
    right.set_ylabel(r"norm ratio, $\|w\|_1 / \|w\|_2$")
    right.grid(False)
    return fig


# %% tags=["hide-input"]
gd_angle, gd_ratio = angle_and_ratio(weights["GD"])
cd_angle, cd_ratio = angle_and_ratio(weights["CD"])
show(
    draw_mechanism(),
    "price-mechanism",
    alt="""Left, the weight of CD and of the diagonal network sits on a few dozen features, and that
    of GD on a few hundred. Right, contours of accuracy over the angle and the norm ratio, with GD
    far above the other two.""",
    caption=rf"""Where the price comes from. The left panel adds up the sizes of the weights,
    largest first. GD (gradient descent) spreads its weight over far more features than CD
    (coordinate descent) or the diagonal network does. Even GD leaves many weights near zero, since
    it is trained against the attacker. On the right are the same three classifiers, and the
    contours give the accuracy under an $\ell_\infty$ attack. GD points a little closer to the
    teacher, the vector that makes the labels, at {np.degrees(gd_angle):.0f}° against CD's
    {np.degrees(cd_angle):.0f}°. But its norm ratio is {gd_ratio / cd_ratio:.1f} times as large, so
    its accuracy is much lower. Only below the black contour does a classifier beat the 50% of
    always giving the same answer.""",
)

# %% [markdown]
# All three classifiers withstand the attack on every training example. Yet on new examples they do
# worse than a **constant guess**, which always gives the same answer. No attack can touch that
# guess, so it is right half of the time. A linear classifier can do far worse, because the attacker
# flips every point near its boundary, on both sides.
#
# ## The experiment, live
#
# Now we vary the number of examples and the radius. So far the teacher has been *dense*: its
# weights are Gaussian, and every feature matters. We add a *sparse* teacher, whose weights are zero
# except for about four that are $\pm1$. You can edit the experiment in `studies/price.py`, or
# [try it in your browser](../book/playground.md#the-price).
#
# Each random *seed* draws one teacher and one training set, which all the optimizers share. CD's
# *advantage* is its robust accuracy minus GD's on the same seed, in percentage points. This is our
# measure of the price. We give its mean over the seeds, with a 95% confidence interval in brackets.
# Here it is with the fewest examples, at $\varepsilon^\star/2$.

# %%
sizes = [d // 8, d // 4, d // 2, d, 2 * d]
settings = grid(teacher_sparsity=[d, sparsity], m=sizes)
profile = Profile(settings, seeds, {"d": d, **price.PROTOCOL})
live = price.EXPERIMENT.table(profile).query("solution == 'stopped'")

by_teacher = {
    "dense teacher": live[live.teacher_sparsity == d],
    "sparse teacher": live[live.teacher_sparsity == sparsity],
}
live_advantage = {}
for name, rows in by_teacher.items():
    hardest = rows[(rows.m == sizes[0]) & (rows.eps_fraction == 0.5)]
    live_advantage[name] = paired_difference(hardest, "test_robust", "CD", "GD")
    print(f"{name:14}: {live_advantage[name]:.0f} points")


# %% tags=["hide-input"]
def panel(ax, rows):
    """Accuracy against m. Two optimizers share the ℓ1 limit."""
    for name in ("GD", "CD") if (rows.solution == "limit").all() else ("GD", "CD", "diagonal"):
        runs = rows[rows.optimizer == name]
        band(ax, runs, "m", "test_robust", label=LABELS[name], **OPTIMIZERS[name])
    if rows.ceiling.notna().all():
        ax.plot(rows.groupby("m").ceiling.mean(), **CEILING)
    ax.axhline(50, **GUESS)
    ticks = sorted(set(rows.m))
    ax.set_xscale("log", base=2)
    ax.set(xticks=ticks, xticklabels=ticks, ylim=(-3, 103), xlabel="", ylabel="")


# %% tags=["hide-input"]
def panels(strips):
    """A row of panels, one a radius, for each labelled set of rows."""
    size = (7.2, 1 + 2.05 * len(strips))
    fig, axes = plt.subplots(len(strips), 3, figsize=size, sharex=True, sharey=True)
    for row, (label, rows) in zip(axes, strips, strict=True):
        for ax, fraction in zip(row, RADII, strict=True):
            panel(ax, rows[rows.eps_fraction == fraction])
        row[0].set_ylabel(f"{label}\nrobust test accuracy (%)")
    for top, bottom, title in zip(axes[0], axes[-1], RADII.values(), strict=True):
        top.set_title(title)
        bottom.set_xlabel("training examples, m")
    fig.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return fig


def stopped_and_limit(rows):
    """The two strips of a run that has both kinds of solution."""
    labels = {"stopped": "stopped at loss 10⁻³", "limit": "exact limit"}
    return [(label, rows[rows.solution == kind]) for kind, label in labels.items()]


# %% tags=["hide-input"]
show(
    panels(list(by_teacher.items())),
    "price-live",
    alt="""Six panels of robust test accuracy against the number of examples, for three optimizers:
    a dense and a sparse teacher, each at three radii.""",
    caption=rf"""Under attack and with few examples, gradient descent (GD) falls behind coordinate
    descent (CD). With {sizes[0]} examples in {d} dimensions, at half the largest radius
    $\varepsilon^\star$, CD is ahead by {live_advantage["dense teacher"]:.0f} percentage points if
    every feature matters (top), and by {live_advantage["sparse teacher"]:.0f} if only a few do
    (bottom). Bands and brackets are 95% intervals over {seeds} seeds.""",
)

# %% [markdown]
# The dotted line is the accuracy of **the best linear classifier** through the origin, with
# $w \ne 0$. We can find it because we know the teacher. It rises with $m$ because a larger training
# set has a smaller $\varepsilon^\star$, so within a panel the attack weakens from left to right.
#
# ## At the paper's size
#
# From here on we load results computed earlier, with $d = 512$. We begin with the dense teacher, in
# the paper's hardest setting: 64 examples, and $\varepsilon = \varepsilon^\star/2$.

# %%
headline = stored("price-headline")
figure_one = stored("price")


def with_headline(rows, non_zeros):
    """Replace the ten seeds at m = 64 by a larger run of twenty, which the front page also uses."""
    fewest = headline.rows[headline.rows.teacher_sparsity == non_zeros]
    return pd.concat([fewest, rows[rows.m > 64]], ignore_index=True)


def print_accuracies(rows, eps_fraction):
    """The mean robust accuracies with 64 examples."""
    rows = rows[(rows.m == 64) & (rows.eps_fraction == eps_fraction) & (rows.solution == "stopped")]
    means = rows.groupby("optimizer").test_robust.mean()
    for name in ("GD", "CD", "diagonal"):
        print(f"{name:8}: {means[name]:.0f}%")
    print(f"the best linear classifier: {rows.ceiling.mean():.0f}%")
    return means


dense = with_headline(figure_one.rows, non_zeros=512)
with_dense = print_accuracies(dense, eps_fraction=0.5)

# %% tags=["hide-input"]
show(
    panels(stopped_and_limit(dense)),
    "price-dense",
    alt="""Six panels of robust test accuracy against the number of examples, for stopped runs and
    exact limits at three radii. GD is slightly ahead with no attack, and far behind under attack
    when examples are few.""",
    caption=rf"""The price when all 512 features matter, as in the paper's Figure 1. With 64
    examples, trained and tested at half the largest radius $\varepsilon^\star$, gradient descent
    (GD) has {with_dense["GD"]:.0f}% robust accuracy, coordinate descent (CD)
    {with_dense["CD"]:.0f}% and the diagonal network {with_dense["diagonal"]:.0f}%. The difference
    fades as examples are added, which also shrinks $\varepsilon^\star$ and so weakens the attack.
    The bottom row shows where training would end if it never stopped. Bands are 95% intervals over
    ten seeds. The points at $m = 64$ have twenty seeds, and come from `{headline.command}`.""",
    made_by=figure_one.command,
)

# %% [markdown]
# GD is far behind. But **in this setting all three optimizers do worse than a constant guess**, and
# even the best linear classifier does not beat it. For a useful classifier we will need more
# examples, or [a sparse teacher](#fig-price-sparse-teacher).
#
# The top row stops training as the paper does. The bottom row is the *exact limit*, the classifier
# that training converges to if it runs for ever. The rows are nearly the same for GD and CD. The
# diagonal network has the same limit as CD, so the bottom row omits it. It differs from CD in the
# top row only because it stops short of that limit. [Chapter 11](11_when_to_stop.ipynb) asks when
# stopping early helps.
#
# ### Testing the paper's claim
#
# The paper measures the *generalization gap*, which is training accuracy minus test accuracy.
# Robust training accuracy is 100% here, so the gap is just the test error. The paper says that the
# optimizers' gaps differ by over 20 points under attack, and are alike with no attack.
#
# We used ten seeds to choose the comparison that favours the paper most, which is the diagonal
# network against GD in the setting above. But the best of many comparisons is partly lucky. So we
# [wrote down a rule](../book/protocols.md) for judging it, and then ran twenty *fresh* seeds, which
# nobody had looked at.
#
# Below, `judge_lead` asks whether the whole interval of a difference lies above the paper's 20
# points, or at least above zero. A difference whose whole interval is below 1 point is too small to
# matter. A *control* is a second prediction that must also hold for a full reproduction. Here it is
# that with no attack, the interval lies within 3 points of zero.
# [The list of claims](../book/claims.md#the-rules) has the full rules.

# %%
fresh = stored("price-fresh")
trial = fresh.rows.query("solution == 'stopped'").eval("gap = train_robust - test_robust")
dense_trial = trial[trial.teacher_sparsity == 512]

network_advantage = differences(dense_trial, "gap", "GD", "diagonal", within=["eps_fraction"])
attacked = estimate(network_advantage[0.5])
gd_unattacked = estimate(-network_advantage[0])
control = judge_alike(gd_unattacked)
dense_verdict = with_controls(judge_lead(attacked, figure=20, over=True), control)

print(f"the network's advantage at ε*/2: {attacked:.1f}")
print(f"GD's advantage with no attack: {gd_unattacked:.1f}")
print(f"verdict: {dense_verdict}")

# %% tags=["hide-input"]
claim(
    "price-dense",
    title="With few examples, an attack puts gradient descent over 20 points behind",
    statement="""When every feature matters and examples are few, an attack puts gradient descent
    over 20 points of accuracy behind an optimizer that prefers sparse weights.""",
    source="the paper's Fig. 1",
    paper="""the optimizers differ by over 20 points under attack, and generalize alike with no
    attack.""",
    measured=f"""with 64 examples in 512 dimensions, trained and tested at half the largest radius,
    a diagonal network is ahead by {attacked:.1f} points. It has {with_dense["diagonal"]:.0f}% and
    gradient descent {with_dense["GD"]:.0f}%, where a constant guess has 50%. With no attack,
    gradient descent is ahead by {gd_unattacked:.1f}.""",
    result=f"""it trails a diagonal network by {attacked:.1f} points. With no attack, where the
    paper has them alike, it is ahead by {gd_unattacked:.1f}""",
    rule="""Reproduced if the whole interval of that difference, on fresh seeds, is at least 20, and
    partly if it starts above 0 and ends at 1 point or more. The control is that the two are alike
    with no attack.""",
    runs=[fresh],
    verdict=dense_verdict,
    expected="partly reproduced",
    interval=attacked.interval,
    figure=20,
    kind="experiment",
    seeds=attacked.seeds,
    scale="paper",
)

# %% [markdown]
# The main effect is there, though it falls just short of 20 points. The control fails: with no
# attack, GD is reliably *ahead*, so the attack reverses the order.
# [Chapter 3's bounds](03_worst_case_rademacher.ipynb#cell-id=prop-interpolator) on the test error
# suggest why GD starts ahead: sparse weights are a poor match for a dense teacher.
#
# ## A sparse teacher
#
# If the teacher uses only about four of the 512 features, a small $\ell_1$ norm helps twice. It
# finds the features that matter, which narrows the angle, and it keeps the norm ratio low. Here are
# the accuracies with 64 examples, at $\varepsilon^\star/4$.

# %%
sparse_grid = stored("price-grid-fresh")


def pick(rows, teacher, inputs):
    """The rows of one problem, by the non-zero entries of its teacher and of an input."""
    return rows[(rows.teacher_sparsity == teacher) & (rows.data_sparsity == inputs)]


sparse = with_headline(pick(sparse_grid.rows, 4, 512), non_zeros=4)
with_sparse = print_accuracies(sparse, eps_fraction=0.25)

# %% [markdown]
# <a id="fig-price-sparse-teacher"></a>

# %% tags=["hide-input"]
show(
    panels(stopped_and_limit(sparse)),
    "price-sparse-teacher",
    alt="""Six panels of robust test accuracy against the number of examples. GD trails in all of
    them, most of all under attack with few examples.""",
    caption=rf"""The price when about 4 of 512 features matter, as in the paper's Figure 2 (left).
    Now the optimizer decides whether the classifier beats a constant guess. With 64 examples,
    trained and tested at a quarter of the largest radius $\varepsilon^\star$, gradient descent (GD)
    has {with_sparse["GD"]:.0f}% robust accuracy, coordinate descent (CD) {with_sparse["CD"]:.0f}%
    and the diagonal network {with_sparse["diagonal"]:.0f}%. The bottom row shows where training
    would end if it never stopped. Bands are 95% intervals over ten seeds. The points at $m = 64$
    have twenty seeds, and come from `{headline.command}`.""",
    made_by=sparse_grid.command,
)

# %% [markdown]
# The paper says that CD is ahead here even with no attack, and that the attack widens its
# advantage. We test both statements on the twenty fresh seeds, with 64 examples.

# %%
sparse_trial = trial[trial.teacher_sparsity == 4]
cd_advantage = differences(sparse_trial, "gap", "GD", "CD", within=["eps_fraction"])
head_start = estimate(cd_advantage[0])
growth = estimate(cd_advantage[0.25] - cd_advantage[0])
teacher_verdict = with_controls(judge_lead(growth), judge_lead(head_start))

print(f"CD's advantage with no attack: {head_start:.1f}")
print(f"at ε*/4 it grows by: {growth:.1f}")
print(f"verdict: {teacher_verdict}")

# %% tags=["hide-input"]
claim(
    "price-sparse-teacher",
    title="When few features matter, an attack widens coordinate descent's advantage",
    statement="""When only a few features matter, coordinate descent is more accurate than gradient
    descent even with no attack, and an attack widens the difference.""",
    source="the paper's Fig. 2, left",
    paper="""coordinate descent is ahead with no attack, and further ahead at a quarter of the
    largest radius.""",
    measured=f"""with 64 examples in 512 dimensions, it is ahead by {head_start:.1f} points with no
    attack. That grows by {growth:.1f} when both are trained and tested at a quarter of the largest
    radius.""",
    result=f"its advantage over gradient descent grows by {growth:.1f} points",
    rule="""Reproduced if the interval of that growth, on fresh seeds, starts above 0 and ends at 1
    point or more. The control is that coordinate descent is ahead with no attack.""",
    runs=[fresh],
    verdict=teacher_verdict,
    expected="reproduced",
    interval=growth.interval,
    kind="experiment",
    seeds=growth.seeds,
    scale="paper",
)

# %% [markdown]
# ## Everyday optimizers
#
# Few people train with plain GD. Stochastic gradient descent (SGD) computes each step from a few
# examples, a *minibatch*. *Momentum* averages recent steps, and *weight decay* shrinks all weights
# at each step. Adam divides each weight's step by the recent size of its gradient, and AdamW adds
# weight decay to that. The paper does not try these on linear models, so we did. They pay the price
# in full.
#
# Here is an ordinary PyTorch loop, with the logistic loss $\log(1 + e^{-s_i})$ and a step size that
# decays to zero. We run it on the chapter's first example. To try another optimizer, add a line to
# `everyday`.

# %%
import torch


def minibatch_training(make_optimizer, X, y, eps, epochs=100):
    signed_inputs = torch.tensor(y[:, None] * X)
    w = torch.zeros(X.shape[1], dtype=torch.float64, requires_grad=True)
    optimizer = make_optimizer([w])
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, epochs)
    rng = np.random.default_rng(0)
    for _ in range(epochs):
        for batch in signed_inputs[rng.permutation(len(X))].split(8):
            scores = batch @ w - eps * w.abs().sum()  # after the worst ℓ∞ attack
            loss = torch.nn.functional.softplus(-scores).mean()
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        schedule.step()
    return w.detach().numpy()


everyday = {
    "SGD": lambda params: torch.optim.SGD(params, lr=0.01),
    "Adam": lambda params: torch.optim.Adam(params, lr=0.001),
}
trained = {name: minibatch_training(make, X, y, eps) for name, make in everyday.items()}
for name, w in (trained | {"CD": weights["CD"]}).items():
    _, ratio = angle_and_ratio(w)
    accuracy = rb.gaussian_robust_accuracy(w, teacher, eps=eps)
    print(f"{name:4}: norm ratio {ratio:.0f}, robust accuracy {accuracy:.0%}")

# %% [markdown]
# SGD and Adam spread their weight as GD does. For a fair test, we
# [tuned](../book/protocols.md#everyday-optimizers) each optimizer's step size and weight decay on
# three seeds, and then ran twenty fresh ones. The table gives robust accuracy in per cent, in the
# two settings with 64 examples that we met above. The new seeds change GD's and CD's numbers a
# little.

# %%
modern = stored("everyday-fresh")
NAMES = {
    "CD": "CD",
    "GD": "GD",
    "SGD": "SGD",
    "momentum": "SGD with momentum",
    "weight decay": "SGD with momentum and weight decay",
    "Adam": "Adam",
    "AdamW": "AdamW",
    "diagonal, momentum": "diagonal network, SGD with momentum",
    "diagonal, Adam": "diagonal network, Adam",
}
by_seed = modern.rows.pivot(
    index=["teacher_sparsity", "seed"], columns="optimizer", values="test_robust"
)
rows = []
for name, description in NAMES.items():
    rows.append([description, *(f"{estimate(by_seed[name][k]):.0f}" for k in (4, 512))])
table(pd.DataFrame(rows, columns=["optimizer", "sparse teacher, ε*/4", "dense teacher, ε*/2"]))

# %% [markdown]
# We compare CD with the best of the five everyday optimizers, SGD to AdamW, on each seed. We ask
# that CD be ahead with both teachers.

# %%
best_everyday = by_seed[["SGD", "momentum", "weight decay", "Adam", "AdamW"]].max(axis="columns")
on_sparse = estimate((by_seed["CD"] - best_everyday)[4])
on_dense = estimate((by_seed["CD"] - best_everyday)[512])
modern_verdict = if_agreed(judge_lead(on_sparse), judge_lead(on_dense))
adam_loses = estimate((by_seed["diagonal, momentum"] - by_seed["diagonal, Adam"])[4])

print(f"CD's advantage, sparse teacher: {on_sparse:.1f}")
print(f"CD's advantage, dense teacher:  {on_dense:.1f}")
print(f"verdict: {in_words(modern_verdict, own=True)}")
print(f"diagonal network, momentum minus Adam, sparse teacher: {adam_loses:.1f}")

# %% tags=["hide-input"]
claim(
    "price-modern-optimizers",
    title="SGD, momentum, weight decay and Adam pay the price too",
    statement="""With few examples, coordinate descent is more accurate under attack than minibatch
    SGD, with or without momentum and weight decay, and than Adam and AdamW, each with a tuned step
    size.""",
    source="this book",
    paper="no figure. The paper does not try these optimizers on linear models.",
    measured=f"""with 64 examples in 512 dimensions, coordinate descent is ahead of the best of the
    five by {on_sparse:.1f} points if about 4 features matter, and by {on_dense:.1f} if all do.
    Training and testing use the same radius: a quarter of the largest in the first case, and half
    in the second.""",
    result=f"""the best of them trails coordinate descent by {on_sparse:.1f} points, if few features
    matter""",
    rule="""Supported if, on fresh seeds and for both teachers, the interval of the difference
    starts above 0 and ends at 1 point or more.""",
    runs=[modern],
    verdict=modern_verdict,
    expected="reproduced",
    interval=on_sparse.interval,
    kind="experiment",
    seeds=on_sparse.seeds,
    scale="paper",
    own=True,
)

# %% [markdown]
# All five end about where GD does. Weight decay is no remedy, since it too keeps the $\ell_2$ norm
# small. The diagonal network keeps its advantage over GD when it is trained by SGD with momentum,
# but loses over half of it under Adam. A likely reason is that the gradient for each $u$ is
# proportional to $u$ itself, so large weights grow fastest and a few take over. Adam undoes this,
# because it gives every parameter a step of about the same size.
#
# ## Sparse inputs
#
# The inputs can be sparse too, like the words of a document. In a $k$-sparse vector, each entry is
# $+1$ or $-1$ with probability $k/(2d)$ apiece, and otherwise 0. The paper tries teachers and
# inputs with $k$ = 4, 23 or 512, where 512 stands for Gaussian. Formula (6.1) does not cover sparse
# inputs, so we test on 65,536 new ones. An input that the teacher scores exactly 0 has no label, so
# it is drawn again; [an appendix](B_technical_notes.ipynb#cell-id=fig-price-ties) tries another
# rule.

# %% tags=["hide-input"]
gaussian = {(4, 512): sparse, (512, 512): dense}  # the rows of the two figures above
SPARSITIES = (4, 23, 512)
LOOKS = {LABELS[name]: OPTIMIZERS[name] for name in weights} | {CEILING["label"]: CEILING}


def curves(non_zeros):
    """For one teacher, four curves for each sparsity of the inputs and each radius."""
    for inputs in SPARSITIES:
        rows = gaussian.get((non_zeros, inputs), pick(sparse_grid.rows, non_zeros, inputs))
        groups = rows[rows.solution == "stopped"].groupby(["eps_fraction", "optimizer", "m"])
        means = groups[["test_robust", "ceiling"]].mean()
        for fraction in RADII:
            at = means.loc[fraction]
            heights = [*(at.test_robust[name] for name in weights), at.ceiling["GD"]]
            for height, (label, look) in zip(heights, LOOKS.items(), strict=True):
                yield curve(SIZES, height, look=look, name=label, showlegend=False)


legend = [curve([64], [np.nan], look=look, name=label) for label, look in LOOKS.items()]
plot = slider_figure(
    {f"{non_zeros}": curves(non_zeros) for non_zeros in SPARSITIES},
    prefix="non-zeros in the teacher: ",
    start="4",
    fixed=[*legend, curve(SIZES, [50] * len(SIZES), look=GUESS, name=GUESS["label"])],
    xaxis={"type": "log", "tickvals": SIZES, "title": "training examples, m"},
    yaxis={"range": [0, 103], "title": "robust test accuracy (%)"},
    legend={"itemclick": False, "itemdoubleclick": False},
)

# %% tags=["hide-input"]
# Each slider hides curves by a property of its own, so that neither undoes the other.
traces = pd.DataFrame(grid(inputs=SPARSITIES, fraction=list(RADII), label=list(LOOKS)))
by_inputs = {f"{k}": {"visible": (traces.inputs == k).tolist()} for k in SPARSITIES}
by_radius = {
    title: {
        "opacity": np.where(traces.fraction == fraction, 1, 0).tolist(),
        "hoverinfo": np.where(traces.fraction == fraction, "all", "skip").tolist(),
    }
    for fraction, title in RADII.items()
}
plot = add_switch(plot, by_inputs, prefix="non-zeros in an input: ", start="512")
plot = add_switch(plot, by_radius, prefix="radius: ", start=RADII[0.25])

grid_stopped = sparse_grid.rows.query("solution == 'stopped'")
printed = [(f"teacher {k}, input 23", pick(grid_stopped, k, 23)) for k in (512, 23)]
interactive(
    plot,
    "price-explorer",
    still=panels(printed),
    alt="""Robust test accuracy against the number of examples for the three optimizers, by the
    radius and the sparsity.""",
    caption=r"""The price depends on the problem. The sliders set how many of the 512 features
    matter to the label, how many are non-zero in an input, and the radius for training and testing.
    Set the teacher to 512 and remove the attack, and gradient descent (GD) is ahead. Raise the
    radius, and coordinate descent (CD) overtakes it. Then make the inputs sparse, and see GD hold
    on for longer. Curves are means over seeds. The best linear classifier is known only for
    Gaussian inputs. In print, the figure shows two of the nine problems.""",
    made_by=sparse_grid.command,
)

# %% [markdown]
# To turn a pair of curves into one number, the paper averages CD's advantage over $m$ from 64 to
# 1,024. Most of that range has many examples, so the average understates what happens with few. The
# paper claims that an attack raises this average. We test that over all nine problems, on ten fresh
# seeds.


# %%
def average_advantage(rows, kind="robust"):
    """For each seed, GD's generalization gap minus CD's, averaged over m by an integral."""
    rows = rows.assign(gap=rows[f"train_{kind}"] - rows[f"test_{kind}"])
    keys = ["teacher_sparsity", "data_sparsity", "solution", "eps_fraction", "seed"]
    gaps = rows.pivot(index=keys, columns=["optimizer", "m"], values="gap")
    by_m = (gaps["GD"] - gaps["CD"]).sort_index(axis="columns")
    m = by_m.columns.to_numpy(float)
    return by_m.index.to_frame(index=False).assign(advantage=trapezoid(by_m, m) / (m[-1] - m[0]))


def plus_minus(values):
    """A mean, and half the width of its 95% interval, for the squares of the next figure."""
    found = estimate(values)
    return f"{found.mean:z.1f}\n±{found.high - found.mean:.1f}".replace("-", "−")


averaged = average_advantage(sparse_grid.rows)
advantages = averaged[averaged.solution == "stopped"]
problem = ["teacher_sparsity", "data_sparsity"]
rise = differences(advantages, "advantage", 0.25, 0, by="eps_fraction", within=problem)

overall = estimate(rise.groupby("seed").mean())
singly = [judge_lead(estimate(values)) for _, values in rise.groupby(problem)]
clear_rises = singly.count("reproduced")
heatmap_verdict = judge_lead(overall)

print(f"mean rise from no attack to ε*/4: {overall:.1f}")
print(f"a clear rise in {clear_rises} of the 9 problems")
print(f"verdict: {heatmap_verdict}")


# %% tags=["hide-input"]
def heat_map(ax, rows):
    """Each square gives the mean over seeds, and half the width of its 95% interval."""
    colours = [OPTIMIZERS["GD"]["color"], "white", OPTIMIZERS["CD"]["color"]]
    squares = rows.groupby(problem).advantage
    sns.heatmap(
        squares.mean().unstack(),
        annot=squares.agg(plus_minus).unstack(),
        fmt="",
        annot_kws={"size": 9, "color": "black"},
        cmap=LinearSegmentedColormap.from_list("who_is_ahead", colours),
        vmin=-40,
        vmax=40,
        cbar=False,
        linewidths=1,
        linecolor="#dddddd",
        ax=ax,
    )
    ax.set(xlabel="", ylabel="")
    ax.tick_params(length=0, labelrotation=0)
    ax.grid(False)


# %% tags=["hide-input"]
def heat_maps(strips):
    """A row of maps, one a radius, for each labelled table from `average_advantage`."""
    fig, axes = plt.subplots(len(strips), 3, figsize=(7.2, 0.5 + 2.16 * len(strips)), squeeze=False)
    for row, (label, rows) in zip(axes, strips, strict=True):
        for ax, fraction in zip(row, RADII, strict=True):
            heat_map(ax, rows[rows.eps_fraction == fraction])
        row[0].set_ylabel(f"{label}\nnon-zeros in teacher")
    for top, bottom, title in zip(axes[0], axes[-1], RADII.values(), strict=True):
        top.set_title(title)
        bottom.set_xlabel("non-zeros in an input")
    return fig


# %% tags=["hide-input"]
show(
    heat_maps(stopped_and_limit(averaged)),
    "price-heat",
    alt="""Six heat maps of three by three squares. The squares for a sparse teacher and dense
    inputs are orange, in CD's favour; those for a dense teacher start blue and fade.""",
    caption="""The accuracy under attack of coordinate descent (CD) minus that of gradient descent
    (GD), as in the paper's Figure 2 (right). Each square is one problem, in percentage points
    averaged over the number of examples, and ± is half the width of the 95% interval. CD is
    furthest ahead (orange) when few features matter and the inputs are dense. GD is furthest ahead
    (blue) in the opposite corner. Where CD is furthest ahead, most of its advantage is already
    there with no attack. The upper maps stop training as the paper does, and the lower maps show
    where it would end if it never stopped.""",
    made_by=sparse_grid.command,
)

# %% tags=["hide-input"]
claim(
    "price-heatmap",
    title="Averaged over nine problems, an attack raises coordinate descent's advantage",
    statement="""Over sparse and dense teachers and inputs, a moderate attack raises coordinate
    descent's advantage over gradient descent.""",
    source="the paper's Fig. 2, right",
    paper="the advantage grows from no attack to a quarter of the largest radius.",
    measured=f"""averaged over the sample sizes and the nine kinds of problem, it grows by
    {overall:.1f} points. The growth is clear in {clear_rises} of the nine taken singly.""",
    result=f"it rises by {overall:.1f} points, and clearly in {clear_rises} of the nine",
    rule="""Reproduced if the interval of the average growth, on fresh seeds, starts above 0 and
    ends at 1 point or more.""",
    runs=[sparse_grid],
    verdict=heatmap_verdict,
    expected="reproduced",
    interval=overall.interval,
    kind="experiment",
    seeds=overall.seeds,
    scale="paper",
)

# %% [markdown]
# The advantage rises clearly in most problems. The exceptions all have a sparse teacher and sparse
# inputs. In the two exceptions with a 4-sparse teacher, every optimizer is nearly perfect. The
# advantage does not keep rising with the radius, and for sparse teachers it mostly falls again by
# $\varepsilon^\star/2$. At $\varepsilon^\star$ itself typically just one direction of $w$ avoids a
# negative training score, so all the optimizers have
# [the same limit](04_steepest_descent.ipynb#cell-id=prop-same-limit).
#
# An advantage that rises may still be negative. With a dense teacher and 4-sparse inputs, the paper
# finds that GD can stay ahead under attack.

# %%
corner = pick(advantages, teacher=512, inputs=4)
gd_ahead = {radius: estimate(-rows.advantage) for radius, rows in corner.groupby("eps_fraction")}
inputs_verdict = judge_lead(gd_ahead[0.25])

for radius, title in RADII.items():
    print(f"{title:9}: GD is ahead by {gd_ahead[radius]:.1f}")
print(f"verdict, at ε*/4: {inputs_verdict}")

# %% tags=["hide-input"]
claim(
    "price-sparse-inputs",
    title="On sparse inputs, gradient descent stays ahead under a moderate attack",
    statement="""When every feature matters but each input has only a few, gradient descent stays
    ahead of coordinate descent under a moderate attack.""",
    source="the paper's Figs. 2, right, and 5",
    paper="in that corner there are radii at which coordinate descent does not outperform it.",
    measured=f"""averaged over the sample sizes, its advantage is {gd_ahead[0.25]:.1f} points at a
    quarter of the largest radius, and {gd_ahead[0.5]:.1f} at half. A score of zero counts as an
    error.""",
    result=f"if all features matter, it leads coordinate descent by {gd_ahead[0.25]:.1f} points",
    rule="""Reproduced if the interval of the difference at a quarter of the largest radius, on
    fresh seeds, starts above 0 and ends at 1 point or more.""",
    runs=[sparse_grid],
    verdict=inputs_verdict,
    expected="reproduced",
    interval=gd_ahead[0.25].interval,
    kind="experiment",
    seeds=gd_ahead[0.25].seeds,
    scale="paper",
)

# %% [markdown]
# The size of GD's advantage here depends on how we count. CD leaves most weights at zero, so it
# gives many sparse inputs a score of exactly 0, which we count as an error.
# [An exercise](#ex-abstaining) measures the effect.
#
# ## Robust, or accurate?
#
# Now take the same classifiers, trained against the attacker, and test them on *clean* inputs,
# which have not been attacked. With a dense teacher and dense inputs, the paper finds that the
# ranking is reversed. We check that on the classifiers trained at $\varepsilon^\star/2$.

# %%
clean = average_advantage(sparse_grid.rows.query("solution == 'stopped'"), "clean")
more_accurate = estimate(-pick(clean, 512, 512).query("eps_fraction == 0.5").advantage)
more_robust = estimate(pick(advantages, 512, 512).query("eps_fraction == 0.5").advantage)
tradeoff_verdict = with_controls(judge_lead(more_accurate), judge_lead(more_robust))

print(f"on clean inputs, GD is ahead by {more_accurate:.1f}")
print(f"under attack, CD is ahead by {more_robust:.1f}")
print(f"verdict: {tradeoff_verdict}")

# %% tags=["hide-input"]
show(
    heat_maps([("clean accuracy", clean)]),
    "price-heat-clean",
    alt="""Three heat maps. The row for a dense teacher is blue at every radius, and the squares for
    a sparse teacher on dense inputs are orange.""",
    caption="""The accuracy on clean inputs of coordinate descent (CD) minus that of gradient
    descent (GD), as in the paper's Figure 6. A map's title gives the attack in training, and there
    is none in testing. Its squares are percentage points averaged over the number of examples. When
    every feature matters (the lowest squares), GD stays the more accurate. When few matter and the
    inputs are dense, CD is both the more accurate and the more robust.""",
    made_by=sparse_grid.command,
)

# %% tags=["hide-input"]
claim(
    "price-clean-tradeoff",
    title="On dense data, gradient descent is more accurate but less robust",
    statement="""When every feature matters, robust training leaves gradient descent the more
    accurate on clean inputs, though it is the less robust.""",
    source="the paper's Fig. 6",
    paper="gradient descent is better on clean inputs, and coordinate descent under attack.",
    measured=f"""at half the largest radius, averaged over the sample sizes, gradient descent leads
    by {more_accurate:.1f} points on clean inputs, and trails by {more_robust:.1f} under attack.""",
    result=f"""it leads coordinate descent by {more_accurate:.1f} points on clean inputs, and trails
    by {more_robust:.1f} under attack""",
    rule="""Reproduced if the interval of the difference on clean inputs, on fresh seeds, starts
    above 0 and ends at 1 point or more. The control is that coordinate descent is ahead under
    attack.""",
    runs=[sparse_grid],
    verdict=tradeoff_verdict,
    expected="reproduced",
    interval=more_accurate.interval,
    kind="experiment",
    seeds=more_accurate.seeds,
    scale="paper",
)

# %% [markdown]
# [The first figure](#fig-price-mechanism) explains this. GD has the better angle, which is all that
# a clean test sees, and CD has the lower norm ratio.
#
# ## Is the dual norm really the best?
#
# [Chapter 3](03_worst_case_rademacher.ipynb) advises keeping the dual norm of $w$ small, whichever
# norm the attacker uses. To test that advice, we compute the exact limit of an optimizer that keeps
# $\|w\|_r$ small, for five values of $r$ and three attackers, with 64 examples. We use the weaker
# radius $\varepsilon^\star/8$, since at $\varepsilon^\star/2$ an $\ell_1$ or $\ell_2$ attack leaves
# even the best linear classifier far below a constant guess. The table compares the dual norm with
# the best of the other four, in points of robust accuracy.

# %%
sweep = stored("norm-sweep-weak")
rows = []
for (non_zeros, p), runs in sweep.rows.groupby(["teacher_sparsity", "p"]):
    dual = rb.dual_exponent(p)
    other = runs[runs.r != dual].groupby("r").test_robust.mean().idxmax()
    difference = paired_difference(runs, "test_robust", dual, other, by="r")
    kind = "sparse" if non_zeros == 4 else "dense"
    rows.append([kind, norm_label(p), norm_label(other), f"{difference:.1f}"])
table(pd.DataFrame(rows, columns=["teacher", "attack", "best other norm", "dual minus other"]))


# %% tags=["hide-input"]
def draw_sweep(sweeps):
    ticks = {0: "1", 0.25: "4/3", 0.5: "2", 0.75: "4", 1: "∞"}
    looks = [{"color": "black", "marker": "s"}, {"color": "#8c8c8c", "marker": "o"}]
    fig, axes = plt.subplots(2, 3, figsize=(7.2, 5), sharex=True, sharey=True)
    for row, non_zeros in zip(axes, (4, 512), strict=True):
        for ax, p in zip(row, (np.inf, 2, 1), strict=True):
            ax.axvline(1 / p, color="#f3e3b5", linewidth=9, zorder=0, label="the dual norm")
            for (label, rows), look in zip(sweeps.items(), looks, strict=True):
                runs = rows[(rows.teacher_sparsity == non_zeros) & (rows.p == p) & (rows.m == 64)]
                band(ax, runs.eval("x = 1 - 1 / r"), "x", "test_robust", label=label, **look)
            ax.axhline(50, **GUESS)
            ax.set(xticks=list(ticks), xticklabels=ticks.values(), xlabel="norm kept small, r")
            ax.set(ylim=(0, 100), title=f"{norm_label(p)} attack" if non_zeros == 4 else "")
        kind = "sparse" if non_zeros == 4 else "dense"
        row[0].set_ylabel(f"{kind} teacher\nrobust test accuracy (%)")
    fig.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    return fig


# %% tags=["hide-input"]
strong = stored("norm-sweep")
show(
    draw_sweep({"ε = ε*/8": sweep.rows, "ε = ε*/2": strong.rows}),
    "norm-sweep",
    alt="""Six panels of robust accuracy against the norm on the weights. Curves peak at the dual
    norm, except for an l2 attack on a sparse teacher, where they peak at r equal to 1.""",
    caption=rf"""Which norm $\ell_r$ should training keep small? The attacker's dual norm (shaded)
    is best in five of the six panels. The exception is an $\ell_2$ attack when only a
    few features matter (top middle), where $\ell_1$ wins. In the bottom row and on the right, no
    norm beats a constant guess. There are 64 examples in 512 dimensions, and bands are 95%
    intervals over ten seeds. The grey curves are for a stronger attack and more values of $r$, from
    `{strong.command}`.""",
    made_by=sweep.command,
)

# %% [markdown]
# The dual norm is a good default, but it does not always win. Against an $\ell_2$ attacker the norm
# ratio is 1 for every $w$, so only the angle matters, and $\ell_1$ is best at finding a sparse
# teacher. Against an $\ell_\infty$ attacker with a sparse teacher, $\ell_1$ improves both the angle
# and the norm ratio, which is why the price is so high there.
#
# Changing the optimizer is not the only remedy. [Chapter 13](13_a_wider_attack.ipynb) keeps the
# optimizer, and removes the price by training at a larger radius than it tests at.

# %% [markdown]
# **Note.** Our GD, CD and diagonal network use step sizes that train faster than the paper's. The
# runs [end in the same place on average](../book/reference/speed.md).
# [A separate page](../book/release.md) measures how the authors' released code changes the price.

# %% [markdown]
# **What to remember.**
#
# - On Gaussian data, robust accuracy depends on the angle to the teacher and on the norm ratio
#   $\|w\|_{p^*}/\|w\|_2$. A clean test sees only the angle.
# - Under an $\ell_\infty$ attack, GD's spread-out weights cost much accuracy when examples are few.
#   SGD and Adam do no better.
# - The price is highest for a sparse teacher on dense inputs, though CD leads there even with no
#   attack. It can be negative for a dense teacher on sparse inputs.
# - Always compare a robust accuracy with a constant guess.
# - The dual norm is usually the best one to keep small, but with a sparse teacher $\ell_1$ can do
#   better.

# %% [markdown]
# ## Exercises

# %% [markdown]
# <a id="ex-teacher-accuracy"></a>
# **Exercise (the teacher's own score).** Use (6.1) to find the robust accuracy of the teacher
# itself under an $\ell_\infty$ attack, and write it as `teacher_accuracy`. Evaluate it at
# $\varepsilon = 0.1$, for the dense teacher of this chapter's first example. Is the teacher the
# best linear classifier?


# %% tags=["stub"]
def teacher_accuracy(teacher, eps):
    """The teacher's own robust accuracy on Gaussian inputs, from 0 to 1."""
    raise NotImplementedError


# %% tags=["check", "hide-input"]
def check_teacher():
    inputs = np.random.default_rng(0).standard_normal((100_000, 3))
    for w, radius in [([1.0, 0, 0], 0.5), ([3.0, -4, 0], 0.5), ([2.0, 2, -2], 0.2)]:
        found = teacher_accuracy(np.array(w), radius)
        counted = rb.robust_accuracy(w, inputs, np.sign(inputs @ w), eps=radius)
        assert abs(found - counted) < 0.01, (
            f"for the teacher {w} at ε = {radius} you give {found:.2f}, and counting on a large "
            f"test set gives {counted:.2f}."
        )


check_answer(check_teacher)


# %% [markdown]
# **Solution.** At $\psi = 0$, (6.1) is $\Pr[|G_1| > t]$. Since $\mathbb{E}|G_1| = \sqrt{2/\pi}$, a
# Gaussian vector has a norm ratio of about $\sqrt{2d/\pi}$. So $t \approx 1.8$, and few points are
# that far from the boundary. The teacher is far from the best. Dropping its small weights widens
# the angle, but the lower norm ratio more than makes up for that.


# %% tags=["solution"]
from scipy.special import ndtr


def teacher_accuracy(teacher, eps):
    t = eps * np.abs(teacher).sum() / np.linalg.norm(teacher)
    return 2 * ndtr(-t)


check_answer(check_teacher)
heaviest = np.where(np.abs(teacher) >= np.sort(np.abs(teacher))[-20], teacher, 0)
print(f"the teacher: {teacher_accuracy(teacher, 0.1):.0%}")
print(f"its 20 largest weights: {rb.gaussian_robust_accuracy(heaviest, teacher, eps=0.1):.0%}")
print(f"the best linear classifier: {rb.gaussian_ceiling(teacher, eps=0.1):.0%}")

# %% [markdown]
# <a id="ex-ceiling"></a>
# **Exercise (the best linear classifier).** Let $w$ and $w^\star$ have unit Euclidean length, and
# $\|w\|_1 = \kappa$. Show that for every $c \ge 0$, the cosine of their angle is at most
# $c\kappa + \|(|w^\star| - c)_+\|_2$, where $h_+ = \max(h, 0)$. For a given $c$, which $w$ makes
# this an equality? Explain why we can then find the best linear classifier by searching over one
# number.

# %% [markdown]
# **Hint.** Write each $|w^\star_j|$ as a part of at most $c$, plus what is left. Bound the first
# parts using $\|w\|_1$, and the rest by Cauchy–Schwarz.

# %% [markdown]
# **Solution.** Split each $|w^\star_j|$ into a part of at most $c$, and the excess
# $(|w^\star_j| - c)_+$. The first parts add at most $c\|w\|_1$ to $\langle w, w^\star\rangle$. By
# Cauchy–Schwarz, the excesses add at most their Euclidean norm. Both bounds are equalities when $w$
# is proportional to the excess, with the teacher's signs: the teacher, *soft-thresholded* at $c$.
#
# By symmetry, (6.1) is twice the chance that $G_1 > 0$ and $\langle w, x\rangle > t$. These are
# standard normals whose correlation is the cosine. The chance that both exceed given levels rises
# with their correlation (Slepian's inequality). So accuracy rises with the cosine, and it falls
# with $t = \varepsilon\kappa$. For each $\kappa$ only the best cosine matters, and we can search
# over $\kappa$. That is what `rb.gaussian_ceiling` does.

# %% [markdown]
# <a id="ex-prune-gd"></a>
# **Exercise (pruning afterwards).** Can we lower GD's norm ratio after training? Write
# `keep_largest`, and keep only GD's $k$ largest weights from the chapter's first example. Compare
# with CD, and with ten random weights. What is gained, and what is lost?


# %% tags=["stub"]
def keep_largest(w, k):
    """A copy of w in which all but the k entries of largest size are zero."""
    raise NotImplementedError


# %% tags=["check", "hide-input"]
def check_pruning():
    w = np.array([1.0, -5.0, 0.5, 3.0, -2.5])
    kept = keep_largest(w, 2)
    assert np.array_equal(w, [1, -5, 0.5, 3, -2.5]), "it should leave its argument as it was."
    assert np.shape(kept) == (5,), "it should return a vector as long as w."
    assert np.count_nonzero(kept) == 2, "it should keep exactly k weights."
    assert np.array_equal(kept, [0, -5, 0, 3, 0]), "the largest in size stay, with their signs."
    assert np.array_equal(keep_largest(w, 5), w), "with k = len(w), nothing should change."


check_answer(check_pruning)


# %% [markdown]
# **Solution.** Pruning lowers the norm ratio, and here that raises the robust test accuracy, past
# CD's when $k$ is small. But the angle does not improve, the training set is no longer fitted, and
# the result stays below a constant guess. Ten random weights get most of the same gain. Their clean
# accuracy is about 50%, and with so low a norm ratio the attack takes less of it away.
# [Chapter 10](10_predicting_the_price.ipynb) tests pruning properly, with a teacher that can be
# learnt.


# %% tags=["solution"]
def keep_largest(w, k):
    largest = np.argsort(-np.abs(w))[:k]
    kept = np.zeros_like(w)
    kept[largest] = w[largest]
    return kept


check_answer(check_pruning)
classifiers = {f"GD, largest {k}": keep_largest(weights["GD"], k) for k in (512, 100, 30, 10)}
classifiers["CD"] = weights["CD"]
classifiers["10 random"] = keep_largest(np.random.default_rng(1).standard_normal(512), 10)

rows = []
for name, w in classifiers.items():
    angle, ratio = angle_and_ratio(w)
    training = rb.robust_accuracy(w, X, y, eps=eps)
    test = rb.gaussian_robust_accuracy(w, teacher, eps=eps)
    rows.append([name, f"{np.degrees(angle):.0f}°", ratio, f"{training:.0%}", f"{test:.0%}"])
table(pd.DataFrame(rows, columns=["weights", "angle", "norm ratio", "training", "test"]), digits=0)


# %% [markdown]
# <a id="ex-abstaining"></a>
# **Exercise (a score of zero).** Suppose that a coin decides whenever a score is exactly 0, and
# write the expected accuracy as `accuracy_with_coin`. Train GD and CD with no attack on 64 inputs
# that are 4-sparse, with a dense teacher. How many test scores are 0? What is left of GD's
# advantage with the coin?


# %% tags=["stub"]
def accuracy_with_coin(w, X, y):
    """The expected accuracy, from 0 to 1, if a fair coin answers for each score of exactly 0."""
    raise NotImplementedError


# %% tags=["check", "hide-input"]
def check_coin():
    w = np.array([1.0, 0.0])
    X = np.array([[2.0, 1], [-1, 0], [-3, 1], [1, 1], [0, 1]])
    y = np.array([1, -1, -1, -1, 1])
    assert np.isclose(accuracy_with_coin(w, X[:4], y[:4]), 0.75), "with no zeros, it is accuracy."
    found = accuracy_with_coin(w, X, y)
    assert np.isclose(found, 0.7), f"three right, one wrong and one zero give 0.7, not {found}."


check_answer(check_coin)


# %% [markdown]
# **Solution.** CD fits each example with about one feature, and leaves the rest at zero. With a
# coin, it gets half of its many zeros right, and the two are close.


# %% tags=["solution"]
def accuracy_with_coin(w, X, y):
    scores = y * (X @ w)
    return np.mean(scores > 0) + np.mean(scores == 0) / 2


check_answer(check_coin)
inputs, labels, _ = datasets.teacher_student(10_064, 512, data_sparsity=4)
X_test, y_test = inputs[64:], labels[64:]
rows = []
for name, r in [("GD", 2), ("CD", 1)]:
    w = rb.steepest_descent(inputs[:64], labels[:64], r=r, target_loss=1e-3, steps=10**6).w
    scores = y_test * (X_test @ w)
    shares = np.mean(scores == 0), np.mean(scores > 0), accuracy_with_coin(w, X_test, y_test)
    rows.append([name, *(f"{share:.0%}" for share in shares)])
table(pd.DataFrame(rows, columns=["optimizer", "scores of 0", "accuracy", "with a coin"]))
