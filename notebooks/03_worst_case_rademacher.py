# ---
# jupyter:
#   jupytext:
#     cell_metadata_filter: tags,-all
#     formats: ipynb,py:percent
#     notebook_metadata_filter: -kernelspec,-jupytext.text_representation
# ---

# %% [markdown]
# # Capacity under attack
#
# Does an attacker make it easier for a linear classifier to overfit? That depends on which norm of
# the weights we keep small. Suppose that the attacker may change each of $d$ features by
# $\varepsilon$. If we limit the $\ell_2$ norm, the attack brings in a complexity term that grows
# like $\varepsilon\sqrt{d}$. If we limit the $\ell_1$ norm, that term does not grow with $d$ at
# all.

# %% [markdown]
# **In this chapter.**
#
# - **It answers:** how much an attack adds to the Rademacher complexity, which norm it calls for,
#   and how it changes which class is best.
# - **It assumes:** [the worst-case formula](01_adversarial_examples.ipynb#cell-id=thm-worst-case)
#   and [the generalization bound](02_vc_rademacher_primer.ipynb#cell-id=thm-generalization).
# - **It takes:** about an hour, and 30 minutes more with the proofs.

# %% tags=["parameters"]
seed = 0  # of every random draw
repeats = 10  # independent samples behind each average
radius = 0.5  # the attacker's ε when the dimension grows
dimensions = [1, 4, 16, 64, 256, 1024, 4096]  # values of d in that experiment
sample_sizes = [8, 16, 32, 64, 128, 512, 2048, 4096]  # values of m at which the bound is tested
delta = 0.05  # the bound may fail on this share of samples

# %% tags=["hide-input"]
import itertools
from math import inf

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.special import ndtr

import robustbias as rb
from robustbias import theory
from robustbias.intervals import estimate
from robustbias.publish import (
    GREY,
    NORMS,
    add_switch,
    check_answer,
    check_parameters,
    claim,
    curve,
    holds,
    in_words,
    interactive,
    norm_label,
    say,
    show,
    slider_figure,
    table,
    use_style,
    written_for,
)

check_parameters(
    seed=(seed, 0, 99_999),
    repeats=(repeats, 5, 200),
    radius=(radius, 0.01, 10.0),
    dimensions=(dimensions, 1, 16_384, 2),
    sample_sizes=(sample_sizes, 2, 16_384, 2),
    delta=(delta, 1e-6, 0.25),
)
written_for(
    globals(),
    seed=0,
    repeats=10,
    radius=0.5,
    dimensions=[1, 4, 16, 64, 256, 1024, 4096],
    sample_sizes=[8, 16, 32, 64, 128, 512, 2048, 4096],
    delta=0.05,
)
use_style()
BLUE = NORMS[2]["color"]

# %% [markdown]
# ## The same bound, with robust scores
#
# A linear classifier $w$ is right on an example when its *score* $\langle w, z_i\rangle$ is
# positive, where $z_i = y_i x_i$. An attacker who may move each input by $\varepsilon$ in the
# $\ell_p$ norm lowers this to the *robust score*
#
# $$
# s_i(w) = \langle w, z_i\rangle - \varepsilon\|w\|_{p^*}.
# $$
#
# Here $\ell_{p^*}$ is the *dual norm*, with $1/p + 1/p^* = 1$; the dual of $\ell_\infty$ is
# $\ell_1$. The *robust risk* $R_\varepsilon$ is the probability that a new example's robust score
# is not positive.
#
# Chapter 2 bounded the gap between training and test loss by the Rademacher complexity, which
# measures how well the scores of $m$ examples can match random signs $\sigma_i = \pm1$. That bound
# holds for any scores, so it also holds for robust scores, and then it bounds the robust risk. This
# is Theorem 2.1 of the paper that we follow, by Tsilivis et al.

# %% [markdown]
# <a id="def-worst-case-rademacher"></a>
# **Definition (worst-case Rademacher complexity).** The *worst-case Rademacher complexity* of the
# unit $\ell_r$ ball is the Rademacher complexity of its robust scores:
#
# $$
# \widetilde{\mathfrak{R}}_r = \mathbb{E}_\sigma \sup_{\|w\|_r \le 1}
# \frac1m \sum_{i=1}^m \sigma_i s_i(w).
# $$
#
# A ball of radius $W$ has $W$ times this complexity. At $\varepsilon = 0$ it is the ordinary
# complexity $\mathfrak{R}_r$.

# %% [markdown]
# Two norms are now in play. The attacker's norm $\ell_p$ is given to us, while the norm $\ell_r$
# that limits the weights is our choice. Collecting the terms of the sum gives
#
# $$
# \frac1m \sum_i \sigma_i s_i(w) = \langle w, u\rangle - c\,\|w\|_{p^*}, \tag{3.1}
# $$
#
# with $u = \frac1m \sum_i \sigma_i z_i$ and $c = \frac{\varepsilon}{m} \sum_i \sigma_i$. A negative
# sign rewards a *low* robust score. So when most signs are negative, a large $\|w\|_{p^*}$ improves
# the fit, because it lets the attacker lower every score. With no attack, the supremum is just
# $\|u\|_{r^*}$, the dual of the $\ell_r$ norm.
#
# ### A case by hand
#
# Take the input $x = (1, 0, \dots, 0) \in \mathbb{R}^d$ twice, once with each label. Let the attack
# be $\ell_\infty$, and limit the $\ell_2$ norm of the weights. There are four choices of signs:
#
# | signs | (3.1) becomes | best $w$ | value |
# | :-- | :-- | :-- | :-- |
# | $+\,-$ | $w_1$ | $x$ | $1$ |
# | $-\,+$ | $-w_1$ | $-x$ | $1$ |
# | $+\,+$ | $-\varepsilon\lVert w\rVert_1$ | $0$ | $0$ |
# | $-\,-$ | $\varepsilon\lVert w\rVert_1$ | $(1, \dots, 1)/\sqrt{d}$ | $\varepsilon\sqrt{d}$ |
#
# The mean of the four values is $\widetilde{\mathfrak{R}}_2 = \frac12 + \varepsilon\sqrt{d}/4$. The
# $d - 1$ features that are always zero now count, because the attacker can change them. If we limit
# the $\ell_1$ norm instead, the last value is only $\varepsilon$, and
# $\widetilde{\mathfrak{R}}_1 = \frac12 + \varepsilon/4$ in every dimension.
#
# ## How much an attack adds
#
# The attack's effect depends on the largest value of $\varepsilon\|w\|_{p^*}$ in the unit ball. The
# proof below shows that this is
#
# $$
# K = \varepsilon \max\big(d^{\,1 - 1/p - 1/r},\, 1\big). \tag{3.2}
# $$
#
# [Yin et al. (2019)](https://arxiv.org/abs/1810.11914) bounded the complexity for $\ell_\infty$
# attacks, and [Awasthi et al. (2020)](https://arxiv.org/abs/2004.13617) for every $p$.

# %% [markdown]
# <a id="thm-sandwich"></a>
# **Theorem (the complexity under attack).** For any sample, any $\varepsilon \ge 0$ and any
# $p, r \in [1, \infty]$,
#
# $$
# \widetilde{\mathfrak{R}}_r \le \mathfrak{R}_r + \frac{K}{2\sqrt{m}} \tag{3.3}
# $$
#
# and
#
# $$
# \widetilde{\mathfrak{R}}_r \ge \max\Big(\mathfrak{R}_r,\ \frac{K}{2\sqrt{2m}}\Big). \tag{3.4}
# $$

