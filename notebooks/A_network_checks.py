# ---
# jupyter:
#   jupytext:
#     cell_metadata_filter: tags,-all
#     formats: ipynb,py:percent
#     notebook_metadata_filter: -kernelspec,-jupytext.text_representation
# ---

# %% [markdown]
# # Appendix A: checks on the ReLU network
#
# [Chapter 7](07_sign_gd_networks.ipynb) trains a network with one hidden layer to tell 2s from 7s
# under attack. It compares gradient descent (GD) with sign descent, which keeps only the sign of
# each entry of the gradient. [Tsilivis et al. (2024)](https://arxiv.org/abs/2406.04981), “the
# paper”, report that sign descent is about four percentage points more accurate under attack. When
# the attack in training is implemented correctly, chapter 7 finds almost no difference.
#
# This appendix asks whether that finding can be trusted. It first compares our measure of
# robustness with the exact answer, on a small network. Then it looks for a large difference between
# the optimizers with fewer images, at equal loss, with other radii and step sizes, and after much
# longer training. A large difference in accuracy under attack is clear only where GD fails to
# train, though several checks have too few seeds to rule one out.
#
# As in that chapter, the attacker may move each pixel by up to the radius $\varepsilon$. An image
# $x$ has a label $y = \pm 1$, and the network $f$ gives it the *score* $y f(x)$, which is positive
# when the prediction is right. The image is *robust* if no allowed change makes the prediction
# wrong. The paper's attack searches for such a change by ten steps of projected gradient descent
# (PGD), so we call it *ten steps*. The *strong attack* is a longer search from several starting
# points.

# %% tags=["parameters"]
levels = [3, 10, 20, 30, 50]  # for the section “At equal loss”: any of these five losses

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import torch

from robustbias import nn
from robustbias.intervals import differences, estimate
from robustbias.publish import (
    GREY,
    LABELS,
    OPTIMIZERS,
    check_parameters,
    claim,
    holds,
    in_words,
    judge_lead,
    say,
    show,
    stored,
    table,
    use_style,
    with_controls,
    written_for,
)
from studies import relu

check_parameters(levels=(levels, 3, 50, 1))
written_for(globals(), levels=[3, 10, 20, 30, 50])
use_style()
torch.set_num_threads(1)

# %% [markdown]
# ## A certificate, and an exact answer
#
# An attack can only show that an image is *not* robust. A *certificate* proves that it is. The
# idea, known as convex relaxation ([Wong and Kolter, 2018](https://arxiv.org/abs/1711.00851)), is
# to replace each unit of the network $f(x) = \sum_j u_j \max(\langle W_j, x \rangle, 0)$ by a
# straight line, in a way that can only lower the score $y f(x)$. The result is a linear function of
# the image, and its minimum is easy to find: move each pixel as far as possible in the direction
# that lowers it.
#
# The images that the attacker can reach form a box. Write $c$ for its centre, and $t$ for the
# vector of its half-widths. These would be $x$ and $\varepsilon$, except that the box is cut off
# where a pixel would leave $[0, 1]$. Write $|W_j|$ for the vector of absolute values of $W_j$. As
# $x'$ moves over the box, the input $h = \langle W_j, x' \rangle$ of unit $j$ ranges from
# $a_j = \langle W_j, c \rangle - \langle |W_j|, t \rangle$ to
# $b_j = \langle W_j, c \rangle + \langle |W_j|, t \rangle$. The unit's *chord* is the straight line
# that agrees with $\max(h, 0)$ at those two ends.

# %% tags=["hide-input"]
fig, ax = plt.subplots(figsize=(4.6, 2.6))
h = np.array([-0.8, 0, 0.2])
ax.plot(h[[0, 2]], [0, 0.2], "--", color=GREY, label="the chord, above")
ax.plot(h, np.maximum(h, 0), color="black", linewidth=2.2, label=r"$\max(h, 0)$")
ax.plot(h, 0.2 * h, ":", color=GREY, label=r"a line $\alpha h$, below")
ax.set(xlabel="$h$, the input of a unit", ylabel="its output", ylim=(-0.2, 0.4))
ax.set_xticks(h, ["$a$", "0", "$b$"])
ax.legend(loc="upper left")
show(
    fig,
    "relu-two-lines",
    alt="A ReLU lies between its chord and a line through the origin.",
    caption="""An attacker can move the input of a ReLU unit from $a$ to $b$. Over that range, the
    unit lies between two straight lines.""",
)

