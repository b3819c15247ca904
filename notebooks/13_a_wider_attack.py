# ---
# jupyter:
#   jupytext:
#     cell_metadata_filter: tags,-all
#     formats: ipynb,py:percent
#     notebook_metadata_filter: -kernelspec,-jupytext.text_representation
# ---

# %% [markdown]
# # Train against a wider attack
#
# Under attack, a classifier trained by gradient descent can be far less accurate than one from
# another optimizer. Can we avoid that *price*, and keep our optimizer and our model? In a linear
# model we often can, by changing one number: let the attacker move the inputs further in training
# than in the test. A wide enough attack stops the weights from growing for ever, so that different
# optimizers end at the same classifier. In a small network that learns from few digits, the
# optimizers still differ, but a wider attack gains more than early stopping or weight decay.

# %% [markdown]
# **In this chapter.**
#
# - **It answers:** why a wider training radius removes the price, how it compares with the other
#   remedies, where it fails, and how to choose it. It also tries a second remedy for networks, a
#   trained multiplier on each pixel. [Tsilivis et al. (2024)](https://arxiv.org/abs/2406.04981),
#   “the paper”, train and test at the same radius.
# - **It assumes:** the robust loss of [chapter 4](04_steepest_descent.ipynb), and the price of
#   [chapter 6](06_price_of_implicit_bias.ipynb).
# - **It takes:** about 30 minutes, without the exercises.

# %% tags=["parameters"]
d = 64  # features in the small example that compares weights; 4 of them matter
steps = 150  # training steps of the network in “In your own training loop”
seed = 0  # draws the data and initial weights of every run that is not a saved one

# %% tags=["hide-input"]
import cvxpy as cp
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import torch
from scipy.special import logsumexp, softmax

import robustbias as rb
from robustbias import datasets, nn, theory
from robustbias.intervals import differences, estimate, paired_difference
from robustbias.publish import (
    GREY,
    OPTIMIZERS,
    check_answer,
    check_parameters,
    claim,
    curve,
    holds,
    in_words,
    interactive,
    judge_alike,
    judge_lead,
    show,
    slider_figure,
    stored,
    table,
    use_style,
    with_controls,
    written_for,
)
from robustbias.style import LABELS
from studies.wider_network import small_cnn

check_parameters(d=(d, 16, 256), steps=(steps, 10, 5000), seed=(seed, 0, 99))
written_for(globals(), d=64, steps=150, seed=0)
use_style()
torch.set_num_threads(1)

# %% [markdown]
# ## Two radii
#
# An $\ell_\infty$ attacker may change every feature of an input by at most some *radius*. The *test
# radius* $\varepsilon$ belongs to the attacker whom we will meet, and *robust accuracy* is the
# share of new examples that we classify correctly despite that attacker. The *training radius*
# $\lambda$ is ours to choose.
#
# Below a certain radius $\varepsilon^\star$, some linear classifier gets every training example
# right under attack, and above it none does. The paper always stays below.
#
# For a first look, we draw 256 Gaussian examples with 512 features. Their labels come from a
# *teacher*, a hidden linear classifier that here uses only 16 features. We compare gradient descent
# (GD) with coordinate descent (CD), which moves one weight at a time, and with Adam, which rescales
# each weight's step. [The diagonal network](05_diagonal_networks.ipynb) is GD with each weight
# written as a difference of squares, which favours few non-zero weights. We test them all at
# $\varepsilon = \varepsilon^\star/2$. The table has the mean robust accuracy in per cent, over 20
# training sets.

# %%
sweep = stored("wider")  # the saved results of a longer run
by_radius = sweep.rows.pivot_table("test_robust", "multiple", "optimizer", sort=False)
excerpt = by_radius.loc[[0.5, 0.9, 1.25, 1.5, 2]].rename(index="{:g} ε*".format, columns=LABELS)
table(excerpt.reset_index(names="training radius"))

# %% [markdown]
# Beyond $\varepsilon^\star$ the four columns agree. The next cell predicts their common value
# without any training set, by
# [chapter 11's formula](11_when_to_stop.ipynb#cell-id=def-predicted-path). You can skip it until
# [the exercise](#ex-matching-radius) that explains it.

# %%
teacher = np.repeat([1.0, 0.0], [16, 496])
predicted_star = theory.predict_largest_eps(teacher, m=256)
norms = np.geomspace(0.5, 64, 15)
path = [theory.predict(teacher, m=256, eps=predicted_star / 2, r=1, norm=norm) for norm in norms]
fall_in_log_loss = norms * [point.margin for point in path]  # margin: fall per unit of norm
slopes = np.gradient(fall_in_log_loss, norms, edge_order=2)
predicted_multiple = 1 / 2 + slopes / predicted_star  # the path already includes an attack of ε*/2
predicted = np.array([100 * point.robust_accuracy for point in path])
best = predicted.argmax()
print(f"predicted peak: {predicted[best]:.0f}%, at {predicted_multiple[best]:.1f} ε*")

# %% [markdown]
# <a id="fig-wider-radius"></a>

# %% tags=["hide-input"]
fig, ax = plt.subplots(figsize=(7.2, 3.6))
ax.plot(predicted_multiple, predicted, color="#cccccc", linewidth=7, label="predicted")
for who, measured in by_radius.loc[:2].items():
    ax.plot(measured, label=LABELS[who], **OPTIMIZERS[who])
ax.axhline(50, color=GREY, linewidth=0.8)
ax.text(2, 50.7, "constant guess", color=GREY, ha="right", fontsize=9)
for place, words in {0.5: "the test radius", 1: "ε*: no perfect fit beyond here"}.items():
    ax.axvline(place, color=GREY, linestyle=":", linewidth=1)
    ax.text(place + 0.015, 79.5, words, color=GREY, fontsize=9)
ax.set(xlabel="training radius, as a multiple of ε*", ylabel="robust test accuracy (%)")
ax.set(ylim=(None, 83))
ax.legend(loc="lower right", ncols=2)
show(
    fig,
    "wider-radius",
    alt="""Robust accuracy against the training radius, for four optimizers. On the left the curves
    are far apart. They merge at ε*, rise together to a peak, and fall again along the predicted
    curve.""",
    caption=r"""Train against a wider attack, and the optimizer no longer matters. Every classifier
    is tested against the same $\ell_\infty$ attacker. Trained at that attacker's radius, the four
    optimizers are far apart. Beyond $\varepsilon^\star$, the largest radius at which the training
    set can be fitted, they agree, and at first they all improve. These are linear classifiers on
    Gaussian data in which 16 of 512 features matter, and each point is a mean over 20 training
    sets. The grey band is the formula's prediction. Always giving the same answer scores 50%, and
    an attack can push a trained classifier below that.""",
    made_by=sweep.command,
)

