import dataclasses
import math
import shutil
import subprocess
import sys

import cvxpy as cp
import numpy as np
import pytest
import torch
from references import EXPONENTS, NINE, best_margin, cosine, dual, margin
from scipy.integrate import solve_ivp
from scipy.special import logsumexp, softmax

import robustbias as rb
from robustbias.datasets import teacher_student
from robustbias.linear import _kernels as kernels
from robustbias.linear import descent
from robustbias.linear._trajectory import follow
from robustbias.linear.fit import Task

X, Y, _ = teacher_student(12, 20)
START = np.random.default_rng(0).normal(size=20)


def autograd(weights, eps, p, to_w=lambda w: w):
    weights = torch.tensor(weights, requires_grad=True)
    w = to_w(weights)
    scores = torch.tensor(Y[:, None] * X) @ w - eps * torch.linalg.norm(w, dual(p))
    loss = torch.exp(-scores).sum()
    loss.backward()
    return loss.item(), weights.grad.numpy()


@pytest.mark.parametrize(("p", "r"), NINE)
@pytest.mark.parametrize("seed", range(5))
def test_default_steps_reach_the_best_margin_under_a_valid_certificate(p, r, seed):
    inputs, labels, _ = teacher_student(30, 50, seed=seed)
    eps = rb.largest_eps(inputs, labels, p=p) / 2
    best = best_margin(inputs, labels, eps, p, r)
    for steps in [200_000] if seed == 0 else [20_000, 200_000]:  # most runs arrive early
        fit = rb.steepest_descent(inputs, labels, eps=eps, p=p, r=r, steps=steps)
        if fit.margin >= 0.99 * best:
            break
    assert fit.margin == pytest.approx(margin(fit.w, inputs, labels, eps, p, r))
    assert fit.margin >= 0.99 * best
    assert fit.history["upper_bound"].min() >= best * (1 - 1e-7)  # the reference's own accuracy


@pytest.mark.parametrize(("p", "r"), [*NINE, (3, 1.5), (1.5, 4), (math.inf, 3), (1, 1.5)])
@pytest.mark.parametrize("start", ["far", "opposite"])
def test_any_start(p, r, start):
    eps = rb.largest_eps(X, Y, p=p) / 2
    w0 = 5 * START if start == "far" else -rb.max_margin(X, Y, eps=eps, p=p, r=r).w
    fit = rb.steepest_descent(X, Y, eps=eps, p=p, r=r, steps=200_000 if r == 1 else 60_000, w0=w0)
    best = best_margin(X, Y, eps, p, r)
    assert 0.99 * best <= margin(fit.w, X, Y, eps, p, r)
    assert best * (1 - 1e-6) <= fit.upper_bound <= 1.05 * best


@pytest.mark.parametrize(("p", "r"), NINE)
def test_leaving_zero_when_no_single_coordinate_pays_for_its_attack(p, r):
    Z = np.ones((1, 40))
    eps = 0.9 * np.linalg.norm(Z[0], p)
    fit = rb.steepest_descent(Z, [1], eps=eps, p=p, r=r, steps=20_000)
    assert margin(fit.w, Z, 1, eps, p, r) >= 0.99 * best_margin(Z, [1], eps, p, r)


@pytest.mark.parametrize(("p", "r"), [(2, 1), (2, 2), (3, math.inf), (3, 2), (17 / 16, 2), (2, 32)])
@pytest.mark.parametrize("share", [1e-6, 0.5, 0.999, 1.001])
@pytest.mark.filterwarnings("ignore:pnorm with")
def test_the_first_step_from_zero_is_the_steepest(p, r, share):
    mean = Y @ X / len(Y)
    eps = share * np.linalg.norm(mean, p)
    fit = rb.steepest_descent(X, Y, eps=eps, p=p, r=r, steps=1, rule="constant", lr=1 / len(Y))
    slope, length = best_margin(mean[None], [1], eps, p, r), np.linalg.norm(fit.w, r)
    assert length == pytest.approx(slope, abs=1e-6)
    gain = fit.w @ mean - eps * np.linalg.norm(fit.w, dual(p))
    assert gain == pytest.approx(slope * length, abs=1e-6 * length)


@pytest.mark.parametrize(("p", "r"), [(3, 2), (2, 3), (1.5, 4)])
def test_the_bound_is_tight_between_any_two_norms(p, r):
    best = best_margin(X, Y, 0.1, p, r)
    fit = rb.steepest_descent(X, Y, eps=0.1, p=p, r=r)
    assert fit.history["upper_bound"].min() == pytest.approx(best, rel=5e-3)
    assert fit.upper_bound >= best * (1 - 1e-6)


