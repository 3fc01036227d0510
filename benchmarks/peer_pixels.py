"""The `paper-atari` InfluenceNet in PyTorch, and Pong on sb3-contrib's RecurrentPPO."""

import itertools
import statistics
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from ale_py.vector_env import AtariVectorEnv
from sb3_contrib import RecurrentPPO
from stable_baselines3.common.vec_env import VecEnv
from torch import Tensor, nn

SIDE, CHANNELS, POSITIONS, WIDTH = 84, 64, 49, 256
SEQUENCE, SEQUENCES = 4, 64


class InfluenceNet(nn.Module):
    def __init__(self, actions: int) -> None:
        super().__init__()
        self.cnn = nn.Sequential(
            *(nn.Conv2d(1, 32, 8, 4), nn.ReLU(inplace=True)),
            *(nn.Conv2d(32, 64, 4, 2), nn.ReLU(inplace=True)),
            *(nn.Conv2d(64, CHANNELS, 3, 1), nn.ReLU(inplace=True)),
        )
        self.branch = nn.Linear(POSITIONS * CHANNELS, WIDTH)
        self.keys = nn.Linear(CHANNELS, WIDTH, bias=False)
        self.query = nn.Linear(WIDTH, WIDTH)
        self.score = nn.Linear(WIDTH, 1, bias=False)
        self.cell = nn.LSTMCell(CHANNELS + POSITIONS, WIDTH)
        self.heads = nn.Linear(2 * WIDTH, actions + 1)

    def forward(self, frames: Tensor, keep: Tensor, hidden: Tensor, cell: Tensor) -> Tensor:
        vectors = self.cnn(frames).permute(0, 2, 3, 1).reshape(-1, POSITIONS, CHANNELS)
        memories = []
        for step, kept in zip(vectors.split(SEQUENCES), keep, strict=True):
            hidden, cell = hidden * kept, cell * kept
            scores = self.score(torch.tanh(self.keys(step) + self.query(hidden)[:, None]))
            weights = scores.squeeze(2).softmax(1)
            seen = torch.bmm(weights[:, None], step).squeeze(1)
            hidden, cell = self.cell(torch.cat([seen, weights], 1), (hidden, cell))
            memories.append(hidden)
        branch = self.branch(vectors.flatten(1)).relu()
        return self.heads(torch.cat([torch.cat(memories), branch], 1)).float()


def update_milliseconds(frames: Tensor, actions: int, bf16: bool, layout: Any) -> float:
    network = InfluenceNet(actions).to(memory_format=layout)
    optimizer = torch.optim.Adam(network.parameters(), 2.5e-4, eps=1e-5, fused=True)
    rows = SEQUENCE * SEQUENCES
    chosen, targets = torch.randint(actions, (rows,)), torch.randn(rows) / 100
    keep, state = torch.ones(SEQUENCE, SEQUENCES, 1), torch.zeros(SEQUENCES, WIDTH)
    times = []
    for _ in range(7):
        began = time.perf_counter()
        batch = frames[torch.randperm(len(frames))[:SEQUENCES]].transpose(0, 1)
        pixels = (batch.reshape(rows, 1, SIDE, SIDE) / 255).to(memory_format=layout)
        with torch.autocast("cpu", torch.bfloat16, enabled=bf16):
            outputs = network(pixels, keep, state, state)
        policy = torch.distributions.Categorical(logits=outputs[:, 1:], validate_args=False)
        ratio = policy.log_prob(chosen).exp() * actions
        advantages = (targets - targets.mean()) / targets.std()
        surrogate = torch.min(ratio * advantages, ratio.clamp(0.9, 1.1) * advantages)
        loss = 0.5 * (outputs[:, 0] - targets).square() - surrogate - 0.01 * policy.entropy()
        optimizer.zero_grad()
        loss.mean().backward()
        nn.utils.clip_grad_norm_(network.parameters(), 0.5, foreach=True)
        optimizer.step()
        times.append(1000 * (time.perf_counter() - began))
    return statistics.median(times[2:])


def best_update(path: Path, actions: int, bf16: bool) -> tuple[float, str]:
    """The time for a minibatch in the best layout and thread count, and which those are."""
    frames = torch.from_numpy(np.fromfile(path, np.uint8)).view(-1, SEQUENCE, SIDE, SIDE)
    results = []
    for threads, layout in itertools.product(
        (1, 2), (torch.contiguous_format, torch.channels_last)
    ):
        torch.set_num_threads(threads)
        results.append(
            (update_milliseconds(frames, actions, bf16, layout), f"{layout} on {threads}")
        )
    return min(results)


class Pong(VecEnv):
    """The emulator that Peephole uses, which is quicker than Stable-Baselines3's own wrappers."""

    def __init__(self, envs: int) -> None:
        self.games = AtariVectorEnv("pong", envs, stack_num=1, autoreset_mode="SameStep")
        super().__init__(envs, self.games.single_observation_space, self.games.single_action_space)

    def reset(self) -> Any:
        return self.games.reset(seed=0)[0]

    def step_async(self, actions: Any) -> None:
        self.games.send(actions)

    def step_wait(self) -> Any:
        frames, rewards, terminated, truncated, _ = self.games.recv()
        return frames, rewards, terminated | truncated, [{} for _ in range(self.num_envs)]

    def get_attr(self, attr_name: str, indices: Any = None) -> Sequence[None]:
        return [None] * self.num_envs

    # A VecEnv must have these, and training calls none of them.
    close = set_attr = env_method = env_is_wrapped = None


def pong_steps_per_second(
    threads: int, device: str = "cpu", envs: int = 8, minibatch: int = 256, updates: int = 3
) -> float:
    torch.set_num_threads(threads)
    model = RecurrentPPO(
        "CnnLstmPolicy",
        Pong(envs),
        learning_rate=2.5e-4,
        n_steps=128,
        batch_size=minibatch,
        n_epochs=3,
        clip_range=0.1,
        ent_coef=0.01,
        device="cpu" if device == "torch" else device,
        policy_kwargs={
            "features_extractor_kwargs": {"features_dim": WIDTH},
            "lstm_hidden_size": WIDTH,
            "shared_lstm": True,
            "enable_critic_lstm": False,
            "net_arch": [],
        },
    )
    model.learn(1)
    began = time.perf_counter()
    model.learn(updates * envs * 128)
    return model.num_timesteps / (time.perf_counter() - began)
