# ---
# jupyter:
#   jupytext:
#     cell_metadata_filter: tags,-all
#     formats: ipynb,py:percent
#     notebook_metadata_filter: -kernelspec,-jupytext.text_representation
# ---

# %% [markdown]
# # Diagonal networks
#
# Can the same optimizer choose a different classifier, just because we write the model another way?
# It can. If we write each weight as a difference of two squares, gradient descent favours a small
# $\ell_1$ norm instead of a small $\ell_2$ norm. That limits the damage from an attacker who may
# change every feature a little. Tsilivis et al. ("the paper") conjecture that training reaches the
# smallest $\ell_1$ norm. We prove it for infinitely small steps, and see why it can be slow.

# %% [markdown]
# **In this chapter.**
#
# - **It answers:** how the way that we write a model changes the classifier that training finds,
#   how quickly, and why the size of the initial weights matters.
# - **It assumes:** the robust margin and the least-norm theorem of
#   [chapter 4](04_steepest_descent.ipynb), and Lagrange multipliers.
# - **It takes:** about 35 minutes, without the exercises.

# %% tags=["parameters"]
seeds = 10  # data sets for the long runs
short_seeds = 10  # data sets for the runs that stop early
steps = 100_000  # steps in each long run

# %% tags=["hide-input"]
from math import floor

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import robustbias as rb
from robustbias import datasets
from robustbias.intervals import Estimate, estimate
from robustbias.publish import (
    GREY,
    OPTIMIZERS,
    check_answer,
    check_parameters,
    claim,
    holds,
    in_words,
    judge_lead,
    show,
    table,
    use_style,
    with_controls,
    written_for,
)

check_parameters(
    seeds=(seeds, 5, 200), short_seeds=(short_seeds, 5, 200), steps=(steps, 10_000, 10**7)
)
written_for(globals(), seeds=10, short_seeds=10, steps=100000)
use_style()
GREEN = OPTIMIZERS["diagonal"]["color"]

# %% [markdown]
# ## The same functions, written differently
#
# We keep the setting of chapter 4. There are $m$ examples with $d$ features, and $z_i = y_i x_i$ is
# an input times its label. An attacker who may move each input by $\varepsilon$ in $\ell_p$ leaves
# the weights $w$ with the *robust score*
# $s_i(w) = \langle w, z_i \rangle - \varepsilon \|w\|_{p^*}$. Here $\ell_{p^*}$ is the *dual norm*,
# with $1/p + 1/p^* = 1$. Training minimizes the loss $L = \sum_i e^{-s_i}$.
#
# The *robust $\ell_1$ margin* is $\gamma_1(w) = \min_i s_i(w) / \|w\|_1$. Its largest value,
# $\gamma_1^\star$, is positive as long as $\varepsilon$ is below $\varepsilon^\star$, the largest
# radius that the data allow. Coordinate descent (CD) maximizes this margin, while gradient descent
# (GD) maximizes the one that divides by $\|w\|_2$.
#
# A **diagonal network**, as in [Woodworth et al. (2020)](https://arxiv.org/abs/2002.09277), has two
# vectors of $d$ parameters, $\theta = (u_+, u_-)$, and computes
#
# $$
# f(x) = \langle w, x \rangle, \qquad w = u_+^2 - u_-^2,
# $$
#
# with the squares taken entry by entry. Every $w$ can be written like this, so the network
# expresses exactly the linear classifiers, and has the same loss as before. The only change is that
# GD now moves $\theta$ and not $w$.
#
# GD with infinitely small steps is called *gradient flow*, and
# [such a flow always exists](B_technical_notes.ipynb#cell-id=cor-flows-exist). If $g$ is the
# gradient of $L$ with respect to $w$, the chain rule gives, entry by entry,
#
# $$
# \dot u_+ = -2\, g\, u_+, \qquad \dot u_- = 2\, g\, u_-.
# $$
#
# Each parameter moves at a speed proportional to its own size, so a weight that gets ahead grows
# faster and gets further ahead.

# %% [markdown]
# <a id="lem-diagonal-sinh"></a>
# **Lemma (weights grow exponentially).** Start every entry of $u_+$ and $u_-$ at the *initial
# scale* $\alpha > 0$, so that $w$ starts at zero. Let $a(t) = -\int_0^t g\,dt'$ be the negative
# gradient, accumulated up to the time $t$. Then
#
# $$
# w_j = 2\alpha^2 \sinh(4 a_j). \tag{5.1}
# $$

# %% [markdown]
# **Proof.** Over a bounded stretch of time $g$ is bounded, so $a$ is well defined, and
# $\dot a = -g$. The equations of the flow then show that $u_\pm \exp(\mp 2a)$ has the derivative 0.
# So $u_\pm = \alpha \exp(\pm 2a)$, and $w = \alpha^2 (e^{4a} - e^{-4a})$.

# %% [markdown]
# Gradient flow on an ordinary linear model has simply $w = a$, whereas the network passes $a$
# through a $\sinh$. While the weights are small compared with $\alpha^2$, the $\sinh$ is nearly
# linear, and the network behaves like plain GD. Once they are large, it is exponential, and the few
# weights with the largest accumulated gradient outgrow all the others, as they do under CD.
#
# ## One example, by hand
#
# Return to the single example $z = (3, 2)$ and an $\ell_\infty$ attacker with $\varepsilon = 1$. In
# chapter 4 the negative gradient always pointed along $(2, 1)$, so GD ran along $(2, 1)$ and CD
# along $(1, 0)$. For the network, $4a = (2\tau, \tau)$ for some growing number $\tau$, and so
#
# $$
# \frac{w_2}{w_1} = \frac{\sinh \tau}{\sinh 2\tau} = \frac{1}{2 \cosh \tau}. \tag{5.2}
# $$
#
# The ratio starts at $1/2$, which is GD's answer, and tends to $0$, which is CD's. The table shows
# this ratio in real runs from three initial scales. The paper stops training at a loss of
# $10^{-3}$.


