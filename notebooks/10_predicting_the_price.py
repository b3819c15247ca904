# ---
# jupyter:
#   jupytext:
#     cell_metadata_filter: tags,-all
#     formats: ipynb,py:percent
#     notebook_metadata_filter: -kernelspec,-jupytext.text_representation
# ---

# %% [markdown]
# # Predicting the price
#
# When an attacker perturbs the inputs, gradient descent (GD) can end up much less accurate than
# coordinate descent (CD), which changes one weight at a time. Each prefers different classifiers
# among those that fit, so the gap is called the *price of implicit bias*. For independent Gaussian
# features we can compute it without training, by a derivation that we test but do not prove. Both
# optimizers drop the features that look weakest, but GD drops too few.

# %% [markdown]
# **In this chapter.**
#
# - **It answers:** how large the price is, why it arises, and whether real data show it. This goes
#   beyond “the paper”, by [Tsilivis et al. (2024)](https://arxiv.org/abs/2406.04981).
# - **It assumes:** [chapter 6](06_price_of_implicit_bias.ipynb), which measures the price. On a
#   first reading, skim steps 1 to 3.
# - **It takes:** about 45 minutes, without the exercises.

# %% tags=["parameters"]
d = 512  # features in the examples that this page computes
seeds = 10  # training sets behind each of their means

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.optimize import brentq, minimize
from scipy.special import ndtr, ndtri

import robustbias as rb
from robustbias import datasets, theory
from robustbias.intervals import Estimate, estimate, paired_difference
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
    say,
    show,
    slider_figure,
    stored,
    table,
    use_style,
    with_controls,
    written_for,
)
from studies import limits, refund
from studies.price import RADII

check_parameters(d=(d, 256, 2048), seeds=(seeds, 3, 100))
written_for(globals(), d=512, seeds=10)
use_style()
NAMES = {2: "GD", 1: "CD"}

# %% [markdown]
# ## The problem
#
# We have $m$ examples $x_i$, each with $d$ independent standard normal features. Their labels
# $y_i = \pm1$ come from a linear classifier $w^\star$ of unit length, the *teacher*. It is *dense*
# if it uses every feature, and *sparse* if it uses only a few. Weights $w$ give an example the
# *score* $\langle w, z_i\rangle$, where $z_i = y_i x_i$, and a positive score is a correct answer.
#
# An attacker may move each input by up to the *radius* $\varepsilon$ in the $\ell_p$ norm. The
# worst move subtracts $\varepsilon\|w\|_{p^*}$ from the score, where $\ell_{p^*}$ is the *dual
# norm*: $1/p + 1/p^* = 1$. Unless we say otherwise the attack is $\ell_\infty$, so it subtracts
# $\varepsilon\|w\|_1$. *Robust accuracy* is the share of new examples whose score stays positive,
# and *clean accuracy* is the same with no attack.
#
# We train and test against the same attacker. Its radius is below $\varepsilon^\star$, the largest
# radius at which some $w$ gets every training example right. The direction of $w$ then converges to
# the optimizer's *limit*. By [chapter 4](04_steepest_descent.ipynb), the limit maximizes the
# *robust margin*: the smallest attacked training score divided by $\|w\|_r$, with $r = 2$ for GD
# and $r = 1$ for CD. So we can solve for it exactly.
#
# ## A case by hand: very few examples
#
# Split each example into its part along the teacher, and the rest:
#
# $$
# z_i = g_i\, w^\star + \text{noise}, \qquad g_i = |\langle w^\star, x_i\rangle|. \tag{10.1}
# $$
#
# Multiplying by the label has made $g_i$ positive, with mean $\sqrt{2/\pi}$. The noise is still
# standard normal in the other $d - 1$ directions.
#
# Now let $m$ be far below $d$. The examples are then almost orthogonal and almost equally long. By
# symmetry they all count equally, so with no attack GD's limit points along their mean $\bar z$.
# Write $T_j = \sqrt{d}\, w^\star_j$ for the teacher's entries, scaled to a mean square of 1. By
# (10.1),
#
# $$
# \bar z_j \approx \sqrt{\frac{2}{\pi d}}\; T_j + \frac{1}{\sqrt{m}}\, H_j,
# $$
#
# where $H_j$ is standard normal. So the mean is a *noisy copy* of the teacher. Up to scale its
# entries are $T_j\cos\varphi + H_j\sin\varphi$, where $\tan\varphi = \sqrt{\pi d / 2m}$. With
# $d = 8m$, the angle $\varphi$ to the teacher is 74°.
#
# Now add the attacker. A unit of weight on feature $j$ raises the mean score by $|\bar z_j|$, and
# the attack takes $\varepsilon$ of that back. The unit vector with the best mean score is
# proportional to what is left: $\bar z$ with each entry moved towards zero by $\varepsilon$. This
# is called *soft-thresholding*:
#
# $$
# \operatorname{soft}(u, \tau) = \operatorname{sgn}(u)\,(|u| - \tau)_+,
# $$
#
# where $(a)_+ = \max(a, 0)$. We compare it with GD's exact limit.


# %%
def soft(u, tau):
    return np.sign(u) * np.maximum(abs(u) - tau, 0)


m = d // 8
X, y, teacher = datasets.teacher_student(m, d)
largest = rb.largest_eps(X, y)
for eps in (0, largest / 2):
    by_hand = rb.gaussian_robust_accuracy(soft(y @ X / m, eps), teacher, eps=eps)
    exact = rb.gaussian_robust_accuracy(rb.max_margin(X, y, eps=eps).w, teacher, eps=eps)
    print(f"ε = {eps:.2f}: robust accuracy {by_hand:.0%} by hand, {exact:.0%} for GD's limit")

