# ---
# jupyter:
#   jupytext:
#     cell_metadata_filter: tags,-all
#     formats: ipynb,py:percent
#     notebook_metadata_filter: -kernelspec,-jupytext.text_representation
# ---

# %% [markdown]
# # The price on real images
#
# The optimizer matters on real data too. We train on 16 images of digits, against an attacker who
# alters pixels to cause mistakes. Gradient descent (GD) beats coordinate descent (CD) if the attack
# is weak, and loses if it is strong. Each optimizer prefers different classifiers among those that
# fit. That preference is its *implicit bias*, and the accuracy that GD loses by it is the *price of
# implicit bias*. Under a strong attack, it is smaller on pictures of clothes.

# %% [markdown]
# **In this chapter.**
#
# - **It answers:** what changes when pixels cannot leave their range, and how large the price is on
#   images.
# - **It assumes:** [chapter 4](04_steepest_descent.ipynb), but only for the second section, which
#   you can skim.
# - **It takes:** about 30 minutes, without the exercises. You can also
#   [try it in your browser](../book/playground.md#digits).

# %% tags=["parameters"]
digits = (2, 7)  # the pair in the pictures
per_class = 8  # training images of each digit
eps = 0.2  # how far the attacker may move each pixel
seed = 0  # for drawing the training images

# %% tags=["hide-input"]
from itertools import combinations
from math import floor, inf

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import robustbias as rb
from robustbias import datasets
from robustbias.intervals import estimate
from robustbias.publish import (
    CLASSES,
    GREY,
    NORMS,
    check_answer,
    check_parameters,
    claim,
    curve,
    holds,
    in_words,
    interactive,
    judge_lead,
    say,
    show,
    slider_figure,
    stored,
    table,
    use_style,
    with_controls,
    written_for,
)

check_parameters(
    first_digit=(digits[0], 0, 9),
    second_digit=(digits[-1], 0, 9),
    per_class=(per_class, 2, 16),
    eps=(eps, 0.01, 0.25),
    seed=(seed, 0, 10**9),
)
written_for(globals(), digits=(2, 7), per_class=8, eps=0.2, seed=0)
use_style()
NAMES = {2: "GD", 1: "CD"}
FULL_NAMES = {2: "gradient descent", 1: "coordinate descent"}
DOTS = {"digits": CLASSES[1], "clothes": CLASSES[-1]}
CLOTHES = ["T-shirt", "trouser", "pullover", "dress", "coat"]
CLOTHES += ["sandal", "shirt", "sneaker", "bag", "ankle boot"]

# %% [markdown]
# ## Pixels have a range
#
# Our attacker may change every pixel by up to the *radius* $\varepsilon$. But most pixels of a
# digit are background, at 0, and no image has a pixel below 0. An attacker who must hand us a valid
# image is therefore weaker.
#
# We take a few training images of two digits from the package's sample of MNIST, by Yann LeCun and
# Corinna Cortes (CC BY-SA 3.0). Our linear classifiers have no intercept, so we subtract the mean
# training image from every image. The range $[0, 1]$ moves with it, and becomes a *box*, with its
# own two ends for each pixel.

# %%
mnist = datasets.mnist()


def draw(first, second):
    """A centred training set, a test set with 250 images of each digit, and the box."""
    rng = np.random.default_rng([seed, first, second])
    images, labels = mnist.pair(first, second)
    drawn = [rng.permutation(np.flatnonzero(labels == sign))[:per_class] for sign in (1, -1)]
    train = images[np.concatenate(drawn)].astype(float)
    images, labels = mnist.pair(first, second, split="test")
    test = np.vstack([images[labels == sign][:250] for sign in (1, -1)])
    centre = train.mean(axis=0)
    return train - centre, test - centre, (-centre, 1 - centre)


X, X_test, box = draw(*digits)
y, y_test = np.repeat([1, -1], per_class), np.repeat([1, -1], 250)
at_an_end = np.isclose(X, box[0]) | np.isclose(X, box[1])
print(f"{len(X)} training images of {X.shape[1]} pixels")
print(f"{at_an_end.mean():.0%} of their pixels are already at an end of the range")

# %% [markdown]
# Multiply each image by its label $\pm1$, to get $z_i = y_i x_i$. The weights $w$ classify it
# correctly if its *score* $\langle w, z_i\rangle$ is positive. The attacker can move entry $j$ of
# $z_i$ over an interval $[a_{ij}, b_{ij}]$: up to $\varepsilon$ each way, but not out of the box.
# Write $w^+ = \max(w, 0)$ and $w^- = \max(-w, 0)$.

# %% [markdown]
# <a id="prop-box-score"></a>
# **Proposition (the worst case in a box).** The least score that this attacker can give example $i$
# is
#
# $$
# s_i(w) = \langle w^+, a_i \rangle - \langle w^-, b_i \rangle. \tag{12.1}
# $$

# %% [markdown]
# **Proof.** The score is a sum of terms $w_j z_{ij}$, and each $z_{ij}$ ranges over
# $[a_{ij}, b_{ij}]$ whatever the others do. A term is least at $a_{ij}$ if $w_j \ge 0$, and at
# $b_{ij}$ otherwise.

# %% [markdown]
# With no box, (12.1) is $\langle w, z_i \rangle - \varepsilon \|w\|_1$. *Robust accuracy* is the
# share of test images whose least score is positive. Let us compute it for the simplest classifier,
# the difference of the two class means. This book's package, `rb`, does the same when it is given
# `box=`.


# %%
def ends(X, y, eps, box):
    """The least and the most that the attacker can make of each entry of y·x."""
    down = y[:, None] * np.clip(X - eps, *box)
    up = y[:, None] * np.clip(X + eps, *box)
    return np.minimum(down, up), np.maximum(down, up)


def box_scores(w, least, most):
    return least @ np.maximum(w, 0) - most @ np.maximum(-w, 0)


simple = y @ X
by_hand = box_scores(simple, *ends(X_test, y_test, eps, box))
print(f"no attack:              {rb.robust_accuracy(simple, X_test, y_test):.1%}")
print(f"in the box, by hand:    {np.mean(by_hand > 0):.1%}")
print(f"in the box, package:    {rb.robust_accuracy(simple, X_test, y_test, eps=eps, box=box):.1%}")
print(f"attacker with no box:   {rb.robust_accuracy(simple, X_test, y_test, eps=eps):.1%}")

