"""Runs a Ray cluster of this machine alone, which calls no outside address, until Ctrl-C.

    python examples/local_ray.py [CPUS]

Paste the line that it prints into another shell, and run `peephole compare ... --ray $RAY_ADDRESS`.
"""

import contextlib
import os
import shlex
import signal
import sys
import tempfile
from pathlib import Path

with tempfile.TemporaryDirectory() as home:
    # Without this file in its home folder, Ray's head asks the metadata hosts of three clouds
    # where it runs, even with usage reports off.
    Path(home, "ray_bootstrap_config.yaml").write_text("{}")
    os.environ |= {
        "HOME": home,
        "RAY_USAGE_STATS_ENABLED": "0",
        # Despite its name, this keeps Ray on loopback on Linux too.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    }
    import ray

    # Not `ray start`, whose head reports to Ray's makers that reports are off.
    cluster = ray.init(
        "local",
        num_cpus=int(sys.argv[1]) if len(sys.argv) > 1 else None,
        include_dashboard=False,
        object_store_memory=200_000_000,
    )
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    print(
        f"export RAY_ADDRESS={cluster.address_info['gcs_address']}",
        f"RAY_AUTH_TOKEN_PATH={shlex.quote(home)}/.ray/auth_token",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER=0",
        flush=True,
    )
    with contextlib.suppress(KeyboardInterrupt):
        signal.pause()
    ray.shutdown()