# %% [markdown]
# <a id="prop-relu-certificate"></a>
# **Proposition (a certificate for one hidden layer).** Give each unit a line
# $\alpha_j h + \beta_j$. If $y u_j > 0$, take $\beta_j = 0$ and any $\alpha_j \in [0, 1]$.
# Otherwise take the chord of $\max(h, 0)$ between $a_j$ and $b_j$. Let
# $g = \sum_j y u_j \alpha_j W_j$. Then for every $x'$ in the box,
#
# $$
# \begin{aligned}
# y f(x') \ge {} & \langle g, c \rangle - \langle |g|, t \rangle \\
# & + \textstyle\sum_j y u_j \beta_j .
# \end{aligned}
# $$

# %% [markdown]
# **Proof.** For $\alpha \in [0, 1]$, the number $\alpha h$ lies between $0$ and $h$, so it is at
# most $\max(h, 0)$. And $\max(h, 0)$ is convex, so on $[a_j, b_j]$ it is at most its chord.
# Multiply the first fact by $y u_j > 0$ and the second by $y u_j \le 0$. In both cases
#
# $$
# y u_j \max(h, 0) \ge y u_j (\alpha_j h + \beta_j).
# $$
#
# Put $h = \langle W_j, x' \rangle$ and sum over $j$, to get
# $y f(x') \ge \langle g, x' \rangle + \sum_j y u_j \beta_j$. The linear term is least when each
# pixel moves by its half-width against the sign of $g$.

# %% [markdown]
# If the bound is positive, no attack exists, and the image is *certified*. Every choice of the free
# slopes $\alpha_j$ gives a valid bound, so `nn.score_lower_bound` tunes them to make it as high as
# it can.
#
# To test the certificate and the attacks, we need the exact answer. A unit is *active* when its
# input is positive. If we knew which units were active, the network would be linear. So give each
# unit a variable that is 1 if the unit is active and 0 if it is not. Finding the least score over
# the box is then a *mixed-integer linear program*: a problem with a linear objective and linear
# constraints, in which some variables must be whole numbers ([Tjeng et al.,
# 2017](https://arxiv.org/abs/1711.07356)). Standard solvers find its exact minimum.
#
# Their cost can grow exponentially with the number of units, so we train a network of only 12.
# During its training, the radius grows from 0 to 0.2. We then test it on 60 images. If an attack
# has already fooled the network on an image, that image needs no solver. We run the solver on all
# the others, including the certified ones, so that a false certificate would show.

# %%
x, y, x_test, y_test = (part.double() for part in relu.task(100, seed=0))
narrow = nn.ReluNetwork(784, width=12, seed=1).double()
optimizer = nn.SteepestDescent(narrow.parameters(), lr=0.001, **relu.GEOMETRIES["sign"])
for radius in (0, 0.05, 0.1, 0.15, 0.2, 0.2):
    training = nn.robust_training(narrow, optimizer, x, y, eps=radius, box=(0, 1))
    for _ in range(50):
        next(training)
images, labels = x_test[:60], y_test[:60]

counts, bounds, exact = [], [], []
for radius in (0.1, 0.15, 0.2, 0.25):
    threat = {"eps": radius, "box": (0, 1)}
    found = nn.evaluate(narrow, images, labels, **threat, exhaustive=True)
    bound = nn.score_lower_bound(narrow, images, labels, **threat)
    asked = found.strong | (bound > 0)
    asked[:5] = True  # so that there is always something to solve
    exact.append(nn.exact_scores(narrow, images[asked], labels[asked], **threat))
    bounds.append(bound[asked])
    tests = (found.ten_step, found.strong, exact[-1] > 0, bound > 0)
    counts.append([radius, *(int(survives.sum()) for survives in tests)])
counts = pd.DataFrame(counts, columns=["ε", "ten steps", "strong attack", "exact", "certified"])
table(counts, digits=2)

# %% [markdown]
# Each entry counts how many of the 60 images pass one test of robustness. We check three things.
# First, each test along a row is at least as strict as the one before, so the counts must never
# rise. Second, no image's bound may exceed its exact least score. Third, the bound should equal
# that score for some image. If every bound were far below it, a small mistake in our code could
# pass the second check unnoticed.