# %% [markdown]
# **Proof.** Write $h(u, c)$ for the supremum of (3.1) over the unit ball. Let
# $S_m = \sum_i \sigma_i$, so that $c = \varepsilon S_m/m$, and let $S_m^- = \max(-S_m, 0)$. By
# symmetry, $\mathbb{E}\,S_m^- = \frac12\mathbb{E}|S_m|$.
#
# *The number $K$.* If $r \le p^*$, then $\|w\|_{p^*} \le \|w\|_r$, with equality on a coordinate
# axis. If $r > p^*$, apply Hölder's inequality to $(|w_j|^{p^*})_j$, in the $\ell_{r/p^*}$ norm,
# and $(1, \dots, 1)$, in its dual. This gives $\|w\|_{p^*} \le d^{1/p^* - 1/r}\|w\|_r$, with
# equality when all entries are equal. So $K$
# is the maximum of $\varepsilon\|w\|_{p^*}$ on the unit ball. Let $\bar w$ attain it.
#
# *The upper bound.* Bound the two terms of (3.1) separately:
#
# $$
# h(u, c) \le \|u\|_{r^*} + K S_m^-/m.
# $$
#
# Take expectations, and use $\mathbb{E}|S_m| \le (\mathbb{E}\,S_m^2)^{1/2} = \sqrt{m}$.
#
# *The first lower bound.* Pair $\sigma$ with $-\sigma$, which turns $(u, c)$ into $(-u, -c)$.
# Choose a unit $w$ with $\langle w, u\rangle = \|u\|_{r^*}$. Try $w$ for $\sigma$, and $-w$ for
# $-\sigma$. The two terms in $c$ cancel, which leaves
#
# $$
# h(u, c) + h(-u, -c) \ge 2\|u\|_{r^*}.
# $$
#
# Taking expectations gives $2\widetilde{\mathfrak{R}}_r \ge 2\mathfrak{R}_r$.
#
# *The second lower bound.* If $S_m \ge 0$, try $w = 0$. If not, try whichever of $\pm\bar w$ has
# $\langle w, u\rangle \ge 0$. Either way $h(u, c) \ge K S_m^-/m$. It remains to show that
# $\mathbb{E}|S_m| \ge \sqrt{m/2}$.
#
# One more sign changes $|S_m|$ by 0 on average, unless $S_m = 0$, when it adds 1. So
# $\mathbb{E}|S_{m+1}| = \mathbb{E}|S_m| + \mathbb{P}(S_m = 0)$. That chance is 0 for odd $m$, and
# $a_k = \binom{2k}{k}4^{-k}$ for $m = 2k$. Since $(2k + 2)\,a_{k+1} = (2k + 1)\,a_k$, induction
# gives
#
# $$
# \mathbb{E}|S_{2k-1}| = \mathbb{E}|S_{2k}| = 2k\,a_k.
# $$
#
# Since $k \ge m/2$, it is enough to show that $2k\,a_k \ge \sqrt{k}$. The two sides are equal at
# $k = 1$. From $k$ to $k + 1$ the left is multiplied by $1 + 1/(2k)$, and the right by
# $\sqrt{1 + 1/k}$, which is less.

# %% [markdown]
# ## Why the dual norm
#
# The theorem says that, up to a constant factor, the worst-case complexity is the larger of the
# ordinary complexity and $K/\sqrt{m}$. Here is how $K$ grows with the number of features:
#
# | $K/\varepsilon$ | $r = 1$ | $r = 2$ | $r = \infty$ |
# | :-- | :-: | :-: | :-: |
# | $p = 1$ | $1$ | $1$ | $1$ |
# | $p = 2$ | $1$ | $1$ | $\sqrt{d}$ |
# | $p = \infty$ | $1$ | $\sqrt{d}$ | $d$ |
#
# The last row is the $\ell_\infty$ attacker, who subtracts $\varepsilon\|w\|_1$ from every score.
#
# - **With the right norm for this attacker, $r = 1$,** that is at most $\varepsilon$. The attack
#   adds at most $\varepsilon/(2\sqrt{m})$ to the complexity, however many features there are.
# - **With the wrong norm, $r = 2$,** a unit vector can spread its weight evenly over all features,
#   which makes its $\ell_1$ norm $\sqrt{d}$. The complexity is then *at least*
#   $\varepsilon\sqrt{d/(8m)}$, whatever the data. To keep it small, the number of examples must
#   grow in proportion to $\varepsilon^2 d$.
#
# For any attacker, $K$ is free of $d$ exactly when $r \le p^*$. The largest such ball is that of
# the dual norm, $r = p^*$, which makes it the natural choice.
#
# Take 8 Gaussian examples and keep adding features. For each $r$, we rescale the examples to unit
# $\ell_{r^*}$ norm, which keeps the ordinary complexity at most 1. Any growth beyond 1 is then due
# to the attack.

# %%
PAIRS = list(itertools.product([1, 2, inf], repeat=2))  # the nine pairs of p and r
DUAL = {1: inf, 2: 2, inf: 1}


def unit_rows(X, r):
    return X / np.linalg.norm(X, DUAL[r], axis=1, keepdims=True)


def complexity(X, y, eps, p, r):
    """The worst-case complexity, summed over all signs, and the package's bounds on it."""
    m, d = X.shape
    ordinary = rb.rademacher(X, r=r).value
    # The bounds (3.4) and (3.3). The name stands for Awasthi, Frank and Mohri.
    lower, upper = theory.afm_bounds(ordinary, m=m, d=d, eps=eps, p=p, r=r)
    exact = rb.rademacher(X, y, eps=eps, p=p, r=r).value
    setting = {"m": m, "d": d, "eps": eps, "p": p, "r": r}
    return {**setting, "ordinary": ordinary, "lower": lower, "exact": exact, "upper": upper}


rng = np.random.default_rng([seed, 2])
raw = rng.standard_normal((8, max(*dimensions, 256)))
labels = rng.choice([-1, 1], 8)


def with_features(ds, eps, p, r):
    """The complexity and its bounds on the first d features, for each d of ds."""
    return pd.DataFrame(complexity(unit_rows(raw[:, :d], r), labels, eps, p, r) for d in ds)


def three_by_three(values, digits):
    rows = [[norm_label(p), *(values[p, r] for r in DUAL)] for p in DUAL]
    table(pd.DataFrame(rows, columns=["attack", "$r$ = 1", "$r$ = 2", "$r$ = ∞"]), digits=digits)


growth = {(p, r): with_features(dimensions, radius, p, r) for p, r in PAIRS}
factor = {pair: found.exact.iloc[-1] / found.exact.iloc[0] for pair, found in growth.items()}
for r in (1, 2, inf):
    start, end = growth[inf, r].exact.iloc[[0, -1]]
    print(f"ℓ∞ attack, r = {r:<3}: the complexity goes from {start:.2f} to {end:,.2f}")

# %% tags=["hide-input"]
EXPONENTS = {1: "1", 2: "2", inf: "∞"}


def draw_growth():
    fig, axes = plt.subplots(1, 3, figsize=(7.2, 2.8), sharey=True)
    for ax, p in zip(axes, EXPONENTS, strict=True):
        for r in EXPONENTS:
            ax.plot(dimensions, growth[p, r].exact, **NORMS[r], label=f"$r$ = {EXPONENTS[r]}")
        ax.set(xscale="log", yscale="log", xlabel="features, $d$", title=f"{norm_label(p)} attack")
    axes[0].set_ylabel("worst-case complexity")
    axes[0].legend()
    return fig


# %% tags=["hide-input"]
def traces(p):
    """Three for each ball: the two edges of its band, and the exact values."""
    edge = {"look": {"color": GREY}, "line": {"width": 0}, "showlegend": False, "hoverinfo": "skip"}
    shade = {"fill": "tonexty", "fillcolor": "rgba(85, 85, 85, 0.2)"}
    for r in EXPONENTS:
        yield curve(dimensions, growth[p, r].lower, **edge)
        yield curve(dimensions, growth[p, r].upper, **edge, **shade)
        yield curve(dimensions, growth[p, r].exact, look=NORMS[r], name=f"r = {EXPONENTS[r]}")