# %% [markdown]
# The two are close. (Under attack, accuracy can be far below 50%.) But the mean counts all examples
# equally, which fails for larger $m$. It also fails for CD, which would use only the largest entry
# of $\bar z$. Examples with low scores must count for more.
#
# ## From a matrix to three numbers
#
# We reduce the weights to an angle, a threshold and a cap. This is not a proof: it borrows one
# theorem, and it replaces sums by their expectations, which is safe only when $m$ and $d$ are both
# large.
#
# ### Step 1: a game
#
# The smallest score is also the smallest weighted average of the scores. So the largest robust
# margin is the value of a game. We choose $w$, and an opponent (who is not the attacker) chooses
# shares $q$ for the examples, from the set $\Delta$ of non-negative vectors that sum to one. With
# the $z_i$ as the rows of $Z$,
#
# $$
# \gamma_r^\star = \max_{\|w\|_r \le 1}\ \min_{q \in \Delta}\
# q^\top Z w - \varepsilon\|w\|_{p^*}.
# $$
#
# Let $w_\perp$ be the part of $w$ that is orthogonal to the teacher. By (10.1),
#
# $$
# q^\top Z w = \langle w, w^\star\rangle \langle q, g\rangle + q^\top N w_\perp,
# $$
#
# where $N$ is an $m \times d$ matrix of independent standard normals. The last term is hard,
# because it ties every example to every feature.
#
# ### Step 2: Gordon's theorem removes the matrix
#
# Because our game is concave in $w$ and convex in $q$, the matrix can be replaced by two standard
# normal vectors, $\xi$ with an entry for each example and $H$ with one for each feature:
#
# $$
# q^\top N w_\perp \quad\longrightarrow\quad
# \|w_\perp\|_2 \langle q, \xi\rangle + \|q\|_2 \langle H, w_\perp\rangle.
# $$
#
# In high dimensions the new game has nearly the same value, and its solution has nearly the same
# distribution. This is Gordon's min–max theorem, in the convex form of
# [Thrampoulidis et al. (2014)](https://arxiv.org/abs/1408.4837). The first term is the noise that
# any fixed $w$ meets. The second measures overfitting: $H$ is the direction in which this sample's
# noise happens to point, and $w$ raises its training scores by leaning that way.
#
# ### Step 3: the opponent's best response
#
# Scale $w$ to unit Euclidean length, and let $\psi$ be its angle to the teacher. The teacher is
# only one direction among $d$, so we write $\langle H, w\rangle$ for $\langle H, w_\perp\rangle$.
# The opponent now minimizes
#
# $$
# \textstyle\sum_i q_i S_i + \|q\|_2 \langle H, w\rangle, \qquad
# S_i = g_i\cos\psi + \xi_i\sin\psi.
# $$
#
# The $S_i$ are distributed like
# [the scores of new examples](06_price_of_implicit_bias.ipynb#cell-id=prop-gaussian-accuracy).

# %% [markdown]
# <a id="lem-shortfall"></a>
# **Lemma (the opponent's best response).** For any scores $S$ and any $\omega > 0$, the minimum of
# $\langle q, S\rangle + \omega\|q\|_2$ over $q \in \Delta$ is the number $\kappa$ for which
# $\|(\kappa - S)_+\|_2 = \omega$.

# %% [markdown]
# **Proof.** The norm of $(\kappa - S)_+$ rises from 0 without bound as $\kappa$ passes the least
# score, so there is one such $\kappa$. Each $S_i$ is at least $\kappa - (\kappa - S_i)_+$. Average
# this with the shares $q$, and use Cauchy–Schwarz:
#
# $$
# \langle q, S\rangle \ge \kappa - \langle q, (\kappa - S)_+\rangle \ge \kappa - \omega\|q\|_2.
# $$
#
# Both steps are equalities when $q$ is proportional to $(\kappa - S)_+$.

# %% [markdown]
# Take $\omega = \langle H, w\rangle$, which is positive because $w$ leans towards $H$. Then
# $\kappa$ is the smallest training score of $w$, before the attack. Read $S_i$ as the score that
# example $i$ would have had if held out. Overfitting adds $(\kappa - S_i)_+$ to it, and $\omega$
# sets the norm of these additions. With an expectation in place of the sum over examples,
#
# $$
# \sqrt{m\, \mathbb{E}(\kappa - S)_+^2} = \langle H, w\rangle. \tag{10.2}
# $$
#
# ### Step 4: the best weights
#
# Now let $w$ have any length. Then $\kappa$ depends on $w$ only through
# $\langle w, w^\star\rangle$, $\langle w, H\rangle$ and that length. The first two raise it and the
# last lowers it, so its gradient has the form $aT + cH - bw$, with $a, b, c > 0$. No $w$ has a
# margin above $\gamma_r^\star$, so $\kappa$ never exceeds the *penalty*
# $\varepsilon\|w\|_{p^*} + \gamma_r^\star\|w\|_r$. At the best $w$ the two touch, so their
# gradients are equal.
#
# The gradient of an $\ell_2$ norm is a multiple of $w$, so it only changes $b$. The $\ell_1$ norms
# add up to some $\lambda\|w\|_1$, whose gradient has the entries $\lambda \operatorname{sgn} w_j$,
# or anything within $\pm\lambda$ where $w_j = 0$. Solving for each weight gives
#
# $$
# b\, w_j = \operatorname{soft}(aT_j + cH_j,\ \lambda). \tag{10.3}
# $$
#
# An $\ell_\infty$ norm pushes down only the largest entries, until they tie at a common level.
# Dividing by $\sqrt{a^2 + c^2}$ leaves three unknowns: an angle $\varphi$, a threshold $\tau$ (the
# rescaled $\lambda$), and that level $M$.

# %% [markdown]
# <a id="def-prediction"></a>
# **Definition (the prediction).** Let $p$ and $r$ each be 1, 2 or $\infty$. (An optimizer with
# $r = \infty$ follows the gradient's signs.) Let $T$ be an entry of the scaled teacher, picked at
# random, and $H$ a standard normal. For an angle $\varphi$, a threshold $\tau$ and a cap $M$, let
# the entries of $w$ be distributed as
#
# $$
# W = \operatorname{clip}\bigl(\operatorname{soft}(T\cos\varphi + H\sin\varphi,\ \tau),\,
# \pm M\bigr). \tag{10.4}
# $$
#
# Clipping moves a value outside $[-M, M]$ to the nearer end. Here $\tau = 0$ unless $r$ or $p^*$ is
# 1, and $M = \infty$ unless $r$ or $p^*$ is $\infty$. With $s^2 = \mathbb{E}W^2$, and $w$ scaled
# to unit Euclidean length,
#
# $$
# \begin{aligned}
# \cos\psi &= \mathbb{E}[WT]/s, & \langle H, w\rangle &= \sqrt{d}\ \mathbb{E}[WH]/s, \\
# \|w\|_1 &= \sqrt{d}\ \mathbb{E}|W|/s, & \|w\|_\infty &= M/(s\sqrt{d}),
# \end{aligned}
# $$
#
# and $\kappa$ follows from (10.2). The *predicted limit* has the $\varphi$, $\tau$ and $M$ that
# maximize $(\kappa - \varepsilon\|w\|_{p^*})/\|w\|_r$. At $\varepsilon = 0$ and $r = p^*$, that
# maximum is the predicted $\varepsilon^\star$, the radius at which the attack cancels $\kappa$.

# %% [markdown]
# Both angles are to the teacher: $\varphi$ before thresholding, and $\psi$ after. The predicted
# robust accuracy is the chance that $S$ exceeds $\varepsilon\|w\|_{p^*}$. Here is the whole
# calculation in NumPy, for a teacher with Gaussian entries and an $\ell_\infty$ attack, where GD
# and CD need no cap. Each expectation is a weighted sum over a grid.

# %%
line = np.linspace(-5, 5, 100)
density = np.exp(-(line**2) / 2) / np.exp(-(line**2) / 2).sum()
T, H = np.meshgrid(line, line)  # two independent normals for the features
G1, G2 = np.meshgrid(line, line)  # and two for the examples


def E(values):
    return density @ values @ density


