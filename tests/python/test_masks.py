"""An action mask is obeyed wherever a task puts it and whenever it comes, or the user is told."""

import functools

import gymnasium
import numpy as np
import onnxruntime
import pytest
from conftest import small_agent
from gymnasium import spaces
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv

import peephole

PLACES = ["action_masks()", "action_mask()", "attribute", "info", "infos", "observation"]


class OneLegal(gymnasium.Env):
    """From its step `first` on, one action in four is legal, and any other is an exception."""

    action_space = spaces.Discrete(4)
    observation_space = spaces.Discrete(2)

    def __init__(self, place, first=0, strict=True):
        self.place, self.first, self.strict = place, first, strict
        self.steps = self.illegal = 0
        if place == "observation":
            parts = {"action_mask": spaces.MultiBinary(4), "observation": spaces.Discrete(2)}
            self.observation_space = spaces.Dict(parts)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.show(fresh=True)

    def step(self, action):
        self.illegal += int(not self.legal[action])
        assert not (self.strict and self.illegal), "an illegal action"
        self.steps += 1
        observation, info = self.show(fresh=self.place != "reset")
        return observation, float(action), self.steps % 5 == 0, False, info

    def show(self, fresh):
        if not fresh:
            return 0, {}
        self.legal = np.arange(4) == self.np_random.integers(4)
        if self.steps < self.first:
            self.legal[:] = True
        elif self.place.endswith("()"):
            setattr(self, self.place[:-2], self.legal.copy)
        elif self.place == "attribute":
            self.action_mask = self.legal
        elif self.place != "observation":
            keys = {"info": "action_mask", "reset": "action_mask", "infos": "action_masks"}
            return 0, {keys.get(self.place, self.place): self.legal}
        if self.place == "observation":
            return {"action_mask": self.legal.astype(np.int8), "observation": 0}, {}
        return 0, {}


def wrapped(place, first=0):
    return gymnasium.wrappers.TimeLimit(OneLegal(place, first), 99)


@pytest.mark.parametrize("first", [0, 1, 23])
@pytest.mark.parametrize("place", PLACES)
def test_a_mask_is_obeyed_from_the_step_that_brings_it(place, first, caplog):
    env = wrapped(place, first)
    small_agent(env).learn(64).evaluate(3)
    assert env.unwrapped.steps == 64 + 15 - 4
    assert env.unwrapped.illegal == 0
    assert caplog.messages == []


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("place", PLACES)
def test_a_vector_environment_obeys_masks_that_begin_at_different_steps(place, mode, caplog):
    makers = [functools.partial(wrapped, place, first) for first in (7, 23)]
    env = SyncVectorEnv(makers, autoreset_mode=mode)
    small_agent(env).learn(96)
    assert [(own.unwrapped.steps > 30, own.unwrapped.illegal) for own in env.envs] == [(1, 0)] * 2
    assert caplog.messages == []


@pytest.mark.parametrize("place", ["attribute", "observation"])
def test_masks_are_obeyed_in_the_processes_of_a_vector_environment(place):
    make = functools.partial(AsyncVectorEnv, [functools.partial(wrapped, place)] * 2)
    with small_agent(make) as agent:
        assert agent.learn(64).metrics["episodes"] >= 10


def test_worker_processes_obey_a_late_mask_and_pass_on_warnings(caplog):
    with small_agent(OneLegal, task_place="reset", task_first=20, task_processes=2) as agent:
        assert agent.learn(96).metrics["episodes"] == 18
    assert len(caplog.messages) == 1
    assert "kept for the whole episode" in caplog.text


def test_recording_and_refining_obey_a_late_mask(tmp_path):
    env = OneLegal("infos", 7, strict=False)
    peephole.record(env, out=tmp_path / "log.csv", episodes=5)
    assert (env.steps, env.illegal) == (25, 0)
    peephole.refine(env, episodes=5)
    assert env.steps > 25
    assert env.illegal == 0


def test_a_policy_that_met_a_mask_late_asks_for_one_even_after_resuming(tmp_path, caplog):
    make = functools.partial(OneLegal, "info", 23)
    small_agent(make, out=tmp_path).learn(64).close()
    with peephole.Agent(make, out=tmp_path, resume=True) as agent:
        caplog.clear()
        agent.predict(0, action_masks=[1, 1, 0, 1])
        assert caplog.messages == []
        agent.predict(0)
        agent.predict(0)
        assert len(caplog.messages) == 1
        assert "Pass action_masks=" in caplog.text
        agent.export(tmp_path / "step.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "step.onnx")
    assert "action_mask" in [given.name for given in session.get_inputs()]


def test_predict_and_the_export_read_the_mask_in_the_observation(tmp_path, caplog):
    agent = small_agent(OneLegal("observation"))
    masks = np.int8([*np.eye(4), [1, 1, 1, 1], [0, 0, 0, 0]])
    observation = {"action_mask": masks, "observation": np.zeros(6, np.int64)}
    actions, state = agent.predict(observation, deterministic=True)
    assert actions[:4].tolist() == [0, 1, 2, 3]
    assert caplog.messages == []
    agent.export(tmp_path / "step.onnx")
    feed = {f"observation.{key}": own for key, own in observation.items()}
    feed |= {"state": state, "episode_start": np.ones(6, bool)}
    exported = onnxruntime.InferenceSession(tmp_path / "step.onnx").run(["action"], feed)
    assert exported[0].tolist() == actions.tolist()


def changed(env, **attributes):
    vars(env).update(attributes)
    return env


@pytest.mark.parametrize(
    ("env", "mode", "told"),
    [
        (OneLegal("observation", strict=False), "basic", 'observation["action_mask"] is not'),
        (OneLegal("info", 23, strict=False), "basic", 'action_masks is "basic"'),
        (OneLegal("legal_actions", strict=False), "all", 'info["legal_actions"] is not'),
        (changed(OneLegal("info", 999), action_mask=[1, 0]), "all", "not 4 flags"),
        (changed(OneLegal("info"), action_mask=[1, 1, 1, 1]), "all", "differs from info"),
        (
            gymnasium.wrappers.FlattenObservation(OneLegal("observation", strict=False)),
            "all",
            "which a wrapper hides",
        ),
        (
            gymnasium.wrappers.TransformAction(
                OneLegal("info", strict=False), lambda _: 0, spaces.Box(-1, 1, (1,))
            ),
            "all",
            "masks need discrete actions",
        ),
    ],
)
def test_a_mask_that_is_not_obeyed_gets_one_warning(env, mode, told, caplog):
    small_agent(env, action_masks=mode).learn(64).evaluate(2)
    assert len(caplog.messages) == 1
    assert told in caplog.text


def test_masks_can_be_turned_off(caplog):
    env = OneLegal("info", strict=False)
    small_agent(env, action_masks="off").learn(64)
    assert env.illegal > 0
    assert caplog.messages == []


def test_a_method_that_takes_the_state_is_left_alone(caplog):
    taxi = next(name for name in gymnasium.registry if name.startswith("Taxi"))
    agent = small_agent(taxi).learn(32)
    assert caplog.messages == []
    agent.predict(0)
    assert "trained with action masks" in caplog.text