def focus(chosen):
    """Show the band of one ball, and fade the other curves."""
    visible, opacity = [], []
    for r in EXPONENTS:
        visible += [r == chosen, r == chosen, True]
        opacity += 3 * [1 if r == chosen else 0.4]
    return {"visible": visible, "opacity": opacity}


# %% tags=["hide-input"]
drawn = pd.concat(growth.values())
limits = np.log10([0.6 * drawn.lower.min(), 1.5 * drawn.upper.max()]).round(2).tolist()
plot = slider_figure(
    {word: traces(attack) for attack, word in EXPONENTS.items()},
    prefix="attack p = ",
    start="∞",
    xaxis={"type": "log", "title": {"text": "features, d", "standoff": 4}, "dtick": 1},
    yaxis={"type": "log", "title": "worst-case complexity", "dtick": 1, "range": limits},
)
choices = {word: focus(ball) for ball, word in EXPONENTS.items()}
interactive(
    add_switch(plot, choices, prefix="weights r = ", start="2"),
    "complexity-growth",
    still=draw_growth(),
    alt="""Worst-case complexity against dimension on logarithmic axes, for three norms on the
    weights, under each of three attacks.""",
    caption=rf"""Under an $\ell_p$ attack, the worst-case Rademacher complexity of the unit $\ell_r$
    ball keeps growing with the number of features only if $r$ exceeds $p^*$, where
    $1/p + 1/p^* = 1$. For $p = \infty$, going from $d$ = {dimensions[0]:,} to {dimensions[-1]:,}
    multiplies it by {factor[inf, 1]:,.1f} for $r = 1$ and by {factor[inf, 2]:,.1f} for $r = 2$.
    Values are exact, for 8 examples of unit $\ell_{{r^*}}$ norm and ε = {radius}. Slide $p$ to 2 to
    see the curve for $r = 2$ flatten, and slide $r$ to shade the theorem's bounds for another
    ball.""",
)

# %% [markdown]
# The next table gives the measured power of $d$ at which the complexity grows, under an attack so
# large that the data hardly count. It should match the table of $K/\varepsilon$.

# %%
exponent, miss = {}, {}
for p, r in PAIRS:
    near, far = with_features([64, 256], 1000, p, r).exact
    exponent[p, r] = (np.log(far) - np.log(near)) / np.log(256 / 64)
    miss[p, r] = abs(exponent[p, r] - max(1 - 1 / p - 1 / r, 0))
worst_miss = np.max(list(miss.values()))
dimension_verdict = holds(worst_miss <= 0.01)

three_by_three(exponent, digits=2)
worded = in_words(dimension_verdict, kind="theorem")
say(f"The powers differ by at most {worst_miss:.4f}, and 0.01 is allowed. Verdict: **{worded}**.")

# %% tags=["hide-input"]
claim(
    "dual-norm-removes-dimension",
    title="The right norm keeps the number of features out of the complexity",
    kind="theorem",
    seeds=1,
    statement="""On inputs of a fixed norm, the Rademacher complexity under attack grows as a power
    of the number of features, unless the weights are limited in the dual of the attacker's norm, or
    in a norm whose unit ball is smaller still.""",
    source="Awasthi, Frank and Mohri",
    paper="exponents ½ at $(p, r)$ = (2, ∞), ½ at (∞, 2) and 1 at (∞, ∞), and otherwise 0.",
    measured=f"""from 64 to 256 features, at ε = 1,000, those three exponents are
    {exponent[2, inf]:.2f}, {exponent[inf, 2]:.2f} and {exponent[inf, inf]:.2f}. All nine match the
    theorem to within {worst_miss:.4f}.""",
    result=f"all nine rates of growth are within {worst_miss:.4f} of the theorem's",
    rule=r"""Checked if each of the nine exponents is within 0.01 of $\max(1 - 1/p - 1/r, 0)$.
    The radius is 1,000, so that the data themselves cannot shift an exponent by that much.""",
    tightened=True,
    verdict=dimension_verdict,
    expected="reproduced",
)

# %% [markdown]
# The term $K/\sqrt{m}$ matters when it exceeds the ordinary complexity, as it can when most
# features are zero. Without rescaling, the ordinary complexity grows too, and the attack may add
# far less than (3.3) allows. In the next table, with $p = 2$ and $r = \infty$, it adds almost
# nothing.

# %%
unscaled = pd.DataFrame(complexity(raw[:, :d], labels, 0.5, p=2, r=inf) for d in (4, 16, 64, 256))
unscaled["added by the attack"] = unscaled.exact - unscaled.ordinary
unscaled["allowed by (3.3)"] = unscaled.upper - unscaled.ordinary
table(unscaled[["d", "ordinary", "added by the attack", "allowed by (3.3)"]], digits=2)

# %% [markdown]
# ## Computing it
#
# The supremum of (3.1) turns out to be a distance. We call this supremum the *support function*,
# and
# [chapter 4](04_steepest_descent.ipynb) will use it again. A first reading can skip the proof.

# %% [markdown]
# <a id="lem-support"></a>
# **Lemma (the support function).** For $u \in \mathbb{R}^d$ and $c \in \mathbb{R}$, let
#
# $$
# h(u, c) = \sup_{\|w\|_r \le 1} \big[\langle w, u\rangle - c\,\|w\|_{p^*}\big].
# $$
#
# Then $h$ is the $\ell_{r^*}$ distance from $u$ to the nearest or to the farthest point of an
# $\ell_p$ ball:
#
# $$
# h(u, c) = \begin{cases}
# \min\limits_{\|v\|_p \le c} \|u - v\|_{r^*}, & c \ge 0, \\
# \max\limits_{\|v\|_p \le -c} \|u - v\|_{r^*}, & c < 0.
# \end{cases}
# $$
#
# For $p = \infty$, both are the $\ell_{r^*}$ norm of the vector with entries
# $\max(|u_j| - c, 0)$.

# %% [markdown]
# **Proof.** By the definition of the dual norm, $\langle w, v\rangle$ takes every value from
# $-|c|\,\|w\|_{p^*}$ to $|c|\,\|w\|_{p^*}$, and no other, as $v$ ranges over the ball
# $\|v\|_p \le |c|$. So $\langle w, u\rangle - c\|w\|_{p^*}$ is the minimum of
# $\langle w, u - v\rangle$ over that ball if $c \ge 0$, and the maximum if $c < 0$.
#
# Now exchange this with the supremum over $w$. Two maxima can always be exchanged. Von Neumann's
# minimax theorem, which we quote, lets us exchange a maximum and a minimum too. It applies because
# the function is
# linear plus a constant in each of $w$ and $v$, and both balls are convex, closed and bounded. The
# inner problem is then $\sup_w \langle w, u - v\rangle = \|u - v\|_{r^*}$.
#
# For $p = \infty$, each $v_j$ is chosen separately from $[-|c|, |c|]$, and the norm grows with each
# $|u_j - v_j|$. The nearest choice leaves $\max(|u_j| - |c|, 0)$ and the farthest $|u_j| + |c|$.

# %% tags=["hide-input"]
fig, axes = plt.subplots(1, 2, figsize=(6.4, 2.9), sharey=True)
tip = np.array([2.2, 0.5])
for ax, slope, corner, title in [
    (axes[0], 1, [1, 0.5], "mostly + signs: $c = 1$"),
    (axes[1], -1, [-1, -1], "mostly − signs: $c = -1$"),
]:
    ax.fill([-1, 1, 1, -1], [-1, -1, 1, 1], facecolor="#eeeeee", edgecolor=GREY)
    ax.plot(*np.column_stack([[0, 0], tip]), color=GREY, linestyle=":", marker="+")
    ax.plot(*np.column_stack([corner, tip]), color=BLUE, marker="o", linewidth=2)
    ax.text(*(tip + 0.1), "$u$")
    ax.text(1.15, -0.75, f"$h$ = {rb.support(tip, slope, p=inf, r=2):.2f}", color=BLUE)
    ax.text(-0.9, 0.65, r"$\|v\|_\infty \leq 1$", color=GREY)
    ax.set(title=title, xlim=(-1.4, 2.7), ylim=(-1.4, 1.4), aspect="equal", xlabel="feature 1")
    ax.grid(False)