# %%
def diagonal_gd(Z, eps, alpha, steps, eta=0.002):
    plus = minus = alpha * np.ones(Z.shape[1])
    path = []
    for _ in range(steps):
        w = plus**2 - minus**2
        q = np.exp((Z @ w).min() - Z @ w)  # proportional to each example's loss
        g = eps * np.where(w < 0, -1, 1) - Z.T @ q / q.sum()  # the gradient of log L
        step = eta / max(1, plus.max(), minus.max())  # smaller as the parameters grow
        plus = plus * (1 - 2 * step * g)
        minus = minus * (1 + 2 * step * g)
        path.append(plus**2 - minus**2)
    return np.array(path)


z = np.array([[3, 2]])
paths = {alpha: diagonal_gd(z, eps=1, alpha=alpha, steps=5000) for alpha in (0.1, 0.5, 2)}
scores = {alpha: path @ [2, 1] for alpha, path in paths.items()}  # equal to log(1/L)
ratios = {alpha: path[:, 1] / path[:, 0] for alpha, path in paths.items()}

lines = []
for alpha, ratio in ratios.items():
    stop = np.searchsorted(scores[alpha], np.log(1e3))
    lines.append((f"{alpha:g}", ratio[0], ratio[stop], ratio[-1]))
table(pd.DataFrame(lines, columns=["α", "first step", "loss 0.001", "last step"]), digits=2)

# %% [markdown]
# <a id="fig-diagonal-by-hand"></a>

# %% tags=["hide-input"]
fig, (left, right) = plt.subplots(1, 2, figsize=(7.2, 3.1))
for optimizer, slope in [("GD", 0.5), ("CD", 0)]:
    left.plot([0, 10], [0, 10 * slope], **OPTIMIZERS[optimizer] | {"marker": ""}, label=optimizer)
    right.axhline(slope, **OPTIMIZERS[optimizer] | {"marker": ""})
for size, spot in [(0.1, 0.2), (0.5, 7), (2, 70)]:
    w1, w2 = 2 * size**2 * np.sinh(np.outer([2, 1], np.geomspace(1e-4, 8, 400)))
    marked = np.unique(np.searchsorted(scores[size], np.geomspace(0.03, 700, 14)).clip(4, 4999))
    left.plot(w1, w2, color=GREEN, linewidth=1.2)
    left.text(10.15, np.interp(10, w1, w2), rf"$\alpha$ = {size}", va="center", fontsize=9)
    right.plot(2 * w1 + w2, w2 / w1, color=GREEN, linewidth=1.2)
    right.plot(scores[size][marked], ratios[size][marked], "^", color=GREEN)
    right.text(1.3 * spot, np.interp(spot, 2 * w1 + w2, w2 / w1) + 0.01, f"{size}", fontsize=9)
right.axvline(np.log(1e3), color=GREY, linestyle=":", linewidth=1, label="$L = 10^{-3}$")
left.plot([], [], color=GREEN, label="network, by (5.1)")
left.plot([], [], "^", color=GREEN, label="network, trained")
left.set(xlim=(0, 10), ylim=(-0.2, 5.2), xlabel="$w_1$", ylabel="$w_2$")
right.set(xscale="log", xlim=(0.02, 1e3), xlabel=r"$\log(1/L)$", ylabel="$w_2 / w_1$")
fig.legend(loc="outside upper center", ncols=5, columnspacing=1.2, handlelength=1.6)
show(
    fig,
    "diagonal-by-hand",
    alt="""Left: three paths leave the origin along GD's line and bend towards CD's. Right: three
    curves fall from one half to zero, later for a larger initial scale.""",
    caption=r"""Trained on one example, a diagonal network sets out in the direction of gradient
    descent (GD) and turns to that of coordinate descent (CD). The smaller its initial scale
    $\alpha$, the sooner it turns. At $\alpha = 2$, a run that stops at a loss of $10^{-3}$ has
    barely begun to turn.""",
)

# %% [markdown]
# ## An $\ell_1$ norm in disguise
#
# Why does the network behave like CD? GD still favours a small $\ell_2$ norm, but the norm that it
# now sees is that of the parameters $\theta$. So we should look at the problem
#
# $$
# \min_\theta \tfrac12 \|\theta\|_2^2 \quad \text{with all } s_i(w) \ge 1. \tag{5.3}
# $$
#
# Proposition 3.8 of [Tsilivis et al. (2024)](https://arxiv.org/abs/2406.04981) says that this is an
# $\ell_1$ problem for the weights $w$.

# %% [markdown]
# <a id="prop-diagonal-l1"></a>
# **Proposition (the network's norm).** Let $\varepsilon < \varepsilon^\star$. Problem (5.3) has the
# same value as
#
# $$
# \min_w \tfrac12 \|w\|_1 \quad \text{with all } s_i(w) \ge 1, \tag{5.4}
# $$
#
# and the weights $w = u_+^2 - u_-^2$ of its solutions are exactly the solutions of (5.4).

