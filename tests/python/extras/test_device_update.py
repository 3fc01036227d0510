"""The update that PyTorch does on its device, beside the native one."""

import collections
import functools

import gymnasium
import numpy as np
import pytest
import torch
from conftest import SMALL, small_agent
from extras import mock_cuda
from gymnasium import spaces
from networks import CASES, CNN, VALUES, Noise
from safetensors.numpy import load_file
from torch.overrides import TorchFunctionMode

import peephole
from peephole.backends.torch import device as devices

# Six minibatches an epoch, the last of them short. The schedules change what a graph reads.
EPOCHS = {"ppo.envs": 4, "ppo.horizon": 16, "ppo.sequence": 4, "ppo.minibatch": 12, "ppo.epochs": 2}
EPOCHS |= {"ppo.learning_rate": 0.01, "ppo.clip": 0.05, "ppo.clip_schedule": "linear"}
EPOCHS |= {"ppo.learning_rate_schedule": "constant"}
METRICS = ["policy_loss", "value_loss", "entropy", "approximate_kl", "clip_fraction"]
METRICS += ["gradient_norm", "explained_variance"]


@pytest.fixture(params=["torch", "mock cuda", *["cuda"] * torch.cuda.is_available()])
def device(request, monkeypatch):
    if request.param != "mock cuda":
        yield request.param
        return
    replays = mock_cuda.install(monkeypatch)
    yield "torch"
    assert len(set(replays)) >= 2  # for acting, and for learning


class Masked(Noise):
    def action_masks(self):
        return np.array([True, *(self.np_random.random(3) < 0.5)])


def with_dummy_steps():
    return gymnasium.vector.SyncVectorEnv([lambda: Noise(VALUES, spaces.Discrete(2))] * 4)


def time_limited():
    return gymnasium.wrappers.TimeLimit(Noise(VALUES, spaces.Discrete(2)), 5)


def network(case):
    observation, action, settings = CASES[case]
    task = functools.partial(Noise, observation, action)
    return lambda: task, settings | CNN


# A function that gives the task, and the settings.
UPDATES = {
    **{case: network(case) for case in ("full", "linear-gru", "image-stack", "image-manual")},
    **{case: network(case) for case in ("attention-moments", "stacked-found-lstm-critic")},
    # After the first update the host changes its weights and averages, to read all the values.
    "found-still": network("found-still"),
    "masks": (lambda: functools.partial(Masked, VALUES, spaces.Discrete(4)), {}),
    "dummy steps": (with_dummy_steps, {"memory": "full"}),
    # Most minibatches have no reset, so both ways through the cell are captured.
    "few resets": (
        lambda: functools.partial(gymnasium.make, "Pendulum-v1", max_episode_steps=27),
        {"memory": "full"},
    ),
    "time limit": (
        lambda: time_limited,
        {"ppo_normalize_advantages": False, "ppo_max_gradient_norm": 0, "ppo_target_kl": 0.001},
    ),
}


def checkpoint(agent, folder):
    agent.save(folder)
    return load_file(folder / "checkpoint.safetensors")


@pytest.mark.parametrize("case", UPDATES)
def test_updates_give_the_native_engines_weights(case, device, tmp_path):
    task, keywords = UPDATES[case]
    native, other = (
        peephole.Agent(task(), device=own, settings=SMALL | EPOCHS, **keywords)
        for own in ("cpu", device)
    )
    first = native._current_policy().weights.copy()
    for _ in range(2):
        ours, theirs = (own.learn(64)._current_policy().weights for own in (native, other))
        assert np.linalg.norm(theirs - ours) < 2e-3 * np.linalg.norm(ours - first)
        for name in METRICS:
            assert other.metrics[name] == pytest.approx(native.metrics[name], 2e-3, 1e-5), name
    ours, theirs = checkpoint(native, tmp_path / "a"), checkpoint(other, tmp_path / "b")
    for name in ("adam.means", "adam.squares", "adam.steps"):
        assert np.linalg.norm(theirs[name] - ours[name]) < 2e-3 * np.linalg.norm(ours[name]), name


class Transfers(TorchFunctionMode):
    """Counts the shapes that cross. The host's tensors are those that it made of its own data."""

    def __init__(self, monkeypatch):
        super().__init__()
        self.up, self.down, self._host = collections.Counter(), collections.Counter(), []
        from_numpy = torch.from_numpy
        monkeypatch.setattr(torch, "from_numpy", lambda array: self._on_host(from_numpy(array)))

    def _on_host(self, tensor):
        self._host.append(tensor)
        return tensor

    def __torch_function__(self, function, types, args=(), kwargs=None):
        result = function(*args, **kwargs or {})
        name = getattr(function, "__name__", "")
        if name in ("tensor", "as_tensor"):
            return self._on_host(result)
        if name in ("item", "tolist", "numpy", "cpu", "__bool__", "__float__", "__int__"):
            self.down[tuple(args[0].shape)] += 1
        elif isinstance(result, torch.Tensor) and result.numel() > 0:
            for place, given in enumerate(args):
                if any(given is own for own in self._host):
                    written = name == "copy_" and place == 0
                    (self.down if written else self.up)[tuple(given.shape)] += 1
        return result


