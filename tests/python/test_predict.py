"""What `predict` draws, and the settings that an agent shows."""

import copy
import json
import os
import pickle

import numpy as np
import pytest
from conftest import small_agent

import peephole


def draws(agent, **keywords):
    """64 fair coins."""
    return agent.predict(np.zeros((64, 2)), **keywords)[0].tolist()


def test_a_seed_fixes_the_draws_of_this_call_and_the_next():
    first, second = small_agent("tmaze"), small_agent("tmaze")
    assert draws(first) != draws(second)
    seeded = draws(first, seed=3)
    assert draws(second, seed=3) == seeded
    assert draws(first) == draws(second) != seeded
    assert draws(first.learn(32)) == draws(second.learn(32))
    assert draws(first, seed=4) != draws(first, seed=3)
    with pytest.raises(peephole.Error, match="the seed is -1"):
        draws(first, seed=-1)


def test_a_forked_process_draws_its_own_actions():
    agent = small_agent("tmaze")
    draws(agent)
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        try:
            os.write(writing, bytes(draws(agent)))
        finally:
            os._exit(0)
    os.close(writing)
    with os.fdopen(reading, "rb") as pipe:
        theirs = list(pipe.read())
    os.waitpid(child, 0)
    assert len(theirs) == 64
    assert theirs != draws(agent)


def test_settings_refuse_a_change_and_are_otherwise_a_dictionary():
    settings = small_agent("tmaze").settings
    for change in (settings.__setitem__, settings.setdefault, settings.pop):
        with pytest.raises(peephole.Error, match=r"Agent\(task, settings="):
            change("ppo.gamma", 0.5)
    with pytest.raises(peephole.Error):
        settings.update({"ppo.gamma": 0.5})
    copies = [settings.copy(), copy.copy(settings), copy.deepcopy(settings), settings | {}]
    for own in [*copies, pickle.loads(pickle.dumps(settings)), json.loads(json.dumps(settings))]:
        assert own == settings
        own["ppo.gamma"] = 0.5
        assert own != settings
