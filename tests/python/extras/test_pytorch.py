import json

import numpy as np
import pytest
import torch
from conftest import small_agent, small_flags
from gymnasium import spaces
from networks import CASES, COLOURS, MIXED, Noise, trained
from safetensors.numpy import load_file

import peephole
from peephole.backends.torch.cores import CORES

DEVICES = ["torch", *["cuda"] * torch.cuda.is_available()]


def gradient_of_next_update(task, folder, device):
    """Adam's first average is 0.9 of what it was and 0.1 of the gradient."""
    agent = peephole.Agent.load(folder, task, device=device).learn(32)
    agent.save(folder / device)
    before, after = (load_file(own / "checkpoint.safetensors") for own in (folder, folder / device))
    return 10 * after["adam.means"] - 9 * before["adam.means"], agent.metrics["gradient_norm"]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("case", CASES)
def test_gradients_match_the_native_engines(case, device, tmp_path):
    task, agent = trained(case)
    agent.save(tmp_path)
    ours, our_norm = gradient_of_next_update(task, tmp_path, "cpu")
    theirs, their_norm = gradient_of_next_update(task, tmp_path, device)
    assert their_norm == pytest.approx(our_norm, rel=1e-4)
    for name, (first, rows, columns) in agent._current_policy().layout.slots.items():
        own = slice(first, first + rows * columns)
        assert np.abs(ours[own]).max() > 0, name
        assert np.abs(theirs[own] - ours[own]).max() < 1e-3 * np.abs(ours[own]).max() + 1e-8, name


@pytest.mark.parametrize("device", DEVICES)
def test_what_pytorch_learns_the_native_engine_plays_and_trains_on(device, tmp_path, seed):
    settings = {"task.length": 3, "ppo.horizon": 32, "ppo.sequence": 8, "ppo.learning_rate": 0.005}
    with peephole.Agent(
        "tmaze", device=device, seed=seed, threads=1, out=tmp_path, settings=settings
    ) as agent:
        agent.learn(30_000)
    assert peephole.Agent.load(tmp_path).evaluate().mean_return == 1
    with peephole.Agent("tmaze", device="cpu", out=tmp_path, resume=True) as agent:
        assert agent.learn(512).metrics["mean_return"] > 0.9


@pytest.mark.parametrize("device", DEVICES)
def test_pytorch_finds_the_cue_among_noise(device, tmp_path, seed):
    settings = {"task.length": 3, "task.noise": 200, "ppo.horizon": 32, "ppo.sequence": 8}
    settings |= {"memory": "found", "ppo.learning_rate": 0.01, "ppo.epochs": 1}
    agent = peephole.Agent("tmaze", device=device, seed=seed, threads=1, settings=settings)
    agent.learn(8_000).save(tmp_path)
    assert "cue" in [piece["variable"] for piece in agent.remembers]
    assert peephole.Agent.load(tmp_path).evaluate().mean_return == 1


class Squeeze(torch.nn.Sequential):
    def __init__(self, space):
        super().__init__(torch.nn.Linear(space["0"].shape[0], 8), torch.nn.Tanh())

    def forward(self, observation):
        assert observation["2"].shape[1:] == (3, 12, 15)
        return super().forward(observation["0"] + observation["2"].mean())


def convolution(space):
    frozen = torch.nn.Conv2d(space.shape[0], 4, 3, 2).requires_grad_(False)
    return torch.nn.Sequential(frozen, torch.nn.Dropout(), torch.nn.Conv2d(4, 6, 2))


class Reader(torch.nn.Module):
    def __init__(self, space):
        super().__init__()
        self.cell = torch.nn.LSTM(space.shape[1], 4, 2, batch_first=True, dropout=0.5)

    def forward(self, observation):
        return self.cell(observation)[0][:, -1]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    ("space", "encoder", "memory"),
    [
        (MIXED, Squeeze, "linear"),
        (COLOURS, convolution, "attention"),
        (spaces.Box(-1, 1, (3, 2)), Reader, "full"),
    ],
)
def test_an_own_encoder_learns_is_saved_and_is_never_run_unasked(
    space, encoder, memory, device, tmp_path
):
    task = Noise(space, spaces.Box(-1, 1, (1,)))
    agent = small_agent(task, encoder=encoder, memory=memory, device=device)
    agent.save(tmp_path)
    before = load_file(tmp_path / "policy.safetensors")["encoder.weights"]
    agent.learn(16).save(tmp_path)
    assert agent.metrics["approximate_kl"] < 1e-7  # the update saw what the rollout saw
    assert (load_file(tmp_path / "policy.safetensors")["encoder.weights"] != before).mean() > 0.9
    observation = space.sample()
    loaded = peephole.Agent.load(tmp_path, encoder=encoder, device=device)
    for ours, theirs in zip(
        *(own.predict(observation, deterministic=True) for own in (agent, loaded)), strict=True
    ):
        np.testing.assert_array_equal(ours, theirs)
    with pytest.raises(peephole.Error, match="runs no code"):
        peephole.Agent.load(tmp_path)


def test_a_separate_critic_has_its_own_copy_of_an_own_encoder(tmp_path):
    task = Noise(COLOURS, spaces.Box(-1, 1, (1,)))
    agent = small_agent(task, encoder=convolution, net_separate_critic=True, ppo_value_weight=0)
    agent.save(tmp_path)
    before = load_file(tmp_path / "policy.safetensors")
    agent.learn(16).save(tmp_path)
    after = load_file(tmp_path / "policy.safetensors")
    assert (after["encoder.weights"] != before["encoder.weights"]).any()
    assert (after["critic.encoder.weights"] == before["critic.encoder.weights"]).all()


def test_a_type_of_block_without_pytorch_code_is_refused(monkeypatch):
    monkeypatch.delitem(CORES, "gru")
    with pytest.raises(peephole.Error, match='PyTorch has no block of the type "gru"'):
        small_agent("tmaze", net_cell="gru", device="torch").learn(32)


def flat(space):
    return torch.nn.Flatten()


def test_the_commands_take_an_encoder_by_name(run, tmp_path):
    run(
        "train",
        "cartpole-novel",
        "--encoder=extras.test_pytorch:flat",
        "--steps=64",
        "--out",
        tmp_path,
        *small_flags(),
    )
    assert json.loads(run("eval", tmp_path, "--episodes=2", "--json").stdout)["episodes"] == 2
    assert "encoder" in run("export", tmp_path, "--out", tmp_path / "a.onnx", status=2).stderr


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"device": "gpu"}, "cpu, torch, cuda"),
        ({"device": "cuda:99"}, "--device cpu"),
        ({"encoder": "nowhere:Net"}, "No module named 'nowhere'"),
        ({"encoder": lambda space: torch.nn.Linear(9, 2)}, "the encoder: RuntimeError"),
        ({"encoder": lambda space: torch.nn.Flatten(0)}, r"gave \(4,\)"),
        ({"encoder": flat, "memory": "attention"}, "needs a map"),
    ],
)
def test_a_bad_device_or_encoder_is_named(keywords, message):
    with pytest.raises(peephole.Error, match=message):
        small_agent("cartpole-novel", **keywords)
