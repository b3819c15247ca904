"""Newton's equations for the interior-point method, derived in four steps.

1. *The program.* Write w = v₊ − v₋ with v ≥ 0, so that a norm of w is the least such norm of v. Let
   t_q bound ‖v‖_q, and let ξ be the hinge losses. With x = (v, b, t₁, t₂, t_∞), minimize
   ½ Σ curvature·x² + C Σ weights·ξ, where each of these blocks of *slacks* s is at least 0:

       the first m   Zw + b·y − ε·t_{p*} + ξ − 1,  that is,  A·gather(x) + ξ − 1
       total         t₁ − Σv
       hinge         ξ
       sign          v
       cap           t_∞ − v
       ball          t₂ − ‖v‖₂²/t₂

   The last alone is curved. Each step replaces it by its tangent plane, `normal`·x, and adds its
   second derivatives, times its multiplier, to the curvature.

2. *Newton's step.* Each slack has a multiplier z, and the slacks depend on x through a matrix G. We
   want `force` = Gᵀz − curvature·x to vanish, and each s·z to equal a target that falls to 0. To
   first order the second asks z·ds + s·dz = target − s·z. With weight = z/s and
   wanted = target/z − s, the two conditions are

       curvature·dx − Gᵀ·dz = force,        dz = weight·(wanted − ds).

3. *Remove the simple rows.* A row of `sign` or `cap` touches one entry of v. Putting their dz into
   the first equation gives it a matrix M, which is a `diagonal` but for a `border` between v and
   each of t₂ and t_∞. That leaves m + 2 dense rows R: the examples, then the two `extra` ones,
   `total` and `ball`. With give = 1/weight,

       M·dx − Rᵀ·dz = top,        R·dx + give·dz = bottom.

   An example's two multipliers, of its score and its hinge, always sum to C·weights. So their steps
   are opposite, dξ drops out, and the example's give is the sum of the two gives.

4. *Remove one more set of unknowns,* whichever is larger: dz in `by_features`, or dv in
   `by_examples`. A step then costs one dense factorization whose side is about min(m, 2d).
"""

import math
from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from robustbias._checks import Array
from robustbias.linear._solvers.problem import HingeProblem, Matrix, dense
from robustbias.norms import dual_exponent

EXPONENTS = (1, 2, math.inf)

# Places in x = (v, b, t₁, t₂, t_∞), counted from its end.
_B = -4
_T = {1: -3, 2: -2, math.inf: -1}
_V, _REST = slice(_B), slice(_B, None)
_BORDERED = slice(_T[2], None)  # t₂ and t_∞

# Places among the unknowns of `by_examples`: (b, t₁, t₂, t_∞, the two extra rows, the examples).
_SCALARS, _EXTRA, _EXAMPLES = slice(4), slice(4, 6), slice(6, None)

Step = tuple[Array, Array, Array]  # of x, the slacks and their multipliers
Solve = Callable[[Array, Array], tuple[Array, Array]]


def shrinkage(slack: Array, ds: Array, dual: Array, dz: Array) -> float:
    """One over the longest step that keeps the slacks and multipliers positive."""
    return -min((ds / slack).min(), (dz / dual).min())


