"""A task that drives a simulator in a child process, and leaves marks of what happened to it."""

import ctypes
import os
import signal
import subprocess
import time
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium import spaces


class Simulated(gymnasium.Env):
    """`marks` gets a file for each simulator, named by its id, which says "closed" at the end."""

    observation_space = spaces.Box(-1, 1, (1,))
    action_space = spaces.Discrete(2)

    def __init__(self, marks, fault=""):
        self.marks, self.fault, self.steps = Path(marks), fault, 0
        self.simulator = subprocess.Popen(
            ["sleep", "120"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        self.mark = self.marks / f"simulator-{self.simulator.pid}"
        self.first = not any(self.marks.iterdir())
        self.mark.write_text("")

    def reset(self, *, seed=None, options=None):
        return np.zeros(1), {}

    def step(self, action):
        self.steps += 1
        if self.steps == 40:  # in the third update
            self.misbehave()
        return np.zeros(1), 0.0, self.steps % 5 == 0, False, {}

    def misbehave(self):
        try:
            if self.fault == "deaf":
                signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
            (self.marks / f"stepping-{os.getpid()}").touch()
            if self.fault == "deaf":
                ctypes.CDLL(None).sleep(120)
            while self.fault in ("hang", "swallow", "fail") and self.first:
                time.sleep(0.05)
        except KeyboardInterrupt:
            if self.fault == "fail":
                raise ConnectionError("the simulator is gone")  # noqa: B904
            if self.fault != "swallow":
                raise

    def close(self):
        print("closing", flush=True)
        self.simulator.kill()
        self.simulator.wait()
        with self.mark.open("a") as mark:
            mark.write("closed")
        if self.fault == "slow-close":
            time.sleep(120)
        if self.fault == "bad-close":
            raise ValueError("no way to close")


class OnlyOne(gymnasium.Wrapper):
    """As an emulator with global state."""

    live = False

    def __init__(self):
        if OnlyOne.live:
            raise RuntimeError("one is running")
        super().__init__(gymnasium.make("CartPole-v1"))
        OnlyOne.live = True

    def close(self):
        OnlyOne.live = False


gymnasium.register("Simulated-v0", Simulated, disable_env_checker=True)
ID = "simulator_task:Simulated-v0"


def fates(marks):
    return [mark.read_text() for mark in marks.glob("simulator-*")]


def stepping(marks):
    """The processes that have reached the third update."""
    return [int(mark.name.partition("-")[2]) for mark in marks.glob("stepping-*")]