axes[0].set_ylabel("feature 2")
show(
    fig,
    "support-function",
    alt="""A point u outside a square. On the left it is joined to the nearest point of the square,
    and on the right to the farthest corner.""",
    caption=rf"""The best fit $h$ to one choice of signs, for an $\ell_\infty$ attack on the unit
    $\ell_2$ ball. With no attack it is the length of $u$ (dotted, {np.linalg.norm(tip):.2f}). Under
    attack it is the distance from $u$ to the nearest point of a square (left) or to the farthest
    (right). The two panels have opposite signs, which negates $c$. It also negates $u$, but the
    square is symmetric, so we draw $u$ in both. The gain on the right exceeds the loss on the left,
    so the average
    rises.""",
)

# %% [markdown]
# The worst-case complexity is the mean of $h(u, c)$ over the signs. For $p = \infty$ and $r = 2$
# that takes a few lines, which we try on our case by hand.


# %%
def worst_case_complexity(X, y, eps):
    m = len(X)
    signs = np.array(list(itertools.product([-1, 1], repeat=m)))
    u = signs @ (y[:, None] * X) / m
    c = eps * signs.mean(axis=1, keepdims=True)
    return np.linalg.norm(np.maximum(np.abs(u) - c, 0), axis=1).mean()


X = np.eye(100)[[0, 0]]  # the same input twice, in 100 dimensions
y = np.array([1, -1])
print(f"by hand:        {1 / 2 + 0.3 * np.sqrt(100) / 4:.4f}")
print(f"by the lemma:   {worst_case_complexity(X, y, eps=0.3):.4f}")
print(f"by the package: {rb.rademacher(X, y, eps=0.3, p=inf, r=2).value:.4f}")

# %% [markdown]
# **Pitfall (the sign stays outside the minimum).** A robust score is a minimum over attacked inputs
# $x'$, and $\sigma_i$ multiplies that minimum. If we instead minimize
# $\sigma_i y_i \langle w, x'\rangle$, the attacker works against the random sign and not against
# the label, and attacks seem to *reduce* the complexity. [An exercise](#ex-sign-inside) shows this.

# %% [markdown]
# We now check both bounds of the theorem, for nine pairs of norms and many radii. We include inputs
# that are all zero, because they attain (3.3) with one example and (3.4) with two. So neither
# constant can be improved.

# %%
rng = np.random.default_rng([seed, 1])
epsilons = np.geomspace(0.01, 10, 13)
cases = []
for (m, d), (p, r) in itertools.product([(8, 50), (2, 5), (7, 3), (10, 20)], PAIRS):
    X = unit_rows(rng.standard_normal((m, d)), r)
    y = rng.choice([-1, 1], m)
    cases += [complexity(X, y, eps, p, r) for eps in epsilons]
gaussian = pd.DataFrame(cases)

settings = list(itertools.product(epsilons, PAIRS))
zeros = pd.DataFrame(
    complexity(np.zeros((m, 9)), np.ones(m), eps, p, r) for m in (1, 2) for eps, (p, r) in settings
)
should_meet = np.where(zeros.m == 1, zeros.upper, zeros.lower)
attained = (zeros.exact - should_meet).abs() <= 1e-9

cases = pd.concat([gaussian, zeros], ignore_index=True)
inside = cases.exact.between(cases.lower - 1e-9, cases.upper + 1e-9)

K = cases.eps * np.maximum(cases.d ** (1 - 1 / cases.p - 1 / cases.r), 1)  # (3.2)
upper = cases.ordinary + K / (2 * np.sqrt(cases.m))  # (3.3)
lower = np.maximum(cases.ordinary, K / (2 * np.sqrt(2 * cases.m)))  # (3.4)
equals_formula = ((cases.upper - upper).abs() <= 1e-9) & ((cases.lower - lower).abs() <= 1e-9)

bounds_verdict = holds(inside.all() and attained.all() and equals_formula.all())
print(f"values between the bounds:      {inside.sum()} of {len(cases)}")
print(f"bounds attained by zero inputs: {attained.sum()} of {len(zeros)}")
print(f"bounds equal to the formulas:   {equals_formula.sum()} of {len(cases)}")
print("verdict:", in_words(bounds_verdict, kind="theorem"))

# %% tags=["hide-input"]
fig, axes = plt.subplots(3, 3, figsize=(7.2, 5.4), sharex=True, sharey=True)
by_pair = gaussian[gaussian.m == 8].groupby(["p", "r"])
for ax, ((attack, ball), panel) in zip(axes.flat, by_pair, strict=True):
    ax.fill_between(panel.eps, panel.lower, panel.upper, color="#d9d9d9", edgecolor=GREY, lw=0.6)
    ax.plot(panel.eps, panel.exact, **NORMS[ball] | {"linestyle": "", "markersize": 3})
    ax.set(xscale="log", yscale="log")
    title = f"$p$ = {EXPONENTS[attack]}, $r$ = {EXPONENTS[ball]}"
    ax.text(0.05, 0.86, title, transform=ax.transAxes)
fig.supxlabel("attack radius, ε", size=10)
fig.supylabel("worst-case Rademacher complexity", size=10)
show(
    fig,
    "sandwich",
    alt="""Nine panels of complexity against attack radius. In each, the exact values lie in a
    narrow band, which is flat at first and then rises.""",
    caption=r"""For each norm $\ell_p$ of the attack and $\ell_r$ of the weights, the exact
    worst-case Rademacher complexity (markers) lies between the bounds (3.3) and (3.4) (grey). It
    starts to rise at a smaller radius in the three panels at the lower right, where $r > p^*$. Each
    sample has 8 examples of unit $\ell_{r^*}$ norm, with 50 features.""",
)

# %% tags=["hide-input"]
claim(
    "afm-sandwich",
    title="Two close bounds pin down the complexity under attack",
    kind="theorem",
    seeds=1,
    statement="""Up to a small constant, the complexity of linear classifiers under attack is the
    larger of their ordinary complexity and a term set by the attack alone.""",
    source="Awasthi, Frank and Mohri; the paper's equation 6",
    paper="a theorem, with an upper and a lower bound.",
    measured=f"""the exact value lies between the bounds in {inside.sum()} of {len(cases)} cases,
    over nine pairs of norms and radii from 0.01 to 10. On inputs that are zero, it equals the
    expected bound in {attained.sum()} of {len(zeros)}.""",
    result=f"the exact value lies between them in {inside.sum()} of {len(cases)} cases",
    rule="""Checked if in every case, to within 10⁻⁹, the value lies between the bounds, the
    package's bounds are (3.3) and (3.4) as written here, and inputs that are zero attain them.""",
    tightened=True,
    verdict=bounds_verdict,
    expected="reproduced",
)

# %% [markdown]
# ## Choosing the class
#
# Should we always take $r = p^*$? Complexity is only half of
# [the trade-off](02_vc_rademacher_primer.ipynb#cell-id=cor-excess-risk). The unit $\ell_1$ ball
# lies inside the $\ell_2$ ball, which lies inside the $\ell_\infty$ ball, and a larger ball may
# hold a better classifier.
#
# In the next example, the features of $z = yx$ are Gaussian with unit variance. One is strong, with
# mean 2, and the other 199 are weak, with mean 0.15. In this example, risk means the *ramp risk*:
# the mean of a loss that falls from 1 to 0 as the robust score rises from 0 to 1. First we find its
# lowest value in each ball, which is the *approximation error*.

# %%
mu = np.append(2, np.full(199, 0.15))