# %% [markdown]
# ## The descents still maximize their margins
#
# The *robust margin* $\gamma_r(w)$ is the smallest attacked training score, divided by $\|w\|_r$.
# Chapter 4 showed that GD maximizes it for $r = 2$. CD, which changes only the weight with the
# largest gradient, does so for $r = 1$. We extend this result, from the paper by
# [Tsilivis et al. (2024)](https://arxiv.org/abs/2406.04981), to other attackers. *Steepest flow* is
# descent with infinitely small steps. It moves in the direction that lowers the loss fastest per
# unit of $\ell_r$ length, at a speed equal to that slope. The *dual norm* $\ell_{r^*}$ has
# $1/r + 1/r^* = 1$, and Hölder's inequality says $|\langle g, u\rangle| \le \|g\|_{r^*}\|u\|_r$.

# %% [markdown]
# <a id="thm-box-descent"></a>
# **Theorem (steepest flow against any attacker).** Let the attacker replace $z_i$ by any point of a
# non-empty compact set $K_i$, so that $s_i(w) = \min_{z \in K_i} \langle w, z \rangle$. Let the
# loss be $L = \sum_i e^{-s_i}$, and let $\gamma_r^\star$ be the largest robust margin. If some $w$
# has all $s_i(w) > 0$, then along every steepest flow of $L$ in the $\ell_r$ norm,
#
# $$
# \gamma_r(w_t) \to \gamma_r^\star.
# $$
#
# Moreover, for any points $z_i' \in K_i$ and any shares $q_i \ge 0$ that sum to one,
#
# $$
# \gamma_r^\star \le \bigl\| \textstyle\sum_i q_i z_i' \bigr\|_{r^*}. \tag{12.2}
# $$

# %% [markdown]
# **Proof.** Each score is a minimum of linear functions. So for $h \ge 0$ it has two properties,
#
# $$
# \begin{aligned}
# s_i(hu) &= h\, s_i(u), \\
# s_i(w + u) &\ge s_i(w) + s_i(u),
# \end{aligned}
# $$
#
# the second because a point that attacks $w + u$ is also allowed against $w$ and against $u$. So
# $s_i$ is concave, and it is finite because $K_i$ is compact. Hence $L$ is convex
# and finite. For such a loss, [a flow exists](B_technical_notes.ipynb#cell-id=thm-flow-exists), and
# [the chain rule](B_technical_notes.ipynb#cell-id=lem-chain-rule) holds even at corners.
#
# *The slope of $\log L$ is at least the best margin.* Write $\gamma = \gamma_r^\star$, which is
# positive. Let $u$ attain it, with $\|u\|_r = 1$, so that every $s_i(u) \ge \gamma$. By the two
# properties, $s_i(w + hu) \ge s_i(w) + h\gamma$, and so $L(w + hu) \le e^{-h\gamma} L(w)$. For any
# subgradient $g$ (the slope of a tangent plane at $w$),
#
# $$
# h \langle g, u \rangle \le (e^{-h\gamma} - 1)\, L(w).
# $$
#
# Divide by $-h$, and let $h \to 0$. With Hölder's inequality,
# $\|g\|_{r^*} \ge -\langle g, u \rangle \ge \gamma L(w)$.
#
# *The loss falls with the distance travelled.* Along the flow, the chain rule gives
# $\dot L = -\|g\|_{r^*} \|\dot w\|_r$, so $\log(1/L)$ grows at least at the rate
# $\gamma \|\dot w\|_r$. The smallest score is at least $\log(1/L)$, and the distance travelled is
# at least $\|w_t\|_r - \|w_0\|_r$, so
#
# $$
# \gamma_r(w_t) \ge \gamma - \frac{\log L(w_0) + \gamma \|w_0\|_r}{\|w_t\|_r}.
# $$
#
# *The norm grows without bound.* The flow's speed is $\|g\|_{r^*}$, so $\dot L \le -\gamma^2 L^2$,
# and so $L \to 0$. On each ball $L$ has a positive minimum, so $\|w_t\|_r \to \infty$, and the last
# term vanishes.
#
# *The bound.* For the same $u$, each $\langle u, z_i' \rangle \ge s_i(u) \ge \gamma$. Average
# with the $q_i$, and use Hölder's inequality.

# %% [markdown]
# The weights grow for ever, but only their direction matters. We call the direction with the
# largest margin the optimizer's *limit*. Here are both descents on $\log L$ in NumPy. By (12.1),
# the negative gradient is an average of the $a_i$ at a positive weight, and of the $b_i$ at a
# negative one. At a zero weight the loss has a kink, so the weight moves only if one of the two
# directions leads downhill. No step may carry a weight across zero.


# %%
def descend(least, most, r, eta, steps):
    w = np.zeros(least.shape[1])
    for _ in range(steps):
        scores = box_scores(w, least, most)
        q = np.exp(scores.min() - scores)
        q /= q.sum()  # each example's share of the loss
        low, high = q @ least, q @ most
        at_zero = np.maximum(low, np.minimum(high, 0))
        downhill = np.where(w > 0, low, np.where(w < 0, high, at_zero))
        if r == 1:
            downhill[np.arange(len(w)) != np.abs(downhill).argmax()] = 0
        moved = w + eta * downhill
        w = np.where(moved * w < 0, 0, moved)
    return w


# %% [markdown]
# We check this loop against the exact solver `rb.max_margin`, which uses (12.2) to bound the
# largest margin from above.

# %%
least, most = ends(X, y, eps, box)
limits = {r: rb.max_margin(X, y, eps=eps, r=r, box=box) for r in (2, 1)}

reached = {}
for r, limit in limits.items():
    longest = rb.norm(np.maximum(-least, most), p=rb.dual_exponent(r)).max()
    w = descend(least, most, r, eta=1 / longest**2, steps=40_000)  # a safe step size
    reached[r] = box_scores(w, least, most).min() / rb.norm(w, p=r) / limit.upper_bound
    print(f"{NAMES[r]}: the largest margin is {limit.margin:.3f} (solver: {limit.status}).")
    print(f"    The descent reaches {floor(100 * reached[r])}% of it.")
descent_verdict = holds(all(0.99 <= share <= 1 for share in reached.values()))
print("Both between 99% and 100%:", in_words(descent_verdict, kind="theorem"))

