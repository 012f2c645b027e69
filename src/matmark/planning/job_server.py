"""Carries out tasks for one call of Snakemake, so that each rule need not import and open everything afresh.

It ends when Snakemake does, or when a rule's own process dies. One that holds a device frees it when left idle.
"""

import contextlib
import multiprocessing
import os
import select
import signal
import socket
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from multiprocessing.connection import Connection
from pathlib import Path

from matmark.planning.stopping import stopping_on_error
from matmark.planning.tasks import Tasks

_IDLE_SECONDS, _IDLE_SECONDS_ON_A_DEVICE = 900, 5
_LOOK_SECONDS = 0.05


def _is_alive(process: int) -> bool:
    with contextlib.suppress(OSError):
        os.kill(process, 0)
        return True
    return False


def _clients(listener: socket.socket, snakemake_id: int, tasks: Tasks) -> Iterator[Connection]:
    until = time.monotonic() + _IDLE_SECONDS
    while True:
        if select.select([listener], [], [], _LOOK_SECONDS)[0]:
            client = listener.accept()[0]
            (stderr,) = socket.recv_fds(client, 1, 1)[1]
            os.dup2(stderr, sys.stderr.fileno())
            os.close(stderr)
            client.send(b"!")
            with Connection(client.detach()) as connection:
                yield connection
            until = time.monotonic() + (_IDLE_SECONDS_ON_A_DEVICE if tasks.held else _IDLE_SECONDS)
        elif time.monotonic() > until or not _is_alive(snakemake_id):
            return


def _result_and_problem(tasks: Tasks, client: Connection, address: Path) -> tuple[object, object]:
    name, arguments = client.recv()
    is_done = threading.Event()

    def end_with_the_client() -> None:
        with contextlib.suppress(OSError):
            client.poll(None)  # it sends nothing more, so this is its end
        if not is_done.is_set():
            address.unlink(missing_ok=True)
            for child in multiprocessing.active_children():
                child.kill()
            os._exit(1)

    threading.Thread(target=end_with_the_client, daemon=True).start()
    try:
        with stopping_on_error():
            return getattr(tasks, name)(*arguments), None
    except SystemExit as stop:
        return None, stop.code
    except Exception:
        return None, traceback.format_exc()
    finally:
        os.dup2(sys.stdout.fileno(), sys.stderr.fileno())  # to nowhere: whoever reads a job's output waits for its end
        is_done.set()


def serve(listener: socket.socket, snakemake_id: int) -> None:
    address = Path(listener.getsockname())
    with Tasks() as tasks, listener:
        try:
            for client in _clients(listener, snakemake_id, tasks):
                client.send(_result_and_problem(tasks, client, address))
        finally:
            address.unlink(missing_ok=True)  # before the socket closes, after which a client may take the name


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C ends the job's own process, and with it this one
    serve(socket.socket(fileno=int(sys.argv[1])), int(sys.argv[2]))