def ramp_risk(w, eps):
    """Exact for each row of w: scores are Gaussian, and the loss is max(1 − s, 0) − max(−s, 0)."""
    mean = w @ mu - eps * rb.norm(w, p=1)
    spread = rb.norm(w, p=2)
    t = np.array([1 - mean, -mean]) / spread
    hinges = spread * (t * ndtr(t) + np.exp(-(t**2) / 2) / np.sqrt(2 * np.pi))
    return hinges[0] - hinges[1]


# The weak features are alike, so the best w weights them equally. We search over two weights.
angles = np.linspace(0, np.pi / 2, 2000)[:, None]
directions = np.where(mu == 2, np.cos(angles), np.sin(angles) / np.sqrt(199))
least = {}
for eps, r in itertools.product((0, 0.2), (1, 2, inf)):
    on_the_sphere = directions / rb.norm(directions, p=r)[:, None]  # scaling w up never adds loss
    least[eps, r] = 100 * ramp_risk(on_the_sphere, eps).min()

rows = [[norm_label(r), least[0, r], least[0.2, r]] for r in (1, 2, inf)]
table(pd.DataFrame(rows, columns=["lowest ramp risk (%)", "no attack", "ℓ∞ attack, ε = 0.2"]))

# %% [markdown]
# With no attack, the larger balls hold better classifiers, which use the weak features. Under
# attack, all three hold the same best classifier, because the attacker subtracts more from a weak
# feature than its mean contributes.
#
# Now we give a learner 100 examples, and let it maximize its mean robust score within the ball. The
# risk that it has beyond the lowest possible is its *estimation error*.


# %%
def learner(Z, eps, r):
    """The w in the unit ℓr ball with the highest mean robust score under an ℓ∞ attack."""
    u = Z.mean(axis=0)
    # The mean robust score is ⟨w, u⟩ − ε‖w‖₁, so the attack takes ε off the size of each u_j.
    shrunk = np.sign(u) * np.maximum(np.abs(u) - eps, 0)
    # steepest_direction gives the unit w that minimizes ⟨w, shrunk⟩, so its negative maximizes it.
    return -rb.steepest_direction(shrunk, r=r, normalized=True)


samples = mu + np.random.default_rng([seed, 6]).standard_normal((repeats, 100, 200))
risks = {}
for eps, r in least:
    risks[eps, r] = 100 * np.array([ramp_risk(learner(Z, eps, r), eps) for Z in samples])
mean_risk = {setting: estimate(values) for setting, values in risks.items()}

winner = {}
for eps in (0, 0.2):
    winner[eps] = min((1, 2, inf), key=lambda r: mean_risk[eps, r].mean)
    print(f"ε = {eps}: the best ball is r = {winner[eps]}")
    for r in (1, 2, inf):
        print(f"  r = {r:<3}: mean ramp risk {mean_risk[eps, r].mean:.1f}%")


# %% tags=["hide-input"]
def draw_balls(ax):
    turn = np.linspace(0, 2 * np.pi, 161)
    circle = np.column_stack([np.cos(turn), np.sin(turn)])
    for r, place in [(inf, 0.86), (2, 0.6), (1, 0)]:
        colour = NORMS[r]["color"]
        outline = circle / rb.norm(circle, p=r)[:, None]
        ax.fill(*outline.T, color="white")
        ax.fill(*outline.T, facecolor=(colour, 0.12), edgecolor=colour)
        ax.text(place, place, norm_label(r), color=colour, ha="center", va="center")
    ax.set(title="nested classes", aspect="equal", xlabel="weight 1", ylabel="weight 2")
    ax.set(xticks=[-1, 0, 1], yticks=[-1, 0, 1])
    ax.grid(False)


def draw_errors(ax, eps):
    for i, r in enumerate(NORMS):
        floor, total = least[eps, r], mean_risk[eps, r]
        ax.bar(i, floor, color="#bbbbbb", label="approximation error")
        ax.bar(i, total.mean - floor, bottom=floor, color=BLUE, alpha=0.6, label="estimation error")
        ax.vlines(i, max(total.low, 0), total.high, color="black")
        above = {"xytext": (0, 2), "textcoords": "offset points", "ha": "center"}
        ax.annotate(f"{total.mean:.1f}", (i, total.high), **above)
    ax.set_xticks(range(3), map(norm_label, NORMS))
    ax.set(title=f"ε = {eps}: {norm_label(winner[eps])} is best", xlabel="unit ball")
    ax.set(ylabel="robust ramp risk (%)", ylim=(0, 1.15 * max(risks[eps, r].max() for r in NORMS)))
    ax.grid(False, axis="x")


# %% tags=["hide-input"]
fig, axes = plt.subplots(1, 3, figsize=(7.2, 2.8), width_ratios=[1, 1.15, 1.15])
draw_balls(axes[0])
draw_errors(axes[1], 0)
draw_errors(axes[2], 0.2)
handles, names = axes[2].get_legend_handles_labels()
fig.legend(handles[:2], names[:2], loc="outside upper right", ncols=2)
show(
    fig,
    "nested-balls",
    alt="""A diamond inside a disc inside a square, and two charts of stacked bars, one bar for each
    ball, without and with an attack.""",
    caption=rf"""Left: the three unit balls of weights. Middle: with no attack, the
    {norm_label(winner[0])} ball gives the learner its lowest ramp risk. Right: under an
    $\ell_\infty$ attack, the {norm_label(winner[0.2])} ball does. Black lines are 95% confidence
    intervals over {repeats} samples, and the two charts have different scales. The idea comes from
    the paper's Figure 4.""",
)

# %% [markdown]
# So an attack can change which class is best. We built this example to show that, and
# [chapter 6](06_price_of_implicit_bias.ipynb) looks for the same effect in the paper's experiments.
#
# ### Balls that hold the teacher
#
# [Tsilivis et al. (2024)](https://arxiv.org/abs/2406.04981) compare the norms in another way. They
# assume that some linear classifier, the *teacher*, is always right under attack, and make each
# ball just large enough to hold it. Call $w$ a *robust interpolator* if it fits the training set
# with zero ramp loss: every robust score is at least 1. The next result is their Proposition 2.2,
# with the constants of their Appendix B.

# %% [markdown]
# <a id="prop-interpolator"></a>
# **Proposition (the interpolator bound).** Suppose that a teacher $w^\star$ has a robust score of
# at least 1 on a random example, with probability 1. Let $\hat w$ be a robust interpolator of least
# $\ell_r$ norm, for $r = 1$ or $2$. With probability at least $1 - \delta$,
#
# $$
# R_\varepsilon(\hat w) \le \frac{2A_r}{\sqrt{m}} + 3\sqrt{\frac{\log(2/\delta)}{2m}}, \tag{3.5}
# $$
#
# where, with $B_2 = \max_i \|x_i\|_2$ and $B_\infty = \max_i \|x_i\|_\infty$,
#
# $$
# \begin{aligned}
# A_1 &= \|w^\star\|_1 \big(B_\infty \sqrt{2\log 2d} + \varepsilon\big), \\
# A_2 &= \|w^\star\|_2 \big(B_2 + \varepsilon\, d^{\max(1/2 - 1/p,\, 0)}\big).
# \end{aligned}
# $$

# %% [markdown]
# **Proof.** The teacher is a robust interpolator, so $\|\hat w\|_r \le W = \|w^\star\|_r$. This
# radius does not depend on the sample, so we may apply
# [the generalization bound](02_vc_rademacher_primer.ipynb#cell-id=thm-generalization) to the robust
# scores of that ball, with $\rho = 1$. The ramp loss of $\hat w$ on the sample is 0, which leaves
# $2W\widetilde{\mathfrak{R}}_r$ plus the last term of (3.5). By (3.3) and
# [the bounds for balls](02_vc_rademacher_primer.ipynb#cell-id=thm-rademacher-balls),
# $W\widetilde{\mathfrak{R}}_r \le A_r/\sqrt{m}$.