# %% [markdown]
# ## The attacker is a penalty
#
# Write $z_i = y_i x_i$ for each of the $m$ examples times its label $y_i = \pm 1$, so that the
# weights $w$ classify it correctly if $\langle w, z_i\rangle > 0$. An $\ell_p$ attacker of radius
# $\lambda$ can lower that score by $\lambda\|w\|_{p^*}$, where
# $\|w\|_{p^*} = \max_{\|u\|_p \le 1} \langle w, u\rangle$ is the *dual norm*. For an $\ell_\infty$
# attacker, it is $\|w\|_1$. The training loss is
# $L(w) = \sum_i \exp(-\langle w, z_i\rangle + \lambda\|w\|_{p^*})$. The attack is the same in every
# term, so it comes out of the sum:
#
# $$
# \log L(w) = A(w) + \lambda\|w\|_{p^*}. \tag{13.1}
# $$
#
# The first term, $A(w) = \log \sum_i e^{-\langle w, z_i\rangle}$, is $\log L$ with no attack. The
# second is a penalty on the norm that the attacker exploits, and the training radius is its
# strength. Below $\varepsilon^\star$ the penalty is too weak to stop the weights from growing for
# ever. Many directions then drive the loss to zero, and the optimizer picks one of them. That
# choice is its *implicit bias*.
#
# ### A case by hand
#
# Take $z_1 = (3, 1)$ and $z_2 = (1, 1)$, and an $\ell_\infty$ attacker. For weights that are not
# negative,
#
# $$
# L(w) = \bigl(e^{(\lambda - 3) w_1} + e^{(\lambda - 1) w_1}\bigr)\, e^{(\lambda - 1) w_2}.
# $$
#
# - **If $\lambda < 1$,** raising either weight lowers the loss. GD raises both, and turns towards
#   the direction $(1, 1)$. CD moves only the weight with the larger gradient, which is always the
#   first. Only in this range can $z_2$ withstand the attack, so $\varepsilon^\star = 1$.
# - **If $1 < \lambda < 2$,** the second weight only raises the loss, so it stays at zero. The
#   derivative in the first is zero at $w_1 = \frac12 \log\frac{3 - \lambda}{\lambda - 1}$. The loss
#   has one minimum, and nothing is left to choose.
# - **If $\lambda \ge 2$,** no weight is worth its penalty, and the minimum is $w = 0$.
#
# Here are both optimizers in plain NumPy, descending (13.1) for weights that are not negative.


# %%
def descend(Z, radius, optimizer, lr=0.1):
    w = np.zeros(Z.shape[1])
    for _ in range(200):
        shares = softmax(-Z @ w)  # each example's share of the loss
        gradient = radius - shares @ Z
        change = np.maximum(-lr * gradient, -w)  # no weight goes below zero
        if optimizer == "CD":
            change[np.arange(len(w)) != abs(change).argmax()] = 0
        w += change
    return w


Z = np.array([[3.0, 1.0], [1.0, 1.0]])
for radius in (0.5, 1.5, 2.5):
    gd, cd = descend(Z, radius, "GD"), descend(Z, radius, "CD")
    print(f"radius {radius}: GD has {gd.round(2)}, and CD has {cd.round(2)}")
print(f"by hand, at 1.5: {np.log(1.5 / 0.5) / 2:.2f}")

# %% [markdown]
# The same three ranges appear in general. The last begins at $\lambda_{\max} = \|\bar z\|_p$, where
# $\bar z$ is the mean of the $z_i$. *Steepest descent* takes the step of a given length that the
# gradient says will lower the loss most. Measuring length in $\ell_2$ gives GD, and in $\ell_1$
# gives CD. A *steepest flow* takes infinitely small steps.

# %% [markdown]
# <a id="thm-wider-radius"></a>
# **Theorem (beyond $\varepsilon^\star$, the loss decides).** Let $\lambda > \varepsilon^\star$.
#
# 1. The loss $L$ has a minimizer, and every minimizer $\hat w$ has
#    $\|\hat w\|_{p^*} \le \log(m) / (\lambda - \varepsilon^\star)$.
# 2. Every steepest flow, in any norm and from any start, tends to the set of minimizers.
# 3. All minimizers give each training example the same score under attack. If $1 < p < \infty$,
#    there is only one minimizer.
# 4. No $w$ with $\|w\|_{p^*} \le \|\hat w\|_{p^*}$ has a lower $A$ than $\hat w$.
# 5. Zero is a minimizer exactly when $\lambda \ge \lambda_{\max}$.

# %% [markdown]
# **Proof.** Write $\|w\|$ for $\|w\|_{p^*}$.
#
# *Part 1.* By
# [the definition of $\varepsilon^\star$](04_steepest_descent.ipynb#cell-id=def-largest-eps), some
# example has $\langle w, z_i\rangle \le \varepsilon^\star\|w\|$. Its term alone gives
# $\log L(w) \ge (\lambda - \varepsilon^\star)\|w\|$. Since $L(0) = m$, every $w$ with $L(w) \le m$
# lies in the stated ball, and a continuous function has a minimum on a closed ball.
#
# *Part 2.* [A flow](B_technical_notes.ipynb#cell-id=def-flow) moves at the speed $\|g\|_*$ down a
# slope of $\|g\|_*$, where $\|\cdot\|_*$ is the dual of the flow's norm. So $L$ falls at the rate
# $\|g\|_*^2$. Here $g$ is the gradient or, at a corner of $L$, the slope of the tangent plane that
# the flow uses. Since $L$ never rises, part 1's inequality keeps the flow within some distance $D$
# of $\hat w$, in the flow's norm. Let $\delta = L(w) - L(\hat w)$. Convexity gives
# $\delta \le \langle g, w - \hat w\rangle \le D\|g\|_*$, so $d\delta/dt \le -\delta^2/D^2$. Thus
# $1/\delta$ grows at a rate of at least $1/D^2$, and $\delta \le D^2/t$ at time $t$. The flow is
# bounded, and each of its limit points has $\delta = 0$.
#
# *Part 3.* The attacked score $s_i(w) = \langle w, z_i\rangle - \lambda\|w\|$ is concave, and
# $e^{-s}$ is strictly convex and decreasing. So if two minimizers differed in some score, their
# midpoint would have a lower loss. The midpoint's norm must also be the mean of their norms, since
# a smaller norm would raise every score. For $1 < p < \infty$, the triangle inequality is strict
# unless the vectors point the same way. So two different minimizers must be $w \ne 0$ and $cw$,
# with $c \ge 0$. Their scores $s_i(w)$ and $c\,s_i(w)$ are equal, and by the proof of part 1 some
# $s_i(w)$ is negative. So $c = 1$, a contradiction.
#
# *Part 4.* By (13.1), such a $w$ would have a lower loss than $\hat w$.
#
# *Part 5.* The function $A$ is convex, and its gradient at zero is $-\bar z$. So
# $\log L(w) \ge \log m - \langle w, \bar z\rangle + \lambda\|w\|$, with equality to first order
# near zero. Hölder's inequality says that $\langle w, \bar z\rangle \le \|w\| \|\bar z\|_p$, with
# equality in some direction. So some $w$ beats zero exactly when $\lambda < \|\bar z\|_p$.

