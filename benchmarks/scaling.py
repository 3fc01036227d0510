"""Training speed beyond one core: `ranks` under mpirun; and on a machine with a GPU, `devices`
beside the CPU, or `pong` beside sb3-contrib on the same card."""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from isolation import alone

WIDE = "--set ppo.envs=256 --set ppo.minibatch=4096"
# The arguments of `peephole train`, for a few seconds each.
ON_DEVICES = [
    "warehouse",
    f"warehouse {WIDE} --set net.memory=1024 --set net.head=1024",
    "ALE/Pong-v5",
    f"ALE/Pong-v5 --preset paper-atari {WIDE} --set ppo.horizon=32",
]
# Environments and the minibatch for Pong: the paper's, and a size that suits a GPU.
PONG_SIZES = [(8, 256), (64, 2048)]


def speed(arguments: str, updates: int, launcher: str = "") -> float:
    """Steps a second, without the first updates of a process, in which kernels are made."""
    with tempfile.TemporaryDirectory() as folder:

        def train(steps: int) -> list[dict[str, float]]:
            command = [*launcher.split(), sys.executable, "-m", "peephole", "train", "--resume"]
            command += [*arguments.split(), "--out", folder, f"--steps={steps}"]
            done = subprocess.run(command, capture_output=True, text=True, check=False)
            if done.returncode != 0:
                sys.exit(done.stderr)
            return [*map(json.loads, Path(folder, "metrics.jsonl").read_text().splitlines())]

        rollout = int(train(1)[0]["steps"])
        first, *_, last = train(rollout * (updates + 3))[2:]
    return (last["steps"] - first["steps"]) / (last["seconds"] - first["seconds"])


def ranks(launcher: str) -> None:
    task = "warehouse --threads 1"
    pairs = [(speed(task, 100), speed(task, 100, launcher)) for _ in range(5)]
    one, two = (statistics.median(own) for own in zip(*pairs, strict=True))
    print(f"one rank {one:,.0f}, two ranks {two:,.0f} steps a second: {two / one:.2f} times")
    print("pair by pair:", *(f"{b / a:.2f}" for a, b in pairs))


def devices() -> None:
    print("| `peephole train` | `cpu` | `cuda` | ratio |\n|---|---|---|---|")
    for row in ON_DEVICES:
        cpu, cuda = (speed(f"{row} --device {device}", 6) for device in ("cpu", "cuda"))
        print(f"| `{row}` | {cpu:,.0f} | {cuda:,.0f} | {cuda / cpu:.2f} |", flush=True)


def pong(device: str, pairs: int, updates: int) -> None:
    """The peer keeps PyTorch's defaults, by which its convolutions and LSTM round to TF32."""
    print("Steps a second, as medians of paired runs, each after one update to warm up\n")
    print("| environments | minibatch | sb3-contrib | f32 | ratio | bf16 | ratio |")
    print("|---|---|---|---|---|---|---|")
    for envs, minibatch in PONG_SIZES:
        sizes = (envs, minibatch, updates)
        peer, ours = [], {"f32": [], "bf16": []}
        for _ in range(pairs):
            peer.append(alone("peer_pixels", "pong_steps_per_second", 1, device, *sizes))
            for precision, own in ours.items():
                own.append(alone("ours", "pong_steps_per_second", device, precision, *sizes))
        cells = [envs, minibatch, f"{statistics.median(peer):,.0f}"]
        for own in ours.values():
            ratio = statistics.median(a / b for a, b in zip(own, peer, strict=True))
            cells += [f"{statistics.median(own):,.0f}", f"{ratio:.2f}"]
        print(f"| {' | '.join(map(str, cells))} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["ranks", "devices", "pong"])
    parser.add_argument("--launcher", default="mpirun -n 2 --use-hwthread-cpus")
    parser.add_argument("--device", default="cuda", help="for `pong`")
    parser.add_argument("--pairs", type=int, default=5, help="for `pong`")
    parser.add_argument("--updates", type=int, default=10, help="timed in each run of `pong`")
    options = parser.parse_args()
    if options.what == "ranks":
        ranks(options.launcher)
    elif options.what == "devices":
        devices()
    else:
        pong(options.device, options.pairs, options.updates)