# %% [markdown]
# **Proof.** The constraints depend only on $w$. So fix $w$, and look for the smallest $\theta$ that
# gives it. For each feature,
#
# $$
# u_{+,j}^2 + u_{-,j}^2 \ge \bigl|u_{+,j}^2 - u_{-,j}^2\bigr| = |w_j|,
# $$
#
# with equality when one of the two parameters is zero. We can arrange that by putting
# $\sqrt{|w_j|}$ in $u_+$ if $w_j > 0$, and in $u_-$ otherwise. So the least $\|\theta\|_2^2$ for
# this $w$ is $\|w\|_1$, and minimizing that over $w$ is (5.4).

# %% [markdown]
# By [the least-norm theorem](04_steepest_descent.ipynb#cell-id=thm-least-norm), the solutions of
# (5.4) have the largest robust $\ell_1$ margin, so they are the classifiers that CD converges to.
#
# ## What the paper proves
#
# Does training really solve (5.3)? The theorem of chapter 4 does not apply, because the loss is not
# convex in $\theta$. The paper proves something weaker, that training ends at a **KKT point**. This
# is a point that meets the Karush–Kuhn–Tucker conditions, which are to a problem with constraints
# what a zero gradient is to a problem without them.
#
# Here the conditions say that $\theta$ meets the constraints, and that
# $\theta = \sum_i \mu_i \nabla_\theta s_i$. The Lagrange multipliers $\mu_i$ are not negative, and
# are zero unless $s_i(w) = 1$. Write $b = \sum_i \mu_i \nabla_w s_i$, so that $b_j$ measures how
# much feature $j$ helps the worst examples. The equation for $\theta$ becomes
#
# $$
# u_\pm = \pm 2\, b\, u_\pm. \tag{5.5}
# $$

# %% [markdown]
# <a id="thm-diagonal-kkt"></a>
# **Theorem (training ends at a KKT point).** If gradient flow on the diagonal network drives $L$ to
# zero, then the direction of $\theta$ converges to that of a KKT point of (5.3).

# %% [markdown]
# This is the paper's Corollary 3.7, which follows from a general theorem of
# [Lyu and Zhu (2022)](https://openreview.net/forum?id=l8It-0lE5e7). We quote it without proof, and
# will not rely on it.
#
# A KKT point need not be a minimum, and (5.5) shows what is missing. The optimality conditions of
# (5.4) ask for $b_j = \tfrac12 \operatorname{sgn}(w_j)$ where $w_j \ne 0$, and (5.5) gives that.
# They also ask for $|b_j| \le \tfrac12$ where $w_j = 0$, so that no unused feature helps more than
# those in use. But there (5.5) says only $0 = 0$.
#
# We can reach such a false solution on purpose, by starting the better feature of our example at
# exactly zero.

# %%
for alpha in ([0.1, 0.1], [0, 0.1]):
    w = diagonal_gd(z, 1, np.array(alpha), 5000)[-1]
    w = w / rb.robust_scores(w, z, [1], eps=1)  # scale the robust score to 1
    print(f"start at {alpha}: w = {w.round(1)}, ‖w‖₁ = {np.abs(w).sum():.1f}")

# %% [markdown]
# A parameter that starts at zero never moves. So the second run ends at a KKT point with twice the
# least norm, even though it drives the loss to zero. The paper's Remark 3.9 conjectures that
# training does reach the least norm. Our example shows that this needs an assumption about the
# start, which we add.

# %% [markdown]
# <a id="conj-diagonal-l1"></a>
# **Conjecture (training reaches the minimum).** Let $\varepsilon < \varepsilon^\star$, and start
# every parameter at $\alpha > 0$. Along the gradient flow, the robust $\ell_1$ margin of $w$ tends
# to its largest value, $\gamma_1^\star$.

# %% [markdown]
# ## The conjecture is true
#
# The proof rests on three ideas. The first is to rescale time. The flow slows down as the loss
# falls, so we use a new time $T$, with $dT = L\,dt$. This divides every velocity by $L$, so the
# network descends $\log L$, whose gradient does not fade away.
#
# The second is a smooth substitute for the margin. Write $\lambda = \log(1/L)$ and
# $N = \|\theta\|_2^2$, and call $\rho = \lambda / N$ the **soft margin**. A sum is at least its
# largest term, so $\lambda \le \min_i s_i$, and we saw that $N \ge \|w\|_1$. So once $L < 1$, the
# true margin is at least $\rho$.
#
# The third is to bound the growth of $N$ from both sides. It grows at least like
# $e^{4\gamma_1^\star T}$, because the gradient of $\log L$ in $w$ always has an entry of size at
# least $\gamma_1^\star$. But its derivative is about $4\rho N$, which allows only about
# $e^{4\rho T}$. Both can be true only if $\rho$ catches up with $\gamma_1^\star$.

# %% [markdown]
# <a id="thm-diagonal-rate"></a>
# **Theorem (the network reaches the largest $\ell_1$ margin).** Let
# $\varepsilon < \varepsilon^\star$, for any $p$, and write $\gamma = \gamma_1^\star$. Along any
# gradient flow of the diagonal network that starts with every parameter at $\alpha > 0$, we have
# $T \to \infty$, $L \to 0$ and $\gamma_1(w) \to \gamma$ as $t \to \infty$.
#
# More precisely, let $B = (\log m)/(\alpha^2 \gamma)$. Once $L < 1$, the soft margin $\rho$ never
# falls, and it converges at the rate
#
# $$
# \gamma - \rho \le \frac{\log(2d + B\gamma/\rho)}{4T}. \tag{5.6}
# $$
#
# If also $S = 4\gamma T$ is at least 1, we have the explicit lower bound
#
# $$
# \frac{\gamma_1(w)}{\gamma} \ge \frac{\rho}{\gamma} \ge 1 - \frac{\log(2d + B)}{S - \log S}.
# $$

