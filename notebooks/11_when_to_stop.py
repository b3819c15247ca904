# ---
# jupyter:
#   jupytext:
#     cell_metadata_filter: tags,-all
#     formats: ipynb,py:percent
#     notebook_metadata_filter: -kernelspec,-jupytext.text_representation
# ---

# %% [markdown]
# # When to stop
#
# *Adversarial training* fits a classifier to inputs that an attacker has perturbed. Its test
# accuracy under attack often peaks and then falls, which is called *robust overfitting*. Is that
# why gradient descent (GD) ends up behind coordinate descent (CD), which changes one weight at a
# time? In our linear model, where few features matter, it is not. Under attack CD overfits more
# than GD, so stopping both at their best moments widens the gap.

# %% [markdown]
# **In this chapter.**
#
# - **It answers:** why accuracy falls, and how to predict the whole training curve. The paper that
#   this book follows, by [Tsilivis et al. (2024)](https://arxiv.org/abs/2406.04981), sees such a
#   fall in a neural network, and leaves its cause open.
# - **It assumes:** [chapter 10](10_predicting_the_price.ipynb), but only for the prediction. On a
#   first reading, skip from "Predicting the curve" to "Why it falls".
# - **It takes:** about 30 minutes, without the exercises.

# %% tags=["parameters"]
d = 512  # features in this page's own runs, of which about one in 32 matters
seeds = 3  # training sets behind each of their means

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.optimize import brentq, minimize
from scipy.special import ndtr, ndtri, softmax, wrightomega