@pytest.mark.parametrize("shape", [(20_000, 2), (2, 20_000), (1000, 1000)])
def test_a_burst_that_cannot_be_interrupted_is_short_for_any_shape(shape):
    asked = []

    def advance(eta, steps, log_target):
        asked.append(steps)
        return steps, eta

    task = Task(np.ones(shape), 0, math.inf, 2)
    follow(advance, lambda: np.ones(shape[1]), task, eta=1, steps=10**5, target_loss=None)
    assert sum(asked) == 10**5
    assert max(asked) <= 1000


@pytest.mark.parametrize(("p", "r"), [*NINE, (3, 1.5)])
def test_one_step_is_the_steepest_direction_of_autograds_gradient(p, r):
    loss, gradient = autograd(START / 4, 0.1, p)
    fit = rb.steepest_descent(
        X, Y, eps=0.1, p=p, r=r, steps=1, w0=START / 4, rule="constant", lr=1e-7
    )
    step = (fit.w - START / 4) / 1e-7
    np.testing.assert_allclose(step, rb.steepest_direction(gradient, r=r), rtol=1e-5, atol=1e-6)
    assert fit.history["loss"].iloc[0] == pytest.approx(loss)


@pytest.mark.parametrize("r", [1, 2])
def test_the_papers_step(r):
    loss, gradient = autograd(START, 0.1, math.inf)
    expected = START + rb.steepest_direction(gradient, r=r) / (np.abs(X).max() + 0.1) ** 2 / loss
    expected[expected * START < 0] = 0
    fit = rb.steepest_descent(X, Y, eps=0.1, r=r, steps=1, w0=START, rule="paper")
    np.testing.assert_allclose(fit.w, expected)


@pytest.mark.parametrize(("p", "r"), NINE)
def test_the_papers_rule_reaches_its_target(p, r):
    eps = rb.largest_eps(X, Y, p=p) / 2
    fit = rb.steepest_descent(X, Y, eps=eps, p=p, r=r, steps=10**6, target_loss=1e-3, rule="paper")
    assert fit.status == "reached_target"
    assert 0.9e-3 < autograd(fit.w, eps, p)[0] <= 1e-3


def test_sign_descent_moves_by_the_sign_of_the_gradient():
    w = START.copy()
    for _ in range(20):
        w -= 0.01 * np.sign(autograd(w, 0, 2)[1])
    np.testing.assert_allclose(rb.sign_descent(X, Y, lr=0.01, steps=20, w0=START).w, w)


@pytest.mark.parametrize("r", [*EXPONENTS, 1.5, 4])
def test_the_compiled_geometry_equals_the_reference(r):
    nobody = np.zeros(20, bool)
    np.testing.assert_allclose(
        descent.ascent(START, float(r), nobody), rb.steepest_direction(-START, r=r)
    )
    assert kernels.norm(START, float(r)) == pytest.approx(rb.norm(START, p=r))


@pytest.mark.parametrize("p", [1, math.inf])
def test_the_force_at_zero_is_what_a_projection_leaves(p):
    force, _ = kernels.least_force(START, np.zeros(20), 0.8, float(dual(p)))
    np.testing.assert_allclose(force, START - rb.project(START, radius=0.8, p=p), atol=1e-12)


@pytest.mark.parametrize("sparsity", [None, 3])
def test_the_coordinate_loop_equals_the_general_one(sparsity):
    inputs, labels, _ = teacher_student(40, 60, data_sparsity=sparsity)
    inputs *= np.random.default_rng(0).uniform(0.5, 1, inputs.shape)  # no ties to break
    eps = rb.largest_eps(inputs, labels) / 2
    fit = rb.steepest_descent(inputs, labels, eps=eps, r=1, steps=3000, rule="paper")
    problem, w = kernels.Problem.of(labels[:, None] * inputs, eps, 1.0), np.zeros(60)
    rule = kernels.Rule(False, (np.abs(inputs).max() + eps) ** -2, 1e5)
    kernels.compiled(descent.take_steps)(problem, rule, w, 1.0, w.copy(), 1.0, 3000, -math.inf)
    np.testing.assert_allclose(fit.w, w, atol=1e-8)


@pytest.mark.parametrize("descend", [rb.steepest_descent, rb.diagonal_descent])
def test_skipping_zeros_changes_nothing(descend, monkeypatch):
    inputs, labels, _ = teacher_student(40, 60, data_sparsity=3)
    options = {"eps": 0.01, "steps": 300, "rule": "constant", "lr": 0.01}
    skipping = descend(inputs, labels, **options)
    monkeypatch.setattr(kernels, "_SPARSE_BELOW", 0)
    np.testing.assert_allclose(skipping.w, descend(inputs, labels, **options).w, atol=1e-12)