# %% [markdown]
# The rate (5.6) is the sharper of the two bounds once $\rho$ is near $\gamma$. But it has $\rho$ on
# both sides, so a tiny $\rho$ would satisfy it too, and we need the explicit bound to rule that
# out. Both bounds depend only on the logarithm of $B$.

# %% [markdown]
# **Proof.** A prime means $d/dT$. The norm in $s_i$ can have corners, so we ignore the times, of
# total length zero, at which a derivative is missing. From now on, $b = a' = -g/L$ is the gradient
# of $\lambda$ with respect to $w$. Let $n_j = u_{+,j}^2 + u_{-,j}^2 = 2\alpha^2 \cosh 4a_j$, so
# that $N = \sum_j n_j$ and $n_j \ge |w_j|$. Differentiating this and (5.1) gives $n_j' = 4 w_j b_j$
# and $w_j' = 4 n_j b_j$. So by [the chain rule](B_technical_notes.ipynb#cell-id=lem-chain-rule),
#
# $$
# N' = 4 \langle w, b \rangle, \qquad \lambda' = 4 \textstyle\sum_j n_j b_j^2.
# $$
#
# Example $i$ has the share $q_i = e^{\lambda - s_i}$ of the loss, and $b$ is the average of the
# $z_i$ after the attack, weighted by these shares. No attack can push a score below the robust
# score, so $\langle v, b \rangle \ge \sum_i q_i s_i(v)$ for all weights $v$, by
# [the lemma on the slope](B_technical_notes.ipynb#cell-id=lem-slope). Equality holds at $v = w$,
# because the attack is aimed at $w$:
#
# $$
# \langle w, b \rangle = \textstyle\sum_i q_i s_i = \lambda + H,
# $$
#
# where $H = \sum_i q_i \log(1/q_i)$ is the entropy of the shares, which lies between 0 and
# $\log m$.
#
# *1. A lower bound on $N$.* Let $\bar w$ have the largest margin $\gamma$, with $\|\bar w\|_1 = 1$.
# Every $s_i(\bar w)$ is at least $\gamma$, so
# $\|b\|_\infty \ge \langle \bar w, b \rangle \ge \gamma$ at all times. Integrating gives
# $\|a\|_\infty \ge \langle \bar w, a \rangle \ge \gamma T$. Since $2\cosh x \ge e^{|x|}$, the
# largest entry of $a$ alone ensures that
#
# $$
# N \ge \alpha^2 e^{4\gamma T}.
# $$
#
# *2. The loss tends to zero.* The vector $b$ is bounded, because it is an average of attacked
# examples. If $T$ stayed bounded, so would $a$ and $w$. Then $L$ would stay above some positive
# number, and its integral $T$ would be unbounded after all. So $T \to \infty$. Since
# $n_j \ge 2\alpha^2$ and $\|b\|_\infty \ge \gamma$, we have $\lambda' \ge 8\alpha^2\gamma^2$. So
# $\lambda$ only rises, and tends to infinity.
#
# *3. The soft margin never falls.* By the Cauchy–Schwarz inequality,
#
# $$
# \langle w, b \rangle^2 \le \bigl(\textstyle\sum_j n_j |b_j|\bigr)^2 \le N \lambda' / 4.
# $$
#
# Once $\lambda > 0$, it follows that
#
# $$
# \begin{aligned}
# N^2 \rho' &= N \lambda' - \lambda N' \\
# &\ge 4(\lambda + H)^2 - 4\lambda(\lambda + H) \ge 0.
# \end{aligned}
# $$
#
# *4. An upper bound on $N$.* Fix a time $T$ at which $\lambda > 0$, and let $\rho$ be the soft
# margin at that time. At every earlier time $\tau$ the soft margin was at most $\rho$, either by
# step 3 or because it was not yet positive. So $\lambda \le \rho N$, and
#
# $$
# N' = 4(\lambda + H) \le 4\rho N + 4 \log m.
# $$
#
# Multiply by $e^{-4\rho\tau}$ and integrate over $\tau$. Since $N$ starts at $2d\alpha^2$, this
# gives
#
# $$
# \frac{N}{\alpha^2} \le (2d + B I)\, e^{4\rho T},
# $$
#
# where $I = 4\gamma \int_0^T e^{-4\rho\tau}\, d\tau$. By step 1 the left side is at least
# $e^{4\gamma T}$, so
#
# $$
# e^{4(\gamma - \rho) T} \le 2d + B I.
# $$
#
# Extending the integral to infinity shows that $I \le \gamma/\rho$. Taking logarithms then gives
# (5.6).
#
# *5. The explicit bound.* Put $x = \rho/\gamma$, which lies in $(0, 1]$. Substituting
# $\sigma = 4\gamma\tau$ shows that $I/S$ is the mean of $(e^{-\sigma})^x$ over
# $0 \le \sigma \le S$. The mean of $e^{-\sigma}$ is at most $1/S$, and raising to the power $x$ is
# concave, so $I \le S^{1 - x}$ by Jensen's inequality. For $S \ge 1$, step 4 then gives
#
# $$
# e^{S(1 - x)} \le (2d + B)\, S^{1 - x}.
# $$
#
# Take logarithms, and divide by $S - \log S$, which is positive. The resulting bound tends to 1 as
# $T$ grows, and so the margin tends to $\gamma$.

