"""Trials on sb3-contrib's RecurrentPPO."""

import math
import time
from collections.abc import Callable

import gymnasium
import popgym  # noqa: F401  (registers its tasks)
import torch
from gymnasium.spaces import Box
from gymnasium.wrappers import TransformObservation
from sb3_contrib import RecurrentPPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecEnv, VecNormalize, sync_envs_normalization
from trial import CARTPOLE, EVALUATE_EVERY, EVALUATION_EPISODES, TARGET_RETURN, Trial


def make_env(task: str) -> gymnasium.Env:
    if task != CARTPOLE:
        return gymnasium.make(task)
    env = gymnasium.make("CartPole-v1")
    space = Box(env.observation_space.low[::2], env.observation_space.high[::2])
    return TransformObservation(env, lambda observation: observation[::2], space)


def make_envs(trial: Trial, copies: int, training: bool) -> VecEnv:
    envs = make_vec_env(lambda: make_env(trial.task), copies, seed=trial.seed + (not training) * 99)
    return VecNormalize(envs, training=training, gamma=trial.gamma) if trial.normalize else envs


def make_model(trial: Trial) -> RecurrentPPO:
    def schedule(initial: float) -> float | Callable[[float], float]:
        return (lambda remaining: initial * max(remaining, 0)) if trial.falling else initial

    torch.set_num_threads(trial.threads)
    return RecurrentPPO(
        "MlpLstmPolicy",
        make_envs(trial, trial.envs, training=True),
        learning_rate=schedule(trial.learning_rate),
        clip_range=schedule(trial.clip),
        n_steps=trial.horizon,
        batch_size=trial.minibatch,
        n_epochs=trial.epochs,
        gamma=trial.gamma,
        gae_lambda=trial.decay,
        seed=trial.seed,
        device="cpu",
        policy_kwargs={
            "lstm_hidden_size": trial.memory,
            "shared_lstm": True,
            "enable_critic_lstm": False,
            "net_arch": list(trial.head),
            "activation_fn": {"tanh": torch.nn.Tanh, "relu": torch.nn.ReLU}[trial.activation],
            # The Zoo turns it off together with its choice of ReLU.
            "ortho_init": trial.activation == "tanh",
        },
    )


def steps_per_second(trial: Trial) -> float:
    model = make_model(trial)
    model.learn(1)
    began = time.perf_counter()
    model.learn(trial.steps)
    return model.num_timesteps / (time.perf_counter() - began)


class StopAtTarget(BaseCallback):
    def __init__(self, trial: Trial) -> None:
        super().__init__()
        self.envs = make_envs(trial, EVALUATION_EPISODES, training=False)
        self.began = time.perf_counter()
        self.seconds = math.inf

    def _on_rollout_start(self) -> None:
        if self.num_timesteps == 0 or self.num_timesteps % EVALUATE_EVERY != 0:
            return
        paused = time.perf_counter()
        sync_envs_normalization(self.training_env, self.envs)
        if evaluate_policy(self.model, self.envs, EVALUATION_EPISODES)[0] >= TARGET_RETURN:
            self.seconds = paused - self.began
        self.began += time.perf_counter() - paused

    def _on_step(self) -> bool:
        return math.isinf(self.seconds)


def time_to_target(trial: Trial) -> tuple[float, int]:
    """Seconds of training (infinite if the target is missed), and the steps taken."""
    model = make_model(trial)
    stop = StopAtTarget(trial)
    model.learn(trial.steps, callback=stop)
    return stop.seconds, model.num_timesteps // EVALUATE_EVERY * EVALUATE_EVERY