# %% [markdown]
# Gaussian inputs come arbitrarily close to any decision boundary, so they break the assumption on
# the teacher. We use two well-separated classes instead. There are 32 features, uniform on
# $[-1, 1]$, except that the first is at least $\frac12$ in size and its sign is the label. The
# function `rb.max_margin` finds the direction of the interpolator of least norm, as
# [chapter 4 proves](04_steepest_descent.ipynb#cell-id=thm-least-norm). The table is for an
# $\ell_\infty$ attack of radius 0.25.


# %%
def draw(m, rng, d=32):
    X = rng.uniform(-1, 1, (m, d))
    y = np.sign(X[:, 0])
    X[:, 0] = (X[:, 0] + y) / 2
    return X, y


rng = np.random.default_rng([seed, 3])
X_test, y_test = draw(10_000, rng)
radii = (0, 0.25)
fits = []
for m, sample in itertools.product(sample_sizes, range(repeats)):
    X, y = draw(m, rng)
    for eps, r in itertools.product(radii, (1, 2)):
        teacher = np.eye(32)[0] / (1 / 2 - eps)
        w = rb.max_margin(X, y, eps=eps, p=inf, r=r).w
        risk = 1 - rb.robust_accuracy(w, X_test, y_test, eps=eps, p=inf)
        bound = theory.interpolator_bound(X, teacher, eps=eps, p=inf, r=r, delta=delta)
        fits.append([eps, r, m, sample, risk, bound])
fits = pd.DataFrame(fits, columns=["eps", "r", "m", "sample", "risk", "bound"])

by_setting = fits.groupby(["eps", "r", "m"])
mean_bound = by_setting.bound.mean()
fit_risk = {setting: estimate(100 * part.risk) for setting, part in by_setting}

columns = {"$m$": sample_sizes}
for r in (1, 2):
    columns[f"{norm_label(r)} risk (%)"] = [fit_risk[0.25, r, m].mean for m in sample_sizes]
    columns[f"{norm_label(r)} bound (%)"] = [100 * mean_bound[0.25, r, m] for m in sample_sizes]
table(pd.DataFrame(columns), digits=0)


# %% tags=["hide-input"]
def draw_interpolators():
    fig, axes = plt.subplots(2, 2, figsize=(7.2, 4.6), sharex=True, sharey="row")
    limits = min(0.5, 0.7 * fits.bound.min()), max(3, 1.5 * fits.bound.max())
    for (top, bottom), eps in zip(axes.T, radii, strict=True):
        for r in (2, 1):
            top.plot(mean_bound[eps, r], **NORMS[r], label=f"least {norm_label(r)} norm")
            risk = pd.DataFrame([fit_risk[eps, r, m] for m in sample_sizes])
            bottom.plot(sample_sizes, risk["mean"], **NORMS[r])
            band = np.clip([risk.low, risk.high], 0, 100)
            bottom.fill_between(sample_sizes, *band, color=NORMS[r]["color"], alpha=0.2, lw=0)
        top.axhspan(1, 1000, color="#eeeeee", zorder=0)
        top.set(title=f"ε = {eps}", xscale="log", yscale="log", ylim=limits)
        top.text(
            0.97,
            0.88,
            "above 1, a bound is useless",
            color=GREY,
            ha="right",
            transform=top.transAxes,
        )
        bottom.set_xlabel("examples, $m$")
    axes[0, 0].set_ylabel("bound (3.5), where 1 is 100%")
    axes[1, 0].set_ylabel("robust risk (%)")
    fig.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=2)
    return fig


# %% tags=["hide-input"]
largest = (0.25, 1, sample_sizes[-1])
show(
    draw_interpolators(),
    "interpolator-bound",
    alt="""The bounds above, and the measured risks below, against the number of examples, for two
    norms, without and with an attack.""",
    caption=rf"""The bound (3.5) on the robust risk (top) is far above the measured risk (bottom).
    Under attack and with {sample_sizes[-1]:,} examples, the interpolator of least $\ell_1$ norm has
    a risk of {fit_risk[largest].mean:.0f}% and a bound of {mean_bound[largest]:,.0%}. Bands are
    95% confidence intervals over {repeats} samples.""",
)

# %% [markdown]
# A bound this loose would hold even with a wrong constant, so the verdict also compares the
# package's bound with formula (3.5).

# %%
fits["held"] = fits.risk <= fits.bound
least_held = fits.groupby(["eps", "r", "m"]).held.mean().min()

m, d = 50, 9
X = rng.standard_normal((m, d))
teacher = rng.standard_normal(d)
eps = 0.3
B_2 = np.linalg.norm(X, axis=1).max()
B_inf = np.abs(X).max()

equals_formula = []
for p in (1, 2, 4, inf):
    A_1 = np.linalg.norm(teacher, 1) * (B_inf * np.sqrt(2 * np.log(2 * d)) + eps)
    A_2 = np.linalg.norm(teacher, 2) * (B_2 + eps * d ** max(1 / 2 - 1 / p, 0))
    for r, A in [(1, A_1), (2, A_2)]:
        formula = 2 * A / np.sqrt(m) + 3 * np.sqrt(np.log(2 / delta) / (2 * m))  # (3.5)
        bound = theory.interpolator_bound(X, teacher, eps=eps, p=p, r=r, delta=delta)
        equals_formula.append(abs(bound - formula) <= 1e-9)

bound_verdict = holds(least_held >= 1 - delta and all(equals_formula))
print(f"bound held, in the worst setting: {round(least_held * repeats)} of {repeats}")
print(f"bounds equal to (3.5):            {sum(equals_formula)} of {len(equals_formula)}")
print("verdict:", in_words(bound_verdict, kind="theorem"))

# %% tags=["hide-input"]
useful = fits[fits.bound < 1]
if useful.empty:
    when_useful = "At these sample sizes the bound always exceeds 100%, so it guarantees nothing."
else:
    when_useful = f"""The bound is below 100% in {len(useful)} of them. Those fits have at least
    {useful.m.min():,} examples, and a risk of at most {useful.risk.max():.2%}."""
claim(
    "interpolator-bound",
    title="The robust interpolator of least norm obeys the paper's bound",
    kind="theorem",
    seeds=repeats,
    statement="""If some linear classifier has a robust score of at least 1 on every example, then
    the one of least norm that achieves this on the sample has a robust risk below the paper's
    bound.""",
    source="the paper's Proposition 2.2",
    paper="a theorem.",
    measured=f"""the risk is within the bound in {fits.held.sum()} of {len(fits)} fits.
    {when_useful} The package's bound equals (3.5) in {sum(equals_formula)} of {len(equals_formula)}
    cases.""",
    result=f"""the bound held in {fits.held.sum()} of {len(fits)} fits, and was below 100% in
    {len(useful)} of them""",
    rule="""Checked if the bound holds in at least 1 − δ of the samples of every setting, and
    equals (3.5) to within 10⁻⁹.""",
    tightened=True,
    verdict=bound_verdict,
    expected="reproduced",
)

# %% [markdown]
# This teacher uses only one feature, which suits $\ell_1$. Does the attack widen the advantage of
# $\ell_1$? The table gives the risk of the $\ell_2$ interpolator minus that of the $\ell_1$
# interpolator, in percentage points, with 95% confidence intervals in brackets.

# %%
changes, rows = [], []
for m in sample_sizes[:2]:  # the risks differ most when examples are few
    risk = fits[fits.m == m].pivot(index="sample", columns=["r", "eps"], values="risk")
    extra = 100 * (risk[2] - risk[1])
    change = estimate(extra[0.25] - extra[0])
    changes.append(change)
    rows.append([m, f"{estimate(extra[0]):.0f}", f"{estimate(extra[0.25]):.0f}", f"{change:.0f}"])

table(pd.DataFrame(rows, columns=["$m$", "no attack", "ε = 0.25", "change"]))