class System:
    """The program of step 1, on some columns of Z. `dual` is always the vector z."""

    def __init__(self, problem: HingeProblem, columns: np.ndarray) -> None:
        Z = problem.Z if len(columns) == problem.Z.shape[1] else problem.Z[:, columns]
        self.m, self.d = Z.shape
        self.eps = problem.eps
        dual = dual_exponent(problem.p)
        self.attack = _T[dual]
        self.bounded = {problem.r} - {2}  # the q whose t_q is in use. ‖v‖₂² needs no bound
        if self.eps > 0:
            self.bounded.add(dual)
        self.tail = np.column_stack([problem.y, np.full(self.m, -self.eps)])
        if isinstance(Z, np.ndarray):
            self.A = np.hstack([Z, self.tail])
            self.scratch = np.empty_like(self.A)  # fresh memory would cost as much as the product
        else:
            self.A = sparse.hstack([Z, sparse.csr_array(self.tail)], format="csr")
        self._lay_out_blocks()
        self.curvature = self._curvature(problem)
        self.normal = np.zeros_like(self.curvature)

    def _lay_out_blocks(self) -> None:
        n = 2 * self.d
        total = 1 if 1 in self.bounded else 0
        cap = n if math.inf in self.bounded else 0
        ball = 1 if 2 in self.bounded else 0
        ends = np.cumsum([self.m, total, self.m, n, cap, ball]).tolist()
        self.total, self.hinge, self.sign, self.cap, self.ball = map(slice, ends, ends[1:])

    def _curvature(self, problem: HingeProblem) -> Array:
        """That of the objective. An unknown that is not in use gets some too, and stays at 0."""
        curvature = np.zeros(2 * self.d + 4)
        if problem.r == 2:
            curvature[_V] = 1
        else:
            curvature[_T[problem.r]] = 1
        if not problem.has_intercept:
            curvature[_B] = 1
        for q in set(EXPONENTS) - self.bounded:
            curvature[_T[q]] = 1
        return curvature

    def scaled(self, factors: Array) -> Matrix:
        if isinstance(self.A, np.ndarray):
            return np.multiply(self.A, factors, out=self.scratch)
        return (self.A * factors).tocsr()

    def gather(self, x: Array) -> Array:
        """(w, b, t_{p*}), on which the scores depend."""
        return np.concatenate([x[: self.d] - x[self.d : _B], x[[_B, self.attack]]])

    def spread(self, u: Array) -> Array:
        """The transpose of `gather`, along the first axis."""
        x = np.zeros((2 * self.d + 4, *u.shape[1:]))
        x[: self.d] = u[:-2]
        x[self.d : _B] = -u[:-2]
        x[_B] = u[-2]
        x[self.attack] = u[-1]
        return x

    def slacks(self, x: Array, hinge: Array) -> Array:
        v = x[_V]
        total = x[[_T[1]]] - v.sum() if 1 in self.bounded else []
        cap = x[_T[math.inf]] - v if math.inf in self.bounded else []
        ball = [self.normal @ x] if 2 in self.bounded else []
        return np.concatenate([self.A @ self.gather(x) + hinge, total, hinge, v, cap, ball])

    def pull(self, dual: Array) -> Array:
        """The transpose of `slacks` in x, for `sign` and `cap`."""
        x = np.zeros(2 * self.d + 4)
        x[_V] = dual[self.sign]
        if math.inf in self.bounded:
            x[_V] -= dual[self.cap]
            x[_T[math.inf]] = dual[self.cap].sum()
        return x

    def force(self, x: Array, dual: Array) -> Array:
        """Minus the gradient of the Lagrangian in x."""
        force = self.spread(dual[: self.m] @ self.A) + self.pull(dual) - self.curvature * x
        if 1 in self.bounded:
            force[_V] -= dual[self.m]
            force[_T[1]] += dual[self.m]
        if 2 in self.bounded:
            force += dual[-1] * self.normal
        return force

    def start(self, C: float, weights: Array) -> tuple[Array, Array, Array]:
        """A feasible point at which every slack times its multiplier is the same."""
        sizes = np.sqrt((self.A**2).mean(axis=0))[:-2]
        v = np.minimum(1 / (sizes + self.eps), math.sqrt(C * self.m))
        x = np.concatenate([v, v, np.zeros(4)])
        for q in self.bounded:
            x[_T[q]] = 2 * np.linalg.norm(x[_V], q)
        self.normal[_T[2]] = 3 / 4  # at this x, the slack of `ball` is that share of t₂
        cost = 1 + self.eps * x[self.attack]
        slack = self.slacks(x, np.full(self.m, 3 * cost))
        slack[: self.m] -= 1
        dual = 1.2 * C * cost / slack  # so that each example's two multipliers sum to C
        dual[: self.m] *= weights
        dual[self.hinge] *= weights
        return x, slack, dual

    def direction(self, x: Array, slack: Array, dual: Array, *, refine: bool) -> Step:
        """The step of Mehrotra's predictor and corrector. `refine` mends its rounding errors."""
        m = self.m
        weight = dual / slack

        # Step 3: the extra rows, the give of every dense row, and M.
        extra = np.zeros((2, len(x)))
        give = np.ones(m + 2)
        give[:m] = 1 / weight[:m] + 1 / weight[self.hinge]
        if 1 in self.bounded:
            extra[0, _T[1]] = 1
            extra[0, _V] = -1
            give[m] = 1 / weight[m]
        diagonal = self.curvature + self.pull(weight)
        border = np.zeros((2, 2 * self.d))
        if math.inf in self.bounded:
            border[1] = -weight[self.cap]
            diagonal[_V] -= 2 * border[1]  # `pull` gave the caps a minus sign
        if 2 in self.bounded:
            # A step along the tangent leaves the curved row behind, so t₂ is read off its slack.
            x[_T[2]] = t = (slack[-1] + math.hypot(slack[-1], 2 * np.linalg.norm(x[_V]))) / 2
            share = x[_V] / t
            self.normal[_V] = -2 * share
            self.normal[_T[2]] = 1 + share @ share
            extra[1] = self.normal
            give[-1] = 1 / weight[-1]
            bend = 2 * dual[-1] / t
            diagonal[_V] += bend
            diagonal[_T[2]] += bend * share @ share
            border[0] = -bend * share
        factor = self.by_examples if m < 1.3 * self.d else self.by_features
        solve = factor(diagonal, border, extra, give)

        def newton(force: Array, wanted: Array) -> Step:
            """Solve step 3 for dx and the dense rows' dz, `pulls`. Step 2 gives the other dz."""
            rows = np.zeros(m + 2)
            rows[:m] = wanted[:m] - wanted[self.hinge]
            rows[m] = wanted[self.total].sum()
            rows[-1] = wanted[self.ball].sum()
            dx, pulls = solve(force + self.pull(weight * wanted), rows)
            moved = self.slacks(dx, wanted[self.hinge] + pulls[:m] / weight[self.hinge])
            dz = weight * (wanted - moved)
            dz[:m] = pulls[:m]
            dz[self.hinge] = -pulls[:m]
            dz[self.total] = pulls[m]
            dz[self.ball] = pulls[-1]
            return dx, moved, dz

        drift = self.slacks(x, slack[self.hinge]) - slack  # an error, which the step undoes
        drift[:m] -= 1
        force = self.force(x, dual)

        # How far a step straight for the optimum gets decides how much to centre.
        _, ds, dz = newton(force, -slack - drift)
        ds += drift
        length = 1 / max(shrinkage(slack, ds, dual, dz), 1)
        gap = slack @ dual
        share_left = (slack + length * ds) @ (dual + length * dz) / gap
        target = share_left**3 * gap / len(slack)
        correction = (target - ds * dz) / dual
        dx, ds, dz = newton(force, correction - slack - drift)
        if refine:
            more = newton(self.force(x + dx, dual + dz), np.zeros(len(slack)))
            dx, ds, dz = dx + more[0], ds + more[1], dz + more[2]
        return dx, ds + drift, dz

    def by_features(self, diagonal: Array, border: Array, extra: Array, give: Array) -> Solve:
        """Put in dz = (bottom − R·dx)/give. Then (M + Rᵀ·R/give)·dx = top + Rᵀ·bottom/give."""
        m = self.m
        scaled = self.scaled(1 / np.sqrt(give[:m, None]))
        matrix = self.spread(self.spread(dense(scaled.T @ scaled)).T)
        matrix += extra.T / give[m:] @ extra
        matrix[_V, _BORDERED] += border.T  # the factorization reads only the upper triangle
        entries = matrix.diagonal() + diagonal
        for ridge in (1e-15, 1e-13, 1e-10, 1e-6):  # rounding can make it indefinite
            np.fill_diagonal(matrix, entries * (1 + ridge))
            factor, failed = lapack.dpotrf(matrix.T, lower=True, clean=False)
            if not failed:
                break

        def solve(top: Array, bottom: Array) -> tuple[Array, Array]:
            push = bottom / give
            right = top + self.spread(push[:m] @ self.A) + push[m:] @ extra
            dx = lapack.dpotrs(factor, right, lower=True)[0]
            return dx, push - np.concatenate([self.A @ self.gather(dx), extra @ dx]) / give

        return solve

    def by_examples(self, diagonal: Array, border: Array, extra: Array, give: Array) -> Solve:
        """Remove dv, on which M is a diagonal matrix D.

        The unknowns that remain are u = (db, the three dt, −dz). Let B hold the coefficients of dv
        in their equations, and S those of u. The equations for v say D·dv + Bᵀ·u = top_v, so

            (S − B·D⁻¹·Bᵀ)·u = (the rest of top, bottom) − B·D⁻¹·top_v.
        """
        d = self.d
        inverse = 1 / diagonal[_V]
        first = 2 if 2 in self.bounded else 3  # of the unknowns that touch v: t₂, or else t_∞
        touch = slice(first, _EXAMPLES.start)
        few = np.vstack([border, extra[:, _V]])[first - 2 :]  # their rows of B
        side = _EXAMPLES.start + self.m

        def times(v: Array) -> Array:
            """B·v."""
            w = np.zeros(d + 2)
            np.subtract(v[:d], v[d:], out=w[:d])
            product = np.zeros(side)
            product[touch] = few @ v
            product[_EXAMPLES] = self.A @ w
            return product

        scaled = self.scaled(np.append(np.sqrt(inverse[:d] + inverse[d:]), [0, 0]))
        matrix = np.zeros((side, side))
        for column, row in enumerate(few, first):
            if row.any():
                matrix[:, column] = -times(row * inverse)
        matrix[_EXTRA, _SCALARS] += extra[:, _REST]
        matrix[_EXAMPLES, [0, self.attack - _B]] += self.tail  # the columns of b and t_{p*}
        matrix[_SCALARS, _EXTRA.start :] = matrix[_EXTRA.start :, _SCALARS].T  # it is symmetric
        matrix[_EXTRA, _EXAMPLES] = matrix[_EXAMPLES, _EXTRA].T
        matrix[_EXAMPLES, _EXAMPLES] = -dense(scaled @ scaled.T)
        entries = matrix.diagonal() + np.concatenate([diagonal[_REST], -give[-2:], -give[:-2]])
        np.fill_diagonal(matrix, entries * (1 + 1e-15))  # duplicate rows make it singular
        factor, pivots, _ = lapack.dgetrf(matrix.T, overwrite_a=True)

        def solve(top: Array, bottom: Array) -> tuple[Array, Array]:
            right = np.concatenate([top[_REST], bottom[-2:], bottom[:-2]])
            right -= times(top[_V] * inverse)
            u = lapack.dgetrs(factor, pivots, right)[0]
            back = u[touch] @ few + self.spread(u[_EXAMPLES] @ self.A)[_V]  # Bᵀ·u
            dx = np.concatenate([(top[_V] - back) * inverse, u[_SCALARS]])
            return dx, -np.concatenate([u[_EXAMPLES], u[_EXTRA]])

        return solve