# %% tags=["hide-input"]
claim(
    "box-descent-margin",
    title="Each optimizer still maximizes its own margin when pixels must stay in range",
    result=f"both descents reach {floor(100 * min(reached.values()))}% of their largest margin",
    statement="""Against an attacker who must keep every pixel in its range, gradient descent and
    coordinate descent still approach the largest robust margin in their own norms.""",
    source="this book",
    paper="the paper's Theorem 3.3 is for an attacker who may leave the range.",
    measured=f"""on {len(X)} digits, GD reaches {floor(100 * reached[2])}% of the largest margin,
    and CD {floor(100 * reached[1])}%.""",
    rule="""Checked if both NumPy descents end between 99% and 100% of the exact solver's upper
    bound on the margin.""",
    verdict=descent_verdict,
    expected="reproduced",
    kind="theorem",
    own=True,
    seeds=1,
)

# %% [markdown]
# ### What the box changes
#
# With no box, the attacker subtracts the same $\varepsilon \|w\|_1$ from every score. In a box, the
# amount depends on the image and on the signs of the weights. So two results of chapter 4 no longer
# hold: that
# [CD's limit is the same at every radius](04_steepest_descent.ipynb#cell-id=cor-dual-norm), and
# that [the two limits meet](04_steepest_descent.ipynb#cell-id=prop-same-limit) at the largest
# radius at which training can succeed.
#
# Take the single example $z = (3, 2)$. Let the box keep its first feature at least 1, and its
# second at least 2. The attacked example is $a = (\max(3 - \varepsilon, 1),\ 2)$, and GD's limit is
# parallel to it. CD's limit puts all its weight on the larger entry of $a$, and so jumps to the
# other feature at $\varepsilon = 1$. Apart from that tie, the two limits never meet.

# %%
for radius in (0, 0.5, 1.5, 3, 10):
    gd, cd = (rb.max_margin([[3, 2]], [1], eps=radius, r=r, box=([1, 2], inf)).w for r in (2, 1))
    print(f"ε = {radius:<4} GD: {gd.round(2)}   CD: {cd.round(2)}")

# %% [markdown]
# ## Why the spread weights are fragile
#
# On the digits, both limits were trained against the attacker, and get every training image right.
# How do they do on new images, with and without the attack?

# %%
clean, robust = {}, {}
for r, limit in limits.items():
    clean[r] = rb.robust_scores(limit.w, X_test, y_test)
    robust[r] = rb.robust_scores(limit.w, X_test, y_test, eps=eps, box=box)
table(
    pd.DataFrame(
        {
            "limit of": [NAMES[r] for r in limits],
            "pixels used": [np.count_nonzero(limit.w) for limit in limits.values()],
            "accuracy, no attack (%)": [100 * np.mean(clean[r] > 0) for r in limits],
            "under attack (%)": [100 * np.mean(robust[r] > 0) for r in limits],
        }
    )
)

# %% [markdown]
# We draw the first test image on which the attack fools only GD.

# %%
both_right = (clean[1] > 0) & (clean[2] > 0)
only_cd = both_right & (robust[1] > 0) & (robust[2] <= 0)
only_gd = both_right & (robust[2] > 0) & (robust[1] <= 0)
shown = only_cd.argmax()
attacked = {
    r: rb.worst_case_inputs(limit.w, X_test[[shown]], y_test[[shown]], eps=eps, box=box)[0]
    for r, limit in limits.items()
}
print(f"images that both get right with no attack: {both_right.sum()}")
print(f"of those, right under attack for CD alone: {only_cd.sum()}; for GD alone: {only_gd.sum()}")

# %% [markdown]
# <a id="fig-images-weights"></a>

# %% tags=["hide-input"]
fig, axes = plt.subplots(2, 4, figsize=(7.2, 4.3))
ink = {"cmap": "gray_r", "vmin": 0, "vmax": 1}
signed = {"cmap": "RdBu_r", "vmin": -1, "vmax": 1}
for row, order in zip(axes, limits, strict=True):
    weights = limits[order].w
    before, after = X_test[shown], attacked[order]
    shade = np.sign(weights) * np.sqrt(np.abs(weights) / np.abs(weights).max())  # shows small ones
    row[0].imshow(shade.reshape(28, 28), **signed)
    row[1].imshow((before - box[0]).reshape(28, 28), **ink)
    row[2].imshow((after - before).reshape(28, 28) / eps, **signed)
    row[3].imshow((after - box[0]).reshape(28, 28), **ink)
    was, now = (digits[0] if image @ weights > 0 else digits[1] for image in (before, after))
    titles = [f"{np.count_nonzero(weights)} weights", f"read as {was}", "the worst attack"]
    titles.append(f"still read as {now}" if now == was else f"now read as {now}")
    for ax, title in zip(row, titles, strict=True):
        ax.set(title=title, xticks=[], yticks=[])
        ax.spines[:].set_visible(True)
    row[0].set_ylabel(FULL_NAMES[order], color=NORMS[order]["color"])
picked = "The image was picked to show the difference." if only_cd.any() else ""
show(
    fig,
    "images-weights",
    alt="""Two rows of four small pictures. In the upper row the weights form broad patches, and the
    attack smudges the same patches on a digit. In the lower row the weights are a few single
    pixels, and the attack changes only those.""",
    caption=f"""Gradient descent spreads its weights, so many faint changes add up against it. Both
    classifiers were trained on the same {len(X)} images, and each meets its worst attack of radius
    {eps}. Red weights vote for the digit {digits[0]} and blue ones for {digits[1]}. In the third
    column, red is ink that the attack adds, and blue is ink that it removes. The smallest weights
    are too pale to see. {picked}""",
)

# %% [markdown]
# Why does it matter how many pixels are used? Scale both classifiers to $\|w\|_1 = 1$. A score is
# then a weighted *average* over pixels, and three numbers give a rough summary.
#
# - The **signal** is the mean score of the test images.
# - The **noise** is the standard deviation of those scores.
# - The **penalty** is what the attack subtracts from a score, on average. With no box it would be
#   exactly $\varepsilon$, for any classifier.

# %%
length = {r: rb.norm(limit.w, p=1) for r, limit in limits.items()}
table(
    pd.DataFrame(
        {
            "limit of": [NAMES[r] for r in limits],
            "signal": [clean[r].mean() / length[r] for r in limits],
            "noise": [clean[r].std() / length[r] for r in limits],
            "penalty": [(clean[r] - robust[r]).mean() / length[r] for r in limits],
        }
    ),
    digits=2,
)