def outcome(phi, tau, eps, r):
    """The robust margin and the robust accuracy of weights distributed as in (10.4)."""
    W = soft(T * np.cos(phi) + H * np.sin(phi), tau)
    W /= np.sqrt(E(W**2))
    psi = np.arccos(E(W * T))
    l1 = np.sqrt(d) * E(abs(W))
    overfitting = np.sqrt(d) * E(W * H)
    S = abs(G1) * np.cos(psi) + G2 * np.sin(psi)
    kappa = brentq(lambda k: m * E(np.maximum(k - S, 0) ** 2) - overfitting**2, -9, 99)
    length = l1 if r == 1 else 1
    return (kappa - eps * l1) / length, E(eps * l1 < S)


def by_grid(eps, r):
    best = minimize(lambda x: -outcome(*x, eps, r)[0], [1, 1], method="Nelder-Mead")
    return outcome(*best.x, eps, r)


grid_largest, _ = by_grid(0, r=1)
print(f"ε*: predicted {grid_largest:.2f}, and {largest:.2f} on our one training set")

# %% [markdown]
# The package's `theory.predict` does the same for any teacher, by solving the conditions of step 4.
# Equal gradients do give the maximum, because $\kappa$, a minimum of linear scores, is concave. We
# compare both versions with the mean robust accuracy of exact limits at $\varepsilon^\star/2$, over
# several *seeds*, each of which draws a new training set.

# %%
normal = ndtri((np.arange(d) + 0.5) / d)  # a teacher with entries spread like a normal sample
radius = theory.predict_largest_eps(normal, m=m) / 2


def solve(m, eps, r):
    """The robust accuracy of the exact limit, on each of several training sets."""
    accuracies = []
    for seed in range(seeds):
        X, y, target = datasets.teacher_student(m, d, seed=seed)
        w = rb.max_margin(X, y, eps=eps, r=r).w
        accuracies.append(rb.gaussian_robust_accuracy(w, target, eps=eps))
    return np.array(accuracies)


for r, name in NAMES.items():
    _, plain = by_grid(radius, r)
    fast = theory.predict(normal, m=m, eps=radius, r=r).robust_accuracy
    solved = solve(m, radius, r).mean()
    print(f"{name}: our grid {plain:.0%}, theory.predict {fast:.0%}, exact limits {solved:.0%}")

# %% [markdown]
# **Note.** The method is standard. [Liang and Sur (2022)](https://arxiv.org/abs/2002.01586) prove
# such formulas for the largest $\ell_1$ margin with no attacker, and
# [Vilucchio et al. (2024)](https://arxiv.org/abs/2410.16073) for robust training with an explicit
# penalty. [The page about sources](../book/reading.md) has more.

# %% [markdown]
# ## Is it right?
#
# We fixed [a tolerance](../book/protocols.md#predicting-the-price), and then repeated the paper's
# comparison of GD and CD (its Figure 1) on new seeds. The prediction has no constant to fit. A
# *setting* is one number of examples, one radius and one optimizer, and we report the worst. Errors
# are in percentage points, and brackets hold a 95% confidence interval over the seeds.


# %%
def compared(run):
    """A stored run of exact limits, with each one's distance from its prediction in points."""
    rows = limits.with_predictions(run.rows)
    return rows.assign(error=100 * (rows.robust_accuracy - rows.predicted_robust_accuracy))


def eps_errors(rows, by):
    """How far the predicted ε* is above the mean of the solved ones, as a share of that mean."""
    means = rows.groupby(by, sort=False)[["predicted_largest_eps", "largest_eps"]].mean()
    return means.predicted_largest_eps / means.largest_eps - 1


figure_one = stored("limits")
checked = compared(figure_one)
errors = [estimate(setting.error) for _, setting in checked.groupby(limits.CELL)]
worst = max(errors, key=lambda error: abs(error.mean))
worst_eps = abs(eps_errors(checked, "m")).max()
controls = [holds(worst_eps <= 0.05), *map(judge_alike, errors)]
predicted_verdict = with_controls(holds(abs(worst.mean) <= 1.5), *controls)
print(f"exact minus predicted accuracy, in the worst of {len(errors)} settings:")
print(f"  {worst:.1f} points (tolerance 1.5)")
print(f"the worst error in ε*: {worst_eps:.1%} (tolerance 5%)")
print("verdict:", in_words(predicted_verdict, own=True))

# %% [markdown]
# The table has the predicted robust accuracy at $\varepsilon^\star/2$, in per cent.

# %%
paper_teacher = limits.make_teacher("normal", 512)
smooth = []
for size in np.geomspace(checked.m.min(), checked.m.max(), 9).round().astype(int):
    star = theory.predict_largest_eps(paper_teacher, m=size)
    for fraction in RADII:
        row = {"fraction": fraction, "m": size}
        for r, name in NAMES.items():
            found = theory.predict(paper_teacher, m=size, eps=fraction * star, r=r)
            row[name] = 100 * found.robust_accuracy
        smooth.append(row)
smooth = pd.DataFrame(smooth).set_index("fraction")
table(smooth.loc[0.5].iloc[[0, -1]])

# %% [markdown]
# <a id="fig-predicted-curves"></a>

# %% tags=["hide-input"]
fig, axes = plt.subplots(1, 3, figsize=(7.2, 3), sharey=True)
ticks = sorted(set(checked.m))
for ax, (share, title) in zip(axes, RADII.items(), strict=True):
    lines = smooth.loc[share].set_index("m")
    for norm, who in NAMES.items():
        look = OPTIMIZERS[who]
        ax.plot(lines[who], label=f"{who}, predicted", **look | {"marker": ""})
        panel = checked[(checked.eps_fraction == share) & (checked.r == norm)]
        dots = 100 * panel.groupby("m").robust_accuracy.mean()
        ax.plot(dots, label=f"{who}, exact limit", **look | {"linestyle": ""})
    ax.set_xscale("log", base=2)
    ax.set(title=title, xticks=ticks, xticklabels=ticks, xlabel="training examples, m")
axes[0].set(ylabel="robust test accuracy (%)", ylim=(0, 90))
fig.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
show(
    fig,
    "predicted-curves",
    alt="""Three panels of robust accuracy against the number of examples, one for each radius. In
    all of them the markers of the exact limits lie on the predicted curves.""",
    caption=f"""The experiment of the paper's Figure 1 can be predicted without training. The
    curves are the predicted robust accuracy of gradient descent (GD) and coordinate descent (CD),
    trained and tested at the radius above each panel. The markers are means over
    {figure_one.record["seeds"]} training sets, and no 95% interval reaches more than
    {max(e.high - e.mean for e in errors):.1f} percentage points from its marker.""",
    made_by=figure_one.command,
)

# %% tags=["hide-input"]
claim(
    "price-predicted",
    title="With Gaussian inputs and correct labels, the final accuracy can be predicted",
    result=f"""given the distribution of the true weights, a derived but unproved formula is at
    worst {worst:.1f} points off, over {len(errors)} settings""",
    statement="""Suppose that there are many independent standard normal features, the labels are
    correct, and we know how the true weights are distributed. Then the mean robust accuracy at
    which gradient descent and coordinate descent end can be predicted to within 1.5 percentage
    points, with no data and no training. The prediction is derived, and not proved.""",
    source="this book, on the setting of the paper's Fig. 1",
    paper="the paper measures these accuracies, and does not predict them.",
    measured=f"""in the worst of {len(errors)} settings, exact minus predicted accuracy is
    {worst:.1f} points. The predicted ε* is within {worst_eps:.1%} at every m.""",
    rule="""Supported if the mean in every setting is within 1.5 points of its prediction. As
    controls, ε* must be within 5%, and no setting's interval may lie wholly over 3 points away.""",
    verdict=predicted_verdict,
    expected="reproduced",
    interval=worst.interval,
    within=1.5,
    scale="paper",
    kind="experiment",
    own=True,
    seeds=figure_one.record["seeds"],
    runs=[figure_one],
)