@pytest.mark.parametrize("p", EXPONENTS)
def test_the_diagonal_network_follows_autograd(p):
    u = np.full((2, 20), 0.1)
    for _ in range(5):
        u = u - 2e-3 * autograd(u, 1e-4, p, lambda u: u[0] ** 2 - u[1] ** 2)[1]
    fit = rb.diagonal_descent(X, Y, eps=1e-4, p=p, init_scale=0.1, steps=5, rule="paper")
    np.testing.assert_allclose(fit.w, u[0] ** 2 - u[1] ** 2, atol=1e-6)


@pytest.mark.parametrize("p", EXPONENTS)
def test_the_diagonal_network_nears_the_l1_margin(p):
    eps = rb.largest_eps(X, Y, p=p) / 2
    # From the paper's tiny start, the last few per cent come too slowly to tell it from plain GD.
    fit = rb.diagonal_descent(X, Y, eps=eps, p=p, init_scale=0.3, steps=50_000)
    best = best_margin(X, Y, eps, p, 1)
    assert 0.99 * best <= fit.margin <= best * (1 + 1e-7) <= fit.upper_bound * (1 + 2e-7)
    assert fit.margin > margin(rb.max_margin(X, Y, eps=eps, p=p, r=2).w, X, Y, eps, p, 1)


@pytest.mark.parametrize("scale", [1e-4, 0.1])
def test_the_diagonal_network_follows_its_flow_along_the_kinks_of_an_l1_attack(scale):
    Z, eps = Y[:, None] * X, rb.largest_eps(X, Y, p=1) / 2

    def weights(pull):
        return 2 * scale**2 * np.sinh(4 * pull)

    def velocity(_, pull):
        w = weights(pull)
        share = softmax(np.r_[w, -w] / (2e-3 * abs(w).max() + 1e-14))  # a smooth ‖w‖_∞
        return softmax(-Z @ w) @ Z - eps * (share[:20] - share[20:])

    def arrived(_, pull):
        return logsumexp(-Z @ weights(pull)) + eps * abs(weights(pull)).max() + 200

    arrived.terminal = True
    flow = solve_ivp(
        velocity, (0, 1e3), np.zeros(20), "LSODA", events=arrived, rtol=1e-6, atol=1e-9
    )
    stop = {"steps": 10**6, "target_loss": math.exp(-200)}
    fit = rb.diagonal_descent(X, Y, eps=eps, p=1, init_scale=scale, **stop)
    assert fit.margin == pytest.approx(margin(weights(flow.y[:, -1]), X, Y, eps, 1, 1), rel=0.005)


def test_a_loss_with_no_curvature_does_not_overflow_the_diagonal_network():
    fit = rb.diagonal_descent([[3, 2]], [1], eps=1, steps=100_000)
    assert (fit.status, fit.steps) == ("step_limit", 100_000)
    assert fit.margin == pytest.approx(2)


def test_data_too_small_to_square_are_refused():
    with pytest.raises(ValueError, match="rescale"):
        rb.steepest_descent(1e-160 * X, Y)


def test_a_large_initial_scale_stays_near_gd():
    wide = rb.diagonal_descent(X, Y, init_scale=100, target_loss=1e-3)
    assert cosine(wide.w, rb.steepest_descent(X, Y, target_loss=1e-3).w) > 0.999


@pytest.mark.parametrize("descend", [rb.steepest_descent, rb.diagonal_descent])
def test_each_ending_has_its_own_status(descend):
    done = descend(X, Y, target_loss=1e-3)
    assert done.status == "reached_target"
    assert 1e-4 < np.exp(-Y * (X @ done.w)).sum() <= 1e-3
    short = descend(X, Y, target_loss=1e-3, steps=done.steps - 1)
    assert (short.status, short.steps) == ("step_limit", done.steps - 1)
    assert "raise steps" in short.status.message
    assert descend(X, Y, eps=1.1 * rb.largest_eps(X, Y)).status == "not_separated"
    assert descend([[1, 1], [1, 1], [1, 0]], [1, -1, 1]).status == "not_separated"
    assert descend([[0, 0]], [1]).status == "not_separated"


@pytest.mark.parametrize("lr", [1e3, 1e300])
def test_a_step_far_too_large_is_a_failure_with_finite_weights(lr):
    inputs, labels, _ = teacher_student(60, 10)
    fits = [rb.steepest_descent(inputs, labels, r=r, rule="constant", lr=lr) for r in EXPONENTS]
    fits.append(rb.diagonal_descent(inputs, labels, rule="constant", lr=lr))
    fits.append(rb.sign_descent(inputs, labels, lr=lr, steps=3))
    for fit in fits:
        assert fit.status == "diverged"
        assert np.isfinite(fit.w).all()