# %% tags=["hide-input"]
fig, axes = plt.subplots(1, 2, figsize=(7.2, 2.7), sharex=True, sharey=True)
bins = np.arange(-0.6, 0.75, 0.03)
for ax, title, values in zip(axes, ["no attack", f"ε = {eps}"], [clean, robust], strict=True):
    for order in limits:
        look = {"color": NORMS[order]["color"], "linestyle": NORMS[order]["linestyle"]}
        label = f"{NAMES[order]}: {np.mean(values[order] > 0):.0%} right"
        ax.hist(values[order] / length[order], bins, histtype="step", lw=1.6, label=label, **look)
    ax.axvspan(bins[0], 0, color=GREY, alpha=0.1, linewidth=0)
    ax.set(title=title, xlabel=r"test score, per unit of $\|w\|_1$", xlim=bins[[0, -1]])
    ax.margins(y=0.35)
    ax.legend(loc="upper left")
axes[0].set_ylabel("test images")
show(
    fig,
    "images-scores",
    alt="""Two panels, each with two histograms. One is a single hump a little to the right of zero,
    and the other has a spike far out on each side. Under attack, much of the hump has crossed zero,
    and the spikes have not.""",
    caption="""The scores of the test images. Negative scores (shaded) are errors. Gradient descent
    (GD) has many small positive scores, which the attack pushes below zero. Coordinate descent (CD)
    has few scores near zero, so the attack changes few of its answers. Its two spikes are images
    that are blank at the few pixels it relies on: it gives them all the same answer, which is right
    for one digit and wrong for the other.""",
)

# %% [markdown]
# GD averages over many pixels, which cancels noise. But it must include weak ones, which lowers its
# signal. CD keeps the few pixels that looked strongest, so here it has more signal and more noise.
#
# **Averaging cancels noise, but it cannot cancel an attack,** because the attacker pushes every
# pixel in the harmful direction. Accuracy depends roughly on signal minus penalty, divided by
# noise. Once that difference nears zero, low noise no longer helps.
#
# ## Digits
#
# Here are all 45 pairs of digits, trained afresh at each radius. If no classifier gets a whole
# training set right under attack, we say that the set *cannot be fitted*. It has no limit, and we
# leave it out.

# %%
found = []
for pair in combinations(range(10), 2):
    train, test, pixels = draw(*pair)
    for radius in (0, eps):
        try:
            fits = {r: rb.max_margin(train, y, eps=radius, r=r, box=pixels) for r in (2, 1)}
        except ValueError:
            continue
        attack = {"eps": radius, "box": pixels}
        gd, cd = (rb.robust_accuracy(fits[r].w, test, y_test, **attack) for r in (2, 1))
        found.append({"ε": radius, "GD (%)": 100 * gd, "CD (%)": 100 * cd, "CD wins": cd > gd})

live = pd.DataFrame(found).groupby("ε")
summary = live[["GD (%)", "CD (%)"]].mean()
summary["pairs fitted"] = live.size()
summary["pairs that CD wins"] = live["CD wins"].sum()
table(summary.rename(index=str).reset_index())

# %% [markdown]
# The attack reverses the ranking. To confirm this we use larger runs, computed earlier, which test
# on 500 images of each class. They have 20 *seeds*, each of which draws a new training set for
# every pair. [The settings and the rule](../book/protocols.md#the-price-on-real-images) were fixed
# before those seeds were run, but we chose them after trial runs on the same test images.
#
# CD's *advantage* is its robust accuracy minus GD's, in percentage points. Training and testing use
# the same radius. The pairs are not independent, so we first average them within each seed.
# Brackets hold a 95% confidence interval over the seeds.

# %%
runs = {"digits": stored("images-digits"), "clothes": stored("images-clothes")}


def setting(images, eps, m=16, study="limit"):
    """The stored training sets of one setting. Those that cannot be fitted hold NaN."""
    rows = runs[images].rows
    rows = rows[(rows.study == study) & (rows.m == m) & (rows.eps == eps)]
    return rows.assign(advantage=100 * (rows.robust_l1 - rows.robust_l2))  # CD minus GD


def over_seeds(rows, values):
    return estimate(values.groupby(rows.seed).mean().dropna())


def judge(images, eps):
    """Print and return CD's advantage under attack, GD's with no attack, and the verdict."""
    rows, unattacked = setting(images, eps), setting(images, 0)
    advantage = over_seeds(rows, rows.advantage)
    control = over_seeds(unattacked, -unattacked.advantage)
    verdict = with_controls(judge_lead(advantage), judge_lead(control))
    wins = rows.groupby(["first", "second"]).advantage.mean() > 0
    print(f"no attack: GD {unattacked.robust_l2.mean():.1%}, CD {unattacked.robust_l1.mean():.1%}")
    print(f"  GD leads by {control:.1f} points")
    print(f"ε = {eps}: GD {rows.robust_l2.mean():.1%}, CD {rows.robust_l1.mean():.1%}")
    print(f"  CD leads by {advantage:.1f} points, and wins {wins.sum()} of {len(wins)} pairs")
    print(f"  {rows.advantage.isna().sum()} of {len(rows)} training sets cannot be fitted")
    print("verdict:", in_words(verdict, own=True))
    return advantage, control, verdict


on_digits, digit_control, digit_verdict = judge("digits", 0.2)

# %% tags=["hide-input"]
RULE = """Supported if the interval of CD's advantage starts above 0 and ends at 1 point or more. As
a control, GD must be ahead with no attack. Exploratory runs chose the setting and saw the test
images; the seeds are fresh."""
claim(
    "price-images",
    title="On 16 digits, the attack puts coordinate descent ahead",
    result=f"ahead by {on_digits:.1f} points; behind by {digit_control.mean:.1f} with no attack",
    statement="""Trained to convergence on 16 handwritten digits, and tested at the radius that it
    was trained at, coordinate descent (CD) is more robust than gradient descent (GD). Trained
    and tested with no attacker, it is the less accurate of the two.""",
    source="this book",
    paper="the paper's linear experiments use synthetic data only.",
    measured=f"""over the 45 pairs of digits, at ε = 0.2 with pixels kept in range, CD leads by
    {on_digits:.1f} percentage points. With no attack, GD leads by {digit_control:.1f}.""",
    rule=RULE,
    verdict=digit_verdict,
    expected="reproduced",
    interval=on_digits.interval,
    scale="paper",
    own=True,
    seeds=on_digits.seeds,
    runs=[runs["digits"]],
)

# %% [markdown]
# ## Clothes
#
# Fashion-MNIST, by [Xiao et al. (2017)](https://arxiv.org/abs/1708.07747) (MIT licence), has ten
# kinds of clothes in the same format. Some kinds look so much alike that their training sets often
# cannot be fitted at $\varepsilon = 0.2$, so this test uses 0.1.