# %%
slack = (torch.cat(exact) - torch.cat(bounds)) / torch.cat(exact).abs().max()
sound = bool(slack.min() > -1e-6)
touches = bool(slack.abs().min() < 1e-4)
in_order = bool((np.diff(counts.set_index("ε"), axis=1) <= 0).all())
certificate_verdict = holds(sound and touches and in_order)
print(f"no bound above the exact score: {sound}; some bound equal to it: {touches}")
print(f"counts in order: {in_order}; verdict: {in_words(certificate_verdict, kind='theorem')}")

# %% tags=["hide-input"]
fig, ax = plt.subplots(figsize=(6.4, 3.1))
looks = {
    "ten steps": {"color": "#E69F00", "marker": "_", "linestyle": "", "ms": 18, "mew": 2},
    "strong attack": {"color": GREY, "marker": "o", "linestyle": "", "mfc": "none", "ms": 8},
    "exact": {"color": "black"},
    "certified": {"color": "#009E73", "marker": "^", "linestyle": "-."},
}
ax.fill_between(counts["ε"], counts.certified, counts["strong attack"], color="#e4e4e4")
for test, look in looks.items():
    ax.plot(counts["ε"], counts[test], label=test, **look)
ax.set(xlabel=r"radius $\varepsilon$ of the test", xticks=counts["ε"])
ax.set(ylabel=f"robust test images, out of {len(images)}", ylim=(0, len(images) + 1))
ax.legend()
show(
    fig,
    "relu-bracket",
    alt="Four counts of robust images fall with the radius. The certified count is the lowest.",
    caption="""The true number of robust images must lie in the grey band, between the certificate
    and the strong attack. On this narrow network an exact solver finds it at or near the top. So
    here both attacks are accurate, and the certificate misses some robust images. A wider network
    may be harder to attack.""",
)

# %% tags=["hide-input"]
claim(
    "relu-certificate",
    title="A ReLU network's robustness can be certified by linear bounds",
    statement="""Replacing each unit of a shallow ReLU network by a line gives a score that no
    attack can go below, so an image with a positive bound is provably robust.""",
    source="after Wong and Kolter",
    paper="a theorem.",
    result=f"{'no' if sound else 'some'} bound above an exact solver's, on {len(images)} images",
    measured=f"""against a mixed-integer solver, on {len(images)} images at {len(counts)} radii,
    {"no" if sound else "some"} bound is above the true least score, and
    {"some are" if touches else "none is"} equal to it.""",
    rule="""Checked if no bound exceeds the exact score by 10⁻⁶ of the largest score, some bound
    is within 10⁻⁴ of it, and the four counts are in order at every radius.""",
    verdict=certificate_verdict,
    expected="reproduced",
    kind="theorem",
    background=True,
    seeds=1,
)

# %% [markdown]
# <a id="ex-shut-unit"></a>
# **Exercise (three radii).** Take the network $f(x) = \max(x_1, 0) - 4 \max(x_2, 0)$ and the point
# $x = (1, -0.3)$, with label $+1$ and no limit on the range of a pixel. Find the radius up to which
# the point is robust according to PGD started at $x$, according to
# [the certificate](#prop-relu-certificate), and in truth.

# %% [markdown]
# **Hint.** The second unit can become active once $\varepsilon > 0.3$. Which corner of the square
# is then the worst, and does the chord touch the ReLU there?

# %% [markdown]
# **Solution.** PGD never moves $x_2$, and reports the score $1 - \varepsilon$: robust up to
# $\varepsilon = 1$. In truth, for $0.3 < \varepsilon < 1$ the worst point is the corner
# $(1 - \varepsilon, \varepsilon - 0.3)$. Its score is $2.2 - 5 \varepsilon$, which is positive up
# to $\varepsilon = 0.44$.
#
# For the certificate take $\alpha_1 = 1$. The linear bound is least at the same corner, where the
# second unit's input is $b_2$ and the chord touches the ReLU. So it also gives $0.44$. In general,
# the certificate is exact if every unit's line equals that unit's output at the corner where the
# linear bound is least.