# %% [markdown]
# The positive start is needed in step 1 of the proof, because a feature that starts at zero never
# grows, however large its gradient. Appendix B
# [checks both bounds](B_technical_notes.ipynb#cell-id=fig-diagonal-rate) on flows that it solves
# numerically. It also has two harder exercises on the theorem, about
# [uneven starts](B_technical_notes.ipynb#cell-id=ex-closing-the-gap) and
# [whether the rate can be improved](B_technical_notes.ipynb#cell-id=ex-diagonal-tight).

# %% [markdown]
# **Note (what is new).** Without an attacker, it is known that the network reaches the largest
# $\ell_1$ margin. [Pesme et al. (2024)](https://arxiv.org/abs/2406.12763) give a proof, and credit
# the result to [Lyu and Li (2020)](https://arxiv.org/abs/1906.05890), whose idea step 3 uses, and
# to [Moroshko et al. (2020)](https://arxiv.org/abs/2007.06738).
# [Chizat and Bach (2020)](https://arxiv.org/abs/2002.04486) give related guarantees for simplified
# networks, and [Jacobs and Montúfar (2026)](https://arxiv.org/abs/2605.19458) may already have our
# rate without an attacker. With an attacker,
# [Lyu and Zhu (2025)](https://openreview.net/forum?id=QhtsnO0VAI) prove convergence to a KKT point.
# We know of no earlier proof that the *maximum* is reached under attack.

# %% [markdown]
# ## Why it can be slow
#
# The margin falls short of $\gamma$ by at most a multiple of $1/T$. But $T$ advances very slowly as
# the loss falls, because $\log(1/L)$ grows like $e^{4\gamma T}$. So let us restate the bound in
# terms of the loss.

# %% [markdown]
# <a id="cor-diagonal-loss"></a>
# **Corollary (the rate, in terms of the loss).** With the assumptions of the theorem, let
# $D = \log\bigl(\lambda / (\alpha^2\gamma)\bigr)$, where $\lambda = \log(1/L)$. Once $D > 1$,
#
# $$
# \frac{\gamma_1(w)}{\gamma_1^\star} \ge 1 - \frac{\log(2d + B)}{D - 1}. \tag{5.7}
# $$

# %% [markdown]
# **Proof.** Step 4 of the theorem's proof showed that
# $N \le \alpha^2 (2d + B\gamma/\rho)\, e^{4\rho T}$. Multiply by
# $\rho$, and use $\rho N = \lambda$ and $\rho \le \gamma$:
#
# $$
# \lambda \le \alpha^2 \gamma\, (2d + B)\, e^{4\rho T}.
# $$
#
# With $x = \rho/\gamma$, taking logarithms gives $D \le \log(2d + B) + 4\gamma T x$. By step 1,
#
# $$
# 4\gamma T \le \log \frac{N}{\alpha^2} = D + \log \frac{1}{x}.
# $$
#
# Since $x \log(1/x) \le 1 - x$, the two together give $(1 - x)(D - 1) \le \log(2d + B)$. Finally,
# $\gamma_1(w)/\gamma \ge x$.

# %% [markdown]
# In chapter 4, the shortfall of the margin shrank like $1/\log(1/L)$. Here we can promise only
# $1/\log\log(1/L)$, which is far slower, and a tiny initial scale weakens the promise further. This
# is a worst case over data sets, and our example by hand did better, since (5.2) falls like
# $1/\sqrt{\log(1/L)}$.
#
# To see the real speed, we draw several data sets of 30 Gaussian examples with 50 features, label
# each with a random linear classifier (the *teacher*),
# and train against an $\ell_\infty$ attacker at
# $\varepsilon^\star/2$. `rb.diagonal_descent` is a fast version of our loop. We run it for a very
# long time, from the paper's initial scale, $\alpha = 10^{-3}/\sqrt{2d}$, and on three of the data
# sets from $\alpha = 0.1$.
#
# The table gives the mean final $\ell_1$ margin, in per cent of the largest.
# Beside it are the bound (5.7), and the $\ell_1$ margin of the classifier that plain GD converges
# to.


# %%
def long_run(seed, alpha, m=30, d=50):
    """The network's ℓ1 margin, the bound (5.7) and plain GD's, as fractions of the largest."""
    X, y, _ = datasets.teacher_student(m, d, seed=seed)
    eps = rb.largest_eps(X, y) / 2
    gamma = rb.max_margin(X, y, eps=eps, r=1).margin
    gd_limit = rb.max_margin(X, y, eps=eps, r=2).w
    history = rb.diagonal_descent(X, y, eps=eps, init_scale=alpha, steps=steps).history
    history = history[history.log_loss < -1]
    B = np.log(m) / (alpha**2 * gamma)
    D = np.log(-history.log_loss / (alpha**2 * gamma))
    return history.assign(
        seed=seed,
        network=history.margin / gamma,
        lower_bound=1 - np.log(2 * d + B) / (D - 1),
        plain=rb.robust_margin(gd_limit, X, y, eps=eps, r=1) / gamma,
    )


runs = {
    "the paper's": pd.concat(long_run(100 + k, 1e-3 / np.sqrt(2 * 50)) for k in range(seeds)),
    "0.1": pd.concat(long_run(100 + k, 0.1) for k in range(3)),
}
ends = {start: rows.groupby("seed").last() for start, rows in runs.items()}
columns = ["network", "lower_bound", "plain"]
lines = [(start, *100 * end[columns].mean()) for start, end in ends.items()]
table(pd.DataFrame(lines, columns=["α", "network", "bound (5.7)", "plain GD"]), digits=0)