# %%
on_clothes, clothes_control, clothes_verdict = judge("clothes", 0.1)

# %% [markdown]
# The whole interval lies below 1 point, so our rule calls the difference *too small to matter*. But
# the attacker on digits had twice the radius, so let us compare at equal radii.

# %%
same_radius = {}
for radius in (0.1, 0.2):
    for images in runs:
        rows = setting(images, radius)
        same_radius[images, radius] = over_seeds(rows, rows.advantage)
        print(f"ε = {radius}, {images}: {same_radius[images, radius]:.1f} points")
left_out = setting("clothes", 0.2).advantage.isna().mean()
print(f"at 0.2, {left_out:.0%} of the training sets of clothes cannot be fitted")

# %% [markdown]
# **At equal radii, digits and clothes are much closer.** At 0.1, GD and CD are about level on both.
# At 0.2, CD is ahead on both, though by less on clothes.

# %% tags=["hide-input"]
claim(
    "price-images-clothes",
    title="On 16 pictures of clothes, a weaker attack puts coordinate descent ahead",
    result=f"""by {on_clothes:.1f} points; under the same attack, digits give
    {same_radius["digits", 0.1]:.1f}""",
    statement="""Trained to convergence on 16 pictures of clothes, and both trained and tested at
    the radius 0.1, coordinate descent (CD) is more robust than gradient descent (GD). Trained and
    tested with no attacker, it is the less accurate of the two.""",
    source="this book",
    paper="the paper's linear experiments use synthetic data only.",
    measured=f"""over the 45 pairs of clothes, at ε = 0.1 with pixels kept in range, CD leads by
    {on_clothes:.1f} percentage points. With no attack, GD leads by {clothes_control:.1f}. At equal
    radii, digits and clothes are much closer than the two verdicts suggest. At 0.1, CD's advantage
    on digits is {same_radius["digits", 0.1]:.1f}. At 0.2, its advantage on the clothes that can be
    fitted is {same_radius["clothes", 0.2]:.1f}.""",
    rule=RULE,
    verdict=clothes_verdict,
    expected="too small to matter",
    interval=on_clothes.interval,
    scale="paper",
    own=True,
    seeds=on_clothes.seeds,
    runs=[runs["clothes"]],
)

# %% [markdown]
# ## Every radius, and other sizes
#
# Here is CD's advantage at more radii and sizes. "Unfitted" counts the training sets that we had to
# leave out.


# %%
def entry(rows):
    unfitted = rows.advantage.isna().mean()
    if unfitted > 0.5:
        return f"{unfitted:.0%} unfitted"  # those that remain are only the easiest pairs
    advantage = f"{over_seeds(rows, rows.advantage):.1f}"
    return f"{advantage}, {unfitted:.0%} unfitted" if unfitted >= 0.005 else advantage


lines = []
for images in runs:
    for m in (8, 16, 64):
        entries = {f"ε = {each}": entry(setting(images, each, m)) for each in (0, 0.1, 0.2, 0.3)}
        lines.append({"images": f"{m} {images}", **entries})
table(pd.DataFrame(lines))

# %% [markdown]
# In every row GD starts ahead, and a growing radius favours CD. From a radius of 0.2, its advantage
# is largest with the fewest images, though larger training sets are left out more often.

# %%
RADII = [0, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3]
accuracy, pairs = {}, {}
for images in runs:
    ahead = []
    for radius in RADII:
        rows = setting(images, radius)
        pairs[images, radius] = rows.groupby(["first", "second"]).mean(numeric_only=True)
        for r in (2, 1):
            accuracy[images, r, radius] = over_seeds(rows, 100 * rows[f"robust_l{r}"])
        if judge_lead(over_seeds(rows, rows.advantage)) == "reproduced":
            ahead.append(radius)
    print(f"{images}: CD's advantage is large enough to matter at ε = {ahead}")

# %% [markdown]
# <a id="fig-images-radius"></a>

# %% tags=["hide-input"]
made_by = "; ".join(run.command for run in runs.values())
fig, axes = plt.subplots(1, 2, figsize=(7.2, 3.1), sharey=True)
for ax, name in zip(axes, runs, strict=True):
    for order in (2, 1):
        mean, low, high, _ = np.transpose([accuracy[name, order, each] for each in RADII])
        ax.plot(RADII, mean, label=FULL_NAMES[order], **NORMS[order])
        ax.fill_between(RADII, low, high, color=NORMS[order]["color"], alpha=0.2, linewidth=0)
    ax.axhline(50, color=GREY, linewidth=0.8, label="a constant guess")
    ax.set(title=f"16 images of {name}", xlabel="radius ε, in training and in the test")
    for each in RADII:
        lost = setting(name, each).advantage.isna().mean()
        if lost >= 0.005:
            ax.text(each, 33, f"{lost:.0%}", ha="center", fontsize=8, color=GREY)
    ax.text(0, 33, "cannot be fitted:", fontsize=8, color=GREY)
axes[0].set(ylabel="robust test accuracy (%)", ylim=(30, 100))
axes[0].legend(loc="upper right")
show(
    fig,
    "images-radius",
    alt="""Two panels, for digits and for clothes. In each, two falling curves cross near a radius
    of 0.1. They then part widely for digits, and only a little for clothes.""",
    caption="""Gradient descent is the more accurate under a weak attack, and coordinate descent
    under a strong one. They cross at about the same radius on digits and on clothes. Each point is
    a mean over the 45 pairs of classes, with its 95% interval. Training sets that no classifier
    fits under attack are left out, so the right end of each curve is for the easier ones. A
    constant guess ignores the image, so it is right half of the time under any attack.""",
    made_by=made_by,
)


# %% tags=["hide-input"]
def dots(name, radius):
    """One dot for each pair of classes."""
    means = pairs[name, radius]
    kinds = CLOTHES if name == "clothes" else range(10)
    return curve(
        100 * means.robust_l2,
        100 * means.robust_l1,
        look={"color": DOTS[name]["edgecolor"]},
        mode="markers",
        marker={"color": DOTS[name]["facecolor"], "size": 7, "line": {"width": 1}},
        name=name,
        text=[f"{kinds[a]} against {kinds[b]}" for a, b in means.index],
        hovertemplate="%{text}<br>GD: %{x:.0f}%, CD: %{y:.0f}%<extra></extra>",
    )