# %% [markdown]
# Part 4 ties the remedies together. Against an $\ell_\infty$ attacker, the minimizer has the least
# training loss for its $\ell_1$ norm. An explicit $\ell_1$ penalty on this loss finds the same
# classifiers, and [chapter 11](11_when_to_stop.ipynb) showed that CD passes close to them on its
# way. So a wider radius, a penalty and stopping CD early are three ways to move along one path.
#
# The theorem does not cover Adam or the diagonal network. For $p = \infty$, it also allows several
# minimizers. If a feature is repeated, GD shares the weight between the copies, and CD does not.

# %%
repeated = Z[:, [0, 0]]
for optimizer in ("GD", "CD"):
    print(f"{optimizer}: {descend(repeated, 1.5, optimizer).round(2)}")

# %% [markdown]
# ### Checking the theorem
#
# We minimize (13.1) with CVXPY, an independent convex solver. We compare its answer with steepest
# descent from our package `rb`, in three norms `r` and against three attackers `p`, and check parts
# 1 and 5.


# %%
def minimizer(Z, radius, p):
    w = cp.Variable(Z.shape[1])
    penalty = radius * cp.norm(w, {1: "inf", 2: 2, np.inf: 1}[p])
    problem = cp.Problem(cp.Minimize(cp.log_sum_exp(-Z @ w) + penalty))
    problem.solve(cp.CLARABEL, tol_gap_abs=1e-9, tol_gap_rel=1e-9)
    return w.value


X, y, _ = datasets.teacher_student(12, 6, seed=seed)
Z = y[:, None] * X
rng = np.random.default_rng(seed)
errors, as_stated = [], []
for p, dual in [(1, np.inf), (2, 2), (np.inf, 1)]:
    eps_star = rb.largest_eps(X, y, p=p)
    widest = np.linalg.norm(Z.mean(axis=0), p)
    radius = (eps_star + widest) / 2
    exact = minimizer(Z, radius, p)
    for r in (1, 2, np.inf):
        fit = rb.steepest_descent(X, y, eps=radius, p=p, r=r, w0=rng.normal(size=6), steps=10**5)
        errors.append(abs(fit.w - exact).max() / abs(exact).max())
        as_stated.append(fit.converged)
    as_stated.append(np.linalg.norm(exact, dual) <= np.log(12) / (radius - eps_star))
    as_stated.append(abs(minimizer(Z, 0.99 * widest, p)).max() > 1e-4)
    as_stated.append(abs(minimizer(Z, 1.01 * widest, p)).max() < 1e-6)
agreeing = sum(error < 1e-3 for error in errors)
theorem_verdict = holds(agreeing == len(errors) and all(as_stated))
print(f"{agreeing} of {len(errors)} descents end within 0.1% of CVXPY's weights")
print(f"{sum(as_stated)} of {len(as_stated)} other conditions hold")

# %% tags=["hide-input"]
claim(
    "wider-radius-minimum",
    title="Beyond ε*, every steepest descent ends at the minimum of the loss",
    statement="""If the training radius is too wide for any linear classifier to fit the training
    set, the robust loss has a minimum, and steepest descent in every norm tends to it. From a
    second, known radius on, the minimum is at zero.""",
    source="this book",
    paper="the paper considers only radii at which the training set can be fitted.",
    measured=f"""{agreeing} of {len(errors)} descents, in three norms and against three attackers,
    end at the weights that CVXPY finds.""",
    result=f"{agreeing} of {len(errors)} descents agree with CVXPY",
    rule="""Checked if every descent reports a minimum and is within 0.1% of CVXPY's weights, those
    obey the bound on their norm, and they are zero at 1.01 times the radius from which the theorem
    says they vanish, but not at 0.99 times it.""",
    verdict=theorem_verdict,
    expected="reproduced",
    own=True,
)

# %% [markdown]
# You can move the radius yourself in [the playground](../book/playground.md#the-price). Here we
# do so on a small problem, in which four features matter, and compare the weights of GD and CD.