# %% [markdown]
# ## Is it the optimizer?
#
# The rest of this page uses stored runs, of networks with 784 units unless we say otherwise. A
# *difference* is sign descent's test accuracy minus GD's, in percentage points. It is a mean over
# seeds, which are repetitions with other random images and initial weights, and the brackets hold
# its 95% confidence interval. It is measured under the strong attack unless another is named.
#
# Training attacks each image, and lowers the loss $L = \sum_i e^{-s_i}$, where $s_i$ is the score
# of image $i$ after the attack. A run *fits* if it classifies all of these attacked training images
# correctly. It *diverges* if its steps overshoot and its loss blows up.
#
# ### On 100 images
#
# The paper's Figure 7 trains on 100 images. We do the same with twenty seeds, and keep everything
# else as in chapter 7. Each row of the table names the images on which accuracy is measured, and
# then the attack.


# %%
def difference(rows, test="strong"):
    """Over the seeds that have a row for both optimizers."""
    return estimate(100 * differences(rows, test, "sign", "GD").dropna())


def compared(rows, test="strong"):
    means = 100 * rows.groupby("optimizer")[test].mean()
    gap = difference(rows, test)
    return {"GD, %": means["GD"], "sign, %": means["sign"], "difference": f"{gap:.1f}"}


TESTS = {
    "train": "training images, ten-step attack",
    "train_strong": "training images, strong attack",
    "clean": "test images, no attack",
    "ten_step": "test images, ten-step attack",
    "strong": "**test images, strong attack**",
    "certified": "test images, certified",
}
hundred = stored("relu-fresh")
ends = relu.at_end(hundred.rows)
lines = [{"measured on": name} | compared(ends, test) for test, name in TESTS.items()]
table(pd.DataFrame(lines))

# %% [markdown]
# As on chapter 7's 250 images, sign descent is slightly ahead under the paper's ten steps, and not
# clearly ahead under the strong attack. The last row is far below the one above it, and the true
# robust accuracy lies somewhere between them. On a network this wide, we cannot prove that the
# strong attack is close to the truth.

# %% [markdown]
# <a id="fig-relu-curves"></a>

# %% tags=["hide-input"]
fig, axes = plt.subplots(1, 3, figsize=(7.2, 2.8))
relu.learning_curves(axes, hundred.rows)
axes[2].legend(loc="upper right")
show(
    fig,
    "relu-curves",
    alt="Loss, robust training accuracy and robust test accuracy against the step, a line a run.",
    caption=rf"""Robust training on 100 images, at $\varepsilon = 0.2$ and width
    {hundred.record["settings"]["width"]}, with one line for each run. The accuracies are measured
    with the strong attack. GD's loss hardly moves at first, while its weights are small, and it
    fits later than sign descent does. Both end far better on the training images than on MNIST's
    test images of 2 and 7.""",
    made_by=hundred.command,
)

# %% [markdown]
# ### Two doubts about the runs on 250 images
#
# Chapter 7's main comparison trains on 250 images, and two things could hide a difference there.
# The first is that our attack may be too weak. Far more test images are certified for sign
# descent's networks than for GD's. So a better attack has more room to lower GD's accuracy, and
# might put sign descent ahead.
#
# The second is that some of sign descent's runs end without fitting their training images, whereas
# all of the paper's runs fit. Those runs might pull its average down, so we repeat the comparison
# without their seeds. We chose this check after seeing the results, so we do not use it to judge
# the paper's claim.

# %%
larger_ends = relu.at_end(stored("relu-larger").rows)
certified = 100 * larger_ends.groupby("optimizer").certified.mean()
print(f"certified test images: GD {certified['GD']:.0f}%, sign descent {certified['sign']:.0f}%")
unfitted_seeds = larger_ends.seed[larger_ends.status != "fitted"]
both_fit = difference(larger_ends[~larger_ends.seed.isin(unfitted_seeds)])
print(f"on the {both_fit.seeds} seeds in which both fit, the difference is {both_fit:.1f} points")
print(f"runs that diverged: {(larger_ends.status == 'diverged').sum()}")

# %% [markdown]
# On the seeds in which both optimizers fit, sign descent is slightly ahead, by far less than the
# paper's four points.

# %% [markdown]
# ### At equal loss
#
# A step of sign descent has the same length whatever the size of the gradient, so after the same
# number of steps it may simply have reached a lower loss than GD. In its experiments on linear
# models, the paper removes this effect of speed by stopping each optimizer at the same training
# loss. We do that here, for the twenty seeds on 100 images.

# %%
lines = []
for level in reversed(levels):
    gap = difference(relu.at_loss(hundred.rows, level))
    lines.append(
        {"loss": level, "seeds where both reach it": gap.seeds, "difference": f"{gap:.1f}"}
    )