def test_weights_gradients_and_minibatches_never_cross(monkeypatch):
    task = functools.partial(Noise, spaces.Box(-1, 1, (5,)), spaces.Discrete(3))
    settings = SMALL | EPOCHS | {"net.remember_action": False, "net.remember_reward": False}
    agent = peephole.Agent(task, device="torch", memory="full", settings=settings).learn(1)
    with Transfers(monkeypatch) as transfers:
        agent.learn(1)
    envs, steps, rows, state = 4, 16 + 1, 64, 2 * 8  # one more step gives the last value
    assert transfers.up == {
        (envs, 5 + 1 + state): steps,  # the observation, whether it is a start, and the state
        (rows, 5 + 1): 1,  # the rollout: those,
        (rows // 4, state): 1,  # the state before each sequence,
        (rows, 1): 1,  # the actions,
        (rows,): 6,  # and rewards, values, bootstraps, log-probabilities, ends and valid steps
        (2,): 1,  # the scale of pixels
        (3,): 1,  # the clip and the weights of the loss's terms
        (6, 3): 2,  # each epoch's order
    }
    assert transfers.down == {
        (envs, 3 + 1 + state): steps,  # logits, the value and the state
        (): 1,  # explained variance
        (6,): 1,  # the other metrics
    }


@pytest.mark.parametrize("memory", ["full", "found"])
def test_a_run_resumes_exactly(memory, tmp_path):
    settings = SMALL | EPOCHS | {"ppo.clip_schedule": "constant", "task.noise": 40}
    settings |= {"memory": memory, "device": "torch"}
    whole = peephole.Agent("tmaze", settings=settings).learn(4 * 64)
    peephole.Agent("tmaze", settings=settings).learn(2 * 64).save(tmp_path)
    resumed = peephole.Agent.load(tmp_path, device="torch").learn(2 * 64)
    ours, theirs = checkpoint(whole, tmp_path / "a"), checkpoint(resumed, tmp_path / "b")
    for name in ours:
        assert name.startswith("run.") or ours[name].tobytes() == theirs[name].tobytes(), name


@pytest.mark.parametrize("case", ["full", "linear-gru", "attention"])
def test_bf16_follows_f32_to_its_own_precision(case, device):
    task, keywords = network(case)
    settings = SMALL | EPOCHS | {"ppo.learning_rate": 1e-5}
    exact, rounded = (
        peephole.Agent(task(), settings=settings, **keywords, **own).learn(1).metrics
        for own in ({}, {"device": device, "net_precision": "bf16"})
    )
    assert 1e-6 < abs(rounded["value_loss"] / exact["value_loss"] - 1) < 0.03
    assert rounded["gradient_norm"] == pytest.approx(exact["gradient_norm"], 0.05)


@pytest.mark.parametrize("cell", ["lstm", "gru"])
def test_pytorchs_own_cell_takes_the_minibatches_without_a_reset(cell, monkeypatch):
    calls, own_cell = [], getattr(torch, cell)
    monkeypatch.setattr(torch, cell, lambda *given: calls.append(1) or own_cell(*given))
    # Episodes of 6 steps start inside the second of the four sequences, and at the fourth's start.
    task = functools.partial(gymnasium.make, "Pendulum-v1", max_episode_steps=6)
    settings = SMALL | EPOCHS | {"ppo.envs": 1, "ppo.minibatch": 4, "ppo.epochs": 1}
    peephole.Agent(task, device="torch", memory="full", net_cell=cell, settings=settings).learn(1)
    assert len(calls) == 3


class Poisoned(torch.nn.Linear):
    def __init__(self, space):
        super().__init__(space.shape[0], 4)

    def forward(self, observation):
        features = super().forward(observation)
        return features + (0 * features).sqrt()  # adds 0, with a slope that is not finite


def test_a_gradient_that_is_not_finite_never_reaches_the_weights(tmp_path):
    agent = small_agent("cartpole-novel", encoder=Poisoned)
    before = agent._current_policy().weights.copy()
    with pytest.raises(peephole.Error, match="training diverged"):
        agent.learn(1)
    np.testing.assert_array_equal(agent._current_policy().weights, before)
    assert not checkpoint(agent, tmp_path)["adam.squares"].any()


@pytest.mark.parametrize("variable", devices.LOCAL_RANKS)
def test_the_ranks_of_a_machine_take_turns_at_its_gpus(variable, monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    assert devices.named("cuda").index == 0
    for rank, expected in [(0, 0), (1, 1), (2, 0)]:
        monkeypatch.setenv(variable, str(rank))
        assert (devices.named("cuda").index, devices.named("cuda:1").index) == (expected, 1)


class Watchful(torch.nn.Module):
    """Notes cuDNN's settings whenever it is called."""

    seen = set()  # noqa: RUF012

    def __init__(self, space):
        super().__init__()
        self.cell = torch.nn.LSTM(1, 4, 2, batch_first=True, dropout=0.5)

    def forward(self, observation):
        self.seen.add(cudnn_settings())
        return self.cell(observation[:, :, None])[0][:, -1]


def cudnn_settings():
    cudnn = torch.backends.cudnn
    return cudnn.enabled, cudnn.conv.fp32_precision, cudnn.rnn.fp32_precision


def test_on_a_gpu_f32_is_not_tf32_and_an_own_cell_goes_without_cudnn(monkeypatch):
    replays, before = mock_cuda.install(monkeypatch), cudnn_settings()
    small_agent("cartpole-novel", encoder=Watchful).learn(1)
    assert Watchful.seen == {(False, "ieee", "ieee")}
    assert cudnn_settings() == before == (True, "tf32", "tf32")
    assert not replays  # as a user's code may not be fit for capture


def test_a_capture_that_fails_names_the_way_round_it(monkeypatch):
    def refuse(*_, **__):
        raise RuntimeError("operation not permitted when stream is capturing")

    mock_cuda.install(monkeypatch)
    monkeypatch.setattr(torch.cuda, "graph", refuse)
    with pytest.raises(peephole.Error, match=r"not permitted.*PEEPHOLE_CUDA_GRAPHS=0"):
        small_agent("cartpole-novel", device="torch").learn(1)
    monkeypatch.setenv("PEEPHOLE_CUDA_GRAPHS", "0")
    assert small_agent("cartpole-novel", device="torch").learn(1).metrics["updates"] == 1