# %%
X, y, few = datasets.teacher_student(d // 2, d, teacher=np.repeat([1.0, 0], [4, d - 4]), seed=seed)
eps_star = rb.largest_eps(X, y)
weights, accuracy = {}, {}
for multiple in (0.1, 0.25, 0.5, 0.75, 0.9, 1.1, 1.25, 1.5, 1.75):
    for optimizer, r in {"GD": 2, "CD": 1}.items():
        w = rb.steepest_descent(X, y, eps=multiple * eps_star, r=r, target_loss=1e-3).w
        weights[multiple, optimizer] = w / (np.linalg.norm(w) or 1)
        accuracy[multiple, optimizer] = rb.gaussian_robust_accuracy(w, few, eps=eps_star / 2)
for multiple in (0.5, 1.25):
    gd, cd = accuracy[multiple, "GD"], accuracy[multiple, "CD"]
    print(f"trained at {multiple} ε*, GD has a robust accuracy of {gd:.0%}, and CD of {cd:.0%}")

# %% [markdown]
# <a id="fig-wider-weights"></a>

# %% tags=["hide-input"]
frames = {}
fig, axes = plt.subplots(2, figsize=(7.2, 3.8), sharex=True, sharey=True)
panels = dict(zip((0.5, 1.25), axes, strict=True))
for (times, who), unit in weights.items():
    label = f"{who}: {accuracy[times, who]:.0%} robust"
    features = np.arange(1, d + 1) + (0.2 if who == "CD" else -0.2)
    trace = curve(features, unit, look=OPTIMIZERS[who], name=label, mode="markers")
    frames.setdefault(f"{times:g}", []).append(trace)
    if times in panels:
        panels[times].plot(features, unit, label=label, **OPTIMIZERS[who] | {"linestyle": ""})
        panels[times].set(title=f"trained at {times} ε*", ylabel="weight")
        panels[times].legend(loc="upper right", ncols=2)
axes[1].set(xlabel="feature")
upward = {"title": "weight", "range": [-0.5, 1.05]}
slider = slider_figure(
    frames, prefix="training radius / ε* = ", start="0.5", xaxis={"title": "feature"}, yaxis=upward
)
interactive(
    slider,
    "wider-weights",
    still=fig,
    alt="""The weights of GD and CD, feature by feature. Below ε*, GD has many small weights that CD
    does not. Beyond it, the two have the same few weights.""",
    caption=r"""The weights of gradient descent (GD) and coordinate descent (CD), scaled to unit
    length. Only the first four features matter. Slide the training radius up past
    $\varepsilon^\star$: GD drops its useless weights, and the two classifiers become one. The test
    radius stays at $\varepsilon^\star/2$.""",
)

# %% [markdown]
# ## All the remedies, side by side
#
# The optimizers agree, but do they agree on something good? We compare a wider radius with the
# book's other remedies:
#
# - **Stop early,** with GD or CD ([chapter 11](11_when_to_stop.ipynb)), or the diagonal network.
# - **Penalize:** add an $\ell_1$ penalty to a different loss, the *hinge*
#   $\max(0, 1 - \text{score})$, with `RobustLinearClassifier(r=1)`
#   ([chapter 9](09_your_own_data.ipynb)).
# - **Prune** the small weights of a classifier trained without attack
#   ([chapter 10](10_predicting_the_price.ipynb)).
#
# Each remedy has one hyperparameter, and
# [gets the same care](../book/protocols.md#a-wider-radius-in-a-linear-model). It tries about ten
# values, and five-fold cross-validation on the training set keeps the one with the best held-out
# robust accuracy. For the radius, those values lie between $\varepsilon^\star$ and
# $\lambda_{\max}$. We also try the fixed rule $\lambda = 1.25\,\varepsilon^\star$, which needs no
# tuning.
#
# There are five tasks, each with the test radius $\varepsilon^\star/2$. The *sparse* task is that
# of the first figure, and the *noisy* one flips a tenth of its training labels. In the *dense*
# task, the teacher uses all 512 features. The last two have 32 images of two random classes, from
# MNIST's digits or from the clothes of
# [Xiao, Rasul and Vollgraf (2017)](https://arxiv.org/abs/1708.07747).
#
# Each task runs on 20 new *seeds*, that is, 20 random training sets. “To the end” means the
# classifier that training at the test radius converges to. The table shows how far GD with a tuned
# radius is ahead of three other methods, in percentage points of robust accuracy. Brackets hold a
# 95% interval over the seeds.

# %%
runs = [stored("wider-remedies"), stored("wider-remedies-clothes")]
tried = pd.concat([run.rows for run in runs], ignore_index=True)
tuned = tried.loc[tried.groupby(["task", "seed", "learner"], sort=False).held_out.idxmax()]
tasks = dict(list(tuned.groupby("task", sort=False)))
REMEDIES = {
    "GD limit": "GD, to the end",
    "CD limit": "CD, to the end",
    "GD": "GD, stopped",
    "CD": "CD, stopped",
    "diagonal": "diagonal, stopped",
    "penalty": "ℓ1 hinge",
    "pruned": "pruning",
    "wider": "GD, tuned radius",
    "fixed": "GD, at 1.25 ε*",
}


def ahead(task, first, second, measure="test_robust"):
    return paired_difference(tasks[task], measure, first, second, by="learner")


advantages = pd.DataFrame({"task": list(tasks)})
for other in ("GD limit", "GD", "CD"):
    advantages[f"over {REMEDIES[other]}"] = [f"{ahead(task, 'wider', other):.1f}" for task in tasks]
table(advantages)
robust_means = tuned.groupby(["task", "learner"]).test_robust.apply(estimate)

# %% [markdown]
# <a id="fig-remedies"></a>

# %% tags=["hide-input"]
fig, axes = plt.subplots(3, 2, figsize=(7.2, 7.2))
for ax, (title, own) in zip(axes.flat, tasks.items(), strict=False):
    clean = own.groupby("learner").test_clean.mean()
    for place, who in enumerate(REMEDIES):
        colour = OPTIMIZERS["GD"]["color"] if who in ("wider", "fixed") else "black"
        mean, low, high, _ = robust_means[title, who]
        ax.plot([low, high], [place, place], color=colour)
        (filled,) = ax.plot(mean, place, "o", color=colour)
        (hollow,) = ax.plot(clean[who], place, "o", color=colour, markerfacecolor="white")
    guess = ax.axvline(50, color=GREY, linewidth=0.8)
    ax.set_yticks(range(len(REMEDIES)), REMEDIES.values(), fontsize=9)
    ax.set(title=title, xlim=(30, 100))
    ax.invert_yaxis()
for ax in (axes[2, 0], axes[1, 1]):
    ax.set_xlabel("test accuracy (%)")
axes[2, 1].axis("off")
keys = ["under attack, with a 95% interval", "with no attack", "constant guess"]
axes[2, 1].legend([filled, hollow, guess], keys, loc="center")
show(
    fig,
    "remedies",
    alt="""Five panels, one for each task, with the robust and the clean accuracy of nine methods.
    On Gaussian data, GD lags unless it trains at a wider radius. On images the methods are
    close.""",
    caption=r"""Remedies for the price in a linear model, tuned alike on the same 20 training sets.
    On Gaussian data, gradient descent (GD) at a wider training radius, in blue, does about as well
    as stopping coordinate descent (CD) early, and far better than stopping GD early.
    With a dense teacher, no method clearly beats a constant guess.""",
    made_by="; ".join(run.command for run in runs),
)

# %% [markdown]
# Three remedies come out about level on all five tasks: a wider radius, stopping CD early, and
# stopping the diagonal network early. The hinge penalty falls behind on the sparse task, and
# pruning does so on images too. On clothes, stopping GD early matches the best remedies. The fixed
# rule is unreliable on images, where $1.25\,\varepsilon^\star$ can exceed $\lambda_{\max}$. With a
# dense teacher, the best remedies only reach the 50% of a constant guess, which no attack can
# change.
#
# Hollow markers show *clean* accuracy, which is the accuracy with no attack. With a sparse teacher
# the wider radius improves it, because the weights that it removes were useless. With a dense
# teacher and on images those weights did help, and we give up clean accuracy.
#
# We chose the sparse task beforehand for a formal test, because there chapter 11 found
# [that CD stays far ahead](11_when_to_stop.ipynb) even when both optimizers stop early.

# %%
old_gap = ahead("sparse", "CD", "GD")
new_gap = ahead("sparse", "CD", "wider")
fixed_gap = ahead("sparse", "CD", "fixed")
over_guess = estimate(tasks["sparse"].query("learner == 'wider'").test_robust - 50)
controls = judge_lead(ahead("sparse", "wider", "GD")), judge_lead(over_guess)
linear_verdict = with_controls(judge_alike(new_gap), *controls)
print(f"CD stopped early, minus GD stopped early:  {old_gap:.1f}")
print(f"  minus GD at a tuned radius:              {new_gap:.1f}")
print(f"  minus GD at 1.25 ε*:                     {fixed_gap:.1f}")
print(f"GD at a tuned radius, minus a guess:       {over_guess:.1f}")
print("verdict:", in_words(linear_verdict, own=True))

# %% tags=["hide-input"]
claim(
    "wider-radius-linear",
    title="With a wider training radius, gradient descent catches up",
    statement="""In a linear model with a sparse teacher and an ℓ∞ attacker, gradient descent with
    a cross-validated training radius is as robust as coordinate descent with a cross-validated
    stop.""",
    source="this book",
    paper="the paper trains and tests at the same radius.",
    measured=f"""when both stop early, coordinate descent leads by {old_gap:.1f} points. When
    gradient descent tunes its radius instead, the difference is {new_gap:.1f}. With the fixed
    radius 1.25 ε* it is {fixed_gap:.1f}.""",
    result=f"a gap of {old_gap.mean:.1f} points becomes {new_gap:.1f}",
    rule="""Supported if the interval of the difference lies within 3 points of zero. Controls: the
    tuned radius leads gradient descent stopped early, and it leads a constant guess.""",
    verdict=linear_verdict,
    expected="reproduced",
    interval=new_gap.interval,
    within=3,
    scale="paper",
    own=True,
    seeds=new_gap.seeds,
    runs=runs[:1],
)

# %% [markdown]
# ## Does it work in a network?
#
# The theorem says nothing about networks, whose loss is not convex. A small convolutional network
# learns all ten digits from only 200 images, with pixels in $[0, 1]$, and is tested at
# $\varepsilon = 0.1$. It trains by Adam for 300 steps, on images attacked by projected gradient
# descent (PGD), which moves their pixels to raise the loss. The test uses a much more thorough
# search, the *strong attack* of `nn.evaluate`.
#
# We [tuned three remedies with equal care](../book/protocols.md#a-wider-radius-in-a-network), on
# other seeds and other test images. They are a wider radius, stopping early, and *weight decay*,
# which shrinks all the weights a little at every step. The best training radius was $3\varepsilon$.
# Its tuned step size was also smaller than that of the other runs. We then fixed every setting, and
# ran ten new seeds.

# %%
adam, others = stored("wider-network"), stored("wider-network-optimizers")
networks = pd.concat([adam.rows, others.rows], ignore_index=True)
networks["remedy"] = "none"
networks.loc[networks.steps < 300, "remedy"] = "stopping early"
networks.loc[networks.decay > 0, "remedy"] = "weight decay"
networks.loc[networks.factor > 1, "remedy"] = "wider radius"


def gain(rows, measure="strong", over="none"):
    return paired_difference(rows, measure, "wider radius", over, by="remedy")


with_adam = networks.query("optimizer == 'Adam'")
means = with_adam.groupby("remedy")[["clean", "strong"]].mean().reset_index()
table(means.rename(columns={"clean": "clean accuracy (%)", "strong": "robust accuracy (%)"}))
gains = {other: gain(with_adam, over=other) for other in ("none", "weight decay", "stopping early")}
network_verdict = with_controls(*map(judge_lead, gains.values()))
for other, found in gains.items():
    print(f"robust accuracy, wider radius minus “{other}”: {found:.1f}")
print(f"clean accuracy, wider radius minus “none”: {gain(with_adam, 'clean'):.1f}")
print("verdict:", in_words(network_verdict, own=True))

# %% tags=["hide-input"]
claim(
    "wider-radius-network",
    title="With few images, a wider training radius makes a network more robust",
    statement="""A small convolutional network that learns ten digits from 200 images is more robust
    to an ℓ∞ attacker if it trains at three times that attacker's radius, for the same number of
    steps.""",
    source="this book",
    paper="the paper trains and tests at the same radius.",
    measured=f"""at ε = 0.1, robust accuracy rises by {gains["none"]:.1f} points. That is
    {gains["weight decay"]:.1f} points above tuned weight decay, and {gains["stopping early"]:.1f}
    above a tuned early stop.""",
    result=f"a gain of {gains['none']:.1f} points on 200 images",
    rule="""Supported if the interval of the gain starts above 0 and ends at 1 point or more.
    Controls: the wider radius also leads weight decay, and stopping early.""",
    verdict=network_verdict,
    expected="reproduced",
    interval=gains["none"].interval,
    scale="reduced",
    own=True,
    seeds=gains["none"].seeds,
    runs=[adam],
)

# %% [markdown]
# Does the wider radius also make the optimizers agree? We repeat both runs with stochastic gradient
# descent (SGD) and with sign descent, which moves every weight by the same amount. Each has its own
# tuned step size. The *spread* is the best of the three robust accuracies on a seed, minus the
# worst.

# %%
both_radii = networks.query("remedy in ['none', 'wider radius']")
for optimizer, rows in both_radii.groupby("optimizer"):
    print(f"{LABELS.get(optimizer, optimizer)} gains {gain(rows):.1f} points")
spread = both_radii.groupby(["remedy", "seed"]).strong.agg(np.ptp)
print(f"spread when trained at ε:  {estimate(spread['none']):.1f}")
print(f"spread when trained at 3ε: {estimate(spread['wider radius']):.1f}")
print(f"change in the spread:      {gain(spread.reset_index()):.1f}")
network_means = networks.groupby(["optimizer", "remedy"]).strong.apply(estimate)

# %% [markdown]
# <a id="fig-wider-network"></a>

# %% tags=["hide-input"]
fig, ax = plt.subplots(figsize=(7.2, 3.2))
places = ["none", "stopping early", "weight decay", "wider radius"]
looks = {"SGD": OPTIMIZERS["GD"], "Adam": OPTIMIZERS["Adam"], "sign": OPTIMIZERS["sign"]}
for shift, (who, look) in zip((-0.2, 0, 0.2), looks.items(), strict=True):
    own = network_means[who]
    ax.errorbar(
        [each.mean for each in own],
        [places.index(remedy) + shift for remedy in own.index],
        xerr=[each.high - each.mean for each in own],
        label=LABELS.get(who, who),
        **look | {"linestyle": "", "markersize": 6},
    )
ax.set_yticks(range(4), ["trained at ε", "stopped early", "weight decay", "trained at 3ε"])
ax.set(xlabel="robust test accuracy at ε = 0.1 (%)")
ax.invert_yaxis()
ax.legend(loc="upper right")
show(
    fig,
    "wider-network",
    alt="""Robust accuracy with intervals, in four rows. The rows for usual training, stopping early
    and weight decay are close together. The row for the wider radius lies well to their right.""",
    caption="""A wider training radius helps a network too. A small convolutional network learns ten
    digits from 200 images. Training at three times the test radius raises its robust accuracy with
    every optimizer. With Adam, we also tried stopping early and weight decay, which gain far less.
    Bars are 95% intervals over ten training sets.""",
    made_by=f"{adam.command}; {others.command}",
)

# %% [markdown]
# Every optimizer gains, even SGD, whose step size is the same at both radii. But there is no sign
# that the spread narrows, so the optimizer still matters.
#
# ## Where it fails
#
# Here is the first figure's problem again, beside two others. The table has the mean robust
# accuracy in per cent. Its last column gives GD whichever radius beyond $\varepsilon^\star$ turned
# out best in the test, which flatters it.

# %%
failures = stored("wider-failures")
problems = {
    "16 of 512 features matter, ℓ∞ attack": sweep.rows,
    "512 examples, all 128 features matter, ℓ∞ attack": failures.rows.query("m == 512"),
    "4 of 128 features matter, ℓ2 attack": failures.rows.query("attack == 'l2'"),
}
lines = []
for problem, rows in problems.items():
    robust = rows.groupby(["optimizer", "multiple"]).test_robust.mean()
    lines.append(
        {
            "problem": problem,
            "GD at the test radius": robust["GD", 0.5],
            "CD at the test radius": robust["CD", 0.5],
            "GD at 4 ε*": robust["GD", 4],
            "GD at its best radius": robust["GD"].loc[1.1:].max(),
        }
    )
table(pd.DataFrame(lines))

# %% [markdown]
# - **Too wide a radius** can ruin the classifier. Past $\lambda_{\max}$ the weights are zero. Every
#   score is then zero, which counts as a mistake.
# - **With many examples** and a dense teacher, there is almost no price to remove, so even the best
#   radius gains little.
# - **An $\ell_2$ attacker** supplies an $\ell_2$ penalty, which cannot drop useless features. CD
#   does drop them, so with a sparse teacher it does better, though here neither beats a constant
#   guess.
#
# Next we vary the network's problem, on five of the ten seeds and without tuning anything again.
# Each line is the change from ordinary training, in points. The last keeps the radius at
# $\varepsilon$, and only makes the training attack more thorough.

# %%
varied, clothes = stored("wider-network-failures").rows, stored("wider-network-clothes").rows
usual = with_adam.query("remedy == 'none' and seed in @varied.seed")
comparisons = {
    "200 digits, at 3ε": (with_adam.query("factor == 3 and seed in @varied.seed"), usual),
    "200 digits, at 5ε": (varied.query("factor == 5"), usual),
    "5,000 digits, at 3ε": [varied.query(f"m == 5000 and factor == {k}") for k in (3, 1)],
    "200 clothes, at 3ε": [clothes.query(f"factor == {k}") for k in (3, 1)],
    "200 digits, at ε with 15 PGD steps, not 5": (varied.query("attack_steps == 15"), usual),
}
lines = []
for label, (changed, baseline) in comparisons.items():
    line = {"training": label}
    for measure, heading in {"strong": "robust accuracy", "clean": "clean accuracy"}.items():
        change = changed.set_index("seed")[measure] - baseline.set_index("seed")[measure]
        line[heading] = f"{estimate(change):.1f}"
    lines.append(line)
table(pd.DataFrame(lines))

# %% [markdown]
# The gain on 200 digits is not just that of a more thorough attack. But it is fragile. At
# $5\varepsilon$ the attacker can turn every image the same grey, so training collapses. With 5,000
# images we can no longer detect a gain. On clothes, the factor that suited digits gains nothing and
# costs much clean accuracy. A smaller factor might do better there.
#
# ## Another way: gates
#
# The paper's own remedy for a linear model is the diagonal network, in which GD keeps the $\ell_1$
# norm small. We can imitate it in a larger network. Multiply each pixel $j$ by a trained number
# $g_j$, its *gate*, before the first layer $W$. The network computes nothing new, because this is a
# plain first layer whose column $j$ is $V_j = g_j W_j$. But from a small start, GD tends to keep
# the parameters' $\ell_2$ norm small, and that norm now includes the gates.

# %% [markdown]
# <a id="prop-gated-norm"></a>
# **Proposition (the gates' norm).** Among all $W$ and $g$ that give the same first layer $V$, the
# least value of $\sum_j \bigl(\|W_j\|_2^2 + g_j^2\bigr)$ is $2\sum_j \|V_j\|_2$.

# %% [markdown]
# **Proof.** For each pixel, $\|W_j\|_2^2 + g_j^2 = 2\|V_j\|_2 + (|g_j| - \|W_j\|_2)^2$. The last
# term is never negative, and we can make it zero by moving a factor between $g_j$ and $W_j$, or by
# setting both to zero if $V_j = 0$.

# %% [markdown]
# That sum is an $\ell_1$ norm over the pixels, so gates that start small favour a network that
# reads few pixels. We [tested this](../book/protocols.md#gates-in-a-relu-network) in a network with
# one hidden layer of ReLU units, $\max(0, \cdot)$, on 20 images of two digits at
# $\varepsilon = 0.15$. For such a network, gated or plain, we have a
# [certificate](A_network_checks.ipynb#cell-id=prop-relu-certificate): a proof that no attack on a
# given image can succeed.
#
# The table shows how far the gated network is ahead of the plain one, when that is trained in
# several ways. The *group penalty* asks for a small $\sum_j \|V_j\|_2$ directly. The intervals are
# widened so that, with 95% confidence, all six in a column contain their true values. Below the
# table, “at equal loss” compares the two networks under GD at one target training loss, with an
# ordinary interval.


# %%
def gates_ahead(rows, measure, baseline="plain", together=1):
    each = differences(rows, measure, "gated", baseline, by="method", within=["classes"]).dropna()
    return estimate(each.groupby("seed").mean(), together=together)  # mean of 3 digit pairs


gated, unattacked = stored("gated-fresh"), stored("gated-control")
contest = pd.concat([gated.rows, stored("gated-wider").rows.assign(method="wider")])
BASELINES = {
    "plain": "GD",
    "early": "GD, stopped early",
    "Adam": "Adam",
    "sign": "sign descent",
    "penalty": "GD with a group penalty",
    "wider": "GD at a radius of 0.25",
}
against = pd.DataFrame({"lead of the gates over": BASELINES})
for measure, heading in {"strong": "robust", "certified": "certified", "clean": "clean"}.items():
    against[heading] = [f"{gates_ahead(contest, measure, name, 6):.1f}" for name in BASELINES]
table(against)

equal_loss = gates_ahead(gated.rows.query("reached"), "strong")
no_attack = gates_ahead(unattacked.rows.query("reached"), "clean")
no_advantage = judge_lead(no_attack) == "not reproduced"
gated_verdict = with_controls(judge_lead(equal_loss), holds(no_advantage))
missed = gated.rows.query("method in ['plain', 'gated'] and not reached")
print(f"at equal loss:  {equal_loss:.1f}, leaving out {len(missed)} runs that missed it")
print(f"with no attack: {no_attack:.1f}")
print(f"on ten digits:  {gates_ahead(stored('gated-ten').rows, 'strong'):.1f}")
print("verdict:", in_words(gated_verdict, own=True))

# %% tags=["hide-input"]
claim(
    "gated-network",
    title="With few images, a gate on each pixel makes a network more robust",
    statement="""Trained on 20 images of two digits against an ℓ∞ attacker, a ReLU network with one
    trained gate for each pixel is more robust than the plain network, under gradient descent, at
    the same radius and the same training loss.""",
    source="this book",
    paper="the paper changes the parameters of linear models only.",
    measured=f"""at ε = 0.15 and width 32, the gated network leads by {equal_loss:.1f} points under
    the strong attack. Trained and tested with no attack, the difference is {no_attack:.1f}.""",
    result=f"a gain of {equal_loss:.1f} points on 20 images",
    rule="""Supported if the interval of the difference under attack starts above 0 and ends at 1
    point or more. Control: with no attack the interval is not above zero, and lies below 1
    point.""",
    verdict=gated_verdict,
    expected="reproduced",
    interval=equal_loss.interval,
    scale="reduced",
    own=True,
    seeds=equal_loss.seeds,
    runs=[gated, unattacked, stored("gated-tuning")],
)

# %% [markdown]
# The gates help a little, but a plain network at a wider radius is more robust still. The gates'
# advantage is that more of their accuracy can be certified, and the group penalty shares it. They
# cost clean accuracy, and with ten classes they hurt. The wider runs train for longer, because most
# never reach the target loss.
#
# ## Earlier work
#
# Few of these pieces are new. [Xu, Caramanis and Mannor (2009)](https://arxiv.org/abs/0803.3490)
# showed that penalizing the hinge loss is the same as training against an attacker.
# [Rosset, Zhu and Hastie (2004)](https://www.jmlr.org/papers/v5/rosset04a.html) showed that
# boosting, a form of CD, approximately follows the path of an $\ell_1$ constraint. In linear
# regression, [Ribeiro and others (2023)](https://arxiv.org/abs/2310.10807) found a threshold on the
# radius, below which training under attack returns the exact fit of least norm. Later,
# [Ribeiro and others (2025)](https://arxiv.org/abs/2410.12677) gave fast solvers, for
# classification too. Training wider is also a known trick: by default, the code of
# [Gowal and others (2018)](https://arxiv.org/abs/1810.12715) trains at 0.33 to test at 0.3. What we
# add is that it removes this paper's price, and why.
#
# Gates are known too. [Li, Nguyen, Hegde and Wong (2023)](https://arxiv.org/abs/2301.12540) prove
# that they favour few groups of weights in linear regression, and
# [Kolb, Frost, Bischl and Rügamer (2025)](https://arxiv.org/abs/2509.23898) use them in networks.
#
# ## In your own training loop
#
# The remedy is the one line that sets `radius`. It grows from zero over the first third of
# training, because a network that meets a wide attack at once may never start to learn.


# %%
def train(model, x, y, *, eps, factor, steps):
    optimizer = torch.optim.Adam(model.parameters(), lr=0.005)
    for step in range(steps):
        radius = factor * eps * min(1, 3 * step / steps)
        batch = torch.randperm(len(x))[:50]
        attacked = nn.pgd(
            model, x[batch], y[batch], eps=radius, box=(0, 1), steps=5, random_start=True, seed=None
        )
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model(attacked), y[batch]).backward()
        optimizer.step()