table(pd.DataFrame(lines))

# %% [markdown]
# No interval shows sign descent ahead. The only one that excludes zero favours GD, early in
# training.
#
# ### Other radii and sizes
#
# These runs have only three seeds, and we measure their accuracy at the last step. The column *fit*
# counts the runs that end with no error under the training attack, first for GD and then for sign
# descent.

# %%
explored = stored("relu")
usual = explored.rows.query("lr == 1e-4")
lines = []
for (size, radius), runs in usual.groupby(["m", "eps"]):
    ends = relu.at_end(runs)
    fitted = (ends.status == "fitted").groupby(ends.optimizer).sum()
    line = {"images": size, "ε": f"{radius:g}", "fit": f"{fitted['GD']}, {fitted['sign']}"}
    lines.append(line | compared(ends))
table(pd.DataFrame(lines))

# %% [markdown]
# <a id="fig-relu-more-curves"></a>

# %% tags=["hide-input"]
fig, axes = plt.subplots(2, 3, figsize=(7.2, 4.4), sharex=True, sharey=True)
by_radius = usual[usual.m == 100].groupby("eps")
for (top, bottom), (trained_at, panel) in zip(axes.T, by_radius, strict=True):
    relu.curves(top, panel, 100 * panel.train_strong)
    relu.curves(bottom, panel, 100 * panel.strong)
    top.set(title=f"ε = {trained_at:g}", xlabel="", ylim=(-3, 103))
axes[0, 0].set_ylabel("training accuracy (%)")
axes[1, 0].set_ylabel("test accuracy (%)")
axes[1, 0].legend(loc="lower right")
show(
    fig,
    "relu-more-curves",
    alt="""Training and test accuracy against the step, at three radii. At the largest, GD's lines
    stay low while sign descent's rise.""",
    caption="""Our version of the paper's Figure 7, on 100 images, under the strong attack at the
    radius of training. The two optimizers end close together at radii of 0 and 0.2. At 0.3 they are
    far apart, because GD does not train.""",
    made_by=explored.command,
)

# %% [markdown]
# The difference at $\varepsilon = 0.3$ is huge, but **no run fits its data there.** GD's scores
# stay near zero, so each image adds about $e^0 = 1$ to the loss, and the loss stays flat at the
# number of training images. The attacker can make every one of those tiny scores negative, which is
# why the accuracy is zero. Sign descent does leave that plateau. This is a real advantage, but it
# comes from making progress at all, and not from choosing better among the networks that fit. At
# this radius sign descent's networks also mislead the ten-step attack that was used in training.

# %%
hard = relu.at_end(usual.query("eps == 0.3 and optimizer == 'sign'"))
missed = 100 * (hard.ten_step - hard.strong)
print(f"ten steps overstate their accuracy by {missed.min():.0f} to {missed.max():.0f} points")

# %% [markdown]
# ### Other step sizes
#
# The paper's text gives a step size of 0.00001, a tenth of the one in its code. We ran that on 100
# images and three seeds, and stopped both optimizers as soon as GD first fits its data.

# %%
slow = relu.at_end(explored.rows.query("lr == 1e-5"))
table(pd.DataFrame([compared(slow)]))

# %% [markdown]
# With three seeds, the interval contains both zero and the paper's four points, so it settles
# nothing.
#
# The paper's text does not give the number of units, and the effect of a step [grows with that
# number](07_sign_gd_networks.ipynb#cell-id=ex-sign-speed). A network of 128 units is cheap enough
# to try three step sizes on ten seeds, and to compare each step size of GD with each of sign
# descent. Each entry of the table is the difference, followed by the number of seeds that we left
# out because one of the two runs diverged. Leaving those out flatters the optimizer that diverged.

# %%
by_step = stored("relu-steps")
finals = by_step.rows.groupby(["lr", "seed", "optimizer"]).tail(1)
finite = finals[finals.status != "diverged"]
lines = []
for gd_step, gd_runs in finite[finite.optimizer == "GD"].groupby("lr"):
    line = {"GD's step": f"{gd_step:.5f}".rstrip("0")}
    for sign_step, sign_runs in finite[finite.optimizer == "sign"].groupby("lr"):
        gap = difference(pd.concat([gd_runs, sign_runs]))
        lost = finals.seed.nunique() - gap.seeds
        line[f"sign at {sign_step:.5f}".rstrip("0")] = f"{gap:.1f}, {lost} left out"
    lines.append(line)