# %% [markdown]
# The prediction holds for other teachers and norms too. Each row below is another distribution of
# the teacher's entries, tried at $\varepsilon^\star/2$ with all nine pairs of $p$ and $r$. We show
# the largest error. A flat teacher has entries $\pm1$, the power law's $j$-th entry is
# $1/\sqrt{j}$, Laplace entries have exponential tails, and a $k$-sparse teacher has $k$ non-zero
# entries.

# %%
nine = stored("limits-pairs")
largest_errors = []
for (kind, size, width), rows in compared(nine).groupby(["teacher", "m", "d"], sort=False):
    means = rows.groupby(["p", "r"]).mean(numeric_only=True)
    row = {"teacher, m×d": f"{kind}, {size}×{width}"}
    row["error in robust accuracy (points)"] = abs(means.error).max()
    row["error in ε* (%)"] = 100 * abs(eps_errors(rows, "p")).max()
    largest_errors.append(row)
table(pd.DataFrame(largest_errors))
say(f"*Stored:* `{nine.command}`")

# %% [markdown]
# ### Where it fails
#
# We assumed a large $d$, a teacher with many entries, and independent Gaussian features. We break
# each in turn, at $\varepsilon^\star/2$. The table has exact minus predicted robust accuracy, in
# points. The last column shows how CD's accuracy varies between training sets.

# %%
failures = stored("limits-failures")
INPUTS = {"signs": "inputs ±1", "correlated": "correlated inputs", "sparse": "sparse inputs"}
misses = []
for (kind, inputs, width, size), rows in compared(failures).groupby(limits.CELL[:4], sort=False):
    if kind != "normal":
        change = f"{kind} teacher"
    elif inputs != "Gaussian":
        change = INPUTS[inputs]
    else:
        change = "as assumed" if width == 256 else "small d"
    row = {"case, m×d": f"{change}, {size}×{width}"}
    for r, name in NAMES.items():
        row[f"error for {name}"] = f"{estimate(rows.error[rows.r == r]):.1f}"
    row["CD's standard deviation"] = rows.error[rows.r == 1].std()
    misses.append(row)
table(pd.DataFrame(misses))
say(f"*Stored:* `{failures.command}`")

# %% [markdown]
# With a small $d$, or a teacher with only one or four non-zero entries, the mean is still predicted
# fairly well. But with few examples, single training sets then scatter more widely around it.
# A correlation of ½ between every two features makes the prediction plainly wrong, and for CD so do
# sparse inputs, which have about four non-zero features each. So do not trust it on real data.
#
# ## What the three numbers explain
#
# ### GD prunes too, but too little
#
# To *prune* is to set weights to zero. By (10.4), both GD and CD prune under an $\ell_\infty$
# attack. Let us count their zeros, at $m = d/2$ and $\varepsilon^\star/2$.


# %%
def draw_weights(teacher, found, draws, seed=0):
    """Random vectors of unit length, distributed as in (10.4), one in each row."""
    T = teacher / np.sqrt(np.mean(teacher**2))
    H = np.random.default_rng(seed).standard_normal((draws, len(T)))
    W = soft(found.signal * T + np.sqrt(1 - found.signal**2) * H, found.threshold)
    return W / np.linalg.norm(W, axis=1, keepdims=True)


def real_and_predicted(m, fraction, r):
    """One training set's limit, at unit length, and the prediction for its teacher."""
    X, y, teacher = datasets.teacher_student(m, d)
    w = rb.max_margin(X, y, eps=fraction * rb.largest_eps(X, y), r=r).w
    eps = fraction * theory.predict_largest_eps(teacher, m=m)
    return w / np.linalg.norm(w), theory.predict(teacher, m=m, eps=eps, r=r)


