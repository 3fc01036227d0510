import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import peephole


@pytest.mark.filterwarnings("ignore:.*symmetric and normalized")  # the torque is Gymnasium's own
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "name",
    [
        "Traffic",
        "Warehouse",
        "TMaze",
        "CartPoleNoVel",
        "PendulumNoVel",
        "CheeseMaze",
        "MountainCar",
        "DeadTime",
        "Inventory",
    ],
)
def test_passes_gymnasiums_checker(name):
    if name == "Traffic":
        pytest.importorskip("peephole._sumo")
    with gymnasium.make(f"peephole/{name}-v0") as env:
        check_env(env.unwrapped)


@pytest.mark.parametrize(
    "name", ["Warehouse", "TMaze", "CartPoleNoVel", "PendulumNoVel", "DeadTime", "Inventory"]
)
def test_renders_as_stable_baselines_asks_and_the_frame_follows_the_task(name):
    with gymnasium.make(f"peephole/{name}-v0", render_mode="rgb_array") as env:
        env.reset(seed=1)
        first = env.render()
        action = np.ones(env.action_space.shape, env.action_space.dtype)[()]
        for _ in range(5):
            env.step(action)
        assert (first.dtype, first.shape[2]) == (np.uint8, 3)
        assert (env.render() != first).any()
        env.reset(seed=1)
        assert (env.render() == first).all()


def test_the_maze_is_drawn_with_the_arm_that_pays():
    env = gymnasium.make("peephole/TMaze-v0", render_mode="rgb_array")
    for seed in range(6):
        cue = env.reset(seed=seed)[0][0]
        assert (env.render()[0, -1].tolist() == [60, 170, 90]) == (cue > 0)


def test_cartpole_steps_as_gymnasiums():
    ours, theirs = gymnasium.make("peephole/CartPoleNoVel-v0"), gymnasium.make("CartPole-v1")
    first, _ = ours.reset(seed=1)
    second, *_ = ours.step(0)
    velocity, spin = (second.astype(float) - first) / 0.02  # an Euler step shows the old velocities
    theirs.reset()
    theirs.unwrapped.state = np.array([first[0], velocity, first[1], spin])
    theirs.step(0)
    ended = False
    while not ended:
        observation, *outcome, _ = ours.step(1)
        expected, *expected_outcome, _ = theirs.step(1)
        np.testing.assert_allclose(observation, expected[[0, 2]], atol=1e-5)
        assert outcome == expected_outcome
        ended = outcome[1]


def test_pendulum_steps_and_clips_as_gymnasiums():
    ours, theirs = gymnasium.make("peephole/PendulumNoVel-v0"), gymnasium.make("Pendulum-v1")
    first = complex(*ours.reset(seed=1)[0])
    second = complex(*ours.step(np.zeros(1, np.float32))[0])
    theirs.reset()
    theirs.unwrapped.state = np.array([np.angle(second), np.angle(second / first) / 0.05])
    for torque in np.linspace(-5, 5, 20, dtype=np.float32):
        observation, reward, *_ = ours.step(torque[None])
        expected, expected_reward, *_ = theirs.step(torque[None])
        np.testing.assert_allclose(
            [*observation, reward], [*expected[:2], expected_reward], 0, 1e-3
        )


def test_mountain_car_steps_as_gymnasiums_to_the_left_wall_and_the_goal():
    ours = gymnasium.make("peephole/MountainCar-v0", reveal=True, velocity=-0.06)
    theirs = gymnasium.make("MountainCar-v0").unwrapped
    observation, _ = ours.reset()
    theirs.reset()
    theirs.state = np.array([-0.5, -0.06])
    positions, ended = [], False
    while not ended:
        action = 2 if observation[1] > 0 else 0
        observation, *outcome, _ = ours.step(action)
        expected, *expected_outcome, _ = theirs.step(action)
        np.testing.assert_allclose(observation, expected, atol=1e-6)
        assert outcome == expected_outcome
        positions.append(observation[0])
        ended = outcome[1]
    assert min(positions) == pytest.approx(-1.2)


def test_parameters_are_keywords():
    env = gymnasium.make("peephole/TMaze-v0", length=3, noise=5)
    assert env.observation_space.shape == (7,)
    with pytest.raises(peephole.Error, match=r'the nearest is "task\.length"'):
        gymnasium.make("peephole/TMaze-v0", lenght=3)


@pytest.mark.parametrize(
    ("name", "action"),
    [("TMaze", 2), ("TMaze", 0.5), ("PendulumNoVel", [np.nan]), ("PendulumNoVel", np.zeros(2))],
)
def test_an_action_outside_the_space_is_refused(name, action):
    env = gymnasium.make(f"peephole/{name}-v0").unwrapped
    env.reset()
    with pytest.raises(peephole.Error, match="is outside"):
        env.step(action)