view = {"range": [0, 102], "constrain": "domain"}
plot = slider_figure(
    {f"{each}": [dots(name, each) for name in runs] for each in RADII},
    prefix="radius ε = ",
    start="0.2",
    fixed=[curve([0, 100], [0, 100], look={"color": GREY}, showlegend=False, hoverinfo="skip")],
    xaxis=view | {"title": "GD's robust accuracy (%)"},
    yaxis=view | {"title": "CD's robust accuracy (%)", "scaleanchor": "x"},
)

# %% tags=["hide-input"]
still, axes = plt.subplots(1, 3, figsize=(7.2, 2.8), sharex=True, sharey=True)
for ax, each in zip(axes, (0, 0.1, 0.2), strict=True):
    for name, look in DOTS.items():
        means = pairs[name, each]
        ax.scatter(100 * means.robust_l2, 100 * means.robust_l1, 12, lw=0.7, label=name, **look)
    ax.axline((50, 50), slope=1, color=GREY, linewidth=0.8)
    ax.set(title=f"ε = {each}", xlim=(15, 102), ylim=(15, 102), aspect="equal")
    ax.set_xlabel("GD's robust accuracy (%)")
axes[0].set_ylabel("CD's robust accuracy (%)")
axes[0].legend(loc="upper left")
vanished = max(means.advantage.isna().sum() for means in pairs.values())
interactive(
    plot,
    "images-pairs",
    still=still,
    alt="""Up to ninety dots beside a diagonal line. With no attack they lie below it, near the top
    right. As the radius grows they move down and to the left, and cross to its upper side.""",
    caption=f"""Each dot is a pair of classes, with 16 training images. Above the diagonal,
    coordinate descent (CD) is more robust than gradient descent (GD). Drag the radius up from 0,
    and watch the least accurate pairs cross the diagonal first. At large radii up to {vanished}
    pairs of a data set vanish, because none of their training sets can be fitted under attack.""",
    made_by=made_by,
)

# %% [markdown]
# ## Why digits and clothes differ
#
# Why is CD's advantage at $\varepsilon = 0.2$ smaller on clothes? Call a pixel *strong* if the two
# class means differ there by more than $2\varepsilon$, so that the attacker cannot close the gap.
# Let us count those, beside GD's signal and penalty.

# %%
lines = []
for images in runs:
    for radius in (0.1, 0.2):
        rows = setting(images, radius).dropna()
        mean = rows.mean(numeric_only=True)
        line = {"images": f"{images}, ε = {radius}", "strong pixels": round(mean.strong)}
        line["GD's signal"] = f"{mean.signal_l2:.2f}"
        line["GD's penalty"] = f"{mean.toll_l2:.2f}"  # the stored name of the penalty
        line["penalty / signal"] = f"{mean.toll_l2 / mean.signal_l2:.0%}"
        line["CD's advantage"] = over_seeds(rows, rows.advantage).mean
        lines.append(line)
table(pd.DataFrame(lines))

# %% [markdown]
# Two digits differ along a few thin strokes. Two garments differ over whole regions, such as a
# sleeve, and so have several times as many strong pixels. On clothes, GD can therefore spread its
# weight and still keep a high signal. (Leaving out the hardest training sets of clothes also raises
# that signal.)
#
# If that is the reason, both sets should behave alike whenever the penalty is the same fraction of
# GD's signal. We group all the pairs and radii by that fraction. This describes the stored runs,
# and is not a fresh test.

# %%
points = pd.concat({key: means for key, means in pairs.items() if key[1] > 0}, names=["set", "ε"])
points = points.dropna().reset_index()
points["share"] = points.toll_l2 / points.signal_l2
bands = pd.cut(
    points.share,
    [0, 0.4, 0.6, 0.8, 1, inf],
    labels=["under 40%", "40 to 60%", "60 to 80%", "80 to 100%", "over 100%"],
).rename("penalty / signal")
by_band = points.groupby([bands, "set"], observed=True).advantage.mean().unstack()
table(by_band[list(runs)].add_prefix("CD's advantage on ").reset_index())

# %% tags=["hide-input"]
fig, ax = plt.subplots(figsize=(7.2, 3.2))
for name, look in DOTS.items():
    some = points[points.set == name]
    ax.scatter(100 * some.share, some.advantage, 12, linewidth=0.7, label=name, **look)
ax.axhline(0, color=GREY, linewidth=0.8)
ax.set(xscale="log", xlabel="what the attack subtracts, in % of GD's mean score")
ax.set_xticks([20, 50, 100, 200], ["20", "50", "100", "200"])
ax.tick_params(which="minor", labelbottom=False)
ax.set_ylabel("CD minus GD (points)")
ax.legend(loc="upper left")
show(
    fig,
    "images-toll",
    alt="""Two clouds of dots rise from below zero to above it, and cross zero at about the same
    place. The cloud for digits is the steeper.""",
    caption="""On digits and on clothes, coordinate descent (CD) becomes more robust than gradient
    descent (GD) once the attack subtracts somewhat over half of GD's mean score. The advantage
    shrinks again at the far right. Each dot is one pair of classes at one radius.""",
    made_by=made_by,
)

# %% [markdown]
# So this fraction explains *where* CD moves ahead. But the differences are still larger on digits,
# in both directions.
#
# ## Is this fair to GD?
#
# <span id="the-strongest-rivals"></span>
# Does CD's advantage survive if we train both optimizers more carefully?
#
# - **A tuned stop.** We choose when to stop by cross-validation, holding out each quarter of the
#   training images in turn.
# - **The best stop, in hindsight.** Each optimizer gets whichever of those stopping times does best
#   on the test images.
# - **A wider radius.** We add 0.2 to the training radius, then step back until the set can be
#   fitted. The test radius stays the same.

# %%
VARIANTS = {
    "limit": "to the limit",
    "tuned": "a tuned stop",
    "hindsight": "the best stop, in hindsight",
    "wider": "a wider radius",
}
lines = []
for study, words in VARIANTS.items():
    line = {"CD's advantage": words}
    for images, radius in [("digits", 0.2), ("clothes", 0.1)]:
        rows = setting(images, radius, study=study)
        line[f"{images}, ε = {radius}"] = f"{over_seeds(rows, rows.advantage):.1f}"
    lines.append(line)
table(pd.DataFrame(lines))

# %% [markdown]
# On digits, stopping early does not remove the price, but **a wider training radius leaves too
# little of it to matter.** On clothes, at their smaller radius, there was hardly a price to remove.
# [Chapter 13](13_a_wider_attack.ipynb) widens the radius further, with no box, and
# [compares all the remedies](13_a_wider_attack.ipynb#cell-id=fig-remedies).
#
# ### In your own code
#
# `rb.steepest_descent` is a faster version of our loop, and takes `box=` too. Here we tune the
# stop, which is unreliable with so few images.