# %% tags=["hide-input"]
fig, axes = plt.subplots(1, 2, figsize=(7.2, 3.2), sharex=True, sharey=True)
band = {"color": OPTIMIZERS["GD"]["color"], "alpha": 0.15, "linewidth": 0}
for ax, (scale, tracks) in zip(axes, runs.items(), strict=True):
    for _, track in tracks.groupby("seed"):
        ax.plot(-track.log_loss, 100 * track.network, color=GREEN, linewidth=0.8, label="network")
        ax.plot(-track.log_loss, 100 * track.lower_bound, color=GREY, lw=0.5, label="bound (5.7)")
    ax.axhspan(*100 * tracks.plain.agg(["min", "max"]), **band, label="where plain GD ends")
    ax.axhline(100, color=GREY, linewidth=0.8)
    ax.axvline(np.log(1e3), color=GREY, linestyle=":", linewidth=1, label="$L = 10^{-3}$")
    ax.set(xscale="log", ylim=(0, 102), xlabel=r"$\log(1/L)$", title=rf"$\alpha$: {scale}")
axes[0].set_ylabel(r"$\ell_1$ margin (% of $\gamma_1^\star$)")
handles, labels = axes[0].get_legend_handles_labels()
entries = dict(zip(labels, handles, strict=True))  # one for each label
fig.legend(entries.values(), entries.keys(), loc="outside upper center", ncols=4)
show(
    fig,
    "diagonal-margin",
    alt="""Curves of the margin rise through a shaded band and creep towards 100 per cent, far above
    their slowly rising lower bounds. From the larger initial scale, both end higher.""",
    caption=rf"""A diagonal network passes plain gradient descent, and then creeps towards the
    largest robust $\ell_1$ margin. Each green curve is one data set, and the grey curves are the
    proved lower bounds. The band is the range of plain gradient descent's final margins. A curve
    that ends inside it may still beat gradient descent on its own data. From the paper's initial
    scale every run passes {floor(100 * ends["the paper's"].network.min())}% of the largest margin,
    and from the larger scale {floor(100 * ends["0.1"].network.min())}%. The horizontal axis shows
    $\log(1/L)$, itself on a logarithmic scale, so the losses at the right are minute.""",
)

# %% [markdown]
# Plain GD already gets most of the largest $\ell_1$ margin, so we ask how much of the *remaining*
# distance the network covers from the paper's initial scale. The theorem promises 100% in the end.
# [The book's rule](../book/claims.md#the-rules) asks that the whole 95% confidence interval, shown
# in brackets, be above three quarters of that. We also check that no run drops below (5.7), which
# we proved only for infinitely small steps.

# %%
judged = ends["the paper's"]
covered = estimate(100 * (judged.network - judged.plain) / (1 - judged.plain))
above_bound = all((rows.network >= rows.lower_bound).all() for rows in runs.values())
far_enough = judge_lead(covered, figure=100, matters=1)  # both in per cent of the way
l1_verdict = with_controls(far_enough, holds(above_bound))
print(f"per cent of the way covered: {covered:.0f}, where the rule asks for over 75")
print(f"every run stays above (5.7): {above_bound}")
print("verdict:", in_words(l1_verdict, own=True))

# %% tags=["hide-input"]
claim(
    "diagonal-l1",
    title="Real steps take a diagonal network to the largest ℓ1 margin",
    result=f"it gets {covered:.0f} per cent of the way there from plain gradient descent's margin",
    kind="experiment",
    own=True,
    seeds=seeds,
    statement="""Under attack, a diagonal network reaches a larger robust ℓ1 margin than the
    classifier that plain gradient descent converges to, and approaches the largest.""",
    source="this book, after the paper's Remark 3.9",
    paper="""the paper measures no margin. The target of 100% is our own: it is what the flow covers
    in the limit.""",
    measured=f"""after {steps:,} steps from the paper's initial scale, it has covered
    {covered:.0f} per cent of the way from plain gradient descent's margin to the largest.""",
    interval=covered.interval,
    figure=100,
    unit="per cent of the way",
    rule="""Supported if the interval lies above 75, three quarters of our target, and no run falls
    below the bound proved for the flow. This rule replaced one that had failed, and was fixed
    before these seeds were run.""",
    verdict=l1_verdict,
    expected="partly reproduced",
)

# %% [markdown]
# So the network passes plain GD, but from the paper's initial scale even these long runs do not
# arrive. A likely reason is that a feature which has fallen behind needs a long time $T$ to catch
# up, while making $\log(1/L)$ ten times as large adds only a constant to $T$.
#
# ## Where a real run stops
#
# The paper stops training at a loss of $10^{-3}$. That is long before the network has converged, so
# the result depends on the initial scale. Let us see how, on a problem where the choice of norm
# matters: 32 examples, 128 features, and a teacher that uses only about four of them.
#
# In both training and testing, the $\ell_\infty$ attacker has the radius $\varepsilon^\star/4$.
# The *robust accuracy* is the share of new examples that are still classified correctly under
# attack, and on Gaussian data we can
# [compute it exactly](06_price_of_implicit_bias.ipynb#cell-id=prop-gaussian-accuracy). The table
# shows two of our ten initial scales, and the classifiers of largest $\ell_1$ and $\ell_2$ margin,
# which we call the $\ell_1$ and $\ell_2$ *limits* because CD and GD converge to them.

