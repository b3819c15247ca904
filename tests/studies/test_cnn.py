from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from torch.nn import functional

from robustbias import nn
from robustbias.experiments import load
from studies import _fast_cnn, _networks, cnn

TINY = {"m": 4, "eps": 0.1, "target": 0.1, "seed": 0, "steps": 2, "images": "sample"}
TINY |= {"tests": 4, "attack_steps": 1, "attack_starts": 1}


def test_the_network_is_the_papers_and_leaves_the_global_seed():
    state = torch.get_rng_state()
    network, x = nn.mnist_cnn(seed=1), torch.linspace(0, 1, 2 * 784).view(2, 1, 28, 28)
    assert torch.equal(torch.get_rng_state(), state)
    K1, b1, K2, b2, W3, b3, W4, b4 = network.parameters()
    assert [K1.shape, K2.shape, W3.shape] == [(32, 1, 5, 5), (64, 32, 5, 5), (1024, 3136)]
    h = functional.max_pool2d(functional.conv2d(x, K1, b1, padding=2).relu(), 2)
    h = functional.max_pool2d(functional.conv2d(h, K2, b2, padding=2).relu(), 2)
    torch.testing.assert_close(network(x), (h.flatten(1) @ W3.T + b3).relu() @ W4.T + b4)
    assert torch.equal(K1, nn.mnist_cnn(seed=1)[0].weight)
    assert not torch.equal(K1, nn.mnist_cnn(seed=2)[0].weight)


def test_the_losses_are_those_of_a_plain_loop_whatever_the_batches(monkeypatch):
    monkeypatch.setattr(cnn, "_BATCH", 3)
    rows, (x, y, _, _) = cnn.measure(**TINY), cnn.task(4, seed=0, tests=1, images="sample")
    for name, run in rows.groupby("optimizer"):
        network, losses = nn.mnist_cnn(), []
        for _ in range(3):
            attacked = nn.pgd(network, x, y, eps=0.1, box=(0, 1), keep_best=False)
            losses.append(functional.cross_entropy(network(attacked), y))
            gradients = torch.autograd.grad(losses[-1], list(network.parameters()))
            for weights, g in zip(network.parameters(), gradients, strict=True):
                weights.data -= 0.1 * g if name == "GD" else 1e-4 * g.sign()
        np.testing.assert_allclose(run.loss, [loss.item() for loss in losses], rtol=5e-3)
        assert run.strong.notna().tolist() == [False, False, True]
    assert set(rows.status) == {"step_limit"}


def test_a_run_stops_at_its_target():
    rows = cnn.measure(**TINY | {"eps": 0, "target": 1.5, "steps": 100})
    assert set(rows.status) == {"reached_target"}
    assert (rows.loss <= 1.5).equals(rows.strong.notna())


@pytest.mark.parametrize("eps", [0, 0.1])
def test_a_divergence_is_a_status(eps, monkeypatch):
    monkeypatch.setitem(cnn.LR, "GD", 1e30)
    rows = cnn.measure(**TINY | {"eps": eps}).query("optimizer == 'GD'")
    assert set(rows.status) == {"diverged"} and rows.strong.isna().all()


def test_a_killed_run_resumes_with_the_same_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(cnn, "_SAVE_EVERY", 1)
    whole, save, steps = cnn.measure(**TINY), _networks.Checkpoint.save, []

    def save_until_killed(self, state):
        save(self, state)
        steps.append(state["step"])
        if len(steps) == 5:
            raise KeyboardInterrupt

    monkeypatch.setattr(_networks.Checkpoint, "save", save_until_killed)
    with pytest.raises(KeyboardInterrupt):
        cnn.measure(**TINY, folder=tmp_path)
    pd.testing.assert_frame_equal(cnn.measure(**TINY, folder=tmp_path), whole, check_exact=True)
    assert steps == [0, 1, 2, 0, 1, 2, 1, 2] and not list(tmp_path.rglob("*.pt*"))


def test_the_stored_rows_start_as_this_code_does():
    rows = load(Path(__file__).parents[2] / "book/results/cnn").rows
    stored = rows.query("m == m.min() and eps == 0.2 and seed == 0 and step <= 2")
    fresh = cnn.measure(**TINY | {"m": int(stored.m.iloc[0]), "eps": 0.2})
    np.testing.assert_allclose(fresh.loss, stored.loss, rtol=3e-3)


def test_threads_get_the_weights_of_their_own_seeds():
    with torch.random.fork_rng([]):
        torch.manual_seed(3)
        default = torch.nn.Conv2d(1, 32, 5).weight
    assert torch.equal(nn.mnist_cnn(seed=3)[0].weight, default)
    with ThreadPoolExecutor(4) as threads:
        together = list(threads.map(lambda seed: nn.mnist_cnn(seed=seed)[-1].weight, range(4)))
    for seed, weights in enumerate(together):
        assert torch.equal(weights, nn.mnist_cnn(seed=seed)[-1].weight)


def test_a_gap_that_is_level_in_log_odds_shrinks_in_points_near_the_floor():
    odds = {(0, 10): (1, 1), (0, 99): (9, 9), (0.2, 10): (1 / 4, 1 / 8), (0.2, 99): (2, 1)}
    rows = pd.DataFrame(
        {"eps": eps, "m": m, "seed": 0, "optimizer": name, "strong": value / (1 + value)}
        for (eps, m), pair in odds.items()
        for name, value in zip(["GD", "sign"], pair, strict=True)
    )
    few, many = 1 / 5 - 1 / 9, 2 / 3 - 1 / 2
    mean = (few + many) / 2
    np.testing.assert_allclose(cnn.contrasts(rows), [[mean, few - many, mean]])
    doubled = [[np.log(2), 0, np.log(2)]]
    np.testing.assert_allclose(cnn.contrasts(rows, log_odds=True), doubled, atol=1e-12)


def test_the_quicker_network_has_the_same_logits_and_gradients(monkeypatch):
    monkeypatch.setattr(_fast_cnn, "_PART", 2)  # so the last part is short
    network = nn.mnist_cnn(seed=2)
    x = torch.rand(3, 1, 28, 28, generator=torch.Generator().manual_seed(0), requires_grad=True)
    plain, quick = network(x), _fast_cnn.rearranged(network)(x)
    torch.testing.assert_close(quick, plain, rtol=0, atol=1e-6)
    inputs = [x, *network.parameters()]
    slopes = [torch.autograd.grad(logits[:, 3].sum(), inputs) for logits in (quick, plain)]
    for found, expected in zip(*slopes, strict=True):
        assert (found - expected).abs().max() < 1e-4 * expected.abs().max()


def test_one_optimizer_alone_on_the_quicker_network_has_the_same_losses():
    alone = cnn.measure(**TINY, optimizer="sign", fast=True)
    assert set(alone.optimizer) == {"sign"}
    usual = cnn.measure(**TINY).query("optimizer == 'sign'")
    np.testing.assert_allclose(alone.loss, usual.loss, rtol=2e-3)