import robustbias as rb
from robustbias import datasets, theory
from robustbias.intervals import estimate, paired_difference
from robustbias.publish import (
    GREY,
    OPTIMIZERS,
    check_answer,
    check_parameters,
    claim,
    curve,
    holds,
    if_agreed,
    in_words,
    interactive,
    judge_alike,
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

check_parameters(d=(d, 256, 2048), seeds=(seeds, 2, 100))
written_for(globals(), d=512, seeds=3)
use_style()
NORM_OF = {"GD": 2, "CD": 1}

# %% [markdown]
# ## A training curve
#
# We have $m$ examples $x_i$ with $d$ independent standard normal features, and $m = d/2$. Their
# labels $y_i = \pm1$ come from a linear classifier, the *teacher*, which uses one feature in 32.
# Write $z_i = y_i x_i$. Weights $w$ classify an example correctly if its *score*
# $\langle w, z_i\rangle$ is positive. An attacker may change every feature by up to the *radius*
# $\varepsilon$, which subtracts $\varepsilon\|w\|_1$ from the score. *Robust accuracy* is the share
# of scores that stay positive. We train on the loss $L(w)$, which adds up $e^{-\text{score}}$ over
# the attacked examples.
#
# Training and testing use the same radius. We give it as a fraction of $\varepsilon^\star$, the
# largest radius at which some $w$ keeps every training score positive. An optimizer's *limit* is
# the direction that its weights approach.
#
# The weights grow during training, so we measure progress by their norm $\|w\|_r$. We use the norm
# that each optimizer keeps small: $r = 2$ for GD, and $r = 1$ for CD. To *stop at* $R$ is to read
# the weights when that norm reaches $R$.


# %%
def make_teacher(nonzero, d):
    """A teacher with `nonzero` equal entries or, if that is all d, the quantiles of a normal."""
    if nonzero == d:
        return ndtri((np.arange(d) + 0.5) / d)
    return np.repeat([1.0, 0.0], [nonzero, d - nonzero])


def predicted(teacher, m, fraction, r, stops):
    """The predicted robust accuracy at each stop, in per cent, at this fraction of ε*."""
    eps = fraction * theory.predict_largest_eps(teacher, m=m)
    for stop in stops:
        yield 100 * theory.predict(teacher, m=m, eps=eps, r=r, norm=stop).robust_accuracy


def train(X, y, eps, r, stops):
    """One optimizer's weights at each stop, interpolated between its recorded steps."""
    path = [np.zeros(X.shape[1])]
    for _ in range(1000):
        path.extend(rb.steepest_descent(X, y, eps=eps, r=r, steps=500, w0=path[-1]).path)
        if rb.norm(path[-1], p=r) >= stops[-1]:
            break
    reached = np.maximum.accumulate(rb.norm(np.array(path), p=r))
    return np.transpose([np.interp(stops, reached, weight) for weight in np.transpose(path)])


# %% [markdown]
# We train both optimizers at several radii, and average over a few *seeds*, each of which draws a
# new training set. The table has CD's robust accuracy at $\varepsilon^\star/2$, in per cent. Its
# last column is a prediction, which we derive below.

# %%
m = d // 2
teacher = make_teacher(d // 32, d)
stops = 2.0 ** np.arange(-2, 7)
samples = [datasets.teacher_student(m, d, teacher=teacher, seed=seed) for seed in range(seeds)]
largest = [rb.largest_eps(sample.X, sample.y) for sample in samples]

weights, curves = {}, {}
for fraction in (0, 0.25, 0.5, 0.75):
    for name, r in NORM_OF.items():
        scores = []
        for seed, (X, y, _) in enumerate(samples):
            eps = fraction * largest[seed]
            weights[fraction, name, seed] = train(X, y, eps, r, stops)
            for stop, w in zip(stops, weights[fraction, name, seed], strict=True):
                on_train = rb.robust_accuracy(w, X, y, eps=eps)
                on_test = rb.gaussian_robust_accuracy(w, teacher, eps=eps)
                scores.append({"norm": stop, "train": 100 * on_train, "test": 100 * on_test})
        means = pd.DataFrame(scores).groupby("norm").mean()
        means["predicted"] = list(predicted(teacher, m, fraction, r, stops))
        curves[fraction, name] = means

table(curves[0.5, "CD"].loc[[1, 4, 16, 64]].reset_index(), digits=0)

# %% [markdown]
# <a id="fig-training-curve"></a>

# %% tags=["hide-input"]
STROKES = {
    "train": {"marker": "", "linestyle": ":"},
    "test": {"linestyle": "-"},
    "predicted": {"marker": "", "linestyle": "-"},
}
frames = {}
fig, ax = plt.subplots(figsize=(7.2, 3.8))
for (share, who), lines in curves.items():
    for column, stroke in STROKES.items():
        look = OPTIMIZERS[who] | stroke
        label = f"{who}, {column}"
        mode = "markers" if column == "test" else "lines"
        trace = curve(stops, lines[column].round(1), look=look, name=label, mode=mode)
        frames.setdefault(f"{share:g}", []).append(trace)
        if share == 0.5:
            dots_only = {"linestyle": ""} if column == "test" else {}
            ax.plot(stops, lines[column], label=label, **look | dots_only)
ax.axhline(50, color=GREY, linewidth=0.8, label="constant guess")
ax.set_xscale("log", base=2)
ax.set(xticks=stops, xticklabels=[f"{tick:g}" for tick in stops], ylim=(35, 102))
ax.set(xlabel="norm of the weights", ylabel="accuracy under attack (%)")
fig.legend(loc="outside right upper")
guess = curve(stops[[0, -1]], [50, 50], look={"color": GREY}, name="constant guess")
across = {"type": "log", "tickvals": stops[::2].tolist(), "title": ax.get_xlabel()}
upward = {"range": [30, 102], "title": ax.get_ylabel()}
slider = slider_figure(
    frames, prefix="ε / ε* = ", start="0.5", fixed=[guess], xaxis=across, yaxis=upward
)
plt.close(fig)

# %% tags=["hide-input"]
halfway = curves[0.5, "CD"]
interactive(
    slider,
    "training-curve",
    still=fig,
    alt="""Accuracy under attack against the norm of the weights. Training accuracy rises to 100%
    for both optimizers. CD's test accuracy rises, peaks and falls, and GD's stays low and nearly
    flat. The measured points lie on the predicted curves.""",
    caption=rf"""Robust overfitting in a linear model. At the radius $\varepsilon^\star/2$, the test
    accuracy of coordinate descent (CD) peaks at {halfway.test.max():.0f}% and is down to
    {halfway.test.iloc[-1]:.0f}% at the last stop, while its training accuracy rises to
    {halfway.train.iloc[-1]:.0f}%. Drag the radius to 0, to see how much of the fall needs an
    attacker. The markers are means over {seeds} training sets, and the solid lines are predicted
    without seeing any. GD is gradient descent. Its norm is ℓ2, and CD's is ℓ1. A constant guess
    ignores the input, so it is right half of the time under any attack.""",
)

# %% [markdown]
# All the labels are correct, and the training loss keeps falling. Yet after its peak, CD only gets
# worse. GD falls less, because it never rises far.
#
# ## A case by hand: the first steps
#
# While the weights are small, we can expand the logarithm of the mean loss to second order. If the
# $z_i$ have the sample mean $\bar z$ and the sample covariance $\hat\Sigma$, then
#
# $$
# \log \frac{L(w)}{m} \approx
# -\langle \bar z, w\rangle + \varepsilon\|w\|_1 + \tfrac12 w^\top \hat\Sigma\, w. \tag{11.1}
# $$
#
# Write $\operatorname{soft}(\bar z, \lambda)$ for $\bar z$ with each entry moved towards zero by
# the *threshold* $\lambda$. Entries smaller than $\lambda$ become zero.
#
# - **GD** follows the negative gradient. At first the quadratic term is negligible, so $w$ points
#   along $\operatorname{soft}(\bar z, \varepsilon)$.
# - **CD** moves only the weight with the largest gradient, so at first it uses only a few features.
#   Any few features are nearly uncorrelated and have variance near 1, so for such a $w$ the
#   quadratic term is about $\frac12\|w\|_2^2$. (That fails once $w$ uses many features.) The
#   gradient of weight $j$ then has the size $|\bar z_j| - \varepsilon - |w_j|$. CD lowers the
#   largest gradient until it ties with the next, and then lowers both together, and so on. So
#   $w = \operatorname{soft}(\bar z, \lambda)$, with a threshold that starts at the largest
#   $|\bar z_j|$ and *falls* as training goes on.
#
# What is a good threshold? Along the teacher, the $z_i$ have the mean $\sqrt{2/\pi}$. So if it uses
# $k$ features equally, $\bar z_j$ is about $\sqrt{2/(\pi k)}$ on those and 0 on the rest, plus
# noise of size $1/\sqrt{m}$. We want to cut between the two groups. Here is what several thresholds
# keep, on one training set. The last is GD's.


# %%
def soft(u, threshold):
    return np.sign(u) * np.maximum(abs(u) - threshold, 0)


X, y, _ = samples[0]
eps = largest[0] / 2
mean = y @ X / m
by_hand = []
for threshold in np.linspace(0.9 * abs(mean).max(), eps, 6):
    w = soft(mean, threshold)
    row = {"threshold": f"{threshold:.2f}"}
    row["useful features kept"] = np.count_nonzero(w[teacher != 0])
    row["useless features kept"] = np.count_nonzero(w[teacher == 0])
    row["robust accuracy (%)"] = 100 * rb.gaussian_robust_accuracy(w, teacher, eps=eps)
    by_hand.append(row)
table(pd.DataFrame(by_hand), digits=0)

# %% [markdown]
# CD lets the useful features in first, and improves. Then its threshold sinks into the noise, and
# it gets worse. GD *starts* with its threshold in the noise, so stopping it early gains little.
#
# ## Predicting the curve
#
# Later in training, the hard examples carry more of the loss than the easy ones, and the expansion
# fails. We can still predict the curve, by a derivation that makes two approximations.
#
# ### First: replace the path by a convex problem
#
# When an optimizer has reached $\|w\|_r = R$, it should be near the *best $w$ of that norm*, the
# one with the least training loss. Finding that $w$ is a convex problem.
#
# Write $w = \beta\hat w$, where $\hat w$ has unit Euclidean length, and let
# $s_i = \langle z_i, \hat w\rangle$. The mean loss is $\exp(-\beta(F - \varepsilon\|\hat w\|_1))$,
# where $F$ is a *soft minimum*, a smooth version of the least score:
#
# $$
# F = -\frac1\beta \log\Bigl(\frac1m \sum_i e^{-\beta s_i}\Bigr)
# = \min_{q \in \Delta}\ \sum_i q_i \Bigl(s_i + \frac{\log(m q_i)}{\beta}\Bigr). \tag{11.2}
# $$
#
# Here $\Delta$ holds the non-negative vectors that sum to one. The second form follows from
# Jensen's inequality, with equality when $q_i$ is example $i$'s share of the loss. It is
# chapter 10's game against an opponent who chooses $q$, with one new term: a Kullback–Leibler (KL)
# penalty on unequal shares. Early in training $\beta$ is small, so the penalty is strong and the
# shares are equal. As $\beta$ grows the penalty vanishes, and we are back at the limit.
#
# ### Second: apply Gordon's theorem
#
# The KL penalty is convex in $q$ and does not involve the data, so step 2 of chapter 10 still
# applies. It replaces the training scores by the scores $S_i$ of new examples, and adds
# $\omega\|q\|_2$ for overfitting. Here $\omega = \langle H, \hat w\rangle$, where $H$ is the
# direction of the sample's noise.
#
# Only the opponent's best response changes. It needs *Wright's omega function* $\Omega(x)$, the
# solution of $\Omega + \log\Omega = x$. This is a smooth ramp, near $e^x$ far to the left and near
# $x$ far to the right.

# %% [markdown]
# <a id="lem-soft-reply"></a>
# **Lemma (the best response, with a KL penalty).** Take any scores $S$, and $\beta, \omega > 0$.
# Define
#
# $$
# v_i = \Omega\bigl(\beta(\kappa - S_i)\bigr)/\beta, \tag{11.3}
# $$
#
# with the $\kappa$ for which $\|v\|_2 = \omega$, and let $\bar v$ be the mean of the $v_i$. Then
#
# $$
# \begin{aligned}
# &\min_{q \in \Delta}\ \sum_i q_i \Bigl(S_i + \frac{\log(m q_i)}{\beta}\Bigr) + \omega\|q\|_2 \\
# &\qquad = \kappa - \log(\beta\bar v)/\beta,
# \end{aligned}
# $$
#
# and the best $q$ is proportional to $v$.

# %% [markdown]
# **Proof.** As $\kappa$ rises from $-\infty$, $\|v\|_2$ rises from 0 without bound, so there is one
# such $\kappa$. By Cauchy–Schwarz, $\omega\|q\|_2 \ge \langle q, v\rangle$. So the objective is at
# least that of (11.2) for the scores $S_i + v_i$, and so at least their soft minimum. The equation
# that defines $\Omega$ says that
#
# $$
# e^{-\beta(S_i + v_i)} = \beta v_i\, e^{-\beta\kappa}.
# $$
#
# Take the mean, and that soft minimum is $\kappa - \log(\beta\bar v)/\beta$. The same line shows
# that each example's share of the loss is proportional to $v_i$. For those shares, both
# inequalities are equalities.

# %% [markdown]
# We interpret $S_i$ as the score that example $i$ would have had if held out, and $v_i$ as what
# training on it adds.
#
# Step 4 of chapter 10 also applies unchanged, so the weights are again a thresholded noisy copy of
# the teacher. The mean loss is $e^{-R\rho}$, where $\rho$ is the ratio that ends the definition
# below, so we maximize that ratio.

# %% [markdown]
# <a id="def-predicted-path"></a>
# **Definition (the prediction at a norm).** Let $r$ be 1 or 2, and $R > 0$. Let $\hat w$ be
# [distributed as in (10.4)](10_predicting_the_price.ipynb#cell-id=def-prediction), with an angle
# $\varphi$, a threshold $\tau$ and no cap. Put $\beta = R/\|\hat w\|_r$, let $v$ be (11.3) for the
# score of a random new example, and fix $\kappa$ by
#
# $$
# \sqrt{m\, \mathbb{E}v^2} = \langle H, \hat w\rangle. \tag{11.4}
# $$
#
# Let $F = \kappa - \log(\beta\,\mathbb{E}v)/\beta$. The *prediction at the norm $R$* has the
# $\varphi$ and $\tau$ that maximize $\rho = (F - \varepsilon\|\hat w\|_1)/\|\hat w\|_r$.

# %% [markdown]
# Here it is in NumPy for our teacher, beside the package's `theory.predict`, which takes any
# teacher. Each expectation is a weighted sum over a grid.

# %%
line = np.linspace(-6, 6, 801)
normal = np.exp(-(line**2) / 2) / np.exp(-(line**2) / 2).sum()
useful = np.mean(teacher != 0)
T = np.array([[0], [1 / np.sqrt(useful)]])  # the teacher's two sizes, one in each row
H = line


def E(values):
    return np.array([1 - useful, useful]) @ values @ normal


def outcome(phi, tau, eps, r, stop):
    """What follows if the weights are distributed as in (10.4), and have the norm `stop`."""
    W = soft(T * np.cos(phi) + H * np.sin(phi), tau)
    W /= np.sqrt(E(W**2))
    angle = np.arccos(E(W * T))
    l1 = np.sqrt(d) * E(abs(W))
    length = l1 if r == 1 else 1
    beta = stop / length
    chances = 2 * normal * ndtr(line / np.tan(angle))  # the density of the score (chapter 6)

    def added(kappa):
        return wrightomega(beta * (kappa - line)) / beta

    kappa = brentq(lambda k: m * chances @ added(k) ** 2 - d * E(W * H) ** 2, -999, 999)
    F = kappa - np.log(beta * chances @ added(kappa)) / beta
    margin = (F - eps * l1) / length
    return {"margin": margin, "angle": angle, "penalty": eps * l1, "kappa": kappa, "beta": beta}


def by_grid(eps, r, stop):
    best = minimize(lambda x: -outcome(*x, eps, r, stop)["margin"], [1, 1], method="Nelder-Mead")
    return outcome(*best.x, eps, r, stop)


def share_above(level, angle):
    """The share of new examples, in per cent, whose score is above this level."""
    return 100 * normal @ ndtr((abs(line) * np.cos(angle) - level) / np.sin(angle))


radius = theory.predict_largest_eps(teacher, m=m) / 2
on_grid = {stop: by_grid(radius, 1, stop) for stop in (1, 4, 16)}
for stop, found in on_grid.items():
    plain = share_above(found["penalty"], found["angle"])
    fast = 100 * theory.predict(teacher, m=m, eps=radius, r=1, norm=stop).robust_accuracy
    print(f"CD at a norm of {stop}: our grid {plain:.0f}%, theory.predict {fast:.0f}%")

# %% [markdown]
# ## Is it right?
#
# We fixed [a tolerance](../book/protocols.md#predicting-the-training-curve) of 2 percentage points,
# and then trained on 20 new seeds. There are three problems, each with and without the attack, and
# each optimizer has ten stops. In two of the problems the teacher is *dense*: it uses every
# feature. Brackets hold a 95% confidence interval over the seeds.

# %%
PROBLEM = ["nonzero", "d", "m", "eps_fraction", "label_noise"]
STOPS = {"GD": 2.0 ** np.arange(-3, 7), "CD": 2.0 ** np.arange(-2, 8)}


def with_predictions(rows):
    """Each stop's accuracy, beside that of the best w of its norm, and the predicted one."""
    parts = []
    for (nonzero, width, size, fraction, _), runs in rows.groupby(PROBLEM, sort=False):
        for name, r in NORM_OF.items():
            part = runs[runs.learner == name].copy()
            part["best"] = runs.test_robust[runs.learner == f"l{r} ball"].to_numpy()
            values = predicted(make_teacher(nonzero, width), size, fraction, r, STOPS[name])
            part["predicted"] = part.setting.map(dict(zip(STOPS[name], values, strict=True)))
            parts.append(part)
    return pd.concat(parts)


def at_each_stop(rows, first, second):
    """The mean difference of two columns over the seeds, with its interval, at every stop."""
    groups = rows.groupby([*PROBLEM, "learner", "setting"])
    return [estimate(runs[first] - runs[second]) for _, runs in groups]


def worst_of(estimates):
    return max(estimates, key=lambda each: abs(each.mean))


paths = stored("stopping")
compared = with_predictions(paths.rows)
errors = at_each_stop(compared, "test_robust", "predicted")
worst = worst_of(errors)
path_verdict = with_controls(holds(abs(worst.mean) <= 2), *map(judge_alike, errors))
print(f"trained minus predicted, at the worst of {len(errors)} stops: {worst:.1f} points")
print("verdict:", in_words(path_verdict, own=True))

# %% [markdown]
# <a id="fig-path-predicted"></a>

# %% tags=["hide-input"]
fig, axes = plt.subplots(2, 3, figsize=(7.2, 4.8), sharex=True, sharey="row")
panels = compared.groupby(["eps_fraction", "nonzero", "m"])
for ax, ((share, entries, examples), panel) in zip(axes.flat, panels, strict=True):
    for who in NORM_OF:
        lines = panel[panel.learner == who].groupby("setting")
        look = OPTIMIZERS[who]
        ax.plot(lines.predicted.first(), label=f"{who}, predicted", **look | {"marker": ""})
        ax.plot(lines.test_robust.mean(), label=f"{who}, trained", **look | {"linestyle": ""})
    ax.axhline(50, color=GREY, linewidth=0.8, label="constant guess")
    ax.set_xscale("log", base=2)
    ax.set(xticks=[0.25, 2, 16, 128], xticklabels=["¼", "2", "16", "128"])
    kind = "dense teacher" if entries == 512 else f"{entries} features matter"
    ax.set(ylabel="accuracy at ε*/2 (%)" if share else "accuracy, no attack (%)")
    ax.set(title="" if share else f"{kind}\nm = {examples}", xlabel="norm of the weights")
    ax.label_outer()
fig.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
show(
    fig,
    "path-predicted",
    alt="""Six panels of test accuracy against the norm, without and with an attack. In all of them
    the markers of the trained classifiers lie on the predicted curves.""",
    caption=f"""The test accuracy of gradient descent (GD) and coordinate descent (CD) can be
    predicted all through training. There are 512 features, and the markers are means over
    {paths.record["seeds"]} training sets. When every feature matters (a dense teacher), CD under
    attack is best at about its first stop, and then gets worse. The norm is ℓ2 for GD and ℓ1 for
    CD, so compare the heights of their curves, and not their positions.""",
    made_by=paths.command,
)

# %% tags=["hide-input"]
claim(
    "path-predicted",
    title="With Gaussian inputs and correct labels, the training curve can be predicted",
    result=f"""given the distribution of the true weights, a derived but unproved formula is at
    worst {worst:.1f} points off, at {len(errors)} moments of training""",
    statement="""Suppose that the features are independent standard normals, the labels are correct,
    and we know how the true weights are distributed. Then the mean robust accuracy of gradient
    descent and of coordinate descent can be predicted to within 2 percentage points, all through
    training. That is for three problems with 512 features; if very few features matter, the error
    can be larger. The prediction is derived, and not proved.""",
    source="this book",
    paper="the paper's theory covers only the end of training.",
    measured=f"at the worst of {len(errors)} stops, trained minus predicted is {worst:.1f} points.",
    rule="""Supported if the mean at every stop is within 2 points of its prediction. As a control,
    no stop's interval may lie wholly over 3 points away.""",
    verdict=path_verdict,
    expected="reproduced",
    interval=worst.interval,
    within=2,
    scale="paper",
    kind="experiment",
    own=True,
    seeds=paths.record["seeds"],
    runs=[paths],
)

# %% [markdown]
# ### Where it fails
#
# The errors of our two approximations might cancel, so we measure each alone, at its worst stop.
# The first is the optimizer's accuracy minus that of the best $w$, which has the least loss at that
# norm. The second is the accuracy of that $w$ minus the prediction. The table adds a smaller
# problem, in which 32 of 256 features matter and $m = 128$, and five variants of it.

# %%
failures = stored("stopping-failures")
CASES = {  # by the values of PROBLEM
    (32, 256, 128, 0.5, 0): "the smaller problem",
    (4, 32, 16, 0.5, 0): "d = 32, m = 16",
    (4, 256, 128, 0.5, 0): "4 features matter",
    (4, 128, 512, 0.5, 0): "4 of 128 matter, m = 512",
    (32, 256, 128, 0.9, 0): "a radius of 0.9 ε*",
    (32, 256, 128, 0.5, 0.1): "10% wrong labels",
}
cases = {"the test above": compared}
for problem, rows in with_predictions(failures.rows).groupby(PROBLEM, sort=False):
    cases[CASES[problem]] = rows

apart = []
for case, rows in cases.items():
    for name, runs in rows.groupby("learner", sort=False):
        first = worst_of(at_each_stop(runs, "test_robust", "best"))
        second = worst_of(at_each_stop(runs, "best", "predicted"))
        apart.append([f"{case}, {name}", f"{first:.1f}", f"{second:.1f}"])
table(pd.DataFrame(apart, columns=["case", "optimizer minus best w", "best w minus predicted"]))
say(f"*Stored:* `{failures.command}`")

# %% [markdown]
# The first approximation is good throughout, though it relies on small steps. The second treats
# sums over the weights as expectations, which is inaccurate during CD's first steps, when few
# weights are non-zero. Nor does it allow for wrong labels.
#
# ## Why it falls
#
# Apart from the attacker's term, the negative gradient is an average of the $z_i$, in which example
# $i$ counts with its share $q_i$ of the loss. Each $z_i$ has a component $g_i$ along the teacher,
# which is its distance from the teacher's decision boundary. The rest is noise. So we call
# $\sum_i q_i g_i$ the *signal* in the gradient.
#
# We follow CD at $\varepsilon^\star/2$, and also record [the two things that set its robust
# accuracy](06_price_of_implicit_bias.ipynb#cell-id=prop-gaussian-accuracy). One is its angle to the
# teacher. The other is the *norm ratio* $\|w\|_1/\|w\|_2$, which grows as the weight spreads over
# more features, and lets the attack subtract more.

# %%
direction = teacher / np.linalg.norm(teacher)
watched = []
for seed, (X, y, _) in enumerate(samples):
    for stop, w in zip(stops, weights[0.5, "CD", seed], strict=True):
        q = softmax(-y * (X @ w))
        unit = w / np.linalg.norm(w)
        row = {"norm": stop, "signal": q @ abs(X @ direction)}
        row["useful"] = np.count_nonzero(w[teacher != 0])
        row["useless"] = np.count_nonzero(w[teacher == 0])
        row["angle"] = np.degrees(np.arccos(unit @ direction))
        row["norm ratio"] = abs(unit).sum()
        watched.append(row)
story = pd.DataFrame(watched).groupby("norm").mean()
for stop in (stops[0], stops[-1]):
    print(f"at a norm of {stop:g}, the signal in the gradient is {story.signal[stop]:.1f}")

# %% [markdown]
# <a id="fig-why-it-falls"></a>

# %% tags=["hide-input"]
fig, axes = plt.subplots(1, 4, figsize=(7.2, 2.5), sharex=True)
look = OPTIMIZERS["CD"] | {"markersize": 3}
axes[0].plot(story.signal, **look)
axes[0].set(title="signal in gradient", ylim=(0, None))
axes[1].plot(story.useless, **look)
axes[1].plot(story.useful, color="black")
axes[1].set(title="features in use")
for column, offset in {"useless": (-8, -6), "useful": (0, 4)}.items():
    end = stops[-1], story[column].iloc[-1]
    axes[1].annotate(column, end, offset, textcoords="offset points", ha="right", fontsize=8)
axes[2].plot(story.angle, **look)
axes[2].set(title="angle to teacher (°)")
axes[3].plot(story["norm ratio"], **look)
axes[3].set(title="norm ratio", ylim=(0, None))
for ax in axes:
    ax.axvline(halfway.test.idxmax(), color=GREY, linewidth=0.8)
    ax.set_xscale("log", base=2)
    ax.set(xticks=[0.25, 4, 64], xticklabels=["¼", "4", "64"], xlabel="ℓ1 norm")
show(
    fig,
    "why-it-falls",
    alt="""Four panels against the norm. The signal falls steadily. The number of useless features
    soars while that of useful ones levels off. The angle falls and then rises. The norm ratio rises
    throughout.""",
    caption="""Why coordinate descent overfits. As it trains (left to right), the gradient says less
    and less about the true classifier, or teacher, and useless features enter. They raise the norm
    ratio ‖w‖₁/‖w‖₂, which helps the attacker. The grey line is the stop with the best robust
    accuracy. Beyond it the norm ratio keeps growing, but the angle to the teacher moves little.""",
)

# %% [markdown]
# The easy examples are fitted first, and their loss vanishes. The remaining examples lie near the
# teacher's boundary, where more weight on the useful features hardly raises the score. But each has
# its own noise, and among hundreds of useless features some happen to agree with it. So CD fits the
# last examples by memorizing them. That raises the norm ratio, which causes most of the fall under
# attack. Later it also turns $w$ away from the teacher, which hurts even with no attack.
#
# ### How far does it fall?
#
# An optimizer's *fall* is its robust accuracy at the peak minus that of its limit. Picking the best
# measured stop would overstate the peak, so we measure at the stop that is predicted to be best.
# The limit lies beyond the last stop of our first figure. We use the stored runs in which 16 of 512
# features matter.


# %%
def accuracy(rows, learner, stop=np.inf):
    """Robust test accuracy, seed by seed. The stored column `setting` holds the stop."""
    chosen = rows[(rows.learner == learner) & (rows.setting == stop)]
    return chosen.set_index("seed").test_robust


def fall(name, fraction):
    problem = f"nonzero == 16 and eps_fraction == {fraction}"
    runs = compared.query(problem).query("learner == @name")
    peak = runs.groupby("setting").predicted.first().idxmax()
    return accuracy(runs, name, peak) - accuracy(paths.rows.query(problem), f"{name} limit")


cd_fall = estimate(fall("CD", 0.5))
gd_fall = estimate(fall("GD", 0.5))
extra_fall = estimate(fall("CD", 0.5) - fall("GD", 0.5))
fall_verdict = if_agreed(judge_lead(cd_fall), judge_lead(extra_fall))
print(f"CD falls by {cd_fall:.1f} points, and GD by {gd_fall:.1f}")
print(f"CD's fall minus GD's: {extra_fall:.1f}")
print("verdict:", in_words(fall_verdict, own=True))
for name in NORM_OF:
    print(f"with no attack, {name} falls by {estimate(fall(name, 0)):.1f} points")

# %% tags=["hide-input"]
claim(
    "linear-robust-overfitting",
    title="When few features matter, coordinate descent overfits more than gradient descent",
    result=f"its accuracy under attack falls from its peak by {extra_fall:.1f} points more",
    statement="""When 16 of 512 Gaussian features decide the label, and there are 256 examples,
    coordinate descent's accuracy under attack falls from its peak as training goes on. It falls by
    more than gradient descent's does.""",
    source="this book, after a guess in the paper's Section 4.2",
    paper="the paper sees robust overfitting in a network, and leaves its cause open.",
    measured=f"""at ε*/2, from the predicted peak to the limit, CD falls by {cd_fall:.1f} points and
    GD by {gd_fall:.1f}. The difference is {extra_fall:.1f}.""",
    rule="""Supported if the intervals of CD's fall, and of CD's fall minus GD's, both start above 0
    and end at 1 point or more. The setting was picked from exploratory runs for its clear peak, and
    the seeds are fresh.""",
    verdict=fall_verdict,
    expected="reproduced",
    interval=extra_fall.interval,
    scale="paper",
    kind="experiment",
    own=True,
    seeds=paths.record["seeds"],
    runs=[paths],
)

# %% [markdown]
# CD overfits even with no attacker, but the attack more than doubles the damage.
#
# ## Does stopping early remove the price?
#
# <span id="does-stopping-refund-the-price"></span>
# An optimizer's *implicit bias* is its preference among the classifiers that fit. The *price* is
# the robust accuracy that GD loses to CD. If it came from fitting every example, then stopping
# early would remove it. We choose the stop by five-fold cross-validation: we hold out each fifth of
# the training set in turn, and pick the stop with the best held-out robust accuracy. Both
# optimizers get ten stops and the same folds, and
# [the rule](../book/protocols.md#the-price-after-stopping-early) was fixed beforehand.


# %%
def tuned(rows):
    """For each training set and optimizer, the first stop with the best held-out accuracy."""
    best = rows.groupby([*PROBLEM, "seed", "learner"], sort=False).held_out.idxmax()
    return rows.loc[best]


def difference(rows, first, second):
    return paired_difference(rows, "test_robust", first, second, by="learner")


stopped = stored("stopping-stopped")
sparse = tuned(stopped.rows).query("nonzero == 16")
dense = tuned(stopped.rows).query("nonzero == 512")

at_limits = difference(sparse, "CD limit", "GD limit")
after_stopping = difference(sparse, "CD", "GD")
over_guess = estimate(sparse.query("learner == 'CD'").test_robust - 50)
if_dense = difference(dense, "CD", "GD")
controls = judge_lead(over_guess), judge_lead(if_dense)
price_verdict = with_controls(judge_lead(after_stopping), *controls)
print(f"CD minus GD at the limits: {at_limits:.1f} points")
print(f"CD minus GD, both stopped: {after_stopping:.1f}")
print(f"CD, stopped, minus a constant guess: {over_guess:.1f}")
print(f"CD minus GD, both stopped, with a dense teacher and m = 64: {if_dense:.1f}")
print("verdict:", in_words(price_verdict, own=True))

# %% tags=["hide-input"]
claim(
    "price-survives-stopping",
    title="With few examples, stopping early leaves gradient descent behind",
    result=f"coordinate descent leads by {after_stopping:.1f} points, both stopped early",
    statement="""When 16 of 512 Gaussian features decide the label, and there are 256 examples,
    coordinate descent (CD) is more robust than gradient descent (GD) even if each is stopped early
    by cross-validation. Both are trained at the radius at which they are tested.""",
    source="this book",
    paper="the paper stops every linear run at one small training loss.",
    measured=f"""at ε*/2, CD leads by {after_stopping:.1f} points when both are stopped, against
    {at_limits:.1f} at their limits. It leads a constant guess by {over_guess:.1f}. With the paper's
    dense teacher and 64 examples it leads GD by {if_dense:.1f}, but has only
    {dense.query("learner == 'CD'").test_robust.mean():.0f}%, which is less than the guess.""",
    rule="""Supported if the interval of CD's advantage over GD starts above 0 and ends at 1 point
    or more. As controls, CD must beat a constant guess, and beat GD with the dense teacher too.""",
    verdict=price_verdict,
    expected="reproduced",
    interval=after_stopping.interval,
    scale="paper",
    kind="experiment",
    own=True,
    seeds=stopped.record["seeds"],
    runs=[stopped],
)

# %% [markdown]
# So stopping early makes the gap wider. CD's threshold passes good values on its way down, while
# GD's is too low from the start. But most of this gap is there even with no attacker, because few
# features matter here, which favours CD. With the dense teacher, which uses every feature, CD gains
# only by staying nearer to a constant guess, which is right half of the time.
#
# <span id="what-to-do-about-it"></span>
# This result depends on training at the test radius, because that radius is what sets GD's
# threshold. Training against a wider radius raises it. [Chapter 13](13_a_wider_attack.ipynb) tries
# GD with its training radius chosen by cross-validation, and
# [compares all the remedies](13_a_wider_attack.ipynb#cell-id=fig-remedies).
#
# ## What this says about networks
#
# In [a ReLU network](07_sign_gd_networks.ipynb), the paper saw GD's robust accuracy fall late in
# training. It did not fall for *sign descent*, which uses only the gradient's signs. The paper
# guessed that GD has the wrong implicit bias, which takes effect late.
#
# In the linear model, the fall does come late. But a fall is no sign of a wrong bias. CD prefers a
# small $\ell_1$ norm, which is right against this attacker, and yet it falls further. So to compare
# two optimizers, compare their best stops on held-out data. We have not shown that networks overfit
# for the same reason.

# %% [markdown]
# **Note.** Much of this was known. [Rice et al. (2020)](https://arxiv.org/abs/2002.11569) showed
# robust overfitting in deep networks, and
# [Donhauser et al. (2021)](https://arxiv.org/abs/2108.02883) in linear models. With no attacker,
# our first approximation is that of
# [Rosset et al. (2004)](https://www.jmlr.org/papers/v5/rosset04a.html). The second is a calculation
# like that of [Vilucchio et al. (2024)](https://arxiv.org/abs/2410.16073). We join the two.

# %% [markdown]
# **What to remember.**
#
# - On independent Gaussian features the whole training curve can be predicted. That is derived and
#   tested here, and not proved.
# - Accuracy falls because the last examples to be fitted lie near the teacher's boundary, and CD
#   fits them by adding useless features.
# - CD's threshold starts high and falls, so if few features matter it passes a good value. GD's
#   starts at $\varepsilon$, which is too low.
# - So if training and testing use the same radius, stopping early does not remove the price. Here
#   most of that price is present with no attacker.

# %% [markdown]
# ## Exercises

# %% [markdown]
# <a id="ex-first-steps"></a>
# **Exercise (the first steps, at a given norm).** The case by hand gave CD's weights at a given
# threshold. Fill in `early_weights`, which returns $\operatorname{soft}(\bar z, \lambda)$ with the
# $\lambda$ that gives it the $\ell_1$ norm `stop`. Up to what norm does it follow the real CD?


# %% tags=["stub"]
def early_weights(mean, stop):
    """The soft-thresholded mean whose ℓ1 norm is `stop`, for a stop below that of the mean."""
    raise NotImplementedError


# %% tags=["check", "hide-input"]
def check_early_weights():
    small = np.array([3.0, -2.0, 0.5])
    first = early_weights(small, 0.5)
    assert np.shape(first) == (3,), "it should return one weight for each feature."
    assert np.isclose(abs(first).sum(), 0.5, atol=1e-3), "the ℓ1 norm should equal `stop`."
    assert np.allclose(first, [0.5, 0, 0], atol=1e-3), "at first only the largest entry moves."
    second = early_weights(small, 2)
    assert second[1] < 0, "a weight has the sign of its entry of the mean."
    assert np.allclose(second, [1.5, -0.5, 0], atol=1e-3), "every kept entry loses the same λ."


check_answer(check_early_weights)

# %% [markdown]
# **Solution.** The norm falls steadily as $\lambda$ rises, so a root finder gives $\lambda$. The
# formula follows CD at the first few stops, while the shares of the loss are nearly equal. Later it
# drifts away, because it still averages all the examples while CD concentrates on the hard ones.


# %% tags=["solution"]
def early_weights(mean, stop):
    def excess_norm(level):
        return abs(soft(mean, level)).sum() - stop

    threshold = brentq(excess_norm, 0, abs(mean).max())
    return soft(mean, threshold)


check_answer(check_early_weights)
X, y, _ = samples[0]
for stop, real in zip(stops[:6], weights[0.5, "CD", 0], strict=False):
    w = early_weights(y @ X / m, stop)
    cosine = w @ real / np.linalg.norm(w) / np.linalg.norm(real)
    print(f"norm {stop:g}: the cosine with CD's weights is {cosine:.2f}")

# %% [markdown]
# <a id="ex-training-accuracy"></a>
# **Exercise (predicting the training accuracy).** A training example has the score $S + v$, with
# $v$ from (11.3). It withstands the attack if that exceeds $t = \varepsilon\|\hat w\|_1$. Show that
# this happens exactly when $S$ exceeds some level, and fill in `least_score`, which returns that
# level. You will not need $\Omega$.

# %% [markdown]
# **Hint.** The proof of the lemma has an equation that gives $v$ from $S + v$.


# %% tags=["stub"]
def least_score(t, kappa, beta):
    """The held-out score S for which the training score S + v is exactly t."""
    raise NotImplementedError


# %% tags=["check", "hide-input"]
def check_least_score():
    for t, kappa, beta in [(0.3, 0.5, 2.0), (1.0, -0.4, 0.7), (0.1, 0.2, 15.0)]:
        S = least_score(t, kappa, beta)
        assert t > S, "v is positive, so the level lies below t."
        trained = S + wrightomega(beta * (kappa - S)) / beta
        assert np.isclose(trained, t, atol=1e-4), f"that gives S + v = {trained:.3f}, not {t}."


check_answer(check_least_score)

# %% [markdown]
# **Solution.** Write $s = S + v$. The proof has $\beta v = e^{\beta(\kappa - s)}$, so
# $S = s - e^{\beta(\kappa - s)}/\beta$. That rises with $s$, and so $s > t$ exactly when $S$
# exceeds its value at $s = t$. Late in training $\kappa > t$ and $\beta$ is large, so the level
# runs off to $-\infty$, and every example is fitted.


# %% tags=["solution"]
def least_score(t, kappa, beta):
    return t - np.exp(beta * (kappa - t)) / beta


check_answer(check_least_score)
for stop, found in on_grid.items():
    level = least_score(found["penalty"], found["kappa"], found["beta"])
    expected = share_above(level, found["angle"])
    measured = curves[0.5, "CD"].train[stop]
    print(f"norm {stop}: CD's training accuracy is {measured:.0f}%, and we predict {expected:.0f}%")

# %% [markdown]
# <a id="ex-stop-without-attacker"></a>
# **Exercise (who needs the attacker?).** Show that the best $w$ of a given $\ell_1$ norm does not
# depend on $\varepsilon$. So CD could train with no attacker, and use one only to choose where to
# stop. Fill in `best_stop`, and try that with a fifth of the examples held out. Does it work for
# GD?

# %% [markdown]
# **Hint.** What does the attacker add to $\log L$, on the sphere $\|w\|_1 = R$?


# %% tags=["stub"]
def best_stop(path, X, y, eps):
    """The index of the first row of `path` that has the best robust accuracy."""
    raise NotImplementedError


# %% tags=["check", "hide-input"]
def check_best_stop():
    inputs = np.array([[2.0, 0.0], [-0.7, 0.0], [-0.1, 0.5]])
    labels = np.array([1, -1, 1])
    path = np.array([[0.0, -1.0], [1.0, 1.0], [2.0, 0.0], [4.0, 0.0]])
    assert best_stop(path, inputs, labels, 0) == 1, "with no attack, row 1 gets all three right."
    chosen = best_stop(path, inputs, labels, 0.4)
    assert chosen != 1, "count the examples that withstand the attack, which subtracts ε‖w‖₁."
    assert chosen == 2, "of the rows that tie, return the first."


check_answer(check_best_stop)

# %% [markdown]
# **Solution.** The attacker adds $\varepsilon\|w\|_1 = \varepsilon R$ to $\log L$, which is the
# same for every $w$ on the sphere. So the best $w$ stays the same, and CD stays near it. For GD the
# sphere is Euclidean, and only the attacker's $\ell_1$ norm sets weights to zero. Without it GD
# keeps every feature, wherever it stops.


# %% tags=["solution"]
def best_stop(path, X, y, eps):
    return np.argmax([rb.robust_accuracy(w, X, y, eps=eps) for w in path])


check_answer(check_best_stop)
X, y, _ = samples[0]
eps = largest[0] / 2
held = np.arange(m) % 5 == 0
for name, r in NORM_OF.items():
    for trained, radius_in_training in {"with": eps, "without": 0}.items():
        path = train(X[~held], y[~held], radius_in_training, r, stops)
        w = path[best_stop(path, X[held], y[held], eps)]
        robust = rb.gaussian_robust_accuracy(w, teacher, eps=eps)
        print(f"{name}, trained {trained} the attacker: robust accuracy {robust:.0%}")