# %%
m, d = 32, 128
papers_alpha = 1e-3 / np.sqrt(2 * d)
alphas = [1e-12, 1e-9, 1e-6, papers_alpha, 1e-3, 0.01, 0.1, 0.3, 1, 10]
records = []
for seed in range(short_seeds):
    X, y, teacher = datasets.teacher_student(m, d, teacher_sparsity=4, seed=seed)
    eps = rb.largest_eps(X, y) / 4
    limits = {r: rb.max_margin(X, y, eps=eps, r=r) for r in (1, 2)}
    fits = {f"ℓ{r} limit": fit for r, fit in limits.items()}
    for alpha in alphas:
        fits[alpha] = rb.diagonal_descent(X, y, eps=eps, init_scale=alpha, target_loss=1e-3)
    for name, fit in fits.items():
        l1 = rb.robust_margin(fit.w, X, y, eps=eps, r=1) / limits[1].margin
        l2 = rb.robust_margin(fit.w, X, y, eps=eps, r=2) / limits[2].margin
        accuracy = rb.gaussian_robust_accuracy(fit.w, teacher, eps=eps)
        records.append((name, fit.status, 100 * l1, 100 * l2, 100 * accuracy))
results = pd.DataFrame(records, columns=["name", "status", "l1", "l2", "accuracy"])


def percent(name, column):
    """A mean over the data sets, with its interval cut to what a percentage can be."""
    found = estimate(results[column][results.name == name])
    return Estimate(*np.clip([found.mean, found.low, found.high], 0, 100), found.seeds)


shown = {"paper's α": papers_alpha, "α = 10": 10, "ℓ1 limit": "ℓ1 limit", "ℓ2 limit": "ℓ2 limit"}
lines = [
    (label, percent(name, "l1").mean, f"{percent(name, 'accuracy'):.0f}")
    for label, name in shown.items()
]
headings = ["classifier", "ℓ1 margin, % of largest", "robust accuracy, %"]
table(pd.DataFrame(lines, columns=headings), digits=0)

# %% [markdown]
# From the paper's scale, the network has about the same $\ell_1$ margin as the $\ell_2$ limit, yet
# it is far more accurate. On average it even beats the $\ell_1$ limit, as we see by subtracting
# the two accuracies on each data set.

# %%
trained = results[results.name.isin(alphas)]
stopped = results.accuracy[results.name == papers_alpha].to_numpy()
difference = estimate(stopped - results.accuracy[results.name == "ℓ1 limit"].to_numpy())
reached = trained.status == "reached_target"
print(f"runs that reached a loss of 0.001: {reached.sum()} of {len(reached)}")
print(f"accuracy from the paper's α, minus the ℓ1 limit's: {difference:.0f} percentage points")

# %% [markdown]
# <a id="fig-initial-scale"></a>


# %% tags=["hide-input"]
def curve(ax, column, look, label):
    mean, low, high, _ = np.transpose([percent(alpha, column) for alpha in alphas])
    ax.plot(alphas, mean, **look, label=label)
    ax.fill_between(alphas, low, high, color=look["color"], alpha=0.15, linewidth=0)


fig, (left, right) = plt.subplots(1, 2, figsize=(7.2, 3.2), sharex=True, sharey=True)
curve(left, "l1", OPTIMIZERS["CD"], r"$\ell_1$ margin")
curve(left, "l2", OPTIMIZERS["GD"], r"$\ell_2$ margin")
curve(right, "accuracy", OPTIMIZERS["diagonal"], "network, stopped")
for optimizer, norm in [("CD", 1), ("GD", 2)]:
    look = OPTIMIZERS[optimizer] | {"marker": "", "linewidth": 1.1}
    level = percent(f"ℓ{norm} limit", "accuracy").mean
    right.axhline(level, **look, label=rf"$\ell_{norm}$ limit")
for ax, ylabel in [(left, "margin (% of the largest)"), (right, "robust test accuracy (%)")]:
    ax.axvline(papers_alpha, color=GREY, linestyle=":", linewidth=1)
    ax.set(xscale="log", ylim=(0, 100), xlabel=r"initial scale $\alpha$", ylabel=ylabel)
left.legend(loc="upper left")
right.legend(loc="lower left")
show(
    fig,
    "initial-scale",
    alt="""Left: as the initial scale grows, the l1 margin rises to a peak and falls, and the l2
    margin jumps up. Right: accuracy is high at small scales, and drops to the l2 limit's at large
    ones.""",
    caption=rf"""The initial scale decides what a diagonal network has learned when it stops at a
    loss of $10^{{-3}}$. The $\ell_1$ and $\ell_2$ limits are the classifiers of largest margin in
    those norms, and a large scale gives nearly the $\ell_2$ limit. From the paper's scale (dotted)
    the network has only {percent(papers_alpha, "l1").mean:.0f}% of the largest $\ell_1$ margin, yet
    it is {difference:.0f} percentage points more accurate under attack than the $\ell_1$ limit.
    Bands and brackets are 95% intervals over data sets.""",
)

# %% [markdown]
# With a large $\alpha$, the network fits the data while the $\sinh$ is still linear, so we get
# plain GD back. Woodworth and co-authors describe this change of behaviour, and Moroshko and
# co-authors show that it depends on the final loss as well as on the start.
#
# More surprisingly, the $\ell_1$ margin is poor for a very small $\alpha$ too. Formula (5.1)
# suggests a reason. A weight stays negligible until $4|a_j|$ nears $\log(1/\alpha^2)$, so from a
# tiny start the features switch on one at a time. As soon as those in use can separate the data,
# the loss collapses and training stops. The result uses few features, which suits this teacher, but
# it is not the solution of (5.4).