digits = datasets.mnist()
chosen = np.random.default_rng(seed).permutation(len(digits.train_labels))[:400]
images, held_images = torch.tensor(digits.train_images[chosen]).unsqueeze(1).split(200)
labels, held_labels = torch.tensor(digits.train_labels[chosen]).split(200)
held_out = {}
for factor in (1, 3):
    torch.manual_seed(seed)
    model = small_cnn()
    train(model, images, labels, eps=0.1, factor=factor, steps=steps)
    found = nn.evaluate(model, held_images, held_labels, eps=0.1, box=(0, 1), steps=5, starts=1)
    held_out[factor] = found.strong.float().mean()  # always measured at the test radius
print(f"of 1 and 3, held-out robust accuracy chooses the factor {max(held_out, key=held_out.get)}")

# %% [markdown]
# **To choose the radius,** hold out some examples, and train at 1, 1.5, 2, 3 and 4 times the test
# radius. Keep the factor with the best held-out robust accuracy *at the test radius*, and go
# further if the largest one wins. Then check that you can afford its clean accuracy, and that it
# beats a constant guess. In a linear model, search between `rb.largest_eps(X, y)` and
# $\lambda_{\max}$, and start at $1.25\,\varepsilon^\star$ if that is in the range.

# %% [markdown]
# **What to remember.**
#
# - In a linear model, the training radius is the strength of a penalty on the dual norm. Beyond
#   $\varepsilon^\star$ the loss has a minimum, and every steepest flow tends to it. That is proved.
# - With a tuned radius, GD does as well as CD stopped early. So in these experiments, the price
#   comes from training below $\varepsilon^\star$, where the loss has no minimum.
# - A small network on few digits also gains, though its optimizers still differ. That is only
#   observed, and the same factor gained nothing on clothes.
# - Always tune the radius, because too wide an attack destroys the classifier. Expect little when
#   examples are plentiful, or against an $\ell_2$ attacker when few features matter.

