"""The program of a worker process. workers.py starts it and says what it is for."""

import contextlib
import os
import sys
import threading
from multiprocessing.connection import Connection

import cloudpickle

from peephole import _core
from peephole.envs.env_list import EnvList, make_one
from peephole.envs.workers import ARRAYS
from peephole.errors import Error, blamed


def serve(connection: Connection) -> None:
    sys.path[:], pickled_make, rows = connection.recv()
    try:
        with blamed("a worker process could not load the task"):
            make = cloudpickle.loads(pickled_make)
        envs = EnvList([make_one(make, row) for row in rows], first=rows[0], owned=True)
    except Error as error:
        connection.send(failure(error))
        return
    with contextlib.closing(_core.gymnasium_envs(envs)) as env:
        batch = _core.Batch(env.spaces, len(rows))
        arrays = [getattr(batch, name) for name in ARRAYS]
        connection.send((None, env.spaces.to_json()))
        while True:
            method, values = connection.recv()
            try:
                getattr(env, method)(values, batch)
            except Error as error:
                connection.send(failure(error))
            else:
                connection.send((None, arrays))


def failure(error: Error) -> tuple[str, bytes]:
    with contextlib.suppress(Exception):  # an exception may hold what cannot be pickled
        return str(error), cloudpickle.dumps(error.__cause__)
    return str(error), b""


def end_with_the_parent() -> None:
    """Even if the parent is killed while the task hangs in a step."""
    os.read(0, 1)
    os._exit(0)


if __name__ == "__main__":
    threading.Thread(target=end_with_the_parent, daemon=True).start()
    with contextlib.suppress(EOFError, ConnectionError):
        serve(Connection(int(sys.argv[1])))