clouds = {name: real_and_predicted(d // 2, 0.5, r) for r, name in NAMES.items()}
for name, (w, found) in clouds.items():
    real_zeros = np.mean(abs(w) < 1e-6)
    drawn_zeros = np.mean(draw_weights(teacher, found, 100) == 0)
    print(f"{name} sets {real_zeros:.0%} of its weights to zero; predicted, {drawn_zeros:.0%}")

# %% tags=["hide-input"]
fig, axes = plt.subplots(1, 2, figsize=(7.2, 3.2), sharey=True)
entries = teacher / np.sqrt(np.mean(teacher**2))
across = np.linspace(entries.min(), entries.max(), 200)
for ax, (who, (learned, guess)) in zip(axes, clouds.items(), strict=True):
    noise = np.sqrt(1 - guess.signal**2)
    scale = np.sqrt(d * E(soft(guess.signal * T + noise * H, guess.threshold) ** 2))
    levels = ndtri([[0.05], [0.5], [0.95]])
    low, middle, high = soft(guess.signal * across + noise * levels, guess.threshold) / scale
    ax.fill_between(across, low, high, color=GREY, alpha=0.15, lw=0, label="predicted, 5–95%")
    ax.plot(across, middle, color="black", label="predicted median", zorder=3)
    ax.plot(entries, learned, **OPTIMIZERS[who] | {"linestyle": "", "markersize": 2})
    ax.set(title=who, xlabel="the teacher's entry, $T_j$")
axes[0].set_ylabel("the learned weight, $w_j$")
axes[0].legend(loc="upper left")
show(
    fig,
    "predicted-weights",
    alt="""Two clouds of learned weights against the teacher's. Each rises to the right, has many
    points exactly at zero, and fills a predicted band. CD has more zeros.""",
    caption=rf"""Gradient descent (GD) and coordinate descent (CD) both learn a noisy copy of the
    true weights, and set the copy's small entries to zero. CD sets more of them to zero. The noise
    is so strong that some large true weights are lost too. Each dot is one weight, learned from
    {d // 2} examples at the radius $\varepsilon^\star/2$.""",
)

# %% [markdown]
# The threshold $\lambda$ is the coefficient of $\|w\|_1$ in step 4's penalty,
# $\varepsilon\|w\|_1 + \gamma_r^\star\|w\|_r$. For GD that is $\varepsilon$. For CD, $r = 1$ and
# [its margin](04_steepest_descent.ipynb#cell-id=cor-dual-norm) is
# $\gamma_1^\star = \varepsilon^\star - \varepsilon$, so $\lambda = \varepsilon^\star$.
#
# **GD prunes for the attack that it faces. CD prunes for the strongest attack that the training set
# could bear.** So GD keeps more weights, which raises $\|w\|_1$ and lets the attack subtract more.
# The table gives the thresholds as $\tau$, in standard deviations of the noisy copy, at $m = d/8$.

# %%
radii = (0, 0.1, 0.25, 0.4, 0.5, 0.6, 0.75, 0.9, 0.99)
ranks = np.unique(np.geomspace(1, d, 60).round().astype(int))
profiles = {}
thresholds = pd.DataFrame({"ε/ε*": radii}, index=radii)
for fraction in radii:
    for r, name in NAMES.items():
        w, found = real_and_predicted(m, fraction, r)
        real_sizes = np.sort(abs(w))[-ranks]
        drawn_sizes = np.sort(abs(draw_weights(teacher, found, 100))).mean(axis=0)[-ranks]
        profiles[fraction, name] = real_sizes, drawn_sizes, found
        thresholds.loc[fraction, f"{name}'s threshold τ"] = found.threshold
table(thresholds.loc[[0, 0.25, 0.5, 0.75, 0.99]], digits=2)

# %% tags=["hide-input"]
frames = {}
fig, ax = plt.subplots(figsize=(7.2, 3.2))
for (share, who), (dots, lines, guess) in profiles.items():
    look = OPTIMIZERS[who]
    label = f"{who}, predicted: τ = {guess.threshold:.2f}, {guess.robust_accuracy:.0%} robust"
    traces = frames.setdefault(f"{share:g}", [])
    traces.append(curve(ranks, lines, look=look | {"marker": ""}, name=label))
    traces.append(curve(ranks, dots, look=look, mode="markers", name=f"{who}, exact limit"))
    if share == 0.5:
        ax.plot(ranks, lines, label=label, **look | {"marker": ""})
        ax.plot(ranks, dots, label=f"{who}, exact limit", **look | {"linestyle": ""})
top = 1.1 * max(max(trace["y"]) for traces in frames.values() for trace in traces)
ax.set(xscale="log", xlabel="features, largest weight first", ylabel="size of the weight")
ax.legend()
xaxis = {"type": "log", "dtick": 1, "title": {"text": ax.get_xlabel(), "standoff": 4}}
yaxis = {"range": [-0.01, top], "title": ax.get_ylabel()}
interactive(
    slider_figure(frames, prefix="ε / ε* = ", start="0.5", xaxis=xaxis, yaxis=yaxis),
    "predicted-threshold",
    still=fig,
    alt="""The sizes of the weights in falling order, for GD and CD, with markers for one training
    set on the predicted curves. GD's curve is lower and reaches zero later.""",
    caption=f"""Drag the radius up, and watch the weights of gradient descent (GD) turn into those
    of coordinate descent (CD), which do not move. The lines are predicted, and the markers are
    learned from one training set of {m} examples. Both vectors have unit Euclidean length.""",
)

# %% [markdown]
# ### A map of the price
#
# For a given distribution of the teacher's entries, the predicted accuracy depends only on the
# ratios $m/d$ and $\varepsilon/\varepsilon^\star$. So one map covers problems of every size. We
# also mark where a *constant guess* does better than both optimizers. A classifier that always
# gives the same answer cannot be attacked, and is right half of the time.

# %%
ratios = np.geomspace(1 / 32, 2, 9)
fractions = np.array([0, 0.1, 0.2, 0.3, 0.45, 0.6, 0.75, 0.9, 0.995])


def accuracy_map(teacher, r):
    """Predicted robust accuracy in per cent: a row for each radius, and a column for each size."""
    columns = []
    for size in np.round(ratios * d):
        star = theory.predict_largest_eps(teacher, m=size)
        column = [theory.predict(teacher, m=size, eps=eps, r=r) for eps in fractions * star]
        columns.append([100 * found.robust_accuracy for found in column])
    return np.transpose(columns)


one_in_32 = np.where(np.arange(d) < d / 32, 1.0, 0.0)
teachers = {"dense teacher": normal, "one entry in 32 is non-zero": one_in_32}
price, better = {}, {}
for kind, target in teachers.items():
    gd = accuracy_map(target, r=2)
    cd = accuracy_map(target, r=1)
    price[kind] = cd - gd
    better[kind] = np.maximum(gd, cd)
    print(f"{kind}: CD leads by up to {price[kind].max():.0f} points")

# %% [markdown]
# <a id="fig-predicted-map"></a>

# %% tags=["hide-input"]
fig, axes = plt.subplots(1, 2, figsize=(7.2, 3.5), sharey=True)
plane = ratios, fractions
for ax, title in zip(axes, teachers, strict=True):
    filled = ax.contourf(*plane, price[title], range(-36, 37, 4), cmap="RdBu_r", extend="max")
    ax.contour(*plane, price[title], [0], colors=GREY, linestyles=":")
    hatched = ax.contourf(*plane, better[title], [0, 50], colors="none", hatches=["/"])
    hatched.set(edgecolor=GREY, linewidth=0)
    ax.contour(*plane, better[title], [50], colors="black")
    ax.set_xscale("log", base=2)
    ax.set(xticks=[1 / 32, 1 / 8, 1 / 2, 2], xticklabels=["1/32", "1/8", "1/2", "2"])
    ax.set(title=title, xlabel="examples per feature, m/d")
    ax.grid(False)
axes[0].set_ylabel("radius, ε/ε*")
bar = fig.colorbar(filled, ax=axes, label="CD minus GD (points)", ticks=range(-8, 33, 8))
bar.ax.set_ylim(-8, 36)
show(
    fig,
    "predicted-map",
    alt="""Two contour maps over the number of examples and the radius. CD's advantage is largest
    with few examples and a small radius. A hatched region covers most of that side of each map.""",
    caption="""The price is highest with few examples. The colour is the predicted robust accuracy
    of coordinate descent (CD) minus that of gradient descent (GD), when training and testing use
    the same radius. In the hatched region, left of the solid line, both score under 50%, so always
    giving the same answer beats them. Below the dotted lines GD is a little ahead.""",
)

# %% [markdown]
# With either teacher, the widest gaps lie between two classifiers that both lose to a constant
# guess. With the dense one, CD is better there because it uses fewer features, and not because it
# has learned more. With a sparse teacher, there is a wide region where the price is high and CD's
# classifier is useful, though part of that price needs no attacker.
#
# ### More examples can make CD worse
#
# In [the paper's experiment](#fig-predicted-curves), more examples always help. But its radius is a
# fraction of $\varepsilon^\star$, which shrinks as examples are added. So let us fix the radius, at
# a small value and at a large one, and triple the number of examples.

# %%
sizes = [d * k // 32 for k in range(2, 7)]
fixed_radii = {"small": radius / 12, "large": radius}
expected, measured, changes = {}, {}, {}
print(f"the change in robust accuracy, from m = {sizes[0]} to m = {sizes[-1]}:")
for kind, eps in fixed_radii.items():
    for r, name in NAMES.items():
        predictions = [theory.predict(normal, m=size, eps=eps, r=r) for size in sizes]
        expected[kind, name] = [100 * found.robust_accuracy for found in predictions]
        solves = [100 * solve(size, eps, r) for size in sizes]
        measured[kind, name] = [estimate(accuracies) for accuracies in solves]
        changes[kind, name] = estimate(solves[-1] - solves[0])
        print(f"  {kind} radius, {name}: {changes[kind, name]:.1f} points")

# %% tags=["hide-input"]
fig, axes = plt.subplots(1, 2, figsize=(7.2, 3.1))
for ax, (title, held) in zip(axes, fixed_radii.items(), strict=True):
    for who in NAMES.values():
        look = OPTIMIZERS[who]
        ax.plot(sizes, expected[title, who], label=f"{who}, predicted", **look | {"marker": ""})
        dots = [each.mean for each in measured[title, who]]
        halves = [each.high - each.mean for each in measured[title, who]]
        ax.errorbar(sizes, dots, halves, label=f"{who}, exact limit", **look | {"linestyle": ""})
    ax.set(title=f"a {title} radius, ε = {held:.2g}", xlabel="training examples, m", xticks=sizes)
axes[0].set(ylabel="robust test accuracy (%)")
fig.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
show(
    fig,
    "predicted-more-examples",
    alt="""Robust accuracy against the number of examples. At a small radius it rises for both
    optimizers. At a large one it rises for GD and falls for CD.""",
    caption=f"""At a fixed large radius, more examples help gradient descent (GD) but make
    coordinate descent (CD) worse. Bars are 95% intervals over {seeds} training sets, and the two
    vertical scales differ.""",
)

# %% [markdown]
# CD must fit every example, and to do so it uses
# [nearly one more feature for each](#ex-counting-features). So the *norm ratio* $\|w\|_1/\|w\|_2$,
# which sets how much the attack subtracts, grows like $\sqrt{m}$. The angle to the teacher improves
# only slowly, and at a large radius it cannot make up for that. (There, both optimizers lose to a
# constant guess.)
#
# ## Pruning more
#
# <span id="getting-the-price-back"></span>
# Even CD's threshold may be too low, because its limit has to withstand the attack on every
# training example. What if we give up on some of them? We take GD's limit with no attacker, and
# soft-threshold it afterwards. Five-fold cross-validation chooses how many weights to keep: it
# holds out each fifth of the training set in turn, and measures robust accuracy there. Here is one
# training set, whose teacher uses about 4 features.

# %%
X, y, sparse = datasets.teacher_student(d // 2, d, teacher_sparsity=4)
eps = rb.largest_eps(X, y) / 2
tried = {name: rb.max_margin(X, y, eps=eps, r=r).w for r, name in NAMES.items()}
ordinary = rb.max_margin(X, y).w
tried["pruned"] = refund.prune(ordinary, kept=refund.choose_kept(X, y, eps=eps))
for name, w in tried.items():
    train = np.mean(rb.robust_scores(w, X, y, eps=eps) > 0)
    test = rb.gaussian_robust_accuracy(w, sparse, eps=eps)
    print(f"{name:7}robust on {train:4.0%} of the training set, and {test:.0%} of new examples")

# %% [markdown]
# The stored runs repeat this on 20 seeds, with 512 features. Each entry is the robust accuracy in
# per cent, followed by the clean accuracy in parentheses.

# %%
fresh = stored("refund")
TEACHERS = {512: "dense", 4: "sparse"}
settings = fresh.rows.groupby(["teacher_sparsity", "m", "eps_fraction"], sort=False)
outcomes = []
for (sparsity, size, fraction), rows in settings:
    means = 100 * rows.groupby("learner")[["robust_accuracy", "clean_accuracy"]].mean()
    row = {"teacher": TEACHERS[sparsity], "m": size, "ε/ε*": f"{fraction:g}"}
    for learner, name in {"l2": "GD", "l1": "CD", "pruned": "pruned"}.items():
        robust, clean = means.loc[learner]
        row[name] = f"{robust:.0f} ({clean:.0f})"
    outcomes.append(row)
table(pd.DataFrame(outcomes))

# %% [markdown]
# With a sparse teacher and enough examples, pruning removes features that were only noise, so it
# wins on clean inputs too. With a dense teacher it only moves towards the constant guess, and loses
# clean accuracy. The last row was [named beforehand](../book/protocols.md#getting-the-price-back)
# as the test.

# %%
judged = settings.get_group((4, 256, 0.5))
judged = judged.assign(points=100 * judged.robust_accuracy)
over_cd = paired_difference(judged, "points", "pruned", "l1", by="learner")
over_gd = paired_difference(judged, "points", "pruned", "l2", by="learner")
over_guess = estimate(judged.query("learner == 'pruned'").points - 50)
pruning_verdict = with_controls(judge_lead(over_cd), judge_lead(over_gd), judge_lead(over_guess))
print(f"pruned minus CD's limit: {over_cd:.1f} points")
print(f"pruned minus GD's limit: {over_gd:.1f}")
print(f"pruned minus a constant guess: {over_guess:.1f}")
print("verdict:", in_words(pruning_verdict, own=True))

# %% tags=["hide-input"]
claim(
    "price-refund",
    title="When few features matter, pruning beats robust training run to convergence",
    result=f"it leads coordinate descent by {over_cd:.1f} points",
    statement="""When about 4 of 512 features decide the label, and there are 256 examples, training
    with no attacker and then pruning is more robust than gradient descent (GD) or coordinate
    descent (CD), trained to convergence against the attack that they are tested on.""",
    source="this book",
    paper="the paper does not try pruning.",
    measured=f"""at ε*/2, pruning leads CD by {over_cd:.1f} percentage points, GD by
    {over_gd:.1f} and a constant guess by {over_guess:.1f}.""",
    rule="""Supported if the interval of pruning's advantage over CD starts above 0 and ends at 1
    point or more. As controls, it must beat GD and the constant guess. The setting was picked as a
    favourable one from exploratory runs, and the seeds are fresh.""",
    verdict=pruning_verdict,
    expected="reproduced",
    interval=over_cd.interval,
    scale="paper",
    kind="experiment",
    own=True,
    seeds=fresh.record["seeds"],
    runs=[fresh],
)

# %% [markdown]
# Training to convergence is a weak baseline, however.
# [Chapter 13](13_a_wider_attack.ipynb#cell-id=fig-remedies) compares pruning with the other ways to
# raise the threshold.
#
# ## On real tables
#
# The formula does not carry over to correlated features, but its lesson might: the price should be
# high when columns far outnumber rows, and vanish when rows are plentiful. We try
# [seven public tables](../book/reading.md), two of which (leukaemia and colon) hold thousands of
# gene measurements for a few dozen patients.
#
# As in [chapter 9](09_your_own_data.ipynb), we imitate GD or CD by adding an $\ell_2$ or $\ell_1$
# penalty to the loss. The radius is in standard deviations of each column, and is an eighth of the
# $\ell_\infty$ distance between the two class means. Here is the robust accuracy in per cent, from
# ten-fold cross-validation. The constant guess names the commoner class. “Biopsy images” is chapter
# 9's breast-cancer table.

# %%
public = stored("real-tables")
at_radius = public.rows.query("multiple == 1 and errors == 2").set_index("table")
heads = {"constant": "constant guess", "robust_l2": r"$\ell_2$", "robust_l1": r"$\ell_1$"}
summary = 100 * at_radius[list(heads)].rename(columns=heads)
summary.insert(0, "ε", at_radius.eps.map("{:g}".format))
table(summary.reset_index())

# %% [markdown]
# The advantage of $\ell_1$ on the colon table decides the verdict, by
# [a rule that we fixed beforehand](../book/protocols.md#the-price-on-real-tables). But this is not
# a fresh test: exploratory runs had seen both gene tables, and we cannot draw new patients.


# %%
def l1_advantage(row):
    return Estimate(100 * row.lead, 100 * row.low, 100 * row.high, seeds=1)


advantage = {name: l1_advantage(row) for name, row in at_radius.iterrows()}
real_verdict = with_controls(judge_lead(advantage["colon"]), judge_lead(advantage["leukaemia"]))
for name, points in advantage.items():
    print(f"{name}: ℓ1 minus ℓ2 is {points:.1f} points")
print("verdict:", in_words(real_verdict, own=True))

# %% [markdown]
# <a id="fig-real-tables"></a>

# %% tags=["hide-input"]
narrow = public.rows.query("rows > 10 * columns")
fig, axes = plt.subplots(1, 3, figsize=(7.2, 3.4), sharex=True, sharey=True)
titles = ("no attack", "each data set's radius", "twice that radius")
by_radius = public.rows.query("errors == 2").groupby("multiple")
for ax, title, (_, panel) in zip(axes, titles, by_radius, strict=True):
    shapes = [f"{run.table}, {run.rows} × {run.columns:,}" for run in panel.itertuples()]
    halves = 100 * (panel.high - panel.lead)
    ax.axvline(0, color=GREY, linewidth=0.8)
    ax.errorbar(100 * panel.lead, shapes, xerr=halves, fmt="o", color="black", linewidth=1.2)
    ax.set(title=title)
axes[0].invert_yaxis()
axes[1].set_xlabel(r"robust accuracy of $\ell_1$ minus that of $\ell_2$ (points)")
show(
    fig,
    "real-tables",
    alt="""Three panels of intervals, one interval for each table. Those of the two gene tables are
    very wide, and lean to the right under attack. The others are short. All of them cross zero.""",
    caption=rf"""On seven real tables (rows × columns), we cannot show that an $\ell_1$ penalty is
    more robust than an $\ell_2$ penalty. At our radius (middle) it leads on both gene tables, but
    all intervals include 0. On the {narrow.table.nunique()} tables with over ten rows per column,
    all intervals lie within {100 * max(narrow.high.max(), -narrow.low.min()):.1f} percentage points
    of 0. The 95% intervals are over ten folds, with no correction for testing several tables.""",
    made_by=public.command,
)

# %% [markdown]
# The result also depends on tuning. We keep the penalty's default strength unless another has
# better held-out results by two standard errors. Chapter 9's `compare_norms` asks for three on
# tables this small, and then the colon table's interval excludes 0. But that is only because
# $\ell_2$ gets worse, so we do not count it.

# %%
colon = public.rows.query("table == 'colon' and multiple == 1").set_index("errors")
for standard_errors, row in colon.iterrows():
    accuracies = f"ℓ2 has {row.robust_l2:.0%} and ℓ1 {row.robust_l1:.0%}"
    print(f"{standard_errors} standard errors: {accuracies}, difference {l1_advantage(row):.1f}")
if_stricter = l1_advantage(colon.loc[3])

# %% tags=["hide-input"]
claim(
    "price-real-data",
    title="On real tables with few rows, an ℓ1 penalty is more robust than ℓ2",
    result=f"ℓ1 leads by {advantage['colon']:.1f} points on one gene table",
    statement="""On a real table with far more columns than rows, a linear classifier with an ℓ1
    penalty withstands small changes to every column better than one with an ℓ2 penalty.""",
    source="this book",
    paper="the paper's linear experiments are all on synthetic data.",
    measured=f"""ℓ1 leads by {advantage["colon"]:.1f} percentage points on the colon table, and by
    {advantage["leukaemia"]:.1f} on the leukaemia table. The intervals are over ten folds. With a
    stricter rule for tuning the penalty, the colon table's difference is {if_stricter:.1f}.""",
    rule="""Supported if the interval of ℓ1's advantage on the colon table starts above 0 and ends
    at 1 point or more. As a control, ℓ1 must be ahead on the leukaemia table. The test is not a
    fresh one, since exploratory runs had seen both.""",
    verdict=real_verdict,
    expected="inconclusive",
    interval=advantage["colon"].interval,
    scale="reduced",
    kind="experiment",
    own=True,
    seeds=public.record["seeds"],
    runs=[public],
)

# %% [markdown]
# So the two norms are alike when rows are plentiful, though on the Titanic table both lose to a
# constant guess. The gene tables are too small to tell. [Chapter 12](12_real_images.ipynb) uses
# images, where we can train on a few and test on many.

# %% [markdown]
# **What to remember.**
#
# - On independent Gaussian features, training converges to a thresholded noisy copy of the teacher,
#   whose accuracy we can predict. That is derived and tested here, and not proved.
# - Under an $\ell_\infty$ attack, the threshold $\lambda$ is $\varepsilon$ for GD and
#   $\varepsilon^\star$ for CD. So GD keeps more weights for the attacker to exploit.
# - Always compare with a constant guess. With a dense teacher and few examples, it beats both
#   optimizers at all but small radii.
# - On real tables we could not show the price.

# %% [markdown]
# ## Exercises

# %% [markdown]
# <a id="ex-few-examples"></a>
# **Exercise (back to the case by hand).** Take $r = 2$, no attack, and $m \ll d$. Solve (10.2) for
# $\kappa$, and maximize it over $\varphi$. Do you recover the mean of the examples? Fill in
# `few_examples`, which returns the best $\varphi$ and the margin $\kappa$ that it gives.

# %% [markdown]
# **Hint.** With so few examples, $\kappa$ is far above every $S_i$, so the positive part in (10.2)
# does nothing.


# %% tags=["stub"]
def few_examples(m, d):
    """The angle φ in radians, and the margin, for m far below d."""
    raise NotImplementedError


# %% tags=["check", "hide-input"]
def check_few_examples():
    for size in (10, 40):
        phi, margin = few_examples(size, 20_000)
        found = theory.predict(np.ones(20_000), m=size)
        assert np.isclose(margin, found.margin, rtol=0.02), "the margin is not that of `predict`."
        assert np.isclose(np.cos(phi), found.signal, rtol=0.02), "φ is off. What is the mean of g?"


check_answer(check_few_examples)

# %% [markdown]
# **Solution.** There is no threshold, so $\psi = \varphi$ and
# $\langle H, w\rangle = \sqrt{d}\sin\varphi$. Then $\kappa$ is so large that every example falls
# short, and the spread of $S$ is small beside it. So (10.2) reads
# $\sqrt{m}\,(\kappa - \mathbb{E}S) \approx \sqrt{d}\sin\varphi$, or
#
# $$
# \kappa \approx \sqrt{2/\pi}\,\cos\varphi + \sqrt{d/m}\,\sin\varphi.
# $$
#
# This is largest at $\tan\varphi = \sqrt{\pi d/2m}$, as for the mean, and there
# $\kappa \approx \sqrt{d/m}$. Nearly all of that margin is overfitting.


# %% tags=["solution"]
def few_examples(m, d):
    return np.arctan(np.sqrt(np.pi * d / (2 * m))), np.sqrt(d / m)


check_answer(check_few_examples)
for size in (d // 64, d // 8, d):
    _, by_hand = few_examples(size, d)
    full = theory.predict(normal, m=size).margin
    print(f"m = {size}: the margin is {by_hand:.2f} by hand, and {full:.2f} by theory.predict")

# %% [markdown]
# <a id="ex-counting-features"></a>
# **Exercise (counting features).** A *support vector* is a training example with the smallest
# score. Argue that CD's limit has as many non-zero weights as support vectors. The prediction gives
# both counts: $d$ times the chance that $W \ne 0$, and $m$ times the chance that $S < \kappa$. Fill
# in `predicted_counts`, for the Gaussian teacher `normal`. Are the two predicted counts equal?

# %% [markdown]
# **Hint.** How many equations does it take to fix $k$ non-zero weights? For the second count, ask
# at which radius the attack subtracts exactly $\kappa$.


# %% tags=["stub"]
def predicted_counts(m):
    """The predicted numbers of non-zero weights and of support vectors, in CD's limit."""
    raise NotImplementedError


# %% tags=["check", "hide-input"]
def check_counts():
    weights, support = predicted_counts(d // 2)
    X, y, _ = datasets.teacher_student(d // 2, d, teacher=normal)
    real = np.sum(abs(rb.max_margin(X, y, r=1).w) > 1e-6)
    assert np.isclose(weights, real, rtol=0.12), f"a real limit has {real}. Count both signs."
    assert np.isclose(support, weights, rtol=0.02), "the two counts should agree."


check_answer(check_counts)

# %% [markdown]
# **Solution.** CD's limit minimizes $\|w\|_1$ subject to $Zw \ge 1$. Fix the signs of its $k$
# non-zero weights, and this is a linear program in $k$ unknowns. Its solution is a vertex, where
# $k$ constraints hold with equality (on Gaussian data, no more). Those are the support vectors.
#
# The prediction agrees, although it knows nothing of vertices. For CD we have
# $\kappa = \varepsilon^\star\|w\|_1$, so the chance that $S$ exceeds $\kappa$ is the robust
# accuracy at the radius $\varepsilon^\star$.


# %% tags=["solution"]
def predicted_counts(m):
    almost_largest = 0.9999 * theory.predict_largest_eps(normal, m=m)
    edge = theory.predict(normal, m=m, eps=almost_largest, r=1)
    weights = d * 2 * ndtr(-edge.threshold)  # with a Gaussian teacher, the noisy copy is normal too
    return weights, m * (1 - edge.robust_accuracy)


check_answer(check_counts)
print("predicted: {:.0f} weights, {:.0f} support vectors".format(*predicted_counts(m)))

X, y, _ = datasets.teacher_student(m, d)
fit = rb.max_margin(X, y, r=1)
weights = np.sum(abs(fit.w) > 1e-6)
tight = np.sum(y * (X @ fit.w) < fit.margin + 1e-6)
print(f"exact limit: {weights} weights, {tight} support vectors")

# %% [markdown]
# <a id="ex-one-feature"></a>
# **Exercise (one useless feature).** A classifier answers with the sign of one feature, on which
# the teacher has no weight. Fill in `useless_feature`, its robust accuracy under an $\ell_\infty$
# attack. Compare it with GD and CD at $m = d/8$ and $\varepsilon^\star/2$. What happens as $d$
# grows?


# %% tags=["stub"]
def useless_feature(eps):
    """The robust accuracy, as a share, of the sign of a feature that the teacher ignores."""
    raise NotImplementedError


# %% tags=["check", "hide-input"]
def check_useless_feature():
    assert np.isclose(useless_feature(0), 0.5), "with no attack it is right half of the time."
    for eps in (0.1, 1):
        exact = rb.gaussian_robust_accuracy([0, 1], [1, 0], eps=eps)
        assert np.isclose(useless_feature(eps), exact, atol=1e-3), "its score must exceed ε."


check_answer(check_useless_feature)

# %% [markdown]
# **Solution.** Its score is standard normal and the attack subtracts $\varepsilon$, so its accuracy
# is the chance that a standard normal exceeds $\varepsilon$. That is far above both limits. At a
# fixed $m/d$, the radius $\varepsilon^\star$ shrinks like $1/\sqrt{d}$, so this accuracy tends to
# 50% while those of the limits stay fixed. So a linear classifier can imitate the constant guess,
# which is what pruning does with a dense teacher.


# %% tags=["solution"]
def useless_feature(eps):
    return ndtr(-eps)


check_answer(check_useless_feature)
print(f"one useless feature: {useless_feature(radius):.0%}")
for r, name in NAMES.items():
    print(f"{name}: {theory.predict(normal, m=m, eps=radius, r=r).robust_accuracy:.0%}")

# %% [markdown]
# <a id="ex-price-in-examples"></a>
# **Exercise (the price in examples).** There are 100,000 features, of which 1,000 matter equally.
# The attacker is $\ell_\infty$, with $\varepsilon = 0.001$. How many examples does CD need for a
# robust accuracy of 60%, and how many does GD? Use the prediction: fill in `examples_needed`, and
# search in steps of 2,000.


# %% tags=["stub"]
def examples_needed(teacher, eps, r, goal, step):
    """The least multiple of `step` at which the predicted robust accuracy reaches `goal`."""
    raise NotImplementedError


# %% tags=["check", "hide-input"]
def check_examples_needed():
    small = np.repeat([1.0, 0.0], [10, 190])
    for r in NAMES:
        size = examples_needed(small, 0.02, r, 0.65, 40)
        assert size % 40 == 0, "it should be a multiple of the step."
        assert size > 40, "40 examples are too few here."
        at, before = (theory.predict(small, m=n, eps=0.02, r=r) for n in (size, size - 40))
        assert at.robust_accuracy >= 0.65, "that many examples do not reach the goal under attack."
        assert before.robust_accuracy < 0.65, "one step fewer would do."


check_answer(check_examples_needed)

# %% [markdown]
# **Solution.** A prediction costs about the same at any size, so we can search over $m$. The radius
# must stay below $\varepsilon^\star$ throughout, or `predict` raises an error.


# %% tags=["solution"]
def examples_needed(teacher, eps, r, goal, step):
    size = step
    while theory.predict(teacher, m=size, eps=eps, r=r).robust_accuracy < goal:
        size += step
    return size


check_answer(check_examples_needed)
wide = np.repeat([1.0, 0.0], [1000, 99_000])
for r, name in NAMES.items():
    print(f"{name} reaches 60% with {examples_needed(wide, 0.001, r, 0.6, 2000):,} examples")