# %% [markdown]
# ## Exercises

# %% [markdown]
# <a id="ex-matching-radius"></a>
# **Exercise (which radius is a stop?).** Let $w \ne 0$ have the least $A$ among all weights of no
# larger $\ell_1$ norm. For which training radius is it the minimizer, against an $\ell_\infty$
# attacker? Fill in `matching_radius`. Then stop CD early, and see how close GD comes at the
# matching radius.

# %% [markdown]
# **Hint.** At a minimum of (13.1), the penalty must cancel the gradient of $A$ on every weight that
# is not zero. It must be strong enough to hold the other weights at zero.


# %% tags=["stub"]
def matching_radius(Z, w):
    """The training radius at which w minimizes the loss, for the rows Z."""
    raise NotImplementedError


# %% tags=["check", "hide-input"]
def check_matching_radius():
    rows = np.array([[3.0, 1.0], [1.0, 1.0]])
    for answer in (1.2, 1.5):
        first = np.log((3 - answer) / (answer - 1)) / 2
        found = matching_radius(rows, np.array([first, 0]))
        assert np.isclose(found, answer), f"the case by hand has {answer}, and not {found:.3g}."
    mirrored = matching_radius(-rows, np.array([-np.log(3) / 2, 0]))
    assert np.isclose(mirrored, 1.5), "a weight may be negative."