table(pd.DataFrame(lines))
sign_fitted = finals[finals.optimizer == "sign"].status == "fitted"
say(f"{sign_fitted.sum()} of sign descent's {len(sign_fitted)} runs end with no training error.")

# %% [markdown]
# <a id="fig-relu-steps"></a>

# %% tags=["hide-input"]
fig, ax = plt.subplots(figsize=(6.4, 3.2))
rates = sorted(finals.lr.unique())
for (method, rate), group in finite.groupby(["optimizer", "lr"]):
    colour, marker = OPTIMIZERS[method]["color"], OPTIMIZERS[method]["marker"]
    centre = rates.index(rate) + (0.2 if method == "sign" else -0.2)
    places = centre + 0.024 * (group.seed - finals.seed.mean())
    faces = np.where(group.status == "fitted", colour, "white").tolist()
    ax.scatter(places, 100 * group.strong, 22, marker=marker, facecolor=faces, edgecolor=colour)
for method in ("GD", "sign"):
    ax.plot([], label=LABELS[method], **OPTIMIZERS[method] | {"linestyle": ""})
ax.set_xticks(range(len(rates)), [np.format_float_positional(rate) for rate in rates])
ax.set(xlabel="step size", ylabel="robust test accuracy (%)")
fig.legend(loc="outside upper center", ncols=2)
show(
    fig,
    "relu-steps",
    alt="A mark for the robust test accuracy of each run, in groups by step size and optimizer.",
    caption=r"""Networks of 128 units after 12,000 steps at $\varepsilon = 0.2$. A filled mark is a
    run that fits its training set, and runs that diverged are left out. The step size decides
    whether GD learns anything robust, and hardly changes sign descent's accuracy.""",
    made_by=by_step.command,
)

# %% [markdown]
# So GD's step size can matter far more than the choice of optimizer. A small one leaves GD on its
# plateau, and a comparison after equally many steps can then show almost any difference. In the
# table's middle row, most of the difference comes from a single run of GD that is stuck there. That
# measures the optimizers' speed, and not which network they prefer. Once GD's step is large enough
# to fit the data, the mean difference is small, although its interval is too wide to rule out about
# four points. GD then also sometimes diverges.
#
# ## Is it the attack?
#
# The authors' code [clips its attack wrongly](../book/release.md#the-attacks-clipping), so that the
# attack can never darken the stroke of a digit, and can brighten it by more than the radius. With
# that attack, 784 units and 250 images, chapter 7 finds a difference like the paper's. Does the
# wrong clip have the same effect on a narrow network, with 100 images and a third of the steps?
# **The first row below is not a robust accuracy.** It is what the faulty attack reports.

# %%
clipped = stored("release-attack")
small = stored("relu-small")
proper = relu.at_end(small.rows.query("eps == 0.2"))
trials = [
    ("wrong clip", "wrong clip", clipped.rows, "clipped"),
    ("wrong clip", "correct", clipped.rows, "ten_step"),
    ("correct", "correct", proper, "ten_step"),
]
lines = []
for trained, tested, rows, test in trials:
    lines.append({"trained": trained, "tested": tested} | compared(rows, test))
table(pd.DataFrame(lines))
print(
    f"at a radius of 0.2, the wrong clip moved a pixel by {clipped.rows.largest_change.max():.2f}"
)

# %% tags=["hide-input"]
say(f"""These networks have {small.record["settings"]["width"]} units, and train for
{proper.step.max():,} steps of size {proper.lr.iloc[0]:g}, on {proper.seed.nunique()} seeds. Both
attacks take ten steps.
*Stored:* `{clipped.command}`, and `{small.command}` for the last row.""")

# %% [markdown]
# Here too, the wrong clip overstates both accuracies, and a network that trained against it is much
# less robust than one that trained correctly. But these runs show no clear difference between the
# optimizers. With so few seeds the intervals are wide, so a difference of a few points could go
# unseen. It may also be that the difference needs more units, more images or longer training. These
# runs cannot tell us which.
#
# ## Does GD overfit if it trains much longer?
#
# GD's steps shrink with its loss, so in our runs with the paper's settings its loss never gets
# below 1. Perhaps robust overfitting, a late fall in test accuracy under attack, would appear if
# training went further. So we train twenty more networks on 100 images by *normalized* GD, whose
# steps point the same way as GD's but all have the same length. As in chapter 7, we measure the
# fall from the step at which the loss first drops to 30. We also ask whether GD falls further than
# sign descent does on the same images.