# %% tags=["hide-input"]
if any(found.high < 0 for found in changes):
    finding = r"""The attack does not always widen the advantage of $\ell_1$. Where the whole
    interval for the change is below zero, it narrows it. This does not contradict (3.5), which
    limits each risk from above but says nothing about their difference."""
elif all(found.low > 0 for found in changes):
    finding = r"At both sizes, the attack widens the advantage of $\ell_1$."
else:
    finding = r"""These samples do not show that the attack widens the advantage of $\ell_1$ at both
    sizes."""
say(finding)

# %% [markdown]
# ### Four kinds of problem
#
# Which norm do the bounds favour? Let $p = \infty$, and let the teacher and the inputs have entries
# of size about 1. Each is either *dense*, with all $d$ entries non-zero, or *sparse*, with only
# $k$. Up to constants, the two bounds then grow at these rates:
#
# | teacher, inputs | $A_1$ | $A_2$ |
# | :-- | :-- | :-- |
# | dense, dense | $d\,(\sqrt{\log d} + \varepsilon)$ | $d + \varepsilon d$ |
# | sparse, dense | $k\,(\sqrt{\log d} + \varepsilon)$ | $(1 + \varepsilon)\sqrt{kd}$ |
# | dense, sparse | $d\,(\sqrt{\log d} + \varepsilon)$ | $\sqrt{kd} + \varepsilon d$ |
# | sparse, sparse | $k\,(\sqrt{\log d} + \varepsilon)$ | $k + \varepsilon\sqrt{kd}$ |
#
# From these rates, the paper's Section 2.2 expects the following norm to generalize better:
#
# | teacher, inputs | no attack | under attack |
# | :-- | :-- | :-- |
# | dense, dense | $\ell_2$ | alike |
# | sparse, dense | $\ell_1$ | $\ell_1$ |
# | dense, sparse | $\ell_2$ | $\ell_2$ |
# | sparse, sparse | alike | $\ell_1$ |
#
# In the first row, and in the last row with no attack, the rates favour $\ell_2$ by only a factor
# of about $\sqrt{\log d}$. The table counts this once as a win for $\ell_2$, and twice as “alike”.
#
# Here is the ratio $A_2/A_1$ itself, for $k = 4$ and 1,024 features. A ratio above 1 favours
# $\ell_1$.

# %%
k = 4
ds = 4 ** np.arange(1, 9)
KINDS = [("dense", "dense"), ("sparse", "dense"), ("dense", "sparse"), ("sparse", "sparse")]


def vector(kind, d):
    entries = np.ones(d)
    if kind == "sparse":
        entries[k:] = 0
    return entries


def constant(d, kinds, eps, r):
    """The package's A_r: take (3.5) at m = 1, subtract its last term, and halve the rest."""
    teacher, x = vector(kinds[0], d), vector(kinds[1], d)
    bound = theory.interpolator_bound([x], teacher, eps=eps, p=inf, r=r)
    return (bound - theory.generalization_bound(0, 0, m=1)) / 2


constants, ratio = {}, {}
for kinds, eps in itertools.product(KINDS, radii):
    for r in (1, 2):
        constants[kinds, eps, r] = pd.Series({d: constant(d, kinds, eps, r) for d in ds})
    ratio[kinds, eps] = constants[kinds, eps, 2] / constants[kinds, eps, 1]

rows = [[", ".join(kinds), ratio[kinds, 0][1024], ratio[kinds, 0.25][1024]] for kinds in KINDS]
table(pd.DataFrame(rows, columns=["teacher, inputs", "no attack", "ε = 0.25"]), digits=2)


# %% tags=["hide-input"]
def draw_ratios():
    fig, axes = plt.subplots(2, 2, figsize=(6.4, 4.4), sharex=True, sharey=True)
    for ax, kinds in zip(axes.flat, KINDS, strict=True):
        for eps, colour, dash in [(0, GREY, "--"), (0.25, "black", "-")]:
            ax.plot(ratio[kinds, eps], color=colour, linestyle=dash, label=f"ε = {eps}")
        for r, span, height in [(1, (1, 1e2), 0.86), (2, (1e-3, 1), 0.06)]:
            colour = NORMS[r]["color"]
            ax.axhspan(*span, color=colour, alpha=0.08, linewidth=0)
            ax.text(0.03, height, f"favours {norm_label(r)}", color=colour, transform=ax.transAxes)
        title = f"{kinds[0]} teacher, {kinds[1]} inputs"
        ax.set(title=title, xscale="log", yscale="log", ylim=(1e-3, 1e2))
    fig.supxlabel("features, $d$", size=10)
    fig.supylabel("ratio of the bounds, $A_2 / A_1$", size=10)
    fig.legend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=2)
    return fig


show(
    draw_ratios(),
    "four-problems",
    alt="""The ratio of the l2 bound to the l1 bound against dimension, for four kinds of problem.
    With sparse teacher and inputs it is flat without an attack and rises with one.""",
    caption=rf"""Which norm has the smaller bound on the robust risk? With a dense teacher it is
    $\ell_2$, and with a sparse teacher and many dense features it is $\ell_1$. When teacher and
    inputs are both sparse ({k} non-zero entries), an $\ell_\infty$ attack turns a small advantage
    for $\ell_2$ into an advantage for $\ell_1$ that grows with the number of features. At the lower
    left, the attack defeats the teacher once $d$ is large, so the bounds behind the solid curve
    guarantee nothing.""",
)

# %% [markdown]
# We test only the rates, and not the paper's choice of winners. If a rate is right, then $A_r$
# divided by it levels off as $d$ grows.


# %%
def rates(kinds, d, eps):
    """The table of rates: A_1, then A_2."""
    root_log = np.sqrt(np.log(d))
    return {
        ("dense", "dense"): (d * (root_log + eps), d + eps * d),
        ("sparse", "dense"): (k * (root_log + eps), (1 + eps) * np.sqrt(k * d)),
        ("dense", "sparse"): (d * (root_log + eps), np.sqrt(k * d) + eps * d),
        ("sparse", "sparse"): (k * (root_log + eps), k + eps * np.sqrt(k * d)),
    }[kinds]


near, far = ds[-2:]
slopes = []
for (kinds, eps, r), A in constants.items():
    quotient = A / rates(kinds, ds, eps)[r - 1]
    slopes.append(np.log(quotient[far] / quotient[near]) / np.log(far / near))
steepest = np.abs(slopes).max()
rates_verdict = holds(steepest <= 0.01)

print(f"largest of {len(slopes)} errors in the power of d: {steepest:.3f} (0.01 is allowed)")
print("verdict:", in_words(rates_verdict, kind="theorem"))

# %% tags=["hide-input"]
claim(
    "interpolator-rates",
    title="The bounds on robust risk grow with the features at the paper's rates",
    kind="theorem",
    seeds=0,
    statement="""For dense and sparse teachers and inputs, the bounds on robust risk grow with the
    number of features at the rates that the paper states.""",
    source="the paper's Section 2.2",
    paper=r"a rate for the $\ell_1$ and the $\ell_2$ bound, in each of four kinds of problem.",
    measured=f"""between {near:,} and {far:,} features, the exponents of the bounds and of the
    stated rates differ by at most {steepest:.3f}.""",
    result=f"all {len(slopes)} exponents are within {steepest:.3f} of the paper's",
    rule=rf"""Checked if all {len(slopes)} exponents agree to within 0.01. A rate that lacked its
    $\sqrt{{\log d}}$ would miss by more.""",
    tightened=True,
    verdict=rates_verdict,
    expected="reproduced",
)