# %%
def stop_early(X, y, r, **attack):
    """The weights of a descent whose number of steps is chosen by four-fold cross-validation."""
    held_out = dict.fromkeys([1, 2, 4, 8, 16, 32, 64, 128, 256], 0)
    for fold in range(4):
        out = np.arange(len(y)) % 4 == fold
        for steps in held_out:
            w = rb.steepest_descent(X[~out], y[~out], r=r, steps=steps, **attack).w
            held_out[steps] += np.sum(rb.robust_scores(w, X[out], y[out], **attack) > 0)
    best = max(held_out, key=held_out.get)
    return rb.steepest_descent(X, y, r=r, steps=best, **attack).w


for r, limit in limits.items():
    early = stop_early(X, y, r, eps=eps, box=box)
    stopped = rb.robust_accuracy(early, X_test, y_test, eps=eps, box=box)
    at_limit = rb.robust_accuracy(limit.w, X_test, y_test, eps=eps, box=box)
    print(f"{NAMES[r]}: {stopped:.0%} when stopped early, and {at_limit:.0%} at its limit")

# %% [markdown]
# For more than two classes, or for images that cannot be fitted, use
# `rb.RobustLinearClassifier(eps=0.1, box=(0, 1))` from [chapter 9](09_your_own_data.ipynb). It has
# an intercept, so the images need no centring.
#
# ## Gaussian twins
#
# Which property of real images causes the price? We replace each class by a *twin*, a Gaussian
# distribution with the same mean image. The first twin also has the class's whole covariance. The
# second keeps only each pixel's variance, so its pixels are independent. The third ("mean only")
# gives every pixel the same variance.

# %%
rng = np.random.default_rng(seed)
real = mnist.train_images[mnist.train_labels == digits[0]].reshape(-1, 784).astype(float)
spread = real - real.mean(axis=0)
mixes = rng.standard_normal((3, len(real))) / np.sqrt(len(real))
noise = {
    "covariance": mixes @ spread,  # a random mix of the real deviations has their covariance
    "variances": rng.standard_normal((3, 784)) * real.std(axis=0),
    "means": rng.standard_normal((3, 784)) * spread.std(),
}
for keeps, deviations in noise.items():
    neighbours = np.corrcoef(deviations[:, :-1].ravel(), deviations[:, 1:].ravel())[0, 1]
    print(f"twin with the {keeps}: neighbouring pixels have a correlation of {neighbours:z.1f}")

# %% tags=["hide-input"]
TWINS = {
    "unboxed": "real images",
    "covariance": "mean and covariance",
    "variances": "mean and variances",
    "means": "mean only",
}
samples = {"unboxed": real[:3]} | {kind: real.mean(axis=0) + noise[kind] for kind in noise}
fig, axes = plt.subplots(1, 4, figsize=(7.2, 1.1))
for ax, (kind, title) in zip(axes, TWINS.items(), strict=True):
    ax.imshow(np.hstack(samples[kind].reshape(3, 28, 28)), cmap="gray_r", vmin=-0.3, vmax=1.1)
    ax.set_title(title)
    ax.axis("off")
show(
    fig,
    "images-twins",
    alt="""Three handwritten digits; three ghostly but smooth shapes; three speckled copies of one
    blurred digit; and the same with speckles all over the background.""",
    caption=f"""Three real images of the digit {digits[0]}, and three draws from each of three
    Gaussian distributions that share less and less with them. Grey is 0, and white is negative.""",
)

# %% [markdown]
# We train on 16 draws from a pair of twins, and test on new draws. Gaussian pixels have no range,
# so the attacker has no box, except in the rows marked "in the box".

# %%
lines = []
for images in runs:
    for study, words in {"limit": "real images, in the box", **TWINS}.items():
        entries = {
            f"ε = {radius}": entry(setting(images, radius, study=study)) for radius in (0.15, 0.2)
        }
        lines.append({"CD's advantage on": f"{images}: {words}", **entries})
table(pd.DataFrame(lines))

# %% [markdown]
# Leaving out the box favours CD. Twins with the full covariance keep most of CD's advantage. Their
# neighbouring pixels rise and fall together, as real ones do, so averaging them cancels little
# noise. Independent pixels remove CD's advantage, except on digits at 0.2, where we must also make
# the variances equal. Correlation between pixels is also why
# [chapter 10's prediction](10_predicting_the_price.ipynb), which assumes independent features, does
# not apply to images.
#
# ## Run it on your own files
#
# These commands remake the stored runs. After `--data`, name the folder with the data set's four
# files, in MNIST's IDX format. The first command downloads MNIST if you leave the option out, and
# Debian's package `dataset-fashion-mnist` has the clothes.

# %% tags=["hide-input"]
say("\n".join(f"- `{run.command} --out {run.folder.name}`" for run in runs.values()))

# %% [markdown]
# **What to remember.**
#
# - When pixels must stay in range, the worst attack still has a formula, and each optimizer still
#   maximizes its own margin.
# - Spread weights average away noise, but not an attack. So GD is the more accurate with no
#   attacker, and the less robust under a strong attack.
# - With 16 images, GD and CD are level at the radius 0.1. At 0.2 CD is ahead, by more on digits
#   than on clothes.
# - At 0.2 the price shrinks with more images, and it depends on training at the test radius.

# %% [markdown]
# ## Exercises

# %% [markdown]
# <a id="ex-box-certificate"></a>
# **Exercise (the best upper bound).** The bound (12.2) holds for any attacked examples $z_i'$. For
# given shares $q$, which ones make it smallest in a box? Fill in `certificate`, which returns that
# smallest bound. How far above the largest margins is it, if all the shares are equal?

# %% [markdown]
# **Hint.** Look at one pixel. Over which interval can $\sum_i q_i z'_{ij}$ range?


# %% tags=["stub"]
def certificate(least, most, q, r):
    """The smallest bound (12.2) on the robust ℓr margin, for the shares q."""
    raise NotImplementedError


# %% tags=["check", "hide-input"]
def check_certificate():
    lows = np.array([[2.0, -3, -7], [6, -1, -7]])
    highs = np.array([[5.0, 2, -2], [7, 4, -4]])
    equal = np.array([0.5, 0.5])
    found = certificate(lows[:, :2], highs[:, :2], equal, 2)
    assert np.isclose(found, 4), "a pixel whose interval holds 0 should add nothing."
    found = certificate(lows, highs, equal, 2)
    assert np.isclose(found, 5), "a pixel that is always negative helps a negative weight."
    found = certificate(lows, highs, equal, 1)
    assert np.isclose(found, 4), "the bound is in the dual norm of r."
    found = certificate(lows, highs, np.array([1.0, 0]), inf)
    assert np.isclose(found, 4), "weigh the examples by q."