# %% [markdown]
# **What to remember.**
#
# - The implicit bias depends on how the model is written, as well as on the optimizer.
# - In a diagonal network, a small $\ell_2$ norm of the parameters means a small $\ell_1$ norm of
#   the weights.
# - The paper proves that training ends at a KKT point, which need not have the least $\ell_1$ norm.
# - From a positive start, gradient flow does reach the least $\ell_1$ norm, as the paper
#   conjectured. But it can be extremely slow to get there.
# - At a practical loss, the initial scale decides. A large one gives plain GD, and a small one
#   gives a classifier that uses few features.

# %% [markdown]
# ## Exercises

# %% [markdown]
# <a id="ex-diagonal-patience"></a>
# **Exercise (patience).** In the example solved by hand, how small must the loss be before
# $w_2/w_1$ has fallen to a given ratio? Fill in `score_needed`, which returns the robust score
# $\log(1/L)$ at that moment. What is the loss at a ratio of $1/10$, from $\alpha = 1$ and from
# $\alpha = 0.1$?

# %% [markdown]
# **Hint.** The ratio fixes $\tau$, by (5.2). The robust score is $2w_1 + w_2$.


# %% tags=["stub"]
def score_needed(ratio, alpha):
    """log(1/L) at the moment when w₂/w₁ has fallen to `ratio`, which is below 1/2."""
    raise NotImplementedError


# %% tags=["check", "hide-input"]
def check_score_needed():
    for alpha, step in [(0.1, 300), (0.5, 400), (2, 800)]:
        ratio, by_loop = ratios[alpha][step], scores[alpha][step]
        message = (
            f"from α = {alpha}, the loop has log(1/L) = {by_loop:.3g} at a ratio of {ratio:.2f}."
        )
        assert np.isclose(score_needed(ratio, alpha), by_loop, rtol=0.05), message


check_answer(check_score_needed)

# %% [markdown]
# **Solution.** Write $c$ for the ratio. By (5.2), $\cosh\tau = 1/(2c)$. Then (5.1) gives
# $w_2 = 2\alpha^2 \sinh\tau$, and $\log(1/L) = 2w_1 + w_2 = (2/c + 1)\, w_2$. For $c = 1/10$, that
# is $42\sqrt{24}\,\alpha^2$.


# %% tags=["solution"]
def score_needed(ratio, alpha):
    tau = np.arccosh(1 / (2 * ratio))
    w2 = 2 * alpha**2 * np.sinh(tau)
    return (2 / ratio + 1) * w2


check_answer(check_score_needed)

for alpha in (1, 0.1):
    print(f"α = {alpha}: L = {np.exp(-score_needed(0.1, alpha)):.0e}")

# %% [markdown]
# <a id="ex-deeper-diagonal"></a>
# **Exercise (a deeper network).** Let $w = u_+^k - u_-^k$ for a whole number $k \ge 2$, with
# $u_\pm \ge 0$. What is the least $\|\theta\|_2^2$ that gives $w$? Is it smaller for $w = (1, 0)$
# or for $w = (\tfrac12, \tfrac12)$?

# %% [markdown]
# **Solution.** As before, it is best to leave one parameter of each pair at zero, and set the other
# to $|w_j|^{1/k}$. Then $\|\theta\|_2^2 = \sum_j |w_j|^{2/k}$, which for our two vectors is $1$ and
# $2^{1 - 2/k}$. They tie at $k = 2$, and any deeper network prefers the vector that uses one
# feature. For $k > 2$ this sum is no longer convex in $w$.

# %% [markdown]
# <a id="ex-diagonal-support"></a>
# **Exercise (count the features).** Fill in `features_in_use`, the fewest features that carry 99%
# of $\|w\|_1$. The dictionary `fits` holds the classifiers for the last data set of the experiment
# above. Count the features of the stopped network at several scales, and of the two limits. Does a
# tiny start really leave fewer features in use?


# %% tags=["stub"]
def features_in_use(w):
    """The fewest entries of w whose sizes add up to at least 99% of ‖w‖₁."""
    raise NotImplementedError


# %% tags=["check", "hide-input"]
def check_features_in_use():
    assert features_in_use(np.array([0.0, 5.0, 0.0])) == 1, "one entry can carry everything."
    assert features_in_use(np.array([0.5, -60.0, 39.5])) == 2, "take the largest sizes first."
    assert features_in_use(np.array([97.0, 1.5, 1.5])) == 3, "add up sizes, and not squares."
    assert features_in_use(np.ones(150)) == 149, "many small entries can count together."


check_answer(check_features_in_use)

# %% [markdown]
# **Solution.** It does. The smaller the start, the fewer features are in use when the run stops,
# and a tiny start uses even fewer than the $\ell_1$ limit.


# %% tags=["solution"]
def features_in_use(w):
    sizes = np.sort(np.abs(w))[::-1]
    return 1 + np.searchsorted(sizes.cumsum(), 0.99 * sizes.sum())


check_answer(check_features_in_use)

for name in (1e-12, 1e-3, 0.1, 10, "ℓ1 limit", "ℓ2 limit"):
    label = name if name in shown else f"α = {name}"
    print(f"{label}: {features_in_use(fits[name].w)} features")