check_answer(check_matching_radius)

# %% [markdown]
# **Solution.** The gradient of $A$ is $-Z^\top q$, where $q$ holds the examples' shares of the
# loss. Its entries must have the size $\lambda$ where $w_j \ne 0$, and no more elsewhere. So
# $\lambda = \|Z^\top q\|_\infty$. This is also the rate at which the least $A$ falls as the norm
# grows, which is how we drew the prediction in the first figure. There the loss already included an
# attack of $\varepsilon^\star/2$, so we added that radius to the rate.


# %% tags=["solution"]
def matching_radius(Z, w):
    return abs(softmax(-Z @ w) @ Z).max()


check_answer(check_matching_radius)
Z = y[:, None] * X
stopped = rb.steepest_descent(X, y, r=1, target_loss=len(y) / 4).w
wide = rb.steepest_descent(X, y, eps=matching_radius(Z, stopped)).w
cosine = stopped @ wide / np.linalg.norm(stopped) / np.linalg.norm(wide)
print(f"the cosine between the two classifiers is {cosine:.2f}")

# %% [markdown]
# <a id="ex-wider-dual"></a>
# **Exercise (a bound on the least loss).** The matrix $Z$ has the rows $z_i$. Let $q$ be any
# probabilities on the examples with $\|Z^\top q\|_\infty \le \lambda$. Show that their entropy,
# $-\sum_i q_i \log q_i$, is at most $\log L(w)$ for every $w$, against an $\ell_\infty$ attacker.
# Fill in `lower_bound`, and use it to confirm that GD found the minimum.