check_answer(check_certificate)

# %% [markdown]
# **Solution.** Entry $j$ of the sum can be anything from $\sum_i q_i a_{ij}$ to
# $\sum_i q_i b_{ij}$, whatever the other entries are. Every $\ell_p$ norm is smallest when each
# entry is as near to zero as it can be. Equal shares give a loose bound, because they count the
# easy images as much as the hard ones.


# %% tags=["solution"]
def certificate(least, most, q, r):
    nearest_to_zero = np.clip(0, q @ least, q @ most)
    return rb.norm(nearest_to_zero, p=rb.dual_exponent(r))


check_answer(check_certificate)

for r, limit in limits.items():
    bound = certificate(least, most, np.full(len(X), 1 / len(X)), r)
    print(f"{NAMES[r]}: a bound of {bound:.2f} on a margin of {limit.margin:.2f}")

# %% [markdown]
# <a id="ex-box-linear-program"></a>
# **Exercise (a linear program).** Up to scale, CD's limit has the least $\ell_1$ norm among the
# weights whose attacked scores are all at least 1. Write that as a linear program (a linear
# objective with linear constraints), and fill in `l1_limit` with `scipy.optimize.linprog`. Why does
# it need no more pixels than there are images?

# %% [markdown]
# **Hint.** Take $w^+$ and $w^-$ as separate unknowns, both at least 0. Could it ever help to make
# both positive at one pixel?


# %% tags=["stub"]
def l1_limit(least, most):
    """The w of least ℓ1 norm whose `box_scores` are all at least 1."""
    raise NotImplementedError


# %% tags=["check", "hide-input"]
def check_l1_limit():
    small = np.asarray(l1_limit(np.array([[-3.0, 1]]), np.array([[-2.0, 4]])))
    assert small.shape == (2,), "return one weight for each pixel."
    assert np.allclose(small, [-0.5, 0], atol=1e-4), "allow negative weights, as in (12.1)."
    found = np.asarray(l1_limit(least, most))
    worst = box_scores(found, least, most).min()
    assert worst > 1 - 1e-5, f"every robust score should be at least 1, but one is {worst:.3g}."
    ratio = np.abs(found).sum() * limits[1].margin
    assert ratio < 1.001, f"its ℓ1 norm is {ratio:.3g} times the least possible."


check_answer(check_l1_limit)

# %% [markdown]
# **Solution.** By (12.1), the scores are linear in $(w^+, w^-)$, and so is the norm, their sum. If
# both parts are positive at a pixel, lower both by the same amount. That lowers the norm, and no
# score falls, because $a_{ij} \le b_{ij}$. So at the optimum they are the two parts of one $w$.
#
# Some optimum is a vertex, where at least as many constraints hold with equality as there are
# unknowns. Each image supplies one constraint, and the rest set an unknown to zero. So no more
# unknowns are positive than there are images.

# %% tags=["solution"]
from scipy.optimize import linprog


def l1_limit(least, most):
    m, d = least.shape
    rows = np.hstack([least, -most])
    parts = linprog(np.ones(2 * d), A_ub=-rows, b_ub=-np.ones(m), bounds=(0, None)).x
    return parts[:d] - parts[d:]


check_answer(check_l1_limit)

vertex = l1_limit(least, most)
print(f"{np.sum(np.abs(vertex) > 1e-9)} pixels for {len(X)} images")
print(f"margin {1 / np.abs(vertex).sum():.3f}, against the package's {limits[1].margin:.3f}")

# %% [markdown]
# <a id="ex-box-largest-radius"></a>
# **Exercise (as wide as it goes).** In a box, no formula gives the largest radius that can be
# fitted. Fill in `widest`, which finds it to within 0.001, for pixels whose range has the width 1.
# Compare it with $\varepsilon^\star$, the largest radius with no box. Then find GD's limit at a
# slightly smaller radius, and test it at the chapter's radius. How many pixels does it use now?

# %% [markdown]
# **Hint.** `rb.max_margin` raises a `ValueError` if the data cannot be fitted. Whatever can be
# fitted at one radius can be fitted at every smaller one.


# %% tags=["stub"]
def widest(X, y, box):
    """The largest radius at which some w is robust on every example, to within 0.001."""
    raise NotImplementedError


# %% tags=["check", "hide-input"]
def check_widest():
    both = np.array([1, -1])
    found = widest(np.array([[0.3], [-0.2]]), both, (-0.5, 0.5))
    assert abs(found - 0.2) < 0.0015, f"0.3 and −0.2 keep their signs up to 0.2, not {found:.3f}."
    corners = np.array([[0, 0.7], [0.7, 0]])
    found = widest(corners, both, (0, 1))
    assert abs(found - 0.35) < 0.0015, f"two of the examples first meet at 0.35, not {found:.3f}."
    found = widest(np.array([[-0.1, 0.5], [0.8, -0.1]]), np.array([1, 1]), (-0.1, 0.9))
    assert abs(found - 0.4697) < 0.0015, "keep the attacker in the box, which here allows 0.47."


check_answer(check_widest)

# %% [markdown]
# **Solution.** Bisect between 0 and 1, since at 1 the attacker can turn any image into any other.
# The box weakens the attacker, so the answer is at least $\varepsilon^\star$. Near that radius, few
# classifiers fit at all, and GD is forced onto about as few pixels as CD. That is how a wider
# radius lets GD catch up.


# %% tags=["solution"]
def widest(X, y, box):
    fitted, too_wide = 0, 1
    while too_wide - fitted > 0.001:
        middle = (fitted + too_wide) / 2
        try:
            rb.max_margin(X, y, eps=middle, r=1, box=box)
            fitted = middle
        except ValueError:
            too_wide = middle
    return fitted


check_answer(check_widest)

largest = widest(X, y, box)
wide = rb.max_margin(X, y, eps=0.98 * largest, box=box).w
print(f"the largest radius is {largest:.2f} in the box, and ε* = {rb.largest_eps(X, y):.2f}")
print(f"GD's limit near it uses {np.count_nonzero(wide)} pixels")
print(f"its robust accuracy is {rb.robust_accuracy(wide, X_test, y_test, eps=eps, box=box):.1%}")
