"""Speed on images, beside PyTorch and sb3-contrib. Run nothing else meanwhile."""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from ale_py.vector_env import AtariVectorEnv
from isolation import alone

from peephole import Agent

REPLAY_PROGRAM = Path(__file__).parents[1] / "build/benchmarks/replay"
ENVS, HORIZON = 8, 128


def record(envs: Any, path: Path, agent: Agent | None = None) -> tuple[Path, int, int]:
    """One rollout from the middle of play. Returns the file, the images' side and the actions."""
    envs.action_space.seed(0)
    observations, _ = envs.reset(seed=0)
    frames, state = [], None
    for _ in range(3 * HORIZON):
        actions = envs.action_space.sample()
        if agent is not None:
            actions, state = agent.predict(observations, state)
        observations = envs.step(actions)[0]
        frames.append(observations.squeeze().copy())
    envs.close()
    np.stack(frames[-HORIZON:], axis=1).tofile(path)
    return path, frames[0].shape[-1], int(envs.single_action_space.n)


def replay(recording: tuple[Path, int, int], *settings: str) -> dict[str, Any]:
    command = [REPLAY_PROGRAM, *map(str, recording), "ppo.epochs=2", *settings]
    return dict(json.loads(subprocess.check_output(command)))


def compare_updates(name: str, recording: tuple[Path, int, int], precision: str) -> None:
    settings = ("preset=paper-atari", f"net.precision={precision}")
    shared = replay(recording, *settings)
    dense = replay(recording, *settings, "net.share_patches=false")["update"]
    peer, how = alone("peer_pixels", "best_update", recording[0], recording[2], precision == "bf16")
    print(
        f"  {name}, {precision}: shared {shared['update']:.1f}, dense {dense:.1f}, "
        f"PyTorch {peer:.1f} ({how}): {peer / shared['update']:.2f} times as fast; distinct",
        *(f"{part:.1%}" for part in shared["distinct"]),
    )


def table_one(pong: tuple[Path, int, int], junction: tuple[Path, int, int]) -> None:
    print("ms to act in 8 environments on one thread, and ms for a minibatch")
    rows = [
        *(
            (junction, f"preset=paper-traffic memory={kind}")
            for kind in ("stack", "full", "manual", "attention")
        ),
        *((pong, f"preset=paper-atari memory=stack net.stack={length}") for length in (4, 8)),
        *(
            (pong, f"preset=paper-atari memory={kind} ppo.sequence={length}")
            for kind in ("full", "attention")
            for length in (4, 8)
        ),
    ]
    for recording, settings in rows:
        times = replay(recording, *settings.split())
        print(f"  {settings}: {times['act']:.3f}, {times['update']:.1f}")


def whole_training() -> None:
    peer = {threads: alone("peer_pixels", "pong_steps_per_second", threads) for threads in (1, 2)}
    ours = alone("ours", "preset_steps_per_second", "ALE/Pong-v5", 2, 24 * 1024, "paper-atari")
    listed = ", ".join(f"{rate:,.0f} on {threads}" for threads, rate in peer.items())
    print(f"Pong, steps a second: sb3-contrib {listed}; Peephole {ours:,.0f}")
    print(f"  {ours / max(peer.values()):.2f} times the peer")


def main(folder: Path) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pong", type=Path, help="a trained run, whose play is measured too")
    options = parser.parse_args()
    games = {
        game: record(AtariVectorEnv(game, ENVS, stack_num=1), folder / game)
        for game in ("pong", "breakout", "space_invaders")
    }
    if options.pong:
        envs = AtariVectorEnv("pong", ENVS, stack_num=1)
        games["trained pong"] = record(envs, folder / "trained", Agent.load(options.pong))
    np.random.default_rng(0).integers(256, size=ENVS * HORIZON * 84 * 84, dtype=np.uint8).tofile(
        folder / "noise"
    )

    print("ms for a minibatch of the paper-atari InfluenceNet")
    for name, recording in games.items():
        for precision in ("f32", "bf16"):
            compare_updates(name, recording, precision)
    compare_updates("noise", (folder / "noise", 84, 6), "f32")
    junction = record(
        gymnasium.make_vec("peephole/Traffic-v0", ENVS, view="image"), folder / "road"
    )
    table_one(games.get("trained pong", games["pong"]), junction)
    whole_training()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