# %%
late = stored("relu-late")
last = relu.at_end(late.rows)
lost_by_gd = relu.falls(late.rows, since=30)["GD"]
lost_by_sign = relu.falls(hundred.rows, since=30)["sign"]
fall = estimate(100 * lost_by_gd)
signs_fall = estimate(100 * lost_by_sign)
excess = estimate(100 * (lost_by_gd - lost_by_sign))
verdict = with_controls(judge_lead(fall), judge_lead(excess))
final_loss = np.exp(last.log_loss.max())
print(f"normalized GD ends at a loss of at most {final_loss:.3f}")
print(f"it falls by {fall:.1f} points, and sign descent by {signs_fall:.1f}")
print(f"GD's fall minus sign descent's: {excess:.1f}; verdict: {in_words(verdict, own=True)}")

# %% [markdown]
# <a id="fig-relu-late"></a>

# %% tags=["hide-input"]
fig, axes = plt.subplots(1, 2, figsize=(7.2, 3.0), sharey=True)
panels = {"Ordinary steps": hundred.rows, "Normalized GD": late.rows}
for ax, (title, panel) in zip(axes, panels.items(), strict=True):
    after = panel[panel.log_loss <= np.log(30)]
    change = after.strong - after.groupby(["optimizer", "seed"]).strong.transform("first")
    relu.curves(ax, after.assign(step=-after.log_loss / np.log(10)), 100 * change)
    ax.axhline(0, color="black", linewidth=0.8)
    ax.set(title=title, xlabel=r"$\log_{10}(1/L)$")
axes[0].set_ylabel("change in robust accuracy (points)")
axes[0].legend()
show(
    fig,
    "relu-late",
    alt="""The change in robust test accuracy as the training loss falls, one line a run. In both
    panels some lines rise and others fall, by a few points.""",
    caption="""The change in robust test accuracy since the training loss $L$ was 30, with one line
    for each run. Training moves to the right, and the loss is 1 where the horizontal axis reads 0.
    Ordinary GD (left) stops before that point, and normalized GD (right) goes far past it. Single
    runs gain or lose a few points, and there is no common fall.""",
    made_by=f"{hundred.command}; {late.command}",
)

# %% tags=["hide-input"]
claim(
    "relu-late-overfitting",
    title="Trained far longer, a ReLU network overfits under gradient descent",
    statement="""If normalized steps take gradient descent far past the paper's training loss, a
    ReLU network's test accuracy under attack falls.""",
    source="this book, after the paper's Fig. 3, left",
    paper="the paper has no such run, but suggests that GD's late training causes overfitting.",
    result=f"its accuracy falls by {fall:.1f} points, on 100 images under a strong attack",
    measured=f"""on 100 images, from a loss of 30 to one of at most {final_loss:.3f}, it falls by
    {fall:.1f} points ({last.step.max():,} steps of length {last.lr.iloc[0]:g}). Sign descent's
    fall, with the usual step, is {signs_fall:.1f}.""",
    rule="""Supported if, under the strong attack, the first fall and its excess over sign descent's
    both have intervals that start above 0 and end at 1 point or more. Not supported if the first
    holds 0 and ends below 1 point.""",
    verdict=verdict,
    expected="inconclusive",
    interval=fall.interval,
    kind="experiment",
    own=True,
    seeds=fall.seeds,
    scale="paper",
    runs=[late, hundred],
)

# %% [markdown]
# We see no clear overfitting, since the interval for GD's fall contains zero. GD does fall further
# than sign descent, but mostly because sign descent gains accuracy. The verdict is inconclusive,
# because GD's interval also contains a fall of one point, the least that we count as mattering. And
# an attack gives only an upper bound, so it cannot prove that no robustness was lost. Here is the
# *certified* accuracy over the same steps.

# %%
for moment, rows in [("at a loss of 30", relu.at_loss(late.rows, 30)), ("at the end", last)]:
    print(f"{moment}: {rows.certified.mean():.0%} certified")

# %% [markdown]
# It drops. Either the networks become harder to certify, or they gain weak points that our strong
# attack misses.