# %% [markdown]
# **Hint.** Multiply and divide term $i$ of $A$ by $q_i$, and use Jensen's inequality.


# %% tags=["stub"]
def lower_bound(Z, q, radius):
    """The bound on log L that q proves, or −∞ if q does not meet the condition."""
    raise NotImplementedError


# %% tags=["check", "hide-input"]
def check_lower_bound():
    rows = np.array([[3.0, 1.0], [1.0, 1.0]])
    least = np.log(3**-0.75 + 3**0.25)  # the case by hand, at a radius of 1.5
    shares = np.array([0.25, 0.75])
    assert np.isclose(lower_bound(rows, shares, 1.5), least), "these shares prove the least loss."
    for signed in (rows, -rows):
        assert lower_bound(signed, shares, 1.4) == -np.inf, "test the size of every entry of Zᵀq."
    with np.errstate(all="ignore"):
        assert lower_bound(rows, np.array([0.0, 1.0]), 1.5) == 0, "count 0 log 0 as zero."


check_answer(check_lower_bound)

# %% [markdown]
# **Solution.** By Jensen's inequality, $A(w)$ is at least the entropy minus
# $\langle w, Z^\top q\rangle$. By Hölder's inequality, the penalty covers that inner product. The
# shares of the loss at the minimizer make the bound exact.


# %% tags=["solution"]
def lower_bound(Z, q, radius):
    if abs(q @ Z).max() > radius:
        return -np.inf
    return -q[q > 0] @ np.log(q[q > 0])


check_answer(check_lower_bound)
radius = 1.25 * eps_star
w = rb.steepest_descent(X, y, eps=0.9999 * radius).w  # so that rounding cannot break the condition
print(f"GD reaches log L =       {logsumexp(-Z @ w) + radius * abs(w).sum():.2f}")
print(f"no weights can go below  {lower_bound(Z, softmax(-Z @ w), radius):.2f}")

# %% [markdown]
# <a id="ex-unfold"></a>
# **Exercise (the cheapest gates).** Fill in `unfold`, which turns a first layer $V$ into the $W$
# and $g$ of [least squared norm](#prop-gated-norm). Some columns may be zero. With gates, does it
# cost less to put a weight of 1 on one pixel, or a half on each of two? And without gates?


# %% tags=["stub"]
def unfold(V):
    """The arrays W and g of least ‖W‖² + ‖g‖² with W * g equal to V."""
    raise NotImplementedError


# %% tags=["check", "hide-input"]
def check_unfold():
    V = np.array([[3.0, 0.0, -1.0], [4.0, 0.0, 0.0]])
    with np.errstate(all="ignore"):
        W, g = unfold(V.copy())
    assert np.shape(g) == (3,), "there should be one gate for each column."
    assert np.isfinite(W).all(), "a column of zeros should not be divided by zero."
    assert np.allclose(W * g, V), "W * g should give V back."
    assert np.isclose(np.sum(W**2) + np.sum(g**2), 12), "that gives V, but is not the cheapest."


check_answer(check_unfold)

# %% [markdown]
# **Solution.** Each gate should be as large as its column of $W$, so $g_j = \|V_j\|_2^{1/2}$.
# Without gates, spreading the weight halves its cost. With them it saves nothing, so GD has no
# reason to use a second pixel unless that pixel helps.


# %% tags=["solution"]
def unfold(V):
    g = np.sqrt(np.linalg.norm(V, axis=0))
    return V / np.where(g > 0, g, 1), g


check_answer(check_unfold)
for V in (np.array([[1.0, 0.0]]), np.array([[0.5, 0.5]])):
    W, g = unfold(V)
    print(f"{V[0]} costs {np.sum(W**2) + g @ g:.1f} with gates, and {np.sum(V**2):.1f} without")