# %% [markdown]
# The attack changes the winner when teacher and inputs are both sparse. With no attacker, the
# $\ell_2$ bound ignores the features that are zero, and the two bounds are within a logarithm of
# each other. The attack then adds $\varepsilon\sqrt{kd}$ to $A_2$, but only $\varepsilon k$ to
# $A_1$.
#
# A dense teacher has $\ell_1$ norm $d$, so the dimension that the dual norm removes from $K$ comes
# back in the radius of the ball. On sparse inputs with entries $\pm1$, its robust score is at most
# $k - \varepsilon d$. Under attack, that is negative in our “dense, sparse” row, so there (3.5)
# guarantees
# nothing.
#
# These are only upper bounds, and the smaller bound need not belong to the smaller risk. A bound
# covers the whole ball, including classifiers that training would never choose.
# [Chapter 6](06_price_of_implicit_bias.ipynb) measures the risks themselves.
#
# In practice, classifiers are often trained with no limit on any norm.
# [Chapter 4](04_steepest_descent.ipynb) shows that the optimizer then chooses $r$ for us, and that
# gradient descent chooses $r = 2$.

# %% [markdown]
# **What to remember.**
#
# - The robust risk obeys the usual generalization bound, with the worst-case Rademacher complexity
#   in place of the ordinary one.
# - Against an $\ell_\infty$ attack, the unit $\ell_2$ ball has a complexity of at least
#   $\varepsilon\sqrt{d/(8m)}$. For the unit $\ell_1$ ball, the attack adds at most
#   $\varepsilon/(2\sqrt{m})$.
# - In general, limiting the dual of the attacker's norm keeps the dimension out of what the attack
#   adds.
# - The ball must also hold a good classifier, so the bounds favour $\ell_1$ only when the teacher
#   is sparse.

# %% [markdown]
# ## Exercises

# %% [markdown]
# <a id="ex-labels-matter"></a>
# **Exercise (labels matter).** Unlike the ordinary complexity, the worst-case complexity depends on
# the labels. In our case by hand, take $d = 1$ and $\varepsilon \le 1$, and give both examples the
# label $+1$. What is the complexity now?

# %% [markdown]
# **Hint.** There are four choices of signs. Work out $u$ and $c$ for each, and use (3.1) with
# $w \in [-1, 1]$.

# %% [markdown]
# **Solution.** Mixed signs give $u = c = 0$, and so the value 0. Two positive signs give
# $1 - \varepsilon$, and two negative signs give $1 + \varepsilon$. The mean is $\frac12$, so the
# attack adds nothing. With opposite labels it added $\varepsilon/4$.

# %% [markdown]
# <a id="ex-sign-inside"></a>
# **Exercise (the sign inside the minimum).** Replace $\sigma_i s_i(w)$ in the definition by the
# minimum of $\sigma_i y_i\langle w, x'\rangle$ over the attacker's ball. Show that the result is at
# most $\mathfrak{R}_r$, and is 0 once $\varepsilon \ge \max_i \|x_i\|_p$. Then write it as
# `sign_inside`, for $p = \infty$ and $r = 2$.

# %% [markdown]
# **Hint.** Use the worst-case formula with $\sigma_i y_i$ as the label. What is $c$ in (3.1) now?


# %% tags=["stub"]
def sign_inside(X, y, eps):
    """The mistaken complexity of the unit ℓ2 ball under an ℓ∞ attack, summed over all signs."""
    raise NotImplementedError


# %% tags=["check", "hide-input"]
def check_sign_inside():
    X = np.random.default_rng(0).standard_normal((4, 3))
    y = np.array([1, -1, 1, 1])
    ordinary = rb.rademacher(X, r=2).value
    assert np.isclose(sign_inside(X, y, 0), ordinary), "with no attack it is the ordinary one."
    twice = sign_inside(np.eye(4)[[0, 0]], np.array([1, -1]), 0.3)
    assert np.isclose(twice, 0.35), "for the case by hand at ε = 0.3, it should be 0.35."
    single = sign_inside(np.array([[4.0, -5.0, 0.5]]), np.array([1]), 1)
    assert np.isclose(single, 5), "for the one example (4, −5, 0.5) at ε = 1, it should be 5."


check_answer(check_sign_inside)


# %% [markdown]
# **Solution.** The minimum is $\sigma_i\langle w, z_i\rangle - \varepsilon\|w\|_{p^*}$, whatever
# the sign. So the result is $\mathbb{E}\,h(u, \varepsilon)$, the mean distance from $u$ to the ball
# of radius $\varepsilon$. The ball contains 0, so the distance is at most $\|u\|_{r^*}$. Since
# $\|u\|_p \le \max_i \|x_i\|_p$, a ball that large contains $u$, and the distance is 0. A strong
# enough attacker would seem to abolish overfitting.


# %% tags=["solution"]
def sign_inside(X, y, eps):
    signs = np.array(list(itertools.product([-1, 1], repeat=len(X))))
    u = signs @ (y[:, None] * X) / len(X)
    return np.linalg.norm(np.maximum(np.abs(u) - eps, 0), axis=1).mean()


check_answer(check_sign_inside)
rng = np.random.default_rng([seed, 4])
X = rng.standard_normal((8, 50))
y = rng.choice([-1, 1], 8)
right = complexity(X, y, eps=2, p=inf, r=2)

print(f"the bounds:   {right['lower']:.2f} to {right['upper']:.2f}")
print(f"sign outside: {right['exact']:.2f}")
print(f"sign inside:  {sign_inside(X, y, 2):.2f}")

# %% [markdown]
# <a id="ex-teacher-scale"></a>
# **Exercise (a teacher that is only right).** Dividing the teacher by 10,000 changes none of its
# predictions, yet almost removes the first term of (3.5). Does the formula still bound the risk?
# Fill in `risk_and_formula`, and try it on data from `draw` with 128 examples and 512 features.
# Make the problem harder by dividing the first feature by 10, and attack with
# $\varepsilon = 0.025$.


# %% tags=["stub"]
def risk_and_formula(X, y, X_test, y_test, teacher, eps):
    """For p = ∞ and r = 2: the interpolator's robust test risk, and (3.5) at δ = 0.05."""
    raise NotImplementedError


# %% tags=["check", "hide-input"]
def check_teacher():
    # The two lines of chapter 1, where everything can be worked by hand.
    X, y = np.array([[2, 1.5], [-2, -1.5]]), np.array([1, -1])
    X_test = np.array([[2, h] for h in (-3, -1.5, -0.75, 0, 3)])
    for scale, by_hand in [(1, 8.4165), (0.5, 5.6487)]:
        risk, formula = risk_and_formula(X, y, X_test, np.ones(5), np.array([scale, 0.0]), 1)
        assert np.isclose(risk, 0.4), (
            f"on chapter 1's two points the interpolator is (0.8, 0.4), which fails on 2 of our 5 "
            f"test points, but your risk is {risk:.2f}. Do you both fit and test under attack?"
        )
        assert np.isclose(formula, by_hand, atol=1e-3), (
            f"on chapter 1's two points, with the teacher ({scale}, 0), the formula should give "
            f"{by_hand:.2f}, and not {formula:.2f}."
        )


check_answer(check_teacher)

# %% [markdown]
# **Solution.** It does not. The small teacher has robust scores below 1, so it is no longer a
# robust interpolator, and the first step of the proof fails.


# %% tags=["solution"]
def risk_and_formula(X, y, X_test, y_test, teacher, eps):
    w = rb.max_margin(X, y, eps=eps, p=inf, r=2).w
    risk = 1 - rb.robust_accuracy(w, X_test, y_test, eps=eps, p=inf)
    return risk, theory.interpolator_bound(X, teacher, eps=eps, p=inf, r=2, delta=0.05)


check_answer(check_teacher)
X, y = draw(128 + 2000, np.random.default_rng([seed, 5]), d=512)  # training and test examples
X[:, 0] /= 10
eps = 0.025
teacher = np.eye(512)[0] / (0.05 - eps)
for name, scale in [("original", 1), ("small", 1e-4)]:
    risk, formula = risk_and_formula(X[:128], y[:128], X[128:], y[128:], scale * teacher, eps)
    print(f"{name:8} teacher: risk {risk:.2f}, formula {formula:.2f}")