@pytest.mark.parametrize("r", EXPONENTS)
@pytest.mark.parametrize("w0", [[1000, 0], [-1000, 0]])
def test_scores_of_a_thousand(r, w0):
    fit = rb.steepest_descent([[1, 0.5], [1, -0.2]], [1, 1], r=r, w0=w0, steps=5)
    assert np.isfinite(fit.history["log_loss"]).all()
    assert (np.diff(fit.history["log_loss"]) < 0).all()


@pytest.mark.parametrize(("p", "r"), NINE)
@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_the_default_rule_has_no_units(p, r, scale):
    eps = rb.largest_eps(X, Y, p=p) / 2
    fit = rb.steepest_descent(X, Y, eps=eps, p=p, r=r)
    scaled = rb.steepest_descent(scale * X, Y, eps=scale * eps, p=p, r=r)
    assert scaled.margin == pytest.approx(scale * fit.margin, rel=2e-3)
    assert cosine(scaled.w, fit.w) > 1 - 1e-4


def test_the_history_is_log_spaced_and_the_fit_is_frozen():
    fit = rb.steepest_descent(X, Y, steps=10_000)
    assert list(fit.history) == ["step", "loss", "log_loss", "margin", "upper_bound"]
    assert fit.history["step"].iloc[[0, -1]].tolist() == [0, 10_000]
    assert fit.history["step"].is_monotonic_increasing
    assert len(fit.history) == len(fit.path) < 60
    with pytest.raises(dataclasses.FrozenInstanceError):
        fit.margin = 1
    with pytest.raises(ValueError, match="read-only"):
        fit.w[0] = 1


def least_log_loss(Z, eps, p):
    w = cp.Variable(Z.shape[1])
    goal = cp.Minimize(cp.log_sum_exp(-Z @ w) + eps * cp.norm(w, dual(p)))
    return cp.Problem(goal).solve(solver=cp.CLARABEL), w.value


@pytest.mark.parametrize(("p", "r"), NINE)
@pytest.mark.parametrize("w0", [None, START], ids=["zero", "far"])
def test_past_the_largest_radius_a_descent_stops_at_the_minimum(p, r, w0):
    Z = Y[:, None] * X
    eps = 0.9 * rb.largest_eps(X, Y, p=p) + 0.1 * np.linalg.norm(Z.mean(axis=0), p)
    least, w = least_log_loss(Z, eps, p)
    fit = rb.steepest_descent(X, Y, eps=eps, p=p, r=r, w0=w0, steps=100_000)
    assert (fit.converged, fit.status) == (True, "not_separated")
    assert fit.steps < (1000 if r == 2 else 100_000)
    assert fit.history["log_loss"].iloc[-1] == pytest.approx(least, abs=1e-6)
    assert fit.w == pytest.approx(w, abs=2e-3 * np.abs(w).max())
    assert not rb.steepest_descent(X, Y, eps=eps, p=p, r=r, w0=w0, steps=3).converged


@pytest.mark.parametrize(("p", "r"), NINE)
def test_under_the_strongest_attacks_the_minimum_is_zero(p, r):
    eps = 1.01 * np.linalg.norm(Y @ X / len(Y), p)
    fit = rb.steepest_descent(X, Y, eps=eps, p=p, r=r, w0=START)
    assert fit.converged
    assert not fit.w.any()


@pytest.mark.parametrize("r", EXPONENTS)
def test_only_a_loss_that_has_a_minimum_converges(r):
    assert rb.steepest_descent([[1], [1], [1]], [1, 1, -1], r=r).converged
    assert not rb.steepest_descent(X, Y, eps=0.999 * rb.largest_eps(X, Y), r=r).converged
    assert not rb.steepest_descent([[1, 0], [1, 0], [0, 1]], [1, -1, 1], r=r, steps=500).converged
    tiny_feature = [[1, 1e-9], [1, -1e-9]]
    assert not rb.steepest_descent(tiny_feature, [1, -1], r=r).converged
    assert not rb.max_margin(X, Y, r=r).converged


def test_a_change_to_the_shared_parts_reaches_a_cached_loop(tmp_path):
    shutil.copy(kernels.__file__, tmp_path / "parts.py")
    loop = (
        "from parts import compilable, compiled, refinement\n"
        "@compilable()\n"
        "def loop(x):\n"
        "    return refinement(x)\n"
        "print(compiled(loop)(-1000.0))\n"
    )
    (tmp_path / "loop.py").write_text(loop, "utf-8")
    command = [sys.executable, "-B", tmp_path / "loop.py"]
    assert subprocess.check_output(command, text=True) == "0.5\n"
    parts = (tmp_path / "parts.py").read_text("utf-8")
    (tmp_path / "parts.py").write_text(parts.replace("= 500.0", "= 250.0"), "utf-8")
    assert subprocess.check_output(command, text=True) == "0.25\n"
